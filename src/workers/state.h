/* The pool's internal state, which only the files of this folder use. */
#ifndef WF_WORKERS_STATE_H
#define WF_WORKERS_STATE_H

#include <stdalign.h>

#include "util/thread.h"
#include "workers/pool.h"

enum { WF_NOBODY = -1 };
enum { WF_CORE_KEPT, WF_CORE_ASKED_FOR, WF_CORE_YIELDED };
enum { WF_AWAKE, WF_ASLEEP, WF_WATCHDOG };

enum { WF_READY_RING = 2048 };

/* A first-in, first-out list of ready work. It holds pointers in a ring, so that a thief can take
 * many entries without touching the cache lines of the work itself. */
typedef struct {
    alignas(WF_CACHE_LINE) wf_lock lock;
    atomic_bool filled; /* lets thieves test for work without the lock */
    uint32_t first, count;
    wf_work_list overflow; /* comes after everything in the ring */
    wf_work **ring;
} wf_ready_list;

enum { WF_MAX_CHILDREN = 2048 };

typedef struct {
    wf_work *work;
    const void *parent;
} wf_child;

/* See children.c. */
typedef struct {
    alignas(WF_CACHE_LINE) wf_lock lock;
    atomic_bool filled;
    uint32_t first, end;
    wf_child *entries;
} wf_child_list;

typedef struct wf_worker wf_worker;

/* See spares.c. */
typedef struct wf_worker_thread {
    wf_worker *worker;
    pthread_t handle;
    uintptr_t stack_start;
    _Atomic uint32_t turn;          /* a futex */
    struct wf_worker_thread *next;  /* among the spares, or among the returning threads */
    struct wf_worker_thread *older; /* among all of the worker's threads */
} wf_worker_thread;

typedef struct {
    wf_work *work;
    int32_t size;
    wf_worker *members; /* linked by `teammate`, in order of index; the first leads */
} wf_team;

typedef struct {
    /* How many members `forming` still lacks. It changes only under the lock. */
    alignas(WF_CACHE_LINE) _Atomic int32_t vacancies;
    wf_lock lock;
    wf_team forming; /* the team that is forming; its `work` is NULL if there is none */
    wf_work_list waiting;
} wf_teams;

struct wf_worker {
    wf_ready_list ready;
    wf_child_list children;

    alignas(WF_CACHE_LINE) wf_pool *pool;
    wf_work *next; /* runs before anything else, and cannot be stolen */
    int32_t index;
    uint32_t wait_count; /* the pool's `wait_count`, as this worker last saw it */
    /* How long this worker, as the dispatcher, lets work accumulate in the submit ring. */
    int64_t batching_time;
    bool runs_short_work; /* the last work that it looked at was WF_SHORT */
    uint32_t searches;
    /* It has posted to the submit ring itself, so it must not pause for more work to arrive
     * there. */
    bool has_posted;
    wf_worker_thread *spares;
    _Atomic(wf_worker_thread *) returning; /* the threads whose waits have ended */
    /* A counter that the watchdog reads. It is odd while the worker runs tiny work. */
    _Atomic uint64_t progress;
    atomic_bool searching; /* it is counted in the submit ring's `searching` */

    alignas(WF_CACHE_LINE) _Atomic uint32_t state; /* a futex, changed under `sleep_lock` */
    /* The value of `progress` that the watchdog last saw. */
    uint64_t seen_progress;
    _Atomic uint32_t core;      /* a futex: see wf_pool_ask_for_core */
    _Atomic uint32_t team_role; /* a futex, on which it sleeps as a team's member */
    wf_worker *teammate;        /* the next member */
    wf_team led;                /* the size is 0 unless this worker leads a team */
    wf_worker_thread first_thread, *newest_thread;
};

enum { WF_NO_PRIORITY = INT8_MIN - 1 };

typedef struct {
    /* The highest priority that has work, or WF_NO_PRIORITY. */
    alignas(WF_CACHE_LINE) _Atomic int32_t top;
    wf_lock lock;
    wf_work_list lists[UINT8_MAX + 1];
} wf_priority_lists;

typedef struct wf_job_slot wf_job_slot;

/* Invariant: ready work is never left waiting while a worker sleeps. Two rules ensure that.
 * - A worker counts as searching while it looks for work or runs tiny work. Whoever adds work wakes
 *   a sleeper unless some worker is searching. When the last searching worker stops searching, it
 *   checks for work once more. Both sides use sequentially consistent atomics, so at least one sees
 *   the other.
 * - Work that is expected to be tiny may run for long. So while tiny work runs, one sleeper is the
 *   watchdog. It wakes on a timer, and if a worker has made no progress, that worker no longer
 *   counts as searching or as the dispatcher. */
struct wf_pool {
    wf_pool_client client;
    const wf_topology *topology;
    wf_worker *workers;
    int32_t count, started;
    wf_job_slot *jobs;
    wf_work **ready_rings; /* the storage of all ready lists */
    wf_child *child_entries;
    atomic_bool stopping;
    _Atomic(void (*)(void *)) poll; /* may be NULL */
    void *polled;

    /* Only a hint: any worker may take from the submit ring. */
    alignas(WF_CACHE_LINE) _Atomic int32_t dispatcher;
    atomic_bool has_watchdog;
    _Atomic int32_t open_jobs;
    alignas(WF_CACHE_LINE) _Atomic uint32_t wait_count;
    _Atomic(wf_worker *) yielder;

    alignas(WF_CACHE_LINE) wf_lock sleep_lock;

    wf_ready_list shared; /* work pushed by threads that are not workers */
    wf_priority_lists by_priority;
    wf_teams teams;
    wf_submit_ring submit_ring;
};

/* Relaxed, because the watchdog only needs to see the change eventually. */
static inline void wf_worker_mark_progress(wf_worker *worker, bool is_in_tiny_work)
{
    const uint64_t progress = atomic_load_explicit(&worker->progress, memory_order_relaxed);
    atomic_store_explicit(&worker->progress, (progress | 1) + 1 + is_in_tiny_work,
                          memory_order_relaxed);
}

static inline bool wf_urgent_work_waits(const wf_pool *pool)
{
    return atomic_load_explicit(&pool->by_priority.top, memory_order_relaxed) > 0;
}

/* ready.c */
void wf_ready_push(wf_ready_list *ready, wf_work *work);
wf_work *wf_ready_pop(wf_ready_list *ready);

/* Pops one item, and moves more to `own`, up to half of the list in all. Also returns NULL if
 * another thread holds the list's lock. */
wf_work *wf_ready_steal(wf_ready_list *ready, wf_ready_list *own);

/* Pops the first work of the highest priority, if that priority is above `floor`. */
wf_work *wf_priority_pop(wf_priority_lists *by_priority, int32_t floor);

/* children.c. A thief also gets NULL if another thread holds the list's lock. */
wf_work *wf_children_take(wf_child_list *list, bool is_thief);

/* spares.c. The second passes the worker to a returning thread. It returns true when the caller has
 * the worker again, and false if the pool stops first. */
void *wf_worker_thread_main(void *self);
bool wf_worker_become_spare(wf_worker *worker);
void wf_worker_stop_threads(wf_worker *worker);

/* pool.c. The life of one of a worker's threads. */
void wf_worker_loop(wf_worker *worker);

/* pool.c. Runs the worker's `next` for as long as that is tiny work. Other work goes to its ready
 * list. */
void wf_worker_clear_next(wf_worker *worker);

/* dispatcher.c. Reads the submit ring, unless another worker is the dispatcher. Returns whether it
 * found any work. */
bool wf_worker_dispatch(wf_worker *worker);

/* sleep.c */
bool wf_pool_has_work(wf_pool *pool);
void wf_pool_notify(wf_pool *pool);
bool wf_pool_wake_one(wf_pool *pool);
void wf_pool_find_watchdog(wf_pool *pool);
void wf_worker_start_searching(wf_worker *worker);
void wf_worker_stop_searching(wf_worker *worker);
void wf_worker_wake(wf_worker *worker);
void wf_worker_sleep(wf_worker *worker);

/* yield.c */
void wf_worker_yield_core(wf_worker *worker);
void wf_pool_return_core(wf_pool *pool);

/* team.c. Joins the team that is forming. Returns when the worker has been dismissed or has led the
 * team's work, or at once if no vacancy is left. */
void wf_team_join(wf_worker *worker);

/* job.c */
weft_status wf_jobs_create(wf_pool *pool);
bool wf_jobs_help(wf_worker *worker);

#endif
