/* Records which nodes have failed, and why. The records are kept apart from the nodes, so that
 * slots can be reused and events need no release. */
#ifndef WF_GRAPH_FAILURE_H
#define WF_GRAPH_FAILURE_H

#include "graph/refs.h"
#include "util/thread.h"

/* The reason for a failure. It lasts as long as the context. */
typedef struct wf_cause {
    struct wf_cause *next;
    weft_status status;
    int code;        /* what a task's body returned, or 0 */
    uint64_t serial; /* of the submission at fault */
    const char *message;
} wf_cause;

/* The earliest failure or refusal that has not been reported yet. A zeroed report has none. */
typedef struct {
    const wf_cause *cause;
    uint64_t serial;
} wf_report;

/* The nodes that used one slot within a span of 64 generations, and failed for the same cause. With
 * this grouping, a long loop whose nodes are all skipped takes about a byte for each node. */
typedef struct {
    wf_ref first;
    uint64_t generations; /* a bit for each generation that failed */
    const wf_cause *cause;
} wf_failure;

enum { WF_OVERFLOW_WORDS = 1024 };

/* This starts zeroed. All functions take its lock themselves, and may be called under any other
 * lock. */
typedef struct {
    atomic_bool any; /* also set when a queue is cancelled, and when the process exits */
    wf_lock lock;    /* also guards every wf_report */
    wf_failure *table;
    size_t count, capacity;
    wf_cause *causes;
    int64_t skipped_submissions;

    /* The nodes that failed or were skipped, except those where the cause is a cancellation. */
    _Atomic uint64_t real_count;
    _Atomic(const wf_cause *) latest_real;

    /* A Bloom filter of the failures for which the table had no memory. */
    bool has_overflow;
    uint64_t overflow[WF_OVERFLOW_WORDS];
} wf_failures;

void wf_failures_free(wf_failures *failures);

/* Makes a cause from a copy of the calling thread's message. It never returns NULL. */
const wf_cause *wf_cause_with_code(wf_failures *failures, weft_status status, int code,
                                   uint64_t serial);

static inline const wf_cause *wf_cause_make(wf_failures *failures, weft_status status,
                                            uint64_t serial)
{
    return wf_cause_with_code(failures, status, 0, serial);
}

/* Sets the thread's message from the cause, and returns its status. Returns WEFT_OK for NULL. */
weft_status wf_cause_to_message(const wf_cause *cause);

/* Records a failure. If the node has one already, it keeps the first. */
void wf_failures_add(wf_failures *failures, wf_ref ref, const wf_cause *cause,
                     bool skips_submission);
const wf_cause *wf_failures_look_up(wf_failures *failures, wf_ref ref);

/* A relaxed load is enough, because a node's failure is recorded before the node is seen to be
 * issued or finished. */
static inline bool wf_failures_any(wf_failures *failures)
{
    return WF_UNLIKELY(atomic_load_explicit(&failures->any, memory_order_relaxed));
}

static inline const wf_cause *wf_failure_of(wf_failures *failures, wf_ref ref)
{
    return wf_failures_any(failures) && ref ? wf_failures_look_up(failures, ref) : NULL;
}

void wf_report_add(wf_failures *failures, wf_report *report, wf_report failure);
wf_report wf_report_peek(wf_failures *failures, const wf_report *report);
wf_report wf_report_take(wf_failures *failures, wf_report *report);

#endif
