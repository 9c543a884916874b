/* Devices, streams and events. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "emulator.h"

struct ihipEvent_t {
    int card;
    bool is_timed;
    double milliseconds; /* 0 until it is recorded */
};

_Thread_local int current_card;
static _Thread_local hipError_t last_error;

hipError_t outcome(hipError_t error)
{
    if (error != hipSuccess)
        last_error = error;
    return error;
}

hipError_t hipGetLastError(void)
{
    const hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorString(hipError_t hipError)
{
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "emulated error %d", (int)hipError);
    return text;
}

hipError_t hipInit(unsigned flags)
{
    return outcome(flags ? hipErrorInvalidValue : hipSuccess);
}

/* Whatever the headers are, it behaves as a release whose graphs work. */
hipError_t hipRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = 60400000;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = CARD_COUNT;
    return hipSuccess;
}

hipError_t hipGetDevice(int *deviceId)
{
    *deviceId = current_card;
    return hipSuccess;
}

hipError_t hipSetDevice(int deviceId)
{
    if (deviceId < 0 || deviceId >= CARD_COUNT)
        return outcome(hipErrorInvalidDevice);
    current_card = deviceId;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId)
{
    *prop = (hipDeviceProp_t){.name = "emulated GPU",
                              .totalGlobalMem = CARD_BYTES,
                              .multiProcessorCount = 1,
                              .memPitch = INT32_MAX};
    snprintf(prop->gcnArchName, sizeof prop->gcnArchName, "%s",
             deviceId ? "gfx1030" : "gfx90a:sramecc+:xnack-");
    return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *canAccessPeer, int deviceId, int peerDeviceId)
{
    *canAccessPeer = deviceId != peerDeviceId;
    return hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peerDeviceId, unsigned flags)
{
    static _Atomic bool enabled[CARD_COUNT];
    if (flags || peerDeviceId == current_card)
        return outcome(hipErrorInvalidValue);
    const bool was_enabled = enabled[current_card];
    enabled[current_card] = true;
    return outcome(was_enabled ? hipErrorPeerAccessAlreadyEnabled : hipSuccess);
}

hipError_t hipDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    *leastPriority = 1;
    *greatestPriority = -1;
    return hipSuccess;
}

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority)
{
    if (flags > hipStreamNonBlocking || abs(priority) > 1)
        return outcome(hipErrorInvalidValue);
    *stream = calloc(1, sizeof **stream);
    if (!*stream)
        return outcome(hipErrorOutOfMemory);
    (*stream)->card = current_card;
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    free(stream);
    return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    if (stream && stream->capture)
        stream->is_broken = true;
    return outcome(stream && stream->is_broken ? hipErrorStreamCaptureInvalidated : hipSuccess);
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return hipStreamQuery(stream);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags)
{
    return !event || flags ? outcome(hipErrorInvalidValue) : hipStreamQuery(stream);
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *userData,
                                unsigned flags)
{
    const hipError_t error = flags ? outcome(hipErrorInvalidValue) : hipStreamQuery(stream);
    if (error == hipSuccess)
        callback(stream, hipSuccess, userData);
    return error;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    *event = malloc(sizeof **event);
    if (!*event)
        return outcome(hipErrorOutOfMemory);
    **event = (struct ihipEvent_t){current_card, !(flags & hipEventDisableTiming), 0};
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    free(event);
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    if (event->card != (stream ? stream->card : current_card))
        return outcome(hipErrorInvalidHandle);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    return hipStreamQuery(stream);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    return outcome(event ? hipSuccess : hipErrorInvalidHandle);
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    return hipEventQuery(event);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop)
{
    if (!start->is_timed || !stop->is_timed || !start->milliseconds || !stop->milliseconds ||
        start->card != stop->card)
        return outcome(hipErrorInvalidHandle);
    *ms = (float)(stop->milliseconds - start->milliseconds);
    return hipSuccess;
}
