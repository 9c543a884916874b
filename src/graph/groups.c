#include "graph/groups.h"

#include "graph/node.h"

/* A member's claim on one group. It is the payload of the member's join, which outlives the
 * member. */
struct wf_claim {
    wf_ref base;
    wf_claim *sibling; /* the same member's next claim */
    weft_box box;
    const weft_box *given; /* the caller's pointer; only compared, never read */

    /* The lock `graph->held.lock` guards these. */
    bool is_held;
    wf_claim *next_held;
    wf_work_list waiters;
};

bool wf_group_find(const wf_graph *graph, wf_ref writer, wf_group *group)
{
    const wf_note *const note = wf_graph_note(graph, writer);
    if (!note || !note->ends_group)
        return false;
    const wf_claim *const claim = wf_node_at(graph, writer)->op.payload;
    if (!wf_box_equal(&claim->box, group->box))
        return false;
    group->base = claim->base;
    group->last = writer;
    return true;
}

void wf_group_admit(wf_graph *graph, wf_group *group, wf_op *member)
{
    const wf_note *const timing = wf_graph_note(graph, member->id);
    const wf_note note = {.ends_group = true, .expected_end = timing ? timing->expected_end : 0};
    const wf_node_spec spec = {.kind = WF_OP_JOIN, .payload_size = sizeof(wf_claim), .note = &note};
    wf_edges edges = {0};
    wf_refs_put(&edges.data, group->last);
    wf_refs_put(&edges.data, member->id);
    wf_op *join = NULL;
    _Static_assert(sizeof(wf_claim) + 2 * sizeof(wf_ref) <= WF_NODE_STORAGE, "it cannot fail");
    (void)wf_graph_add(graph, &spec, &edges, &join);

    wf_claim **const first = &wf_note_at(graph, member->id)->claims;
    wf_claim *const claim = join->payload;
    *claim = (wf_claim){.base = group->base,
                        .sibling = member->has_claims ? *first : NULL,
                        .box = *group->box,
                        .given = group->box};
    *first = claim;
    member->has_claims = wf_slot_at(graph, member->id)->is_member = true;
    group->last = join->id;
    wf_graph_launch(graph, join);
}

bool wf_group_is_member(const wf_graph *graph, wf_ref node)
{
    return wf_slot_at(graph, node)->is_member;
}

bool wf_group_commutes(const wf_graph *graph, wf_ref member, const weft_box *box)
{
    const wf_claim *claim = wf_note_at(graph, member)->claims;
    while (claim && claim->given != box)
        claim = claim->sibling;
    return claim != NULL;
}

bool wf_members_exclude(const wf_graph *graph, wf_ref one, wf_ref other)
{
    for (const wf_claim *a = wf_note_at(graph, one)->claims; a; a = a->sibling)
        for (const wf_claim *b = wf_note_at(graph, other)->claims; b; b = b->sibling)
            if (a->base == b->base)
                return true;
    return false;
}

/* Returns the link that points to the claim which is held on the group. It points to NULL if none
 * is held. */
static wf_claim **holder_of(wf_graph *graph, wf_ref base)
{
    wf_claim **link = &graph->held.buckets[wf_mix(base) % WF_COUNT(graph->held.buckets)];
    while (*link && (*link)->base != base)
        link = &(*link)->next_held;
    return link;
}

static bool take_or_wait(wf_graph *graph, wf_op *member)
{
    wf_claim *const first = wf_note_at(graph, member->id)->claims;
    for (const wf_claim *claim = first; claim; claim = claim->sibling) {
        wf_claim *const holder = *holder_of(graph, claim->base);
        if (holder) {
            wf_work_push(&holder->waiters, &member->work);
            return false;
        }
    }
    for (wf_claim *claim = first; claim; claim = claim->sibling) {
        claim->is_held = true;
        *holder_of(graph, claim->base) = claim;
    }
    return true;
}

bool wf_claims_take(wf_graph *graph, wf_op *member)
{
    wf_lock_take(&graph->held.lock);
    const bool taken =
        wf_note_at(graph, member->id)->claims->is_held || take_or_wait(graph, member);
    wf_lock_drop(&graph->held.lock);
    return taken;
}

/* Grants a dropped claim's group to the first waiter that can take all its claims. That waiter
 * inherits the other waiters in one step. */
static void hand_on(wf_graph *graph, wf_claim *dropped, wf_work_list *granted)
{
    while (dropped->waiters.first) {
        wf_claim *const holder = *holder_of(graph, dropped->base);
        if (holder) {
            wf_work_prepend(&holder->waiters, &dropped->waiters);
            return;
        }
        wf_work *const waiter = wf_work_pop(&dropped->waiters);
        if (take_or_wait(graph, wf_op_of(waiter)))
            wf_work_push(granted, waiter);
    }
}

void wf_claims_drop(wf_graph *graph, wf_op *member, wf_work_list *granted)
{
    wf_claim *const first = wf_note_at(graph, member->id)->claims;
    /* The members that have not run yet would read what this one has spoiled. Failing the base
     * skips them. */
    const wf_cause *const cause = wf_failure_of(&graph->failures, member->id);
    for (const wf_claim *claim = first; claim && cause; claim = claim->sibling)
        if (!wf_failure_of(&graph->failures, claim->base))
            wf_failures_add(&graph->failures, claim->base, cause, false);

    wf_lock_take(&graph->held.lock);
    for (const wf_claim *claim = first; claim; claim = claim->sibling)
        *holder_of(graph, claim->base) = claim->next_held;
    for (wf_claim *claim = first; claim; claim = claim->sibling)
        hand_on(graph, claim, granted);
    wf_lock_drop(&graph->held.lock);
}
