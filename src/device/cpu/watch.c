/* Telling the trace, a profiler and the watch for stalls what a thread of the CPU's runs. */
#include <stdio.h>

#include "device/cpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"

static _Thread_local bool is_in_range;

void wf_cpu_keep_activities(wf_cpu *cpu)
{
    cpu->is_watched = cpu->keeps_activities = true;
}

bool wf_cpu_activity(const wf_cpu *cpu, int32_t thread, wf_activity *activity)
{
    if (thread > cpu->threads)
        return false;
    wf_cpu_worker *const worker = &cpu->workers[thread];
    wf_lock_take(&worker->activity_lock);
    *activity = worker->activity;
    wf_lock_drop(&worker->activity_lock);
    return true;
}

static void begin_activity(wf_cpu_worker *worker, const wf_op *op)
{
    wf_span span;
    wf_op_describe(op, &span);
    wf_lock_take(&worker->activity_lock);
    worker->activity.node = op->id;
    worker->activity.category = span.category;
    (void)snprintf(worker->activity.name, sizeof worker->activity.name, "%s", span.name);
    wf_lock_drop(&worker->activity_lock);
}

static void end_activity(wf_cpu_worker *worker)
{
    wf_lock_take(&worker->activity_lock);
    worker->activity.node = 0;
    worker->activity.ends++;
    wf_lock_drop(&worker->activity_lock);
}

void wf_cpu_announce_watched(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_span span;
    if (cpu->keeps_activities)
        begin_activity(&cpu->workers[worker], op);
    if (cpu->workers[worker].row)
        wf_trace_take_row(cpu->workers[worker].row);
    if (!wf_profiler_is_attached() || is_in_range || !wf_op_describe(op, &span))
        return;
    wf_profiler_push(span.name);
    is_in_range = true;
}

void wf_cpu_record_watched(const wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start)
{
    const int64_t end = wf_now();
    if (cpu->keeps_activities)
        end_activity(&cpu->workers[worker]);
    if (is_in_range)
        wf_profiler_pop();
    is_in_range = false;
    wf_span span;
    if (!cpu->workers[worker].row || !wf_op_describe(op, &span))
        return;
    span.start = start;
    span.end = end;
    wf_trace_record(cpu->workers[worker].row, &span);
}
