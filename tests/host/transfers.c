/* Fill, copy, get, put, map and flush. */
#include "../support/fixtures.h"

static bool inside(weft_box box, weft_box shape, int64_t n)
{
    for (int d = shape.rank - 1; d >= 0; n /= shape.dim[d--].hi) {
        const int64_t at = n % shape.dim[d].hi;
        if (at < box.dim[d].lo || at >= box.dim[d].hi)
            return false;
    }
    return true;
}

static weft_box cube(int rank, int64_t lo, int64_t hi)
{
    weft_box box = {.rank = rank};
    for (int d = 0; d < rank; d++)
        box.dim[d] = (struct weft_interval){lo, hi + d % 2};
    return box;
}

TEST_EVERYWHERE(inner_boxes_of_every_rank_are_filled_copied_put_and_got)
{
    for (int rank = 1; rank <= WEFT_MAX_RANK; rank++) {
        const weft_box shape = cube(rank, 0, 4), inner = cube(rank, 1, 3), other = cube(rank, 2, 4);
        const int64_t count = volume(shape), moved = volume(inner);
        const weft_buffer filled = ramp(shape), put = ramp(shape), copied = zeros(shape);
        fill(q, weft_slice(filled, inner), -1);
        task_add(q, put, 0);
        CHECK_OK(weft_put(weft_slice(put, inner), ramp_memory(moved)));
        weft_copy(q, weft_slice(copied, other), weft_slice(put, inner));

        const int32_t *const got[] = {contents(filled), contents(put), contents(copied)};
        for (int32_t n = 0, in_inner = 0, in_other = 0; n < count; n++) {
            CHECK_EQ(got[0][n], inside(inner, shape, n) ? -1 : n);
            CHECK_EQ(got[1][n], inside(inner, shape, n) ? in_inner++ : n);
            CHECK_EQ(got[2][n], inside(other, shape, n) ? in_other++ : 0);
        }
        CHECK_ARRAY(weft_slice(copied, other), ramp_memory(moved), moved);
    }
}

static void check_fill_of(weft_type type)
{
    const weft_box shape = weft_shape(5, 9), inner = weft_span(1, 4, 1, 8);
    const size_t size = type.size;
    unsigned char *const element = scratch(size), *const wanted = scratch(size);
    unsigned char *const got = scratch(45 * size);
    const void *const zero = scratch(size);
    for (size_t k = 0; k < size; k++)
        element[k] = wanted[k] = (unsigned char)(k % 251 + 1);

    const weft_buffer x = weft_buffer_create(ctx, "x", type, shape);
    const weft_buffer y = weft_buffer_create(ctx, "y", type, shape);
    gate *const first = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), first, weft_update(x));
    weft_fill(q, weft_slice(x, inner), element);
    memset(element, 0, size);
    gate_open(first);
    weft_copy(q, y, x);
    CHECK_OK(weft_get(y, got));
    for (size_t n = 0; n < 45; n++)
        if (!CHECK(!memcmp(got + n * size, inside(inner, shape, (int64_t)n) ? wanted : zero, size)))
            note("element %zu, of %zu bytes", n, size);
}

#define BYTES(count) WEFT_TYPE(struct { char bytes[count]; })

TEST_EVERYWHERE(fill_copies_an_element_of_any_size_at_the_call)
{
    const weft_type types[] = {
        WEFT_TYPE(char), WEFT_TYPE(int16_t), WEFT_TYPE(double), WEFT_TYPE(long double),
        BYTES(2),        BYTES(3),           BYTES(4),          BYTES(7),
        BYTES(12),       BYTES(257),         BYTES(5000),       BYTES(70001),
    };
    for (size_t k = 0; k < COUNT_OF(types); k++)
        check_fill_of(types[k]);
}

TEST_EVERYWHERE(large_and_tall_boxes_arrive_whole)
{
    const weft_box shapes[] = {weft_shape(1, 5000003), weft_shape(70001, 5),
                               weft_shape(3, 1500001)};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const int64_t rows = shapes[k].dim[0].hi, columns = shapes[k].dim[1].hi;
        const weft_box inner = weft_span(0, rows, 1, columns - 1);
        const weft_buffer x = ramp(shapes[k]), y = zeros(shapes[k]);
        fill(q, y, -7);
        weft_copy(q, weft_slice(y, inner), weft_slice(x, inner));
        kernel_add(q, y, 1);
        const int32_t *got = contents(y);
        int64_t wrong = 0;
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                wrong += *got++ != (j == 0 || j == columns - 1 ? -6 : i * columns + j + 1);
        CHECK_EQ(wrong, 0);
    }
}

TEST_EVERYWHERE(a_copy_joins_interleaved_boxes_of_one_buffer)
{
    const weft_buffer x = ramp(weft_shape(2, 4));
    weft_copy(q, weft_slice(x, weft_span(0, 2, 2, 4)), weft_slice(x, weft_span(0, 2, 0, 2)));
    CHECK_INTS(x, 0, 1, 0, 1, 4, 5, 4, 5);
}

TEST_EVERYWHERE(a_copy_between_overlapping_or_unequal_boxes_is_refused)
{
    const weft_buffer x = ramp(weft_shape(6));
    CHECK_REFUSED(weft_copy(q, x, x));
    CHECK_REFUSED(weft_copy(q, part(x, 0, 3), part(x, 2, 5)));
    CHECK_REFUSED(weft_copy(q, x, zeros(weft_shape(7))));
    CHECK_REFUSED(weft_copy(q, x, zeros(weft_shape(6, 1))));
    CHECK_REFUSED(weft_copy(q, zeros(weft_shape(2, 3)), zeros(weft_shape(3, 2))));
    CHECK_REFUSED(weft_copy(q, x, weft_buffer_create(ctx, "f", WEFT_TYPE(float), weft_shape(6))));
    CHECK_INTS(x, 0, 1, 2, 3, 4, 5);
}

TEST(missing_pointers_and_bad_modes_are_invalid)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_view view;
    CHECK_REFUSED(weft_fill(q, x, NULL));
    CHECK_INVALID(weft_get(x, NULL));
    CHECK_INVALID(weft_put(x, NULL));
    CHECK_INVALID(weft_map(x, WEFT_READ, NULL));
    CHECK_INVALID(weft_map(x, (weft_mode)0, &view));
    CHECK_INVALID(weft_map(x, (weft_mode)4, &view));
    CHECK_INVALID(weft_unmap(x));
}

TEST_EVERYWHERE(a_put_follows_earlier_readers_and_keeps_nothing_of_its_source)
{
    enum { COUNT = 50000 };
    const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
    int32_t *const source = scratch(COUNT * sizeof *source);
    for (int32_t round = 1; round <= 10; round++) {
        kernel_double(q, y, x);
        for (int k = 0; k < COUNT; k++)
            source[k] = round;
        CHECK_OK(weft_put(x, source));
        memset(source, 0xff, COUNT * sizeof *source);
        CHECK_ALL(y, 2 * (round - 1));
    }
}

TEST_EVERYWHERE(a_map_shows_the_slice_row_major)
{
    const weft_buffer x = ramp(weft_shape(5, 7)), slice = weft_slice(x, weft_span(1, 3, 2, 6));
    weft_view view;
    kernel_add(q, x, 100);
    if (!CHECK_OK(weft_map(slice, WEFT_READ, &view)))
        return;
    CHECK(view.rank == 2 && view.extent[0] == 2 && view.extent[1] == 4);
    CHECK(view.stride[0] >= 4 && view.stride[1] == 1);
    for (int d = 2; d < WEFT_MAX_RANK; d++)
        CHECK_EQ(view.extent[d], 1);
    CHECK_EQ(((int32_t *)view.ptr)[view.stride[0] + 3], 119);
    CHECK_OK(weft_unmap(slice));
}

TEST_EVERYWHERE(a_map_holds_up_conflicting_work_and_no_other)
{
    const weft_buffer x = zeros(weft_shape(4)), mapped = part(x, 0, 2);
    weft_view view;
    kernel_add(q, x, 1);
    if (!CHECK_OK(weft_map(mapped, WEFT_UPDATE, &view)))
        return;
    CHECK(finishes(kernel_add(q, part(x, 2, 4), 1)));
    CHECK(stays_pending(kernel_double(q, x, x)));
    ((int32_t *)view.ptr)[1] += 10;
    CHECK_OK(weft_unmap(mapped));
    CHECK_INTS(x, 2, 22, 4, 4);
}

TEST_EVERYWHERE(a_read_map_admits_readers_and_keeps_its_contents)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    weft_view first, second;
    if (!CHECK_OK(weft_map(x, WEFT_READ, &first)) || !CHECK_OK(weft_map(x, WEFT_READ, &second)))
        return;
    kernel_double(q, y, x);
    CHECK_INTS(y, 0, 2, 4, 6);
    CHECK_INTS(x, 0, 1, 2, 3);
    fill(q, x, 9);
    const weft_event flushed = weft_flush(q, x);
    CHECK_OK(weft_unmap(x));
    CHECK(stays_pending(flushed));
    CHECK_EQ(((int32_t *)first.ptr)[3], 3);
    CHECK_OK(weft_unmap(x));
    CHECK_INVALID(weft_unmap(x));
    CHECK_ALL(x, 9);
}

TEST_EVERYWHERE(a_write_map_replaces_its_slice_only)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_view view;
    kernel_add(q, x, 1);
    if (!CHECK_OK(weft_map(part(x, 1, 3), WEFT_WRITE, &view)))
        return;
    memcpy(view.ptr, (int32_t[]){7, 8}, 2 * sizeof(int32_t));
    CHECK_INVALID(weft_unmap(x));
    CHECK_INVALID(weft_unmap(part(x, 1, 2)));
    CHECK_INVALID(weft_buffer_release(x));
    CHECK_OK(weft_unmap(part(x, 1, 3)));
    kernel_add(q, x, 1);
    CHECK_INTS(x, 2, 8, 9, 2);
}

TEST_EVERYWHERE(close_ends_a_map_and_keeps_what_was_written)
{
    int32_t *const host = ramp_memory(4);
    const weft_buffer x = wrap(host, weft_shape(4));
    weft_view view;
    kernel_add(q, x, 1);
    if (!CHECK_OK(weft_map(part(x, 0, 2), WEFT_UPDATE, &view)))
        return;
    *(int32_t *)view.ptr = 50;
    CHECK_OK(close_context());
    CHECK(host[0] == 50 && host[1] == 2 && host[3] == 4);
}

TEST_EVERYWHERE(a_flush_is_asynchronous_and_works_from_any_queue)
{
    int32_t *const host = ramp_memory(4);
    const weft_buffer x = wrap(host, weft_shape(4));
    weft_queue *const on_cpu = weft_queue_create(ctx, "cpu", 0);
    gate *const first = gate_create();
    task_await(on_cpu, first, weft_update(x));
    kernel_add(q, x, 10);
    const weft_event flushed = weft_flush(q, x);
    CHECK(stays_pending(flushed));
    gate_open(first);
    CHECK_OK(weft_event_wait(flushed));
    CHECK_EQ(host[3], 13);
    kernel_add(q, x, 10);
    weft_flush(on_cpu, x);
    CHECK_OK(weft_wait(on_cpu));
    CHECK_EQ(host[3], 23);
}
