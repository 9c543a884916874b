/* Choosing streams, issuing to them, and the threads that wait for the device. */
#include <sys/prctl.h>

#include "device/gpu/state.h"
#include "util/clock.h"

enum { SMALL_BYTES = 64 * 1024 };
enum { POLL_EVERY = 256 }; /* operations; also the most that go without an event */
enum { LONG_STREAK = 48 }; /* operations, which take several times as long as waking a thread */
enum { ALL_BUSY = -1, LAST_IDLE_KEPT = -2 };

/* An event costs a tenth of a launch, so one after a tiny operation is put off until needed. */
static bool is_tiny(const wf_gpu *gpu, const wf_op *op)
{
    if (gpu->config.trace)
        return false;
    switch (op->kind) {
    case WF_OP_KERNEL:
        return ((const wf_kernel_op *)op->payload)->tiny;
    case WF_OP_MOVE:
        return wf_move_bytes(op->payload) <= SMALL_BYTES;
    default:
        return op->kind == WF_OP_MERGE || op->kind == WF_OP_JOIN;
    }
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

/* Needs the lock, and drops it meanwhile. The caller is the only one to issue to this stream. */
static void issue(wf_gpu *gpu, wf_op *op, uint32_t index, const uint64_t after[WF_MAX_STREAMS])
{
    const wf_observer *const observer = gpu->config.observer;
    wf_stream *const stream = &gpu->streams[index];
    const bool tiny = is_tiny(gpu, op);
    const uint64_t id = op->id;
    wf_stream_follow(gpu, stream, after);
    if (!tiny)
        wf_stream_record_tail(gpu, stream);
    wf_card_event *const start = stream->row ? wf_stream_mark(gpu, stream) : NULL;
    (void)pthread_mutex_unlock(&gpu->lock);

    const weft_status status = wf_gpu_encode(gpu, op, stream->handle);
    if (status != WEFT_OK)
        wf_gpu_fail(gpu, op, status);

    (void)pthread_mutex_lock(&gpu->lock);
    stream->ring[++stream->issued % WF_STREAM_DEPTH] = (wf_stream_entry){op, start, NULL};
    stream->last_use = ++gpu->uses;
    atomic_store_explicit(&op->mark, wf_mark_at(gpu->config.index, index, stream->issued),
                          memory_order_release);
    if (!tiny || stream->issued - stream->recorded >= POLL_EVERY)
        wf_stream_record_tail(gpu, stream);
    if (stream->row) /* times are most exact when read soon */
        wf_stream_want(gpu, stream, stream->issued);
    (void)pthread_mutex_unlock(&gpu->lock);
    observer->issued(observer->self, id);
    (void)pthread_mutex_lock(&gpu->lock);
}

/* A transfer's predecessors have all finished, so none holds up the next, and room always comes.
 * Only a courier may wait for it: any other caller may be the thread of a sim stream. */
static void issue_transfer(wf_gpu *gpu, wf_op *op, uint32_t index)
{
    static const uint64_t nothing[WF_MAX_STREAMS];
    for (const int64_t since = wf_now(); wf_stream_is_full(&gpu->streams[index]);) {
        pause_unlocked(gpu, since);
        finish_completed(gpu);
    }
    issue(gpu, op, index, nothing);
}

static void give_to_courier(wf_gpu *gpu, wf_op *op)
{
    const wf_move_op *const move = op->payload;
    wf_helper *const courier =
        &gpu->helpers[move->purpose == WF_DOWN ? WF_STREAM_DOWN : WF_STREAM_UP];
    wf_work_push(&courier->transfers, &op->work);
    (void)pthread_cond_signal(&courier->needed);
}

/* A chain stays on its stream, and other work takes an idle one, or else the one longest unused.
 * Host code on a sim device may block on anything, so there no operation queues behind one that it
 * does not depend on, and the last idle stream is kept for one that can start at once. */
static int32_t choose_stream(wf_gpu *gpu, const uint64_t after[WF_MAX_STREAMS])
{
    int32_t chain = ALL_BUSY;
    int32_t idle = ALL_BUSY;
    int32_t stalest = ALL_BUSY;
    uint32_t idle_count = WF_MAX_STREAMS - gpu->stream_count;
    uint32_t awaited_count = 0;
    for (int32_t k = (int32_t)gpu->stream_count - 1; k >= WF_FIRST_COMPUTE; k--) {
        const wf_stream *const stream = &gpu->streams[k];
        awaited_count += after[k] > stream->done;
        if (wf_stream_is_full(stream))
            continue;
        if (chain < 0 && after[k] == stream->issued && after[k] > stream->done)
            chain = k;
        if (stream->done == stream->issued) {
            idle = k;
            idle_count++;
        }
        if (stalest < 0 || stream->last_use < gpu->streams[stalest].last_use)
            stalest = k;
    }
    /* With none idle, the chain's stream may be the kept one, which must not wait for another. */
    if (chain >= 0)
        return gpu->backend->call && awaited_count > 1 && !idle_count ? LAST_IDLE_KEPT : chain;
    if (gpu->backend->call && awaited_count && idle_count == 1)
        return LAST_IDLE_KEPT;
    if (idle >= 0)
        return idle;
    if (gpu->stream_count < WF_MAX_STREAMS && wf_stream_add(gpu) == WEFT_OK)
        return (int32_t)gpu->stream_count - 1;
    return gpu->backend->call ? ALL_BUSY : stalest;
}

/* Issues or parks the operation, and returns what choose_stream did. */
static int32_t place(wf_gpu *gpu, wf_op *op)
{
    const wf_observer *const observer = gpu->config.observer;
    uint64_t after[WF_MAX_STREAMS] = {0};
    if (op->kind == WF_OP_TRANSFER) {
        if (wf_stream_is_full(&gpu->streams[WF_STREAM_SMALL]))
            give_to_courier(gpu, op);
        else
            issue_transfer(gpu, op, WF_STREAM_SMALL);
        return WF_STREAM_SMALL;
    }
    observer->follows(observer->self, op, after);
    const int32_t index = choose_stream(gpu, after);
    if (index >= 0) {
        issue(gpu, op, (uint32_t)index, after);
        return index;
    }
    wf_work_push(&gpu->parked, &op->work);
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
        if (place(gpu, wf_op_of(work)) == ALL_BUSY)
            break;
    wf_work_prepend(&rest, &gpu->parked);
    gpu->parked = rest;
}

/* Needs the lock, and drops it meanwhile. */
static void issue_waiting(wf_gpu *gpu)
{
    /* Relaxed: the lock orders it, and without the lock a thread only looks for its own id. */
    if (atomic_load_explicit(&gpu->issuer, memory_order_relaxed) || gpu->is_delegated)
        return;
    atomic_store_explicit(&gpu->issuer, wf_thread_id(), memory_order_relaxed);
    for (;;) {
        if (gpu->parked.first && gpu->room_made) {
            retry_parked(gpu);
            continue;
        }
        wf_work *const work = wf_work_pop(gpu->pending.first ? &gpu->pending : &gpu->own);
        if (!work)
            break;
        if (gpu->backend->call || gpu->uses % POLL_EVERY == 0)
            finish_completed(gpu);
        place(gpu, wf_op_of(work));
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
    const wf_move_op *const move = op->payload;
    const bool needs_courier = op->kind == WF_OP_TRANSFER && wf_move_bytes(move) > SMALL_BYTES;
    if (!needs_courier &&
        atomic_load_explicit(&gpu->issuer, memory_order_relaxed) == wf_thread_id()) {
        wf_work_push(&gpu->own, &op->work);
        return;
    }
    void *const previous = enter(gpu);
    if (needs_courier) {
        give_to_courier(gpu, op);
    } else {
        wf_work_push(&gpu->pending, &op->work);
        issue_or_delegate(gpu);
    }
    leave(gpu, previous);
}

void wf_gpu_want(wf_gpu *gpu, wf_mark mark)
{
    void *const previous = enter(gpu);
    wf_stream_want(gpu, &gpu->streams[wf_mark_stream(mark)], wf_mark_position(mark));
    leave(gpu, previous);
}

static void catch_up(wf_gpu *gpu)
{
    finish_completed(gpu);
    issue_waiting(gpu);
}

void wf_gpu_poll(wf_gpu *gpu, wf_mark mark)
{
    void *const previous = enter(gpu);
    wf_stream *const stream = &gpu->streams[wf_mark_stream(mark)];
    if (wf_mark_position(mark) > stream->recorded)
        wf_stream_record_tail(gpu, stream);
    gpu->streak = 0; /* someone waits, so latency matters */
    catch_up(gpu);
    leave(gpu, previous);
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
        } else if (helper->transfers.first) {
            issue_transfer(gpu, wf_op_of(wf_work_pop(&helper->transfers)), role);
            issue_waiting(gpu);
        } else {
            (void)pthread_cond_wait(&helper->needed, &gpu->lock);
        }
    }
    leave(gpu, previous);
    return NULL;
}
