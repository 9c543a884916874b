#include "plan/host.h"
#include "util/clock.h"
#include "util/error.h"

weft_status wf_check_may_block(void)
{
    return wf_inside_task() ? wf_fail(WEFT_ERR_DEADLOCK, "a task may not make a call that blocks")
                            : WEFT_OK;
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

weft_status wf_wait_unlocking(wf_planner *planner, wf_refs *nodes, int64_t deadline)
{
    wf_refs copy = {0};
    weft_status status = wf_check_not_held_up(planner, nodes);
    if (status == WEFT_OK)
        status = wf_refs_add_all(&copy, nodes);
    wf_graph_unlock(&planner->graph);
    if (!wf_graph_wait_for_all(&planner->graph, &copy, deadline))
        status = wf_fail(WEFT_ERR_TIMEOUT, "the time is up, and the work has not finished");
    wf_refs_free(&copy);
    return status;
}

/* What other threads submit meanwhile is left out, or a busy queue's wait might never end. */
weft_status wf_wait_for_lane(wf_lane *lane, int64_t deadline)
{
    wf_graph *const graph = &lane->planner->graph;
    WF_TRY(wf_check_may_block());
    for (wf_refs *list = &lane->pending;; list = &lane->nested) {
        wf_graph_lock(graph);
        wf_graph_prune(graph, list);
        const bool done = list == &lane->nested && !list->count;
        WF_TRY(wf_wait_unlocking(lane->planner, list, deadline));
        if (done)
            return WEFT_OK;
    }
}

weft_status wf_wait_for_all(wf_planner *planner)
{
    WF_TRY(wf_check_may_block());
    wf_refs nodes = {0};
    weft_status status = WEFT_OK;
    do {
        nodes.count = 0;
        wf_graph_lock(&planner->graph);
        /* Short of memory, those that could be listed go first. */
        (void)wf_graph_unfinished(&planner->graph, &nodes);
        status = wf_wait_unlocking(planner, &nodes, WF_FOREVER);
    } while (status == WEFT_OK && nodes.count);
    wf_refs_free(&nodes);
    return status;
}
