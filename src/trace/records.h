/* What the recording threads and the writer share. */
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

typedef enum {
    /* From the planner */
    WF_RECORD_BUFFER,
    WF_RECORD_RELEASE, /* a head, with the buffer's index */
    WF_RECORD_NODE,
    WF_RECORD_MORE_PREDS, /* a wf_record_words with nodes */
    WF_RECORD_USES,       /* a wf_record_words; see below */
    WF_RECORD_COPY,
    WF_RECORD_SWEEP, /* a head */

    /* From rows */
    WF_RECORD_SPAN,
    WF_RECORD_MARK,
} wf_record_type;

/* The head has the buffer's index. */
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
    WF_TRACE_GROUP_JOIN, /* it stands as the writer for commutative updates */
    WF_TRACE_UNSEEN,     /* nothing follows it, and it is left out */
} wf_trace_role;

/* The head has the role, and the count of `preds`. After those comes the name of a hold or join. */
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

/* The head has the count of words. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    uint64_t words[];
} wf_record_words;

enum { WF_TRACE_COMMUTES = 4 }; /* in a mode, added to WEFT_UPDATE */
enum { WF_TRACE_USES_AT_ONCE = 16 };

/* A use is this word and then, unless the rank is 0 for a whole buffer, the intervals of a box. */
static inline uint64_t wf_use_word(uint32_t buffer, uint32_t rank, uint32_t mode)
{
    return (uint64_t)buffer << 16 | rank << 8 | mode;
}

/* The head has whether it is for an eviction, and the buffer's index. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    weft_box box;
    const char *from, *to;
    char needed_by[];
} wf_record_copy;

typedef enum { WF_SPAN_RAN, WF_SPAN_PASSED, WF_SPAN_HELD } wf_span_outcome;

/* The head has the outcome, and the row. After the steps that it follows comes the name. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    int64_t start, end, bytes, iterations;
    const char *category;
    uint32_t chunk, chunks;
    uint32_t step, steps, follows_left_out;
    uint16_t follow_count;
    bool failed;
    uint32_t follows[];
} wf_record_span;

/* Any other event, as JSON that stops inside its `args`. The head has the row. */
typedef struct {
    wf_record_head head;
    uint64_t node;
    char json[];
} wf_record_mark;

struct wf_trace_row {
    wf_trace_stream stream;
    uint64_t end; /* the writer's: how far this pass reads */
    wf_trace *trace;
    wf_trace_row *next;
    uint32_t id;
};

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
    alignas(WF_CACHE_LINE) wf_quick_clock clock; /* the planner's */
    _Atomic int64_t marked; /* the time of the latest mark of a thread's; set under `lock` */
    wf_trace_row shared;    /* for threads with no row of their own, under `lock` */
    alignas(WF_CACHE_LINE) wf_lock lock;
};

/* spans.c. The row that shows the calling thread. */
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
