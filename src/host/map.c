/* weft_map and weft_unmap. A map is a hold that lasts until the unmap. */
#include <stdlib.h>

#include "host/host.h"
#include "util/error.h"

/* Call it with the lock held, which it drops. */
static void end_mapping(wf_planner *planner, wf_mapping **link)
{
    wf_mapping *const mapping = *link;
    *link = mapping->next;
    wf_graph_unlock(&planner->graph);
    if (mapping->is_open)
        wf_pins_end_map(&mapping->shown);
    wf_graph_end_hold(&planner->graph, mapping->hold);
    free(mapping);
}

/* Under the lock. The map is listed even while it still waits, because it blocks later work from
 * now on. */
static weft_status plan_map(wf_planner *planner, const weft_buffer *handle, wf_hold *held,
                            wf_mapping *mapping)
{
    wf_slice slice;
    WF_TRY(wf_hold_resolve(planner, handle, held, &slice));
    WF_TRY(wf_hold_plan(planner, &slice, held));
    *mapping = (wf_mapping){
        .next = planner->mappings, .handle = *handle, .hold = held->node, .thread = wf_thread_id()};
    planner->mappings = mapping;
    return WEFT_OK;
}

static weft_status await_map(wf_planner *planner, wf_mapping *mapping, const void *address)
{
    wf_graph_wait_for_hold(&planner->graph, mapping->hold);
    const wf_cause *const cause = wf_failure_of(&planner->graph.failures, mapping->hold);
    if (!cause)
        wf_pins_begin_map(&mapping->shown, address);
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
    return wf_cause_to_message(cause);
}

weft_status wf_map_slice(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                         weft_view *view)
{
    wf_trace_name_call("weft_map");
    WF_TRY(wf_check_may_block());
    /* An update that found part of its box spoiled would spoil the rest, so a read tests the box
     * first. */
    wf_hold held = {.mode = WEFT_READ, .checks_refusals = true};
    if (mode == WEFT_UPDATE)
        WF_TRY(wf_hold_probe(planner, handle, &held));
    wf_mapping *const mapping = malloc(sizeof *mapping);
    if (!mapping)
        return wf_no_memory();
    held = (wf_hold){.mode = mode, .checks_refusals = true};
    wf_graph_lock(&planner->graph);
    const weft_status status = plan_map(planner, handle, &held, mapping);
    wf_graph_unlock(&planner->graph);
    if (status != WEFT_OK) {
        free(mapping);
        return status;
    }
    WF_TRY(await_map(planner, mapping, held.view.ptr));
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
