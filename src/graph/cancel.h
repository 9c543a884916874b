/* Cancelling only marks nodes. Each keeps its place in the order, and whoever is about to start it
 * skips it instead. So it needs no lock of a device's, and spreads as any failure does. */
#ifndef WF_GRAPH_CANCEL_H
#define WF_GRAPH_CANCEL_H

#include "graph/graph.h"

/* Under the lock. Marks the unfinished work of the queue that has this report. */
void wf_graph_cancel(wf_graph *graph, const wf_report *report);

/* ---- By whoever is about to start an operation */

bool wf_has_cancel_mark(wf_graph *graph, wf_ref node);

static inline bool wf_is_cancelled(wf_graph *graph, wf_ref node)
{
    return wf_failures_any(&graph->failures) && wf_has_cancel_mark(graph, node);
}

/* It names the operation, and leaves the thread's message alone. */
const wf_cause *wf_cancel_cause(wf_graph *graph, const wf_op *op, uint64_t serial);

/* NULL if the node is to start. A replay always does, and cancels its items one by one. */
const wf_cause *wf_cancelled_node_cause(wf_graph *graph, const wf_op *op);

#endif
