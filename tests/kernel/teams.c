/* Team kernels, and the shapes of a GPU's blocks. */
#include "../support/fixtures.h"

/* clang-format off */
WEFT_TEAM_KERNEL(reverse_rows, (i),
                 (WEFT_INOUT(int32_t, x, i, WEFT_ALL), WEFT_SCRATCH(char, odd, 3),
                  WEFT_SCRATCH(int64_t, row, WEFT_EXTENT(x, 1))),
{
    const int64_t n = WEFT_EXTENT(row, 0);
    WEFT_TEAM_SINGLE
        odd[2] = 1;
    WEFT_TEAM_FOR_NOWAIT(j, 0, n)
        row[j] = x[i][j];
    WEFT_TEAM_BARRIER();
    WEFT_TEAM_FOR(j, 0, n)
        x[i][j] = (int32_t)row[n - 1 - j] * odd[2];
})

WEFT_TEAM_KERNEL(transpose, (bi, bj),
                 (WEFT_VALUE(int32_t, side), WEFT_SCRATCH(int32_t, tile, side, side + 1),
                  WEFT_IN(int32_t, from, WEFT_SPAN(side * bi, side * bi + side), WEFT_SPAN(side * bj, side * bj + side)),
                  WEFT_OUT(int32_t, to, WEFT_SPAN(side * bj, side * bj + side), WEFT_SPAN(side * bi, side * bi + side))),
{
    const int64_t top = side * bi, left = side * bj;
    const int64_t rows = WEFT_EXTENT(from, 0) - top < side ? WEFT_EXTENT(from, 0) - top : side;
    const int64_t columns = WEFT_EXTENT(from, 1) - left < side ? WEFT_EXTENT(from, 1) - left : side;
    WEFT_TEAM_FOR_2D(i, 0, rows, j, 0, columns)
        tile[i][j] = from[top + i][left + j];
    WEFT_TEAM_FOR_2D(j, left, left + columns, i, top, top + rows)
        to[j][i] = tile[i - top][j - left]; /* NOLINT(clang-analyzer-core.uninitialized.Assign) */
})

WEFT_COMMON(
    typedef struct { int32_t evens; int64_t last; } tally;
    static inline tally tally_of(int32_t evens, int64_t last) { const tally made = {evens, last}; return made; }
    static inline tally add_tallies(tally a, tally b) { return tally_of(a.evens + b.evens, a.last > b.last ? a.last : b.last); }
)

/* Every thread uses the results, so every thread must receive them. */
WEFT_TEAM_KERNEL(summarise, (i), (WEFT_IN(int32_t, x, i, WEFT_ALL), WEFT_VALUE(int64_t, first),
                                  WEFT_OUT(int32_t, out, i, WEFT_SPAN(0, 500)), WEFT_SUM(int64_t, total)),
{
    const int64_t n = WEFT_EXTENT(x, 1);
    WEFT_TEAM_SUM(double, sum, j, first, n, x[i][j]);
    WEFT_TEAM_MIN(int32_t, least, j, first, n, x[i][j]);
    WEFT_TEAM_MAX(int32_t, most, j, first, n, -x[i][j]);
    WEFT_TEAM_REDUCE(tally, seen, tally_of(0, -1), add_tallies, j, first, n, tally_of(x[i][j] % 2 == 0, j));
    WEFT_TEAM_FOR(k, 0, 500) {
        const int32_t results[] = {(int32_t)sum, least, most, seen.evens, (int32_t)seen.last};
        out[i][k] = results[k % 5];
    }
    WEFT_TEAM_SINGLE
        *total += (int64_t)sum;
})

WEFT_KERNEL(count_visits, (i, j), (WEFT_INOUT(int32_t, x, i, j)), { x[i][j] += 1; })
WEFT_KERNEL(sum_all, (i, j), (WEFT_IN(int32_t, x, i, j), WEFT_SUM(int32_t, sum)), { *sum += x[i][j]; })
/* clang-format on */

static const int32_t team_sizes[] = {0, 32, 1024};

static weft_queue *with_threads(int32_t threads)
{
    return weft_with(q, (weft_policy){.threads = threads});
}

static void check_reversed(int64_t rows, int64_t columns, int32_t threads)
{
    const weft_buffer x = ramp(weft_shape(rows, columns));
    int32_t *const wanted = ramp_memory(rows * columns);
    for (int64_t k = 0; k < rows * columns; k++)
        wanted[k] = (int32_t)(k - k % columns + columns - 1 - k % columns);
    CHECK_OK(reverse_rows(with_threads(threads), weft_shape(rows), x).status);
    CHECK_ARRAY(x, wanted, rows * columns);
}

TEST_EVERYWHERE(a_team_shares_scratch_memory_across_a_barrier)
{
    for (size_t k = 0; k < COUNT_OF(team_sizes); k++) {
        check_reversed(300, 1, team_sizes[k]);
        check_reversed(37, 1500, team_sizes[k]);
    }
}

TEST_EVERYWHERE(scratch_memory_may_reach_its_limit_and_no_further)
{
    const int64_t most = (WEFT_MAX_SCRATCH - 16) / sizeof(int64_t);
    check_reversed(3, most, 0);
    CHECK_REFUSED(reverse_rows(q, weft_shape(3), zeros(weft_shape(3, most + 1))));
    CHECK_ERROR_SAYS("49160 bytes");
    CHECK_REFUSED(reverse_rows(q, weft_shape(3), zeros(weft_shape(3, 0))));
    CHECK_ERROR_SAYS("below 1");
    CHECK_OK(reverse_rows(q, weft_shape(0), zeros(weft_shape(0, 0))).status);
}

static void check_transposed(int32_t side, int32_t threads)
{
    enum { ROWS = 131, COLUMNS = 203 };
    const weft_buffer to = zeros(weft_shape(COLUMNS, ROWS));
    int32_t *const wanted = ramp_memory((int64_t)ROWS * COLUMNS);
    for (int32_t k = 0; k < ROWS * COLUMNS; k++)
        wanted[k] = k % ROWS * COLUMNS + k / ROWS;
    transpose(with_threads(threads),
              weft_shape((ROWS + side - 1) / side, (COLUMNS + side - 1) / side), side,
              ramp(weft_shape(ROWS, COLUMNS)), to);
    CHECK_ARRAY(to, wanted, (int64_t)ROWS * COLUMNS);
}

TEST_EVERYWHERE(loops_of_two_dimensions_cover_ragged_tiles)
{
    for (size_t k = 0; k < COUNT_OF(team_sizes); k++)
        for (int32_t side = 1; side < 100; side = 3 * side + 2)
            check_transposed(side, team_sizes[k]);
}

TEST_OFF_CPU(a_league_streams_through_a_small_device)
{
    reopen("device_memory=32K");
    check_transposed(16, 0);
    check_reversed(200, 300, 0);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 32 << 10);
}

static void check_summaries(int64_t rows, int32_t columns, int32_t first, int32_t threads)
{
    const weft_buffer out = zeros(weft_shape(rows, 500));
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(int64_t), weft_shape(1));
    summarise(with_threads(threads), weft_shape(rows), ramp(weft_shape(rows, columns)), first, out,
              total);
    int32_t *const wanted = ramp_memory(rows * 500);
    int64_t all = 0;
    for (int32_t i = 0; i < rows; i++) {
        int32_t results[] = {0, INT32_MAX, INT32_MIN, 0, -1};
        for (int32_t j = columns - 1; j >= first; j--) {
            results[0] += results[1] = i * columns + j;
            results[2] = -results[1];
            results[3] += results[1] % 2 == 0;
            results[4] = columns - 1;
        }
        for (int32_t k = 0; k < 500; k++)
            wanted[i * 500 + k] = results[k % 5];
        all += results[0];
    }
    CHECK_ARRAY(out, wanted, rows * 500);
    int64_t got = -1;
    CHECK_OK(weft_get(total, &got));
    CHECK_EQ(got, all);
}

TEST_EVERYWHERE(every_thread_gets_the_result_of_a_nested_reduction)
{
    for (size_t k = 0; k < COUNT_OF(team_sizes); k++) {
        check_summaries(20, 3001, 7, team_sizes[k]);
        check_summaries(rounds_of(5000), 16, 0, team_sizes[k]);
        check_summaries(1, 5, 5, team_sizes[k]);
    }
}

TEST_EVERYWHERE(any_shape_of_block_visits_each_index_once)
{
    static const weft_policy shapes[] = {
        {.threads = 32, .columns = 1}, {.threads = 1024, .columns = 32}, {.columns = 256}};
    const weft_box all = weft_shape(1031, 517);
    const weft_buffer x = zeros(all), sum = zeros(weft_shape(1));
    for (int32_t k = 0; k < (int32_t)COUNT_OF(shapes); k++) {
        count_visits(weft_with(q, shapes[k]), all, x);
        sum_all(weft_with(q, shapes[k]), all, x, sum);
        CHECK_ALL(x, k + 1);
        CHECK_INTS(sum, (k + 1) * 1031 * 517);
    }
}
