/* The wf_backend table, on the CUDA driver API. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/assembler_bug.h"
#include "device/cuda/compile.h"
#include "device/cuda/device.h"
#include "device/cuda/driver.h"
#include "device/cuda/graphs.h"
#include "device/cuda/pinning.h"
#include "util/clock.h"

static const char *error_text(CUresult result)
{
    const char *text = NULL;
    return wf_cuda.cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown CUDA error";
}

static bool is_about_a_capture(CUresult result)
{
    return result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
           result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

/* A fault is sticky: it also shows on a stream that has no work. So a query of the idle stream
 * tells a lost device from a call that merely failed. */
wf_backend_result wf_cuda_check(const wf_backend_device *device, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return WF_DEVICE_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return WF_DEVICE_PENDING;
    wf_vendor_set_error("%s", error_text(result));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return WF_DEVICE_FULL;
    if (is_about_a_capture(result))
        return WF_DEVICE_FAILED;
    CUstream idle = (CUstream)device->clock.idle;
    const CUresult health = idle ? wf_cuda.cuStreamQuery(idle) : CUDA_SUCCESS;
    return health == CUDA_SUCCESS || health == CUDA_ERROR_NOT_READY || is_about_a_capture(health)
               ? WF_DEVICE_FAILED
               : WF_DEVICE_LOST;
}

static int32_t count(void)
{
    if (!wf_cuda_load_driver())
        return 0;
    int devices = 0;
    CUresult result = wf_cuda.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = wf_cuda.cuDeviceGetCount(&devices);
    if (result != CUDA_SUCCESS || !devices) {
        wf_vendor_set_error("the NVIDIA driver reports: %s",
                            error_text(result ? result : CUDA_ERROR_NO_DEVICE));
        return 0;
    }
    return wf_cuda_load_compiler() ? devices : 0;
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    (void)wf_cuda.cuDeviceGetAttribute(&value, which, device);
    return value;
}

/* Returns a number such as 90 for sm_90. */
static int32_t architecture_of(CUdevice device)
{
    return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

/* If the driver refuses the device, this returns true, so that `open` reports the reason. */
static bool can_compile_for(int32_t ordinal)
{
    CUdevice device = 0;
    return wf_cuda.cuDeviceGet(&device, ordinal) != CUDA_SUCCESS ||
           wf_cuda_architecture_for(architecture_of(device)) != 0;
}

static bool identify(int32_t ordinal, wf_backend_id *id)
{
    CUdevice device = 0;
    CUuuid uuid;
    *id = (wf_backend_id){0};
    if (wf_cuda.cuDeviceGet(&device, ordinal) != CUDA_SUCCESS ||
        wf_cuda.cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS)
        return false;
    memcpy(id->uuid, uuid.bytes, sizeof id->uuid);
    return true;
}

static void *enter(wf_backend_device *device)
{
    CUcontext previous = NULL;
    wf_cuda_relax_capture_mode();
    (void)wf_cuda.cuCtxGetCurrent(&previous);
    if (previous != device->context)
        (void)wf_cuda.cuCtxSetCurrent(device->context);
    return previous;
}

static void leave(wf_backend_device *device, void *previous)
{
    if (previous != device->context)
        (void)wf_cuda.cuCtxSetCurrent(previous);
    wf_cuda_restore_capture_mode();
}

/* The primary context stays retained, as it does under the runtime API, because creating it takes
 * 0.3 s. */
static void close_device(wf_backend_device *device)
{
    if (device->context) {
        void *const previous = enter(device);
        wf_vendor_clock_stop(&device->clock, device);
        leave(device, previous);
    }
    free(device);
}

static void describe(wf_backend_device *device, wf_backend_info *info)
{
    char name[256] = "";
    size_t memory = 0;
    (void)wf_cuda.cuDeviceGetName(name, sizeof name, device->device);
    (void)wf_cuda.cuDeviceTotalMem(&memory, device->device);
    info->memory = (int64_t)memory;
    info->concurrency =
        (int64_t)attribute(device->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
        attribute(device->device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    info->bandwidth = WF_USUAL_BANDWIDTH;
    /* An early launch relies on a wait that only code compiled for sm_90 or later contains. */
    const int32_t architecture = architecture_of(device->device);
    info->starts_early = WF_CUDA_HAS_GRAPHS && wf_cuda_architecture_for(architecture) >= 90;
    (void)snprintf(device->target, sizeof device->target, "sm_%d", architecture);
    (void)snprintf(info->target, sizeof info->target, "%s", device->target);
    (void)snprintf(info->description, sizeof info->description, "%s, %s, %zu MiB", name,
                   info->target, memory >> 20);
}

static wf_backend_result open_device(const wf_backend_config *config, wf_backend_device **opened,
                                     wf_backend_info *info)
{
    wf_backend_device *const device = calloc(1, sizeof *device);
    if (!device)
        return wf_vendor_no_memory();
    wf_cuda_relax_capture_mode();
    CUresult result = wf_cuda.cuDeviceGet(&device->device, config->ordinal);
    if (result == CUDA_SUCCESS)
        result = wf_cuda.cuDevicePrimaryCtxRetain(&device->context, device->device);
    wf_cuda_restore_capture_mode();
    bool works = wf_cuda_check(device, result) == WF_DEVICE_OK;
    if (works) {
        void *const previous = enter(device);
        works = wf_vendor_clock_start(&device->clock, device, config->traced) == WF_DEVICE_OK;
        leave(device, previous);
    }
    if (!works) {
        close_device(device);
        return WF_DEVICE_FAILED;
    }
    device->max_pitch = attribute(device->device, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    describe(device, info);
    *opened = device;
    return WF_DEVICE_OK;
}

static wf_backend_result allocate(wf_backend_device *device, size_t size, void **memory)
{
    CUdeviceptr address = 0;
    const CUresult result = wf_cuda.cuMemAlloc(&address, size);
    *memory = (void *)(uintptr_t)address;
    return wf_cuda_check(device, result);
}

static void release(wf_backend_device *device, void *memory, size_t size)
{
    (void)device;
    (void)size;
    (void)wf_cuda.cuMemFree((uintptr_t)memory);
}

static wf_backend_result allocate_mapped(wf_backend_device *device, size_t size, void **memory)
{
    return wf_cuda_check(device, wf_cuda.cuMemHostAlloc(memory, size, CU_MEMHOSTALLOC_DEVICEMAP));
}

static void release_mapped(wf_backend_device *device, void *memory)
{
    (void)device;
    (void)wf_cuda.cuMemFreeHost(memory);
}

static int64_t available(wf_backend_device *device)
{
    (void)device;
    size_t unused = 0;
    size_t total = 0;
    (void)wf_cuda.cuMemGetInfo(&unused, &total);
    return (int64_t)unused;
}

static bool owns(wf_backend_device *device, const void *address)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int ordinal = -1;
    void *answers[] = {&type, &ordinal};
    return wf_cuda.cuPointerGetAttributes(WF_COUNT(asked), asked, answers, (uintptr_t)address) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_DEVICE && ordinal == device->device;
}

static bool link_devices(wf_backend_device *device, wf_backend_device *peer)
{
    int possible = 0;
    if (wf_cuda.cuDeviceCanAccessPeer(&possible, device->device, peer->device) || !possible)
        return false;
    const CUresult result = wf_cuda.cuCtxEnablePeerAccess(peer->context, 0);
    return result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

/* Pinning is called with no device entered, so it must relax the capture mode itself. */
static bool pin(int32_t ordinal, void *memory, size_t size, bool read_only)
{
    wf_cuda_relax_capture_mode();
    const bool pinned = wf_cuda_pin(ordinal, memory, size, read_only);
    wf_cuda_restore_capture_mode();
    return pinned;
}

static void unpin(int32_t ordinal, void *memory)
{
    wf_cuda_relax_capture_mode();
    wf_cuda_unpin(ordinal, memory);
    wf_cuda_restore_capture_mode();
}

/* CUDA's default priority is the least urgent, so ordinary streams take the middle of the range. */
static wf_backend_result stream_create(wf_backend_device *device, int32_t urgency,
                                       wf_backend_stream **stream)
{
    int least = 0;
    int most = 0;
    (void)wf_cuda.cuCtxGetStreamPriorityRange(&least, &most);
    const int priority = wf_vendor_priority(urgency, least, most);
    CUstream created = NULL;
    const CUresult result =
        wf_cuda.cuStreamCreateWithPriority(&created, CU_STREAM_NON_BLOCKING, priority);
    *stream = (wf_backend_stream *)created;
    return wf_cuda_check(device, result);
}

static void stream_destroy(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)device;
    (void)wf_cuda.cuStreamDestroy((CUstream)stream);
}

static wf_backend_result stream_finish(wf_backend_device *device, wf_backend_stream *stream)
{
    return wf_cuda_check(device, wf_cuda.cuStreamSynchronize((CUstream)stream));
}

static wf_backend_result stream_query(wf_backend_device *device, wf_backend_stream *stream)
{
    return wf_cuda_check(device, wf_cuda.cuStreamQuery((CUstream)stream));
}

/* The query fails for the default stream while a stream that it waits for is being captured. */
static bool stream_is_capturing(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)device;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return is_about_a_capture(wf_cuda.cuStreamIsCapturing((CUstream)stream, &status)) ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static wf_backend_result stream_wait(wf_backend_device *device, wf_backend_stream *stream,
                                     wf_backend_event *event)
{
    return wf_cuda_check(device, wf_cuda.cuStreamWaitEvent((CUstream)stream, (CUevent)event, 0));
}

static wf_backend_result event_create(wf_backend_device *device, bool timed,
                                      wf_backend_event **event)
{
    CUevent created = NULL;
    const CUresult result =
        wf_cuda.cuEventCreate(&created, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    *event = (wf_backend_event *)created;
    return wf_cuda_check(device, result);
}

static void event_destroy(wf_backend_device *device, wf_backend_event *event)
{
    (void)device;
    (void)wf_cuda.cuEventDestroy((CUevent)event);
}

static wf_backend_result event_record(wf_backend_device *device, wf_backend_event *event,
                                      wf_backend_stream *stream)
{
    return wf_cuda_check(device, wf_cuda.cuEventRecord((CUevent)event, (CUstream)stream));
}

static wf_backend_result event_query(wf_backend_device *device, wf_backend_event *event)
{
    return wf_cuda_check(device, wf_cuda.cuEventQuery((CUevent)event));
}

static wf_backend_result event_finish(wf_backend_device *device, wf_backend_event *event)
{
    return wf_cuda_check(device, wf_cuda.cuEventSynchronize((CUevent)event));
}

static int64_t event_interval(wf_backend_device *device, wf_backend_event *start,
                              wf_backend_event *end)
{
    (void)device;
    float milliseconds = 0;
    (void)wf_cuda.cuEventElapsedTime(&milliseconds, (CUevent)start, (CUevent)end);
    return (int64_t)((double)milliseconds * (double)WF_MILLISECOND);
}

static void event_times(wf_backend_device *device, wf_backend_event *start, wf_backend_event *end,
                        int64_t times[2])
{
    wf_vendor_clock_times(&device->clock, device, start, end, times);
}

static CUresult copy_row(const wf_backend_copy *what, int64_t row, CUstream stream)
{
    char *const to = (char *)what->to + wf_copy_row_offset(what, what->to_pitch, row);
    const char *const from =
        (const char *)what->from + wf_copy_row_offset(what, what->from_pitch, row);
    const size_t size = (size_t)what->width;
    if (what->to_host)
        return wf_cuda.cuMemcpyDtoHAsync(to, (uintptr_t)from, size, stream);
    if (what->from_host)
        return wf_cuda.cuMemcpyHtoDAsync((uintptr_t)to, from, size, stream);
    return wf_cuda.cuMemcpyDtoDAsync((uintptr_t)to, (uintptr_t)from, size, stream);
}

static CUresult copy_box(const wf_backend_device *device, CUstream stream,
                         const wf_backend_copy *what)
{
    if (wf_copy_goes_by_rows(what, device->max_pitch)) {
        CUresult result = CUDA_SUCCESS;
        for (int64_t row = 0; row < what->height * what->depth && result == CUDA_SUCCESS; row++)
            result = copy_row(what, row, stream);
        return result;
    }
    const CUDA_MEMCPY3D box = {
        .srcMemoryType = what->from_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = what->from,
        .srcDevice = (uintptr_t)what->from,
        .srcPitch = (size_t)what->from_pitch[0],
        .srcHeight = (size_t)(what->from_pitch[1] / what->from_pitch[0]),
        .dstMemoryType = what->to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = what->to,
        .dstDevice = (uintptr_t)what->to,
        .dstPitch = (size_t)what->to_pitch[0],
        .dstHeight = (size_t)(what->to_pitch[1] / what->to_pitch[0]),
        .WidthInBytes = (size_t)what->width,
        .Height = (size_t)what->height,
        .Depth = (size_t)what->depth,
    };
    return wf_cuda.cuMemcpy3DAsync(&box, stream);
}

static wf_backend_result copy(wf_backend_device *device, wf_backend_stream *stream,
                              const wf_backend_copy *what)
{
    const CUresult result = copy_box(device, (CUstream)stream, what);
    const wf_backend_result outcome = wf_cuda_check(device, result);
    return outcome == WF_DEVICE_FAILED && result == CUDA_ERROR_INVALID_VALUE
               ? wf_vendor_copy_refused(device, stream, what)
               : outcome;
}

static wf_backend_result set(wf_backend_device *device, wf_backend_stream *stream, void *to,
                             uint8_t byte, size_t size)
{
    return wf_cuda_check(device,
                         wf_cuda.cuMemsetD8Async((uintptr_t)to, byte, size, (CUstream)stream));
}

/* The driver assembles PTX in this call, so this is where optimisation is turned off if it is
 * unsafe. */
static wf_backend_result module_load(wf_backend_device *device, const void *code, void **module)
{
    CUmodule loaded = NULL;
    CUjit_option level = CU_JIT_OPTIMIZATION_LEVEL;
    void *none = NULL;
    const bool is_ptx = strncmp(code, ELFMAG, SELFMAG) != 0;
    const CUresult result = is_ptx && wf_cuda_may_lose_a_negation(code, device->target)
                                ? wf_cuda.cuModuleLoadDataEx(&loaded, code, 1, &level, &none)
                                : wf_cuda.cuModuleLoadData(&loaded, code);
    *module = loaded;
    return wf_cuda_check(device, result);
}

static void module_unload(wf_backend_device *device, void *module)
{
    (void)device;
    (void)wf_cuda.cuModuleUnload(module);
}

static wf_backend_result function(wf_backend_device *device, void *module, const char *name,
                                  void **found)
{
    CUfunction entry = NULL;
    const CUresult result = wf_cuda.cuModuleGetFunction(&entry, module, name);
    *found = entry;
    return wf_cuda_check(device, result);
}

static wf_backend_result launch(wf_backend_device *device, wf_backend_stream *stream, void *entry,
                                const wf_backend_launch *how)
{
    wf_cuda_allow_shared(entry, how->shared_bytes);
#if WF_CUDA_HAS_GRAPHS
    if (how->is_early)
        return wf_cuda_check(device, wf_cuda_launch_early((CUstream)stream, entry, how));
#endif
    return wf_cuda_check(device,
                         wf_cuda.cuLaunchKernel(entry, how->grid[0], how->grid[1], 1, how->block[0],
                                                how->block[1], 1, how->shared_bytes,
                                                (CUstream)stream, how->parameters, NULL));
}

const wf_backend weft_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_vendor_error,
    .count = count,
    .presence = wf_cuda_presence,
    .can_compile_for = can_compile_for,
    .identify = identify,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .allocate_mapped = allocate_mapped,
    .release_mapped = release_mapped,
    .available = available,
    .owns = owns,
    .link = link_devices,
    .pin = pin,
    .unpin = unpin,
    .is_pinned = wf_cuda_is_pinned,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_query = stream_query,
    .stream_is_capturing = stream_is_capturing,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_finish = event_finish,
    .event_interval = event_interval,
    .event_times = event_times,
    .copy = copy,
    .set = set,
    .compiler = wf_cuda_compiler,
    .compile = wf_cuda_compile,
    .module_load = module_load,
    .module_unload = module_unload,
    .function = function,
    .launch = launch,
    .graphs = WF_CUDA_GRAPHS,
};
