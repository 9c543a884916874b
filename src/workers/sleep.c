/* When workers sleep, and who wakes them. The invariant is at `struct wf_pool` in state.h. */
#include <sched.h>

#include "util/clock.h"
#include "workers/state.h"

#define WATCH_INTERVAL WF_MILLISECOND
enum { QUIET_INTERVALS = 20 }; /* then the watchdog stops its timer */

bool wf_pool_has_work(wf_pool *pool)
{
    if (!wf_submit_ring_is_empty(&pool->submit_ring) || atomic_load(&pool->shared.filled) ||
        atomic_load(&pool->by_priority.top) != WF_NO_PRIORITY ||
        atomic_load(&pool->open_jobs) > 0 || atomic_load(&pool->teams.vacancies) > 0)
        return true;
    for (int32_t k = 0; k < pool->count; k++)
        if (atomic_load(&pool->workers[k].ready.filled) ||
            atomic_load(&pool->workers[k].children.filled))
            return true;
    return false;
}

void wf_worker_start_searching(wf_worker *worker)
{
    if (!atomic_load_explicit(&worker->searching, memory_order_relaxed) &&
        !atomic_exchange(&worker->searching, true))
        atomic_fetch_add(&worker->pool->submit_ring.searching, 1);
}

/* Ends the worker's roles as a searcher and as the dispatcher, and returns whether no worker is
 * searching now. The order matters, because the watchdog calls this while the worker may be
 * running: a dispatcher that does not count as searching would never be replaced. */
static bool give_up_roles(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    const bool was_searching = atomic_load_explicit(&worker->searching, memory_order_relaxed) &&
                               atomic_exchange(&worker->searching, false);
    const int32_t others = was_searching ? atomic_fetch_sub(&pool->submit_ring.searching, 1) - 1
                                         : atomic_load(&pool->submit_ring.searching);
    int32_t dispatcher = worker->index;
    if (atomic_load_explicit(&pool->dispatcher, memory_order_relaxed) == dispatcher)
        atomic_compare_exchange_strong(&pool->dispatcher, &dispatcher, WF_NOBODY);
    return others <= 0;
}

void wf_worker_stop_searching(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    if (give_up_roles(worker) && atomic_load(&pool->submit_ring.sleeping) > 0 &&
        wf_pool_has_work(pool))
        wf_pool_wake_one(pool);
}

/* Needs the sleep lock. */
static void end_sleep(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    if (atomic_load(&worker->state) == WF_WATCHDOG)
        atomic_store(&pool->has_watchdog, false);
    atomic_fetch_sub(&pool->submit_ring.sleeping, 1);
    /* Count it as searching already, so that the next producer does not wake a second worker. */
    wf_worker_start_searching(worker);
    atomic_store(&worker->state, WF_AWAKE);
}

/* Chooses whom to wake. A worker that is bound to the processor `here` could only take turns with
 * the caller, so it is the last choice, even after the watchdog. Needs the sleep lock. */
static wf_worker *best_sleeper(wf_pool *pool, int32_t here)
{
    wf_worker *best = NULL;
    int32_t least = INT32_MAX;
    for (int32_t k = 0; k < pool->count && least > 0; k++) {
        const uint32_t state = atomic_load(&pool->workers[k].state);
        if (state == WF_AWAKE)
            continue;
        const int32_t penalty =
            2 * wf_topology_confines(pool->topology, k, here) + (state == WF_WATCHDOG);
        if (penalty < least) {
            least = penalty;
            best = &pool->workers[k];
        }
    }
    return best;
}

void wf_pool_find_watchdog(wf_pool *pool)
{
    if (atomic_load(&pool->has_watchdog) || atomic_load(&pool->submit_ring.sleeping) <= 0)
        return;
    wf_raw_lock_take(&pool->sleep_lock);
    wf_worker *const watchdog =
        atomic_load(&pool->has_watchdog) ? NULL : best_sleeper(pool, WF_NOBODY);
    if (watchdog) {
        atomic_store(&pool->has_watchdog, true);
        atomic_store(&watchdog->state, WF_WATCHDOG);
    }
    wf_raw_lock_drop(&pool->sleep_lock);
    if (watchdog)
        wf_futex_wake(&watchdog->state);
}

static bool wake(wf_pool *pool, int32_t here, bool to_dispatcher)
{
    wf_raw_lock_take(&pool->sleep_lock);
    wf_worker *const worker = best_sleeper(pool, here);
    if (worker && to_dispatcher)
        atomic_store(&pool->dispatcher, worker->index);
    if (worker)
        end_sleep(worker);
    wf_raw_lock_drop(&pool->sleep_lock);
    if (worker)
        wf_futex_wake(&worker->state);
    return worker != NULL;
}

bool wf_pool_wake_one(wf_pool *pool)
{
    return wf_pool_has_sleeper(pool) && wake(pool, sched_getcpu(), false);
}

void wf_worker_wake(wf_worker *worker)
{
    wf_raw_lock_take(&worker->pool->sleep_lock);
    const bool sleeps = atomic_load(&worker->state) != WF_AWAKE;
    if (sleeps)
        end_sleep(worker);
    wf_raw_lock_drop(&worker->pool->sleep_lock);
    if (sleeps)
        wf_futex_wake(&worker->state);
}

void wf_pool_move_dispatcher_away(wf_pool *pool)
{
    const int32_t here = sched_getcpu();
    const int32_t dispatcher = atomic_load(&pool->dispatcher);
    if (dispatcher != WF_NOBODY && wf_topology_confines(pool->topology, dispatcher, here) &&
        wf_pool_has_sleeper(pool) && !wf_submit_ring_is_empty(&pool->submit_ring))
        wake(pool, here, true);
}

void wf_pool_notify(wf_pool *pool)
{
    if (atomic_load(&pool->submit_ring.searching) <= 0 &&
        atomic_load(&pool->submit_ring.sleeping) > 0)
        wf_pool_wake_one(pool);
}

/* Takes the roles away from workers that are stuck in tiny work. Returns whether any worker has
 * made progress in tiny work since the last call. Needs the sleep lock. */
static bool replace_stuck_workers(wf_pool *pool)
{
    bool busy = false;
    for (int32_t k = 0; k < pool->count; k++) {
        wf_worker *const worker = &pool->workers[k];
        const uint64_t progress = atomic_load_explicit(&worker->progress, memory_order_relaxed);
        if (progress != worker->seen_progress)
            busy = true;
        else if (progress % 2)
            give_up_roles(worker);
        worker->seen_progress = progress;
    }
    return busy;
}

static bool needed(wf_pool *pool)
{
    return atomic_load(&pool->stopping) ||
           (atomic_load(&pool->submit_ring.searching) <= 0 && wf_pool_has_work(pool));
}

/* Needs the sleep lock. A searching worker may just have seen that there is a watchdog, and relies
 * on it. So the watchdog stops only if no worker is searching. */
static void stop_watching(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    atomic_store(&pool->has_watchdog, false);
    if (atomic_load(&pool->submit_ring.searching) > 0)
        atomic_store(&pool->has_watchdog, true);
    else
        atomic_store(&worker->state, WF_ASLEEP);
}

void wf_worker_sleep(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    give_up_roles(worker);
    wf_raw_lock_take(&pool->sleep_lock);
    atomic_fetch_add(&pool->submit_ring.sleeping, 1);
    const bool is_watchdog = pool->count > 1 && !atomic_exchange(&pool->has_watchdog, true);
    atomic_store(&worker->state, is_watchdog ? WF_WATCHDOG : WF_ASLEEP);

    int32_t quiet = 0;
    for (uint32_t state; (state = atomic_load(&worker->state)) != WF_AWAKE;) {
        if (needed(pool) || atomic_load(&worker->returning)) {
            end_sleep(worker);
            break;
        }
        wf_raw_lock_drop(&pool->sleep_lock);
        wf_futex_wait(&worker->state, state, state == WF_WATCHDOG ? WATCH_INTERVAL : WF_FOREVER);
        wf_raw_lock_take(&pool->sleep_lock);
        if (atomic_load(&worker->state) == WF_WATCHDOG) {
            quiet = replace_stuck_workers(pool) ? 0 : quiet + 1;
            if (quiet >= QUIET_INTERVALS)
                stop_watching(worker);
        }
    }
    wf_raw_lock_drop(&pool->sleep_lock);
    /* If this worker was the watchdog, tiny work on other workers needs a new one. */
    if (atomic_load(&pool->submit_ring.searching) > 1)
        wf_pool_find_watchdog(pool);
}
