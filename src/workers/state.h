/* What the pool's own files share. */
#ifndef WF_WORKERS_STATE_H
#define WF_WORKERS_STATE_H

#include <stdalign.h>

#include "util/thread.h"
#include "workers/pool.h"

enum { WF_NOBODY = -1 };
enum { WF_CORE_KEPT, WF_CORE_ASKED_FOR, WF_CORE_LENT };
enum { WF_AWAKE, WF_ASLEEP, WF_WATCHING };

enum { WF_READY_RING = 2048 };

/* First in, first out. A thief can take many from the ring without touching them. */
typedef struct {
    alignas(WF_CACHE_LINE) wf_lock lock;
    atomic_bool filled; /* lets thieves look without the lock */
    uint32_t first, count;
    wf_work_list overflow; /* behind all in the ring */
    wf_work **ring;
} wf_ready_list;

typedef struct wf_worker wf_worker;

typedef struct {
    wf_work *work;
    int32_t size;
    wf_worker *members; /* by rising index */
} wf_team;

typedef struct {
    alignas(WF_CACHE_LINE) _Atomic int32_t open_seats; /* changed under the lock */
    wf_lock lock;
    wf_team gathering; /* its work is NULL for none */
    wf_work_list waiting;
} wf_teams;

struct wf_worker {
    wf_ready_list ready;

    alignas(WF_CACHE_LINE) wf_pool *pool;
    wf_work *next; /* runs before anything else, and cannot be stolen */
    int32_t index;
    uint32_t hurried; /* the pool's, as last seen */
    int64_t gather_time;
    bool runs_short_work; /* as far as it has last seen */
    uint32_t searches;
    bool has_posted; /* so that it would be waiting for itself */
    pthread_t thread;
    _Atomic uint64_t progress; /* odd during brief work */
    atomic_bool attentive;     /* counted in the pool's `attentive` */

    alignas(WF_CACHE_LINE) _Atomic uint32_t state; /* a futex, changed under `sleep_lock` */
    uint64_t watched_progress;                     /* the watcher's */
    _Atomic uint32_t core; /* a futex: see wf_pool_ask_for_core */
    _Atomic uint32_t seat;                         /* a futex, on which it is parked in a team */
    wf_worker *teammate;                           /* the next member */
    wf_team led;                                   /* its size is 0 unless it leads one */
};

enum { WF_NO_RANK = INT8_MIN - 1 };

typedef struct {
    alignas(WF_CACHE_LINE) _Atomic int32_t top; /* the highest priority with work, or WF_NO_RANK */
    wf_lock lock;
    wf_work_list lists[UINT8_MAX + 1];
} wf_ranked_lists;

typedef struct wf_job_slot wf_job_slot;

/* Work that can run is never left while a worker sleeps, because:
 * - A worker is attentive while it looks for work or runs brief work. Whoever adds work wakes a
 *   sleeper unless a worker is attentive, and a worker that stops being the last attentive one
 *   looks for work again. Both sides are sequentially consistent, so one sees the other.
 * - Brief is a guess. While brief work runs, one sleeper is the watcher: it wakes on a timer, and
 *   takes the roles of a worker that makes no progress. */
struct wf_pool {
    wf_pool_client client;
    const wf_topology *topology;
    wf_worker *workers;
    int32_t count, started;
    wf_job_slot *jobs;
    wf_work **rings; /* of the ready lists */
    atomic_bool stopping;
    _Atomic(void (*)(void *)) poll; /* may be NULL */
    void *polled;

    alignas(WF_CACHE_LINE) _Atomic int32_t scout; /* only advice: anyone may take from the inbox */
    atomic_bool watched;
    _Atomic int32_t open_jobs;
    alignas(WF_CACHE_LINE) _Atomic uint32_t hurried;
    _Atomic(wf_worker *) lender;

    alignas(WF_CACHE_LINE) wf_lock sleep_lock;

    wf_ready_list shared; /* pushed by threads that are no workers */
    wf_ranked_lists ranked;
    wf_teams teams;
    wf_inbox inbox;
};

/* Relaxed: the watcher only needs to see it change some time. */
static inline void wf_worker_mark_progress(wf_worker *worker, bool is_in_brief_work)
{
    const uint64_t progress = atomic_load_explicit(&worker->progress, memory_order_relaxed);
    atomic_store_explicit(&worker->progress, (progress | 1) + 1 + is_in_brief_work,
                          memory_order_relaxed);
}

static inline bool wf_pool_has_urgent_work(const wf_pool *pool)
{
    return atomic_load_explicit(&pool->ranked.top, memory_order_relaxed) > 0;
}

/* ready.c */
void wf_ready_push(wf_ready_list *ready, wf_work *work);
wf_work *wf_ready_pop(wf_ready_list *ready);

/* As the pop, and moves a share of the rest to `own`. Gives NULL too if the list is in use. */
wf_work *wf_ready_steal(wf_ready_list *ready, wf_ready_list *own);

/* Gives the first work of the highest priority, if that is above `floor`. */
wf_work *wf_ranked_pop(wf_ranked_lists *ranked, int32_t floor);

/* pool.c. Runs the worker's `next` for as long as that is brief, and lists any other. */
void wf_worker_clear_next(wf_worker *worker);

/* scout.c. Reads the inbox, unless another worker does. Returns whether it held anything. */
bool wf_scout(wf_worker *worker);

/* sleep.c */
bool wf_pool_has_work(wf_pool *pool);
void wf_pool_notify(wf_pool *pool);
bool wf_pool_wake_one(wf_pool *pool);
void wf_pool_find_watcher(wf_pool *pool);
void wf_worker_attend(wf_worker *worker);
void wf_worker_look_away(wf_worker *worker);
void wf_worker_sleep(wf_worker *worker);

/* lending.c */
void wf_worker_lend_core(wf_worker *worker);
void wf_pool_return_core(wf_pool *pool);

/* team.c. Returns when the worker is dismissed, or has led the work, or at once for no seat. */
void wf_team_join(wf_worker *worker);

/* job.c */
weft_status wf_jobs_create(wf_pool *pool);
bool wf_jobs_help(wf_worker *worker);

#endif
