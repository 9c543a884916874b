/* The layout of nodes in memory. graph.h has the terms and the invariants.
 *
 * The planner only writes a node's list of predecessors. The thread that later advances the node
 * adds it to the waiters of the first predecessor that blocks it. The node is advanced again when
 * that predecessor changes phase. So a node is in one list of waiters at a time, edges need no
 * allocation, and the planner never touches a running node. */
#ifndef WF_GRAPH_NODE_H
#define WF_GRAPH_NODE_H

#include "graph/graph.h"

/* A node's state is one word, so that one compare-and-swap can both check the generation and add a
 * waiter. A reference has the same layout. Index 0 is never used.
 *
 *   bits       63 to 27     26        25         24       23 to 0
 *   state      generation   watched   finished   issued   index of the first waiter
 *   reference  generation   0         0          0        index of the node
 */
enum { WF_INDEX_BITS = 24, WF_SLAB_NODES = 256, WF_NODE_STORAGE = 384 };
#define WF_INDEX_MASK ((UINT64_C(1) << WF_INDEX_BITS) - 1)
#define WF_ISSUED (UINT64_C(1) << WF_INDEX_BITS)
#define WF_FINISHED (WF_ISSUED << 1)
#define WF_WATCHED (WF_ISSUED << 2) /* a thread sleeps until the phase changes */
#define WF_GENERATION (WF_ISSUED << 3)

/* The last slabs are kept for lightweight tasks: see scope.h. */
enum {
    WF_ALL_SLABS = (1 << WF_INDEX_BITS) / WF_SLAB_NODES,
    WF_ORDINARY_SLABS = WF_ALL_SLABS - 2048
};

static inline bool wf_is_lightweight(wf_ref ref)
{
    return (ref & WF_INDEX_MASK) >= (wf_ref)WF_ORDINARY_SLABS * WF_SLAB_NODES;
}

typedef struct {
    alignas(WF_CACHE_LINE) wf_op op;
    _Atomic uint64_t state;
    uint32_t next_waiter;
    uint32_t pred_count, data_count; /* data edges come first */
    uint32_t passed;                 /* how many predecessors no longer block the node */
    char storage[WF_NODE_STORAGE];   /* the predecessors, directly followed by the payload */
} wf_node;

/* The part of a node that only the planner and the handling of failures need. */
typedef struct {
    uint64_t serial, visit;
    wf_report *report;
    void *spilled; /* separate storage, if the edges and payload do not fit in the node */
    uint16_t size; /* how many bytes of the node are in use */
    bool is_submission, has_note, is_member, is_silent;
    bool needs_wrapped; /* see deferral.h */
    atomic_bool is_cancelled;
} wf_slot;

/* The part of a node that only the backlog needs: see backlog.h. */
typedef struct {
    _Atomic uint32_t state;
    uint64_t number; /* as in wf_listed_node */
    struct wf_backlog_entry *entry;
} wf_backlog_slot;

/* The part of a node that only tasks which wait need: see scope.h. It is not cleared when the slot
 * is reused. So `node`, `exit` and `walk` each tell whether the members after them are current. */
typedef struct {
    wf_ref node;
    struct wf_scope *parent; /* may be NULL */
    wf_ref exit, run;        /* an exit of a fine-grained replay has no edge to its run */
    uint32_t item;           /* the item of the run with which that exit finishes */
    uint64_t walk;
    wf_ref awaited; /* by its task, during that walk through the graph */

    /* For a lightweight task: its queue's count of cancellations, and its value at the time. */
    const _Atomic uint32_t *queue_cancellations;
    uint32_t cancellations;
} wf_family;

/* The slots of WF_SLAB_NODES nodes. Each kind of data has its own array, so that the planner and
 * the workers share few cache lines. */
struct wf_node_slab {
    wf_node nodes[WF_SLAB_NODES];
    wf_slot slots[WF_SLAB_NODES];
    wf_note notes[WF_SLAB_NODES];
    wf_backlog_slot backlog[WF_SLAB_NODES];
    wf_family families[WF_SLAB_NODES];
    wf_ref latest[WF_SLAB_NODES]; /* the slot's newest node; WF_FINISHED is added by a sweep */
    _Atomic wf_ref ended[WF_SLAB_NODES];
    _Atomic wf_ref deferred[WF_SLAB_NODES];    /* the node, if it or an item of it is deferred */
    _Atomic int64_t held_since[WF_SLAB_NODES]; /* only with a trace */
    _Atomic uint32_t wakings[WF_SLAB_NODES];   /* a futex for the threads that wait for the node */
};

static inline wf_node_slab *wf_node_slab_of(const wf_graph *graph, wf_ref ref)
{
    return graph->slabs[(ref & WF_INDEX_MASK) / WF_SLAB_NODES];
}

static inline wf_node *wf_node_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->nodes[ref % WF_SLAB_NODES];
}

static inline wf_slot *wf_slot_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->slots[ref % WF_SLAB_NODES];
}

static inline wf_note *wf_note_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->notes[ref % WF_SLAB_NODES];
}

static inline wf_family *wf_family_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->families[ref % WF_SLAB_NODES];
}

static inline wf_ref *wf_latest_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->latest[ref % WF_SLAB_NODES];
}

/* Never true for an unfinished node, but it becomes true only a moment after the node has finished.
 * It is cheap: the answers for eight nodes share a cache line, which the planner never writes. */
static inline bool wf_node_has_ended(const wf_graph *graph, wf_ref ref)
{
    return atomic_load_explicit(&wf_node_slab_of(graph, ref)->ended[ref % WF_SLAB_NODES],
                                memory_order_acquire) >= ref;
}

static inline wf_node *wf_node_of(wf_op *op)
{
    return (wf_node *)(void *)op;
}

static inline const wf_ref *wf_node_preds(const wf_node *node)
{
    return (const wf_ref *)node->op.payload - node->pred_count;
}

static inline bool wf_state_is_finished(uint64_t state, wf_ref ref)
{
    return (state ^ ref) >= WF_GENERATION || state & WF_FINISHED;
}

/* Returns the node's state. Sets *mark to its mark if it is issued and unfinished, else to 0. */
static inline uint64_t wf_node_read_state(const wf_node *node, wf_ref ref, wf_mark *mark)
{
    uint64_t state = atomic_load(&node->state);
    *mark = 0;
    if (WF_UNLIKELY(state & WF_ISSUED) && !wf_state_is_finished(state, ref)) {
        const wf_mark seen = atomic_load(&node->op.mark);
        state = atomic_load(&node->state); /* The slot may have been reused meanwhile. */
        *mark = wf_state_is_finished(state, ref) ? 0 : seen;
    }
    if (wf_tsan_is_on() && (state & WF_ISSUED || wf_state_is_finished(state, ref)))
        wf_tsan_acquire(&node->op);
    return state;
}

#endif
