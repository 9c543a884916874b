/* Waiting for nodes from outside the runtime's threads. */
#include "graph/traced.h"
#include "util/clock.h"

/* Sleeping and being woken takes about as long. */
#define AWAKE_TIME (50 * WF_MICROSECOND)
/* By then a worker that is awake has seen new work. */
#define HAND_OVER_TIME (3 * WF_MICROSECOND)

static void sleep_on(wf_graph *graph, wf_node *node, uint64_t state, int64_t timeout)
{
    const uint32_t wakings = atomic_load(&graph->wakings);
    if (atomic_compare_exchange_strong(&node->state, &state, state | WF_WATCHED))
        wf_futex_wait(&graph->wakings, wakings, timeout);
}

/* A node on a device is polled from here, which saves a hand-over between threads. */
static bool wait_for(wf_graph *graph, wf_ref ref, uint64_t enough, int64_t deadline)
{
    wf_node *const node = wf_node_at(graph, ref);
    bool is_late = false;
    for (int64_t start = 0;;) {
        wf_mark mark = 0;
        const uint64_t state = wf_node_look(node, ref, &mark);
        if (wf_state_is_finished(state, ref) || state & enough)
            return true;
        const int64_t now = wf_now();
        if (!start) {
            start = now;
            wf_pool_hurry(graph->devices->pool);
        }
        if (mark) {
            wf_gpu_poll(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        } else if (!is_late && now - start >= HAND_OVER_TIME) {
            is_late = true;
            wf_pool_move_scout_away(graph->devices->pool);
        }
        if (now >= deadline)
            return wf_graph_finished(graph, ref);
        if (!mark && now - start >= AWAKE_TIME)
            sleep_on(graph, node, state, deadline == WF_FOREVER ? WF_FOREVER : deadline - now);
        else if (!wf_graph_finished(graph, ref))
            wf_back_off(now - start);
    }
}

/* The time, if the trace should hear of a wait for the node; else 0. */
static int64_t start_of_wait(const wf_graph *graph, wf_ref ref, uint64_t enough)
{
    if (!graph->trace)
        return 0;
    const uint64_t state = atomic_load(&wf_node_at(graph, ref)->state);
    return wf_state_is_finished(state, ref) || state & enough ? 0 : wf_now();
}

/* Threads that only help with a call have no name for it. */
static void trace_wait(const wf_graph *graph, int64_t start, wf_ref ref)
{
    if (start && wf_trace_call())
        wf_trace_waited(graph->trace, "wait", wf_trace_call(), start, ref);
}

bool wf_graph_wait(wf_graph *graph, wf_ref ref, int64_t deadline)
{
    const int64_t start = start_of_wait(graph, ref, WF_FINISHED);
    const bool finished = wait_for(graph, ref, WF_FINISHED, deadline);
    if (deadline == WF_FOREVER)
        trace_wait(graph, start, ref);
    else if (start)
        wf_trace_waited(graph->trace, "stall", "earlier work", start, ref);
    return finished;
}

/* Newest first: once that has finished, most others have. */
bool wf_graph_wait_for_all(wf_graph *graph, wf_refs *nodes, int64_t deadline)
{
    int64_t start = 0;
    wf_ref last = 0;
    bool finished = true;
    for (uint32_t k = nodes->count; finished && k-- > 0;) {
        const wf_ref ref = wf_refs_items(nodes)[k];
        const int64_t now = start_of_wait(graph, ref, WF_FINISHED);
        start = start ? start : now;
        last = now ? ref : last;
        finished = wait_for(graph, ref, WF_FINISHED, deadline);
    }
    trace_wait(graph, start, finished ? last : 0);
    return finished;
}

void wf_graph_wait_for_hold(wf_graph *graph, wf_ref hold)
{
    const int64_t start = start_of_wait(graph, hold, WF_ISSUED);
    wait_for(graph, hold, WF_ISSUED, WF_FOREVER);
    trace_wait(graph, start, hold);
    if (graph->trace)
        wf_graph_trace_hold_start(graph, hold);
}

wf_mark wf_graph_wait_for_issue(wf_graph *graph, wf_ref ref)
{
    wf_mark mark = 0;
    wf_trace_name_call("weft_stream_after_event");
    const int64_t start = start_of_wait(graph, ref, WF_ISSUED);
    wait_for(graph, ref, WF_ISSUED, WF_FOREVER);
    trace_wait(graph, start, ref);
    wf_node_look(wf_node_at(graph, ref), ref, &mark);
    return mark;
}

void wf_graph_poll_devices(wf_graph *graph)
{
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++)
        if (wf_devices_gpu(graph->devices, k))
            wf_gpu_poll(wf_devices_gpu(graph->devices, k), 0);
}

bool wf_graph_query(wf_graph *graph, wf_ref ref)
{
    wf_mark mark = 0;
    wf_node_look(wf_node_at(graph, ref), ref, &mark);
    if (mark)
        wf_gpu_poll(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
    return wf_graph_finished(graph, ref);
}
