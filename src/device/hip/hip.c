/* The wf_backend table on HIP, with its slots for devices, streams and events. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/hip/device.h"
#include "util/clock.h"

/* The fallback if the runtime reports 0, which its header says it may. */
enum { USUAL_THREADS_OF_A_PROCESSOR = 2048 };

bool wf_hip_succeeds(hipError_t error)
{
    if (error != hipSuccess)
        (void)wf_hip.hipGetLastError();
    return error == hipSuccess;
}

static bool is_about_a_capture(hipError_t error)
{
    return error >= hipErrorStreamCaptureUnsupported && error <= hipErrorStreamCaptureWrongThread;
}

/* A fault that does not end the process is sticky: it also shows on a stream that has no work. So a
 * query of the idle stream tells a lost device from a call that merely failed. */
wf_backend_result wf_hip_check(const wf_backend_device *device, hipError_t error)
{
    if (error == hipErrorNotReady)
        return WF_DEVICE_PENDING;
    if (wf_hip_succeeds(error))
        return WF_DEVICE_OK;
    wf_vendor_set_error("%s", wf_hip.hipGetErrorString(error));
    if (error == hipErrorOutOfMemory)
        return WF_DEVICE_FULL;
    if (is_about_a_capture(error))
        return WF_DEVICE_FAILED;
    hipStream_t idle = (hipStream_t)device->clock.idle;
    const hipError_t health = idle ? wf_hip.hipStreamQuery(idle) : hipSuccess;
    return health == hipErrorNotReady || wf_hip_succeeds(health) || is_about_a_capture(health)
               ? WF_DEVICE_FAILED
               : WF_DEVICE_LOST;
}

static int32_t count(void)
{
    if (!wf_hip_load_runtime())
        return 0;
    int devices = 0;
    hipError_t error = wf_hip.hipGetDeviceCount(&devices);
    if (error == hipSuccess && devices)
        error = wf_hip.hipInit(0);
    if (!wf_hip_succeeds(error) || !devices) {
        wf_vendor_set_error("the HIP runtime finds no GPU (%s)%s",
                            wf_hip.hipGetErrorString(error ? error : hipErrorNoDevice),
                            wf_hip_advice());
        return 0;
    }
    return wf_hip_load_compiler() ? devices : 0;
}

/* The runtime also finds no device if the user may not access the driver. In that case the answer
 * is unknown, and the caller looks at the driver's files. */
static wf_backend_presence presence(void)
{
    int devices = 0;
    if (!wf_hip_load_runtime())
        return WF_GPUS_UNKNOWN;
    if (wf_hip_succeeds(wf_hip.hipGetDeviceCount(&devices)) && devices)
        return WF_GPUS_PRESENT;
    return access("/dev/kfd", R_OK | W_OK) != 0 && errno == EACCES ? WF_GPUS_UNKNOWN
                                                                   : WF_GPUS_ABSENT;
}

/* If the runtime cannot describe the device, this returns true, so that `open` reports the
 * reason. */
static bool can_compile_for(int32_t ordinal)
{
    hipDeviceProp_t about = {0};
    char target[32];
    if (!wf_hip_succeeds(wf_hip.hipGetDeviceProperties(&about, ordinal)))
        return true;
    wf_hip_name_target(&about, target, sizeof target);
    return wf_hip_knows_target(target);
}

/* Devices without a serial number all report one UUID, so the PCI address is added. */
static bool identify(int32_t ordinal, wf_backend_id *id)
{
    hipUUID uuid = {0};
    *id = (wf_backend_id){0};
    if (!wf_hip_succeeds(wf_hip.hipDeviceGetUuid(&uuid, ordinal)) ||
        !wf_hip_succeeds(wf_hip.hipDeviceGetPCIBusId(id->bus, sizeof id->bus, ordinal)))
        return false;
    memcpy(id->uuid, uuid.bytes, sizeof id->uuid);
    return true;
}

static _Thread_local struct {
    int32_t depth;
    hipStreamCaptureMode own_mode;
} relaxation;

/* A new thread reports device 0 before any device is set, so the device is always set. */
int wf_hip_enter(int ordinal)
{
    if (!relaxation.depth++) {
        relaxation.own_mode = hipStreamCaptureModeRelaxed;
        (void)wf_hip_succeeds(wf_hip.hipThreadExchangeStreamCaptureMode(&relaxation.own_mode));
    }
    int previous = ordinal;
    (void)wf_hip_succeeds(wf_hip.hipGetDevice(&previous));
    (void)wf_hip_succeeds(wf_hip.hipSetDevice(ordinal));
    return previous;
}

void wf_hip_leave(int ordinal, int previous)
{
    if (previous != ordinal)
        (void)wf_hip_succeeds(wf_hip.hipSetDevice(previous));
    if (!--relaxation.depth && relaxation.own_mode != hipStreamCaptureModeRelaxed)
        (void)wf_hip_succeeds(wf_hip.hipThreadExchangeStreamCaptureMode(&relaxation.own_mode));
}

static void *enter(wf_backend_device *device)
{
    return (void *)(intptr_t)wf_hip_enter(device->ordinal);
}

static void leave(wf_backend_device *device, void *previous)
{
    wf_hip_leave(device->ordinal, (int)(intptr_t)previous);
}

static void close_device(wf_backend_device *device)
{
    void *const previous = enter(device);
    wf_vendor_clock_stop(&device->clock, device);
    leave(device, previous);
    free(device);
}

static wf_backend_result describe(wf_backend_device *device, wf_backend_info *info)
{
    hipDeviceProp_t about = {0};
    const wf_backend_result result =
        wf_hip_check(device, wf_hip.hipGetDeviceProperties(&about, device->ordinal));
    const int threads = about.maxThreadsPerMultiProcessor;
    device->max_pitch =
        (int64_t)about.memPitch > 0 ? wf_min((int64_t)about.memPitch, INT32_MAX) : INT32_MAX;
    info->memory = (int64_t)about.totalGlobalMem;
    info->concurrency =
        (int64_t)about.multiProcessorCount * (threads ? threads : USUAL_THREADS_OF_A_PROCESSOR);
    info->bandwidth = WF_USUAL_BANDWIDTH;
    wf_hip_name_target(&about, info->target, sizeof info->target);
    (void)snprintf(info->description, sizeof info->description, "%.200s, %s, %zu MiB",
                   *about.name ? about.name : "AMD GPU", info->target, about.totalGlobalMem >> 20);
    return result;
}

static wf_backend_result open_device(const wf_backend_config *config, wf_backend_device **opened,
                                     wf_backend_info *info)
{
    wf_backend_device *const device = calloc(1, sizeof *device);
    if (!device)
        return wf_vendor_no_memory();
    device->ordinal = config->ordinal;
    void *const previous = enter(device);
    /* Set the device again, since `enter` cannot report that another process has exclusive use of
     * it. */
    const bool works =
        wf_hip_check(device, wf_hip.hipSetDevice(device->ordinal)) == WF_DEVICE_OK &&
        describe(device, info) == WF_DEVICE_OK &&
        wf_vendor_clock_start(&device->clock, device, config->traced) == WF_DEVICE_OK;
    leave(device, previous);
    if (!works) {
        close_device(device);
        return WF_DEVICE_FAILED;
    }
    *opened = device;
    return WF_DEVICE_OK;
}

static wf_backend_result stream_create(wf_backend_device *device, int32_t urgency,
                                       wf_backend_stream **stream)
{
    int least = 0;
    int most = 0;
    (void)wf_hip_succeeds(wf_hip.hipDeviceGetStreamPriorityRange(&least, &most));
    hipStream_t created = NULL;
    const hipError_t error = wf_hip.hipStreamCreateWithPriority(
        &created, hipStreamNonBlocking, wf_vendor_priority(urgency, least, most));
    *stream = (wf_backend_stream *)created;
    return wf_hip_check(device, error);
}

static void stream_destroy(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)device;
    (void)wf_hip_succeeds(wf_hip.hipStreamDestroy((hipStream_t)stream));
}

static wf_backend_result stream_finish(wf_backend_device *device, wf_backend_stream *stream)
{
    return wf_hip_check(device, wf_hip.hipStreamSynchronize((hipStream_t)stream));
}

/* The query fails for the default stream while a stream that it waits for is being captured. */
static bool stream_is_capturing(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)device;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t error = wf_hip.hipStreamIsCapturing((hipStream_t)stream, &status);
    return wf_hip_succeeds(error) ? status != hipStreamCaptureStatusNone
                                  : is_about_a_capture(error);
}

static wf_backend_result stream_wait(wf_backend_device *device, wf_backend_stream *stream,
                                     wf_backend_event *event)
{
    return wf_hip_check(device,
                        wf_hip.hipStreamWaitEvent((hipStream_t)stream, (hipEvent_t)event, 0));
}

static wf_backend_result event_create(wf_backend_device *device, bool timed,
                                      wf_backend_event **event)
{
    hipEvent_t created = NULL;
    const hipError_t error =
        wf_hip.hipEventCreateWithFlags(&created, timed ? hipEventDefault : hipEventDisableTiming);
    *event = (wf_backend_event *)created;
    return wf_hip_check(device, error);
}

static void event_destroy(wf_backend_device *device, wf_backend_event *event)
{
    (void)device;
    (void)wf_hip_succeeds(wf_hip.hipEventDestroy((hipEvent_t)event));
}

static wf_backend_result event_record(wf_backend_device *device, wf_backend_event *event,
                                      wf_backend_stream *stream)
{
    return wf_hip_check(device, wf_hip.hipEventRecord((hipEvent_t)event, (hipStream_t)stream));
}

/* Some releases of ROCm refuse this query during the program's capture, even in the relaxed mode.
 * The refusal says nothing about the work, so it counts as pending, and Weft asks again later. */
static wf_backend_result event_query(wf_backend_device *device, wf_backend_event *event)
{
    const hipError_t error = wf_hip.hipEventQuery((hipEvent_t)event);
    const wf_backend_result result = wf_hip_check(device, error);
    return error == hipErrorStreamCaptureUnsupported ? WF_DEVICE_PENDING : result;
}

static wf_backend_result event_finish(wf_backend_device *device, wf_backend_event *event)
{
    return wf_hip_check(device, wf_hip.hipEventSynchronize((hipEvent_t)event));
}

static int64_t event_interval(wf_backend_device *device, wf_backend_event *start,
                              wf_backend_event *end)
{
    (void)device;
    float milliseconds = 0;
    (void)wf_hip_succeeds(
        wf_hip.hipEventElapsedTime(&milliseconds, (hipEvent_t)start, (hipEvent_t)end));
    return (int64_t)((double)milliseconds * (double)WF_MILLISECOND);
}

static void event_times(wf_backend_device *device, wf_backend_event *start, wf_backend_event *end,
                        int64_t times[2])
{
    wf_vendor_clock_times(&device->clock, device, start, end, times);
}

const wf_backend weft_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_vendor_error,
    .count = count,
    .presence = presence,
    .can_compile_for = can_compile_for,
    .identify = identify,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = wf_hip_allocate,
    .release = wf_hip_release,
    .allocate_mapped = wf_hip_allocate_mapped,
    .release_mapped = wf_hip_release_mapped,
    .available = wf_hip_available,
    .owns = wf_hip_owns,
    .link = wf_hip_link,
    .pin = wf_hip_pin,
    .unpin = wf_hip_unpin,
    .is_pinned = wf_hip_is_pinned,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_is_capturing = stream_is_capturing,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_finish = event_finish,
    .event_interval = event_interval,
    .event_times = event_times,
    .copy = wf_hip_copy,
    .set = wf_hip_set,
    .compiler = wf_hip_compiler,
    .compile = wf_hip_compile,
    .module_load = wf_hip_module_load,
    .module_unload = wf_hip_module_unload,
    .function = wf_hip_function,
    .launch = wf_hip_launch,
    .graphs = &wf_hip_graphs,
};
