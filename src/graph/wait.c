/* Lets the program's threads wait for nodes. */
#include "graph/backlog.h"
#include "graph/deferral.h"
#include "graph/scope.h"
#include "graph/traced.h"
#include "util/clock.h"

/* A waiter spins for this long first, since sleeping and being woken would take about as long. */
#define SPIN_TIME (50 * WF_MICROSECOND)
/* A worker that is awake sees new work within this time. */
#define HAND_OVER_TIME (3 * WF_MICROSECOND)

/* Polling takes the device's lock. More threads than this would only keep the lock from the thread
 * that issues work. */
enum { MAX_POLLERS = 4 };

/* Each node has its own futex, so a node that finishes wakes only the threads that wait for it. */
static void sleep_on(wf_graph *graph, wf_ref ref, uint64_t state, int64_t timeout)
{
    _Atomic uint32_t *const futex = &wf_node_slab_of(graph, ref)->wakings[ref % WF_SLAB_NODES];
    const uint32_t wakings = atomic_load(futex);
    atomic_fetch_add(&graph->deferral.sleepers, 1);
    if (atomic_compare_exchange_strong(&wf_node_at(graph, ref)->state, &state, state | WF_WATCHED))
        wf_futex_wait(futex, wakings, timeout);
    atomic_fetch_sub(&graph->deferral.sleepers, 1);
}

/* Returns whether the thread is now one of the pollers. */
static bool join_pollers(wf_graph *graph)
{
    uint32_t count = atomic_load(&graph->pollers);
    while (count < MAX_POLLERS)
        if (atomic_compare_exchange_weak(&graph->pollers, &count, count + 1))
            return true;
    return false;
}

/* Waits until the node has finished, or its state has a bit of `enough`. The waiter polls a node on
 * a device itself, which saves a hand-over between threads. If enough threads poll already, it
 * leaves the polling to the device's own thread, and sleeps. */
static bool poll_or_sleep(wf_graph *graph, wf_ref ref, uint64_t enough, int64_t deadline,
                          bool *is_poller)
{
    wf_node *const node = wf_node_at(graph, ref);
    bool is_late = false;
    for (int64_t start = 0;;) {
        wf_mark mark = 0;
        const uint64_t state = wf_node_read_state(node, ref, &mark);
        if (wf_state_is_finished(state, ref) || state & enough)
            return true;
        const int64_t now = wf_now();
        if (!start) {
            start = now;
            wf_graph_resume_if_exiting(graph);
            wf_backlog_note_wait(&graph->backlog);
            wf_pool_note_wait(graph->devices->pool);
        }
        if (mark && !*is_poller)
            *is_poller = join_pollers(graph);
        /* A wait whose deadline has passed still polls the device once. */
        if (mark && (*is_poller || now >= deadline)) {
            wf_gpu_poll(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        } else if (mark) {
            wf_gpu_poll_until(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        } else if (!is_late && now - start >= HAND_OVER_TIME) {
            is_late = true;
            wf_pool_move_dispatcher_away(graph->devices->pool);
        }
        if (now >= deadline)
            return wf_graph_finished(graph, ref);
        if (mark ? !*is_poller : now - start >= SPIN_TIME)
            sleep_on(graph, ref, state, deadline == WF_FOREVER ? WF_FOREVER : deadline - now);
        else if (!wf_graph_finished(graph, ref))
            wf_back_off(now - start);
    }
}

bool wf_graph_sleep_until(wf_graph *graph, wf_ref ref, uint64_t phase, int64_t deadline)
{
    for (bool is_noted = false;; is_noted = true) {
        wf_mark mark = 0;
        const uint64_t state = wf_node_read_state(wf_node_at(graph, ref), ref, &mark);
        if (wf_state_is_finished(state, ref) || state & phase)
            return true;
        const int64_t now = wf_now();
        if (now >= deadline)
            return false;
        if (!is_noted) {
            wf_backlog_note_wait(&graph->backlog);
            wf_pool_note_wait(graph->devices->pool);
        }
        if (mark)
            wf_gpu_poll_until(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        sleep_on(graph, ref, state, deadline == WF_FOREVER ? WF_FOREVER : deadline - now);
    }
}

/* While the program waits here, Weft's threads may run stream captures of its tasks' bodies. See
 * device/stream_captures.h. */
static bool wait_for(wf_graph *graph, wf_ref ref, uint64_t enough, int64_t deadline)
{
    if (wf_graph_finished(graph, ref))
        return true;
    bool is_poller = false;
    wf_stream_captures_allow(&graph->devices->captures);
    const bool is_in_time = poll_or_sleep(graph, ref, enough, deadline, &is_poller);
    wf_stream_captures_forbid(&graph->devices->captures);
    if (is_poller)
        atomic_fetch_sub(&graph->pollers, 1);
    return is_in_time;
}

/* Returns the current time if a wait for the node should be traced, and otherwise 0. */
static int64_t start_of_wait(const wf_graph *graph, wf_ref ref, uint64_t enough)
{
    if (!graph->trace)
        return 0;
    const uint64_t state = atomic_load(&wf_node_at(graph, ref)->state);
    return wf_state_is_finished(state, ref) || state & enough ? 0 : wf_now();
}

/* A thread that only helps with a blocking call has no name for the call, and is not traced. */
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

/* This waits for the newest node first. Once that has finished, most of the others have too. */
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

bool wf_graph_share_wait_list(wf_graph *graph, wf_refs *nodes)
{
    enum { MANY_WAITERS = 8, LONG_LIST = 64 };
    wf_op *join = NULL;
    /* Without memory for the join, the list stays as it is. */
    if (nodes->count < LONG_LIST || atomic_load(&graph->deferral.sleepers) < MANY_WAITERS ||
        wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN}, &(wf_edges){.order = *nodes},
                     &join) != WEFT_OK)
        return false;
    nodes->count = 0;
    wf_refs_put(nodes, join->id);
    wf_graph_launch(graph, join);
    return true;
}

void wf_graph_wait_for_hold(wf_graph *graph, wf_ref hold)
{
    const int64_t start = wf_has_worker(graph) ? 0 : start_of_wait(graph, hold, WF_ISSUED);
    if (wf_has_worker(graph))
        wf_task_wait_for_hold(graph, hold);
    else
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
    wf_node_read_state(wf_node_at(graph, ref), ref, &mark);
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
    if (wf_graph_finished(graph, ref))
        return true;
    wf_graph_resume_if_exiting(graph);
    wf_mark mark = 0;
    wf_node_read_state(wf_node_at(graph, ref), ref, &mark);
    if (mark)
        wf_gpu_poll(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
    return wf_graph_finished(graph, ref);
}
