#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/handles.h"
#include "graph/cancel.h"
#include "util/clock.h"

static weft_status create(weft_context *context, const char *device, unsigned flags,
                          weft_queue **created)
{
    if (flags & ~WEFT_IN_ORDER)
        return wf_invalid("the flags 0x%x are unknown: use 0 or WEFT_IN_ORDER", flags);
    wf_planner *const planner = &context->planner;
    wf_device_set choices;
    WF_TRY(wf_devices_get(&planner->devices, device, &choices));
    const size_t name_size = (size_t)choices.count * sizeof planner->devices.list[0].name;
    weft_queue *const queue = calloc(1, sizeof *queue + name_size);
    if (!queue)
        return wf_no_memory();
    queue->context_id = planner->id;
    queue->lane = wf_lane_make(planner, &choices, flags & WEFT_IN_ORDER);
    for (size_t k = 0, length = 0; k < (size_t)choices.count; k++)
        length += (size_t)snprintf(queue->device + length, name_size - length, "%s%s", k ? "+" : "",
                                   wf_devices_name(&planner->devices, &choices, (int32_t)k));
    wf_graph_lock(&planner->graph);
    queue->next = context->queues;
    context->queues = queue;
    wf_graph_unlock(&planner->graph);
    *created = queue;
    return WEFT_OK;
}

weft_queue *weft_queue_create(weft_context *context, const char *device, unsigned flags)
{
    weft_queue *queue = NULL;
    if (wf_blame(__func__, wf_context_check(context)) != WEFT_OK)
        return wf_null_handle(WF_QUEUE_HANDLE, NULL);
    if (wf_blame(__func__, create(context, device, flags, &queue)) != WEFT_OK)
        return wf_null_handle(WF_QUEUE_HANDLE, context);
    return queue;
}

void wf_queue_free(weft_queue *queue)
{
    (void)wf_queue_end_recording(queue, NULL);
    wf_refs_free(&queue->lane.pending);
    wf_refs_free(&queue->lane.nested);
    free(queue);
}

static weft_status find_deadline(double seconds, int64_t *deadline)
{
    const double longest = 1e9; /* over 30 years, and far from an overflow */
    if (isnan(seconds))
        return wf_invalid("the time limit is not a number");
    *deadline = seconds >= longest ? WF_FOREVER
                                   : wf_now() + (int64_t)ceil(fmax(seconds, 0) * (double)WF_SECOND);
    return WEFT_OK;
}

static weft_status wait_for(weft_queue *queue, double seconds)
{
    int64_t deadline = 0;
    WF_TRY(wf_queue_check(queue));
    WF_TRY(find_deadline(seconds, &deadline));
    return wf_wait_for_lane(&queue->lane, deadline);
}

static weft_status report(weft_queue *queue)
{
    return wf_cause_tell(wf_refusals_report(queue->lane.planner, &queue->lane.report).cause);
}

weft_status weft_wait(weft_queue *queue)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_blame(__func__, wait_for(queue, INFINITY)));
    return report(queue);
}

weft_status weft_wait_for(weft_queue *queue, double seconds)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_blame(__func__, wait_for(queue, seconds)));
    return report(queue);
}

weft_status weft_queue_cancel(weft_queue *queue)
{
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    wf_graph *const graph = &queue->lane.planner->graph;
    wf_graph_lock(graph);
    wf_graph_cancel(graph, &queue->lane.report);
    wf_graph_unlock(graph);
    return WEFT_OK;
}

weft_status weft_queue_destroy(weft_queue *queue)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_blame(__func__, wait_for(queue, INFINITY)));
    const weft_status status = report(queue);
    weft_context *const context = wf_context_with_id(queue->context_id);
    wf_graph_lock(&context->planner.graph);
    weft_queue **link = &context->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    wf_graph_unlock(&context->planner.graph);
    wf_queue_free(queue);
    return status;
}

const char *weft_queue_device(weft_queue *queue)
{
    if (wf_blame(__func__, wf_queue_check(queue)) != WEFT_OK)
        return NULL;
    return queue->device;
}

weft_status wf_event_look_up(weft_event event, wf_planner **planner)
{
    if (event.status != WEFT_OK || (!event.context_ && !event.id_))
        return WEFT_OK;
    weft_context *const context = wf_context_with_id(event.context_);
    if (!context)
        return wf_invalid("the event's context was closed, or stayed with the parent of a fork");
    if (event.id_ & WF_RECORDED_EVENT)
        return wf_invalid("the event was recorded, not run: use the event of a replay");
    wf_graph_lock(&context->planner.graph);
    const bool known = wf_graph_knows(&context->planner.graph, event.id_);
    wf_graph_unlock(&context->planner.graph);
    if (!known)
        return wf_invalid("the event is none that Weft gave out");
    *planner = &context->planner;
    return WEFT_OK;
}

weft_status wf_event_outcome(weft_event event, wf_planner *planner)
{
    if (planner)
        return wf_cause_tell(wf_failure_of(&planner->graph.failures, event.id_));
    if (event.status != WEFT_OK)
        wf_ticket_recall(event.id_);
    return event.status;
}

static weft_status await(weft_event event, double seconds, wf_planner **planner)
{
    int64_t deadline = 0;
    wf_trace_name_call("weft_event_wait");
    WF_TRY(find_deadline(seconds, &deadline));
    WF_TRY(wf_check_may_block());
    WF_TRY(wf_event_look_up(event, planner));
    if (!*planner)
        return WEFT_OK;
    wf_refs node = {.count = 1, .few = {event.id_}};
    wf_graph_lock(&(*planner)->graph);
    return wf_wait_unlocking(*planner, &node, deadline);
}

weft_status weft_event_wait(weft_event event)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_blame(__func__, await(event, INFINITY, &planner)));
    return wf_event_outcome(event, planner);
}

weft_status weft_event_wait_for(weft_event event, double seconds)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_blame(__func__, await(event, seconds, &planner)));
    return wf_event_outcome(event, planner);
}

weft_status weft_event_code(weft_event event, int *code)
{
    if (!code)
        return wf_invalid("%s: the pointer for the code is NULL", __func__);
    wf_planner *planner = NULL;
    *code = 0;
    WF_TRY(wf_blame(__func__, await(event, INFINITY, &planner)));
    const wf_cause *const cause =
        planner ? wf_failure_of(&planner->graph.failures, event.id_) : NULL;
    *code = cause ? cause->code : 0;
    return wf_event_outcome(event, planner);
}

weft_status weft_event_query(weft_event event, bool *done)
{
    if (!done)
        return wf_invalid("%s: the pointer for the answer is NULL", __func__);
    wf_planner *planner = NULL;
    *done = true; /* so that a loop on a bad event ends */
    WF_TRY(wf_blame(__func__, wf_event_look_up(event, &planner)));
    *done = !planner || wf_graph_query(&planner->graph, event.id_);
    return *done ? wf_event_outcome(event, planner) : WEFT_OK;
}

static weft_status follow(weft_queue *queue, weft_event event)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_event_look_up(event, &planner));
    if (planner && planner != queue->lane.planner)
        return wf_invalid("the event belongs to another context");
    return planner ? wf_lane_follow(&queue->lane, event.id_) : WEFT_OK;
}

/* An order that was asked for and not kept must not go unnoticed, so the queue reports it too. */
weft_status weft_queue_after(weft_queue *queue, weft_event event)
{
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    const weft_status status = wf_blame(__func__, follow(queue, event));
    if (status != WEFT_OK)
        wf_refusal_note(queue->lane.planner, &queue->lane.report, status, NULL, 0);
    return status;
}
