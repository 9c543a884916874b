/* With a worker on every core, a poster that wakes up interrupts one in the middle of some work, and
 * all that follows that work stands still. So the worker is let finish, and then stays away. */
#include <sched.h>

#include "util/clock.h"
#include "workers/state.h"

#define LONGEST_ASKING (50 * WF_MICROSECOND)
#define LONGEST_LENDING (2 * WF_MILLISECOND)

void wf_pool_return_core(wf_pool *pool)
{
    wf_worker *const lender = atomic_load(&pool->lender) ? atomic_exchange(&pool->lender, NULL) : NULL;
    if (lender && atomic_exchange(&lender->core, WF_CORE_KEPT) == WF_CORE_LENT)
        wf_futex_wake(&lender->core);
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
        if (!atomic_compare_exchange_strong(&pool->lender, &none, worker))
            return;
        atomic_store(&worker->core, WF_CORE_ASKED_FOR);
        wf_futex_wait(&worker->core, WF_CORE_ASKED_FOR, LONGEST_ASKING);
        uint32_t asked = WF_CORE_ASKED_FOR;
        atomic_compare_exchange_strong(&worker->core, &asked, WF_CORE_KEPT);
        return;
    }
}

void wf_worker_lend_core(wf_worker *worker)
{
    wf_worker_look_away(worker);
    uint32_t asked = WF_CORE_ASKED_FOR;
    if (!atomic_compare_exchange_strong(&worker->core, &asked, WF_CORE_LENT))
        return;
    wf_futex_wake(&worker->core);
    wf_futex_wait(&worker->core, WF_CORE_LENT, LONGEST_LENDING);
    uint32_t lent = WF_CORE_LENT;
    atomic_compare_exchange_strong(&worker->core, &lent, WF_CORE_KEPT);
}
