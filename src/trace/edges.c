/* The planner's own edges. They give the dependencies that are not data hazards, such as the
 * order of a queue. */
#include <stdlib.h>

#include "trace/writer.h"

enum { LOOK_BACK = 16, SHORT_SEARCH = 32 };

static wf_trace_cause cause_of_edge(const wf_entry *entry, const wf_slot_owner *pred, bool is_data)
{
    if (pred->node == entry->barrier && entry->is_in_order)
        return WF_AFTER_QUEUE;
    if (pred->node == entry->barrier || pred->node == entry->event)
        return WF_AFTER_EVENT;
    if (pred->is_copy)
        return WF_AFTER_COPY;
    if (pred->is_join || entry->now.is_join)
        return WF_AFTER_JOIN;
    return is_data ? WF_AFTER_GATE : WF_AFTER_MEMORY;
}

/* An edge is dropped if its predecessor is no longer in the table. Only the order of a queue can
 * be lost that way, since hazards.c finds hazards whatever their age. */
void wf_entry_add_edges(wf_trace_writer *writer, wf_entry *entry, const uint64_t *preds,
                        size_t count)
{
    if (!wf_list_reserve(&entry->after, count)) {
        writer->hazards.lost += (int64_t)count;
        return;
    }
    for (size_t k = 0; k < count; k++) {
        const wf_slot_owner *const pred = wf_slot_owner_of(writer, preds[k]);
        if (pred && pred->id)
            entry->after.items[entry->after.count++] = (wf_dependency){
                .from = pred->id,
                .cause = (uint8_t)cause_of_edge(entry, pred, k < entry->data_count)};
        else
            writer->hazards.lost += entry->is_in_order && preds[k] == entry->barrier;
    }
    entry->data_count -= (uint32_t)wf_min(entry->data_count, (int64_t)count);
    entry->edge_count = entry->after.count;
}

static int compare_ids(const void *first, const void *second)
{
    const int64_t a = *(const int64_t *)first;
    const int64_t b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static bool is_among(const wf_dependency *first, const wf_dependency *end, int64_t from)
{
    while (first < end && first->from != from)
        first++;
    return first < end;
}

/* Returns the id of the latest join among the hazards with that cause, or 0. */
static int64_t latest_join(const wf_dependency *first, const wf_dependency *end,
                           wf_trace_cause cause)
{
    int64_t latest = 0;
    for (; first < end; first++)
        latest = first->cause == cause ? wf_max(latest, -first->from) : latest;
    return latest;
}

/* The members of a hazard join are not kept. So an edge with no specific cause is assumed to
 * come from a member if it is of the members' kind (a writer or a reader) and is older than the
 * join. */
void wf_entry_prune_edges(wf_trace_writer *writer, wf_entry *entry)
{
    wf_dependency *const all = entry->after.items;
    const wf_dependency *const hazards = all + entry->edge_count;
    const size_t count = entry->after.count - entry->edge_count;
    const bool is_sorted = count > SHORT_SEARCH && wf_list_reserve(&writer->sorted, count);
    if (is_sorted) {
        for (size_t k = 0; k < count; k++)
            writer->sorted.items[k] = hazards[k].from;
        qsort(writer->sorted.items, count, sizeof(int64_t), compare_ids);
    }
    const int64_t writers = latest_join(hazards, hazards + count, WF_READ_AFTER_WRITE);
    const int64_t readers = latest_join(hazards, hazards + count, WF_WRITE_AFTER_READ);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < entry->edge_count; k++) {
        const int64_t from = all[k].from;
        if ((all[k].cause == WF_AFTER_GATE && from < writers) ||
            (all[k].cause == WF_AFTER_MEMORY && from < readers))
            continue;
        const bool is_explained = is_sorted ? bsearch(&from, writer->sorted.items, count,
                                                      sizeof from, compare_ids) != NULL
                                            : is_among(hazards, hazards + count, from);
        /* A queue's edge is kept even if a hazard explains it. The analysis needs to know that
         * the order would hold without the hazard. */
        if ((!is_explained || all[k].cause == WF_AFTER_QUEUE) &&
            !is_among(all + wf_max((int64_t)kept - LOOK_BACK, 0), all + kept, from))
            all[kept++] = all[k];
    }
    for (size_t k = 0; k < count; k++)
        all[kept++] = hazards[k];
    entry->after.count = kept;
    entry->edge_count = 0;
}
