#include "graph/cancel.h"

#include "graph/node.h"
#include "util/error.h"

/* Merges, joins and the copies at a periodic boundary belong to work that may have started, so they
 * are not cancelled themselves. If that work is cancelled, their data edges skip them. A wait for a
 * user's stream is not cancelled either, because later submissions rely on it. */
static bool can_be_cancelled(const wf_op *op)
{
    if (op->kind == WF_OP_MOVE)
        return ((const wf_move_op *)op->payload)->purpose != WF_LOCAL;
    if (op->kind == WF_OP_TASK)
        return ((const wf_task_op *)op->payload)->body != wf_user_stream_mark_await;
    return op->kind == WF_OP_KERNEL || op->kind == WF_OP_PATTERN || op->kind == WF_OP_BATCH;
}

void wf_graph_cancel(wf_graph *graph, const wf_report *report, _Atomic uint32_t *cancellations)
{
    atomic_fetch_add(cancellations, 1);
    if (graph->scopes.slab_count)
        atomic_store(&graph->failures.any, true);
    wf_lock_take(&graph->cancelling);
    uint32_t index = 0;
    for (wf_ref ref; (ref = wf_graph_next_unfinished(graph, &index));) {
        wf_slot *const slot = wf_slot_at(graph, ref);
        if (slot->report != report || !can_be_cancelled(&wf_node_at(graph, ref)->op))
            continue;
        atomic_store(&graph->failures.any, true);
        atomic_store(&slot->is_cancelled, true);
    }
    wf_lock_drop(&graph->cancelling);
}

/* If the node is marked, this waits until all nodes have been marked. Otherwise skipping one node
 * of an in-order queue could start the next node before that one has its mark. */
bool wf_has_cancel_mark(wf_graph *graph, wf_ref node)
{
    const wf_family *const family = wf_family_at(graph, node);
    if (wf_is_lightweight(node))
        return atomic_load(family->queue_cancellations) != family->cancellations;
    if (!atomic_load(&wf_slot_at(graph, node)->is_cancelled))
        return false;
    wf_lock_take(&graph->cancelling);
    wf_lock_drop(&graph->cancelling);
    return true;
}

const wf_cause *wf_cancel_cause(wf_graph *graph, const wf_op *op, uint64_t serial)
{
    wf_kept_message before;
    wf_message_keep(&before);
    wf_span span;
    wf_op_describe(op, &span);
    wf_set_message("%s '%s' was cancelled", span.category, span.name);
    const wf_cause *const cause = wf_cause_make(&graph->failures, WEFT_ERR_CANCELLED, serial);
    wf_message_restore(&before);
    return cause;
}

const wf_cause *wf_cancelled_node_cause(wf_graph *graph, const wf_op *op)
{
    return op->kind != WF_OP_BATCH && wf_has_cancel_mark(graph, op->id)
               ? wf_cancel_cause(graph, op, wf_graph_serial(graph, op->id))
               : NULL;
}
