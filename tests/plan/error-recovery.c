/* Weft recovers from failures and unusual situations without ending the process, and without
 * needless cost. */
#include <malloc.h>

#include "../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { int64_t first; int steps[2]; } grouping;
    static inline int64_t share(int64_t total, int64_t ways) { return total / ways; }
)

WEFT_KERNEL(by_member, (i),
            (WEFT_VALUE(grouping, by), WEFT_IN(int32_t, x, i / by.steps[1]), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i / by.steps[1]]; })

WEFT_KERNEL(by_call, (i),
            (WEFT_VALUE(int64_t, ways), WEFT_IN(int32_t, x, share(3, ways)), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[share(3, ways)]; })

WEFT_TEAM_KERNEL(with_scratch, (i),
                 (WEFT_VALUE(int, ways), WEFT_SCRATCH(int32_t, room, 8 / ways), WEFT_OUT(int32_t, y, i)),
                 { WEFT_TEAM_SINGLE y[i] = room[0] = (int32_t)WEFT_EXTENT(room, 0); })

WEFT_KERNEL(add_up, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, total)), { *total += x[i]; })

WEFT_KERNEL(number, (i, j), (WEFT_OUT(int32_t, x, i, j)), { x[i][j] = (int32_t)(1000 * i + j); })
/* clang-format on */

TEST_EVERYWHERE(a_zero_divisor_in_a_member_a_helper_or_scratch_memory_is_refused)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_REFUSED(by_member(q, weft_shape(4), (grouping){1, {1, 0}}, x, y));
    CHECK_ERROR_SAYS("'i / by.steps[1]' of 'x' has a divisor that is not positive");
    CHECK_REFUSED(by_call(q, weft_shape(4), 0, x, y));
    CHECK_REFUSED(with_scratch(q, weft_shape(4), 0, y));
    CHECK_ERROR_SAYS("scratch memory divides by zero");

    by_member(q, weft_shape(4), (grouping){0, {0, 2}}, x, y);
    CHECK_INTS(y, 0, 0, 1, 1);
    by_call(q, weft_shape(4), 1, x, y);
    CHECK_ALL(y, 3);
    with_scratch(q, weft_shape(4), 2, y);
    CHECK_ALL(y, 4);
}

TEST(a_long_loop_that_is_skipped_takes_little_memory_and_every_event_keeps_its_cause)
{
    enum { COUNT = 150000, SAMPLES = 300 };
    const weft_buffer spoiled = zeros(weft_shape(1)), sound = zeros(weft_shape(1));
    weft_event skipped[SAMPLES], run[SAMPLES];
    task_fail(q, "first", weft_write(spoiled));
    const size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;
    for (int k = 0; k < COUNT; k++) {
        skipped[k / (COUNT / SAMPLES)] = task_add(q, spoiled, 1);
        run[k / (COUNT / SAMPLES)] = task_add(q, sound, 1);
        if (k % 256 == 0)
            weft_event_wait(run[k / (COUNT / SAMPLES)]);
    }
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < before + 16 * COUNT);
    for (int k = 0; k < SAMPLES; k++) {
        CHECK_OK(weft_event_wait(run[k]));
        CHECK_STATUS(weft_event_wait(skipped[k]), WEFT_ERR_TASK);
        CHECK_ERROR_SAYS("'first'");
    }
    CHECK_INTS(sound, COUNT);
}

TEST_SIM(a_failure_of_work_that_a_call_issues_leaves_the_threads_message_alone)
{
    reopen("sim_fault=launch:1");
    CHECK_EQ(weft_counter(ctx, "no such counter"), -1);
    CHECK_OK(kernel_add(q, zeros(weft_shape(4)), 1).status);
    CHECK_ERROR_SAYS("no such counter");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
}

TEST_OFF_CPU(a_scan_follows_short_work_on_a_queue_with_a_choice)
{
    weft_queue *const either = weft_queue_create(ctx, formatted("cpu+%s", device), 0);
    const weft_buffer x = zeros(weft_shape(4));
    kernel_add(either, x, 1);
    weft_inclusive_scan(either, x, x, WEFT_ADD);
    CHECK_INTS(x, 1, 2, 3, 4);
}

/* The kernel's rows are only as long as the allocation's, and it indexes them from the slice's
 * corner. */
TEST_OFF_CPU(an_allocation_may_be_narrower_than_its_slice)
{
    const weft_buffer x = zeros(weft_shape(1000, 1000));
    const weft_box corner = weft_span(997, 999, 990, 993);
    number(q, corner, x);
    CHECK_INTS(weft_slice(x, corner), 997990, 997991, 997992, 998990, 998991, 998992);
    CHECK(weft_counter(ctx, "device_bytes_peak") < 4000);
}

/* The sum ends a streamed sequence of kernels, so the next sequence spans the end of one round and
 * the start of the next. */
TEST_OFF_CPU(a_streamed_sequence_across_two_rounds_keeps_the_later_ones_temporary)
{
    enum { COUNT = 4000 };
    reopen("device_memory=24K");
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = zeros(all), y = zeros(all), total = zeros(weft_shape(1));
    fill(q, x, 1);
    CHECK_OK(weft_record_begin(q));
    const weft_buffer between = zeros(all);
    kernel_double(q, between, x);
    add_up(q, all, between, total);
    kernel_double(q, y, between);
    kernel_double(q, x, y);
    CHECK_OK(weft_buffer_release(between));
    weft_replay_times(q, weft_record_end(q), 2);
    CHECK_ALL(x, 64);
    CHECK_INTS(total, 16 * COUNT);
}
