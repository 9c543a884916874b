/* Finds or makes an allocation for each of a node's uses. */
#include "memory/allocation/allocations.h"
#include "memory/internal.h"
#include "util/error.h"

enum { MAX_COMPARED = 32 };

static bool holds_data(const wf_use *use)
{
    return use->buffer->origin != WF_TOKEN;
}

/* Whether two uses must be made to share an allocation. Uses with equal boxes find the same
 * allocation anyway. */
static bool conflict(const wf_use *a, const wf_use *b)
{
    return a->buffer == b->buffer && (a->mode | b->mode) & WEFT_WRITE &&
           wf_box_overlaps(a->box, b->box) && !wf_box_equal(a->box, b->box);
}

/* Sets each use's cover. If the node has too many uses to compare in pairs, all uses of a buffer
 * that it writes share one allocation. */
static void find_covers(wf_use *uses, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uses[k].buffer->placing.hull = *uses[k].box;
        uses[k].buffer->placing.volume = 0;
        uses[k].buffer->placing.is_joined = false;
    }
    for (size_t k = 0; k < count; k++) {
        wf_buffer *const buffer = uses[k].buffer;
        wf_box_enclose(&buffer->placing.hull, uses[k].box);
        buffer->placing.volume =
            wf_min(buffer->placing.volume + wf_box_volume(uses[k].box), INT64_MAX / 2);
        buffer->placing.is_joined |= count > MAX_COMPARED && uses[k].mode & WEFT_WRITE;
        for (size_t other = 0; other < k && count <= MAX_COMPARED; other++)
            buffer->placing.is_joined |= conflict(&uses[k], &uses[other]);
    }
    for (size_t k = 0; k < count; k++) {
        const wf_buffer *const buffer = uses[k].buffer;
        const bool joins = buffer->placing.is_joined ||
                           (count > MAX_COMPARED &&
                            buffer->placing.volume >= wf_box_volume(&buffer->placing.hull));
        uses[k].cover = joins ? &buffer->placing.hull : uses[k].box;
    }
}

/* Whether use `k` needs no allocation of its own, for example because that of another use will hold
 * it. */
static bool is_served(const wf_use *uses, size_t count, size_t k)
{
    const wf_use *const use = &uses[k];
    if (!holds_data(use) || (use->buffer->home && use->allocation == use->buffer->home) ||
        (k && uses[k - 1].cover == use->cover))
        return true;
    for (size_t other = 0; other < count && count <= MAX_COMPARED; other++)
        if (other != k && uses[other].buffer == use->buffer &&
            wf_box_contains(uses[other].cover, use->cover) &&
            (other < k || !wf_box_equal(uses[other].cover, use->cover)))
            return true;
    return false;
}

/* The bytes that the uses' allocations would take in an empty heap. */
static int64_t bytes_needed(const wf_use *uses, size_t count)
{
    int64_t bytes = 0;
    for (size_t k = 0; k < count; k++)
        uses[k].buffer->placing.is_counted = false;
    for (size_t k = 0; k < count && bytes < INT64_MAX / 2; k++) {
        wf_buffer *const buffer = uses[k].buffer;
        if (buffer->placing.is_counted || is_served(uses, count, k))
            continue;
        buffer->placing.is_counted = uses[k].cover == &buffer->placing.hull;
        bytes += wf_allocation_bytes(buffer, uses[k].cover);
    }
    return bytes;
}

static wf_allocation *find(const wf_use *use, uint8_t device)
{
    wf_allocation *allocation = wf_allocations_first(use->buffer, use->cover);
    while (allocation && (allocation->device != device || allocation->order != use->order ||
                          !wf_box_contains(&allocation->box, use->cover)))
        allocation = wf_allocations_next(allocation, use->cover);
    return allocation;
}

/* Returns whether every use has an allocation. Those that are found cannot be evicted until the
 * next node is placed. */
static bool find_all(wf_memory *memory, uint8_t device, wf_use *uses, size_t count)
{
    bool complete = true;
    for (wf_use *use = uses; use < uses + count; use++) {
        use->allocation = holds_data(use) ? find(use, device) : &use->buffer->host;
        if (use->allocation && use->allocation->block)
            wf_allocation_touch(memory, use->allocation);
        complete &= use->allocation != NULL;
    }
    return complete;
}

/* An allocation is made larger than necessary only if that evicts nothing. */
static weft_status make_allocation(wf_memory *memory, const wf_use *use, bool frugal,
                                   wf_demand *demand)
{
    wf_heap *const heap = &memory->heaps[demand->device];
    wf_block *block = NULL;
    if (!frugal) {
        const weft_box box = wf_allocation_preferred_box(memory, use, demand->device);
        const int64_t size = wf_allocation_bytes(use->buffer, &box);
        if (!heap->tight || size + demand->total <= heap->held - heap->used)
            WF_TRY(wf_heap_take(heap, memory->graph, size, &block));
        if (block)
            return wf_allocation_make(memory, use, demand->device, &box, block);
        if (!heap->tight) {
            demand->wanted = size;
            return WEFT_ERR_NO_MEMORY;
        }
    }
    const int64_t size = wf_allocation_bytes(use->buffer, use->cover);
    const bool may_evict = heap->tight && !demand->is_prepare_pass && demand->total <= heap->held &&
                           size <= wf_heap_largest_slab(heap);
    for (bool evicted = true; evicted;) {
        WF_TRY(wf_heap_take(heap, memory->graph, size, &block));
        if (block)
            return wf_allocation_make(memory, use, demand->device, use->cover, block);
        evicted = false;
        if (may_evict)
            WF_TRY(wf_evict_one(memory, demand->device, demand->spared, &evicted));
    }
    demand->wanted = size;
    return WEFT_ERR_NO_MEMORY;
}

static weft_status make_missing(wf_memory *memory, const wf_use *uses, size_t count, bool frugal,
                                wf_demand *demand)
{
    for (size_t k = 0; k < count; k++)
        if (!is_served(uses, count, k) && !find(&uses[k], demand->device))
            WF_TRY(make_allocation(memory, &uses[k], frugal, demand));
    return WEFT_OK;
}

/* Frees the allocations of a failed attempt, so that a refused submission keeps no memory. */
static void drop_unused(wf_memory *memory, const wf_use *uses, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        wf_allocation *allocation = wf_allocations_first(uses[k].buffer, uses[k].cover);
        for (wf_allocation *next = NULL; allocation; allocation = next) {
            next = wf_allocations_next(allocation, uses[k].cover);
            if (!allocation->is_used)
                wf_allocation_free(memory, allocation);
        }
    }
}

static weft_status make_allocations(wf_memory *memory, const wf_use *uses, size_t count,
                                    wf_demand *demand)
{
    const bool is_tight = wf_memory_is_tight(memory, demand->device, demand);
    demand->total = bytes_needed(uses, count);
    if (demand->total > wf_memory_limit(memory, demand->device)) {
        demand->wanted = demand->total;
        return WEFT_ERR_NO_MEMORY;
    }
    weft_status status = make_missing(memory, uses, count, demand->frugal, demand);
    if (status == WEFT_OK)
        return WEFT_OK;
    drop_unused(memory, uses, count);
    if (!demand->wanted || !is_tight ||
        demand->total > wf_heap_largest_slab(&memory->heaps[demand->device]))
        return status;

    /* The node's own allocations are too large, or they fragment the heap. They will fit once the
     * heap is empty. */
    demand->wanted = 0;
    if (demand->is_prepare_pass)
        return WEFT_OK;
    WF_TRY(wf_evict_all(memory, demand->device));
    status = make_missing(memory, uses, count, true, demand);
    if (status != WEFT_OK)
        drop_unused(memory, uses, count);
    return status;
}

weft_status wf_memory_place_slowly(wf_memory *memory, uint8_t device, wf_use *uses, size_t count,
                                   wf_demand *demand)
{
    if (device == WF_HOST) {
        for (wf_use *use = uses; use < uses + count; use++) {
            if (!use->order)
                WF_TRY(wf_host_allocation_ensure(use->buffer, use->box));
            use->allocation = use->order ? use->buffer->home : &use->buffer->host;
        }
        return WEFT_OK;
    }
    if (!uses[0].cover)
        find_covers(uses, count);
    memory->eviction[device].clock++;
    if (!find_all(memory, device, uses, count)) {
        demand->device = device;
        WF_TRY(make_allocations(memory, uses, count, demand));
        find_all(memory, device, uses,
                 count); /* a new allocation may have absorbed an earlier one */
    }
    for (wf_use *use = uses; use < uses + count; use++)
        if (use->allocation) /* a prepare pass may have none */
            use->allocation->is_used = true;
    wf_heap *const heap = &memory->heaps[device];
    heap->peak = wf_max(heap->peak, heap->used);
    return WEFT_OK;
}
