/* A context's buffers and memories, and the steps by which a node gets its data.
 *
 * Under the graph's lock, and with no unlock in between: place, gather, add the node, commit. Only
 * the commit changes what a buffer holds, and it cannot fail. */
#ifndef WF_MEMORY_MEMORY_H
#define WF_MEMORY_MEMORY_H

#include "memory/buffer.h"
#include "memory/wraps.h"

typedef struct {
    wf_buffer *buffer; /* NULL when the entry is free */
    uint32_t generation, next_free;
    uintptr_t first_fragment; /* only to prefetch: it may be gone */
} wf_buffer_entry;

/* A device's windows. Those found to hold the only copy of something are kept apart until their
 * next use, so that an eviction need not look at them again. */
typedef struct {
    wf_window_list unsorted, dirty;
    uint64_t clock; /* counts the nodes placed */
} wf_residents;

typedef struct wf_memory {
    wf_graph *graph;
    wf_trace_row *row; /* of the planner's decisions; NULL without a trace */
    wf_buffer_entry *entries;
    uint32_t entry_count, entry_capacity, first_free; /* first_free counts from 1 */
    int64_t host_bytes;                               /* these two are for the trace */
    bool is_evicting;
    wf_wraps wraps;
    wf_buffer *refused;
    wf_edges scratch;
    wf_heap heaps[WF_MAX_DEVICES];
    wf_residents residents[WF_MAX_DEVICES];
} wf_memory;

/* One access of a node to a box that is not empty. */
typedef struct {
    wf_buffer *buffer;
    weft_mode mode;
    const weft_box *box;
    const weft_box *cover; /* what its window must hold; for all of a node's uses, or for none */
    wf_window *window;
    wf_order order; /* of its window; on the host, any but row-major means the home */
} wf_use;

/* A submission's attempts to get device memory. Start with zero. */
typedef struct {
    /* Set when placing fails for want of a slab: its bytes, the node's, and where. */
    int64_t wanted, total;
    uint8_t device;

    bool is_rehearsal; /* it is enough to know that there can be room: nothing is evicted */
    bool can_stream;   /* so whatever the device has left is of use */
    bool frugal;       /* no window is made larger than it must be */
    bool knows_full;   /* a tight heap is not asked to grow */
    uint8_t repacked;  /* the device whose slabs were joined for it */
    uint64_t spared;   /* the windows of this many latest nodes are evicted last */
} wf_demand;

/* All nodes must have finished. */
void wf_memory_free(wf_memory *memory);

/* ---- table.c */

/* Takes the buffer over, even on failure. */
weft_status wf_memory_add(wf_memory *memory, wf_buffer *buffer);

/* Its memory is freed after the nodes that use it. On failure nothing has changed. The pin of a
 * wrapped buffer is the caller's to delete. */
weft_status wf_memory_release(wf_memory *memory, wf_buffer *buffer);

static inline wf_buffer *wf_memory_find(const wf_memory *memory, const weft_buffer *handle)
{
    if (handle->index_ >= memory->entry_count)
        return NULL;
    const wf_buffer_entry *const entry = &memory->entries[handle->index_];
    return entry->generation == handle->generation_ ? entry->buffer : NULL;
}

/* ---- place.c */

weft_status wf_memory_place_slowly(wf_memory *memory, uint8_t device, wf_use *uses, size_t count,
                                   wf_demand *demand);

/* Gives each use a window that holds its box, evicting others if need be. Without covers, uses that
 * overlap, one of them written, share one; with, those of equal covers do. After a failure with
 * demand->wanted set, call wf_memory_acquire and start the plan again. */
static inline weft_status wf_memory_place(wf_memory *memory, uint8_t device, wf_use *uses,
                                          size_t count, wf_demand *demand)
{
    for (size_t k = 0; k < count; k++) {
        uses[k].window = &uses[k].buffer->host;
        if (device != WF_HOST || WF_RARELY(!uses[k].window->data || uses[k].order))
            return wf_memory_place_slowly(memory, device, uses, count, demand);
    }
    return WEFT_OK;
}

/* ---- slabs.c */

/* The most that the device could ever hold. */
int64_t wf_memory_limit(const wf_memory *memory, uint8_t device);

/* After placing has failed: whether that was because the device has too little, not the heap. */
bool wf_memory_is_short(const wf_memory *memory, const wf_demand *demand);

/* Asks for all that the device will give, and fails as placing does. Once it succeeds, and while
 * demand->knows_full is set, any node whose windows take at most *room can be placed. */
weft_status wf_memory_claim(wf_memory *memory, uint8_t device, int64_t least, wf_demand *demand,
                            int64_t *room);

/* Drops the graph's lock meanwhile. WEFT_OK means that the plan is worth another try. */
weft_status wf_memory_acquire(wf_memory *memory, wf_demand *demand);

static inline int64_t wf_window_bytes(const wf_buffer *buffer, const weft_box *box)
{
    return (int64_t)wf_align((size_t)wf_buffer_bytes(buffer, box), WF_HEAP_ALIGNMENT);
}

/* ---- host.c */

/* Makes the memory of the buffer's `host`, if it has none; or that of its backing. */
weft_status wf_host_window_ensure(wf_buffer *buffer, const weft_box *first_use);

static inline weft_status wf_backing_ensure(wf_buffer *buffer, const weft_box *first_use)
{
    return wf_buffer_lives_on(buffer, WF_HOST) ? WEFT_OK : wf_host_window_ensure(buffer, first_use);
}

/* ---- confine.c. As `confine` in weft_services_. */

weft_status wf_memory_confine(wf_memory *memory, wf_buffer *buffer, const weft_box *usual,
                              const int64_t *pitch);

/* ---- transfer.c */

/* Makes a node that copies between two boxes of one shape or, when `from` is NULL, fills with the
 * element, or with bytes for WF_ZERO and WF_POISON. The spec's payload is set here. The caller
 * launches the node. */
weft_status wf_memory_add_move(wf_memory *memory, wf_node_spec spec, wf_edges *edges,
                               wf_move_purpose purpose, const wf_use *to, const wf_use *from,
                               const void *element, wf_op **op);

/* Why something that was written soundly has not reached the wrapped memory, or NULL. */
const wf_cause *wf_memory_failed_write_back(wf_memory *memory, wf_buffer *buffer);

/* The nanoseconds for which links would be busy bringing the box to the device. */
double wf_memory_travel_time(const wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                             uint8_t device);

/* ---- stale.c */

/* Right after a write of the box is committed. Adds the new nodes to `fills`. */
weft_status wf_memory_poison_stale(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                                   wf_refs *fills);

/* ---- traced.c */

/* Only with a trace. A commit does this, so it is for a node that leaves its commits to others. */
void wf_memory_trace_uses(wf_memory *memory, const wf_use *uses, size_t count, wf_ref node);

/* ---- coherence.c */

/* Inserts the copies that bring what is read, and adds the node's edges. */
weft_status wf_memory_gather(wf_memory *memory, const wf_use *uses, size_t count, wf_edges *edges);
void wf_memory_commit(const wf_use *uses, size_t count, wf_ref node);

/* After the gather: adds the edges of one of its uses again. */
weft_status wf_memory_add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges);

#endif
