/* The way of every submission: check, lock, plan, and take its place in its queue. */
#include "device/compile.h"
#include "plan/extension.h"
#include "plan/pattern.h"
#include "util/clock.h"

/* How long a submitter waits for the first timing of some work, which may be waiting for it. */
#define PATIENCE (250 * WF_MILLISECOND)

static wf_refs *list_for_new(wf_lane *lane)
{
    if (!wf_inside_task())
        return &lane->pending;
    wf_count_submission_by_task();
    return &lane->nested;
}

static weft_status resolve(wf_planner *planner, const wf_submission *submission)
{
    WF_TRY(wf_plan_resolve(planner, submission));
    if (WF_RARELY(submission->kind == WF_SUBMIT_PATTERN))
        return wf_pattern_check(submission, planner->slices);
    return submission->kind == WF_SUBMIT_COPY
               ? wf_copy_check(&planner->slices[0], &planner->slices[1])
               : WEFT_OK;
}

/* What does not fit will be streamed, and gains nothing from an early start. */
static bool is_worth_prefetching(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_buffer *const buffer = launch->operands[0].buffer;
    return buffer->origin != WF_TOKEN &&
           (attempt->device == WF_HOST ||
            wf_window_bytes(buffer, &launch->op.range) <=
                wf_memory_limit(&attempt->lane->planner->memory, attempt->device));
}

static weft_status add_launch(wf_attempt *attempt, wf_launch *launch)
{
    wf_launch_begin(attempt->lane->planner, attempt->submission, launch);
    if (launch->op.reduces)
        launch->block_count = wf_cut_blocks(&launch->op, wf_may_run_on_a_real_gpu(attempt));
    wf_attempt_assign(attempt, attempt->device, &launch->op.range);
    if (launch->kind == WF_SUBMIT_PREFETCH && !is_worth_prefetching(attempt, launch))
        launch->op.range.dim[0].hi = attempt->assignments[0].range.dim[0].hi = 0;
    if (wf_has_a_choice(attempt) && launch->kind != WF_SUBMIT_PREFETCH &&
        !wf_box_empty(&launch->op.range))
        WF_TRY(wf_choose_devices(attempt, launch));
    return wf_plan_launch(attempt, launch);
}

static weft_status add_nodes(wf_attempt *attempt, wf_launch *launch)
{
    const wf_submission_kind kind = attempt->submission->kind;
    attempt->device = wf_first_candidate(attempt);
    attempt->assignment_count = 0;
    if (kind != WF_SUBMIT_TASK && kind != WF_SUBMIT_FLUSH)
        return kind == WF_SUBMIT_PATTERN ? wf_plan_pattern(attempt) : add_launch(attempt, launch);
    if (wf_has_a_choice(attempt))
        WF_TRY(wf_choose_devices(attempt, NULL));
    if (WF_RARELY(attempt->lane->planner->has_special))
        return wf_plan_special_task(attempt);
    size_t use_count = 0;
    WF_TRY(wf_plan_uses(attempt, &use_count));
    if (attempt->is_rehearsal)
        return WEFT_OK;
    return kind == WF_SUBMIT_TASK ? wf_plan_task(attempt, use_count)
                                  : wf_plan_join(attempt, use_count);
}

/* Joins wait in a stream where they can. */
static uint8_t device_for_joins(const wf_lane *lane)
{
    const uint8_t device = lane->choices.count == 1 ? lane->choices.of[0] : WF_HOST;
    return device != WF_HOST && wf_gpu_fault(wf_devices_gpu(&lane->planner->devices, device))
               ? WF_HOST
               : device;
}

/* A refused event has nothing to wait for, and nor has a zeroed one. */
static bool names_work(const weft_event *event)
{
    return event->status == WEFT_OK && (event->context_ || event->id_);
}

weft_status wf_check_events(const wf_planner *planner, const weft_policy *policy)
{
    for (size_t k = 0; policy && policy->after && k < policy->after_count; k++) {
        const weft_event *const event = &policy->after[k];
        if (names_work(event) &&
            (event->context_ != planner->id || !wf_graph_knows(&planner->graph, event->id_)))
            return wf_invalid(
                "event %zu of its policy belongs to another context, or was only recorded", k);
    }
    return WEFT_OK;
}

/* Sets the planner's `after`. */
static weft_status follow_events(const wf_lane *lane, const weft_policy *policy)
{
    wf_planner *const planner = lane->planner;
    wf_edges *const edges = &planner->edges;
    wf_edges_clear(edges);
    WF_TRY(wf_check_events(planner, policy));
    for (size_t k = 0; policy->after && k < policy->after_count; k++)
        if (names_work(&policy->after[k]))
            WF_TRY(wf_refs_add(&edges->order, policy->after[k].id_));
    wf_graph_prune(&planner->graph, &edges->order);
    planner->after = edges->order.count ? wf_refs_items(&edges->order)[0] : 0;
    if (edges->order.count < 2)
        return WEFT_OK;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph,
                        &(wf_node_spec){.kind = WF_OP_JOIN, .device = device_for_joins(lane)},
                        edges, &op));
    planner->after = op->id;
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

static inline weft_status prepare(wf_lane *lane, wf_refs *list, int32_t priority,
                                  const weft_policy *policy)
{
    /* Relaxed: it orders nothing. */
    priority += atomic_load_explicit(&lane->priority, memory_order_relaxed);
    lane->planner->graph.priority =
        (int8_t)wf_clamp(priority, -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    lane->planner->graph.venue = (uint8_t)lane->choices.venue;
    WF_TRY(wf_graph_make_room(&lane->planner->graph, list));
    lane->planner->after = 0;
    if (WF_RARELY(policy))
        WF_TRY(follow_events(lane, policy));
    if (WF_RARELY(lane->planner->graph.trace))
        lane->planner->graph.planning =
            (wf_planning){"weft_replay", lane->barrier, lane->planner->after, lane->in_order};
    return WEFT_OK;
}

weft_status wf_lane_prepare(wf_lane *lane, const weft_policy *policy)
{
    return prepare(lane, list_for_new(lane), policy->priority, policy);
}

void wf_lane_admit(wf_lane *lane, wf_ref event)
{
    wf_lane_list(lane, list_for_new(lane), event);
}

static weft_status try_once(wf_attempt *attempt, wf_launch *launch)
{
    wf_lane *const lane = attempt->lane;
    wf_refs *const list = list_for_new(lane);
    WF_TRY(prepare(lane, list, attempt->submission->priority, attempt->submission->policy));
    if (WF_RARELY(lane->planner->graph.trace))
        lane->planner->graph.planning.name = wf_submission_name(attempt->submission);
    WF_TRY(resolve(lane->planner, attempt->submission));
    WF_TRY(add_nodes(attempt, launch));
    if (wf_has_a_choice(attempt))
        wf_choice_commit(attempt);
    if (WF_RARELY(lane->planner->options.check))
        wf_plan_poison(attempt, launch);
    if (!attempt->is_piece)
        wf_lane_list(lane, list, attempt->event);
    return WEFT_OK;
}

/* Does what the last try asked for, without the lock. `status` is what that try returned. */
static weft_status run_errand(wf_attempt *attempt, weft_status status)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_errand errand = attempt->errand;
    attempt->errand = WF_NO_ERRAND;
    if (errand == WF_NO_ERRAND)
        return attempt->demand.wanted ? wf_memory_acquire(&planner->memory, &attempt->demand)
                                      : status;
    if (errand == WF_COMPILE_PATTERN)
        return wf_pattern_compile(attempt);
    wf_graph_unlock(&planner->graph);
    status = WEFT_OK;
    if (errand == WF_COMPILE)
        status = wf_gpu_compile(wf_devices_gpu(&planner->devices, attempt->device),
                                attempt->submission->kernel, &attempt->variant);
    else
        wf_graph_wait(&planner->graph, attempt->awaited, wf_now() + PATIENCE);
    wf_graph_lock(&planner->graph);
    return status;
}

/* A kernel that is sure to go to a GPU meets that vendor's compiler there anyway. */
static weft_status check_kernel(const wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->lane->planner;
    const weft_kernel_ *const kernel = attempt->submission->kernel;
    WF_TRY(wf_launch_check(planner, attempt->submission, launch));
    if (WF_RARELY(planner->options.sources))
        WF_TRY(wf_save_plain_kernel(planner->options.sources, kernel));
    if (!WF_RARELY(planner->options.check))
        return WEFT_OK;
    const wf_device_kind exempt =
        wf_has_a_choice(attempt) ? WF_CPU : planner->devices.list[wf_first_candidate(attempt)].kind;
    return wf_check_portable(kernel, planner->options.cache, exempt,
                             (wf_portability *)(uintptr_t)&launch->facts->portability);
}

weft_status wf_submit(wf_lane *lane, const wf_submission *submission, wf_ref *event)
{
    if (WF_RARELY(lane->planner->extension.self) &&
        wf_names_distributed(lane->planner, submission->accesses, submission->count))
        return wf_extension_submit(lane, submission, event);
    return wf_submit_here(lane, submission, false, event);
}

weft_status wf_submit_here(wf_lane *lane, const wf_submission *submission, bool is_piece,
                           wf_ref *event)
{
    wf_planner *const planner = lane->planner;
    wf_attempt attempt = {.lane = lane,
                          .submission = submission,
                          .is_rehearsal = !event,
                          .is_piece = is_piece,
                          .assignments = planner->assignments,
                          .demand.is_rehearsal = !event};
    wf_launch launch;
    WF_TRY(wf_find_candidates(&attempt));
    if (submission->kind == WF_SUBMIT_KERNEL)
        WF_TRY(check_kernel(&attempt, &launch));

    wf_graph_lock(&planner->graph);
    wf_graph_throttle(&planner->graph);
    weft_status status = WEFT_OK;
    while ((status = try_once(&attempt, &launch)) != WEFT_OK && !attempt.event) {
        const char *const call = wf_trace_name_call(wf_submission_name(submission));
        status = run_errand(&attempt, status);
        wf_trace_name_call(call);
        if (status != WEFT_OK && !wf_give_up_device(&attempt, status))
            break;
    }
    if (WF_RARELY(attempt.why))
        wf_choice_trace(&attempt);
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
        return wf_launch_check(planner, submission, &launch);

    wf_graph_lock(&planner->graph);
    const weft_status status = resolve(planner, submission);
    if (status == WEFT_OK && submission->kind == WF_SUBMIT_FILL)
        *size = planner->slices[0].buffer->type.size;
    wf_graph_unlock(&planner->graph);
    return status;
}

const char *wf_submission_name(const wf_submission *submission)
{
    static const char *const calls[] = {[WF_SUBMIT_TASK] = "weft_submit",
                                        [WF_SUBMIT_FILL] = "weft_fill",
                                        [WF_SUBMIT_COPY] = "weft_copy",
                                        [WF_SUBMIT_PREFETCH] = "weft_prefetch",
                                        [WF_SUBMIT_FLUSH] = "weft_flush"};
    if (wf_label_of(submission))
        return wf_label_of(submission);
    if (submission->kind == WF_SUBMIT_KERNEL)
        return submission->kernel->name;
    if (submission->kind == WF_SUBMIT_PATTERN)
        return wf_pattern_name(submission->args);
    return submission->task && submission->task->name ? submission->task->name
                                                      : calls[submission->kind];
}

void wf_submission_blame(const wf_submission *submission)
{
    const char *const name = wf_submission_name(submission);
    if (submission->kind == WF_SUBMIT_KERNEL || (submission->task && submission->task->name))
        wf_say("%s '%s' was refused: %s", submission->task ? "task" : "kernel", name, wf_message());
    else
        wf_say("%s was refused: %s", name, wf_message());
}

/* Under the lock. The join follows the lane's barrier too, and becomes it if `bars`. */
static weft_status join(wf_lane *lane, wf_refs *data, wf_ref order, bool bars, wf_ref *event)
{
    wf_planner *const planner = lane->planner;
    wf_refs *const list = list_for_new(lane);
    WF_TRY(wf_graph_make_room(&planner->graph, list));
    planner->after = 0;
    WF_TRY(wf_plan_gather(lane, NULL, 0));
    WF_TRY(wf_refs_add_all(&planner->edges.data, data));
    WF_TRY(wf_refs_add(&planner->edges.order, order));
    const wf_node_spec spec = {.kind = WF_OP_JOIN, .device = device_for_joins(lane)};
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
