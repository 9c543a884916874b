/* WEFT_OUT discards the old contents exactly when its iterations provably tile the footprint. A
 * case sees the discard because there is no upload, and because a spoiled box becomes valid. */
#include "../support/fixtures.h"

typedef weft_event writer(weft_queue *, weft_box, int64_t, weft_buffer);

#define WRITER(name, indices, subscripts, ...)                                                     \
    WEFT_KERNEL(name, indices, (WEFT_VALUE(int64_t, n), WEFT_OUT(int32_t, y, ITEMS subscripts)),   \
                {__VA_ARGS__})
#define ITEMS(...) __VA_ARGS__

/* clang-format off */
WRITER(forward, (i), (i + n), y[i + n] = -1;)
WRITER(backward, (i), (n - i), y[n - i] = -1;)
WRITER(swapped, (i, j), (j, i), y[j][i] = -1;)
WRITER(one_row, (j), (n, j), y[n][j] = -1;)
WRITER(blocks, (i), (WEFT_SPAN(n * i, n * i + n)),
       for (int64_t k = n * i; k < n * i + n && k < WEFT_EXTENT(y, 0); k++) y[k] = -1;)
WRITER(strided, (i), (n * i), y[n * i] = -1;)
WRITER(gapped_blocks, (i), (WEFT_SPAN(3 * i, 3 * i + 2)), y[3 * i] = y[3 * i + 1] = -1;)
WRITER(diagonal, (i), (i, i), y[i][i] = -1;)
WRITER(skewed, (i, j), (i, i + j), y[i][i + j] = -1;)
WRITER(scatter, (i), (WEFT_ALL), y[i * i] = -1;)
WRITER(row_starts, (i), (i, WEFT_ALL), y[i][0] = -1;)
WRITER(row_ends, (i), (i, WEFT_ALL), y[i][0] = y[i][2] = -1;)
WRITER(whole_rows, (i), (WEFT_ALL, WEFT_ALL),
       for (int64_t k = 0; k < WEFT_EXTENT(y, 1); k++) y[i][k] = -1;)
WRITER(masked, (i), (i), if (i != n) y[i] = -1;)
WRITER(half_blocks, (i), (WEFT_SPAN(2 * i, 2 * i + 2)), y[2 * i] = -1;)
WRITER(around, (i), (WEFT_PERIODIC(i, 1)), y[i] = -1;)
/* clang-format on */

WEFT_KERNEL(clamp, (i), (WEFT_INOUT(int32_t, y, i)), {
    if (y[i] > 2)
        y[i] = 2;
})

/* `written` has an x for each element that the launch writes, in row-major order. */
static void check_writer(writer *launch, weft_box range, int64_t n, weft_box shape,
                         const char *written, bool tiles)
{
    const int64_t count = volume(shape), uploaded = weft_counter(ctx, "bytes_up");
    int32_t *const wanted = ramp_memory(count);
    for (int64_t k = 0; k < count; k++)
        if (written[k] == 'x')
            wanted[k] = -1;
    const weft_buffer y = ramp(shape);
    launch(q, range, n, y);
    CHECK_OK(weft_wait(q));
    if (tiles)
        CHECK_EQ(weft_counter(ctx, "bytes_up"), uploaded);
    CHECK_ARRAY(y, wanted, count);

    const weft_buffer spoiled = zeros(shape);
    task_fail(q, "spoiler", weft_write(spoiled));
    CHECK_STATUS(weft_event_wait(launch(q, range, n, spoiled)), tiles ? WEFT_OK : WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(a_shifted_or_reversed_index_tiles)
{
    check_writer(forward, weft_span(1, 4), 2, weft_shape(7), "...xxx.", true);
    check_writer(backward, weft_span(1, 4), 5, weft_shape(7), "..xxx..", true);
}

TEST_EVERYWHERE(swapped_indices_and_a_fixed_row_tile)
{
    check_writer(swapped, weft_shape(2, 3), 0, weft_shape(3, 3), "xx.xx.xx.", true);
    check_writer(one_row, weft_shape(2), 1, weft_shape(3, 3), "...xx....", true);
}

TEST_EVERYWHERE(abutting_spans_tile_even_when_the_last_is_clipped)
{
    check_writer(blocks, weft_span(1, 3), 2, weft_shape(7), "..xxxx.", true);
    check_writer(blocks, weft_span(1, 3), 3, weft_shape(7), "...xxxx", true);
}

TEST_EVERYWHERE(what_the_body_writes_of_all_may_tile)
{
    check_writer(row_starts, weft_shape(2), 0, weft_shape(3, 3), "x..x.....", true);
    check_writer(whole_rows, weft_shape(2), 0, weft_shape(3, 3), "xxxxxx...", true);
}

TEST_EVERYWHERE(a_body_that_writes_less_than_it_declares_keeps_the_rest)
{
    check_writer(masked, weft_shape(4), 1, weft_shape(5), "x.xx.", false);
    check_writer(masked, weft_shape(4), 4, weft_shape(5), "xxxx.", true);
    check_writer(half_blocks, weft_shape(2), 0, weft_shape(5), "x.x..", false);
}

TEST_EVERYWHERE(strides_and_gaps_keep_what_they_skip)
{
    check_writer(strided, weft_shape(3), 2, weft_shape(7), "x.x.x..", false);
    check_writer(gapped_blocks, weft_shape(2), 0, weft_shape(7), "xx.xx..", false);
}

TEST_EVERYWHERE(an_index_in_two_subscripts_keeps_the_rest_of_the_box)
{
    check_writer(diagonal, weft_shape(3), 0, weft_shape(3, 3), "x...x...x", false);
    check_writer(skewed, weft_shape(2, 2), 0, weft_shape(2, 3), "xx..xx", false);
}

TEST_EVERYWHERE(all_and_periodic_keep_what_they_skip)
{
    check_writer(scatter, weft_shape(3), 0, weft_shape(7), "xx..x..", false);
    check_writer(row_ends, weft_shape(2), 0, weft_shape(3, 3), "x.xx.x...", false);
    check_writer(around, weft_shape(1), 0, weft_shape(7), "x......", false);
}

TEST_EVERYWHERE(chunks_keep_what_the_whole_launch_would)
{
    reopen("chunk=1");
    const weft_buffer y = ramp(weft_shape(7)), z = ramp(weft_shape(2, 3));
    scatter(q, weft_shape(3), 0, y);
    strided(q, weft_shape(3), 3, y);
    skewed(q, weft_shape(2, 2), 0, z);
    CHECK_INTS(y, -1, -1, 2, -1, -1, 5, -1);
    CHECK_INTS(z, -1, -1, 2, 3, -1, -1);
}

TEST_EVERYWHERE(inout_keeps_what_a_mask_skips)
{
    const weft_buffer y = ramp(weft_shape(5));
    clamp(q, weft_shape(5), y);
    CHECK_INTS(y, 0, 1, 2, 2, 2);
}
