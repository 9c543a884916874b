/* src/device/ runs operations (op.h) on devices, and reports their progress through a table of
 * callbacks. It knows nothing of buffers, queues or the graph's edges. It may call workers/,
 * trace/, codegen/, kernel/, region/ and util/.
 *
 *   cpu/         the CPU as a device, on the pool of workers/
 *   host/        runs an operation on the calling thread, for cpu/ and for the streams of sim
 *   patterns/    scans and sorts on the host
 *   gpu/         all that devices with streams share; it drives them through backend.h
 *   cuda/, hip/  back ends, built as modules
 *   sim/         the simulated back end
 *
 * This header is a context's list of devices. The CPU has the index WF_HOST. The other devices are
 * opened when they are first asked for. */
#ifndef WF_DEVICE_DEVICES_H
#define WF_DEVICE_DEVICES_H

#include <pthread.h>
#include <weft/detail/extension.h>

#include "device/cpu/cpu.h"
#include "device/gpu/gpu.h"

typedef struct {
    wf_device_kind kind;
    const wf_backend *backend; /* this and `gpu` are NULL for the CPU */
    _Atomic(wf_gpu *) gpu;
    char name[16];
    /* The index of the first opened device that has the same description. */
    uint8_t model;
    atomic_bool reads[WF_MAX_DEVICES]; /* the devices that it can copy from directly */
} wf_device;

typedef struct {
    int32_t count;
    uint8_t of[WF_MAX_CHOICES];
    /* A bit for each simulated device that has no core of its own, because workers use them all. */
    uint32_t crowded;
    wf_executor
        /* WF_ON_TEAM if WF_HOST in this set means `openmp`, and WF_ON_SERIAL if it means
         * `serial`. */
        executor;
} wf_device_set;

/* Returns the device's position in the set, or -1. */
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
    bool leaves_trace_open; /* the caller of wf_devices_close will close it */
    wf_topology *topology;
    wf_cpu *cpu;
    wf_pool *pool;
    char cpu_description[256];
    char openmp_description[256]; /* empty until it is asked for */
    int32_t cores;
    /* These are copied from weft_extension_ before wf_devices_open, or stay zero. */
    int32_t share, sharers, neighbour, neighbours, process, processes;
    /* The process's GPUs of each kind. They are set just after wf_devices_open, or stay zero. */
    weft_gpu_share_ shares[WF_SIM + 1];

    wf_stream_captures captures;

    pthread_mutex_t lock; /* the list's lock, held while devices are opened */
    wf_device list[WF_MAX_DEVICES];
} wf_devices;

/* `devices` must start zeroed. Call wf_devices_stop and wf_devices_close even after a failure.
 * Options that were left to their defaults are set to the values in effect. */
weft_status wf_devices_open(wf_devices *devices, wf_options *options, const wf_observer *observer);
void wf_devices_stop(wf_devices *devices);
weft_status wf_devices_close(wf_devices *devices);

/* Finds the devices that `text` names, at least one, and opens them if need be. If `text` is NULL,
 * the option `device` is used. */
weft_status wf_devices_get(wf_devices *devices, const char *text, wf_device_set *set);

/* The name of the set's kth device, and the description of its first. */
const char *wf_devices_name(const wf_devices *devices, const wf_device_set *set, int32_t k);
const char *wf_devices_describe(const wf_devices *devices, const wf_device_set *set);

/* Returns a pin for that device that the context owns. The caller fills in the memory. */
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
