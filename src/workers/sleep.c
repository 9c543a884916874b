/* When workers sleep, and who wakes them. state.h has the argument. */
#include <sched.h>

#include "util/clock.h"
#include "workers/state.h"

#define WATCH_INTERVAL WF_MILLISECOND
enum { QUIET_INTERVALS = 20 }; /* then the watcher sleeps for good */

bool wf_pool_has_work(wf_pool *pool)
{
    if (!wf_inbox_is_empty(&pool->inbox) || atomic_load(&pool->shared.filled) ||
        atomic_load(&pool->ranked.top) != WF_NO_RANK || atomic_load(&pool->open_jobs) > 0 ||
        atomic_load(&pool->teams.open_seats) > 0)
        return true;
    for (int32_t k = 0; k < pool->count; k++)
        if (atomic_load(&pool->workers[k].ready.filled))
            return true;
    return false;
}

void wf_worker_attend(wf_worker *worker)
{
    if (!atomic_load_explicit(&worker->attentive, memory_order_relaxed) &&
        !atomic_exchange(&worker->attentive, true))
        atomic_fetch_add(&worker->pool->inbox.attentive, 1);
}

/* Returns whether nobody is attentive now. The scout's role goes last: the worker may be running,
 * and a scout that is not attentive would never be relieved. */
static bool give_up_roles(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    const bool was_attentive = atomic_load_explicit(&worker->attentive, memory_order_relaxed) &&
                               atomic_exchange(&worker->attentive, false);
    const int32_t others = was_attentive ? atomic_fetch_sub(&pool->inbox.attentive, 1) - 1
                                         : atomic_load(&pool->inbox.attentive);
    int32_t scout = worker->index;
    if (atomic_load_explicit(&pool->scout, memory_order_relaxed) == scout)
        atomic_compare_exchange_strong(&pool->scout, &scout, WF_NOBODY);
    return others <= 0;
}

void wf_worker_look_away(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    if (give_up_roles(worker) && atomic_load(&pool->inbox.sleeping) > 0 && wf_pool_has_work(pool))
        wf_pool_wake_one(pool);
}

/* Needs the sleep lock. */
static void end_sleep(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    if (atomic_load(&worker->state) == WF_WATCHING)
        atomic_store(&pool->watched, false);
    atomic_fetch_sub(&pool->inbox.sleeping, 1);
    wf_worker_attend(worker); /* at once, which spares the next poster a second waking */
    atomic_store(&worker->state, WF_AWAKE);
}

/* A worker bound to the caller's own processor would only take turns with it, so it comes last,
 * after even the watcher. Needs the sleep lock. */
static wf_worker *best_sleeper(wf_pool *pool, int32_t here)
{
    wf_worker *best = NULL;
    int32_t least = INT32_MAX;
    for (int32_t k = 0; k < pool->count && least > 0; k++) {
        const uint32_t state = atomic_load(&pool->workers[k].state);
        if (state == WF_AWAKE)
            continue;
        const int32_t harm =
            2 * wf_topology_confines(pool->topology, k, here) + (state == WF_WATCHING);
        if (harm < least) {
            least = harm;
            best = &pool->workers[k];
        }
    }
    return best;
}

void wf_pool_find_watcher(wf_pool *pool)
{
    if (atomic_load(&pool->watched) || atomic_load(&pool->inbox.sleeping) <= 0)
        return;
    wf_lock_take(&pool->sleep_lock);
    wf_worker *const watcher = atomic_load(&pool->watched) ? NULL : best_sleeper(pool, WF_NOBODY);
    if (watcher) {
        atomic_store(&pool->watched, true);
        atomic_store(&watcher->state, WF_WATCHING);
    }
    wf_lock_drop(&pool->sleep_lock);
    if (watcher)
        wf_futex_wake(&watcher->state);
}

static bool wake(wf_pool *pool, int32_t here, bool to_scout)
{
    wf_lock_take(&pool->sleep_lock);
    wf_worker *const worker = best_sleeper(pool, here);
    if (worker && to_scout)
        atomic_store(&pool->scout, worker->index);
    if (worker)
        end_sleep(worker);
    wf_lock_drop(&pool->sleep_lock);
    if (worker)
        wf_futex_wake(&worker->state);
    return worker != NULL;
}

bool wf_pool_wake_one(wf_pool *pool)
{
    return wf_pool_has_sleeper(pool) && wake(pool, sched_getcpu(), false);
}

void wf_pool_move_scout_away(wf_pool *pool)
{
    const int32_t here = sched_getcpu();
    const int32_t scout = atomic_load(&pool->scout);
    if (scout != WF_NOBODY && wf_topology_confines(pool->topology, scout, here) &&
        wf_pool_has_sleeper(pool) && !wf_inbox_is_empty(&pool->inbox))
        wake(pool, here, true);
}

void wf_pool_notify(wf_pool *pool)
{
    if (atomic_load(&pool->inbox.attentive) <= 0 && atomic_load(&pool->inbox.sleeping) > 0)
        wf_pool_wake_one(pool);
}

/* Returns whether any worker has been in brief work since the last look. Needs the sleep lock. */
static bool relieve_the_stuck(wf_pool *pool)
{
    bool busy = false;
    for (int32_t k = 0; k < pool->count; k++) {
        wf_worker *const worker = &pool->workers[k];
        const uint64_t progress = atomic_load_explicit(&worker->progress, memory_order_relaxed);
        if (progress != worker->watched_progress)
            busy = true;
        else if (progress % 2)
            give_up_roles(worker);
        worker->watched_progress = progress;
    }
    return busy;
}

static bool needed(wf_pool *pool)
{
    return atomic_load(&pool->stopping) ||
           (atomic_load(&pool->inbox.attentive) <= 0 && wf_pool_has_work(pool));
}

/* Needs the sleep lock. An attentive worker may have just seen the post filled, so it is left only
 * when there is none. */
static void stop_watching(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    atomic_store(&pool->watched, false);
    if (atomic_load(&pool->inbox.attentive) > 0)
        atomic_store(&pool->watched, true);
    else
        atomic_store(&worker->state, WF_ASLEEP);
}

void wf_worker_sleep(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    give_up_roles(worker);
    wf_lock_take(&pool->sleep_lock);
    atomic_fetch_add(&pool->inbox.sleeping, 1);
    const bool watches = pool->count > 1 && !atomic_exchange(&pool->watched, true);
    atomic_store(&worker->state, watches ? WF_WATCHING : WF_ASLEEP);

    int32_t quiet = 0;
    for (uint32_t state; (state = atomic_load(&worker->state)) != WF_AWAKE;) {
        if (needed(pool)) {
            end_sleep(worker);
            break;
        }
        wf_lock_drop(&pool->sleep_lock);
        wf_futex_wait(&worker->state, state, state == WF_WATCHING ? WATCH_INTERVAL : WF_FOREVER);
        wf_lock_take(&pool->sleep_lock);
        if (atomic_load(&worker->state) == WF_WATCHING) {
            quiet = relieve_the_stuck(pool) ? 0 : quiet + 1;
            if (quiet >= QUIET_INTERVALS)
                stop_watching(worker);
        }
    }
    wf_lock_drop(&pool->sleep_lock);
    /* If this was the watcher, brief work that runs elsewhere still needs one. */
    if (atomic_load(&pool->inbox.attentive) > 1)
        wf_pool_find_watcher(pool);
}
