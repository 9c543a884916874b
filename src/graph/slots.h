/* The steps that make a node, in the order in which they are called. All need the graph's lock. */
#ifndef WF_GRAPH_SLOTS_H
#define WF_GRAPH_SLOTS_H

#include "graph/node.h"

/* With fewer slots left than this, wf_graph_throttle finds more. */
enum { WF_SLOT_HEADROOM = 16, WF_SLOTS_FETCHED_AHEAD = 8 };

static inline uint32_t wf_slots_left(const wf_graph *graph)
{
    return graph->free_count - graph->free_taken;
}

/* Takes a free slot. `size` is that of the predecessors and the payload together. They are stored
 * in `spilled`, or in the node if that is NULL. */
WF_INLINE wf_node *wf_node_begin(wf_graph *graph, const wf_node_spec *spec, size_t size,
                                 char *spilled)
{
    const uint32_t *const next = &graph->free_slots[graph->free_taken];
    if (wf_slots_left(graph) > WF_SLOTS_FETCHED_AHEAD) {
        const wf_node *const soon = wf_node_at(graph, next[WF_SLOTS_FETCHED_AHEAD]);
        wf_prefetch_to_write(soon);
        wf_prefetch_to_write(soon->storage);
        for (size_t at = WF_CACHE_LINE; at < size && !spilled; at += WF_CACHE_LINE)
            wf_prefetch_to_write(soon->storage + at);
    }
    wf_node_slab *const slab = wf_node_slab_of(graph, *next);
    const size_t k = *next % WF_SLAB_NODES;
    wf_node *const node = &slab->nodes[k];
    const wf_ref id = (slab->latest[k] & ~WF_FINISHED) + WF_GENERATION;
    graph->free_taken++;
    graph->submissions += spec->is_submission;
    slab->latest[k] = id;
    slab->slots[k] =
        (wf_slot){.serial = ++graph->serial,
                  .report = spec->report,
                  .spilled = spilled,
                  .size = (uint16_t)(offsetof(wf_node, storage) + (spilled ? 0 : size)),
                  .is_submission = spec->is_submission,
                  .has_note = spec->note != NULL,
                  .is_silent = spec->is_silent};

    node->op.payload = (spilled ? spilled : node->storage) + size - spec->payload_size;
    node->op.id = id;
    /* This clears `kind` and all later fields with one store. */
    __builtin_memset(&node->op.kind, 0, sizeof node->op - offsetof(wf_op, kind));
    node->op.kind = (uint8_t)spec->kind;
    node->op.device = spec->device;
    node->passed = 0;
    return node;
}

/* Sets the number of predecessors, and returns where to write them. Data edges come first. */
static inline wf_ref *wf_node_set_pred_counts(wf_node *node, uint32_t data_count,
                                              uint32_t pred_count)
{
    node->pred_count = pred_count;
    node->data_count = data_count;
    return (wf_ref *)node->op.payload - pred_count;
}

/* This is a release store, because a thread that sees the new generation treats the slot's previous
 * node as finished. */
static inline void wf_node_end(wf_node *node)
{
    atomic_store_explicit(&node->state, node->op.id & ~WF_INDEX_MASK, memory_order_release);
}

#endif
