/* Marks: events that are rare enough for the recording thread to format as JSON itself. */
#include "trace/json.h"
#include "trace/records.h"
#include "util/clock.h"

enum { LONGEST_FACT = 2048 };

static _Thread_local const char *call;

/* Facts that do not fit are left out. */
typedef struct {
    char json[WF_JSON_STRING(WF_LONGEST_NAME) + WF_JSON_STRING(LONGEST_FACT) + 1024];
    char *at;
} mark;

/* `duration` is negative for none. */
static void begin(mark *made, const char *phase, int64_t time, int64_t duration,
                  const wf_decision *what)
{
    char *at = wf_json_raw(wf_json_raw(made->json, "\"ph\":\""), phase);
    at = wf_json_microseconds(wf_json_raw(at, "\",\"ts\":"), time);
    if (duration >= 0)
        at = wf_json_microseconds(wf_json_raw(at, ",\"dur\":"), duration);
    if (what->category)
        at = wf_json_string(wf_json_raw(at, ",\"cat\":"), what->category, strlen(what->category));
    if (what->name)
        at = wf_json_string(wf_json_raw(at, ",\"name\":"), what->name, wf_name_length(what->name));
    at = wf_json_raw(at, ",\"args\":{");
    for (size_t k = 0; k < what->fact_count; k++) {
        const wf_trace_fact *const fact = &what->facts[k];
        const size_t length = fact->text ? strnlen(fact->text, LONGEST_FACT) : 0;
        if (strlen(fact->key) + WF_JSON_STRING(length) + 2 * (size_t)WF_JSON_NUMBER >
            (size_t)(made->json + sizeof made->json - at))
            break;
        at = wf_json_raw(wf_json_raw(wf_json_raw(at, k ? ",\"" : "\""), fact->key), "\":");
        at = fact->text ? wf_json_string(at, fact->text, length) : wf_json_number(at, fact->number);
    }
    made->at = at;
}

static void add(wf_trace_stream *stream, uint32_t row, uint64_t node, const mark *made)
{
    const size_t length = (size_t)(made->at - made->json);
    wf_record_mark *const record =
        wf_record_begin(stream, WF_RECORD_MARK, sizeof *record + length + 1);
    if (!record)
        return;
    record->head.number = row;
    record->node = node;
    wf_name_copy(record->json, made->json, length);
    wf_record_publish(stream);
}

static void add_shared(wf_trace *trace, uint32_t row, uint64_t node, int64_t now, const mark *made)
{
    wf_lock_take(&trace->lock);
    if (now > atomic_load(&trace->marked))
        atomic_store(&trace->marked, now);
    add(&trace->shared.stream, row, node, made);
    wf_lock_drop(&trace->lock);
}

static void add_to_row(wf_trace_row *row, const char *phase, const wf_decision *what)
{
    mark made;
    begin(&made, phase, wf_now() - row->trace->origin, -1, what);
    add(&row->stream, row->id, 0, &made);
}

/* `start` is 0 for an event with no duration. */
static void add_to_thread(wf_trace *trace, const char *phase, int64_t start, uint64_t node,
                          const wf_decision *what)
{
    if (!trace)
        return;
    const int64_t now = wf_now();
    mark made;
    begin(&made, phase, (start ? start : now) - trace->origin, start ? now - start : -1, what);
    add_shared(trace, wf_trace_thread_row(trace), node, now, &made);
}

void wf_trace_metadata(wf_trace *trace, uint64_t node, const wf_decision *what)
{
    mark made;
    begin(&made, "M", 0, -1, what);
    add_shared(trace, 0, node, 0, &made);
}

void wf_trace_name_row(wf_trace *trace, uint32_t id, const char *name)
{
    mark made;
    begin(&made, "M", 0, -1,
          &(wf_decision){"thread_name", NULL, &(wf_trace_fact){"name", name, 0}, 1});
    add_shared(trace, id, 0, 0, &made);
}

void wf_trace_decision(wf_trace_row *row, const wf_decision *decision)
{
    add_to_row(row, "i", decision);
}

void wf_trace_memory(wf_trace_row *row, const char *device, int64_t bytes)
{
    add_to_row(row, "C",
               &(wf_decision){device, "memory", &(wf_trace_fact){"bytes in use", NULL, bytes}, 1});
}

const char *wf_trace_name_call(const char *name)
{
    const char *const previous = call;
    call = name;
    return previous;
}

const char *wf_trace_call(void)
{
    return call;
}

void wf_trace_waited(wf_trace *trace, const char *category, const char *name, int64_t start,
                     uint64_t node)
{
    add_to_thread(trace, "X", start, node, &(wf_decision){name, category, NULL, 0});
}

void wf_trace_compiled(wf_trace *trace, const char *device, int64_t start, bool was_cached)
{
    const wf_trace_fact facts[] = {{"device", device, 0},
                                   {"from", was_cached ? "cache" : "compiler", 0}};
    add_to_thread(trace, "X", start, 0,
                  &(wf_decision){call ? call : "kernel", "compile", facts, WF_COUNT(facts)});
}

void wf_trace_allocated(wf_trace *trace, const char *device, int64_t start, int64_t bytes)
{
    add_to_thread(trace, "X", start, 0,
                  &(wf_decision){device, "allocate", &(wf_trace_fact){"bytes", NULL, bytes}, 1});
}

void wf_trace_range(wf_trace *trace, const char *name)
{
    if (trace && name && wf_trace_is_behind(trace))
        wf_trace_await_room(trace);
    add_to_thread(trace, name ? "B" : "E", 0, 0, &(wf_decision){name, "range", NULL, 0});
}

void wf_trace_rank(wf_trace *trace, int32_t rank, int32_t ranks)
{
    const wf_trace_fact facts[] = {{"rank", NULL, rank}, {"ranks", NULL, ranks}};
    add_to_thread(trace, "i", 0, 0, &(wf_decision){"rank", "rank", facts, WF_COUNT(facts)});
}

void wf_trace_mark_message(wf_trace *trace, const wf_trace_message *message)
{
    const wf_trace_fact facts[] = {{"peer", NULL, message->peer},
                                   {"sequence", NULL, message->sequence},
                                   {"bytes", NULL, message->bytes}};
    add_to_thread(
        trace, "i", 0, message->node,
        &(wf_decision){message->is_sent ? "send" : "receive", "message", facts, WF_COUNT(facts)});
}
