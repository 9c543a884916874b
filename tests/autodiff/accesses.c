/* Derivatives of gathers, scatters, sums into arrays, updates in place, and aliased arguments. */
#include "compare.h"

enum { N = 23, BINS = 5 };

/* clang-format off */
WEFT_KERNEL(sparse_product, (i), (WEFT_IN(int32_t, column, WEFT_SPAN(3 * i, 3 * i + 3)), WEFT_IN(double, a, WEFT_ALL),
                                  WEFT_IN(double, x, WEFT_ALL), WEFT_OUT(double, y, i)),
{
    double sum = 0;
    for (int64_t k = 3 * i; k < 3 * i + 3; k++)
        sum += a[k] * x[column[k]];
    y[i] = sum * x[0];
})

WEFT_KERNEL(scatter, (i), (WEFT_IN(int32_t, to, i), WEFT_IN(double, x, i), WEFT_OUT(double, y, WEFT_ALL)),
{
    y[to[i]] = x[i] * x[i];
})

WEFT_KERNEL(deposit, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, cells, WEFT_ALL), WEFT_INOUT(double, other, WEFT_ALL)),
{
    const double at = 2 + 2 * x[i];
    const int64_t cell = (int64_t)at;
    cells[cell] += (double)cell + 1 - at;
    cells[cell + 1] -= (at - (double)cell) * x[i];
    WEFT_ATOMIC_ADD(other[i % 5], sin(x[i]));
})

WEFT_KERNEL(transposed_product, (i, j), (WEFT_IN(double, a, i, j), WEFT_IN(double, x, i), WEFT_INOUT(double, y, j)),
{
    y[j] = y[j] + a[i][j] * x[i];
})

WEFT_KERNEL(sort_into_bins, (i), (WEFT_IN(int32_t, bin, i), WEFT_IN(double, x, i), WEFT_INOUT(int32_t, count, WEFT_ALL),
                                  WEFT_INOUT(double, slots, WEFT_ALL, WEFT_ALL)),
{
    const int32_t slot = count[bin[i]]++;
    slots[bin[i]][slot] = x[i] * x[i] * x[i];
})

WEFT_KERNEL(sum_bins, (b), (WEFT_IN(int32_t, count, b), WEFT_IN(double, slots, b, WEFT_ALL), WEFT_OUT(double, y, b)),
{
    double sum = 0;
    for (int32_t k = 0; k < count[b]; k++)
        sum += sin(slots[b][k]);
    y[b] = sum;
})

WEFT_KERNEL(thomas, (i), (WEFT_IN(double, lower, i, WEFT_ALL), WEFT_INOUT(double, upper, i, WEFT_ALL),
                          WEFT_INOUT(double, x, i, WEFT_ALL)),
{
    const int64_t n = WEFT_EXTENT(x, 1);
    upper[i][0] /= 4;
    x[i][0] /= 4;
    for (int64_t j = 1; j < n; j++) {
        const double pivot = 4 - lower[i][j] * upper[i][j - 1];
        upper[i][j] /= pivot;
        x[i][j] = (x[i][j] - lower[i][j] * x[i][j - 1]) / pivot;
    }
    for (int64_t j = n - 2; j >= 0; j--)
        x[i][j] -= upper[i][j] * x[i][j + 1];
})

WEFT_KERNEL(iterate_in_place, (i), (WEFT_IN(int32_t, rounds, i), WEFT_INOUT(double, x, i)),
{
    for (int32_t k = 0; k < rounds[i]; k++)
        x[i] += 0.01 * sin(x[i]);
})

WEFT_KERNEL(iterate_unevenly, (i), (WEFT_INOUT(double, x, i)),
{
    for (int64_t k = 0; k < i % 4; k++)
        x[i] = sin(x[i]);
})

WEFT_KERNEL(iterate_in_some, (i), (WEFT_INOUT(double, x, i)),
{
    if (i % 4 == 1)
        for (int k = 0; k < 3; k++)
            x[i] = sin(x[i]);
})

WEFT_KERNEL(multiply, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    y[i] = a[i] * sin(b[i]);
})

WEFT_KERNEL(write_then_read, (i), (WEFT_IN(double, a, i), WEFT_INOUT(double, y, i)),
{
    y[i] = a[i] * y[i] + 1;
    y[i] *= a[i];
})

WEFT_KERNEL(resample, (i), (WEFT_VALUE(int64_t, n), WEFT_IN(double, coarse, i / 2), WEFT_IN(double, back, n - 1 - i),
                            WEFT_OUT(double, y, 2 * i + 1)),
{
    y[2 * i + 1] = coarse[i / 2] * back[n - 1 - i];
})
/* clang-format on */

TEST_EVERYWHERE(a_gather_may_read_an_element_many_times)
{
    new_subject();
    const weft_buffer column = integers_below(3 * N, 7), a = input(doubles(3 * N));
    const weft_buffer x = input(doubles(9)), y = output(doubles(N));
    CHECK_DERIVATIVES(RECORD(sparse_product(q, weft_shape(N), column, a, x, y)));
}

TEST_EVERYWHERE(a_scatter_replaces_only_the_elements_that_it_hits)
{
    new_subject();
    const weft_buffer to = HOLDING(int32_t, 6, 0, 3, 2);
    const weft_buffer x = input(doubles(4)), y = in_and_out(doubles(8));
    CHECK_DERIVATIVES(RECORD(scatter(q, weft_shape(4), to, x, y)));
}

TEST_EVERYWHERE(iterations_may_add_to_the_same_element)
{
    new_subject();
    const weft_buffer x = input(doubles(N));
    const weft_buffer cells = in_and_out(doubles(BINS)), other = in_and_out(doubles(BINS));
    CHECK_DERIVATIVES(RECORD(deposit(q, weft_shape(N), x, cells, other)));
}

TEST_EVERYWHERE(a_sum_along_a_dimension_has_derivatives)
{
    new_subject();
    const weft_buffer a = input(matrix(N, BINS)), x = input(doubles(N));
    const weft_buffer y = in_and_out(doubles(BINS));
    CHECK_DERIVATIVES(RECORD(transposed_product(q, weft_shape(N, BINS), a, x, y)));
}

/* The order in a bin differs from run to run, so the slots are a temporary. */
TEST_EVERYWHERE(the_adjoint_finds_the_slot_that_a_counter_gave)
{
    new_subject();
    const weft_buffer bin = integers_below(N, BINS), count = integers_below(BINS, 1);
    const weft_buffer x = input(doubles(N)), y = output(doubles(BINS));
    weft_record_begin(q);
    const weft_buffer slots =
        weft_buffer_create(ctx, "slots", WEFT_TYPE(double), weft_shape(BINS, N));
    sort_into_bins(q, weft_shape(N), bin, x, count, slots);
    sum_bins(q, weft_shape(BINS), count, slots, y);
    CHECK_OK(weft_buffer_release(slots));
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(a_sweep_along_a_row_reads_what_it_wrote)
{
    static const int64_t lengths[] = {1, 7, 300};
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        new_subject();
        const weft_buffer lower = input(matrix(3, lengths[k]));
        const weft_buffer upper = in_and_out(matrix(3, lengths[k]));
        const weft_buffer x = in_and_out(matrix(3, lengths[k]));
        CHECK_DERIVATIVES(RECORD(thomas(q, weft_shape(3), lower, upper, x)));
    }
}

TEST_EVERYWHERE(a_loop_may_update_an_element_for_256_rounds)
{
    new_subject();
    const weft_buffer rounds = HOLDING(int32_t, 0, 1, 17, 256), x = in_and_out(doubles(4));
    CHECK_DERIVATIVES(RECORD(iterate_in_place(q, weft_shape(4), rounds, x)));
}

/* The loop has no rounds at either end of the range, nor in its middle. */
TEST_EVERYWHERE(a_loop_in_place_may_have_a_count_that_is_not_affine)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(9));
    CHECK_DERIVATIVES(RECORD(iterate_unevenly(q, weft_shape(9), x)));
}

TEST_EVERYWHERE(a_loop_in_place_may_run_for_only_some_indices)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(9));
    CHECK_DERIVATIVES(RECORD(iterate_in_some(q, weft_shape(9), x)));
}

TEST_EVERYWHERE(an_adjoint_fails_if_a_loop_in_place_outgrows_its_room)
{
    new_subject();
    const weft_buffer rounds = HOLDING(int32_t, 0, 1, 5000, 2), x = in_and_out(doubles(4));
    weft_graph *const adjoint = adjoint_of(RECORD(iterate_in_place(q, weft_shape(4), rounds, x)));
    if (!CHECK(adjoint != NULL))
        return;
    weft_replay(q, adjoint);
    CHECK(weft_wait(q) != WEFT_OK);
    CHECK_ERROR_SAYS("iterate_in_place");
}

TEST_EVERYWHERE(one_buffer_may_be_read_twice)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), y = output(doubles(N));
    CHECK_DERIVATIVES(RECORD(multiply(q, weft_shape(N), x, x, y)));
}

TEST_EVERYWHERE(slices_that_are_read_may_overlap)
{
    new_subject();
    const weft_buffer x = input(doubles(N + 2)), y = output(doubles(N));
    CHECK_DERIVATIVES(RECORD(multiply(q, weft_shape(N), part(x, 0, N), part(x, 2, N + 2), y)));
}

TEST_EVERYWHERE(one_buffer_may_be_read_and_written)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(multiply(q, weft_shape(N), x, y, y)));
    CHECK_DERIVATIVES(RECORD(multiply(q, weft_shape(N), x, x, x)));
}

TEST_EVERYWHERE(a_write_is_seen_through_another_parameter)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(write_then_read(q, weft_shape(N), x, x)));
}

TEST_EVERYWHERE(subscripts_may_be_divided_reversed_and_strided)
{
    new_subject();
    const weft_buffer coarse = input(doubles(N)), back = input(doubles(N));
    const weft_buffer y = in_and_out(doubles(2 * N));
    CHECK_DERIVATIVES(RECORD(resample(q, weft_span(3, N - 1), N, coarse, back, y)));
}
