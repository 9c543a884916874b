/* How long work takes on each device: measured where it has run, and guessed elsewhere. */
#ifndef WF_PLAN_HISTORY_H
#define WF_PLAN_HISTORY_H

#include "graph/graph.h"

/* A kernel's or a task's code, on data of one order of size. */
typedef struct {
    uintptr_t code;
    int64_t bytes;
    double units; /* iterations; 1 for a task */
    double guess; /* nanoseconds on one core */
    bool is_task;
} wf_work_size;

typedef struct {
    uint64_t key;
    wf_speed speed;
    uint32_t runs;
    bool was_awaited;
    wf_ref probe; /* a submission that will give the first sample */
} wf_record;

enum { WF_RECORD_COUNT = 1024 };

/* Zero is empty. Under the graph's lock. */
typedef struct {
    wf_record records[WF_RECORD_COUNT];
} wf_history;

/* Devices of one model share a record. The first gives NULL if there is none. */
wf_record *wf_history_find(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device);
wf_record *wf_history_open(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device);

static inline bool wf_record_is_measured(const wf_record *record)
{
    return record && atomic_load(&record->speed.samples);
}

/* Nanoseconds for the work itself. What is known of it on the `others` helps the guess. */
double wf_history_expect(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                         uint8_t device, const wf_device_set *others);

/* Nanoseconds that it costs to start a node on the device, and to learn that one has finished. */
double wf_start_cost(const wf_device *device);
double wf_round_trip_cost(const wf_device *device);

#endif
