/* Fused kernels and temporaries. Off the CPU, the counter "launches" shows what has fused. */
#include "../support/recording.h"
#include "fusion-other-file.h"

enum { N = 5000 };

/* clang-format off */
WEFT_COMMON(
    typedef struct { int32_t low, high; } pair;
    static inline int32_t bend(int32_t x) { return x + 100; }
)

WEFT_KERNEL(bent, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = bend(x[i]); })
WEFT_KERNEL(add_to, (k), (WEFT_INOUT(int32_t, y, k), WEFT_IN(int32_t, x, k)), { y[k] += x[k]; })
WEFT_KERNEL(total, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, s)), { *s += x[i]; })
WEFT_KERNEL(largest, (i), (WEFT_MAX(int32_t, m), WEFT_IN(int32_t, x, i)), { if (x[i] > *m) *m = x[i]; })
WEFT_KERNEL(shift_by, (i), (WEFT_INOUT(int32_t, x, i), WEFT_IN(int32_t, s, 0)), { x[i] -= s[0]; })

WEFT_KERNEL(behind, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, WEFT_NEAR(i, 1))),
{
    y[i] = i ? x[i - 1] : -1;
})

WEFT_KERNEL(clear_odd, (i), (WEFT_INOUT(int32_t, x, i)),
{
    if (i % 2 == 0)
        return;
    x[i] = 0;
})

WEFT_KERNEL(count_bins, (i), (WEFT_IN(int32_t, x, i), WEFT_INOUT(int32_t, bins, WEFT_ALL)),
{
    WEFT_ATOMIC_ADD(bins[x[i] % 2], 1);
})

WEFT_KERNEL(split, (i, j), (WEFT_OUT(pair, p, i - 1, j), WEFT_IN(int32_t, x, i, j)),
{
    p[i - 1][j].low = x[i][j] % 7;
    p[i - 1][j].high = x[i][j] / 7 + (int32_t)WEFT_EXTENT(p, 0);
})

WEFT_KERNEL(unsplit, (row, column),
            (WEFT_IN(pair, p, row - 1, column), WEFT_OUT(int32_t, y, column, row)),
{
    y[column][row] = p[row - 1][column].low + 7 * p[row - 1][column].high;
})

WEFT_KERNEL(wave, (i), (WEFT_VALUE(float, a), WEFT_INOUT(float, x, i)), { x[i] = x[i] / 2 + a * (float)(i % 97); })
WEFT_KERNEL(float_total, (i), (WEFT_IN(float, x, i), WEFT_SUM(float, s)), { *s += x[i]; })

static int32_t thrice(int32_t x) { return 3 * x; }

WEFT_HOST_KERNEL(triple, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = thrice(x[i]); })
/* clang-format on */

static void replay_in(weft_graph *graph, int64_t launches)
{
    CHECK_OK(weft_wait(q));
    const int64_t before = weft_counter(ctx, "launches");
    CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    CHECK_EQ(weft_counter(ctx, "launches") - before, strcmp(device, "cpu") ? launches : 0);
}

static void check_line(weft_buffer buffer, int32_t slope, int32_t start)
{
    const int32_t *const got = contents(buffer);
    for (int32_t i = 0;
         i < volume(weft_buffer_shape(buffer)) && CHECK_EQ(got[i], slope * i + start);)
        i++;
}

static weft_graph *record_three(weft_buffer x, weft_buffer y)
{
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    kernel_double(q, y, x);
    add_to(q, weft_buffer_shape(x), y, x);
    return end_recording();
}

TEST_EVERYWHERE(element_wise_kernels_are_one_launch_and_count_as_three_tasks)
{
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N));
    weft_graph *const graph = record_three(x, y);
    replay_in(graph, 1);
    replay_in(graph, 1);
    CHECK_EQ(weft_counter(ctx, "tasks"), 6);
    check_line(x, 1, 2);
    check_line(y, 3, 6);
}

TEST_EVERYWHERE(the_option_turns_fusion_off)
{
    reopen("fuse=0");
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N));
    replay_in(record_three(x, y), 3);
    check_line(y, 3, 3);
}

TEST_EVERYWHERE(a_long_range_that_starts_anywhere_fuses)
{
    enum { LONG = (1 << 20) + 77 };
    const weft_buffer x = ramp(weft_shape(LONG)), y = zeros(weft_shape(LONG));
    replay_in(record_three(x, y), 1);
    check_line(y, 3, 3);
    replay_in(record_three(part(x, 1, LONG), part(y, 1, LONG)), 1);
    check_line(part(y, 1, LONG), 3, 9);
}

TEST_EVERYWHERE(kernels_of_two_files_fuse_though_their_names_clash)
{
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N));
    CHECK_OK(weft_record_begin(q));
    bent(q, weft_shape(N), y, x);
    other_files_bent(q, y);
    bent(q, weft_shape(N), y, y);
    replay_in(end_recording(), 1);
    check_line(y, -1, 0);
}

/* On a real GPU the host kernel runs on the CPU, between two launches. */
TEST_EVERYWHERE(a_host_kernel_fuses_only_where_the_others_run_as_host_code)
{
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N));
    CHECK_OK(weft_record_begin(q));
    const weft_buffer t = zeros(weft_shape(N));
    bent(q, weft_shape(N), t, x);
    triple(q, weft_shape(N), t, t);
    bent(q, weft_shape(N), y, t);
    CHECK_OK(weft_buffer_release(t));
    replay_in(end_recording(), strcmp(device, "sim") ? 2 : 1);
    check_line(y, 3, 400);
}

TEST_EVERYWHERE(a_return_ends_only_its_own_member)
{
    const weft_buffer x = ramp(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    clear_odd(q, weft_shape(4), x);
    kernel_add(q, x, 5);
    replay_in(end_recording(), 1);
    CHECK_INTS(x, 5, 5, 7, 5);
}

TEST_EVERYWHERE(reductions_fuse_and_what_reads_them_does_not)
{
    const weft_buffer x = ramp(weft_shape(N)), s = zeros(weft_shape(1)), m = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    total(q, weft_shape(N), x, s);
    largest(q, weft_shape(N), m, x);
    shift_by(q, weft_shape(N), x, m);
    replay_in(end_recording(), 2);
    CHECK_INTS(s, N * (N + 1) / 2);
    CHECK_INTS(m, N);
    check_line(x, 1, 1 - N);
}

/* Halving is exact, so contracting a multiply and an add changes nothing. */
TEST_EVERYWHERE(a_fused_sum_has_the_bits_of_a_live_one)
{
    const weft_box all = weft_shape(300007);
    float sums[2];
    for (int recorded = 0; recorded < 2; recorded++) {
        const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(float), all);
        const weft_buffer s = weft_buffer_create(ctx, "s", WEFT_TYPE(float), weft_shape(1));
        wave(q, all, 0.1F, x);
        if (recorded)
            CHECK_OK(weft_record_begin(q));
        wave(q, all, 0.25F, x);
        float_total(q, all, x, s);
        if (recorded)
            replay_in(end_recording(), 1);
        CHECK_OK(weft_get(s, &sums[recorded]));
    }
    CHECK(sums[0] > 1e6);
    CHECK_REAL(sums[1], sums[0]);
}

TEST_EVERYWHERE(neighbours_other_ranges_and_atomics_keep_kernels_apart)
{
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N)),
                      bins = zeros(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    behind(q, weft_shape(N), y, x);
    kernel_add(q, x, 1); /* the previous kernel reads its neighbours */
    kernel_add(q, part(y, 0, 1), 1);
    count_bins(q, weft_shape(N), x, bins);
    kernel_add(q, x, 1);
    replay_in(end_recording(), 6);
    check_line(y, 1, 0);
    CHECK_INTS(bins, N / 2, N / 2);
}

TEST_EVERYWHERE(a_long_chain_becomes_several_fusions)
{
    const weft_buffer x = zeros(weft_shape(N));
    CHECK_OK(weft_record_begin(q));
    for (int k = 0; k < 64; k++)
        kernel_add(q, x, k);
    replay_in(end_recording(), 2);
    CHECK_ALL(x, 63 * 32);
}

TEST_EVERYWHERE(only_the_members_that_read_spoiled_data_are_skipped)
{
    const weft_box all = weft_shape(N);
    const weft_buffer good = ramp(all), bad = zeros(all), y = zeros(all), z = zeros(all);
    const weft_buffer s = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    bent(q, all, y, good);
    bent(q, all, z, bad);
    add_to(q, all, z, y);
    total(q, all, y, s);
    weft_graph *const graph = end_recording();
    gate *const later = gate_create();
    task_await(q, later, weft_update(bad));
    task_fail(q, "origin", weft_write(part(bad, 7, 8)));
    const weft_event replayed = weft_replay(q, graph);
    gate_open(later);
    CHECK_STATUS(weft_event_wait(replayed), WEFT_ERR_TASK);
    CHECK_STATUS(read_status(part(z, N - 1, N)), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("origin");
    check_line(y, 1, 100);
    CHECK_INTS(s, N * (N - 1) / 2 + 100 * N);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_EQ(weft_counter(ctx, "tasks"), 4);
    fill(q, bad, 1);
    replay_in(graph, 1);
    check_line(z, 1, 201);
}

/* No machine has the memory for these temporaries. */
TEST_EVERYWHERE(a_temporary_inside_a_fusion_never_exists)
{
    const weft_box all = weft_shape(N), vast = weft_shape(INT64_C(1) << 50);
    const weft_buffer x = ramp(all), y = zeros(all);
    CHECK_OK(weft_record_begin(q));
    const weft_buffer t = zeros(vast), u = zeros(vast);
    bent(q, all, t, x);
    add_to(q, all, u, t); /* it starts as zeros */
    add_to(q, all, y, u);
    CHECK_OK(weft_buffer_release(t));
    CHECK_OK(weft_buffer_release(u));
    weft_graph *const graph = end_recording();
    replay_in(graph, 1);
    replay_in(graph, 1);
    check_line(y, 2, 200);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 2 * (N * 4 + 256));
    CHECK_INVALID(read_status(part(t, 0, 1)));
}

TEST_EVERYWHERE(a_temporary_of_structs_with_an_offset_and_arrays_with_layouts)
{
    enum { ROWS = 70, COLUMNS = 45 };
    for (int has_layout = 0; has_layout < 2; has_layout++) {
        const weft_buffer x = ramp(weft_shape(ROWS, COLUMNS)), y = zeros(weft_shape(COLUMNS, ROWS));
        if (has_layout)
            CHECK_OK(weft_buffer_set_layout(x, NULL, (const int32_t[]){1, 0}));
        CHECK_OK(weft_record_begin(q));
        const weft_buffer p =
            weft_buffer_create(ctx, "p", WEFT_TYPE(pair), weft_shape(ROWS - 1, COLUMNS));
        split(q, weft_span(1, ROWS, 0, COLUMNS), p, x);
        unsplit(q, weft_span(1, ROWS, 0, COLUMNS), p, y);
        CHECK_OK(weft_buffer_release(p));
        replay_in(end_recording(), has_layout && !strcmp(device, "sim") ? 2 : 1);
        const int32_t *const got = contents(y);
        for (int32_t k = 0; k < ROWS * COLUMNS; k++)
            if (!CHECK_EQ(got[k], k % ROWS ? k % ROWS * COLUMNS + k / ROWS + 7 * (ROWS - 1) : 0))
                break;
    }
}

TEST_EVERYWHERE(a_temporary_in_memory_is_zeros_in_every_replay_and_in_a_graph_that_holds_it)
{
    const weft_buffer y = zeros(weft_shape(4)), sum = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    const weft_buffer t = zeros(weft_shape(4));
    task_add(q, t, 5);
    behind(q, weft_shape(4), y, t);
    add_to(q, weft_shape(4), sum, y);
    CHECK_OK(weft_buffer_release(t));
    weft_graph *const inner = end_recording();
    weft_replay_times(q, inner, 3);
    CHECK_OK(weft_record_begin(q));
    weft_replay_times(q, inner, 2);
    weft_graph *const outer = end_recording();
    weft_graph_destroy(inner);
    weft_replay_times(q, outer, 2);
    CHECK_INTS(sum, -7, 35, 35, 35);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tasks"), 21);
}

TEST(a_buffer_that_is_older_or_used_elsewhere_is_no_temporary)
{
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    for (int use = 0; use < 3; use++) {
        const weft_buffer older = zeros(weft_shape(2));
        CHECK_OK(weft_record_begin(q));
        CHECK_OK(weft_record_begin(other));
        const weft_buffer t = use ? zeros(weft_shape(2)) : older;
        if (use == 1)
            CHECK_OK(weft_put(t, (int32_t[]){1, 2}));
        if (use == 2)
            kernel_add(other, t, 1);
        kernel_double(q, zeros(weft_shape(2)), t);
        CHECK_OK(weft_buffer_release(t));
        weft_graph_destroy(weft_record_end(other));
        CHECK_REFUSED(weft_replay(q, end_recording()));
        CHECK_ERROR_SAYS("released");
    }
}

static weft_graph *record_stencils(weft_buffer x, weft_buffer s, int64_t count)
{
    CHECK_OK(weft_record_begin(q));
    const weft_buffer t = zeros(weft_shape(count));
    for (int step = 0; step < 3; step++) {
        behind(q, weft_shape(count), t, x);
        bent(q, weft_shape(count), x, t);
    }
    largest(q, weft_shape(count), s, x);
    CHECK_OK(weft_buffer_release(t));
    return end_recording();
}

TEST_OFF_CPU(a_chain_on_data_larger_than_the_device_moves_it_once_and_its_temporary_never)
{
    enum { COUNT = 1 << 20, BYTES = 4 * COUNT };
    reopen("device_memory=1M");
    const weft_buffer x = ramp(weft_shape(COUNT)), s = zeros(weft_shape(1));
    weft_replay(q, record_stencils(x, s, COUNT));
    check_line(part(x, 3, COUNT), 1, 300);
    CHECK_INTS(s, COUNT - 4 + 300);
    CHECK(weft_counter(ctx, "bytes_up") <= BYTES + BYTES / 50);
    CHECK(weft_counter(ctx, "bytes_down") <= BYTES + BYTES / 50);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 1 << 20);
}

TEST_EVERYWHERE(many_rounds_in_one_call_fuse_with_each_other)
{
    const weft_buffer x = zeros(weft_shape(N));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    weft_graph *const graph = end_recording();
    CHECK_OK(weft_event_wait(weft_replay_times(q, graph, 0)));
    CHECK_ALL(x, 0);
    CHECK_OK(weft_event_wait(weft_replay_times(q, graph, 16 * 400 + 3)));
    CHECK_ALL(x, 16 * 400 + 3);
    CHECK_EQ(weft_counter(ctx, "launches"), strcmp(device, "cpu") ? 403 : 0);
    CHECK_EQ(weft_counter(ctx, "tasks"), 16 * 400 + 3);
    CHECK_REFUSED(weft_replay_times(q, graph, -1));
}
