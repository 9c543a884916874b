/* The passes that turn a graph IR into an execution plan, in their order.
 *
 * To add a pass, declare it in passes.h and enter it in one of the two lists. An analysis that does
 * not depend on the device belongs in graph_ir.c instead, where it runs once for all plans. */
#include "replay/passes/passes.h"

/* These run first, each once. */
static wf_plan_pass *const plan_passes[] = {
    wf_pass_partition,         /* separates the steps that can be batched from the others */
    wf_pass_group_steps,       /* finds the neighbouring kernels that can be fused */
    wf_pass_elide_temporaries, /* finds the temporaries that then need no memory */
    wf_pass_share_temporaries, /* lets the others share memory, if their lives do not overlap */
    wf_pass_fuse_kernels,      /* makes one kernel of each group of several */
};

/* These then run for each partition that has several steps and can be batched. */
static wf_segment_pass *const segment_passes[] = {
    wf_pass_find_hazards,     /* finds the pieces, and the dependences among the steps */
    wf_pass_reject_sparse,    /* gives up if a batch would waste device memory */
    wf_pass_size_workspace,   /* adds up what reductions, scans and sorts need */
    wf_pass_find_properties,  /* sets the segment's priority and flags */
    wf_pass_form_units,       /* makes a unit of each group, or of each time tiling of groups */
    wf_pass_link_units,       /* adds the edges among the units, the joins and the exits */
    wf_pass_allocate_scratch, /* creates the workspace, and the array of uses */
    wf_pass_trace_costs,      /* describes the units to a trace, if one is written */
};

static weft_status build_segment(wf_exec_plan *plan, wf_planner *planner, wf_partition *partition)
{
    wf_segment *const segment = WF_TAKE(&plan->arena, wf_segment, 1);
    WF_TRY(wf_check_allocated(segment));
    segment->steps = partition->steps;
    wf_segment_builder builder = {
        .plan = plan, .planner = planner, .partition = partition, .segment = segment};
    for (size_t k = 0; k < WF_COUNT(segment_passes) && !builder.is_rejected; k++)
        WF_TRY(segment_passes[k](&builder));
    partition->segment = builder.is_rejected ? NULL : segment;
    return WEFT_OK;
}

weft_status wf_exec_plan_build(wf_exec_plan *plan, wf_replays *replays, wf_planner *planner,
                               const wf_graph_ir *ir)
{
    const wf_plan_builder builder = {.plan = plan,
                                     .planner = planner,
                                     .fusions = &replays->fusions,
                                     .steps = {ir, 0, ir->step_count * plan->key.rounds}};
    plan->gpu = wf_devices_gpu(&planner->devices, plan->key.device);
    for (size_t k = 0; k < WF_COUNT(plan_passes); k++)
        WF_TRY(plan_passes[k](&builder));
    for (uint32_t k = 0; k < plan->partition_count; k++)
        if (plan->partitions[k].can_be_batched && plan->partitions[k].steps.count > 1)
            WF_TRY(build_segment(plan, planner, &plan->partitions[k]));
    return WEFT_OK;
}

wf_exec_plan_key wf_exec_plan_key_for(const wf_queue *queue, uint32_t rounds)
{
    const wf_options *const options = &queue->planner->options;
    if (queue->choices.count != 1 || queue->choices.executor != WF_ON_WORKERS || options->check ||
        (options->split && options->chunk))
        return (wf_exec_plan_key){.rounds = 1};
    return (wf_exec_plan_key){queue->choices.of[0], true, queue->in_order, rounds};
}
