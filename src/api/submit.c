/* The calls that submit work. */
#include <string.h>

#include "api/handles.h"
#include "kernel/counted.h"
#include "plan/launch.h"
#include "plan/pattern/pattern.h"
#include "sequence/sequence.h"
#include "util/aligned.h"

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
    /* A submission that is only recorded would not have written yet, so its buffers are not
     * marked. */
    wf_refusal_note(planner, queue ? &queue->core.report : &planner->report, status, accesses,
                    is_recording ? 0 : count);
    wf_scope_note_refusal(&planner->graph, status);
    if (!is_recording)
        return;
    wf_graph_lock(&planner->graph);
    if (!queue->recording_refusal)
        queue->recording_refusal = wf_cause_make(&planner->graph.failures, status, 0);
    wf_graph_unlock(&planner->graph);
}

weft_event wf_refuse(weft_queue *queue, const wf_submission *submission, weft_status status)
{
    wf_submission_prefix_message(submission);
    const bool is_a_list = submission->accesses && submission->count <= UINT32_MAX;
    wf_note_refusal(queue, status, submission->accesses, is_a_list ? submission->count : 0, 0);
    return (weft_event){status, 0, wf_message_save()};
}

static bool needs_staging(const weft_queue *queue, const wf_submission *submission)
{
    return (submission->kind == WF_SUBMIT_TASK || submission->kind == WF_SUBMIT_PATTERN) &&
           wf_has_skipping_slice(queue->core.planner, submission);
}

/* The common path of all submissions: each amends a graph, is recorded, or goes to the planner.
 * `status` is the result of the caller's own checks. */
WF_INLINE weft_event submit(weft_queue *queue, wf_submission *submission, weft_status status)
{
    wf_ref event = 0;
    status = status == WEFT_OK ? wf_queue_check(queue) : status;
    if (WF_UNLIKELY(!queue))
        return wf_refuse(queue, submission, status);
    bool amends = false;
    if (WF_UNLIKELY(atomic_load_explicit(&queue->policy_tag, memory_order_relaxed))) {
        const weft_status policy_status = wf_policy_take(queue, &submission->policy);
        submission->priority = submission->policy ? submission->policy->priority : 0;
        status = policy_status == WEFT_OK ? status : policy_status;
        amends = wf_amendment_take(queue);
    }
    if (status == WEFT_OK && WF_UNLIKELY(amends)) {
        status = needs_staging(queue, submission)
                     ? wf_invalid("a slice of it skips elements, so it cannot amend a graph")
                     : wf_amend(queue, submission, &event);
    } else if (status == WEFT_OK && WF_UNLIKELY(atomic_load(&queue->is_recording))) {
        wf_recording one = {0};
        status =
            needs_staging(queue, submission)
                ? wf_submit_staged(queue, submission, &event)
                : wf_queue_record(queue, &one,
                                  wf_recording_add(&one, queue->core.planner, submission), &event);
    } else if (status == WEFT_OK) {
        status = wf_check_against_recordings(queue->core.planner, submission);
        if (status == WEFT_OK && submission->kind == WF_SUBMIT_TASK)
            event = WF_UNLIKELY(wf_inside_task()) ? wf_submit_lightweight(&queue->core, submission)
                                                  : wf_submit_fast_path(&queue->core, submission);
        if (status == WEFT_OK && !event)
            status = needs_staging(queue, submission) ? wf_submit_staged(queue, submission, &event)
                                                      : wf_submit(&queue->core, submission, &event);
    }
    if (WF_UNLIKELY(status != WEFT_OK))
        return wf_refuse(queue, submission, status);
    return (weft_event){WEFT_OK, queue->context_id, event};
}

static weft_status check_task(const wf_submission *submission)
{
    const weft_task *const task = submission->task;
    if (!task)
        return wf_invalid("the task is NULL");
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

weft_event weft_submit_list(weft_queue *queue, const weft_task *task, const void *args, size_t size,
                            const weft_access *accesses, size_t count)
{
    wf_submission submission = {WF_SUBMIT_TASK, accesses, count, args,  size, task, NULL, NULL, 0,
                                NULL,           false,    false, false, 0,    0};
    return submit(queue, &submission, check_task(&submission));
}

/* A faulty kernel has no wf_kernel, so this makes one with only the name that the message needs. */
static __attribute__((noinline)) weft_event
refuse_kernel(weft_queue *queue, wf_submission submission, const char *name, weft_status status)
{
    const wf_kernel named = {.name = name};
    submission.kernel = &named;
    return submit(queue, &submission, status);
}

static weft_status check_count(wf_planner *planner, const weft_buffer *count, weft_type *type)
{
    wf_slice slice;
    WF_TRY(wf_planner_resolve(planner, count, &slice));
    WF_TRY(wf_check_count(&slice, "count"));
    *type = slice.buffer->type;
    return wf_check_vector(&slice);
}

/* The launch is first checked without its count, since every iteration of the range may run. That
 * check replaces the kernel, and overwrites nothing that the counted launch needs. */
static weft_status make_counted(weft_queue *queue, wf_submission *submission, weft_buffer count,
                                void **args)
{
    WF_TRY(wf_queue_check(queue));
    wf_planner *const planner = queue->core.planner;
    wf_submission whole = *submission;
    weft_type type = {0};
    wf_graph_lock(&planner->graph);
    const weft_status status = check_count(planner, &count, &type);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    if (wf_names_distributed(planner, whole.accesses, whole.count))
        return wf_invalid("a launch on distributed buffers cannot follow weft_up_to");
    WF_TRY(wf_submission_check(planner, &whole, &(size_t){0}));
    const wf_kernel *counted = NULL;
    WF_TRY(wf_kernel_counted(submission->kernel, &type, &counted));
    *args = wf_aligned_alloc((size_t)wf_max((int64_t)counted->args_alignment, alignof(max_align_t)),
                             wf_launch_room(counted));
    WF_TRY(wf_check_allocated(*args));
    memset(*args, 0, wf_launch_room(counted));
    submission->args = memcpy(*args, submission->args, submission->size);
    submission->size = counted->written->args_size;
    submission->kernel = counted;
    submission->count++;
    return WEFT_OK;
}

/* The submission's accesses are followed by that of the count. */
static __attribute__((noinline)) weft_event launch_counted(weft_queue *queue,
                                                           wf_submission submission)
{
    void *args = NULL;
    const weft_status status =
        make_counted(queue, &submission, submission.accesses[submission.count].buffer, &args);
    const weft_event event = submit(queue, &submission, status);
    wf_aligned_free(args);
    return event;
}

weft_event weft_launch_kernel(weft_queue *queue, const weft_kernel_ *kernel, const weft_box *range,
                              void *args, const weft_buffer *buffers)
{
    weft_access accesses[WF_MAX_PARAMETERS + 1];
    wf_submission submission = {WF_SUBMIT_KERNEL,
                                accesses,
                                0,
                                args,
                                kernel->args_size,
                                NULL,
                                NULL,
                                range,
                                0,
                                NULL,
                                false,
                                false,
                                false,
                                0,
                                0};
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const uint32_t role = kernel->parameters[k].role;
        if (role == WEFT_ROLE_VALUE_)
            continue;
        const weft_buffer buffer = buffers[submission.count];
        accesses[submission.count++] =
            role == WEFT_ROLE_IN_ ? weft_read(buffer) : weft_update(buffer);
    }
    const weft_status status = wf_kernel_get(kernel, &submission.kernel);
    accesses[submission.count].mode = WEFT_READ;
    const bool is_counted =
        queue && WF_UNLIKELY(atomic_load_explicit(&queue->policy_tag, memory_order_relaxed)) &&
        wf_count_take(queue, &accesses[submission.count].buffer);
    if (status != WEFT_OK)
        return refuse_kernel(queue, submission, kernel->name, status);
    return is_counted ? launch_counted(queue, submission) : submit(queue, &submission, WEFT_OK);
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

static weft_event submit_compaction(weft_queue *queue, wf_pattern pattern, weft_buffer to,
                                    weft_buffer count, weft_buffer from, weft_buffer flags)
{
    weft_access accesses[] = {[WF_COMPACT_TO] = weft_update(to),
                              [WF_COMPACT_FROM] = weft_read(from),
                              [WF_COMPACT_FLAGS] = weft_read(flags),
                              [WF_COMPACT_TOTAL] = weft_write(count),
                              [WF_COMPACT_LIMIT] = {.mode = WEFT_READ}};
    const bool has_limit = wf_count_take(queue, &accesses[WF_COMPACT_LIMIT].buffer);
    if (pattern.kind == WF_PARTITION && !has_limit)
        accesses[WF_COMPACT_TO].mode = WEFT_WRITE;
    wf_submission submission = {.kind = WF_SUBMIT_PATTERN,
                                .accesses = accesses,
                                .count = WF_COMPACT_LIMIT + (size_t)has_limit,
                                .args = &pattern,
                                .size = sizeof pattern};
    return submit(queue, &submission, WEFT_OK);
}

weft_event weft_compact(weft_queue *queue, weft_buffer to, weft_buffer count, weft_buffer from,
                        weft_buffer flags)
{
    return submit_compaction(queue, (wf_pattern){.kind = WF_COMPACT}, to, count, from, flags);
}

weft_event weft_partition(weft_queue *queue, weft_buffer to, weft_buffer count, weft_buffer from,
                          weft_buffer flags)
{
    return submit_compaction(queue, (wf_pattern){.kind = WF_PARTITION}, to, count, from, flags);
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
