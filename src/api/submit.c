/* The calls that submit work. */
#include "api/handles.h"

#define LARGEST_ARGS ((size_t)1 << 40)

void wf_note_refusal(weft_queue *queue, weft_status status, const weft_access *accesses,
                     size_t count, uint32_t context_id)
{
    weft_context *context = wf_context_with_id(queue ? queue->context_id : context_id);
    for (size_t k = 0; k < count && !queue && !context; k++)
        context = wf_context_with_id(accesses[k].buffer.context_);
    if (!queue && !context)
        context = wf_context_without_queue();
    if (!context)
        return;
    wf_planner *const planner = &context->planner;
    if (!queue && planner->extension.self && context == wf_context_without_queue())
        planner->extension.drop_out(planner->extension.self, status);
    const bool is_recording = queue && atomic_load(&queue->is_recording);
    /* What is only recorded would have written nothing yet. */
    wf_refusal_note(planner, queue ? &queue->lane.report : &planner->report, status, accesses,
                    is_recording ? 0 : count);
    if (!is_recording)
        return;
    wf_graph_lock(&planner->graph);
    if (!queue->recording_refusal)
        queue->recording_refusal = wf_cause_make(&planner->graph.failures, status, 0);
    wf_graph_unlock(&planner->graph);
}

weft_event wf_refuse(weft_queue *queue, const wf_submission *submission, weft_status status)
{
    wf_submission_blame(submission);
    if (status == WEFT_ERR_COMPILE && submission->kind == WF_SUBMIT_KERNEL)
        wf_say("%s\nYour own functions, types and constants must stand in WEFT_COMMON.",
               wf_message());
    const bool is_a_list = submission->accesses && submission->count <= UINT32_MAX;
    wf_note_refusal(queue, status, submission->accesses, is_a_list ? submission->count : 0, 0);
    return (weft_event){status, 0, wf_ticket_issue()};
}

/* `status` is that of the checks so far. */
WF_INLINE weft_event submit(weft_queue *queue, wf_submission *submission, weft_status status)
{
    wf_ref event = 0;
    status = status == WEFT_OK ? wf_queue_check(queue) : status;
    if (WF_RARELY(!queue))
        return wf_refuse(queue, submission, status);
    bool amends = false;
    if (WF_RARELY(atomic_load_explicit(&queue->policy_tag, memory_order_relaxed))) {
        const weft_status verdict = wf_policy_take(queue, &submission->policy);
        submission->priority = submission->policy ? submission->policy->priority : 0;
        status = verdict == WEFT_OK ? status : verdict;
        amends = wf_amendment_take(queue);
    }
    if (status == WEFT_OK && WF_RARELY(amends)) {
        status = wf_amend(queue, submission, &event);
    } else if (status == WEFT_OK && WF_RARELY(atomic_load(&queue->is_recording))) {
        wf_recording one = {0};
        status = wf_queue_record(queue, &one,
                                 wf_recording_add(&one, queue->lane.planner, submission), &event);
    } else if (status == WEFT_OK) {
        if (submission->kind == WF_SUBMIT_TASK)
            event = wf_submit_directly(&queue->lane, submission);
        if (!event)
            status = wf_submit(&queue->lane, submission, &event);
    }
    if (WF_RARELY(status != WEFT_OK))
        return wf_refuse(queue, submission, status);
    return (weft_event){WEFT_OK, queue->context_id, event};
}

static weft_status check_task(const wf_submission *submission, size_t task_size)
{
    const weft_task *const task = submission->task;
    if (!task)
        return wf_invalid("the task is NULL");
    if (task_size != sizeof *task)
        return wf_invalid("it was built with the headers of a newer Weft than this library");
    if (!task->cpu && !task->cuda && !task->hip)
        return wf_invalid("it has no body");
    if (submission->size && !submission->args)
        return wf_invalid("the arguments are NULL, but their size is %zu", submission->size);
    if (submission->size > LARGEST_ARGS)
        return wf_invalid("the arguments' size is %zu, and the limit is 2^40", submission->size);
    if (submission->count > UINT32_MAX)
        return wf_invalid("it has %zu accesses, and the limit is 2^32 - 1", submission->count);
    if (submission->count && !submission->accesses)
        return wf_invalid("the accesses are NULL, but their count is %zu", submission->count);
    return WEFT_OK;
}

weft_event weft_submit_sized(weft_queue *queue, const weft_task *task, size_t task_size,
                             const void *args, size_t size, const weft_access *accesses,
                             size_t count)
{
    wf_submission submission = {WF_SUBMIT_TASK, accesses, count, args, size, task,
                                NULL,           NULL,     0,     NULL, false};
    return submit(queue, &submission, check_task(&submission, task_size));
}

weft_event weft_launch_kernel(weft_queue *queue, const weft_kernel_ *kernel, const weft_box *range,
                              void *args, const weft_buffer *buffers)
{
    weft_access accesses[WF_MAX_PARAMETERS];
    size_t count = 0;
    const char *entry = (const char *)kernel->parameters;
    for (uint32_t k = 0; k < kernel->parameter_count; k++, entry += kernel->parameter_size) {
        const uint32_t role = ((const weft_parameter_ *)(const void *)entry)->role;
        if (role == WEFT_ROLE_VALUE_)
            continue;
        accesses[count] =
            role == WEFT_ROLE_IN_ ? weft_read(buffers[count]) : weft_update(buffers[count]);
        count++;
    }
    return submit(queue,
                  &(wf_submission){WF_SUBMIT_KERNEL, accesses, count, args, kernel->args_size, NULL,
                                   kernel, range, 0, NULL, false},
                  WEFT_OK);
}

weft_event weft_fill(weft_queue *queue, weft_buffer buffer, const void *element)
{
    const weft_access access = weft_write(buffer);
    wf_submission submission = {
        .kind = WF_SUBMIT_FILL, .accesses = &access, .count = 1, .args = element};
    return submit(queue, &submission, element ? WEFT_OK : wf_invalid("the element is NULL"));
}

weft_event weft_copy(weft_queue *queue, weft_buffer to, weft_buffer from)
{
    const weft_access accesses[] = {weft_write(to), weft_read(from)};
    return submit(queue, &(wf_submission){.kind = WF_SUBMIT_COPY, .accesses = accesses, .count = 2},
                  WEFT_OK);
}

static weft_event submit_pattern(weft_queue *queue, wf_pattern pattern, weft_access first,
                                 weft_access second)
{
    const weft_access accesses[] = {first, second};
    wf_submission submission = {.kind = WF_SUBMIT_PATTERN,
                                .accesses = accesses,
                                .count = pattern.kind == WF_SORT ? 1 : 2,
                                .args = &pattern,
                                .size = sizeof pattern};
    return submit(queue, &submission, WEFT_OK);
}

weft_event weft_inclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                               weft_operator how)
{
    return submit_pattern(queue, (wf_pattern){.kind = WF_INCLUSIVE_SCAN, .how = how},
                          weft_write(to), weft_read(from));
}

weft_event weft_exclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                               weft_operator how)
{
    return submit_pattern(queue, (wf_pattern){.kind = WF_EXCLUSIVE_SCAN, .how = how},
                          weft_write(to), weft_read(from));
}

weft_event weft_sort(weft_queue *queue, weft_buffer keys)
{
    return submit_pattern(queue, (wf_pattern){.kind = WF_SORT}, weft_update(keys),
                          (weft_access){0});
}

weft_event weft_sort_by_key(weft_queue *queue, weft_buffer keys, weft_buffer values)
{
    return submit_pattern(queue, (wf_pattern){.kind = WF_SORT_BY_KEY}, weft_update(keys),
                          weft_update(values));
}

weft_event weft_flush(weft_queue *queue, weft_buffer buffer)
{
    const weft_access access = weft_read(buffer);
    return submit(queue, &(wf_submission){.kind = WF_SUBMIT_FLUSH, .accesses = &access, .count = 1},
                  WEFT_OK);
}

weft_event weft_prefetch(weft_queue *queue, weft_buffer buffer)
{
    const weft_access access = weft_read(buffer);
    return submit(queue,
                  &(wf_submission){.kind = WF_SUBMIT_PREFETCH, .accesses = &access, .count = 1},
                  WEFT_OK);
}
