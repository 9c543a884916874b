/* Telling the trace, and a profiler, what a thread of the CPU's runs. */
#include "device/cpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"

static _Thread_local bool is_in_range;

void wf_cpu_announce_watched(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    wf_span span;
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
