/* Sizes at which a device takes another path: unrolled kernels, capped grids, distant rows. */
#include <sys/mman.h>

#include "../support/fixtures.h"

/* clang-format off */
WEFT_KERNEL(number, (i, j, k), (WEFT_INOUT(int32_t, x, i, j, k)),
{
    x[i][j][k] += (int32_t)((i * WEFT_EXTENT(x, 1) + j) * WEFT_EXTENT(x, 2) + k);
})

WEFT_KERNEL(add_up, (i, j, k), (WEFT_IN(int32_t, x, i, j, k), WEFT_SUM(int64_t, total)),
{
    *total += x[i][j][k];
})

WEFT_KERNEL(step_twice, (i), (WEFT_IN(int32_t, seen, i), WEFT_INOUT(int32_t, x, i)),
{
    x[i] += 1;
    x[i] += seen[i];
})
/* clang-format on */

TEST_EVERYWHERE(every_index_of_a_large_range_of_any_shape_runs_once)
{
    const weft_box shapes[] = {weft_shape(1, 1, 1000003), weft_shape(3, 331, 1009),
                               weft_shape(20000003, 1, 1), weft_shape(2, 150001, 3),
                               weft_shape(270001, 1, 130)};
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(int64_t), weft_shape(1));
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const int64_t count = volume(shapes[k]);
        const weft_buffer x = zeros(shapes[k]);
        number(q, shapes[k], x);
        add_up(q, shapes[k], x, total);
        int64_t sum = 0;
        CHECK_OK(weft_get(total, &sum));
        CHECK_EQ(sum, count * (count - 1) / 2);

        weft_view view;
        if (!CHECK_OK(weft_map(x, WEFT_READ, &view)))
            return;
        int64_t right = 0;
        for (int64_t n = 0; n < count; n++)
            right += ((const int32_t *)view.ptr)[n] == n;
        CHECK_EQ(right, count);
        CHECK_OK(weft_unmap(x));
        CHECK_OK(weft_buffer_release(x));
    }
}

TEST_EVERYWHERE(a_large_slice_passed_twice_is_one_array)
{
    const weft_box shape = weft_shape(1000003);
    const weft_buffer x = zeros(shape);
    step_twice(q, shape, x, x);
    CHECK_ALL(x, 2);
}

TEST_EVERYWHERE(rows_may_be_gigabytes_apart)
{
    const int64_t stride[] = {INT64_C(3) << 28, 1};
    const size_t bytes = (size_t)(stride[0] + 5) * sizeof(int32_t);
    int32_t *const rows = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (rows == MAP_FAILED) {
        skip_case("there is not enough address space");
        return;
    }
    rows[4] = 10;
    rows[stride[0]] = 20;
    const weft_buffer x =
        weft_buffer_wrap_pitched(ctx, "far", WEFT_TYPE(int32_t), weft_shape(2, 5), rows, stride);
    kernel_add(q, x, 1);
    CHECK_OK(weft_buffer_release(x));
    CHECK(rows[4] == 11 && rows[5] == 0 && rows[stride[0]] == 21 && rows[stride[0] + 4] == 1);
    munmap(rows, bytes);
}

TEST_OFF_CPU(more_small_copies_than_a_stream_holds_all_arrive)
{
    enum { COPIES = 6000 };
    const weft_buffer x = ramp(weft_shape(COPIES));
    gate *const first = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), first, weft_update(x));
    for (int64_t k = 0; k < COPIES; k++)
        kernel_add(q, part(x, k, k + 1), -(int32_t)k);
    gate_open(first);
    CHECK_ALL(x, 0);
}

/* clang-format off */
WEFT_KERNEL(mix_small, (i), (WEFT_IN(int32_t, x, i), WEFT_IN(int32_t, step, 0), WEFT_INOUT(uint8_t, y, i),
                             WEFT_OUT(int32_t, z, i)),
{
    y[i] += 3;
    z[i] = x[i] * step[0] + y[i] - (int32_t)i;
})
/* clang-format on */

TEST_EVERYWHERE(long_rows_of_small_elements_are_right_at_every_alignment)
{
    enum { COUNT = 600007 };
    const weft_buffer x = ramp(weft_shape(COUNT + 4));
    for (int32_t shift = 0; shift < 4; shift++) {
        const int32_t first = shift == 3;
        const weft_buffer y = weft_buffer_create(ctx, "y", WEFT_TYPE(uint8_t), weft_shape(COUNT));
        const weft_buffer z = zeros(weft_shape(COUNT));
        int32_t *const wanted = ramp_memory(COUNT);
        for (int32_t i = first; i < COUNT; i++)
            wanted[i] = i + 2 * shift + 6;
        weft_prefetch(q, x);
        for (int pass = 0; pass < 2; pass++)
            mix_small(q, weft_span(first, COUNT), part(x, shift, shift + COUNT), part(x, 2, 3), y,
                      z);
        CHECK_ARRAY(z, wanted, COUNT);
    }
}
