/* Which windows a buffer has on a device. */
#include <stdlib.h>

#include "memory/internal.h"
#include "util/error.h"

enum { SMALL_BUFFER = 1 << 20, MANY_WINDOWS = 64, MOST_COMPARED = 32 };

static wf_window *find(wf_buffer *buffer, uint8_t device, const weft_box *box)
{
    wf_window *window = buffer->windows;
    while (window && (window->device != device || !wf_box_contains(&window->box, box)))
        window = window->next;
    return window;
}

weft_status wf_window_note_users(wf_memory *memory, wf_buffer *buffer, wf_window *window)
{
    wf_refs *const users = &window->block->last_users;
    WF_FOR_FRAGMENTS (fragment, buffer, &window->box) {
        wf_graph_prune(memory->graph, &fragment->readers);
        WF_TRY(wf_fragment_add_users(fragment, users));
    }
    wf_graph_prune(memory->graph, users);
    return WEFT_OK;
}

void wf_window_free(wf_memory *memory, wf_buffer *buffer, wf_window *window)
{
    wf_window **link = &buffer->windows;
    while (*link != window)
        link = &(*link)->next;
    *link = window->next;
    wf_heap_give(&memory->heaps[window->device], memory->graph, window->block);
    free(window);
}

/* Moves what is current in `old` to a window that contains it. */
static weft_status absorb(wf_memory *memory, wf_buffer *buffer, wf_window *window, wf_window *old)
{
    window->is_used |= old->is_used;
    WF_TRY(wf_fetch(memory, buffer, &old->box, window, old));
    WF_TRY(wf_window_note_users(memory, buffer, old));
    WF_FOR_FRAGMENTS (fragment, buffer, &old->box) {
        wf_replica *const replica = wf_replica_in(fragment, old);
        if (replica)
            wf_replica_drop(fragment, replica);
    }
    wf_window_free(memory, buffer, old);
    return WEFT_OK;
}

/* Doubles the hull on the sides where it has grown past `old`, so that a sliding box moves its data
 * a constant number of times on average. */
static void leave_room(weft_box *hull, const weft_box *old, const weft_box *shape)
{
    for (int32_t d = 0; d < hull->rank; d++) {
        const int64_t extent = wf_box_extent(old, d);
        if (hull->dim[d].lo < old->dim[d].lo)
            hull->dim[d].lo = wf_clamp(old->dim[d].lo - extent, 0, hull->dim[d].lo);
        if (hull->dim[d].hi > old->dim[d].hi)
            hull->dim[d].hi = wf_clamp(old->dim[d].hi + extent, hull->dim[d].hi, shape->dim[d].hi);
    }
}

/* A box around `needed` that is likely to serve later accesses too. */
static weft_box generous_box(const wf_memory *memory, const wf_buffer *buffer, uint8_t device,
                             const weft_box *needed)
{
    const wf_devices *const devices = memory->graph->devices;
    const int64_t capacity = devices->options->device_memory
                                 ? devices->options->device_memory
                                 : wf_gpu_info(wf_devices_gpu(devices, device))->memory;
    const weft_box *const shape = wf_buffer_shape(buffer);
    weft_box box = *needed;
    weft_box all = *needed;
    const weft_box *largest = needed;
    int64_t volume = wf_box_volume(needed);
    int32_t count = 0;
    for (const wf_window *window = buffer->windows; window; window = window->next) {
        if (window->device != device)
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
    if (wf_buffer_bytes(buffer, shape) <= wf_min(SMALL_BUFFER, capacity / 64) ||
        4 * wf_max(wf_min(volume, wf_box_volume(&all)), wf_box_volume(&box)) >=
            3 * wf_box_volume(shape))
        return *shape;
    if (count >= MANY_WINDOWS && wf_buffer_bytes(buffer, shape) <= capacity / 8)
        return *shape;
    leave_room(&all, largest, shape);
    return count >= MANY_WINDOWS && wf_buffer_bytes(buffer, &all) <= capacity / 8 ? all : box;
}

static weft_status make_window(wf_memory *memory, wf_buffer *buffer, uint8_t device,
                               const weft_box *needed, wf_demand *demand)
{
    const weft_box box = demand->frugal ? *needed : generous_box(memory, buffer, device, needed);
    const int64_t size =
        (int64_t)wf_align((size_t)wf_buffer_bytes(buffer, &box), WF_HEAP_ALIGNMENT);
    demand->total += size;
    wf_window *const window = malloc(sizeof *window);
    if (!window)
        return wf_no_memory();
    *window = (wf_window){.device = device, .next = buffer->windows};
    const weft_status status =
        wf_heap_take(&memory->heaps[device], memory->graph, size, &window->block);
    if (status != WEFT_OK || !window->block) {
        free(window);
        demand->wanted = status == WEFT_OK ? size : 0;
        return WEFT_ERR_NO_MEMORY;
    }
    window->data = window->block->data;
    wf_window_lay_out(window, &box);
    buffer->windows = window;
    if (memory->graph->devices->list[device].kind == WF_SIM)
        WF_TRY(wf_poison(memory, buffer, window));

    wf_heap *const heap = &memory->heaps[device];
    for (wf_window *old = window->next, *next = NULL; old; old = next) {
        next = old->next;
        if (old->device != device || !wf_box_contains(&box, &old->box))
            continue;
        heap->peak = old->is_used ? wf_max(heap->peak, heap->used) : heap->peak;
        WF_TRY(absorb(memory, buffer, window, old));
    }
    return WEFT_OK;
}

static bool conflict(const wf_use *a, const wf_use *b)
{
    return a->buffer == b->buffer && (a->mode | b->mode) & WEFT_WRITE &&
           wf_box_overlaps(a->box, b->box);
}

/* Among many uses, a buffer that is written counts as aliased without a closer look. */
static void find_covers(wf_use *uses, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uses[k].buffer->cover = *uses[k].box;
        uses[k].buffer->is_aliased = false;
    }
    for (size_t k = 0; k < count; k++) {
        wf_buffer *const buffer = uses[k].buffer;
        wf_box_enclose(&buffer->cover, uses[k].box);
        buffer->is_aliased |=
            uses[k].is_piece || (count > MOST_COMPARED && uses[k].mode & WEFT_WRITE);
        for (size_t other = 0; other < k && count <= MOST_COMPARED; other++)
            buffer->is_aliased |= conflict(&uses[k], &uses[other]);
    }
}

static const weft_box *cover_of(const wf_use *use)
{
    return use->buffer->is_aliased ? &use->buffer->cover : use->box;
}

/* A refused submission keeps no memory. */
static void drop_unused(wf_memory *memory, const wf_use *uses, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        wf_buffer *const buffer = uses[k].buffer;
        for (wf_window *window = buffer->windows, *next = NULL; window; window = next) {
            next = window->next;
            if (!window->is_used)
                wf_window_free(memory, buffer, window);
        }
    }
}

static weft_status ensure(wf_memory *memory, uint8_t device, const wf_use *use, wf_demand *demand)
{
    wf_buffer *const buffer = use->buffer;
    if (buffer->origin == WF_TOKEN)
        return WEFT_OK;
    if (device == WF_HOST)
        return buffer->host.data ? WEFT_OK : wf_host_window_make(buffer, use->box);
    return find(buffer, device, cover_of(use))
               ? WEFT_OK
               : make_window(memory, buffer, device, cover_of(use), demand);
}

weft_status wf_memory_place_slowly(wf_memory *memory, uint8_t device, wf_use *uses, size_t count,
                                   wf_demand *demand)
{
    find_covers(uses, count);
    demand->total = 0;
    for (size_t k = 0; k < count; k++) {
        const weft_status status = ensure(memory, device, &uses[k], demand);
        if (status != WEFT_OK) {
            drop_unused(memory, uses, k + 1);
            return status;
        }
    }
    /* Only now, since a later window may have absorbed an earlier one. */
    for (size_t k = 0; k < count; k++) {
        wf_buffer *const buffer = uses[k].buffer;
        uses[k].window = device == WF_HOST || buffer->origin == WF_TOKEN
                             ? &buffer->host
                             : find(buffer, device, cover_of(&uses[k]));
        uses[k].window->is_used = true;
    }
    wf_heap *const heap = &memory->heaps[device];
    heap->peak = wf_max(heap->peak, heap->used);
    return WEFT_OK;
}
