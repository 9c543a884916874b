/* The dispatcher: the one worker that reads the submit ring. */
#include "util/clock.h"
#include "workers/state.h"

/* Each read of the ring takes a cache line away from the producer. So the dispatcher lets work
 * accumulate between reads, and waits longer while work keeps arriving. */
#define BATCHING_TIME (3 * WF_MICROSECOND)
#define LONGEST_BATCHING_TIME (24 * WF_MICROSECOND)

enum { LARGEST_BATCH = 1024, SHORT_WORK_EACH = 4, STREAM_BATCH = 4, PREFETCH_DISTANCE = 8 };

/* Relaxed, because `posted` has published the entry. */
static uintptr_t entry_at(const wf_submit_ring *submit_ring, uint64_t position)
{
    return atomic_load_explicit(&submit_ring->entries[position % WF_SUBMIT_RING_SIZE],
                                memory_order_relaxed);
}

WF_INLINE void prefetch(uintptr_t entry)
{
    const char *const work = (const char *)entry;
    wf_prefetch_to_write(work);
    __builtin_prefetch(work + WF_CACHE_LINE);
    for (uintptr_t line = 2; line <= (uintptr_t)work % WF_ENTRY_ALIGNMENT; line++)
        __builtin_prefetch(work + line * WF_CACHE_LINE);
}

/* Whether the dispatcher may run tiny work itself. If the work turns out to be long, another worker
 * must be able to take over: either there is a watchdog, or no worker sleeps. */
static bool may_run_tiny_work(const wf_worker *worker)
{
    const wf_pool *const pool = worker->pool;
    return atomic_load_explicit(&worker->searching, memory_order_relaxed) &&
           (atomic_load(&pool->has_watchdog) || atomic_load(&pool->submit_ring.sleeping) <= 0);
}

/* Returns false if it stopped early because work with a high priority is waiting. */
static bool admit_batch(wf_worker *worker, uint64_t taken, uint64_t end)
{
    wf_pool *const pool = worker->pool;
    wf_submit_ring *const submit_ring = &pool->submit_ring;
    for (uint64_t soon = taken; soon < end && soon < taken + PREFETCH_DISTANCE; soon++)
        prefetch(entry_at(submit_ring, soon));
    while (taken < end && !WF_UNLIKELY(wf_urgent_work_waits(pool))) {
        if (taken + PREFETCH_DISTANCE < end)
            prefetch(entry_at(submit_ring, taken + PREFETCH_DISTANCE));
        if (taken + (uint64_t)2 * WF_ENTRY_PREFETCH < end)
            __builtin_prefetch(
                (const void *)&submit_ring
                    ->entries[(taken + (uint64_t)2 * WF_ENTRY_PREFETCH) % WF_SUBMIT_RING_SIZE]);
        const uintptr_t entry = entry_at(submit_ring, taken);
        uint64_t seen = taken++;
        if (WF_UNLIKELY(!atomic_compare_exchange_strong(&submit_ring->taken, &seen, taken))) {
            taken = seen;
            continue;
        }
        wf_worker_mark_progress(worker, true);
        pool->client.admit(pool->client.self, (wf_work *)(entry - entry % WF_ENTRY_ALIGNMENT),
                           worker->index, may_run_tiny_work(worker));
        if (worker->next)
            wf_worker_clear_next(worker);
    }
    wf_worker_mark_progress(worker, false);
    return taken >= end;
}

static void let_work_accumulate(wf_worker *worker, uint64_t batch)
{
    wf_pool *const pool = worker->pool;
    worker->batching_time = batch < STREAM_BATCH ? BATCHING_TIME
                                                 : wf_clamp(2 * worker->batching_time,
                                                            BATCHING_TIME, LONGEST_BATCHING_TIME);
    const int64_t until = wf_now() + worker->batching_time;
    while (!atomic_load_explicit(&worker->ready.filled, memory_order_relaxed) &&
           !atomic_load_explicit(&worker->returning, memory_order_relaxed) &&
           !atomic_load_explicit(&pool->open_jobs, memory_order_relaxed) &&
           atomic_load_explicit(&pool->wait_count, memory_order_relaxed) == worker->wait_count &&
           wf_now() < until)
        wf_pause();
    worker->wait_count = atomic_load_explicit(&pool->wait_count, memory_order_relaxed);
}

bool wf_worker_dispatch(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    int32_t dispatcher = atomic_load_explicit(&pool->dispatcher, memory_order_relaxed);
    if (dispatcher != worker->index &&
        (dispatcher != WF_NOBODY ||
         !atomic_compare_exchange_strong(&pool->dispatcher, &dispatcher, worker->index)))
        return false;
    const uint64_t taken = atomic_load(&pool->submit_ring.taken);
    const uint64_t posted = atomic_load(&pool->submit_ring.posted);
    if (taken >= posted)
        return false;
    prefetch(atomic_load_explicit(&pool->submit_ring.newest, memory_order_relaxed));
    wf_worker_start_searching(worker);
    worker->has_posted = false;
    /* Short work is admitted in small batches. By the time it is admitted, its predecessors have
     * mostly finished, which saves the cost of making it wait. */
    const uint64_t most =
        worker->runs_short_work
            ? (uint64_t)wf_min((int64_t)SHORT_WORK_EACH * pool->count, LARGEST_BATCH)
            : LARGEST_BATCH;
    const uint64_t end = posted - taken > most ? taken + most : posted;
    if (admit_batch(worker, taken, end) && end == posted && !worker->has_posted)
        let_work_accumulate(worker, posted - taken);
    return true;
}
