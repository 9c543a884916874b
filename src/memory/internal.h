/* Functions that only the files of memory/ call. All need the graph's lock. */
#ifndef WF_MEMORY_INTERNAL_H
#define WF_MEMORY_INTERNAL_H

#include "memory/fragment.h"
#include "memory/memory.h"

/* ---- allocation/host.c: the host memory of created buffers, and the pinning of any buffer. */
wf_free_op wf_host_allocation_free_op(const wf_buffer *buffer);
void wf_host_allocation_note_transfer(wf_memory *memory, wf_buffer *buffer, uint8_t device,
                                      int64_t bytes);

/* ---- buffer_table.c. Adds a node that frees the buffer's present host memory after its users. */
weft_status wf_host_allocation_free_later(wf_memory *memory, wf_buffer *buffer);

/* ---- transfer.c. Adds the copies that make the box current in the allocation. If `only` is given,
 * this copies just the fragments that are current in `only`. If it is NULL, no fragment may cross
 * the border of the box. */
weft_status wf_fetch(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                     wf_allocation *allocation, const wf_allocation *only);

/* Fills a new allocation with poison, so that a read of data that was never copied there shows. */
weft_status wf_poison(wf_memory *memory, wf_allocation *allocation);

/* Whether a copy from the replica can be expected to give the fragment's contents. */
bool wf_replica_is_usable(wf_graph *graph, const wf_fragment *fragment, const wf_replica *replica);

/* ---- allocation/lifetime.c. Returns a box that contains the use's cover, and is likely to serve
 * later accesses too. */
weft_box wf_allocation_preferred_box(const wf_memory *memory, const wf_use *use, uint8_t device);

/* Makes an allocation, which takes ownership of the block. Older allocations on the device that lie
 * inside the new one are copied into it and freed. */
weft_status wf_allocation_make(wf_memory *memory, const wf_use *use, uint8_t device,
                               const weft_box *box, wf_block *block);

/* Afterwards no fragment is current in the allocation. */
void wf_allocation_drop_replicas(wf_allocation *allocation);
void wf_allocation_free(wf_memory *memory, wf_allocation *allocation);

/* Call the first before adding a node that uses the allocation, and the second after. */
static inline weft_status wf_allocation_make_room(const wf_memory *memory,
                                                  wf_allocation *allocation)
{
    return allocation->block ? wf_graph_make_room(memory->graph, &allocation->users) : WEFT_OK;
}

static inline void wf_allocation_add_user(wf_allocation *allocation, wf_ref node)
{
    if (!allocation->block)
        return;
    wf_refs_put(&allocation->users, node);
    allocation->has_had_users = true;
}

/* ---- allocation/slabs.c. Whether the heap already has all the memory that the device will
 * give. */
bool wf_memory_is_tight(wf_memory *memory, uint8_t device, const wf_demand *demand);

/* ---- traced.c. Call these only if there is a trace. */
void wf_memory_trace_buffer(wf_memory *memory, wf_buffer *buffer);
void wf_memory_trace_release(wf_memory *memory, const wf_buffer *buffer);
void wf_memory_trace_heap(const wf_memory *memory, uint8_t device);
void wf_memory_trace_copy(wf_memory *memory, const wf_use *to, const wf_allocation *from,
                          wf_ref node);

/* ---- allocation/evict.c */
void wf_allocation_touch(wf_memory *memory, wf_allocation *allocation);
void wf_allocation_unlist(wf_allocation *allocation);

/* Tells eviction that the allocation may no longer hold the only replica of anything. */
void wf_allocation_may_be_clean(wf_memory *memory, wf_allocation *allocation);

/* Evicts one allocation, but never one of the node that is being placed. Sets *evicted to whether
 * there was one to evict. `spared` is as in wf_demand. */
weft_status wf_evict_one(wf_memory *memory, uint8_t device, uint64_t spared, bool *evicted);
weft_status wf_evict_all(wf_memory *memory, uint8_t device);

#endif
