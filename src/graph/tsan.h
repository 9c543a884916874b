/* Tells ThreadSanitizer the order of the nodes: see util/tsan.h.
 *
 * A node's key is the address of its operation. The submitter releases the key when it launches
 * the node, and so does every thread that runs a part of the node or finishes it. A thread acquires
 * the keys of the node and of its predecessors before it works on the node. Anyone who finds a node
 * finished acquires its key too, because the planner makes no edges to such nodes. */
#ifndef WF_GRAPH_TSAN_H
#define WF_GRAPH_TSAN_H

#include "graph/node.h"

/* Acquires the keys of the node and of its predecessors. The node must not have finished. */
static inline void wf_tsan_acquire_node(const wf_graph *graph, const wf_node *node)
{
    if (!wf_tsan_is_on())
        return;
    wf_tsan_acquire(&node->op);
    for (uint32_t k = 0; k < node->pred_count; k++)
        wf_tsan_acquire(&wf_node_at(graph, wf_node_preds(node)[k])->op);
}

#endif
