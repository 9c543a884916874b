/* The way of every submission: check, lock, plan, and take its place in its queue. */
#include "plan/steps.h"

static weft_status check_sound(const wf_planner *planner, uint8_t device)
{
    const char *const fault =
        device == WF_HOST ? NULL : wf_gpu_fault(wf_devices_gpu(&planner->devices, device));
    return fault ? wf_fail(WEFT_ERR_DEVICE, "%s has faulted: %s",
                           planner->devices.list[device].name, fault)
                 : WEFT_OK;
}

static weft_status choose_device(const wf_lane *lane, const wf_submission *submission,
                                 uint8_t *device)
{
    *device = submission->kind == WF_SUBMIT_FLUSH ? WF_HOST : lane->device;
    if (submission->kind == WF_SUBMIT_TASK)
        WF_TRY(wf_task_place(lane, submission->task, device));
    return check_sound(lane->planner, *device);
}

static wf_refs *list_for_new(wf_lane *lane)
{
    return wf_inside_task() ? &lane->nested : &lane->pending;
}

static weft_status resolve(wf_planner *planner, const wf_submission *submission)
{
    WF_TRY(wf_plan_resolve(planner, submission));
    return submission->kind == WF_SUBMIT_COPY
               ? wf_copy_check(&planner->slices[0], &planner->slices[1])
               : WEFT_OK;
}

static weft_status add_nodes(wf_attempt *attempt, wf_launch *launch)
{
    const wf_submission_kind kind = attempt->submission->kind;
    if (kind == WF_SUBMIT_KERNEL)
        return wf_plan_launch(attempt, launch);
    size_t use_count = 0;
    WF_TRY(wf_plan_uses(attempt, &use_count));
    if (attempt->is_rehearsal)
        return WEFT_OK;
    if (kind == WF_SUBMIT_TASK)
        return wf_plan_task(attempt, use_count);
    return kind == WF_SUBMIT_FLUSH ? wf_plan_join(attempt, use_count)
                                   : wf_plan_move(attempt, use_count);
}

static weft_status try_once(wf_attempt *attempt, wf_launch *launch)
{
    wf_lane *const lane = attempt->lane;
    wf_refs *const list = list_for_new(lane);
    WF_TRY(wf_graph_make_room(&lane->planner->graph, list));
    WF_TRY(resolve(lane->planner, attempt->submission));
    WF_TRY(add_nodes(attempt, launch));
    wf_refs_put(list, attempt->event);
    if (lane->in_order && attempt->event)
        lane->barrier = attempt->event;
    return WEFT_OK;
}

weft_status wf_submit(wf_lane *lane, const wf_submission *submission, wf_ref *event)
{
    wf_planner *const planner = lane->planner;
    wf_attempt attempt = {.lane = lane, .submission = submission, .is_rehearsal = !event};
    wf_launch launch;
    WF_TRY(choose_device(lane, submission, &attempt.device));
    if (submission->kind == WF_SUBMIT_KERNEL)
        WF_TRY(wf_launch_prepare(planner, lane, submission, &launch));

    wf_graph_lock(&planner->graph);
    wf_graph_throttle(&planner->graph);
    weft_status status = WEFT_OK;
    while (status == WEFT_OK && (status = try_once(&attempt, &launch)) != WEFT_OK &&
           attempt.demand.wanted)
        status = wf_memory_acquire(&planner->memory, attempt.device, &attempt.demand);
    wf_graph_unlock(&planner->graph);
    if (event)
        *event = attempt.event;
    return status;
}

weft_status wf_submission_check(wf_planner *planner, const wf_submission *submission, size_t *size)
{
    wf_launch launch;
    *size = submission->size;
    if (submission->kind == WF_SUBMIT_KERNEL)
        return wf_launch_prepare(planner, NULL, submission, &launch);

    wf_graph_lock(&planner->graph);
    const weft_status status = resolve(planner, submission);
    if (status == WEFT_OK && submission->kind == WF_SUBMIT_FILL)
        *size = planner->slices[0].buffer->type.size;
    wf_graph_unlock(&planner->graph);
    return status;
}

void wf_submission_blame(const wf_submission *submission)
{
    static const char *const calls[] = {[WF_SUBMIT_TASK] = "weft_submit",
                                        [WF_SUBMIT_FILL] = "weft_fill",
                                        [WF_SUBMIT_COPY] = "weft_copy",
                                        [WF_SUBMIT_FLUSH] = "weft_flush"};
    if (submission->kind == WF_SUBMIT_KERNEL)
        wf_say("kernel '%s' was refused: %s", submission->kernel->name, wf_message());
    else if (submission->task && submission->task->name)
        wf_say("task '%s' was refused: %s", submission->task->name, wf_message());
    else
        wf_say("%s was refused: %s", calls[submission->kind], wf_message());
}

/* Under the lock. The join follows the lane's barrier too, and becomes it if `bars`. */
static weft_status join(wf_lane *lane, wf_refs *data, wf_ref order, bool bars, wf_ref *event)
{
    wf_planner *const planner = lane->planner;
    wf_refs *const list = list_for_new(lane);
    WF_TRY(wf_graph_make_room(&planner->graph, list));
    WF_TRY(wf_plan_gather(lane, NULL, 0));
    WF_TRY(wf_refs_add_all(&planner->edges.data, data));
    WF_TRY(wf_refs_add(&planner->edges.order, order));
    const bool is_sound = check_sound(planner, lane->device) == WEFT_OK;
    const wf_node_spec spec = {.kind = WF_OP_JOIN, .device = is_sound ? lane->device : WF_HOST};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, &op));
    *event = op->id;
    wf_graph_launch(&planner->graph, op);
    wf_refs_put(list, *event);
    if (bars)
        lane->barrier = *event;
    return WEFT_OK;
}

weft_status wf_submit_join(wf_lane *lane, wf_refs *nodes, wf_ref *event)
{
    wf_graph_lock(&lane->planner->graph);
    wf_graph_throttle(&lane->planner->graph);
    const weft_status status = join(lane, nodes, 0, lane->in_order, event);
    wf_graph_unlock(&lane->planner->graph);
    return status;
}

weft_status wf_lane_follow(wf_lane *lane, wf_ref node)
{
    wf_graph *const graph = &lane->planner->graph;
    wf_refs none = {0};
    wf_ref event = 0;
    weft_status status = WEFT_OK;
    wf_graph_lock(graph);
    if (wf_graph_finished(graph, lane->barrier))
        lane->barrier = node;
    else if (!wf_graph_finished(graph, node))
        status = join(lane, &none, node, true, &event);
    wf_graph_unlock(graph);
    return status;
}
