#include "plan/brief.h"

#define BRIEF_NANOSECONDS 4000.0

enum { UNASKED_REPEATS = 511 };

/* 0 for a scan or a sort, which is always asked about. */
static uintptr_t code_of(const wf_attempt *attempt, const wf_launch *launch)
{
    const weft_task *const task = attempt->submission->task;
    return launch ? (uintptr_t)launch->facts : task ? (uintptr_t)task->cpu : 0;
}

static bool may_run_on_the_host(const wf_attempt *attempt)
{
    const int32_t k = wf_device_set_find(&attempt->lane->choices, WF_HOST);
    return k >= 0 && attempt->candidates >> k & 1;
}

bool wf_take_brief_work(wf_question *q)
{
    wf_attempt *const attempt = q->attempt;
    if (!may_run_on_the_host(attempt))
        return false;
    wf_record *const record =
        wf_history_open(&q->planner->history, &q->planner->devices, q->work, WF_HOST);
    if (wf_record_is_measured(record)
            ? (double)atomic_load(&record->speed.cost) * q->work->units > BRIEF_NANOSECONDS
            : !q->launch || q->work->guess > BRIEF_NANOSECONDS)
        return false;
    for (size_t n = 0; n < attempt->submission->count; n++)
        if (q->planner->slices[n].buffer->windows && wf_move_time(q, WF_HOST) > 0)
            return false;
    wf_attempt_assign(attempt, WF_HOST, q->launch ? &q->launch->op.range : NULL);
    if (attempt->is_rehearsal)
        return true;

    wf_brief_run *const run = &q->lane->brief;
    if (record->runs++ % WF_TIMED_ONE_IN == 0 || (run->code && !run->repeats))
        attempt->assignments[0].speed = &record->speed;
    if (!q->planner->memory.row) /* a trace gets the reason of every choice */
        *run =
            (wf_brief_run){code_of(attempt, q->launch),
                           q->launch ? (int64_t)q->work->units : q->work->bytes, UNASKED_REPEATS};
    return true;
}

bool wf_repeats_brief_work(wf_attempt *attempt, const wf_launch *launch)
{
    wf_brief_run *const run = &attempt->lane->brief;
    if (!run->repeats || !run->code || run->code != code_of(attempt, launch) ||
        !may_run_on_the_host(attempt))
        return false;
    int64_t room = run->size - (launch ? wf_box_volume(&launch->op.range) : 0);
    for (size_t k = 0; k < attempt->submission->count && room >= 0; k++) {
        const wf_slice *const slice = &attempt->lane->planner->slices[k];
        if (slice->buffer->windows)
            return false;
        room -= launch ? 0 : wf_buffer_bytes(slice->buffer, slice->box);
    }
    if (room < 0)
        return false;
    run->repeats--;
    wf_attempt_assign(attempt, WF_HOST, launch ? &launch->op.range : NULL);
    return true;
}
