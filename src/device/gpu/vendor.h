/* What the vendors' modules share. Each has its own copy, since a module uses nothing of libweft.
 */
#ifndef WF_DEVICE_GPU_VENDOR_H
#define WF_DEVICE_GPU_VENDOR_H

#include <pthread.h>

#include "device/backend.h"

#define WF_USUAL_BANDWIDTH INT64_C(25000000000)

extern __attribute__((visibility("default"))) const wf_backend weft_backend;

/* The calling thread's last failure. */
const char *wf_vendor_error(void);
WF_PRINTF(1, 2) void wf_vendor_say(const char *format, ...);

#define wf_vendor_fail(result, ...) (wf_vendor_say(__VA_ARGS__), (wf_card_result)(result))
#define wf_vendor_no_memory() wf_vendor_fail(WF_CARD_FULL, "out of host memory")

/* ---- Libraries, loaded at run time so that their absence is a message. */

typedef struct {
    const char *name;
    void *slot;
} wf_vendor_call;

/* The first step lets a header's macros give the versioned names, such as cuMemAlloc_v2. */
#define WF_SPELLING(name) #name
#define WF_CALL_MEMBER(name) __typeof__(name) *name;

/* Looks where the system does, and so finds the program's own copy, and then in the folder. */
void *wf_vendor_open(const char *name, const char *folder);

/* Fills the slots. Returns NULL, or what is missing: dlerror's text if `library` is NULL. */
const char *wf_vendor_resolve(void *library, const wf_vendor_call *calls, size_t count);

typedef struct {
    pthread_once_t once;
    char problem[512];
} wf_vendor_loading;

/* Runs `load` once. If that wrote a problem, says it and returns false. */
bool wf_vendor_load(wf_vendor_loading *loading, void (*load)(void));

/* ---- Times. Those between events are floats in milliseconds, so they count from a recent one. */

typedef struct {
    wf_card_stream *idle; /* never has work */
    wf_card_event *anchor;
    int64_t anchor_time;
} wf_vendor_clock;

/* Both need the card entered. A clock starts zeroed, and needs the stop even after a failure. */
wf_card_result wf_vendor_clock_start(wf_vendor_clock *clock, wf_card *card, bool traced);
void wf_vendor_clock_stop(wf_vendor_clock *clock, wf_card *card);

void wf_vendor_clock_times(wf_vendor_clock *clock, wf_card *card, wf_card_event *start,
                           wf_card_event *end, int64_t times[2]);

/* ---- Streams and copies. */

/* Lower numbers are more urgent. */
static inline int wf_vendor_priority(int32_t urgency, int least, int most)
{
    return urgency > 0 ? most : urgency < 0 ? least : (least + most) / 2;
}

/* Rows further apart than a driver takes go one by one. They are few, being gigabytes apart. */
static inline bool wf_copy_goes_by_rows(const wf_card_copy *copy, int64_t max_pitch)
{
    return copy->height * copy->depth == 1 ||
           wf_max(copy->to_pitch[0], copy->from_pitch[0]) >= max_pitch;
}

/* Of the nth of its height * depth rows. */
static inline int64_t wf_copy_row_offset(const wf_card_copy *copy, const int64_t pitch[2],
                                         int64_t nth)
{
    return nth / copy->height * pitch[1] + nth % copy->height * pitch[0];
}

/* For a copy that the driver called invalid, as it does where only a part is pinned. */
wf_card_result wf_vendor_copy_refused(wf_card *card, wf_card_stream *stream,
                                      const wf_card_copy *copy);

#endif
