#include "memory/allocation/heap.h"

#include <stdlib.h>

#include "util/error.h"

/* Taking a block that is still in use makes unrelated work wait. But with more free blocks than
 * this, the search for an idle one costs more than the wait. */
enum { MANY_FREE_BLOCKS = 32 };

enum { SMALL_ONE_IN = 256 };

/* Whether to keep the free space in one piece, even if that makes work wait. A tight heap does so.
 * Small blocks are exempt, because otherwise the partials of a reduction would make all later work
 * wait for that reduction. */
static bool packs(const wf_heap *heap, int64_t size)
{
    return heap->tight && size > heap->held / SMALL_ONE_IN;
}

static void list_free(wf_heap *heap, wf_block *block)
{
    block->is_free = true;
    block->older = heap->newest;
    block->newer = NULL;
    *(heap->newest ? &heap->newest->newer : &heap->oldest) = block;
    heap->newest = block;
    heap->free_count++;
}

static void unlist_free(wf_heap *heap, wf_block *block)
{
    block->is_free = false;
    *(block->older ? &block->older->newer : &heap->oldest) = block->newer;
    *(block->newer ? &block->newer->older : &heap->newest) = block->older;
    heap->free_count--;
}

static void destroy(wf_heap *heap, wf_block *block)
{
    unlist_free(heap, block);
    wf_refs_free(&block->last_users);
    free(block);
}

weft_status wf_heap_add_slab(wf_heap *heap, void *data, int64_t size)
{
    wf_block *const block = malloc(sizeof *block);
    wf_slab *const slab = malloc(sizeof *slab);
    if (!block || !slab) {
        free(block);
        free(slab);
        return wf_no_memory();
    }
    wf_slab **link = &heap->slabs;
    while (*link && (*link)->size > size)
        link = &(*link)->next;
    *slab = (wf_slab){data, size, *link};
    *link = slab;
    *block = (wf_block){.data = data, .size = size};
    list_free(heap, block);
    heap->held += size;
    return WEFT_OK;
}

static bool is_idle(const wf_graph *graph, wf_block *block)
{
    wf_graph_prune(graph, &block->last_users);
    return block->last_users.count == 0;
}

/* Coalesces this block with the one above it, if both are free. Unless `forced` is set, the last
 * users of both must also have finished. */
static bool coalesce_above(wf_heap *heap, const wf_graph *graph, wf_block *block, bool forced)
{
    wf_block *const above = block->above;
    if (!block->is_free || !above || !above->is_free)
        return false;
    const bool idle = is_idle(graph, block);
    if (!((is_idle(graph, above) && idle) || forced) ||
        wf_refs_add_all(&block->last_users, &above->last_users) != WEFT_OK)
        return false;
    /* Otherwise each split and coalescing would double the list. */
    wf_refs_drop_repeats(&block->last_users);
    block->size += above->size;
    block->above = above->above;
    if (block->above)
        block->above->below = block;
    destroy(heap, above);
    return true;
}

void wf_heap_coalesce_all(wf_heap *heap, const wf_graph *graph)
{
    for (wf_block *block = heap->oldest; block; block = block->newer)
        while (coalesce_above(heap, graph, block, true))
            continue;
}

static void unlist_slab(wf_heap *heap, const void *data)
{
    wf_slab **link = &heap->slabs;
    while ((*link)->data != data)
        link = &(*link)->next;
    wf_slab *const slab = *link;
    *link = slab->next;
    heap->held -= slab->size;
    free(slab);
}

void *wf_heap_remove_slab(wf_heap *heap, const wf_graph *graph, int64_t *size, wf_ref *busy)
{
    wf_heap_coalesce_all(heap, graph);
    *busy = 0;
    for (wf_block *block = heap->oldest; block; block = block->newer) {
        if (block->below || block->above)
            continue;
        if (!is_idle(graph, block)) {
            *busy = wf_refs_items(&block->last_users)[0];
            continue;
        }
        void *const data = block->data;
        *size = block->size;
        unlist_slab(heap, data);
        destroy(heap, block);
        return data;
    }
    return NULL;
}

static wf_block *best_fit(const wf_heap *heap, const wf_graph *graph, int64_t size)
{
    wf_block *best = NULL;
    bool best_idle = false;
    for (wf_block *block = heap->oldest; block; block = block->newer) {
        if (block->size < size)
            continue;
        const bool idle = packs(heap, size) || is_idle(graph, block);
        if (block->size == size && (idle || heap->free_count > MANY_FREE_BLOCKS))
            return block;
        if (!best || idle > best_idle || (idle == best_idle && block->size < best->size)) {
            best = block;
            best_idle = idle;
        }
    }
    return best;
}

static weft_status split(wf_heap *heap, wf_block *block, int64_t size)
{
    wf_block *const rest = malloc(sizeof *rest);
    if (!rest)
        return wf_no_memory();
    *rest = (wf_block){.data = block->data + size,
                       .size = block->size - size,
                       .below = block,
                       .above = block->above};
    if (wf_refs_add_all(&rest->last_users, &block->last_users) != WEFT_OK) {
        free(rest);
        return WEFT_ERR_NO_MEMORY;
    }
    if (rest->above)
        rest->above->below = rest;
    block->above = rest;
    block->size = size;
    list_free(heap, rest);
    return WEFT_OK;
}

weft_status wf_heap_take(wf_heap *heap, const wf_graph *graph, int64_t size, wf_block **taken)
{
    wf_block *block = best_fit(heap, graph, size);
    if (!block) {
        wf_heap_coalesce_all(heap, graph);
        block = best_fit(heap, graph, size);
    }
    *taken = block;
    if (!block)
        return WEFT_OK;
    wf_graph_prune(graph, &block->last_users);
    if (block->size > size)
        WF_TRY(split(heap, block, size));
    unlist_free(heap, block);
    heap->used += size;
    return WEFT_OK;
}

void wf_heap_free(wf_heap *heap, const wf_graph *graph, wf_block *block)
{
    const bool forced = packs(heap, block->size);
    heap->used -= block->size;
    list_free(heap, block);
    coalesce_above(heap, graph, block, forced);
    if (block->below)
        coalesce_above(heap, graph, block->below, forced);
}
