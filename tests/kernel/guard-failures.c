/* What follows when a guard or an assertion stops a launch, in each way that a launch may run. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>

#include "../support/recording.h"
#include "guards.h"

/* clang-format off */
WEFT_KERNEL(pick, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_NEAR(i, 1)),
                        WEFT_OUT(int32_t, y, i)),
{ y[i] = x[at[i]]; })

WEFT_KERNEL(halve, (i), (WEFT_IN(int32_t, x, i), WEFT_OUT(int32_t, y, i)),
{ assert(x[i] >= 0); y[i] = x[i] / 2; })

WEFT_KERNEL(twice, (i), (WEFT_IN(int32_t, x, i), WEFT_OUT(int32_t, y, i)), { y[i] = 2 * x[i]; })

WEFT_KERNEL(sum_picked, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL),
                              WEFT_SUM(int32_t, total)),
{ *total += x[at[i]]; })

WEFT_KERNEL(drift, (i, j), (WEFT_IN(int32_t, by, i, j), WEFT_IN(int32_t, u, WEFT_NEAR(i, 1), j),
                            WEFT_OUT(int32_t, v, i, j)),
{ v[i][j] = u[i + by[i][j]][j] + 1; })
/* clang-format on */

enum { COUNT = 50, LONG = 70001 };

static bool is_a_real_gpu(void)
{
    return strncmp(device, "cuda", strlen("cuda")) == 0 ||
           strncmp(device, "hip", strlen("hip")) == 0;
}

/* The successors are submitted at once, so on a GPU they are in a stream before the fault is known.
 * A launch that is cut spoils only the outputs of the chunk that failed. */
static void check_aftermath(weft_policy policy, int64_t count)
{
    const int64_t culprit = count - 2;
    const weft_box all = weft_shape(count);
    const weft_buffer x = ramp(all), y = zeros(all), z = zeros(all), w = zeros(all);
    const weft_buffer apart = zeros(weft_shape(3));
    const weft_event broken =
        pick(weft_with(q, policy), all, indices_with(count, culprit, 3), x, y);
    const weft_event next = twice(q, all, y, z);
    const weft_event last = weft_copy(q, w, z);
    const weft_event unrelated = fill(q, apart, 7);
    CHECK_STATUS(read_status(part(w, culprit, count)), WEFT_ERR_ACCESS);
    CHECK_ERROR_SAYS(formatted("i = %d reads x[3]", (int)culprit));
    CHECK_STATUS(read_status(part(y, culprit, count)), WEFT_ERR_ACCESS);
    CHECK_STATUS(weft_event_wait(broken), WEFT_ERR_ACCESS);
    CHECK_STATUS(weft_event_wait(next), WEFT_ERR_ACCESS);
    CHECK_STATUS(weft_event_wait(last), WEFT_ERR_ACCESS);
    CHECK_OK(weft_event_wait(unrelated));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
    CHECK_ERROR_SAYS("kernel 'pick'");
    CHECK_ARRAY(x, ramp_memory(count), count);

    pick(weft_with(q, policy), all, x, x, y);
    twice(q, all, y, z);
    CHECK_INTS(part(z, count - 1, count), (int32_t)(2 * count - 2));
    CHECK_OK(weft_wait(q));
}

TEST_EVERYWHERE(a_fault_spoils_the_outputs_and_skips_the_successors)
{
    check_aftermath((weft_policy){0}, COUNT);
    check_aftermath((weft_policy){0}, LONG);
}

TEST_EVERYWHERE(so_it_does_in_a_launch_that_is_cut)
{
    reopen("chunk=7");
    check_aftermath((weft_policy){0}, COUNT);
}

TEST_OFF_CPU(so_it_does_in_a_launch_that_is_streamed)
{
    reopen("device_memory=512K");
    check_aftermath((weft_policy){0}, LONG);
}

TEST_EVERYWHERE(so_it_does_under_each_policy)
{
    check_aftermath((weft_policy){.schedule = WEFT_SCHEDULE_STATIC}, LONG);
    check_aftermath((weft_policy){.schedule = WEFT_SCHEDULE_DYNAMIC, .priority = 3}, COUNT);
    check_aftermath((weft_policy){.tile = {8}, .threads = 64}, COUNT);
}

TEST(so_it_does_on_the_other_devices_of_the_host)
{
    static const char *const names[] = {"serial", "openmp"};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        weft_queue *const own = weft_queue_create(ctx, names[k], 0);
        if (!own) {
            skip_case(formatted("%s", weft_error()));
            return;
        }
        q = own;
        check_aftermath((weft_policy){0}, COUNT);
        check_aftermath((weft_policy){0}, LONG);
    }
}

TEST_OFF_CPU(a_task_on_the_host_is_not_given_what_a_skipped_kernel_wrote)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer y = zeros(all), z = zeros(all);
    gate *const has_run = gate_create();
    pick(q, all, indices_with(COUNT, 9, 3), ramp(all), y);
    twice(q, all, y, z);
    CHECK_STATUS(weft_event_wait(task_open(q, has_run, weft_read(z))), WEFT_ERR_ACCESS);
    CHECK(!gate_is_open(has_run));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
}

TEST_EVERYWHERE(a_failed_assertion_fails_the_launch)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer y = zeros(all), z = zeros(all);
    const weft_event broken = halve(q, all, indices_with(COUNT, 31, -4), y);
    twice(q, all, y, z);
    CHECK_ASSERTION(broken, "x[i] >= 0");
    CHECK_ERROR_SAYS("kernel 'halve'");
    CHECK_ERROR_SAYS("iteration i = 31");
    CHECK_STATUS(read_status(z), WEFT_ERR_TASK);
    halve(q, all, ramp(all), y);
    CHECK_INTS(part(y, 30, 33), 15, 15, 16);
}

static void check_many_faults(void)
{
    enum { ROUNDS = 5 };
    const weft_box all = weft_shape(LONG);
    const weft_buffer at = ramp(all), total = zeros(weft_shape(1));
    kernel_add(q, at, 10);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_FAULT(sum_picked(q, all, at, zeros(weft_shape(10)), total), "iteration i = ");
        const char *const words = strstr(weft_error(), "i = ");
        char *rest = NULL;
        const long i = words ? strtol(words + strlen("i = "), &rest, 10) : 0;
        CHECK_ERROR_SAYS(formatted("i = %ld reads x[%ld]", i, i + 10));
        CHECK_STATUS(read_status(total), WEFT_ERR_ACCESS);
    }
}

TEST_EVERYWHERE(one_of_many_faults_at_once_is_reported_whole)
{
    check_many_faults();
}

TEST(so_it_is_while_the_threads_record_a_trace)
{
    reopen("threads=3,trace=/dev/null");
    check_many_faults();
}

TEST_EVERYWHERE(each_of_many_launches_under_way_has_its_own_outcome)
{
    enum { LAUNCHES = 600 };
    const weft_box all = weft_shape(4);
    const weft_buffer x = ramp(all), bad = indices_with(4, 0, 3);
    weft_event *const events = scratch(LAUNCHES * sizeof *events);
    for (int k = 0; k < LAUNCHES; k++)
        events[k] = pick(q, all, k % 7 ? x : bad, x, zeros(all));
    for (int k = 0; k < LAUNCHES; k++)
        CHECK_STATUS(weft_event_wait(events[k]), k % 7 ? WEFT_OK : WEFT_ERR_ACCESS);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
}

/* A GPU builds its graph in an early replay, so later ones take another path. */
static void check_replays(const char *options)
{
    reopen(options);
    const weft_box all = weft_shape(COUNT);
    const weft_buffer at = zeros(all), x = ramp(all), y = zeros(all), z = zeros(all);
    const weft_buffer w = zeros(all), after = zeros(all), offset = zeros(all);
    CHECK_OK(weft_record_begin(q));
    pick(q, all, at, x, y);
    twice(q, all, y, z);
    halve(q, all, offset, w);
    weft_graph *const graph = end_recording();
    for (int round = 0; round < 3; round++) {
        weft_copy(q, at, x);
        fill(q, offset, 2 * round);
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
        CHECK_INTS(part(z, 20, 22), 40, 42);
        CHECK_ALL(w, round);

        fill(q, part(at, 20, 21), round);
        const weft_event broken = weft_replay(q, graph);
        twice(q, all, z, after);
        CHECK_FAULT(broken, formatted("iteration i = 20 reads x[%d]", round));
        CHECK_ERROR_SAYS("pick");
        CHECK_STATUS(read_status(z), WEFT_ERR_ACCESS);
        CHECK_STATUS(read_status(after), WEFT_ERR_ACCESS);

        weft_copy(q, at, x);
        fill(q, part(offset, 5, 6), -1);
        CHECK_ASSERTION(weft_replay(q, graph), "iteration i = 5");
        CHECK_ERROR_SAYS("halve");
        CHECK_STATUS(read_status(w), WEFT_ERR_TASK);
    }
}

TEST_EVERYWHERE(a_replay_fails_only_while_its_data_is_bad)
{
    check_replays("fuse=0");
}

TEST_EVERYWHERE(so_does_a_replay_that_is_fused)
{
    check_replays("fuse=1");
}

TEST_EVERYWHERE(a_good_replay_succeeds_while_bad_ones_are_still_under_way)
{
    enum { BAD_REPLAYS = 40 };
    const weft_box all = weft_shape(2000);
    const weft_buffer at = zeros(all), x = ramp(all), y = zeros(all);
    CHECK_OK(weft_record_begin(q));
    pick(q, all, at, x, y);
    weft_graph *const graph = end_recording();
    for (int round = 0; round < 3; round++) {
        weft_copy(q, at, x);
        fill(q, part(at, 20, 21), 0);
        weft_event bad[BAD_REPLAYS];
        for (int k = 0; k < BAD_REPLAYS; k++)
            bad[k] = weft_replay(q, graph);
        CHECK_STATUS(weft_event_wait(bad[0]), WEFT_ERR_ACCESS);
        fill(q, part(at, 20, 21), 21);
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
        CHECK_INTS(part(y, 19, 22), 19, 21, 21);
        for (int k = 0; k < BAD_REPLAYS; k++)
            CHECK_STATUS(weft_event_wait(bad[k]), WEFT_ERR_ACCESS);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
    }
}

TEST_EVERYWHERE(a_replay_after_a_fault_counts_as_skipped)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = ramp(all), y = zeros(all), z = zeros(all);
    CHECK_OK(weft_record_begin(q));
    twice(q, all, y, z);
    weft_graph *const graph = end_recording();
    for (int round = 0; round < 3; round++) {
        pick(q, all, indices_with(COUNT, 9, 3), x, y);
        CHECK_FAULT(weft_replay(q, graph), "i = 9 reads x[3]");
        CHECK_STATUS(read_status(z), WEFT_ERR_ACCESS);
        pick(q, all, x, x, y);
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
        CHECK_INTS(part(z, 9, 10), 18);
    }
}

TEST_EVERYWHERE(a_fault_in_a_time_tile_fails_the_replay)
{
    enum { ROWS = 256, COLUMNS = 64, TIMES = 8 };
    if (!is_a_real_gpu())
        reopen("cache_block=16K");
    const weft_box all = weft_shape(ROWS, COLUMNS), one = weft_span(100, 101, 7, 8);
    const weft_buffer by = zeros(all), u = zeros(all), v = zeros(all);
    CHECK_OK(weft_record_begin(q));
    drift(q, all, by, u, v);
    drift(q, all, by, v, u);
    weft_graph *const graph = end_recording();
    fill(q, weft_slice(by, one), 2);
    CHECK_FAULT(weft_replay_times(q, graph, TIMES), "i = 100, j = 7 reads u[102][7]");
    CHECK_STATUS(read_status(u), WEFT_ERR_ACCESS);
    fill(q, weft_slice(by, one), 1);
    fill(q, u, 0);
    CHECK_OK(weft_event_wait(weft_replay_times(q, graph, TIMES)));
    CHECK_ALL(u, 2 * TIMES);
}
