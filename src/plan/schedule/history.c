#include "plan/schedule/history.h"

#include <math.h>

#include "util/clock.h"

/* The number of slots that a lookup probes. */
enum { PROBED_SLOTS = 8 };

/* For scaling a time between a GPU and the CPU. This many of a GPU's lanes are worth one core, and
 * a launch needs this many iterations for each core's worth that it keeps busy. */
#define LANES_PER_CORE 1024.0
#define ITERATIONS_PER_CORE 16.0

/* Nanoseconds that a launch loses by going to the CPU's other cores. */
#define COST_OF_SPREADING 6000.0

/* The time that a task is assumed to take if the wait for its first timing ran out. */
#define LONG_TASK ((double)WF_MILLISECOND)

static uint64_t key_of(const wf_devices *devices, const wf_work_size *work, uint8_t device)
{
    const uint64_t order = (uint64_t)__builtin_clzll((uint64_t)work->bytes | 1);
    return wf_mix(work->code ^ order << 56 ^ (uint64_t)devices->list[device].model << 48) |
           UINT64_C(1) << 63;
}

static wf_timing *probe_slot(wf_history *history, uint64_t key, uint64_t nth)
{
    return &history->timings[(key + nth) % WF_HISTORY_SIZE];
}

wf_timing *wf_history_find(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device)
{
    const uint64_t key = key_of(devices, work, device);
    for (uint64_t k = 0; k < PROBED_SLOTS; k++)
        if (probe_slot(history, key, k)->key == key)
            return probe_slot(history, key, k);
    return NULL;
}

wf_timing *wf_history_open(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                           uint8_t device)
{
    wf_timing *timing = wf_history_find(history, devices, work, device);
    if (timing)
        return timing;
    const uint64_t key = key_of(devices, work, device);
    timing = probe_slot(history, key, 0);
    for (uint64_t k = 1; k < PROBED_SLOTS && timing->key; k++)
        if (!probe_slot(history, key, k)->key || probe_slot(history, key, k)->runs < timing->runs)
            timing = probe_slot(history, key, k);
    timing->key = key;
    timing->runs = 0;
    timing->was_awaited = false;
    timing->first_run = 0;
    atomic_store(&timing->speed.samples, 0);
    return timing;
}

double wf_start_cost(const wf_device *device)
{
    return device->kind == WF_CPU ? 300 : device->kind == WF_SIM ? 10000 : 4000;
}

double wf_round_trip_cost(const wf_device *device)
{
    return device->kind == WF_SIM ? 150000 : 15000;
}

/* How many cores the device is worth for this work. */
static double power_of(const wf_devices *devices, const wf_work_size *work, uint8_t device)
{
    if (!wf_device_is_real_gpu(&devices->list[device]))
        return device == WF_HOST && !work->is_task
                   ? fmin((double)devices->options->threads, work->units)
                   : 1;
    const double full =
        (double)wf_gpu_info(wf_devices_gpu(devices, device))->concurrency / LANES_PER_CORE;
    return work->is_task ? full / 2 : fmin(full, work->units / ITERATIONS_PER_CORE);
}

static double scaled_to(const wf_devices *devices, const wf_work_size *work, uint8_t device,
                        double on_one_core)
{
    const double time = on_one_core / power_of(devices, work, device);
    return device == WF_HOST ? fmin(on_one_core, time + COST_OF_SPREADING) : time;
}

/* A sample on a device includes starting the node, which says nothing about the work. */
static double measured_time(const wf_devices *devices, const wf_work_size *work,
                            const wf_timing *timing, uint8_t device)
{
    const double time = (double)atomic_load(&timing->speed.cost) * work->units;
    return device == WF_HOST ? time
                             : fmax(time - 2 * wf_start_cost(&devices->list[device]), time / 1000);
}

/* Converts a timing to the time on one core. On a GPU much work hides in the noise of starting it,
 * so there the guess sets a lower bound. */
static double scaled_from(const wf_devices *devices, const wf_work_size *work,
                          const wf_timing *timing, uint8_t device)
{
    const double time = measured_time(devices, work, timing, device);
    const double power = power_of(devices, work, device);
    const double hidden = wf_device_is_real_gpu(&devices->list[device])
                              ? fmin(work->guess, wf_start_cost(&devices->list[device]) * power)
                              : 0;
    return fmax(time * power, hidden);
}

double wf_history_expect(wf_history *history, const wf_devices *devices, const wf_work_size *work,
                         uint8_t device, const wf_device_set *others)
{
    const wf_timing *const own = wf_history_find(history, devices, work, device);
    const double measured =
        wf_timing_is_measured(own) ? measured_time(devices, work, own, device) : HUGE_VAL;
    if (own && atomic_load(&own->speed.samples) >= WF_SETTLED_SAMPLES)
        return measured;

    double on_one_core = HUGE_VAL;
    double guess = work->guess;
    for (int32_t k = 0; k < others->count; k++) {
        const wf_timing *const timing = wf_history_find(history, devices, work, others->of[k]);
        if (timing != own && wf_timing_is_measured(timing))
            on_one_core = fmin(on_one_core, scaled_from(devices, work, timing, others->of[k]));
        else if (timing && timing->was_awaited && work->is_task)
            guess = fmax(guess, LONG_TASK);
    }
    /* A first sample may be far too slow, and must not keep the device from getting a second. */
    const double time = fmin(measured, scaled_to(devices, work, device, on_one_core));
    return time < HUGE_VAL ? time : scaled_to(devices, work, device, guess);
}
