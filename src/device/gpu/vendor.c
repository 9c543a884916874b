#include "device/gpu/vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/clock.h"

#define REFERENCE_LIFE (250 * WF_MILLISECOND)

static _Thread_local char message[4096];

const char *wf_vendor_error(void)
{
    return message;
}

void wf_vendor_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

void *wf_vendor_open(const char *name, const char *folder)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    void *const library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *wf_vendor_resolve(void *library, const wf_vendor_call *calls, size_t count)
{
    if (!library)
        return dlerror();
    for (size_t k = 0; k < count; k++) {
        void *const address = dlsym(library, calls[k].name);
        if (!address)
            return calls[k].name;
        memcpy(calls[k].slot, &address, sizeof address);
    }
    return NULL;
}

bool wf_vendor_load(wf_vendor_loading *loading, void (*load)(void))
{
    (void)pthread_once(&loading->once, load);
    if (*loading->problem)
        wf_vendor_set_error("%s", loading->problem);
    return !*loading->problem;
}

/* Records a new reference event. The host's clock is read a little after the GPU's, so this tries a
 * few times for a small gap. */
static void renew_reference(wf_vendor_clock *clock, wf_backend_device *device)
{
    for (int32_t attempt = 0; attempt < 4; attempt++) {
        const int64_t before = wf_now();
        (void)weft_backend.event_record(device, clock->reference, clock->idle);
        (void)weft_backend.event_finish(device, clock->reference);
        clock->reference_time = wf_now();
        if (clock->reference_time - before < 20 * WF_MICROSECOND)
            break;
    }
}

wf_backend_result wf_vendor_clock_start(wf_vendor_clock *clock, wf_backend_device *device,
                                        bool traced)
{
    wf_backend_result result = weft_backend.stream_create(device, 0, &clock->idle);
    if (result == WF_DEVICE_OK && traced)
        result = weft_backend.event_create(device, true, &clock->reference);
    if (result == WF_DEVICE_OK && traced)
        renew_reference(clock, device);
    return result;
}

void wf_vendor_clock_stop(wf_vendor_clock *clock, wf_backend_device *device)
{
    if (clock->reference)
        weft_backend.event_destroy(device, clock->reference);
    if (clock->idle)
        weft_backend.stream_destroy(device, clock->idle);
}

void wf_vendor_clock_times(wf_vendor_clock *clock, wf_backend_device *device,
                           wf_backend_event *start, wf_backend_event *end, int64_t times[2])
{
    if (wf_now() - clock->reference_time > REFERENCE_LIFE)
        renew_reference(clock, device);
    times[1] = clock->reference_time + weft_backend.event_interval(device, clock->reference, end);
    times[0] = times[1] - weft_backend.event_interval(device, start, end);
}

wf_backend_result wf_vendor_copy_refused(wf_backend_device *device, wf_backend_stream *stream,
                                         const wf_backend_copy *copy)
{
    if (!copy->to_host && !copy->from_host)
        return WF_DEVICE_FAILED;
    (void)weft_backend.stream_finish(device, stream); /* earlier rows may be running */
    return WF_DEVICE_MIXED;
}
