/* A rank's local storage for a distributed buffer: the indices for which it has room, and the
 * pitch of its rows. Rows are folded, which means that they are shorter in memory than in the
 * buffer's shape. */
#ifndef WF_MPI_PLAN_LOCAL_STORAGE_H
#define WF_MPI_PLAN_LOCAL_STORAGE_H

#include "mpi/plan/grid.h"

typedef struct {
    weft_box near; /* the block and its halo */
    /* For each dimension a second interval, which may be empty. It holds the other end of a
     * periodic dimension. */
    weft_box far;
    int64_t pitch[WEFT_MAX_RANK];
    int32_t refolds[WEFT_MAX_RANK];
} wf_local_storage;

void wf_local_storage_init(wf_local_storage *storage, const wf_grid *grid, const weft_box *block);

/* Makes room for a box, which must not be empty. Returns whether the storage has changed. */
bool wf_local_storage_extend(wf_local_storage *storage, const wf_grid *grid, const weft_box *box);

#endif
