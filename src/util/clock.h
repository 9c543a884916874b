/* The clock that all traces, time limits and measurements use. */
#ifndef WF_UTIL_CLOCK_H
#define WF_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define WF_MICROSECOND INT64_C(1000)
#define WF_MILLISECOND INT64_C(1000000)
#define WF_SECOND INT64_C(1000000000)
#define WF_FOREVER INT64_MAX

/* Monotonic time in nanoseconds. */
static inline int64_t wf_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WF_SECOND + now.tv_nsec;
}

static inline struct timespec wf_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / WF_SECOND, .tv_nsec = nanoseconds % WF_SECOND};
}

#endif
