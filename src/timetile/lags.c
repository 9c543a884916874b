/* Finds how far a stage must lag, from the distances of its dependences on earlier stages. */
#include "timetile/steps.h"

/* A streamed tiling keeps the rows of its lag on the device. */
enum { LONGEST_STREAMED_LAG = 1 << 20 };

/* An access, with the stage that has it. */
typedef struct {
    const wf_tiled_access *access;
    const wf_stage *stage;
} stage_access;

/* Bounds on the position of an earlier iteration minus that of a later one, for all pairs that
 * touch one element. Both bounds are included. */
typedef struct {
    int64_t least, greatest;
} distance;

static int64_t divide_down(int64_t a, int64_t b)
{
    return b == 1 ? a : a / b - (a % b < 0);
}

/* Sets the distance if both accesses move along the axis at the same rate, as two stencils do.
 * *period gets the positions after which their elements repeat, or 0 if they do not. */
static bool find_fixed_distance(stage_access earlier, stage_access later, int32_t axis,
                                distance *found, int64_t *period)
{
    const wf_stage_axis *const from = &earlier.stage->axes[axis];
    const wf_stage_axis *const to = &later.stage->axes[axis];
    for (int64_t e = 0; e < later.access->rank; e++) {
        const wf_access_dimension *const a = &earlier.access->dim[e];
        const wf_access_dimension *const b = &later.access->dim[e];
        const int64_t elements = a->period ? a->period : b->period;
        if (!wf_follows_axis(a, from) || !wf_follows_axis(b, to) ||
            from->scale * b->slope != to->scale * a->slope ||
            (elements &&
             (axis || (b->period && b->period != elements) || elements * from->scale % a->slope)))
            continue;
        const int64_t shift = from->offset - to->offset;
        found->least = shift - divide_down((a->hi - 1 - b->lo) * from->scale, a->slope);
        found->greatest = shift + divide_down((b->hi - 1 - a->lo) * from->scale, a->slope);
        *period = elements * from->scale / a->slope;
        return true;
    }
    return false;
}

/* The positions of those iterations of `own` that may touch the hull of `other`. They may be
 * empty. */
static struct weft_interval positions_touching(stage_access own, const wf_tiled_access *other,
                                               int32_t number)
{
    const wf_stage_axis *const axis = &own.stage->axes[number];
    struct weft_interval steps = wf_all_steps(own.stage, axis);
    for (int64_t e = 0; e < other->rank && axis->index != WF_NO_INDEX; e++) {
        const wf_access_dimension *const moving = &own.access->dim[e];
        if (moving->index != axis->index || moving->period)
            continue;
        /* The iteration touches the hull if its steps times the slope lie between these two. */
        const int64_t least = other->hull[e].lo - moving->hi + 1;
        const int64_t greatest = other->hull[e].hi - 1 - moving->lo;
        const bool rises = moving->slope > 0;
        const int64_t size = rises ? moving->slope : -moving->slope;
        steps.lo = wf_max(steps.lo, -divide_down(rises ? -least : greatest, size));
        steps.hi = wf_min(steps.hi, divide_down(rises ? greatest : -least, size) + 1);
    }
    return steps.lo < steps.hi ? wf_positions_of(axis, steps) : (struct weft_interval){0, 0};
}

/* A dependence between the two ends of axis 0 is short if the axis is taken as a ring. That is what
 * a copy to periodic ghost cells has. */
static void shorten_around_ring(const wf_tiler *tiler, wf_skew *skew, distance *found)
{
    const int64_t half = wf_box_extent(&skew->hull, 0) / 2;
    if (found->least <= half && found->greatest >= -half)
        return;
    if (!skew->is_periodic)
        skew->hull.dim[0] = (struct weft_interval){wf_min(skew->hull.dim[0].lo, tiler->ring.lo),
                                                   wf_max(skew->hull.dim[0].hi, tiler->ring.hi)};
    skew->is_periodic = true;
    const int64_t turn =
        found->least > 0 ? -wf_box_extent(&skew->hull, 0) : wf_box_extent(&skew->hull, 0);
    *found = (distance){found->least + turn, found->greatest + turn};
}

/* Returns false if no two iterations conflict. */
static bool find_distance(const wf_tiler *tiler, wf_skew *skew, stage_access earlier,
                          stage_access later, int32_t axis, distance *found)
{
    int64_t period = 0;
    if (find_fixed_distance(earlier, later, axis, found, &period) &&
        (!period || period == wf_box_extent(&skew->hull, 0))) {
        skew->is_periodic |= period != 0;
    } else {
        const struct weft_interval from = positions_touching(earlier, later.access, axis);
        const struct weft_interval to = positions_touching(later, earlier.access, axis);
        if (from.lo == from.hi || to.lo == to.hi)
            return false;
        *found = (distance){from.lo - (to.hi - 1), from.hi - 1 - to.lo};
    }
    if (!axis)
        shorten_around_ring(tiler, skew, found);
    return true;
}

/* An iteration runs at the position of the last iteration in its block. */
static int64_t delay_of_block(const wf_stage_axis *axis)
{
    return axis->scale * (axis->block - 1);
}

static void follow(const wf_tiler *tiler, wf_skew *skew, uint32_t known, wf_stage *stage,
                   const wf_tiled_access *access)
{
    const wf_access_users *const users = &tiler->users[known];
    const stage_access earlier = {&tiler->accesses[known], &tiler->stages[users->stage]};
    for (int32_t axis = 0; axis < skew->hull.rank; axis++) {
        wf_stage_axis *const own = &stage->axes[axis];
        distance found;
        if (!find_distance(tiler, skew, earlier, (stage_access){access, stage}, axis, &found))
            return;
        own->lag = wf_max(own->lag, users->lag[axis] + found.greatest +
                                        delay_of_block(&earlier.stage->axes[axis]));
        if (!axis)
            stage->lead = wf_max(stage->lead, users->lead - found.least + delay_of_block(own));
    }
}

/* The chunks of a streamed tiling are worth their transfers only for the dependences of stencils.
 * Its stages keep in order even where a dependence would let one run ahead. */
static bool follow_in_stream(const wf_tiler *tiler, uint32_t known, wf_stage *stage,
                             const wf_tiled_access *access)
{
    const wf_access_users *const users = &tiler->users[known];
    const stage_access earlier = {&tiler->accesses[known], &tiler->stages[users->stage]};
    distance found;
    int64_t period = 0;
    if (!find_fixed_distance(earlier, (stage_access){access, stage}, 0, &found, &period) ||
        period || found.greatest >= LONGEST_STREAMED_LAG)
        return false;
    stage->axes[0].lag = wf_max(stage->axes[0].lag, users->lag[0] + wf_max(found.greatest, 0));
    return true;
}

/* Each worker needs a band, and each band must hold its two borders. */
static bool leaves_enough_rows(const wf_tiler *tiler, const wf_skew *skew, const wf_stage *stage)
{
    const int64_t borders =
        wf_max(skew->lag[0], stage->axes[0].lag) + wf_max(skew->lead, stage->lead);
    return wf_box_extent(&skew->hull, 0) / tiler->caches->threads >=
           wf_max(borders, tiler->data.scale);
}

wf_tile_obstacle wf_find_lags(const wf_tiler *tiler, wf_stage *stage, wf_skew *skew)
{
    if (tiler->caches && !leaves_enough_rows(tiler, skew, stage))
        return (wf_tile_obstacle){WF_OTHER_SHAPE, 0};
    for (uint32_t n = 0; n < tiler->new_count; n++) {
        const wf_tiled_access *const access = &wf_new_accesses(tiler)[n];
        for (uint32_t m = 0; m < tiler->known_count && !(access->is_result && tiler->caches); m++) {
            const wf_tiled_access *const known = &tiler->accesses[m];
            if (!(known->writes || access->writes) || !wf_accesses_overlap(known, access))
                continue;
            if (known->is_result)
                return (wf_tile_obstacle){WF_READS_A_RESULT, access->buffer};
            if (tiler->caches)
                follow(tiler, skew, m, stage, access);
            if (tiler->caches ? !leaves_enough_rows(tiler, skew, stage)
                              : !follow_in_stream(tiler, m, stage, access))
                return (wf_tile_obstacle){WF_REACHES_TOO_FAR, access->buffer};
        }
    }
    skew->lead = wf_max(skew->lead, stage->lead);
    for (int32_t axis = 0; axis < skew->hull.rank; axis++)
        skew->lag[axis] = wf_max(skew->lag[axis], stage->axes[axis].lag);
    return (wf_tile_obstacle){WF_TILED, 0};
}
