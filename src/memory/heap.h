/* One device's memory, handed out at plan time from slabs. All under the graph's lock.
 *
 * A freed block remembers the nodes that last used it, and can be taken again at once by work that
 * waits for them. */
#ifndef WF_MEMORY_HEAP_H
#define WF_MEMORY_HEAP_H

#include "graph/graph.h"

enum { WF_HEAP_ALIGNMENT = 256 };

typedef struct wf_block {
    char *data;
    int64_t size;
    wf_refs last_users;
    bool is_free;
    struct wf_block *below, *above; /* in the slab */
    struct wf_block *older, *newer; /* in the list of free blocks */
} wf_block;

typedef struct wf_slab {
    void *data;
    int64_t size;
    struct wf_slab *next; /* no larger */
} wf_slab;

/* Zero is empty. */
typedef struct {
    wf_slab *slabs;
    wf_block *oldest, *newest;
    int64_t free_count;
    int64_t held, used, peak; /* bytes in slabs; in blocks that are not free; the most of those */
    bool tight;               /* the device gives no more, so room is made by evicting */
    int64_t tight_until;      /* then it is worth asking again */
} wf_heap;

static inline int64_t wf_heap_largest_slab(const wf_heap *heap)
{
    return heap->slabs ? heap->slabs->size : 0;
}

weft_status wf_heap_add_slab(wf_heap *heap, void *data, int64_t size);

/* Takes out a slab that is all free and whose last users have finished, for the caller to release.
 * Returns NULL if there is none, and then sets *busy to a node that keeps one in use, or to 0. */
void *wf_heap_remove_slab(wf_heap *heap, const wf_graph *graph, int64_t *size, wf_ref *busy);

/* `size` is a multiple of the alignment. *taken is NULL when nothing fits. */
weft_status wf_heap_take(wf_heap *heap, const wf_graph *graph, int64_t size, wf_block **taken);
void wf_heap_give(wf_heap *heap, const wf_graph *graph, wf_block *block);

/* Joins all free blocks that are neighbours, and so their last users. */
void wf_heap_join_all(wf_heap *heap, const wf_graph *graph);

#endif
