/* Every form of subscript, and every rank of range. */
#include "../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { int64_t shift[2]; } offsets;
    enum { STEP = 3 };
)

WEFT_KERNEL(affine, (i),
            (WEFT_VALUE(int64_t, scale), WEFT_VALUE(int, shift), WEFT_VALUE(int, divisor),
             WEFT_IN(int32_t, x, (scale * i + shift) / divisor), WEFT_SUM(int64_t, sum)),
            { *sum += x[(scale * i + shift) / divisor]; })

WEFT_KERNEL(pick, (i),
            (WEFT_VALUE(int64_t, n), WEFT_IN(int32_t, odd, 2 * i + 1),
             WEFT_IN(int32_t, back, n - 1 - i), WEFT_IN(int32_t, half, i / 2),
             WEFT_IN(int32_t, first, 0), WEFT_OUT(int32_t, y, i)),
            { y[i] = odd[2 * i + 1] * 1000 + back[n - 1 - i] * 100 + half[i / 2] * 10 + first[0]; })

WEFT_KERNEL(spelled_oddly, (i),
            (WEFT_VALUE(int, n), WEFT_VALUE(offsets, by),
             WEFT_IN(int32_t, a, (i + 1) * STEP - n % 4),
             WEFT_IN(int32_t, b, -(-i) + by.shift[1]), WEFT_IN(int32_t, c, n * n / 5 + i - i),
             WEFT_OUT(int32_t, y, (i))),
            { y[i] = a[(i + 1) * STEP - n % 4] * 100 + b[i + by.shift[1]] * 10 + c[n * n / 5]; })

WEFT_KERNEL(window_sum, (i),
            (WEFT_VALUE(int, r), WEFT_IN(int32_t, x, WEFT_NEAR(i, r)), WEFT_OUT(int32_t, y, i)), {
                int32_t sum = 0;
                for (int64_t k = i - r; k <= i + r; k++)
                    if (k >= 0 && k < WEFT_EXTENT(x, 0))
                        sum += x[k];
                y[i] = sum;
            })

WEFT_KERNEL(block_sum, (i),
            (WEFT_VALUE(int, width), WEFT_IN(int32_t, x, WEFT_SPAN(width * i, width * i + width)),
             WEFT_OUT(int32_t, y, i)),
            {
                y[i] = 0;
                for (int64_t k = width * i; k < width * i + width && k < WEFT_EXTENT(x, 0); k++)
                    y[i] += x[k];
            })

WEFT_KERNEL(prefix_sum, (i), (WEFT_IN(int32_t, x, WEFT_SPAN(0, i)), WEFT_OUT(int32_t, y, i)), {
    y[i] = 0;
    for (int64_t k = 0; k < i; k++)
        y[i] += x[k];
})

WEFT_KERNEL(torus, (i, j),
            (WEFT_VALUE(int, r), WEFT_IN(int32_t, x, WEFT_PERIODIC(i, r), WEFT_PERIODIC(j, r)),
             WEFT_OUT(int32_t, y, i, j)),
            {
                const int64_t rows = WEFT_EXTENT(x, 0), columns = WEFT_EXTENT(x, 1);
                y[i][j] = 100 * x[(i + r * rows - r) % rows][(j + r * columns - r) % columns] +
                          x[(i + r) % rows][(j + r) % columns];
            })

WEFT_KERNEL(gather, (i),
            (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[at[i]]; })

WEFT_KERNEL(shear, (i, j), (WEFT_IN(int32_t, x, i - j + 2, i), WEFT_OUT(int32_t, y, j, i)),
            { y[j][i] = x[i - j + 2][i]; })

WEFT_KERNEL(digits, (a, b, c, d, e, f), (WEFT_INOUT(int32_t, y, a, b, c, d, e, f)), {
    y[a][b][c][d][e][f] += (int32_t)(((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f);
})

WEFT_KERNEL(count_3d, (i, j, k), (WEFT_INOUT(int32_t, y, i, j, k)), { y[i][j][k] += 1; })

WEFT_KERNEL(store_index, (i), (WEFT_VALUE(int64_t, first), WEFT_OUT(int64_t, y, i - first)),
            { y[i - first] = i; })
/* clang-format on */

TEST_EVERYWHERE(exact_subscripts_scale_reverse_divide_and_stand_still)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(4));
    pick(q, weft_shape(4), 8, x, x, x, part(x, 5, 6), y);
    CHECK_INTS(y, 1705, 3605, 5515, 7415);
}

TEST_EVERYWHERE(other_terms_may_be_any_expression_of_values_and_constants)
{
    const weft_buffer x = ramp(weft_shape(10)), y = zeros(weft_shape(3));
    spelled_oddly(q, weft_shape(3), 5, (offsets){{0, 4}}, x, x, x, y);
    CHECK_INTS(y, 245, 555, 865);
}

static void check_affine(weft_buffer sum, int64_t scale, int shift, int divisor)
{
    enum { LO = -2, HI = 3, SIZE = 6 };
    bool fits = true;
    int64_t wanted = 0, got = -1;
    for (int64_t i = LO; i < HI; i++) {
        const int64_t at = (scale * i + shift) / divisor;
        fits = fits && at >= 0 && at < SIZE;
        wanted += at;
    }
    const weft_buffer x = ramp(weft_shape(SIZE));
    affine(q, weft_span(LO, HI), scale, shift, divisor, x, sum);
    if (!CHECK_STATUS(weft_wait(q), fits ? WEFT_OK : WEFT_ERR_INVALID) ||
        (fits && !(CHECK_OK(weft_get(sum, &got)) && CHECK_EQ(got, wanted))))
        note("(%d * i + %d) / %d", (int)scale, shift, divisor);
    CHECK_OK(weft_buffer_release(x));
}

TEST_EVERYWHERE(a_launch_runs_exactly_when_c_arithmetic_keeps_it_inside)
{
    const weft_buffer sum = weft_buffer_create(ctx, "sum", WEFT_TYPE(int64_t), weft_shape(1));
    for (int64_t scale = -2; scale <= 2; scale++)
        for (int shift = -2; shift <= 15; shift++)
            for (int divisor = 1; divisor <= 3; divisor++)
                check_affine(sum, scale, shift, divisor);
}

TEST_EVERYWHERE(near_is_clipped_to_the_slice_passed)
{
    const weft_buffer x = ramp(weft_shape(10)), y = zeros(weft_shape(5));
    task_fail(q, "beside", weft_write(part(x, 0, 2)));
    task_fail(q, "beside", weft_write(part(x, 6, 10)));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    window_sum(q, weft_shape(5), 1, part(x, 2, 6), y);
    CHECK_INTS(y, 5, 9, 12, 9, 5);
    window_sum(q, weft_shape(5), 100, part(x, 2, 6), y);
    CHECK_ALL(y, 14);
    window_sum(q, weft_span(3, 5), 0, part(x, 2, 4), y);
    CHECK_INTS(y, 14, 14, 14, 0, 0);
    fill(q, x, 0);
}

TEST_EVERYWHERE(a_span_is_half_open_and_clipped)
{
    const weft_buffer x = ramp(weft_shape(10)), y = zeros(weft_shape(5));
    block_sum(q, weft_shape(5), 3, x, y);
    CHECK_INTS(y, 3, 12, 21, 9, 0);
    task_fail(q, "past_the_end", weft_write(part(x, 4, 10)));
    prefix_sum(q, weft_shape(5), x, y);
    CHECK_INTS(y, 0, 0, 1, 3, 6);
    fill(q, x, 0);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

static void check_torus(weft_box range, int r)
{
    enum { ROWS = 6, COLUMNS = 7, PITCH = COLUMNS + 2 };
    const weft_buffer framed = ramp(weft_shape(ROWS + 2, PITCH));
    const weft_buffer y = zeros(weft_shape(ROWS, COLUMNS));
    torus(q, range, r, weft_slice(framed, weft_span(1, ROWS + 1, 1, COLUMNS + 1)), y);
    int32_t wanted[ROWS][COLUMNS] = {{0}};
    for (int i = (int)range.dim[0].lo; i < range.dim[0].hi; i++)
        for (int j = (int)range.dim[1].lo; j < range.dim[1].hi; j++) {
            const int up = (i + r * ROWS - r) % ROWS, left = (j + r * COLUMNS - r) % COLUMNS;
            const int down = (i + r) % ROWS, right = (j + r) % COLUMNS;
            wanted[i][j] = 100 * ((up + 1) * PITCH + left + 1) + (down + 1) * PITCH + right + 1;
        }
    CHECK_ARRAY(y, (const int32_t *)wanted, sizeof wanted / sizeof(int32_t));
}

TEST_EVERYWHERE(periodic_wraps_around_the_ends_of_the_slice)
{
    const weft_box ranges[] = {weft_shape(6, 7), weft_shape(1, 1), weft_span(5, 6, 6, 7),
                               weft_span(2, 4, 2, 5), weft_span(0, 2, 5, 7)};
    const char *const options[] = {"chunk=0", "chunk=1", "chunk=10"};
    for (size_t option = 0; option < COUNT_OF(options); option++) {
        reopen(options[option]);
        for (size_t k = 0; k < COUNT_OF(ranges); k++) {
            check_torus(ranges[k], 1);
            check_torus(ranges[k], 2);
            check_torus(ranges[k], 15);
        }
    }
}

TEST_EVERYWHERE(all_reaches_anywhere_in_its_dimension)
{
    const weft_buffer at = zeros(weft_shape(3)), y = zeros(weft_shape(3));
    CHECK_OK(weft_put(at, (int32_t[]){899, 0, 450}));
    gather(q, weft_shape(3), at, part(ramp(weft_shape(1000)), 100, 1000), y);
    CHECK_INTS(y, 999, 100, 550);
}

TEST_EVERYWHERE(a_subscript_may_mix_and_swap_indices)
{
    const weft_buffer y = zeros(weft_shape(3, 2));
    shear(q, weft_shape(2, 3), ramp(weft_shape(4, 2)), y);
    CHECK_INTS(y, 4, 7, 2, 5, 0, 3);
}

TEST_EVERYWHERE(six_indices_visit_each_point_once)
{
    const weft_buffer y = zeros(weft_shape(3, 3, 3, 3, 3, 3));
    digits(q, weft_span(1, 3, 0, 3, 1, 2, 0, 2, 1, 3, 0, 3), y);
    const int32_t *const got = contents(y);
    for (int n = 0; n < 729; n++) {
        const int a = n / 243, b = n / 81 % 3, c = n / 27 % 3, d = n / 9 % 3, e = n / 3 % 3;
        const bool visited = a >= 1 && c == 1 && d < 2 && e >= 1;
        CHECK_EQ(got[n],
                 visited ? a * 100000 + b * 10000 + c * 1000 + d * 100 + e * 10 + n % 3 : 0);
    }
}

TEST_EVERYWHERE(any_dimension_may_be_the_long_one)
{
    const weft_box shapes[] = {weft_shape(70001, 2, 3), weft_shape(2, 70001, 3),
                               weft_shape(3, 2, 70001), weft_shape(600001, 1, 1),
                               weft_shape(1, 1, 1),     weft_shape(33, 65, 129)};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const weft_buffer y = zeros(shapes[k]);
        count_3d(q, shapes[k], y);
        CHECK_ALL(y, 1);
    }
}

TEST_EVERYWHERE(indices_may_be_negative_or_huge)
{
    const weft_buffer y = weft_buffer_create(ctx, "y", WEFT_TYPE(int64_t), weft_shape(3));
    const int64_t firsts[] = {-1, -(INT64_C(1) << 40), INT32_MAX, INT64_C(1) << 60};
    for (size_t k = 0; k < COUNT_OF(firsts); k++) {
        int64_t got[3] = {0};
        store_index(q, weft_span(firsts[k], firsts[k] + 3), firsts[k], y);
        CHECK_OK(weft_get(y, got));
        CHECK_EQ(got[0], firsts[k]);
        CHECK_EQ(got[2], firsts[k] + 2);
    }
}

TEST_EVERYWHERE(an_empty_range_runs_nothing_wherever_it_lies)
{
    const weft_buffer y = zeros(weft_shape(2, 2, 2));
    CHECK_OK(weft_event_wait(count_3d(q, weft_shape(2, 0, 2), y)));
    CHECK_OK(weft_event_wait(count_3d(q, weft_span(0, 2, 2, 1, 0, 2), y)));
    CHECK_OK(weft_event_wait(count_3d(q, weft_span(50, 60, 0, 2, 9, -9), y)));
    CHECK_ALL(y, 0);
}
