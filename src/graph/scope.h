/* Fork and join: tasks that wait for what they have submitted.
 *
 * TERMS
 *
 *   scope        What a running task on a worker has submitted. It is made when it is first needed,
 *                and ends with the task's body.
 *   child        A node in a scope.
 *   adoption     When a scope ends, its unfinished children and its failure pass to the scope of
 *                the task's parent. So a wait includes the whole recursion.
 *   lightweight  A child that is a task without accesses, and so without predecessors. Its slot
 *                belongs to a worker, which fills and reuses it without the graph's lock. Searches
 *                through the graph do not find it, so its parent's node or a join stands for it.
 *
 * A task that waits runs its own lightweight children on its stack. It runs nothing else there,
 * since other work might wait for this very task. For all the rest its thread sleeps, and a spare
 * thread takes over the worker (workers/spares.c).
 *
 * Call these functions on the task's own thread, and without the lock unless a comment says so. */
#ifndef WF_GRAPH_SCOPE_H
#define WF_GRAPH_SCOPE_H

#include "graph/node.h"

typedef struct wf_scope wf_scope;

struct wf_scope {
    wf_body_ending ending; /* must come first */
    wf_graph *graph;
    const wf_running_body *body;
    struct wf_worker_scopes *owner;
    wf_scope *next_free;
    uint32_t lightweights; /* the index of the newest, which links to the next by `next_waiter` */

    /* Lightweight children are on the task's own queue. These are members of that queue. */
    wf_refs *nested;
    const _Atomic uint32_t *cancellations;

    /* These are under the graph's lock. The flag is set once the others may hold anything. */
    atomic_bool has_others;
    wf_refs others;
    const wf_cause *failure;
    uint64_t queues; /* has the bit that the planner gives to each of the children's queues */
};

/* What one worker keeps for its scopes. */
typedef struct wf_worker_scopes {
    alignas(WF_CACHE_LINE) wf_scope *free_scopes;
    uint32_t free_slots; /* a list, like `lightweights` */
    uint32_t orphans;    /* lightweight children that have outlived their scopes */
    uint32_t slab_count, refusals;
    _Atomic int64_t submissions;
} wf_worker_scopes;

/* A thread that sleeps in a task's wait. The graph lists them under its lock. */
typedef struct wf_sleeping_task {
    struct wf_sleeping_task *next, **link;
    const wf_running_body *body;
    wf_ref awaited;
} wf_sleeping_task;

/* ---- scope.c */

wf_scope *wf_scope_begin(wf_graph *graph, wf_running_body *body);

/* Whether the caller is in the body of a task on one of this graph's workers. */
static inline bool wf_has_worker(const wf_graph *graph)
{
    return wf_running && wf_running->cpu == graph->devices->cpu;
}

/* With or without the lock. Returns NULL unless wf_has_worker, or if there is no memory. */
static inline wf_scope *wf_own_scope(wf_graph *graph)
{
    if (!wf_has_worker(graph))
        return NULL;
    return wf_running->ending ? (wf_scope *)wf_running->ending : wf_scope_begin(graph, wf_running);
}

/* Under the lock, in any task. The first makes sure of a scope for the second, which adds a
 * submission's event to the caller's scope, if there can be one. */
weft_status wf_scope_reserve(wf_graph *graph, uint64_t queue_bit);
void wf_scope_add(wf_graph *graph, wf_ref event);

/* Keeps the thread's message as a failure of the caller's scope, if there can be one. */
void wf_scope_note_refusal(wf_graph *graph, weft_status status);

/* Under the lock. Keeps the earlier of the scope's failure and this one, which may be NULL. */
void wf_scope_keep_failure(wf_scope *scope, const wf_cause *cause);

weft_status wf_scopes_open(wf_graph *graph, int32_t workers);
void wf_scopes_free(wf_graph *graph);

/* ---- lightweight.c */

/* Returns NULL if the worker has no slot left. The caller writes the payload, a wf_task_op of at
 * most WF_NODE_STORAGE bytes, and then launches the node. */
wf_op *wf_lightweight_add(wf_scope *scope);
void wf_lightweight_launch(wf_scope *scope, wf_op *op);

/* Runs the child on this thread, unless a worker has taken it or the stack is too deep. */
void wf_lightweight_run_here(wf_scope *scope, wf_node *child);

/* Frees the slot of the scope's newest lightweight child, which must have finished. */
void wf_lightweight_retire(wf_scope *scope);

/* Does so until it comes to one that is unfinished, or whose failure the scope must still see. */
void wf_lightweights_retire_finished(wf_scope *scope);

/* ---- join.c. These need wf_has_worker. They fail if the time is up, if the wait would never end,
 * or if too many tasks wait. */

weft_status wf_task_wait_for(wf_graph *graph, wf_ref node, int64_t deadline);

/* Waits for all of the scope, and takes its first failure and its `queues`. Leaves both alone if
 * all the children were lightweight tasks that succeeded. */
weft_status wf_scope_wait(wf_scope *scope, int64_t deadline, const wf_cause **failure,
                          uint64_t *queues);

/* Waits until a hold can be used. Its predecessors must not depend on the task. */
void wf_task_wait_for_hold(wf_graph *graph, wf_ref hold);

/* ---- deadlock.c. These need the lock. */

/* Whether the listed task waits for something that must follow it. */
bool wf_is_deadlocked(wf_graph *graph, const wf_sleeping_task *own);

/* On any thread. Whether the node is that of a task which sleeps in a wait, or of
 * one on the caller's stack. */
bool wf_is_waiting_task(const wf_graph *graph, wf_ref node);

#endif
