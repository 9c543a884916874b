/* Creating, slicing and configuring buffers, and allocating pinned host memory. */
#include "api/handles.h"
#include "memory/tiles.h"

static weft_status add(weft_context *context, const wf_buffer_spec *spec, weft_buffer *handle)
{
    WF_TRY(wf_context_check(context));
    wf_planner *const planner = &context->planner;
    handle->context_ = planner->id;
    wf_buffer *buffer = NULL;
    WF_TRY(wf_buffer_new(spec, &buffer));
    wf_graph_lock(&planner->graph);
    const weft_status status = wf_memory_add(&planner->memory, buffer);
    if (status == WEFT_OK)
        *handle = wf_planner_handle(planner, buffer);
    wf_graph_unlock(&planner->graph);
    return status;
}

static weft_buffer make(const char *function, weft_context *context, wf_buffer_spec spec)
{
    weft_buffer handle = {0};
    const weft_status status = wf_prefix_message(function, add(context, &spec, &handle));
    return status == WEFT_OK ? handle : wf_failed_handle(handle, status);
}

weft_buffer weft_buffer_create(weft_context *context, const char *name, weft_type type,
                               weft_box shape)
{
    return make(__func__, context,
                (wf_buffer_spec){name, type, &shape, WF_CREATED, NULL, NULL, 0, WF_HOST});
}

weft_buffer weft_buffer_wrap(weft_context *context, const char *name, weft_type type,
                             weft_box shape, void *host)
{
    return make(__func__, context,
                (wf_buffer_spec){name, type, &shape, WF_WRAPPED, host, NULL, 0, WF_HOST});
}

weft_buffer weft_buffer_wrap_pitched(weft_context *context, const char *name, weft_type type,
                                     weft_box shape, void *host, const int64_t *stride)
{
    return make(__func__, context,
                (wf_buffer_spec){name, type, &shape, WF_WRAPPED, host, stride, 0, WF_HOST});
}

weft_buffer weft_buffer_wrap_const(weft_context *context, const char *name, weft_type type,
                                   weft_box shape, const void *host, const int64_t *stride)
{
    void *const never_written = (void *)(uintptr_t)host;
    return make(
        __func__, context,
        (wf_buffer_spec){name, type, &shape, WF_WRAPPED_CONST, never_written, stride, 0, WF_HOST});
}

weft_buffer weft_buffer_wrap_column_major(weft_context *context, const char *name, weft_type type,
                                          weft_box shape, void *host, const int64_t *stride)
{
    return make(__func__, context,
                (wf_buffer_spec){name, type, &shape, WF_WRAPPED, host, stride,
                                 wf_column_major(shape.rank), WF_HOST});
}

/* Finds the one device whose memory is to be wrapped. */
static weft_status find_owner(weft_context *context, const char *device, wf_buffer_spec *spec)
{
    WF_TRY(wf_context_check(context));
    wf_devices *const devices = &context->planner.devices;
    wf_device_set named;
    WF_TRY(wf_devices_get(devices, device, &named));
    if (named.count > 1)
        return wf_invalid("'%s' is several devices, and the memory is on one",
                          device ? device : "the option device");
    spec->device = named.of[0];
    wf_gpu *const gpu = wf_devices_gpu(devices, spec->device);
    if (gpu && spec->memory && !wf_gpu_owns(gpu, spec->memory))
        return wf_invalid("the memory to wrap is not on %s", devices->list[spec->device].name);
    return WEFT_OK;
}

weft_buffer weft_buffer_wrap_device(weft_context *context, const char *name, weft_type type,
                                    weft_box shape, const char *device, void *memory,
                                    const int64_t *stride)
{
    wf_buffer_spec spec = {name, type, &shape, WF_WRAPPED, memory, stride, 0, WF_HOST};
    const weft_status status = wf_prefix_message(__func__, find_owner(context, device, &spec));
    if (status == WEFT_OK)
        return make(__func__, context, spec);
    return wf_failed_handle(
        (weft_buffer){.context_ = wf_context_is_open(context) ? context->planner.id : 0}, status);
}

weft_buffer weft_token_create(weft_context *context, const char *name)
{
    const weft_box one = weft_shape(1);
    return make(__func__, context,
                (wf_buffer_spec){name, WEFT_TYPE(char), &one, WF_TOKEN, NULL, NULL, 0, WF_HOST});
}

/* Pins the memory for the first device that is open. So a real GPU is preferred to a simulated
 * one. */
static weft_status allocate(wf_devices *devices, size_t size, void **memory)
{
    wf_device_set defaults;
    (void)wf_devices_get(devices, NULL, &defaults); /* opens the default device */
    uint8_t device = WF_HOST;
    for (uint8_t k = WF_MAX_DEVICES - 1; k > WF_HOST; k--)
        device = wf_devices_gpu(devices, k) ? k : device;
    const wf_pin pin = wf_devices_pin(devices, device);
    return wf_host_allocate(pin.backend, pin.ordinal, size, memory);
}

void *weft_host_alloc(weft_context *context, size_t size)
{
    void *memory = NULL;
    weft_status status = wf_context_check(context);
    if (status == WEFT_OK)
        status = allocate(&context->planner.devices, size, &memory);
    return wf_prefix_message(__func__, status) == WEFT_OK ? memory : NULL;
}

weft_status weft_host_free(void *memory)
{
    if (!memory)
        return WEFT_OK;
    const weft_status status = wf_wrap_registry_check_none_in(memory, wf_host_size(memory));
    return wf_prefix_message(__func__, status == WEFT_OK ? wf_host_free(memory) : status);
}

static weft_status refuse_slice(const wf_slice *parent, const weft_box *box)
{
    if (parent->buffer->origin == WF_TOKEN)
        return wf_slice_refuse(parent, WEFT_READ);
    WF_TRY(wf_box_check_rank(box, "the box"));
    const char *const name = parent->buffer->name;
    if (box->rank != parent->box->rank)
        return wf_invalid("the box has rank %d, but buffer '%s' has rank %d", box->rank, name,
                          parent->box->rank);
    const weft_box extents = wf_box_shape(parent->box);
    return wf_invalid("the slice %s is outside its parent %s of buffer '%s'",
                      wf_box_describe(box).text, wf_box_describe(&extents).text, name);
}

/* Encodes the slice `box` of the handle. Needs the graph lock. */
static inline weft_status narrow(const wf_planner *planner, const weft_buffer *handle,
                                 const weft_box *box, wf_slice_code *code)
{
    wf_slice parent;
    WF_TRY(wf_planner_resolve(planner, handle, &parent));
    if (WF_UNLIKELY(parent.buffer->origin == WF_TOKEN || box->rank != parent.box->rank))
        return refuse_slice(&parent, box);
    for (int32_t d = 0; d < box->rank; d++) {
        const int64_t lo = box->dim[d].lo;
        const int64_t hi = box->dim[d].hi;
        const uint64_t extent = (uint64_t)wf_box_extent(parent.box, d);
        if (WF_UNLIKELY((uint64_t)lo > extent || (uint64_t)hi > extent))
            return refuse_slice(&parent, box);
        const int64_t origin = parent.box->dim[d].lo;
        wf_slice_code_add(code, parent.buffer, d, origin + lo, origin + wf_max(lo, hi));
    }
    /* A task on this slice is likely to follow. */
    wf_tiles_prefetch(&parent.buffer->tiles, code->lo | WF_SLICE_BIT);
    return WEFT_OK;
}

weft_buffer weft_slice_by_pointer(weft_buffer buffer, const weft_box *box)
{
    if (WF_UNLIKELY(wf_is_section(&buffer)) && box)
        return wf_slice_of_section(buffer, box);
    wf_planner *planner = NULL;
    wf_slice_code code = {0, 0};
    weft_status status = wf_find_planner(&buffer, &planner);
    if (status == WEFT_OK && !box)
        status = wf_invalid("the box is NULL");
    if (status == WEFT_OK) {
        wf_graph_lock(&planner->graph);
        status = narrow(planner, &buffer, box, &code);
        wf_lock_drop(&planner->graph.lock); /* not wf_graph_unlock: there is no new node to start */
    }
    if (WF_UNLIKELY(status != WEFT_OK))
        return buffer.status != WEFT_OK
                   ? buffer
                   : wf_failed_handle(buffer, wf_prefix_message("weft_slice", status));
    return (weft_buffer){
        WEFT_OK, buffer.context_, buffer.index_, buffer.generation_, code.lo | WF_SLICE_BIT,
        code.hi};
}

weft_box weft_buffer_shape(weft_buffer buffer)
{
    weft_box shape = {0};
    wf_planner *planner = NULL;
    if (wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)) != WEFT_OK)
        return shape;
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    if (wf_prefix_message(__func__, wf_planner_resolve(planner, &buffer, &slice)) == WEFT_OK)
        shape = wf_slice_shape(&slice);
    wf_graph_unlock(&planner->graph);
    return shape;
}

bool weft_buffer_holds(weft_buffer buffer, weft_type type)
{
    wf_planner *planner = NULL;
    if (wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)) != WEFT_OK)
        return false;
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    const bool holds =
        wf_prefix_message(__func__, wf_planner_resolve(planner, &buffer, &slice)) == WEFT_OK &&
        wf_types_match(&slice.buffer->type, &type);
    wf_graph_unlock(&planner->graph);
    return holds;
}

static weft_status set_layout(const weft_buffer *handle, const char *device, const int32_t *order)
{
    wf_planner *planner = NULL;
    wf_device_set named;
    WF_TRY(wf_find_planner(handle, &planner));
    if (device)
        WF_TRY(wf_devices_get(&planner->devices, device, &named));
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_planner_resolve(planner, handle, &slice);
    if (status == WEFT_OK && handle->lo_ & WF_SLICE_BIT)
        status = wf_invalid("a slice of buffer '%s' has no layout of its own", slice.buffer->name);
    if (status == WEFT_OK)
        status = wf_buffer_set_order(slice.buffer, device ? &named : NULL, order);
    wf_graph_unlock(&planner->graph);
    return status;
}

weft_status weft_buffer_set_layout(weft_buffer buffer, const char *device, const int32_t *order)
{
    return wf_prefix_message(__func__, set_layout(&buffer, device, order));
}

static weft_status keep_on_device(const weft_buffer *handle)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_find_planner(handle, &planner));
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_planner_resolve(planner, handle, &slice);
    if (status == WEFT_OK && handle->lo_ & WF_SLICE_BIT)
        status = wf_invalid("a slice of buffer '%s' cannot be kept alone: name the buffer itself",
                            slice.buffer->name);
    if (status == WEFT_OK)
        wf_loans_remove_buffer(&planner->memory.loans, slice.buffer);
    wf_graph_unlock(&planner->graph);
    return status;
}

weft_status weft_buffer_keep_on_device(weft_buffer buffer)
{
    return wf_prefix_message(__func__, keep_on_device(&buffer));
}
