/* What a rank knows of a distributed buffer: the `distributed` of its operands. */
#ifndef WF_MPI_SPREAD_H
#define WF_MPI_SPREAD_H

#include "mpi/holding.h"
#include "mpi/ledger.h"

typedef struct wf_spread {
    wf_grid grid;
    uint64_t number; /* of its creation, which is the same on every rank */
    weft_box block;
    wf_holding holding;
    wf_ledger ledger;
    struct wf_spread *next, **link;
} wf_spread;

static inline wf_spread *wf_spread_of(const weft_operand_ *operand)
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
    wf_box_intersect(&part, &wf_spread_of(operand)->block);
    return part;
}

#endif
