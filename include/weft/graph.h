/* Recorded graphs: record a sequence of submissions once, and replay it many times. doc/graphs.md
 * says how they run. */
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include <weft/types.h>

/* Starts a recording. The queue's later submissions are checked and recorded, but not run. The
 * values of their arguments are copied, and their events cannot be waited for.
 *
 * A buffer is a temporary if it is both created and released during the recording, and nothing
 * outside the recording has used it. A temporary reads as zeros at the start of each replay, and
 * might never exist in memory. */
WEFT_API weft_status weft_record_begin(weft_queue *queue);

/* Ends the recording. Returns NULL on failure, and also if any submission was refused during the
 * recording. The context owns the graph. */
WEFT_API weft_graph *weft_record_end(weft_queue *queue);

/* Submits the recorded work to this queue and its device. The event covers all of that work. If the
 * graph names a released buffer, the whole replay is refused. */
WEFT_API weft_event weft_replay(weft_queue *queue, weft_graph *graph);

/* Like calling weft_replay `times` times, but one replay may be fused with the next, and share
 * tiles with it. `times` may be 0. */
WEFT_API weft_event weft_replay_times(weft_queue *queue, weft_graph *graph, int64_t times);

/* Replaces one submission of a graph. Returns `queue`. The calling thread's next submission to the
 * queue does not run, but replaces the submission that gave the event `recorded`. Replays that were
 * already submitted keep the old one.
 *
 *     advance(weft_amend(queue, graph, step), range, shorter_dt, u);
 *
 * The new submission keeps the recorded policy unless it has its own. It may name the graph's
 * temporaries by their old handles. Changing only values is quick. A refusal leaves the graph
 * unchanged. */
WEFT_API weft_queue *weft_amend(weft_queue *queue, weft_graph *graph, weft_event recorded);

/* Writes the graph in Graphviz's format, as a replay on this queue would run it. The file shows
 * which kernels are fused, and why a kernel is not fused with the one before it. */
WEFT_API weft_status weft_graph_write_dot(weft_graph *graph, weft_queue *queue, const char *path);

/* Frees the graph. This is safe while its replays are still running. NULL is ignored. */
WEFT_API void weft_graph_destroy(weft_graph *graph);

#endif
