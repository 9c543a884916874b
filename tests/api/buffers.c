/* Creating, wrapping, slicing and releasing buffers and tokens. */
#include <sys/mman.h>

#include "../support/fixtures.h"

static weft_buffer pitched(int32_t *host, weft_box shape, const int64_t *stride)
{
    return weft_buffer_wrap_pitched(ctx, "pitched", WEFT_TYPE(int32_t), shape, host, stride);
}

TEST_EVERYWHERE(a_created_buffer_reads_as_zeros_even_in_reused_memory)
{
    for (int round = 0; round < 4; round++) {
        const weft_buffer x = zeros(weft_shape(30, 40));
        CHECK_ALL(weft_slice(x, weft_span(0, 3, 0, 40)), 0);
        kernel_add(q, x, 5);
        CHECK_ALL(x, 5);
        CHECK_OK(weft_buffer_release(x));
    }
}

TEST_EVERYWHERE(indices_pass_32_bits)
{
    const int64_t far = (INT64_C(1) << 33) + 5;
    const weft_buffer line = zeros(weft_shape(2 * far));
    kernel_add(q, part(line, far, far + 2), 3);
    CHECK_INTS(part(line, far - 1, far + 3), 0, 3, 3, 0);
    CHECK_INTS(part(line, 5, 7), 0, 0);

    const weft_buffer plane = zeros(weft_shape(100000, 100000));
    kernel_add(q, weft_slice(plane, weft_span(99998, 100000, 70000, 70001)), 4);
    CHECK_INTS(weft_slice(plane, weft_span(99997, 100000, 70000, 70002)), 0, 0, 4, 0, 4, 0);
}

TEST(bad_shapes_and_types_are_invalid)
{
    CHECK_INVALID(zeros(weft_shape(-1)).status);
    CHECK_INVALID(zeros(weft_shape(0, -1)).status);
    CHECK_INVALID(zeros(weft_span(1, 4)).status);
    CHECK_INVALID(zeros(weft_span(0, 4, -1, 4)).status);
    CHECK_INVALID(zeros(weft_span(0, 4, 0)).status);
    CHECK_INVALID(zeros(weft_shape(1, 1, 1, 1, 1, 1, 1)).status);
    CHECK_INVALID(zeros((weft_box){0}).status);
    CHECK_INVALID(weft_buffer_create(ctx, "x", (weft_type){0}, weft_shape(1)).status);
    CHECK_INVALID(wrap(NULL, weft_shape(1)).status);
    CHECK(zeros(weft_shape(INT64_MAX)).status != WEFT_OK);
    CHECK(zeros(weft_shape(INT64_C(1) << 32, INT64_C(1) << 32)).status != WEFT_OK);
}

TEST_EVERYWHERE(an_empty_buffer_takes_every_operation)
{
    const weft_buffer x = zeros(weft_shape(3, 0)), y = zeros(weft_shape(3, 0));
    int32_t untouched = 9;
    weft_view view = {0};
    fill(q, x, 1);
    kernel_add(q, x, 1);
    task_add(q, x, 1);
    weft_copy(q, y, x);
    weft_flush(q, y);
    CHECK_OK(weft_put(x, &untouched));
    CHECK_OK(weft_get(y, &untouched));
    CHECK_EQ(untouched, 9);
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    CHECK_EQ(view.extent[1], 0);
    CHECK_OK(weft_unmap(x));
    CHECK_OK(weft_buffer_release(x));
}

TEST_EVERYWHERE(slices_are_indexed_from_zero_and_nest)
{
    const weft_buffer x = ramp(weft_shape(6, 10));
    const weft_buffer outer = weft_slice(x, weft_span(1, 5, 2, 9));
    const weft_buffer inner = weft_slice(outer, weft_span(1, 3, 3, 6));
    const weft_box shape = weft_buffer_shape(inner);
    CHECK(shape.rank == 2 && shape.dim[0].lo == 0 && shape.dim[1].lo == 0);
    CHECK(shape.dim[0].hi == 2 && shape.dim[1].hi == 3);
    kernel_add(q, inner, 100);
    CHECK_INTS(weft_slice(x, weft_span(2, 5, 4, 7)), 24, 125, 126, 34, 135, 136, 44, 45, 46);
}

TEST(a_slice_outside_its_parent_is_invalid)
{
    const weft_buffer x = zeros(weft_shape(10));
    CHECK_INVALID(part(x, -1, 3).status);
    CHECK_INVALID(part(x, 8, 11).status);
    CHECK_INVALID(part(x, INT64_MIN, INT64_MAX).status);
    CHECK_INVALID(part(part(x, 2, 5), 0, 4).status);
    CHECK_INVALID(part(part(x, 2, 2), 0, 1).status);
    CHECK_INVALID(weft_slice(x, weft_span(0, 1, 0, 1)).status);
    CHECK_EQ(weft_buffer_shape(part(x, 8, 11)).rank, 0);
}

TEST(a_slice_whose_end_is_not_past_its_start_is_empty)
{
    const weft_buffer x = zeros(weft_shape(10, 10));
    const weft_box boxes[] = {weft_span(4, 4, 2, 7), weft_span(10, 10, 2, 7),
                              weft_span(6, 3, 2, 7)};
    for (size_t k = 0; k < COUNT_OF(boxes); k++) {
        const weft_box shape = weft_buffer_shape(weft_slice(x, boxes[k]));
        CHECK_EQ(shape.rank, 2);
        CHECK_EQ(shape.dim[0].hi, 0);
        CHECK_EQ(shape.dim[1].hi, 5);
    }
}

TEST(a_slice_cannot_be_released_and_dies_with_its_buffer)
{
    const weft_buffer x = zeros(weft_shape(10)), slice = part(x, 2, 5);
    CHECK_INVALID(weft_buffer_release(slice));
    CHECK_INVALID(weft_buffer_release(part(x, 0, 10)));
    CHECK_OK(weft_buffer_release(x));
    CHECK_OK(zeros(weft_shape(10)).status);
    CHECK_INVALID(read_status(slice));
    CHECK_INVALID(weft_buffer_release(x));
}

TEST_EVERYWHERE(releasing_a_created_buffer_neither_blocks_nor_cancels_its_work)
{
    const weft_buffer x = zeros(weft_shape(100)), y = zeros(weft_shape(100));
    gate *const first = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), first, weft_update(x));
    kernel_add(q, x, 4);
    kernel_double(q, y, x);
    CHECK_OK(weft_buffer_release(x));
    const weft_buffer successor = zeros(weft_shape(100));
    kernel_add(q, successor, 1);
    gate_open(first);
    CHECK_ALL(y, 8);
    CHECK_ALL(successor, 1);
}

TEST_EVERYWHERE(release_and_close_write_wrapped_memory_back)
{
    int32_t *const released = ramp_memory(50), *const closed = ramp_memory(50);
    const weft_buffer x = wrap(released, weft_shape(50)), y = wrap(closed, weft_shape(50));
    kernel_add(q, x, 1);
    kernel_double(q, y, x);
    CHECK_OK(weft_buffer_release(x));
    CHECK_EQ(released[49], 50);
    memset(released, 0, 50 * sizeof *released);
    CHECK_OK(close_context());
    CHECK_EQ(closed[49], 100);
    CHECK_EQ(released[49], 0);
}

TEST_EVERYWHERE(memory_is_wrapped_once_at_a_time)
{
    int32_t *const host = ramp_memory(30);
    const weft_buffer middle = wrap(host + 10, weft_shape(10));
    CHECK_INVALID(wrap(host + 10, weft_shape(10)).status);
    CHECK_INVALID(wrap(host, weft_shape(11)).status);
    CHECK_INVALID(wrap(host + 19, weft_shape(2)).status);
    CHECK_INVALID(wrap(host + 12, weft_shape(1)).status);
    CHECK_INVALID(wrap(host, weft_shape(30)).status);
    kernel_add(q, wrap(host, weft_shape(10)), 1);
    kernel_add(q, wrap(host + 20, weft_shape(10)), 2);
    kernel_add(q, middle, 3);
    CHECK_OK(weft_buffer_release(middle));
    host[10] = 50;
    kernel_add(q, wrap(host + 10, weft_shape(10)), 3);
    CHECK_OK(close_context());
    CHECK(host[9] == 10 && host[10] == 53 && host[19] == 25 && host[20] == 22);
}

TEST_EVERYWHERE(padding_is_never_touched)
{
    enum { PLANE = 40, ROW = 8, SIZE = 2 * PLANE };
    int32_t *const host = ramp_memory(SIZE);
    const weft_buffer x = pitched(host, weft_shape(2, 3, 5), (int64_t[]){PLANE, ROW, 1});
    CHECK_INTS(weft_slice(x, weft_span(0, 2, 1, 3, 4, 5)), 12, 20, 52, 60);
    fill(q, x, -1);
    task_add(q, x, -1);
    CHECK_OK(weft_buffer_release(x));
    for (int k = 0; k < SIZE; k++)
        CHECK_EQ(host[k], k % PLANE / ROW < 3 && k % ROW < 5 ? -2 : k);
}

TEST(bad_strides_are_invalid)
{
    int32_t *const host = ramp_memory(200);
    CHECK_INVALID(pitched(host, weft_shape(3, 5), (int64_t[]){10, 2}).status);
    CHECK_INVALID(pitched(host, weft_shape(3, 5), (int64_t[]){4, 1}).status);
    CHECK_INVALID(pitched(host, weft_shape(3, 5), (int64_t[]){0, 1}).status);
    CHECK_INVALID(pitched(host, weft_shape(3, 5), (int64_t[]){-5, 1}).status);
    CHECK_INVALID(pitched(host, weft_shape(3, 5), (int64_t[]){INT64_MAX, 1}).status);
    CHECK_INVALID(pitched(host, weft_shape(2, 3, 5), (int64_t[]){25, 8, 1}).status);
    CHECK_INVALID(pitched(host, weft_shape(2, 3, 5), (int64_t[]){16, 8, 1}).status);
}

TEST_EVERYWHERE(read_only_pages_can_be_read_and_every_write_is_refused)
{
    enum { COUNT = 1 << 18 };
    const size_t bytes = COUNT * sizeof(int32_t);
    void *const pages =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!CHECK(pages != MAP_FAILED))
        return;
    memcpy(pages, ramp_memory(COUNT), bytes);
    CHECK_EQ(mprotect(pages, bytes, PROT_READ), 0);
    const weft_buffer x =
        weft_buffer_wrap_const(ctx, "constant", WEFT_TYPE(int32_t), weft_shape(COUNT), pages, NULL);
    const weft_buffer y = zeros(weft_shape(COUNT));
    weft_view view;

    CHECK_REFUSED(fill(q, x, 1));
    CHECK_ERROR_SAYS("constant");
    CHECK_REFUSED(weft_copy(q, x, y));
    CHECK_REFUSED(kernel_add(q, part(x, 1, 2), 1));
    CHECK_REFUSED(task_set(q, x, 1));
    CHECK_INVALID(weft_put(part(x, 0, 1), ramp_memory(1)));
    CHECK_INVALID(weft_map(x, WEFT_UPDATE, &view));

    kernel_double(q, y, x);
    weft_flush(q, x);
    CHECK_INTS(part(y, COUNT - 1, COUNT), 2 * (COUNT - 1));
    CHECK_OK(weft_buffer_release(x));
    munmap(pages, bytes);
}

static int expect_no_data(const weft_frame *frame)
{
    return frame->view_count != 1 || frame->view[0].ptr != NULL;
}

TEST_EVERYWHERE(a_token_orders_tasks_and_holds_no_data)
{
    static const weft_task task = {.name = "expect_no_data", .cpu = expect_no_data};
    const weft_buffer token = weft_token_create(ctx, "token");
    gate *const first = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), first, weft_write(token));
    const weft_event reader = weft_submit(q, &task, NULL, 0, weft_read(token));
    CHECK_OK(weft_buffer_release(token));
    CHECK(stays_pending(reader));
    gate_open(first);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "bytes_up") + weft_counter(ctx, "device_bytes_peak"), 0);
    CHECK_REFUSED(kernel_add(q, weft_token_create(ctx, "token"), 1));
}

TEST(a_name_is_copied_and_appears_in_messages)
{
    char name[] = "pressure";
    const weft_buffer x = weft_buffer_create(ctx, name, WEFT_TYPE(int32_t), weft_shape(4));
    memset(name, 'x', sizeof name - 1);
    CHECK_INVALID(part(x, 0, 5).status);
    CHECK_ERROR_SAYS("pressure");
}

TEST_EVERYWHERE(thousands_of_buffers_live_at_once)
{
    enum { COUNT = 3000 };
    weft_buffer *const all = scratch(COUNT * sizeof *all);
    for (int32_t k = 0; k < COUNT; k++) {
        all[k] = k % 2 ? zeros(weft_shape(1)) : ramp(weft_shape(1));
        kernel_add(q, all[k], k);
    }
    for (int32_t k = 0; k < COUNT; k++)
        CHECK_ALL(all[k], k);
}
