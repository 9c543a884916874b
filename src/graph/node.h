/* What the graph's own files share: the layout of nodes.
 *
 * The planner only writes a node's list of predecessors. Whoever advances the node later hangs it
 * on the first that is in its way, and it is advanced again when that one moves on. So a node waits
 * in one list at a time, edges need no memory, and the planner touches no running node. */
#ifndef WF_GRAPH_NODE_H
#define WF_GRAPH_NODE_H

#include "graph/graph.h"

/* A node's state is one word, so that one compare-and-swap can check the generation and join the
 * waiters: generation, watched, phase, first waiter. A reference is the same word with the node's
 * own index last. Index 0 is never used. */
enum { WF_INDEX_BITS = 24, WF_CHUNK_NODES = 256, WF_NODE_STORAGE = 384 };
#define WF_INDEX_MASK ((UINT64_C(1) << WF_INDEX_BITS) - 1)
#define WF_ISSUED (UINT64_C(1) << WF_INDEX_BITS)
#define WF_FINISHED (WF_ISSUED << 1)
#define WF_WATCHED (WF_ISSUED << 2) /* a thread sleeps until the phase changes */
#define WF_GENERATION (WF_ISSUED << 3)

typedef struct {
    alignas(WF_CACHE_LINE) wf_op op;
    _Atomic uint64_t state;
    uint32_t next_waiter;
    uint32_t pred_count, data_count; /* data edges come first */
    uint32_t passed;                 /* predecessors that are out of the way */
    char storage[WF_NODE_STORAGE];   /* the predecessors, ending where the payload starts */
} wf_node;

/* What only the planner, and failures, need of a node. */
typedef struct {
    uint64_t serial, visit;
    wf_report *report;
    void *spilled; /* storage that the node had no room for */
    uint16_t size; /* of what is used of the node */
    bool is_submission, has_note, is_member, is_silent;
    atomic_bool is_cancelled;
} wf_slot;

struct wf_chunk {
    wf_node nodes[WF_CHUNK_NODES];
    wf_slot slots[WF_CHUNK_NODES];
    wf_note notes[WF_CHUNK_NODES];
    wf_ref latest[WF_CHUNK_NODES]; /* with WF_FINISHED once the planner has seen that */
    _Atomic wf_ref ended[WF_CHUNK_NODES];
    _Atomic int64_t held_since[WF_CHUNK_NODES]; /* only with a trace */
};

static inline wf_chunk *wf_chunk_of(const wf_graph *graph, wf_ref ref)
{
    return graph->chunks[(ref & WF_INDEX_MASK) / WF_CHUNK_NODES];
}

static inline wf_node *wf_node_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_chunk_of(graph, ref)->nodes[ref % WF_CHUNK_NODES];
}

static inline wf_slot *wf_slot_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_chunk_of(graph, ref)->slots[ref % WF_CHUNK_NODES];
}

static inline wf_note *wf_note_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_chunk_of(graph, ref)->notes[ref % WF_CHUNK_NODES];
}

static inline wf_ref *wf_latest_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_chunk_of(graph, ref)->latest[ref % WF_CHUNK_NODES];
}

/* True only for a finished node, and for each a moment after it has finished. The answers for eight
 * nodes share a cache line, which the planner never writes. */
static inline bool wf_node_has_ended(const wf_graph *graph, wf_ref ref)
{
    return atomic_load_explicit(&wf_chunk_of(graph, ref)->ended[ref % WF_CHUNK_NODES],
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

/* Reads the node's state and, if it is issued and unfinished, its mark; else *mark is 0. */
static inline uint64_t wf_node_look(const wf_node *node, wf_ref ref, wf_mark *mark)
{
    uint64_t state = atomic_load(&node->state);
    *mark = 0;
    if (WF_RARELY(state & WF_ISSUED) && !wf_state_is_finished(state, ref)) {
        const wf_mark seen = atomic_load(&node->op.mark);
        state = atomic_load(&node->state); /* the mark may be a later node's */
        *mark = wf_state_is_finished(state, ref) ? 0 : seen;
    }
    return state;
}

#endif
