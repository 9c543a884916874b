/* memory/ keeps a context's buffers. It knows where the current contents of each element are, and
 * derives from that the copies and the edges that a new node needs. Start at the head of
 * coherence.c. allocation/ provides the storage, and wrapped/ deals with memory that belongs to the
 * program. This folder may call graph/, device/, trace/, region/ and util/.
 *
 * A node gets its data in four steps, all under the graph's lock and with no unlock in between:
 *
 *   wf_memory_place    gives each use an allocation
 *   wf_memory_gather   adds copies for what the node reads, and collects the node's edges
 *   wf_graph_add       makes the node
 *   wf_memory_commit   records the node as a reader or as the last writer
 *
 * Only the commit changes what a buffer holds, and it cannot fail. */
#ifndef WF_MEMORY_MEMORY_H
#define WF_MEMORY_MEMORY_H

#include "memory/sections.h"
#include "memory/wrapped/loans.h"
#include "memory/wrapped/registry.h"

typedef struct {
    wf_buffer *buffer; /* NULL when the entry is free */
    uint32_t generation, next_free;
    uintptr_t first_fragment; /* only for prefetching: the fragment may have been freed */
} wf_buffer_entry;

/* A device's allocations, least recently used first. An allocation that is found to hold the only
 * replica of something moves to `dirty` until its next use, so that later evictions need not
 * examine it again. */
typedef struct {
    wf_allocation_list unsorted, dirty;
    uint64_t clock; /* counts the nodes placed */
} wf_eviction_lists;

typedef struct wf_memory {
    wf_graph *graph;
    wf_trace_row *row; /* the trace's row for the planner's decisions; NULL without a trace */
    wf_buffer_entry *entries;
    uint32_t entry_count, entry_capacity, first_free; /* first_free counts from 1 */
    wf_loans loans;
    int64_t host_bytes; /* these two are for the trace */
    bool is_evicting;
    wf_wrap_registry wraps;
    wf_section_table sections;
    wf_buffer *refused;
    wf_edges scratch;
    wf_heap heaps[WF_MAX_DEVICES];
    wf_eviction_lists eviction[WF_MAX_DEVICES];
} wf_memory;

/* One access of a node to a box. The box must not be empty. */
typedef struct wf_use {
    wf_buffer *buffer;
    weft_mode mode;
    const weft_box *box;
    const weft_box
        *cover; /* what the allocation must hold; set in all of a node's uses or in none */
    wf_allocation *allocation;
    /* The layout that the allocation must have. On the host, any layout but row-major selects the
     * wrapped memory. */
    wf_order order;
} wf_use;

/* The state of a submission's attempts to get device memory. It starts zeroed. */
typedef struct {
    /* These three are set when placing fails because the heap needs another slab. They give the
     * bytes that are missing, the bytes that the whole node needs, and the device. */
    int64_t wanted, total;
    uint8_t device;

    bool is_prepare_pass; /* only find out whether there can be room, and evict nothing */
    bool can_stream;      /* the work can be streamed, so any memory that is left helps */
    bool frugal;          /* make no allocation larger than it must be */
    bool knows_full;      /* do not ask a tight heap to grow */
    uint8_t repacked;     /* the device whose slabs have been replaced by one large slab */
    uint64_t spared;      /* evict the allocations of this many latest nodes last */
} wf_demand;

/* All nodes must have finished. */
void wf_memory_free(wf_memory *memory);

/* ---- buffer_table.c */

/* Takes ownership of the buffer, even on failure. */
weft_status wf_memory_add(wf_memory *memory, wf_buffer *buffer);

/* Removes the buffer. Its memory is freed after the nodes that use it have finished. On failure
 * nothing has changed. The caller must delete the pin of a wrapped buffer. */
weft_status wf_memory_release(wf_memory *memory, wf_buffer *buffer);

static inline wf_buffer *wf_memory_find(const wf_memory *memory, const weft_buffer *handle)
{
    if (handle->index_ >= memory->entry_count)
        return NULL;
    const wf_buffer_entry *const entry = &memory->entries[handle->index_];
    return entry->generation == handle->generation_ ? entry->buffer : NULL;
}

/* ---- allocation/place.c */

weft_status wf_memory_place_slowly(wf_memory *memory, uint8_t device, wf_use *uses, size_t count,
                                   wf_demand *demand);

/* Gives each use an allocation that holds its box, and evicts other allocations if necessary. If
 * the uses have no covers, two that overlap share an allocation when one of them writes. If they
 * have covers, uses with equal covers share one. After a failure that sets demand->wanted, call
 * wf_memory_acquire and start the plan again. */
static inline weft_status wf_memory_place(wf_memory *memory, uint8_t device, wf_use *uses,
                                          size_t count, wf_demand *demand)
{
    for (size_t k = 0; k < count; k++) {
        uses[k].allocation = &uses[k].buffer->host;
        if (device != WF_HOST || WF_UNLIKELY(!uses[k].allocation->data || uses[k].order))
            return wf_memory_place_slowly(memory, device, uses, count, demand);
    }
    return WEFT_OK;
}

/* ---- allocation/slabs.c */

/* The most bytes that Weft could ever hold on the device. */
int64_t wf_memory_limit(const wf_memory *memory, uint8_t device);

/* After placing has failed: whether the device itself has too little memory, so that growing the
 * heap would not help. */
bool wf_memory_is_short(const wf_memory *memory, const wf_demand *demand);

/* Asks for all the memory that the device will give, and fails in the same way as placing. Once it
 * has succeeded, and while demand->knows_full is set, any node whose allocations take at most *room
 * bytes can be placed. */
weft_status wf_memory_claim(wf_memory *memory, uint8_t device, int64_t least, wf_demand *demand,
                            int64_t *room);

/* Gets more memory for the heap, and drops the graph's lock meanwhile. WEFT_OK means that the
 * caller should try its plan again. */
weft_status wf_memory_acquire(wf_memory *memory, wf_demand *demand);

static inline int64_t wf_allocation_bytes(const wf_buffer *buffer, const weft_box *box)
{
    return (int64_t)wf_align((size_t)wf_buffer_bytes(buffer, box), WF_HEAP_ALIGNMENT);
}

/* ---- allocation/host.c */

/* The first allocates the memory of the buffer's `host` allocation, unless it exists already. The
 * second does the same for the allocation that wf_buffer_backing returns. */
weft_status wf_host_allocation_ensure(wf_buffer *buffer, const weft_box *first_use);

static inline weft_status wf_backing_ensure(wf_buffer *buffer, const weft_box *first_use)
{
    return wf_buffer_lives_on(buffer, WF_HOST) ? WEFT_OK
                                               : wf_host_allocation_ensure(buffer, first_use);
}

/* ---- allocation/unpad.c. For a buffer whose `host` allocation is not wrapped memory. */

weft_status wf_host_allocation_unpad(wf_memory *memory, wf_buffer *buffer);

/* ---- allocation/confine.c. This implements `confine` of weft_services_. */

weft_status wf_memory_confine(wf_memory *memory, wf_buffer *buffer, const weft_box *usual,
                              const int64_t *pitch);

/* ---- transfer.c */

/* Makes a node that copies between two boxes of the same shape. If `from` is NULL, the node fills
 * the box instead: with `element`, or with fixed bytes for WF_ZERO and WF_POISON. This function
 * sets the payload size in `spec`. The caller launches the node. */
weft_status wf_memory_add_move(wf_memory *memory, wf_node_spec spec, wf_edges *edges,
                               wf_move_purpose purpose, const wf_use *to, const wf_use *from,
                               const void *element, wf_op **op);

/* If a copy of valid contents to the wrapped memory has failed, returns the cause. Else NULL. */
const wf_cause *wf_memory_failed_write_back(wf_memory *memory, wf_buffer *buffer);

/* Estimates for how many nanoseconds the links would be busy to bring the box to the device. */
double wf_memory_transfer_time(const wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                               uint8_t device);

/* ---- wrapped/stale.c */

/* Call this right after a write of the box is committed. It adds the new nodes to `fills`. */
weft_status wf_memory_poison_stale(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                                   wf_refs *fills);

/* ---- traced.c */

/* Call this only if there is a trace. A commit traces its uses itself, so this is for a node whose
 * uses are committed in the name of other nodes. */
void wf_memory_trace_uses(wf_memory *memory, const wf_use *uses, size_t count, wf_ref node);

/* ---- coherence.c */

/* Adds the copies that bring the inputs to their allocations, and collects the node's edges. */
weft_status wf_memory_gather(wf_memory *memory, const wf_use *uses, size_t count, wf_edges *edges);
void wf_memory_commit(const wf_use *uses, size_t count, wf_ref node);

/* After wf_memory_gather, adds the edges of one of the node's uses to another list. */
weft_status wf_memory_add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges);

#endif
