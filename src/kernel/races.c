#include "kernel/races.h"

#include <string.h>

#include "kernel/footprint.h"

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Returns the greatest divisor of `granule` that divides each part of the type. Unless `in_full`,
 * only the parts that lie in arrays count. */
static int64_t refine(int64_t granule, const wf_type *type, bool in_full)
{
    for (; type->kind == WF_ARRAY; type = type->base)
        in_full = true;
    for (const wf_field *member = type->record ? type->record->members : NULL;
         member && granule > 1; member = member->next)
        granule =
            refine(common_divisor(granule, in_full ? member->offset : 0), member->type, in_full);
    return common_divisor(granule, in_full ? wf_size_of(type) : 0);
}

/* An access with an unknown index into a member is summarised as one to all of that member. */
int64_t wf_granule_of(const wf_body_summary *summary, const wf_array *array)
{
    int64_t granule = refine(wf_size_of(array->element), array->element, !summary->is_complete);
    for (const wf_element_access *access = summary->accesses;
         access < summary->accesses + summary->access_count; access++)
        if (access->array == array)
            granule = common_divisor(common_divisor(granule, access->offset), access->size);
    return wf_max(granule, 1);
}

/* Finds the offsets, in elements, of the first and the last element of the box. */
static void find_span(const int64_t *extents, const weft_box *box, bool is_strided, bool is_joined,
                      int64_t *span)
{
    const int64_t *const pitches = extents + box->rank;
    span[0] = span[1] = 0;
    for (int32_t d = 0; d < box->rank; d++) {
        const bool has_both_ends = box->dim[d].hi > extents[d] && !is_joined;
        const int64_t ends[] = {has_both_ends ? 0 : box->dim[d].lo,
                                (has_both_ends ? extents[d] : box->dim[d].hi) - 1};
        for (size_t end = 0; end < 2; end++)
            span[end] = is_strided ? span[end] + ends[end] * pitches[d]
                                   : span[end] * pitches[d] + ends[end];
    }
}

size_t wf_shadows_lay_out(const wf_kernel *kernel, void *args, const weft_box *range,
                          uint32_t strided, uint32_t joined, void *memory)
{
    wf_race_numbers *const numbers = (void *)((char *)args + kernel->races_at);
    for (int32_t d = 0; d < range->rank; d++) {
        numbers->lo[d] = range->dim[d].lo;
        numbers->extent[d] = wf_box_extent(range, d);
    }
    weft_box boxes[WF_MAX_PARAMETERS];
    wf_array_boxes(kernel, args, range, boxes);
    wf_shadow *shadow = numbers->shadows;
    size_t bytes = 0;
    for (uint32_t k = 0, array = 0; k < kernel->buffer_count;
         array += kernel->buffers[k++]->rank != 0) {
        const weft_parameter_ *const parameter = kernel->buffers[k];
        if (!parameter->rank || !(kernel->watched >> array & 1))
            continue;
        int64_t span[2];
        find_span(wf_argument_extents(args, parameter), &boxes[array],
                  (strided | kernel->strided) >> k & 1, joined >> k & 1, span);
        memcpy(&shadow->origin, (const char *)args + parameter->offset, sizeof shadow->origin);
        shadow->origin += (uint64_t)span[0] * parameter->type.size;
        shadow->words = (uint64_t *)((uintptr_t)memory + bytes);
        shadow->count = wf_box_empty(&boxes[array])
                            ? 0
                            : (uint64_t)(span[1] - span[0] + 1) * parameter->type.size /
                                  (uint64_t)wf_granule_of(kernel->summary,
                                                          &kernel->summary->program->arrays[array]);
        bytes += shadow++->count * sizeof(uint64_t);
    }
    return bytes;
}

void wf_iteration_in_word(const wf_kernel *kernel, const void *args, uint64_t word, int64_t *at)
{
    const wf_race_numbers *const numbers = (const void *)((const char *)args + kernel->races_at);
    int64_t number = (int64_t)(word >> WF_NOTED_BITS) - 1;
    for (uint32_t d = kernel->rank; d-- > 0; number /= numbers->extent[d])
        at[d] = numbers->lo[d] + number % numbers->extent[d];
}
