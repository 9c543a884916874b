/* Waiting for events, and asking for their outcome. */
#include <math.h>

#include "api/handles.h"
#include "graph/node.h"
#include "util/clock.h"

weft_status wf_find_deadline(double seconds, int64_t *deadline)
{
    const double longest = 1e9; /* over 30 years, and far from an overflow */
    if (isnan(seconds))
        return wf_invalid("the time limit is not a number");
    *deadline = seconds >= longest ? WF_FOREVER
                                   : wf_now() + (int64_t)ceil(fmax(seconds, 0) * (double)WF_SECOND);
    return WEFT_OK;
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
    wf_graph *const graph = &context->planner.graph;
    const bool needs_lock = !wf_is_lightweight(event.id_) || !wf_inside_task();
    if (needs_lock)
        wf_graph_lock(graph);
    const bool known = wf_graph_is_valid_ref(graph, event.id_);
    if (needs_lock)
        wf_graph_unlock(graph);
    if (!known)
        return wf_invalid("the event is none that Weft gave out");
    *planner = &context->planner;
    return WEFT_OK;
}

weft_status wf_event_outcome(weft_event event, wf_planner *planner)
{
    if (planner)
        return wf_cause_to_message(wf_failure_of(&planner->graph.failures, event.id_));
    if (event.status != WEFT_OK)
        wf_message_recall(event.id_);
    return event.status;
}

/* The result of a wait for an event. */
typedef struct {
    wf_planner *planner;
    const wf_cause *unwritten; /* why some wrapped memory was not written back, or NULL */
} event_wait;

static weft_status outcome_of(weft_event event, const event_wait *wait)
{
    WF_TRY(wf_event_outcome(event, wait->planner));
    return wf_cause_to_message(wait->unwritten);
}

static weft_status await(weft_event event, double seconds, event_wait *wait)
{
    int64_t deadline = 0;
    wf_trace_name_call("weft_event_wait");
    WF_TRY(wf_find_deadline(seconds, &deadline));
    WF_TRY(wf_event_look_up(event, &wait->planner));
    return wait->planner ? wf_wait_for_event(wait->planner, event.id_, deadline, &wait->unwritten)
                         : WEFT_OK;
}

weft_status weft_event_wait(weft_event event)
{
    event_wait wait = {0};
    WF_TRY(wf_prefix_message(__func__, await(event, INFINITY, &wait)));
    return outcome_of(event, &wait);
}

weft_status weft_event_wait_for(weft_event event, double seconds)
{
    event_wait wait = {0};
    WF_TRY(wf_prefix_message(__func__, await(event, seconds, &wait)));
    return outcome_of(event, &wait);
}

weft_status weft_event_code(weft_event event, int *code)
{
    if (!code)
        return wf_invalid("%s: the pointer for the code is NULL", __func__);
    event_wait wait = {0};
    *code = 0;
    WF_TRY(wf_prefix_message(__func__, await(event, INFINITY, &wait)));
    const wf_cause *const cause =
        wait.planner ? wf_failure_of(&wait.planner->graph.failures, event.id_) : NULL;
    *code = cause ? cause->code : 0;
    return outcome_of(event, &wait);
}

weft_status weft_event_query(weft_event event, bool *done)
{
    if (!done)
        return wf_invalid("%s: the pointer for the answer is NULL", __func__);
    wf_planner *planner = NULL;
    *done = true; /* so that a loop on a bad event ends */
    WF_TRY(wf_prefix_message(__func__, wf_event_look_up(event, &planner)));
    *done = !planner || wf_graph_query(&planner->graph, event.id_);
    return *done ? wf_event_outcome(event, planner) : WEFT_OK;
}
