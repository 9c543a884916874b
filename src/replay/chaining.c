#include "replay/chaining.h"

#include <math.h>

#include "replay/fusing.h"

/* Rows of a band for each row at its borders: what works at all, and what is worth having. */
enum { LEAST_HEIGHT = 2, GOOD_HEIGHT = 32, BANDS_PER_WORKER = 4 };

/* Elements. Shorter rows defeat the processor's prefetching. */
enum { SHORTEST_ROW = 1024, LONGEST_LAG = 1 << 20 };

typedef struct {
    wf_link link;
    uint32_t tiled;
    int64_t period;
    bool shares_data;
} candidate;

/* The later's iteration j meets the earlier's from j - *behind to j + *ahead. */
static bool distance(candidate *next, int32_t d, const wf_argument *earlier, int64_t earlier_start,
                     const wf_argument *later, int64_t *ahead, int64_t *behind)
{
    for (int32_t e = 0; e < later->hull.rank && earlier->motions && later->motions; e++) {
        const wf_motion *const a = &earlier->motions[e];
        const wf_motion *const b = &later->motions[e];
        const int64_t period = a->period ? a->period : b->period;
        if (!wf_motion_follows(a, d) || !wf_motion_follows(b, d) ||
            (period &&
             (d || (b->period && b->period != period) || (next->period && next->period != period))))
            continue;
        const int64_t shift = earlier_start - next->link.range.dim[d].lo;
        *ahead = b->hi - a->lo - 1 + shift;
        *behind = a->hi - b->lo - 1 - shift;
        next->period = period ? period : next->period;
        return *ahead < LONGEST_LAG && *behind < LONGEST_LAG;
    }
    return false;
}

static void follow(candidate *next, const wf_link *link, const wf_step *earlier,
                   const wf_step *later)
{
    for (uint32_t m = 0; m < earlier->facts->buffer_count; m++) {
        for (uint32_t n = 0; n < later->facts->buffer_count; n++) {
            const wf_argument *const a = &earlier->arguments[m];
            const wf_argument *const b = &later->arguments[n];
            next->shares_data |= wf_arguments_overlap(a, b);
            for (int32_t d = 0; d < link->range.rank && wf_arguments_conflict(a, b); d++) {
                int64_t ahead = 0;
                int64_t behind = 0;
                if (!distance(next, d, a, link->range.dim[d].lo, b, &ahead, &behind)) {
                    next->tiled &= ~(1U << d);
                    continue;
                }
                next->link.lag[d] = wf_max(next->link.lag[d], link->lag[d] + wf_max(ahead, 0));
                if (!d)
                    next->link.lead = wf_max(next->link.lead, link->lead + wf_max(behind, 0));
            }
        }
    }
}

static bool reduces(const wf_stretch *steps)
{
    bool any = false;
    for (uint32_t k = 0; k < steps->count; k++)
        any |= wf_stretch_step(steps, k)->facts->reduces;
    return any;
}

static bool extend(wf_chain *chain, const wf_group *groups, int64_t bands)
{
    wf_skew skew = chain->skew;
    const wf_stretch *const steps = &groups[skew.count].steps;
    const wf_recorded *const entry = wf_stretch_step(steps, 0)->entry;
    const wf_recorded *const first = wf_stretch_step(&groups[0].steps, 0)->entry;
    if (wf_why_not_free(wf_stretch_step(steps, 0)) || entry->range.rank != first->range.rank ||
        entry->submission.priority != first->submission.priority ||
        chain->step_count + steps->count > WF_MOST_ITEM_STEPS || (bands && reduces(steps)))
        return false;

    candidate next = {{.range = entry->range}, chain->tiled, chain->period, !skew.count};
    for (uint32_t k = 0; k < skew.count; k++)
        for (uint32_t m = 0; m < groups[k].steps.count; m++)
            for (uint32_t n = 0; n < steps->count; n++)
                follow(&next, &chain->links[k], wf_stretch_step(&groups[k].steps, m),
                       wf_stretch_step(steps, n));
    if (!skew.count)
        skew.hull = entry->range;
    wf_box_enclose(&skew.hull, &entry->range);
    skew.most.lead = wf_max(skew.most.lead, next.link.lead);
    for (int32_t d = 0; d < entry->range.rank; d++) {
        skew.most.lag[d] = wf_max(skew.most.lag[d], next.link.lag[d]);
        if (wf_box_extent(&skew.hull, d) / 2 >
            wf_max(wf_box_extent(&entry->range, d), wf_box_extent(&first->range, d)))
            return false; /* most tiles would be empty */
    }
    const int64_t rows = wf_box_extent(&skew.hull, 0);
    if (!(next.tiled & 1) || (bands && !next.shares_data) ||
        (next.period && (!bands || next.period != rows)) ||
        rows < bands * wf_max(LEAST_HEIGHT * (skew.most.lag[0] + skew.most.lead), 1))
        return false;
    skew.is_ring = next.period != 0;
    chain->links[skew.count++] = next.link;
    chain->skew = skew;
    chain->step_count += steps->count;
    chain->tiled = next.tiled;
    chain->period = next.period;
    return true;
}

void wf_chain_find(wf_chain *chain, const wf_group *groups, uint32_t count, int64_t bands)
{
    chain->skew = (wf_skew){.links = chain->links};
    chain->step_count = 0;
    chain->tiled = UINT32_MAX;
    chain->period = 0;
    while (chain->skew.count < count && extend(chain, groups, bands))
        if (reduces(&groups[chain->skew.count - 1].steps))
            break;
}

/* A box that an earlier one of the same buffer overlaps counts only for what it is larger. */
int64_t wf_stretch_bytes(const wf_stretch *stretch, const bool *is_elided)
{
    enum { MOST_SEEN = 64 };
    wf_touch seen[MOST_SEEN];
    int64_t bytes = 0;
    for (uint32_t k = 0, count = 0; k < stretch->count; k++) {
        const wf_step *const step = wf_stretch_step(stretch, k);
        for (const wf_touch *touch = step->touches; touch < step->touches + step->touch_count;
             touch++) {
            if (is_elided && is_elided[touch->prop->id])
                continue;
            uint32_t n = 0;
            while (n < count &&
                   !(seen[n].prop == touch->prop && wf_box_overlaps(seen[n].box, touch->box)))
                n++;
            const int64_t more = wf_buffer_bytes(&touch->prop->like, touch->box) -
                                 (n < count ? wf_buffer_bytes(&touch->prop->like, seen[n].box) : 0);
            bytes = wf_min(bytes + wf_max(more, 0), INT64_MAX / 2);
            if (more > 0 && n < MOST_SEEN) {
                seen[n] = *touch;
                count += n == count;
            }
        }
    }
    return bytes;
}

/* A worker has the rows of one tile in use, and those that the links lag by. */
void wf_chain_tile(wf_chain *chain, int64_t bytes, int64_t cache, int64_t threads)
{
    wf_skew *const skew = &chain->skew;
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
        const double count = chain->tiled >> d & 1 ? round(extent / step) : 1;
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
