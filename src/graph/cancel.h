/* Cancelling only marks nodes. Each node keeps its place in the order, and the thread that is about
 * to start it skips it instead. So cancelling needs no lock of any device, and it spreads like any
 * other failure. */
#ifndef WF_GRAPH_CANCEL_H
#define WF_GRAPH_CANCEL_H

#include "graph/graph.h"

/* Marks the unfinished work of the queue that has this report. It needs the graph's lock.
 * Lightweight tasks cannot be marked, so they watch the queue's count of cancellations. */
void wf_graph_cancel(wf_graph *graph, const wf_report *report, _Atomic uint32_t *cancellations);

/* ---- For the thread that is about to start an operation */

bool wf_has_cancel_mark(wf_graph *graph, wf_ref node);

static inline bool wf_is_cancelled(wf_graph *graph, wf_ref node)
{
    return wf_failures_any(&graph->failures) && wf_has_cancel_mark(graph, node);
}

/* Makes a cause whose message names the operation. It leaves the thread's message unchanged. */
const wf_cause *wf_cancel_cause(wf_graph *graph, const wf_op *op, uint64_t serial);

/* Returns NULL if the node should start. A replay always starts, and cancels its items one by
 * one. */
const wf_cause *wf_cancelled_node_cause(wf_graph *graph, const wf_op *op);

#endif
