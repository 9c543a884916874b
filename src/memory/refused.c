#include "memory/refused.h"

#include <stdlib.h>

bool wf_refused_has(const wf_buffer *buffer, const wf_report *report)
{
    const wf_refusal *refusal = &buffer->refusal;
    while (refusal && refusal->report != report)
        refusal = refusal->later;
    return refusal != NULL;
}

void wf_refused_add(wf_memory *memory, wf_buffer *buffer, const wf_report *report,
                    const wf_cause *cause)
{
    wf_refusal *last = &buffer->refusal;
    if (last->report) {
        while (last->later)
            last = last->later;
        last = last->later = malloc(sizeof *last);
    } else {
        buffer->next_refused = memory->refused;
        buffer->refused_link = &memory->refused;
        if (memory->refused)
            memory->refused->refused_link = &buffer->next_refused;
        memory->refused = buffer;
    }
    if (last)
        *last = (wf_refusal){report, cause, NULL};
}

static void drop_first(wf_buffer *buffer)
{
    wf_refusal *const later = buffer->refusal.later;
    buffer->refusal = later ? *later : (wf_refusal){0};
    if (later) {
        free(later);
        return;
    }
    *buffer->refused_link = buffer->next_refused;
    if (buffer->next_refused)
        buffer->next_refused->refused_link = buffer->refused_link;
}

static void drop(wf_buffer *buffer, const wf_report *report)
{
    if (buffer->refusal.report == report) {
        drop_first(buffer);
        return;
    }
    wf_refusal **link = &buffer->refusal.later;
    while (*link && (*link)->report != report)
        link = &(*link)->later;
    wf_refusal *const found = *link;
    if (found)
        *link = found->later;
    free(found);
}

void wf_refused_reported(wf_memory *memory, const wf_report *report)
{
    for (wf_buffer *buffer = memory->refused, *next = NULL; buffer; buffer = next) {
        next = buffer->next_refused;
        drop(buffer, report);
    }
}

void wf_refused_forget(wf_buffer *buffer)
{
    while (buffer->refusal.report)
        drop_first(buffer);
}
