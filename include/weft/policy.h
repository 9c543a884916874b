/* Options for one submission. None changes a result, except that `threads` changes how a reduction
 * rounds. doc/policies.md has the details. */
#ifndef WEFT_POLICY_H
#define WEFT_POLICY_H

#include <stdbool.h>
#include <weft/types.h>

/* Priorities go from minus this to this. */
#define WEFT_MAX_PRIORITY 127

/* For `cores`: as many as there are workers. */
#define WEFT_ALL_CORES (-1)

typedef enum weft_schedule {
    WEFT_SCHEDULE_AUTO,    /* each worker starts on its own part, then helps the others */
    WEFT_SCHEDULE_STATIC,  /* one equal part for each worker */
    WEFT_SCHEDULE_DYNAMIC, /* small parts, taken in order by whichever worker is free */
} weft_schedule;

/* Zero is the default for every field, and one that does not apply is ignored. */
typedef struct weft_policy {
    const char *label WEFT_OPTIONAL_; /* its name in traces and messages */
    int32_t priority WEFT_OPTIONAL_;  /* added to the queue's */

    /* It starts after these. This orders and no more: their failures do not spread. */
    const weft_event *after WEFT_OPTIONAL_;
    size_t after_count WEFT_OPTIONAL_;

    /* A kernel on the CPU. A tile has this many indices in each dimension, or all for 0. */
    weft_schedule schedule WEFT_OPTIONAL_;
    int64_t tile[WEFT_MAX_RANK] WEFT_OPTIONAL_;

    /* A kernel on a GPU: the threads of a block or team, and how many of them lie along the last
     * index. Both are powers of two, and `threads` is from 32 to 1024. */
    int32_t threads WEFT_OPTIONAL_;
    int32_t columns WEFT_OPTIONAL_;

    /* A task on the CPU: the cores that it has to itself, for OpenMP inside it. */
    int32_t cores WEFT_OPTIONAL_;

    /* In a recording: each replay submits it anew, so that a GPU body is called every time. */
    bool live WEFT_OPTIONAL_;

    /* A kernel on a GPU is compiled to leave room for this many blocks on a multiprocessor, up to
     * 32. With 1 it may take all registers, which keeps more of a long body's loads in flight. */
    int32_t min_blocks WEFT_OPTIONAL_;
} weft_policy;

/* weft_with, told the size of the caller's weft_policy so that the struct can grow. */
WEFT_API weft_queue *weft_with_sized(weft_queue *queue, const weft_policy *policy, size_t size);

/* Returns `queue`, and applies the policy to the calling thread's next submission to it, unless
 * the thread calls weft_with again first. That submission copies what the policy points to, and is
 * refused if the policy is bad.
 *
 *     relax(weft_with(queue, (weft_policy){.priority = 1}), range, u, v); */
static inline weft_queue *weft_with(weft_queue *queue, weft_policy policy)
{
    return weft_with_sized(queue, &policy, sizeof policy);
}

#endif
