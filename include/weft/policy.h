/* Options for one submission. No option changes a result, except that `threads` changes how a
 * reduction rounds. doc/policies.md has the details. */
#ifndef WEFT_POLICY_H
#define WEFT_POLICY_H

#include <stdbool.h>
#include <weft/types.h>

/* Priorities range from -WEFT_MAX_PRIORITY to WEFT_MAX_PRIORITY. */
#define WEFT_MAX_PRIORITY 127

/* A value for `cores` that asks for the cores of all workers. */
#define WEFT_ALL_CORES (-1)

typedef enum weft_schedule {
    WEFT_SCHEDULE_AUTO,    /* each worker starts on its own part, then helps the others */
    WEFT_SCHEDULE_STATIC,  /* one equal part for each worker */
    WEFT_SCHEDULE_DYNAMIC, /* small parts, taken in order by whichever worker is free */
} weft_schedule;

/* Zero is the default for every field. A field that does not apply to the submission is ignored. */
typedef struct weft_policy {
    const char *label WEFT_OPTIONAL_; /* the submission's name in traces and messages */
    int32_t priority WEFT_OPTIONAL_;  /* added to the queue's priority */

    /* The submission starts after these events. They only order it: it still runs if they fail. */
    const weft_event *after WEFT_OPTIONAL_;
    size_t after_count WEFT_OPTIONAL_;

    /* For a kernel on the CPU. `tile` gives the number of indices of a tile in each dimension,
     * where 0 means the whole dimension. */
    weft_schedule schedule WEFT_OPTIONAL_;
    int64_t tile[WEFT_MAX_RANK] WEFT_OPTIONAL_;

    /* For a kernel on a GPU: the number of threads in a block or team, and how many of them lie
     * along the last index. Both are powers of two, and `threads` is from 32 to 1024. */
    int32_t threads WEFT_OPTIONAL_;
    int32_t columns WEFT_OPTIONAL_;

    /* For a task on the CPU: how many cores it has to itself, for OpenMP inside its body. */
    int32_t cores WEFT_OPTIONAL_;

    /* In a recording: each replay submits this work again, so that a GPU body is called every
     * time. */
    bool live WEFT_OPTIONAL_;

    /* For a kernel on a GPU: compiles it so that this many blocks, up to 32, fit on a
     * multiprocessor. With 1 the kernel may use all registers, which keeps more of a long body's
     * loads in flight. */
    int32_t min_blocks WEFT_OPTIONAL_;
} weft_policy;

/* Returns `queue`, and applies the policy to the calling thread's next submission to that queue,
 * unless the thread calls weft_with again first. That submission copies what the policy points to,
 * and is refused if the policy is invalid.
 *
 *     relax(weft_with(queue, (weft_policy){.priority = 1}), range, u, v); */
WEFT_API weft_queue *weft_with(weft_queue *queue, weft_policy policy);

#endif
