/* How long work takes on each device: measured where it has run, and guessed elsewhere. */
#ifndef WF_PLAN_SCHEDULE_HISTORY_H
#define WF_PLAN_SCHEDULE_HISTORY_H

#include "graph/graph.h"

/* Identifies a kind of work: the code of a kernel or task, on data of a certain size. Sizes within
 * the same power of two share their timings. */
typedef struct {
    uintptr_t code;
    int64_t bytes;
    double units; /* iterations; 1 for a task */
    double guess; /* nanoseconds on one core */
    bool is_task;
} wf_work_size;

/* What is known of one kind of work on one model of device. */
typedef struct {
    uint64_t key;
    wf_speed speed;
    uint32_t runs;    /* how often the work has been assigned to such a device */
    bool was_awaited; /* a submitter has waited once for the first sample */
    wf_ref first_run; /* the submission that will give the first sample */
} wf_timing;

enum { WF_HISTORY_SIZE = 1024 };

/* A hash table of fixed size, protected by the graph's lock. A zeroed one is empty. */
typedef struct {
    wf_timing timings[WF_HISTORY_SIZE];
} wf_history;

/* Devices of one model share a timing. If there is none, the first function returns NULL. The
 * second makes one, and may evict a timing with few runs for it. */
wf_timing *wf_history_find(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device);
wf_timing *wf_history_open(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device);

static inline bool wf_timing_is_measured(const wf_timing *timing)
{
    return timing && atomic_load(&timing->speed.samples);
}

/* Returns the expected nanoseconds for the work itself, without its start and its transfers. Until
 * the device has enough samples, the timings on the `others` improve the guess. */
double wf_history_expect(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                         uint8_t device, const wf_device_set *others);

/* The nanoseconds that it costs to start a node on the device, and to learn that one has
 * finished. */
double wf_start_cost(const wf_device *device);
double wf_round_trip_cost(const wf_device *device);

#endif
