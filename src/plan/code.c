/* Which variant of a kernel a device needs. */
#include "plan/launch.h"

/* Threads should run along the dimension that is contiguous in the first array that has a layout.
 * A reduction keeps its order, and a team's threads are the body's to place. */
static uint8_t inner_index(const wf_kernel_facts *facts, const weft_kernel_ *kernel,
                           const wf_variant *variant)
{
    for (uint32_t k = 0, s = 0; k < facts->buffer_count && !facts->reduces && !kernel->scratch;
         s += facts->buffers[k++]->rank) {
        const uint32_t indices =
            variant->unit[k] ? facts->subscripts[s + variant->unit[k] - 1].indices : 0;
        if (indices)
            return (uint8_t)(31 - __builtin_clz(indices));
    }
    return (uint8_t)(kernel->rank - 1);
}

void wf_variant_complete(wf_variant *variant, const wf_kernel_facts *facts, const wf_order *orders,
                         wf_kernel_op *op)
{
    variant->threads =
        (int16_t)(op->policy && op->policy->threads ? op->policy->threads : WF_BLOCK_THREADS);
    variant->min_blocks = op->policy ? op->policy->min_blocks : 0;
    for (uint32_t k = 0; k < facts->buffer_count; k++) {
        const int32_t rank = (int32_t)facts->buffers[k]->rank;
        op->strided |= (uint32_t)(rank && (orders[k] || variant->has_seams)) << k;
        if (rank && orders[k] && !variant->has_seams)
            variant->unit[k] = (uint8_t)(wf_order_at(orders[k], rank - 1) + 1);
    }
    variant->inner = inner_index(facts, op->kernel, variant);
}

weft_status wf_find_code(wf_attempt *attempt, const wf_launch *launch, wf_kernel_op *op,
                         bool has_seams)
{
    wf_gpu *const gpu = wf_devices_gpu(&attempt->lane->planner->devices, attempt->device);
    *op = launch->op;
    if (!gpu || !launch->facts || (wf_box_empty(&op->range) && !op->reduces))
        return WEFT_OK;

    wf_order orders[WF_MAX_PARAMETERS];
    for (uint32_t k = 0; k < launch->facts->buffer_count; k++)
        orders[k] = wf_buffer_order(launch->operands[k].buffer, attempt->device);
    wf_variant *const variant = &attempt->variant;
    *variant = (wf_variant){.aliased = launch->aliased, .has_seams = has_seams};
    wf_variant_complete(variant, launch->facts, orders, op);
    weft_status status = WEFT_OK;
    if (wf_gpu_find_program(gpu, op, variant, &status))
        return status;
    attempt->errand = WF_COMPILE;
    return WEFT_ERR_COMPILE;
}
