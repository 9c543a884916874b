/* What a rank knows about a distributed buffer. The field `distributed` of an operand points to
 * it. */
#ifndef WF_MPI_PLAN_DISTRIBUTION_H
#define WF_MPI_PLAN_DISTRIBUTION_H

#include "mpi/plan/directory.h"
#include "mpi/plan/local_storage.h"

typedef struct wf_distribution {
    wf_grid grid;
    uint64_t number; /* in the order of creation, which is the same on every rank */
    weft_box block;
    wf_local_storage storage;
    wf_directory directory;
    struct wf_distribution *next, **link;
} wf_distribution;

static inline wf_distribution *wf_distribution_of(const weft_operand_ *operand)
{
    return operand->distributed;
}

static inline bool wf_operand_reduces(const weft_operand_ *operand)
{
    return operand->parameter && operand->parameter->role >= WEFT_ROLE_SUM_;
}

/* The part of a distributed operand's slice that this rank owns, in the buffer's indices. */
static inline weft_box wf_own_part(const weft_operand_ *operand)
{
    weft_box part = operand->slice;
    wf_box_intersect(&part, &wf_distribution_of(operand)->block);
    return part;
}

#endif
