/* Time tiling for recordings: offers consecutive groups of steps to a tiler (timetile/tiler.h). */
#ifndef WF_REPLAY_PASSES_TIME_TILING_H
#define WF_REPLAY_PASSES_TIME_TILING_H

#include "device/batch.h"
#include "replay/passes/hazards.h"
#include "timetile/tiler.h"

/* Consecutive steps that become one operation: a fusion, or a single step. */
typedef struct {
    wf_step_range steps;
    const struct wf_fusion *fusion; /* NULL for a single step */
} wf_step_group;

/* Adds as many of the first groups to a new tiler as it can, which may be none. Returns why the
 * next group was not added, where `buffer` is the id of a buffer in the IR. A tiling that is to be
 * streamed has only kernels, and it ends with its first reduction. `storage` may be NULL. */
wf_tile_obstacle wf_add_stages(wf_tiler *tiler, const wf_step_group *groups, uint32_t count,
                               const wf_storage_plan *storage);

/* Whether a tiler would see the same accesses in the two steps, whose footprints are equal. It also
 * returns false if there is no memory to find out. */
bool wf_steps_tile_alike(const wf_ir_step *a, const wf_ir_step *b, wf_arena *scratch);

/* An estimate of the bytes that the steps access. `storage` may be NULL. */
int64_t wf_step_range_bytes(const wf_step_range *steps, const wf_storage_plan *storage);

#endif
