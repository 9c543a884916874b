/* The workers' loop: where they find work, and in which order. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "workers/state.h"

/* How long an idle worker looks for work before it sleeps. */
#define SPIN_TIME (100 * WF_MICROSECOND)

enum { SEARCHES_PER_THEFT = 8 };

static _Thread_local wf_worker *this_worker;

void wf_pool_push(wf_pool *pool, wf_work *work, bool by_client)
{
    wf_worker *const worker = this_worker;
    if (!by_client || !worker || worker->pool != pool) {
        wf_ready_push(&pool->shared, work);
        wf_pool_notify(pool);
    } else if (worker->next) {
        /* Sleepers are woken only once this worker starts something long. */
        wf_ready_push(&worker->ready, work);
    } else {
        worker->next = work;
    }
}

wf_submit_ring *wf_pool_submit_ring(wf_pool *pool)
{
    return &pool->submit_ring;
}

void wf_pool_announce(wf_pool *pool)
{
    if (this_worker)
        this_worker->has_posted = true;
    wf_pool_notify(pool);
}

void wf_pool_note_wait(wf_pool *pool)
{
    atomic_fetch_add_explicit(&pool->wait_count, 1, memory_order_relaxed);
    wf_pool_return_core(pool);
}

void wf_pool_set_poll(wf_pool *pool, void (*poll)(void *), void *self)
{
    pool->polled = self;
    atomic_store(&pool->poll, poll);
}

bool wf_pool_has_sleeper(const wf_pool *pool)
{
    return atomic_load(&pool->submit_ring.sleeping) > 0;
}

bool wf_pool_has_urgent_work(const wf_pool *pool)
{
    return wf_urgent_work_waits(pool);
}

static void run_tiny(wf_worker *worker, wf_work *work)
{
    wf_pool *const pool = worker->pool;
    wf_worker_start_searching(worker);
    if (WF_UNLIKELY(!atomic_load(&pool->has_watchdog)))
        wf_pool_find_watchdog(pool);
    wf_worker_mark_progress(worker, true);
    pool->client.run(pool->client.self, work, worker->index);
    wf_worker_mark_progress(worker, false);
}

static bool is_tiny(wf_worker *worker, const wf_work *work)
{
    const wf_pool_client *const client = &worker->pool->client;
    const wf_length length = client->length(client->self, work, worker->index);
    worker->runs_short_work = length == WF_SHORT;
    return length == WF_TINY;
}

static wf_work *take_next(wf_worker *worker)
{
    wf_work *const work = worker->next;
    worker->next = NULL;
    return work;
}

void wf_worker_clear_next(wf_worker *worker)
{
    for (wf_work *work; (work = take_next(worker));) {
        if (is_tiny(worker, work) && !wf_urgent_work_waits(worker->pool))
            run_tiny(worker, work);
        else
            wf_ready_push(&worker->ready, work);
    }
}

static void run(wf_worker *worker, wf_work *work)
{
    if (is_tiny(worker, work)) {
        run_tiny(worker, work);
    } else {
        wf_worker_stop_searching(worker);
        worker->pool->client.run(worker->pool->client.self, work, worker->index);
    }
}

static wf_work *steal(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_work *work = wf_ready_pop(&pool->shared);
    for (int32_t k = 1; k < pool->count && !work; k++) {
        const int32_t victim = wf_topology_nearest(pool->topology, pool->count, worker->index, k);
        work = wf_ready_steal(&pool->workers[victim].ready, &worker->ready);
        work = work ? work : wf_children_take(&pool->workers[victim].children, true);
    }
    return work;
}

/* Returns whether there was anything to do. */
static bool work_once(wf_worker *worker)
{
    if (WF_UNLIKELY(atomic_load_explicit(&worker->pool->teams.vacancies, memory_order_relaxed))) {
        if (worker->next)
            wf_ready_push(&worker->ready, take_next(worker));
        wf_team_join(worker);
        return true;
    }
    if (WF_UNLIKELY(atomic_load_explicit(&worker->core, memory_order_relaxed))) {
        if (worker->next)
            wf_ready_push(&worker->ready, take_next(worker));
        wf_worker_yield_core(worker);
    }
    wf_priority_lists *const by_priority = &worker->pool->by_priority;
    wf_work *work = wf_priority_pop(by_priority, 0);
    if (!work)
        work = take_next(worker);
    else if (worker->next)
        wf_ready_push(&worker->ready, take_next(worker));
    if (!work)
        work = wf_children_take(&worker->children, false);
    if (!work)
        work = wf_ready_pop(&worker->ready);
    /* Taking new short work from the submit ring is cheaper than stealing. But the worker still
     * steals now and then, so that a neighbour's work does not starve. */
    if (!work && worker->runs_short_work && ++worker->searches % SEARCHES_PER_THEFT &&
        wf_worker_dispatch(worker))
        return true;
    if (!work)
        work = steal(worker);
    if (work) {
        run(worker, work);
        return true;
    }
    if (wf_worker_dispatch(worker) || wf_jobs_help(worker))
        return true;
    /* Work with a negative priority comes last. It must also wait while the submit ring has
     * entries, since the dispatcher may be about to admit more urgent work. */
    if (atomic_load_explicit(&by_priority->top, memory_order_relaxed) == WF_NO_PRIORITY ||
        !wf_submit_ring_is_empty(&worker->pool->submit_ring))
        return false;
    work = wf_priority_pop(by_priority, WF_NO_PRIORITY);
    if (work)
        run(worker, work);
    return work != NULL;
}

void wf_worker_loop(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    this_worker = worker;
    wf_topology_bind_self(pool->topology, worker->index);

    int64_t idle_since = wf_now() - SPIN_TIME;
    while (!atomic_load(&pool->stopping)) {
        if (WF_UNLIKELY(atomic_load_explicit(&worker->returning, memory_order_relaxed)) &&
            !wf_worker_become_spare(worker))
            return;
        if (work_once(worker)) {
            idle_since = 0;
            continue;
        }
        wf_worker_start_searching(worker);
        void (*const poll)(void *) = atomic_load(&pool->poll);
        if (WF_UNLIKELY(poll)) {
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
}

weft_status wf_pool_start(const wf_topology *topology, int32_t count, wf_pool_client client,
                          wf_pool **started)
{
    wf_pool *const pool = aligned_alloc(WF_CACHE_LINE, sizeof *pool);
    if (!pool)
        return wf_no_memory();
    memset(pool, 0, offsetof(wf_pool, submit_ring.entries)); /* leaves the ring's pages untouched */
    pool->client = client;
    pool->topology = topology;
    pool->count = count;
    atomic_init(&pool->dispatcher, WF_NOBODY);
    atomic_init(&pool->by_priority.top, WF_NO_PRIORITY);
    pool->workers = aligned_alloc(WF_CACHE_LINE, (size_t)count * sizeof(wf_worker));
    pool->ready_rings = malloc(((size_t)count + 1) * WF_READY_RING * sizeof(wf_work *));
    pool->shared.ring = pool->ready_rings;
    pool->child_entries = malloc((size_t)count * WF_MAX_CHILDREN * sizeof(wf_child));
    weft_status status = pool->workers && pool->ready_rings && pool->child_entries
                             ? wf_jobs_create(pool)
                             : wf_no_memory();
    for (int32_t k = 0; k < count && status == WEFT_OK; k++)
        pool->workers[k] =
            (wf_worker){.pool = pool,
                        .index = k,
                        .children.entries = pool->child_entries + (size_t)k * WF_MAX_CHILDREN,
                        .first_thread.worker = &pool->workers[k],
                        .newest_thread = &pool->workers[k].first_thread,
                        .ready.ring = pool->ready_rings + (size_t)(k + 1) * WF_READY_RING};
    while (pool->started < count && status == WEFT_OK) {
        wf_worker *const worker = &pool->workers[pool->started];
        status = wf_thread_start(&worker->first_thread.handle, "weft-worker", wf_worker_thread_main,
                                 &worker->first_thread);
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
        wf_worker_stop_threads(&pool->workers[k]);
}

void wf_pool_free(wf_pool *pool)
{
    if (!pool)
        return;
    free(pool->jobs);
    free((void *)pool->ready_rings);
    free(pool->child_entries);
    free(pool->workers);
    free(pool);
}
