/* The progress engine's scheduling: which thread advances the messages, and when. */
#include "mpi/transport/progress.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

/* A message of this size takes about a millisecond. That is too long to hold up a worker or a
 * submitter, so the progress thread handles it. */
enum { FEWEST_LONG_BYTES = 4 << 20 };

/* While all workers are busy, the progress thread takes a core from one of them, so it polls
 * rarely. */
#define NAP (500 * WF_MICROSECOND)
#define NAP_IN_A_LONG_MESSAGE (50 * WF_MICROSECOND)
#define YIELDING_TIME (2 * WF_MILLISECOND)
#define LINGERING_TIME (20 * WF_MILLISECOND)

enum { AWAKE, NAPPING, ASLEEP };

/* Finishing one operation can start the next. This flag keeps that from recursing without limit. */
static _Thread_local bool is_advancing;

static bool is_long(const wf_comm_op *op)
{
    return op->bytes >= FEWEST_LONG_BYTES || op->is_direct;
}

static bool is_busy(wf_progress_engine *engine)
{
    return atomic_load(&engine->op_count) || atomic_load(&engine->has_requests) ||
           atomic_load(&engine->must_listen);
}

static void wake_thread(wf_progress_engine *engine)
{
    if (atomic_load(&engine->thread_state) != AWAKE &&
        atomic_exchange(&engine->thread_state, AWAKE) != AWAKE)
        (void)syscall(SYS_futex, &engine->thread_state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

typedef struct {
    wf_progress_engine *engine;
    wf_comm_op *fresh; /* oldest first */
    bool has_moved;
} poll_state;

static void poll_once(void *self)
{
    poll_state *const now = self;
    for (wf_comm_op *op = now->fresh, *next = NULL; op; op = next) {
        next = op->next;
        wf_comm_op_begin(op);
    }
    now->has_moved = (!now->engine->is_finalised && wf_wire_poll(now->engine)) || now->fresh;
    if (!now->has_moved && !now->engine->is_finalised)
        wf_mismatch_review(now->engine);
}

/* The caller holds the engine's lock. A GPU-aware MPI needs the device to be current in any call
 * that may touch the device's memory. */
static bool poll_locked(wf_progress_engine *engine)
{
    poll_state now = {engine, NULL, false};
    for (wf_comm_op *op = atomic_exchange(&engine->inbox, NULL), *next = NULL; op; op = next) {
        next = op->next;
        op->next = now.fresh;
        now.fresh = op;
    }
    const uint8_t device = atomic_load(&engine->device);
    if (device)
        wf_services()->with_device(engine->context, device, poll_once, &now);
    else
        poll_once(&now);
    atomic_store(&engine->has_requests, engine->requests.count > 0);
    return now.has_moved || engine->done;
}

static void finish(wf_progress_engine *engine, wf_comm_op *op)
{
    atomic_fetch_sub(&engine->long_op_count, is_long(op));
    atomic_fetch_sub(&engine->op_count, 1);
    if (op->is_done) {
        atomic_store(op->is_done, true);
        return;
    }
    if (op->status != WEFT_OK && op->node.status == WEFT_OK)
        wf_mpi_set_message("%s", wf_comm_op_message(op));
    wf_services()->finish(&op->node, op->status, op->code);
    wf_comm_op_free(op);
}

/* A thread that finds the lock taken leaves the inbox to the lock's holder, which checks the
 * inbox again after it unlocks. */
static bool advance(wf_progress_engine *engine, bool may_take_long)
{
    bool has_moved = false;
    is_advancing = true;
    do {
        if (!may_take_long && atomic_load(&engine->long_op_count)) {
            wake_thread(engine);
            break;
        }
        if (pthread_mutex_trylock(&engine->lock) != 0)
            break;
        has_moved |= poll_locked(engine);
        wf_comm_op *op = engine->done;
        engine->done = NULL;
        (void)pthread_mutex_unlock(&engine->lock);
        for (wf_comm_op *next = NULL; op; op = next) {
            next = op->next;
            finish(engine, op);
        }
    } while (atomic_load(&engine->inbox));
    is_advancing = false;
    return has_moved;
}

bool wf_progress_advance(wf_progress_engine *engine)
{
    return advance(engine, true);
}

void wf_progress_try_advance(wf_progress_engine *engine)
{
    if (!is_advancing && is_busy(engine))
        (void)advance(engine, atomic_load(&engine->is_stopping));
}

void wf_progress_start(wf_comm_op *op)
{
    wf_progress_engine *const engine = op->engine;
    atomic_fetch_add(&engine->long_op_count, is_long(op));
    atomic_fetch_add(&engine->op_count, 1);
    op->next = atomic_load(&engine->inbox);
    while (!atomic_compare_exchange_weak(&engine->inbox, &op->next, op))
        continue;
    wf_progress_try_advance(engine);
    if (is_busy(engine) && (atomic_load(&engine->thread_state) == ASLEEP ||
                            wf_services()->has_sleeping_worker(engine->context)))
        wake_thread(engine);
}

void wf_progress_start_node(weft_external_ *node)
{
    wf_progress_start(WF_CONTAINER(node, wf_comm_op, node));
}

/* There may be more ranks than cores, so this always yields or sleeps. */
void wf_progress_pause(int64_t waited)
{
    const struct timespec nap = wf_timespec(wf_min(waited / 100, NAP));
    if (waited < YIELDING_TIME)
        (void)sched_yield();
    else
        (void)nanosleep(&nap, NULL);
}

void wf_progress_run(wf_comm_op *op)
{
    atomic_bool is_done = false;
    op->is_done = &is_done;
    wf_progress_start(op);
    for (const int64_t start = wf_now(); !atomic_load(&is_done);)
        if (!wf_progress_advance(op->engine))
            wf_progress_pause(wf_now() - start);
    op->is_done = NULL;
}

static void rest(wf_progress_engine *engine, int64_t time)
{
    const uint32_t thread_state = time == WF_FOREVER ? ASLEEP : NAPPING;
    const struct timespec limit = wf_timespec(time);
    atomic_store(&engine->thread_state, thread_state);
    if (!atomic_load(&engine->is_stopping) && (thread_state == NAPPING || !is_busy(engine)))
        (void)syscall(SYS_futex, &engine->thread_state, FUTEX_WAIT_PRIVATE, thread_state,
                      thread_state == ASLEEP ? NULL : &limit, NULL, 0);
    atomic_store(&engine->thread_state, AWAKE);
}

static void *progress_main(void *self)
{
    wf_progress_engine *const engine = self;
    (void)prctl(PR_SET_TIMERSLACK, 1000UL); /* Otherwise each sleep lasts 50 microseconds longer. */
    for (int64_t last_move = wf_now(); !atomic_load(&engine->is_stopping);) {
        if (is_busy(engine) && wf_progress_advance(engine))
            last_move = wf_now();
        const int64_t waited = wf_now() - last_move;
        const int64_t longest =
            atomic_load(&engine->long_op_count) && atomic_load(&engine->has_requests)
                ? NAP_IN_A_LONG_MESSAGE
                : NAP;
        if (!is_busy(engine))
            rest(engine, waited < LINGERING_TIME ? NAP : WF_FOREVER);
        else if (!wf_services()->has_sleeping_worker(engine->context))
            rest(engine, longest);
        else if (waited < YIELDING_TIME)
            (void)sched_yield();
        else
            rest(engine, wf_min(waited / 100, longest));
    }
    return NULL;
}

weft_status wf_progress_init(wf_progress_engine *engine, MPI_Comm comm)
{
    const int *bound = NULL;
    int has_bound = 0;
    engine->comm = comm;
    engine->next_envelope = MPI_REQUEST_NULL;
    (void)pthread_mutex_init(&engine->lock, NULL);
    WF_TRY(wf_wire_check(MPI_Comm_rank(comm, &engine->rank)));
    WF_TRY(wf_wire_check(MPI_Comm_size(comm, &engine->ranks)));
    WF_TRY(wf_call_history_init(&engine->history, engine->ranks));
    (void)MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &has_bound);
    engine->most_tag = has_bound ? *bound : INT16_MAX;
    engine->peers = calloc((size_t)engine->ranks, sizeof *engine->peers);
    return engine->peers ? WEFT_OK : wf_mpi_no_memory();
}

weft_status wf_progress_open(wf_progress_engine *engine, weft_context *context)
{
    engine->context = context;
    wf_wire_listen(engine);
    WF_TRY(wf_services()->start_thread(&engine->thread, "weft-mpi", progress_main, engine));
    engine->has_thread = true;
    return WEFT_OK;
}

void wf_progress_stop_thread(wf_progress_engine *engine)
{
    atomic_store(&engine->is_stopping, true);
    wake_thread(engine);
    if (engine->has_thread)
        (void)pthread_join(engine->thread, NULL);
    engine->has_thread = false;
}

void wf_progress_free(wf_progress_engine *engine)
{
    wf_progress_stop_thread(engine);
    if (!engine->is_finalised && engine->next_envelope != MPI_REQUEST_NULL) {
        (void)MPI_Cancel(&engine->next_envelope);
        (void)MPI_Wait(&engine->next_envelope, MPI_STATUS_IGNORE);
    }
    if (!engine->is_finalised)
        (void)MPI_Comm_free(&engine->comm);
    for (int32_t k = 0; k < engine->ranks && engine->peers; k++)
        free(engine->peers[k].shutdown_notice);
    free(engine->peers);
    wf_call_history_free(&engine->history);
    free(engine->shutdown_notice);
    free(engine->unclaimed);
    free((void *)engine->requests.items);
    free(engine->completions.items);
    (void)pthread_mutex_destroy(&engine->lock);
}
