#include "mpi/plan/grid.h"

#include <inttypes.h>

static int32_t largest_prime_factor(int32_t number)
{
    for (int32_t factor = 2; factor <= number / factor;) {
        if (number % factor)
            factor++;
        else
            number /= factor;
    }
    return number;
}

/* Chooses the counts that the program has left open. The buffer's shape is ignored, so that
 * buffers of similar shapes get the same grid. Outer dimensions get the larger counts, since
 * their halos are contiguous. */
static void fill_in(wf_grid *grid, int32_t rest, int32_t open_count)
{
    int32_t counts[WEFT_MAX_RANK] = {1, 1, 1, 1, 1, 1};
    while (rest > 1) {
        const int32_t factor = largest_prime_factor(rest);
        const int32_t grown = counts[open_count - 1] * factor;
        int32_t at = open_count - 1;
        for (; at && counts[at - 1] < grown; at--)
            counts[at] = counts[at - 1];
        counts[at] = grown;
        rest /= factor;
    }
    for (int32_t d = 0, next = 0; d < grid->dims; d++)
        grid->count[d] = grid->count[d] ? grid->count[d] : counts[next++];
}

weft_status wf_grid_make(const weft_box *shape, const int32_t *wanted, int32_t ranks, wf_grid *grid)
{
    *grid = (wf_grid){.dims = shape->rank};
    int64_t product = 1;
    int32_t open_count = 0;
    for (int32_t d = 0; d < shape->rank; d++) {
        grid->extent[d] = shape->dim[d].hi;
        grid->count[d] = wanted ? wanted[d] : d > 0;
        if (grid->count[d] < 0)
            return wf_mpi_invalid("entry %d of the grid is negative", d);
        open_count += !grid->count[d];
        product = wf_min(product * wf_max(grid->count[d], 1), INT32_MAX + INT64_C(1));
    }
    if (open_count ? ranks % product != 0 : product != ranks)
        return wf_mpi_invalid("the grid's entries multiply to %s%" PRId64
                              ", which %s the number of ranks, %d",
                              product > INT32_MAX ? "at least " : "", product,
                              open_count ? "does not divide" : "is not", ranks);
    if (open_count)
        fill_in(grid, (int32_t)(ranks / product), open_count);
    return WEFT_OK;
}

int64_t wf_grid_border(const wf_grid *grid, int32_t d, int64_t block)
{
    return block * (grid->extent[d] / grid->count[d]) +
           wf_min(block, grid->extent[d] % grid->count[d]);
}

int64_t wf_grid_owner(const wf_grid *grid, int32_t d, int64_t index)
{
    const int64_t shorter = grid->extent[d] / grid->count[d];
    const int64_t longer_count = grid->extent[d] % grid->count[d];
    return index < longer_count * (shorter + 1) ? index / (shorter + 1)
                                                : (index - longer_count) / shorter;
}

int32_t wf_grid_rank_at(const wf_grid *grid, const int64_t *place)
{
    int64_t rank = 0;
    for (int32_t d = 0; d < grid->dims; d++)
        rank = rank * grid->count[d] + place[d];
    return (int32_t)rank;
}

void wf_grid_place_of(const wf_grid *grid, int32_t rank, int64_t *place)
{
    for (int32_t d = grid->dims - 1; d >= 0; rank /= grid->count[d--])
        place[d] = rank % grid->count[d];
}

weft_box wf_grid_block_at(const wf_grid *grid, const int64_t *place)
{
    weft_box block = {.rank = grid->dims};
    for (int32_t d = 0; d < grid->dims; d++)
        block.dim[d] = (struct weft_interval){wf_grid_border(grid, d, place[d]),
                                              wf_grid_border(grid, d, place[d] + 1)};
    return block;
}

weft_box wf_grid_block_of(const wf_grid *grid, int32_t rank)
{
    int64_t place[WEFT_MAX_RANK] = {0};
    wf_grid_place_of(grid, rank, place);
    return wf_grid_block_at(grid, place);
}

weft_box wf_grid_owners(const wf_grid *grid, const weft_box *box)
{
    weft_box places = {.rank = grid->dims};
    for (int32_t d = 0; d < grid->dims; d++)
        places.dim[d] = (struct weft_interval){wf_grid_owner(grid, d, box->dim[d].lo),
                                               wf_grid_owner(grid, d, box->dim[d].hi - 1) + 1};
    return places;
}
