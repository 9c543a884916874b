/* The trace, as the rest of the library sees it. doc/trace-format.md describes the file, and
 * planned.h has what the planner adds.
 *
 * A call here only appends a record to memory: it never waits for the disk, and cannot fail. A
 * thread of the trace's own finds the dependencies and writes the JSON. */
#ifndef WF_TRACE_TRACE_H
#define WF_TRACE_TRACE_H

#include "util/basics.h"

typedef struct wf_trace wf_trace;
typedef struct wf_trace_row wf_trace_row;

/* A node is named by a number whose low bits are a slot, and which grows each time that the slot is
 * used again. Zero is none. */
enum { WF_TRACE_SLOT_BITS = 24 };

/* ---- writer.c */

/* A rank other than -1 goes into the file's name. */
weft_status wf_trace_open(const char *path, int32_t rank, wf_trace **opened);

/* Returns the first failure to write. Nothing may be recording. NULL is ignored. */
weft_status wf_trace_close(wf_trace *trace);

/* If the writer is behind, a thread that holds no lock should wait for it, or records get dropped.
 * The wait gives up on a disk that takes nothing. */
bool wf_trace_is_behind(const wf_trace *trace);
void wf_trace_await_room(wf_trace *trace);

/* ---- spans.c: what ran, and where */

/* A part of a node that runs as an operation of its own: of a replay on the host. The last is a
 * join, with which the node ends. */
typedef struct {
    uint32_t index, count;   /* `count` is 0 for what is no step */
    const uint32_t *follows; /* earlier steps */
    uint32_t follow_count;
} wf_trace_step;

typedef struct {
    const char *name;
    const char *category; /* a literal */
    uint64_t node;
    int64_t start, end;        /* by wf_now() */
    int64_t bytes, iterations; /* left out when 0 */
    uint32_t chunk, chunks;    /* its place, from 0, among several; left out when `chunks` is 0 */
    bool failed;
    wf_trace_step step;
} wf_span;

/* Gives NULL when `trace` is NULL, and when memory runs out, which the close reports. */
WF_PRINTF(2, 3) wf_trace_row *wf_trace_add_row(wf_trace *trace, const char *format, ...);

/* What the calling thread submits and marks from now on shows on the row. */
void wf_trace_take_row(const wf_trace_row *row);

/* Before the node finishes. One thread at a time for each row. */
void wf_trace_record(wf_trace_row *row, const wf_span *span);

/* Likewise, on any thread. The first is for a node that is skipped, or a step that has nothing to
 * run, and takes no times. */
void wf_trace_passed(wf_trace *trace, const wf_span *span);
void wf_trace_held(wf_trace *trace, uint64_t node, int64_t since, bool failed);

/* ---- marks.c: everything else. Those that take a trace ignore NULL, and work on any thread. */

/* A decision of the planner's. Each fact has a text or, where that is NULL, a number. */
typedef struct {
    const char *key, *text;
    int64_t number;
} wf_trace_fact;

typedef struct {
    const char *name, *category;
    const wf_trace_fact *facts;
    size_t fact_count;
} wf_decision;

/* One thread at a time for each row. */
void wf_trace_decision(wf_trace_row *row, const wf_decision *decision);
void wf_trace_memory(wf_trace_row *row, const char *device, int64_t bytes);

/* What the calling thread's next waits, holds and compiles are named after; at first NULL. The name
 * must last until it is replaced. Both give the name that was in effect. */
const char *wf_trace_name_call(const char *name);
const char *wf_trace_call(void);

/* The calling thread has been at it from `start` until now. `category` is "wait" for the program's
 * own waits, and "stall" for Weft's. */
void wf_trace_waited(wf_trace *trace, const char *category, const char *name, int64_t start,
                     uint64_t node);
void wf_trace_compiled(wf_trace *trace, const char *device, int64_t start, bool was_cached);
void wf_trace_allocated(wf_trace *trace, const char *device, int64_t start, int64_t bytes);

/* NULL ends the calling thread's latest range. May wait for room. */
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
