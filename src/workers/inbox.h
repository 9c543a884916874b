/* The ring through which new work reaches the pool, from one thread at a time. */
#ifndef WF_WORKERS_INBOX_H
#define WF_WORKERS_INBOX_H

#include <stdalign.h>
#include <stdatomic.h>

#include "workers/work.h"

enum { WF_INBOX_SIZE = 16384, WF_LINE_COUNTS = alignof(wf_work), WF_INBOX_LEAD = 16 };

/* An entry is the work's address. Its low bits count the further cache lines to fetch with it. */
typedef struct {
    alignas(WF_CACHE_LINE) uint64_t next, limit; /* the poster's own: up to `limit` there is room */
    alignas(WF_CACHE_LINE) _Atomic uint64_t posted;
    _Atomic uintptr_t newest; /* of the entries, only to be prefetched without a look at them */
    alignas(WF_CACHE_LINE) _Atomic uint64_t taken;
    alignas(WF_CACHE_LINE) _Atomic int32_t attentive; /* workers that will see it unasked */
    _Atomic int32_t sleeping;
    alignas(WF_CACHE_LINE) _Atomic uintptr_t entries[WF_INBOX_SIZE];
} wf_inbox;

static inline bool wf_inbox_has_room(wf_inbox *inbox)
{
    if (WF_RARELY(inbox->next == inbox->limit))
        inbox->limit = atomic_load(&inbox->taken) + WF_INBOX_SIZE;
    return inbox->next != inbox->limit;
}

/* Needs room. The scout will fetch `size` bytes from the work's address ahead of time. */
static inline void wf_inbox_add(wf_inbox *inbox, wf_work *work, size_t size)
{
    const uint64_t position = inbox->next++;
    const uintptr_t entry = (uintptr_t)work + (size - 1) / WF_CACHE_LINE % WF_LINE_COUNTS;
    /* Relaxed: `posted` publishes it. */
    atomic_store_explicit(&inbox->entries[position % WF_INBOX_SIZE], entry, memory_order_relaxed);
    atomic_store_explicit(&inbox->newest, entry, memory_order_relaxed);
    wf_prefetch_to_write((const void *)&inbox->entries[(position + WF_INBOX_LEAD) % WF_INBOX_SIZE]);
}

/* Follow with wf_pool_announce. */
static inline void wf_inbox_publish(wf_inbox *inbox)
{
    atomic_store(&inbox->posted, inbox->next);
}

static inline void wf_inbox_post(wf_inbox *inbox, wf_work *work, size_t size)
{
    wf_inbox_add(inbox, work, size);
    wf_inbox_publish(inbox);
}

static inline bool wf_inbox_is_attended(const wf_inbox *inbox)
{
    return atomic_load(&inbox->attentive) > 0;
}

static inline bool wf_inbox_is_empty(const wf_inbox *inbox)
{
    return atomic_load(&inbox->posted) == atomic_load(&inbox->taken);
}

#endif
