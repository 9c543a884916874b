#include "memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "memory/fragment.h"
#include "util/aligned.h"
#include "util/error.h"

/* Leaves room for sums and products of a few sizes. */
#define MOST_BYTES (INT64_C(1) << 56)

void wf_window_lay_out(wf_window *window, const weft_box *box)
{
    window->box = *box;
    int64_t stride = 1;
    for (int32_t d = box->rank - 1; d >= 0; d--) {
        window->stride[d] = stride;
        stride *= wf_max(wf_box_extent(box, d), 1);
    }
}

void wf_slice_encode(const wf_buffer *buffer, const weft_box *box, weft_buffer *handle)
{
    handle->lo_ = handle->hi_ = 0;
    for (int32_t d = 0; d < box->rank; d++) {
        const uint64_t base = (uint64_t)wf_buffer_shape(buffer)->dim[d].hi + 1;
        handle->lo_ = handle->lo_ * base + (uint64_t)box->dim[d].lo;
        handle->hi_ = handle->hi_ * base + (uint64_t)box->dim[d].hi;
    }
    handle->lo_ |= WF_SLICE_BIT;
}

void wf_slice_decode(const wf_buffer *buffer, const weft_buffer *handle, weft_box *box)
{
    uint64_t lo = handle->lo_ & ~WF_SLICE_BIT;
    uint64_t hi = handle->hi_;
    box->rank = wf_buffer_shape(buffer)->rank;
    for (int32_t d = box->rank - 1; d > 0; d--) {
        const uint64_t base = (uint64_t)wf_buffer_shape(buffer)->dim[d].hi + 1;
        box->dim[d].lo = (int64_t)(lo % base);
        box->dim[d].hi = (int64_t)(hi % base);
        lo /= base;
        hi /= base;
    }
    box->dim[0].lo = (int64_t)lo;
    box->dim[0].hi = (int64_t)hi;
}

static weft_status check_shape(const weft_box *shape, uint64_t element_size)
{
    WF_TRY(wf_box_check_rank(shape, "the shape"));
    int64_t bytes = (int64_t)element_size;
    bool too_large = element_size > (uint64_t)MOST_BYTES;
    for (int32_t d = 0; d < shape->rank; d++) {
        if (shape->dim[d].lo != 0)
            return wf_invalid("the shape %s does not start at 0", wf_box_describe(shape).text);
        if (shape->dim[d].hi < 0)
            return wf_invalid("the shape %s has a negative extent", wf_box_describe(shape).text);
        too_large |= __builtin_mul_overflow(bytes, wf_max(shape->dim[d].hi, 1), &bytes);
    }
    if (too_large || bytes > MOST_BYTES)
        return wf_invalid("the shape %s is too large: the limit is 2^56 bytes",
                          wf_box_describe(shape).text);
    return WEFT_OK;
}

static weft_status check_strides(const wf_buffer_spec *spec)
{
    const int64_t *const stride = spec->stride;
    const int32_t last = spec->shape->rank - 1;
    if (stride[last] != 1)
        return wf_invalid("the last stride is %" PRId64 ", and must be 1", stride[last]);
    for (int32_t d = last - 1; d >= 0; d--)
        if (stride[d] < 1 || stride[d] % stride[d + 1] ||
            stride[d] / stride[d + 1] < spec->shape->dim[d + 1].hi)
            return wf_invalid("stride %d is %" PRId64 ", and must be a multiple of the next stride"
                              " (%" PRId64 ") with room for the next extent (%" PRId64 ")",
                              d, stride[d], stride[d + 1], spec->shape->dim[d + 1].hi);
    if (stride[0] > MOST_BYTES / (int64_t)spec->type.size / wf_max(spec->shape->dim[0].hi, 1))
        return wf_invalid("the strides are too large: the limit is 2^56 bytes");
    return WEFT_OK;
}

static weft_status check(const wf_buffer_spec *spec)
{
    const uint32_t alignment = spec->type.alignment;
    if (!spec->type.size || !spec->type.name || !alignment || alignment > WF_HEAP_ALIGNMENT)
        return wf_invalid("the type must come from WEFT_TYPE, have a size, and need an alignment "
                          "of at most %d",
                          WF_HEAP_ALIGNMENT);
    WF_TRY(check_shape(spec->shape, spec->type.size));
    if (spec->origin != WF_WRAPPED && spec->origin != WF_WRAPPED_CONST)
        return WEFT_OK;
    if (!spec->host && !wf_box_empty(spec->shape))
        return wf_invalid("the memory to wrap is NULL");
    if ((uintptr_t)spec->host % alignment)
        return wf_invalid("the memory to wrap is not aligned for %s", spec->type.name);
    return spec->stride ? check_strides(spec) : WEFT_OK;
}

weft_status wf_buffer_new(const wf_buffer_spec *spec, wf_buffer **made)
{
    const char *const name = spec->name ? spec->name : "unnamed";
    const weft_status status = check(spec);
    if (status != WEFT_OK)
        return wf_fail(status, "buffer '%s': %s", name, wf_message());

    const size_t name_size = strlen(name) + 1;
    const size_t type_size = strlen(spec->type.name) + 1;
    wf_buffer *const buffer =
        wf_aligned_alloc(WF_CACHE_LINE, sizeof *buffer + name_size + type_size);
    wf_fragment *const whole = wf_fragment_new();
    if (!buffer || !whole) {
        wf_aligned_free(buffer);
        wf_aligned_free(whole);
        return wf_fail(WEFT_ERR_NO_MEMORY, "buffer '%s': out of host memory", name);
    }
    *buffer = (wf_buffer){.origin = (uint8_t)spec->origin, .whole = whole, .type = spec->type};
    buffer->name = memcpy(buffer + 1, name, name_size);
    buffer->type.name = memcpy(buffer->name + name_size, spec->type.name, type_size);
    wf_window_lay_out(&buffer->host, spec->shape);
    if (spec->stride)
        memcpy(buffer->host.stride, spec->stride, (size_t)spec->shape->rank * sizeof(int64_t));
    wf_map_init(&buffer->fragments, &whole->cell, spec->shape);
    weft_buffer codes;
    wf_slice_encode(buffer, spec->shape, &codes);
    buffer->whole_code = codes.hi_;
    whole->is_zero = spec->origin == WF_CREATED;
    if (spec->origin != WF_CREATED) {
        buffer->host.data = spec->host;
        whole->replicas[whole->replica_count++] = (wf_replica){&buffer->host, 0};
    }
    *made = buffer;
    return WEFT_OK;
}

static void free_cell(wf_cell *cell)
{
    wf_fragment_delete(wf_fragment_of(cell));
}

void wf_buffer_delete(wf_buffer *buffer)
{
    wf_map_free(&buffer->fragments, free_cell);
    wf_aligned_free(buffer);
}
