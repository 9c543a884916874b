/* The lists of work that can run. */
#include "workers/state.h"

enum { MOST_STOLEN = 16 };

/* These two need the lock. */

static void add(wf_ready_list *ready, wf_work *work)
{
    if (WF_RARELY(ready->overflow.first || ready->count == WF_READY_RING))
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
        ready->first = --ready->count ? ready->first : 0; /* which keeps to a few cache lines */
    } else {
        work = wf_work_pop(&ready->overflow);
    }
    if (!ready->count && !ready->overflow.first)
        atomic_store_explicit(&ready->filled, false, memory_order_relaxed);
    return work;
}

void wf_ready_push(wf_ready_list *ready, wf_work *work)
{
    wf_lock_take(&ready->lock);
    add(ready, work);
    wf_lock_drop(&ready->lock);
}

wf_work *wf_ready_pop(wf_ready_list *ready)
{
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed))
        return NULL;
    wf_lock_take(&ready->lock);
    wf_work *const work = take(ready);
    wf_lock_drop(&ready->lock);
    return work;
}

wf_work *wf_ready_steal(wf_ready_list *ready, wf_ready_list *own)
{
    if (!atomic_load_explicit(&ready->filled, memory_order_relaxed) || !wf_lock_try(&ready->lock))
        return NULL;
    wf_work *stolen[MOST_STOLEN];
    const int64_t count = wf_clamp(ready->count / 2, 1, MOST_STOLEN);
    stolen[0] = take(ready);
    for (int64_t k = 1; k < count; k++)
        stolen[k] = take(ready);
    wf_lock_drop(&ready->lock);
    if (count > 1) {
        wf_lock_take(&own->lock);
        for (int64_t k = 1; k < count; k++)
            add(own, stolen[k]);
        wf_lock_drop(&own->lock);
    }
    return stolen[0];
}

void wf_pool_push_ranked(wf_pool *pool, wf_work *work, int8_t priority)
{
    wf_ranked_lists *const ranked = &pool->ranked;
    wf_lock_take(&ranked->lock);
    wf_work_push(&ranked->lists[priority - INT8_MIN], work);
    if (priority > atomic_load(&ranked->top))
        atomic_store(&ranked->top, priority);
    wf_lock_drop(&ranked->lock);
    wf_pool_notify(pool);
}

wf_work *wf_ranked_pop(wf_ranked_lists *ranked, int32_t floor)
{
    if (atomic_load_explicit(&ranked->top, memory_order_relaxed) <= floor)
        return NULL;
    wf_lock_take(&ranked->lock);
    int32_t top = atomic_load(&ranked->top);
    wf_work *const work = top > floor ? wf_work_pop(&ranked->lists[top - INT8_MIN]) : NULL;
    while (top > WF_NO_RANK && !ranked->lists[top - INT8_MIN].first)
        top--;
    atomic_store(&ranked->top, top);
    wf_lock_drop(&ranked->lock);
    return work;
}
