/* Recording, replaying and amending. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/handles.h"

/* What weft_amend left for the thread's next submission. */
static _Thread_local struct {
    uint64_t tag; /* of the queue, or 0 */
    weft_graph *graph;
    weft_event recorded;
} pending;

weft_status weft_record_begin(weft_queue *queue)
{
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    wf_planner *const planner = queue->lane.planner;
    wf_graph_lock(&planner->graph);
    const weft_status status = atomic_load(&queue->is_recording)
                                   ? wf_invalid("the queue is already recording")
                                   : wf_draft_begin(planner, &queue->draft);
    if (status == WEFT_OK)
        atomic_store(&queue->is_recording, true);
    wf_graph_unlock(&planner->graph);
    return wf_blame(__func__, status);
}

weft_status wf_queue_end_recording(weft_queue *queue, wf_recording *recording)
{
    wf_planner *const planner = queue->lane.planner;
    wf_graph_lock(&planner->graph);
    const bool was_recording = atomic_exchange(&queue->is_recording, false);
    weft_status status =
        was_recording ? wf_recording_finish(&queue->recording, planner, &queue->draft) : WEFT_OK;
    if (queue->recording_refusal && status == WEFT_OK && recording)
        status = wf_cause_tell(queue->recording_refusal);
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

weft_graph *weft_record_end(weft_queue *queue)
{
    if (wf_blame(__func__, wf_queue_check(queue)) != WEFT_OK)
        return wf_null_handle(WF_GRAPH_HANDLE, NULL);
    weft_context *const context = wf_context_with_id(queue->context_id);
    weft_graph *const graph = calloc(1, sizeof *graph);
    wf_recording recording = {0};
    weft_status status = wf_queue_end_recording(queue, graph ? &recording : NULL);
    status = graph ? status : wf_no_memory();
    if (wf_blame(__func__, status) != WEFT_OK) {
        free(graph);
        return wf_null_handle(WF_GRAPH_HANDLE, context);
    }
    graph->context_id = queue->context_id;
    wf_replayable_init(&graph->own, &context->replays, &context->planner);
    graph->own.recording = recording;
    wf_graph_lock(&context->planner.graph);
    graph->next = context->graphs;
    graph->link = &context->graphs;
    if (graph->next)
        graph->next->link = &graph->next;
    context->graphs = graph;
    wf_graph_unlock(&context->planner.graph);
    return graph;
}

/* A body that the call ran may have destroyed the graph. */
static void leave(weft_graph *graph)
{
    const bool is_destroyed = !graph->context_id;
    if (!wf_replayable_leave(&graph->own) || !is_destroyed)
        return;
    wf_replayable_free(&graph->own);
    free(graph);
}

void weft_graph_destroy(weft_graph *graph)
{
    weft_context *const context = graph ? wf_context_with_id(graph->context_id) : NULL;
    if (!context)
        return;
    wf_replayable_enter(&graph->own);
    wf_graph_lock(&context->planner.graph);
    *graph->link = graph->next;
    if (graph->next)
        graph->next->link = graph->link;
    wf_graph_unlock(&context->planner.graph);
    graph->context_id = 0;
    leave(graph);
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
    *event = pending.recorded.id_;
    if (pending.recorded.status != WEFT_OK || pending.recorded.context_ != queue->context_id ||
        !(*event & WF_RECORDED_EVENT))
        return wf_invalid("the event to amend is not that of a recorded submission");
    wf_replayable_enter(&graph->own);
    const weft_status status =
        wf_replayable_amend(&graph->own, *event & ~WF_RECORDED_EVENT, submission);
    leave(graph);
    return status;
}

weft_status wf_queue_record(weft_queue *queue, wf_recording *more, weft_status status,
                            wf_ref *event)
{
    wf_planner *const planner = queue->lane.planner;
    wf_graph_lock(&planner->graph);
    if (status == WEFT_OK && !atomic_load(&queue->is_recording))
        status = wf_invalid("another thread ended the recording meanwhile");
    if (status == WEFT_OK)
        status = wf_recording_append(&queue->recording, planner, &queue->draft, more);
    *event = WF_RECORDED_EVENT | planner->graph.serial;
    wf_graph_unlock(&planner->graph);
    wf_recording_free(more, planner);
    return status;
}

static weft_status record_replay(weft_queue *queue, const weft_graph *graph,
                                 const weft_policy *policy, int64_t times, wf_ref *event)
{
    if (policy->after_count)
        return wf_invalid("a replay that is recorded cannot wait for events");
    const wf_recording *const original = &graph->own.recording;
    if (original->count && times > WF_MOST_RECORDED / original->count)
        return wf_invalid("a recording holds at most %d submissions", WF_MOST_RECORDED);
    wf_recording copy = {0};
    weft_status status = WEFT_OK;
    for (int64_t k = 0; k < times && original->count && status == WEFT_OK; k++)
        status = wf_recording_copy(&copy, queue->lane.planner, original, policy->priority);
    status = wf_queue_record(queue, &copy, status, event);
    *event = WF_RECORDED_EVENT; /* it is no one submission, and cannot be amended */
    return status;
}

/* `graph` is NULL unless it is alive, and then has been entered. */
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
    return atomic_load(&queue->is_recording)
               ? record_replay(queue, graph, &policy, times, event)
               : wf_replay(&graph->own, &queue->lane, &policy, times, event);
}

static weft_event replay_or_refuse(const char *function, weft_queue *queue, weft_graph *given,
                                   int64_t times)
{
    const uint32_t context_id = given ? given->context_id : 0;
    weft_graph *const graph = wf_context_with_id(context_id) ? given : NULL;
    if (graph)
        wf_replayable_enter(&graph->own);
    wf_ref event = 0;
    const weft_status status = wf_blame(function, replay(queue, given, graph, times, &event));
    if (status != WEFT_OK)
        wf_note_refusal(queue, status, NULL, 0, context_id);
    for (uint32_t k = 0; status != WEFT_OK && graph && k < graph->own.recording.count; k++) {
        const wf_submission *const submission = &graph->own.recording.entries[k]->submission;
        wf_note_refusal(queue, status, submission->accesses, submission->count, context_id);
    }
    if (graph)
        leave(graph);
    return status == WEFT_OK ? (weft_event){WEFT_OK, context_id, event}
                             : (weft_event){status, 0, wf_ticket_issue()};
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
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    WF_TRY(wf_blame(__func__, check_pair(queue, graph)));
    if (!path)
        return wf_invalid("%s: the path is NULL", __func__);
    wf_replayable_enter(&graph->own);
    const weft_status status = wf_replayable_write_dot(&graph->own, &queue->lane, path);
    leave(graph);
    return wf_blame(__func__, status);
}
