/* The allocator for one device's memory. A slab is a large piece of memory from the driver, and is
 * divided into blocks. Blocks are taken and freed when work is planned, not when it runs. All
 * functions need the graph's lock.
 *
 * A freed block remembers the nodes that used it last. So it can be taken again at once, by work
 * that waits for those nodes. */
#ifndef WF_MEMORY_ALLOCATION_HEAP_H
#define WF_MEMORY_ALLOCATION_HEAP_H

#include "graph/graph.h"

enum { WF_HEAP_ALIGNMENT = 256 };

typedef struct wf_block {
    char *data;
    int64_t size;
    wf_refs last_users;
    bool is_free;
    struct wf_block *below, *above; /* its neighbours in the slab */
    struct wf_block *older, *newer; /* in the list of free blocks */
} wf_block;

typedef struct wf_slab {
    void *data;
    int64_t size;
    struct wf_slab *next; /* the list is sorted by size, largest first */
} wf_slab;

/* A zeroed heap is empty. */
typedef struct {
    wf_slab *slabs;
    wf_block *oldest, *newest;
    int64_t free_count;
    /* Bytes in slabs; bytes in blocks that are taken; the peak of `used`. */
    int64_t held, used, peak;
    bool tight;          /* the device gives no more memory, so only eviction makes room */
    int64_t tight_until; /* the time after which the device is asked again */
} wf_heap;

static inline int64_t wf_heap_largest_slab(const wf_heap *heap)
{
    return heap->slabs ? heap->slabs->size : 0;
}

weft_status wf_heap_add_slab(wf_heap *heap, void *data, int64_t size);

/* Removes a slab that is entirely free and whose last users have finished. The caller must release
 * it. If there is no such slab, this returns NULL, and sets *busy to a node that keeps a free slab
 * in use, or to 0. */
void *wf_heap_remove_slab(wf_heap *heap, const wf_graph *graph, int64_t *size, wf_ref *busy);

/* `size` must be a multiple of WF_HEAP_ALIGNMENT. Sets *taken to NULL if no block is large
 * enough. */
weft_status wf_heap_take(wf_heap *heap, const wf_graph *graph, int64_t size, wf_block **taken);
void wf_heap_free(wf_heap *heap, const wf_graph *graph, wf_block *block);

/* Coalesces all free blocks that are neighbours. The new block has the last users of both. */
void wf_heap_coalesce_all(wf_heap *heap, const wf_graph *graph);

#endif
