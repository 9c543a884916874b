/* The state of the writer thread, and the functions of the files that run on it. Only that
 * thread uses them, so they need no lock. */
#ifndef WF_TRACE_WRITER_H
#define WF_TRACE_WRITER_H

#include "trace/file.h"
#include "trace/hazards.h"
#include "trace/json.h"
#include "trace/records.h"

enum { WF_TRACE_VERSION = 1 };

typedef struct {
    int64_t from;             /* negated for a join that wf_write_hazard_join made */
    wf_traced_buffer *buffer; /* holds a reference; NULL unless the cause is a hazard */
    /* An index into its entry's `boxes`, from 1. It is 0 for the whole buffer. */
    uint32_t box;
    uint8_t cause;
} wf_dependency;

/* A growable list. An entry's lists keep their memory from one node to the next, unless they are
 * large. */
#define WF_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, room;                                                                      \
    }

/* A node that has or had a slot, with its id in the trace. */
typedef struct {
    uint64_t node;
    int64_t id;
    bool is_copy, is_join;
} wf_slot_owner;

/* What is known about a slot's latest node, which is pending until its event is written. */
typedef struct {
    wf_slot_owner now, before;
    int64_t time;
    int64_t before_steps; /* the id of the join that its steps follow, or 0 */
    uint64_t barrier, event;
    uint32_t row, submissions, cost;
    uint32_t data_count; /* how many of the edges yet to be added are data edges */
    uint8_t role;
    bool is_in_order, is_pending;
    WF_LIST(wf_dependency) after; /* first the planner's edges, and then the hazards */
    uint32_t edge_count;
    WF_LIST(weft_box) boxes;
    /* JSON: the node's uses without the last bracket, or the description of a copy. */
    WF_LIST(char) facts;
    char *name; /* of a hold or a join */
} wf_entry;

/* The point at which an operation ended. Arrows start there. */
typedef struct {
    int64_t id, time;
    uint32_t row;
} wf_anchor;

/* An arrow that waits until its source has an anchor. */
typedef struct {
    wf_dependency dependency;
    weft_box box;
    wf_anchor target;
    int32_t tries;
} wf_arrow;

/* The cached JSON for the category and short name of a recent operation. */
typedef struct {
    const char *category;
    char name[32];
    char json[80];
    uint32_t length;
} wf_label;

/* The extra rows form a ring, in the order in which they were last used. */
typedef struct {
    int64_t held_until;
    uint32_t next;
} wf_extra_row;

/* This is more than the largest number of workers and streams. */
enum { WF_OPERATION_ROWS = 1 << 13 };

enum { WF_ANCHORS = 1 << 15, WF_KNOWN_THREADS = 64, WF_LABELS = 32 };

struct wf_trace_writer {
    wf_trace *trace;
    pthread_t thread;
    _Atomic uint32_t stopping; /* a futex */
    /* The file's `emptied` plus 1, at the time when a wait for room gave up. */
    _Atomic uint64_t stalled_at;
    uint32_t main_row;

    WF_LIST(wf_entry) entries;           /* by slot */
    WF_LIST(wf_traced_buffer *) buffers; /* by index */
    uint64_t latest;                     /* the latest node */
    int64_t operations, buffer_count, arrow_count, unwritten;
    wf_hazards hazards;

    WF_LIST(int64_t) sorted; /* scratch */
    WF_LIST(wf_arrow) arrows;
    int64_t held_until[WF_HELD_ROWS];
    WF_LIST(wf_extra_row) extra_rows; /* for holds that fit on none of the usual rows */
    uint32_t latest_extra_row;
    int64_t row_ends[WF_OPERATION_ROWS]; /* of the rows of workers and streams */
    uint32_t known_threads[WF_KNOWN_THREADS];
    wf_label labels[WF_LABELS];    /* by the first byte of the name */
    wf_anchor anchors[WF_ANCHORS]; /* by id */
    wf_trace_file file;
};

/* ---- entries.c */

/* Makes room for `more` items, and returns false if memory runs out. New room is zeroed. */
#define wf_list_reserve(list, more)                                                                \
    ((size_t)(list)->count + (size_t)(more) <= (list)->room ||                                     \
     wf_list_grow(&(list)->items, &(list)->room, (size_t)(list)->count + (size_t)(more),           \
                  sizeof((list)->items[0]))) /* NOLINT(bugprone-sizeof-expression) */
bool wf_list_grow(void *items, uint32_t *room, size_t wanted, size_t item_size);

/* Returns NULL unless this node is the latest in its slot. */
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

/* Returns NULL for a node that has not been read yet, or whose slot has been reused twice. */
const wf_slot_owner *wf_slot_owner_of(const wf_trace_writer *writer, uint64_t node);
bool wf_node_is_to_come(const wf_trace_writer *writer, uint64_t node);

/* Handles any of the planner's records except a sweep. */
void wf_entries_take(wf_trace_writer *writer, const wf_record_head *record);

void wf_entry_clear(wf_entry *entry);

/* Writes the nodes that are still pending, and frees the tables. */
void wf_entries_close(wf_trace_writer *writer);

/* ---- edges.c */

void wf_entry_add_edges(wf_trace_writer *writer, wf_entry *entry, const uint64_t *preds,
                        size_t count);

/* Leaves in `after` only the hazards, and the edges that no hazard explains. */
void wf_entry_prune_edges(wf_trace_writer *writer, wf_entry *entry);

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

/* Writes the row's name, if it is the row of a new thread. */
void wf_name_thread_row(wf_trace_writer *writer, uint32_t row);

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

/* Writes a join that is not a node of the planner. It gets the time and the row of the operation
 * that first needs it. Returns its id, negated. */
int64_t wf_write_hazard_join(wf_trace_writer *writer, const wf_entry *needed_by, const char *name,
                             const uint64_t *ids, uint32_t count);

/* ---- rows.c */

/* Returns the row on which a hold fits. Holds come in the order of their ends. */
uint32_t wf_row_for_hold(wf_trace_writer *writer, int64_t start, int64_t end);

/* Moves the times of an operation so that it starts no earlier than the one before it on its row
 * has ended. A device's clock is converted to the host's, and so may seem to go back a little. */
WF_INLINE void wf_row_place(wf_trace_writer *writer, uint32_t row, int64_t *start, int64_t *end)
{
    int64_t *const latest = &writer->row_ends[row % WF_OPERATION_ROWS];
    *start = wf_max(*start, *latest);
    *end = *latest = wf_max(*end, *start);
}

/* ---- arrows.c */

void wf_arrows_draw(wf_trace_writer *writer, const wf_entry *entry, wf_anchor start, int64_t end);
void wf_arrows_retry(wf_trace_writer *writer, bool is_last_try);

#endif
