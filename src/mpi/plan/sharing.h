/* Work sharing: which iterations of a kernel each rank runs. One array is chosen as the leader,
 * a written one if possible. An iteration belongs to the rank that owns its element of the
 * leader (the owner-computes rule). */
#ifndef WF_MPI_PLAN_SHARING_H
#define WF_MPI_PLAN_SHARING_H

#include "mpi/plan/distribution.h"

enum { WF_MAX_OPERANDS = 32, WF_MAX_REACHES = WF_MAX_OPERANDS * WEFT_MAX_RANK };

typedef struct {
    const weft_call_ *call;
    const wf_grid *grid; /* the leader's */
    uint32_t leader;
    uint32_t first_subscript[WF_MAX_OPERANDS];
    /* The subscripts' values at the first and the last corner of the range. */
    weft_reach_ first[WF_MAX_REACHES], last[WF_MAX_REACHES];
} wf_sharing;

/* `footprints` are those of the whole range. Returns false if the ranks cannot share the range:
 * it is empty, or the shares would write an ordinary buffer or the same elements. */
bool wf_sharing_find(wf_sharing *sharing, const weft_call_ *call, const weft_box *footprints);

/* Narrows `range` to the iterations of the blocks from `first` to before `end` along one dimension
 * of the leader's grid. */
void wf_sharing_narrow(const wf_sharing *sharing, int32_t d, int64_t first, int64_t end,
                       weft_box *range);

/* The share of the rank at a place of the leader's grid. It may be empty. */
weft_box wf_sharing_at(const wf_sharing *sharing, const int64_t *place);

/* Narrows `range` towards the iterations that touch only this rank's block of an operand. */
void wf_sharing_keep_inside(const wf_sharing *sharing, uint32_t operand, weft_box *range);

#endif
