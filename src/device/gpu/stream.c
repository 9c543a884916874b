/* Streams and events: what has been issued, and what has finished. */
#include <stdlib.h>

#include "device/gpu/state.h"
#include "util/error.h"

static wf_stream_entry *entry_at(const wf_stream *stream, uint64_t position)
{
    return &stream->ring[position % WF_STREAM_DEPTH];
}

weft_status wf_stream_add(wf_gpu *gpu, int32_t urgency)
{
    static const char *const names[] = {"up", "down", "chunks", "small copies"};
    const uint32_t index = gpu->stream_count;
    wf_stream *const stream = &gpu->streams[index];
    stream->ring = malloc(WF_STREAM_DEPTH * sizeof *stream->ring);
    if (!stream->ring)
        return wf_no_memory();
    const wf_backend_result result =
        gpu->backend->stream_create(gpu->device, urgency, &stream->handle);
    if (result != WF_DEVICE_OK) {
        free(stream->ring);
        return wf_gpu_check(gpu, result);
    }
    stream->gpu = gpu;
    stream->urgency = urgency;
    wf_trace *const trace = gpu->config.trace;
    stream->row =
        index < WF_FIRST_COMPUTE
            ? wf_trace_add_row(trace, "%s %s", gpu->config.name, names[index])
            : wf_trace_add_row(trace, "%s compute %u", gpu->config.name, index - WF_FIRST_COMPUTE);
    gpu->stream_count++;
    return WEFT_OK;
}

static void give_back(wf_gpu *gpu, wf_backend_event *event, bool timed)
{
    wf_event_pool *const pool = &gpu->events[timed];
    if (event)
        pool->spares[pool->spare_count++] = event;
}

static wf_backend_event *take_event(wf_gpu *gpu, bool timed)
{
    wf_event_pool *const pool = &gpu->events[timed];
    if (pool->spare_count)
        return pool->spares[--pool->spare_count];
    wf_backend_event **const spares =
        realloc(pool->spares, (pool->count + 1) * sizeof(wf_backend_event *));
    if (!spares)
        return NULL;
    pool->spares = spares;
    wf_backend_event *event = NULL;
    if (gpu->backend->event_create(gpu->device, timed, &event) != WF_DEVICE_OK)
        return NULL;
    pool->count++;
    return event;
}

/* Records an event at the stream's end. Returns NULL if that fails. */
wf_backend_event *wf_stream_record_event(wf_gpu *gpu, wf_stream *stream, bool timed)
{
    wf_backend_event *const event = take_event(gpu, timed);
    if (!event || gpu->backend->event_record(gpu->device, event, stream->handle) == WF_DEVICE_OK)
        return event;
    give_back(gpu, event, timed);
    return NULL;
}

static void want(wf_gpu *gpu, wf_stream *stream, uint64_t position)
{
    stream->wanted = position > stream->wanted ? position : stream->wanted;
    (void)pthread_cond_signal(&gpu->threads[WF_POLLER].needed);
}

/* Blocks until the stream is empty: the slow way to learn what has finished, for when events fail.
 * It drops the lock while it waits, since a body in the stream may submit. */
static void drain(wf_gpu *gpu, wf_stream *stream)
{
    const uint64_t issued = stream->issued;
    (void)pthread_mutex_unlock(&gpu->lock);
    const wf_backend_result result = gpu->backend->stream_finish(gpu->device, stream->handle);
    (void)wf_gpu_check(gpu, result);
    (void)pthread_mutex_lock(&gpu->lock);
    if (issued <= stream->drained)
        return;
    stream->drained = issued;
    stream->drained_result = result;
}

void wf_streams_drain(wf_gpu *gpu)
{
    for (wf_stream *stream = gpu->streams; stream < gpu->streams + gpu->stream_count; stream++)
        if (stream->wanted > stream->recorded && stream->wanted > stream->drained)
            drain(gpu, stream);
}

/* Makes sure that an event follows the last operation. If there can be none, the poller drains the
 * stream. The caller must not do that itself, because it may be that stream's own thread. */
void wf_stream_record_tail(wf_gpu *gpu, wf_stream *stream)
{
    if (stream->recorded == stream->issued)
        return;
    wf_stream_entry *const entry = entry_at(stream, stream->issued);
    entry->end = wf_stream_record_event(gpu, stream, entry->start != NULL);
    if (entry->end)
        stream->recorded = stream->issued;
    else
        want(gpu, stream, stream->issued);
}

/* Returns the first position from `position` on that has an event. There must be one. */
static uint64_t next_event(const wf_stream *stream, uint64_t position)
{
    while (!entry_at(stream, position)->end)
        position++;
    return position;
}

wf_backend_event *wf_stream_event_after(wf_gpu *gpu, wf_stream *stream, uint64_t position)
{
    if (position > stream->recorded)
        wf_stream_record_tail(gpu, stream);
    if (position > stream->recorded)
        drain(gpu, stream);
    if (position <= stream->done || position <= stream->drained)
        return NULL;
    return entry_at(stream, next_event(stream, position))->end;
}

bool wf_stream_follow(wf_gpu *gpu, wf_stream *stream, const uint64_t after[WF_MAX_STREAMS])
{
    for (uint32_t k = 0; k < gpu->stream_count; k++) {
        wf_stream *const other = &gpu->streams[k];
        if (other == stream || after[k] <= other->done || after[k] <= stream->awaited[k])
            continue;
        stream->ends_in_tiny_kernel = false;
        if (!wf_stream_has_only_tiny_work(other))
            stream->slow_until = stream->issued + 1;
        /* Record this first. An event recorded after the wait would make the stream's earlier work
         * seem to depend on the other stream. */
        wf_stream_record_tail(gpu, stream);
        if (after[k] > other->recorded)
            wf_stream_record_tail(gpu, other);
        if (after[k] <= other->drained)
            continue;
        const uint64_t position = after[k] <= other->recorded ? next_event(other, after[k]) : 0;
        if (!position ||
            gpu->backend->stream_wait(gpu->device, stream->handle,
                                      entry_at(other, position)->end) != WF_DEVICE_OK) {
            want(gpu, other, after[k]);
            return false;
        }
        stream->awaited[k] = position;
    }
    return true;
}

void wf_stream_want(wf_gpu *gpu, wf_stream *stream, uint64_t position)
{
    if (position <= stream->wanted || position <= stream->done)
        return;
    if (position > stream->recorded)
        wf_stream_record_tail(gpu, stream);
    want(gpu, stream, position);
}

bool wf_stream_check_idle(wf_gpu *gpu, wf_stream *stream)
{
    if (!gpu->backend->stream_query)
        return false;
    const wf_backend_result result = gpu->backend->stream_query(gpu->device, stream->handle);
    if (result == WF_DEVICE_OK) {
        stream->drained = stream->issued;
        stream->drained_result = result;
    }
    return result == WF_DEVICE_OK || result == WF_DEVICE_PENDING;
}

bool wf_streams_wanted(const wf_gpu *gpu)
{
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        if (gpu->streams[k].wanted > gpu->streams[k].done)
            return true;
    return false;
}

static void report_time(wf_gpu *gpu, const wf_stream_entry *entry)
{
    const wf_observer *const observer = gpu->config.observer;
    const wf_op *const op = entry->op;
    if (op->failed || op->skipped || !(op->is_timed || op->kind == WF_OP_TRANSFER))
        return;
    const int64_t time = gpu->backend->event_interval(gpu->device, entry->start, entry->end);
    if (op->is_timed)
        observer->timed(observer->self, op, time);
    else if (wf_move_bytes(op->payload) > WF_SMALL_BYTES)
        wf_gpu_update_link_cost(gpu, op->payload, time);
}

static void trace(wf_gpu *gpu, const wf_stream *stream, const wf_stream_entry *entry)
{
    wf_span span;
    if (!stream->row || !wf_op_describe(entry->op, &span))
        return;
    int64_t times[2];
    gpu->backend->event_times(gpu->device, entry->start, entry->end, times);
    span.start = wf_min(wf_max(times[0], entry->not_before), times[1]);
    span.end = times[1];
    wf_trace_record(stream->row, &span);
}

static void retire(wf_gpu *gpu, wf_stream *stream, uint64_t last, wf_backend_result result,
                   wf_work_list *finished)
{
    while (stream->done < last) {
        const wf_stream_entry *const entry = entry_at(stream, ++stream->done);
        gpu->room_made = true;
        give_back(gpu, entry->start, true);
        give_back(gpu, entry->end, entry->start != NULL);
        if (!entry->op)
            continue;
        wf_fault_record_examine(gpu, entry->op);
        if (result != WF_DEVICE_OK) {
            wf_gpu_fail(gpu, entry->op, wf_gpu_check(gpu, result));
        } else if (entry->start && entry->end) {
            report_time(gpu, entry);
            trace(gpu, stream, entry);
        }
        if (entry->op->kind == WF_OP_TRANSFER)
            stream->bytes -= wf_move_bytes(entry->op->payload);
        wf_work_push(finished, &entry->op->work);
    }
    if (stream->recorded < stream->done)
        stream->recorded = stream->done;
}

static void collect(wf_gpu *gpu, wf_stream *stream, wf_work_list *finished)
{
    retire(gpu, stream, stream->drained, stream->drained_result, finished);
    for (int32_t passed = 0; stream->done < stream->recorded; passed++) {
        /* Several events have finished, so one query of the newest may cover all the rest. */
        if (passed == 2 &&
            gpu->backend->event_query(gpu->device, entry_at(stream, stream->recorded)->end) ==
                WF_DEVICE_OK) {
            retire(gpu, stream, stream->recorded, WF_DEVICE_OK, finished);
            return;
        }
        const uint64_t position = next_event(stream, stream->done + 1);
        const wf_backend_result result =
            gpu->backend->event_query(gpu->device, entry_at(stream, position)->end);
        if (result == WF_DEVICE_PENDING)
            return;
        retire(gpu, stream, position, result, finished);
    }
}

void wf_streams_collect(wf_gpu *gpu, wf_work_list *finished)
{
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        collect(gpu, &gpu->streams[k], finished);
}

void wf_streams_free(wf_gpu *gpu)
{
    wf_work_list none = {0};
    for (uint32_t k = 0; k < gpu->stream_count; k++) {
        /* Only entries with no operation can be left. */
        retire(gpu, &gpu->streams[k], gpu->streams[k].issued, WF_DEVICE_OK, &none);
        free(gpu->streams[k].ring);
        if (gpu->streams[k].workspace)
            gpu->backend->release(gpu->device, gpu->streams[k].workspace,
                                  gpu->streams[k].workspace_size);
    }
    for (wf_event_pool *pool = gpu->events; pool < gpu->events + WF_COUNT(gpu->events); pool++) {
        while (pool->spare_count)
            gpu->backend->event_destroy(gpu->device, pool->spares[--pool->spare_count]);
        free(pool->spares);
    }
}
