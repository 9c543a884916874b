/* The back-end table on the CUDA driver API. */
#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/compile.h"
#include "device/cuda/driver.h"
#include "device/cuda/graphs.h"
#include "device/cuda/pinning.h"
#include "util/clock.h"

struct wf_card {
    CUdevice device;
    CUcontext context; /* the primary one, which the user's runtime-API calls share */
    wf_vendor_clock clock;
    int max_pitch;
};

static const char *words(CUresult result)
{
    const char *text = NULL;
    return wf_cuda.cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown CUDA error";
}

/* A fault is sticky, so it shows on a stream that has no work too. */
wf_card_result wf_cuda_check(const wf_card *card, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return WF_CARD_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return WF_CARD_PENDING;
    wf_vendor_say("%s", words(result));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return WF_CARD_FULL;
    CUstream idle = (CUstream)card->clock.idle;
    const CUresult health = idle ? wf_cuda.cuStreamQuery(idle) : CUDA_SUCCESS;
    return health == CUDA_SUCCESS || health == CUDA_ERROR_NOT_READY ? WF_CARD_FAILED : WF_CARD_LOST;
}

static int32_t count(void)
{
    if (!wf_cuda_load_driver())
        return 0;
    int cards = 0;
    CUresult result = wf_cuda.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = wf_cuda.cuDeviceGetCount(&cards);
    if (result != CUDA_SUCCESS || !cards) {
        wf_vendor_say("the NVIDIA driver reports: %s",
                      words(result ? result : CUDA_ERROR_NO_DEVICE));
        return 0;
    }
    return wf_cuda_load_compiler() ? cards : 0;
}

static void *enter(wf_card *card)
{
    CUcontext previous = NULL;
    (void)wf_cuda.cuCtxGetCurrent(&previous);
    if (previous != card->context)
        (void)wf_cuda.cuCtxSetCurrent(card->context);
    return previous;
}

static void leave(wf_card *card, void *previous)
{
    if (previous != card->context)
        (void)wf_cuda.cuCtxSetCurrent(previous);
}

/* The primary context stays retained, as under the runtime API: making it takes 0.3 s. */
static void close_card(wf_card *card)
{
    if (card->context) {
        void *const previous = enter(card);
        wf_vendor_clock_stop(&card->clock, card);
        leave(card, previous);
    }
    free(card);
}

static int attribute(const wf_card *card, CUdevice_attribute which)
{
    int value = 0;
    (void)wf_cuda.cuDeviceGetAttribute(&value, which, card->device);
    return value;
}

static void describe(const wf_card *card, wf_card_info *info)
{
    char name[256] = "";
    size_t memory = 0;
    (void)wf_cuda.cuDeviceGetName(name, sizeof name, card->device);
    (void)wf_cuda.cuDeviceTotalMem(&memory, card->device);
    info->memory = (int64_t)memory;
    info->lanes = (int64_t)attribute(card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                  attribute(card, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    info->bandwidth = WF_USUAL_BANDWIDTH;
    info->starts_early =
        WF_CUDA_HAS_GRAPHS && attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;
    (void)snprintf(info->target, sizeof info->target, "sm_%d%d",
                   attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                   attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    (void)snprintf(info->description, sizeof info->description, "%s, %s, %zu MiB", name,
                   info->target, memory >> 20);
}

static wf_card_result open_card(const wf_card_config *config, wf_card **opened, wf_card_info *info)
{
    wf_card *const card = calloc(1, sizeof *card);
    if (!card)
        return wf_vendor_no_memory();
    CUresult result = wf_cuda.cuDeviceGet(&card->device, config->ordinal);
    if (result == CUDA_SUCCESS)
        result = wf_cuda.cuDevicePrimaryCtxRetain(&card->context, card->device);
    bool works = wf_cuda_check(card, result) == WF_CARD_OK;
    if (works) {
        void *const previous = enter(card);
        works = wf_vendor_clock_start(&card->clock, card, config->traced) == WF_CARD_OK;
        leave(card, previous);
    }
    if (!works) {
        close_card(card);
        return WF_CARD_FAILED;
    }
    card->max_pitch = attribute(card, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    describe(card, info);
    *opened = card;
    return WF_CARD_OK;
}

static wf_card_result allocate(wf_card *card, size_t size, void **memory)
{
    CUdeviceptr address = 0;
    const CUresult result = wf_cuda.cuMemAlloc(&address, size);
    *memory = (void *)(uintptr_t)address;
    return wf_cuda_check(card, result);
}

static void release(wf_card *card, void *memory, size_t size)
{
    (void)card;
    (void)size;
    (void)wf_cuda.cuMemFree((uintptr_t)memory);
}

static int64_t available(wf_card *card)
{
    (void)card;
    size_t unused = 0;
    size_t total = 0;
    (void)wf_cuda.cuMemGetInfo(&unused, &total);
    return (int64_t)unused;
}

static bool owns(wf_card *card, const void *address)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int ordinal = -1;
    void *answers[] = {&type, &ordinal};
    return wf_cuda.cuPointerGetAttributes(WF_COUNT(asked), asked, answers, (uintptr_t)address) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_DEVICE && ordinal == card->device;
}

static bool link_cards(wf_card *card, wf_card *peer)
{
    int possible = 0;
    if (wf_cuda.cuDeviceCanAccessPeer(&possible, card->device, peer->device) || !possible)
        return false;
    const CUresult result = wf_cuda.cuCtxEnablePeerAccess(peer->context, 0);
    return result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

/* The default is the least urgent. */
static wf_card_result stream_create(wf_card *card, int32_t urgency, wf_card_stream **stream)
{
    int least = 0;
    int most = 0;
    (void)wf_cuda.cuCtxGetStreamPriorityRange(&least, &most);
    const int priority = wf_vendor_priority(urgency, least, most);
    CUstream created = NULL;
    const CUresult result =
        wf_cuda.cuStreamCreateWithPriority(&created, CU_STREAM_NON_BLOCKING, priority);
    *stream = (wf_card_stream *)created;
    return wf_cuda_check(card, result);
}

static void stream_destroy(wf_card *card, wf_card_stream *stream)
{
    (void)card;
    (void)wf_cuda.cuStreamDestroy((CUstream)stream);
}

static wf_card_result stream_finish(wf_card *card, wf_card_stream *stream)
{
    return wf_cuda_check(card, wf_cuda.cuStreamSynchronize((CUstream)stream));
}

static wf_card_result stream_query(wf_card *card, wf_card_stream *stream)
{
    return wf_cuda_check(card, wf_cuda.cuStreamQuery((CUstream)stream));
}

static wf_card_result stream_wait(wf_card *card, wf_card_stream *stream, wf_card_event *event)
{
    return wf_cuda_check(card, wf_cuda.cuStreamWaitEvent((CUstream)stream, (CUevent)event, 0));
}

static wf_card_result event_create(wf_card *card, bool timed, wf_card_event **event)
{
    CUevent created = NULL;
    const CUresult result =
        wf_cuda.cuEventCreate(&created, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    *event = (wf_card_event *)created;
    return wf_cuda_check(card, result);
}

static void event_destroy(wf_card *card, wf_card_event *event)
{
    (void)card;
    (void)wf_cuda.cuEventDestroy((CUevent)event);
}

static wf_card_result event_record(wf_card *card, wf_card_event *event, wf_card_stream *stream)
{
    return wf_cuda_check(card, wf_cuda.cuEventRecord((CUevent)event, (CUstream)stream));
}

static wf_card_result event_query(wf_card *card, wf_card_event *event)
{
    return wf_cuda_check(card, wf_cuda.cuEventQuery((CUevent)event));
}

static wf_card_result event_finish(wf_card *card, wf_card_event *event)
{
    return wf_cuda_check(card, wf_cuda.cuEventSynchronize((CUevent)event));
}

static int64_t event_interval(wf_card *card, wf_card_event *start, wf_card_event *end)
{
    (void)card;
    float milliseconds = 0;
    (void)wf_cuda.cuEventElapsedTime(&milliseconds, (CUevent)start, (CUevent)end);
    return (int64_t)((double)milliseconds * (double)WF_MILLISECOND);
}

static void event_times(wf_card *card, wf_card_event *start, wf_card_event *end, int64_t times[2])
{
    wf_vendor_clock_times(&card->clock, card, start, end, times);
}

static CUresult copy_row(const wf_card_copy *what, int64_t row, CUstream stream)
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

static CUresult copy_box(const wf_card *card, CUstream stream, const wf_card_copy *what)
{
    if (wf_copy_goes_by_rows(what, card->max_pitch)) {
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

static wf_card_result copy(wf_card *card, wf_card_stream *stream, const wf_card_copy *what)
{
    const CUresult result = copy_box(card, (CUstream)stream, what);
    const wf_card_result outcome = wf_cuda_check(card, result);
    return outcome == WF_CARD_FAILED && result == CUDA_ERROR_INVALID_VALUE
               ? wf_vendor_copy_refused(card, stream, what)
               : outcome;
}

static wf_card_result set(wf_card *card, wf_card_stream *stream, void *to, uint8_t byte,
                          size_t size)
{
    return wf_cuda_check(card,
                         wf_cuda.cuMemsetD8Async((uintptr_t)to, byte, size, (CUstream)stream));
}

static wf_card_result module_load(wf_card *card, const void *code, void **module)
{
    CUmodule loaded = NULL;
    const CUresult result = wf_cuda.cuModuleLoadData(&loaded, code);
    *module = loaded;
    return wf_cuda_check(card, result);
}

static void module_unload(wf_card *card, void *module)
{
    (void)card;
    (void)wf_cuda.cuModuleUnload(module);
}

static wf_card_result function(wf_card *card, void *module, const char *name, void **found)
{
    CUfunction entry = NULL;
    const CUresult result = wf_cuda.cuModuleGetFunction(&entry, module, name);
    *found = entry;
    return wf_cuda_check(card, result);
}

static wf_card_result launch(wf_card *card, wf_card_stream *stream, void *entry,
                             const wf_card_launch *how)
{
    wf_cuda_allow_shared(entry, how->shared_bytes);
#if WF_CUDA_HAS_GRAPHS
    if (how->is_early)
        return wf_cuda_check(card, wf_cuda_launch_early((CUstream)stream, entry, how));
#endif
    return wf_cuda_check(card,
                         wf_cuda.cuLaunchKernel(entry, how->grid[0], how->grid[1], 1, how->block[0],
                                                how->block[1], 1, how->shared_bytes,
                                                (CUstream)stream, how->parameters, NULL));
}

const wf_backend weft_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_vendor_error,
    .count = count,
    .open = open_card,
    .close = close_card,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .available = available,
    .owns = owns,
    .link = link_cards,
    .pin = wf_cuda_pin,
    .unpin = wf_cuda_unpin,
    .is_pinned = wf_cuda_is_pinned,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_query = stream_query,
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
