/* The header, kernels and tasks from C++17. */
#include <array>
#include <complex>
#include <numeric>

#include "../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { float x, y; } point;
    static inline float norm2(point p) { return p.x * p.x + p.y * p.y; }
)
/* clang-format on */

WEFT_KERNEL(farthest, (i), (WEFT_VALUE(point, shift), WEFT_IN(point, p, i), WEFT_MAX(float, most)),
            {
                const point moved = {p[i].x + shift.x, p[i].y + shift.y};
                if (sqrtf(norm2(moved)) > *most)
                    *most = sqrtf(norm2(moved));
            })

WEFT_KERNEL(c_meanings, (i), (WEFT_VALUE(float, two), WEFT_OUT(int32_t, held, WEFT_SPAN(0, 3))), {
    held[0] = sqrt(two) == sqrt((double)two);
    held[1] = isnan(NAN * two) && isinf(INFINITY * two);
    held[2] = abs(-1.25 * two) == 2;
})

namespace inner {

WEFT_KERNEL(column_sums, (i, j, k),
            (WEFT_IN(int32_t, x, i, WEFT_NEAR(j, 0), k), WEFT_INOUT(int32_t, sums, i, k)),
            { WEFT_ATOMIC_ADD(sums[i][k], x[i][j][k] * (int32_t)WEFT_EXTENT(x, 1)); })

}

TEST_EVERYWHERE(a_kernel_takes_structs_and_reduces)
{
    const std::array<point, 3> values{{{0, 0}, {2, 3}, {1, 1}}};
    const weft_buffer points = weft_buffer_wrap_const(ctx, "points", WEFT_TYPE(point),
                                                      weft_shape(values.size()), &values, nullptr);
    const weft_buffer most = weft_buffer_create(ctx, "most", WEFT_TYPE(float), weft_shape(1));
    float distance = 0;
    farthest(q, weft_shape(values.size()), {1, 1}, points, most);
    CHECK_OK(weft_get(most, &distance));
    CHECK_REAL(distance, 5);
    CHECK_OK(weft_buffer_release(points));
}

TEST_EVERYWHERE(a_kernel_in_a_namespace_subscripts_slices_of_rank_three)
{
    const weft_buffer x = weft_slice(ramp(weft_shape(3, 4, 5)), weft_span(1, 3, 1, 3, 2, 4));
    const weft_buffer sums = zeros(weft_shape(2, 2));
    const int32_t wanted[] = {118, 122, 198, 202};
    inner::column_sums(q, weft_shape(2, 2, 2), x, sums);
    CHECK_ARRAY(sums, wanted, 4);
}

TEST_EVERYWHERE(functions_keep_their_c_meaning)
{
    const weft_buffer held = zeros(weft_shape(3));
    c_meanings(q, weft_shape(1), 2, held);
    CHECK_ALL(held, 1);
}

TEST_EVERYWHERE(a_lambda_is_a_body_with_any_number_of_accesses)
{
    const weft_task count_up{"count_up", [](const weft_frame *frame) {
                                 for (size_t k = 0; k < frame->view_count; k++) {
                                     auto *const x = static_cast<int32_t *>(frame->view[k].ptr);
                                     std::iota(x, x + frame->view[k].extent[0], 0);
                                 }
                                 return 0;
                             }};
    const weft_buffer x = zeros(weft_shape(5)), y = zeros(weft_shape(3));
    CHECK_OK(weft_event_wait(weft_submit(q, &count_up, nullptr, 0)));
    weft_submit(q, &count_up, nullptr, 0, weft_write(x), weft_update(y));
    CHECK_ARRAY(x, ramp_memory(5), 5);
    CHECK_ARRAY(y, ramp_memory(3), 3);
}

TEST_EVERYWHERE(a_policy_is_written_in_braces)
{
    const weft_buffer x = zeros(weft_shape(3));
    CHECK_OK(kernel_add(weft_with(q, {"label", 5}), x, 1).status);
    CHECK_OK(kernel_add(weft_with(q, {}), x, 1).status);
    CHECK_REFUSED(kernel_add(weft_with(q, {nullptr, WEFT_MAX_PRIORITY + 1}), x, 1));
    CHECK_ALL(x, 2);
}

TEST(types_match_those_of_c)
{
    enum class level : int32_t { low };
    const weft_buffer y = zeros(weft_shape(2));
    const auto typed = [](weft_type type) {
        return weft_buffer_create(ctx, "typed", type, weft_shape(2));
    };
    CHECK_OK(kernel_double(q, y, typed(WEFT_TYPE(int))).status);
    CHECK_OK(kernel_double(q, y, typed(WEFT_TYPE(level))).status);
    CHECK_REFUSED(kernel_double(q, y, typed(WEFT_TYPE(unsigned))));
}

/* clang-format off */
WEFT_KERNEL(with_const, (i),
            (WEFT_VALUE(const int32_t, k), WEFT_IN(const int32_t, x, i), WEFT_OUT(int32_t, y, i)),
{
    y[i] = x[i] + k;
})
/* clang-format on */

TEST_EVERYWHERE(inputs_may_be_declared_const)
{
    const weft_buffer y = zeros(weft_shape(3));
    with_const(q, weft_shape(3), 7, zeros(weft_shape(3)), y);
    CHECK_ALL(y, 7);
}

/* clang-format off */
WEFT_TEAM_KERNEL(rotate_rows, (i),
                 (WEFT_INOUT(int32_t, x, i, WEFT_ALL), WEFT_VALUE(int32_t, n), WEFT_SCRATCH(int32_t, row, 2, n),
                  WEFT_MAX_AT(int32_t, best), WEFT_LOGICAL_AND(bool, positive)),
{
    WEFT_TEAM_SUM(int32_t, sum, j, 0, n, x[i][j]);
    WEFT_TEAM_FOR(j, 0, n)
        row[1][j] = x[i][j];
    WEFT_TEAM_FOR(j, 0, n)
        WEFT_ATOMIC_EXCHANGE(x[i][j], row[1][(j + 1) % n]);
    WEFT_TEAM_SINGLE {
        *positive = *positive && sum > 0;
        if (sum > best->value) {
            best->value = sum;
            best->index = i;
        }
    }
})
/* clang-format on */

TEST_EVERYWHERE(teams_and_combiners_work_as_in_c)
{
    const weft_buffer x = ramp(weft_shape(2, 3));
    WEFT_AT(int32_t) best = {0, 0};
    bool positive = false;
    const weft_buffer results[] = {
        weft_buffer_wrap(ctx, "best", WEFT_TYPE(WEFT_AT(int32_t)), weft_shape(1), &best),
        weft_buffer_wrap(ctx, "positive", WEFT_TYPE(bool), weft_shape(1), &positive)};
    rotate_rows(q, weft_shape(2), x, 3, results[0], results[1]);
    const int32_t wanted[] = {1, 2, 0, 4, 5, 3};
    CHECK_ARRAY(x, wanted, 6);
    CHECK_OK(close_context());
    CHECK(positive && best.value == 12 && best.index == 1);
}

/* clang-format off */
WEFT_KERNEL(turn, (i), (WEFT_VALUE(std::complex<double>, by), WEFT_INOUT(std::complex<double>, z, i),
                        WEFT_SUM(std::complex<double>, sum)),
{
    std::complex<double> turned = by * std::conj(z[i]);
    z[i] = turned + std::complex<double>(z[i].imag(), 1);
    *sum += z[i];
})
#define FURTHER(a, b) (norm2(a) > norm2(b))
WEFT_COMPARISON(outwards_first, point, FURTHER)
/* clang-format on */

TEST_EVERYWHERE(buffers_hold_std_complex)
{
    using number = std::complex<double>;
    std::array<number, 2> values{{{1, 2}, {3, -1}}};
    number total;
    const weft_buffer z = weft_buffer_wrap(ctx, "z", WEFT_TYPE(number), weft_shape(2), &values);
    const weft_buffer sum = weft_buffer_wrap(ctx, "sum", WEFT_TYPE(number), weft_shape(1), &total);
    turn(q, weft_shape(2), number(0, 1), z, sum);
    CHECK_OK(weft_buffer_release(z));
    CHECK_OK(weft_buffer_release(sum));
    CHECK(values[0] == number(4, 2) && values[1] == number(-2, 4) && total == number(2, 6));
}

TEST(a_comparison_sorts_structs)
{
    std::array<point, 3> values{{{0, 1}, {2, 3}, {1, 1}}};
    const weft_buffer points =
        weft_buffer_wrap(ctx, "points", WEFT_TYPE(point), weft_shape(3), &values);
    weft_sort_with(q, points, &outwards_first);
    CHECK_OK(weft_buffer_release(points));
    CHECK(values[0].x == 2 && values[1].x == 1 && values[2].x == 0);
}
