/* Spare threads, which stand in for a worker's thread while a task on that thread waits.
 *
 * A worker is a role with a core, and one thread has it at a time. So whatever belongs to a worker
 * needs no lock. A thread that waits passes the role on, and afterwards asks to have the same role
 * back. Its holder agrees when it is between two pieces of work, and then becomes a spare. */
#include <stdlib.h>

#include "util/clock.h"
#include "workers/state.h"

enum { WITHOUT_ROLE, WITH_ROLE, STOPPED };

static _Thread_local wf_worker_thread *own_thread;

static void pass_role(wf_worker *worker, wf_worker_thread *to)
{
    wf_tsan_release(worker);
    atomic_store(&to->turn, WITH_ROLE);
    wf_futex_wake(&to->turn);
}

static bool await_role(wf_worker_thread *self)
{
    while (atomic_load(&self->turn) == WITHOUT_ROLE)
        wf_futex_wait(&self->turn, WITHOUT_ROLE, WF_FOREVER);
    wf_tsan_acquire(self->worker);
    return atomic_load(&self->turn) == WITH_ROLE;
}

void *wf_worker_thread_main(void *self)
{
    own_thread = self;
    own_thread->stack_start = (uintptr_t)__builtin_frame_address(0);
    wf_tsan_acquire(own_thread->worker);
    wf_worker_loop(own_thread->worker);
    return NULL;
}

uintptr_t wf_pool_stack_start(void)
{
    return own_thread->stack_start;
}

/* Only the holder of the role removes threads from the list, so a plain exchange is safe. */
static wf_worker_thread *take_returning(wf_worker *worker)
{
    wf_worker_thread *first = atomic_load(&worker->returning);
    while (first && !atomic_compare_exchange_weak(&worker->returning, &first, first->next))
        continue;
    return first;
}

/* The next holder may run a task for long, so other workers must see all of this one's work. */
static void prepare_to_leave(wf_worker *worker)
{
    wf_pool_disband(worker->pool, worker->index);
    if (worker->next)
        wf_ready_push(&worker->ready, worker->next);
    worker->next = NULL;
    wf_worker_mark_progress(worker, false);
    atomic_store(&own_thread->turn, WITHOUT_ROLE);
}

bool wf_worker_become_spare(wf_worker *worker)
{
    prepare_to_leave(worker);
    own_thread->next = worker->spares;
    worker->spares = own_thread;
    pass_role(worker, take_returning(worker));
    return await_role(own_thread);
}

static bool start_spare(wf_worker *worker)
{
    wf_worker_thread *const spare = calloc(1, sizeof *spare);
    if (!spare)
        return false;
    spare->worker = worker;
    spare->older = worker->newest_thread;
    worker->newest_thread = spare;
    wf_tsan_release(worker);
    /* The new thread has the role at once, but the pool cannot stop while the caller waits. */
    if (wf_thread_start(&spare->handle, "weft-worker", wf_worker_thread_main, spare) == WEFT_OK)
        return true;
    worker->newest_thread = spare->older;
    free(spare);
    return false;
}

bool wf_pool_suspend(wf_pool *pool, int32_t worker)
{
    wf_worker *const self = &pool->workers[worker];
    prepare_to_leave(self);
    /* The next holder looks for work, unless it is a returning thread, which undoes this. */
    wf_worker_start_searching(self);
    wf_worker_thread *next = take_returning(self);
    if (!next && self->spares) {
        next = self->spares;
        self->spares = next->next;
    }
    if (next) {
        pass_role(self, next);
    } else if (!start_spare(self)) {
        wf_worker_stop_searching(self);
        return false;
    }
    return true;
}

void wf_pool_resume(wf_pool *pool, int32_t worker)
{
    wf_worker *const self = &pool->workers[worker];
    own_thread->next = atomic_load(&self->returning);
    while (!atomic_compare_exchange_weak(&self->returning, &own_thread->next, own_thread))
        continue;
    wf_worker_wake(self);
    (void)await_role(own_thread);
    wf_worker_stop_searching(self);
}

void wf_worker_stop_threads(wf_worker *worker)
{
    for (wf_worker_thread *each = worker->newest_thread; each; each = each->older) {
        atomic_store(&each->turn, STOPPED);
        wf_futex_wake(&each->turn);
    }
    for (const wf_worker_thread *each = worker->newest_thread; each; each = each->older)
        (void)pthread_join(each->handle, NULL);
    /* Threads wake each other, so none is freed before all have ended. */
    for (wf_worker_thread *each = worker->newest_thread, *older = NULL; each; each = older) {
        older = each->older;
        if (each != &worker->first_thread)
            free(each);
    }
}
