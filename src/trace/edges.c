/* The planner's own edges, which give the dependencies that are no hazards. */
#include <stdlib.h>

#include "trace/writer.h"

enum { LOOK_BACK = 16, SHORT_SEARCH = 32 };

static wf_trace_cause cause_of_edge(const wf_entry *entry, const wf_tenant *pred, bool is_data)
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

/* Hazards are found again whatever their age, so only a queue's order can be lost here. */
void wf_entry_add_edges(wf_trace_writer *writer, wf_entry *entry, const uint64_t *preds,
                        size_t count)
{
    if (!wf_list_reserve(&entry->after, count)) {
        writer->hazards.lost += (int64_t)count;
        return;
    }
    for (size_t k = 0; k < count; k++) {
        const wf_tenant *const pred = wf_tenant_of(writer, preds[k]);
        if (pred)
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

void wf_entry_settle(wf_trace_writer *writer, wf_entry *entry)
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
    uint32_t kept = 0;
    for (uint32_t k = 0; k < entry->edge_count; k++) {
        const int64_t from = all[k].from;
        const bool is_explained = is_sorted ? bsearch(&from, writer->sorted.items, count,
                                                      sizeof from, compare_ids) != NULL
                                            : is_among(hazards, hazards + count, from);
        /* A queue's order would hold without the hazard, which matters to the analysis. */
        if ((!is_explained || all[k].cause == WF_AFTER_QUEUE) &&
            !is_among(all + wf_max((int64_t)kept - LOOK_BACK, 0), all + kept, from))
            all[kept++] = all[k];
    }
    for (size_t k = 0; k < count; k++)
        all[kept++] = hazards[k];
    entry->after.count = kept;
    entry->edge_count = 0;
}
