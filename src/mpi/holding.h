/* The indices of a distributed buffer for which this rank has room, and how its rows are folded. */
#ifndef WF_MPI_HOLDING_H
#define WF_MPI_HOLDING_H

#include "mpi/grid.h"

typedef struct {
    weft_box near; /* the block and its halo */
    weft_box far;  /* in each dimension another interval, or none: the other end of a ring */
    int64_t pitch[WEFT_MAX_RANK];
    int32_t refolds[WEFT_MAX_RANK];
} wf_holding;

void wf_holding_start(wf_holding *holding, const wf_grid *grid, const weft_box *block);

/* For a box that is not empty. Returns whether `near` or a pitch has changed. */
bool wf_holding_extend(wf_holding *holding, const wf_grid *grid, const weft_box *box);

#endif
