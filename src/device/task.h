/* A task as a device gets it, and the call of its body. */
#ifndef WF_DEVICE_TASK_H
#define WF_DEVICE_TASK_H

#include <stdalign.h>
#include <weft/task.h>

#include "device/states.h"
#include "util/basics.h"

/* Followed by the views, the name and the arguments. All is packed, because each cache line of it
 * crosses between cores. */
typedef struct {
    weft_body *body;
    size_t args_at; /* 0 for none */
    uint32_t view_count;
    int32_t cores;
    int64_t views[]; /* each: pointer, head, then an extent and the stride before it */
} wf_task_op;

enum { WF_RANK_CODES = 8 };

/* Rank 0 stands for as many bytes of host memory, which are taken when the body is called. */
static inline int64_t wf_view_head(int32_t rank, int64_t first_extent)
{
    return first_extent * WF_RANK_CODES + rank;
}

static inline int32_t wf_view_rank(int64_t head)
{
    return (int32_t)((uint64_t)head % WF_RANK_CODES);
}

static inline size_t wf_view_words(int32_t rank)
{
    return 2 * (size_t)rank;
}

/* A type's alignment divides its size, unless it ends in a flexible array. */
static inline size_t wf_args_alignment(size_t size)
{
    return size < alignof(max_align_t)
               ? sizeof(int64_t)
               : (size_t)wf_clamp((int64_t)(size & -size), alignof(max_align_t), WF_CACHE_LINE);
}

const char *wf_task_name(const wf_task_op *task);

/* Calls the task's body. A failure's message names the task. */
weft_status wf_task_call(const wf_task_op *task, void *stream, wf_states *states);

/* What the body of the calling thread's last failed task returned. */
int wf_task_code(void);

/* Whether the calling thread is inside a task's body, of any context. */
extern __attribute__((visibility("hidden"))) _Thread_local int32_t wf_task_depth;

static inline bool wf_inside_task(void)
{
    return wf_task_depth > 0;
}

/* The submissions that bodies have made on the calling thread. */
void wf_count_submission_by_task(void);
uint64_t wf_submissions_by_tasks(void);

#endif
