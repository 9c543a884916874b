#include "graph/failure.h"

#include <stdlib.h>
#include <string.h>

#include "graph/node.h"
#include "util/error.h"

enum { SPAN = 64, RECENT_CAUSES = 8, OVERFLOW_BITS = 4 };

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

/* Finds a recent cause with the same message, so that a task that fails repeatedly stores its
 * message only once. */
static const char *recent_message(wf_failures *failures, const char *text)
{
    wf_lock_take(&failures->lock);
    const wf_cause *cause = failures->causes;
    wf_lock_drop(&failures->lock);
    for (int32_t k = 0; cause && k < RECENT_CAUSES; k++, cause = cause->next)
        if (strcmp(cause->message, text) == 0)
            return cause->message;
    return NULL;
}

const wf_cause *wf_cause_with_code(wf_failures *failures, weft_status status, int code,
                                   uint64_t serial)
{
    const char *message = recent_message(failures, wf_message());
    const size_t size = message ? 0 : strlen(wf_message()) + 1;
    wf_cause *const cause = malloc(sizeof *cause + size);
    if (!cause)
        return &no_memory;
    message = message ? message : memcpy(cause + 1, wf_message(), size);
    wf_lock_take(&failures->lock);
    *cause = (wf_cause){failures->causes, status, code, serial, message};
    failures->causes = cause;
    wf_lock_drop(&failures->lock);
    return cause;
}

weft_status wf_cause_to_message(const wf_cause *cause)
{
    return cause ? wf_fail(cause->status, "%s", cause->message) : WEFT_OK;
}

static wf_failure failure_of(wf_ref ref, const wf_cause *cause)
{
    const uint64_t generation = ref / WF_GENERATION % SPAN;
    return (wf_failure){ref - generation * WF_GENERATION, UINT64_C(1) << generation, cause};
}

/* Returns the first entry for the same slot and span of generations that has either one of the
 * wanted nodes or the wanted cause. If there is none, it returns an empty entry. */
static wf_failure *probe(wf_failure *table, size_t capacity, wf_failure wanted)
{
    size_t at = wf_mix(wf_mix(wanted.first)) & (capacity - 1);
    while (table[at].cause &&
           (table[at].first != wanted.first ||
            !(table[at].generations & wanted.generations || table[at].cause == wanted.cause)))
        at = (at + 1) & (capacity - 1);
    return &table[at];
}

/* If there is no memory to grow, the table may fill up except for one entry, which must stay empty
 * to end a search. */
static bool make_room(wf_failures *failures)
{
    if (4 * failures->count < 3 * failures->capacity)
        return true;
    const size_t capacity = failures->capacity ? 2 * failures->capacity : 64;
    wf_failure *const table = calloc(capacity, sizeof *table);
    if (!table)
        return failures->count + 1 < failures->capacity;
    for (size_t k = 0; k < failures->capacity; k++)
        if (failures->table[k].cause)
            *probe(table, capacity, failures->table[k]) = failures->table[k];
    free(failures->table);
    failures->table = table;
    failures->capacity = capacity;
    return true;
}

static uint64_t *overflow_word(wf_failures *failures, wf_ref ref, uint64_t *bits)
{
    uint64_t hash = wf_mix(wf_mix(ref));
    *bits = 0;
    for (int32_t k = 0; k < OVERFLOW_BITS; k++, hash /= 64)
        *bits |= UINT64_C(1) << hash % 64;
    return &failures->overflow[hash % WF_OVERFLOW_WORDS];
}

/* The caller must hold the lock of `failures`. */
static const wf_cause *look_up(wf_failures *failures, wf_ref ref)
{
    const wf_cause *const cause =
        failures->table ? probe(failures->table, failures->capacity, failure_of(ref, NULL))->cause
                        : NULL;
    if (cause || !failures->has_overflow)
        return cause;
    uint64_t bits = 0;
    const uint64_t word = *overflow_word(failures, ref, &bits);
    return (word & bits) == bits ? &no_memory : NULL;
}

static void keep(wf_failures *failures, wf_ref ref, const wf_cause *cause)
{
    if (!make_room(failures)) {
        uint64_t bits = 0;
        uint64_t *const word = overflow_word(failures, ref, &bits);
        *word |= bits;
        failures->has_overflow = true;
        return;
    }
    wf_failure added = failure_of(ref, cause);
    wf_failure *const entry = probe(failures->table, failures->capacity, added);
    failures->count += !entry->cause;
    added.generations |= entry->generations;
    *entry = added;
}

void wf_failures_add(wf_failures *failures, wf_ref ref, const wf_cause *cause,
                     bool skips_submission)
{
    wf_lock_take(&failures->lock);
    if (!look_up(failures, ref))
        keep(failures, ref, cause);
    if (cause->status != WEFT_ERR_CANCELLED) {
        atomic_store(&failures->latest_real, cause);
        atomic_fetch_add(&failures->real_count, 1);
    }
    failures->skipped_submissions += skips_submission;
    atomic_store(&failures->any, true);
    wf_lock_drop(&failures->lock);
}

const wf_cause *wf_failures_look_up(wf_failures *failures, wf_ref ref)
{
    wf_lock_take(&failures->lock);
    const wf_cause *const cause = look_up(failures, ref);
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
