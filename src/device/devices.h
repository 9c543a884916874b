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
} wf_device;

typedef struct {
    wf_options *options;
    wf_observer observer;
    wf_trace *trace;
    wf_topology *topology;
    wf_cpu *cpu;
    wf_pool *pool;
    char cpu_description[256];

    pthread_mutex_t lock; /* of opening */
    wf_device list[WF_MAX_DEVICES];
} wf_devices;

/* `devices` starts zeroed, and needs the stop and the close even after a failure. The options get
 * the values that take effect. */
weft_status wf_devices_open(wf_devices *devices, wf_options *options, const wf_observer *observer);
void wf_devices_stop(wf_devices *devices);
weft_status wf_devices_close(wf_devices *devices);

/* Opens the device if need be. NULL is the option `device`. */
weft_status wf_devices_get(wf_devices *devices, const char *text, uint8_t *index);

/* The name of the nth device that is present, or NULL. */
const char *wf_devices_present(wf_devices *devices, int32_t nth);

static inline wf_gpu *wf_devices_gpu(const wf_devices *devices, uint32_t index)
{
    return atomic_load_explicit(&devices->list[index].gpu, memory_order_acquire);
}

#endif
