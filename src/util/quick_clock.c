#include "util/quick_clock.h"

/* In ticks, of which a nanosecond has from one to five. A slower reading was interrupted. */
enum { REACH = 16384, SLOWEST_READING = 2048 };

#define RATING_TIME WF_MILLISECOND

void wf_quick_clock_set(wf_quick_clock *clock, uint64_t before, int64_t time, uint64_t after)
{
    clock->reach = 0;
    if (after == before || after - before > SLOWEST_READING)
        return;
    const int64_t passed = time - clock->rated_time;
    if (passed >= RATING_TIME) {
        /* The ticks enclose both readings, so the rate errs on the low side. A counter that was
         * reset or has jumped gives one that no processor has. */
        const double rate = (double)passed / (double)(after - clock->rated_tick);
        if (passed < WF_SECOND)
            clock->rate = rate > 0.1 && rate < 2 ? (uint64_t)(rate * 0x1p32) : 0;
        clock->rated_time = time;
        clock->rated_tick = before;
    }
    clock->time = time;
    clock->tick = after;
    clock->reach = clock->rate ? REACH : 0;
}
