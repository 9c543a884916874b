/* Under the option `check`, unusual kernels pass if they keep to their declared accesses. Stale
 * wrapped memory is poisoned. */
#include "../../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(typedef struct { char tag; double weight; int16_t rest[3]; } padded;)

WEFT_KERNEL(make_structs, (i), (WEFT_IN(int32_t, x, i), WEFT_OUT(padded, p, i)),
{
    padded made;
    made.tag = (char)x[i];
    made.weight = x[i];
    for (int k = 0; k < 3; k++)
        made.rest[k] = (int16_t)k;
    p[i] = made;
})

WEFT_KERNEL(set_weights, (i), (WEFT_OUT(padded, p, i)), { p[i].weight = 2; })

WEFT_KERNEL(set, (i), (WEFT_VALUE(int32_t, value), WEFT_OUT(int32_t, y, i)), { y[i] = value; })

WEFT_KERNEL(add, (i), (WEFT_IN(int32_t, a, i), WEFT_OUT(int32_t, sum, i), WEFT_IN(int32_t, b, i)),
{ sum[i] = a[i]; sum[i] += b[i]; })

WEFT_KERNEL(bump_evens, (i), (WEFT_OUT(int32_t, y, 2 * i)), { y[2 * i] += 10; })

WEFT_KERNEL(first_only, (i), (WEFT_OUT(int32_t, y, 0)), { if (i) return; y[0] = 7; })

WEFT_KERNEL(shift, (i, j), (WEFT_IN(int32_t, x, i, j),
                            WEFT_OUT(int32_t, y, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1))),
{ y[(i + 1) % WEFT_EXTENT(y, 0)][(j + WEFT_EXTENT(y, 1) - 1) % WEFT_EXTENT(y, 1)] = x[i][j]; })

WEFT_KERNEL(list_columns, (i, j), (WEFT_INOUT(int32_t, seen, j), WEFT_INOUT(int32_t, count, 0),
                                   WEFT_OUT(int32_t, list, WEFT_ALL)),
{ if (WEFT_ATOMIC_ADD(seen[j], 1) == 0) list[WEFT_ATOMIC_ADD(count[0], 1)] = 9; })

WEFT_KERNEL(sum_before, (i), (WEFT_IN(int32_t, x, WEFT_SPAN(0, i)), WEFT_OUT(int32_t, y, i)),
{
    y[i] = 0;
    for (int64_t k = 0; k < i; k++)
        y[i] += x[k];
})

WEFT_KERNEL(diagonal, (i), (WEFT_OUT(int32_t, a, i, i)), { a[i][i] = 3; })
/* clang-format on */

TEST_EVERYWHERE(padding_and_members_left_out_raise_no_alarm)
{
    reopen("check=1");
    const weft_box all = weft_shape(100);
    const weft_buffer structs = weft_buffer_create(ctx, "p", WEFT_TYPE(padded), all);
    make_structs(q, all, ramp(all), structs);
    set_weights(q, all, structs);
    CHECK_OK(weft_wait(q));
}

TEST_EVERYWHERE(writing_a_value_that_equals_poison_is_writing)
{
    static const int32_t values[] = {-1, 0x55555555, 0, 1, 1022};
    reopen("check=1");
    const weft_buffer y = zeros(weft_shape(3));
    for (size_t k = 0; k < COUNT_OF(values); k++) {
        set(q, weft_shape(3), values[k], y);
        CHECK_ALL(y, values[k]);
    }
}

TEST_EVERYWHERE(an_output_may_be_an_input_too)
{
    reopen("check=1");
    const weft_box all = weft_shape(3);
    const weft_buffer x = ramp(all);
    add(q, all, x, x, zeros(all));
    add(q, all, x, x, ramp(all));
    CHECK_INTS(x, 0, 2, 4);
}

TEST_EVERYWHERE(outputs_that_do_not_tile_keep_their_contents)
{
    reopen("check=1");
    const weft_buffer y = ramp(weft_shape(5)), grid = zeros(weft_shape(4, 4));
    bump_evens(q, weft_shape(3), y);
    first_only(q, weft_shape(9), part(y, 1, 2));
    CHECK_INTS(y, 10, 7, 12, 3, 14);
    shift(q, weft_span(2, 4, 0, 2), ramp(weft_shape(4, 4)), grid);
    CHECK_INTS(grid, 13, 0, 0, 12, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 8);
}

TEST_EVERYWHERE(atomics_see_what_earlier_iterations_left)
{
    reopen("check=1");
    const weft_buffer seen = zeros(weft_shape(3)), list = zeros(weft_shape(3));
    list_columns(q, weft_shape(5, 3), seen, zeros(weft_shape(1)), list);
    CHECK_ALL(seen, 5);
    CHECK_ALL(list, 9);
}

TEST_EVERYWHERE(empty_boxes_and_ranges_pass)
{
    reopen("check=1");
    const weft_buffer x = ramp(weft_shape(4)), y = ramp(weft_shape(4));
    sum_before(q, weft_shape(0), x, y);
    sum_before(q, weft_shape(1), part(x, 0, 0), y);
    sum_before(q, weft_shape(4), x, y);
    CHECK_INTS(y, 0, 0, 1, 3);
}

TEST(a_footprint_larger_than_memory_passes_if_little_of_it_is_named)
{
    enum { SIDE = 1 << 17, COUNT = 1 << 12 };
    reopen("check=1");
    const weft_buffer a = zeros(weft_shape(SIDE, SIDE));
    diagonal(q, weft_span(SIDE - COUNT, SIDE), a);
    CHECK_INTS(weft_slice(a, weft_span(SIDE - 2, SIDE, SIDE - 2, SIDE)), 3, 0, 0, 3);
}

TEST_OFF_CPU(stale_wrapped_memory_is_poisoned_until_a_flush)
{
    reopen("check=1");
    int32_t *const host = ramp_memory(6);
    const weft_buffer x = kept_on_device(wrap(host, weft_shape(6)));
    kernel_add(q, part(x, 1, 3), 10);
    CHECK_OK(weft_event_wait(fill(q, part(x, 4, 5), 8)));
    CHECK_OK(weft_wait(q));
    CHECK(memcmp(host, (const int32_t[]){0, -1, -1, 3, -1, 5}, 6 * sizeof *host) == 0);
    CHECK_OK(weft_event_wait(weft_flush(q, x)));
    CHECK(memcmp(host, (const int32_t[]){0, 11, 12, 3, 8, 5}, 6 * sizeof *host) == 0);
}

TEST_OFF_CPU(a_scan_poisons_only_what_it_writes)
{
    reopen("check=1");
    int32_t *const from = ramp_memory(3), *const to = ramp_memory(3);
    weft_inclusive_scan(q, kept_on_device(wrap(to, weft_shape(3))), wrap(from, weft_shape(3)),
                        WEFT_ADD);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(from[2], 2);
    CHECK_EQ(to[2], -1);
    CHECK_OK(close_context());
    CHECK_EQ(to[2], 3);
}

TEST_OFF_CPU(column_major_memory_is_checked_and_written_back)
{
    reopen("check=1");
    int32_t *const host = ramp_memory(6);
    kernel_add(
        q,
        weft_buffer_wrap_column_major(ctx, "a", WEFT_TYPE(int32_t), weft_shape(2, 3), host, NULL),
        1);
    CHECK_OK(close_context());
    CHECK(memcmp(host, (const int32_t[]){1, 2, 3, 4, 5, 6}, 6 * sizeof *host) == 0);
}

TEST_OFF_CPU(poison_never_lands_on_a_download)
{
    enum { COUNT = 1 << 16, ROUNDS = 30 };
    reopen("check=1");
    int32_t *const host = scratch(COUNT * sizeof *host);
    const weft_buffer x = wrap(host, weft_shape(COUNT));
    for (int32_t round = 0; round < ROUNDS; round++) {
        fill(q, x, round);
        CHECK_ALL(x, round);
    }
}

TEST_OFF_CPU(a_skipped_launch_leaves_wrapped_memory_alone)
{
    reopen("check=1");
    int32_t *const host = ramp_memory(4);
    const weft_buffer spoiled = zeros(weft_shape(4));
    task_fail(q, "culprit", weft_write(spoiled));
    kernel_double(q, wrap(host, weft_shape(4)), spoiled);
    CHECK_STATUS(close_context(), WEFT_ERR_TASK);
    CHECK(memcmp(host, (const int32_t[]){0, 1, 2, 3}, 4 * sizeof *host) == 0);
}
