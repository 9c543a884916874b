/* read/ parses trace files and adds their events to a run. It calls zlib, json-c and run/.
 *
 *   input.c   gives the text of a file, decompressed and without padding
 *   reader.c  finds where each event ends, and has json-c parse it
 *   fields.c  collects the keys of the event
 *   event.c   adds the event to the run
 *   costs.c   does that for the events about what the compiler knew
 *
 * This header describes one event of a file, whatever the order of its keys. */
#ifndef WF_TOOLS_TRACE_READ_EVENT_H
#define WF_TOOLS_TRACE_READ_EVENT_H

#include "tools/trace/run/run.h"

/* The keys that mean something: those of an event, and those of its `args`. */
/* clang-format off */
#define WF_EVENT_KEYS(X) \
    X(TID, "tid") X(PH, "ph") X(TS, "ts") X(DUR, "dur") X(CAT, "cat") X(NAME, "name") \
    X(ARGS, "args")
#define WF_ARGS_KEYS(X) \
    X(ID, "id") X(AT, "at") X(USES, "uses") X(AFTER, "after") X(BY, "by") X(TASKS, "tasks") \
    X(BYTES, "bytes") X(ITERATIONS, "iterations") X(COST, "cost") \
    X(CHUNK, "chunk") X(CHUNKS, "chunks") \
    X(BUFFER, "buffer") X(BOX, "box") X(FROM, "from") X(TO, "to") X(FOR, "for") \
    X(EVICTED, "evicted") X(FAILED, "failed") X(SKIPPED, "skipped") X(OP, "op") \
    X(OWN_NAME, "name") X(ELEMENT, "element") X(DEVICE, "device") X(WHY, "why") \
    X(DIRTY_BYTES, "dirty_bytes") X(IN_USE, "bytes in use") X(PEER, "peer") \
    X(SEQUENCE, "sequence") X(RANK, "rank") X(VERSION, "version") X(OPENED, "opened") \
    X(MAIN, "main") X(DROPPED_RECORDS, "dropped_records") \
    X(DROPPED_DEPENDENCIES, "dropped_dependencies")
/* clang-format on */

#define WF_KEY_CONSTANT(constant, text) WF_KEY_##constant,
typedef enum {
    WF_EVENT_KEYS(WF_KEY_CONSTANT) WF_ARGS_KEYS(WF_KEY_CONSTANT) WF_KEY_COUNT
} wf_event_key;

/* An item of `uses` or `after`: [number, "word", number, [box]]. The later fields may be
 * missing. */
typedef struct {
    double numbers[2];
    uint32_t number_count, box;
    char word[8];
} wf_event_item;

typedef WF_ARRAY(wf_event_item) wf_event_items;

typedef struct {
    uint64_t has_number, has_text; /* a bit for each key; true counts as 1 */
    double numbers[WF_KEY_COUNT];  /* from 0 to 2^53 */
    uint32_t texts[WF_KEY_COUNT];
    uint32_t box;
    wf_event_items uses, after;
    struct json_object *args; /* NULL if it has none */
} wf_event;

static inline bool wf_event_has(const wf_event *event, wf_event_key key)
{
    return event->has_number >> key & 1;
}

static inline double wf_event_number(const wf_event *event, wf_event_key key)
{
    return wf_event_has(event, key) ? event->numbers[key] : 0;
}

static inline uint32_t wf_event_text(const wf_event *event, wf_event_key key)
{
    return event->has_text >> key & 1 ? event->texts[key] : WF_NO_NAME;
}

/* What reading has found out about one file. */
typedef struct {
    wf_run *run;
    uint16_t process;
    bool has_header, has_end;
} wf_source;

/* Adds the event to the run. Returns false after wf_run_refuse. */
bool wf_event_take(wf_source *source, const wf_event *event);

/* In costs.c. The first ignores metadata of other kinds. `operation` is the one that the event
 * names, or WF_NONE. The second returns the index of the cost that has this number in the file. */
void wf_costs_take(const wf_source *source, const wf_event *event, uint32_t operation);
uint32_t wf_cost_for(const wf_source *source, double number);

#endif
