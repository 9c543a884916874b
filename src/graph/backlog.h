/* The backlog: launches on the CPU that have been planned but have not started, and whose data is
 * too large for the caches. When one of them starts, it takes along the launches that wait for it,
 * and they all run as one time tiling. So a time loop is tiled without being recorded.
 *
 * The launches stay ordinary nodes, with their own edges, events and outcomes. A time tiling only
 * does their work ahead of time. Afterwards each node still comes to a worker in its turn, finds
 * that it has run, and finishes, fails or is skipped just as it would have otherwise. That is why
 * nothing else in Weft needs to know of the backlog, and why a loop may change its values, swap its
 * buffers and use several queues.
 *
 * TERMS
 *
 *   entry   What the planner says of a node in the backlog: its operands.
 *   leader  The node that a worker is about to start, and that becomes the first stage.
 *   member  A node whose work a time tiling does. The leader is one.
 *
 *   waiting --> started                    it runs by itself
 *   waiting --> claimed --> has run        it is a member
 *
 * INVARIANTS
 *
 * 1. Each predecessor of a member has finished, or is a member, or is a join of such nodes. None of
 *    a member's inputs is spoiled when it is claimed.
 * 2. No member finishes before its time tiling has ended. To make sure of that, only a worker
 *    finishes a node of the backlog, even one that is skipped, and it asks wf_backlog_start first.
 * 3. Nodes are claimed, and their claims end, under the graph's lock. A node that starts by itself
 *    needs only a compare-and-swap.
 * 4. A member's kernel has no effect outside its buffers. So no program can tell that the members
 *    of an in-order queue took turns. */
#ifndef WF_GRAPH_BACKLOG_H
#define WF_GRAPH_BACKLOG_H

#include "graph/node.h"
#include "timetile/tiler.h"

typedef struct wf_backlog_entry {
    int64_t bytes;     /* of the data that tiles could keep in the cache */
    wf_move_op move;   /* for a fill or a copy: the same move, with no dimensions merged */
    wf_cost_part cost; /* only while a trace is written */

    /* For a member. */
    bool is_leader;
    bool is_parked;        /* it came to a worker while it was claimed */
    const wf_cause *cause; /* why it has failed, or NULL */

    uint32_t count;
    wf_tiled_operand operands[];
} wf_backlog_entry;

/* Under the lock, before the node is launched. Takes over the entry, which is from malloc. The node
 * is a kernel, a fill or a copy for the CPU's workers. It has no priority and no note. If memory is
 * short, the node simply stays out of the backlog. */
void wf_backlog_add(wf_graph *graph, wf_op *op, wf_backlog_entry *entry);

/* The slot `starts` of wf_observer. */
wf_start wf_backlog_start(void *self, wf_op *op);

/* A thread of the program calls this when it begins to wait. It submits no more for now, so a
 * leader need not wait for more members. Only that hint depends on the flag, so it is relaxed. */
static inline void wf_backlog_note_wait(wf_backlog *backlog)
{
    if (atomic_load_explicit(&backlog->may_grow, memory_order_relaxed))
        atomic_store_explicit(&backlog->may_grow, false, memory_order_relaxed);
}

void wf_backlog_free(wf_backlog *backlog);

/* ---- Between backlog.c and live_tiling.c */

enum { WF_WAITING, WF_STARTED, WF_CLAIMED, WF_HAS_RUN };

static inline wf_backlog_slot *wf_backlog_slot_at(const wf_graph *graph, wf_ref ref)
{
    return &wf_node_slab_of(graph, ref)->backlog[ref % WF_SLAB_NODES];
}

/* Under the lock, for a waiting leader. Returns the operation of a time tiling, whose members are
 * now claimed; or NULL if there is none that gains, and then nothing has changed. */
wf_op *wf_live_tiling_form(wf_graph *graph, wf_op *leader);

#endif
