/* trace/ records what a context does, and writes it to a JSON file (doc/trace-format.md). It
 * calls only region/ and util/. This header is what the rest of the library sees, planned.h has
 * what the planner adds, and costs.h what the compiler knows.
 *
 *   any thread      appends binary records to a stream  spans.c, marks.c, planned.c
 *   writer thread   finds dependencies, formats JSON    writer.h and the files that it names
 *   file thread     writes the text out                 file.c
 *
 * A call that records something only appends to memory. It cannot fail, and it does not wait for
 * the disk unless its comment says so. */
#ifndef WF_TRACE_TRACE_H
#define WF_TRACE_TRACE_H

#include "util/basics.h"

typedef struct wf_trace wf_trace;
typedef struct wf_trace_row wf_trace_row;

/* A node is identified by a number whose low bits are its slot. The number grows each time that
 * the slot is reused. Zero means no node. */
enum { WF_TRACE_SLOT_BITS = 24 };

/* ---- writer.c */

/* A rank other than -1 goes into the file's name. */
weft_status wf_trace_open(const char *path, int32_t rank, wf_trace **opened);

/* Returns the first failure to write. No thread may still be recording. NULL is ignored. */
weft_status wf_trace_close(wf_trace *trace);

/* For the exit of the process. It completes the file but frees nothing, so other threads may go
 * on recording. Their later records are dropped. NULL is ignored. */
weft_status wf_trace_finish(wf_trace *trace);

/* If the writer thread is behind, a thread that holds no lock should wait for it, or records
 * will be dropped. The wait gives up if the disk makes no progress. */
bool wf_trace_is_behind(const wf_trace *trace);
void wf_trace_await_room(wf_trace *trace);

/* ---- spans.c: what ran, and where */

/* A step is a part of a node that shows as an operation of its own, as in a replay on the host.
 * The last step is a join, with which the node ends. */
typedef struct {
    uint32_t index, count;   /* `count` is 0 if the span is not a step */
    const uint32_t *follows; /* the earlier steps that this one depends on */
    uint32_t follow_count;
} wf_trace_step;

typedef struct {
    const char *name;
    const char *category; /* must be a string literal */
    uint64_t node;
    int64_t start, end;        /* by wf_now() */
    int64_t bytes, iterations; /* left out when 0 */
    /* The chunk's number, from 0, and the count. They are left out when `chunks` is 0. */
    uint32_t chunk, chunks;
    uint32_t cost; /* from costs.h, or 0 for the one that the planner gave the node */
    bool failed;
    wf_trace_step step;
} wf_span;

/* Returns NULL if `trace` is NULL or memory runs out. The close reports a lack of memory. */
WF_PRINTF(2, 3) wf_trace_row *wf_trace_add_row(wf_trace *trace, const char *format, ...);

/* From now on, what the calling thread submits and marks shows on this row. */
void wf_trace_take_row(const wf_trace_row *row);

/* Call this before the node finishes. Only one thread at a time may record on a row. */
void wf_trace_record(wf_trace_row *row, const wf_span *span);

/* Call these before the node finishes too, on any thread. The first is for a node that is
 * skipped, or a step that has nothing to run. It ignores the span's times. */
void wf_trace_skipped(wf_trace *trace, const wf_span *span);
void wf_trace_held(wf_trace *trace, uint64_t node, int64_t since, bool failed);

/* ---- marks.c: everything else. Functions that take a trace do nothing for NULL, and work on
 * any thread. */

/* A decision of the planner is a list of facts. Each fact has a text or, if that is NULL, a
 * number. */
typedef struct {
    const char *key, *text;
    int64_t number;
} wf_trace_fact;

typedef struct {
    const char *name, *category;
    const wf_trace_fact *facts;
    size_t fact_count;
} wf_decision;

/* Only one thread at a time may record on a row. */
void wf_trace_decision(wf_trace_row *row, const wf_decision *decision);
void wf_trace_memory(wf_trace_row *row, const char *device, int64_t bytes);

/* `node` may be 0. */
void wf_trace_metadata(wf_trace *trace, uint64_t node, const wf_decision *what);

/* Sets the name of the calling thread's next waits, holds and compiles. The name is NULL at
 * first, and must stay valid until it is replaced. Both functions return the name that was in
 * effect. */
const char *wf_trace_name_call(const char *name);
const char *wf_trace_call(void);

/* These record an activity of the calling thread from `start` until now. `category` is "wait"
 * for the program's own waits, and "stall" for Weft's. */
void wf_trace_waited(wf_trace *trace, const char *category, const char *name, int64_t start,
                     uint64_t node);
void wf_trace_compiled(wf_trace *trace, const char *device, int64_t start, bool was_cached);
void wf_trace_allocated(wf_trace *trace, const char *device, int64_t start, int64_t bytes);

/* Begins a named range on the calling thread, or ends its latest range if `name` is NULL. It may
 * wait for the writer thread. */
void wf_trace_range(wf_trace *trace, const char *name);

typedef struct {
    bool is_sent;
    int32_t peer;
    int64_t sequence, bytes;
    uint64_t node;
} wf_trace_message;

void wf_trace_rank(wf_trace *trace, int32_t rank, int32_t ranks);
void wf_trace_mark_message(wf_trace *trace, const wf_trace_message *message);

#endif
