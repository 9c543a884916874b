/* Releases buffers, and writes wrapped memory back. */
#include <stdio.h>

#include "host/host.h"
#include "memory/fragment.h"
#include "memory/summaries.h"
#include "plan/capture.h"
#include "util/clock.h"
#include "util/error.h"

static weft_status resolve_whole(wf_planner *planner, const weft_buffer *handle, wf_buffer **buffer)
{
    wf_slice slice;
    WF_TRY(wf_planner_resolve(planner, handle, &slice));
    *buffer = slice.buffer;
    if (handle->lo_ & WF_SLICE_BIT)
        return wf_invalid("a slice of buffer '%s' cannot be released: release the buffer itself",
                          slice.buffer->name);
    for (const wf_mapping *mapping = planner->mappings; mapping; mapping = mapping->next) {
        if (mapping->handle.index_ != handle->index_)
            continue;
        if (slice.buffer->origin == WF_CREATED || !mapping->hold)
            return wf_invalid("buffer '%s' is mapped: unmap it first", slice.buffer->name);
    }
    return WEFT_OK;
}

static weft_status list_users(wf_planner *planner, wf_buffer *buffer, wf_refs *users)
{
    WF_TRY(wf_fragments_expand(buffer, wf_buffer_shape(buffer)));
    users->count = 0;
    wf_refs_put(users, buffer->pinning);
    if (!wf_box_empty(wf_buffer_shape(buffer)))
        WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer))
            WF_TRY(wf_fragment_add_users(fragment, users));
    wf_graph_prune(&planner->graph, users);
    return WEFT_OK;
}

/* Returns why the wrapped memory does not hold the buffer's contents, or NULL. A failed copy
 * belongs to no queue, so the close of the context reports it too. */
static const wf_cause *outcome_of(wf_planner *planner, wf_buffer *buffer, wf_ref write_back)
{
    wf_failures *const failures = &planner->graph.failures;
    const wf_cause *const copy = wf_memory_failed_write_back(&planner->memory, buffer);
    if (copy)
        wf_report_add(failures, &planner->report, (wf_report){copy, copy->serial});
    return buffer->spoil_cause ? buffer->spoil_cause : wf_failure_of(failures, write_back);
}

/* Call it with the lock held, which it drops. It loops because a task that it waits for may submit
 * more work on the buffer. */
static weft_status release_wrapped(wf_planner *planner, const weft_buffer *handle,
                                   wf_buffer *buffer, wf_refs *users)
{
    wf_ref write_back = 0;
    weft_status status = wf_check_may_wait(planner);
    while (status == WEFT_OK && (status = list_users(planner, buffer, users)) == WEFT_OK &&
           (users->count || (buffer->last_user != write_back && !buffer->spoil_cause))) {
        const bool is_lost = buffer->spoil_cause;
        const bool is_written_back = buffer->last_user == write_back;
        buffer->transferred = 0; /* Do not pin the memory for one last transfer. */
        WF_TRY(wf_unlock_and_wait(planner, users, WF_FOREVER));
        if (!is_written_back) {
            status = wf_write_back(planner, handle, &write_back);
            if (!write_back && !is_lost)
                /* The write-back was refused. Spoiled data would still be released. */
                return status;
        }
        wf_graph_lock(&planner->graph);
        status = resolve_whole(planner, handle, &buffer);
    }
    if (status != WEFT_OK) {
        wf_graph_unlock(&planner->graph);
        return status;
    }
    const wf_cause *const cause = outcome_of(planner, buffer, write_back);
    wf_pin *const pin = buffer->pin;
    status = wf_memory_release(&planner->memory, buffer);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    wf_pin_delete(pin);
    return wf_cause_to_message(cause);
}

weft_status wf_release(wf_planner *planner, const weft_buffer *handle)
{
    wf_trace_name_call("weft_buffer_release");
    wf_buffer *buffer = NULL;
    wf_graph_lock(&planner->graph);
    weft_status status = resolve_whole(planner, handle, &buffer);
    if (status == WEFT_OK && wf_buffer_is_wrapped(buffer)) {
        wf_refs users = {0};
        status = release_wrapped(planner, handle, buffer, &users);
        wf_refs_free(&users);
        return status;
    }
    if (status == WEFT_OK && planner->captures)
        status = wf_captures_note_release(planner, buffer);
    if (status == WEFT_OK)
        status = wf_memory_release(&planner->memory, buffer);
    wf_graph_unlock(&planner->graph);
    return status;
}

weft_status wf_write_all_back(wf_planner *planner)
{
    weft_status first = WEFT_OK;
    char message[WF_MESSAGE_SIZE] = "";
    for (uint32_t k = 0; k < planner->memory.entry_count; k++) {
        wf_buffer *const buffer = planner->memory.entries[k].buffer;
        if (!buffer || buffer->origin != WF_WRAPPED ||
            !(buffer->allocations || buffer->spoil_cause ||
              wf_failures_any(&planner->graph.failures)))
            continue;
        const weft_buffer handle = wf_planner_handle(planner, buffer);
        wf_ref node = 0;
        buffer->transferred = 0; /* Do not pin the memory for one last transfer. */
        const weft_status status = wf_write_back(planner, &handle, &node);
        if (status != WEFT_OK && first == WEFT_OK) {
            first = status;
            (void)snprintf(message, sizeof message, "buffer '%s' was not all written back: %.3000s",
                           buffer->name, wf_message());
        }
    }
    return first == WEFT_OK ? WEFT_OK : wf_fail(first, "%s", message);
}
