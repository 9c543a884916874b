/* What the files of the writer's thread share. */
#ifndef WF_TRACE_WRITER_H
#define WF_TRACE_WRITER_H

#include "trace/file.h"
#include "trace/hazards.h"
#include "trace/json.h"
#include "trace/records.h"

enum { WF_TRACE_VERSION = 1 };

typedef struct {
    int64_t from;
    wf_traced_buffer *buffer; /* held; NULL unless the cause is a hazard */
    uint32_t box;             /* in its entry's `boxes`, from 1; 0 for the whole buffer */
    uint8_t cause;
} wf_dependency;

/* A list that keeps its room from one node to the next, unless that is large. */
#define WF_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, room;                                                                      \
    }

/* Who had a slot. */
typedef struct {
    uint64_t node;
    int64_t id;
    bool is_copy, is_join;
} wf_tenant;

/* A slot's latest node, until its event is written. */
typedef struct {
    wf_tenant now, before;
    int64_t time;
    int64_t before_steps; /* the id of the join that its steps follow, or 0 */
    uint64_t barrier, event;
    uint32_t row, submissions;
    uint32_t data_count; /* of the edges yet to be added */
    uint8_t role;
    bool is_in_order, is_pending;
    WF_LIST(wf_dependency) after; /* first the planner's edges, and then the hazards */
    uint32_t edge_count;
    WF_LIST(weft_box) boxes;
    WF_LIST(char) facts; /* JSON: its uses without the last bracket, or what a copy is */
    char *name;          /* of a hold or a join */
} wf_entry;

/* Where an operation ended, for arrows to start at. */
typedef struct {
    int64_t id, time;
    uint32_t row;
} wf_anchor;

/* An arrow that waits for its source's anchor. */
typedef struct {
    wf_dependency dependency;
    weft_box box;
    wf_anchor target;
    int32_t tries;
} wf_arrow;

/* The JSON for a category and a short name that an operation had lately. */
typedef struct {
    const char *category;
    char name[32];
    char json[80];
    uint32_t length;
} wf_label;

enum { WF_ANCHORS = 1 << 15, WF_KNOWN_THREADS = 64, WF_LABELS = 32 };

struct wf_trace_writer {
    wf_trace *trace;
    pthread_t thread;
    _Atomic uint32_t stopping;   /* a futex */
    _Atomic uint64_t stalled_at; /* the file's `emptied`, plus 1, when a wait for room gave up */
    uint32_t main_row;

    WF_LIST(wf_entry) entries;           /* by slot */
    WF_LIST(wf_traced_buffer *) buffers; /* by index */
    uint64_t latest;                     /* node */
    int64_t operations, buffer_count, arrow_count, unwritten;
    wf_hazards hazards;

    WF_LIST(int64_t) sorted; /* scratch */
    WF_LIST(wf_arrow) arrows;
    int64_t held_until[WF_HELD_ROWS];
    uint32_t known_threads[WF_KNOWN_THREADS];
    wf_label labels[WF_LABELS];    /* by the first byte of the name */
    wf_anchor anchors[WF_ANCHORS]; /* by id */
    wf_trace_file file;
};

/* ---- entries.c */

/* Whether the list has room for `more`. New room is zeroed. */
#define wf_list_reserve(list, more)                                                                \
    ((size_t)(list)->count + (size_t)(more) <= (list)->room ||                                     \
     wf_list_grow(&(list)->items, &(list)->room, (size_t)(list)->count + (size_t)(more),           \
                  sizeof((list)->items[0]))) /* NOLINT(bugprone-sizeof-expression) */
bool wf_list_grow(void *items, uint32_t *room, size_t wanted, size_t item_size);

/* NULL unless the slot's latest node is this one. */
static inline wf_entry *wf_entry_of(const wf_trace_writer *writer, uint64_t node)
{
    const uint64_t slot = node & ((UINT64_C(1) << WF_TRACE_SLOT_BITS) - 1);
    return node && slot < writer->entries.room && writer->entries.items[slot].now.node == node
               ? &writer->entries.items[slot]
               : NULL;
}

static inline wf_traced_buffer *wf_buffer_at(const wf_trace_writer *writer, uint64_t index)
{
    return index < writer->buffers.room ? writer->buffers.items[index] : NULL;
}

/* NULL for a node that is yet to come, or long gone. */
const wf_tenant *wf_tenant_of(const wf_trace_writer *writer, uint64_t node);
bool wf_node_is_to_come(const wf_trace_writer *writer, uint64_t node);

/* Any of the planner's records but a sweep. */
void wf_entries_take(wf_trace_writer *writer, const wf_record_head *record);

void wf_entry_clear(wf_entry *entry);

/* Writes those that are left. */
void wf_entries_close(wf_trace_writer *writer);

/* ---- edges.c */

void wf_entry_add_edges(wf_trace_writer *writer, wf_entry *entry, const uint64_t *preds,
                        size_t count);

/* Leaves in `after` the edges that no hazard explains, and the hazards. */
void wf_entry_settle(wf_trace_writer *writer, wf_entry *entry);

/* ---- uses.c */

void wf_take_uses(wf_trace_writer *writer, const wf_record_words *record);
void wf_take_copy(wf_trace_writer *writer, const wf_record_copy *record);

/* ---- events.c */

void wf_write_start(wf_trace_writer *writer);
void wf_write_end(wf_trace_writer *writer);
void wf_write_buffer(wf_trace_writer *writer, int64_t id, const wf_record_buffer *record);
void wf_write_mark(wf_trace_writer *writer, const wf_record_mark *mark);

/* `number` follows the name, unless it is negative. */
void wf_write_row_name(wf_trace_writer *writer, uint32_t row, const char *name, int64_t number);

/* Names the row, if it is of a thread that is new. */
void wf_know_thread(wf_trace_writer *writer, uint32_t row);

/* Starts an event of the row, up to its next key. */
WF_INLINE char *wf_event_begin(wf_trace_writer *writer, uint32_t row)
{
    char *const at = wf_json_number(wf_json_raw(writer->file.at, ",\n{\"pid\":1,\"tid\":"), row);
    return wf_json_raw(at, ",");
}

static inline void wf_event_end(wf_trace_writer *writer, char *at)
{
    wf_file_advance(&writer->file, wf_json_raw(at, "}}"));
}

/* ---- operations.c */

void wf_write_span(wf_trace_writer *writer, const wf_record_span *span);

/* For a pending node that will have no span. */
void wf_write_join(wf_trace_writer *writer, wf_entry *entry);

/* ---- arrows.c */

void wf_arrows_draw(wf_trace_writer *writer, const wf_entry *entry, wf_anchor start, int64_t end);
void wf_arrows_retry(wf_trace_writer *writer, bool is_last_try);

#endif
