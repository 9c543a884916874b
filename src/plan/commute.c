/* Finds the group of each commutative update of a task. graph/groups.h explains how groups work. */
#include "memory/fragment.h"
#include "plan/extended_modes.h"

static bool overlaps_another(const wf_use *uses, size_t count, const wf_use *use)
{
    for (const wf_use *other = uses; other < uses + count; other++)
        if (other != use && other->buffer == use->buffer && wf_box_overlaps(other->box, use->box))
            return true;
    return false;
}

/* An update that overlaps another use of the same task stays a plain update. */
static void list_members(const wf_attempt *attempt, size_t use_count, wf_memberships *memberships)
{
    const wf_planner *const planner = attempt->queue->planner;
    const wf_use *next = planner->current.uses;
    memberships->count = 0;
    for (size_t k = 0, seen = 0; k < attempt->submission->count && seen < WF_MAX_GROUPS; k++) {
        if (wf_box_empty(planner->current.slices[k].box))
            continue;
        const wf_use *const use = next++;
        if (attempt->submission->accesses[k].mode != WEFT_COMMUTE_)
            continue;
        seen++;
        if (!overlaps_another(planner->current.uses, use_count, use))
            memberships->uses[memberships->count++] = use;
    }
}

/* Returns the one node that wrote the whole box, if nothing has read any of the box since.
 * Otherwise returns 0. */
static wf_ref unread_writer(const wf_use *use)
{
    const wf_ref writer = wf_fragment_first(use->buffer, use->box)->writer;
    WF_FOR_FRAGMENTS (fragment, use->buffer, use->box)
        if (fragment->writer != writer || fragment->readers.count)
            return 0;
    return writer;
}

static weft_status find_or_start(wf_planner *planner, const wf_use *use, wf_group *group)
{
    *group = (wf_group){.box = use->box};
    if (wf_group_find(&planner->graph, unread_writer(use), group))
        return WEFT_OK;
    wf_op *base = NULL;
    wf_edges_clear(&planner->current.edges);
    WF_TRY(wf_memory_add_edges(&planner->memory, use, &planner->current.edges));
    WF_TRY(wf_graph_add(&planner->graph, &(wf_node_spec){.kind = WF_OP_JOIN},
                        &planner->current.edges, &base));
    group->base = base->id;
    wf_graph_launch(&planner->graph, base);
    return WEFT_OK;
}

weft_status wf_commute_prepare(wf_attempt *attempt, size_t use_count, wf_memberships *memberships)
{
    wf_planner *const planner = attempt->queue->planner;
    list_members(attempt, use_count, memberships);
    if (!memberships->count)
        return WEFT_OK;
    for (size_t k = 0; k < memberships->count; k++)
        WF_TRY(find_or_start(planner, memberships->uses[k], &memberships->groups[k]));

    WF_TRY(wf_plan_gather(attempt->queue, NULL, 0));
    size_t k = 0;
    for (const wf_use *use = planner->current.uses; use < planner->current.uses + use_count;
         use++) {
        if (k < memberships->count && use == memberships->uses[k])
            WF_TRY(wf_refs_add(&planner->current.edges.data, memberships->groups[k++].base));
        else
            WF_TRY(wf_memory_add_edges(&planner->memory, use, &planner->current.edges));
    }
    return wf_graph_reserve(&planner->graph, 1 + (uint32_t)memberships->count);
}

void wf_commute_commit(wf_attempt *attempt, size_t use_count, wf_memberships *memberships,
                       wf_op *op)
{
    wf_planner *const planner = attempt->queue->planner;
    for (size_t k = 0; k < memberships->count; k++)
        wf_group_admit(&planner->graph, &memberships->groups[k], op);
    wf_plan_commit(attempt, planner->current.uses, use_count, op);
    for (size_t k = 0; k < memberships->count; k++)
        wf_memory_commit(memberships->uses[k], 1, memberships->groups[k].last);
}
