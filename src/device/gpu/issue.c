/* Issuing to streams, and the threads that wait for the device. */
#include <sys/prctl.h>

#include "device/gpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"
#include "util/error.h"

enum { POLL_EVERY = 256 }; /* operations; also the most that go without an event */
enum { LONG_STREAK = 48 }; /* operations, which take several times as long as waking a thread */
#define POLL_PAUSE (40 * WF_MICROSECOND)
enum { FEED_EVERY = 16 }; /* operations, while more keep coming */

/* An event costs a tenth of a launch, so one after a tiny operation is put off until needed. */
static bool can_go_unmarked(const wf_gpu *gpu, const wf_op *op)
{
    return !gpu->config.trace && !op->is_timed && !op->is_paced && wf_op_is_tiny(op);
}

/* Needs the lock, and drops it meanwhile. */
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

/* Never a bare spin, which would keep the lock from threads that issue. */
static void pause_unlocked(wf_gpu *gpu, int64_t since)
{
    (void)pthread_mutex_unlock(&gpu->lock);
    wf_back_off(wf_now() - since + WF_BUSY_WAIT);
    (void)pthread_mutex_lock(&gpu->lock);
}

/* Returns false when the operation has gone to be staged instead. */
static bool encode(wf_gpu *gpu, wf_op *op, wf_stream *stream, bool is_early)
{
    weft_status status = WEFT_OK;
    if (op->kind == WF_OP_TRANSFER) {
        const wf_card_result result = wf_gpu_copy(gpu, op->payload, stream->handle);
        if (result == WF_CARD_MIXED) {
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

/* A profiler ties what is enqueued within a range to it. The compile of the built-in kernels lies
 * between the operation's events, and is no part of it. */
static bool encode_watched(wf_gpu *gpu, wf_op *op, wf_stream *stream, int64_t *not_before)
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

/* Needs the lock, and drops it meanwhile. The caller is the issuer. */
static void issue(wf_gpu *gpu, wf_op *op, uint32_t index)
{
    const wf_observer *const observer = gpu->config.observer;
    wf_stream *const stream = &gpu->streams[index];
    const bool unmarked = can_go_unmarked(gpu, op);
    /* Not for host code, whose stream may be writing the outcome that is read below. */
    const bool can_start_early =
        unmarked && op->kind == WF_OP_KERNEL && gpu->info.starts_early && !gpu->backend->call;
    const bool is_early =
        can_start_early && stream->ends_in_tiny_kernel && stream->recorded < stream->issued;
    const bool is_tiny = unmarked || wf_op_is_tiny(op);
    const uint64_t id = op->id;
    if (!unmarked)
        wf_stream_record_tail(gpu, stream);
    const bool timed = stream->row || op->is_timed || index <= WF_STREAM_DOWN;
    wf_card_event *const start = timed ? wf_stream_mark(gpu, stream, true) : NULL;
    (void)pthread_mutex_unlock(&gpu->lock);
    int64_t not_before = 0;
    const bool is_in_stream = WF_RARELY(gpu->is_watched)
                                  ? encode_watched(gpu, op, stream, &not_before)
                                  : encode(gpu, op, stream, is_early);
    (void)pthread_mutex_lock(&gpu->lock);

    stream->ring[++stream->issued % WF_STREAM_DEPTH] =
        (wf_stream_entry){is_in_stream ? op : NULL, start, NULL, not_before};
    stream->last_use = ++gpu->uses;
    stream->ends_in_tiny_kernel = can_start_early && !op->failed && !op->skipped;
    if (!is_tiny)
        stream->slow_until = stream->issued;
    if (!unmarked || stream->issued - stream->recorded >= POLL_EVERY)
        wf_stream_record_tail(gpu, stream);
    if (!is_in_stream)
        return;
    stream->bytes += op->kind == WF_OP_TRANSFER ? wf_move_bytes(op->payload) : 0;
    atomic_store_explicit(&op->mark, wf_mark_at(gpu->config.index, index, stream->issued),
                          memory_order_release);
    if (stream->row) /* times are most exact when read soon */
        wf_stream_want(gpu, stream, stream->issued);
    (void)pthread_mutex_unlock(&gpu->lock);
    observer->issued(observer->self, id);
    (void)pthread_mutex_lock(&gpu->lock);
}

/* Gives each fed stream one more operation if it can, and returns whether any got one. */
static bool feed(wf_gpu *gpu)
{
    bool fed = false;
    for (uint32_t index = 0; index < WF_FIRST_COMPUTE; index++) {
        wf_stream *const stream = &gpu->streams[index];
        if (!stream->waiting.first)
            continue;
        if (wf_fed_stream_has_room(gpu, index)) {
            issue(gpu, wf_op_of(wf_work_pop(&stream->waiting)), index);
            fed = true;
        } else {
            wf_stream_want(gpu, stream, stream->done + 1);
        }
    }
    return fed;
}

/* Issues the operation or lines it up. Returns a stream's index, or why it has none. */
static int32_t place(wf_gpu *gpu, wf_op *op)
{
    const wf_observer *const observer = gpu->config.observer;
    const uint32_t fed = wf_fed_stream_of(gpu, op);
    if (fed < WF_FIRST_COMPUTE) {
        wf_line_up(gpu, &gpu->streams[fed].waiting, op);
        return (int32_t)fed;
    }
    uint64_t after[WF_MAX_STREAMS] = {0};
    observer->follows(observer->self, op, after);
    const int32_t index = wf_choose_compute_stream(gpu, op, after);
    if (index >= 0 && wf_stream_follow(gpu, &gpu->streams[index], after)) {
        issue(gpu, op, (uint32_t)index);
        return index;
    }
    wf_line_up(gpu, &gpu->parked, op);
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

/* Another core planned these. Their cache lines can cross while the driver works on this one. */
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

/* Needs the lock, and drops it meanwhile. */
static void issue_waiting(wf_gpu *gpu)
{
    /* Relaxed: the lock orders it, and without the lock a thread only looks for its own id. */
    if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) || gpu->is_delegated)
        return;
    atomic_store_explicit(&gpu->issuer, wf_thread_id(), memory_order_relaxed);
    for (uint32_t placed = 0;;) {
        if (gpu->parked.first && gpu->room_made) {
            retry_parked(gpu);
            continue;
        }
        wf_work *const work = wf_work_pop(gpu->pending.first ? &gpu->pending : &gpu->own);
        if (!work && !feed(gpu))
            break;
        if (!work)
            continue;
        if (gpu->backend->call || gpu->uses % POLL_EVERY == 0)
            finish_completed(gpu);
        /* That may have freed a stream, which is for more urgent work first. */
        while (gpu->parked.first && gpu->room_made &&
               wf_op_of(gpu->parked.first)->priority > wf_op_of(work)->priority)
            retry_parked(gpu);
        fetch_ahead(gpu->pending.first);
        place(gpu, wf_op_of(work));
        if (++placed % FEED_EVERY == 0)
            feed(gpu);
    }
    atomic_store_explicit(&gpu->issuer, 0, memory_order_relaxed);
}

/* Issuing from the submitting thread is quickest for a few operations. In a long run of them,
 * planning the next should overlap the driver's work on the last, which takes another thread. */
static void issue_or_delegate(wf_gpu *gpu)
{
    if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) || gpu->is_delegated)
        return;
    const int64_t start = wf_now();
    gpu->streak = start - gpu->issued_at < gpu->issue_time ? gpu->streak + 1 : 0;
    if (gpu->streak == LONG_STREAK) {
        gpu->streak = 0;
        gpu->is_delegated = true;
        (void)pthread_cond_signal(&gpu->helpers[WF_DEPUTY].needed);
        return;
    }
    issue_waiting(gpu);
    gpu->issued_at = wf_now();
    gpu->issue_time = gpu->issued_at - start;
}

static void *enter(wf_gpu *gpu)
{
    void *const previous = gpu->backend->enter(gpu->card);
    (void)pthread_mutex_lock(&gpu->lock);
    return previous;
}

static void leave(wf_gpu *gpu, void *previous)
{
    (void)pthread_mutex_unlock(&gpu->lock);
    gpu->backend->leave(gpu->card, previous);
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

void wf_gpu_want(wf_gpu *gpu, wf_mark mark)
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

/* A query keeps the lock and the driver for half as long as a launch, so a waiter that asked
 * without pause would hold up a thread that issues. Relaxed: a stale answer only moves a query. */
static bool gives_way(wf_gpu *gpu)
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
    if (mark && gives_way(gpu))
        return;
    wf_kept_message kept;
    wf_message_keep(&kept);
    void *const previous = enter(gpu);
    wf_stream *const stream = &gpu->streams[wf_mark_stream(mark)];
    /* Asking the stream spares an event, but tells nothing while later work keeps it busy. */
    const bool is_last = wf_mark_position(mark) == stream->issued &&
                         !atomic_load_explicit(&gpu->issuer, memory_order_relaxed);
    if (wf_mark_position(mark) > stream->recorded && !(is_last && wf_stream_settle(gpu, stream)))
        wf_stream_record_tail(gpu, stream);
    gpu->streak = 0; /* someone waits, so latency matters */
    catch_up(gpu);
    leave(gpu, previous);
    wf_message_restore(&kept);
}

/* The lock's holder may be waiting for this very stream; the poller then does the work. */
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

void *wf_helper_main(void *self)
{
    wf_helper *const helper = self;
    wf_gpu *const gpu = helper->gpu;
    const uint32_t role = (uint32_t)(helper - gpu->helpers);
    (void)prctl(PR_SET_TIMERSLACK, 1000UL); /* or each short sleep lasts 50 microseconds more */
    void *const previous = enter(gpu);
    while (!gpu->stopping) {
        if (role == WF_POLLER && wf_streams_wanted(gpu)) {
            poll_while_wanted(gpu);
        } else if (role == WF_DEPUTY && gpu->is_delegated) {
            gpu->is_delegated = false;
            issue_waiting(gpu);
        } else {
            (void)pthread_cond_wait(&helper->needed, &gpu->lock);
        }
    }
    leave(gpu, previous);
    return NULL;
}
