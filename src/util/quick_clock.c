#include "util/quick_clock.h"

/* Both are in ticks, of which a nanosecond has from one to five. REACH is how long a reading stays
 * in use. A reading that took longer than SLOWEST_READING was interrupted, and is ignored. */
enum { REACH = 16384, SLOWEST_READING = 2048 };

#define RATING_TIME WF_MILLISECOND

void wf_quick_clock_set(wf_quick_clock *clock, uint64_t before, int64_t time, uint64_t after)
{
    clock->reach = 0;
    if (after == before || after - before > SLOWEST_READING)
        return;
    const int64_t passed = time - clock->rated_time;
    if (passed >= RATING_TIME) {
        /* The interval of ticks encloses both readings, so any error makes the rate too low. A
         * counter that was reset or has jumped gives an impossible rate, which is rejected. */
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
