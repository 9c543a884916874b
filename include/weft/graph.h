/* Recorded graphs. doc/graphs.md says how they run. */
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include <weft/types.h>

/* From here the queue's submissions are checked and recorded, not run. Their values are frozen,
 * and their events cannot be waited for.
 *
 * A buffer that is created and released before the end, and that nothing else has used, is a
 * temporary: each replay finds it as zeros, and it may never exist in memory. */
WEFT_API weft_status weft_record_begin(weft_queue *queue);

/* Ends the recording. Returns NULL on failure, and if a submission was refused meanwhile. The
 * context owns the graph. */
WEFT_API weft_graph *weft_record_end(weft_queue *queue);

/* Submits the recording again, on this queue and its device. The event covers all of it. A graph
 * that names a released buffer is refused whole. */
WEFT_API weft_event weft_replay(weft_queue *queue, weft_graph *graph);

/* As that many replays, but one may fuse and share tiles with the next. 0 is allowed. */
WEFT_API weft_event weft_replay_times(weft_queue *queue, weft_graph *graph, int64_t times);

/* Returns `queue`. The calling thread's next submission to it does not run, but takes the place in
 * the graph of the one that gave the event `recorded`. Replays already submitted keep the old one.
 *
 *     advance(weft_amend(queue, graph, step), range, shorter_dt, u);
 *
 * It keeps the recorded policy unless it has its own, and may name the graph's temporaries by their
 * old handles. Changing only values is quick. A refusal leaves the graph as it was. */
WEFT_API weft_queue *weft_amend(weft_queue *queue, weft_graph *graph, weft_event recorded);

/* Writes the graph for Graphviz, as a replay on this queue would run it: what is fused, and why a
 * kernel is not fused with the one before. */
WEFT_API weft_status weft_graph_write_dot(weft_graph *graph, weft_queue *queue, const char *path);

/* Safe while replays are in flight. NULL is ignored. */
WEFT_API void weft_graph_destroy(weft_graph *graph);

#endif
