#include "region/skew.h"

static int64_t start_of(const wf_skew *skew, int64_t band)
{
    const int64_t rows = wf_box_extent(&skew->hull, 0);
    return skew->hull.dim[0].lo + rows / skew->bands * band + wf_min(band, rows % skew->bands);
}

static void visit_within(const wf_stage *stage, uint32_t k, weft_box box, wf_stage_visitor *visit,
                         const void *self)
{
    wf_box_intersect(&box, &stage->range);
    if (!wf_box_empty(&box))
        visit(self, k, &box);
}

/* Dimension 0 varies fastest, so that the rows by which later stages lag are still in the cache. */
static bool next_tile(const wf_skew *skew, const weft_box *band, int64_t *at)
{
    for (int32_t d = 0; d < band->rank; d++) {
        at[d] += skew->step[d];
        if (skew->step[d] && at[d] < band->dim[d].hi + skew->most.lag[d])
            return true;
        at[d] = band->dim[d].lo;
    }
    return false;
}

void wf_skew_visit_band(const wf_skew *skew, int64_t band, wf_stage_visitor *visit,
                        const void *self)
{
    weft_box whole = skew->hull;
    whole.dim[0] = (struct weft_interval){start_of(skew, band), start_of(skew, band + 1)};
    const bool has_one_before = skew->is_periodic || band > 0;
    const bool has_one_after = skew->is_periodic || band + 1 < skew->bands;
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < whole.rank; d++)
        at[d] = whole.dim[d].lo;
    do {
        for (uint32_t k = 0; k < skew->count; k++) {
            const wf_stage *const stage = &skew->stages[k];
            weft_box box = whole;
            box.dim[0].lo += has_one_before ? stage->lead : 0;
            box.dim[0].hi -= has_one_after ? stage->lag[0] : 0;
            for (int32_t d = 0; d < whole.rank; d++) {
                if (!skew->step[d])
                    continue;
                box.dim[d].lo = wf_max(box.dim[d].lo, at[d] - stage->lag[d]);
                box.dim[d].hi = wf_min(box.dim[d].hi, at[d] + skew->step[d] - stage->lag[d]);
            }
            visit_within(stage, k, box, visit, self);
        }
    } while (next_tile(skew, &whole, at));
}

int64_t wf_skew_borders(const wf_skew *skew)
{
    const bool any =
        (skew->most.lag[0] || skew->most.lead) && (skew->is_periodic || skew->bands > 1);
    return any ? skew->bands : 0;
}

void wf_skew_visit_border(const wf_skew *skew, int64_t border, wf_stage_visitor *visit,
                          const void *self)
{
    const int64_t end_before = start_of(skew, border ? border : skew->bands);
    const int64_t start = start_of(skew, border);
    for (uint32_t k = 0; k < skew->count && (border || skew->is_periodic); k++) {
        const wf_stage *const stage = &skew->stages[k];
        weft_box box = skew->hull;
        box.dim[0] = (struct weft_interval){end_before - stage->lag[0], end_before};
        visit_within(stage, k, box, visit, self);
        box.dim[0] = (struct weft_interval){start, start + stage->lead};
        visit_within(stage, k, box, visit, self);
    }
}
