/* Tells a trace which live launches were tiled together, and why no more were. */
#ifndef WF_GRAPH_TRACED_TILING_H
#define WF_GRAPH_TRACED_TILING_H

#include "graph/backlog.h"

/* What a leader met while it looked for members. All pointers may be NULL. */
typedef struct {
    const wf_op *misfit; /* the first node that the tiler did not take */
    wf_tile_obstacle obstacle;
    const wf_op *awaited; /* the first node outside the tiling that a later launch waits for */
} wf_tiling_search;

/* Under the lock. The first `kept` of the `found` members are tiled, which may be none. Returns
 * the cost of their time tiling, or 0. */
uint32_t wf_trace_live_tiling(wf_graph *graph, const wf_op *leader, wf_op *const *members,
                              uint32_t found, uint32_t kept, const wf_tiling_search *search);

#endif
