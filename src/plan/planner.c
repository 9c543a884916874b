/* Opens and closes a planner, and looks up buffer handles. */
#include "plan/planner.h"

#include "graph/scope.h"

#include <stdlib.h>

#include "memory/spoil.h"
#include "util/error.h"

weft_status wf_planner_open(wf_planner *planner, const char *options, const wf_arguments *arguments)
{
    planner->memory.graph = &planner->graph;
    WF_TRY(wf_options_read(&planner->options, options, arguments));
    WF_TRY(wf_graph_init(&planner->graph, &planner->devices));
    const wf_observer observer = wf_graph_observer(&planner->graph);
    WF_TRY(wf_devices_open(&planner->devices, &planner->options, &observer));
    planner->graph.submit_ring = wf_pool_submit_ring(planner->devices.pool);
    planner->graph.backlog.caches = wf_caches_find(&planner->options);
    planner->graph.trace = planner->devices.trace;
    planner->memory.row = wf_trace_add_row(planner->devices.trace, "planner");
    return wf_scopes_open(&planner->graph, (int32_t)planner->options.threads);
}

weft_status wf_planner_close(wf_planner *planner)
{
    wf_devices_stop(&planner->devices);
    wf_memory_free(&planner->memory);
    const weft_status status = wf_devices_close(&planner->devices);
    wf_graph_free(&planner->graph);
    wf_options_free(&planner->options);
    wf_edges_free(&planner->current.edges);
    free(planner->current.slices);
    free(planner->current.uses);
    free(planner->hints.of);
    free(planner->flop_cache);
    return status;
}

wf_queue wf_queue_make(wf_planner *planner, const wf_device_set *choices, bool in_order)
{
    wf_queue queue = {.planner = planner,
                      .choices = *choices,
                      .in_order = in_order || choices->executor == WF_ON_SERIAL,
                      .may_take_fast_path = choices->executor == WF_ON_WORKERS &&
                                            !planner->options.check && !planner->extension.self &&
                                            !wf_tsan_is_on()};
    for (int32_t k = 0; k < choices->count; k++)
        if (choices->of[k] != WF_HOST)
            queue.other_kinds |= (uint8_t)(1U << planner->devices.list[choices->of[k]].kind);
    return queue;
}

weft_status wf_planner_grow(wf_planner *planner, size_t count)
{
    free(planner->current.slices);
    free(planner->current.uses);
    planner->current.slices = calloc(count, sizeof *planner->current.slices);
    planner->current.uses = calloc(count, sizeof *planner->current.uses);
    planner->current.capacity = planner->current.slices && planner->current.uses ? count : 0;
    return planner->current.capacity ? WEFT_OK : wf_no_memory();
}

weft_buffer wf_planner_handle(const wf_planner *planner, const wf_buffer *buffer)
{
    return (weft_buffer){.context_ = planner->id,
                         .index_ = buffer->index,
                         .generation_ = planner->memory.entries[buffer->index].generation,
                         .hi_ = buffer->whole_code};
}

void wf_handle_explain(const wf_planner *planner, const weft_buffer *handle)
{
    if (handle->status != WEFT_OK)
        wf_message_recall(handle->lo_);
    else if (!handle->context_)
        wf_set_message("the buffer is all zeros: it was never created");
    else if (planner && handle->context_ == planner->id)
        wf_set_message("the buffer has been released");
    else
        wf_set_message(
            "the buffer belongs to another context, or to one that was closed or stayed with the "
            "parent of a fork");
}

weft_status wf_slice_refuse(const wf_slice *slice, weft_mode mode)
{
    const wf_buffer *const buffer = slice->buffer;
    if (mode < WEFT_READ || mode > WEFT_UPDATE)
        return wf_invalid(
            "the mode for buffer '%s' is %d, not WEFT_READ, WEFT_WRITE or WEFT_UPDATE",
            buffer->name, (int)mode);
    if (buffer->spoil_cause)
        return buffer->origin == WF_TOKEN ? wf_cause_to_message(buffer->spoil_cause)
                                          : wf_spoil_retry(slice->buffer);
    if (buffer->origin == WF_TOKEN)
        return wf_invalid("'%s' is a token, which holds no data", buffer->name);
    return wf_invalid("buffer '%s' wraps read-only memory, and cannot be written", buffer->name);
}
