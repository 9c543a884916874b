/* The lists of ready work: each worker's own, the shared one, and those for priorities. */
#include "workers/state.h"

enum { MAX_STOLEN = 16 };

/* add and take need the list's lock. */

static void add(wf_ready_list *ready, wf_work *work)
{
    if (WF_UNLIKELY(ready->overflow.first || ready->count == WF_READY_RING))
        wf_work_push(&ready->overflow, work);
    else
        ready->ring[(ready->first + ready->count++) % WF_READY_RING] = work;
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed))
        atomic_store(&ready->filled, true);
}

static wf_work *take(wf_ready_list *ready)
{
    wf_work *work = NULL;
    if (ready->count) {
        work = ready->ring[ready->first++ % WF_READY_RING];
        /* Restarting an empty ring at 0 keeps it within a few cache lines. */
        ready->first = --ready->count ? ready->first : 0;
    } else {
        work = wf_work_pop(&ready->overflow);
    }
    if (!ready->count && !ready->overflow.first)
        atomic_store_explicit(&ready->filled, false, memory_order_relaxed);
    return work;
}

void wf_ready_push(wf_ready_list *ready, wf_work *work)
{
    wf_raw_lock_take(&ready->lock);
    add(ready, work);
    wf_raw_lock_drop(&ready->lock);
}

wf_work *wf_ready_pop(wf_ready_list *ready)
{
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed))
        return NULL;
    wf_raw_lock_take(&ready->lock);
    wf_work *const work = take(ready);
    wf_raw_lock_drop(&ready->lock);
    return work;
}

wf_work *wf_ready_steal(wf_ready_list *ready, wf_ready_list *own)
{
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed) ||
        !wf_raw_lock_try(&ready->lock))
        return NULL;
    wf_work *stolen[MAX_STOLEN];
    const int64_t count = wf_clamp(ready->count / 2, 1, MAX_STOLEN);
    stolen[0] = take(ready);
    for (int64_t k = 1; k < count; k++)
        stolen[k] = take(ready);
    wf_raw_lock_drop(&ready->lock);
    if (count > 1) {
        wf_raw_lock_take(&own->lock);
        for (int64_t k = 1; k < count; k++)
            add(own, stolen[k]);
        wf_raw_lock_drop(&own->lock);
    }
    return stolen[0];
}

void wf_pool_push_with_priority(wf_pool *pool, wf_work *work, int8_t priority)
{
    wf_priority_lists *const by_priority = &pool->by_priority;
    wf_raw_lock_take(&by_priority->lock);
    wf_work_push(&by_priority->lists[priority - INT8_MIN], work);
    if (priority > atomic_load(&by_priority->top))
        atomic_store(&by_priority->top, priority);
    wf_raw_lock_drop(&by_priority->lock);
    wf_pool_notify(pool);
}

wf_work *wf_priority_pop(wf_priority_lists *by_priority, int32_t floor)
{
    if (atomic_load_explicit(&by_priority->top, memory_order_relaxed) <= floor)
        return NULL;
    wf_raw_lock_take(&by_priority->lock);
    int32_t top = atomic_load(&by_priority->top);
    wf_work *const work = top > floor ? wf_work_pop(&by_priority->lists[top - INT8_MIN]) : NULL;
    while (top > WF_NO_PRIORITY && !by_priority->lists[top - INT8_MIN].first)
        top--;
    atomic_store(&by_priority->top, top);
    wf_raw_lock_drop(&by_priority->lock);
    return work;
}
