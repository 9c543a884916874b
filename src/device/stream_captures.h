/* Decides when a task's body may be captured into a driver's graph.
 *
 * While any stream of a device is being captured, the driver refuses cudaDeviceSynchronize on every
 * thread, whatever the mode of the capture. One of Weft's threads may issue a replay long after the
 * program's call has returned, when the program cannot know that it must avoid that function. So a
 * capture may begin only while a thread of the program is inside a call that replays or waits, and
 * that call does not return until the capture has ended. */
#ifndef WF_DEVICE_STREAM_CAPTURES_H
#define WF_DEVICE_STREAM_CAPTURES_H

#include <stdatomic.h>

#include "device/task.h"
#include "util/clock.h"
#include "util/thread.h"

/* `callers` counts the program's calls, and `under_way` the captures. Each side changes its own
 * count and then reads the other's, so at least one of them sees the other. */
typedef struct {
    _Atomic int32_t callers, under_way;
} wf_stream_captures;

/* These two bracket the program's call. A call from a task's body allows no capture: the program's
 * own threads may be doing anything, and that body may be the one being captured. */
static inline void wf_stream_captures_allow(wf_stream_captures *captures)
{
    if (!wf_inside_task())
        atomic_fetch_add(&captures->callers, 1);
}

static inline void wf_stream_captures_forbid(wf_stream_captures *captures)
{
    if (wf_inside_task())
        return;
    atomic_fetch_sub(&captures->callers, 1);
    if (WF_UNLIKELY(atomic_load(&captures->under_way)))
        for (const int64_t start = wf_now(); atomic_load(&captures->under_way);)
            wf_back_off(wf_now() - start);
}

static inline void wf_stream_capture_end(wf_stream_captures *captures)
{
    atomic_fetch_sub(&captures->under_way, 1);
}

/* Returns whether a capture may begin now. If so, wf_stream_capture_end must follow. */
static inline bool wf_stream_capture_begin(wf_stream_captures *captures)
{
    atomic_fetch_add(&captures->under_way, 1);
    const bool is_allowed = atomic_load(&captures->callers) > 0;
    if (!is_allowed)
        wf_stream_capture_end(captures);
    return is_allowed;
}

#endif
