/* Helpers that take a kernel's arrays. array-helpers-in-cxx.cc has the same cases. */
#include <assert.h>

#include "../../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    static inline int32_t clamped(WEFT_ARRAY(const int32_t, u, 2), int64_t i, int64_t j)
    {
        const int64_t rows = WEFT_EXTENT(u, 0), columns = WEFT_EXTENT(u, 1);
        return u[i < 0 ? 0 : i < rows ? i : rows - 1][j < 0 ? 0 : j < columns ? j : columns - 1];
    }

    static inline void laplacian(WEFT_ARRAY(int32_t, to, 2), WEFT_ARRAY(const int32_t, u, 2), int64_t i, int64_t j)
    {
        to[i][j] = clamped(WEFT_PASS(u), i - 1, j) + clamped(WEFT_PASS(u), i + 1, j) - 4 * u[i][j] +
                   clamped(WEFT_PASS(u), i, j - 1) + clamped(WEFT_PASS(u), i, j + 1);
    }

    static inline int32_t of_1(WEFT_ARRAY(const int32_t, u, 1), int64_t k) { return u[k]; }
    static inline int32_t of_3(WEFT_ARRAY(const int32_t, u, 3), int64_t k) { return u[k][1][2]; }
    static inline int32_t of_4(WEFT_ARRAY(const int32_t, u, 4), int64_t k) { return u[1][k][0][2]; }
    static inline int32_t of_5(WEFT_ARRAY(const int32_t, u, 5), int64_t k) { return u[1][0][k][1][2]; }
    static inline int32_t of_6(WEFT_ARRAY(const int32_t, u, 6), int64_t k) { return u[0][1][0][1][k][WEFT_EXTENT(u, 5) - 1]; }
)

WEFT_KERNEL(smooth, (i, j), (WEFT_IN(int32_t, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1)), WEFT_OUT(int32_t, v, i, j)),
{
    laplacian(WEFT_PASS(v), WEFT_PASS(u), i, j);
})

/* The assertion makes the CPU run generated code. */
WEFT_KERNEL(of_each_rank, (i),
            (WEFT_IN(int32_t, a, i), WEFT_IN(int32_t, b, i), WEFT_IN(int32_t, c, i, 1, 2),
             WEFT_IN(int32_t, d, 1, i, 0, 2), WEFT_IN(int32_t, e, 1, 0, i, 1, WEFT_ALL),
             WEFT_IN(int32_t, f, 0, 1, 0, 1, i, WEFT_ALL), WEFT_OUT(int32_t, got, i, WEFT_SPAN(0, 5))),
{
    assert(i < 2);
    got[i][0] = of_1(WEFT_PASS(a), i) + of_1(WEFT_PASS(b), i);
    got[i][1] = of_3(WEFT_PASS(c), i);
    got[i][2] = of_4(WEFT_PASS(d), i);
    got[i][3] = of_5(WEFT_PASS(e), i);
    got[i][4] = of_6(WEFT_PASS(f), i);
})

WEFT_TEAM_KERNEL(smooth_a_tile, (t),
                 (WEFT_IN(int32_t, u, WEFT_ALL, WEFT_ALL), WEFT_INOUT(int32_t, v, WEFT_ALL, WEFT_ALL),
                  WEFT_SCRATCH(int32_t, tile, 3, WEFT_EXTENT(u, 1))),
{
    WEFT_TEAM_FOR_2D(i, 0, 3, j, 0, WEFT_EXTENT(u, 1))
        tile[i][j] = u[i][j];
    WEFT_TEAM_FOR_2D(i, 0, 3, j, 0, WEFT_EXTENT(u, 1))
        laplacian(WEFT_PASS(v), WEFT_PASS(tile), i, j);
})
/* clang-format on */

/* Of the first three columns of a ramp of 3 by 5. */
static const int32_t smoothed[] = {6, 5, 4, 1, 0, -1, -4, -5, -6};

static weft_buffer stored_in_order(weft_buffer buffer, const int32_t *order)
{
    CHECK_OK(weft_buffer_set_layout(buffer, NULL, order));
    return buffer;
}

TEST_EVERYWHERE(a_helper_indexes_a_slice_in_any_layout)
{
    static const int32_t orders[2][2] = {{0, 1}, {1, 0}};
    for (int k = 0; k < 2; k++) {
        const weft_buffer u = stored_in_order(ramp(weft_shape(3, 5)), orders[k]);
        const weft_buffer v = stored_in_order(zeros(weft_shape(3, 3)), orders[1 - k]);
        smooth(q, weft_shape(3, 3), weft_slice(u, weft_shape(3, 3)), v);
        CHECK_ARRAY(v, smoothed, 9);
    }
}

TEST_EVERYWHERE(a_helper_takes_an_array_of_any_rank)
{
    static const int32_t order_of_4[] = {3, 1, 0, 2};
    static const int32_t order_of_6[] = {5, 4, 3, 2, 1, 0};
    static const int32_t wanted[] = {5, 5, 14, 29, 65, 7, 11, 20, 35, 68};
    const weft_buffer got = zeros(weft_shape(2, 5));
    of_each_rank(q, weft_shape(2), ramp(weft_shape(2)), part(ramp(weft_shape(7)), 5, 7),
                 ramp(weft_shape(2, 2, 3)),
                 stored_in_order(ramp(weft_shape(2, 2, 2, 3)), order_of_4),
                 ramp(weft_shape(2, 2, 2, 2, 3)),
                 stored_in_order(ramp(weft_shape(2, 2, 3, 2, 3, 3)), order_of_6), got);
    CHECK_ARRAY(got, wanted, 10);
}

TEST_EVERYWHERE(a_helper_takes_scratch_memory)
{
    const weft_buffer v = zeros(weft_shape(3, 3));
    smooth_a_tile(q, weft_shape(1), weft_slice(ramp(weft_shape(3, 5)), weft_shape(3, 3)), v);
    CHECK_ARRAY(v, smoothed, 9);
}
