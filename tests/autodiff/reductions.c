/* Derivatives of reductions, and of team kernels. */
#include "compare.h"

enum { N = 37 };

/* clang-format off */
WEFT_KERNEL(sum_and_product, (i), (WEFT_IN(double, x, i), WEFT_SUM(double, sum), WEFT_PRODUCT(double, product),
                                   WEFT_SUM(int32_t, positives)),
{
    *sum += x[i] * x[i];
    if (x[i] > 0) {
        *sum += x[i];
        *positives += 1;
    }
    *product *= x[i];
})

WEFT_KERNEL(extremes, (i), (WEFT_IN(double, x, i), WEFT_MIN(double, least), WEFT_MAX(double, most)),
{
    if (2 * x[i] < *least)
        *least = 2 * x[i];
    *most = fmax(*most, 3 * x[i]);
})

WEFT_KERNEL(find_peak, (i, j), (WEFT_IN(double, x, i, j), WEFT_MAX_AT(double, peak)),
{
    const double height = x[i][j] * x[i][j];
    if (height > peak->value) {
        peak->value = height;
        peak->index = i * WEFT_EXTENT(x, 1) + j;
    }
})

WEFT_COMMON(
    typedef struct { double weight, mean; } average;

    static inline average no_average(void) { return (average){0, 0}; }

    static inline average merge(average a, average b)
    {
        const double weight = a.weight + b.weight;
        return weight > 0 ? (average){weight, (a.weight * a.mean + b.weight * b.mean) / weight} : a;
    }

    static inline double either(double a, double b) { return a + b - a * b; }
)

WEFT_KERNEL(combine, (i), (WEFT_IN(double, x, i), WEFT_REDUCE(average, mean, no_average(), merge),
                           WEFT_REDUCE(double, chance, 0, either)),
{
    const average own = {1 + x[i] * x[i], sin(x[i])};
    *mean = merge(*mean, own);
    *chance = either(*chance, x[i] / 8);
})

WEFT_KERNEL(divide, (i), (WEFT_IN(double, by, 0), WEFT_INOUT(double, x, i)), { x[i] /= by[0]; })

WEFT_TEAM_KERNEL(normalise, (i), (WEFT_INOUT(double, x, i, WEFT_ALL), WEFT_SUM(double, total),
                                  WEFT_SCRATCH(double, row, WEFT_EXTENT(x, 1))),
{
    const int64_t n = WEFT_EXTENT(x, 1);
    WEFT_TEAM_MAX(double, most, j, 0, n, x[i][j]);
    WEFT_TEAM_FOR(j, 0, n)
        row[j] = exp(x[i][j] - most);
    WEFT_TEAM_SUM(double, sum, j, 0, n, row[j]);
    WEFT_TEAM_FOR(j, 0, n)
        x[i][j] = row[n - 1 - j] / sum;
    WEFT_TEAM_SINGLE
        *total += sum * most;
})

/* The tiles are overwritten in each round, so the adjoint needs their old contents. */
WEFT_TEAM_KERNEL(tiled_product, (bi, bj),
                 (WEFT_IN(double, a, WEFT_SPAN(2 * bi, 2 * bi + 2), WEFT_ALL),
                  WEFT_IN(double, b, WEFT_ALL, WEFT_SPAN(2 * bj, 2 * bj + 2)),
                  WEFT_INOUT(double, c, WEFT_SPAN(2 * bi, 2 * bi + 2), WEFT_SPAN(2 * bj, 2 * bj + 2)),
                  WEFT_SCRATCH(double, left, 2, 2), WEFT_SCRATCH(double, right, 2, 2)),
{
    for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k += 2) {
        WEFT_TEAM_FOR_2D(i, 0, 2, j, 0, 2) {
            left[i][j] = a[2 * bi + i][k + j];
            right[i][j] = b[k + i][2 * bj + j];
        }
        WEFT_TEAM_FOR_2D(i, 0, 2, j, 0, 2)
            c[2 * bi + i][2 * bj + j] += left[i][0] * right[0][j] + left[i][1] * right[1][j];
    }
})
/* clang-format on */

/* The result is an input too, and must have no effect, since a reduction overwrites it. */
static weft_graph *record_sum_and_product(weft_buffer x, weft_box range)
{
    const weft_buffer sum = in_and_out(doubles(1)), product = output(doubles(1));
    const weft_buffer positives = integers_below(1, 9);
    return RECORD(sum_and_product(q, range, x, sum, product, positives));
}

TEST_EVERYWHERE(sums_and_products_have_derivatives)
{
    new_subject();
    const weft_buffer x = input(doubles_in(weft_shape(N), 0.6, 1.5));
    CHECK_DERIVATIVES(record_sum_and_product(x, weft_shape(N)));
}

TEST_EVERYWHERE(a_product_may_have_zeros_among_its_factors)
{
    new_subject();
    CHECK_GRADIENT(record_sum_and_product(input(DOUBLES(-2, 0, -3)), weft_shape(3)), -4, 6, -6, 0);
    new_subject();
    CHECK_GRADIENT(record_sum_and_product(input(DOUBLES(0, -2, 0)), weft_shape(3)), 0, -4, 0, 0);
}

TEST_EVERYWHERE(a_reduction_over_nothing_is_a_constant)
{
    new_subject();
    CHECK_GRADIENT(record_sum_and_product(input(doubles(2)), weft_shape(0)), 0, 0, 0);
}

TEST_EVERYWHERE(a_later_kernel_may_use_a_sum)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), sum = doubles(1), product = doubles(1);
    const weft_buffer positives = integers_below(1, 9);
    weft_record_begin(q);
    for (int round = 0; round < 2; round++) {
        sum_and_product(q, weft_shape(N), x, sum, product, positives);
        divide(q, weft_shape(N), sum, x);
    }
    CHECK_DERIVATIVES(end_recording());
}

static weft_graph *record_extremes(weft_buffer x)
{
    const weft_buffer least = output(doubles(1)), most = output(doubles(1));
    return RECORD(extremes(q, weft_buffer_shape(x), x, least, most));
}

TEST_EVERYWHERE(minima_and_maxima_have_derivatives)
{
    new_subject();
    CHECK_DERIVATIVES(record_extremes(input(doubles(N))));
}

TEST_EVERYWHERE(the_first_of_equal_extremes_has_the_derivative)
{
    new_subject();
    CHECK_GRADIENT(record_extremes(input(DOUBLES(2, 5, 1, 5, 1, 5))), 0, 3, 2, 0, 0, 0);
}

TEST_EVERYWHERE(the_first_of_equal_extremes_wins_across_blocks)
{
    enum { LONG = 20000, FIRST = 7001 };
    new_subject();
    const reals values = new_reals(LONG), wanted = new_reals(LONG);
    for (size_t k = FIRST; k < LONG; k++)
        values.at[k] = k % 2 ? 1 : -1;
    wanted.at[FIRST] = 3;
    wanted.at[FIRST + 1] = 2;
    check_derivatives(SITE("ties"), record_extremes(input(doubles_from(values))), &wanted);
}

TEST_EVERYWHERE(a_maximum_with_its_index_has_derivatives)
{
    new_subject();
    const weft_buffer x = input(matrix(5, 7));
    const weft_buffer peak =
        output(elements(WEFT_TYPE(WEFT_AT(double)), "dii", weft_shape(1), 0, 1));
    CHECK_DERIVATIVES(RECORD(find_peak(q, weft_shape(5, 7), x, peak)));
}

TEST_EVERYWHERE(a_reduction_may_have_its_own_combining_function)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), chance = output(doubles(1));
    const weft_buffer mean = output(elements(WEFT_TYPE(average), "dd", weft_shape(1), 0, 1));
    CHECK_DERIVATIVES(RECORD(combine(q, weft_shape(N), x, mean, chance)));
}

TEST_EVERYWHERE(a_team_reduces_and_shares_scratch_memory)
{
    new_subject();
    const weft_buffer x = in_and_out(matrix(3, N)), total = output(doubles(1));
    CHECK_DERIVATIVES(RECORD(normalise(q, weft_shape(3), x, total)));
}

TEST_EVERYWHERE(a_team_reuses_its_scratch_memory)
{
    new_subject();
    const weft_buffer a = input(matrix(4, 6)), b = input(matrix(6, 8));
    const weft_buffer c = in_and_out(matrix(4, 8));
    CHECK_DERIVATIVES(RECORD(tiled_product(q, weft_shape(2, 4), a, b, c)));
}
