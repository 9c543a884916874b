/* A picture of the unfinished nodes, and of what each waits for. All of it is under the lock, which
 * keeps slots and payloads from being reused. Nodes go on finishing meanwhile. */
#ifndef WF_GRAPH_SURVEY_H
#define WF_GRAPH_SURVEY_H

#include "graph/graph.h"

typedef struct wf_pending {
    wf_ref ref;
    uint64_t serial;
    const wf_op *op; /* only what the planner has set may be read */
    bool is_issued, is_member;
    bool is_run;                /* of a replay */
    bool lacks_input;           /* a run that has started, and waits for some of its data */
    struct wf_pending *blocker; /* seen through joins; NULL if it waits for no node */
    struct wf_pending *root;    /* the last in the line of blockers; else itself */
    uint32_t held_up;           /* nodes whose root it is, besides itself */
} wf_pending;

/* Oldest first. The list is the caller's to free. */
weft_status wf_graph_survey(const wf_graph *graph, wf_pending **list, size_t *count);

typedef struct {
    uint64_t finished; /* nodes, ever */
    bool is_busy;      /* with more than holds that the program is to end */
    wf_mark newest[WF_MAX_DEVICES][WF_MAX_STREAMS]; /* of unfinished nodes; 0 for none */
} wf_progress;

void wf_graph_progress(const wf_graph *graph, wf_progress *progress);

#endif
