/* Rows, and the records of what ran on them. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/records.h"
#include "util/clock.h"

enum { MAX_FOLLOWS = 6144 }; /* so that a record fits in a block */

/* The calling thread shows on the row `taken` in the trace with the serial number `trace`, and
 * on the row `own` in any other. */
static _Thread_local struct {
    uint64_t trace;
    uint32_t taken, own;
} this_thread;

uint32_t wf_trace_thread_row(const wf_trace *trace)
{
    if (this_thread.trace == trace->serial)
        return this_thread.taken;
    if (WF_UNLIKELY(!this_thread.own))
        this_thread.own = WF_FIRST_THREAD_ROW + (uint32_t)(wf_thread_id() % WF_THREAD_ROWS);
    return this_thread.own;
}

void wf_trace_take_row(const wf_trace_row *row)
{
    this_thread.trace = row->trace->serial;
    this_thread.taken = row->id;
}

wf_trace_row *wf_trace_add_row(wf_trace *trace, const char *format, ...)
{
    if (!trace)
        return NULL;
    wf_trace_row *const row = aligned_alloc(WF_CACHE_LINE, sizeof *row);
    if (!row) {
        atomic_store(&trace->lacks_a_row, true);
        return NULL;
    }
    *row = (wf_trace_row){.stream.store = &trace->store,
                          .trace = trace,
                          .next = atomic_load(&trace->rows),
                          .id = atomic_fetch_add(&trace->row_count, 1) + 1};
    while (!atomic_compare_exchange_weak(&trace->rows, &row->next, row))
        continue;

    char name[64] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    wf_trace_name_row(trace, row->id, name);
    return row;
}

static void add_span(wf_trace_stream *stream, uint32_t row, const wf_span *span,
                     wf_span_outcome outcome)
{
    const size_t length = wf_name_length(span->name);
    const wf_trace_step *const step = &span->step;
    const uint32_t follows = step->follow_count < MAX_FOLLOWS ? step->follow_count : MAX_FOLLOWS;
    wf_record_span *const record = wf_record_begin(
        stream, WF_RECORD_SPAN, sizeof *record + follows * sizeof *step->follows + length + 1);
    if (!record)
        return;
    record->head.detail = (uint8_t)outcome;
    record->head.number = row;
    record->node = span->node;
    record->start = span->start;
    record->end = span->end;
    record->bytes = span->bytes;
    record->iterations = span->iterations;
    record->category = span->category;
    record->chunk = span->chunk;
    record->chunks = span->chunks;
    record->step = step->index;
    record->steps = step->count;
    record->follow_count = (uint16_t)follows;
    record->cost = span->cost;
    record->failed = span->failed;
    record->follows_left_out = step->follow_count - follows;
    for (uint32_t k = 0; k < follows; k++)
        record->follows[k] = step->follows[record->follows_left_out + k];
    wf_name_copy((char *)(record->follows + follows), span->name, length);
    wf_record_publish(stream);
}

void wf_trace_record(wf_trace_row *row, const wf_span *span)
{
    add_span(&row->stream, row->id, span, WF_SPAN_RAN);
}

static void add_shared_span(wf_trace *trace, wf_span span, int64_t since, wf_span_outcome outcome)
{
    wf_lock_take(&trace->lock);
    span.end = wf_now();
    span.start = since ? since : span.end;
    add_span(&trace->shared.stream, 0, &span, outcome);
    wf_lock_drop(&trace->lock);
}

void wf_trace_skipped(wf_trace *trace, const wf_span *span)
{
    add_shared_span(trace, *span, 0, WF_SPAN_SKIPPED);
}

void wf_trace_held(wf_trace *trace, uint64_t node, int64_t since, bool failed)
{
    add_shared_span(trace, (wf_span){.category = "hold", .node = node, .failed = failed}, since,
                    WF_SPAN_HELD);
}
