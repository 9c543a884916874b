#include "plan/schedule/short_work.h"

#define SHORT_NANOSECONDS 4000.0

enum { REPEATS_WITHOUT_ESTIMATE = 511 };

/* Returns 0 for a scan or a sort, which never counts as a repeat. */
static uintptr_t code_of(const wf_attempt *attempt, const wf_launch *launch)
{
    const weft_task *const task = attempt->submission->task;
    return launch ? (uintptr_t)launch->kernel : task ? (uintptr_t)task->cpu : 0;
}

static bool may_run_on_the_host(const wf_attempt *attempt)
{
    const int32_t k = wf_device_set_find(&attempt->queue->choices, WF_HOST);
    return k >= 0 && attempt->candidates >> k & 1;
}

bool wf_take_short_work(wf_query *query)
{
    wf_attempt *const attempt = query->attempt;
    if (!may_run_on_the_host(attempt))
        return false;
    wf_timing *const timing = wf_history_open(&query->planner->scheduler.history,
                                              &query->planner->devices, query->work, WF_HOST);
    if (wf_timing_is_measured(timing)
            ? (double)atomic_load(&timing->speed.cost) * query->work->units > SHORT_NANOSECONDS
            : !query->launch || query->work->guess > SHORT_NANOSECONDS)
        return false;
    for (size_t n = 0; n < attempt->submission->count; n++)
        if (query->planner->current.slices[n].buffer->allocations &&
            wf_move_time(query, WF_HOST) > 0)
            return false;
    wf_attempt_assign(attempt, WF_HOST, query->launch ? &query->launch->op.range : NULL);
    if (attempt->is_prepare_pass)
        return true;

    wf_short_work *const run = &query->queue->scheduler.short_work;
    if (timing->runs++ % WF_TIMED_ONE_IN == 0 || (run->code && !run->repeats))
        attempt->assignments[0].speed = &timing->speed;
    /* A trace needs the reason for every choice, so it gets no shortcut. */
    if (!query->planner->memory.row)
        *run = (wf_short_work){code_of(attempt, query->launch),
                               query->launch ? (int64_t)query->work->units : query->work->bytes,
                               REPEATS_WITHOUT_ESTIMATE};
    return true;
}

bool wf_repeats_short_work(wf_attempt *attempt, const wf_launch *launch)
{
    wf_short_work *const run = &attempt->queue->scheduler.short_work;
    if (!run->repeats || !run->code || run->code != code_of(attempt, launch) ||
        !may_run_on_the_host(attempt))
        return false;
    int64_t room = run->size - (launch ? wf_box_volume(&launch->op.range) : 0);
    for (size_t k = 0; k < attempt->submission->count && room >= 0; k++) {
        const wf_slice *const slice = &attempt->queue->planner->current.slices[k];
        if (slice->buffer->allocations)
            return false;
        room -= launch ? 0 : wf_buffer_bytes(slice->buffer, slice->box);
    }
    if (room < 0)
        return false;
    run->repeats--;
    wf_attempt_assign(attempt, WF_HOST, launch ? &launch->op.range : NULL);
    return true;
}
