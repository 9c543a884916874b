/* Chooses the size of an allocation on a device, makes it, and frees it. */
#include <stdlib.h>

#include "memory/allocation/allocations.h"
#include "memory/internal.h"
#include "util/error.h"

enum { SMALL_BUFFER = 1 << 20, MANY_ALLOCATIONS = 64, MANY_LAST_USERS = 8 };

void wf_allocation_drop_replicas(wf_allocation *allocation)
{
    WF_FOR_FRAGMENTS (fragment, allocation->buffer, &allocation->box) {
        wf_replica *const replica = wf_replica_in(fragment, allocation);
        if (replica)
            wf_replica_drop(fragment, replica);
    }
}

void wf_allocation_free(wf_memory *memory, wf_allocation *allocation)
{
    wf_allocations_remove(allocation);
    if (allocation == allocation->buffer->home)
        return; /* The home is stored inside the buffer, and is freed with it. */
    wf_allocation_unlist(allocation);
    if (allocation->has_had_users) {
        wf_refs_free(&allocation->block->last_users);
        allocation->block->last_users = allocation->users;
    }
    wf_heap_free(&memory->heaps[allocation->device], memory->graph, allocation->block);
    if (memory->row)
        wf_memory_trace_heap(memory, allocation->device);
    free(allocation);
}

/* Extends the hull by the size of `old` on each side where it has grown past `old`. With this
 * doubling, the data under a sliding box is moved a constant number of times on average. */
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

weft_box wf_allocation_preferred_box(const wf_memory *memory, const wf_use *use, uint8_t device)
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
    for (const wf_allocation *allocation = wf_allocations_first(buffer, needed); allocation;
         allocation = wf_allocations_next(allocation, needed)) {
        if (allocation->device != device || allocation->order != use->order)
            continue;
        count++;
        volume += wf_box_volume(&allocation->box);
        wf_box_enclose(&all, &allocation->box);
        if (wf_box_volume(&allocation->box) > wf_box_volume(largest))
            largest = &allocation->box;
        weft_box hull = box;
        wf_box_enclose(&hull, &allocation->box);
        /* Limit the growth: a row and a column overlap, but their hull is the whole array. */
        if (wf_box_overlaps(&allocation->box, needed) &&
            wf_box_volume(&hull) <= 2 * (wf_box_volume(&box) + wf_box_volume(&allocation->box))) {
            box = hull;
            leave_room(&box, &allocation->box, shape);
        }
    }
    if (buffer->allocation_tree) { /* the walk saw only the overlapping allocations */
        count = MANY_ALLOCATIONS;
        wf_box_enclose(&all, &buffer->allocation_tree->box);
        wf_box_intersect(&all, shape);
    }
    if (wf_buffer_bytes(buffer, shape) <= wf_min(SMALL_BUFFER, capacity / 64) ||
        4 * wf_max(wf_min(volume, wf_box_volume(&all)), wf_box_volume(&box)) >=
            3 * wf_box_volume(shape))
        return *shape;
    if (count >= MANY_ALLOCATIONS && wf_buffer_bytes(buffer, shape) <= capacity / 8)
        return *shape;
    leave_room(&all, largest, shape);
    return count >= MANY_ALLOCATIONS && wf_buffer_bytes(buffer, &all) <= capacity / 8 ? all : box;
}

/* Replaces many last users by one join. Otherwise each user of the new allocation would need an
 * edge from each of them. */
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

/* Copies what is current in `old` to an allocation that contains it, and frees `old`. */
static weft_status absorb(wf_memory *memory, wf_allocation *allocation, wf_allocation *old)
{
    wf_heap *const heap = &memory->heaps[allocation->device];
    heap->peak = old->is_used ? wf_max(heap->peak, heap->used) : heap->peak;
    allocation->is_used |= old->is_used;
    WF_TRY(wf_fetch(memory, allocation->buffer, &old->box, allocation, old));
    wf_allocation_drop_replicas(old);
    wf_allocation_free(memory, old);
    return WEFT_OK;
}

weft_status wf_allocation_make(wf_memory *memory, const wf_use *use, uint8_t device,
                               const weft_box *box, wf_block *block)
{
    wf_buffer *const buffer = use->buffer;
    wf_allocation *const allocation = malloc(sizeof *allocation);
    if (!allocation) {
        wf_heap_free(&memory->heaps[device], memory->graph, block);
        return wf_no_memory();
    }
    *allocation = (wf_allocation){.data = block->data,
                                  .device = device,
                                  .order = use->order,
                                  .block = block,
                                  .buffer = buffer};
    wf_allocation_lay_out(allocation, box);
    wf_allocations_add(allocation);
    wf_allocation_touch(memory, allocation);
    if (memory->row)
        wf_memory_trace_heap(memory, device);
    WF_TRY(memory->graph->devices->list[device].kind == WF_SIM
               ? wf_poison(memory, allocation)
               : join_last_users(memory, device, block));
    for (wf_allocation *old = wf_allocations_first(buffer, box), *next = NULL; old; old = next) {
        next = wf_allocations_next(old, box);
        if (old != allocation && old->device == device && old->order == allocation->order &&
            wf_box_contains(box, &old->box))
            WF_TRY(absorb(memory, allocation, old));
    }
    return WEFT_OK;
}
