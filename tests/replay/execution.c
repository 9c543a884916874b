/* Replays that run as batches: their order, their tiles, changed values, and their drawing in
 * DOT. */
#include <stdlib.h>
#include <unistd.h>

#include "../support/recording.h"

/* clang-format off */
WEFT_KERNEL(set_from, (i), (WEFT_VALUE(int64_t, skip), WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i + skip)),
{
    y[i] = x[i + skip];
})

WEFT_KERNEL(blur, (i, j),
            (WEFT_OUT(int32_t, y, i, j), WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1), WEFT_NEAR(j, 2))),
{
    const int64_t rows = WEFT_EXTENT(x, 0);
    y[i][j] = (x[(i + 1) % rows][j] + 2 * x[(i + rows - 1) % rows][j - 2] + 3 * x[i][j + 2]) % 1009;
})

WEFT_KERNEL(set_from_any, (i),
            (WEFT_VALUE(int64_t, skip), WEFT_OUT(int32_t, y, WEFT_ALL), WEFT_IN(int32_t, x, WEFT_ALL)),
{
    y[i] = x[i + skip];
})

WEFT_KERNEL(deposit, (i), (WEFT_VALUE(int64_t, step), WEFT_INOUT(int32_t, y, WEFT_ALL)),
{
    y[step * i] += 1;
})

static int32_t bonus;

WEFT_HOST_KERNEL(add_bonus, (i), (WEFT_INOUT(int32_t, x, i), WEFT_SUM(int32_t, sum)),
{
    x[i] += bonus;
    *sum += x[i];
})
/* clang-format on */

TEST(a_blocked_body_holds_up_only_what_conflicts_with_it)
{
    reopen("threads=3");
    gate *const inside = gate_create(), *const before = gate_create();
    const weft_buffer a = zeros(weft_shape(4)), b = zeros(weft_shape(4)), c = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    task_await(q, inside, weft_update(a));
    task_add(q, a, 1);
    task_add(q, b, 1);
    task_add(q, c, 1);
    weft_graph *const graph = end_recording();
    task_await(q, before, weft_update(b));
    const weft_event replayed = weft_replay(q, graph);
    CHECK_ALL(c, 1);
    gate_open(before);
    CHECK_ALL(b, 1);
    CHECK(stays_pending(replayed));
    gate_open(inside);
    CHECK_ALL(a, 1);
}

TEST(independent_bodies_of_a_long_recording_run_at_once)
{
    reopen("threads=2");
    gate *const met = gate_create();
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    task_await(q, met, unrelated());
    for (int k = 0; k < 2000; k++)
        task_add(q, x, 1);
    task_open(q, met, weft_read(x));
    CHECK_OK(weft_event_wait(weft_replay_times(q, end_recording(), 3)));
    CHECK_ALL(x, 6000);
}

TEST_EVERYWHERE(an_open_map_holds_up_only_what_conflicts_with_it)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    kernel_add(q, y, 1);
    weft_graph *const graph = end_recording();
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    weft_replay(q, graph);
    CHECK_ALL(y, 1);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    CHECK_OK(weft_unmap(x));
    CHECK_ALL(x, 1);
}

TEST_EVERYWHERE(scans_sorts_copies_and_fills_replay_with_kernels)
{
    enum { COUNT = 100000 };
    const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT)),
                      z = zeros(weft_shape(COUNT));
    CHECK_OK(weft_record_begin(q));
    fill(q, x, -1);
    weft_inclusive_scan(q, y, x, WEFT_ADD);
    weft_exclusive_scan(q, z, x, WEFT_ADD);
    weft_sort(q, y);
    kernel_add(q, y, COUNT);
    weft_copy(q, x, y);
    weft_graph *const graph = end_recording();
    for (int round = 1; round <= 3; round++) {
        weft_replay(q, graph);
        CHECK_ARRAY(x, ramp_memory(COUNT), COUNT);
        CHECK_INTS(part(z, COUNT - 1, COUNT), 1 - COUNT);
        CHECK_EQ(weft_counter(ctx, "launches"), strcmp(device, "cpu") ? 4 * round : 0);
    }
}

static int32_t *blurred(const char *options, bool recorded)
{
    enum { ROWS = 211, COLUMNS = 157, STEPS = 7 };
    reopen(options);
    const weft_buffer grids[] = {ramp(weft_shape(ROWS, COLUMNS)), zeros(weft_shape(ROWS, COLUMNS))};
    if (recorded)
        CHECK_OK(weft_record_begin(q));
    for (int step = 0; step < STEPS; step++)
        blur(q, weft_span(0, ROWS, 2, COLUMNS - 2), grids[1 - step % 2], grids[step % 2]);
    if (recorded)
        weft_replay(q, end_recording());
    return contents(weft_slice(grids[1], weft_shape(ROWS, COLUMNS)));
}

TEST(a_periodic_stencil_in_tiles_matches_the_live_one)
{
    const int32_t *const wanted = blurred("threads=1", false);
    for (int threads = 1; threads <= 4; threads++)
        CHECK(
            !memcmp(blurred(formatted("threads=%d,cache_block=%d", threads, 512 << threads), true),
                    wanted, sizeof(int32_t[211][157])));
}

static char *dot_of(weft_graph *graph, weft_queue *queue)
{
    enum { MOST = 1 << 16 };
    char path[] = "weft-test-XXXXXX";
    const int file = mkstemp(path);
    char *const text = scratch(MOST);
    CHECK_OK(weft_graph_write_dot(graph, queue, path));
    CHECK(read(file, text, MOST - 1) > 0);
    close(file);
    unlink(path);
    return text;
}

TEST(the_picture_shows_fusions_tiles_edges_and_reasons_and_names_stay_text)
{
    reopen("threads=1,cache_block=1K");
    const weft_box all = weft_shape(64, 64), inner = weft_span(0, 64, 2, 62);
    const weft_buffer x =
        weft_buffer_create(ctx, "a \"grid\"\\N\n&lt;\xff", WEFT_TYPE(int32_t), all);
    const weft_buffer y = zeros(all), line = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    blur(q, inner, x, y);
    blur(q, inner, y, x);
    const weft_buffer t = weft_buffer_create(ctx, "scrap", WEFT_TYPE(int32_t), weft_shape(4));
    kernel_double(q, t, line);
    kernel_double(q, line, t);
    weft_buffer_release(t);
    weft_graph *const graph = end_recording();
    const char *const text = dot_of(graph, q);
    static const char *const parts[] = {
        "label=\"tile by tile\"",
        "fused\\nnever in memory: scrap\"",
        "do not go element for element through zeros",
        "the ranges differ",
        "s2 -> s3 [label=\"scrap\"]",
        "s0 -> s1 [label=\"a \\\"grid\\\"\\\\N\\n&amp;lt;\xef\xbf\xbd\"]"};
    for (size_t k = 0; k < COUNT_OF(parts); k++)
        if (!CHECK(strstr(text, parts[k]) != NULL))
            note("%s is not in %s", parts[k], text);
    CHECK(strstr(dot_of(graph, weft_queue_create(ctx, "serial", 0)), "submitted anew") != NULL);
    CHECK_STATUS(weft_graph_write_dot(graph, q, "no-such-folder/a.dot"), WEFT_ERR_SYSTEM);
    CHECK_ERROR_SAYS("no-such-folder");
    CHECK_INVALID(weft_graph_write_dot(graph, q, NULL));
}

TEST_EVERYWHERE(the_picture_shows_a_store_that_is_dropped)
{
    const weft_buffer x = zeros(weft_shape(4));
    const weft_buffer t = weft_buffer_create(ctx, "t", WEFT_TYPE(int32_t), weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_double(q, t, x);
    kernel_double(q, x, t);
    fill(q, t, 1);
    CHECK(strstr(dot_of(end_recording(), q), "a later step overwrites it: t\"") != NULL);
}

TEST_EVERYWHERE(replays_in_flight_keep_the_values_they_were_submitted_with)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    const weft_event adding = kernel_add(q, x, 1);
    kernel_double(q, x, x);
    const weft_event filling = fill(q, part(y, 0, 1), 0);
    const weft_event summing = kernel_add(q, y, 1);
    weft_graph *const graph = end_recording();
    gate *const start = gate_create();
    task_await(q, start, weft_update(x));
    int32_t wanted = 0;
    for (int32_t k = 0; k < 12; k++) {
        CHECK_OK(kernel_add(weft_amend(q, graph, adding), x, k).status);
        kernel_add(weft_amend(q, graph, summing), y, k * k);
        if (k >= 8)
            fill(weft_amend(q, graph, filling), part(y, 0, 1), k);
        weft_replay(q, graph);
        wanted = 2 * (wanted + k);
    }
    gate_open(start);
    CHECK_ALL(x, wanted);
    CHECK_INTS(y, 11 + 121, 506, 506);
}

TEST_EVERYWHERE(an_amendment_may_move_a_footprint_or_be_another_submission)
{
    const weft_buffer x = ramp(weft_shape(6)), y = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, part(x, 0, 3), 10);
    const weft_event taking = set_from(q, weft_shape(3), 0, y, x);
    weft_graph *const graph = end_recording();
    weft_replay(q, graph);
    CHECK_INTS(y, 10, 11, 12);
    set_from(weft_amend(q, graph, taking), weft_shape(3), 2, y, x);
    weft_replay(q, graph);
    CHECK_INTS(y, 22, 3, 4);
    CHECK_REFUSED(set_from(weft_amend(q, graph, taking), weft_shape(3), 4, y, x));
    weft_replay(q, graph);
    CHECK_INTS(y, 32, 3, 4);
    for (int32_t k = 1; k <= 3; k++) {
        task_add(weft_amend(q, graph, taking), y, k);
        weft_replay(q, graph);
    }
    CHECK_INTS(y, 38, 9, 10);
}

TEST_EVERYWHERE(an_amended_value_may_move_a_derived_footprint_or_be_refused)
{
    const weft_buffer x = ramp(weft_shape(40)), y = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    const weft_event taking = set_from_any(q, weft_shape(3), 0, y, x);
    weft_graph *const graph = end_recording();
    for (int32_t skip = 0; skip <= 30; skip += 10) {
        set_from_any(weft_amend(q, graph, taking), weft_shape(3), skip, y, x);
        task_add(q, part(x, skip, skip + 3), 100);
        weft_replay(q, graph);
        CHECK_INTS(y, 100 + skip, 101 + skip, 102 + skip);
    }
    CHECK_REFUSED_WITH(set_from_any(weft_amend(q, graph, taking), weft_shape(3), 38, y, x),
                       WEFT_ERR_ACCESS);
    fill(q, y, 0);
    weft_replay(q, graph);
    CHECK_INTS(y, 130, 131, 132);
}

TEST_EVERYWHERE(an_amended_value_may_turn_an_update_into_a_sum_and_back)
{
    enum { COUNT = 20000 };
    const weft_buffer y = zeros(weft_shape(COUNT));
    CHECK_OK(weft_record_begin(q));
    const weft_event depositing = deposit(q, weft_shape(COUNT), 1, y);
    weft_graph *const graph = end_recording();
    for (int64_t round = 1; round <= 5; round++) {
        deposit(weft_amend(q, graph, depositing), weft_shape(COUNT), round % 2, y);
        weft_replay(q, graph);
    }
    CHECK_INTS(part(y, 0, 1), 3 + 2 * COUNT);
    CHECK_ALL(part(y, 1, COUNT), 3);
}

/* A real GPU leaves such a kernel to the CPU, so it does not count as a launch there. */
TEST_EVERYWHERE(a_host_kernel_reads_a_global_as_it_runs_live_and_replayed)
{
    enum { COUNT = 5000 };
    const weft_buffer x = zeros(weft_shape(COUNT)), sum = zeros(weft_shape(1));
    bonus = 10;
    add_bonus(q, weft_shape(COUNT), x, sum);
    CHECK_INTS(sum, 10 * COUNT);
    CHECK_EQ(weft_counter(ctx, "launches"), !strcmp(device, "sim"));

    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    add_bonus(q, weft_shape(COUNT), x, sum);
    kernel_add(q, x, 2);
    weft_graph *const graph = end_recording();
    weft_replay(q, graph);
    CHECK_ALL(x, 23);
    bonus = 100;
    weft_replay_times(q, graph, 2);
    CHECK_ALL(x, 229);
    CHECK_INTS(sum, 227 * COUNT);

    weft_queue *const any = weft_queue_create(ctx, "any", 0);
    for (int round = 0; round < 8; round++)
        add_bonus(any, weft_shape(COUNT), x, sum);
    CHECK_INTS(sum, 1029 * COUNT);
}

TEST(only_a_graphs_own_submissions_can_be_amended)
{
    const weft_buffer x = zeros(weft_shape(2));
    const weft_event live = kernel_add(q, x, 1);
    CHECK_OK(weft_record_begin(q));
    const weft_event elsewhere = kernel_add(q, x, 10);
    weft_graph *const inner = end_recording();
    CHECK_OK(weft_record_begin(q));
    const weft_event own = kernel_add(q, x, 100);
    const weft_event nested = weft_replay(q, inner);
    weft_graph *const graph = end_recording();
    CHECK_REFUSED(kernel_add(weft_amend(q, graph, live), x, 5));
    CHECK_REFUSED(kernel_add(weft_amend(q, graph, elsewhere), x, 5));
    CHECK_ERROR_SAYS("no submission in the graph");
    CHECK_REFUSED(kernel_add(weft_amend(q, graph, nested), x, 5));
    CHECK_REFUSED(kernel_add(weft_amend(q, NULL, own), x, 5));
    CHECK_REFUSED(weft_replay(weft_amend(q, graph, own), inner));
    weft_replay(q, graph);
    CHECK_ALL(x, 111);
}

static weft_graph *replayed_by_tasks;

static int replay_again(const weft_frame *frame)
{
    (void)frame;
    return weft_replay(q, replayed_by_tasks).status;
}

TEST_EVERYWHERE(tasks_may_replay_one_graph_at_once)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    const weft_buffer t = zeros(weft_shape(4));
    task_add(q, t, 1);
    kernel_double(q, t, t);
    kernel_add(q, x, 2);
    weft_buffer_release(t);
    replayed_by_tasks = end_recording();
    for (int k = 0; k < 200; k++) {
        weft_submit(q, &(weft_task){.cpu = replay_again}, NULL, 0);
        weft_replay(q, replayed_by_tasks);
    }
    CHECK_OK(weft_wait(q));
    CHECK_ALL(x, 800);
}

TEST_SIM(a_replay_whose_launch_fails_spoils_what_it_writes_and_the_next_runs)
{
    reopen("sim_fault=launch:1");
    const weft_buffer x = ramp(weft_shape(2)), y = zeros(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    kernel_double(q, y, x);
    const weft_event adding = kernel_add(q, y, 1);
    weft_graph *const graph = end_recording();
    kernel_add(weft_amend(q, graph, adding), y, 5);
    CHECK_STATUS(weft_event_wait(weft_replay(q, graph)), WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(y), WEFT_ERR_DEVICE);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    weft_replay(q, graph);
    CHECK_INTS(y, 5, 7);
}
