#include "timetile/accesses.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/affine.h"

/* A subscript that moves further than this over the range is taken to touch its whole footprint.
 * So products of such distances with the scale of an axis cannot overflow. */
#define LONGEST_MOVE 0x1p44

/* Deeper terms could be slow to evaluate. */
enum { DEEPEST_TERM = 8 };

static wf_access_dimension fixed_dimension(struct weft_interval touched, int64_t extent)
{
    return (wf_access_dimension){WF_NO_INDEX, 0, touched.lo, touched.hi, 0, extent};
}

/* Of several indices, as in u[i * n + j], the one with the steepest slope counts as the index. */
static wf_access_dimension dimension_of(const wf_affine_map *map, const weft_box *range,
                                        struct weft_interval hull, int64_t extent)
{
    wf_access_dimension made = {WF_NO_INDEX, 0, map->lo, map->hi, map->period, extent};
    double moved = (double)llabs(map->lo) + (double)llabs(map->hi);
    for (int32_t d = 0; d < range->rank; d++) {
        moved += (double)llabs(map->slope[d]) * (double)wf_box_extent(range, d);
        if (llabs(map->slope[d]) > llabs(made.slope)) {
            made.index = d;
            made.slope = map->slope[d];
        }
    }
    if (!map->is_known || made.index == WF_NO_INDEX || moved > LONGEST_MOVE)
        return fixed_dimension(hull, extent);
    for (int32_t d = 0; d < range->rank; d++)
        if (d != made.index)
            *(map->slope[d] < 0 ? &made.lo : &made.hi) +=
                map->slope[d] * (wf_box_extent(range, d) - 1);
    return made;
}

static void count_bytes(wf_tiled_access *access, int64_t element_size)
{
    access->bytes = element_size;
    for (int64_t e = 0; e < access->rank; e++)
        access->bytes *= access->hull[e].hi - access->hull[e].lo;
}

/* `samples` is NULL unless the operand is a kernel's array, whose first subscript is `s`. */
static void describe_operand(wf_tiled_access *access, const wf_tiled_launch *launch,
                             const wf_tiled_operand *operand, const wf_subscript_samples *samples,
                             uint32_t s)
{
    const wf_footprint *const footprint = &operand->footprint;
    const weft_box hull = wf_footprint_hull(footprint);
    *access = (wf_tiled_access){.buffer = footprint->buffer,
                                .writes = (footprint->mode & WEFT_WRITE) != 0,
                                .is_result = launch->kernel && !samples,
                                .rank = hull.rank};
    for (int32_t e = 0; e < hull.rank; e++) {
        const struct weft_interval slice = footprint->slice.dim[e];
        wf_affine_map map = {!launch->kernel, true, 0, slice.lo, slice.lo + 1, {0}};
        map.slope[e] = 1;
        if (samples)
            map = wf_affine_map_of(samples, s + (uint32_t)e, slice);
        access->hull[e] = hull.dim[e];
        access->dim[e] =
            dimension_of(&map, launch->range, hull.dim[e], wf_box_extent(&operand->shape, e));
    }
    count_bytes(access, operand->element_size);
}

static bool is_fixed_and_wide(const wf_access_dimension *dimension)
{
    return dimension->index == WF_NO_INDEX && dimension->hi - dimension->lo > 1;
}

/* Narrows the access to what one site of the body touches. Returns false if that changes nothing.
 * A site outside the footprint is either never reached or stopped by a guard, so any row will do
 * for it. */
static bool narrow_to_site(wf_tiled_access *access, const wf_element_access *site, const void *args,
                           const weft_box *slice)
{
    bool has_narrowed = false;
    for (int64_t e = 0; e < access->rank; e++) {
        wf_access_dimension *const dimension = &access->dim[e];
        const wf_term *const term = site->index[e];
        wf_wide value = 0;
        if (!is_fixed_and_wide(dimension) || !wf_term_is_uniform(term) ||
            term->depth > DEEPEST_TERM ||
            !wf_term_evaluate(&(wf_valuation){.args = args}, term, &value))
            continue;
        dimension->lo = (int64_t)wf_lesser(wf_greater(slice->dim[e].lo + value, dimension->lo),
                                           dimension->hi - 1);
        dimension->hi = dimension->lo + 1;
        access->hull[e] = (struct weft_interval){dimension->lo, dimension->hi};
        has_narrowed = true;
    }
    access->writes = site->writes;
    return has_narrowed;
}

/* Replaces list[0], which is all of operand k, by one access for each fixed row that the body
 * names. Returns their number, which is 1 if it leaves the access as it is. */
static uint32_t divide_by_site(wf_tiled_access *list, const wf_tiled_launch *launch, uint32_t k)
{
    const wf_kernel *const kernel = launch->kernel;
    const wf_body_summary *const summary = kernel->summary;
    const wf_array *const array =
        summary->program->parameter_arrays[kernel->buffers[k] - kernel->parameters];
    bool may_gain = false;
    for (int64_t e = 0; e < list->rank; e++)
        may_gain |= is_fixed_and_wide(&list->dim[e]);
    if (!may_gain || kernel->is_host_only || !wf_may_derive(summary, array))
        return 1;

    const wf_tiled_access whole = *list;
    uint32_t count = 0;
    for (uint32_t n = 0; n < summary->access_count; n++) {
        if (summary->accesses[n].array != array)
            continue;
        wf_tiled_access one = whole;
        if (count == WF_MAX_ACCESSES_OF_OPERAND ||
            !narrow_to_site(&one, &summary->accesses[n], launch->args,
                            &launch->operands[k].footprint.slice)) {
            *list = whole;
            return 1;
        }
        count_bytes(&one, launch->operands[k].element_size);
        uint32_t same = 0;
        while (same < count && memcmp(&list[same], &one, sizeof one) != 0)
            same++;
        list[same] = one;
        count += same == count;
    }
    return count ? count : 1;
}

uint32_t wf_list_accesses(const wf_tiled_launch *launch, wf_tiled_access *list)
{
    const wf_kernel *const kernel = launch->kernel;
    wf_subscript_samples samples;
    if (kernel)
        wf_subscripts_sample(&samples, kernel, launch->args, launch->range);
    uint32_t count = 0;
    for (uint32_t k = 0, s = 0; k < launch->count; k++) {
        const wf_tiled_operand *const operand = &launch->operands[k];
        const uint32_t subscripts = kernel ? kernel->buffers[k]->rank : 0;
        if (operand->element_size && wf_footprint_pieces(&operand->footprint)) {
            describe_operand(&list[count], launch, operand, subscripts ? &samples : NULL, s);
            count += subscripts ? divide_by_site(&list[count], launch, k) : 1;
        }
        s += subscripts;
    }
    return count;
}
