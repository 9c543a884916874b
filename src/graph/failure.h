/* Which nodes failed and why, kept apart so that nodes can be reused and events need no release. */
#ifndef WF_GRAPH_FAILURE_H
#define WF_GRAPH_FAILURE_H

#include "graph/refs.h"
#include "util/thread.h"

/* Lasts as long as the context. */
typedef struct wf_cause {
    struct wf_cause *next;
    weft_status status;
    int code;        /* that a task's body returned, or 0 */
    uint64_t serial; /* of the submission at fault */
    const char *message;
} wf_cause;

/* The earliest failure or refusal that has not been reported. Zero is none. */
typedef struct {
    const wf_cause *cause;
    uint64_t serial;
} wf_report;

/* The nodes that had one slot in 64 generations, and failed of one cause. So a long loop that is
 * skipped throughout takes about a byte for each node. */
typedef struct {
    wf_ref first;
    uint64_t generations; /* a bit for each */
    const wf_cause *cause;
} wf_failure;

enum { WF_UNKEPT_WORDS = 1024 };

/* Zero is empty. All functions take the lock themselves, and may be called under any other. */
typedef struct {
    atomic_bool any;
    wf_lock lock; /* of every wf_report too */
    wf_failure *table;
    size_t count, capacity;
    wf_cause *causes;
    int64_t skipped_submissions;

    /* A Bloom filter of the failures for which the table had no memory. */
    bool has_unkept;
    uint64_t unkept[WF_UNKEPT_WORDS];
} wf_failures;

void wf_failures_free(wf_failures *failures);

/* Keeps the calling thread's message. Never NULL. */
const wf_cause *wf_cause_with_code(wf_failures *failures, weft_status status, int code,
                                   uint64_t serial);

static inline const wf_cause *wf_cause_make(wf_failures *failures, weft_status status,
                                            uint64_t serial)
{
    return wf_cause_with_code(failures, status, 0, serial);
}

/* Sets the thread's message and gives the status; WEFT_OK for NULL. */
weft_status wf_cause_tell(const wf_cause *cause);

/* A node's first failure counts. */
void wf_failures_add(wf_failures *failures, wf_ref ref, const wf_cause *cause,
                     bool skips_submission);
const wf_cause *wf_failures_look_up(wf_failures *failures, wf_ref ref);

/* Relaxed: a node's failure is kept before the node is seen to be issued or finished. */
static inline bool wf_failures_any(wf_failures *failures)
{
    return WF_RARELY(atomic_load_explicit(&failures->any, memory_order_relaxed));
}

static inline const wf_cause *wf_failure_of(wf_failures *failures, wf_ref ref)
{
    return wf_failures_any(failures) && ref ? wf_failures_look_up(failures, ref) : NULL;
}

void wf_report_add(wf_failures *failures, wf_report *report, wf_report failure);
wf_report wf_report_peek(wf_failures *failures, const wf_report *report);
wf_report wf_report_take(wf_failures *failures, wf_report *report);

#endif
