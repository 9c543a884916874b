/* What the graph tells the trace. Only for a graph that has one. */
#ifndef WF_GRAPH_TRACED_H
#define WF_GRAPH_TRACED_H

#include "graph/node.h"
#include "trace/planned.h"

/* Under the lock. */
void wf_graph_trace_node(wf_graph *graph, const wf_node_spec *spec, const wf_node *node);

/* Before the node finishes. */
void wf_graph_trace_hold(const wf_graph *graph, wf_ref hold);

/* A hold's span starts at the last of these calls: when it is ready, or its owner has woken. */
void wf_graph_trace_hold_start(const wf_graph *graph, wf_ref hold);

#endif
