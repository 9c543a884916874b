/* Reading the inbox. */
#include "util/clock.h"
#include "workers/state.h"

/* Each look at the inbox takes its cache line from the poster, so the scout lets work gather: for
 * longer while it comes in a stream. */
#define GATHER_TIME (3 * WF_MICROSECOND)
#define LONGEST_GATHER_TIME (24 * WF_MICROSECOND)

enum { LARGEST_BATCH = 1024, SHORT_WORK_EACH = 4, STREAM_BATCH = 4, PREFETCH_DISTANCE = 8 };

/* Relaxed: `posted` has published it. */
static uintptr_t entry_at(const wf_inbox *inbox, uint64_t position)
{
    return atomic_load_explicit(&inbox->entries[position % WF_INBOX_SIZE], memory_order_relaxed);
}

WF_INLINE void prefetch(uintptr_t entry)
{
    const char *const work = (const char *)entry;
    wf_prefetch_to_write(work);
    __builtin_prefetch(work + WF_CACHE_LINE);
    for (uintptr_t line = 2; line <= (uintptr_t)work % WF_LINE_COUNTS; line++)
        __builtin_prefetch(work + line * WF_CACHE_LINE);
}

/* If the work is not brief after all, somebody must be there to take over. */
static bool is_covered(const wf_worker *worker)
{
    const wf_pool *const pool = worker->pool;
    return atomic_load_explicit(&worker->attentive, memory_order_relaxed) &&
           (atomic_load(&pool->watched) || atomic_load(&pool->inbox.sleeping) <= 0);
}

/* Returns false if it stopped for urgent work. */
static bool admit_batch(wf_worker *worker, uint64_t taken, uint64_t end)
{
    wf_pool *const pool = worker->pool;
    wf_inbox *const inbox = &pool->inbox;
    for (uint64_t soon = taken; soon < end && soon < taken + PREFETCH_DISTANCE; soon++)
        prefetch(entry_at(inbox, soon));
    while (taken < end && !WF_RARELY(wf_pool_has_urgent_work(pool))) {
        if (taken + PREFETCH_DISTANCE < end)
            prefetch(entry_at(inbox, taken + PREFETCH_DISTANCE));
        if (taken + (uint64_t)2 * WF_INBOX_LEAD < end)
            __builtin_prefetch((const void *)&inbox->entries[(taken + (uint64_t)2 * WF_INBOX_LEAD) % WF_INBOX_SIZE]);
        const uintptr_t entry = entry_at(inbox, taken);
        uint64_t seen = taken++;
        if (WF_RARELY(!atomic_compare_exchange_strong(&inbox->taken, &seen, taken))) {
            taken = seen;
            continue;
        }
        wf_worker_mark_progress(worker, true);
        pool->client.admit(pool->client.self, (wf_work *)(entry - entry % WF_LINE_COUNTS),
                           worker->index, is_covered(worker));
        if (worker->next)
            wf_worker_clear_next(worker);
    }
    wf_worker_mark_progress(worker, false);
    return taken >= end;
}

static void let_work_gather(wf_worker *worker, uint64_t batch)
{
    wf_pool *const pool = worker->pool;
    worker->gather_time = batch < STREAM_BATCH
                              ? GATHER_TIME
                              : wf_clamp(2 * worker->gather_time, GATHER_TIME, LONGEST_GATHER_TIME);
    const int64_t until = wf_now() + worker->gather_time;
    while (!atomic_load_explicit(&worker->ready.filled, memory_order_relaxed) &&
           !atomic_load_explicit(&pool->open_jobs, memory_order_relaxed) &&
           atomic_load_explicit(&pool->hurried, memory_order_relaxed) == worker->hurried &&
           wf_now() < until)
        wf_pause();
    worker->hurried = atomic_load_explicit(&pool->hurried, memory_order_relaxed);
}

bool wf_scout(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    int32_t scout = atomic_load_explicit(&pool->scout, memory_order_relaxed);
    if (scout != worker->index && (scout != WF_NOBODY || !atomic_compare_exchange_strong(
                                                             &pool->scout, &scout, worker->index)))
        return false;
    const uint64_t taken = atomic_load(&pool->inbox.taken);
    const uint64_t posted = atomic_load(&pool->inbox.posted);
    if (taken >= posted)
        return false;
    prefetch(atomic_load_explicit(&pool->inbox.newest, memory_order_relaxed));
    wf_worker_attend(worker);
    worker->has_posted = false;
    /* Short work that is admitted late mostly finds its way clear, which spares it a wait. */
    const uint64_t most = worker->runs_short_work ? (uint64_t)wf_min((int64_t)SHORT_WORK_EACH * pool->count, LARGEST_BATCH) : LARGEST_BATCH;
    const uint64_t end = posted - taken > most ? taken + most : posted;
    if (admit_batch(worker, taken, end) && end == posted && !worker->has_posted)
        let_work_gather(worker, posted - taken);
    return true;
}
