/* What the CPU device's own files share. */
#ifndef WF_DEVICE_CPU_STATE_H
#define WF_DEVICE_CPU_STATE_H

#include <stdalign.h>

#include "device/cpu/cpu.h"
#include "util/thread.h"
#include "workers/openmp.h"

enum { WF_HISTORY_SIZE = 128 };

/* What a worker has seen of one body or kernel: nanoseconds for each run or iteration. */
typedef struct {
    uintptr_t code;
    float cost;
    uint32_t untimed_runs; /* that are left */
} wf_cpu_history;

typedef struct {
    alignas(WF_CACHE_LINE) wf_trace_row *row;
    wf_states states;
    const wf_openmp *openmp; /* the runtime that knows this thread; NULL for none yet */
    int64_t next_search;     /* for one, by wf_now() */
    bool leads;              /* a team */
    int32_t region_threads;  /* of that runtime's, bound to the team's cores */
    int32_t max_threads;     /* what omp_get_max_threads() gives meanwhile */
    wf_cpu_history history[WF_HISTORY_SIZE];
    wf_lock activity_lock;
    wf_activity activity;
} wf_cpu_worker;

typedef struct wf_serial wf_serial;

struct wf_cpu {
    wf_observer observer;
    wf_pool *pool;
    int32_t threads;
    bool is_watched; /* by a trace or a profiler, or for stalls */
    bool keeps_activities;
    wf_cpu_worker *workers; /* and after them the thread of the device `serial` */
    wf_serial *serial;      /* NULL until a queue needs it */
};

/* Before a thread runs any of the program's code. */
static inline void wf_cpu_meet_openmp(wf_cpu_worker *self)
{
    const wf_openmp *const openmp = wf_openmp_known();
    if (WF_RARELY(self->openmp != openmp)) {
        wf_openmp_confine_self(openmp);
        self->openmp = openmp;
    }
}

/* watch.c. A thread calls the last two before and after its part of an operation. */
void wf_cpu_announce_watched(const wf_cpu *cpu, const wf_op *op, int32_t worker);
void wf_cpu_record_watched(const wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start);

static inline void wf_cpu_announce(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    if (WF_RARELY(cpu->is_watched))
        wf_cpu_announce_watched(cpu, op, worker);
}

static inline void wf_cpu_record(const wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t start)
{
    if (WF_RARELY(cpu->is_watched))
        wf_cpu_record_watched(cpu, op, worker, start);
}

/* cpu.c. Just before an operation starts. If it was cancelled this finishes it, and says so. */
bool wf_cpu_drop_if_cancelled(const wf_cpu *cpu, wf_op *op);

static inline bool wf_cpu_drops(const wf_cpu *cpu, wf_op *op)
{
    /* Relaxed: a cancelling that is not seen yet has come too late. */
    return WF_RARELY(atomic_load_explicit(cpu->observer.has_failures, memory_order_relaxed)) &&
           wf_cpu_drop_if_cancelled(cpu, op);
}

/* cpu.c. The first announces, records and finishes too. */
void wf_cpu_run_whole(wf_cpu *cpu, wf_op *op, int32_t worker);
void wf_cpu_finish(void *self, wf_work *work);

/* teams.c. As in wf_pool_client. */
int32_t wf_cpu_team_size(void *self, const wf_work *work);
void wf_cpu_lead(void *self, wf_work *work, int32_t worker);
void wf_cpu_disband(void *self, int32_t worker);

/* serial.c. The stop and the free ignore NULL. */
void wf_serial_push(wf_serial *serial, wf_op *op);
void wf_serial_stop(wf_serial *serial);
void wf_serial_free(wf_serial *serial);

#endif
