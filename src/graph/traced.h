/* Reports nodes and holds to the trace. Call these only for a graph that has a trace. */
#ifndef WF_GRAPH_TRACED_H
#define WF_GRAPH_TRACED_H

#include "graph/node.h"
#include "trace/planned.h"

/* This needs the graph's lock. */
void wf_graph_trace_node(wf_graph *graph, const wf_node_spec *spec, const wf_node *node);

/* Records the span of a hold. Call it before the hold finishes. */
void wf_graph_trace_hold(const wf_graph *graph, wf_ref hold);

/* Call this when a hold becomes ready, and again when its owner has woken. The hold's span starts
 * at the last call. */
void wf_graph_trace_hold_start(const wf_graph *graph, wf_ref hold);

#endif
