/* Writes the events of operations. */
#include <stdlib.h>

#include "trace/json.h"
#include "trace/writer.h"

/* The text that it adds ends with a comma. */
WF_INLINE char *add_dependency(char *at, const wf_entry *entry, wf_dependency after)
{
    static const char *const others[] = {
        [WF_AFTER_COPY] = ",\"copy\"",   [WF_AFTER_QUEUE] = ",\"queue\"",
        [WF_AFTER_EVENT] = ",\"event\"", [WF_AFTER_MEMORY] = ",\"memory\"",
        [WF_AFTER_GATE] = ",\"gate\"",   [WF_AFTER_JOIN] = ",\"join\""};
    static const char hazards[][8] = {",\"RAW\",", ",\"WAR\",", ",\"WAW\","};
    at = wf_json_number(wf_json_raw(at, "["), llabs(after.from));
    if (!after.buffer)
        return wf_json_raw(wf_json_raw(at, others[after.cause]), "],");
    at = wf_json_buffer(wf_json_bytes(at, hazards[after.cause], sizeof *hazards) - 1, after.buffer);
    if (after.box && !wf_box_equal(&entry->boxes.items[after.box - 1], &after.buffer->shape))
        at = wf_json_box(wf_json_raw(at, ","), &entry->boxes.items[after.box - 1]);
    return wf_json_raw(at, "],");
}

static char *add_dependencies(wf_trace_writer *writer, char *at, const wf_entry *entry)
{
    const wf_dependency *next = entry->after.items, *const end = next + entry->after.count;
    at = wf_json_raw(at, ",\"after\":[");
    for (; next < end; next++)
        at = add_dependency(wf_file_make_room(&writer->file, at), entry, *next);
    return wf_json_raw(at - 1, "]");
}

WF_INLINE char *add_origin(const wf_trace_writer *writer, char *at, const wf_entry *entry)
{
    at = wf_json_microseconds(wf_json_raw(at, ",\"at\":"), entry->time - writer->trace->origin);
    return entry->row == writer->main_row ? at
                                          : wf_json_number(wf_json_raw(at, ",\"by\":"), entry->row);
}

/* Adds the keys that only an operation's first event has. The count of submissions is left out
 * if it equals `usual`. */
static char *add_plan(wf_trace_writer *writer, char *at, wf_entry *entry, uint32_t usual)
{
    at = add_origin(writer, at, entry);
    if (entry->submissions != usual)
        at = wf_json_number(wf_json_raw(at, ",\"tasks\":"), entry->submissions);
    for (uint32_t done = 0; done < entry->facts.count; done += WF_LARGEST_PIECE / 2) {
        const size_t count = (size_t)wf_min(entry->facts.count - done, WF_LARGEST_PIECE / 2);
        at = wf_file_make_room(&writer->file, wf_json_bytes(at, entry->facts.items + done, count));
    }
    if (entry->facts.count && !entry->now.is_copy)
        *at++ = ']';
    if (entry->edge_count)
        wf_entry_prune_edges(writer, entry);
    return entry->after.count ? add_dependencies(writer, at, entry) : at;
}

static char *add_names(char *at, const char *category, const char *name)
{
    at = wf_json_raw(at, ",\"cat\":\"");
    while (*category)
        *at++ = *category++;
    at = wf_json_string(wf_json_raw(at, "\",\"name\":"), name, strlen(name));
    return wf_json_raw(at, ",\"args\":{");
}

/* Also caches the JSON in `label`, if the names are short enough. */
static char *add_new_names(wf_label *label, char *at, const char *category, const char *name)
{
    char *const end = add_names(at, category, name);
    const size_t length = strlen(name);
    if (length >= sizeof label->name || (size_t)(end - at) > sizeof label->json)
        return end;
    label->category = category;
    label->length = (uint32_t)(end - at);
    memcpy(label->name, name, length + 1);
    memcpy(label->json, at, sizeof label->json);
    return end;
}

WF_INLINE char *add_label(wf_trace_writer *writer, char *at, const char *category, const char *name)
{
    wf_label *const label = &writer->labels[(unsigned char)*name % WF_LABELS];
    if (label->category != category || strcmp(label->name, name) != 0)
        return add_new_names(label, at, category, name);
    memcpy(at, label->json, sizeof label->json);
    return at + label->length;
}

static char *begin_join(wf_trace_writer *writer, const wf_entry *entry, const char *name)
{
    wf_name_thread_row(writer, entry->row);
    char *at = wf_json_raw(wf_event_begin(writer, entry->row), "\"ph\":\"i\",\"ts\":");
    return add_names(wf_json_microseconds(at, entry->time - writer->trace->origin), "join", name);
}

int64_t wf_write_hazard_join(wf_trace_writer *writer, const wf_entry *needed_by, const char *name,
                             const uint64_t *ids, uint32_t count)
{
    const int64_t id = ++writer->operations;
    char *at = wf_json_number(wf_json_raw(begin_join(writer, needed_by, name), "\"id\":"), id);
    at = wf_json_raw(add_origin(writer, at, needed_by), ",\"after\":[");
    for (uint32_t k = 0; k < count; k++)
        at = add_dependency(wf_file_make_room(&writer->file, at), needed_by,
                            (wf_dependency){.from = (int64_t)ids[k], .cause = WF_AFTER_JOIN});
    wf_event_end(writer, wf_json_raw(at - 1, "]"));
    return -id;
}

void wf_write_join(wf_trace_writer *writer, wf_entry *entry)
{
    char *at = begin_join(writer, entry,
                          entry->name          ? entry->name
                          : entry->now.is_join ? "join"
                                               : "unrecorded");
    at = wf_json_number(wf_json_raw(at, "\"id\":"), entry->now.id);
    wf_event_end(writer, add_plan(writer, at, entry, 0));
    wf_entry_clear(entry);
}

/* The cost of a launch that ran in time tiles is a part of the tiles' cost. */
static char *add_cost(char *at, const wf_record_span *span, const wf_entry *entry)
{
    const uint32_t cost = span->cost || !entry ? span->cost : entry->cost;
    return cost && strcmp(span->category, "tiled") != 0
               ? wf_json_number(wf_json_raw(at, ",\"cost\":"), cost)
               : at;
}

static char *add_outcome(char *at, const wf_record_span *span)
{
    if (span->failed)
        at = wf_json_raw(at, ",\"failed\":true");
    if (span->head.detail == WF_SPAN_SKIPPED &&
        (!span->steps || strcmp(span->category, "join") != 0))
        at = wf_json_raw(at, ",\"skipped\":true");
    if (span->bytes)
        at = wf_json_number(wf_json_raw(at, ",\"bytes\":"), span->bytes);
    if (span->iterations)
        at = wf_json_number(wf_json_raw(at, ",\"iterations\":"), span->iterations);
    if (span->chunks) {
        at = wf_json_number(wf_json_raw(at, ",\"chunk\":"), span->chunk);
        at = wf_json_number(wf_json_raw(at, ",\"chunks\":"), span->chunks);
    }
    return at;
}

/* A node with steps becomes several operations. A join before the steps gets the node's
 * dependencies, and the join after them gets the node's own id. */
static int64_t id_of_step(wf_trace_writer *writer, wf_entry *entry, const wf_record_span *span)
{
    if (!entry->before_steps) {
        const wf_slot_owner whole = entry->now;
        entry->now.id = entry->before_steps = writer->operations + 1;
        entry->now.is_join = true;
        writer->operations += span->steps;
        wf_write_join(writer, entry);
        entry->now = whole;
    }
    return span->step + 1 == span->steps ? entry->now.id : entry->before_steps + 1 + span->step;
}

static char *add_step(wf_trace_writer *writer, char *at, const wf_entry *entry,
                      const wf_record_span *span)
{
    at = add_origin(writer, at, entry);
    at = wf_json_raw(at, ",\"tasks\":0,\"after\":[[");
    if (!span->follow_count)
        at = wf_json_raw(wf_json_number(at, entry->before_steps), ",\"join\"]");
    for (uint32_t k = 0; k < span->follow_count; k++) {
        at = wf_json_number(k ? wf_json_raw(at, ",[") : at,
                            entry->before_steps + 1 + span->follows[k]);
        at = wf_file_make_room(&writer->file, wf_json_raw(at, ",\"replay\"]"));
    }
    writer->hazards.lost += span->follows_left_out;
    return wf_json_raw(at, "]");
}

static char *begin_span(wf_trace_writer *writer, const wf_record_span *span, const wf_entry *entry,
                        uint32_t row, int64_t start, int64_t end)
{
    const bool has_run = span->head.detail != WF_SPAN_SKIPPED;
    char *at = wf_event_begin(writer, row);
    at =
        has_run ? wf_json_raw(at, "\"ph\":\"X\",\"ts\":") : wf_json_raw(at, "\"ph\":\"i\",\"ts\":");
    at = wf_json_microseconds(at, start - writer->trace->origin);
    if (has_run)
        at = wf_json_microseconds(wf_json_raw(at, ",\"dur\":"), end - start);
    const char *name = (const char *)(span->follows + span->follow_count);
    if (span->head.detail == WF_SPAN_HELD)
        name = entry && entry->name ? entry->name : "hold";
    return add_label(writer, at, span->category, name);
}

/* A call of strcmp would add noticeably to the cost of each task. */
WF_INLINE bool is_task(const char *category)
{
    return category[0] == 't' && category[1] == 'a' && category[2] == 's' && category[3] == 'k' &&
           !category[4];
}

void wf_write_span(wf_trace_writer *writer, const wf_record_span *span)
{
    wf_entry *const entry = wf_entry_of(writer, span->node);
    const bool has_run = span->head.detail != WF_SPAN_SKIPPED;
    if (entry && (!entry->now.id || (!has_run && entry->role == WF_TRACE_HOLD)))
        return;
    if (entry && entry->now.is_join && entry->is_pending)
        wf_write_join(writer, entry);
    if (entry && entry->row != writer->main_row)
        wf_name_thread_row(writer, entry->row);
    const int64_t id = !entry ? 0 : span->steps ? id_of_step(writer, entry, span) : entry->now.id;
    int64_t start = span->start, end = span->end;
    uint32_t row = span->head.number;
    if (span->head.detail == WF_SPAN_RAN)
        wf_row_place(writer, row, &start, &end);
    else if (has_run)
        row = wf_row_for_hold(writer, start, end);
    else
        row = entry ? entry->row : writer->main_row;

    char *at = begin_span(writer, span, entry, row, start, end);
    at = wf_json_number(wf_json_raw(at, "\"id\":"), id);
    at = add_cost(add_outcome(at, span), span, entry);
    const bool is_first = entry && entry->is_pending;
    if (entry && span->steps)
        at = add_step(writer, at, entry, span);
    else if (is_first)
        at = add_plan(writer, at, entry, is_task(span->category));
    wf_event_end(writer, at);
    const int64_t origin = writer->trace->origin;
    if (entry && has_run && !span->steps)
        wf_arrows_draw(writer, entry, (wf_anchor){id, start - origin, row}, end - origin);
    if (is_first)
        wf_entry_clear(entry);
}
