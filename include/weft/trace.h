/* Adding to the trace. doc/tracing.md says more. These work on any thread, in a task too, and
 * only check their arguments when the context has no trace. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <weft/types.h>

/* A named range of the calling thread's time, which an attached Nsight or rocprof shows too. Ranges
 * nest, and a thread ends only its own. The name is copied. */
WEFT_API weft_status weft_trace_begin(weft_context *context, const char *name);
WEFT_API weft_status weft_trace_end(weft_context *context);

/* The rest is for libraries that connect processes, whose traces weft-trace then joins. */

/* Says which of `ranks` processes this is, from 0. All call it at the same moment, as after a
 * barrier, and their clocks are matched there. */
WEFT_API weft_status weft_trace_set_rank(weft_context *context, int32_t rank, int32_t ranks);

/* A message leaves now, or has now arrived. Both sides give the same `sequence`, from 0 and below
 * 2^53; equal ones match in order. `carrier` is the unfinished submission that sends or receives
 * it, or a zeroed event. */
WEFT_API weft_status weft_trace_send(weft_context *context, weft_event carrier, int32_t to,
                                     int64_t sequence, int64_t bytes);
WEFT_API weft_status weft_trace_receive(weft_context *context, weft_event carrier, int32_t from,
                                        int64_t sequence, int64_t bytes);

#endif
