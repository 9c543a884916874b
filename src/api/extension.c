/* The services that libweft-mpi is built on. The declaration of weft_services_ documents each
 * slot. */
#include "plan/extension.h"

#include "api/handles.h"
#include "device/host/host.h"
#include "device/host/reduce.h"
#include "device/visible.h"

static weft_status fail(weft_status status, const char *message)
{
    return wf_fail(status, "%s", message);
}

static weft_context *no_context(void)
{
    return wf_null_handle(WF_CONTEXT_HANDLE, NULL);
}

static weft_buffer no_buffer(weft_context *context, weft_status status)
{
    return (weft_buffer){.status = status,
                         .context_ = wf_context_is_open(context) ? context->planner.id : 0,
                         .lo_ = wf_message_save()};
}

static weft_status self_of(const weft_context *context, void **self)
{
    *self = context->planner.extension.self;
    return *self ? WEFT_OK : wf_invalid("the context does not come from weft_mpi_open");
}

static weft_status self_of_context(weft_context *context, void **self)
{
    WF_TRY(wf_context_check(context));
    return self_of(context, self);
}

static weft_status self_of_queue(weft_queue *queue, void **self)
{
    WF_TRY(wf_queue_check(queue));
    return self_of(wf_context_with_id(queue->context_id), self);
}

static weft_status self_of_buffer(weft_buffer buffer, void **self)
{
    const weft_context *const context = wf_context_with_id(buffer.context_);
    return context ? self_of(context, self) : wf_handle_refuse(NULL, &buffer);
}

static void list_gpus(weft_context *context, weft_gpu_list_ *lists)
{
    wf_list_visible_gpus(&context->planner.options, lists);
}

static void set_gpu_shares(weft_context *context, const weft_gpu_share_ *shares)
{
    for (int32_t vendor = 0; vendor < WEFT_GPU_VENDORS_; vendor++)
        context->planner.devices.shares[WF_CUDA + vendor] = shares[vendor];
}

/* The handle's context must be open. */
static wf_planner *planner_of(const weft_buffer *handle)
{
    return &wf_context_with_id(handle->context_)->planner;
}

static void distribute(weft_buffer buffer, void *distributed)
{
    wf_planner *const planner = planner_of(&buffer);
    wf_graph_lock(&planner->graph);
    wf_memory_find(&planner->memory, &buffer)->distributed = distributed;
    wf_graph_unlock(&planner->graph);
}

static weft_status describe(weft_buffer buffer, weft_operand_ *operand)
{
    wf_planner *const planner = planner_of(&buffer);
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_planner_resolve(planner, &buffer, &slice);
    if (status == WEFT_OK)
        status = wf_operand_describe(planner, &slice, operand);
    wf_graph_unlock(&planner->graph);
    return status;
}

static weft_status confine(weft_buffer buffer, const weft_box *usual, const int64_t *pitch)
{
    wf_planner *const planner = planner_of(&buffer);
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_planner_resolve(planner, &buffer, &slice);
    if (status == WEFT_OK)
        status = wf_memory_confine(&planner->memory, slice.buffer, usual, pitch);
    wf_graph_unlock(&planner->graph);
    return status;
}

static weft_status check_refusals(weft_buffer buffer)
{
    wf_planner *const planner = planner_of(&buffer);
    wf_graph_lock(&planner->graph);
    const weft_status status = wf_refusals_check(planner, &buffer);
    wf_graph_unlock(&planner->graph);
    return status;
}

static weft_status put(weft_buffer buffer, const void *memory, const int64_t *stride)
{
    wf_planner *const planner = planner_of(&buffer);
    wf_hold held = {.mode = WEFT_WRITE};
    WF_TRY(wf_hold_begin(planner, &buffer, &held));
    wf_move_op move = {.element_size = held.element_size, .to = held.view.ptr, .from = memory};
    if (held.node) {
        wf_move_lay_out(&move, &held.box, held.view.stride, stride);
        wf_host_move(&move);
    }
    wf_graph_end_hold(&planner->graph, held.node);
    return WEFT_OK;
}

static weft_status map(weft_buffer buffer, weft_mode mode, weft_view *out)
{
    return wf_map_slice(planner_of(&buffer), &buffer, mode, out);
}

static weft_status unmap(weft_buffer buffer)
{
    return wf_unmap_slice(planner_of(&buffer), &buffer);
}

static weft_status release(weft_buffer buffer)
{
    return wf_release(planner_of(&buffer), &buffer);
}

static void with_device(weft_context *context, uint8_t device_number, void (*run)(void *),
                        void *argument)
{
    wf_gpu_run_current(wf_devices_gpu(&context->planner.devices, device_number), run, argument);
}

static bool has_sleeping_worker(weft_context *context)
{
    return wf_pool_has_sleeper(context->planner.devices.pool);
}

const weft_services_ *weft_extension_services(uint32_t version)
{
    static const weft_services_ services = {.fail = fail,
                                            .no_context = no_context,
                                            .no_buffer = no_buffer,
                                            .open = wf_context_open_extended,
                                            .self_of_context = self_of_context,
                                            .self_of_queue = self_of_queue,
                                            .self_of_buffer = self_of_buffer,
                                            .list_gpus = list_gpus,
                                            .set_gpu_shares = set_gpu_shares,
                                            .distribute = distribute,
                                            .describe = describe,
                                            .confine = confine,
                                            .check_refusals = check_refusals,
                                            .put = put,
                                            .map = map,
                                            .unmap = unmap,
                                            .release = release,
                                            .examine = wf_call_examine,
                                            .footprints = wf_call_footprints,
                                            .reach = wf_call_reach,
                                            .add_piece = wf_call_add_piece,
                                            .add_external = wf_call_add_external,
                                            .finish = wf_external_finish,
                                            .with_device = with_device,
                                            .reduce = wf_reduce,
                                            .check_may_block = wf_check_may_block,
                                            .has_sleeping_worker = has_sleeping_worker,
                                            .start_thread = wf_thread_start};
    if (version == WEFT_EXTENSION_VERSION_)
        return &services;
    wf_set_message(
        "libweft-mpi has version %u of the interface to libweft, and libweft %s has version %d: "
        "install both from one release",
        version, PACKAGE_VERSION, WEFT_EXTENSION_VERSION_);
    (void)no_context();
    return NULL;
}
