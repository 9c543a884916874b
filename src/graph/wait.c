/* Waiting for nodes from outside the runtime's threads. */
#include "graph/node.h"
#include "util/clock.h"

/* Sleeping and being woken takes about as long. */
#define AWAKE_TIME (50 * WF_MICROSECOND)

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
    for (int64_t start = 0;;) {
        wf_mark mark = 0;
        const uint64_t state = wf_node_look(node, ref, &mark);
        if (wf_state_is_finished(state, ref) || state & enough)
            return true;
        const int64_t now = wf_now();
        if (now >= deadline)
            return false;
        if (!start) {
            start = now;
            wf_pool_hurry(graph->devices->pool);
        }
        if (mark)
            wf_gpu_poll(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        if (!mark && now - start >= AWAKE_TIME)
            sleep_on(graph, node, state, deadline == WF_FOREVER ? WF_FOREVER : deadline - now);
        else if (!wf_graph_finished(graph, ref))
            wf_back_off(now - start);
    }
}

bool wf_graph_wait(wf_graph *graph, wf_ref ref, int64_t deadline)
{
    return wait_for(graph, ref, WF_FINISHED, deadline);
}

void wf_graph_wait_for_hold(wf_graph *graph, wf_ref hold)
{
    wait_for(graph, hold, WF_ISSUED, WF_FOREVER);
}

wf_mark wf_graph_wait_for_issue(wf_graph *graph, wf_ref ref)
{
    wf_mark mark = 0;
    wait_for(graph, ref, WF_ISSUED, WF_FOREVER);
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
