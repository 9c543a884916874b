/* References to nodes, and lists of them. */
#ifndef WF_GRAPH_REFS_H
#define WF_GRAPH_REFS_H

#include "util/basics.h"

/* A slot's index and generation. A reference outlives its node, and then reads as finished. Zero
 * stands for a node that has finished without failure. */
typedef uint64_t wf_ref;

enum { WF_FEW_REFS = 4 };

/* A list of references. A zeroed list is empty. The first few references need no allocation. */
typedef struct {
    uint32_t count, spilled_capacity;
    union {
        wf_ref few[WF_FEW_REFS];
        wf_ref *spilled;
    };
} wf_refs;

static inline wf_ref *wf_refs_items(wf_refs *refs)
{
    return refs->spilled_capacity ? refs->spilled : refs->few;
}

static inline uint32_t wf_refs_room(const wf_refs *refs)
{
    return (refs->spilled_capacity ? refs->spilled_capacity : WF_FEW_REFS) - refs->count;
}

weft_status wf_refs_grow(wf_refs *refs, size_t room);
void wf_refs_free(wf_refs *refs);
void wf_refs_drop_repeats(wf_refs *refs); /* changes the order */

static inline weft_status wf_refs_reserve(wf_refs *refs, size_t room)
{
    return wf_refs_room(refs) >= room ? WEFT_OK : wf_refs_grow(refs, room);
}

/* The list must have room. This ignores zero, and a reference that equals the last one. */
static inline void wf_refs_put(wf_refs *refs, wf_ref ref)
{
    wf_ref *const items = wf_refs_items(refs);
    if (ref && (!refs->count || items[refs->count - 1] != ref))
        items[refs->count++] = ref;
}

static inline weft_status wf_refs_add(wf_refs *refs, wf_ref ref)
{
    WF_TRY(wf_refs_reserve(refs, 1));
    wf_refs_put(refs, ref);
    return WEFT_OK;
}

static inline weft_status wf_refs_add_all(wf_refs *refs, wf_refs *more)
{
    WF_TRY(wf_refs_reserve(refs, more->count));
    for (uint32_t k = 0; k < more->count; k++)
        wf_refs_put(refs, wf_refs_items(more)[k]);
    return WEFT_OK;
}

/* The predecessors of a new node. The node is skipped if one of those in `data` has failed. */
typedef struct {
    wf_refs data, order;
} wf_edges;

static inline void wf_edges_clear(wf_edges *edges)
{
    edges->data.count = 0;
    edges->order.count = 0;
}

static inline void wf_edges_free(wf_edges *edges)
{
    wf_refs_free(&edges->data);
    wf_refs_free(&edges->order);
}

#endif
