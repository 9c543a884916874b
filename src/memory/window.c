/* The life of a window on a device. */
#include <stdlib.h>

#include "memory/internal.h"
#include "memory/windows.h"
#include "util/error.h"

enum { SMALL_BUFFER = 1 << 20, MANY_WINDOWS = 64, MANY_LAST_USERS = 8 };

void wf_window_drop_replicas(wf_window *window)
{
    WF_FOR_FRAGMENTS (fragment, window->buffer, &window->box) {
        wf_replica *const replica = wf_replica_in(fragment, window);
        if (replica)
            wf_replica_drop(fragment, replica);
    }
}

void wf_window_free(wf_memory *memory, wf_window *window)
{
    wf_windows_remove(window);
    if (window == window->buffer->home)
        return; /* it is part of the buffer */
    wf_window_unlist(window);
    if (window->has_had_users) {
        wf_refs_free(&window->block->last_users);
        window->block->last_users = window->users;
    }
    wf_heap_give(&memory->heaps[window->device], memory->graph, window->block);
    if (memory->row)
        wf_memory_trace_heap(memory, window->device);
    free(window);
}

/* Doubles the hull on the sides where it has grown past `old`, so that a sliding box moves its data
 * a constant number of times on average. */
static void leave_room(weft_box *hull, const weft_box *old, const weft_box *shape)
{
    for (int32_t d = 0; d < hull->rank; d++) {
        const int64_t extent = wf_box_extent(old, d);
        if (hull->dim[d].lo < old->dim[d].lo)
            hull->dim[d].lo = wf_clamp(old->dim[d].lo - extent, shape->dim[d].lo, hull->dim[d].lo);
        if (hull->dim[d].hi > old->dim[d].hi)
            hull->dim[d].hi = wf_clamp(old->dim[d].hi + extent, hull->dim[d].hi, shape->dim[d].hi);
    }
}

weft_box wf_window_generous_box(const wf_memory *memory, const wf_use *use, uint8_t device)
{
    const wf_buffer *const buffer = use->buffer;
    const weft_box *const needed = use->cover;
    const int64_t capacity = wf_memory_limit(memory, device);
    const weft_box *const shape = buffer->usual.rank ? &buffer->usual : wf_buffer_shape(buffer);
    if (!wf_box_contains(shape, needed))
        return *needed;
    weft_box box = *needed;
    weft_box all = *needed;
    const weft_box *largest = needed;
    int64_t volume = wf_box_volume(needed);
    int32_t count = 0;
    for (const wf_window *window = wf_windows_first(buffer, needed); window;
         window = wf_windows_next(window, needed)) {
        if (window->device != device || window->order != use->order)
            continue;
        count++;
        volume += wf_box_volume(&window->box);
        wf_box_enclose(&all, &window->box);
        if (wf_box_volume(&window->box) > wf_box_volume(largest))
            largest = &window->box;
        weft_box hull = box;
        wf_box_enclose(&hull, &window->box);
        /* A row and a column cross, but their hull is everything. */
        if (wf_box_overlaps(&window->box, needed) &&
            wf_box_volume(&hull) <= 2 * (wf_box_volume(&box) + wf_box_volume(&window->box))) {
            box = hull;
            leave_room(&box, &window->box, shape);
        }
    }
    if (buffer->window_tree) { /* the walk has seen only a few */
        count = MANY_WINDOWS;
        wf_box_enclose(&all, &buffer->window_tree->box);
        wf_box_intersect(&all, shape);
    }
    if (wf_buffer_bytes(buffer, shape) <= wf_min(SMALL_BUFFER, capacity / 64) ||
        4 * wf_max(wf_min(volume, wf_box_volume(&all)), wf_box_volume(&box)) >=
            3 * wf_box_volume(shape))
        return *shape;
    if (count >= MANY_WINDOWS && wf_buffer_bytes(buffer, shape) <= capacity / 8)
        return *shape;
    leave_room(&all, largest, shape);
    return count >= MANY_WINDOWS && wf_buffer_bytes(buffer, &all) <= capacity / 8 ? all : box;
}

/* Or each user of the block's next owner would have an edge to each of these. */
static weft_status join_last_users(wf_memory *memory, uint8_t device, wf_block *block)
{
    if (block->last_users.count <= MANY_LAST_USERS)
        return WEFT_OK;
    wf_edges edges = {.order = block->last_users};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(memory->graph, &(wf_node_spec){.kind = WF_OP_JOIN, .device = device},
                        &edges, &op));
    block->last_users.count = 0;
    wf_refs_put(&block->last_users, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

/* Moves what is current in `old` to a window that contains it. */
static weft_status absorb(wf_memory *memory, wf_window *window, wf_window *old)
{
    wf_heap *const heap = &memory->heaps[window->device];
    heap->peak = old->is_used ? wf_max(heap->peak, heap->used) : heap->peak;
    window->is_used |= old->is_used;
    WF_TRY(wf_fetch(memory, window->buffer, &old->box, window, old));
    wf_window_drop_replicas(old);
    wf_window_free(memory, old);
    return WEFT_OK;
}

weft_status wf_window_make(wf_memory *memory, const wf_use *use, uint8_t device,
                           const weft_box *box, wf_block *block)
{
    wf_buffer *const buffer = use->buffer;
    wf_window *const window = malloc(sizeof *window);
    if (!window) {
        wf_heap_give(&memory->heaps[device], memory->graph, block);
        return wf_no_memory();
    }
    *window = (wf_window){.data = block->data,
                          .device = device,
                          .order = use->order,
                          .block = block,
                          .buffer = buffer};
    wf_window_lay_out(window, box);
    wf_windows_add(window);
    wf_window_touch(memory, window);
    if (memory->row)
        wf_memory_trace_heap(memory, device);
    WF_TRY(memory->graph->devices->list[device].kind == WF_SIM
               ? wf_poison(memory, window)
               : join_last_users(memory, device, block));
    for (wf_window *old = wf_windows_first(buffer, box), *next = NULL; old; old = next) {
        next = wf_windows_next(old, box);
        if (old != window && old->device == device && old->order == window->order &&
            wf_box_contains(box, &old->box))
            WF_TRY(absorb(memory, window, old));
    }
    return WEFT_OK;
}
