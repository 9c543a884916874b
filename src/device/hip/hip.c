/* The back-end table on HIP: devices, streams and events. */
#include <stdio.h>
#include <stdlib.h>

#include "device/hip/card.h"
#include "util/clock.h"

/* For a runtime that reports none, as its header warns that it may. */
enum { USUAL_THREADS_OF_A_PROCESSOR = 2048 };

bool wf_hip_succeeds(hipError_t error)
{
    if (error != hipSuccess)
        (void)wf_hip.hipGetLastError();
    return error == hipSuccess;
}

/* A fault that does not end the process is sticky, so it shows on a stream that has no work too. */
wf_card_result wf_hip_check(const wf_card *card, hipError_t error)
{
    if (error == hipErrorNotReady)
        return WF_CARD_PENDING;
    if (wf_hip_succeeds(error))
        return WF_CARD_OK;
    wf_vendor_say("%s", wf_hip.hipGetErrorString(error));
    if (error == hipErrorOutOfMemory)
        return WF_CARD_FULL;
    hipStream_t idle = (hipStream_t)card->clock.idle;
    const hipError_t health = idle ? wf_hip.hipStreamQuery(idle) : hipSuccess;
    return health == hipErrorNotReady || wf_hip_succeeds(health) ? WF_CARD_FAILED : WF_CARD_LOST;
}

static int32_t count(void)
{
    if (!wf_hip_load_runtime())
        return 0;
    int cards = 0;
    hipError_t error = wf_hip.hipGetDeviceCount(&cards);
    if (error == hipSuccess && cards)
        error = wf_hip.hipInit(0);
    if (!wf_hip_succeeds(error) || !cards) {
        wf_vendor_say("the HIP runtime finds no GPU (%s)%s",
                      wf_hip.hipGetErrorString(error ? error : hipErrorNoDevice), wf_hip_advice());
        return 0;
    }
    return wf_hip_load_compiler() ? cards : 0;
}

/* A new thread reports device 0 before it has any, so the device is set whatever it was. */
int wf_hip_enter(int ordinal)
{
    int previous = ordinal;
    (void)wf_hip_succeeds(wf_hip.hipGetDevice(&previous));
    (void)wf_hip_succeeds(wf_hip.hipSetDevice(ordinal));
    return previous;
}

void wf_hip_leave(int ordinal, int previous)
{
    if (previous != ordinal)
        (void)wf_hip_succeeds(wf_hip.hipSetDevice(previous));
}

static void *enter(wf_card *card)
{
    return (void *)(intptr_t)wf_hip_enter(card->ordinal);
}

static void leave(wf_card *card, void *previous)
{
    wf_hip_leave(card->ordinal, (int)(intptr_t)previous);
}

static void close_card(wf_card *card)
{
    void *const previous = enter(card);
    wf_vendor_clock_stop(&card->clock, card);
    leave(card, previous);
    free(card);
}

static wf_card_result describe(wf_card *card, wf_card_info *info)
{
    hipDeviceProp_t about = {0};
    const wf_card_result result =
        wf_hip_check(card, wf_hip.hipGetDeviceProperties(&about, card->ordinal));
    const int threads = about.maxThreadsPerMultiProcessor;
    card->max_pitch =
        (int64_t)about.memPitch > 0 ? wf_min((int64_t)about.memPitch, INT32_MAX) : INT32_MAX;
    info->memory = (int64_t)about.totalGlobalMem;
    info->lanes =
        (int64_t)about.multiProcessorCount * (threads ? threads : USUAL_THREADS_OF_A_PROCESSOR);
    info->bandwidth = WF_USUAL_BANDWIDTH;
    wf_hip_name_target(&about, info->target, sizeof info->target);
    (void)snprintf(info->description, sizeof info->description, "%.200s, %s, %zu MiB",
                   *about.name ? about.name : "AMD GPU", info->target, about.totalGlobalMem >> 20);
    return result;
}

static wf_card_result open_card(const wf_card_config *config, wf_card **opened, wf_card_info *info)
{
    wf_card *const card = calloc(1, sizeof *card);
    if (!card)
        return wf_vendor_no_memory();
    card->ordinal = config->ordinal;
    void *const previous = enter(card);
    /* Again, since entering cannot tell that another process has the card to itself. */
    const bool works = wf_hip_check(card, wf_hip.hipSetDevice(card->ordinal)) == WF_CARD_OK &&
                       describe(card, info) == WF_CARD_OK &&
                       wf_vendor_clock_start(&card->clock, card, config->traced) == WF_CARD_OK;
    leave(card, previous);
    if (!works) {
        close_card(card);
        return WF_CARD_FAILED;
    }
    *opened = card;
    return WF_CARD_OK;
}

static wf_card_result stream_create(wf_card *card, int32_t urgency, wf_card_stream **stream)
{
    int least = 0;
    int most = 0;
    (void)wf_hip_succeeds(wf_hip.hipDeviceGetStreamPriorityRange(&least, &most));
    hipStream_t created = NULL;
    const hipError_t error = wf_hip.hipStreamCreateWithPriority(
        &created, hipStreamNonBlocking, wf_vendor_priority(urgency, least, most));
    *stream = (wf_card_stream *)created;
    return wf_hip_check(card, error);
}

static void stream_destroy(wf_card *card, wf_card_stream *stream)
{
    (void)card;
    (void)wf_hip_succeeds(wf_hip.hipStreamDestroy((hipStream_t)stream));
}

static wf_card_result stream_finish(wf_card *card, wf_card_stream *stream)
{
    return wf_hip_check(card, wf_hip.hipStreamSynchronize((hipStream_t)stream));
}

static wf_card_result stream_wait(wf_card *card, wf_card_stream *stream, wf_card_event *event)
{
    return wf_hip_check(card, wf_hip.hipStreamWaitEvent((hipStream_t)stream, (hipEvent_t)event, 0));
}

static wf_card_result event_create(wf_card *card, bool timed, wf_card_event **event)
{
    hipEvent_t created = NULL;
    const hipError_t error =
        wf_hip.hipEventCreateWithFlags(&created, timed ? hipEventDefault : hipEventDisableTiming);
    *event = (wf_card_event *)created;
    return wf_hip_check(card, error);
}

static void event_destroy(wf_card *card, wf_card_event *event)
{
    (void)card;
    (void)wf_hip_succeeds(wf_hip.hipEventDestroy((hipEvent_t)event));
}

static wf_card_result event_record(wf_card *card, wf_card_event *event, wf_card_stream *stream)
{
    return wf_hip_check(card, wf_hip.hipEventRecord((hipEvent_t)event, (hipStream_t)stream));
}

static wf_card_result event_query(wf_card *card, wf_card_event *event)
{
    return wf_hip_check(card, wf_hip.hipEventQuery((hipEvent_t)event));
}

static wf_card_result event_finish(wf_card *card, wf_card_event *event)
{
    return wf_hip_check(card, wf_hip.hipEventSynchronize((hipEvent_t)event));
}

static int64_t event_interval(wf_card *card, wf_card_event *start, wf_card_event *end)
{
    (void)card;
    float milliseconds = 0;
    (void)wf_hip_succeeds(
        wf_hip.hipEventElapsedTime(&milliseconds, (hipEvent_t)start, (hipEvent_t)end));
    return (int64_t)((double)milliseconds * (double)WF_MILLISECOND);
}

static void event_times(wf_card *card, wf_card_event *start, wf_card_event *end, int64_t times[2])
{
    wf_vendor_clock_times(&card->clock, card, start, end, times);
}

const wf_backend weft_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_vendor_error,
    .count = count,
    .open = open_card,
    .close = close_card,
    .enter = enter,
    .leave = leave,
    .allocate = wf_hip_allocate,
    .release = wf_hip_release,
    .available = wf_hip_available,
    .owns = wf_hip_owns,
    .link = wf_hip_link,
    .pin = wf_hip_pin,
    .unpin = wf_hip_unpin,
    .is_pinned = wf_hip_is_pinned,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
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
