/* The work-stealing thread pool.
 *
 * New work is posted to an inbox before anyone knows whether it can run. One worker, the scout,
 * takes it from there in order and has the client admit it; the client pushes work once it can
 * run. Work too brief to pay for crossing between cores runs on the scout at once. So a stream of
 * tiny tasks costs the poster a few stores, and keeps the other workers asleep. */
#ifndef WF_WORKERS_POOL_H
#define WF_WORKERS_POOL_H

#include "workers/inbox.h"
#include "workers/topology.h"

typedef struct wf_pool wf_pool;
typedef struct wf_share wf_share;

/* Brief work is not worth handing to another core. Short work is, but hardly worth a wait. */
typedef enum { WF_BRIEF, WF_SHORT, WF_LONG } wf_length;

/* All are called on a worker, with its index. */
typedef struct {
    void *self;
    /* With `may_run`, work that is ready and brief may be run instead of pushed. */
    void (*admit)(void *self, wf_work *work, int32_t worker, bool may_run);
    wf_length (*length)(void *self, const wf_work *work, int32_t worker); /* a guess */
    void (*run)(void *self, wf_work *work, int32_t worker);

    /* For work given to wf_pool_gather. The size is from 1 to the number of workers. */
    int32_t (*team_size)(void *self, const wf_work *work);
    void (*lead)(void *self, wf_work *work, int32_t worker);
    void (*disband)(void *self, int32_t worker); /* before the members go back to work */
} wf_pool_client;

weft_status wf_pool_start(const wf_topology *topology, int32_t count, wf_pool_client client,
                          wf_pool **started);

/* Stopping joins the workers, which must be out of work. Other threads may still be returning from
 * the calls below until the free. Both ignore NULL. */
void wf_pool_stop(wf_pool *pool);
void wf_pool_free(wf_pool *pool);

wf_inbox *wf_pool_inbox(wf_pool *pool);

/* After posting. A poster that is no worker may leave it out while the inbox is attended. */
void wf_pool_announce(wf_pool *pool);

/* Says that a thread now waits for posted work, so the scout should not let a batch build up. */
void wf_pool_hurry(wf_pool *pool);

/* For a poster that has waited for room, and so has much to post: a worker that is bound to its
 * processor rests until the next hurry, or for 2 ms. */
void wf_pool_ask_for_core(wf_pool *pool);

/* Workers that are out of work call `poll` until they sleep. It may push work. Set it once. */
void wf_pool_set_poll(wf_pool *pool, void (*poll)(void *), void *self);
bool wf_pool_has_sleeper(const wf_pool *pool);

/* Work that can run. With `by_client`, the caller is a worker in one of the client's functions and
 * outside user code, or no worker at all: a worker then runs the first such work next. */
void wf_pool_push(wf_pool *pool, wf_work *work, bool by_client);

/* Work that can run, with a priority other than 0. Above 0 it starts before all other work, and
 * below 0 only when there is none. Work of one priority starts in order. */
void wf_pool_push_ranked(wf_pool *pool, wf_work *work, int8_t priority);

/* Work in blocks, which idle workers join. */
typedef struct {
    void *self;
    wf_work *work;
    int64_t first, end;
    bool in_order; /* all take from the front, and not each from a part of its own */
    /* Called once by each worker that takes part: it runs blocks while wf_share_take gives any. */
    void (*take_part)(void *self, wf_work *work, wf_share *share, int32_t worker);
    /* Called by the last worker to leave. */
    void (*finish)(void *self, wf_work *work);
} wf_job;

/* From the client's `run`. Returns when no block is left to start. */
void wf_pool_spread(wf_pool *pool, const wf_job *job, int32_t worker);
bool wf_share_take(wf_share *share, int64_t *block);

/* From the client's `run`, for work that is not brief: once enough workers are free, one of them
 * leads it while the others are parked. The leader keeps its team for more such work, until it
 * finds none for a while or the client disbands the team, as it must before other work. */
void wf_pool_gather(wf_pool *pool, wf_work *work, int32_t worker);
void wf_pool_disband(wf_pool *pool, int32_t worker);

/* On any thread, while the team lasts. Place 0 is the leader's. A thread bound to it has the cores
 * of the whole team, so that the threads which it starts have them too. */
int32_t wf_pool_team_member(const wf_pool *pool, int32_t leader, int32_t place);
void wf_pool_bind_in_team(const wf_pool *pool, int32_t leader, int32_t place);

#endif
