/* An affine subscript is determined by its value at one corner of the range and its slope along
 * each index. So a few evaluations give the footprint of a whole range. */
#include "kernel/footprint.h"

#include <string.h>

#include "util/error.h"

/* This type is wide enough for any sum of products of a slope and an extent. */
__extension__ typedef __int128 wide;

/* The interval [lo, hi) that a subscript touches in one iteration, before it is clipped. */
typedef struct {
    wide lo, hi;
} reach;

/* The value of every subscript at the range's first corner, at one step from that corner along each
 * index, and at the far corner. `extremes` is the hull over all corners, and is set only if the
 * kernel has a stepped subscript. */
typedef struct {
    const weft_box *range;
    const wf_kernel *kernel;
    weft_reach_ first[WF_MAX_SUBSCRIPTS], far[WF_MAX_SUBSCRIPTS];
    weft_reach_ step[WEFT_MAX_RANK][WF_MAX_SUBSCRIPTS];
    reach extremes[WF_MAX_SUBSCRIPTS];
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

static void take_samples(samples *sampled, const wf_kernel *kernel, const void *args)
{
    const weft_box *const range = sampled->range;
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < range->rank; d++)
        at[d] = range->dim[d].lo;
    wf_kernel_reach(kernel, args, at, sampled->first);
    for (int32_t d = 0; d < range->rank; d++) {
        at[d]++;
        wf_kernel_reach(kernel, args, at, sampled->step[d]);
        at[d]--;
    }
    const uint32_t last = (1U << range->rank) - 1;
    for (uint32_t corner = sampled->kernel->is_stepped ? 0 : last; corner <= last; corner++) {
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = corner >> d & 1 ? range->dim[d].hi - 1 : range->dim[d].lo;
        wf_kernel_reach(kernel, args, at, sampled->far);
        for (uint32_t s = 0; s < sampled->kernel->subscript_count && sampled->kernel->is_stepped;
             s++) {
            const reach here = reach_of(sampled->kernel->subscripts[s].form, sampled->far[s]);
            if (corner == 0)
                sampled->extremes[s] = here;
            widen(&sampled->extremes[s], here);
        }
    }
}

WF_INLINE bool moves(const samples *sampled, uint32_t s, int32_t d)
{
    return sampled->step[d][s].first != sampled->first[s].first ||
           sampled->step[d][s].second != sampled->first[s].second;
}

WF_INLINE reach slope_of(const samples *sampled, uint32_t s, int32_t d)
{
    const wf_form form = sampled->kernel->subscripts[s].form;
    const reach first = reach_of(form, sampled->first[s]);
    const reach next = reach_of(form, sampled->step[d][s]);
    return (reach){next.lo - first.lo, next.hi - first.hi};
}

/* Computes the smallest interval that holds all that subscript `s` touches over the range. Returns
 * false if the samples show that the subscript is not affine: it overflows, or is not an
 * integer. */
static bool hull_of(const samples *sampled, uint32_t s, reach *hull)
{
    const wf_subscript *const subscript = &sampled->kernel->subscripts[s];
    if (subscript->is_stepped) {
        *hull = sampled->extremes[s];
        return true;
    }
    *hull = reach_of(subscript->form, sampled->first[s]);
    reach far = *hull;
    wide widest = hull->hi - hull->lo;
    for (int32_t d = 0; d < sampled->range->rank; d++) {
        if (!moves(sampled, s, d))
            continue;
        const reach slope = slope_of(sampled, s, d);
        const int64_t steps = wf_box_extent(sampled->range, d) - 1;
        const reach change = {slope.lo * steps, slope.hi * steps};
        far = (reach){far.lo + change.lo, far.hi + change.hi};
        hull->lo += change.lo < 0 ? change.lo : 0;
        hull->hi += change.hi > 0 ? change.hi : 0;
        widest += change.hi > change.lo ? change.hi - change.lo : 0;
    }
    if (widest <= 0)
        hull->hi = hull->lo;
    const reach found = reach_of(subscript->form, sampled->far[s]);
    return found.lo == far.lo && found.hi == far.hi;
}

static int64_t clip(wide value, int64_t extent)
{
    return value < 0 ? 0 : value > extent ? extent : (int64_t)value;
}

static weft_status refuse_as_non_affine(const samples *sampled, const wf_subscript *subscript)
{
    return wf_invalid(
        "the subscript '%s' of '%s' is not affine over the range %s: it overflows, or "
        "is not an integer",
        wf_subscript_describe(subscript).text, subscript->parameter->name,
        wf_box_describe(sampled->range).text);
}

/* Checks the subscripts that use several indices at the remaining corners. The fractional parts of
 * two slopes can cancel at the far corner, but not at all the other corners. */
static weft_status check_corners(const samples *sampled, const wf_kernel *kernel, const void *args)
{
    const weft_box *const range = sampled->range;
    weft_reach_ found[WF_MAX_SUBSCRIPTS];
    int64_t at[WEFT_MAX_RANK] = {0};
    for (uint32_t corner = 1; corner < (1U << range->rank) - 1; corner++) {
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = corner >> d & 1 ? range->dim[d].hi - 1 : range->dim[d].lo;
        wf_kernel_reach(kernel, args, at, found);
        for (uint32_t s = 0; s < sampled->kernel->subscript_count; s++) {
            const wf_subscript *const subscript = &sampled->kernel->subscripts[s];
            if (!subscript->mixes_indices || subscript->is_stepped)
                continue;
            reach wanted = reach_of(subscript->form, sampled->first[s]);
            for (int32_t d = 0; d < range->rank; d++) {
                const reach slope = slope_of(sampled, s, d);
                wanted.lo += slope.lo * (at[d] - range->dim[d].lo);
                wanted.hi += slope.hi * (at[d] - range->dim[d].lo);
            }
            const reach here = reach_of(subscript->form, found[s]);
            if (here.lo != wanted.lo || here.hi != wanted.hi)
                return refuse_as_non_affine(sampled, subscript);
        }
    }
    return WEFT_OK;
}

static weft_status find_interval(const samples *sampled, uint32_t s, int64_t extent,
                                 struct weft_interval *interval)
{
    const wf_subscript *const subscript = &sampled->kernel->subscripts[s];
    reach hull = {0, extent};
    if (subscript->form != WF_ALL && !hull_of(sampled, s, &hull))
        return refuse_as_non_affine(sampled, subscript);
    if (subscript->form == WF_EXACT && (hull.lo < 0 || hull.hi > extent))
        return wf_invalid("over the range %s the subscript '%s' of '%s' reaches %.0f, outside the "
                          "slice's extent of %.0f",
                          wf_box_describe(sampled->range).text, subscript->text,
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

/* Whether the iterations' subscripts together are the whole footprint. They are if each index moves
 * exactly one subscript, and each step moves that subscript by its own width. In a kernel whose
 * body is not read, WEFT_ALL names no element in particular, so it proves nothing. */
static bool covers_footprint(const samples *sampled, uint32_t first, uint32_t count)
{
    uint32_t placed = 0;
    for (uint32_t s = first; s < first + count; s++) {
        const wf_subscript *const subscript = &sampled->kernel->subscripts[s];
        if (subscript->form == WF_ALL && !sampled->kernel->is_host_only)
            continue;
        if (subscript->is_stepped || subscript->form == WF_ALL || subscript->form == WF_PERIODIC)
            return false;
        const reach one = reach_of(subscript->form, sampled->first[s]);
        const uint32_t placed_before = placed;
        for (int32_t d = 0; d < sampled->range->rank; d++) {
            if (!moves(sampled, s, d))
                continue;
            const reach slope = slope_of(sampled, s, d);
            if (placed != placed_before || placed >> d & 1 || slope.lo != slope.hi ||
                (slope.lo < 0 ? -slope.lo : slope.lo) != one.hi - one.lo)
                return false;
            placed |= 1U << d;
        }
    }
    return placed == (1U << sampled->range->rank) - 1;
}

static bool same_exact_subscripts(const samples *sampled, uint32_t a, uint32_t b, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        const wf_subscript *const one = &sampled->kernel->subscripts[a + k];
        const wf_subscript *const other = &sampled->kernel->subscripts[b + k];
        if (one->form != WF_EXACT || other->form != WF_EXACT ||
            ((one->is_stepped || other->is_stepped) && strcmp(one->text, other->text) != 0) ||
            sampled->first[a + k].first != sampled->first[b + k].first)
            return false;
        for (int32_t d = 0; d < sampled->range->rank; d++)
            if (sampled->step[d][a + k].first != sampled->step[d][b + k].first)
                return false;
    }
    return true;
}

/* For two footprints whose hulls overlap, of which at least one is that of a section. */
static bool elements_may_overlap(const wf_footprint *a, const wf_footprint *b,
                                 const weft_box *piece_of_b)
{
    wf_section_form form;
    if (b->section.form)
        return wf_sections_may_overlap(a->section, &a->box, b->section, &b->box);
    const wf_section box = wf_section_of_box(&a->section.form->whole, piece_of_b, &form);
    return wf_sections_may_overlap(a->section, &a->box, box, &form.shape);
}

static bool footprints_conflict(const wf_footprint *a, const wf_footprint *b)
{
    if (a->buffer != b->buffer || !((a->mode | b->mode) & WEFT_WRITE))
        return false;
    for (uint32_t m = 0; m < wf_footprint_pieces(a); m++) {
        for (uint32_t n = 0; n < wf_footprint_pieces(b); n++) {
            weft_box one = {0};
            weft_box other = {0};
            wf_footprint_piece(a, m, &one);
            wf_footprint_piece(b, n, &other);
            if (wf_box_overlaps(&one, &other) &&
                (a->section.form ? elements_may_overlap(a, b, &other)
                                 : !b->section.form || elements_may_overlap(b, a, &one)))
                return true;
        }
    }
    return false;
}

/* Each array is proved on its own, so the proof has not seen such a conflict. */
static bool reads_a_sum(const wf_kernel *kernel, uint32_t reader, uint32_t sum)
{
    const wf_program *const program = kernel->summary->program;
    const wf_array *const read =
        program->parameter_arrays[kernel->buffers[reader] - kernel->parameters];
    const wf_array *const added =
        program->parameter_arrays[kernel->buffers[sum] - kernel->parameters];
    return kernel->proof.accumulated >> wf_array_number(program, added) & 1 &&
           (kernel->summary->used & ~kernel->summary->written) >> wf_array_number(program, read) &
               1 &&
           !(kernel->summary->with_atomics >> wf_array_number(program, added) & 1);
}

static weft_status check_overlaps(const samples *sampled, const wf_footprint *footprints,
                                  bool *aliased)
{
    const weft_parameter_ *const *const parameters = sampled->kernel->buffers;
    for (uint32_t b = 0, of_b = 0; b < sampled->kernel->buffer_count;
         of_b += parameters[b++]->rank) {
        for (uint32_t a = 0, of_a = 0; a < b; of_a += parameters[a++]->rank) {
            if (!footprints_conflict(&footprints[a], &footprints[b]))
                continue;
            if (!parameters[a]->rank || !parameters[b]->rank ||
                !wf_sections_equal(footprints[a].section, footprints[b].section) ||
                !wf_box_equal(&footprints[a].slice, &footprints[b].slice) ||
                !same_exact_subscripts(sampled, of_a, of_b, parameters[a]->rank))
                return wf_invalid("'%s' and '%s' overlap and one is written, which is allowed only "
                                  "for one slice with the same exact subscripts",
                                  parameters[a]->name, parameters[b]->name);
            if (reads_a_sum(sampled->kernel, a, b) || reads_a_sum(sampled->kernel, b, a))
                return wf_invalid("'%s' and '%s' are one slice, and iterations read it while "
                                  "others add to it",
                                  parameters[a]->name, parameters[b]->name);
            *aliased = true;
        }
    }
    return WEFT_OK;
}

/* For a range that is not empty. */
static weft_status take_checked_samples(samples *sampled, const wf_kernel *kernel, const void *args)
{
    if (WF_UNLIKELY(kernel->summary->division_count))
        WF_TRY(wf_check_divisions(kernel->written, kernel->summary, args));
    take_samples(sampled, kernel, args);
    return kernel->mixes_indices ? check_corners(sampled, kernel, args) : WEFT_OK;
}

weft_status wf_subscripts_check(const wf_kernel *kernel, const void *args, const weft_box *range)
{
    samples sampled;
    sampled.range = range;
    sampled.kernel = kernel;
    WF_TRY(take_checked_samples(&sampled, kernel, args));
    for (uint32_t k = 0, s = 0; k < kernel->buffer_count; k++)
        for (uint32_t d = 0; d < kernel->buffers[k]->rank; d++)
            WF_TRY(find_interval(&sampled, s++, wf_argument_extents(args, kernel->buffers[k])[d],
                                 &(struct weft_interval){0}));
    return WEFT_OK;
}

void wf_array_boxes(const wf_kernel *kernel, const void *args, const weft_box *range,
                    weft_box *boxes)
{
    samples sampled;
    sampled.range = range;
    sampled.kernel = kernel;
    take_samples(&sampled, kernel, args);
    for (uint32_t k = 0, s = 0; k < kernel->buffer_count;
         boxes += kernel->buffers[k++]->rank != 0) {
        const int64_t *const extents = wf_argument_extents(args, kernel->buffers[k]);
        for (uint32_t d = 0; d < kernel->buffers[k]->rank; d++) {
            boxes->rank = (int32_t)d + 1;
            if (find_interval(&sampled, s++, extents[d], &boxes->dim[d]) != WEFT_OK)
                boxes->dim[d] = (struct weft_interval){0, extents[d]};
        }
    }
}

void wf_footprint_fit_section(wf_footprint *footprint)
{
    for (int32_t d = 0; d < footprint->box.rank; d++)
        if (footprint->box.dim[d].hi > footprint->slice.dim[d].hi)
            footprint->box.dim[d] = footprint->slice.dim[d];
    if (footprint->mode == WEFT_WRITE && !wf_section_is_box(footprint->section, &footprint->box))
        footprint->mode = WEFT_UPDATE;
}

weft_status wf_footprints_find(const wf_kernel *kernel, const void *args, const weft_box *range,
                               wf_footprint *footprints, bool *aliased)
{
    samples sampled; /* This is not zeroed: it is large, and most kernels use little of it. */
    sampled.range = range;
    sampled.kernel = kernel;
    const bool is_empty = wf_box_empty(range);
    if (!is_empty && aliased)
        WF_TRY(take_checked_samples(&sampled, kernel, args));
    else if (!is_empty)
        take_samples(&sampled, kernel, args);

    for (uint32_t k = 0, s = 0; k < kernel->buffer_count; s += kernel->buffers[k++]->rank) {
        const weft_parameter_ *const parameter = kernel->buffers[k];
        const bool reduces = wf_is_reduction(parameter->role);
        wf_footprint *const footprint = &footprints[k];
        footprint->box.rank = footprint->slice.rank;
        for (int32_t d = 0; d < footprint->slice.rank; d++) {
            footprint->box.dim[d] = (struct weft_interval){0, reduces};
            if (!reduces && !is_empty)
                WF_TRY(find_interval(&sampled, s + (uint32_t)d, wf_box_extent(&footprint->slice, d),
                                     &footprint->box.dim[d]));
        }
        const bool overwrites = reduces || (kernel->overwritten >> k & 1 && !is_empty &&
                                            covers_footprint(&sampled, s, parameter->rank));
        footprint->mode = parameter->role == WEFT_ROLE_IN_ ? WEFT_READ
                          : overwrites                     ? WEFT_WRITE
                                                           : WEFT_UPDATE;
        if (WF_UNLIKELY(footprint->section.form))
            wf_footprint_fit_section(footprint);
    }
    return aliased ? check_overlaps(&sampled, footprints, aliased) : WEFT_OK;
}
