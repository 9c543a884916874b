/* The submit ring: the ring buffer through which new work reaches the pool.
 *
 * It has one producer at a time, which the graph's lock ensures. Workers take entries with a
 * compare-and-swap on `taken`. Fields are grouped into cache lines by who writes them. */
#ifndef WF_WORKERS_SUBMIT_RING_H
#define WF_WORKERS_SUBMIT_RING_H

#include <stdalign.h>
#include <stdatomic.h>

#include "workers/work.h"

enum { WF_SUBMIT_RING_SIZE = 16384, WF_ENTRY_ALIGNMENT = alignof(wf_work), WF_ENTRY_PREFETCH = 16 };

/* An entry is the address of the work. Its low bits, which alignment leaves free, say how many more
 * cache lines the dispatcher should prefetch. */
typedef struct {
    /* Only the producer uses these. The ring is known to have room up to `limit`. */
    alignas(WF_CACHE_LINE) uint64_t next, limit;
    alignas(WF_CACHE_LINE) _Atomic uint64_t posted;
    /* A copy of the last entry, which can be prefetched without reading `entries`. */
    _Atomic uintptr_t newest;
    alignas(WF_CACHE_LINE) _Atomic uint64_t taken;
    /* The number of workers that will find new work without being woken. */
    alignas(WF_CACHE_LINE) _Atomic int32_t searching;
    _Atomic int32_t sleeping;
    alignas(WF_CACHE_LINE) _Atomic uintptr_t entries[WF_SUBMIT_RING_SIZE];
} wf_submit_ring;

static inline bool wf_submit_ring_has_room(wf_submit_ring *ring)
{
    if (WF_UNLIKELY(ring->next == ring->limit))
        ring->limit = atomic_load(&ring->taken) + WF_SUBMIT_RING_SIZE;
    return ring->next != ring->limit;
}

/* The ring must have room. The dispatcher will prefetch `size` bytes from the work's address. */
static inline void wf_submit_ring_add(wf_submit_ring *ring, wf_work *work, size_t size)
{
    const uint64_t position = ring->next++;
    const uintptr_t entry = (uintptr_t)work + (size - 1) / WF_CACHE_LINE % WF_ENTRY_ALIGNMENT;
    /* Relaxed, because the later store to `posted` publishes the entry. */
    atomic_store_explicit(&ring->entries[position % WF_SUBMIT_RING_SIZE], entry,
                          memory_order_relaxed);
    atomic_store_explicit(&ring->newest, entry, memory_order_relaxed);
    wf_prefetch_to_write(
        (const void *)&ring->entries[(position + WF_ENTRY_PREFETCH) % WF_SUBMIT_RING_SIZE]);
}

/* Makes the added entries visible to the workers. Call wf_pool_announce afterwards. */
static inline void wf_submit_ring_publish(wf_submit_ring *ring)
{
    atomic_store(&ring->posted, ring->next);
}

static inline void wf_submit_ring_post(wf_submit_ring *ring, wf_work *work, size_t size)
{
    wf_submit_ring_add(ring, work, size);
    wf_submit_ring_publish(ring);
}

static inline bool wf_submit_ring_has_searcher(const wf_submit_ring *ring)
{
    return atomic_load(&ring->searching) > 0;
}

static inline bool wf_submit_ring_is_empty(const wf_submit_ring *ring)
{
    return atomic_load(&ring->posted) == atomic_load(&ring->taken);
}

#endif
