/* Yielding a worker's core to the submitting thread.
 *
 * With a worker on every core, a submitter that wakes up preempts a worker in the middle of a task,
 * and everything that depends on that task stalls. Instead, the worker finishes its task, and then
 * yields its core to the submitter. */
#include <sched.h>

#include "util/clock.h"
#include "workers/state.h"

#define LONGEST_REQUEST (50 * WF_MICROSECOND)
#define LONGEST_YIELD (2 * WF_MILLISECOND)

void wf_pool_return_core(wf_pool *pool)
{
    wf_worker *const yielder =
        atomic_load(&pool->yielder) ? atomic_exchange(&pool->yielder, NULL) : NULL;
    if (yielder && atomic_exchange(&yielder->core, WF_CORE_KEPT) == WF_CORE_YIELDED)
        wf_futex_wake(&yielder->core);
}

void wf_pool_ask_for_core(wf_pool *pool)
{
    if (pool->count == 1)
        return;
    const int32_t here = sched_getcpu();
    for (wf_worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        if (!wf_topology_confines(pool->topology, worker->index, here) ||
            atomic_load(&worker->state) != WF_AWAKE)
            continue;
        wf_worker *none = NULL;
        if (!atomic_compare_exchange_strong(&pool->yielder, &none, worker))
            return;
        atomic_store(&worker->core, WF_CORE_ASKED_FOR);
        wf_futex_wait(&worker->core, WF_CORE_ASKED_FOR, LONGEST_REQUEST);
        uint32_t asked = WF_CORE_ASKED_FOR;
        atomic_compare_exchange_strong(&worker->core, &asked, WF_CORE_KEPT);
        return;
    }
}

void wf_worker_yield_core(wf_worker *worker)
{
    wf_worker_stop_searching(worker);
    uint32_t asked = WF_CORE_ASKED_FOR;
    if (!atomic_compare_exchange_strong(&worker->core, &asked, WF_CORE_YIELDED))
        return;
    wf_futex_wake(&worker->core);
    wf_futex_wait(&worker->core, WF_CORE_YIELDED, LONGEST_YIELD);
    uint32_t yielded = WF_CORE_YIELDED;
    atomic_compare_exchange_strong(&worker->core, &yielded, WF_CORE_KEPT);
}
