/* The pass that separates the steps that can go into a batch from those that must run live. */
#include "replay/passes/passes.h"

static bool can_be_batched(const wf_exec_plan *plan, const wf_planner *planner,
                           const wf_ir_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_device *const device = &planner->devices.list[plan->key.device];
    if (!plan->key.batches || step->is_distributed || submission->kind >= WF_SUBMIT_PREFETCH ||
        (submission->policy && submission->policy->live))
        return false;
    if (step->kernel)
        return !wf_box_empty(submission->range) &&
               !(step->kernel->is_host_only && wf_device_is_real_gpu(device));
    /* A GPU's graph accepts new values only for its kernels. */
    if (step->recorded->is_amended && wf_device_is_real_gpu(device))
        return false;
    if (!submission->task)
        return !wf_box_empty(step->accesses[0].box);
    for (size_t k = 0; k < submission->count; k++)
        if (submission->accesses[k].mode > WEFT_UPDATE)
            return false;
    /* The exits of a fine-grained run have no edges that a trace could show. */
    if (plan->key.device == WF_HOST && planner->devices.trace)
        return false;
    /* A GPU body may depend on the host's state, unless its task says otherwise. */
    if (wf_device_is_real_gpu(device) && !submission->task->capturable)
        return false;
    /* A body on a sim device may block, and so needs a stream to itself. */
    return device->kind != WF_SIM && wf_body_for(submission->task, device->kind);
}

/* A device times a batch only as a whole, so a trace needs a batch for each phase of a gradient. */
static bool starts_a_phase(const wf_plan_builder *builder, uint32_t k)
{
    const wf_submission *const step = wf_step_submission(wf_step_at(&builder->steps, k));
    const wf_submission *const before = wf_step_submission(wf_step_at(&builder->steps, k - 1));
    return builder->plan->gpu && step->gradient && step->phase != before->phase;
}

weft_status wf_pass_partition(const wf_plan_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    const wf_step_range *const all = &builder->steps;
    WF_TRY(wf_check_allocated(plan->partitions = WF_TAKE(&plan->arena, wf_partition, all->count)));
    wf_partition *last = NULL;
    for (uint32_t k = 0; k < all->count; k++) {
        const bool batched = can_be_batched(plan, builder->planner, wf_step_at(all, k));
        if (!last || last->can_be_batched != batched || (batched && starts_a_phase(builder, k))) {
            last = &plan->partitions[plan->partition_count++];
            *last = (wf_partition){.steps = {all->ir, k, 0}, .can_be_batched = batched};
        }
        last->steps.count++;
    }
    return WEFT_OK;
}
