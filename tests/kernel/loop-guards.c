/* Guards that are moved out of a loop fail for the same data as guards inside it. */
#include "guards.h"

#define ROWS                                                                                       \
    (WEFT_IN(int32_t, ends, i, WEFT_ALL), WEFT_IN(int32_t, at, WEFT_ALL),                          \
     WEFT_IN(int32_t, x, WEFT_ALL), WEFT_OUT(int32_t, y, i))

/* clang-format off */
WEFT_KERNEL(rows, (i), ROWS,
{
    int32_t sum = 0;
    for (int32_t k = ends[i][0]; k < ends[i][1]; k++)
        sum += x[at[k]];
    y[i] = sum;
})

WEFT_KERNEL(closed_rows, (i), ROWS,
{
    int32_t sum = 0;
    for (int64_t k = ends[i][0]; k <= ends[i][1]; k++)
        sum += at[k] + x[2 * k + 1];
    y[i] = sum;
})

WEFT_KERNEL(skipping, (i), ROWS,
{
    int32_t sum = 0;
    for (int32_t k = ends[i][0]; k < ends[i][1]; k++) {
        if (at[k] < 0)
            continue;
        sum += x[at[k]];
    }
    y[i] = sum;
})

WEFT_KERNEL(stopping, (i), ROWS,
{
    int32_t sum = 0;
    for (int32_t k = ends[i][0]; k < ends[i][1]; k++) {
        if (at[k] < 0)
            break;
        sum += x[at[k]];
    }
    y[i] = sum;
})

WEFT_KERNEL(choosing, (i), ROWS,
{
    int32_t sum = 0;
    for (int32_t k = ends[i][0]; k < ends[i][1]; k++)
        sum += k < WEFT_EXTENT(at, 0) && at[k] >= 0 ? x[at[k]] : 100;
    y[i] = sum;
})
/* clang-format on */

enum { COUNT = 10 };

static weft_buffer y;

/* Runs one row, in which x[k] is k. */
#define ROW(kernel, first, end, at)                                                                \
    kernel(q, weft_shape(1), ends_of(first, end), at, ramp(weft_shape(COUNT)),                     \
           y = zeros(weft_shape(1)))

static weft_buffer ends_of(int32_t first, int32_t end)
{
    int32_t *const ends = ramp_memory(2);
    ends[0] = first;
    ends[1] = end;
    return wrap(ends, weft_shape(1, 2));
}

TEST_EVERYWHERE(a_row_may_reach_both_ends_and_no_further)
{
    const weft_buffer at = ramp(weft_shape(COUNT));
    ROW(rows, 0, COUNT, at);
    CHECK_INTS(y, 45);
    CHECK_FAULT(ROW(rows, 0, COUNT + 1, at), "reads at[10]");
    CHECK_FAULT(ROW(rows, -1, 3, at), "reads at[-1]");
    ROW(closed_rows, 0, 4, at);
    CHECK_INTS(y, 10 + 25);
    CHECK_FAULT(ROW(closed_rows, 0, 5, at), "reads x[11]");
}

TEST_EVERYWHERE(an_empty_row_may_lie_anywhere)
{
    const weft_buffer at = ramp(weft_shape(COUNT));
    ROW(rows, 500, 500, at);
    CHECK_INTS(y, 0);
    ROW(rows, -3, INT32_MIN, at);
    CHECK_INTS(y, 0);
    ROW(closed_rows, 500, 499, at);
    CHECK_INTS(y, 0);
}

TEST_EVERYWHERE(a_stray_index_is_found_in_any_round)
{
    for (int32_t round = 0; round < 5; round++) {
        CHECK_FAULT(ROW(rows, 0, 5, indices_with(COUNT, round, COUNT)), "reads x[10]");
        CHECK_FAULT(ROW(rows, 0, 5, indices_with(COUNT, round, -7)), "reads x[-7]");
    }
    ROW(rows, 0, 5, indices_with(COUNT, 5, COUNT));
    CHECK_INTS(y, 10);
}

TEST_EVERYWHERE(an_access_that_a_round_leaves_out_is_not_checked)
{
    const weft_buffer at = indices_with(COUNT, 3, -1);
    ROW(skipping, 0, COUNT, at);
    CHECK_INTS(y, 42);
    ROW(stopping, 0, 1000, at);
    CHECK_INTS(y, 3);
    ROW(choosing, 0, COUNT + 2, at);
    CHECK_INTS(y, 342);
    CHECK_FAULT(ROW(skipping, 0, COUNT + 1, at), "reads at[10]");
    CHECK_FAULT(ROW(stopping, 4, 1000, at), "reads at[10]");
}
