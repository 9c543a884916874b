/* One launch shared among several devices. */
#include "../../support/fixtures.h"

enum { ROWS = 384, COLUMNS = 256, CELLS = ROWS * COLUMNS, ROW_BYTES = COLUMNS * sizeof(int32_t) };

/* With this many rounds, sharing is clearly faster on any machine. */
#define ROUNDS 50

/* clang-format off */
WEFT_COMMON(static inline int32_t stir(int32_t x) { return (x * 17 + 5) % 4093; })

WEFT_KERNEL(relax, (i, j), (WEFT_OUT(int32_t, v, i, j), WEFT_IN(int32_t, u, WEFT_NEAR(i, 1), j)),
{
    int32_t x = (i > 0 ? u[i - 1][j] : 1) + 3 * (i < WEFT_EXTENT(u, 0) - 1 ? u[i + 1][j] : 2);
    for (int k = 0; k < ROUNDS; k++)
        x = stir(x);
    v[i][j] = x;
})

WEFT_KERNEL(ring, (i, j), (WEFT_OUT(int32_t, v, i, j), WEFT_IN(int32_t, u, WEFT_PERIODIC(i, 1), j)),
{
    const int64_t rows = WEFT_EXTENT(u, 0);
    int32_t x = u[(i + rows - 1) % rows][j] + 3 * u[(i + 1) % rows][j];
    for (int k = 0; k < ROUNDS; k++)
        x = stir(x);
    v[i][j] = x;
})

WEFT_KERNEL(nudge, (i, j), (WEFT_OUT(int32_t, v, i, j), WEFT_IN(int32_t, u, i, j)),
            { v[i][j] = u[i][j] + 1; })

WEFT_KERNEL(survey, (i, j), (WEFT_IN(int32_t, u, i, j), WEFT_SUM(int32_t, sum), WEFT_MAX(int32_t, most)),
{
    *sum += u[i][j] % 7;
    if (u[i][j] > *most)
        *most = u[i][j];
})

WEFT_KERNEL(histogram, (i, j), (WEFT_IN(int32_t, u, i, j), WEFT_INOUT(int32_t, bins, WEFT_ALL)),
            { WEFT_ATOMIC_ADD(bins[u[i][j] % 4], 1); })
/* clang-format on */

typedef weft_event stencil(weft_queue *, weft_box, weft_buffer, weft_buffer);

static weft_box grid(void)
{
    return weft_shape(ROWS, COLUMNS);
}

static void open_on(const char *devices, const char *options)
{
    reopen(options);
    q = weft_queue_create(ctx, devices, 0);
}

static int64_t counted(const char *name)
{
    CHECK_OK(weft_wait(q));
    return weft_counter(ctx, name);
}

static void run_pairs(weft_queue *queue, stencil *there, stencil *back, weft_buffer u, int pairs)
{
    const weft_buffer v = zeros(grid());
    for (int k = 0; k < pairs; k++) {
        there(queue, grid(), v, u);
        back(queue, grid(), u, v);
    }
}

static void check_result(weft_buffer u, stencil *there, stencil *back, int pairs)
{
    const weft_buffer wanted = ramp(grid());
    run_pairs(weft_queue_create(ctx, "cpu", 0), there, back, wanted, pairs);
    CHECK_ARRAY(u, contents(wanted), CELLS);
}

static void check_halos(const char *devices, stencil *there, stencil *back, int rows_for_a_pair)
{
    enum { PAIRS = 3 };
    open_on(devices, "sim=3,sim_bandwidth=8M");
    const weft_buffer u = kept_on_device(ramp(grid()));
    run_pairs(q, there, back, u, 1);
    const int64_t up = counted("bytes_up"), peer = counted("bytes_peer");
    run_pairs(q, there, back, u, PAIRS);
    CHECK_EQ(counted("bytes_peer") - peer, PAIRS * rows_for_a_pair * ROW_BYTES);
    CHECK_EQ(counted("bytes_up"), up);
    CHECK_EQ(counted("bytes_down"), 0);
    check_result(u, there, back, PAIRS + 1);
}

TEST(only_halos_move_between_steps)
{
    check_halos("sim:0+sim:1", relax, relax, 2 + 2);
}

TEST(only_halos_move_around_a_ring)
{
    check_halos("sim:0+sim:1", ring, ring, 4 + 4);
}

TEST(only_halos_move_between_different_kernels)
{
    check_halos("sim:0+sim:1", relax, ring, 2 + 4);
}

TEST(only_halos_move_among_three_devices)
{
    check_halos("sim:0+sim:1+sim:2", relax, ring, 4 + 6);
}

TEST(a_short_kernel_between_long_ones_leaves_the_data_spread)
{
    check_halos("sim:0+sim:1", relax, nudge, 2);
}

TEST(only_halos_move_between_replays)
{
    open_on("sim:0+sim:1", "sim=2,sim_bandwidth=8M");
    const weft_buffer u = kept_on_device(ramp(grid()));
    CHECK_OK(weft_record_begin(q));
    run_pairs(q, relax, ring, u, 1);
    weft_graph *const graph = weft_record_end(q);
    weft_replay(q, graph);
    const int64_t peer = counted("bytes_peer");
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_EQ(counted("bytes_peer") - peer, 3 * 6 * ROW_BYTES);
    check_result(u, relax, ring, 4);
}

TEST(nothing_is_shared_with_splitting_off)
{
    open_on("sim:0+sim:1", "sim=2,sim_bandwidth=8M,split=0,chunk=1000");
    const weft_buffer u = ramp(grid());
    run_pairs(q, relax, ring, u, 2);
    CHECK_EQ(counted("launches"), 4);
    CHECK_EQ(counted("bytes_peer"), 0);
    check_result(u, relax, ring, 2);
}

TEST(fills_and_copies_are_shared)
{
    open_on("sim:0+sim:1", "sim=2,chunk=10000");
    const weft_buffer u = zeros(grid()), v = zeros(grid());
    fill(q, u, 7);
    weft_copy(q, v, u);
    CHECK_EQ(counted("bytes_peer"), 0);
    CHECK_OK(weft_event_wait(weft_prefetch(weft_queue_create(ctx, "sim:0", 0), v)));
    CHECK_EQ(counted("bytes_peer"), ROWS / 2 * ROW_BYTES);
    CHECK_ALL(v, 7);
}

static void check_survey(void)
{
    const weft_buffer sum = zeros(weft_shape(1)), most = zeros(weft_shape(1));
    int32_t wanted = 0;
    for (int32_t k = 0; k < CELLS; k++)
        wanted += k % 7;
    survey(q, grid(), ramp(grid()), sum, most);
    CHECK_ALL(sum, wanted);
    CHECK_ALL(most, CELLS - 1);
}

TEST(a_shared_reduction_exchanges_only_partials)
{
    open_on("sim:0+sim:1+sim:2", "sim=3,chunk=10000");
    check_survey();
    CHECK_EQ(counted("bytes_up"), ROWS * ROW_BYTES);
    CHECK(counted("bytes_peer") > 0 && counted("bytes_peer") < ROW_BYTES);
}

TEST(a_histogram_is_not_shared)
{
    open_on("sim:0+sim:1", "sim=2,chunk=10000");
    const weft_buffer bins = zeros(weft_shape(4));
    histogram(q, grid(), ramp(grid()), bins);
    CHECK_ALL(bins, CELLS / 4);
    CHECK_EQ(counted("bytes_peer"), 0);
}

TEST(data_may_be_larger_than_all_the_devices)
{
    open_on("sim:0+sim:1", "sim=2,device_memory=128K");
    const weft_buffer u = ramp(grid());
    run_pairs(q, relax, ring, u, 2);
    check_survey();
    CHECK(counted("device_bytes_peak") <= 2 * 128 * 1024);
    check_result(u, relax, ring, 2);
}

TEST_OFF_CPU(the_cpu_and_a_device_give_the_result_of_one)
{
    const char *const options[] = {"sim=1", "sim=1,chunk=10000"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        open_on(formatted("cpu+%s+sim", device), options[k]);
        const weft_buffer u = ramp(grid());
        run_pairs(q, relax, ring, u, 3);
        check_survey();
        check_result(u, relax, ring, 3);
    }
}
