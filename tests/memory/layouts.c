/* Layouts on devices, column-major host memory, and wrapped device memory. The model test mixes
 * these with everything else; tests/device/cuda/libraries.cu wraps a real GPU's memory. */
#include "../support/fixtures.h"

static const int32_t transposed[] = {1, 0};

/* clang-format off */
WEFT_KERNEL(row_sums, (i), (WEFT_IN(int32_t, a, i, WEFT_ALL), WEFT_OUT(int32_t, sums, i)),
{
    int32_t sum = 0;
    for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++)
        sum += (int32_t)(k + 1) * a[i][k];
    sums[i] = sum;
})

WEFT_COMMON(
    static inline int32_t second_in(const int32_t *row) { return row[1]; }
    static inline int32_t second_of(WEFT_ARRAY(const int32_t, a, 2), int64_t i) { return a[i][1]; }
)

WEFT_KERNEL(by_pointer, (i), (WEFT_IN(int32_t, a, i, WEFT_ALL), WEFT_OUT(int32_t, y, i)),
{
    y[i] = second_in(&a[i][0]);
})

WEFT_KERNEL(by_cast, (i), (WEFT_IN(int32_t, a, i, WEFT_ALL), WEFT_OUT(int32_t, y, i)),
{
    y[i] = (int32_t)((const uint32_t *)&a[i][0])[1];
})

WEFT_KERNEL(by_array, (i), (WEFT_IN(int32_t, a, i, WEFT_ALL), WEFT_OUT(int32_t, y, i)),
{
    y[i] = second_of(WEFT_PASS(a), i);
})
/* clang-format on */

static int32_t *ramp_plus(int64_t count, int32_t amount)
{
    int32_t *const values = ramp_memory(count);
    for (int64_t k = 0; k < count; k++)
        values[k] += amount;
    return values;
}

TEST_EVERYWHERE(a_layout_changes_no_index)
{
    enum { ROWS = 100000, COLUMNS = 5 };
    const weft_buffer a = ramp(weft_shape(ROWS, COLUMNS)), sums = zeros(weft_shape(ROWS));
    CHECK_OK(weft_buffer_set_layout(a, NULL, transposed));
    kernel_add(q, a, 1);
    row_sums(q, weft_shape(ROWS), a, sums);
    int32_t *const wanted = ramp_memory(ROWS);
    for (int32_t i = 0; i < ROWS; i++)
        wanted[i] = 15 * COLUMNS * i + 55;
    CHECK_ARRAY(sums, wanted, ROWS);
    CHECK_ARRAY(a, ramp_plus((int64_t)ROWS * COLUMNS, 1), (int64_t)ROWS * COLUMNS);
    const int64_t bytes =
        strcmp(device, "cpu") == 0 ? 0 : (int64_t)sizeof(int32_t) * ROWS * COLUMNS;
    CHECK_EQ(weft_counter(ctx, "bytes_up"), bytes);
}

TEST_EVERYWHERE(helpers_follow_a_layout_through_a_row_pointer_or_an_array)
{
    const weft_buffer a = ramp(weft_shape(3, 4)), y = zeros(weft_shape(3));
    CHECK_OK(weft_buffer_set_layout(a, NULL, transposed));
    by_pointer(q, weft_shape(3), a, y);
    CHECK_INTS(y, 1, 5, 9);
    kernel_add(q, a, 10);
    by_array(q, weft_shape(3), a, y);
    CHECK_INTS(y, 11, 15, 19);
}

TEST_EVERYWHERE(a_pointer_that_was_cast_may_not_move_over_a_layout)
{
    const weft_buffer a = ramp(weft_shape(3, 4)), y = zeros(weft_shape(3));
    CHECK_OK(weft_buffer_set_layout(a, NULL, transposed));
    CHECK_REFUSED(by_cast(q, weft_shape(3), a, y));
    CHECK_ERROR_SAYS("moves a pointer over 'a'");
    CHECK_OK(weft_buffer_set_layout(a, NULL, (const int32_t[]){0, 1}));
    by_cast(q, weft_shape(3), a, y);
    CHECK_INTS(y, 1, 5, 9);
}

TEST_OFF_CPU(a_replay_may_not_move_such_a_pointer_over_a_layout_that_came_later)
{
    const weft_buffer a = ramp(weft_shape(3, 4)), y = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    by_cast(q, weft_shape(3), a, y);
    weft_graph *const graph = weft_record_end(q);
    weft_replay(q, graph);
    CHECK_INTS(y, 1, 5, 9);
    CHECK_OK(weft_buffer_set_layout(a, NULL, transposed));
    CHECK_REFUSED(weft_replay(q, graph));
    CHECK_ERROR_SAYS("moves a pointer over 'a'");
}

TEST_OFF_CPU(transfers_convert_boxes_of_every_shape)
{
    static const int64_t shapes[][2] = {{1, 700000}, {700000, 1}, {3, 300001}, {1100, 1300}};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const weft_box shape = weft_shape(shapes[k][0], shapes[k][1]);
        const weft_buffer a = ramp(shape);
        CHECK_OK(weft_buffer_set_layout(a, device, transposed));
        kernel_add(q, a, 3);
        CHECK_ARRAY(weft_slice(a, weft_shape(1, shapes[k][1])), ramp_plus(shapes[k][1], 3),
                    shapes[k][1]);
        CHECK_ARRAY(a, ramp_plus(volume(shape), 3), volume(shape));
    }
}

static int check_row_major(const weft_frame *frame)
{
    const weft_view *const view = frame->view;
    const int32_t *const values = view->ptr;
    return view->stride[1] != 1 || values[1] != 2 || values[view->stride[0]] != view->extent[1] + 1;
}

TEST_EVERYWHERE(tasks_and_maps_see_rows_whatever_the_layout)
{
    static const weft_task rows = {.name = "rows", .cpu = check_row_major};
    const weft_buffer a = ramp(weft_shape(6, 9));
    CHECK_OK(weft_buffer_set_layout(a, NULL, transposed));
    kernel_add(q, a, 1);
    CHECK_OK(weft_event_wait(weft_submit(q, &rows, NULL, 0, weft_read(a))));
    weft_view view;
    CHECK_OK(weft_map(a, WEFT_READ, &view));
    CHECK_EQ(check_row_major(&(weft_frame){.view = &view}), 0);
    CHECK_OK(weft_unmap(a));
}

TEST_SIM(a_bad_layout_is_refused)
{
    const weft_buffer a = zeros(weft_shape(4, 4));
    CHECK_INVALID(weft_buffer_set_layout(a, NULL, (const int32_t[]){1, 1}));
    CHECK_ERROR_SAYS("entry 1 of the order is 1");
    CHECK_INVALID(weft_buffer_set_layout(a, NULL, (const int32_t[]){-1, 0}));
    CHECK_INVALID(weft_buffer_set_layout(a, NULL, (const int32_t[]){0, 2}));
    CHECK_INVALID(weft_buffer_set_layout(a, "cpu", transposed));
    CHECK_ERROR_SAYS("row-major");
    CHECK_INVALID(weft_buffer_set_layout(weft_slice(a, weft_shape(2, 2)), NULL, transposed));
    CHECK_STATUS(weft_buffer_set_layout(a, "sim:9", transposed), WEFT_ERR_NO_DEVICE);
    typedef struct {
        char bytes[70000];
    } huge;
    CHECK_INVALID(weft_buffer_set_layout(
        weft_buffer_create(ctx, "huge", WEFT_TYPE(huge), weft_shape(2, 2)), NULL, transposed));
    CHECK_OK(weft_buffer_set_layout(a, "cpu", NULL));
}

TEST_EVERYWHERE(column_major_memory_is_read_and_written_back_in_place)
{
    int32_t matrix[] = {0, 3, -1, 1, 4, -1, 2, 5, -1}; /* 2 x 3, with a leading dimension of 3 */
    const weft_buffer a = weft_buffer_wrap_column_major(
        ctx, "a", WEFT_TYPE(int32_t), weft_shape(2, 3), matrix, (const int64_t[]){1, 3});
    CHECK_INTS(a, 0, 1, 2, 3, 4, 5);
    kernel_add(q, weft_slice(a, weft_span(1, 2, 0, 3)), 10);
    CHECK_OK(weft_event_wait(weft_flush(q, a)));
    CHECK(matrix[0] == 0 && matrix[1] == 13 && matrix[4] == 14 && matrix[7] == 15);
    task_add(q, a, 100);
    CHECK_OK(close_context());
    const int32_t wanted[] = {100, 113, -1, 101, 114, -1, 102, 115, -1};
    CHECK(memcmp(matrix, wanted, sizeof wanted) == 0);
}

TEST(column_major_memory_is_checked_as_any_other)
{
    int32_t matrix[12] = {0};
    const weft_type type = WEFT_TYPE(int32_t);
    const weft_box shape = weft_shape(2, 3);
    const int64_t stride[] = {1, 4};
    CHECK_INVALID(
        weft_buffer_wrap_column_major(ctx, "a", type, shape, matrix, (const int64_t[]){3, 1})
            .status);
    CHECK_ERROR_SAYS("first stride");
    CHECK_INVALID(
        weft_buffer_wrap_column_major(ctx, "a", type, shape, matrix, (const int64_t[]){1, 1})
            .status);
    const weft_buffer top = weft_buffer_wrap_column_major(ctx, "top", type, shape, matrix, stride);
    const weft_buffer bottom =
        weft_buffer_wrap_column_major(ctx, "bottom", type, shape, matrix + 2, stride);
    CHECK_INVALID(wrap(matrix + 9, weft_shape(1)).status);
    CHECK_ERROR_SAYS("already wrapped, by buffer 'top'");
    CHECK_OK(weft_buffer_release(top));
    CHECK_OK(weft_buffer_release(bottom));
}

TEST_SIM(device_memory_is_used_in_place_and_written_back_to)
{
    enum { COUNT = 100000 };
    reopen("device_memory=4K");
    int32_t *const memory = ramp_memory(COUNT);
    const weft_buffer x = weft_buffer_wrap_device(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT),
                                                  device, memory, NULL);
    kernel_add(q, x, 1);
    CHECK_OK(weft_event_wait(task_add(q, x, 1)));
    CHECK_EQ(memory[COUNT - 1], COUNT + 1);
    CHECK_EQ(weft_counter(ctx, "bytes_up") + weft_counter(ctx, "device_bytes_peak"), 0);

    CHECK_OK(weft_put(part(x, 5, 7), (const int32_t[]){-1, -2}));
    CHECK_INTS(part(x, 4, 8), 6, -1, -2, 9);
    CHECK_OK(weft_buffer_release(x));
    CHECK(memory[5] == -1 && memory[6] == -2);
    CHECK_EQ(weft_counter(ctx, "bytes_up"), 2 * sizeof(int32_t));
}

TEST_OFF_CPU(device_memory_must_be_on_one_device_that_is_there)
{
    const weft_type type = WEFT_TYPE(int32_t);
    int32_t *const memory = ramp_memory(4);
    CHECK_INVALID(
        weft_buffer_wrap_device(ctx, "x", type, weft_shape(4), "cpu+sim", memory, NULL).status);
    CHECK_ERROR_SAYS("several devices");
    CHECK_STATUS(
        weft_buffer_wrap_device(ctx, "x", type, weft_shape(4), "sim:9", memory, NULL).status,
        WEFT_ERR_NO_DEVICE);
    CHECK_INVALID(
        weft_buffer_wrap_device(ctx, "x", type, weft_shape(4), device, NULL, NULL).status);
    CHECK_INVALID(
        weft_buffer_wrap_device(NULL, "x", type, weft_shape(4), device, memory, NULL).status);
    if (strncmp(device, "sim", 3) != 0) {
        CHECK_INVALID(
            weft_buffer_wrap_device(ctx, "x", type, weft_shape(4), device, memory, NULL).status);
        CHECK_ERROR_SAYS("is not on");
    }
}
