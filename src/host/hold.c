/* Holds, by which every host access takes its place in the graph. host.h defines the term. */
#include "host/host.h"
#include "util/clock.h"
#include "util/error.h"

static void describe(wf_hold *held, const wf_slice *slice)
{
    held->box = *slice->box;
    held->element_size = (int64_t)slice->buffer->type.size;
    held->view = wf_slice_view(slice, &slice->buffer->host);
}

/* Leaves the predecessors of a hold in `planner->current.edges`. */
static weft_status gather(wf_planner *planner, const wf_slice *slice, const wf_hold *held,
                          wf_use *use)
{
    *use = (wf_use){
        .buffer = slice->buffer, .mode = wf_slice_mode(slice, held->mode), .box = slice->box};
    wf_demand demand = {0};
    wf_edges_clear(&planner->current.edges);
    if (held->is_at_home)
        use->allocation = slice->buffer->home;
    else
        WF_TRY(wf_memory_place(&planner->memory, WF_HOST, use, 1, &demand));
    return wf_memory_gather(&planner->memory, use, 1, &planner->current.edges);
}

static weft_status list_predecessors(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                                     wf_refs *nodes)
{
    const wf_hold held = {.mode = mode};
    wf_slice slice;
    wf_use use;
    WF_TRY(wf_hold_resolve(planner, handle, &held, &slice));
    if (wf_box_empty(slice.box))
        return WEFT_OK;
    WF_TRY(gather(planner, &slice, &held, &use));
    WF_TRY(wf_refs_add_all(nodes, &planner->current.edges.data));
    WF_TRY(wf_refs_add_all(nodes, &planner->current.edges.order));
    wf_graph_prune(&planner->graph, nodes);
    return WEFT_OK;
}

/* It loops because a task that it waits for may submit more work on the slice. */
weft_status wf_hold_prepare(wf_planner *planner, const weft_buffer *handle, weft_mode mode)
{
    wf_refs nodes = {0};
    weft_status status = wf_check_may_wait(planner);
    for (bool is_ready = !wf_inside_task(); status == WEFT_OK && !is_ready;) {
        nodes.count = 0;
        wf_graph_lock(&planner->graph);
        status = list_predecessors(planner, handle, mode, &nodes);
        is_ready = !nodes.count;
        if (status == WEFT_OK)
            status = wf_unlock_and_wait(planner, &nodes, WF_FOREVER);
        else
            wf_graph_unlock(&planner->graph);
    }
    wf_refs_free(&nodes);
    return status;
}

static weft_status add_hold(wf_planner *planner, const wf_slice *slice, wf_hold *held)
{
    wf_edges *const edges = &planner->current.edges;
    wf_use use;
    WF_TRY(gather(planner, slice, held, &use));
    WF_TRY(wf_check_not_held_up(planner, &edges->data));
    WF_TRY(wf_check_not_held_up(planner, &edges->order));
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &(wf_node_spec){.kind = WF_OP_HOLD}, edges, &op));
    held->node = op->id;
    if (planner->memory.loans.is_recording && use.mode != WEFT_READ)
        wf_loans_share(&planner->memory.loans, use.buffer, use.box);
    wf_memory_commit(&use, 1, op->id);
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

weft_status wf_hold_resolve(wf_planner *planner, const weft_buffer *handle, const wf_hold *held,
                            wf_slice *slice)
{
    WF_TRY(wf_planner_resolve(planner, handle, slice));
    WF_TRY(wf_slice_check(slice, held->mode, true));
    return held->checks_refusals ? wf_refusals_check(planner, handle) : WEFT_OK;
}

weft_status wf_hold_plan(wf_planner *planner, const wf_slice *slice, wf_hold *held)
{
    if (!wf_box_empty(slice->box))
        WF_TRY(add_hold(planner, slice, held));
    describe(held, slice);
    return WEFT_OK;
}

const wf_cause *wf_hold_await(wf_planner *planner, const wf_hold *held)
{
    wf_graph_wait_for_hold(&planner->graph, held->node);
    const wf_cause *const cause = wf_failure_of(&planner->graph.failures, held->node);
    if (cause)
        wf_graph_end_hold(&planner->graph, held->node);
    return cause;
}

weft_status wf_hold_begin(wf_planner *planner, const weft_buffer *handle, wf_hold *held)
{
    WF_TRY(held->is_at_home ? wf_check_may_wait(planner)
                            : wf_hold_prepare(planner, handle, held->mode));
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_hold_resolve(planner, handle, held, &slice);
    if (status == WEFT_OK)
        status = wf_hold_plan(planner, &slice, held);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    return wf_cause_to_message(wf_hold_await(planner, held));
}

weft_status wf_hold_probe(wf_planner *planner, const weft_buffer *handle, wf_hold *held)
{
    WF_TRY(wf_hold_begin(planner, handle, held));
    wf_graph_end_hold(&planner->graph, held->node);
    return WEFT_OK;
}

weft_status wf_write_back(wf_planner *planner, const weft_buffer *handle, wf_ref *node)
{
    wf_hold held = {.mode = WEFT_READ, .is_at_home = true};
    const weft_status status = wf_hold_probe(planner, handle, &held);
    *node = held.node;
    return status;
}
