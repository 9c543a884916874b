/* Devices, streams and events. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "emulator.h"

struct ihipEvent_t {
    int gpu;
    bool is_timed;
    double milliseconds; /* 0 until it is recorded */
};

_Thread_local int current_gpu;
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

/* Whatever the version of the headers, the emulator reports a release whose graphs work. */
hipError_t hipRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = 60400000;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = GPU_COUNT;
    return hipSuccess;
}

hipError_t hipGetDevice(int *deviceId)
{
    *deviceId = current_gpu;
    return hipSuccess;
}

hipError_t hipSetDevice(int deviceId)
{
    if (deviceId < 0 || deviceId >= GPU_COUNT)
        return outcome(hipErrorInvalidDevice);
    current_gpu = deviceId;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId)
{
    *prop = (hipDeviceProp_t){.name = "emulated GPU",
                              .totalGlobalMem = GPU_BYTES,
                              .multiProcessorCount = 1,
                              .memPitch = INT32_MAX};
    snprintf(prop->gcnArchName, sizeof prop->gcnArchName, "%s",
             deviceId ? "gfx1030" : "gfx90a:sramecc+:xnack-");
    return hipSuccess;
}

/* In ROCm, all GPUs without a serial number have this UUID. */
hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    *uuid = (hipUUID){"XX"};
    return outcome(device >= 0 && device < GPU_COUNT ? hipSuccess : hipErrorInvalidDevice);
}

hipError_t hipDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    snprintf(pciBusId, (size_t)len, "0000:%02x:00.0", (unsigned)device + 1);
    return outcome(device >= 0 && device < GPU_COUNT ? hipSuccess : hipErrorInvalidDevice);
}

hipError_t hipDeviceCanAccessPeer(int *canAccessPeer, int deviceId, int peerDeviceId)
{
    *canAccessPeer = deviceId != peerDeviceId;
    return hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peerDeviceId, unsigned flags)
{
    static _Atomic bool enabled[GPU_COUNT];
    if (flags || peerDeviceId == current_gpu)
        return outcome(hipErrorInvalidValue);
    const bool was_enabled = enabled[current_gpu];
    enabled[current_gpu] = true;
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
    (*stream)->gpu = current_gpu;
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
    **event = (struct ihipEvent_t){current_gpu, !(flags & hipEventDisableTiming), 0};
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    free(event);
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    if (event->gpu != (stream ? stream->gpu : current_gpu))
        return outcome(hipErrorInvalidHandle);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    return hipStreamQuery(stream);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    return event ? check_unsafe_call() : outcome(hipErrorInvalidHandle);
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    return hipEventQuery(event);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop)
{
    if (!start->is_timed || !stop->is_timed || !start->milliseconds || !stop->milliseconds ||
        start->gpu != stop->gpu)
        return outcome(hipErrorInvalidHandle);
    *ms = (float)(stop->milliseconds - start->milliseconds);
    return hipSuccess;
}
