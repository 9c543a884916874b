#include "device/task.h"

#include <stdlib.h>
#include <string.h>

#include "util/aligned.h"
#include "util/error.h"
#include "util/tsan.h"

enum { VIEWS_ON_STACK = 16 };

_Thread_local wf_running_body *wf_running;
static _Thread_local int failed_code;
static _Thread_local uint64_t submissions_by_tasks;

void wf_count_submission_by_task(void)
{
    submissions_by_tasks++;
}

uint64_t wf_submissions_by_tasks(void)
{
    return submissions_by_tasks;
}

int wf_task_code(void)
{
    return failed_code;
}

const char *wf_task_name(const wf_task_op *task)
{
    const int64_t *words = task->views;
    for (uint32_t k = 0; k < task->view_count; k++)
        words += wf_view_words((int32_t)wf_max(wf_view_rank(words[1]), 1));
    return (const char *)words;
}

/* Returns whether any view is scratch memory that has yet to be allocated. */
static inline bool unpack_views(const wf_task_op *task, weft_view *views)
{
    static const int64_t ones[WEFT_MAX_RANK] = {1, 1, 1, 1, 1, 1};
    const int64_t *words = task->views;
    bool needs_scratch = false;
    for (weft_view *view = views, *const end = views + task->view_count; view < end; view++) {
        memcpy(view->extent, ones, sizeof ones);
        memcpy(view->stride, ones, sizeof ones);
        memcpy((void *)&view->ptr, words++, sizeof view->ptr);
        const int32_t rank = wf_view_rank(*words);
        view->rank = rank;
        view->extent[0] = (int64_t)((uint64_t)*words++ / WF_RANK_CODES);
        for (int32_t d = 1; d < rank; d++) {
            view->extent[d] = *words++;
            view->stride[d - 1] = *words++;
        }
        needs_scratch |= !rank;
    }
    return needs_scratch;
}

/* Allocates one block for all views of rank 0, and points them into it. Returns NULL if memory is
 * short. */
static void *take_scratch(weft_view *views, size_t count)
{
    int64_t total = 0;
    for (size_t k = 0; k < count; k++)
        if (!views[k].rank)
            total = wf_min(total + views[k].extent[0] + WF_CACHE_LINE, INT64_MAX / 2);
    char *const block = wf_aligned_alloc(WF_CACHE_LINE, (size_t)total);
    for (size_t k = 0, at = 0; k < count && block; k++) {
        if (views[k].rank)
            continue;
        views[k].rank = 1;
        views[k].ptr = block + at;
        at += wf_align((size_t)views[k].extent[0], WF_CACHE_LINE);
    }
    return block;
}

static inline weft_status call(wf_running_body *body, const weft_view *views, void *stream,
                               wf_states *states)
{
    const wf_task_op *const task = body->task;
    const weft_frame frame = {views,  task->args_at ? (const char *)task + task->args_at : NULL,
                              stream, task->view_count,
                              states, task->cores};
    /* Without `volatile`, the compiler computes the thread-local variable's address twice. */
    wf_running_body **const volatile running = &wf_running;
    body->outer = *running;
    *running = body;
    const int code = task->body(&frame);
    if (WF_UNLIKELY(body->ending))
        body->ending->end(body->ending);
    *running = body->outer;
    if (!WF_UNLIKELY(code))
        return WEFT_OK;
    failed_code = code;
    return wf_fail(WEFT_ERR_TASK, "task '%s' failed with code %d", wf_task_name(task), code);
}

__attribute__((noinline)) static weft_status call_with_memory(wf_running_body *body, void *stream,
                                                              wf_states *states)
{
    const wf_task_op *const task = body->task;
    weft_view *const views = malloc(task->view_count * sizeof *views);
    if (!views)
        return wf_fail(WEFT_ERR_NO_MEMORY, "task '%s': out of host memory", wf_task_name(task));
    const bool wants_scratch = unpack_views(task, views);
    void *const scratch = wants_scratch ? take_scratch(views, task->view_count) : NULL;
    const weft_status status =
        wants_scratch && !scratch
            ? wf_fail(WEFT_ERR_NO_MEMORY, "task '%s': the host has no memory for its scratch",
                      wf_task_name(task))
            : call(body, views, stream, states);
    wf_aligned_free(scratch);
    free(views);
    return status;
}

__attribute__((noinline)) static weft_status call_under_tsan(wf_running_body *body, void *stream,
                                                             wf_states *states)
{
    wf_tsan_begin_checking();
    const weft_status status = call_with_memory(body, stream, states);
    wf_tsan_end_checking();
    return status;
}

weft_status wf_task_run(wf_running_body *body, void *stream, wf_states *states)
{
    const wf_task_op *const task = body->task;
    if (wf_tsan_is_on())
        return call_under_tsan(body, stream, states);
    weft_view views[VIEWS_ON_STACK];
    if (WF_UNLIKELY(task->view_count > VIEWS_ON_STACK || unpack_views(task, views)))
        return call_with_memory(body, stream, states);
    return call(body, views, stream, states);
}
