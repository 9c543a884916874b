/* Derivatives through sections, compactions, counted launches, and patterns with own functions. */
#include "steps.h"

/* clang-format off */
#define EITHER(a, b) ((a) + (b) - (a) * (b))
#define NEARER(a, b) (fabs(a) < fabs(b))
WEFT_COMBINER(either, double, 0, EITHER)
WEFT_COMPARISON(by_size, double, NEARER)

WEFT_KERNEL(mark, (i), (WEFT_IN(double, x, i), WEFT_OUT(int32_t, flags, i)), { flags[i] = x[i] > 0; })
WEFT_KERNEL(round_off, (i), (WEFT_IN(double, x, i), WEFT_OUT(weft_half, h, i)), { h[i] = weft_float_to_half((float)x[i]); })
WEFT_KERNEL(weigh, (i), (WEFT_IN(weft_half, h, i), WEFT_INOUT(double, y, i)), { y[i] *= weft_half_to_float(h[i]); })
WEFT_KERNEL(shake, (i), (WEFT_INOUT(double, x, i)),
{
    weft_random generator = weft_random_start(1, (uint64_t)i);
    x[i] *= weft_random_normal(&generator) + x[i] * weft_random_uniform(&generator);
})
WEFT_TEAM_KERNEL(cumulate, (t), (WEFT_IN(double, x, WEFT_ALL, WEFT_ALL), WEFT_OUT(double, y, WEFT_ALL, WEFT_ALL)),
{
    WEFT_WARP_FOR(r, 0, WEFT_EXTENT(x, 0)) {
        WEFT_LANE_SUM(double, sum, j, 0, WEFT_EXTENT(x, 1), x[r][j] * x[r][j]);
        WEFT_LANE_INCLUSIVE_SUM(double, total, j, 0, WEFT_EXTENT(x, 1), x[r][j] * sum, y[r][j]);
    }
})
/* clang-format on */

TEST_EVERYWHERE(derivatives_pass_through_rows_columns_and_reshaped_slices)
{
    new_subject();
    const weft_buffer a = in_and_out(matrix(4, 4)), x = input(doubles(4)), sum = output(doubles(1));
    const weft_buffer flat = weft_reshape(a, weft_shape(16));
    CHECK_DERIVATIVES(RECORD({
        mix(weft_select(a, 1, 1), x, weft_select(a, 1, 3));
        bend(part(flat, 3, 9));
        weft_copy(q, weft_select(a, 0, 0), weft_select(a, 0, 2));
        misfit(flat, flat, sum);
        fill_with(weft_stride(flat, 0, 5), 2);
        misfit(weft_select(a, 1, 1), x, sum);
    }));
}

TEST_EVERYWHERE(derivatives_follow_the_elements_of_a_compaction)
{
    new_subject();
    const weft_buffer x = input(doubles(20)), kept = in_and_out(doubles(20)),
                      parted = output(doubles(20));
    const weft_buffer flags = integers_below(20, 2), count = integers_below(1, 1);
    CHECK_DERIVATIVES(RECORD({
        mark(q, weft_shape(20), x, flags);
        weft_compact(q, kept, count, x, flags);
        bend_kernel(weft_up_to(q, count), weft_shape(20), 0.3, kept);
        weft_partition(weft_up_to(q, count), parted, count, kept, flags);
    }));
}

TEST_EVERYWHERE(scans_segments_and_sorts_with_own_functions_have_derivatives)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(70)), y = output(doubles(70)),
                      sums = output(doubles(2));
    const weft_buffer heads = integers_below(70, 2), offsets = HOLDING(int32_t, 1, 4, 70);
    CHECK_DERIVATIVES(RECORD(weft_segmented_exclusive_scan_with(q, y, x, heads, &either)));
    CHECK_DERIVATIVES(RECORD(weft_segmented_reduce(q, sums, x, offsets, WEFT_ADD)));
    CHECK_DERIVATIVES(RECORD(weft_sort_with(q, x, &by_size)));
}

TEST_EVERYWHERE(lanes_and_random_draws_have_derivatives)
{
    new_subject();
    const weft_buffer x = input(matrix(3, 5)), y = output(matrix(3, 5)), z = in_and_out(doubles(9));
    CHECK_DERIVATIVES(RECORD({
        cumulate(q, weft_shape(1), x, y);
        shake(q, weft_shape(9), z);
    }));
}

TEST(halves_may_be_constants_but_no_derivative_passes_through_them)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(3)),
                      h = HOLDING(weft_half, {0x3c00}, {0x4100}, {0xb800});
    CHECK_GRADIENT(RECORD(weigh(q, weft_shape(3), h, x)), 1, 2.5, -0.5);
    CHECK(!adjoint_of(RECORD({
        round_off(q, weft_shape(3), x, h);
        weigh(q, weft_shape(3), h, x);
    })));
    CHECK_ERROR_SAYS("16-bit numbers");
}

TEST(a_dual_is_a_box)
{
    new_subject();
    const weft_buffer row = in_and_out(weft_select(matrix(2, 2), 0, 1));
    CHECK(!tangent_of(RECORD(bend(row))));
    CHECK_ERROR_SAYS("name a box");
}
