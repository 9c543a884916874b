/* Which variant of a kernel a device needs. */
#include "plan/launch.h"

/* Threads should run along the dimension that is contiguous in the first array that has a layout.
 * A reduction keeps its order, and a team's threads are the body's to place. */
static uint8_t inner_index(const wf_launch *launch, const wf_variant *variant)
{
    const weft_kernel_ *const kernel = launch->op.kernel;
    for (uint32_t k = 0, s = 0; k < launch->count && !launch->op.reduces && !kernel->scratch;
         s += launch->facts->buffers[k++]->rank) {
        const uint32_t indices =
            variant->unit[k] ? launch->facts->subscripts[s + variant->unit[k] - 1].indices : 0;
        if (indices)
            return (uint8_t)(31 - __builtin_clz(indices));
    }
    return (uint8_t)(kernel->rank - 1);
}

weft_status wf_find_code(wf_attempt *attempt, const wf_launch *launch, wf_kernel_op *op,
                         bool has_seams)
{
    wf_gpu *const gpu = wf_devices_gpu(&attempt->lane->planner->devices, attempt->device);
    *op = launch->op;
    if (!gpu || !launch->facts || (wf_box_empty(&op->range) && !op->reduces))
        return WEFT_OK;

    wf_variant *const variant = &attempt->variant;
    *variant = (wf_variant){
        .aliased = launch->aliased, .has_seams = has_seams, .threads = WF_BLOCK_THREADS};
    if (op->policy && op->policy->threads)
        variant->threads = (int16_t)op->policy->threads;
    for (uint32_t k = 0; k < launch->count; k++) {
        const int32_t rank = (int32_t)launch->facts->buffers[k]->rank;
        const wf_order order =
            rank ? wf_buffer_order(launch->operands[k].buffer, attempt->device) : 0;
        op->strided |= (uint32_t)(rank && (order || has_seams)) << k;
        if (order && !has_seams)
            variant->unit[k] = (uint8_t)(wf_order_at(order, rank - 1) + 1);
    }
    variant->inner = inner_index(launch, variant);
    weft_status status = WEFT_OK;
    if (wf_gpu_find_program(gpu, op, variant, &status))
        return status;
    attempt->errand = WF_COMPILE;
    return WEFT_ERR_COMPILE;
}
