/* The file's events. Each starts with the comma that ends the one before, so a file that stops
 * anywhere holds whole events up to its last line. */
#include <errno.h>
#include <time.h>

#include "trace/json.h"
#include "trace/writer.h"
#include "util/clock.h"

/* Starts an event of the row, up to its next key. */
static char *begin(wf_trace_writer *writer, uint32_t row)
{
    char *const at = wf_json_number(wf_json_raw(writer->file.at, ",\n{\"pid\":1,\"tid\":"), row);
    return wf_json_raw(at, ",");
}

static void end(wf_trace_writer *writer, char *at)
{
    wf_file_advance(&writer->file, wf_json_raw(at, "}}"));
}

/* `number` is left out when it is negative. */
static void name_row(wf_trace_writer *writer, uint32_t row, const char *name, int64_t number)
{
    char *at = wf_json_raw(begin(writer, row), "\"ph\":\"M\",\"name\":\"thread_name\",\"args\":{");
    at = wf_json_raw(wf_json_raw(at, "\"name\":\""), name);
    end(writer, wf_json_raw(number < 0 ? at : wf_json_number(at, number), "\""));
}

/* The program's threads come and go, so only the latest are remembered; a repeat does no harm. */
static void know_thread(wf_trace_writer *writer, uint32_t row)
{
    uint32_t *const known = &writer->known_threads[row % WF_KNOWN_THREADS];
    if (row == writer->main_row || row < WF_FIRST_THREAD_ROW || *known == row)
        return;
    *known = row;
    name_row(writer, row, "thread ", row - WF_FIRST_THREAD_ROW);
}

void wf_write_start(wf_trace_writer *writer)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    const int64_t opened =
        now.tv_sec * WF_SECOND + now.tv_nsec - (wf_now() - writer->trace->origin);
    char *at = wf_json_raw(writer->file.at,
                           "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                           "{\"pid\":1,\"tid\":0,\"ph\":\"M\",\"name\":\"weft_trace\",\"args\":{");
    at = wf_json_number(wf_json_raw(at, "\"version\":"), WF_TRACE_VERSION);
    at = wf_json_raw(at, ",\"weft\":\"" PACKAGE_VERSION "\"");
    at = wf_json_number(wf_json_raw(at, ",\"opened\":"), opened / WF_MICROSECOND);
    end(writer, wf_json_number(wf_json_raw(at, ",\"main\":"), writer->main_row));

    at =
        wf_json_raw(begin(writer, 0), "\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":");
    const char *const program = program_invocation_short_name;
    end(writer, wf_json_string(at, program, wf_name_length(program)));
    name_row(writer, writer->main_row, "main thread", -1);
}

void wf_write_end(wf_trace_writer *writer)
{
    char *at = wf_json_raw(begin(writer, 0), "\"ph\":\"M\",\"name\":\"weft_end\",\"args\":{");
    at = wf_json_number(wf_json_raw(at, "\"dropped_records\":"),
                        atomic_load(&writer->trace->store.dropped) + writer->unwritten);
    at = wf_json_number(wf_json_raw(at, ",\"dropped_dependencies\":"), writer->hazards.lost);
    wf_file_advance(&writer->file, wf_json_raw(at, "}}\n]}\n"));
}

void wf_write_buffer(wf_trace_writer *writer, int64_t id, const wf_record_buffer *record)
{
    char *at = wf_json_raw(begin(writer, 0), "\"ph\":\"M\",\"name\":\"weft_buffer\",\"args\":{");
    at = wf_json_number(wf_json_raw(at, "\"buffer\":"), id);
    at = wf_json_string(wf_json_raw(at, ",\"name\":"), record->name, strlen(record->name));
    at = wf_json_box(wf_json_raw(at, ",\"box\":"), &record->shape);
    end(writer, wf_json_number(wf_json_raw(at, ",\"element\":"), record->element_size));
}

void wf_write_mark(wf_trace_writer *writer, const wf_record_mark *mark)
{
    const wf_tenant *const tenant = wf_tenant_of(writer, mark->node);
    know_thread(writer, mark->head.number);
    char *at = wf_json_raw(begin(writer, mark->head.number), mark->json);
    if (tenant && tenant->id)
        at = wf_json_number(wf_json_raw(at, at[-1] == '{' ? "\"op\":" : ",\"op\":"), tenant->id);
    end(writer, at);
}

static char *add_dependencies(wf_trace_writer *writer, char *at, const wf_entry *entry)
{
    static const char *const others[] = {[WF_AFTER_COPY] = ",\"copy\"",
                                         [WF_AFTER_QUEUE] = ",\"queue\"",
                                         [WF_AFTER_EVENT] = ",\"event\"",
                                         [WF_AFTER_MEMORY] = ",\"memory\"",
                                         [WF_AFTER_JOIN] = ",\"join\""};
    static const char hazards[][8] = {",\"RAW\",", ",\"WAR\",", ",\"WAW\","};
    at = wf_json_raw(at, ",\"after\":");
    for (uint32_t k = 0; k < entry->after.count; k++) {
        const wf_dependency *const after = &entry->after.items[k];
        *at++ = k ? ',' : '[';
        at = wf_json_number(wf_json_raw(at, "["), after->from);
        if (after->buffer)
            at = wf_json_number(wf_json_bytes(at, hazards[after->cause], sizeof *hazards) - 1,
                                after->buffer->id);
        else
            at = wf_json_raw(at, others[after->cause]);
        if (after->box && !wf_box_equal(&entry->boxes.items[after->box - 1], &after->buffer->shape))
            at = wf_json_box(wf_json_raw(at, ","), &entry->boxes.items[after->box - 1]);
        at = wf_file_advance(&writer->file, wf_json_raw(at, "]"));
    }
    return wf_json_raw(at, "]");
}

/* What only an operation's first event has. `usual` is the count of submissions that needs no
 * mention. */
static char *add_plan(wf_trace_writer *writer, char *at, wf_entry *entry, uint32_t usual)
{
    at = wf_json_microseconds(wf_json_raw(at, ",\"at\":"), entry->time - writer->trace->origin);
    if (entry->row != writer->main_row)
        at = wf_json_number(wf_json_raw(at, ",\"by\":"), entry->row);
    if (entry->submissions != usual)
        at = wf_json_number(wf_json_raw(at, ",\"tasks\":"), entry->submissions);
    for (uint32_t done = 0; done < entry->facts.count; done += WF_LARGEST_PIECE / 2) {
        const size_t count = (size_t)wf_min(entry->facts.count - done, WF_LARGEST_PIECE / 2);
        at = wf_file_advance(&writer->file, wf_json_bytes(at, entry->facts.items + done, count));
    }
    if (entry->facts.count && !entry->now.is_copy)
        *at++ = ']';
    wf_entry_settle(writer, entry);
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

void wf_write_join(wf_trace_writer *writer, wf_entry *entry)
{
    know_thread(writer, entry->row);
    char *at = wf_json_raw(begin(writer, entry->row), "\"ph\":\"i\",\"ts\":");
    at = wf_json_microseconds(at, entry->time - writer->trace->origin);
    at = add_names(at, "join",
                   entry->name          ? entry->name
                   : entry->now.is_join ? "join"
                                        : "unrecorded");
    at = wf_json_number(wf_json_raw(at, "\"id\":"), entry->now.id);
    end(writer, add_plan(writer, at, entry, 0));
    wf_entry_clear(entry);
}

/* Holds overlap, and the events of one row may not. They come in the order of their ends. */
static uint32_t row_for_hold(wf_trace_writer *writer, const wf_record_span *span)
{
    uint32_t k = 0;
    while (k < WF_HELD_ROWS - 1 && writer->held_until[k] > span->start)
        k++;
    if (!writer->held_until[k])
        name_row(writer, WF_FIRST_HELD_ROW + k, "held ", k);
    writer->held_until[k] = span->end;
    return WF_FIRST_HELD_ROW + k;
}

static char *add_outcome(char *at, const wf_record_span *span)
{
    if (span->head.detail == WF_SPAN_FAILED)
        at = wf_json_raw(at, ",\"failed\":true");
    if (span->head.detail == WF_SPAN_SKIPPED)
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

void wf_write_span(wf_trace_writer *writer, const wf_record_span *span)
{
    wf_entry *const entry = wf_entry_of(writer, span->node);
    const bool is_skipped = span->head.detail == WF_SPAN_SKIPPED;
    const bool is_held = span->head.detail == WF_SPAN_HELD;
    if (entry && (!entry->now.id || (is_skipped && entry->role == WF_TRACE_HOLD)))
        return;
    if (entry && entry->now.is_join && entry->is_pending)
        wf_write_join(writer, entry);
    const uint32_t row = is_held      ? row_for_hold(writer, span)
                         : is_skipped ? (entry ? entry->row : writer->main_row)
                                      : span->head.number;
    if (entry)
        know_thread(writer, entry->row);

    const int64_t start = span->start - writer->trace->origin;
    char *at = begin(writer, row);
    at = is_skipped ? wf_json_raw(at, "\"ph\":\"i\"") : wf_json_raw(at, "\"ph\":\"X\"");
    at = wf_json_microseconds(wf_json_raw(at, ",\"ts\":"), start);
    if (!is_skipped)
        at = wf_json_microseconds(wf_json_raw(at, ",\"dur\":"), span->end - span->start);
    at = add_names(at, span->category,
                   !is_held               ? span->name
                   : entry && entry->name ? entry->name
                                          : "hold");
    at = wf_json_number(wf_json_raw(at, "\"id\":"), entry ? entry->now.id : 0);
    at = add_outcome(at, span);
    const bool is_first = entry && entry->is_pending;
    if (is_first)
        at = add_plan(writer, at, entry, strcmp(span->category, "task") == 0);
    end(writer, at);
    if (entry && !is_skipped)
        wf_arrows_draw(writer, entry, (wf_anchor){entry->now.id, start, row},
                       span->end - writer->trace->origin);
    if (is_first)
        wf_entry_clear(entry);
}
