/* Working with other GPU libraries: their state for each stream, and ordering against user
 * streams. */
#include <stdlib.h>

#include "api/handles.h"
#include "util/clock.h"

static weft_status find_state(const weft_frame *frame, const weft_state *kind, void **value)
{
    if (!frame || !frame->states_)
        return wf_invalid("the frame is not one that a body received");
    if (!kind || !kind->create)
        return wf_invalid("the kind of state is NULL, or has no create function");
    return wf_states_get(frame->states_, kind, frame->stream, value);
}

void *weft_stream_state(const weft_frame *frame, const weft_state *kind)
{
    void *value = NULL;
    (void)wf_prefix_message(__func__, find_state(frame, kind, &value));
    return value;
}

/* Leaves *gpu alone if the queue's device is not a real GPU, and so has no user streams. */
static weft_status check_stream(const weft_queue *queue, const void *stream, wf_gpu **gpu)
{
    const wf_queue *const core = &queue->core;
    const wf_devices *const devices = &core->planner->devices;
    if (atomic_load(&queue->is_recording))
        return wf_invalid("an order against a stream cannot be recorded");
    if (core->choices.count != 1)
        return wf_invalid("the queue must have one device, and has %s", queue->device);
    if (wf_device_is_real_gpu(&devices->list[core->choices.of[0]]))
        *gpu = wf_devices_gpu(devices, core->choices.of[0]);
    else if (stream)
        return wf_invalid("%s has no streams, so the stream must be NULL", queue->device);
    return WEFT_OK;
}

/* Each buffer must wrap row-major memory of the queue's device. Any other buffer would keep its
 * contents in a place that the user's stream did not write. */
static weft_status check_written(const weft_queue *queue, const wf_submission *submission)
{
    wf_planner *const planner = queue->core.planner;
    weft_status status = WEFT_OK;
    wf_graph_lock(&planner->graph);
    for (size_t k = 0; k < submission->count && status == WEFT_OK; k++) {
        wf_slice slice;
        status = wf_planner_resolve(planner, &submission->accesses[k].buffer, &slice);
        if (status == WEFT_OK && (!wf_buffer_lives_on(slice.buffer, queue->core.choices.of[0]) ||
                                  slice.buffer->home->order))
            status = wf_invalid("buffer '%s' does not wrap row-major memory of %s",
                                slice.buffer->name, queue->device);
    }
    wf_graph_unlock(&planner->graph);
    return status;
}

static weft_status submit_wait(weft_queue *queue, void *stream, wf_submission submission,
                               wf_ref *event)
{
    wf_gpu *gpu = NULL;
    WF_TRY(check_stream(queue, stream, &gpu));
    WF_TRY(check_written(queue, &submission));
    WF_TRY(wf_check_against_recordings(queue->core.planner, &submission));
    if (!gpu)
        return wf_submit(&queue->core, &submission, event);

    wf_user_stream_mark mark;
    WF_TRY(wf_gpu_mark_user_stream(gpu, stream, &mark));
    submission.args = &mark;
    submission.size = sizeof mark;
    const weft_status status = wf_submit(&queue->core, &submission, event);
    if (status == WEFT_OK)
        return wf_queue_follow(&queue->core, *event);
    wf_user_stream_mark_drop(&mark);
    return status;
}

static weft_status list_writes(const weft_buffer *written, size_t count, weft_access **accesses)
{
    if (!count)
        return WEFT_OK;
    if (!written)
        return wf_invalid("the written buffers are NULL, but their count is %zu", count);
    *accesses = calloc(count, sizeof **accesses);
    if (!*accesses)
        return wf_no_memory();
    for (size_t k = 0; k < count; k++)
        (*accesses)[k] = weft_write(written[k]);
    return WEFT_OK;
}

weft_event weft_queue_after_stream(weft_queue *queue, void *stream, const weft_buffer *written,
                                   size_t count)
{
    static const weft_task task = {.name = "weft_queue_after_stream",
                                   .cpu = wf_user_stream_mark_await,
                                   .cuda = wf_user_stream_mark_await,
                                   .hip = wf_user_stream_mark_await};
    wf_submission submission = {.kind = WF_SUBMIT_TASK, .task = &task};
    weft_access *accesses = NULL;
    weft_status status = wf_queue_check(queue);
    const bool amends = status == WEFT_OK && wf_amendment_take(queue);
    status = status == WEFT_OK ? wf_policy_take(queue, &submission.policy) : status;
    if (amends)
        status = wf_invalid("an order against a stream cannot amend a graph");
    /* A refusal needs the list too, to mark the buffers and to find their context. */
    const weft_status listed = list_writes(written, count, &accesses);
    status = listed == WEFT_OK ? status : listed;
    submission.priority = submission.policy ? submission.policy->priority : 0;
    submission.accesses = accesses;
    submission.count = accesses ? count : 0;
    wf_ref id = 0;
    status = status == WEFT_OK ? submit_wait(queue, stream, submission, &id) : status;
    const weft_event event = status == WEFT_OK ? (weft_event){WEFT_OK, queue->context_id, id}
                                               : wf_refuse(queue, &submission, status);
    free(accesses);
    return event;
}

/* Makes the user's stream wait for the event. If the device cannot do that, this thread waits
 * instead. */
static weft_status hold_stream(weft_queue *queue, void *stream, weft_event event,
                               wf_planner **planner)
{
    wf_gpu *gpu = NULL;
    WF_TRY(wf_check_may_block());
    WF_TRY(wf_queue_check(queue));
    WF_TRY(check_stream(queue, stream, &gpu));
    WF_TRY(wf_event_look_up(event, planner));
    if (!*planner)
        return WEFT_OK;
    if (*planner != queue->core.planner)
        return wf_invalid("the event belongs to another context");

    wf_graph *const graph = &(*planner)->graph;
    wf_refs node = {.count = 1, .few = {event.id_}};
    wf_graph_lock(graph);
    const weft_status status = wf_check_not_held_up(*planner, &node);
    wf_graph_unlock(graph);
    WF_TRY(status);
    const wf_mark mark = wf_graph_wait_for_issue(graph, event.id_);
    if (gpu && mark && wf_mark_device(mark) == queue->core.choices.of[0])
        return wf_gpu_hold_user_stream(gpu, stream, mark);
    wf_graph_wait(graph, event.id_, WF_FOREVER);
    return WEFT_OK;
}

/* If the requested order cannot be kept, that must not go unnoticed. So the queue's next wait
 * reports the refusal too. */
weft_status weft_stream_after_event(weft_queue *queue, void *stream, weft_event event)
{
    wf_planner *planner = NULL;
    const weft_status status =
        wf_prefix_message(__func__, hold_stream(queue, stream, event, &planner));
    if (status == WEFT_OK)
        return wf_event_outcome(event, planner);
    if (status != WEFT_ERR_DEADLOCK)
        wf_note_refusal(queue, status, NULL, 0, event.context_);
    return status;
}
