/* A box cut by a grid. Along each dimension the first tile has the extent `head`, the last has what
 * is left, and the others have `step`. */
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

/* One tile. */
void wf_tiling_start(wf_tiling *tiling, const weft_box *range);

/* For a range that is not empty. */
void wf_tiling_cut(wf_tiling *tiling, int32_t d, int64_t head, int64_t step);

/* Gives the last tile along `d` to the one before, if it is a sliver. */
void wf_tiling_trim(wf_tiling *tiling, int32_t d);

/* Halves the step along `d`, to a multiple of `grain`. Returns false if that is no smaller. */
bool wf_tiling_halve(wf_tiling *tiling, int32_t d, int64_t grain);

/* In row-major order, or its reverse. */
weft_box wf_tile(const wf_tiling *tiling, int64_t nth);

/* The tile at this fraction of every dimension. */
weft_box wf_tile_at(const wf_tiling *tiling, double fraction);

#endif
