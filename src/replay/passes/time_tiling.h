/* Time tiling: which neighbouring kernels can take turns on tiles, and how far each must lag.
 * replay/replay.h has a drawing, and region/skew.h visits the tiles. */
#ifndef WF_REPLAY_PASSES_TIME_TILING_H
#define WF_REPLAY_PASSES_TIME_TILING_H

#include "device/batch.h"
#include "replay/passes/hazards.h"

/* Consecutive steps that become one operation: a fusion, or a single step. */
typedef struct {
    wf_step_range steps;
    const struct wf_fusion *fusion; /* NULL for a single step */
} wf_step_group;

typedef struct {
    wf_skew skew; /* points to `stages`; has no sizes of tiles or bands until they are chosen */
    wf_stage stages[WF_MAX_ITEM_STEPS];
    uint32_t step_count;
    uint32_t tiled; /* a bit for each dimension in which the lags cover all dependences */
    int64_t period; /* of dimension 0, or 0 if no dependence crosses a periodic boundary */
} wf_time_tiling;

/* Makes stages of as many of the first groups as it can, which may be none. For a tiling on the
 * host, `bands` is the number of workers. It is 0 for a tiling that is streamed through a device:
 * that may end with a reduction, but must not be periodic. */
void wf_time_tiling_find(wf_time_tiling *tiling, const wf_step_group *groups, uint32_t count,
                         int64_t bands);

/* An estimate of the bytes that the steps access. `is_elided` may be NULL. */
int64_t wf_step_range_bytes(const wf_step_range *steps, const bool *is_elided);

/* Chooses the size of a tile and the number of bands, so that a worker has about `cache` bytes in
 * use at a time. `bytes` is what all stages access together. */
void wf_time_tiling_choose_sizes(wf_time_tiling *tiling, int64_t bytes, int64_t cache,
                                 int64_t threads);

#endif
