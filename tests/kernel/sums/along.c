/* Sums along a dimension: `+=` on an element whose subscripts leave out an index of the range. */
#include <complex.h>

#include "../../support/numbers.h"

/* clang-format off */
WEFT_KERNEL(sum_columns, (i, j),
            (WEFT_IN(double, a, i, j), WEFT_IN(double, x, i), WEFT_INOUT(double, y, j)),
{
    y[j] += a[i][j] * x[i];
})

WEFT_KERNEL(sum_rows, (i, j), (WEFT_IN(double, a, i, j), WEFT_INOUT(double, y, WEFT_ALL)),
{
    y[i] = y[i] - a[i][j];
})

WEFT_KERNEL(sum_both_ways, (i, j),
            (WEFT_IN(double, a, i, j), WEFT_INOUT(double, rows, i), WEFT_INOUT(double, columns, j)),
{
    rows[i] += a[i][j];
    columns[j] += a[i][j];
})

WEFT_KERNEL(sum_in_a_loop, (i), (WEFT_IN(double, a, i, WEFT_ALL), WEFT_INOUT(double, y, WEFT_ALL)),
{
    for (int64_t j = 0; j < WEFT_EXTENT(a, 1); j++)
        y[j] += a[i][j];
})

WEFT_KERNEL(sum_beside_a_reduction, (i, j),
            (WEFT_INOUT(double, a, i, j), WEFT_INOUT(double, y, j), WEFT_SUM(double, total)),
{
    y[j] += a[i][j];
    *total += a[i][j];
    a[i][j] += 1;
})

WEFT_COMMON(typedef struct { float _Complex sum; int32_t count; uint8_t seen; char name; } tally;)

WEFT_KERNEL(tally_middle_index, (i, j, k), (WEFT_INOUT(tally, t, k + 1, i)),
{
    if (j % 3 == 0)
        return;
    t[k + 1][i].sum += (float)j + (float)k * I;
    t[k + 1][i].count++;
    t[k + 1][i].seen |= (uint8_t)(1 << j % 8);
})
/* clang-format on */

static const int64_t shapes[][2] = {{1, 1},    {1, 700},  {700, 1},  {37, 53},
                                    {5000, 3}, {3, 5000}, {600, 300}};

static double *small_integers(int64_t count)
{
    double *const numbers = scratch((size_t)count * sizeof *numbers);
    for (int64_t k = 0; k < count; k++)
        numbers[k] = (double)(k * 7 % 23) - 9;
    return numbers;
}

static weft_buffer doubles(weft_box shape, const double *contents)
{
    const weft_buffer made = weft_buffer_create(ctx, "numbers", WEFT_TYPE(double), shape);
    CHECK_OK(weft_put(made, contents));
    return made;
}

/* What `times` sums of the matrix add to small_integers. `x` may be NULL for ones. */
static double *expected(const double *a, const double *x, int64_t rows, int64_t columns,
                        bool keeps_rows, double times)
{
    double *const sums = small_integers(keeps_rows ? rows : columns);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            sums[keeps_rows ? i : j] += times * a[i * columns + j] * (x ? x[i] : 1);
    return sums;
}

static void check_doubles(weft_buffer got, const double *wanted)
{
    const int64_t count = volume(weft_buffer_shape(got));
    double *const found = scratch((size_t)count * sizeof *found);
    CHECK_OK(weft_get(got, found));
    for (int64_t k = 0; k < count && CHECK_REAL(found[k], wanted[k]); k++)
        continue;
}

static void check_sums(weft_queue *queue, int64_t rows, int64_t columns, weft_policy policy)
{
    const weft_box shape = weft_shape(rows, columns);
    const double *const matrix = small_integers(rows * columns);
    const weft_buffer a = doubles(shape, matrix);
    weft_buffer by_row[3];
    weft_buffer by_column[3];
    for (int k = 0; k < 3; k++) {
        by_row[k] = doubles(weft_shape(rows), small_integers(rows));
        by_column[k] = doubles(weft_shape(columns), small_integers(columns));
    }
    sum_columns(weft_with(queue, policy), shape, a, by_row[2], by_column[0]);
    sum_rows(weft_with(queue, policy), shape, a, by_row[0]);
    sum_both_ways(weft_with(queue, policy), shape, a, by_row[1], by_column[1]);
    sum_in_a_loop(weft_with(queue, policy), weft_shape(rows), a, by_column[2]);
    check_doubles(by_column[0], expected(matrix, small_integers(rows), rows, columns, false, 1));
    check_doubles(by_row[0], expected(matrix, NULL, rows, columns, true, -1));
    check_doubles(by_row[1], expected(matrix, NULL, rows, columns, true, 1));
    check_doubles(by_column[1], expected(matrix, NULL, rows, columns, false, 1));
    check_doubles(by_column[2], expected(matrix, NULL, rows, columns, false, 1));
}

TEST_EVERYWHERE(sums_of_rows_and_of_columns_are_right_for_any_shape)
{
    reopen("threads=3");
    for (size_t k = 0; k < COUNT_OF(shapes); k++)
        check_sums(q, shapes[k][0], shapes[k][1], (weft_policy){0});
}

TEST_EVERYWHERE(sums_are_right_under_any_policy)
{
    reopen("threads=3");
    check_sums(q, 600, 100, (weft_policy){.schedule = WEFT_SCHEDULE_STATIC, .threads = 32});
    check_sums(q, 600, 100,
               (weft_policy){.schedule = WEFT_SCHEDULE_DYNAMIC, .tile = {7, 9}, .threads = 1024});
}

TEST_EVERYWHERE(sums_are_right_when_the_launch_is_cut)
{
    reopen("threads=3,chunk=64K");
    check_sums(q, 600, 100, (weft_policy){0});
}

TEST(sums_are_right_on_the_serial_device)
{
    check_sums(weft_queue_create(ctx, "serial", 0), 600, 300, (weft_policy){0});
}

/* These numbers span many magnitudes, so any change of order changes the sums. */
static double *sums_of_rough_numbers(int64_t rows, int64_t columns, bool is_replayed)
{
    double *const matrix = scratch((size_t)(rows * columns) * sizeof *matrix);
    uint64_t state = 1;
    for (int64_t k = 0; k < rows * columns; k++)
        matrix[k] = ldexp((double)next_random(&state), -(int)(next_random(&state) % 30));
    const weft_buffer a = doubles(weft_shape(rows, columns), matrix);
    const weft_buffer sums =
        weft_buffer_create(ctx, "sums", WEFT_TYPE(double), weft_shape(rows + 2 * columns));
    const weft_buffer x = doubles(weft_shape(rows), small_integers(rows));
    if (is_replayed)
        CHECK_OK(weft_record_begin(q));
    sum_columns(q, weft_shape(rows, columns), a, x, part(sums, 0, columns));
    sum_both_ways(q, weft_shape(rows, columns), a, part(sums, 2 * columns, 2 * columns + rows),
                  part(sums, columns, 2 * columns));
    if (is_replayed) {
        weft_graph *const graph = weft_record_end(q);
        weft_replay(q, graph);
        weft_graph_destroy(graph);
    }
    double *const got = malloc((size_t)(rows + 2 * columns) * sizeof *got);
    CHECK_OK(weft_get(sums, got));
    return got;
}

TEST_EVERYWHERE(sums_have_the_same_bits_with_any_number_of_threads_and_in_replays)
{
    static const int64_t sizes[][2] = {{3000, 70}, {40, 4100}};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        reopen("threads=1");
        double *const first = sums_of_rough_numbers(sizes[k][0], sizes[k][1], false);
        for (int threads = 2; threads <= 5; threads += 3) {
            reopen(formatted("threads=%d", threads));
            double *const next = sums_of_rough_numbers(sizes[k][0], sizes[k][1], threads == 5);
            CHECK(memcmp((char *)first, (char *)next,
                         (size_t)(sizes[k][0] + 2 * sizes[k][1]) * sizeof *first) == 0);
            free(next);
        }
        free(first);
    }
}

TEST_EVERYWHERE(each_replay_adds_the_sums_again)
{
    enum { ROWS = 2100, COLUMNS = 40 };
    reopen("threads=3");
    const double *const matrix = small_integers((int64_t)ROWS * COLUMNS);
    const weft_buffer a = doubles(weft_shape(ROWS, COLUMNS), matrix);
    const weft_buffer rows = doubles(weft_shape(ROWS), small_integers(ROWS));
    const weft_buffer columns = doubles(weft_shape(COLUMNS), small_integers(COLUMNS));
    CHECK_OK(weft_record_begin(q));
    sum_both_ways(q, weft_shape(ROWS, COLUMNS), a, rows, columns);
    sum_rows(q, weft_shape(ROWS, COLUMNS), a, rows);
    sum_in_a_loop(q, weft_shape(ROWS), a, columns);
    weft_graph *const graph = weft_record_end(q);
    weft_replay(q, graph);
    weft_replay_times(q, graph, 2);
    weft_graph_destroy(graph);
    check_doubles(rows, small_integers(ROWS));
    check_doubles(columns, expected(matrix, NULL, ROWS, COLUMNS, false, 6));
}

TEST_EVERYWHERE(a_kernel_may_sum_reduce_and_write_at_once)
{
    enum { ROWS = 900, COLUMNS = 50, COUNT = ROWS * COLUMNS };
    reopen("threads=3");
    double *const matrix = small_integers(COUNT);
    const weft_buffer a = doubles(weft_shape(ROWS, COLUMNS), matrix);
    const weft_buffer y = doubles(weft_shape(COLUMNS), small_integers(COLUMNS));
    const weft_buffer total = doubles(weft_shape(1), matrix);
    sum_beside_a_reduction(q, weft_shape(ROWS, COLUMNS), a, y, total);
    check_doubles(y, expected(matrix, NULL, ROWS, COLUMNS, false, 1));
    double sum = 0;
    for (int k = 0; k < COUNT; k++)
        sum += matrix[k]++;
    check_doubles(total, &sum);
    check_doubles(a, matrix);
}

TEST_EVERYWHERE(each_member_of_a_struct_has_its_own_sum_and_the_rest_is_kept)
{
    enum { NI = 3, NJ = 900, NK = 5 };
    reopen("threads=3");
    tally wanted[NK + 2][NI];
    tally got[NK + 2][NI];
    for (int n = 0; n < (NK + 2) * NI; n++)
        wanted[n / NI][n % NI] = (tally){.sum = (float)n, .count = -n, .name = (char)('a' + n)};
    const weft_buffer t = weft_buffer_create(ctx, "t", WEFT_TYPE(tally), weft_shape(NK + 2, NI));
    CHECK_OK(weft_buffer_set_layout(t, NULL, (const int32_t[]){1, 0}));
    CHECK_OK(weft_put(t, wanted));
    tally_middle_index(q, weft_shape(NI, NJ, NK), t);
    for (int n = 0; n < NI * NJ * NK; n++) {
        const int j = n / NK % NJ;
        tally *const one = &wanted[n % NK + 1][n / NK / NJ];
        one->sum += j % 3 ? (float)j + (float)(n % NK) * I : 0;
        one->count += j % 3 != 0;
        one->seen |= j % 3 ? 1 << j % 8 : 0;
    }
    CHECK_OK(weft_get(t, got));
    for (int n = 0; n < (NK + 2) * NI; n++) {
        const tally a = got[n / NI][n % NI], b = wanted[n / NI][n % NI];
        CHECK(a.sum == b.sum && a.count == b.count && a.seen == b.seen && a.name == b.name);
    }
}
