/* An estimate of wf_now() for a thread that asks very often. The system's clock waits for all
 * earlier instructions; this reads it every few microseconds, and counts the processor's ticks in
 * between. An estimate never goes back, and is rather early than late. */
#ifndef WF_UTIL_QUICK_CLOCK_H
#define WF_UTIL_QUICK_CLOCK_H

#include "util/basics.h"
#include "util/clock.h"

/* For one thread at a time. Starts zeroed. */
typedef struct {
    int64_t time, latest; /* the last reading, and the last answer */
    uint64_t tick;        /* just after that reading */
    uint64_t reach;       /* in ticks: how long it is good for */
    uint64_t rate;        /* nanoseconds in 2^32 ticks */
    int64_t rated_time;   /* the reading from which the next rate is measured */
    uint64_t rated_tick;  /* just before it */
} wf_quick_clock;

/* 0 where the processor has no such counter. */
static inline uint64_t wf_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Takes a reading that was made between two counts of ticks. */
void wf_quick_clock_set(wf_quick_clock *clock, uint64_t before, int64_t time, uint64_t after);

/* `past` is a time that has passed, and the answer is not before it. */
static inline int64_t wf_quick_now(wf_quick_clock *clock, int64_t past)
{
    const uint64_t tick = wf_ticks(), passed = tick - clock->tick;
    int64_t now = clock->time + (int64_t)(passed * clock->rate >> 32);
    if (WF_RARELY(passed >= clock->reach || now <= past)) {
        now = wf_now();
        wf_quick_clock_set(clock, tick, now, wf_ticks());
    }
    return clock->latest = wf_max(clock->latest, now);
}

#endif
