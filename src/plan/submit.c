/* The general path of a submission, in stages. Read wf_submit_locally first.
 *
 *   1. check      Find the devices that could run it. Check a kernel, and find its footprints.
 *      -- take the graph's lock --
 *   2. order      Find the priority, and the nodes that the queue and the policy put before it.
 *   3. resolve    Look up the buffer handles, and check the accesses.
 *   4. plan       Choose devices, find code and memory, and add the nodes.
 *   5. enqueue    List the submission's event in its queue.
 *      -- drop the lock, which starts the new nodes --
 *
 * Stages 2 to 5 are one try. Nothing may compile, call a driver or wait under the lock. So a try
 * that needs one of these fails before it has changed any data, and names a retry action. That
 * action runs without the lock. Other threads may submit meanwhile, so the next try starts again
 * from stage 2.
 *
 * Small tasks for the host usually take fast_path.c instead. */
#include "device/compile.h"
#include "device/host/tiering.h"
#include "plan/diagnose/portability.h"
#include "plan/extension.h"
#include "plan/pattern/pattern.h"
#include "util/clock.h"

/* The longest that a submitter waits for the first timing of some work. There must be a limit,
 * because that work may itself be waiting for the submitter. */
#define LONGEST_WAIT_FOR_TIMING (250 * WF_MILLISECOND)

/* ---- Stage 1: check. The caller does not hold the lock. */

/* Under the option `check`, each vendor's compiler must accept the kernel. A kernel that is sure to
 * go to one vendor's GPU is compiled there anyway, so that vendor is exempt. */
static weft_status check_kernel(const wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->queue->planner;
    WF_TRY(wf_launch_check(planner, attempt->submission, launch));
    const wf_kernel *const kernel = launch->kernel;
    if (wf_host_may_speed_up(kernel) && !attempt->is_prepare_pass &&
        !wf_may_run_on_a_real_gpu(attempt))
        wf_host_count_work(kernel, wf_box_volume(&launch->op.range), &planner->options,
                           planner->devices.trace);
    if (!WF_UNLIKELY(planner->options.check) || kernel->is_host_only)
        return WEFT_OK;
    const wf_device_kind exempt =
        wf_has_a_choice(attempt) ? WF_CPU : planner->devices.list[wf_first_candidate(attempt)].kind;
    return wf_check_portable(kernel, planner->options.cache, exempt);
}

static weft_status check(wf_attempt *attempt, wf_launch *launch)
{
    WF_TRY(wf_find_candidates(attempt));
    return attempt->submission->kind == WF_SUBMIT_KERNEL ? check_kernel(attempt, launch) : WEFT_OK;
}

/* ---- Stage 2: order */

static weft_status order(const wf_attempt *attempt, wf_refs *list)
{
    wf_queue *const queue = attempt->queue;
    const wf_submission *const submission = attempt->submission;
    WF_TRY(wf_queue_begin_submission(queue, list, submission->priority, submission->policy));
    if (WF_UNLIKELY(queue->planner->graph.trace))
        queue->planner->graph.planning.name = wf_submission_name(submission);
    return WEFT_OK;
}

/* ---- Stage 3: resolve */

static weft_status resolve(wf_planner *planner, const wf_submission *submission)
{
    WF_TRY(wf_plan_resolve(planner, submission));
    if (WF_UNLIKELY(submission->kind == WF_SUBMIT_PATTERN))
        return wf_pattern_check(submission, planner->current.slices);
    return submission->kind == WF_SUBMIT_COPY
               ? wf_copy_check(&planner->current.slices[0], &planner->current.slices[1])
               : WEFT_OK;
}

/* ---- Stage 4: plan */

/* Data that does not fit on the device will be streamed, and gains nothing from a prefetch. */
static bool is_worth_prefetching(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_buffer *const buffer = launch->operands[0].buffer;
    return buffer->origin != WF_TOKEN &&
           (attempt->device == WF_HOST ||
            wf_allocation_bytes(buffer, attempt->queue->planner->current.slices[0].box) <=
                wf_memory_limit(&attempt->queue->planner->memory, attempt->device));
}

/* Plans a kernel, a fill, a copy or a prefetch. A useless prefetch gets an empty range. */
static weft_status plan_launch(wf_attempt *attempt, wf_launch *launch)
{
    wf_launch_begin(attempt->queue->planner, attempt->submission, launch);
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

static weft_status plan_task_or_flush(wf_attempt *attempt)
{
    if (wf_has_a_choice(attempt))
        WF_TRY(wf_choose_devices(attempt, NULL));
    if (WF_UNLIKELY(attempt->queue->planner->current.has_extended_modes))
        return wf_plan_extended_task(attempt);
    size_t use_count = 0;
    WF_TRY(wf_plan_uses(attempt, &use_count));
    if (attempt->is_prepare_pass)
        return WEFT_OK;
    return attempt->submission->kind == WF_SUBMIT_TASK ? wf_plan_task(attempt, use_count)
                                                       : wf_plan_join(attempt, use_count);
}

static weft_status plan(wf_attempt *attempt, wf_launch *launch)
{
    const wf_submission_kind kind = attempt->submission->kind;
    attempt->device = wf_first_candidate(attempt);
    attempt->assignment_count = 0;
    if (kind == WF_SUBMIT_TASK || kind == WF_SUBMIT_FLUSH)
        return plan_task_or_flush(attempt);
    return kind == WF_SUBMIT_PATTERN ? wf_plan_pattern(attempt) : plan_launch(attempt, launch);
}

/* ---- Stage 5: enqueue. The submission has been accepted, so this cannot fail. */

static void enqueue(wf_attempt *attempt, wf_launch *launch, wf_refs *list)
{
    wf_queue *const queue = attempt->queue;
    if (wf_has_a_choice(attempt))
        wf_choice_commit(attempt);
    if (WF_UNLIKELY(queue->planner->options.check))
        wf_plan_poison(attempt, launch);
    wf_queue_end_loans(queue, attempt->event, attempt->is_piece);
    if (!attempt->is_piece)
        wf_queue_append(queue, list, attempt->event);
}

/* ---- Tries */

static weft_status try_once(wf_attempt *attempt, wf_launch *launch)
{
    wf_refs *const list = wf_queue_list_for_caller(attempt->queue);
    WF_TRY(order(attempt, list));
    WF_TRY(resolve(attempt->queue->planner, attempt->submission));
    WF_TRY(plan(attempt, launch));
    enqueue(attempt, launch, list);
    return WEFT_OK;
}

/* Does what the last try asked for, and drops the lock meanwhile. Returns WEFT_OK if another try is
 * worthwhile. If the try asked for nothing, this returns the try's own `status`. */
static weft_status run_retry_action(wf_attempt *attempt, weft_status status)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_retry_action retry_action = attempt->retry_action;
    attempt->retry_action = WF_NO_RETRY_ACTION;
    if (retry_action == WF_NO_RETRY_ACTION)
        return attempt->demand.wanted ? wf_memory_acquire(&planner->memory, &attempt->demand)
                                      : status;
    if (retry_action == WF_COMPILE_PATTERN)
        return wf_pattern_compile(attempt);
    wf_graph_unlock(&planner->graph);
    status = WEFT_OK;
    if (retry_action == WF_COMPILE)
        status = wf_gpu_compile(wf_devices_gpu(&planner->devices, attempt->device),
                                attempt->submission->kernel, &attempt->variant);
    else if (retry_action == WF_COMPILE_FOR_HOST)
        status =
            wf_host_compile(attempt->submission->kernel, &planner->options, planner->devices.trace);
    else
        wf_graph_wait(&planner->graph, attempt->awaited, wf_now() + LONGEST_WAIT_FOR_TIMING);
    wf_graph_lock(&planner->graph);
    return status;
}

/* If a device cannot compile or hold the work, the next try leaves that device out. A try that
 * fails after it has set the event has added nodes of the submission, and cannot be repeated. */
static weft_status try_until_planned(wf_attempt *attempt, wf_launch *launch)
{
    weft_status status = WEFT_OK;
    while ((status = try_once(attempt, launch)) != WEFT_OK && !attempt->event) {
        const char *const call = wf_trace_name_call(wf_submission_name(attempt->submission));
        status = run_retry_action(attempt, status);
        wf_trace_name_call(call);
        if (status != WEFT_OK && !wf_give_up_device(attempt, status))
            break;
    }
    return status;
}

/* ---- Entry points */

weft_status wf_submit(wf_queue *queue, const wf_submission *submission, wf_ref *event)
{
    if (WF_UNLIKELY(queue->planner->extension.self) &&
        wf_names_distributed(queue->planner, submission->accesses, submission->count))
        return wf_extension_submit(queue, submission, event);
    return wf_submit_locally(queue, submission, false, event);
}

weft_status wf_submit_locally(wf_queue *queue, const wf_submission *submission, bool is_piece,
                              wf_ref *event)
{
    wf_planner *const planner = queue->planner;
    wf_attempt attempt = {.queue = queue,
                          .submission = submission,
                          .is_prepare_pass = !event,
                          .is_piece = is_piece,
                          .assignments = planner->current.assignments,
                          .demand.is_prepare_pass = !event};
    wf_launch launch; /* It is large, so only a launch fills it in. */
    WF_TRY(check(&attempt, &launch));

    wf_graph_lock(&planner->graph);
    wf_graph_throttle(&planner->graph);
    const weft_status status = try_until_planned(&attempt, &launch);
    if (WF_UNLIKELY(attempt.why))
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
    if (submission->kind == WF_SUBMIT_KERNEL) {
        WF_TRY(wf_launch_check(planner, submission, &launch));
        *size = submission->size;
        return WEFT_OK;
    }

    wf_graph_lock(&planner->graph);
    const weft_status status = resolve(planner, submission);
    if (status == WEFT_OK && submission->kind == WF_SUBMIT_FILL)
        *size = planner->current.slices[0].buffer->type.size;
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

void wf_submission_prefix_message(const wf_submission *submission)
{
    const char *const name = wf_submission_name(submission);
    if (submission->kind == WF_SUBMIT_KERNEL || (submission->task && submission->task->name))
        wf_set_message("%s '%s' was refused: %s", submission->task ? "task" : "kernel", name,
                       wf_message());
    else
        wf_set_message("%s was refused: %s", name, wf_message());
}
