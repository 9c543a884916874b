/* Tells the trace, a profiler, ThreadSanitizer and the detection of stalls what each of the CPU's
 * threads is running. */
#include <stdio.h>

#include "device/cpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"

static _Thread_local bool is_in_range;

/* When the thread's latest span began. It is later than the operation's start if that has waited.
 */
static _Thread_local int64_t began;

bool wf_cpu_is_instrumented(const wf_cpu *cpu)
{
    return cpu->is_instrumented;
}

bool wf_cpu_suspend_task(wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_cpu_end_span(cpu, op, worker, 0);
    if (wf_pool_suspend(cpu->pool, worker))
        return true;
    wf_cpu_begin_span(cpu, op, worker);
    return false;
}

void wf_cpu_resume_task(wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_pool_resume(cpu->pool, worker);
    wf_cpu_begin_span(cpu, op, worker);
}

void wf_cpu_keep_activities(wf_cpu *cpu)
{
    cpu->is_instrumented = cpu->keeps_activities = true;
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

/* Another thread that has a part of the operation may be failing it at this moment. The lock is
 * raw, so that it does not hide races between kernels from ThreadSanitizer. */
static bool describe(wf_cpu *cpu, const wf_op *op, wf_span *span)
{
    if (op->kind != WF_OP_KERNEL && op->kind != WF_OP_TIME_TILING)
        return wf_op_describe(op, span);
    wf_raw_lock_take(&cpu->failure_lock);
    const bool has_span = wf_op_describe(op, span);
    wf_raw_lock_drop(&cpu->failure_lock);
    return has_span;
}

static void begin_activity(wf_cpu *cpu, wf_cpu_worker *worker, const wf_op *op)
{
    wf_span span;
    describe(cpu, op, &span);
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

void wf_cpu_begin_instrumented(wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_span span;
    if (wf_tsan_is_on()) {
        const wf_observer *const observer = wf_cpu_observer_of(cpu, op);
        observer->acquire(observer->self, op);
    }
    if (cpu->keeps_activities)
        begin_activity(cpu, &cpu->workers[worker], op);
    /* An OpenMP thread only borrows a worker's row. Its later events must not go to that row, where
     * they could overlap the worker's own. */
    if (cpu->workers[worker].row && !(op->executor == WF_ON_TEAM && op->kind == WF_OP_KERNEL))
        wf_trace_take_row(cpu->workers[worker].row);
    if (wf_profiler_is_attached() && !is_in_range && describe(cpu, op, &span)) {
        wf_profiler_push(span.name);
        is_in_range = true;
    }
    if (op->kind == WF_OP_TASK && cpu->workers[worker].row)
        began = wf_now();
    if (wf_tsan_is_on())
        wf_tsan_begin_checking();
}

void wf_cpu_end_instrumented(wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start)
{
    const int64_t end = wf_now();
    if (wf_tsan_is_on()) {
        wf_tsan_end_checking();
        wf_tsan_release(op);
    }
    if (cpu->keeps_activities)
        end_activity(&cpu->workers[worker]);
    if (is_in_range)
        wf_profiler_pop();
    is_in_range = false;
    wf_span span;
    if (!cpu->workers[worker].row || !describe(cpu, op, &span))
        return;
    span.start = op->kind == WF_OP_TASK ? wf_max(start, began) : start;
    span.end = end;
    wf_trace_record(cpu->workers[worker].row, &span);
}

void wf_cpu_trace_as_tiled(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_span span;
    if (!cpu->workers[worker].row || !wf_op_describe(op, &span))
        return;
    span.category = "tiled";
    span.bytes = 0;
    span.start = span.end = wf_now();
    wf_trace_record(cpu->workers[worker].row, &span);
}
