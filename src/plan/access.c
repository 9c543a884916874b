/* Host access. Each is a hold: a node that is ordered like a task, and that its caller ends. */
#include <stdlib.h>

#include "plan/host.h"
#include "util/error.h"

static void describe(wf_hold *held, const wf_slice *slice)
{
    const wf_window *const window = &slice->buffer->host;
    held->box = *slice->box;
    held->element_size = (int64_t)slice->buffer->type.size;
    held->view.rank = slice->box->rank;
    held->view.ptr = held->node ? wf_window_address(slice->buffer, window, slice->box) : NULL;
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++) {
        held->view.extent[d] = d < slice->box->rank ? wf_box_extent(slice->box, d) : 1;
        held->view.stride[d] = d < slice->box->rank ? window->stride[d] : 1;
    }
}

static weft_status add_hold(wf_planner *planner, const wf_slice *slice, wf_hold *held)
{
    wf_use use = {.buffer = slice->buffer, .mode = held->mode, .box = slice->box};
    wf_demand demand = {0};
    wf_edges *const edges = &planner->edges;
    wf_edges_clear(edges);
    if (held->is_at_home)
        use.window = slice->buffer->home;
    else
        WF_TRY(wf_memory_place(&planner->memory, WF_HOST, &use, 1, &demand));
    WF_TRY(wf_memory_gather(&planner->memory, &use, 1, edges));
    WF_TRY(wf_check_not_held_up(planner, &edges->data));
    WF_TRY(wf_check_not_held_up(planner, &edges->order));
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &(wf_node_spec){.kind = WF_OP_HOLD}, edges, &op));
    held->node = op->id;
    wf_memory_commit(&use, 1, op->id);
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

weft_status wf_hold_resolve(wf_planner *planner, const weft_buffer *handle, const wf_hold *held,
                            wf_slice *slice)
{
    WF_TRY(wf_planner_resolve(planner, handle, slice));
    WF_TRY(wf_slice_check(slice, held->mode, true));
    return held->heeds_refusals ? wf_refusals_check(planner, handle) : WEFT_OK;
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
    WF_TRY(wf_check_may_block());
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_hold_resolve(planner, handle, held, &slice);
    if (status == WEFT_OK)
        status = wf_hold_plan(planner, &slice, held);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    return wf_cause_tell(wf_hold_await(planner, held));
}

weft_status wf_hold_look(wf_planner *planner, const weft_buffer *handle, wf_hold *held)
{
    WF_TRY(wf_hold_begin(planner, handle, held));
    wf_graph_end_hold(&planner->graph, held->node);
    return WEFT_OK;
}

/* Takes the lock held, and drops it. */
static void end_mapping(wf_planner *planner, wf_mapping **link)
{
    wf_mapping *const mapping = *link;
    *link = mapping->next;
    wf_graph_unlock(&planner->graph);
    wf_graph_end_hold(&planner->graph, mapping->hold);
    free(mapping);
}

/* Under the lock. A map is listed while it still waits, since it holds up later work from now on.
 */
static weft_status plan_map(wf_planner *planner, const weft_buffer *handle, wf_hold *held,
                            wf_mapping *mapping)
{
    wf_slice slice;
    WF_TRY(wf_hold_resolve(planner, handle, held, &slice));
    WF_TRY(wf_hold_plan(planner, &slice, held));
    *mapping = (wf_mapping){planner->mappings, *handle, held->node, wf_thread_id(), false};
    planner->mappings = mapping;
    return WEFT_OK;
}

static weft_status await_map(wf_planner *planner, wf_mapping *mapping)
{
    wf_graph_wait_for_hold(&planner->graph, mapping->hold);
    const wf_cause *const cause = wf_failure_of(&planner->graph.failures, mapping->hold);
    wf_graph_lock(&planner->graph);
    if (!cause) {
        mapping->is_open = true;
        wf_graph_unlock(&planner->graph);
        return WEFT_OK;
    }
    wf_mapping **link = &planner->mappings;
    while (*link != mapping)
        link = &(*link)->next;
    end_mapping(planner, link);
    return wf_cause_tell(cause);
}

weft_status wf_map_slice(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                         weft_view *view)
{
    wf_trace_name_call("weft_map");
    WF_TRY(wf_check_may_block());
    /* An update that found part of its box spoiled would spoil the rest, so a read looks first. */
    wf_hold held = {.mode = WEFT_READ, .heeds_refusals = true};
    if (mode == WEFT_UPDATE)
        WF_TRY(wf_hold_look(planner, handle, &held));
    wf_mapping *const mapping = malloc(sizeof *mapping);
    if (!mapping)
        return wf_no_memory();
    held = (wf_hold){.mode = mode, .heeds_refusals = true};
    wf_graph_lock(&planner->graph);
    const weft_status status = plan_map(planner, handle, &held, mapping);
    wf_graph_unlock(&planner->graph);
    if (status != WEFT_OK) {
        free(mapping);
        return status;
    }
    WF_TRY(await_map(planner, mapping));
    *view = held.view;
    return WEFT_OK;
}

static bool same_slice(const weft_buffer *a, const weft_buffer *b)
{
    return a->index_ == b->index_ && a->generation_ == b->generation_ &&
           (a->lo_ | WF_SLICE_BIT) == (b->lo_ | WF_SLICE_BIT) && a->hi_ == b->hi_;
}

weft_status wf_unmap_slice(wf_planner *planner, const weft_buffer *handle)
{
    wf_slice slice;
    wf_graph_lock(&planner->graph);
    weft_status status = wf_planner_resolve(planner, handle, &slice);
    wf_mapping **found = NULL;
    for (wf_mapping **link = &planner->mappings; *link && status == WEFT_OK;
         link = &(*link)->next) {
        if ((*link)->is_open && same_slice(&(*link)->handle, handle) &&
            (!found || ((*found)->thread != wf_thread_id() && (*link)->thread == wf_thread_id())))
            found = link;
    }
    if (found) {
        end_mapping(planner, found);
        return WEFT_OK;
    }
    if (status == WEFT_OK)
        status = wf_invalid("%s of buffer '%s' is not mapped", wf_box_describe(slice.box).text,
                            slice.buffer->name);
    wf_graph_unlock(&planner->graph);
    return status;
}

void wf_unmap_all(wf_planner *planner)
{
    wf_graph_lock(&planner->graph);
    while (planner->mappings) {
        end_mapping(planner, &planner->mappings);
        wf_graph_lock(&planner->graph);
    }
    wf_graph_unlock(&planner->graph);
}

weft_status wf_write_back(wf_planner *planner, const weft_buffer *handle, wf_ref *node)
{
    wf_hold held = {.mode = WEFT_READ, .is_at_home = true};
    const weft_status status = wf_hold_look(planner, handle, &held);
    *node = held.node;
    return status;
}
