/* Answers the planner's questions about nodes, and prunes lists of them. */
#include "graph/scope.h"

bool wf_graph_finished(const wf_graph *graph, wf_ref ref)
{
    const wf_node *const node = wf_node_at(graph, ref);
    if (!wf_state_is_finished(atomic_load(&node->state), ref))
        return false;
    wf_tsan_acquire(&node->op);
    return true;
}

bool wf_graph_is_valid_ref(const wf_graph *graph, wf_ref ref)
{
    if (wf_is_lightweight(ref))
        return wf_node_slab_of(graph, ref) && !(ref & (WF_GENERATION - WF_ISSUED)) &&
               ref / WF_GENERATION <= atomic_load(&wf_node_at(graph, ref)->state) / WF_GENERATION;
    return (ref & WF_INDEX_MASK) / WF_SLAB_NODES < graph->slab_count &&
           ref <= (*wf_latest_at(graph, ref) & ~WF_FINISHED);
}

const wf_note *wf_graph_note(const wf_graph *graph, wf_ref ref)
{
    return !wf_graph_finished(graph, ref) && wf_slot_at(graph, ref)->has_note
               ? wf_note_at(graph, ref)
               : NULL;
}

uint64_t wf_graph_serial(const wf_graph *graph, wf_ref ref)
{
    return wf_slot_at(graph, ref)->serial;
}

wf_ref wf_graph_simplify(wf_graph *graph, wf_ref ref)
{
    return wf_graph_finished(graph, ref) && !wf_failure_of(&graph->failures, ref) ? 0 : ref;
}

static void prune(const wf_graph *graph, wf_refs *refs, bool exactly)
{
    wf_ref *const items = wf_refs_items(refs);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < refs->count; k++)
        if (WF_UNLIKELY(wf_is_lightweight(items[k]))
                ? !wf_graph_finished(graph, items[k])
                : *wf_latest_at(graph, items[k]) == items[k] &&
                      !(exactly && wf_graph_finished(graph, items[k])))
            items[kept++] = items[k];
    refs->count = kept;
}

void wf_graph_prune(const wf_graph *graph, wf_refs *refs)
{
    prune(graph, refs, true);
}

/* This drops only nodes that a sweep has found finished. Reading the nodes themselves would take
 * their cache lines from the workers. */
weft_status wf_graph_prune_or_grow(const wf_graph *graph, wf_refs *refs)
{
    prune(graph, refs, false);
    return wf_refs_reserve(refs, refs->count / 2 + 1);
}

weft_status wf_graph_depends(wf_graph *graph, wf_refs *from, wf_ref blocker, bool *depends)
{
    const uint64_t walk = ++graph->serial;
    wf_refs stack = {0};
    weft_status status = wf_refs_add_all(&stack, from);
    *depends = false;
    while (status == WEFT_OK && stack.count && !*depends) {
        const wf_ref ref = wf_refs_items(&stack)[--stack.count];
        wf_slot *const slot = wf_slot_at(graph, ref);
        if (wf_is_lightweight(ref) || wf_graph_finished(graph, ref) || slot->visit == walk ||
            slot->serial < wf_graph_serial(graph, blocker))
            continue;
        slot->visit = walk;
        *depends = ref == blocker;
        const wf_node *const node = wf_node_at(graph, ref);
        for (uint32_t k = 0; k < node->pred_count && status == WEFT_OK; k++)
            status = wf_refs_add(&stack, wf_node_preds(node)[k]);
    }
    wf_refs_free(&stack);
    return status;
}

wf_ref wf_graph_next_unfinished(const wf_graph *graph, uint32_t *index)
{
    while (++*index < graph->slab_count * WF_SLAB_NODES) {
        const wf_ref ref = *wf_latest_at(graph, *index);
        if (!(ref & WF_FINISHED) && !wf_graph_finished(graph, ref))
            return ref;
    }
    return 0;
}

weft_status wf_graph_unfinished(const wf_graph *graph, wf_refs *refs)
{
    uint32_t index = 0;
    for (wf_ref ref; (ref = wf_graph_next_unfinished(graph, &index));)
        if (wf_node_at(graph, ref)->op.kind != WF_OP_HOLD ||
            wf_node_at(graph, ref)->op.executor == WF_ON_EXTERNAL)
            WF_TRY(wf_refs_add(refs, ref));
    return WEFT_OK;
}

int64_t wf_graph_submissions_run(wf_graph *graph)
{
    wf_lock_take(&graph->failures.lock);
    int64_t count = graph->submissions - graph->failures.skipped_submissions;
    wf_lock_drop(&graph->failures.lock);
    for (int32_t k = 0; k < graph->scopes.worker_count; k++)
        count += atomic_load(&graph->scopes.of_workers[k].submissions);
    for (uint32_t k = 0; k < graph->scopes.slab_count * WF_SLAB_NODES; k++)
        count -= !(atomic_load(&wf_node_at(graph, WF_ORDINARY_SLABS * WF_SLAB_NODES + k)->state) &
                   WF_FINISHED);
    uint32_t index = 0;
    for (wf_ref ref; (ref = wf_graph_next_unfinished(graph, &index));)
        count -= wf_slot_at(graph, ref)->is_submission;
    return count;
}
