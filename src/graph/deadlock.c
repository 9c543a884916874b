/* The search for a cycle of waits. A cycle is closed by a task that starts to sleep, so one search
 * by each such task is enough. All the bodies on a sleeper's stack are tasks of this graph's
 * workers. */
#include <stdlib.h>

#include "device/batch.h"
#include "graph/groups.h"
#include "graph/scope.h"
#include "util/error.h"

typedef struct {
    wf_graph *graph;
    const wf_sleeping_task *own;
    uint64_t walk;
    wf_refs stack;
    bool is_cycle;
} search;

static bool is_on_stack(const wf_graph *graph, const wf_running_body *body, wf_ref node)
{
    for (; body; body = body->outer)
        if (body->cpu == graph->devices->cpu && body->op->id == node)
            return true;
    return false;
}

bool wf_is_waiting_task(const wf_graph *graph, wf_ref node)
{
    for (const wf_sleeping_task *each = graph->scopes.sleepers; each; each = each->next)
        if (is_on_stack(graph, each->body, node))
            return true;
    return is_on_stack(graph, wf_running, node);
}

static weft_status add_predecessors(search *s, wf_ref ref)
{
    const wf_node *const node = wf_node_at(s->graph, ref);
    for (uint32_t k = 0; k < node->pred_count; k++)
        WF_TRY(wf_refs_add(&s->stack, wf_node_preds(node)[k]));
    return WEFT_OK;
}

/* Members of a commutative group have no edges between them, but a sleeping one holds up the rest.
 */
static weft_status add_claim_holders(search *s, wf_ref member)
{
    for (const wf_sleeping_task *each = s->graph->scopes.sleepers; each; each = each->next)
        for (const wf_running_body *body = each->body; body; body = body->outer)
            if (body->op->has_claims && wf_members_exclude(s->graph, member, body->op->id))
                WF_TRY(wf_refs_add(&s->stack, body->op->id));
    return WEFT_OK;
}

/* `is_needed` has a flag for each item of the run, of which some are set. An item waits for earlier
 * items, for the earlier users of its data, and for what its task awaits. */
static weft_status add_item_blockers(search *s, wf_ref run, bool *is_needed)
{
    const wf_batch_op *const op = wf_node_at(s->graph, run)->op.payload;
    const wf_item *const items = op->batch->items;
    for (uint32_t k = op->batch->count; k--;) {
        for (uint32_t n = 0; is_needed[k] && n < items[k].after_count; n++)
            is_needed[items[k].after[n]] = true;
        if (is_needed[k] && k < op->entry_count)
            WF_TRY(wf_refs_add(&s->stack, op->entries[k]));
    }
    for (const wf_sleeping_task *each = s->graph->scopes.sleepers; each; each = each->next) {
        const wf_running_body *step = each->body;
        while (step->outer)
            step = step->outer;
        if (step->op->id != run || !is_needed[(const wf_item *)(const void *)step->op - items])
            continue;
        s->is_cycle |= each == s->own;
        WF_TRY(wf_refs_add(&s->stack, each->awaited));
    }
    return add_predecessors(s, run);
}

/* For one item of a run on the host, or for all if `item` is UINT32_MAX. */
static weft_status add_run_blockers(search *s, wf_ref run, uint32_t item)
{
    const wf_batch *const batch =
        ((const wf_batch_op *)wf_node_at(s->graph, run)->op.payload)->batch;
    bool *const is_needed = calloc(batch->count, sizeof *is_needed);
    WF_TRY(wf_check_allocated(is_needed));
    for (uint32_t k = 0; k < batch->count; k++)
        is_needed[k] = k == item || item == UINT32_MAX;
    const weft_status status = add_item_blockers(s, run, is_needed);
    free(is_needed);
    return status;
}

static weft_status add_blockers(search *s, wf_ref ref)
{
    const wf_op *const op = &wf_node_at(s->graph, ref)->op;
    const wf_family *const family = wf_family_at(s->graph, ref);
    if (family->exit == ref)
        return wf_graph_finished(s->graph, family->run)
                   ? WEFT_OK
                   : add_run_blockers(s, family->run, family->item);
    if (op->kind == WF_OP_BATCH && op->device == WF_HOST &&
        ((const wf_batch_op *)op->payload)->batch)
        return add_run_blockers(s, ref, UINT32_MAX);
    s->is_cycle |= is_on_stack(s->graph, s->own->body, ref);
    if (family->walk == s->walk)
        WF_TRY(wf_refs_add(&s->stack, family->awaited));
    if (wf_group_is_member(s->graph, ref))
        WF_TRY(add_claim_holders(s, ref));
    return add_predecessors(s, ref);
}

bool wf_is_deadlocked(wf_graph *graph, const wf_sleeping_task *own)
{
    search s = {graph, own, ++graph->serial, {.count = 1, .few = {own->awaited}}, false};
    for (const wf_sleeping_task *each = graph->scopes.sleepers; each; each = each->next) {
        for (const wf_running_body *body = each->body; body; body = body->outer) {
            wf_family_at(graph, body->op->id)->walk = s.walk;
            wf_family_at(graph, body->op->id)->awaited = each->awaited;
        }
    }
    for (weft_status status = WEFT_OK; status == WEFT_OK && s.stack.count && !s.is_cycle;) {
        const wf_ref ref = wf_refs_items(&s.stack)[--s.stack.count];
        if (wf_graph_finished(graph, ref) || wf_slot_at(graph, ref)->visit == s.walk)
            continue;
        wf_slot_at(graph, ref)->visit = s.walk;
        status = add_blockers(&s, ref);
    }
    wf_refs_free(&s.stack);
    return s.is_cycle;
}
