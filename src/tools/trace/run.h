/* A run as its traces tell it. Times are nanoseconds, and names are places in `names`. Sizes and
 * times are doubles, so that no file can make a sum overflow. */
#ifndef WF_TOOLS_TRACE_RUN_H
#define WF_TOOLS_TRACE_RUN_H

#include <stdio.h>

#include "tools/trace/tables.h"

enum { WF_NEWEST_FORMAT = 1, WF_DEEPEST_NESTING = 64, WF_MOST_FILES = 65535, WF_MOST_BOUNDS = 12 };

/* Name 0 is empty, and box 0 stands for a whole buffer. */
enum { WF_NO_NAME = 0, WF_WHOLE = 0 };

typedef enum {
    WF_UNSEEN, /* only mentioned, in a trace that is incomplete; or outside the excerpt */
    WF_JOIN,
    WF_TASK,
    WF_KERNEL, /* and all other computing */
    WF_UPKEEP, /* zeroing, pinning, and copies within a device */
    WF_TRANSFER,
    WF_HOLD,
} wf_kind;

/* The page knows these by their numbers. */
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
    uint32_t box;    /* of a message: the message */
    uint8_t cause;
} wf_link;

typedef struct {
    uint32_t buffer, box;
    uint8_t mode;
} wf_touch;

/* After wf_run_settle, a join starts and ends when it could finish, a receive starts no earlier
 * than its message was sent, and a send ends then. */
typedef struct {
    double submitted, start, end;
    double bytes, iterations;
    uint32_t name, category;
    uint32_t first_link, link_count, first_touch, touch_count;
    uint32_t by, first_span; /* the submitter's row; WF_NONE if it has no span */
    uint32_t copy;           /* in `copies`, or WF_NONE */
    uint32_t chunk, chunks, tasks;
    uint32_t place; /* in `order` */
    uint16_t process;
    uint8_t kind;
    bool is_planned : 1, has_run : 1, failed : 1, skipped : 1, is_critical : 1;
} wf_operation;

typedef struct {
    uint32_t operation, buffer, box;
    uint32_t from, to, needed_by;
    bool is_eviction;
    double exposed; /* the time for which nothing computed meanwhile */
} wf_copy;

typedef struct {
    double start, end;
    uint32_t row, operation;
} wf_stretch;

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
} wf_verdict;

typedef struct {
    double time, bytes;
    uint32_t device;
    uint16_t process;
} wf_memory_sample;

/* One end of a message, and after matching both. */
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
    uint32_t open_range, range_depth; /* while it is read */
    uint16_t process;
    uint8_t role;
    bool is_staged;
} wf_row;

typedef struct {
    uint32_t name, shape;
    double element_size;
} wf_traced;

typedef struct {
    const char *path;
    uint32_t program, rank, main_row;
    bool has_rank, is_complete;
    double opened;    /* by the calendar */
    double ranked_at; /* when it was given its rank */
    double dropped_records, dropped_dependencies;
} wf_process;

/* Zero is empty. */
typedef struct {
    wf_pool names, boxes;
    wf_index operation_index, row_index, buffer_index; /* by wf_key() */
    WF_ARRAY(wf_process) processes;
    WF_ARRAY(wf_operation) operations;
    WF_ARRAY(wf_link) links;
    WF_ARRAY(wf_touch) touches;
    WF_ARRAY(wf_copy) copies;
    WF_ARRAY(wf_stretch) spans;       /* settled: by row, then start */
    WF_ARRAY(wf_activity) activities; /* likewise */
    WF_ARRAY(wf_activity) ranges;
    WF_ARRAY(wf_verdict) verdicts;
    WF_ARRAY(wf_memory_sample) memory;
    WF_ARRAY(wf_message_end) message_ends;
    WF_ARRAY(wf_row) rows;
    WF_ARRAY(wf_traced) buffers;

    /* Set by wf_run_settle, which makes the first work start at 0. */
    WF_ARRAY(wf_message) messages;
    WF_ARRAY(uint32_t) order;      /* of the operations, each after those that it follows */
    WF_ARRAY(uint32_t) shown_rows; /* in order */
    double makespan;
    uint32_t unmatched_messages;
    char error[512];
} wf_run;

enum { WF_ID_BITS = 48 };

static inline uint64_t wf_key(uint16_t process, double id)
{
    return (uint64_t)process << WF_ID_BITS | ((uint64_t)id & ((UINT64_C(1) << WF_ID_BITS) - 1));
}

/* Its number in its own file. */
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

/* When the operation let others go on, which for a send is later than its `end`. */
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

#define WF_EACH_TOUCH(touch, run, operation)                                                       \
    for (const wf_touch *touch =                                                                   \
             (operation)->touch_count ? &(run)->touches.at[(operation)->first_touch] : NULL;       \
         touch && touch < (run)->touches.at + (operation)->first_touch + (operation)->touch_count; \
         touch++)

/* ---- reader.c. Adds a process. After false, `error` says why, and the run can only be freed. */
bool wf_run_read(wf_run *run, FILE *file, const char *path);

/* The part of a run to look at: between two times, or during the last range of a name. */
typedef struct {
    double from, to;
    const char *range; /* may be NULL */
} wf_excerpt;

/* ---- settle.c. Once, after all files. `excerpt` is NULL for all. Fails as reading does. */
bool wf_run_settle(wf_run *run, const wf_excerpt *excerpt);

/* ---- clock.c, for settle.c. Puts all on one clock, which starts with the first work. */
bool wf_run_set_the_clock(wf_run *run, const wf_excerpt *excerpt);

/* ---- ranks.c, for those two */
bool wf_run_check_ranks(wf_run *run);
void wf_run_match_messages(wf_run *run);

/* What to add to each process's times, for one clock. The caller frees it. */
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
    double at[WF_MOST_BOUNDS];
} wf_bounds;

wf_bounds wf_bounds_of(const wf_run *run, uint32_t buffer, uint32_t box);
double wf_bounds_volume(const wf_bounds *bounds);

/* What it reads and what it writes; for a copy, what it moves. */
double wf_bytes_touched(const wf_run *run, const wf_operation *operation);

#endif
