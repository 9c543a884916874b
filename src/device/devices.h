/* A context's devices. The CPU is number WF_HOST; the others open when first asked for. */
#ifndef WF_DEVICE_DEVICES_H
#define WF_DEVICE_DEVICES_H

#include <pthread.h>

#include "device/cpu/cpu.h"
#include "device/gpu/gpu.h"

typedef struct {
    wf_device_kind kind;
    const wf_backend *backend; /* NULL for the CPU, as `gpu` is */
    _Atomic(wf_gpu *) gpu;
    char name[16];
    uint8_t model;                     /* the first device opened that is just like it */
    atomic_bool reads[WF_MAX_DEVICES]; /* whose memory it can copy from directly */
} wf_device;

typedef struct {
    int32_t count;
    uint8_t of[WF_MOST_CHOICES];
    uint32_t crowded; /* a bit for each simulated device that the workers leave no core for */
    wf_venue venue;   /* WF_ON_TEAM if the host stands for `openmp`, and likewise for `serial` */
} wf_device_set;

/* The device's place in the set, or -1. */
static inline int32_t wf_device_set_find(const wf_device_set *set, uint8_t device)
{
    for (int32_t k = 0; k < set->count; k++)
        if (set->of[k] == device)
            return k;
    return -1;
}

typedef struct {
    wf_options *options;
    wf_observer observer;
    wf_trace *trace;
    wf_topology *topology;
    wf_cpu *cpu;
    wf_pool *pool;
    char cpu_description[256];
    char openmp_description[256]; /* empty until it is asked for */
    int32_t cores;
    /* As in weft_extension_. They are set before the open, if at all. */
    int32_t share, sharers, neighbour, neighbours, process, processes;

    pthread_mutex_t lock; /* of opening */
    wf_device list[WF_MAX_DEVICES];
} wf_devices;

/* `devices` starts zeroed, and needs the stop and the close even after a failure. The options get
 * the values that take effect. */
weft_status wf_devices_open(wf_devices *devices, wf_options *options, const wf_observer *observer);
void wf_devices_stop(wf_devices *devices);
weft_status wf_devices_close(wf_devices *devices);

/* The devices that the text names, at least one, opened if need be. NULL is the option `device`. */
weft_status wf_devices_get(wf_devices *devices, const char *text, wf_device_set *set);

/* Of the set's kth device, and of its first. */
const char *wf_devices_name(const wf_devices *devices, const wf_device_set *set, int32_t k);
const char *wf_devices_describe(const wf_devices *devices, const wf_device_set *set);

/* A pin of the context's for that device, with no memory yet. */
wf_pin wf_devices_pin(const wf_devices *devices, uint8_t device);

/* The name of the nth device that is present, or NULL. */
const char *wf_devices_present(wf_devices *devices, int32_t nth);

static inline wf_gpu *wf_devices_gpu(const wf_devices *devices, uint32_t index)
{
    return atomic_load_explicit(&devices->list[index].gpu, memory_order_acquire);
}

static inline bool wf_device_is_real_gpu(const wf_device *device)
{
    return device->kind == WF_CUDA || device->kind == WF_HIP;
}

#endif
