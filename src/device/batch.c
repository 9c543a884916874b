#include "device/batch.h"

#include "device/host/loop.h"
#include "device/host/reduce.h"
#include "device/patterns/patterns.h"
#include "kernel/fusion.h"

/* Shifts the bits of the kernel's members out of *skipped. Returns whether all of them were set. */
static bool skip_members(const wf_kernel_op *launch, uint64_t *skipped)
{
    const wf_fusion *const fusion = wf_fusion_of(launch->kernel);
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
        tiling->is_at_borders = false;
        tiling->skipped = 0;
        for (uint32_t k = 0; k < tiling->skew.count; k++)
            tiling->skipped |= (uint64_t)skip_members(&tiling->stages[k], &skipped) << k;
    } else if (op->kind == WF_OP_PATTERN) {
        wf_pattern_op *const pattern = op->payload;
        pattern->round = pattern->side = 0;
    }
}

void wf_item_merge_on_host(const wf_item *item)
{
    const wf_item_kernel *const kernel = item->step.op.payload;
    for (uint32_t k = 0; item->step.op.kind == WF_OP_KERNEL && k < kernel->merge_count; k++) {
        const wf_merge_op *const merge = &kernel->merges[k].op;
        if (!(item->skipped >> kernel->merges[k].step & 1))
            wf_reduce(merge->parameter, merge->partials, merge->count, merge->result);
    }
}

int64_t wf_time_tiling_blocks(const wf_time_tiling_op *tiling)
{
    return tiling->is_at_borders ? wf_skew_borders(&tiling->skew) : tiling->skew.bands;
}

typedef struct {
    const wf_time_tiling_op *tiling;
    weft_status *status;
} tile_run;

static void run_stage(const void *self, uint32_t stage, const weft_box *box)
{
    const tile_run *const run = self;
    const wf_kernel_op *const launch = &run->tiling->stages[stage];
    if (!(run->tiling->skipped >> stage & 1) && *run->status == WEFT_OK)
        *run->status = wf_host_loop(launch->kernel, launch->args, box, NULL);
}

weft_status wf_time_tiling_run_block(const wf_time_tiling_op *tiling, int64_t block)
{
    weft_status status = WEFT_OK;
    (tiling->is_at_borders ? wf_skew_visit_border : wf_skew_visit_band)(
        &tiling->skew, block, run_stage, &(tile_run){tiling, &status});
    return status;
}

bool wf_time_tiling_end_round(wf_time_tiling_op *tiling)
{
    tiling->is_at_borders = !tiling->is_at_borders;
    return tiling->is_at_borders && wf_time_tiling_blocks(tiling);
}
