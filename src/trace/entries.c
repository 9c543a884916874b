/* The writer's tables of nodes and buffers, which it builds from the planner's records. */
#include <stdlib.h>

#include "trace/writer.h"

enum { KEPT_ROOM = 256 };

bool wf_list_grow(void *items, uint32_t *room, size_t wanted, size_t item_size)
{
    const size_t larger = wanted + wanted / 2 + 2;
    char *old = NULL;
    memcpy(&old, items, sizeof old);
    char *const grown = larger <= UINT32_MAX ? realloc(old, larger * item_size) : NULL;
    if (!grown)
        return false;
    memset(grown + *room * item_size, 0, (larger - *room) * item_size);
    memcpy(items, &grown, sizeof grown);
    *room = (uint32_t)larger;
    return true;
}

static size_t slot_of(uint64_t node)
{
    return node & ((UINT64_C(1) << WF_TRACE_SLOT_BITS) - 1);
}

const wf_slot_owner *wf_slot_owner_of(const wf_trace_writer *writer, uint64_t node)
{
    if (!node || slot_of(node) >= writer->entries.room)
        return NULL;
    const wf_entry *const entry = &writer->entries.items[slot_of(node)];
    return entry->now.node == node      ? &entry->now
           : entry->before.node == node ? &entry->before
                                        : NULL;
}

bool wf_node_is_to_come(const wf_trace_writer *writer, uint64_t node)
{
    return node && (slot_of(node) >= writer->entries.room ||
                    writer->entries.items[slot_of(node)].now.node < node);
}

static void free_lists(wf_entry *entry)
{
    free(entry->after.items);
    free(entry->boxes.items);
    free(entry->facts.items);
    entry->after.items = NULL;
    entry->boxes.items = NULL;
    entry->facts.items = NULL;
    entry->after.room = entry->boxes.room = entry->facts.room = 0;
}

void wf_entry_clear(wf_entry *entry)
{
    for (uint32_t k = 0; k < entry->after.count; k++)
        wf_traced_buffer_unref(entry->after.items[k].buffer);
    if (WF_UNLIKELY(entry->after.room > KEPT_ROOM / 4 || entry->boxes.room > KEPT_ROOM / 16 ||
                    entry->facts.room > 8 * KEPT_ROOM))
        free_lists(entry);
    if (WF_UNLIKELY(entry->name))
        free(entry->name);
    entry->name = NULL;
    entry->after.count = entry->boxes.count = entry->facts.count = entry->edge_count = 0;
    entry->is_pending = false;
}

/* A join has no span. It is written when the next node's record shows that all its own records
 * have arrived. */
static void finish_latest(wf_trace_writer *writer)
{
    wf_entry *const latest = wf_entry_of(writer, writer->latest);
    if (latest && latest->now.is_join && latest->is_pending)
        wf_write_join(writer, latest);
}

/* The planner takes free slots in order, so the following entries are needed next. */
static void prefetch_later_entries(const wf_trace_writer *writer, size_t slot)
{
    enum { NEAR = 2, FAR = 5 };
    if (slot + FAR >= writer->entries.room)
        return;
    const wf_entry *const entries = &writer->entries.items[slot];
    for (size_t at = 0; at < sizeof *entries; at += WF_CACHE_LINE)
        __builtin_prefetch((const char *)&entries[FAR] + at);
    __builtin_prefetch(entries[NEAR].after.items);
    __builtin_prefetch(entries[NEAR].facts.items);
}

static void take_node(wf_trace_writer *writer, const wf_record_node *record)
{
    const wf_trace_role role = record->head.detail;
    finish_latest(writer);
    if (!wf_list_reserve(&writer->entries, slot_of(record->node) + 1)) {
        writer->unwritten++;
        return;
    }
    wf_entry *const entry = &writer->entries.items[slot_of(record->node)];
    prefetch_later_entries(writer, slot_of(record->node));
    if (WF_UNLIKELY(entry->is_pending))
        wf_write_join(writer, entry);
    entry->before = entry->now;
    entry->now = (wf_slot_owner){.node = record->node};
    if (role == WF_TRACE_UNSEEN)
        return;
    entry->now.id = ++writer->operations;
    entry->now.is_join = role == WF_TRACE_JOIN || role == WF_TRACE_GROUP_JOIN;
    entry->time = record->time;
    entry->before_steps = 0;
    entry->cost = 0;
    entry->barrier = record->barrier;
    entry->event = record->event;
    entry->row = record->row;
    entry->submissions = record->submissions;
    entry->data_count = record->data_count;
    entry->role = (uint8_t)role;
    entry->is_in_order = record->is_in_order;
    entry->is_pending = true;
    const char *const name = (const char *)(record->preds + record->head.number);
    entry->name = role != WF_TRACE_WORK && *name ? strdup(name) : NULL;
    writer->latest = record->node;
    if (record->head.number)
        wf_entry_add_edges(writer, entry, record->preds, record->head.number);
}

static void release_buffer(wf_trace_writer *writer, uint32_t index)
{
    wf_traced_buffer_release(&writer->hazards, wf_buffer_at(writer, index));
    if (index < writer->buffers.room)
        writer->buffers.items[index] = NULL;
}

static void take_buffer(wf_trace_writer *writer, const wf_record_buffer *record)
{
    const uint32_t index = record->head.number;
    release_buffer(writer, index);
    if (wf_list_reserve(&writer->buffers, (size_t)index + 1) &&
        (writer->buffers.items[index] =
             wf_traced_buffer_new(++writer->buffer_count, record->name, &record->shape)))
        wf_write_buffer(writer, writer->buffer_count, record);
    else
        writer->unwritten++;
}

static void take_more_preds(wf_trace_writer *writer, const wf_record_words *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    if (entry && entry->is_pending)
        wf_entry_add_edges(writer, entry, record->words, record->head.number);
}

static void take_cost(const wf_trace_writer *writer, const wf_record_words *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    if (entry)
        entry->cost = record->head.number;
}

void wf_entries_take(wf_trace_writer *writer, const wf_record_head *record)
{
    const void *const any = record;
    if (record->type == WF_RECORD_NODE)
        take_node(writer, any);
    else if (record->type == WF_RECORD_USES)
        wf_take_uses(writer, any);
    else if (record->type == WF_RECORD_COPY)
        wf_take_copy(writer, any);
    else if (record->type == WF_RECORD_COST)
        take_cost(writer, any);
    else if (record->type == WF_RECORD_BUFFER)
        take_buffer(writer, any);
    else if (record->type == WF_RECORD_RELEASE)
        release_buffer(writer, record->number);
    else
        take_more_preds(writer, any);
}

void wf_entries_close(wf_trace_writer *writer)
{
    for (uint32_t slot = 0; slot < writer->entries.room; slot++) {
        if (writer->entries.items[slot].is_pending)
            wf_write_join(writer, &writer->entries.items[slot]);
        free_lists(&writer->entries.items[slot]);
    }
    for (uint32_t index = 0; index < writer->buffers.room; index++)
        release_buffer(writer, index);
    free(writer->entries.items);
    free(writer->buffers.items);
    free(writer->sorted.items);
    free(writer->extra_rows.items);
}
