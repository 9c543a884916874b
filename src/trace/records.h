/* The binary records that the recording threads pass to the writer thread, and the state that
 * they share. */
#ifndef WF_TRACE_RECORDS_H
#define WF_TRACE_RECORDS_H

#include <string.h>
#include <weft/buffer.h>

#include "trace/stream.h"
#include "trace/trace.h"
#include "util/quick_clock.h"

enum { WF_LONGEST_NAME = 1024 }; /* in bytes; the rest is cut off */

/* Rows of workers and streams count from 1. */
enum { WF_FIRST_HELD_ROW = 9000, WF_HELD_ROWS = 64, WF_FIRST_THREAD_ROW = 10000 };

/* Further rows for holds are numbered after the rows of all threads. */
enum { WF_THREAD_ROWS = INT32_MAX / 2, WF_FIRST_EXTRA_ROW = WF_FIRST_THREAD_ROW + WF_THREAD_ROWS };

typedef enum {
    /* From the planner */
    WF_RECORD_BUFFER,
    WF_RECORD_RELEASE, /* only a head, with the buffer's index */
    WF_RECORD_NODE,
    WF_RECORD_MORE_PREDS, /* a wf_record_words with nodes */
    WF_RECORD_USES,       /* a wf_record_words; see below */
    WF_RECORD_COPY,
    WF_RECORD_COST,  /* a wf_record_words with no words, and with the cost as its number */
    WF_RECORD_SWEEP, /* only a head */

    /* From rows */
    WF_RECORD_SPAN,
    WF_RECORD_MARK,
} wf_record_type;

/* `head.number` is the buffer's index. */
typedef struct {
    wf_record_head head;
    weft_box shape;
    int64_t element_size;
    char name[];
} wf_record_buffer;

typedef enum {
    WF_TRACE_WORK, /* it will have a span */
    WF_TRACE_HOLD,
    WF_TRACE_JOIN,
    WF_TRACE_GROUP_JOIN, /* stands as the writer for a group of commutative updates */
    WF_TRACE_UNSEEN,     /* left out of the trace, as are the edges to and from it */
} wf_trace_role;

/* `head.detail` is the role, and `head.number` the count of `preds`. The name of a hold or a
 * join follows `preds`. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    int64_t time;
    uint64_t barrier, event;
    uint32_t row, submissions;
    uint32_t data_count;
    bool is_in_order;
    uint64_t preds[];
} wf_record_node;

/* `head.number` is the count of words. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    uint64_t words[];
} wf_record_words;

enum { WF_TRACE_COMMUTES = 4 }; /* in a mode, added to WEFT_UPDATE */
enum { WF_TRACE_USES_AT_ONCE = 16 };

/* A use is this word, followed by the intervals of its box. Rank 0 means the whole buffer, and
 * has no intervals. */
static inline uint64_t wf_use_word(uint32_t buffer, uint32_t rank, uint32_t mode)
{
    return (uint64_t)buffer << 16 | rank << 8 | mode;
}

/* `head.detail` says whether the copy is for an eviction, and `head.number` is the buffer's
 * index. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    weft_box box;
    const char *from, *to;
    char needed_by[];
} wf_record_copy;

typedef enum { WF_SPAN_RAN, WF_SPAN_SKIPPED, WF_SPAN_HELD } wf_span_outcome;

/* `head.detail` is the outcome, and `head.number` the row. The name comes after `follows`. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    int64_t start, end, bytes, iterations;
    const char *category;
    uint32_t chunk, chunks;
    uint32_t step, steps, follows_left_out, cost;
    uint16_t follow_count;
    bool failed;
    uint32_t follows[];
} wf_record_span;

/* Any other event, as JSON that stops inside its `args`. `head.number` is the row. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    char json[];
} wf_record_mark;

struct wf_trace_row {
    wf_trace_stream stream;
    uint64_t end; /* how far the writer's current pass reads; only the writer uses it */
    wf_trace *trace;
    wf_trace_row *next;
    uint32_t id;
};

typedef struct {
    uint64_t hash;
    uint32_t number;
} wf_known_cost;

typedef struct wf_trace_writer wf_trace_writer;

struct wf_trace {
    int64_t origin;
    uint64_t serial; /* never the same for two traces of a process */
    wf_trace_writer *writer;
    _Atomic(wf_trace_row *) rows; /* newest first */
    _Atomic uint32_t row_count;
    atomic_bool lacks_a_row;

    wf_trace_store store;
    wf_trace_stream plan;
    alignas(WF_CACHE_LINE) wf_quick_clock clock; /* used only by the planner */
    /* The time of the latest mark on a thread's row. It is set under `lock`. */
    _Atomic int64_t marked;
    wf_trace_row shared; /* for threads with no row of their own, under `lock` */
    alignas(WF_CACHE_LINE) wf_lock lock;
    uint32_t cost_count; /* this and the latest costs, by their hash, are under `lock` */
    wf_known_cost costs[1024];
};

/* In spans.c. Returns the row that shows the calling thread. */
uint32_t wf_trace_thread_row(const wf_trace *trace);

/* marks.c */
void wf_trace_name_row(wf_trace *trace, uint32_t id, const char *name);

/* NULL counts as empty. */
static inline size_t wf_name_length(const char *name)
{
    return name ? strnlen(name, WF_LONGEST_NAME) : 0;
}

static inline void wf_name_copy(char *to, const char *name, size_t length)
{
    if (length)
        memcpy(to, name, length);
    to[length] = '\0';
}

#endif
