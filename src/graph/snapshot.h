/* A snapshot of the unfinished nodes, and of what each waits for. The functions need the graph's
 * lock, which keeps slots and payloads from being reused. Nodes continue to finish meanwhile. */
#ifndef WF_GRAPH_SNAPSHOT_H
#define WF_GRAPH_SNAPSHOT_H

#include "graph/graph.h"

typedef struct wf_pending {
    wf_ref ref;
    uint64_t serial;
    const wf_op *op; /* read only the fields that the planner has set */
    bool is_issued, is_member;
    bool is_run;                /* it is the run of a replay */
    bool lacks_input;           /* it is a run that has started, and waits for some of its data */
    struct wf_pending *blocker; /* the node that it waits for, looking through joins; or NULL */
    struct wf_pending *root;    /* the end of its sequence of blockers; itself if it has none */
    uint32_t held_up;           /* how many other nodes have it as their root */
} wf_pending;

/* Lists the unfinished nodes, oldest first. The caller frees the list. */
weft_status wf_graph_snapshot(const wf_graph *graph, wf_pending **list, size_t *count);

typedef struct {
    uint64_t finished; /* how many nodes have ever finished */
    bool is_busy;      /* some node is unfinished, other than holds that the program must end */
    /* The last mark of an unfinished node in each stream, or 0. */
    wf_mark newest[WF_MAX_DEVICES][WF_MAX_STREAMS];
} wf_progress;

void wf_graph_progress(const wf_graph *graph, wf_progress *progress);

#endif
