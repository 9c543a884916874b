/* Passes the cuts from one launch to the next, so that a sequence of launches runs as a pipeline.
 *
 * A chunk ends where its footprint reaches the end of a chunk that it reads. So a stencil shifts
 * the cuts by its halo, and waits for no more data than its producer did. */
#include <math.h>

#include "plan/launch.h"

/* The last launch before a download also gains from being cut, but the planner cannot know which
 * launch is the last. So the first few after a transfer are always cut, even if those before them
 * already hide the transfer. */
enum { ALWAYS_CUT_DEPTH = 8, MAX_DEPTH = 64 };

/* The affine map from one index to one subscript. When the index is `at`, the footprint ends at
 * `edge`, on the side towards which it moves. */
typedef struct {
    int32_t dim; /* the dimension of the buffer; -1 if no subscript depends on the index */
    int64_t at;
    double edge, slope;
} affine_map;

/* Measures how the footprint of operand k moves with index d. It uses two points near the middle of
 * the range, where the footprint is not clipped. */
static affine_map affine_map_of(wf_launch *launch, const weft_box *range, int32_t d, uint32_t k)
{
    const wf_footprint *const footprint = &launch->footprints[k];
    const int64_t distance = (wf_box_extent(range, d) + 2) / 4;
    weft_box point = *range;
    for (int32_t each = 0; each < range->rank; each++) {
        point.dim[each].lo += (wf_box_extent(range, each) - 1) / 2;
        point.dim[each].hi = point.dim[each].lo + 1;
    }
    affine_map found = {.dim = -1, .at = point.dim[d].lo};
    if (footprint->section.form)
        return found;
    wf_launch_narrow(launch, &point);
    const weft_box before = footprint->box;
    point.dim[d].lo += distance;
    point.dim[d].hi += distance;
    wf_launch_narrow(launch, &point);
    for (int32_t e = before.rank - 1; e >= 0; e--) {
        const int64_t moved = footprint->box.dim[e].hi - before.dim[e].hi;
        if (!moved)
            continue;
        found.dim = e;
        found.slope = (double)moved / (double)distance;
        found.edge = (double)(footprint->slice.dim[e].lo +
                              (moved > 0 ? before.dim[e].hi : before.dim[e].lo));
    }
    return found;
}

/* Cuts dimension d of the range where the footprint of operand k meets the pipeline's cuts. */
static void follow_along(const wf_pipeline *pipeline, wf_launch *launch, wf_tiling *tiling,
                         int32_t d, uint32_t k)
{
    const affine_map map = affine_map_of(launch, &tiling->range, d, k);
    if (map.dim < 0 || !pipeline->step[map.dim])
        return;
    const double step = fmax(round((double)pipeline->step[map.dim] / fabs(map.slope)), 1);
    if (step >= (double)wf_box_extent(&tiling->range, d))
        return;
    const double end = (double)(map.at - tiling->range.dim[d].lo) +
                       floor(((double)pipeline->border[map.dim] - map.edge) / map.slope) + 1;
    const double head = end - floor(end / step) * step;
    wf_tiling_cut(tiling, d, (int64_t)(head < fmax(step / 4, 1) ? head + step : head),
                  (int64_t)step);
    wf_tiling_trim(tiling, d);
}

static bool is_arriving(const wf_planner *planner, const wf_pipeline *pipeline)
{
    return pipeline->last &&
           (pipeline->depth < ALWAYS_CUT_DEPTH ||
            (pipeline->slack > 0 && pipeline->depth < MAX_DEPTH)) &&
           !wf_graph_finished(&planner->graph, pipeline->last);
}

bool wf_pipeline_inherit(const wf_planner *planner, wf_launch *launch, wf_part *part)
{
    const weft_box *const range = &part->assignment.range;
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_pipeline *const pipeline =
            &wf_hints_of(&planner->hints, &planner->memory, launch->operands[k].buffer)->pipeline;
        if (!(launch->footprints[k].mode & WEFT_READ) || !is_arriving(planner, pipeline))
            continue;
        for (int32_t d = 0; d < range->rank; d++)
            follow_along(pipeline, launch, &part->tiling, d, k);
        if (part->tiling.total > 1) {
            part->depth = pipeline->depth + 1;
            part->slack = pipeline->slack;
            /* Replace this input's hint too. Otherwise later launches would follow the cuts of an
             * unchanged input for ever. */
            part->arriving |= 1U << k;
            return true;
        }
    }
    return false;
}

void wf_pipeline_pass_on(wf_planner *planner, wf_launch *launch, const wf_part *part, wf_ref last)
{
    const wf_tiling *const tiling = &part->tiling;
    for (uint32_t k = 0; k < launch->count; k++) {
        if (!(launch->footprints[k].mode & WEFT_WRITE) && !(part->arriving >> k & 1))
            continue;
        wf_hints *const hints =
            wf_hints_for_update(&planner->hints, &planner->memory, launch->operands[k].buffer);
        if (!hints)
            continue;
        wf_pipeline *const pipeline = &hints->pipeline;
        *pipeline = (wf_pipeline){.last = last, .depth = part->depth, .slack = part->slack};
        for (int32_t d = 0; d < tiling->range.rank; d++) {
            const affine_map map = tiling->dim[d].count > 1
                                       ? affine_map_of(launch, &tiling->range, d, k)
                                       : (affine_map){.dim = -1};
            if (map.dim < 0)
                continue;
            const int64_t final = tiling->range.dim[d].lo + tiling->dim[d].head - 1;
            pipeline->border[map.dim] = llround(map.edge + map.slope * (double)(final - map.at));
            pipeline->step[map.dim] = llround(fabs(map.slope) * (double)tiling->dim[d].step);
        }
    }
}
