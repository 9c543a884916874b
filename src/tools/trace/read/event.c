/* Interprets each event. Events may come in any order, and unknown ones are ignored. */
#include "tools/trace/read/event.h"

#include <math.h>
#include <string.h>

#define LATEST 0x1p53

static bool is(const wf_source *source, const wf_event *event, wf_event_key key, const char *text)
{
    return strcmp(wf_name(source->run, wf_event_text(event, key)), text) == 0;
}

static double time_in(const wf_event *event, wf_event_key key)
{
    return fmin(rint(wf_event_number(event, key) * 1000), LATEST);
}

static uint32_t count_in(const wf_event *event, wf_event_key key)
{
    return (uint32_t)fmin(wf_event_number(event, key), INT32_MAX);
}

static uint32_t row_for(const wf_source *source, double tid)
{
    wf_run *const run = source->run;
    const uint32_t row = wf_index_of(&run->row_index, wf_key(source->process, tid));
    if (row >= run->rows.count)
        WF_PUSH(run->rows) =
            (wf_row){.tid = tid, .open_range = WF_NONE, .process = source->process};
    return row;
}

static uint32_t row_of(const wf_source *source, const wf_event *event)
{
    return row_for(source, wf_event_number(event, WF_KEY_TID));
}

static uint32_t buffer_for(const wf_source *source, double id)
{
    wf_run *const run = source->run;
    const uint32_t buffer = wf_index_of(&run->buffer_index, wf_key(source->process, id));
    if (buffer >= run->buffers.count)
        WF_PUSH(run->buffers) = (wf_run_buffer){0};
    return buffer;
}

static uint32_t operation_for(const wf_source *source, double id)
{
    wf_run *const run = source->run;
    const uint32_t operation = wf_index_of(&run->operation_index, wf_key(source->process, id));
    if (operation >= run->operations.count)
        WF_PUSH(run->operations) = (wf_operation){
            .by = WF_NONE, .first_span = WF_NONE, .copy = WF_NONE, .process = source->process};
    return operation;
}

static uint32_t operation_in(const wf_source *source, const wf_event *event)
{
    const double id = wf_event_number(event, WF_KEY_OP);
    return id >= 1 ? operation_for(source, id) : WF_NONE;
}

static bool take_metadata(wf_source *source, const wf_event *event)
{
    wf_run *const run = source->run;
    wf_process *const process = &run->processes.at[source->process];
    const uint32_t name = wf_event_text(event, WF_KEY_OWN_NAME);
    if (is(source, event, WF_KEY_NAME, "weft_trace")) {
        const double version = wf_event_number(event, WF_KEY_VERSION);
        if (version < 1)
            return wf_run_refuse(run, "it is no Weft trace: its header has no version");
        if (version > WF_NEWEST_FORMAT)
            return wf_run_refuse(run,
                                 "its format is version %g, and this weft-trace reads up to "
                                 "version %d: use a newer one",
                                 version, WF_NEWEST_FORMAT);
        source->has_header = true;
        process->opened = wf_event_number(event, WF_KEY_OPENED) * 1000;
        process->main_row = row_for(source, wf_event_number(event, WF_KEY_MAIN));
    } else if (is(source, event, WF_KEY_NAME, "weft_end")) {
        source->has_end = true;
        process->dropped_records = wf_event_number(event, WF_KEY_DROPPED_RECORDS);
        process->dropped_dependencies = wf_event_number(event, WF_KEY_DROPPED_DEPENDENCIES);
    } else if (is(source, event, WF_KEY_NAME, "weft_buffer")) {
        const uint32_t buffer = buffer_for(source, wf_event_number(event, WF_KEY_BUFFER));
        run->buffers.at[buffer] =
            (wf_run_buffer){name, event->box, wf_event_number(event, WF_KEY_ELEMENT)};
    } else if (is(source, event, WF_KEY_NAME, "thread_name")) {
        const uint32_t row = row_of(source, event);
        run->rows.at[row].name = name;
    } else if (is(source, event, WF_KEY_NAME, "process_name")) {
        process->program = name;
    } else {
        wf_costs_take(source, event, operation_in(source, event));
    }
    return true;
}

static wf_kind kind_of(const char *category)
{
    static const struct {
        const char *category;
        wf_kind kind;
    } kinds[] = {{"task", WF_TASK},  {"transfer", WF_TRANSFER}, {"join", WF_JOIN},
                 {"hold", WF_HOLD},  {"zero", WF_UPKEEP},       {"local", WF_UPKEEP},
                 {"pin", WF_UPKEEP}, {"poison", WF_UPKEEP}};
    for (size_t k = 0; k < WF_COUNT(kinds); k++)
        if (strcmp(category, kinds[k].category) == 0)
            return kinds[k].kind;
    return WF_KERNEL;
}

static wf_cause cause_of(const wf_event_item *item)
{
    static const char words[][sizeof item->word] = {"RAW",   "WAR",    "WAW",    "copy", "queue",
                                                    "event", "memory", "replay", "gate"};
    wf_cause cause = item->number_count > 1 ? WF_RAW : WF_BY_COPY;
    while (cause < WF_BY_JOIN && memcmp(item->word, words[cause], sizeof item->word) != 0)
        cause++;
    return cause;
}

/* Reads the keys that only an operation's first event has. */
static void take_plan(const wf_source *source, const wf_event *event, uint32_t index)
{
    wf_run *const run = source->run;
    const uint32_t first_link = run->links.count, first_use = run->uses.count;
    WF_EACH (const wf_event_item, item, event->after) {
        const wf_cause cause = cause_of(item);
        const wf_link link = {operation_for(source, item->numbers[0]),
                              cause <= WF_WAW ? buffer_for(source, item->numbers[1]) : WF_NONE,
                              item->box, (uint8_t)cause};
        WF_PUSH(run->links) = link;
    }
    WF_EACH (const wf_event_item, item, event->uses)
        WF_PUSH(run->uses) = (wf_run_use){buffer_for(source, item->numbers[0]), item->box,
                                          (uint8_t)((strchr(item->word, 'r') ? WF_READS : 0) |
                                                    (strchr(item->word, 'w') ? WF_WRITES : 0))};

    wf_operation *const operation = &run->operations.at[index];
    operation->is_planned = true;
    operation->submitted = time_in(event, WF_KEY_AT);
    operation->first_link = first_link;
    operation->link_count = run->links.count - first_link;
    operation->first_use = first_use;
    operation->use_count = run->uses.count - first_use;
    operation->tasks = wf_event_has(event, WF_KEY_TASKS) ? count_in(event, WF_KEY_TASKS)
                                                         : operation->kind == WF_TASK;
    if (wf_event_has(event, WF_KEY_BY))
        operation->by = row_for(source, wf_event_number(event, WF_KEY_BY));
    if (!wf_event_has(event, WF_KEY_BUFFER))
        return;
    operation->copy = run->copies.count;
    WF_PUSH(run->copies) = (wf_copy){index,
                                     buffer_for(source, wf_event_number(event, WF_KEY_BUFFER)),
                                     event->box,
                                     wf_event_text(event, WF_KEY_FROM),
                                     wf_event_text(event, WF_KEY_TO),
                                     wf_event_text(event, WF_KEY_FOR),
                                     wf_event_number(event, WF_KEY_EVICTED) > 0,
                                     0};
}

static void take_operation(const wf_source *source, const wf_event *event, bool has_run)
{
    wf_run *const run = source->run;
    /* A span whose planner record was dropped has no id. It gets one that is larger than any in
     * a file. */
    const double id = wf_event_number(event, WF_KEY_ID);
    const uint32_t index = operation_for(source, id >= 1 ? id : 0x1p47 + run->operations.count);
    wf_operation *const operation = &run->operations.at[index];
    const double start = time_in(event, WF_KEY_TS), end = start + time_in(event, WF_KEY_DUR);
    const bool is_first = operation->kind == WF_UNSEEN || (has_run && !operation->has_run);
    /* A time tiling has the id of its first launch, whose own empty span may be read first. */
    if (is_first || (has_run && operation->is_tiled)) {
        operation->is_tiled = is(source, event, WF_KEY_CAT, "tiled");
        operation->name = wf_event_text(event, WF_KEY_NAME);
        operation->category = wf_event_text(event, WF_KEY_CAT);
        operation->kind = (uint8_t)kind_of(wf_name(run, operation->category));
        operation->bytes = wf_event_number(event, WF_KEY_BYTES);
        operation->iterations = wf_event_number(event, WF_KEY_ITERATIONS);
        operation->chunk = count_in(event, WF_KEY_CHUNK);
        operation->chunks = count_in(event, WF_KEY_CHUNKS);
    }
    if (is_first) {
        operation->start = start;
        operation->end = end;
        if (!operation->is_planned)
            operation->submitted = start;
    }
    if (wf_event_has(event, WF_KEY_COST))
        operation->cost = 1 + wf_cost_for(source, wf_event_number(event, WF_KEY_COST));
    operation->failed |= wf_event_number(event, WF_KEY_FAILED) > 0;
    operation->skipped |= wf_event_number(event, WF_KEY_SKIPPED) > 0;
    if (has_run) {
        operation->has_run = true;
        operation->start = fmin(operation->start, start);
        operation->end = fmax(operation->end, end);
        WF_PUSH(run->spans) = (wf_run_span){start, end, row_of(source, event), index};
    }
    if (wf_event_has(event, WF_KEY_AT) && !operation->is_planned)
        take_plan(source, event, index);
}

static void take_activity(const wf_source *source, const wf_event *event)
{
    static const char *const categories[] = {[WF_WAIT] = "wait",
                                             [WF_STALL] = "stall",
                                             [WF_COMPILE] = "compile",
                                             [WF_ALLOCATE] = "allocate"};
    const double start = time_in(event, WF_KEY_TS);
    for (size_t kind = 0; kind < WF_COUNT(categories); kind++)
        if (is(source, event, WF_KEY_CAT, categories[kind]))
            WF_PUSH(source->run->activities) =
                (wf_activity){start,
                              start + time_in(event, WF_KEY_DUR),
                              row_of(source, event),
                              wf_event_text(event, WF_KEY_NAME),
                              operation_in(source, event),
                              0,
                              (uint8_t)kind,
                              is(source, event, WF_KEY_FROM, "cache")};
}

/* While a range is open it has no end, and its field `operation` holds the enclosing range. */
static void take_range(const wf_source *source, const wf_event *event, bool begins)
{
    wf_run *const run = source->run;
    const uint32_t index = row_of(source, event);
    wf_row *const row = &run->rows.at[index];
    const double time = time_in(event, WF_KEY_TS);
    if (begins) {
        WF_PUSH(run->ranges) = (wf_activity){time,
                                             INFINITY,
                                             index,
                                             wf_event_text(event, WF_KEY_NAME),
                                             row->open_range,
                                             row->range_depth++,
                                             WF_RANGE,
                                             false};
        row->open_range = run->ranges.count - 1;
    } else if (row->open_range != WF_NONE) {
        wf_activity *const range = &run->ranges.at[row->open_range];
        range->end = fmax(time, range->start);
        row->open_range = range->operation;
        row->range_depth--;
    }
}

static void take_instant(const wf_source *source, const wf_event *event)
{
    wf_run *const run = source->run;
    const double time = time_in(event, WF_KEY_TS), bytes = wf_event_number(event, WF_KEY_BYTES);
    if (is(source, event, WF_KEY_CAT, "message")) {
        WF_PUSH(run->message_ends) = (wf_message_end){time,
                                                      bytes,
                                                      wf_event_number(event, WF_KEY_SEQUENCE),
                                                      count_in(event, WF_KEY_PEER),
                                                      row_of(source, event),
                                                      operation_in(source, event),
                                                      source->process,
                                                      is(source, event, WF_KEY_NAME, "send")};
    } else if (is(source, event, WF_KEY_CAT, "rank")) {
        wf_process *const process = &run->processes.at[source->process];
        process->ranked_at = process->has_rank ? fmin(process->ranked_at, time) : time;
        process->rank = count_in(event, WF_KEY_RANK);
        process->has_rank = true;
    } else if (wf_event_text(event, WF_KEY_DEVICE)) {
        WF_PUSH(run->decisions) = (wf_run_decision){time,
                                                    bytes,
                                                    wf_event_number(event, WF_KEY_DIRTY_BYTES),
                                                    row_of(source, event),
                                                    wf_event_text(event, WF_KEY_NAME),
                                                    wf_event_text(event, WF_KEY_CAT),
                                                    wf_event_text(event, WF_KEY_DEVICE),
                                                    wf_event_text(event, WF_KEY_WHY)};
    }
}

bool wf_event_take(wf_source *source, const wf_event *event)
{
    const char phase = *wf_name(source->run, wf_event_text(event, WF_KEY_PH));
    const bool is_instant = phase == 'i' || phase == 'I';
    if (phase == 'M')
        return take_metadata(source, event);
    if ((phase == 'X' || is_instant) && wf_event_has(event, WF_KEY_ID))
        take_operation(source, event, phase == 'X');
    else if (phase == 'X')
        take_activity(source, event);
    else if (is_instant)
        take_instant(source, event);
    else if (phase == 'B' || phase == 'E')
        take_range(source, event, phase == 'B');
    else if (phase == 'C' && wf_event_has(event, WF_KEY_IN_USE))
        WF_PUSH(source->run->memory) =
            (wf_memory_sample){time_in(event, WF_KEY_TS), wf_event_number(event, WF_KEY_IN_USE),
                               wf_event_text(event, WF_KEY_NAME), source->process};
    return true;
}
