/* The CPU as a device: runs operations on the pool, spreading those that are large. */
#ifndef WF_DEVICE_CPU_H
#define WF_DEVICE_CPU_H

#include "device/op.h"
#include "workers/pool.h"

typedef struct wf_cpu wf_cpu;

weft_status wf_cpu_open(const wf_topology *topology, int32_t threads, const wf_observer *observer,
                        wf_trace *trace, wf_cpu **opened);

/* Needed before the first operation of the device `serial`. One thread at a time. */
weft_status wf_cpu_start_serial(wf_cpu *cpu, wf_trace *trace);

/* As wf_pool_stop and wf_pool_free. */
void wf_cpu_stop(wf_cpu *cpu);
void wf_cpu_free(wf_cpu *cpu);

wf_pool *wf_cpu_pool(const wf_cpu *cpu);

/* What one of its threads is running. It is a copy, since the operation may go at any time. */
typedef struct {
    uint64_t node; /* 0 for nothing */
    uint64_t ends; /* of the thread's earlier operations */
    const char *category;
    char name[128];
} wf_activity;

/* Before the first operation. Until then all threads seem to run nothing. */
void wf_cpu_keep_activities(wf_cpu *cpu);

/* Threads count from 0. Returns false past the last. */
bool wf_cpu_activity(const wf_cpu *cpu, int32_t thread, wf_activity *activity);

#endif
