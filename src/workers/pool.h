/* src/workers/ holds the CPU's threads: a work-stealing pool, and what the pool needs to know about
 * the machine (topology, CPU masks, quotas, the program's OpenMP runtime). It knows nothing of
 * tasks, kernels or buffers. It calls only util/, hwloc, and its client's table below.
 *
 * New work is posted to the submit ring before anyone knows whether it is ready. One worker, the
 * dispatcher, takes work from the ring in order and calls the client's `admit`. The client pushes
 * the work back to the pool once it is ready. Tiny work runs on the dispatcher at once. So a long
 * series of tiny tasks costs the producer a few stores each, and the other workers stay asleep.
 *
 * Ready work runs in one of three ways: on one worker; as a job, whose blocks idle workers share;
 * or on a team, where one worker leads while the others leave their cores to its threads. */
#ifndef WF_WORKERS_POOL_H
#define WF_WORKERS_POOL_H

#include "workers/submit_ring.h"
#include "workers/topology.h"

typedef struct wf_pool wf_pool;
typedef struct wf_job_cursor wf_job_cursor;

/* Tiny work takes less time than handing it to another core. Short work is worth handing over, but
 * making it wait for a predecessor costs about as much as running it. */
typedef enum { WF_TINY, WF_SHORT, WF_LONG } wf_length;

/* The pool's client (device/cpu/). No slot may be NULL. Every slot is called on a worker's thread,
 * and on several workers at once; `worker` is that worker's index. `team_size` may be called under
 * the teams' lock, so it must not block or call the pool. The others are called under no lock. */
typedef struct {
    void *self;
    /* Receives work from the submit ring. If `may_run` is set and the work is ready and tiny, the
     * client may run it at once instead of pushing it. */
    void (*admit)(void *self, wf_work *work, int32_t worker, bool may_run);
    wf_length (*length)(void *self, const wf_work *work, int32_t worker); /* only an estimate */
    void (*run)(void *self, wf_work *work, int32_t worker);

    /* These three serve wf_pool_run_on_team. A team has from 1 to all of the workers. */
    int32_t (*team_size)(void *self, const wf_work *work);
    void (*lead)(void *self, wf_work *work, int32_t worker);
    /* Runs on the leader, before the members resume. */
    void (*disband)(void *self, int32_t worker);
} wf_pool_client;

weft_status wf_pool_start(const wf_topology *topology, int32_t count, wf_pool_client client,
                          wf_pool **started);

/* wf_pool_stop joins the workers, which must have no work left. Until wf_pool_free, other threads
 * may still be returning from the calls below. Both ignore NULL. */
void wf_pool_stop(wf_pool *pool);
void wf_pool_free(wf_pool *pool);

wf_submit_ring *wf_pool_submit_ring(wf_pool *pool);

/* Call this after posting to the submit ring: it wakes a worker if need be. A producer that is not
 * a worker may omit the call while some worker is searching. */
void wf_pool_announce(wf_pool *pool);

/* Tells the pool that a thread now waits for posted work, so the dispatcher should stop letting
 * work accumulate. */
void wf_pool_note_wait(wf_pool *pool);

/* For a thread that has waited without seeing progress. A dispatcher that is bound to the caller's
 * processor can only take turns with the caller, so a sleeping worker takes over. */
void wf_pool_move_dispatcher_away(wf_pool *pool);

/* For a producer that had to wait for room, and so has much to post. The worker that is bound to
 * the caller's processor sleeps until the next wf_pool_note_wait, or for 2 ms. */
void wf_pool_ask_for_core(wf_pool *pool);

/* Idle workers call `poll` until they go to sleep, several at once and under no lock. It may push
 * work. Set it only once. */
void wf_pool_set_poll(wf_pool *pool, void (*poll)(void *), void *self);
bool wf_pool_has_sleeper(const wf_pool *pool);

/* Whether work with a priority above 0 is ready, and waits for a worker. */
bool wf_pool_has_urgent_work(const wf_pool *pool);

/* Adds ready work. Pass `by_client` only if the caller is outside user code: either a worker inside
 * one of the client's slots, or a thread that is not a worker. A worker then runs the first work
 * that it pushed as its next, where no other worker can steal it. */
void wf_pool_push(wf_pool *pool, wf_work *work, bool by_client);

/* Adds ready work whose priority is not 0. Above 0 it starts before all other work, and below 0
 * only when there is no other work. Work of equal priority starts in order. */
void wf_pool_push_with_priority(wf_pool *pool, wf_work *work, int8_t priority);

/* ---- For a thread that has this worker, and is inside user code. */

/* Adds ready work that the running task, `parent`, has submitted. It goes before other work. */
void wf_pool_push_child(wf_pool *pool, int32_t worker, wf_work *work, const void *parent);
bool wf_pool_has_children(const wf_pool *pool, int32_t worker);

/* Removes a child that no worker has taken yet, and returns whether it was there. */
bool wf_pool_take_back(wf_pool *pool, int32_t worker, const wf_work *work);

/* Removes all such children of `parent`, and returns them, oldest first. */
wf_work_list wf_pool_take_all_back(wf_pool *pool, int32_t worker, const void *parent);

/* The address at which the calling thread's stack starts. It grows downwards. */
uintptr_t wf_pool_stack_start(void);

/* The first passes the worker to another thread, and returns false if none can be started. After a
 * success the caller must call the second, which waits until it has the worker back. */
bool wf_pool_suspend(wf_pool *pool, int32_t worker);
void wf_pool_resume(wf_pool *pool, int32_t worker);

/* A job: work that consists of the blocks [first, end), which idle workers share. Both callbacks
 * are called on workers, under no lock, and neither may be NULL. */
typedef struct {
    void *self;
    wf_work *work;
    int64_t first, end;
    /* If set, all workers take blocks from the front. Otherwise each starts on its own part. */
    bool in_order;
    /* Called once by each worker that joins. It runs blocks until wf_job_take_block returns false.
     */
    void (*take_part)(void *self, wf_work *work, wf_job_cursor *cursor, int32_t worker);
    /* Called by the last worker to leave. */
    void (*finish)(void *self, wf_work *work);
} wf_job;

/* Call this from the client's `run`. It returns when every block has started, though some may still
 * be running. */
void wf_pool_run_job(wf_pool *pool, const wf_job *job, int32_t worker);
bool wf_job_take_block(wf_job_cursor *cursor, int64_t *block);

/* Call this from the client's `run`, for work that is not tiny. Once enough workers are free, one
 * of them leads the work while the others sleep. The leader keeps its team for more such work,
 * until it has been idle for a while or the client disbands the team. The client must disband the
 * team before the leader runs other work. */
void wf_pool_run_on_team(wf_pool *pool, wf_work *work, int32_t worker);
void wf_pool_disband(wf_pool *pool, int32_t worker);

/* Any thread may call these while the team exists. Place 0 is the leader's. A thread that is bound
 * to place 0 gets the cores of the whole team, so that the threads it starts inherit them. */
int32_t wf_pool_team_member(const wf_pool *pool, int32_t leader, int32_t place);
void wf_pool_bind_in_team(const wf_pool *pool, int32_t leader, int32_t place);

#endif
