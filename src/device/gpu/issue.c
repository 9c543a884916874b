/* Issuing operations to streams, polling for their end, and the device's two threads. */
#include <sys/prctl.h>

#include "device/gpu/direct_transfer.h"
#include "device/gpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"
#include "util/error.h"

/* The issuer polls once per this many operations. It is also the most without an event. */
enum { POLL_EVERY = 256 };
/* Issuing this many operations takes several times as long as waking the submission thread. */
enum { LONG_STREAK = 48 };
#define POLL_PAUSE (40 * WF_MICROSECOND)
/* While operations keep arriving, the throttled streams are refilled once per this many. */
enum { REFILL_EVERY = 16 };

/* An event costs a tenth of a launch, so the event after a tiny operation is recorded only when
 * something needs it. */
static bool can_omit_event(const wf_gpu *gpu, const wf_op *op)
{
    return !gpu->config.trace && !op->is_timed && !op->is_pipelined && wf_op_is_tiny(op);
}

/* Needs the lock, and drops it while it tells the observer. */
static void finish_completed(wf_gpu *gpu)
{
    const wf_observer *const observer = gpu->config.observer;
    wf_work_list finished = {0};
    wf_streams_collect(gpu, &finished);
    if (!finished.first)
        return;
    (void)pthread_mutex_unlock(&gpu->lock);
    for (wf_work *work; (work = wf_work_pop(&finished));)
        observer->finished(observer->self, wf_op_of(work));
    (void)pthread_mutex_lock(&gpu->lock);
}

/* Always drops the lock, since spinning with it would block the threads that issue. */
static void pause_unlocked(wf_gpu *gpu, int64_t since)
{
    (void)pthread_mutex_unlock(&gpu->lock);
    wf_back_off(wf_now() - since + WF_BUSY_WAIT);
    (void)pthread_mutex_lock(&gpu->lock);
}

/* Returns false if the operation was handed to staging instead. */
static bool encode(wf_gpu *gpu, wf_op *op, wf_stream *stream, bool is_early)
{
    weft_status status = WEFT_OK;
    if (op->kind == WF_OP_TRANSFER) {
        const wf_backend_result result = wf_transfer_directly(gpu, op->payload, stream->handle);
        if (result == WF_DEVICE_MIXED) {
            wf_staging_add(gpu, op);
            return false;
        }
        status = wf_gpu_check(gpu, result);
        if (status == WEFT_OK)
            wf_gpu_count_transfer(gpu, op->payload);
    } else {
        status = wf_gpu_encode(gpu, op, stream, is_early);
    }
    if (status != WEFT_OK)
        wf_gpu_fail(gpu, op, status);
    return true;
}

/* A profiler attributes whatever is enqueued inside a range to that range. If the built-in kernels
 * are compiled here, that happens between the operation's events but is not part of its time, so
 * *not_before is set. */
static bool encode_instrumented(wf_gpu *gpu, wf_op *op, wf_stream *stream, int64_t *not_before)
{
    wf_span span;
    const bool is_named = wf_op_describe(op, &span);
    const bool had_builtins = gpu->builtins;
    if (is_named)
        wf_profiler_push(span.name);
    const char *const call = wf_trace_name_call("built-in kernels");
    const bool is_in_stream = encode(gpu, op, stream, false);
    wf_trace_name_call(call);
    if (is_named)
        wf_profiler_pop();
    *not_before = gpu->builtins && !had_builtins ? wf_now() : 0;
    return is_in_stream;
}

/* The caller must be the issuer. Needs the lock, and drops it while it encodes and while it tells
 * the observer. */
static void issue(wf_gpu *gpu, wf_op *op, uint32_t index)
{
    const wf_observer *const observer = gpu->config.observer;
    wf_stream *const stream = &gpu->streams[index];
    const bool omits_event = can_omit_event(gpu, op);
    /* Not on a device that runs host code: its stream's thread may be writing `failed` and
     * `skipped`, which are read below. */
    const bool can_start_early =
        omits_event && op->kind == WF_OP_KERNEL && gpu->info.starts_early && !gpu->backend->call;
    const bool is_early =
        can_start_early && stream->ends_in_tiny_kernel && stream->recorded < stream->issued;
    const bool is_tiny = omits_event || wf_op_is_tiny(op);
    const uint64_t id = op->id;
    if (!omits_event)
        wf_stream_record_tail(gpu, stream);
    const bool timed = stream->row || op->is_timed || index <= WF_STREAM_DOWN;
    wf_backend_event *const start = timed ? wf_stream_record_event(gpu, stream, true) : NULL;
    const weft_status status = wf_fault_record_take(gpu, op);
    (void)pthread_mutex_unlock(&gpu->lock);
    int64_t not_before = 0;
    bool is_in_stream = true;
    if (WF_UNLIKELY(status != WEFT_OK) && op->kind == WF_OP_BATCH)
        ((wf_batch_op *)op->payload)->calls->abandon(op->payload, NULL, status);
    else if (WF_UNLIKELY(status != WEFT_OK))
        wf_gpu_fail(gpu, op, status);
    else if (WF_UNLIKELY(gpu->is_instrumented))
        is_in_stream = encode_instrumented(gpu, op, stream, &not_before);
    else
        is_in_stream = encode(gpu, op, stream, is_early);
    (void)pthread_mutex_lock(&gpu->lock);

    stream->ring[++stream->issued % WF_STREAM_DEPTH] =
        (wf_stream_entry){is_in_stream ? op : NULL, start, NULL, not_before};
    stream->last_use = ++gpu->uses;
    stream->ends_in_tiny_kernel = can_start_early && !op->failed && !op->skipped;
    if (!is_tiny)
        stream->slow_until = stream->issued;
    if (!omits_event || stream->issued - stream->recorded >= POLL_EVERY)
        wf_stream_record_tail(gpu, stream);
    if (!is_in_stream)
        return;
    stream->bytes += op->kind == WF_OP_TRANSFER ? wf_move_bytes(op->payload) : 0;
    atomic_store_explicit(&op->mark, wf_mark_at(gpu->config.index, index, stream->issued),
                          memory_order_release);
    if (stream->row) /* the trace's times are most exact if read soon */
        wf_stream_want(gpu, stream, stream->issued);
    (void)pthread_mutex_unlock(&gpu->lock);
    observer->issued(observer->self, id);
    (void)pthread_mutex_lock(&gpu->lock);
}

/* Issues one more operation to each throttled stream that has room. Returns whether any got one. */
static bool refill_throttled(wf_gpu *gpu)
{
    bool refilled = false;
    for (uint32_t index = 0; index < WF_FIRST_COMPUTE; index++) {
        wf_stream *const stream = &gpu->streams[index];
        if (!stream->waiting.first)
            continue;
        if (wf_throttled_stream_has_room(gpu, index)) {
            const wf_observer *const observer = gpu->config.observer;
            wf_op *const op = wf_op_of(wf_work_pop(&stream->waiting));
            if (!observer->defers(observer->self, op))
                issue(gpu, op, index);
            refilled = true;
        } else {
            wf_stream_want(gpu, stream, stream->done + 1);
        }
    }
    return refilled;
}

/* Issues the operation, or puts it in a list to wait. Returns a stream's index, or the reason why
 * it has no stream. */
static int32_t place(wf_gpu *gpu, wf_op *op)
{
    const wf_observer *const observer = gpu->config.observer;
    const uint32_t throttled = wf_throttled_stream_of(gpu, op);
    if (throttled < WF_FIRST_COMPUTE) {
        wf_insert_by_priority(gpu, &gpu->streams[throttled].waiting, op);
        return (int32_t)throttled;
    }
    uint64_t after[WF_MAX_STREAMS] = {0};
    observer->follows(observer->self, op, after);
    const int32_t index = wf_choose_compute_stream(gpu, op, after);
    if (index >= 0 && wf_stream_follow(gpu, &gpu->streams[index], after)) {
        issue(gpu, op, (uint32_t)index);
        return index;
    }
    wf_insert_by_priority(gpu, &gpu->parked, op);
    for (uint32_t k = WF_FIRST_COMPUTE; k < gpu->stream_count; k++)
        wf_stream_want(gpu, &gpu->streams[k], gpu->streams[k].issued);
    return index;
}

static void retry_parked(wf_gpu *gpu)
{
    wf_work_list rest = gpu->parked;
    gpu->parked = (wf_work_list){0};
    gpu->room_made = false;
    for (wf_work *work; (work = wf_work_pop(&rest));)
        if (place(gpu, wf_op_of(work)) == WF_ALL_BUSY)
            break;
    wf_work_prepend(&rest, &gpu->parked);
    gpu->parked = rest;
}

/* Another core planned the next operations. Their cache lines can move to this core while the
 * driver works on the current one. */
static void fetch_ahead(wf_work *next)
{
    enum { PAYLOAD_BYTES = 448, OP_BYTES = 192 };
    if (!next)
        return;
    const char *const payload = wf_op_of(next)->payload;
    for (uintptr_t at = 0; payload && at < PAYLOAD_BYTES; at += WF_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)payload + at - WF_CACHE_LINE));
    for (uintptr_t at = 0; next->next && at < OP_BYTES; at += WF_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)wf_op_of(next->next) + at), 1);
}

/* Becomes the issuer, unless there is one, and issues all that can go. Needs the lock, and drops it
 * from time to time. */
static void issue_waiting(wf_gpu *gpu)
{
    /* Relaxed, because the lock orders it. Without the lock, a thread only compares it to its own
     * id. */
    if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) || gpu->is_delegated)
        return;
    atomic_store_explicit(&gpu->issuer, wf_thread_id(), memory_order_relaxed);
    for (uint32_t placed = 0;;) {
        if (gpu->parked.first && gpu->room_made) {
            retry_parked(gpu);
            continue;
        }
        wf_work *const work = wf_work_pop(gpu->pending.first ? &gpu->pending : &gpu->own);
        if (!work && !refill_throttled(gpu))
            break;
        if (!work)
            continue;
        if (gpu->backend->call || gpu->uses % POLL_EVERY == 0)
            finish_completed(gpu);
        /* That may have freed a stream, which more urgent parked work should get first. */
        while (gpu->parked.first && gpu->room_made &&
               wf_op_of(gpu->parked.first)->priority > wf_op_of(work)->priority)
            retry_parked(gpu);
        fetch_ahead(gpu->pending.first);
        place(gpu, wf_op_of(work));
        if (++placed % REFILL_EVERY == 0)
            refill_throttled(gpu);
    }
    atomic_store_explicit(&gpu->issuer, 0, memory_order_relaxed);
}

/* For a few operations it is fastest to issue on the submitting thread. In a long series, planning
 * the next operation should overlap the driver's work on the last, and that needs the submission
 * thread. */
static void issue_or_delegate(wf_gpu *gpu)
{
    if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) || gpu->is_delegated)
        return;
    const int64_t start = wf_now();
    gpu->streak = start - gpu->issued_at < gpu->issue_time ? gpu->streak + 1 : 0;
    if (gpu->streak == LONG_STREAK) {
        gpu->streak = 0;
        gpu->is_delegated = true;
        (void)pthread_cond_signal(&gpu->threads[WF_SUBMISSION_THREAD].needed);
        return;
    }
    issue_waiting(gpu);
    gpu->issued_at = wf_now();
    gpu->issue_time = gpu->issued_at - start;
}

static void *enter(wf_gpu *gpu)
{
    void *const previous = gpu->backend->enter(gpu->device);
    (void)pthread_mutex_lock(&gpu->lock);
    return previous;
}

static void leave(wf_gpu *gpu, void *previous)
{
    (void)pthread_mutex_unlock(&gpu->lock);
    gpu->backend->leave(gpu->device, previous);
}

void wf_gpu_submit(wf_gpu *gpu, wf_op *op)
{
    if (op->kind == WF_OP_TRANSFER && wf_needs_staging(gpu, op->payload)) {
        wf_staging_add(gpu, op);
    } else if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) == wf_thread_id()) {
        wf_work_push(&gpu->own, &op->work);
    } else {
        wf_kept_message kept;
        wf_message_keep(&kept);
        void *const previous = enter(gpu);
        wf_work_push(&gpu->pending, &op->work);
        issue_or_delegate(gpu);
        leave(gpu, previous);
        wf_message_restore(&kept);
    }
}

void wf_gpu_poll_until(wf_gpu *gpu, wf_mark mark)
{
    wf_kept_message kept;
    wf_message_keep(&kept);
    void *const previous = enter(gpu);
    wf_stream_want(gpu, &gpu->streams[wf_mark_stream(mark)], wf_mark_position(mark));
    leave(gpu, previous);
    wf_message_restore(&kept);
}

static void catch_up(wf_gpu *gpu)
{
    finish_completed(gpu);
    issue_waiting(gpu);
}

/* Whether a waiter should skip this poll. A query holds the lock and the driver for half as long as
 * a launch, so a waiter that polled without a pause would slow down the issuer. The atomics are
 * relaxed, because a stale value only changes when a query is made. */
static bool should_skip_poll(wf_gpu *gpu)
{
    if (!atomic_load_explicit(&gpu->issuer, memory_order_relaxed))
        return false;
    const int64_t now = wf_now();
    if (now - atomic_load_explicit(&gpu->polled_at, memory_order_relaxed) < POLL_PAUSE)
        return true;
    atomic_store_explicit(&gpu->polled_at, now, memory_order_relaxed);
    return false;
}

void wf_gpu_poll(wf_gpu *gpu, wf_mark mark)
{
    if (mark && should_skip_poll(gpu))
        return;
    wf_kept_message kept;
    wf_message_keep(&kept);
    void *const previous = enter(gpu);
    wf_stream *const stream = &gpu->streams[wf_mark_stream(mark)];
    /* Querying the stream saves an event, but tells nothing while later work keeps the stream
     * busy. */
    const bool is_last = wf_mark_position(mark) == stream->issued &&
                         !atomic_load_explicit(&gpu->issuer, memory_order_relaxed);
    if (wf_mark_position(mark) > stream->recorded &&
        !(is_last && wf_stream_check_idle(gpu, stream)))
        wf_stream_record_tail(gpu, stream);
    gpu->streak = 0; /* a thread waits, so latency matters */
    catch_up(gpu);
    leave(gpu, previous);
    wf_message_restore(&kept);
}

/* The back end calls this on a stream's thread. It must not wait for the lock, whose holder may be
 * waiting for that same stream. If the lock is taken, the poller does the work. */
void wf_gpu_progress(void *self)
{
    wf_gpu *const gpu = self;
    if (pthread_mutex_trylock(&gpu->lock) != 0)
        return;
    if (wf_streams_wanted(gpu))
        catch_up(gpu);
    (void)pthread_mutex_unlock(&gpu->lock);
}

static void poll_while_wanted(wf_gpu *gpu)
{
    int64_t since = wf_now();
    for (uint64_t uses = gpu->uses; wf_streams_wanted(gpu);) {
        wf_streams_drain(gpu);
        catch_up(gpu);
        if (uses != gpu->uses) {
            uses = gpu->uses;
            since = wf_now();
        }
        pause_unlocked(gpu, since);
    }
}

void *wf_gpu_thread_main(void *self)
{
    wf_gpu_thread *const own_thread = self;
    wf_gpu *const gpu = own_thread->gpu;
    const uint32_t role = (uint32_t)(own_thread - gpu->threads);
    /* Without this, each short sleep lasts 50 microseconds longer. */
    (void)prctl(PR_SET_TIMERSLACK, 1000UL);
    void *const previous = enter(gpu);
    while (!gpu->stopping) {
        if (role == WF_POLLER && wf_streams_wanted(gpu)) {
            poll_while_wanted(gpu);
        } else if (role == WF_SUBMISSION_THREAD && gpu->is_delegated) {
            gpu->is_delegated = false;
            issue_waiting(gpu);
        } else {
            (void)pthread_cond_wait(&own_thread->needed, &gpu->lock);
        }
    }
    leave(gpu, previous);
    return NULL;
}
