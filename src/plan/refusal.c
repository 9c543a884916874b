/* Keeps a refusal until it is reported, and marks the buffers that it left unwritten. */
#include "memory/refused.h"
#include "plan/planner.h"

void wf_refusal_note(wf_planner *planner, wf_report *report, weft_status status,
                     const weft_access *accesses, size_t count)
{
    wf_failures *const failures = &planner->graph.failures;
    wf_graph_lock(&planner->graph);
    const uint64_t serial = ++planner->graph.serial;
    const wf_cause *cause = NULL;
    if (!wf_report_peek(failures, report).cause) {
        cause = wf_cause_make(failures, status, serial);
        wf_report_add(failures, report, (wf_report){cause, serial});
    }
    for (size_t k = 0; k < count; k++) {
        const weft_buffer *const handle = &accesses[k].buffer;
        wf_buffer *const buffer = accesses[k].mode != WEFT_READ && handle->context_ == planner->id
                                      ? wf_memory_find(&planner->memory, handle)
                                      : NULL;
        if (!buffer || wf_refused_has(buffer, report))
            continue;
        cause = cause ? cause : wf_cause_make(failures, status, serial);
        wf_refused_add(&planner->memory, buffer, report, cause);
    }
    wf_graph_unlock(&planner->graph);
}

wf_report wf_refusals_report(wf_planner *planner, wf_report *report)
{
    wf_graph_lock(&planner->graph);
    wf_refused_reported(&planner->memory, report);
    const wf_report taken = wf_report_take(&planner->graph.failures, report);
    wf_graph_unlock(&planner->graph);
    return taken;
}

weft_status wf_refusals_check(const wf_planner *planner, const weft_buffer *handle)
{
    const wf_buffer *const buffer = wf_memory_find(&planner->memory, handle);
    return wf_cause_to_message(buffer ? buffer->refusal.cause : NULL);
}
