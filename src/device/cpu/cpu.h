/* device/cpu/ is the CPU as a device. It is the client of the thread pool: it runs operations on
 * the workers, and runs large ones in parallel. It also provides the devices `openmp` and `serial`.
 * It may call workers/, trace/, device/host/, device/patterns/ and the layers below them. */
#ifndef WF_DEVICE_CPU_H
#define WF_DEVICE_CPU_H

#include "device/op.h"
#include "workers/pool.h"

typedef struct wf_cpu wf_cpu;

weft_status wf_cpu_open(const wf_topology *topology, int32_t threads, const wf_observer *observer,
                        wf_trace *trace, wf_cpu **opened);

/* Call this before the first operation on the device `serial`, from one thread at a time. */
weft_status wf_cpu_start_serial(wf_cpu *cpu, wf_trace *trace);

/* Hands a ready operation straight to the thread of the device `serial`. Going through a worker
 * would cost two thread switches for each operation of a dependence chain. */
void wf_cpu_push_serial(const wf_cpu *cpu, wf_op *op);

/* These follow the rules of wf_pool_stop and wf_pool_free. */
void wf_cpu_stop(wf_cpu *cpu);
void wf_cpu_free(wf_cpu *cpu);

/* Resumes an operation whose start or end the observer has deferred. */
void wf_cpu_resume(wf_cpu *cpu, wf_op *op);

/* ---- For a task that waits, on its own thread. */

/* Runs a ready task above it on the stack. The CPU must not be instrumented. */
void wf_cpu_run_child(wf_cpu *cpu, wf_op *op, int32_t worker);

/* Whether something, such as a trace, must be told of every operation that runs. */
bool wf_cpu_is_instrumented(const wf_cpu *cpu);

/* Like wf_pool_suspend and wf_pool_resume. In a trace, the task has one span before its wait and
 * another after it. */
bool wf_cpu_suspend_task(wf_cpu *cpu, const wf_op *op, int32_t worker);
void wf_cpu_resume_task(wf_cpu *cpu, const wf_op *op, int32_t worker);

/* ---- For any thread */

wf_pool *wf_cpu_pool(const wf_cpu *cpu);

/* How many submissions have started in time tilings so far. */
int64_t wf_cpu_tiled_count(const wf_cpu *cpu);

/* What one of the CPU's threads is running, for the report of a stall. It is a copy, because the
 * operation may be freed at any time. */
typedef struct {
    /* 0 if the thread is running nothing */
    uint64_t node;
    uint64_t ends; /* how many operations the thread has ended */
    const char *category;
    char name[128];
} wf_activity;

/* Call this before the first operation. Without it, all threads seem to be running nothing. */
void wf_cpu_keep_activities(wf_cpu *cpu);

/* Threads are numbered from 0. Returns false if there is no such thread. */
bool wf_cpu_activity(const wf_cpu *cpu, int32_t thread, wf_activity *activity);

#endif
