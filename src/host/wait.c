/* Waits for events, queues and contexts, and refuses a wait that would never end. */
#include "graph/scope.h"
#include "host/host.h"
#include "util/clock.h"
#include "util/error.h"

weft_status wf_check_may_block(void)
{
    return wf_inside_task()
               ? wf_fail(WEFT_ERR_DEADLOCK, "a task may not make this call, which blocks")
               : WEFT_OK;
}

weft_status wf_check_may_wait(const wf_planner *planner)
{
    if (!wf_inside_task() || wf_has_worker(&planner->graph))
        return WEFT_OK;
    return wf_fail(WEFT_ERR_DEADLOCK,
                   "task '%s' may not wait: only a .cpu body on one of its own context's workers "
                   "can, and not one with several cores, on `serial`, or on a device's stream",
                   wf_task_name(wf_running->task));
}

weft_status wf_check_not_held_up(wf_planner *planner, wf_refs *nodes)
{
    for (const wf_mapping *mapping = planner->mappings; mapping; mapping = mapping->next) {
        bool held_up = false;
        if (mapping->hold && mapping->thread == wf_thread_id())
            WF_TRY(wf_graph_depends(&planner->graph, nodes, mapping->hold, &held_up));
        if (held_up)
            return wf_fail(WEFT_ERR_DEADLOCK,
                           "it would wait for this thread's own map of buffer '%s': unmap it first",
                           wf_memory_find(&planner->memory, &mapping->handle)->name);
    }
    return WEFT_OK;
}

/* Waits without a copy of the list, for when there is no memory. Other threads may prune the list
 * meanwhile. That only moves nodes towards its start, so a walk from the end misses none. */
static bool wait_in_place(wf_graph *graph, wf_refs *nodes, int64_t deadline)
{
    bool is_in_time = true;
    for (uint32_t k = nodes->count; is_in_time && k-- > 0;) {
        const wf_ref ref = k < nodes->count ? wf_refs_items(nodes)[k] : 0;
        wf_graph_unlock(graph);
        is_in_time = wf_graph_wait(graph, ref, deadline);
        wf_graph_lock(graph);
    }
    return is_in_time;
}

/* The list must be the caller's own. */
static weft_status unlock_and_wait_in_task(wf_graph *graph, wf_refs *nodes, int64_t deadline)
{
    wf_graph_unlock(graph);
    for (uint32_t k = nodes->count; k-- > 0;)
        WF_TRY(wf_task_wait_for(graph, wf_refs_items(nodes)[k], deadline));
    return WEFT_OK;
}

weft_status wf_unlock_and_wait(wf_planner *planner, wf_refs *nodes, int64_t deadline)
{
    if (wf_has_worker(&planner->graph))
        return unlock_and_wait_in_task(&planner->graph, nodes, deadline);
    wf_refs copy = {0};
    weft_status status = wf_check_not_held_up(planner, nodes);
    const bool is_in_time = status != WEFT_OK || wf_refs_add_all(&copy, nodes) == WEFT_OK ||
                            wait_in_place(&planner->graph, nodes, deadline);
    wf_graph_unlock(&planner->graph);
    if (!is_in_time || !wf_graph_wait_for_all(&planner->graph, &copy, deadline))
        status = wf_fail(WEFT_ERR_TIMEOUT, "the time is up, and the work has not finished");
    wf_refs_free(&copy);
    return status;
}

static weft_status give_back_for_queue(wf_queue *queue, wf_loan_set loans, int64_t deadline)
{
    const wf_cause *failure = NULL;
    const weft_status status = wf_give_back_loans(queue->planner, loans, deadline, &failure);
    if (failure)
        wf_report_add(&queue->planner->graph.failures, &queue->report,
                      (wf_report){failure, failure->serial});
    return status;
}

/* Waits for `pending` once, and then for `nested` until it is empty. What other threads submit
 * meanwhile is left out, or the wait for a busy queue might never end. */
weft_status wf_wait_for_queue(wf_queue *queue, int64_t deadline)
{
    wf_graph *const graph = &queue->planner->graph;
    WF_TRY(wf_check_may_block());
    wf_ref newest = 0;
    for (wf_refs *list = &queue->pending;; list = &queue->nested) {
        wf_graph_lock(graph);
        if (list == &queue->pending && list->count)
            newest = wf_refs_items(list)[list->count - 1];
        wf_graph_prune(graph, list);
        if (wf_graph_share_wait_list(graph, list) && list == &queue->pending)
            newest = wf_refs_items(list)[0];
        const bool done = list == &queue->nested && !list->count;
        const wf_loan_set loans =
            done && queue->loans.all
                ? wf_loans_of_queue(&queue->planner->memory.loans, &queue->loans)
                : 0;
        if (done)
            queue->newest_awaited = newest;
        WF_TRY(wf_unlock_and_wait(queue->planner, list, deadline));
        if (done)
            return loans ? give_back_for_queue(queue, loans, deadline) : WEFT_OK;
    }
}

weft_status wf_wait_for_event(wf_planner *planner, wf_ref event, int64_t deadline,
                              const wf_cause **failure)
{
    WF_TRY(wf_check_may_wait(planner));
    if (wf_is_lightweight(event) && wf_inside_task())
        return wf_task_wait_for(&planner->graph, event, deadline);
    const wf_loans *const all = &planner->memory.loans;
    wf_refs node = {.count = 1, .few = {event}};
    wf_graph_lock(&planner->graph);
    const wf_loan_set loans = all->is_recording ? wf_loans_of_event(all, event) : 0;
    WF_TRY(wf_unlock_and_wait(planner, &node, deadline));
    return loans ? wf_give_back_loans(planner, loans, deadline, failure) : WEFT_OK;
}

weft_status wf_wait_for_all(wf_planner *planner)
{
    WF_TRY(wf_check_may_block());
    wf_refs nodes = {0};
    weft_status status = WEFT_OK;
    do {
        nodes.count = 0;
        wf_graph_lock(&planner->graph);
        /* If memory runs short, this waits for the nodes that could be listed, and lists again. */
        (void)wf_graph_unfinished(&planner->graph, &nodes);
        status = wf_unlock_and_wait(planner, &nodes, WF_FOREVER);
    } while (status == WEFT_OK && nodes.count);
    wf_refs_free(&nodes);
    return status;
}
