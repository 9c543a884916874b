/* Simulated devices: several at once, their link and their faults. Also the cap on memory. */
#include <time.h>

#include "../support/fixtures.h"

enum { MEGABYTE = (1 << 20) / sizeof(int32_t) };

static int record_address(const weft_frame *frame)
{
    **(void **const *)frame->args = frame->view[0].ptr;
    return 0;
}

TEST_SIM(a_cpu_body_runs_on_the_devices_own_memory)
{
    const weft_task task = {.name = "record_address", .cpu = record_address};
    int32_t *const host = ramp_memory(4);
    void **const seen = scratch(sizeof *seen);
    const weft_buffer x = kept_on_device(wrap(host, weft_shape(4)));
    weft_submit(q, &task, &seen, sizeof seen, weft_read(x));
    task_add(q, x, 10);
    CHECK_OK(weft_wait(q));
    CHECK(*seen != NULL && *seen != host);
    CHECK_EQ(host[3], 3);
    CHECK_INTS(x, 10, 11, 12, 13);
}

TEST_SIM(data_moves_between_devices_without_the_host)
{
    reopen("sim=3");
    weft_queue *const second = weft_queue_create(ctx, "sim:1", 0);
    weft_queue *const third = weft_queue_create(ctx, "sim:2", 0);
    const weft_buffer x = zeros(weft_shape(100)), y = zeros(weft_shape(100));
    kernel_add(q, part(x, 0, 60), 1);
    kernel_add(second, part(x, 50, 100), 2);
    kernel_double(third, y, x);
    kernel_double(third, y, x);
    CHECK_OK(weft_wait(third));
    CHECK_EQ(weft_counter(ctx, "bytes_peer"), 4 * (10 + 100));
    CHECK_EQ(weft_counter(ctx, "bytes_up") + weft_counter(ctx, "bytes_down"), 0);
    CHECK_ALL(part(y, 0, 50), 2);
    CHECK_ALL(part(y, 50, 60), 6);
    CHECK_ALL(part(y, 60, 100), 4);
}

TEST_SIM(devices_run_at_once)
{
    reopen("sim=2");
    gate *const handed_over = gate_create();
    task_await(q, handed_over, unrelated());
    task_open(weft_queue_create(ctx, "sim:1", 0), handed_over, unrelated());
    CHECK_OK(weft_wait(q));
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* This checks only a lower bound on the time, which a slow machine cannot break. */
TEST_SIM(the_link_is_no_faster_than_its_bandwidth)
{
    reopen("sim_bandwidth=20M");
    const weft_buffer x = ramp(weft_shape(MEGABYTE));
    const double start = seconds_now();
    /* Without this wait, the upload and the download would overlap. */
    CHECK_OK(weft_event_wait(kernel_add(q, x, 1)));
    CHECK_OK(weft_event_wait(weft_flush(q, x)));
    CHECK(seconds_now() - start >= 0.09);
}

/* Each device's download ends on the thread of its stream for small copies. That makes more uploads
 * ready than the other device's stream can hold. */
static void flood_each_other(void)
{
    enum { COUNT = 3000 };
    reopen("sim=2,sim_bandwidth=1M");
    weft_queue *const queues[] = {q, weft_queue_create(ctx, "sim:1", 0)};
    const weft_buffer x[] = {zeros(weft_shape(COUNT)), zeros(weft_shape(COUNT))};
    const weft_buffer both = zeros(weft_shape(1));
    gate *const start = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), start, weft_write(both));
    for (int d = 0; d < 2; d++) {
        CHECK_OK(weft_queue_after(queues[d], task_nothing(queues[d], weft_read(both))));
        fill(queues[d], x[d], 1);
        weft_flush(queues[d], x[d]);
    }
    for (int d = 0; d < 2; d++)
        for (int k = 0; k < COUNT; k++)
            task_nothing(queues[1 - d], weft_read(part(x[d], k, k + 1)));
    gate_open(start);
    CHECK_OK(weft_wait(queues[0]));
    CHECK_OK(weft_wait(queues[1]));
}

TEST_SIM(two_devices_may_flood_each_other_with_small_copies)
{
    for (int round = 0; round < 8; round++)
        flood_each_other();
}

/* There are more pairs of tasks than streams. The second task of each pair could be queued behind
 * the first. */
TEST_SIM(tasks_that_wait_leave_a_stream_for_one_that_can_start)
{
    const weft_buffer blocked = zeros(weft_shape(1));
    gate *const last = gate_create(), *const submitted = gate_create();
    task_await(q, last, weft_write(blocked));
    for (int k = 0; k < 12; k++) {
        const weft_buffer own = zeros(weft_shape(1));
        task_await(q, submitted, weft_write(own));
        weft_copy(q, own, blocked);
    }
    gate_open(submitted);
    task_open(q, last, unrelated());
    CHECK_OK(weft_wait(q));
}

TEST_OFF_CPU(past_the_memory_cap_a_submission_is_refused_and_the_device_goes_on)
{
    reopen("device_memory=4M,split=0");
    const weft_buffer large = ramp(weft_shape(5 * MEGABYTE));
    CHECK_REFUSED_WITH(kernel_add(q, large, 1), WEFT_ERR_NO_MEMORY);
    kernel_add(q, part(large, 10, 10 + MEGABYTE), 1);
    CHECK_INTS(part(large, 9, 12), 9, 11, 12);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 4 << 20);
}

TEST_OFF_CPU(a_refusal_for_memory_keeps_none)
{
    reopen("device_memory=4M,split=0");
    const weft_buffer x = zeros(weft_shape(3 * MEGABYTE)), y = zeros(weft_shape(3 * MEGABYTE));
    const weft_buffer z = zeros(weft_shape(3 * MEGABYTE));
    CHECK_REFUSED_WITH(kernel_double(q, y, x), WEFT_ERR_NO_MEMORY);
    kernel_add(q, z, 1);
    CHECK_ALL(z, 1);
    CHECK_ALL(y, 0);
}

TEST_OFF_CPU(released_memory_is_reused_at_once_whatever_the_sizes)
{
    reopen("device_memory=4M");
    const weft_buffer lasts = zeros(weft_shape(12));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    for (int32_t k = 0; k < 12; k++) {
        const int64_t count = (k % 3 + 1) * (int64_t)MEGABYTE;
        const weft_buffer temporary = zeros(weft_shape(count));
        kernel_add(q, temporary, k);
        weft_copy(host, part(lasts, k, k + 1), part(temporary, count - 1, count));
        CHECK_OK(weft_buffer_release(temporary));
    }
    CHECK_ARRAY(lasts, ramp_memory(12), 12);
}

/* The buffer is too large a part of the device's memory to get one allocation at once. */
TEST_SIM(rows_used_one_by_one_are_seldom_moved)
{
    reopen("device_memory=64M");
    const weft_task task = {.name = "record_address", .cpu = record_address};
    void **const seen = scratch(sizeof *seen);
    const weft_buffer x = zeros(weft_shape(64 * (int64_t)MEGABYTE));
    int moves = 0;
    for (int64_t row = 0; row < 2048; row++) {
        const void *const before = *seen;
        fill(q, part(x, 64 * row, 64 * row + 64), 1);
        if (row % 64)
            continue;
        CHECK_OK(
            weft_event_wait(weft_submit(q, &task, &seen, sizeof seen, weft_read(part(x, 0, 1)))));
        moves += *seen != before;
    }
    CHECK(moves <= 8);
    CHECK_ALL(part(x, 0, 2048 * (int64_t)64), 1);
}

TEST_SIM(a_failed_allocation_is_a_refusal)
{
    reopen("sim_fault=alloc:1");
    const weft_buffer x = ramp(weft_shape(3));
    CHECK_REFUSED_WITH(kernel_add(q, x, 1), WEFT_ERR_NO_MEMORY);
    CHECK_REFUSED_WITH(fill(q, x, 1), WEFT_ERR_NO_MEMORY);
    kernel_add(weft_queue_create(ctx, "cpu", 0), x, 5);
    CHECK_INTS(x, 5, 6, 7);
}

TEST_SIM(a_failed_launch_spoils_its_output_and_the_device_goes_on)
{
    reopen("sim_fault=launch:2");
    const weft_buffer x = ramp(weft_shape(3)), y = zeros(weft_shape(3));
    kernel_add(q, x, 1);
    CHECK_STATUS(weft_event_wait(kernel_double(q, y, x)), WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(y), WEFT_ERR_DEVICE);
    CHECK_ERROR_SAYS("twice");
    kernel_double(q, y, x);
    CHECK_INTS(y, 2, 4, 6);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
}

TEST_SIM(a_failed_upload_fails_its_reader_and_loses_no_data)
{
    reopen("sim_fault=copy:1");
    const weft_buffer x = ramp(weft_shape(3)), y = zeros(weft_shape(3));
    kernel_double(q, y, x);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(y), WEFT_ERR_DEVICE);
    CHECK_INTS(x, 0, 1, 2);
    kernel_double(q, y, x);
    CHECK_INTS(y, 0, 2, 4);
}

TEST_SIM(a_failed_download_fails_its_reader_and_loses_no_data)
{
    reopen("sim_fault=copy:1");
    const weft_buffer x = zeros(weft_shape(3));
    kernel_add(q, x, 4);
    CHECK_STATUS(read_status(x), WEFT_ERR_DEVICE);
    CHECK_ALL(x, 4);
}

/* The row and the column have an allocation each, and the accesses between them take time to
 * plan. */
TEST_SIM(an_upload_may_fail_while_its_next_reader_is_planned)
{
    enum { COUNT = 2000 };
    const weft_task task = {.name = "record_address", .cpu = record_address};
    void **const seen = scratch(sizeof *seen);
    weft_access *const accesses = scratch(COUNT * sizeof *accesses);
    for (int trial = 0; trial < rounds_of(8); trial++) {
        reopen("sim_fault=copy:1");
        const weft_buffer x = zeros(weft_shape(1024, 1024)), other = zeros(weft_shape(COUNT));
        const weft_buffer row = weft_slice(x, weft_shape(1, 1024));
        for (int k = 0; k < COUNT; k++)
            accesses[k] = weft_read(k % 2 ? part(other, k, k + 1) : other);
        accesses[0] = weft_read(row);
        accesses[COUNT - 1] = weft_read(weft_slice(x, weft_shape(1024, 1)));
        gate *const written = gate_create();
        task_await(weft_queue_create(ctx, "cpu", 0), written, weft_update(row));
        const weft_event first = task_nothing(q, weft_read(row));
        gate_open(written);
        CHECK_OK(weft_submit_list(q, &task, &seen, sizeof seen, accesses, COUNT).status);
        CHECK_STATUS(weft_event_wait(first), WEFT_ERR_DEVICE);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
        CHECK_OK(weft_event_wait(task_nothing(q, accesses[COUNT - 1])));
    }
}

TEST_SIM(a_failed_write_back_fails_the_close)
{
    reopen("sim_fault=copy:1");
    fill(q, ramp(weft_shape(3)), 4);
    CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
}

TEST_SIM(the_close_hears_of_a_release_whose_write_back_failed)
{
    const weft_type type = WEFT_TYPE(int32_t);
    const weft_box shape = weft_shape(2, 3);
    for (int kind = 0; kind < 3; kind++) {
        reopen("sim_fault=copy:1");
        int32_t *const memory = ramp_memory(6);
        const weft_buffer x =
            kind == 0   ? wrap(memory, shape)
            : kind == 1 ? weft_buffer_wrap_column_major(ctx, "x", type, shape, memory, NULL)
                        : weft_buffer_wrap_device(ctx, "x", type, shape, device, memory, NULL);
        fill(kind == 2 ? weft_queue_create(ctx, "cpu", 0) : q, x, 4);
        CHECK_STATUS(weft_buffer_release(x), WEFT_ERR_DEVICE);
        CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
    }
}

TEST_SIM(a_device_fault_spoils_only_what_lived_there_and_the_rest_goes_on)
{
    reopen("sim=2,sim_fault=device:4");
    const weft_buffer input = ramp(weft_shape(3)), lost = zeros(weft_shape(3));
    const weft_buffer saved = zeros(weft_shape(3)), victim = zeros(weft_shape(3));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    weft_queue *const second = weft_queue_create(ctx, "sim:1", 0);
    kernel_double(q, lost, input);
    kernel_double(q, saved, input);
    kernel_add(q, saved, 1);
    weft_flush(q, saved);
    CHECK_OK(weft_wait(q));

    CHECK_STATUS(weft_event_wait(kernel_add(q, victim, 1)), WEFT_ERR_DEVICE);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    CHECK_REFUSED_WITH(kernel_add(q, input, 1), WEFT_ERR_DEVICE);
    CHECK_ERROR_SAYS("sim:0");
    CHECK_STATUS(read_status(victim), WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(lost), WEFT_ERR_DEVICE);
    CHECK_INTS(input, 0, 1, 2);

    kernel_add(second, saved, 1);
    kernel_double(host, lost, saved);
    CHECK_INTS(lost, 4, 8, 12);
}

TEST_SIM(work_queued_behind_any_fault_ends_and_never_gives_wrong_data)
{
    const char *const kinds[] = {"copy", "launch", "device"};
    for (int trial = 0; trial < 3 * 8; trial++) {
        reopen(formatted("sim=2,sim_fault=%s:%d", kinds[trial % 3], trial / 3 + 1));
        weft_queue *const queues[] = {q, weft_queue_create(ctx, "sim:1", WEFT_IN_ORDER),
                                      weft_queue_create(ctx, "cpu", 0)};
        const weft_buffer x = zeros(weft_shape(4));
        for (int step = 0; step < 4 * 12; step++)
            kernel_add(queues[step / 4 % 3], part(x, step % 4, step % 4 + 1), 1);
        int failed = 0;
        for (int k = 0; k < 4; k++) {
            int32_t got = 0;
            const weft_status status = weft_get(part(x, k, k + 1), &got);
            failed += status != WEFT_OK;
            if (!CHECK(status == WEFT_ERR_DEVICE || (status == WEFT_OK && got == 12)))
                note("%s, element %d is %d", weft_option(ctx, "sim_fault"), k, got);
        }
        CHECK(failed > 0);
        CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
    }
}
