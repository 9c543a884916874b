/* The steps by which tiler.c adds a stage. Each reads the tiler's new accesses. */
#ifndef WF_TIMETILE_STEPS_H
#define WF_TIMETILE_STEPS_H

#include "timetile/tiler.h"

/* placement.c. The first sets the axes of the skew, and the stage's positions on them. The second
 * sets only the positions, for a later stage. Both return false if they find none that are
 * useful. */
bool wf_place_first_stage(wf_tiler *tiler, wf_stage *stage, wf_skew *skew);
bool wf_place_later_stage(const wf_tiler *tiler, wf_stage *stage, wf_skew *skew);

/* lags.c. Sets the lags and the lead of a stage that has been placed, and raises those of the skew.
 * It may make the skew periodic. */
wf_tile_obstacle wf_find_lags(const wf_tiler *tiler, wf_stage *stage, wf_skew *skew);

static inline const wf_tiled_access *wf_new_accesses(const wf_tiler *tiler)
{
    return tiler->accesses + tiler->known_count;
}

/* The values that an axis's index takes, counted from the start of the range. */
static inline struct weft_interval wf_all_steps(const wf_stage *stage, const wf_stage_axis *axis)
{
    return (struct weft_interval){
        0, axis->index == WF_NO_INDEX ? 1 : wf_box_extent(&stage->range, axis->index)};
}

/* Whether the dimension moves forwards along the axis. */
static inline bool wf_follows_axis(const wf_access_dimension *dimension, const wf_stage_axis *axis)
{
    return dimension->slope > 0 && dimension->index == axis->index;
}

#endif
