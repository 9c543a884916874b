/* The communication plan of a submission on distributed buffers: what this rank runs, and which
 * boxes it sends and receives. Two ranks list the transfers between them in the same order,
 * which is how a send is matched with its receive.
 *
 * This is the main header of mpi/plan/. The folder only computes: it never calls MPI or
 * mpi/transport/, and it asks libweft only for footprints. */
#ifndef WF_MPI_PLAN_COMM_PLAN_H
#define WF_MPI_PLAN_COMM_PLAN_H

#include "mpi/plan/sharing.h"

typedef struct {
    uint32_t operand;
    int32_t peer;
    bool is_sent;
    weft_box box; /* in the buffer's indices */
} wf_peer_transfer;

typedef WF_LIST(wf_peer_transfer) wf_peer_transfers;

/* A zeroed plan with `rank` and `ranks` set is ready for use. Its memory is reused from one call
 * to the next. */
typedef struct {
    int32_t rank, ranks;

    /* Whether the ranks divide the range. Otherwise each rank that has `runs` set runs the whole
     * call. */
    bool is_shared;
    bool runs;
    wf_boxes ranges;     /* the pieces of a kernel's range that this rank runs, interior first */
    wf_boxes footprints; /* for each operand, of everything that this rank runs */
    wf_peer_transfers before; /* inputs, which come from their owners before the work */
    wf_peer_transfers after;  /* results, which go to their owners after the work */

    /* Scratch space for planning. */
    wf_sharing sharing;
    wf_boxes everything, others, stale;
    WF_LIST(int32_t) near[WEFT_MAX_RANK];
} wf_comm_plan;

void wf_comm_plan_free(wf_comm_plan *plan);

/* Plans a kernel, task, scan or sort that libweft has examined. It also updates the operands'
 * coherence directories, so after a failure this rank is out of step with the others. */
weft_status wf_comm_plan_make(wf_comm_plan *plan, weft_call_ *call);

/* In neighbours.c. Lists in `near`, for each dimension of the grid, the coordinates of the ranks
 * whose shares may touch this rank's blocks. Every such rank is at a combination of these
 * coordinates. The cost depends on the number of neighbours, and not on the size of the grid. */
weft_status wf_find_neighbours(wf_comm_plan *plan, weft_call_ *call);

#endif
