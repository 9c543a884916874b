/* The workers' loop: where they find work, and in which order. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "workers/state.h"

/* How long an idle worker looks for work before it sleeps. */
#define SPIN_TIME (100 * WF_MICROSECOND)
/* Each look at the inbox takes its cache line from the poster, so the scout lets work gather. */
#define GATHER_TIME (3 * WF_MICROSECOND)
enum { INBOX_BATCH = 256, PREFETCH_DISTANCE = 4 };

static _Thread_local wf_worker *this_worker;

static void ready_push(wf_ready_list *ready, wf_work *work)
{
    wf_lock_take(&ready->lock);
    if (!ready->list.first)
        atomic_store(&ready->filled, true);
    wf_work_push(&ready->list, work);
    wf_lock_drop(&ready->lock);
}

static wf_work *ready_pop(wf_ready_list *ready)
{
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed))
        return NULL;
    wf_lock_take(&ready->lock);
    wf_work *const work = wf_work_pop(&ready->list);
    if (!ready->list.first)
        atomic_store_explicit(&ready->filled, false, memory_order_relaxed);
    wf_lock_drop(&ready->lock);
    return work;
}

void wf_pool_push(wf_pool *pool, wf_work *work, bool by_client)
{
    wf_worker *const worker = this_worker;
    if (!by_client || !worker || worker->pool != pool) {
        ready_push(&pool->shared, work);
        wf_pool_notify(pool);
    } else if (worker->next) {
        ready_push(&worker->ready, work); /* others are woken once it starts on something long */
    } else {
        worker->next = work;
    }
}

void wf_pool_push_ranked(wf_pool *pool, wf_work *work, int8_t priority)
{
    wf_ranked_lists *const ranked = &pool->ranked;
    wf_lock_take(&ranked->lock);
    wf_work_push(&ranked->lists[priority - INT8_MIN], work);
    if (priority > atomic_load(&ranked->top))
        atomic_store(&ranked->top, priority);
    wf_lock_drop(&ranked->lock);
    wf_pool_notify(pool);
}

static wf_work *pop_ranked_above(wf_ranked_lists *ranked, int32_t floor)
{
    if (atomic_load_explicit(&ranked->top, memory_order_relaxed) <= floor)
        return NULL;
    wf_lock_take(&ranked->lock);
    int32_t top = atomic_load(&ranked->top);
    wf_work *const work = top > floor ? wf_work_pop(&ranked->lists[top - INT8_MIN]) : NULL;
    while (top > WF_NO_RANK && !ranked->lists[top - INT8_MIN].first)
        top--;
    atomic_store(&ranked->top, top);
    wf_lock_drop(&ranked->lock);
    return work;
}

bool wf_pool_post(wf_pool *pool, wf_work *work)
{
    const uint64_t posted = atomic_load_explicit(&pool->posted, memory_order_relaxed);
    if (WF_RARELY(posted - pool->taken_as_seen >= WF_INBOX_SIZE)) {
        pool->taken_as_seen = atomic_load(&pool->taken);
        if (posted - pool->taken_as_seen >= WF_INBOX_SIZE)
            return false;
    }
    /* Relaxed: `posted` publishes it. */
    atomic_store_explicit(&pool->inbox[posted % WF_INBOX_SIZE], work, memory_order_relaxed);
    atomic_store(&pool->posted, posted + 1);
    return true;
}

void wf_pool_hurry(wf_pool *pool)
{
    atomic_fetch_add_explicit(&pool->hurried, 1, memory_order_relaxed);
}

void wf_pool_set_poll(wf_pool *pool, void (*poll)(void *), void *self)
{
    pool->polled = self;
    atomic_store(&pool->poll, poll);
}

bool wf_pool_has_sleeper(const wf_pool *pool)
{
    return atomic_load(&pool->sleeping) > 0;
}

static void step_progress(wf_worker *worker)
{
    /* Relaxed: the watcher only needs to see it change some time. */
    const uint64_t progress = atomic_load_explicit(&worker->progress, memory_order_relaxed);
    atomic_store_explicit(&worker->progress, progress + 1, memory_order_relaxed);
}

static void run_brief(wf_worker *worker, wf_work *work)
{
    wf_pool *const pool = worker->pool;
    wf_worker_attend(worker);
    if (WF_RARELY(!atomic_load(&pool->watched)))
        wf_pool_find_watcher(pool);
    step_progress(worker);
    pool->client.run(pool->client.self, work, worker->index);
    step_progress(worker);
}

static bool is_brief(const wf_worker *worker, const wf_work *work)
{
    const wf_pool_client *const client = &worker->pool->client;
    return client->is_brief(client->self, work, worker->index);
}

static wf_work *take_next(wf_worker *worker)
{
    wf_work *const work = worker->next;
    worker->next = NULL;
    return work;
}

static void run(wf_worker *worker, wf_work *work)
{
    if (is_brief(worker, work)) {
        run_brief(worker, work);
    } else {
        wf_worker_look_away(worker);
        worker->pool->client.run(worker->pool->client.self, work, worker->index);
    }
}

static void prefetch_posted(const wf_pool *pool, uint64_t position)
{
    const char *const work = (const char *)atomic_load_explicit(
        &pool->inbox[position % WF_INBOX_SIZE], memory_order_relaxed);
    wf_prefetch_to_write(work);
    __builtin_prefetch(work + WF_CACHE_LINE);
    __builtin_prefetch(work + (ptrdiff_t)2 * WF_CACHE_LINE);
}

static bool has_urgent_work(const wf_pool *pool)
{
    return atomic_load_explicit(&pool->ranked.top, memory_order_relaxed) > 0;
}

typedef enum { FOUND_NOTHING, FOUND_WORK, CAUGHT_UP } inbox_outcome;

static inbox_outcome read_inbox(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    int32_t scout = atomic_load_explicit(&pool->scout, memory_order_relaxed);
    if (scout != worker->index && (scout != WF_NOBODY || !atomic_compare_exchange_strong(
                                                             &pool->scout, &scout, worker->index)))
        return FOUND_NOTHING;

    uint64_t taken = atomic_load(&pool->taken);
    const uint64_t posted = atomic_load(&pool->posted);
    if (taken >= posted)
        return FOUND_NOTHING;
    wf_worker_attend(worker);
    for (int32_t count = 0; taken < posted; count++) {
        if (count == INBOX_BATCH || has_urgent_work(pool))
            return FOUND_WORK;
        if (taken + PREFETCH_DISTANCE < posted)
            prefetch_posted(pool, taken + PREFETCH_DISTANCE);
        wf_work *work =
            atomic_load_explicit(&pool->inbox[taken % WF_INBOX_SIZE], memory_order_relaxed);
        if (!atomic_compare_exchange_strong(&pool->taken, &taken, taken + 1))
            continue;
        taken++;
        pool->client.admit(pool->client.self, work);
        while ((work = take_next(worker))) {
            if (is_brief(worker, work) && !has_urgent_work(pool))
                run_brief(worker, work);
            else
                ready_push(&worker->ready, work);
        }
    }
    return CAUGHT_UP;
}

static wf_work *steal(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_work *work = ready_pop(&pool->shared);
    for (int32_t k = 1; k < pool->count && !work; k++)
        work = ready_pop(
            &pool->workers[wf_topology_nearest(pool->topology, pool->count, worker->index, k)]
                 .ready);
    return work;
}

static void let_work_gather(wf_worker *worker, uint32_t hurried)
{
    wf_pool *const pool = worker->pool;
    const int64_t until = wf_now() + GATHER_TIME;
    while (!atomic_load_explicit(&worker->ready.filled, memory_order_relaxed) &&
           !atomic_load_explicit(&pool->open_jobs, memory_order_relaxed) &&
           atomic_load_explicit(&pool->hurried, memory_order_relaxed) == hurried &&
           wf_now() < until)
        wf_pause();
}

/* Returns whether there was anything to do. */
static bool work_once(wf_worker *worker, uint32_t *hurried)
{
    if (WF_RARELY(atomic_load_explicit(&worker->pool->teams.open_seats, memory_order_relaxed))) {
        if (worker->next)
            ready_push(&worker->ready, take_next(worker));
        wf_team_join(worker);
        return true;
    }
    wf_ranked_lists *const ranked = &worker->pool->ranked;
    wf_work *work = pop_ranked_above(ranked, 0);
    if (!work)
        work = take_next(worker);
    else if (worker->next)
        ready_push(&worker->ready, take_next(worker));
    if (!work)
        work = ready_pop(&worker->ready);
    if (!work)
        work = steal(worker);
    if (work) {
        run(worker, work);
        return true;
    }
    const inbox_outcome outcome = read_inbox(worker);
    if (outcome == CAUGHT_UP) {
        let_work_gather(worker, *hurried);
        *hurried = atomic_load_explicit(&worker->pool->hurried, memory_order_relaxed);
    }
    if (outcome != FOUND_NOTHING || wf_jobs_help(worker))
        return true;
    /* While another worker reads the inbox, work that goes first may be about to come out. */
    if (atomic_load_explicit(&ranked->top, memory_order_relaxed) == WF_NO_RANK ||
        atomic_load(&worker->pool->posted) != atomic_load(&worker->pool->taken))
        return false;
    work = pop_ranked_above(ranked, WF_NO_RANK);
    if (work)
        run(worker, work);
    return work != NULL;
}

static void *worker_main(void *self)
{
    wf_worker *const worker = self;
    wf_pool *const pool = worker->pool;
    this_worker = worker;
    wf_topology_bind_self(pool->topology, worker->index);

    uint32_t hurried = 0;
    int64_t idle_since = wf_now() - SPIN_TIME;
    while (!atomic_load(&pool->stopping)) {
        if (work_once(worker, &hurried)) {
            idle_since = 0;
            continue;
        }
        wf_worker_attend(worker);
        void (*const poll)(void *) = atomic_load(&pool->poll);
        if (WF_RARELY(poll)) {
            poll(pool->polled);
            if (worker->next)
                continue;
        }
        const int64_t now = wf_now();
        idle_since = idle_since ? idle_since : now;
        if (now - idle_since < SPIN_TIME) {
            wf_back_off(now - idle_since);
        } else {
            wf_pool_disband(pool, worker->index);
            wf_worker_sleep(worker);
            idle_since = 0;
        }
    }
    wf_pool_disband(pool, worker->index);
    return NULL;
}

weft_status wf_pool_start(const wf_topology *topology, int32_t count, wf_pool_client client,
                          wf_pool **started)
{
    wf_pool *const pool = aligned_alloc(WF_CACHE_LINE, sizeof *pool);
    if (!pool)
        return wf_no_memory();
    *pool = (wf_pool){.client = client,
                      .topology = topology,
                      .count = count,
                      .scout = WF_NOBODY,
                      .ranked.top = WF_NO_RANK};
    pool->workers = aligned_alloc(WF_CACHE_LINE, (size_t)count * sizeof(wf_worker));
    pool->inbox = calloc(WF_INBOX_SIZE, sizeof *pool->inbox);
    weft_status status = pool->workers && pool->inbox ? wf_jobs_create(pool) : wf_no_memory();
    for (int32_t k = 0; k < count && status == WEFT_OK; k++)
        pool->workers[k] = (wf_worker){.pool = pool, .index = k};
    while (pool->started < count && status == WEFT_OK) {
        wf_worker *const worker = &pool->workers[pool->started];
        status = wf_thread_start(&worker->thread, "weft-worker", worker_main, worker);
        pool->started += status == WEFT_OK;
    }
    if (status != WEFT_OK) {
        wf_pool_stop(pool);
        wf_pool_free(pool);
        return status;
    }
    *started = pool;
    return WEFT_OK;
}

void wf_pool_stop(wf_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    while (wf_pool_wake_one(pool))
        continue;
    for (int32_t k = 0; k < pool->started; k++)
        (void)pthread_join(pool->workers[k].thread, NULL);
}

void wf_pool_free(wf_pool *pool)
{
    if (!pool)
        return;
    free(pool->jobs);
    free((void *)pool->inbox);
    free(pool->workers);
    free(pool);
}
