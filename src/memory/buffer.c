/* Checks the description of a buffer, and makes and deletes the buffer. */
#include "memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "memory/fragment.h"
#include "util/aligned.h"
#include "util/error.h"

/* This limit leaves room for sums and products of a few sizes in 64 bits. */
#define MAX_BYTES (INT64_C(1) << 56)

void wf_slice_encode(const wf_buffer *buffer, const weft_box *box, weft_buffer *handle)
{
    wf_slice_code code = {0, 0};
    for (int32_t d = 0; d < box->rank; d++)
        wf_slice_code_add(&code, buffer, d, box->dim[d].lo, box->dim[d].hi);
    handle->lo_ = code.lo | WF_SLICE_BIT;
    handle->hi_ = code.hi;
}

/* A change of layout moves whole elements through a slot of the staging ring, so one element must
 * fit in a slot. */
enum { LARGEST_CONVERTED = 64 * 1024 };

static weft_status check_convertible(const weft_type *type)
{
    return type->size <= LARGEST_CONVERTED
               ? WEFT_OK
               : wf_invalid("%s is larger than %d bytes, so it can only be laid out row-major",
                            type->name, LARGEST_CONVERTED);
}

weft_status wf_box_check_shape(const weft_box *shape, uint64_t element_size)
{
    WF_TRY(wf_box_check_rank(shape, "the shape"));
    int64_t bytes = (int64_t)element_size;
    bool too_large = element_size > (uint64_t)MAX_BYTES;
    for (int32_t d = 0; d < shape->rank; d++) {
        if (shape->dim[d].lo != 0)
            return wf_invalid("the shape %s does not start at 0", wf_box_describe(shape).text);
        if (shape->dim[d].hi < 0)
            return wf_invalid("the shape %s has a negative extent", wf_box_describe(shape).text);
        too_large |= __builtin_mul_overflow(bytes, wf_max(shape->dim[d].hi, 1), &bytes);
    }
    if (too_large || bytes > MAX_BYTES)
        return wf_invalid("the shape %s is too large: the limit is 2^56 bytes",
                          wf_box_describe(shape).text);
    return WEFT_OK;
}

static weft_status check_strides(const wf_buffer_spec *spec)
{
    const int64_t *const stride = spec->stride;
    int32_t inner = wf_order_at(spec->order, spec->shape->rank - 1);
    if (stride[inner] != 1)
        return wf_invalid("the %s stride is %" PRId64 ", and must be 1",
                          spec->order ? "first" : "last", stride[inner]);
    const char *const side = spec->order ? "previous" : "next";
    for (int32_t place = spec->shape->rank - 2; place >= 0; place--) {
        const int32_t d = wf_order_at(spec->order, place);
        if (stride[d] < 1 || stride[d] % stride[inner] ||
            stride[d] / stride[inner] < spec->shape->dim[inner].hi)
            return wf_invalid("stride %d is %" PRId64 ", and must be a multiple of the %s stride"
                              " (%" PRId64 ") with room for the %s extent (%" PRId64 ")",
                              d, stride[d], side, stride[inner], side, spec->shape->dim[inner].hi);
        inner = d;
    }
    if (stride[inner] >
        MAX_BYTES / (int64_t)spec->type.size / wf_max(spec->shape->dim[inner].hi, 1))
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
    WF_TRY(wf_box_check_shape(spec->shape, spec->type.size));
    if (spec->origin != WF_WRAPPED && spec->origin != WF_WRAPPED_CONST)
        return WEFT_OK;
    if (!spec->memory && !wf_box_empty(spec->shape))
        return wf_invalid("the memory to wrap is NULL");
    if ((uintptr_t)spec->memory % alignment)
        return wf_invalid("the memory to wrap is not aligned for %s", spec->type.name);
    if (spec->order)
        WF_TRY(check_convertible(&spec->type));
    return spec->stride ? check_strides(spec) : WEFT_OK;
}

/* Pads the host allocation. Planes that lie a large power of two apart compete for the same sets of
 * every cache. An odd number of rows, each an odd number of cache lines long, spreads the planes
 * over all sets. */
static void stagger_planes(wf_allocation *host, int64_t size)
{
    enum { ALIASED_BYTES = 64 * 1024, SHORTEST_ROW = 32 * WF_CACHE_LINE, FEWEST_ROWS = 64 };
    weft_box padded = host->box;
    const int32_t last = padded.rank - 1;
    const int64_t row = padded.dim[last].hi * size;
    if (last < 2 || padded.dim[0].hi < 2 || row < SHORTEST_ROW ||
        host->stride[0] * size % ALIASED_BYTES)
        return;
    if (row / 2 % WF_CACHE_LINE == 0 && WF_CACHE_LINE % size == 0)
        padded.dim[last].hi += WF_CACHE_LINE / size;
    for (int32_t d = 1; d < last; d++)
        padded.dim[d].hi |= padded.dim[d].hi >= FEWEST_ROWS;
    wf_dense_strides(&padded, 0, host->stride);
}

/* Makes the wrapped memory the buffer's first replica. `apart` is a separate allocation for wrapped
 * memory that cannot serve as `host`, or NULL. */
static void set_up_home(wf_buffer *buffer, const wf_buffer_spec *spec, wf_allocation *apart)
{
    wf_allocation *const home = apart ? apart : &buffer->host;
    if (apart) {
        *apart = (wf_allocation){
            .device = spec->device, .is_used = true, .order = spec->order, .buffer = buffer};
        wf_allocation_lay_out(apart, spec->shape);
    }
    if (spec->stride)
        memcpy(home->stride, spec->stride, (size_t)spec->shape->rank * sizeof(int64_t));
    home->data = spec->memory;
    buffer->allocations = apart;
    buffer->allocation_count = apart != NULL;
    buffer->home = spec->origin == WF_TOKEN ? NULL : home;
    buffer->whole->replicas[buffer->whole->replica_count++] = (wf_replica){home, 0};
}

weft_status wf_buffer_new(const wf_buffer_spec *spec, wf_buffer **made)
{
    const char *const name = spec->name ? spec->name : "unnamed";
    const weft_status status = check(spec);
    if (status != WEFT_OK)
        return wf_fail(status, "buffer '%s': %s", name, wf_message());

    const size_t name_size = strlen(name) + 1;
    const size_t type_size = strlen(spec->type.name) + 1;
    const size_t home_size = spec->order || spec->device != WF_HOST ? sizeof(wf_allocation) : 0;
    wf_buffer *const buffer =
        wf_aligned_alloc(WF_CACHE_LINE, sizeof *buffer + home_size + name_size + type_size);
    wf_fragment *const whole = wf_fragment_new();
    if (!buffer || !whole) {
        wf_aligned_free(buffer);
        wf_aligned_free(whole);
        return wf_fail(WEFT_ERR_NO_MEMORY, "buffer '%s': out of host memory", name);
    }
    *buffer = (wf_buffer){.origin = (uint8_t)spec->origin, .whole = whole, .type = spec->type};
    buffer->name = memcpy((char *)(buffer + 1) + home_size, name, name_size);
    buffer->type.name = memcpy(buffer->name + name_size, spec->type.name, type_size);
    wf_allocation_lay_out(&buffer->host, spec->shape);
    wf_map_init(&buffer->fragments, &whole->cell, spec->shape);
    weft_buffer codes;
    wf_slice_encode(buffer, spec->shape, &codes);
    buffer->whole_code = codes.hi_;
    if (!wf_box_empty(spec->shape))
        buffer->view_head = wf_buffer_view_head(buffer, spec->shape);
    whole->is_zero = spec->origin == WF_CREATED;
    if (spec->origin == WF_CREATED)
        stagger_planes(&buffer->host, (int64_t)spec->type.size);
    else
        set_up_home(buffer, spec, home_size ? (wf_allocation *)(void *)(buffer + 1) : NULL);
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
    free(buffer->tiles.entries);
    free(buffer->orders);
    wf_aligned_free(buffer);
}

static weft_status read_order(const wf_buffer *buffer, const int32_t *dims, wf_order *order)
{
    const int32_t rank = wf_buffer_shape(buffer)->rank;
    uint32_t seen = 0;
    for (int32_t place = 0; place < rank && dims; place++) {
        if (dims[place] < 0 || dims[place] >= rank || seen >> dims[place] & 1)
            return wf_invalid(
                "entry %d of the order is %d, but buffer '%s' needs each of 0 to %d once", place,
                dims[place], buffer->name, rank - 1);
        seen |= 1U << dims[place];
        *order = wf_order_with(*order, place, dims[place]);
    }
    return *order ? check_convertible(&buffer->type) : WEFT_OK;
}

weft_status wf_buffer_set_order(wf_buffer *buffer, const wf_device_set *devices,
                                const int32_t *dims)
{
    wf_order order = 0;
    WF_TRY(read_order(buffer, dims, &order));
    if (order && devices && devices->count == 1 && devices->of[0] == WF_HOST)
        return wf_invalid("on the CPU, kernels see only row-major memory");
    if (!buffer->orders && !(buffer->orders = calloc(WF_MAX_DEVICES, sizeof *buffer->orders)))
        return wf_no_memory();
    for (uint8_t device = WF_HOST + 1; device < (uint8_t)WF_MAX_DEVICES; device++)
        if (!devices || wf_device_set_find(devices, device) >= 0)
            buffer->orders[device] = wf_buffer_lives_on(buffer, device) ? 0 : order;
    return WEFT_OK;
}
