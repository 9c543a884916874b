/* Helpers for the vendors' modules. Each module compiles its own copy of vendor.c, because a module
 * uses nothing of libweft. The helpers call the module's own table, `weft_backend`, on the caller's
 * thread and under whatever lock the caller holds. */
#ifndef WF_DEVICE_GPU_VENDOR_H
#define WF_DEVICE_GPU_VENDOR_H

#include <pthread.h>

#include "device/backend.h"

#define WF_USUAL_BANDWIDTH INT64_C(25000000000)

extern __attribute__((visibility("default"))) const wf_backend weft_backend;

/* The text of the calling thread's last failure. wf_vendor_error serves as the slot `error`. */
const char *wf_vendor_error(void);
WF_PRINTF(1, 2) void wf_vendor_set_error(const char *format, ...);

#define wf_vendor_fail(result, ...) (wf_vendor_set_error(__VA_ARGS__), (wf_backend_result)(result))
#define wf_vendor_no_memory() wf_vendor_fail(WF_DEVICE_FULL, "out of host memory")

/* ---- The vendor's libraries. They are loaded at run time, so that a missing library gives a
 * message instead of stopping the program. */

typedef struct {
    /* A function of the library, and the function pointer that receives its address. */
    const char *name;
    void *slot;
} wf_vendor_call;

/* Passing a name through another macro first lets the vendor's header expand it to its versioned
 * form, such as cuMemAlloc_v2. */
#define WF_SPELLING(name) #name
#define WF_CALL_MEMBER(name) __typeof__(name) *name;

/* Looks first where the system's loader does, which finds the program's own copy, and then in
 * `folder`. */
void *wf_vendor_open(const char *name, const char *folder);

/* Fills in the slots. Returns NULL on success, or else the name of the missing function, or
 * dlerror's text if `library` is NULL. */
const char *wf_vendor_resolve(void *library, const wf_vendor_call *calls, size_t count);

typedef struct {
    pthread_once_t once;
    char problem[512];
} wf_vendor_loading;

/* Runs `load` once per process, on the first thread that comes, while other threads wait. If `load`
 * wrote to `problem`, that becomes the thread's error and this returns false. */
bool wf_vendor_load(wf_vendor_loading *loading, void (*load)(void));

/* ---- Converting the times of events to the host's clock. Drivers give only the interval between
 * two events, as a float in milliseconds. To keep its precision, times are measured from a recent
 * reference event, whose time on the host is known. */

typedef struct {
    wf_backend_stream *idle; /* a stream that never has work */
    wf_backend_event *reference;
    int64_t reference_time;
} wf_vendor_clock;

/* The device must be entered. A clock must start zeroed, and must be stopped even after a
 * failure. */
wf_backend_result wf_vendor_clock_start(wf_vendor_clock *clock, wf_backend_device *device,
                                        bool traced);
void wf_vendor_clock_stop(wf_vendor_clock *clock, wf_backend_device *device);

void wf_vendor_clock_times(wf_vendor_clock *clock, wf_backend_device *device,
                           wf_backend_event *start, wf_backend_event *end, int64_t times[2]);

/* ---- Streams and copies. */

/* Maps an urgency to the driver's range of priorities, in which lower numbers are more urgent. */
static inline int wf_vendor_priority(int32_t urgency, int least, int most)
{
    return urgency > 0 ? most : urgency < 0 ? least : (least + most) / 2;
}

/* Whether to copy row by row: there is only one row, or the pitch is larger than the driver
 * accepts. Such rows are gigabytes apart, so there are few of them. */
static inline bool wf_copy_goes_by_rows(const wf_backend_copy *copy, int64_t max_pitch)
{
    return copy->height * copy->depth == 1 ||
           wf_max(copy->to_pitch[0], copy->from_pitch[0]) >= max_pitch;
}

/* The offset of the nth of the copy's height * depth rows. */
static inline int64_t wf_copy_row_offset(const wf_backend_copy *copy, const int64_t pitch[2],
                                         int64_t nth)
{
    return nth / copy->height * pitch[1] + nth % copy->height * pitch[0];
}

/* Gives the result for a copy that the driver has refused as invalid, which it does when only a
 * part of the host memory is pinned. */
wf_backend_result wf_vendor_copy_refused(wf_backend_device *device, wf_backend_stream *stream,
                                         const wf_backend_copy *copy);

#endif
