/* The quick clock's estimates, compared with the system's clock and with fake ticks. */
#include "util/quick_clock.h"

#include "../support/harness.h"

enum { START = 1000000007 };

static void read_at(wf_quick_clock *clock, int64_t time, uint64_t tick)
{
    wf_quick_clock_set(clock, tick - 40, time, tick + 40);
}

/* Returns a clock with two ticks per nanosecond. */
static wf_quick_clock rated(void)
{
    wf_quick_clock clock = {0};
    read_at(&clock, 5 * WF_SECOND, START);
    CHECK_EQ(clock.reach, 0);
    read_at(&clock, 5 * WF_SECOND + WF_MILLISECOND, START + 2 * WF_MILLISECOND);
    return clock;
}

TEST(the_rate_is_a_little_low)
{
    const wf_quick_clock clock = rated();
    CHECK(clock.reach > 0);
    CHECK(clock.rate < UINT64_C(1) << 31 && (double)clock.rate > 0.9999 * 0x1p31);
}

TEST(an_interrupted_reading_is_not_built_on)
{
    wf_quick_clock clock = rated();
    const uint64_t tick = clock.tick + 20000;
    wf_quick_clock_set(&clock, tick, clock.time + 10000, tick + 100000);
    CHECK_EQ(clock.reach, 0);
}

TEST(ticks_that_stand_still_or_jump_are_not_used)
{
    wf_quick_clock clock = {0};
    for (int64_t k = 1; k < 5; k++)
        wf_quick_clock_set(&clock, 0, k * WF_MILLISECOND, 0);
    CHECK_EQ(clock.reach, 0);
    const uint64_t jumps[] = {1000, UINT64_C(1) << 50};
    for (size_t k = 0; k < WF_COUNT(jumps); k++) {
        clock = rated();
        read_at(&clock, clock.time + WF_MILLISECOND, jumps[k]);
        CHECK_EQ(clock.reach, 0);
    }
}

/* The bounds are wide enough for a thread that moves to a core whose counter is offset. */
TEST(estimates_never_go_back_and_stay_near_the_clock)
{
    wf_quick_clock clock = {0};
    int64_t latest = 0;
    for (const int64_t end = wf_now() + 30 * WF_MILLISECOND; latest < end;) {
        const int64_t before = wf_now(), past = latest % 2 ? before : 0;
        const int64_t estimate = wf_quick_now(&clock, past), after = wf_now();
        CHECK(estimate >= latest && estimate >= past);
        CHECK(estimate > before - 20 * WF_MICROSECOND && estimate < after + 20 * WF_MICROSECOND);
        latest = estimate;
    }
}
