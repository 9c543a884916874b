/* Refusals that have not been reported, and the buffers that they left unwritten. */
#include <stdlib.h>

#include "plan/planner.h"
#include "util/error.h"

/* At most one for each buffer and report, oldest first. */
struct wf_refusal {
    wf_refusal *next;
    uint32_t index, generation;
    const wf_report *report;
    const wf_cause *cause;
};

static bool concerns(const wf_refusal *refusal, const weft_buffer *handle)
{
    return refusal->index == handle->index_ && refusal->generation == handle->generation_;
}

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
        if (accesses[k].mode == WEFT_READ || handle->context_ != planner->id ||
            !wf_memory_find(&planner->memory, handle))
            continue;
        wf_refusal **link = &planner->refusals;
        while (*link && !((*link)->report == report && concerns(*link, handle)))
            link = &(*link)->next;
        wf_refusal *const refusal = *link ? NULL : malloc(sizeof *refusal);
        if (!refusal)
            continue;
        cause = cause ? cause : wf_cause_make(failures, status, serial);
        *refusal = (wf_refusal){NULL, handle->index_, handle->generation_, report, cause};
        *link = refusal;
    }
    wf_graph_unlock(&planner->graph);
}

wf_report wf_refusals_report(wf_planner *planner, wf_report *report)
{
    wf_graph_lock(&planner->graph);
    for (wf_refusal **link = &planner->refusals; *link;) {
        wf_refusal *const refusal = *link;
        if (refusal->report == report) {
            *link = refusal->next;
            free(refusal);
        } else {
            link = &refusal->next;
        }
    }
    const wf_report taken = wf_report_take(&planner->graph.failures, report);
    wf_graph_unlock(&planner->graph);
    return taken;
}

weft_status wf_refusals_check(const wf_planner *planner, const weft_buffer *handle)
{
    for (const wf_refusal *refusal = planner->refusals; refusal; refusal = refusal->next)
        if (concerns(refusal, handle))
            return wf_cause_tell(refusal->cause);
    return WEFT_OK;
}
