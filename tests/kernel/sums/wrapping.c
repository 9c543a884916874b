/* Indices that wrap round, are clamped or are tested for a boundary, in ranges that are long enough
 * to get a loop for their interior, which leaves the wrapping out. */
#include "../../support/numbers.h"

/* clang-format off */
WEFT_COMMON(
static inline int64_t by_remainder(int64_t x, int64_t n) { return (x % n + n) % n; }
static inline int by_mask(int x, int n) { return x & (n - 1); }
static inline int64_t by_clamp(int64_t x, int64_t n) { return x < 0 ? 0 : x >= n ? n - 1 : x; }
static inline int64_t by_branches(int64_t x, int64_t n)
{
    if (x < 0)
        x += n;
    else if (x > n - 1)
        x -= n;
    return x;
}
)

#define DEFINE_SMOOTHER(name, wrapped)                                                             \
    WEFT_KERNEL(name, (i, j),                                                                      \
                (WEFT_VALUE(int, reach), WEFT_IN(int32_t, u, WEFT_ALL, WEFT_ALL),                  \
                 WEFT_OUT(int32_t, v, i, j), WEFT_SUM(int64_t, total)),                            \
    {                                                                                              \
        int32_t sum = 0;                                                                           \
        for (int a = -1; a <= 1; a++)                                                              \
            for (int b = -1; b <= 1; b++)                                                          \
                sum += (3 * a + b + 5) * u[wrapped(i + a, WEFT_EXTENT(u, 0))]                      \
                                          [wrapped(j + b * reach, WEFT_EXTENT(u, 1))];             \
        v[i][j] = sum;                                                                             \
        *total += sum;                                                                             \
    })

DEFINE_SMOOTHER(smooth_by_remainder, by_remainder)
DEFINE_SMOOTHER(smooth_by_branches, by_branches)
DEFINE_SMOOTHER(smooth_by_mask, by_mask)
DEFINE_SMOOTHER(smooth_by_clamp, by_clamp)

WEFT_KERNEL(rotate, (i), (WEFT_VALUE(uint32_t, by), WEFT_IN(int32_t, u, WEFT_ALL), WEFT_OUT(int32_t, v, i)),
{
    v[i] = u[((uint32_t)i + by) % (uint32_t)WEFT_EXTENT(u, 0)];
})

WEFT_KERNEL(add_rotated, (i), (WEFT_IN(int32_t, u, WEFT_ALL), WEFT_INOUT(int32_t, v, i)),
{
    v[i] += u[(i + 1) % WEFT_EXTENT(u, 0)];
})

WEFT_KERNEL(walled, (i, j), (WEFT_VALUE(int, wall), WEFT_IN(int32_t, u, WEFT_ALL, WEFT_ALL),
                             WEFT_OUT(int32_t, v, i, j)),
{
    const int64_t rows = WEFT_EXTENT(u, 0), columns = WEFT_EXTENT(u, 1);
    if (i == 0 || i == rows - 1)
        return;
    v[i][j] = (j < wall ? 7 : u[i - 1][j - 1]) + (j + 2 >= columns ? u[i][j] : u[i + 1][j + 2]);
    if (i == j)
        v[i][j] = -1;
})
/* clang-format on */

typedef weft_event smoother(weft_queue *, weft_box, int, weft_buffer, weft_buffer, weft_buffer);

static int64_t source_of(int64_t x, int64_t n, bool clamps)
{
    while (x < 0)
        x = clamps ? 0 : x + n;
    while (x >= n)
        x = clamps ? n - 1 : x - n;
    return x;
}

static void check_smoother(smoother *smooth, int64_t rows, int64_t columns, int reach)
{
    const weft_box shape = weft_shape(rows, columns);
    const weft_buffer v = zeros(shape);
    const weft_buffer total = HOLDING(int64_t, 0);
    smooth(q, shape, reach, ramp(shape), v, total);
    int32_t *const wanted = scratch((size_t)(rows * columns) * sizeof *wanted);
    const bool clamps = smooth == smooth_by_clamp;
    int64_t sum = 0;
    for (int64_t n = 0; n < rows * columns; sum += wanted[n++])
        for (int k = 0; k < 9; k++)
            wanted[n] +=
                (k + 1) *
                (int32_t)(source_of(n / columns + k / 3 - 1, rows, clamps) * columns +
                          source_of(n % columns + (int64_t)(k % 3 - 1) * reach, columns, clamps));
    CHECK_ARRAY(v, wanted, rows * columns);
    CHECK_HOLDS(total, int64_t, sum);
}

static void check_smoothers(void)
{
    static smoother *const all[] = {smooth_by_remainder, smooth_by_branches, smooth_by_mask,
                                    smooth_by_clamp};
    for (size_t k = 0; k < COUNT_OF(all); k++) {
        check_smoother(all[k], 64, 256, 1);
        check_smoother(all[k], 64, 256, 5);
        check_smoother(all[k], 4, 8, 3);
    }
    check_smoother(smooth_by_remainder, 131, 67, 2);
}

TEST_EVERYWHERE(each_spelling_of_a_wrap_is_right_at_the_edges_and_inside)
{
    reopen("threads=3");
    check_smoothers();
}

TEST_EVERYWHERE(wraps_are_right_when_the_launch_is_cut)
{
    reopen("threads=3,chunk=16K");
    check_smoothers();
}

TEST_EVERYWHERE(a_rotation_is_right_however_many_turns_it_makes)
{
    enum { COUNT = 10007 };
    static const uint32_t amounts[] = {
        0, 1, COUNT - 1, COUNT + 2, 2 * COUNT, 2 * COUNT + 1, 7 * COUNT + 3, UINT32_MAX};
    const weft_buffer u = ramp(weft_shape(COUNT));
    const weft_buffer v = zeros(weft_shape(COUNT));
    int32_t *const wanted = scratch(COUNT * sizeof *wanted);
    for (size_t k = 0; k < COUNT_OF(amounts); k++) {
        rotate(q, weft_shape(COUNT), amounts[k], u, v);
        for (uint32_t i = 0; i < COUNT; i++)
            wanted[i] = (int32_t)((i + amounts[k]) % COUNT);
        CHECK_ARRAY(v, wanted, COUNT);
    }
}

static void check_walls(int32_t rows, int32_t columns, int wall)
{
    const weft_box shape = weft_shape(rows, columns);
    const weft_buffer v = ramp(shape);
    walled(q, shape, wall, ramp(shape), v);
    int32_t *const wanted = ramp_memory((int64_t)rows * columns);
    for (int32_t n = columns; n < (rows - 1) * columns; n++) {
        const int32_t j = n % columns;
        const int32_t sum =
            (j < wall ? 7 : n - columns - 1) + (j < columns - 2 ? n + columns + 2 : n);
        wanted[n] = n / columns == j ? -1 : sum;
    }
    CHECK_ARRAY(v, wanted, (int64_t)rows * columns);
}

TEST_EVERYWHERE(tests_for_a_boundary_are_right_at_the_edges_and_inside)
{
    reopen("threads=3");
    check_walls(5, 7, 1);
    check_walls(520, 509, 1);
    check_walls(520, 509, 6);
    check_walls(520, 509, 200);
    check_walls(520, 509, 509);
}

TEST_EVERYWHERE(an_update_in_the_interior_is_made_once)
{
    enum { COUNT = 10007 };
    const weft_buffer v = ramp(weft_shape(COUNT));
    add_rotated(q, weft_shape(COUNT), ramp(weft_shape(COUNT)), v);
    int32_t *const wanted = ramp_memory(COUNT);
    for (int32_t i = 0; i < COUNT; i++)
        wanted[i] += (i + 1) % COUNT;
    CHECK_ARRAY(v, wanted, COUNT);
}
