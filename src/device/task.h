/* A task in the form that a device receives, and the call of its body. */
#ifndef WF_DEVICE_TASK_H
#define WF_DEVICE_TASK_H

#include <stdalign.h>
#include <weft/task.h>

#include "device/stream_states.h"
#include "util/basics.h"

/* The views, the name and the arguments follow this header. Everything is packed, because each of
 * its cache lines has to move from the submitter's core to a worker's. */
typedef struct {
    weft_body *body;
    size_t args_at; /* the offset of the arguments, or 0 if there are none */
    uint32_t view_count;
    int32_t cores;
    /* Each view is a pointer and a head (see wf_view_head). Then, for each further dimension, come
     * its extent and the stride of the dimension before it. */
    int64_t views[];
} wf_task_op;

enum { WF_RANK_CODES = 8 };

/* Packs a view's rank and first extent into one word. Rank 0 stands for `first_extent` bytes of
 * scratch memory on the host, which are allocated when the body is called. */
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

/* Only the size of the arguments is known, but a type's alignment always divides its size. */
static inline size_t wf_args_alignment(size_t size)
{
    return (size_t)wf_clamp((int64_t)(size & -size), alignof(max_align_t), WF_CACHE_LINE);
}

const char *wf_task_name(const wf_task_op *task);

/* What is to be done when a body has returned. */
typedef struct wf_body_ending {
    void (*end)(struct wf_body_ending *self);
} wf_body_ending;

/* A body that a thread is running. The caller of wf_task_run sets the first four members. */
typedef struct wf_running_body {
    const wf_task_op *task;
    /* NULL unless the thread has a worker to itself, and so can give it up to wait. */
    struct wf_cpu *cpu;
    struct wf_op *op;
    int32_t worker;
    struct wf_running_body *outer; /* the body that is below it on the stack, or NULL */
    wf_body_ending *ending;        /* NULL unless something has set it while the body ran */
} wf_running_body;

/* These call a task's body. A failure's message names the task. */
weft_status wf_task_run(wf_running_body *body, void *stream, wf_states *states);

static inline weft_status wf_task_call(const wf_task_op *task, void *stream, wf_states *states)
{
    return wf_task_run(&(wf_running_body){.task = task}, stream, states);
}

/* The code that the body returned, for the last task that failed on the calling thread. */
int wf_task_code(void);

/* The body, of any context, that the calling thread is running, or NULL. */
extern __attribute__((visibility("hidden"))) _Thread_local wf_running_body *wf_running;

static inline bool wf_inside_task(void)
{
    return wf_running != NULL;
}

/* A count of the submissions that task bodies have made on the calling thread. */
void wf_count_submission_by_task(void);
uint64_t wf_submissions_by_tasks(void);

#endif
