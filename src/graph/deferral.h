/* Keeps operations away from wrapped memory while the process exits.
 *
 * That memory may no longer exist, so an operation that needs it is deferred: it does not start. If
 * it is already running, its end is deferred instead, so that nothing uses what it may have read.
 * The program's exit handlers may still wait for such work, and then the work is resumed.
 *
 * Deferring sets `failures.any`. The usual paths test that flag anyway before they start an
 * operation, so deferring costs them nothing. */
#ifndef WF_GRAPH_DEFERRAL_H
#define WF_GRAPH_DEFERRAL_H

#include "graph/graph.h"

/* Marks a node that needs wrapped memory. Call it under the lock, before the node is launched. */
void wf_graph_needs_wrapped(wf_graph *graph, wf_ref node);

/* Whether the unfinished node cannot finish until the graph is resumed. */
bool wf_graph_is_deferred(const wf_graph *graph, wf_ref node);

/* ---- Without the lock */

void wf_graph_defer(wf_graph *graph, wf_deferral_level level);
void wf_graph_resume(wf_graph *graph);
bool wf_graph_has_deferred(wf_graph *graph);

/* A thread of the program calls this when it finds that it has to wait. Only the exiting thread
 * resumes the graph, because the other threads do not know that the memory may be gone. */
static inline void wf_graph_resume_if_exiting(wf_graph *graph)
{
    if (WF_UNLIKELY(atomic_load(&graph->deferral.level) != WF_DEFER_NOTHING) &&
        atomic_load(&graph->deferral.exiting_thread) == wf_thread_id())
        wf_graph_resume(graph);
}

/* ---- For advance.c. These return true if they have deferred the operation, and now own it. */

bool wf_deferral_keep(wf_graph *graph, wf_op *op, wf_deferral_point point);

static inline bool wf_defers(wf_graph *graph, wf_op *op, wf_deferral_point point)
{
    return wf_failures_any(&graph->failures) && wf_deferral_keep(graph, op, point);
}

/* In advance.c: takes the nodes past their finished predecessors, and hands them to devices. */
void wf_graph_advance(wf_graph *graph, wf_work_list *nodes);

#endif
