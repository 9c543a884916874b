/* Finds the stages of a time tiling and their lags, and chooses the size of its tiles. */
#include "replay/passes/time_tiling.h"

#include <math.h>

#include "replay/passes/fusion.h"

/* The heights are rows of a band for each row of its borders: the least that is correct, and the
 * least that is efficient. */
enum { LEAST_HEIGHT = 2, GOOD_HEIGHT = 32, BANDS_PER_WORKER = 4 };

/* In elements. Shorter rows defeat the processor's prefetching. */
enum { SHORTEST_ROW = 1024, LONGEST_LAG = 1 << 20 };

/* A stage that may be added, with the values that the tiling would then have. */
typedef struct {
    wf_stage stage;
    uint32_t tiled;
    int64_t period;
    bool shares_data;
} candidate;

/* Along dimension `d`, iteration j of the later kernel conflicts with iterations j - *behind to j +
 * *ahead of the earlier one. Returns false if no such bounds are known. */
static bool dependence_distance(candidate *next, int32_t d, const wf_ir_argument *earlier,
                                int64_t earlier_start, const wf_ir_argument *later, int64_t *ahead,
                                int64_t *behind)
{
    for (int32_t e = 0; e < later->hull.rank && earlier->maps && later->maps; e++) {
        const wf_affine_map *const a = &earlier->maps[e];
        const wf_affine_map *const b = &later->maps[e];
        const int64_t period = a->period ? a->period : b->period;
        if (!wf_affine_map_is_shift(a, d) || !wf_affine_map_is_shift(b, d) ||
            (period &&
             (d || (b->period && b->period != period) || (next->period && next->period != period))))
            continue;
        const int64_t shift = earlier_start - next->stage.range.dim[d].lo;
        *ahead = b->hi - a->lo - 1 + shift;
        *behind = a->hi - b->lo - 1 - shift;
        next->period = period ? period : next->period;
        return *ahead < LONGEST_LAG && *behind < LONGEST_LAG;
    }
    return false;
}

/* Raises the candidate's lags and lead until it respects its dependences on one earlier step. A
 * dimension without a bounded distance is no longer tiled. */
static void add_constraints(candidate *next, const wf_stage *stage, const wf_ir_step *earlier,
                            const wf_ir_step *later)
{
    for (uint32_t m = 0; m < earlier->kernel->buffer_count; m++) {
        for (uint32_t n = 0; n < later->kernel->buffer_count; n++) {
            const wf_ir_argument *const a = &earlier->arguments[m];
            const wf_ir_argument *const b = &later->arguments[n];
            next->shares_data |= wf_arguments_overlap(a, b);
            for (int32_t d = 0; d < stage->range.rank && wf_arguments_conflict(a, b); d++) {
                int64_t ahead = 0;
                int64_t behind = 0;
                if (!dependence_distance(next, d, a, stage->range.dim[d].lo, b, &ahead, &behind)) {
                    next->tiled &= ~(1U << d);
                    continue;
                }
                next->stage.lag[d] = wf_max(next->stage.lag[d], stage->lag[d] + wf_max(ahead, 0));
                if (!d)
                    next->stage.lead = wf_max(next->stage.lead, stage->lead + wf_max(behind, 0));
            }
        }
    }
}

static bool reduces(const wf_step_range *steps)
{
    bool any = false;
    for (uint32_t k = 0; k < steps->count; k++)
        any |= wf_step_at(steps, k)->kernel->reduces;
    return any;
}

/* Adds the next group as a stage. Returns false, and changes nothing, if it cannot be one. */
static bool add_stage(wf_time_tiling *tiling, const wf_step_group *groups, int64_t bands)
{
    wf_skew skew = tiling->skew;
    const wf_step_range *const steps = &groups[skew.count].steps;
    const wf_recorded *const entry = wf_step_at(steps, 0)->recorded;
    const wf_recorded *const first = wf_step_at(&groups[0].steps, 0)->recorded;
    if (wf_why_not_transformable(wf_step_at(steps, 0)) || entry->range.rank != first->range.rank ||
        entry->submission.priority != first->submission.priority ||
        tiling->step_count + steps->count > WF_MAX_ITEM_STEPS || (bands && reduces(steps)))
        return false;

    candidate next = {{.range = entry->range}, tiling->tiled, tiling->period, !skew.count};
    for (uint32_t k = 0; k < skew.count; k++)
        for (uint32_t m = 0; m < groups[k].steps.count; m++)
            for (uint32_t n = 0; n < steps->count; n++)
                add_constraints(&next, &tiling->stages[k], wf_step_at(&groups[k].steps, m),
                                wf_step_at(steps, n));
    if (!skew.count)
        skew.hull = entry->range;
    wf_box_enclose(&skew.hull, &entry->range);
    skew.most.lead = wf_max(skew.most.lead, next.stage.lead);
    for (int32_t d = 0; d < entry->range.rank; d++) {
        skew.most.lag[d] = wf_max(skew.most.lag[d], next.stage.lag[d]);
        if (wf_box_extent(&skew.hull, d) / 2 >
            wf_max(wf_box_extent(&entry->range, d), wf_box_extent(&first->range, d)))
            return false; /* most tiles would be empty */
    }
    const int64_t rows = wf_box_extent(&skew.hull, 0);
    if (!(next.tiled & 1) || (bands && !next.shares_data) ||
        (next.period && (!bands || next.period != rows)) ||
        rows < bands * wf_max(LEAST_HEIGHT * (skew.most.lag[0] + skew.most.lead), 1))
        return false;
    skew.is_periodic = next.period != 0;
    tiling->stages[skew.count++] = next.stage;
    tiling->skew = skew;
    tiling->step_count += steps->count;
    tiling->tiled = next.tiled;
    tiling->period = next.period;
    return true;
}

void wf_time_tiling_find(wf_time_tiling *tiling, const wf_step_group *groups, uint32_t count,
                         int64_t bands)
{
    tiling->skew = (wf_skew){.stages = tiling->stages};
    tiling->step_count = 0;
    tiling->tiled = UINT32_MAX;
    tiling->period = 0;
    while (tiling->skew.count < count && add_stage(tiling, groups, bands))
        if (reduces(&groups[tiling->skew.count - 1].steps))
            break;
}

/* If a box overlaps an earlier box of the same buffer, only the difference of their sizes
 * counts. */
int64_t wf_step_range_bytes(const wf_step_range *steps, const bool *is_elided)
{
    enum { MAX_SEEN = 64 };
    wf_ir_access seen[MAX_SEEN];
    int64_t bytes = 0;
    for (uint32_t k = 0, count = 0; k < steps->count; k++) {
        const wf_ir_step *const step = wf_step_at(steps, k);
        for (const wf_ir_access *access = step->accesses;
             access < step->accesses + step->access_count; access++) {
            if (is_elided && is_elided[access->buffer->id])
                continue;
            uint32_t n = 0;
            while (n < count &&
                   !(seen[n].buffer == access->buffer && wf_box_overlaps(seen[n].box, access->box)))
                n++;
            const int64_t more =
                wf_buffer_bytes(&access->buffer->descriptor, access->box) -
                (n < count ? wf_buffer_bytes(&access->buffer->descriptor, seen[n].box) : 0);
            bytes = wf_min(bytes + wf_max(more, 0), INT64_MAX / 2);
            if (more > 0 && n < MAX_SEEN) {
                seen[n] = *access;
                count += n == count;
            }
        }
    }
    return bytes;
}

/* A worker has the rows of one tile in use, and also the rows by which the stages lag. */
void wf_time_tiling_choose_sizes(wf_time_tiling *tiling, int64_t bytes, int64_t cache,
                                 int64_t threads)
{
    wf_skew *const skew = &tiling->skew;
    const int32_t last = skew->hull.rank - 1;
    double volume = 1;
    for (int32_t d = 0; d <= last; d++)
        volume *= (double)wf_box_extent(&skew->hull, d);
    const double room = fmax(volume * (double)cache / (double)bytes, 1);
    const int64_t height = wf_max(skew->most.lag[0] / 2, 2);
    double across = room / (double)(height + skew->most.lag[0] + 1);
    double plane = 1;
    for (int32_t d = last; d > 0; d--) {
        const double extent = (double)wf_box_extent(&skew->hull, d);
        const double least = d == last ? fmin(SHORTEST_ROW, room / 4) : 0;
        const double step = fmax(fmax(across, least), (double)(2 * skew->most.lag[d] + 1));
        const double count = tiling->tiled >> d & 1 ? round(extent / step) : 1;
        skew->step[d] = count > 1 ? (int64_t)ceil((extent + (double)skew->most.lag[d]) / count) : 0;
        across /= count > 1 ? step : extent;
        plane *= count > 1 ? step : extent;
    }
    const int64_t rows = wf_box_extent(&skew->hull, 0);
    skew->step[0] =
        wf_max((int64_t)fmin(room / plane, (double)rows) - skew->most.lag[0] - 1, height);
    const int64_t good = rows / wf_max(GOOD_HEIGHT * (skew->most.lag[0] + skew->most.lead), 1);
    skew->bands = threads * wf_clamp(good / threads, 1, threads > 1 ? BANDS_PER_WORKER : 1);
}
