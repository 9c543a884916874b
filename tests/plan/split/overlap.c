/* Which launches are cut into chunks so that transfers overlap them, and how later launches inherit
 * the cuts. */
#include "../../support/fixtures.h"

WEFT_KERNEL(blur, (i), (WEFT_OUT(int32_t, to, i), WEFT_IN(int32_t, from, WEFT_NEAR(i, 1))), {
    const int64_t n = WEFT_EXTENT(from, 0);
    to[i] = from[i > 0 ? i - 1 : i] + from[i < n - 1 ? i + 1 : i];
})

WEFT_KERNEL(rotate, (i), (WEFT_OUT(int32_t, to, i), WEFT_IN(int32_t, from, WEFT_PERIODIC(i, 3))),
            { to[i] = from[(i + 3) % WEFT_EXTENT(from, 0)]; })

WEFT_KERNEL(gather, (i),
            (WEFT_VALUE(int64_t, first), WEFT_VALUE(int64_t, step), WEFT_OUT(int32_t, to, i),
             WEFT_IN(int32_t, from, first + step * i)),
            { to[i] = from[first + step * i]; })

WEFT_KERNEL(total, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int64_t, sum)), { *sum += x[i]; })

WEFT_KERNEL(harmonic, (i, j), (WEFT_IN(int32_t, x, i, j), WEFT_SUM(float, sum)),
            { *sum += 1.0F / (float)(x[i][j] % 1000 + 1); })

static int64_t n;
static gate *held;

/* Makes `n` so large that a transfer takes a noticeable time. */
static void start(const char *options)
{
    reopen(formatted("sim_bandwidth=128M%s", options));
    n = strncmp(device, "sim", 3) ? 1 << 24 : 1 << 18;
}

static void hold(weft_access access)
{
    held = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), held, access);
}

static int64_t counted(const char *name)
{
    CHECK_OK(weft_wait(q));
    return weft_counter(ctx, name);
}

/* Returns a buffer with twice the values of a ramp that must be uploaded. The last element cannot
 * be written until `held` opens. */
static weft_buffer arriving(void)
{
    const weft_buffer x = zeros(weft_shape(n));
    hold(weft_read(part(x, n - 1, n)));
    kernel_double(q, x, ramp(weft_shape(n)));
    return x;
}

/* Checks that the middle of `y` reaches the host while the first launch of the sequence is still
 * blocked. */
static const int32_t *pipelined(weft_buffer y, weft_event last)
{
    const int64_t length = volume(weft_buffer_shape(y));
    const weft_event whole = weft_flush(q, y);
    CHECK(finishes(weft_flush(q, part(y, length / 2, length / 2 + 1))));
    CHECK(stays_pending(last) && stays_pending(whole));
    gate_open(held);
    CHECK_EQ(counted("bytes_up"), 4 * n);
    CHECK_EQ(counted("bytes_down"), 4 * length);
    return contents(y);
}

#define CHECK_EACH(got, from, to, wanted)                                                          \
    for (int64_t i = from; i < (to) && CHECK_EQ((got)[i], wanted); i++)                            \
    continue

TEST_OFF_CPU(a_launch_is_cut_only_while_its_input_must_be_transferred)
{
    start("");
    const weft_buffer x = kept_on_device(ramp(weft_shape(n)));
    kernel_add(q, x, 1);
    const int64_t chunks = counted("launches");
    CHECK(chunks >= 3 && chunks <= 256);
    kernel_add(q, x, 1);
    CHECK_EQ(counted("launches"), chunks + 1);
    kernel_add(q, zeros(weft_shape(n)), 1);
    kernel_add(q, ramp(weft_shape(100)), 1);
    CHECK_EQ(counted("launches"), chunks + 3);
    CHECK_EQ(counted("bytes_up"), 4 * (n + 100));
    CHECK_ARRAY(x, ramp_memory(n + 2) + 2, n);
}

TEST_OFF_CPU(nothing_is_cut_with_splitting_off)
{
    start(",split=0,chunk=1000");
    const weft_buffer y = zeros(weft_shape(n));
    const weft_event last = blur(q, weft_shape(n), y, arriving());
    CHECK(stays_pending(weft_flush(q, part(y, 0, 1))) && stays_pending(last));
    gate_open(held);
    CHECK_EQ(counted("launches"), 2);
    CHECK_INTS(part(y, 0, 3), 2, 4, 8);
}

TEST_OFF_CPU(stencils_inherit_cuts)
{
    start("");
    const weft_buffer y = zeros(weft_shape(n)), z = zeros(weft_shape(n));
    blur(q, weft_shape(n), y, arriving());
    const int32_t *const got = pipelined(z, blur(q, weft_shape(n), z, y));
    CHECK_EACH(got, 2, n - 2, 8 * i);
}

TEST_OFF_CPU(a_periodic_stencil_inherits_cuts)
{
    start("");
    const weft_buffer y = zeros(weft_shape(n));
    const int32_t *const got = pipelined(y, rotate(q, weft_shape(n), y, arriving()));
    CHECK_EACH(got, 0, n, 2 * ((i + 3) % n));
}

TEST_OFF_CPU(reversed_and_strided_subscripts_inherit_cuts)
{
    static const int64_t steps[] = {-1, 3, -3};
    for (size_t k = 0; k < COUNT_OF(steps); k++) {
        start("");
        const int64_t step = steps[k], first = step < 0 ? n - 1 : (n - 1) % step;
        const int64_t length = (n - 1) / (step < 0 ? -step : step) + 1;
        const weft_buffer y = zeros(weft_shape(length));
        const int32_t *const got =
            pipelined(y, gather(q, weft_shape(length), first, step, y, arriving()));
        CHECK_EACH(got, 0, length, 2 * (first + step * i));
    }
}

TEST_OFF_CPU(a_copy_inherits_cuts_and_passes_them_on)
{
    start("");
    const weft_buffer y = zeros(weft_shape(n - 5));
    weft_copy(q, y, part(arriving(), 5, n));
    const int32_t *const got = pipelined(y, kernel_add(q, y, 1));
    CHECK_EACH(got, 0, n - 5, 2 * i + 11);
}

TEST_OFF_CPU(a_reduction_inherits_cuts)
{
    int64_t launches[2];
    for (int reduces = 0; reduces < 2; reduces++) {
        start("");
        const weft_buffer x = arriving();
        const weft_buffer sum = weft_buffer_create(ctx, "sum", WEFT_TYPE(int64_t), weft_shape(1));
        if (reduces)
            total(q, weft_shape(n), x, sum);
        gate_open(held);
        launches[reduces] = counted("launches");
        int64_t got = -1;
        CHECK_OK(weft_get(sum, &got));
        CHECK_EQ(got, reduces * n * (n - 1));
        CHECK_EQ(counted("bytes_up"), 4 * n);
        CHECK_EQ(counted("bytes_down"), 8 * reduces);
    }
    CHECK(launches[1] >= launches[0] + 3);
}

TEST_OFF_CPU(a_launch_inherits_the_cuts_of_a_prefetch)
{
    start("");
    const weft_buffer x = ramp(weft_shape(n));
    hold(weft_update(x));
    weft_prefetch(q, x);
    kernel_add(q, x, 1);
    gate_open(held);
    CHECK(counted("launches") >= 3);
    CHECK_EQ(counted("bytes_up"), 4 * n);
    CHECK_ARRAY(x, ramp_memory(n + 1) + 1, n);
}

TEST_OFF_CPU(a_long_loop_stops_being_cut)
{
    int64_t launches[2];
    for (int round = 0; round < 2; round++) {
        start("");
        const weft_buffer x = ramp(weft_shape(n));
        hold(weft_update(x));
        for (int step = 0; step < 70 + 30 * round; step++)
            kernel_add(q, x, 1);
        gate_open(held);
        launches[round] = counted("launches");
        CHECK_INTS(part(x, 0, 1), 70 + 30 * round);
    }
    CHECK(launches[0] > 70 + 8);
    CHECK_EQ(launches[1], launches[0] + 30);
}

static int32_t bits_of_a_sum(const char *options, int64_t rows)
{
    start(options);
    const weft_box shape = weft_shape(rows, n / rows - 1);
    const weft_buffer sum = weft_buffer_create(ctx, "sum", WEFT_TYPE(float), weft_shape(1));
    int32_t bits = 0;
    harmonic(q, shape, ramp(shape), sum);
    CHECK_OK(weft_get(sum, &bits));
    CHECK_EQ(counted("launches") > 1, !strstr(options, "split=0"));
    return bits;
}

TEST_OFF_CPU(a_reduction_keeps_its_bits_however_it_is_cut)
{
    static const char *const ways[] = {"", ",chunk=30000", ",device_memory=512K"};
    static const int64_t rows[] = {1, 3, 1001};
    for (size_t r = 0; r < COUNT_OF(rows); r++) {
        const int32_t wanted = bits_of_a_sum(",split=0", rows[r]);
        for (size_t k = 0; k < COUNT_OF(ways); k++)
            CHECK_EQ(bits_of_a_sum(ways[k], rows[r]), wanted);
        reopen("");
        free_scratch();
    }
}

TEST_OFF_CPU(a_cut_launch_is_skipped_whole_when_part_of_its_input_is_spoiled)
{
    static const char *const ways[] = {"", ",chunk=30000", ",device_memory=512K"};
    for (size_t k = 0; k < COUNT_OF(ways); k++) {
        start(ways[k]);
        const weft_buffer x = ramp(weft_shape(n));
        const weft_buffer y = zeros(weft_shape(n)), z = zeros(weft_shape(n));
        hold(weft_update(part(x, n - 1, n)));
        task_fail(q, "culprit", weft_write(part(x, n - 1, n)));
        kernel_double(q, y, x);
        const weft_event last = blur(q, weft_shape(n / 2), z, y);
        gate_open(held);
        CHECK_STATUS(weft_event_wait(last), WEFT_ERR_TASK);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
        CHECK_EQ(counted("launches"), 0);
        CHECK_STATUS(read_status(part(z, 0, 1)), WEFT_ERR_TASK);
        CHECK_ERROR_SAYS("culprit");
        CHECK_ALL(part(z, n / 2, n), 0);
        fill(q, x, 0);
    }
}
