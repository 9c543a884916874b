/* Writes the events that are not operations. Every event starts with the comma that ends the one
 * before. So a file that is cut off anywhere holds whole events up to its last line. */
#include <errno.h>
#include <time.h>

#include "trace/json.h"
#include "trace/writer.h"
#include "util/clock.h"

void wf_write_row_name(wf_trace_writer *writer, uint32_t row, const char *name, int64_t number)
{
    char *at = wf_json_raw(wf_event_begin(writer, row),
                           "\"ph\":\"M\",\"name\":\"thread_name\",\"args\":{");
    at = wf_json_raw(wf_json_raw(at, "\"name\":\""), name);
    wf_event_end(writer, wf_json_raw(number < 0 ? at : wf_json_number(at, number), "\""));
}

/* The program's threads come and go, so only the latest are remembered. Naming a row twice does
 * no harm. */
void wf_name_thread_row(wf_trace_writer *writer, uint32_t row)
{
    uint32_t *const known = &writer->known_threads[row % WF_KNOWN_THREADS];
    if (row == writer->main_row || row < WF_FIRST_THREAD_ROW || *known == row)
        return;
    *known = row;
    wf_write_row_name(writer, row, "thread ", row - WF_FIRST_THREAD_ROW);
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
    wf_event_end(writer, wf_json_number(wf_json_raw(at, ",\"main\":"), writer->main_row));

    at = wf_json_raw(wf_event_begin(writer, 0),
                     "\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":");
    const char *const program = program_invocation_short_name;
    wf_event_end(writer, wf_json_string(at, program, wf_name_length(program)));
    wf_write_row_name(writer, writer->main_row, "main thread", -1);
}

void wf_write_end(wf_trace_writer *writer)
{
    char *at =
        wf_json_raw(wf_event_begin(writer, 0), "\"ph\":\"M\",\"name\":\"weft_end\",\"args\":{");
    at = wf_json_number(wf_json_raw(at, "\"dropped_records\":"),
                        atomic_load(&writer->trace->store.dropped) + writer->unwritten);
    at = wf_json_number(wf_json_raw(at, ",\"dropped_dependencies\":"), writer->hazards.lost);
    wf_file_advance(&writer->file, wf_json_raw(at, "}}\n]}\n"));
}

void wf_write_buffer(wf_trace_writer *writer, int64_t id, const wf_record_buffer *record)
{
    char *at =
        wf_json_raw(wf_event_begin(writer, 0), "\"ph\":\"M\",\"name\":\"weft_buffer\",\"args\":{");
    at = wf_json_number(wf_json_raw(at, "\"buffer\":"), id);
    at = wf_json_string(wf_json_raw(at, ",\"name\":"), record->name, strlen(record->name));
    at = wf_json_box(wf_json_raw(at, ",\"box\":"), &record->shape);
    wf_event_end(writer, wf_json_number(wf_json_raw(at, ",\"element\":"), record->element_size));
}

void wf_write_mark(wf_trace_writer *writer, const wf_record_mark *mark)
{
    const wf_slot_owner *const owner = wf_slot_owner_of(writer, mark->node);
    wf_name_thread_row(writer, mark->head.number);
    char *at = wf_json_raw(wf_event_begin(writer, mark->head.number), mark->json);
    if (owner && owner->id)
        at = wf_json_number(wf_json_raw(at, at[-1] == '{' ? "\"op\":" : ",\"op\":"), owner->id);
    wf_event_end(writer, at);
}
