/* memory/allocation/ provides the storage for buffers: host memory, a heap for each device, the
 * placing of uses in allocations, and eviction. It calls the rest of memory/ for the copies that
 * these need, and may call whatever memory/ may. memory/memory.h and memory/internal.h declare most
 * of its functions.
 *
 * This header finds a buffer's allocations other than `host`. They are in a list, newest first.
 * Once there are many, they are also in a tree of their boxes. All functions need the graph's
 * lock. */
#ifndef WF_MEMORY_ALLOCATION_ALLOCATIONS_H
#define WF_MEMORY_ALLOCATION_ALLOCATIONS_H

#include "memory/buffer.h"

/* The allocation's buffer and box must be set. Neither function can fail: if there is no memory for
 * the tree, only the list is used. */
void wf_allocations_add(wf_allocation *allocation);
void wf_allocations_remove(wf_allocation *allocation);

wf_allocation *wf_allocations_search(const wf_buffer *buffer, const wf_allocation *after,
                                     const weft_box *box);

/* These walk the allocations that overlap the box, and possibly others too. NULL ends the walk.
 * Removing other allocations does not disturb a walk. */
static inline wf_allocation *wf_allocations_first(const wf_buffer *buffer, const weft_box *box)
{
    return WF_UNLIKELY(buffer->allocation_tree) ? wf_allocations_search(buffer, NULL, box)
                                                : buffer->allocations;
}

static inline wf_allocation *wf_allocations_next(const wf_allocation *allocation,
                                                 const weft_box *box)
{
    return WF_UNLIKELY(allocation->leaf)
               ? wf_allocations_search(allocation->buffer, allocation, box)
               : allocation->next;
}

#endif
