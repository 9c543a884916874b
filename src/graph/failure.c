#include "graph/failure.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

static const wf_cause no_memory = {NULL, WEFT_ERR_NO_MEMORY, 0, 0,
                                   "out of host memory while keeping track of a failure"};

void wf_failures_free(wf_failures *failures)
{
    while (failures->causes) {
        wf_cause *const cause = failures->causes;
        failures->causes = cause->next;
        free(cause);
    }
    free(failures->table);
}

const wf_cause *wf_cause_with_code(wf_failures *failures, weft_status status, int code,
                                   uint64_t serial)
{
    const size_t size = strlen(wf_message()) + 1;
    wf_cause *const cause = malloc(sizeof *cause + size);
    if (!cause)
        return &no_memory;
    memcpy(cause + 1, wf_message(), size);
    wf_lock_take(&failures->lock);
    *cause = (wf_cause){failures->causes, status, code, serial, (const char *)(cause + 1)};
    failures->causes = cause;
    wf_lock_drop(&failures->lock);
    return cause;
}

weft_status wf_cause_tell(const wf_cause *cause)
{
    return cause ? wf_fail(cause->status, "%s", cause->message) : WEFT_OK;
}

/* The entry for `ref`, or the empty one where it belongs. */
static wf_failure *probe(wf_failure *table, size_t capacity, wf_ref ref)
{
    size_t at = wf_mix(ref) & (capacity - 1);
    while (table[at].ref && table[at].ref != ref)
        at = (at + 1) & (capacity - 1);
    return &table[at];
}

static bool make_room(wf_failures *failures)
{
    if (2 * failures->count < failures->capacity)
        return true;
    const size_t capacity = failures->capacity ? 2 * failures->capacity : 64;
    wf_failure *const table = calloc(capacity, sizeof *table);
    if (!table)
        return false;
    for (size_t k = 0; k < failures->capacity; k++)
        if (failures->table[k].ref)
            *probe(table, capacity, failures->table[k].ref) = failures->table[k];
    free(failures->table);
    failures->table = table;
    failures->capacity = capacity;
    return true;
}

void wf_failures_add(wf_failures *failures, wf_ref ref, const wf_cause *cause,
                     bool skips_submission)
{
    wf_lock_take(&failures->lock);
    if (make_room(failures)) {
        *probe(failures->table, failures->capacity, ref) = (wf_failure){ref, cause};
        failures->count++;
    } else {
        failures->overflow = &no_memory;
    }
    failures->skipped_submissions += skips_submission;
    atomic_store(&failures->any, true);
    wf_lock_drop(&failures->lock);
}

const wf_cause *wf_failures_look_up(wf_failures *failures, wf_ref ref)
{
    wf_lock_take(&failures->lock);
    const wf_cause *cause =
        failures->table ? probe(failures->table, failures->capacity, ref)->cause : NULL;
    cause = cause ? cause : failures->overflow;
    wf_lock_drop(&failures->lock);
    return cause;
}

void wf_report_add(wf_failures *failures, wf_report *report, wf_report failure)
{
    wf_lock_take(&failures->lock);
    if (failure.cause && (!report->cause || failure.serial < report->serial))
        *report = failure;
    wf_lock_drop(&failures->lock);
}

wf_report wf_report_peek(wf_failures *failures, const wf_report *report)
{
    wf_lock_take(&failures->lock);
    const wf_report seen = *report;
    wf_lock_drop(&failures->lock);
    return seen;
}

wf_report wf_report_take(wf_failures *failures, wf_report *report)
{
    wf_lock_take(&failures->lock);
    const wf_report taken = *report;
    *report = (wf_report){0};
    wf_lock_drop(&failures->lock);
    return taken;
}
