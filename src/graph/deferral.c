#include "graph/deferral.h"

#include "graph/node.h"

void wf_graph_needs_wrapped(wf_graph *graph, wf_ref node)
{
    wf_slot_at(graph, node)->needs_wrapped = wf_node_at(graph, node)->op.kind != WF_OP_JOIN;
}

/* A replay on the host is deferred item by item, and may have no item left. */
bool wf_graph_is_deferred(const wf_graph *graph, wf_ref node)
{
    const wf_op *const op = &wf_node_at(graph, node)->op;
    return wf_slot_at(graph, node)->needs_wrapped &&
           (op->kind != WF_OP_BATCH || op->device != WF_HOST ||
            atomic_load(&wf_node_slab_of(graph, node)->deferred[node % WF_SLAB_NODES]) == node);
}

void wf_graph_defer(wf_graph *graph, wf_deferral_level level)
{
    atomic_store(&graph->deferral.exiting_thread, wf_thread_id());
    atomic_store(&graph->deferral.level, level);
    atomic_store(&graph->failures.any, true);
}

bool wf_deferral_keep(wf_graph *graph, wf_op *op, wf_deferral_point point)
{
    wf_deferral *const deferral = &graph->deferral;
    const wf_deferral_level needed =
        point == WF_AFTER_DEVICE ? WF_DEFER_ALL : WF_DEFER_ALL_BUT_DEVICE_ENDS;
    if (atomic_load(&deferral->level) < needed)
        return false;
    const wf_ref node = op->id;
    const wf_slot *const slot = wf_slot_at(graph, node);
    if (!slot->needs_wrapped) {
        if (op->is_step && slot->serial <= atomic_load(&deferral->last_awaited))
            atomic_fetch_add(&deferral->steps, 1);
        return false;
    }
    wf_lock_take(&deferral->lock);
    const bool is_kept = atomic_load(&deferral->level) >= needed;
    if (is_kept) {
        wf_work_push(&deferral->kept[point], &op->work);
        atomic_store(&wf_node_slab_of(graph, node)->deferred[node % WF_SLAB_NODES], node);
    }
    wf_lock_drop(&deferral->lock);
    return is_kept;
}

bool wf_graph_has_deferred(wf_graph *graph)
{
    bool has_any = false;
    wf_lock_take(&graph->deferral.lock);
    for (size_t point = 0; point < WF_DEFERRAL_POINTS; point++)
        has_any |= graph->deferral.kept[point].first != NULL;
    wf_lock_drop(&graph->deferral.lock);
    return has_any;
}

void wf_graph_resume(wf_graph *graph)
{
    wf_deferral *const deferral = &graph->deferral;
    wf_work_list kept[WF_DEFERRAL_POINTS];
    wf_lock_take(&deferral->lock);
    atomic_store(&deferral->level, WF_DEFER_NOTHING);
    for (size_t point = 0; point < WF_DEFERRAL_POINTS; point++) {
        kept[point] = deferral->kept[point];
        deferral->kept[point] = (wf_work_list){0};
        for (wf_work *work = kept[point].first; work; work = work->next) {
            const wf_ref node = wf_op_of(work)->id;
            atomic_store(&wf_node_slab_of(graph, node)->deferred[node % WF_SLAB_NODES], 0);
        }
    }
    wf_lock_drop(&deferral->lock);

    const wf_observer *const observer = &graph->devices->observer;
    wf_graph_advance(graph, &kept[WF_BEFORE_DISPATCH]);
    for (wf_work *work; (work = wf_work_pop(&kept[WF_AFTER_DEVICE]));)
        observer->finished(observer->self, wf_op_of(work));
    for (wf_work *work; (work = wf_work_pop(&kept[WF_ON_A_WORKER]));)
        wf_cpu_resume(graph->devices->cpu, wf_op_of(work));
}
