#include "device/batch.h"

#include "device/host/reduce.h"
#include "device/patterns/patterns.h"
#include "kernel/fusion.h"

/* Shifts the bits of the kernel's members out of *skipped. Returns whether all of them were set.
 * `launch` is NULL for a fill or a copy, which has one bit. */
static bool skip_members(const wf_kernel_op *launch, uint64_t *skipped)
{
    const wf_fusion *const fusion = launch ? wf_fusion_of(launch->kernel) : NULL;
    const uint32_t count = fusion ? fusion->recipe.member_count : 1;
    const uint64_t all = (UINT64_C(1) << count) - 1;
    const uint64_t own = *skipped & all;
    if (fusion)
        ((wf_fused_head *)launch->args)->skipped = own;
    *skipped >>= count;
    return own == all;
}

void wf_item_begin(wf_item *item, uint64_t skipped)
{
    wf_op *const op = &item->step.op;
    item->skipped = skipped;
    if (op->kind == WF_OP_KERNEL) {
        skip_members(op->payload, &skipped);
    } else if (op->kind == WF_OP_TIME_TILING) {
        wf_time_tiling_op *const tiling = op->payload;
        uint64_t stopped = 0;
        for (uint32_t k = 0; k < tiling->skew.count; k++)
            stopped |= (uint64_t)skip_members(tiling->stages[k].kernel, &skipped) << k;
        atomic_store(&tiling->stopped, stopped);
        tiling->has_started = false;
    } else if (op->kind == WF_OP_PATTERN) {
        wf_pattern_op *const pattern = op->payload;
        pattern->round = pattern->side = 0;
    }
}

void wf_item_merge_on_host(const wf_item *item)
{
    const wf_op *const op = &item->step.op;
    const wf_item_kernel *const kernel = op->payload;
    const wf_item_tiling *const tiling = op->payload;
    if (op->kind != WF_OP_KERNEL && op->kind != WF_OP_TIME_TILING)
        return;
    const wf_item_merge *const merges = op->kind == WF_OP_KERNEL ? kernel->merges : tiling->merges;
    const uint32_t count = op->kind == WF_OP_KERNEL ? kernel->merge_count : tiling->merge_count;
    for (uint32_t k = 0; k < count; k++) {
        const wf_merge_op *const merge = &merges[k].op;
        if (!(item->skipped >> merges[k].step & 1))
            wf_reduce(merge->parameter, merge->partials, merge->count, merge->result);
    }
}
