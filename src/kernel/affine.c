#include "kernel/affine.h"

/* With this bound, sums of a few offsets cannot overflow, even when multiplied by small numbers. */
#define LARGEST_OFFSET (INT64_C(1) << 56)

weft_box wf_footprint_hull(const wf_footprint *footprint)
{
    const wf_section_form *const form = footprint->section.form;
    weft_box hull = {.rank = form ? form->whole.rank : footprint->slice.rank};
    for (uint32_t nth = 0; nth < wf_footprint_pieces(footprint); nth++) {
        weft_box piece = {0};
        wf_footprint_piece(footprint, nth, nth ? &piece : &hull);
        if (nth)
            wf_box_enclose(&hull, &piece);
    }
    return hull;
}

bool wf_affine_map_is_shift(const wf_affine_map *map, int32_t d)
{
    for (int32_t each = 0; each < WEFT_MAX_RANK; each++)
        if (map->slope[each] != (each == d))
            return false;
    return map->is_known;
}

/* Converts the value of a subscript to an interval. Returns false if the value is too large. */
static bool read_reach(wf_form form, weft_reach_ reach, struct weft_interval *interval)
{
    if (reach.first != wf_clamp(reach.first, -LARGEST_OFFSET, LARGEST_OFFSET) ||
        reach.second != wf_clamp(reach.second, -LARGEST_OFFSET, LARGEST_OFFSET))
        return false;
    *interval = form == WF_SPAN ? (struct weft_interval){reach.first, reach.second}
                                : (struct weft_interval){reach.first - reach.second,
                                                         reach.first + reach.second + 1};
    return true;
}

void wf_subscripts_sample(wf_subscript_samples *samples, const wf_kernel *kernel, const void *args,
                          const weft_box *range)
{
    samples->kernel = kernel;
    samples->range = range;
    for (int32_t nth = 0; nth <= range->rank; nth++) {
        int64_t at[WEFT_MAX_RANK] = {0};
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = range->dim[d].lo + (d + 1 == nth);
        wf_kernel_reach(kernel, args, at, samples->values[nth]);
    }
}

/* A map is unknown unless both ends of the interval have the same slopes. */
wf_affine_map wf_affine_map_of(const wf_subscript_samples *samples, uint32_t s,
                               struct weft_interval slice)
{
    const wf_subscript *const subscript = &samples->kernel->subscripts[s];
    const weft_box *const range = samples->range;
    struct weft_interval first;
    if (subscript->is_stepped || subscript->form == WF_ALL ||
        !read_reach(subscript->form, samples->values[0][s], &first))
        return (wf_affine_map){0};
    wf_affine_map map = {
        true, subscript->form == WF_EXACT, 0, slice.lo + first.lo, slice.lo + first.hi, {0}};
    double lowest = (double)map.lo;
    double highest = (double)map.hi;
    for (int32_t d = 0; d < range->rank; d++) {
        struct weft_interval next;
        if (!read_reach(subscript->form, samples->values[1 + d][s], &next) ||
            next.lo - first.lo != next.hi - first.hi)
            return (wf_affine_map){0};
        map.slope[d] = next.lo - first.lo;
        *(map.slope[d] < 0 ? &lowest : &highest) +=
            (double)map.slope[d] * (double)(wf_box_extent(range, d) - 1);
    }
    if (subscript->form == WF_PERIODIC && (lowest < (double)slice.lo || highest > (double)slice.hi))
        map.period = slice.hi - slice.lo;
    return map;
}
