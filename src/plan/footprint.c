#include "plan/footprint.h"

#include <string.h>

#include "util/error.h"

enum { MOST_SUBSCRIPTS = WF_MAX_PARAMETERS * WEFT_MAX_RANK };

/* Wide enough for any sum of products of a slope and an extent. */
__extension__ typedef __int128 wide;

/* [lo, hi) at one index, before clipping. */
typedef struct {
    wide lo, hi;
} reach;

/* Every subscript at the range's first corner, at one step from it along each index, and at its far
 * corner. With stepped subscripts, the extremes over all corners too. */
typedef struct {
    const weft_box *range;
    const wf_kernel_facts *facts;
    weft_reach_ first[MOST_SUBSCRIPTS], far[MOST_SUBSCRIPTS];
    weft_reach_ step[WEFT_MAX_RANK][MOST_SUBSCRIPTS];
    reach extremes[MOST_SUBSCRIPTS];
} samples;

WF_INLINE reach reach_of(wf_form form, weft_reach_ operands)
{
    if (form == WF_SPAN)
        return (reach){operands.first, operands.second};
    return (reach){(wide)operands.first - operands.second,
                   (wide)operands.first + operands.second + 1};
}

static void widen(reach *hull, reach more)
{
    hull->lo = more.lo < hull->lo ? more.lo : hull->lo;
    hull->hi = more.hi > hull->hi ? more.hi : hull->hi;
}

static void take_samples(samples *seen, const weft_kernel_ *kernel, const void *args)
{
    const weft_box *const range = seen->range;
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < range->rank; d++)
        at[d] = range->dim[d].lo;
    kernel->reach(args, at, seen->first);
    for (int32_t d = 0; d < range->rank; d++) {
        at[d]++;
        kernel->reach(args, at, seen->step[d]);
        at[d]--;
    }
    const uint32_t last = (1U << range->rank) - 1;
    for (uint32_t corner = seen->facts->is_stepped ? 0 : last; corner <= last; corner++) {
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = corner >> d & 1 ? range->dim[d].hi - 1 : range->dim[d].lo;
        kernel->reach(args, at, seen->far);
        for (uint32_t s = 0; s < seen->facts->subscript_count && seen->facts->is_stepped; s++) {
            const reach here = reach_of(seen->facts->subscripts[s].form, seen->far[s]);
            if (corner == 0)
                seen->extremes[s] = here;
            widen(&seen->extremes[s], here);
        }
    }
}

WF_INLINE bool moves(const samples *seen, uint32_t s, int32_t d)
{
    return seen->step[d][s].first != seen->first[s].first ||
           seen->step[d][s].second != seen->first[s].second;
}

WF_INLINE reach slope_of(const samples *seen, uint32_t s, int32_t d)
{
    const wf_form form = seen->facts->subscripts[s].form;
    const reach first = reach_of(form, seen->first[s]);
    const reach next = reach_of(form, seen->step[d][s]);
    return (reach){next.lo - first.lo, next.hi - first.hi};
}

/* Returns false if the subscript is not affine after all: it overflows, or is no integer. */
static bool hull_of(const samples *seen, uint32_t s, reach *hull)
{
    const wf_subscript *const subscript = &seen->facts->subscripts[s];
    if (subscript->is_stepped) {
        *hull = seen->extremes[s];
        return true;
    }
    *hull = reach_of(subscript->form, seen->first[s]);
    reach far = *hull;
    wide widest = hull->hi - hull->lo;
    for (int32_t d = 0; d < seen->range->rank; d++) {
        if (!moves(seen, s, d))
            continue;
        const reach slope = slope_of(seen, s, d);
        const int64_t steps = wf_box_extent(seen->range, d) - 1;
        const reach change = {slope.lo * steps, slope.hi * steps};
        far = (reach){far.lo + change.lo, far.hi + change.hi};
        hull->lo += change.lo < 0 ? change.lo : 0;
        hull->hi += change.hi > 0 ? change.hi : 0;
        widest += change.hi > change.lo ? change.hi - change.lo : 0;
    }
    if (widest <= 0)
        hull->hi = hull->lo;
    const reach found = reach_of(subscript->form, seen->far[s]);
    return found.lo == far.lo && found.hi == far.hi;
}

static int64_t clip(wide value, int64_t extent)
{
    return value < 0 ? 0 : value > extent ? extent : (int64_t)value;
}

static weft_status refuse_as_crooked(const samples *seen, const wf_subscript *subscript)
{
    return wf_invalid(
        "the subscript '%s' of '%s' is not affine over the range %s: it overflows, or "
        "is not an integer",
        wf_subscript_describe(subscript).text, subscript->parameter->name,
        wf_box_describe(seen->range).text);
}

/* The fractions of two slopes can cancel at the far corner, but not at all the others. */
static weft_status check_corners(const samples *seen, const weft_kernel_ *kernel, const void *args)
{
    const weft_box *const range = seen->range;
    weft_reach_ found[MOST_SUBSCRIPTS];
    int64_t at[WEFT_MAX_RANK] = {0};
    for (uint32_t corner = 1; corner < (1U << range->rank) - 1; corner++) {
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = corner >> d & 1 ? range->dim[d].hi - 1 : range->dim[d].lo;
        kernel->reach(args, at, found);
        for (uint32_t s = 0; s < seen->facts->subscript_count; s++) {
            const wf_subscript *const subscript = &seen->facts->subscripts[s];
            if (!subscript->mixes_indices || subscript->is_stepped)
                continue;
            reach wanted = reach_of(subscript->form, seen->first[s]);
            for (int32_t d = 0; d < range->rank; d++) {
                const reach slope = slope_of(seen, s, d);
                wanted.lo += slope.lo * (at[d] - range->dim[d].lo);
                wanted.hi += slope.hi * (at[d] - range->dim[d].lo);
            }
            const reach here = reach_of(subscript->form, found[s]);
            if (here.lo != wanted.lo || here.hi != wanted.hi)
                return refuse_as_crooked(seen, subscript);
        }
    }
    return WEFT_OK;
}

static weft_status find_interval(const samples *seen, uint32_t s, int64_t extent,
                                 struct weft_interval *interval)
{
    const wf_subscript *const subscript = &seen->facts->subscripts[s];
    reach hull = {0, extent};
    if (subscript->form != WF_ALL && !hull_of(seen, s, &hull))
        return refuse_as_crooked(seen, subscript);
    if (subscript->form == WF_EXACT && (hull.lo < 0 || hull.hi > extent))
        return wf_invalid("over the range %s the subscript '%s' of '%s' reaches %.0f, outside the "
                          "slice's extent of %.0f",
                          wf_box_describe(seen->range).text, subscript->text,
                          subscript->parameter->name, (double)(hull.lo < 0 ? hull.lo : hull.hi - 1),
                          (double)extent);
    if (subscript->form != WF_PERIODIC || hull.hi <= hull.lo) {
        *interval = (struct weft_interval){clip(hull.lo, extent), clip(hull.hi, extent)};
    } else if (hull.hi - hull.lo >= extent) {
        *interval = (struct weft_interval){0, extent};
    } else {
        interval->lo = (int64_t)((hull.lo % extent + extent) % extent);
        interval->hi = interval->lo + (int64_t)(hull.hi - hull.lo);
    }
    return WEFT_OK;
}

/* Whether the iterations write every element of the footprint: each index moves one subscript, and
 * by just its width. WEFT_ALL names no element in particular, so it proves nothing. */
static bool tiles(const samples *seen, uint32_t first, uint32_t count)
{
    uint32_t placed = 0;
    for (uint32_t s = first; s < first + count; s++) {
        const wf_subscript *const subscript = &seen->facts->subscripts[s];
        if (subscript->is_stepped || subscript->form == WF_ALL || subscript->form == WF_PERIODIC)
            return false;
        const reach one = reach_of(subscript->form, seen->first[s]);
        const uint32_t placed_before = placed;
        for (int32_t d = 0; d < seen->range->rank; d++) {
            if (!moves(seen, s, d))
                continue;
            const reach slope = slope_of(seen, s, d);
            if (placed != placed_before || placed >> d & 1 || slope.lo != slope.hi ||
                (slope.lo < 0 ? -slope.lo : slope.lo) != one.hi - one.lo)
                return false;
            placed |= 1U << d;
        }
    }
    return placed == (1U << seen->range->rank) - 1;
}

static bool same_exact_subscripts(const samples *seen, uint32_t a, uint32_t b, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        const wf_subscript *const one = &seen->facts->subscripts[a + k];
        const wf_subscript *const other = &seen->facts->subscripts[b + k];
        if (one->form != WF_EXACT || other->form != WF_EXACT ||
            ((one->is_stepped || other->is_stepped) && strcmp(one->text, other->text) != 0) ||
            seen->first[a + k].first != seen->first[b + k].first)
            return false;
        for (int32_t d = 0; d < seen->range->rank; d++)
            if (seen->step[d][a + k].first != seen->step[d][b + k].first)
                return false;
    }
    return true;
}

static bool conflict(const wf_footprint *a, const wf_footprint *b)
{
    if (a->buffer != b->buffer || !((a->mode | b->mode) & WEFT_WRITE))
        return false;
    for (uint32_t m = 0; m < wf_footprint_pieces(a); m++) {
        for (uint32_t n = 0; n < wf_footprint_pieces(b); n++) {
            weft_box one = {0};
            weft_box other = {0};
            wf_footprint_piece(a, m, &one);
            wf_footprint_piece(b, n, &other);
            if (wf_box_overlaps(&one, &other))
                return true;
        }
    }
    return false;
}

static weft_status check_overlaps(const samples *seen, const wf_footprint *prints, bool *aliased)
{
    const weft_parameter_ *const *const parameters = seen->facts->buffers;
    for (uint32_t b = 0, of_b = 0; b < seen->facts->buffer_count; of_b += parameters[b++]->rank) {
        for (uint32_t a = 0, of_a = 0; a < b; of_a += parameters[a++]->rank) {
            if (!conflict(&prints[a], &prints[b]))
                continue;
            if (!parameters[a]->rank || !parameters[b]->rank ||
                !wf_box_equal(&prints[a].slice, &prints[b].slice) ||
                !same_exact_subscripts(seen, of_a, of_b, parameters[a]->rank))
                return wf_invalid("'%s' and '%s' overlap and one is written, which is allowed only "
                                  "for one slice with the same exact subscripts",
                                  parameters[a]->name, parameters[b]->name);
            *aliased = true;
        }
    }
    return WEFT_OK;
}

static weft_status check_divisors(const weft_kernel_ *kernel, const wf_kernel_facts *facts,
                                  const void *args, const weft_box *range)
{
    const wf_subscript *suspect = NULL;
    for (uint32_t s = 0; s < facts->subscript_count; s++) {
        wf_subscript subscript = facts->subscripts[s];
        if (subscript.divides_by_name)
            WF_TRY(wf_subscript_read(&subscript, kernel, args));
        suspect = !suspect && subscript.may_trap ? &facts->subscripts[s] : suspect;
    }
    return suspect ? wf_subscripts_try(suspect, kernel, args, range) : WEFT_OK;
}

weft_status wf_footprints_find(const weft_kernel_ *kernel, const wf_kernel_facts *facts,
                               const void *args, const weft_box *range, wf_footprint *prints,
                               bool *aliased)
{
    samples seen; /* large, and filled only as far as the kernel needs */
    seen.range = range;
    seen.facts = facts;
    const bool is_empty = wf_box_empty(range);
    if (!is_empty && aliased && facts->divides_by_name)
        WF_TRY(check_divisors(kernel, facts, args, range));
    if (!is_empty)
        take_samples(&seen, kernel, args);
    if (!is_empty && aliased && facts->mixes_indices)
        WF_TRY(check_corners(&seen, kernel, args));

    for (uint32_t k = 0, s = 0; k < facts->buffer_count; s += facts->buffers[k++]->rank) {
        const weft_parameter_ *const parameter = facts->buffers[k];
        const bool reduces = wf_is_reduction(parameter->role);
        wf_footprint *const print = &prints[k];
        print->box.rank = print->slice.rank;
        for (int32_t d = 0; d < print->slice.rank; d++) {
            print->box.dim[d] = (struct weft_interval){0, reduces};
            if (!reduces && !is_empty)
                WF_TRY(find_interval(&seen, s + (uint32_t)d, wf_box_extent(&print->slice, d),
                                     &print->box.dim[d]));
        }
        const bool overwrites = reduces || (parameter->role == WEFT_ROLE_OUT_ && !is_empty &&
                                            tiles(&seen, s, parameter->rank));
        print->mode = parameter->role == WEFT_ROLE_IN_ ? WEFT_READ
                      : overwrites                     ? WEFT_WRITE
                                                       : WEFT_UPDATE;
    }
    return aliased ? check_overlaps(&seen, prints, aliased) : WEFT_OK;
}
