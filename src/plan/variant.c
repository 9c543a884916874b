/* Decides which compiled variant of a kernel a launch needs on a device, and looks it up. */
#include "device/host/code.h"
#include "plan/launch.h"

/* Returns the index that neighbouring GPU threads step through. To coalesce their accesses, it is
 * the index of the contiguous dimension of the first array that has a layout. A reduction or a sum
 * must keep its order, and a team kernel places its own threads, so those use the last index. */
static uint8_t inner_index(const wf_kernel *kernel, const wf_variant *variant)
{
    for (uint32_t k = 0, s = 0; k < kernel->buffer_count && !kernel->reduces && !kernel->is_team &&
                                !kernel->sums.in_registers;
         s += kernel->buffers[k++]->rank) {
        const uint32_t indices =
            variant->unit[k] ? kernel->subscripts[s + variant->unit[k] - 1].indices : 0;
        if (indices)
            return (uint8_t)(31 - __builtin_clz(indices));
    }
    return (uint8_t)(kernel->rank - 1);
}

void wf_variant_complete(wf_variant *variant, const wf_kernel *kernel, const wf_order *orders,
                         wf_kernel_op *op)
{
    variant->threads =
        (int16_t)(op->policy && op->policy->threads ? op->policy->threads : WF_BLOCK_THREADS);
    variant->min_blocks = op->policy ? op->policy->min_blocks : 0;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const int32_t rank = (int32_t)kernel->buffers[k]->rank;
        op->strided |= (uint32_t)(rank && (orders[k] || variant->crosses_boundary)) << k;
        if (rank && orders[k] && !variant->crosses_boundary)
            variant->unit[k] = (uint8_t)(wf_order_at(orders[k], rank - 1) + 1);
    }
    variant->inner = inner_index(kernel, variant);
}

weft_status wf_find_code(wf_attempt *attempt, const wf_launch *launch, wf_kernel_op *op,
                         bool crosses_boundary)
{
    const wf_devices *const devices = &attempt->queue->planner->devices;
    wf_gpu *const gpu = wf_devices_gpu(devices, attempt->device);
    *op = launch->op;
    if (launch->kernel && wf_host_lacks_code(launch->kernel) && !wf_box_empty(&op->range) &&
        !wf_device_is_real_gpu(&devices->list[attempt->device])) {
        attempt->retry_action = WF_COMPILE_FOR_HOST;
        return WEFT_ERR_COMPILE;
    }
    if (!gpu || !launch->kernel || (wf_box_empty(&op->range) && !op->reduces))
        return WEFT_OK;
    if (crosses_boundary && launch->kernel->strided)
        return wf_fail(WEFT_ERR_NO_MEMORY,
                       "its periodic array does not fit on the device, and such a launch cannot be "
                       "streamed with a slice that skips elements");
    WF_TRY(wf_check_gpu_arguments(op->kernel, crosses_boundary));

    wf_order orders[WF_MAX_PARAMETERS];
    for (uint32_t k = 0; k < launch->kernel->buffer_count; k++)
        orders[k] = wf_launch_order(launch, k, attempt->device);
    wf_variant *const variant = &attempt->variant;
    *variant = (wf_variant){.aliased = launch->aliased, .crosses_boundary = crosses_boundary};
    wf_variant_complete(variant, launch->kernel, orders, op);
    op->crosses_boundary = crosses_boundary;
    weft_status status = WEFT_OK;
    if (wf_gpu_find_program(gpu, op, variant, &status))
        return status;
    attempt->retry_action = WF_COMPILE;
    return WEFT_ERR_COMPILE;
}
