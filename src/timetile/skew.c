#include "timetile/skew.h"

static int64_t start_of(const wf_skew *skew, int64_t band)
{
    const int64_t rows = wf_box_extent(&skew->hull, 0);
    return skew->hull.dim[0].lo + rows / skew->bands * band + wf_min(band, rows % skew->bands);
}

int64_t wf_skew_borders(const wf_skew *skew)
{
    const bool any = (skew->lag[0] || skew->lead) && (skew->is_periodic || skew->bands > 1);
    return any ? skew->bands : 0;
}

/* A border is one tile high. */
static int64_t tiles_along(const wf_skew *skew, wf_skew_part part, int32_t axis)
{
    if (!skew->step[axis] || (!axis && part.is_border))
        return 1;
    const int64_t extent = axis ? wf_box_extent(&skew->hull, axis)
                                : start_of(skew, part.number + 1) - start_of(skew, part.number);
    return wf_divide_up(extent + skew->lag[axis], skew->step[axis]);
}

int64_t wf_skew_tile_count(const wf_skew *skew, wf_skew_part part)
{
    int64_t count = !part.is_border || part.number || skew->is_periodic;
    for (int32_t axis = 0; axis < skew->hull.rank; axis++)
        count *= tiles_along(skew, part, axis);
    return count;
}

/* The first value of the axis's index whose block does not end before `position`. */
static int64_t index_from(const wf_stage *stage, const wf_stage_axis *axis, int64_t position)
{
    const struct weft_interval all = stage->range.dim[axis->index];
    const int64_t steps = wf_divide_up(wf_max(position - axis->offset, 0), axis->scale);
    if (steps >= all.hi - all.lo)
        return all.hi;
    return all.lo + (axis->block > 1 ? steps - steps % axis->block : steps);
}

/* Keeps only the iterations of the box that lie in [lo, hi) on the axis. */
static void confine(weft_box *box, const wf_stage *stage, int32_t number, int64_t lo, int64_t hi)
{
    const wf_stage_axis *const axis = &stage->axes[number];
    if (axis->index == WF_NO_INDEX) {
        if (axis->offset < lo || axis->offset >= hi)
            box->dim[0].hi = box->dim[0].lo;
        return;
    }
    struct weft_interval *const kept = &box->dim[axis->index];
    kept->lo = wf_max(kept->lo, index_from(stage, axis, lo));
    kept->hi = wf_min(kept->hi, index_from(stage, axis, hi));
}

typedef struct {
    const wf_skew *skew;
    int64_t corner[WF_MAX_AXES];
    wf_stage_visitor *visit;
    void *self;
} visited_tile;

/* Visits the stage's share of the tile, but with [lo, hi) in place of the tile's axis 0. */
static void visit_rows(const visited_tile *tile, uint32_t k, int64_t lo, int64_t hi)
{
    const wf_skew *const skew = tile->skew;
    const wf_stage *const stage = &skew->stages[k];
    weft_box box = stage->range;
    confine(&box, stage, 0, lo, hi);
    for (int32_t axis = 1; axis < skew->hull.rank; axis++) {
        const int64_t start = tile->corner[axis] - stage->axes[axis].lag;
        if (skew->step[axis])
            confine(&box, stage, axis, start, start + skew->step[axis]);
    }
    if (!wf_box_empty(&box))
        tile->visit(tile->self, k, &box);
}

static void visit_in_band(const visited_tile *tile, int64_t band, int64_t row)
{
    const wf_skew *const skew = tile->skew;
    const int64_t start = start_of(skew, band);
    const int64_t end = start_of(skew, band + 1);
    const bool has_one_before = skew->is_periodic || band > 0;
    const bool has_one_after = skew->is_periodic || band + 1 < skew->bands;
    for (uint32_t k = 0; k < skew->count; k++) {
        const int64_t lag = skew->stages[k].axes[0].lag;
        const int64_t lo = start + row * skew->step[0] - lag;
        visit_rows(tile, k, wf_max(lo, start + (has_one_before ? skew->stages[k].lead : 0)),
                   wf_min(lo + skew->step[0], end - (has_one_after ? lag : 0)));
    }
}

static void visit_in_border(const visited_tile *tile, int64_t border)
{
    const wf_skew *const skew = tile->skew;
    const int64_t end_before = start_of(skew, border ? border : skew->bands);
    const int64_t start = start_of(skew, border);
    for (uint32_t k = 0; k < skew->count; k++) {
        visit_rows(tile, k, end_before - skew->stages[k].axes[0].lag, end_before);
        visit_rows(tile, k, start, start + skew->stages[k].lead);
    }
}

/* Axis 0 varies fastest, so that the rows by which later stages lag are still in the cache. */
void wf_skew_visit_tile(const wf_skew *skew, wf_skew_part part, int64_t tile,
                        wf_stage_visitor *visit, void *self)
{
    visited_tile visited = {skew, {0}, visit, self};
    const int64_t rows = tiles_along(skew, part, 0);
    int64_t rest = tile / rows;
    for (int32_t axis = 1; axis < skew->hull.rank; axis++) {
        const int64_t count = tiles_along(skew, part, axis);
        visited.corner[axis] = skew->hull.dim[axis].lo + rest % count * skew->step[axis];
        rest /= count;
    }
    if (part.is_border)
        visit_in_border(&visited, part.number);
    else
        visit_in_band(&visited, part.number, tile % rows);
}
