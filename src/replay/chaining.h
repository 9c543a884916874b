/* Which neighbouring kernels can take turns on tiles, and how far each must lag. */
#ifndef WF_REPLAY_CHAINING_H
#define WF_REPLAY_CHAINING_H

#include "device/batch.h"
#include "replay/hazards.h"

/* Consecutive steps that are one operation: a fusion, or a step alone. */
typedef struct {
    wf_stretch steps;
    const struct wf_fusion *fusion;
} wf_group;

typedef struct {
    wf_skew skew; /* but for its steps and bands; points into this */
    wf_link links[WF_MOST_ITEM_STEPS];
    uint32_t step_count;
    uint32_t tiled; /* a bit for each dimension in which the lags are enough */
    int64_t period;
} wf_chain;

/* Takes as many of the first groups as it can, which may be none. For the workers, `bands` is their
 * number. For 0, the chain is to be streamed: it may end with a reduction, and is no ring. */
void wf_chain_find(wf_chain *chain, const wf_group *groups, uint32_t count, int64_t bands);

/* The bytes that the steps touch, about. */
int64_t wf_stretch_bytes(const wf_stretch *stretch, const bool *is_elided);

/* Sets the skew's steps and bands, so that a worker has about `cache` bytes in use at a time. */
void wf_chain_tile(wf_chain *chain, int64_t bytes, int64_t cache, int64_t threads);

#endif
