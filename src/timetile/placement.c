/* Gives the iterations of a stage their positions, by the arrays that it shares with earlier
 * stages. */
#include <stdlib.h>

#include "timetile/steps.h"

/* The scale of the first stage. A later stage may then be up to this many times as fine. */
enum { FIRST_SCALE = 4, LARGEST_SCALE = 256 };

/* In iterations. An index that is shorter than a neighbour by the first factor counts components,
 * and is no axis. Ranges that differ by the second number have the same shape but for its edges. */
enum { SHORT_FACTOR = 16, EDGE = 32 };

/* With these limits, no position or lag can overflow. */
#define LONGEST_RANGE (INT64_C(1) << 40)

static bool is_too_long(const weft_box *range)
{
    for (int32_t d = 0; d < range->rank; d++)
        if (wf_box_extent(range, d) > LONGEST_RANGE)
            return true;
    return false;
}

/* A streamed tiling cuts all stages by the values of their first index. */
static bool place_by_first_index(wf_stage *stage, wf_skew *skew)
{
    stage->axes[0] = (wf_stage_axis){.scale = 1, .offset = stage->range.dim[0].lo};
    const weft_box own = {1, {stage->range.dim[0]}};
    if (!skew->count)
        skew->hull = own;
    wf_box_enclose(&skew->hull, &own);
    const weft_box *const first = skew->count ? &skew->stages->range : &stage->range;
    return stage->range.rank == first->rank &&
           wf_box_extent(&skew->hull, 0) / 2 <=
               wf_max(wf_box_extent(&own, 0), wf_box_extent(first, 0));
}

static bool is_short(const weft_box *range, int32_t d)
{
    const int64_t extent = wf_box_extent(range, d);
    for (int32_t other = 0; other < range->rank && extent < SHORT_FACTOR; other++)
        if (wf_box_extent(range, other) >= SHORT_FACTOR * extent)
            return true;
    return false;
}

/* Widens the hull of axis 0 to the ghost cells of the first stage's arrays. */
static struct weft_interval find_ring(const wf_tiler *tiler, const wf_stage *stage,
                                      struct weft_interval ring)
{
    const int64_t rows = wf_all_steps(stage, stage->axes).hi;
    for (uint32_t k = 0; k < tiler->new_count; k++) {
        const wf_tiled_access *const access = &wf_new_accesses(tiler)[k];
        for (const wf_access_dimension *one = access->dim; one < access->dim + access->rank;
             one++) {
            const int64_t centre = (one->lo + one->hi - 1) / 2;
            if (!wf_follows_axis(one, stage->axes) || one->slope != 1 || one->extent > rows + EDGE)
                continue;
            ring.lo = wf_min(ring.lo, FIRST_SCALE * -wf_clamp(centre, 0, EDGE));
            ring.hi = wf_max(ring.hi, FIRST_SCALE * (one->extent - wf_clamp(centre, 0, EDGE)));
        }
    }
    return ring;
}

bool wf_place_first_stage(wf_tiler *tiler, wf_stage *stage, wf_skew *skew)
{
    const weft_box *const range = &stage->range;
    if (is_too_long(range))
        return false;
    if (!tiler->caches)
        return place_by_first_index(stage, skew);

    skew->hull.rank = 0;
    tiler->data.scale = FIRST_SCALE;
    tiler->data.contiguous_axis = WF_NO_INDEX;
    for (int32_t d = 0; d < range->rank && skew->hull.rank < WF_MAX_AXES; d++) {
        if (is_short(range, d))
            continue;
        const int32_t axis = skew->hull.rank++;
        stage->axes[axis] = (wf_stage_axis){.index = d, .scale = FIRST_SCALE};
        skew->hull.dim[axis] = (struct weft_interval){0, FIRST_SCALE * wf_box_extent(range, d)};
        tiler->data.contiguous_axis = d == range->rank - 1 ? axis : WF_NO_INDEX;
    }
    tiler->ring = find_ring(tiler, stage, skew->hull.dim[0]);
    return true;
}

/* How good a guess of a stage's positions is. */
typedef enum { NO_GUESS, BY_A_FIXED_READ, BY_A_FIXED_WRITE, BY_A_MOVING_ACCESS } guess_quality;

/* `known` follows the axis `theirs` of an earlier stage, and `own` is the same dimension of the
 * same buffer in the new stage. Guesses the positions that put equal elements together. */
static guess_quality guess_from(const wf_access_dimension *known, const wf_stage_axis *theirs,
                                const wf_tiled_access *access, int64_t e, wf_stage_axis *guess)
{
    const wf_access_dimension *const own = &access->dim[e];
    const int64_t centre = known->lo + known->hi;
    const int64_t scale = own->slope * theirs->scale / known->slope;
    if (own->slope > 0 && scale <= LARGEST_SCALE &&
        scale * known->slope == own->slope * theirs->scale) {
        const int64_t shift = (own->lo + own->hi - centre) / 2;
        *guess = (wf_stage_axis){.index = (int32_t)own->index,
                                 .scale = scale,
                                 .offset = theirs->offset + shift * theirs->scale / known->slope};
        return BY_A_MOVING_ACCESS;
    }
    const struct weft_interval hull = access->hull[e];
    if ((hull.hi - hull.lo) / known->slope > EDGE)
        return NO_GUESS;
    const int64_t shift = (hull.lo + hull.hi - centre) / 2;
    *guess = (wf_stage_axis){.index = WF_NO_INDEX,
                             .offset = theirs->offset + shift * theirs->scale / known->slope};
    return access->writes ? BY_A_FIXED_WRITE : BY_A_FIXED_READ;
}

static guess_quality guess_from_arrays(const wf_tiler *tiler, int32_t axis, wf_stage_axis *best)
{
    guess_quality quality = NO_GUESS;
    for (uint32_t m = 0; m < tiler->known_count && quality != BY_A_MOVING_ACCESS; m++) {
        const wf_tiled_access *const known = &tiler->accesses[m];
        const wf_stage_axis *const theirs = &tiler->stages[tiler->users[m].stage].axes[axis];
        for (uint32_t n = 0; n < tiler->new_count; n++) {
            const wf_tiled_access *const own = &wf_new_accesses(tiler)[n];
            for (int64_t e = 0; known->buffer == own->buffer && e < own->rank; e++) {
                wf_stage_axis guess;
                const guess_quality found = wf_follows_axis(&known->dim[e], theirs)
                                                ? guess_from(&known->dim[e], theirs, own, e, &guess)
                                                : NO_GUESS;
                if (found > quality) {
                    quality = found;
                    *best = guess;
                }
            }
        }
    }
    return quality;
}

/* If the stage has about the shape of the first stage, equal indices can have equal positions. */
static bool guess_from_range(const wf_stage *first, const weft_box *range, int32_t axis,
                             wf_stage_axis *guess)
{
    const int32_t d = first->axes[axis].index;
    if (range->rank != first->range.rank ||
        llabs(range->dim[d].lo - first->range.dim[d].lo) > EDGE ||
        llabs(range->dim[d].hi - first->range.dim[d].hi) > EDGE)
        return false;
    *guess = (wf_stage_axis){.index = d,
                             .scale = FIRST_SCALE,
                             .offset = FIRST_SCALE * (range->dim[d].lo - first->range.dim[d].lo)};
    return true;
}

/* Equal indices are preferred to a guess that is nearly the same. A periodic tiling needs that,
 * since all its stages must stay within one period. */
static void place_on_axis(const wf_tiler *tiler, wf_stage *stage, int32_t axis)
{
    wf_stage_axis *const placed = &stage->axes[axis];
    wf_stage_axis by_range;
    *placed = (wf_stage_axis){.index = WF_NO_INDEX, .offset = tiler->skew.hull.dim[axis].lo};
    const bool has_guess = guess_from_arrays(tiler, axis, placed) != NO_GUESS;
    if (guess_from_range(tiler->stages, &stage->range, axis, &by_range) &&
        (!has_guess || (placed->index == by_range.index && placed->scale == by_range.scale &&
                        llabs(placed->offset - by_range.offset) <= FIRST_SCALE * EDGE)))
        *placed = by_range;
}

bool wf_place_later_stage(const wf_tiler *tiler, wf_stage *stage, wf_skew *skew)
{
    if (is_too_long(&stage->range))
        return false;
    if (!tiler->caches)
        return place_by_first_index(stage, skew);

    weft_box own = {.rank = skew->hull.rank};
    for (int32_t axis = 0; axis < own.rank; axis++) {
        place_on_axis(tiler, stage, axis);
        own.dim[axis] =
            wf_positions_of(&stage->axes[axis], wf_all_steps(stage, &stage->axes[axis]));
    }
    const int64_t period = wf_box_extent(&skew->hull, 0);
    wf_box_enclose(&skew->hull, &own);

    /* If the hull grew much, most tiles would be empty. */
    for (int32_t axis = 0; axis < own.rank; axis++)
        if (wf_box_extent(&skew->hull, axis) / 2 >
            FIRST_SCALE * wf_all_steps(tiler->stages, &tiler->stages->axes[axis]).hi)
            return false;
    return !skew->is_periodic || wf_box_extent(&skew->hull, 0) == period;
}
