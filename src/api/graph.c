/* Recording, replaying and amending graphs. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/handles.h"

/* The request that weft_amend left for this thread's next submission. */
static _Thread_local struct {
    uint64_t tag; /* of the queue, or 0 */
    weft_graph *graph;
    weft_event recorded;
    bool drops_another; /* it replaced an earlier request that no submission had used */
} pending;

weft_status weft_record_begin(weft_queue *queue)
{
    WF_TRY(wf_prefix_message(__func__, wf_queue_check(queue)));
    wf_planner *const planner = queue->core.planner;
    wf_graph_lock(&planner->graph);
    const weft_status status = atomic_load(&queue->is_recording)
                                   ? wf_invalid("the queue is already recording")
                                   : wf_capture_begin(planner, &queue->capture);
    if (status == WEFT_OK)
        atomic_store(&queue->is_recording, true);
    wf_graph_unlock(&planner->graph);
    return wf_prefix_message(__func__, status);
}

weft_status wf_queue_end_recording(weft_queue *queue, wf_recording *recording)
{
    wf_planner *const planner = queue->core.planner;
    wf_graph_lock(&planner->graph);
    const bool was_recording = atomic_exchange(&queue->is_recording, false);
    weft_status status =
        was_recording ? wf_recording_finish(&queue->recording, planner, &queue->capture) : WEFT_OK;
    if (queue->recording_refusal && status == WEFT_OK && recording)
        status = wf_cause_to_message(queue->recording_refusal);
    wf_recording taken = queue->recording;
    queue->recording_refusal = NULL;
    queue->recording = (wf_recording){0};
    wf_graph_unlock(&planner->graph);
    if (status == WEFT_OK && recording)
        *recording = taken;
    else
        wf_recording_free(&taken, planner);
    return was_recording || !recording ? status : wf_invalid("the queue is not recording");
}

weft_graph *wf_graph_new(weft_context *context)
{
    weft_graph *const graph = calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->context_id = context->planner.id;
    wf_replayable_init(&graph->replayable, &context->replays, &context->planner);
    wf_graph_lock(&context->planner.graph);
    graph->next = context->graphs;
    graph->link = &context->graphs;
    if (graph->next)
        graph->next->link = &graph->next;
    context->graphs = graph;
    wf_graph_unlock(&context->planner.graph);
    return graph;
}

weft_graph *weft_record_end(weft_queue *queue)
{
    if (wf_prefix_message(__func__, wf_queue_check(queue)) != WEFT_OK)
        return wf_null_handle(WF_GRAPH_HANDLE, NULL);
    weft_context *const context = wf_context_with_id(queue->context_id);
    weft_graph *const graph = wf_graph_new(context);
    weft_status status = wf_queue_end_recording(queue, graph ? &graph->replayable.recording : NULL);
    status = graph ? status : wf_no_memory();
    if (wf_prefix_message(__func__, status) != WEFT_OK) {
        weft_graph_destroy(graph);
        return wf_null_handle(WF_GRAPH_HANDLE, context);
    }
    graph->device = queue->core.choices.of[0];
    return graph;
}

void wf_graph_leave(weft_graph *graph)
{
    const bool is_destroyed = !graph->context_id;
    if (!wf_replayable_leave(&graph->replayable) || !is_destroyed)
        return;
    wf_replayable_free(&graph->replayable);
    wf_graph_origin_free(graph->origin);
    free(graph);
}

void weft_graph_destroy(weft_graph *graph)
{
    weft_context *const context = graph ? wf_context_with_id(graph->context_id) : NULL;
    if (!context)
        return;
    wf_replayable_enter(&graph->replayable);
    wf_graph_lock(&context->planner.graph);
    *graph->link = graph->next;
    if (graph->next)
        graph->next->link = graph->link;
    wf_graph_unlock(&context->planner.graph);
    graph->context_id = 0;
    wf_graph_leave(graph);
}

static weft_status check_pair(const weft_queue *queue, const weft_graph *graph)
{
    WF_TRY(wf_graph_check(graph));
    return graph && graph->context_id == queue->context_id
               ? WEFT_OK
               : wf_invalid("the graph belongs to another context");
}

weft_queue *weft_amend(weft_queue *queue, weft_graph *graph, weft_event recorded)
{
    pending.drops_another = pending.tag != 0;
    pending.tag = queue ? wf_queue_tag(queue) : 0;
    pending.graph = graph;
    pending.recorded = recorded;
    return queue;
}

bool wf_amendment_take(const weft_queue *queue)
{
    const bool is_pending = pending.tag && pending.tag == atomic_load(&queue->policy_tag);
    pending.tag = is_pending ? 0 : pending.tag;
    return is_pending;
}

weft_status wf_amend(const weft_queue *queue, const wf_submission *submission, wf_ref *event)
{
    weft_graph *const graph = pending.graph;
    WF_TRY(check_pair(queue, graph));
    if (pending.drops_another)
        return wf_invalid("weft_amend was called twice with no submission in between: submit right "
                          "after each");
    *event = pending.recorded.id_;
    if (pending.recorded.status != WEFT_OK || pending.recorded.context_ != queue->context_id ||
        !(*event & WF_RECORDED_EVENT))
        return wf_invalid("the event to amend is not that of a recorded submission");
    wf_replayable_enter(&graph->replayable);
    const uint64_t id = *event & ~WF_RECORDED_EVENT;
    const weft_status status = graph->origin
                                   ? wf_amend_derived(graph, id, submission)
                                   : wf_replayable_amend(&graph->replayable, id, submission);
    wf_graph_leave(graph);
    return status;
}

weft_status wf_queue_record(weft_queue *queue, wf_recording *more, weft_status status,
                            wf_ref *event)
{
    wf_planner *const planner = queue->core.planner;
    for (uint32_t k = 0; k < more->count && status == WEFT_OK; k++)
        status =
            wf_recorded_boxes_add(&queue->capture.boxes, planner, &more->entries[k]->submission);
    wf_graph_lock(&planner->graph);
    if (status == WEFT_OK && !atomic_load(&queue->is_recording))
        status = wf_invalid("another thread ended the recording meanwhile");
    if (status == WEFT_OK)
        status = wf_recording_append(&queue->recording, planner, &queue->capture, more);
    queue->capture.boxes.has_refused &= status != WEFT_OK;
    *event = WF_RECORDED_EVENT | planner->graph.serial;
    wf_graph_unlock(&planner->graph);
    wf_recording_free(more, planner);
    return status;
}

/* A replay on a queue that is recording copies the graph's submissions into that recording. */
static weft_status record_replay(weft_queue *queue, const weft_graph *graph,
                                 const weft_policy *policy, int64_t times, wf_ref *event)
{
    if (policy->after_count)
        return wf_invalid("a replay that is recorded cannot wait for events");
    const wf_recording *const original = &graph->replayable.recording;
    if (original->count && times > WF_MAX_RECORDED / original->count)
        return wf_invalid("a recording holds at most %d submissions", WF_MAX_RECORDED);
    wf_recording copy = {0};
    weft_status status = WEFT_OK;
    for (int64_t k = 0; k < times && original->count && status == WEFT_OK; k++)
        status = wf_recording_copy(&copy, queue->core.planner, original, policy->priority);
    status = wf_queue_record(queue, &copy, status, event);
    *event = WF_RECORDED_EVENT; /* it names no single submission, so it cannot be amended */
    return status;
}

static weft_status check_against_recordings(wf_planner *planner, const wf_recording *replayed)
{
    for (uint32_t k = 0; k < replayed->count; k++) {
        const wf_submission *const submission = &replayed->entries[k]->submission;
        const weft_status status = wf_check_against_recordings(planner, submission);
        if (status != WEFT_OK)
            wf_submission_prefix_message(submission);
        WF_TRY(status);
    }
    return WEFT_OK;
}

/* `given` is the caller's handle. `graph` is the same graph, with its lock held, or NULL if the
 * handle is not valid. */
static weft_status replay(weft_queue *queue, weft_graph *given, weft_graph *graph, int64_t times,
                          wf_ref *event)
{
    WF_TRY(wf_queue_check(queue));
    const bool amends = wf_amendment_take(queue);
    const weft_policy *taken = NULL;
    WF_TRY(wf_policy_take(queue, &taken));
    const weft_policy policy = taken ? *taken : (weft_policy){0};
    WF_TRY(check_pair(queue, given));
    if (amends)
        return wf_invalid("a replay cannot amend a graph");
    if (times < 0)
        return wf_invalid("the number of times is %" PRId64 ", and cannot be negative", times);
    if (atomic_load(&queue->is_recording))
        return record_replay(queue, graph, &policy, times, event);
    if (times > 0 && WF_UNLIKELY(atomic_load(&wf_open_recordings)))
        WF_TRY(check_against_recordings(queue->core.planner, &graph->replayable.recording));
    return wf_replay(&graph->replayable, &queue->core, &policy, times, event);
}

static weft_event replay_or_refuse(const char *function, weft_queue *queue, weft_graph *given,
                                   int64_t times)
{
    const uint32_t context_id = given ? given->context_id : 0;
    weft_graph *const graph = wf_context_with_id(context_id) ? given : NULL;
    if (graph)
        wf_replayable_enter(&graph->replayable);
    wf_ref event = 0;
    const weft_status status =
        wf_prefix_message(function, replay(queue, given, graph, times, &event));
    if (status != WEFT_OK)
        wf_note_refusal(queue, status, NULL, 0, context_id);
    for (uint32_t k = 0; status != WEFT_OK && graph && k < graph->replayable.recording.count; k++) {
        const wf_submission *const submission = &graph->replayable.recording.entries[k]->submission;
        wf_note_refusal(queue, status, submission->accesses, submission->count, context_id);
    }
    if (graph)
        wf_graph_leave(graph);
    return status == WEFT_OK ? (weft_event){WEFT_OK, context_id, event}
                             : (weft_event){status, 0, wf_message_save()};
}

weft_event weft_replay(weft_queue *queue, weft_graph *graph)
{
    return replay_or_refuse(__func__, queue, graph, 1);
}

weft_event weft_replay_times(weft_queue *queue, weft_graph *graph, int64_t times)
{
    return replay_or_refuse(__func__, queue, graph, times);
}

weft_status weft_graph_write_dot(weft_graph *graph, weft_queue *queue, const char *path)
{
    WF_TRY(wf_prefix_message(__func__, wf_queue_check(queue)));
    WF_TRY(wf_prefix_message(__func__, check_pair(queue, graph)));
    if (!path)
        return wf_invalid("%s: the path is NULL", __func__);
    wf_replayable_enter(&graph->replayable);
    const weft_status status = wf_replayable_write_dot(&graph->replayable, &queue->core, path);
    wf_graph_leave(graph);
    return wf_prefix_message(__func__, status);
}
