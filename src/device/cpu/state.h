/* The CPU device's internal state, which only the files of this folder use. */
#ifndef WF_DEVICE_CPU_STATE_H
#define WF_DEVICE_CPU_STATE_H

#include <stdalign.h>

#include "device/cpu/cpu.h"
#include "util/thread.h"
#include "workers/openmp.h"

enum { WF_HISTORY_SIZE = 128 };

/* One worker's estimate for one task body or kernel. `cost` is in nanoseconds, for each run of a
 * task or each iteration of a kernel. */
typedef struct {
    uintptr_t code;
    float cost;
    uint32_t untimed_runs; /* runs left until the next one that is timed */
} wf_cpu_history;

typedef struct {
    alignas(WF_CACHE_LINE) wf_trace_row *row;
    wf_states states;
    const wf_openmp *openmp; /* the runtime that this thread is set up for, or NULL */
    int64_t next_search;     /* when to look for a runtime again, by wf_now() */
    bool leads;              /* this worker leads a team */
    int32_t region_threads;  /* the OpenMP threads that are bound to the team's cores */
    int32_t max_threads;     /* what omp_get_max_threads() returns on the leader */
    wf_cpu_history history[WF_HISTORY_SIZE];
    wf_lock activity_lock;
    wf_activity activity;
} wf_cpu_worker;

typedef struct wf_serial wf_serial;

struct wf_cpu {
    wf_observer observer;
    wf_pool *pool;
    int32_t threads;
    /* A trace, a profiler, ThreadSanitizer or the detection of stalls must be told what runs. */
    bool is_instrumented;
    bool keeps_activities;
    wf_lock failure_lock;   /* several threads may fail one operation at once */
    wf_cpu_worker *workers; /* one more entry follows, for the device `serial` */
    _Atomic int64_t tiled_count;
    wf_serial *serial; /* NULL until a queue needs it */
};

static inline const wf_observer *wf_cpu_observer_of(const wf_cpu *cpu, const wf_op *op)
{
    return op->is_step ? ((const wf_step_op *)(const void *)op)->observer : &cpu->observer;
}

/* Call this before a thread runs any of the program's code. */
static inline void wf_cpu_prepare_openmp(wf_cpu_worker *self)
{
    const wf_openmp *const openmp = wf_openmp_known();
    if (WF_UNLIKELY(self->openmp != openmp)) {
        wf_openmp_confine_self(openmp);
        self->openmp = openmp;
    }
}

/* instrument.c. A thread calls wf_cpu_begin_span before its part of an operation, and
 * wf_cpu_end_span after it. */
void wf_cpu_begin_instrumented(wf_cpu *cpu, const wf_op *op, int32_t worker);
void wf_cpu_end_instrumented(wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start);

/* Gives an empty span to an operation whose work a time tiling has done. */
void wf_cpu_trace_as_tiled(const wf_cpu *cpu, const wf_op *op, int32_t worker);

static inline void wf_cpu_begin_span(wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    if (WF_UNLIKELY(cpu->is_instrumented))
        wf_cpu_begin_instrumented(cpu, op, worker);
}

static inline void wf_cpu_end_span(wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start)
{
    if (WF_UNLIKELY(cpu->is_instrumented))
        wf_cpu_end_instrumented(cpu, op, worker, start);
}

/* Relaxed, because a cancellation or an exit that is not visible yet may count as too late. */
static inline bool wf_cpu_has_failures(const wf_cpu *cpu)
{
    return WF_UNLIKELY(atomic_load_explicit(cpu->observer.has_failures, memory_order_relaxed));
}

/* cpu.c. Call this just before an operation starts. It returns true if the operation must not
 * start: either it was cancelled and is now finished, or an exit has deferred it. */
bool wf_cpu_defer_or_cancel(const wf_cpu *cpu, wf_op *op);

static inline bool wf_cpu_must_not_start(const wf_cpu *cpu, wf_op *op)
{
    return wf_cpu_has_failures(cpu) && wf_cpu_defer_or_cancel(cpu, op);
}

/* cpu.c. wf_cpu_run_whole runs the operation on this thread, records its span, and finishes it. */
void wf_cpu_run_whole(wf_cpu *cpu, wf_op *op, int32_t worker);
void wf_cpu_finish(void *self, wf_work *work);

/* cpu.c. Fails the operation unless the status is WEFT_OK, and returns whether it is. Any thread
 * that runs a part of the operation may call this. */
bool wf_cpu_report(wf_cpu *cpu, wf_op *op, weft_status status);

/* cpu.c. The last worker to leave a round of an operation queues the next round, so no worker waits
 * at a barrier. */
void wf_cpu_queue_next_round(const wf_cpu *cpu, wf_op *op);

/* time_tiling.c. Runs the next round. */
void wf_cpu_run_time_tiling(wf_cpu *cpu, wf_op *op, int32_t worker);

/* teams.c. These are slots of wf_pool_client. */
int32_t wf_cpu_team_size(void *self, const wf_work *work);
void wf_cpu_lead(void *self, wf_work *work, int32_t worker);
void wf_cpu_disband(void *self, int32_t worker);

/* serial.c. The stop and the free ignore NULL. */
void wf_serial_push(wf_serial *serial, wf_op *op);
void wf_serial_stop(wf_serial *serial);
void wf_serial_free(wf_serial *serial);

#endif
