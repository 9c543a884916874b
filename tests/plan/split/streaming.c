/* Launches whose data is larger than the device's memory. */
#include "../../support/fixtures.h"

enum { CAP = 64 << 10, LONG = 100003, ROWS = 301, COLUMNS = 257 };

WEFT_KERNEL(relax, (i, j),
            (WEFT_OUT(int32_t, v, i, j), WEFT_IN(int32_t, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
            { v[i][j] = (u[i - 1][j] + 3 * u[i + 1][j] + 5 * u[i][j - 1] + u[i][j + 1]) % 9973; })

WEFT_KERNEL(torus, (i, j),
            (WEFT_OUT(int32_t, v, i, j),
             WEFT_IN(int32_t, u, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 2))),
            {
                const int64_t m = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 1);
                v[i][j] =
                    (u[(i + m - 1) % m][(j + 2) % n] + 3 * u[(i + 1) % m][(j + n - 2) % n]) % 9973;
            })

WEFT_KERNEL(deposit, (i), (WEFT_INOUT(int32_t, x, WEFT_PERIODIC(i, 2))), {
    const int64_t n = WEFT_EXTENT(x, 0);
    WEFT_ATOMIC_ADD(x[(i + 2) % n], 1);
    WEFT_ATOMIC_ADD(x[(i + n - 1) % n], 2);
})

WEFT_KERNEL(product, (i, j),
            (WEFT_OUT(int32_t, c, i, j), WEFT_IN(int32_t, a, i, WEFT_ALL),
             WEFT_IN(int32_t, b, WEFT_ALL, j)),
            {
                int32_t sum = 0;
                for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++)
                    sum += a[i][k] % 101 * (b[k][j] % 103);
                c[i][j] = sum;
            })

WEFT_KERNEL(transpose, (i, j), (WEFT_OUT(int32_t, to, j, i), WEFT_IN(int32_t, from, i, j)),
            { to[j][i] = from[i][j]; })

WEFT_KERNEL(summarize, (i),
            (WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1)), WEFT_SUM(int32_t, falls),
             WEFT_MAX(int32_t, most)),
            {
                *falls += x[(i + 1) % WEFT_EXTENT(x, 0)] < x[i];
                if (x[i] > *most)
                    *most = x[i];
            })

WEFT_KERNEL(mark, (i),
            (WEFT_VALUE(int64_t, step), WEFT_VALUE(int64_t, width),
             WEFT_INOUT(int32_t, x, WEFT_SPAN(step *i - width, step *i))),
            {
                for (int64_t k = step * i - width; k < step * i; k++)
                    if (k >= 0 && k < WEFT_EXTENT(x, 0))
                        x[k] = -1;
            })

/* Checks that the program gives the same result under the cap as on the CPU. */
static void check_streamed(weft_buffer (*program)(weft_queue *queue))
{
    reopen("device_memory=64K");
    const weft_buffer wanted = program(weft_queue_create(ctx, "cpu", 0));
    const weft_buffer got = program(q);
    CHECK_OK(weft_wait(q));
    CHECK(weft_counter(ctx, "device_bytes_peak") > 0);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= CAP);
    CHECK_ARRAY(got, contents(wanted), volume(weft_buffer_shape(wanted)));
}

#define TEST_STREAMED(name)                                                                        \
    static weft_buffer program_##name(weft_queue *queue);                                          \
    TEST_OFF_CPU(name)                                                                             \
    {                                                                                              \
        check_streamed(program_##name);                                                            \
    }                                                                                              \
    static weft_buffer program_##name(weft_queue *queue)

TEST_STREAMED(a_stencil_streams)
{
    const weft_buffer u[] = {ramp(weft_shape(ROWS, COLUMNS)), zeros(weft_shape(ROWS, COLUMNS))};
    for (int step = 0; step < 4; step++)
        relax(queue, weft_span(1, ROWS - 1, 1, COLUMNS - 1), u[1 - step % 2], u[step % 2]);
    return u[0];
}

TEST_STREAMED(a_periodic_stencil_streams_on_a_slice)
{
    const weft_box shape = weft_shape(ROWS, COLUMNS);
    const weft_buffer all = ramp(weft_shape(ROWS + 3, COLUMNS + 5)), v = zeros(shape);
    const weft_buffer u = weft_slice(all, weft_span(1, ROWS + 1, 2, COLUMNS + 2));
    torus(queue, shape, v, u);
    torus(queue, shape, u, v);
    return all;
}

TEST_STREAMED(a_periodic_stencil_streams_when_not_even_a_row_fits)
{
    const weft_box shape = weft_shape(7, 20011);
    const weft_buffer v = zeros(shape);
    torus(queue, shape, v, ramp(shape));
    return v;
}

TEST_STREAMED(periodic_atomics_stream)
{
    const weft_buffer x = ramp(weft_shape(LONG));
    deposit(queue, weft_shape(LONG), x);
    deposit(queue, weft_span(LONG - 10, LONG), x);
    return x;
}

TEST_STREAMED(a_matrix_product_streams)
{
    const weft_buffer c = zeros(weft_shape(ROWS, COLUMNS));
    product(queue, weft_shape(ROWS, COLUMNS), c, ramp(weft_shape(ROWS, 90)),
            ramp(weft_shape(90, COLUMNS)));
    return c;
}

TEST_STREAMED(a_transpose_streams)
{
    const weft_buffer to = zeros(weft_shape(COLUMNS, ROWS));
    transpose(queue, weft_shape(ROWS, COLUMNS), to, ramp(weft_shape(ROWS, COLUMNS)));
    return to;
}

TEST_STREAMED(fills_and_copies_stream)
{
    const weft_buffer x = ramp(weft_shape(ROWS, COLUMNS));
    fill(queue, weft_slice(x, weft_span(3, ROWS, 100, 200)), -7);
    weft_copy(queue, weft_slice(x, weft_span(1, ROWS, 0, 120)),
              weft_slice(x, weft_span(0, ROWS - 1, 130, 250)));
    return x;
}

TEST_STREAMED(reductions_stream)
{
    const weft_buffer results = zeros(weft_shape(2));
    summarize(queue, weft_shape(LONG), ramp(weft_shape(LONG)), part(results, 0, 1),
              part(results, 1, 2));
    return results;
}

TEST_STREAMED(replays_stream)
{
    const weft_buffer x = ramp(weft_shape(LONG)), y = zeros(weft_shape(LONG));
    CHECK_OK(weft_record_begin(queue));
    kernel_double(queue, y, x);
    deposit(queue, weft_shape(LONG), y);
    weft_copy(queue, x, y);
    weft_graph *const graph = weft_record_end(queue);
    for (int round = 0; round < 3; round++)
        weft_replay(queue, graph);
    return x;
}

TEST_STREAMED(iterations_that_are_far_apart_stream_even_if_they_name_nothing)
{
    const weft_buffer x = ramp(weft_shape(4 * (int64_t)CAP));
    mark(queue, weft_shape(2), 5 * (int64_t)CAP, 3, x);
    mark(queue, weft_shape(4), CAP, 3, x);
    return x;
}

TEST_OFF_CPU(the_next_launch_starts_with_what_the_last_one_left)
{
    reopen("device_memory=64K");
    const weft_buffer x = kept_on_device(ramp(weft_shape(LONG)));
    kernel_add(q, x, 1);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "bytes_up"), 4 * LONG);
    kernel_add(q, x, 1);
    CHECK_OK(weft_wait(q));
    CHECK(weft_counter(ctx, "bytes_up") <= 8 * LONG - CAP / 2);
    CHECK_ARRAY(x, ramp_memory(LONG + 2) + 2, LONG);
}

TEST_OFF_CPU(a_launch_that_cannot_be_made_to_fit_is_refused_and_loses_nothing)
{
    static const char *const ways[] = {"device_memory=64K", "device_memory=64K,split=0"};
    for (int k = 0; k < 2; k++) {
        reopen(ways[k]);
        const weft_buffer x = ramp(weft_shape(2 * (int64_t)CAP));
        kernel_add(q, part(x, 0, 2), 5);
        CHECK_REFUSED_WITH(mark(q, weft_span(1, 3), CAP, CAP, x), WEFT_ERR_NO_MEMORY);
        CHECK_ERROR_SAYS(k ? "needs 524288 bytes" : "needs 262144 bytes");
        CHECK_ERROR_SAYS("device_memory is 65536");
        CHECK_INTS(part(x, 0, 3), 5, 6, 2);
    }
}

/* Returns how many of a sample of elements are spoiled. The others must be right. */
static int count_spoiled(weft_buffer x, int32_t added)
{
    int spoiled = 0;
    for (int64_t at = 0; at < LONG; at += 499) {
        int32_t got = 0;
        const weft_status status = weft_get(part(x, at, at + 1), &got);
        spoiled += status != WEFT_OK;
        if (status == WEFT_OK)
            CHECK_EQ(got, at + added);
        else
            CHECK_STATUS(status, WEFT_ERR_DEVICE);
    }
    return spoiled;
}

TEST_SIM(a_fault_while_streaming_never_gives_wrong_data)
{
    static const char *const kinds[] = {"copy", "launch", "device"};
    for (int round = 0; round < 30; round++) {
        reopen(formatted("device_memory=64K,sim_fault=%s:%d", kinds[round % 3], 1 + round));
        const weft_buffer x = ramp(weft_shape(LONG));
        kernel_add(q, x, 3);
        (void)weft_wait(q); /* a failed write-back belongs to no queue */
        const int spoiled = count_spoiled(x, 3);
        CHECK(spoiled > 0 && (round % 3 == 2 || spoiled < 20));
        CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
    }
}

TEST_SIM(a_fault_at_a_periodic_boundary_never_gives_wrong_data)
{
    for (int round = 0; round < 12; round++) {
        reopen(formatted("device_memory=64K,sim_fault=%s:%d", round % 2 ? "copy" : "launch",
                         1 + round / 2));
        const weft_buffer x = ramp(weft_shape(LONG));
        deposit(q, weft_shape(LONG), x);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
        CHECK(count_spoiled(x, 3) > 0);
        fill(q, x, 1);
        CHECK_ALL(x, 1);
    }
}
