/* Chrome Trace Event JSON, streamed to a file through one small buffer for each row. */
#ifndef WF_TRACE_TRACE_H
#define WF_TRACE_TRACE_H

#include "util/basics.h"

typedef struct wf_trace wf_trace;
typedef struct wf_trace_row wf_trace_row;

typedef struct {
    const char *name, *category;
    int64_t start, end;        /* by wf_now() */
    int64_t bytes, iterations; /* left out when 0 */
    uint32_t chunk, chunks;    /* its place, from 0, among several; left out when `chunks` is 0 */
    bool failed;
} wf_span;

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

weft_status wf_trace_open(const char *path, wf_trace **opened);

/* Returns the first failure to record or to write. Nothing may be recording. NULL is ignored. */
weft_status wf_trace_close(wf_trace *trace);

/* Gives NULL when `trace` is NULL, and when memory runs out, which the close reports. */
WF_PRINTF(2, 3) wf_trace_row *wf_trace_add_row(wf_trace *trace, const char *format, ...);

/* One thread at a time for each row. */
void wf_trace_record(wf_trace_row *row, const wf_span *span);
void wf_trace_decision(wf_trace_row *row, const wf_decision *decision);

#endif
