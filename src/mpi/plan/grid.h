/* How a shape is divided into blocks over a grid of ranks. Where an extent does not divide
 * evenly, the first blocks have one index more than the others. A block may be empty. */
#ifndef WF_MPI_PLAN_GRID_H
#define WF_MPI_PLAN_GRID_H

#include "mpi/support.h"

typedef struct {
    int32_t dims;
    int32_t count[WEFT_MAX_RANK]; /* of blocks */
    int64_t extent[WEFT_MAX_RANK];
} wf_grid;

/* `wanted` is the argument `grid` of weft_mpi_buffer_create. */
weft_status wf_grid_make(const weft_box *shape, const int32_t *wanted, int32_t ranks,
                         wf_grid *grid);

/* Returns the first index of a block along dimension `d`. For the block after the last, it
 * returns the extent. */
int64_t wf_grid_border(const wf_grid *grid, int32_t d, int64_t block);

/* Returns the block that contains an index along dimension `d`. */
int64_t wf_grid_owner(const wf_grid *grid, int32_t d, int64_t index);

/* A place is a position in the grid: a block's number along each dimension. */
int32_t wf_grid_rank_at(const wf_grid *grid, const int64_t *place);
void wf_grid_place_of(const wf_grid *grid, int32_t rank, int64_t *place);

weft_box wf_grid_block_at(const wf_grid *grid, const int64_t *place);
weft_box wf_grid_block_of(const wf_grid *grid, int32_t rank);

/* Returns the places of the blocks that a box overlaps. The box must not be empty. */
weft_box wf_grid_owners(const wf_grid *grid, const weft_box *box);

#endif
