/* run/ holds a run as its traces describe it, and prepares it for analysis. It calls only util/
 * and the tool's helpers for tables and text.
 *
 * Times are in nanoseconds, and names are indices into `names`. Sizes and times are doubles, so
 * that no file can make a sum overflow. */
#ifndef WF_TOOLS_TRACE_RUN_RUN_H
#define WF_TOOLS_TRACE_RUN_RUN_H

#include <stdio.h>

#include "tools/trace/run/costs.h"

enum { WF_NEWEST_FORMAT = 1, WF_DEEPEST_NESTING = 64, WF_MAX_FILES = 65535, WF_MAX_BOUNDS = 12 };

/* Name 0 is empty, and box 0 stands for a whole buffer. */
enum { WF_NO_NAME = 0, WF_WHOLE = 0 };

typedef enum {
    WF_UNSEEN, /* only mentioned by an incomplete trace, or outside the excerpt */
    WF_JOIN,
    WF_TASK,
    WF_KERNEL, /* and all other computing */
    WF_UPKEEP, /* zeroing, pinning, and copies within a device */
    WF_TRANSFER,
    WF_HOLD,
} wf_kind;

/* page/model.js repeats these numbers. */
typedef enum {
    WF_RAW,
    WF_WAR,
    WF_WAW,
    WF_BY_COPY,
    WF_BY_QUEUE,
    WF_BY_EVENT,
    WF_BY_MEMORY,
    WF_BY_REPLAY,
    WF_BY_GATE,
    WF_BY_JOIN,
    WF_BY_MESSAGE,
} wf_cause;

enum { WF_READS = 1, WF_WRITES = 2 };

typedef struct {
    uint32_t from;
    uint32_t buffer; /* WF_NONE unless the cause is a hazard */
    uint32_t box;    /* for a message, its index in `messages` */
    uint8_t cause;
} wf_link;

typedef struct {
    uint32_t buffer, box;
    uint8_t mode;
} wf_run_use;

/* After wf_run_prepare, a join starts and ends at the time when it could finish. A receive
 * starts no earlier than its message was sent, and a send ends at that time. */
typedef struct {
    double submitted, start, end;
    double bytes, iterations;
    uint32_t name, category;
    uint32_t first_link, link_count, first_use, use_count;
    /* `by` is the submitter's row. `first_span` is WF_NONE if the operation has no span. */
    uint32_t by, first_span;
    uint32_t copy; /* in `copies`, or WF_NONE */
    uint32_t chunk, chunks, tasks;
    uint32_t place; /* in `order` */
    uint32_t cost;  /* 1 plus its index in `costs`, or 0 */
    float cut_off;  /* the fraction of its time that lies outside the excerpt */
    uint16_t process;
    uint8_t kind;
    bool is_planned : 1, has_run : 1, failed : 1, skipped : 1, is_critical : 1;
    bool is_tiled : 1; /* another operation, which is a time tiling, has done its work */
} wf_operation;

typedef struct {
    uint32_t operation, buffer, box;
    uint32_t from, to, needed_by;
    bool is_eviction;
    double exposed; /* the part of its time during which nothing computed */
} wf_copy;

typedef struct {
    double start, end;
    uint32_t row, operation;
} wf_run_span;

typedef enum {
    WF_WAIT,
    WF_STALL,
    WF_COMPILE,
    WF_ALLOCATE,
    WF_ACCESS, /* the copying of a get or put, which its hold shows too */
    WF_RANGE,
} wf_activity_kind;

/* What a thread did besides running operations. */
typedef struct {
    double start, end;
    uint32_t row, name;
    uint32_t operation; /* that it waited for, or WF_NONE */
    uint32_t depth;     /* of a range */
    uint8_t kind;
    bool was_cached;
} wf_activity;

typedef struct {
    double time, bytes, dirty_bytes;
    uint32_t row, name, category, device, why;
} wf_run_decision;

typedef struct {
    double time, bytes;
    uint32_t device;
    uint16_t process;
} wf_memory_sample;

/* One end of a message. Matching pairs two ends into a wf_message. */
typedef struct {
    double time, bytes, sequence;
    uint32_t peer, row, operation;
    uint16_t process;
    bool is_sent;
} wf_message_end;

typedef struct {
    wf_message_end sent, received;
} wf_message;

/* In the order in which they are shown. */
typedef enum {
    WF_THREAD_ROW,
    WF_PLANNER_ROW,
    WF_WORKER_ROW,
    WF_SERIAL_ROW,
    WF_UP_ROW,
    WF_COMPUTE_ROW,
    WF_DOWN_ROW,
    WF_SMALL_ROW,
    WF_HELD_ROW,
} wf_role;

typedef struct {
    double tid;
    uint32_t name, device;
    uint32_t first_span, span_count, first_activity, activity_count;
    uint32_t open_range, range_depth; /* used only while the file is read */
    uint16_t process;
    uint8_t role;
    bool is_staged;
} wf_row;

typedef struct {
    uint32_t name, shape;
    double element_size;
} wf_run_buffer;

typedef struct {
    const char *path;
    uint32_t program, rank, main_row;
    bool has_rank, is_complete;
    double opened;    /* calendar time */
    double ranked_at; /* when it was given its rank */
    double dropped_records, dropped_dependencies;
} wf_process;

/* A zeroed run is empty. */
typedef struct {
    wf_pool names, boxes;
    wf_index operation_index, row_index, buffer_index; /* by wf_key() */
    WF_ARRAY(wf_process) processes;
    WF_ARRAY(wf_operation) operations;
    WF_ARRAY(wf_link) links;
    WF_ARRAY(wf_run_use) uses;
    WF_ARRAY(wf_copy) copies;
    WF_ARRAY(wf_run_span) spans;      /* once prepared, sorted by row and then by start */
    WF_ARRAY(wf_activity) activities; /* sorted in the same way */
    WF_ARRAY(wf_activity) ranges;
    WF_ARRAY(wf_run_decision) decisions;
    WF_ARRAY(wf_memory_sample) memory;
    WF_ARRAY(wf_message_end) message_ends;
    WF_ARRAY(wf_row) rows;
    WF_ARRAY(wf_run_buffer) buffers;
    wf_run_costs costs;

    /* Set by wf_run_prepare, which makes the first work start at 0. */
    WF_ARRAY(wf_message) messages;
    WF_ARRAY(wf_message_end) unmatched; /* whose other ends are in none of the files */
    WF_ARRAY(uint32_t) order;           /* the operations in topological order */
    WF_ARRAY(uint32_t) shown_rows;      /* in order */
    double makespan;
    char error[512];
} wf_run;

enum { WF_ID_BITS = 48 };

static inline uint64_t wf_key(uint16_t process, double id)
{
    return (uint64_t)process << WF_ID_BITS | ((uint64_t)id & ((UINT64_C(1) << WF_ID_BITS) - 1));
}

/* Returns the operation's id in its own file. */
static inline uint64_t wf_id_of(const wf_run *run, const wf_operation *operation)
{
    return run->operation_index.keys.at[operation - run->operations.at] &
           ((UINT64_C(1) << WF_ID_BITS) - 1);
}

static inline const char *wf_name(const wf_run *run, uint32_t name)
{
    return run->names.items.at[name].bytes;
}

static inline double wf_length(const wf_operation *operation)
{
    return operation->end - operation->start;
}

static inline bool wf_computes(const wf_operation *operation)
{
    return operation->kind == WF_TASK || operation->kind == WF_KERNEL;
}

static inline const wf_row *wf_row_of(const wf_run *run, const wf_operation *operation)
{
    return &run->rows.at[run->spans.at[operation->first_span].row];
}

/* Returns when the operation's bar starts. For a receive, that may be earlier than its `start`. */
static inline double wf_taken_up_at(const wf_run *run, const wf_operation *operation)
{
    return operation->has_run ? run->spans.at[operation->first_span].start : operation->start;
}

/* Returns when the operation let its successors start. For a send, that is later than its `end`. */
static inline double wf_released_at(const wf_run *run, const wf_operation *operation)
{
    return operation->kind == WF_HOLD && operation->has_run
               ? run->spans.at[operation->first_span].end
               : operation->end;
}

static inline double wf_link_opens_at(const wf_run *run, const wf_link *link)
{
    const wf_operation *const from = &run->operations.at[link->from];
    return link->cause == WF_BY_MESSAGE ? from->end : wf_released_at(run, from);
}

#define WF_EACH_LINK(link, run, operation)                                                         \
    for (const wf_link *link = (operation)->link_count ? &(run)->links.at[(operation)->first_link] \
                                                       : NULL;                                     \
         link && link < (run)->links.at + (operation)->first_link + (operation)->link_count;       \
         link++)

#define WF_EACH_USE(use, run, operation)                                                           \
    for (const wf_run_use *use = (operation)->use_count ? &(run)->uses.at[(operation)->first_use]  \
                                                        : NULL;                                    \
         use && use < (run)->uses.at + (operation)->first_use + (operation)->use_count; use++)

/* ---- read/reader.c. Adds one process. If it returns false, `error` says why, and the run can
 * only be freed. */
bool wf_run_read(wf_run *run, FILE *file, const char *path);

/* The part of a run to look at: between two times, or during the last range of a name. */
typedef struct {
    double from, to;
    const char *range; /* may be NULL */
} wf_excerpt;

/* ---- prepare.c. Call it once, after all files are read. `excerpt` is NULL for the whole run.
 * It fails in the same way as wf_run_read. */
bool wf_run_prepare(wf_run *run, const wf_excerpt *excerpt);

/* ---- clock.c, for prepare.c. Puts all processes on one clock, which starts with the first
 * work. */
bool wf_run_set_the_clock(wf_run *run, const wf_excerpt *excerpt);

/* ---- ranks.c, for prepare.c and clock.c */
bool wf_run_check_ranks(wf_run *run);
void wf_run_match_messages(wf_run *run);

/* Returns what to add to each process's times to get one clock. The caller frees the array. */
double *wf_run_clock_shifts(const wf_run *run);
void wf_run_link_messages(wf_run *run);

/* ---- run.c */
void wf_run_free(wf_run *run);
WF_PRINTF(2, 3) bool wf_run_refuse(wf_run *run, const char *format, ...);

/* Bytes that are not UTF-8 become U+FFFD. */
uint32_t wf_name_add(wf_run *run, const char *text, size_t length);

/* A box's lower and upper bounds in turn. `box` may be WF_WHOLE. */
typedef struct {
    uint32_t count;
    double at[WF_MAX_BOUNDS];
} wf_bounds;

wf_bounds wf_bounds_of(const wf_run *run, uint32_t buffer, uint32_t box);
double wf_bounds_volume(const wf_bounds *bounds);

/* Returns the bytes that the operation reads plus those that it writes. For a copy, it returns
 * the bytes moved. */
double wf_bytes_touched(const wf_run *run, const wf_operation *operation);

#endif
