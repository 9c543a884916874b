/* Slips in a kernel, which are refused at the call or else do no harm. */
#include "../../support/fixtures.h"

#define CHECK_ACCESS_REFUSED(event) CHECK_REFUSED_WITH(event, WEFT_ERR_ACCESS)

WEFT_KERNEL(add_neighbour, (i),
            (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, WEFT_NEAR(i, radius)),
             WEFT_VALUE(int, radius), WEFT_VALUE(int, distance)),
            y[i] = x[i] + x[i + distance];)

TEST_EVERYWHERE(a_subscript_that_declares_too_little_is_refused)
{
    const weft_buffer x = ramp(weft_shape(6));
    const weft_buffer y = zeros(weft_shape(6));
    CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(4), y, x, 1, 2));
    CHECK_ERROR_SAYS("iteration i = 0 reads x[2], but may read only [0, 2) of 'x'");
    CHECK_OK(add_neighbour(q, weft_shape(4), y, x, 2, 2).status);
    CHECK_INTS(y, 2, 4, 6, 8, 0, 0);
}

TEST_EVERYWHERE(a_read_past_the_edge_of_the_slice_is_refused)
{
    const weft_buffer x = ramp(weft_shape(6));
    const weft_buffer y = zeros(weft_shape(6));
    CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(6), y, x, 1, 1));
    CHECK_ERROR_SAYS("iteration i = 5 reads x[6]");
    CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(3), y, part(x, 2, 6), 1, -1));
    CHECK_ERROR_SAYS("iteration i = 0 reads x[-1]");
    CHECK_OK(add_neighbour(q, weft_span(1, 3), y, part(x, 2, 6), 1, -1).status);
    CHECK_INTS(y, 0, 5, 7, 0, 0, 0);
}

TEST_EVERYWHERE(a_remembered_proof_serves_no_launch_that_differs)
{
    const weft_buffer x = ramp(weft_shape(6));
    const weft_buffer y = zeros(weft_shape(6));
    for (int32_t round = 0; round < 2; round++) {
        CHECK_OK(add_neighbour(q, weft_shape(5), y, x, 1, 1).status);
        CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(6), y, x, 1, 1));
        CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(5), y, part(x, 0, 5), 1, 1));
        CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(5), y, x, 0, 1));
        CHECK_ACCESS_REFUSED(add_neighbour(q, weft_shape(5), y, x, 1, -1));
    }
}

WEFT_KERNEL(look_ahead_at_times, (i),
            (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, WEFT_ALL), WEFT_VALUE(int, step)),
            y[i] = step > 4 && step % 3 == 0 ? x[i + 1] : x[i];)

TEST_EVERYWHERE(a_step_number_decides_each_launch_anew)
{
    const weft_buffer x = ramp(weft_shape(3));
    const weft_buffer y = zeros(weft_shape(3));
    for (int step = -3; step < 13; step++) {
        const weft_status wanted = step == 6 || step == 9 || step == 12 ? WEFT_ERR_ACCESS : WEFT_OK;
        CHECK_STATUS(look_ahead_at_times(q, weft_shape(3), y, x, step).status, wanted);
        CHECK_STATUS(weft_wait(q), wanted);
    }
}

TEST_EVERYWHERE(a_recorded_launch_is_refused_too)
{
    const weft_buffer x = ramp(weft_shape(6));
    const weft_buffer y = zeros(weft_shape(6));
    CHECK_OK(weft_record_begin(q));
    CHECK_STATUS(add_neighbour(q, weft_shape(4), y, x, 0, 1).status, WEFT_ERR_ACCESS);
    CHECK(!weft_record_end(q));
    (void)weft_wait(q);
}

WEFT_KERNEL(missing_extent, (i), (WEFT_OUT(int32_t, y, i)), y[i] = (int32_t)WEFT_EXTENT(y, 1);)

TEST_EVERYWHERE(the_extent_of_a_missing_dimension_is_refused)
{
    CHECK_REFUSED_WITH(missing_extent(q, weft_shape(2), zeros(weft_shape(2))), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("WEFT_EXTENT(y, 1)");
}

WEFT_KERNEL(mark_odd, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)),
            if (x[i] % 2) y[i] = -1;)
WEFT_KERNEL(add_to_output, (i), (WEFT_OUT(int32_t, y, WEFT_ALL)), y[i] += 10;)
WEFT_KERNEL(fill_start, (i), (WEFT_OUT(int32_t, y, i, WEFT_ALL), WEFT_VALUE(int, count)),
            for (int j = 0; j < count; j++) y[i][j] = -1;)

TEST_EVERYWHERE(an_output_keeps_what_is_not_written_and_may_be_read)
{
    const weft_buffer y = ramp(weft_shape(4));
    const weft_buffer rows = ramp(weft_shape(2, 3));
    mark_odd(q, weft_shape(4), y, ramp(weft_shape(4)));
    CHECK_INTS(y, 0, -1, 2, -1);
    const weft_buffer z = ramp(weft_shape(4));
    add_to_output(q, weft_shape(3), z);
    CHECK_INTS(z, 10, 11, 12, 3);
    fill_start(q, weft_shape(2), rows, 2);
    CHECK_INTS(rows, -1, -1, 2, -1, -1, 5);
}

WEFT_KERNEL(smooth_in_place, (i), (WEFT_INOUT(int32_t, x, WEFT_NEAR(i, 1))),
            x[i] = x[i - 1] + x[i + 1];)
WEFT_KERNEL(keep_last, (i), (WEFT_OUT(int32_t, y, WEFT_ALL), WEFT_IN(int32_t, x, i)),
            y[i / 2] = x[i];)

TEST_EVERYWHERE(iterations_that_certainly_conflict_are_refused)
{
    const weft_buffer x = ramp(weft_shape(6));
    CHECK_ACCESS_REFUSED(smooth_in_place(q, weft_span(1, 3), x));
    CHECK_ERROR_SAYS("iteration i = 1 writes x[1], and iteration i = 2 reads it");
    CHECK_ACCESS_REFUSED(keep_last(q, weft_shape(2), zeros(weft_shape(3)), x));
    CHECK_ERROR_SAYS("iteration i = 0 writes y[0], and iteration i = 1 writes it too");
    CHECK_OK(smooth_in_place(q, weft_span(2, 3), x).status);
    CHECK_INTS(x, 0, 1, 4, 3, 4, 5);
}

WEFT_KERNEL(add_often, (i, j), (WEFT_INOUT(int32_t, y, j), WEFT_IN(int32_t, x, j)), y[j] += x[j];)

TEST_EVERYWHERE(a_sum_into_a_slice_that_is_also_read_is_refused)
{
    const weft_buffer x = ramp(weft_shape(3));
    CHECK_REFUSED(add_often(q, weft_shape(2, 3), x, x));
    CHECK_ERROR_SAYS("iterations read it while others add to it");
    add_often(q, weft_shape(1, 3), x, x);
    CHECK_INTS(x, 0, 2, 4);
}

/* clang-format off */
WEFT_COMMON(
    typedef struct { int32_t scale; const int32_t *offset; } settings;
    static inline int32_t offset_of(const settings *of) { return *of->offset; })
/* clang-format on */

WEFT_KERNEL(read_pointer, (i), (WEFT_OUT(int32_t, y, i), WEFT_VALUE(const int32_t *, p)),
            y[i] = p[i];)
WEFT_KERNEL(read_member, (i), (WEFT_OUT(int32_t, y, i), WEFT_VALUE(settings, s)),
            y[i] = offset_of(&s);)
WEFT_KERNEL(read_address, (i), (WEFT_OUT(int32_t, y, i), WEFT_VALUE(uintptr_t, address)),
            y[i] = ((const int32_t *)address)[i];)
WEFT_KERNEL(test_member, (i), (WEFT_OUT(int32_t, y, i), WEFT_VALUE(settings, s)),
            y[i] = s.offset ? s.scale : 0;)

TEST_EVERYWHERE(reading_through_a_pointer_in_a_value_is_refused)
{
    const int32_t host[] = {1, 2};
    const settings s = {7, host};
    const weft_buffer y = zeros(weft_shape(2));
    CHECK_REFUSED_WITH(read_pointer(q, weft_shape(2), y, host), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("came in the value 'p'");
    CHECK_REFUSED_WITH(read_member(q, weft_shape(2), y, s), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("came in the value 's'");
    CHECK_REFUSED_WITH(read_address(q, weft_shape(2), y, (uintptr_t)host), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("came in the value 'address'");
    test_member(q, weft_shape(2), y, s);
    CHECK_INTS(y, 7, 7);
}

/* clang-format off */
WEFT_TEAM_KERNEL(shift_blocks, (b),
                 (WEFT_OUT(int32_t, y, WEFT_SPAN(4 * b, 4 * b + 4)),
                  WEFT_IN(int32_t, x, WEFT_SPAN(4 * b, 4 * b + reach)), WEFT_SCRATCH(int32_t, tile, room),
                  WEFT_VALUE(int, reach), WEFT_VALUE(int, room)),
{
    WEFT_TEAM_FOR(t, 0, 5)
        tile[t] = x[4 * b + t];
    WEFT_TEAM_FOR(t, 0, 4)
        if (tile[t + 1] % 2)
            y[4 * b + t] = -tile[t + 1];
})

WEFT_TEAM_KERNEL(copy_corner, (b), (WEFT_INOUT(int32_t, x, WEFT_ALL, WEFT_ALL), WEFT_VALUE(int, down), WEFT_VALUE(int, right)),
{
    WEFT_TEAM_FOR(t, 0, 2)
        x[b][t] = x[b + down][t + right];
})
/* clang-format on */

TEST_EVERYWHERE(a_team_is_held_to_its_subscripts_its_slices_and_its_scratch)
{
    const weft_buffer x = ramp(weft_shape(9));
    const weft_buffer y = ramp(weft_shape(8));
    CHECK_ACCESS_REFUSED(shift_blocks(q, weft_shape(2), y, x, 4, 5));
    CHECK_ERROR_SAYS("iteration b = 0 reads x[4]");
    CHECK_ACCESS_REFUSED(shift_blocks(q, weft_shape(2), y, part(x, 0, 8), 5, 5));
    CHECK_ERROR_SAYS("iteration b = 1 reads x[8]");
    CHECK_ACCESS_REFUSED(shift_blocks(q, weft_shape(2), y, x, 5, 4));
    CHECK_ERROR_SAYS("writes tile[4]");
    shift_blocks(q, weft_shape(2), y, x, 5, 5);
    CHECK_INTS(y, -1, 1, -3, 3, -5, 5, -7, 7);
}

TEST_EVERYWHERE(teams_or_their_threads_that_certainly_conflict_are_refused)
{
    const weft_buffer x = ramp(weft_shape(3, 4));
    CHECK_ACCESS_REFUSED(copy_corner(q, weft_shape(2), x, 1, 0));
    CHECK_ERROR_SAYS("iteration b = 1 writes x[1][0], and iteration b = 0 reads it");
    CHECK_ACCESS_REFUSED(copy_corner(q, weft_shape(2), x, 0, 1));
    CHECK_ERROR_SAYS("one iteration of a team loop writes x[0][1], and another reads it");
    copy_corner(q, weft_shape(2), x, 1, 2);
    CHECK_INTS(x, 6, 7, 2, 3, 10, 11, 6, 7, 8, 9, 10, 11);
}
