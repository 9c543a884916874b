/* graph/ holds a context's task graph. It starts each node when its predecessors allow, spreads
 * failures, and lets threads wait for nodes. It knows nothing of buffers. It may call device/,
 * workers/, trace/, timetile/, region/ and util/. Devices call back through the wf_observer of
 * advance.c.
 *
 * TERMS
 *
 *   node           One operation (a wf_op), with the list of its predecessors.
 *   data edge      An edge that carries failure: the node is skipped if the predecessor has
 *                  failed or was skipped.
 *   ordering edge  An edge that only makes the node wait.
 *   join           A node that does nothing. It lets one edge stand for many.
 *   hold           A node that something outside the graph finishes, such as a map.
 *   planner        Whichever thread holds the graph's lock and adds nodes.
 *   slot           The storage of one node. Slots are allocated in slabs, and are reused.
 *   reference      A wf_ref: a slot's index, and a generation that counts the slot's reuses.
 *   mark           A position in a stream of a device.
 *   launched       The planner has completed the node, and it may start.
 *   issued         The node is in a stream of its device. A hold is issued once it can be used.
 *   finished       The node has run, failed or been skipped.
 *   advance        To take a node past its predecessors, and then hand it to its device.
 *
 *   added --> launched --> issued (only holds, and nodes on devices) --> finished
 *
 * INVARIANTS
 *
 * 1. One lock orders all planning in a context. Never call a driver, compile, wait or run user
 *    code under it. Those may need a task to finish, and that task may be waiting for the lock in
 *    order to submit. Running and finishing nodes does not take the lock, except that a replay
 *    posts its items under it, and that time tilings of the backlog form and end under it.
 * 2. A node's predecessors are fixed when it is added, and are all older. So there is no cycle.
 * 3. A node starts when each predecessor has finished, or has been issued to a stream that the
 *    node can follow on the device. Even then it does not finish before its predecessors.
 * 4. A launched node has one owner at a time: the thread that advances it, the one predecessor or
 *    claim on which it waits, or its device. node.h has the details.
 * 5. Only the planner reuses a slot, and only after its node has finished. So a payload stays
 *    valid while the lock is held. The lightweight tasks of scope.h are the one exception.
 * 6. A reference is valid until the context closes. If its slot has been reused, it reads as
 *    finished. The reference 0 stands for a node that has finished without failure.
 * 7. A failure is recorded by reference, before the node is seen to finish, and is kept until the
 *    context closes. Until `failures.any` is set, nobody needs to look for failures, cancelled
 *    nodes or deferred nodes. */
#ifndef WF_GRAPH_GRAPH_H
#define WF_GRAPH_GRAPH_H

#include <stdalign.h>

#include "device/devices.h"
#include "graph/failure.h"
#include "graph/refs.h"
#include "timetile/sizes.h"
#include "util/thread.h"

typedef struct wf_node_slab wf_node_slab;
typedef struct wf_claim wf_claim;

/* What the trace is told about the submission that is being planned. */
typedef struct {
    const char *name;
    wf_ref barrier, event; /* the nodes that its queue and its policy make it follow */
    bool is_in_order;
} wf_planning;

typedef enum { WF_DEFER_NOTHING, WF_DEFER_ALL_BUT_DEVICE_ENDS, WF_DEFER_ALL } wf_deferral_level;
typedef enum {
    WF_BEFORE_DISPATCH,
    WF_ON_A_WORKER,
    WF_AFTER_DEVICE,
    WF_DEFERRAL_POINTS
} wf_deferral_point;

/* The state of deferral.h. Deferring happens only while the process exits. */
typedef struct {
    _Atomic wf_deferral_level level;
    _Atomic uint64_t exiting_thread;
    _Atomic int32_t sleepers;      /* threads that are asleep in a wait for a node */
    _Atomic uint64_t last_awaited; /* `steps` counts only for nodes up to this serial number */
    _Atomic uint64_t steps;        /* grows as the items of replays on the host run */
    wf_lock lock;
    wf_work_list kept[WF_DEFERRAL_POINTS];
} wf_deferral;

typedef struct {
    wf_ref node;
    uint64_t number; /* how many nodes came into the backlog before it */
} wf_listed_node;

/* The state of backlog.h. The atomic fields are hints for a leader, and the others are constant or
 * under the graph's lock. */
typedef struct {
    wf_caches caches;
    wf_listed_node *list; /* oldest first; it may still have nodes that have finished */
    uint32_t count, capacity;
    void *tiler; /* a wf_tiler, once one has been needed */
    alignas(WF_CACHE_LINE) _Atomic uint64_t added;
    atomic_bool may_grow; /* no thread has begun to wait since the latest node came */
} wf_backlog;

/* The state of scope.h. All but the first two members are under the graph's lock. */
typedef struct {
    struct wf_worker_scopes *of_workers;
    int32_t worker_count;
    uint32_t slab_count, sleeper_count;
    struct wf_sleeping_task *sleepers;
    bool is_exhausted; /* the latest wait to end failed for want of a thread */
} wf_scopes;

typedef struct {
    wf_devices *devices;
    wf_submit_ring *submit_ring; /* of the devices' pool of workers */
    wf_node_slab **slabs;
    wf_trace *trace; /* may be NULL */

    alignas(WF_CACHE_LINE) wf_lock lock;
    bool posted;           /* a node was posted to the submit ring since the lock was taken */
    wf_work_list to_start; /* nodes to advance once the lock is dropped */
    uint32_t slab_count, free_count, free_taken, stalls;
    uint32_t *free_slots;
    uint64_t serial; /* numbers submissions and nodes in their order */
    int64_t submissions;
    int8_t priority;      /* for the nodes being added; 0 whenever the lock is free */
    uint8_t executor;     /* that of their queue; also reset by each unlock */
    wf_planning planning; /* set only with a trace; also reset by each unlock */
    bool traces_edges;    /* with a trace: there have been nodes other than host tasks and holds */

    alignas(WF_CACHE_LINE) wf_failures failures;
    wf_lock cancelling;                              /* held while nodes are being marked */
    alignas(WF_CACHE_LINE) _Atomic uint32_t pollers; /* threads that poll a device as they wait */

    struct {
        alignas(WF_CACHE_LINE) wf_lock lock;
        wf_claim *buckets[1024];
    } held; /* the claims that are held on groups, hashed by base: see groups.h */

    wf_backlog backlog;
    alignas(WF_CACHE_LINE) wf_scopes scopes;
    alignas(WF_CACHE_LINE) wf_deferral deferral;
    atomic_bool has_external_failure; /* an operation of the extension has failed */
} wf_graph;

/* The measured cost of one kind of work on one device, in nanoseconds for each unit of the work. */
typedef struct {
    _Atomic float cost;
    _Atomic uint32_t samples;
} wf_speed;

enum { WF_SETTLED_SAMPLES = 4 };

/* A note holds the extra fields that only a few nodes need. */
typedef struct {
    bool is_part; /* it is one part of a submission that was split */
    bool is_pipelined;
    bool ends_group;      /* it is the join after a member of a group */
    wf_ref gate;          /* for a part: a node that fails if its submission's input is spoiled */
    int64_t expected_end; /* by wf_now(); 0 if unknown */
    wf_speed *speed;      /* NULL unless the node is timed */
    double units;
    uint64_t due;     /* the order among pipelined nodes; set by the graph */
    wf_claim *claims; /* the claims of a member of a group; set by the graph */
} wf_note;

typedef struct {
    wf_op_kind kind;
    uint8_t device;
    bool is_submission; /* it counts in the statistic "tasks" */
    size_t payload_size, payload_alignment;
    wf_report *report; /* its queue's report, which gets its failure or skip; may be NULL */
    bool is_silent;    /* do not tell the report, because a later node stands for the submission */
    const wf_note *note; /* may be NULL */
    /* For a hold, a join, or a move that is not named after its buffer; may be NULL. */
    const char *name;
    uint32_t replayed;  /* for the trace: how many submissions of a replay it stands for */
    bool joins_hazards; /* for the trace: it joins a buffer's readers, or its writers */
} wf_node_spec;

/* `graph` must start zeroed. Call wf_graph_free even if this fails. */
weft_status wf_graph_init(wf_graph *graph, wf_devices *devices);
void wf_graph_free(wf_graph *graph);
wf_observer wf_graph_observer(wf_graph *graph);

static inline void wf_graph_lock(wf_graph *graph)
{
    wf_lock_take(&graph->lock);
}

/* Drops the lock, and starts the nodes that were launched while it was held. Starting them may call
 * drivers and the bodies of GPU tasks. */
void wf_graph_unlock(wf_graph *graph);

/* ---- Under the lock */

/* Call this before planning. If too many nodes are in flight, it drops the lock and waits for a
 * while. */
void wf_graph_throttle(wf_graph *graph);

/* For the trace: the name of the submission that is being planned, or else that of the thread's
 * blocking call. May be NULL. */
static inline const char *wf_graph_planning_name(const wf_graph *graph)
{
    return graph->planning.name ? graph->planning.name : wf_trace_call();
}

/* Makes a node. The caller then fills in its payload and launches it. The launch cannot fail. */
weft_status wf_graph_add(wf_graph *graph, const wf_node_spec *spec, wf_edges *edges, wf_op **op);
void wf_graph_launch(wf_graph *graph, wf_op *op);

/* After this, adding the next `count` nodes cannot fail, provided that the edges and the payload of
 * each fit in WF_NODE_STORAGE. */
weft_status wf_graph_reserve(wf_graph *graph, uint32_t count);

/* Removes the finished nodes from the list. */
void wf_graph_prune(const wf_graph *graph, wf_refs *refs);

/* Makes room for one more reference in a list. This may remove finished nodes from the list. */
weft_status wf_graph_prune_or_grow(const wf_graph *graph, wf_refs *refs);

static inline weft_status wf_graph_make_room(const wf_graph *graph, wf_refs *refs)
{
    return wf_refs_room(refs) ? WEFT_OK : wf_graph_prune_or_grow(graph, refs);
}

/* Call this for a list that the caller is about to wait for. Each waiting thread copies its list
 * and goes through it. So while many threads wait, a long list is replaced by one join, which they
 * share. Returns whether the list was replaced. */
bool wf_graph_share_wait_list(wf_graph *graph, wf_refs *nodes);

/* Returns zero if the node has finished without failure, and otherwise `ref`. */
wf_ref wf_graph_simplify(wf_graph *graph, wf_ref ref);

/* Returns NULL unless the node is unfinished and has a note. */
const wf_note *wf_graph_note(const wf_graph *graph, wf_ref ref);

/* The node must be unfinished. */
uint64_t wf_graph_serial(const wf_graph *graph, wf_ref ref);

/* Sets *depends to whether any node in `from` cannot finish before `blocker` has finished. */
weft_status wf_graph_depends(wf_graph *graph, wf_refs *from, wf_ref blocker, bool *depends);

/* Iterates over the unfinished nodes. *index starts at 0. Returns zero after the last node. */
wf_ref wf_graph_next_unfinished(const wf_graph *graph, uint32_t *index);

/* Adds every unfinished node to the list, except the holds that a caller of the API must end. */
weft_status wf_graph_unfinished(const wf_graph *graph, wf_refs *refs);

int64_t wf_graph_submissions_run(wf_graph *graph);

/* Whether the graph has ever given out this reference. Use it to check one that a user passes
 * in. For a lightweight task it needs no lock. */
bool wf_graph_is_valid_ref(const wf_graph *graph, wf_ref ref);

/* ---- With or without the lock */

bool wf_graph_finished(const wf_graph *graph, wf_ref ref);

/* Traces an operation that does not run: a skipped node, or a step of a replay that has no work.
 * The graph must have a trace. */
void wf_graph_trace_not_run(const wf_graph *graph, const wf_op *op);

/* ---- Without the lock */

/* These wait until the nodes have finished, and return false if the deadline comes first. The wait
 * for a hold ends when the hold can be used. */
bool wf_graph_wait(wf_graph *graph, wf_ref ref, int64_t deadline);
bool wf_graph_wait_for_all(wf_graph *graph, wf_refs *nodes, int64_t deadline);
void wf_graph_wait_for_hold(wf_graph *graph, wf_ref hold);
void wf_graph_end_hold(wf_graph *graph, wf_ref hold);

/* Sleeps without spinning first, until the node has reached the phase WF_ISSUED or WF_FINISHED. */
bool wf_graph_sleep_until(wf_graph *graph, wf_ref ref, uint64_t phase, int64_t deadline);

/* Fails a node with the thread's message. Only the thread that runs the node may call this. A node
 * keeps its first failure. */
void wf_graph_fail(wf_graph *graph, wf_op *op, weft_status status, int code);

/* The same, for a node that has not failed, with a cause that was made earlier. */
void wf_graph_fail_for(wf_graph *graph, wf_op *op, const wf_cause *cause);

/* Waits until the node is in a stream, and returns its mark. Returns 0 if it has finished. */
wf_mark wf_graph_wait_for_issue(wf_graph *graph, wf_ref ref);

void wf_graph_poll_devices(wf_graph *graph);

/* Like wf_graph_finished, but first polls the node's device. */
bool wf_graph_query(wf_graph *graph, wf_ref ref);

#endif
