/* A cheap estimate of wf_now(), for a thread that asks very often. Reading the system's clock waits
 * for all earlier instructions. So this reads it only every few microseconds, and counts the
 * processor's ticks in between. The estimates never decrease, and tend to be early rather than
 * late. */
#ifndef WF_UTIL_QUICK_CLOCK_H
#define WF_UTIL_QUICK_CLOCK_H

#include "util/basics.h"
#include "util/clock.h"

/* Only one thread at a time may use a clock. It starts zeroed. */
typedef struct {
    int64_t time, latest; /* the last reading of the system's clock, and the last estimate */
    uint64_t tick;        /* the tick count just after that reading */
    uint64_t reach;       /* for how many ticks that reading may be used */
    uint64_t rate;        /* nanoseconds in 2^32 ticks */
    int64_t rated_time;   /* the reading from which the next rate is measured */
    uint64_t rated_tick;  /* the tick count just before that reading */
} wf_quick_clock;

/* Returns the processor's tick count, or 0 if it has no such counter. */
static inline uint64_t wf_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Records a reading of wf_now() that was made between the tick counts `before` and `after`. */
void wf_quick_clock_set(wf_quick_clock *clock, uint64_t before, int64_t time, uint64_t after);

/* `past` must be a time that has already passed. The result is not earlier than it. */
static inline int64_t wf_quick_now(wf_quick_clock *clock, int64_t past)
{
    const uint64_t tick = wf_ticks(), passed = tick - clock->tick;
    int64_t now = clock->time + (int64_t)(passed * clock->rate >> 32);
    if (WF_UNLIKELY(passed >= clock->reach || now <= past)) {
        now = wf_now();
        wf_quick_clock_set(clock, tick, now, wf_ticks());
    }
    return clock->latest = wf_max(clock->latest, now);
}

#endif
