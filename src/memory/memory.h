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
} wf_buffer_entry;

typedef struct {
    wf_graph *graph;
    wf_buffer_entry *entries;
    uint32_t entry_count, entry_capacity, first_free; /* first_free counts from 1 */
    wf_wraps wraps;
    wf_edges scratch;
    wf_heap heaps[WF_MAX_DEVICES];
} wf_memory;

/* One access of a node to a box that is not empty. */
typedef struct {
    wf_buffer *buffer;
    weft_mode mode;
    bool is_piece; /* one of several boxes that must be in one window */
    const weft_box *box;
    wf_window *window;
} wf_use;

/* A submission's attempts to get device memory. Start with zero. */
typedef struct {
    int64_t wanted; /* bytes; not zero when placing failed for want of a slab */
    int64_t total;  /* bytes of the submission's new windows, for the message */
    bool frugal;    /* no window is made larger than it must be */
    bool trimmed;
} wf_demand;

/* All nodes must have finished. */
void wf_memory_free(wf_memory *memory);

/* ---- table.c */

/* Takes the buffer over, even on failure. */
weft_status wf_memory_add(wf_memory *memory, wf_buffer *buffer);

/* Its memory is freed after the nodes that use it. On failure nothing has changed. */
weft_status wf_memory_release(wf_memory *memory, wf_buffer *buffer);

static inline wf_buffer *wf_memory_find(const wf_memory *memory, const weft_buffer *handle)
{
    if (handle->index_ >= memory->entry_count)
        return NULL;
    const wf_buffer_entry *const entry = &memory->entries[handle->index_];
    return entry->generation == handle->generation_ ? entry->buffer : NULL;
}

/* ---- window.c */

weft_status wf_memory_place_slowly(wf_memory *memory, uint8_t device, wf_use *uses, size_t count,
                                   wf_demand *demand);

/* Gives each use a window that holds its box. Uses that overlap, one of them written, share one.
 * After a failure with demand->wanted set, call wf_memory_acquire and start the plan again. */
static inline weft_status wf_memory_place(wf_memory *memory, uint8_t device, wf_use *uses,
                                          size_t count, wf_demand *demand)
{
    for (size_t k = 0; k < count; k++) {
        uses[k].window = &uses[k].buffer->host;
        if (device != WF_HOST || WF_RARELY(!uses[k].window->data))
            return wf_memory_place_slowly(memory, device, uses, count, demand);
    }
    return WEFT_OK;
}

/* ---- slabs.c. Drops the graph's lock meanwhile. */
weft_status wf_memory_acquire(wf_memory *memory, uint8_t device, wf_demand *demand);

/* ---- transfer.c */

/* Makes a node that copies between two boxes of one shape or, when `from` is NULL, fills with the
 * element, or with bytes for WF_ZERO and WF_POISON. The spec's payload is set here. The caller
 * launches the node. */
weft_status wf_memory_add_move(wf_memory *memory, wf_node_spec spec, wf_edges *edges,
                               wf_move_purpose purpose, const wf_use *to, const wf_use *from,
                               const void *element, wf_op **op);

/* ---- coherence.c */

/* Inserts the copies that bring what is read, and adds the node's edges. */
weft_status wf_memory_gather(wf_memory *memory, const wf_use *uses, size_t count, wf_edges *edges);
void wf_memory_commit(const wf_use *uses, size_t count, wf_ref node);

#endif
