/* What the memory layer's own files share. */
#ifndef WF_MEMORY_INTERNAL_H
#define WF_MEMORY_INTERNAL_H

#include "memory/fragment.h"
#include "memory/memory.h"

/* host.c: the host memory of created buffers, and pinning that of any. */
wf_free_op wf_host_window_freeing(const wf_buffer *buffer);
void wf_host_window_note_travel(wf_memory *memory, wf_buffer *buffer, uint8_t device,
                                int64_t bytes);

/* table.c. Frees the present host memory after the nodes that use it. */
weft_status wf_host_window_free_later(wf_memory *memory, wf_buffer *buffer);

/* transfer.c. Makes the box current in the window. With `only`, just the parts that are current
 * there. Without, no fragment may cross the box's border. */
weft_status wf_fetch(wf_memory *memory, wf_buffer *buffer, const weft_box *box, wf_window *window,
                     const wf_window *only);
weft_status wf_poison(wf_memory *memory, wf_window *window);

/* Whether a copy from the replica can be expected to give the fragment's contents. */
bool wf_replica_is_sound(wf_graph *graph, const wf_fragment *fragment, const wf_replica *replica);

/* window.c. A box around the use's cover that is likely to serve later accesses too. */
weft_box wf_window_generous_box(const wf_memory *memory, const wf_use *use, uint8_t device);

/* Takes the block over, and absorbs the windows that the new one contains. */
weft_status wf_window_make(wf_memory *memory, const wf_use *use, uint8_t device,
                           const weft_box *box, wf_block *block);

/* What was current there is so no longer. */
void wf_window_drop_replicas(wf_window *window);
void wf_window_free(wf_memory *memory, wf_window *window);

/* Before a node that uses the window is added, and after. */
static inline weft_status wf_window_make_room(const wf_memory *memory, wf_window *window)
{
    return window->block ? wf_graph_make_room(memory->graph, &window->users) : WEFT_OK;
}

static inline void wf_window_add_user(wf_window *window, wf_ref node)
{
    if (!window->block)
        return;
    wf_refs_put(&window->users, node);
    window->has_had_users = true;
}

/* slabs.c. Whether the heap has all that the device will give. */
bool wf_memory_is_tight(wf_memory *memory, uint8_t device, const wf_demand *demand);

/* traced.c. Only with a trace. */
void wf_memory_trace_buffer(wf_memory *memory, wf_buffer *buffer);
void wf_memory_trace_release(wf_memory *memory, const wf_buffer *buffer);
void wf_memory_trace_heap(const wf_memory *memory, uint8_t device);
void wf_memory_trace_copy(wf_memory *memory, const wf_use *to, const wf_window *from, wf_ref node);

/* evict.c */
void wf_window_touch(wf_memory *memory, wf_window *window);
void wf_window_unlist(wf_window *window);
void wf_window_may_be_clean(wf_memory *memory, wf_window *window);

/* Leaves the windows of the node being placed. Sets *evicted to whether there was another. */
weft_status wf_evict_one(wf_memory *memory, uint8_t device, uint64_t spared, bool *evicted);
weft_status wf_evict_all(wf_memory *memory, uint8_t device);

#endif
