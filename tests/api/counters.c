/* The counters. They also show that Weft copies only data that is both stale and needed. */
#include "../support/fixtures.h"

static int64_t counter(const char *name)
{
    CHECK_OK(weft_wait(q));
    return weft_counter(ctx, name);
}

/* Checks the totals since the context opened, counted in elements of int32_t. */
#define CHECK_MOVED(up, down)                                                                      \
    (CHECK_EQ(counter("bytes_up"), INT64_C(4) * (up)),                                             \
     CHECK_EQ(counter("bytes_down"), INT64_C(4) * (down)))

WEFT_KERNEL(neighbours, (i), (WEFT_IN(int32_t, x, WEFT_NEAR(i, 2)), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i]; })

WEFT_KERNEL(ring, (i), (WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 2)), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i]; })

TEST_EVERYWHERE(counters_start_at_zero)
{
    const char *const names[] = {"tasks",      "tiled",      "launches",         "bytes_up",
                                 "bytes_down", "bytes_peer", "device_bytes_peak"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        CHECK_EQ(counter(names[k]), 0);
}

TEST(an_unknown_counter_is_an_error_that_names_it)
{
    CHECK_EQ(weft_counter(ctx, "sheep"), -1);
    CHECK_ERROR_SAYS("sheep");
    CHECK_EQ(weft_counter(ctx, NULL), -1);
}

TEST_EVERYWHERE(tasks_counts_submissions_and_launches_counts_kernels_off_the_cpu)
{
    const weft_buffer x = ramp(weft_shape(100000)), y = zeros(weft_shape(100000));
    fill(q, y, 1);
    weft_copy(q, y, x);
    kernel_add(q, y, 1);
    kernel_double(q, x, y);
    task_add(q, x, 1);
    weft_flush(q, x);
    CHECK_OK(weft_put(y, contents(x)));
    CHECK_EQ(counter("tasks"), 6);
    CHECK_EQ(counter("launches"), strcmp(device, "cpu") == 0 ? 0 : 2);
}

TEST_EVERYWHERE(refused_and_skipped_submissions_are_not_counted)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_REFUSED(weft_copy(q, x, x));
    task_fail(q, "broken", weft_write(x));
    kernel_add(q, x, 1);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_EQ(counter("tasks"), 1);
    CHECK_EQ(counter("launches"), 0);
}

TEST_OFF_CPU(a_launch_in_chunks_is_one_task_and_moves_the_same_bytes)
{
    reopen("chunk=100");
    const weft_buffer y = ramp(weft_shape(1000));
    neighbours(q, weft_shape(1000), ramp(weft_shape(1000)), y);
    weft_flush(q, y);
    CHECK_EQ(counter("tasks"), 2);
    CHECK(counter("launches") >= 5 && counter("launches") <= 20);
    CHECK_MOVED(1000, 1000);
}

TEST(the_cpu_moves_nothing)
{
    const weft_buffer x = ramp(weft_shape(100));
    kernel_add(q, x, 1);
    weft_flush(q, x);
    CHECK_MOVED(0, 0);
    CHECK_EQ(counter("device_bytes_peak"), 0);
}

TEST_OFF_CPU(data_that_is_kept_goes_up_once_and_a_wait_brings_none_back)
{
    int32_t *const host = ramp_memory(100);
    const weft_buffer x = kept_on_device(wrap(host, weft_shape(100)));
    for (int k = 0; k < 5; k++)
        kernel_add(q, x, 1);
    CHECK_MOVED(100, 0);
    weft_flush(q, x);
    weft_flush(q, x);
    CHECK_MOVED(100, 100);
    CHECK_EQ(host[99], 104);
    CHECK_OK(weft_buffer_release(x));
    CHECK_MOVED(100, 100);
}

TEST_OFF_CPU(what_is_only_read_never_comes_back)
{
    const weft_buffer x = ramp(weft_shape(100)), y = zeros(weft_shape(100));
    kernel_double(q, y, x);
    CHECK_EQ(contents(x)[99], 99);
    kernel_double(q, y, x);
    CHECK_OK(weft_buffer_release(x));
    CHECK_OK(weft_buffer_release(y));
    CHECK_MOVED(100, 0);
}

TEST_OFF_CPU(zeros_and_fills_are_not_uploaded)
{
    const weft_buffer x = zeros(weft_shape(100)), y = kept_on_device(ramp(weft_shape(100)));
    CHECK_OK(weft_put(part(x, 40, 43), ramp_memory(3)));
    kernel_add(q, x, 1);
    fill(q, y, 7);
    kernel_add(q, y, 1);
    CHECK_MOVED(3, 0);
    CHECK_INTS(part(x, 39, 44), 1, 1, 2, 3, 1);
}

TEST_OFF_CPU(overlapping_slices_upload_only_their_difference)
{
    const weft_buffer x = kept_on_device(ramp(weft_shape(20, 30)));
    kernel_add(q, weft_slice(x, weft_span(2, 12, 5, 15)), 1);
    CHECK_MOVED(100, 0);
    kernel_add(q, weft_slice(x, weft_span(7, 17, 10, 20)), 1);
    CHECK_MOVED(175, 0);
    weft_flush(q, weft_slice(x, weft_span(0, 7, 0, 30)));
    CHECK_MOVED(175, 50);
    CHECK_OK(weft_buffer_release(x));
    CHECK_MOVED(175, 175);
}

TEST_OFF_CPU(a_host_write_makes_only_its_box_stale)
{
    const weft_buffer x = kept_on_device(ramp(weft_shape(100)));
    kernel_add(q, x, 1);
    CHECK_OK(weft_put(part(x, 10, 15), ramp_memory(5)));
    task_set(weft_queue_create(ctx, "cpu", 0), part(x, 50, 57), 0);
    kernel_add(q, x, 1);
    CHECK_MOVED(112, 0);
}

TEST_OFF_CPU(each_mode_of_map_moves_what_it_must)
{
    const weft_buffer x = kept_on_device(ramp(weft_shape(100)));
    const weft_mode modes[] = {WEFT_READ, WEFT_WRITE, WEFT_UPDATE};
    const int64_t lo[] = {0, 10, 30}, hi[] = {10, 30, 70};
    kernel_add(q, x, 1);
    for (size_t k = 0; k < COUNT_OF(modes); k++) {
        weft_view view;
        if (!CHECK_OK(weft_map(part(x, lo[k], hi[k]), modes[k], &view)))
            return;
        if (modes[k] == WEFT_WRITE)
            memset(view.ptr, 0, (size_t)view.extent[0] * sizeof(int32_t));
        CHECK_OK(weft_unmap(part(x, lo[k], hi[k])));
    }
    kernel_add(q, x, 1);
    CHECK_MOVED(100 + 20 + 40, 10 + 40);
}

TEST_OFF_CPU(a_get_downloads_only_its_box)
{
    const weft_buffer x = zeros(weft_shape(20, 30));
    kernel_add(q, x, 1);
    CHECK_ALL(weft_slice(x, weft_span(3, 6, 4, 8)), 1);
    CHECK_MOVED(0, 12);
}

TEST_OFF_CPU(a_stencil_uploads_its_clipped_halo)
{
    const weft_buffer x = kept_on_device(ramp(weft_shape(100))),
                      y = kept_on_device(ramp(weft_shape(100)));
    neighbours(q, weft_span(40, 50), x, y);
    CHECK_MOVED(14, 0);
    neighbours(q, weft_shape(10), part(x, 70, 81), y);
    CHECK_MOVED(14 + 11, 0);
}

TEST_OFF_CPU(a_periodic_stencil_away_from_the_ends_uploads_only_its_halo)
{
    ring(q, weft_span(40, 50), ramp(weft_shape(100)), zeros(weft_shape(100)));
    CHECK_MOVED(14, 0);
}

TEST_OFF_CPU(padding_is_not_copied)
{
    const weft_buffer x = weft_buffer_wrap_pitched(ctx, "x", WEFT_TYPE(int32_t), weft_shape(10, 7),
                                                   ramp_memory(160), (int64_t[]){16, 1});
    kernel_add(q, x, 1);
    weft_flush(q, x);
    CHECK_MOVED(70, 70);
}

TEST_OFF_CPU(a_copy_within_the_device_crosses_no_link)
{
    const weft_buffer x = zeros(weft_shape(100)), y = kept_on_device(ramp(weft_shape(100)));
    kernel_add(q, x, 1);
    weft_copy(q, y, x);
    kernel_add(q, y, 1);
    CHECK_MOVED(0, 0);
    CHECK_EQ(counter("bytes_peer"), 0);
}

TEST_OFF_CPU(a_vast_buffer_takes_memory_only_where_it_is_used)
{
    const weft_buffer vast = zeros(weft_shape(INT64_C(1) << 34));
    kernel_add(q, part(vast, INT64_C(1) << 33, (INT64_C(1) << 33) + 1000), 1);
    CHECK(counter("device_bytes_peak") >= 4000);
    CHECK(counter("device_bytes_peak") <= 64 << 20);
}

TEST_OFF_CPU(a_loop_of_temporaries_stays_small)
{
    enum { COUNT = 1 << 16 };
    const weft_buffer x = zeros(weft_shape(COUNT));
    for (int k = 0; k < 400; k++) {
        const weft_buffer temporary = zeros(weft_shape(COUNT));
        weft_copy(q, temporary, x);
        kernel_add(q, temporary, 1);
        weft_copy(q, x, temporary);
        CHECK_OK(weft_buffer_release(temporary));
    }
    CHECK_ALL(x, 400);
    CHECK(counter("device_bytes_peak") <= INT64_C(4) * COUNT * 100);
}
