/* A box cut into tiles by a grid. Along each dimension the first tile has the extent `head`, the
 * last has what is left, and the others have the extent `step`. */
#ifndef WF_REGION_TILING_H
#define WF_REGION_TILING_H

#include "region/box.h"

typedef struct {
    weft_box range;
    int64_t total;
    bool reversed;
    struct {
        int64_t head, step, count;
    } dim[WEFT_MAX_RANK];
} wf_tiling;

/* Starts with the whole range as one tile. */
void wf_tiling_start(wf_tiling *tiling, const weft_box *range);

/* Cuts along dimension `d`. The range must not be empty. */
void wf_tiling_cut(wf_tiling *tiling, int32_t d, int64_t head, int64_t step);

/* If the last tile along `d` is less than a quarter of a step, this adds it to the one before. */
void wf_tiling_trim(wf_tiling *tiling, int32_t d);

/* Halves the step along `d`, rounded up to a multiple of `grain`. Returns false if that would not
 * make it smaller. */
bool wf_tiling_halve(wf_tiling *tiling, int32_t d, int64_t grain);

/* Tiles are numbered in row-major order, or in the opposite order if `reversed` is set. */
weft_box wf_tile(const wf_tiling *tiling, int64_t nth);

/* The tile that lies at this fraction of the way along every dimension. */
weft_box wf_tile_at(const wf_tiling *tiling, double fraction);

#endif
