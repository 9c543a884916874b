/* Recorded graphs. */
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include <weft/types.h>

/* From here the queue's submissions are checked and recorded, not run. Their values are frozen,
 * and their events cannot be waited for. */
WEFT_API weft_status weft_record_begin(weft_queue *queue);

/* Ends the recording. Returns NULL on failure, and if a submission was refused meanwhile. The
 * context owns the graph. */
WEFT_API weft_graph *weft_record_end(weft_queue *queue);

/* Submits the recording again, on this queue and its device. The event covers all of it. A graph
 * that names a released buffer is refused whole. */
WEFT_API weft_event weft_replay(weft_queue *queue, weft_graph *graph);

/* Safe while replays are in flight. NULL is ignored. */
WEFT_API void weft_graph_destroy(weft_graph *graph);

#endif
