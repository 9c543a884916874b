/* The writer thread. It reads all streams, in an order in which a node's record from the planner
 * comes before its spans.
 *
 * Two facts give that order. A node is planned before it runs, so each pass notes the ends of
 * the rows' streams before it notes the end of the planner's. And a node's spans are recorded
 * before a sweep frees its slot, so at each sweep the rows are read as far as their nodes are
 * known. */
#include "trace/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "util/clock.h"
#include "util/error.h"

/* The longer sleep bounds how much of the trace a killed process loses. */
#define SHORT_NAP WF_MILLISECOND
#define LONG_NAP (20 * WF_MILLISECOND)
#define PATIENCE WF_SECOND

static bool take_any(void *self, const wf_record_head *record)
{
    if (record->type == WF_RECORD_SPAN)
        wf_write_span(self, (const void *)record);
    else
        wf_write_mark(self, (const void *)record);
    return true;
}

static bool take_known(void *self, const wf_record_head *record)
{
    const void *const any = record;
    const uint64_t node = record->type == WF_RECORD_SPAN ? ((const wf_record_span *)any)->node
                                                         : ((const wf_record_mark *)any)->node;
    return !wf_node_is_to_come(self, node) && take_any(self, record);
}

static bool take_planned(void *self, const wf_record_head *record)
{
    wf_trace_writer *const writer = self;
    if (record->type != WF_RECORD_SWEEP) {
        wf_entries_take(writer, record);
        return true;
    }
    for (wf_trace_row *row = atomic_load(&writer->trace->rows); row; row = row->next)
        wf_records_read(&row->stream, wf_records_end(&row->stream), take_known, writer);
    wf_arrows_retry(writer, false);
    return true;
}

/* Returns roughly the number of bytes read. */
static uint64_t read_all(wf_trace_writer *writer)
{
    wf_trace *const trace = writer->trace;
    wf_trace_row *const rows = atomic_load(&trace->rows);
    for (wf_trace_row *row = rows; row; row = row->next)
        row->end = wf_records_end(&row->stream);
    uint64_t bytes =
        wf_records_read(&trace->plan, wf_records_end(&trace->plan), take_planned, writer);
    for (wf_trace_row *row = rows; row; row = row->next)
        bytes += wf_records_read(&row->stream, row->end, take_any, writer);
    wf_arrows_retry(writer, false);
    return bytes;
}

static void *writer_main(void *self)
{
    wf_trace_writer *const writer = self;
    wf_write_start(writer);
    wf_file_flush(&writer->file);
    for (int64_t flushed_at = 0; !atomic_load(&writer->stopping);) {
        const uint64_t bytes = read_all(writer);
        const bool is_busy = bytes >= WF_BLOCK_BYTES;
        if (!is_busy || wf_now() - flushed_at > LONG_NAP) {
            wf_file_flush(&writer->file);
            flushed_at = wf_now();
        }
        if (bytes < WF_THROTTLE_BACKLOG / 8 * WF_BLOCK_BYTES)
            wf_futex_wait(&writer->stopping, 0, is_busy ? SHORT_NAP : LONG_NAP);
    }
    read_all(writer);
    wf_arrows_retry(writer, true);
    free(writer->arrows.items);
    wf_entries_close(writer);
    wf_write_end(writer);
    return NULL;
}

weft_status wf_trace_open(const char *path, int32_t rank, wf_trace **opened)
{
    static _Atomic uint64_t serial;
    wf_trace *const trace = aligned_alloc(WF_CACHE_LINE, sizeof *trace);
    wf_trace_writer *const writer = calloc(1, sizeof *writer);
    weft_status status = trace && writer ? wf_file_open(&writer->file, path, rank) : wf_no_memory();
    if (status != WEFT_OK)
        goto free_both;
    *trace = (wf_trace){.origin = wf_now(),
                        .serial = atomic_fetch_add(&serial, 1) + 1,
                        .writer = writer,
                        .rows = &trace->shared,
                        .plan.store = &trace->store,
                        .shared = {.stream.store = &trace->store, .trace = trace}};
    writer->trace = trace;
    writer->main_row = wf_trace_thread_row(trace);
    status = wf_thread_start(&writer->thread, "weft-trace", writer_main, writer);
    if (status == WEFT_OK) {
        *opened = trace;
        return WEFT_OK;
    }
    (void)wf_file_close(&writer->file, 0);
free_both:
    free(writer);
    free(trace);
    return status;
}

weft_status wf_trace_finish(wf_trace *trace)
{
    if (!trace || atomic_exchange(&trace->writer->stopping, 1))
        return WEFT_OK;
    wf_trace_writer *const writer = trace->writer;
    wf_futex_wake(&writer->stopping);
    (void)pthread_join(writer->thread, NULL);
    return wf_file_close(&writer->file, atomic_load(&trace->lacks_a_row) ? ENOMEM : 0);
}

weft_status wf_trace_close(wf_trace *trace)
{
    if (!trace)
        return WEFT_OK;
    wf_trace_writer *const writer = trace->writer;
    const weft_status status = wf_trace_finish(trace);
    for (wf_trace_row *row = atomic_load(&trace->rows), *next = NULL; row; row = next) {
        next = row->next;
        wf_records_free(&row->stream);
        if (row != &trace->shared)
            free(row);
    }
    wf_records_free(&trace->plan);
    wf_store_free(&trace->store);
    free(writer);
    free(trace);
    return status;
}

bool wf_trace_is_behind(const wf_trace *trace)
{
    /* A relaxed load is enough, since nothing is ordered by it. */
    return atomic_load_explicit(&trace->store.backlog, memory_order_relaxed) > WF_THROTTLE_BACKLOG;
}

void wf_trace_await_room(wf_trace *trace)
{
    wf_trace_writer *const writer = trace->writer;
    uint64_t emptied = atomic_load(&writer->file.emptied);
    if (atomic_load(&writer->stalled_at) == emptied + 1)
        return;
    const int64_t start = wf_now();
    wf_futex_wake(&writer->stopping);
    for (int64_t since = start; atomic_load(&trace->store.backlog) > WF_THROTTLE_BACKLOG / 2;) {
        const struct timespec nap = wf_timespec(SHORT_NAP / 4);
        (void)nanosleep(&nap, NULL);
        if (atomic_load(&writer->file.emptied) != emptied) {
            emptied = atomic_load(&writer->file.emptied);
            since = wf_now();
        } else if (wf_now() - since > PATIENCE) {
            atomic_store(&writer->stalled_at, emptied + 1);
            break;
        }
    }
    wf_trace_waited(trace, "stall", "writing the trace", start, 0);
}
