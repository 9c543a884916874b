#include "device/batch.h"

#include "codegen/fusion.h"
#include "device/host.h"
#include "device/patterns/patterns.h"
#include "device/reduce.h"

/* Takes the kernel's bits off *skipped. Returns whether all of them were set. */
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
    } else if (op->kind == WF_OP_CHAIN) {
        wf_chain_op *const chain = op->payload;
        chain->is_at_borders = false;
        chain->skipped = 0;
        for (uint32_t k = 0; k < chain->skew.count; k++)
            chain->skipped |= (uint64_t)skip_members(&chain->links[k], &skipped) << k;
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

int64_t wf_chain_blocks(const wf_chain_op *chain)
{
    return chain->is_at_borders ? wf_skew_borders(&chain->skew) : chain->skew.bands;
}

static void run_link(const void *self, uint32_t link, const weft_box *box)
{
    const wf_chain_op *const chain = self;
    if (!(chain->skipped >> link & 1))
        wf_host_loop(chain->links[link].kernel)(chain->links[link].args, box, NULL);
}

void wf_chain_run_block(const wf_chain_op *chain, int64_t block)
{
    (chain->is_at_borders ? wf_skew_visit_border : wf_skew_visit_band)(&chain->skew, block,
                                                                       run_link, chain);
}

bool wf_chain_end_round(wf_chain_op *chain)
{
    chain->is_at_borders = !chain->is_at_borders;
    return chain->is_at_borders && wf_chain_blocks(chain);
}
