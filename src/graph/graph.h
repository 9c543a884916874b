/* The graph of nodes: operations with the edges that lead to them.
 *
 * One lock orders all planning in a context. Never call a driver, compile, wait or run user code
 * under it: those may need a task to finish, and a task may be waiting for the lock to submit.
 * Running and finishing nodes does not take it, except that a replay posts its items under it. */
#ifndef WF_GRAPH_GRAPH_H
#define WF_GRAPH_GRAPH_H

#include <stdalign.h>

#include "device/devices.h"
#include "graph/failure.h"
#include "graph/refs.h"
#include "util/thread.h"

typedef struct wf_chunk wf_chunk;
typedef struct wf_claim wf_claim;

/* What a trace is told of the submission being planned. */
typedef struct {
    const char *name;
    wf_ref barrier, event; /* what its queue and its policy have it follow */
    bool is_in_order;
} wf_planning;

typedef struct {
    wf_devices *devices;
    wf_inbox *inbox; /* of their pool */
    wf_chunk **chunks;
    wf_trace *trace; /* may be NULL */

    alignas(WF_CACHE_LINE) wf_lock lock;
    bool posted;           /* to the pool since the lock was taken */
    wf_work_list to_start; /* once the lock is dropped */
    uint32_t chunk_count, free_count, free_taken, stalls;
    uint32_t *free_slots;
    uint64_t serial; /* numbers submissions and nodes in their order */
    int64_t submissions;
    int8_t priority;      /* of the nodes being added; 0 whenever the lock is free */
    uint8_t venue;        /* likewise: that of their queue */
    wf_planning planning; /* likewise; set only with a trace */
    bool is_mixed;        /* with a trace: it has had other nodes than the host's tasks and holds */

    alignas(WF_CACHE_LINE) wf_failures failures;
    wf_lock cancelling;                              /* held while nodes are being marked */
    alignas(WF_CACHE_LINE) _Atomic uint32_t wakings; /* a futex for all who wait for a node */

    struct {
        alignas(WF_CACHE_LINE) wf_lock lock;
        wf_claim *buckets[1024];
    } held; /* claims on groups, by their base: see groups.h */
} wf_graph;

/* Nanoseconds for each unit of some work on some device, learnt from the nodes that do it. */
typedef struct {
    _Atomic float cost;
    _Atomic uint32_t samples;
} wf_speed;

enum { WF_SETTLED_SAMPLES = 4 };

/* What few nodes need. */
typedef struct {
    bool is_part; /* of a submission that was split */
    bool is_paced;
    bool ends_group;      /* it is the join after a member */
    wf_ref gate;          /* of a part: fails if what its submission reads is spoiled */
    int64_t expected_end; /* by wf_now(); 0 if unknown */
    wf_speed *speed;      /* NULL unless the node is timed */
    double units;
    uint64_t due;     /* set by the graph */
    wf_claim *claims; /* likewise, for a member */
} wf_note;

typedef struct {
    wf_op_kind kind;
    uint8_t device;
    bool is_submission; /* counts in "tasks" */
    size_t payload_size, payload_alignment;
    wf_report *report;   /* of its queue, told when the node fails or is skipped; may be NULL */
    bool is_silent;      /* it is not told: a later node stands for the submission */
    const wf_note *note; /* may be NULL */
    const char *name;    /* of a hold, a join, or a move in place of its buffer's; or NULL */
    uint32_t replayed;   /* for a trace: the submissions of a replay that it stands for */
} wf_node_spec;

/* `graph` starts zeroed, and needs the free even after a failure. */
weft_status wf_graph_init(wf_graph *graph, wf_devices *devices);
void wf_graph_free(wf_graph *graph);
wf_observer wf_graph_observer(wf_graph *graph);

static inline void wf_graph_lock(wf_graph *graph)
{
    wf_lock_take(&graph->lock);
}

/* Starts the nodes launched meanwhile, which may call drivers and GPU bodies. */
void wf_graph_unlock(wf_graph *graph);

/* ---- Under the lock */

/* Before planning: waits for a while, without the lock, if too many nodes are in flight. */
void wf_graph_throttle(wf_graph *graph);

/* For a trace: the submission being planned, else the thread's blocking call. May be NULL. */
static inline const char *wf_graph_planning_name(const wf_graph *graph)
{
    return graph->planning.name ? graph->planning.name : wf_trace_call();
}

/* Makes a node; then fill in its payload, and launch it. The launch cannot fail. */
weft_status wf_graph_add(wf_graph *graph, const wf_node_spec *spec, wf_edges *edges, wf_op **op);
void wf_graph_launch(wf_graph *graph, wf_op *op);

/* The next `count` nodes cannot fail to be added, if they fit in their own storage. */
weft_status wf_graph_reserve(wf_graph *graph, uint32_t count);

/* Drops the finished nodes. */
void wf_graph_prune(const wf_graph *graph, wf_refs *refs);

/* Makes room for one more in a list that only needs its unfinished nodes. */
weft_status wf_graph_prune_or_grow(const wf_graph *graph, wf_refs *refs);

static inline weft_status wf_graph_make_room(const wf_graph *graph, wf_refs *refs)
{
    return wf_refs_room(refs) ? WEFT_OK : wf_graph_prune_or_grow(graph, refs);
}

/* Gives zero for a node that finished well, else `ref`. */
wf_ref wf_graph_simplify(wf_graph *graph, wf_ref ref);

/* NULL unless the node is unfinished and has one. */
const wf_note *wf_graph_note(const wf_graph *graph, wf_ref ref);

/* For an unfinished node. */
uint64_t wf_graph_serial(const wf_graph *graph, wf_ref ref);

/* Whether any of `from` cannot finish before `blocker` has. */
weft_status wf_graph_depends(wf_graph *graph, wf_refs *from, wf_ref blocker, bool *depends);

/* The first unfinished node in a slot after *index, which starts at 0; zero past the last. */
wf_ref wf_graph_next_unfinished(const wf_graph *graph, uint32_t *index);

/* Adds every unfinished node but the holds that a caller of the API must end. */
weft_status wf_graph_unfinished(const wf_graph *graph, wf_refs *refs);

int64_t wf_graph_submissions_run(wf_graph *graph);

/* Whether a reference from outside was ever given out. */
bool wf_graph_knows(const wf_graph *graph, wf_ref ref);

/* ---- With or without the lock */

bool wf_graph_finished(const wf_graph *graph, wf_ref ref);

/* Tells the trace, which it must have, of a node that is skipped or a step with nothing to run. */
void wf_graph_trace_passing(const wf_graph *graph, const wf_op *op);

/* ---- Without the lock */

/* Until the node has finished or, for a hold, can be used. Returns false at the deadline. */
bool wf_graph_wait(wf_graph *graph, wf_ref ref, int64_t deadline);
bool wf_graph_wait_for_all(wf_graph *graph, wf_refs *nodes, int64_t deadline);
void wf_graph_wait_for_hold(wf_graph *graph, wf_ref hold);
void wf_graph_end_hold(wf_graph *graph, wf_ref hold);

/* By whoever runs the node, with the thread's message. Its first failure counts. */
void wf_graph_fail(wf_graph *graph, wf_op *op, weft_status status, int code);

/* Until the node is in a stream, and then returns its mark, or has finished, and then 0. */
wf_mark wf_graph_wait_for_issue(wf_graph *graph, wf_ref ref);

void wf_graph_poll_devices(wf_graph *graph);

/* wf_graph_finished, after a look at the node's device. */
bool wf_graph_query(wf_graph *graph, wf_ref ref);

#endif
