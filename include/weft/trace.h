/* Functions that add to the trace. doc/tracing.md says more. They may be called on any thread, also
 * inside a task. If the context has no trace, they still check their arguments. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <weft/types.h>

/* These begin and end a named range of the calling thread's time. An attached Nsight or rocprof
 * shows the range too. Ranges may be nested, and a thread ends only its own. The name is copied. */
WEFT_API weft_status weft_trace_begin(weft_context *context, const char *name);
WEFT_API weft_status weft_trace_end(weft_context *context);

/* The remaining functions are for libraries that connect processes. They let weft-trace merge the
 * processes' traces. */

/* Says which of `ranks` processes this one is, counting from 0. All processes must call it at the
 * same moment, for example just after a barrier, since their clocks are aligned at that point. */
WEFT_API weft_status weft_trace_set_rank(weft_context *context, int32_t rank, int32_t ranks);

/* These record that a message leaves now, or has just arrived. Both sides give the same `sequence`,
 * which is at least 0 and below 2^53. Messages with equal numbers match in order. `carrier` is the
 * unfinished submission that sends or receives the message, or a zeroed event. */
WEFT_API weft_status weft_trace_send(weft_context *context, weft_event carrier, int32_t to,
                                     int64_t sequence, int64_t bytes);
WEFT_API weft_status weft_trace_receive(weft_context *context, weft_event carrier, int32_t from,
                                        int64_t sequence, int64_t bytes);

#endif
