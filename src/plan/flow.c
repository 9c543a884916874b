/* Passing cuts from one launch to the next, so that a chain of them runs as a pipeline.
 *
 * A chunk ends where its footprint reaches the end of a chunk that it reads. So a stencil shifts
 * the cuts by its halo, and waits for no more than its producer did. */
#include <math.h>

#include "plan/launch.h"

/* The last launch before a download gains from being cut too, and is not known to be the last. So
 * the first few are cut even when those before them already cover the transfer. */
enum { ALWAYS_DEEP = 8, DEEPEST = 64 };

/* How one subscript moves with one index. `edge` is where its footprint ends, in the direction in
 * which it moves, when the index is `at`. */
typedef struct {
    int32_t dim; /* of the buffer; -1 if nothing moves */
    int64_t at;
    double edge, slope;
} motion;

/* Taken around the middle, where nothing is clipped. */
static motion motion_of(wf_launch *launch, const weft_box *range, int32_t d, uint32_t k)
{
    const wf_footprint *const print = &launch->prints[k];
    const int64_t distance = (wf_box_extent(range, d) + 2) / 4;
    weft_box point = *range;
    for (int32_t each = 0; each < range->rank; each++) {
        point.dim[each].lo += (wf_box_extent(range, each) - 1) / 2;
        point.dim[each].hi = point.dim[each].lo + 1;
    }
    motion found = {.dim = -1, .at = point.dim[d].lo};
    wf_launch_narrow(launch, &point);
    const weft_box before = print->box;
    point.dim[d].lo += distance;
    point.dim[d].hi += distance;
    wf_launch_narrow(launch, &point);
    for (int32_t e = before.rank - 1; e >= 0; e--) {
        const int64_t moved = print->box.dim[e].hi - before.dim[e].hi;
        if (!moved)
            continue;
        found.dim = e;
        found.slope = (double)moved / (double)distance;
        found.edge =
            (double)(print->slice.dim[e].lo + (moved > 0 ? before.dim[e].hi : before.dim[e].lo));
    }
    return found;
}

static void follow_along(wf_launch *launch, wf_tiling *tiling, int32_t d, uint32_t k)
{
    const wf_flow *const flow = &launch->operands[k].buffer->flow;
    const motion how = motion_of(launch, &tiling->range, d, k);
    if (how.dim < 0 || !flow->step[how.dim])
        return;
    const double step = fmax(round((double)flow->step[how.dim] / fabs(how.slope)), 1);
    if (step >= (double)wf_box_extent(&tiling->range, d))
        return;
    const double end = (double)(how.at - tiling->range.dim[d].lo) +
                       floor(((double)flow->border[how.dim] - how.edge) / how.slope) + 1;
    const double head = end - floor(end / step) * step;
    wf_tiling_cut(tiling, d, (int64_t)(head < fmax(step / 4, 1) ? head + step : head),
                  (int64_t)step);
    wf_tiling_trim(tiling, d);
}

static bool is_arriving(const wf_planner *planner, const wf_flow *flow)
{
    return flow->last &&
           (flow->depth < ALWAYS_DEEP || (flow->slack > 0 && flow->depth < DEEPEST)) &&
           !wf_graph_finished(&planner->graph, flow->last);
}

bool wf_flow_inherit(const wf_planner *planner, wf_launch *launch, wf_part *part)
{
    const weft_box *const range = &part->assignment.range;
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_flow *const flow = &launch->operands[k].buffer->flow;
        if (!(launch->prints[k].mode & WEFT_READ) || !is_arriving(planner, flow))
            continue;
        for (int32_t d = 0; d < range->rank; d++)
            follow_along(launch, &part->tiling, d, k);
        if (part->tiling.total > 1) {
            part->depth = flow->depth + 1;
            part->slack = flow->slack;
            part->travels |= 1U << k; /* or an input that stays would be followed for ever */
            return true;
        }
    }
    return false;
}

void wf_flow_pass_on(wf_launch *launch, const wf_part *part, wf_ref last)
{
    const wf_tiling *const tiling = &part->tiling;
    for (uint32_t k = 0; k < launch->count; k++) {
        if (!(launch->prints[k].mode & WEFT_WRITE) && !(part->travels >> k & 1))
            continue;
        wf_flow *const flow = &launch->operands[k].buffer->flow;
        *flow = (wf_flow){.last = last, .depth = part->depth, .slack = part->slack};
        for (int32_t d = 0; d < tiling->range.rank; d++) {
            const motion how = tiling->dim[d].count > 1 ? motion_of(launch, &tiling->range, d, k)
                                                        : (motion){.dim = -1};
            if (how.dim < 0)
                continue;
            const int64_t final = tiling->range.dim[d].lo + tiling->dim[d].head - 1;
            flow->border[how.dim] = llround(how.edge + how.slope * (double)(final - how.at));
            flow->step[how.dim] = llround(fabs(how.slope) * (double)tiling->dim[d].step);
        }
    }
}
