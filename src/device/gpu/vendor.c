#include "device/gpu/vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/clock.h"

#define ANCHOR_LIFE (250 * WF_MILLISECOND)

static _Thread_local char message[4096];

const char *wf_vendor_error(void)
{
    return message;
}

void wf_vendor_say(const char *format, ...)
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
        wf_vendor_say("%s", loading->problem);
    return !*loading->problem;
}

/* The host's clock is read just after the GPU's, so the closest of a few tries is kept. */
static void drop_anchor(wf_vendor_clock *clock, wf_card *card)
{
    for (int32_t attempt = 0; attempt < 4; attempt++) {
        const int64_t before = wf_now();
        (void)weft_backend.event_record(card, clock->anchor, clock->idle);
        (void)weft_backend.event_finish(card, clock->anchor);
        clock->anchor_time = wf_now();
        if (clock->anchor_time - before < 20 * WF_MICROSECOND)
            break;
    }
}

wf_card_result wf_vendor_clock_start(wf_vendor_clock *clock, wf_card *card, bool traced)
{
    wf_card_result result = weft_backend.stream_create(card, 0, &clock->idle);
    if (result == WF_CARD_OK && traced)
        result = weft_backend.event_create(card, true, &clock->anchor);
    if (result == WF_CARD_OK && traced)
        drop_anchor(clock, card);
    return result;
}

void wf_vendor_clock_stop(wf_vendor_clock *clock, wf_card *card)
{
    if (clock->anchor)
        weft_backend.event_destroy(card, clock->anchor);
    if (clock->idle)
        weft_backend.stream_destroy(card, clock->idle);
}

void wf_vendor_clock_times(wf_vendor_clock *clock, wf_card *card, wf_card_event *start,
                           wf_card_event *end, int64_t times[2])
{
    if (wf_now() - clock->anchor_time > ANCHOR_LIFE)
        drop_anchor(clock, card);
    times[1] = clock->anchor_time + weft_backend.event_interval(card, clock->anchor, end);
    times[0] = times[1] - weft_backend.event_interval(card, start, end);
}

wf_card_result wf_vendor_copy_refused(wf_card *card, wf_card_stream *stream,
                                      const wf_card_copy *copy)
{
    if (!copy->to_host && !copy->from_host)
        return WF_CARD_FAILED;
    (void)weft_backend.stream_finish(card, stream); /* earlier rows may have gone */
    return WF_CARD_MIXED;
}
