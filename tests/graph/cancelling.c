/* weft_queue_cancel. The cases delay work with an open map, which works on every device, including
 * a GPU. */
#include "../support/cancelling.h"

static weft_buffer held(weft_buffer x)
{
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    return x;
}

TEST_EVERYWHERE(each_kind_of_submission_is_cancelled_and_spoils_what_it_writes)
{
    const weft_buffer x = held(ramp(weft_shape(COUNT)));
    const weft_buffer sum = zeros(weft_shape(1));
    const weft_buffer to[] = {zeros(weft_shape(COUNT)), zeros(weft_shape(COUNT)),
                              zeros(weft_shape(COUNT))};
    const weft_event events[] = {kernel_double(q, to[0], x),
                                 weft_copy(q, to[1], x),
                                 weft_inclusive_scan(q, to[2], x, WEFT_ADD),
                                 total(q, weft_shape(COUNT), x, sum),
                                 fill(q, part(x, 0, 1), 7),
                                 task_set(q, part(x, 1, 2), 7)};
    CHECK_OK(weft_queue_cancel(q));
    CHECK_OK(weft_unmap(x));
    for (size_t k = 0; k < COUNT_OF(events); k++)
        check_cancelled(events[k]);
    CHECK_ERROR_SAYS("task 'set' was cancelled");
    check_reported_once(q);
    CHECK_ERROR_SAYS("kernel 'twice' was cancelled");
    for (size_t k = 0; k < COUNT_OF(to); k++)
        CHECK_STATUS(read_status(to[k]), WEFT_ERR_CANCELLED);
    CHECK_STATUS(read_status(sum), WEFT_ERR_CANCELLED);
    CHECK_STATUS(read_status(part(x, 0, 1)), WEFT_ERR_CANCELLED);
    CHECK_INTS(part(x, 2, 4), 2, 3);
    CHECK_EQ(weft_counter(ctx, "tasks"), 0);
    CHECK_EQ(weft_counter(ctx, "launches"), 0);
    fill(q, x, 5);
    CHECK_ALL(x, 5);
}

TEST_EVERYWHERE(other_queues_skip_only_what_reads_the_spoiled_data)
{
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = held(ramp(weft_shape(2)));
    const weft_buffer spoiled = zeros(weft_shape(2)), next = zeros(weft_shape(2));
    const weft_buffer sound = zeros(weft_shape(2));
    kernel_double(q, spoiled, x);
    const weft_event skipped = kernel_double(other, next, spoiled);
    kernel_double(other, sound, x);
    weft_queue_cancel(q);
    const weft_event later = kernel_add(q, x, 1);
    weft_unmap(x);
    check_cancelled(skipped);
    CHECK_OK(weft_event_wait(later));
    CHECK_INTS(sound, 0, 2);
    CHECK_INTS(x, 1, 2);
    check_reported_once(other);
    check_reported_once(q);
}

TEST_EVERYWHERE(a_running_task_finishes_and_its_result_stays)
{
    const weft_buffer x = zeros(weft_shape(2));
    atomic_int runs = 0;
    weft_event running;
    task_set(q, x, 3);
    gate *const end = occupy(q, weft_update(x), &running);
    const weft_event waiting = task_count(q, &runs, weft_read(x));
    weft_queue_cancel(q);
    CHECK(stays_pending(waiting));
    gate_open(end);
    CHECK_OK(weft_event_wait(running));
    check_reported_once(q);
    CHECK_EQ(runs, 0);
    CHECK_ALL(x, 3);
}

TEST(work_that_only_lacks_a_worker_is_cancelled)
{
    reopen("threads=1");
    atomic_int runs = 0;
    weft_event running;
    const weft_buffer x = held(zeros(weft_shape(1)));
    for (int32_t k = 0; k < COUNT; k++)
        task_count(weft_with(q, (weft_policy){.priority = k % 3 - 1}), &runs, weft_read(x));
    gate *const end = occupy(q, unrelated(), &running);
    weft_unmap(x);
    weft_queue_cancel(q);
    gate_open(end);
    check_reported_once(q);
    CHECK_EQ(runs, 0);
    CHECK_EQ(weft_counter(ctx, "tasks"), 1);
}

TEST(work_that_waits_for_the_serial_thread_is_cancelled)
{
    weft_queue *const serial = weft_queue_create(ctx, "serial", 0);
    atomic_int runs = 0;
    weft_event running;
    gate *const end = occupy(weft_queue_create(ctx, "serial", 0), unrelated(), &running);
    task_count(serial, &runs, unrelated());
    linger();
    weft_queue_cancel(serial);
    gate_open(end);
    check_reported_once(serial);
    CHECK_EQ(runs, 0);
}

TEST(a_task_whose_team_is_gathering_is_cancelled_and_the_team_goes_on)
{
    static const weft_task wide = {.name = "wide", .cpu = count_run};
    atomic_int runs = 0, *const counter = &runs;
    const weft_policy all = {.cores = WEFT_ALL_CORES};
    weft_event running;
    gate *const end = occupy(q, unrelated(), &running);
    const weft_event gathering =
        weft_submit(weft_with(q, all), &wide, &counter, sizeof counter, unrelated());
    linger();
    weft_queue_cancel(q);
    const weft_event later =
        weft_submit(weft_with(q, all), &wide, &counter, sizeof counter, unrelated());
    gate_open(end);
    check_cancelled(gathering);
    CHECK_OK(weft_event_wait(later));
    CHECK_EQ(runs, 1);
    check_reported_once(q);
}

TEST(a_cancelled_commutative_update_spoils_its_group)
{
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = zeros(weft_shape(1));
    atomic_int runs = 0;
    weft_event running;
    gate *const end = occupy(other, weft_commute(x), &running);
    for (int32_t k = 0; k < COUNT; k++)
        task_count(q, &runs, weft_commute(x));
    linger();
    weft_queue_cancel(q);
    gate_open(end);
    check_reported_once(q);
    CHECK_OK(weft_event_wait(running));
    CHECK_EQ(runs, 0);
    CHECK_STATUS(read_status(x), WEFT_ERR_CANCELLED);
    task_set(q, x, 1);
    task_count(q, &runs, weft_commute(x));
    CHECK_OK(weft_wait(q));
    CHECK_EQ(runs, 1);
}

TEST_EVERYWHERE(a_launch_stops_between_chunks)
{
    reopen("chunk=8");
    const weft_buffer x = zeros(weft_shape(COUNT));
    const weft_buffer last = held(part(x, COUNT - 8, COUNT));
    const weft_event launch = kernel_add(q, part(x, 0, COUNT), 1);
    CHECK(stays_pending(launch));
    weft_queue_cancel(q);
    weft_unmap(last);
    check_cancelled(launch);
    check_reported_once(q);
    CHECK_STATUS(read_status(last), WEFT_ERR_CANCELLED);
    for (int64_t lo = 0; lo < COUNT; lo += 8)
        if (read_status(part(x, lo, lo + 8)) == WEFT_OK)
            CHECK_ALL(part(x, lo, lo + 8), 1);
}

TEST_OFF_CPU(a_streamed_launch_is_cancelled_and_its_input_stays)
{
    enum { LARGE = 1 << 19 };
    reopen("device_memory=1M");
    const weft_buffer x = held(ramp(weft_shape(LARGE)));
    const weft_buffer y = zeros(weft_shape(LARGE)), sum = zeros(weft_shape(1));
    kernel_double(q, y, x);
    total(q, weft_shape(LARGE), x, sum);
    weft_queue_cancel(q);
    weft_unmap(x);
    check_reported_once(q);
    CHECK_EQ(weft_counter(ctx, "launches"), 0);
    CHECK_STATUS(read_status(part(y, LARGE - 1, LARGE)), WEFT_ERR_CANCELLED);
    CHECK_STATUS(read_status(sum), WEFT_ERR_CANCELLED);
    kernel_double(q, y, x);
    CHECK_INTS(part(y, LARGE - 1, LARGE), 2 * (LARGE - 1));
}

static int cancel_own_queue(const weft_frame *frame)
{
    return weft_queue_cancel(*(weft_queue *const *)frame->args) != WEFT_OK;
}

TEST_EVERYWHERE(a_task_may_cancel_the_rest_of_its_queue)
{
    static const weft_task stop = {.name = "stop", .cpu = cancel_own_queue};
    weft_queue *const in_order = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    const weft_buffer x = held(zeros(weft_shape(1)));
    atomic_int runs = 0;
    const weft_event stopped =
        weft_submit(in_order, &stop, &in_order, sizeof(weft_queue *), weft_read(x));
    for (int32_t k = 0; k < COUNT; k++)
        task_count(in_order, &runs, unrelated());
    weft_unmap(x);
    CHECK_OK(weft_event_wait(stopped));
    check_reported_once(in_order);
    CHECK_EQ(runs, 0);
}

/* Whenever the cancel happens, an in-order queue has run a prefix of its work and nothing else. */
TEST_EVERYWHERE(a_cancelling_that_races_with_the_work_leaves_a_prefix)
{
    for (int32_t round = 0; round < rounds_of(40); round++) {
        weft_queue *const queue = weft_queue_create(ctx, round % 2 ? "any" : NULL, WEFT_IN_ORDER);
        const weft_buffer x = zeros(weft_shape(COUNT));
        weft_event events[COUNT];
        for (int32_t k = 0; k < COUNT; k++)
            events[k] = (k % 3 ? kernel_add : task_add)(queue, part(x, k, k + 1), 1);
        weft_event_wait(events[round % COUNT]);
        weft_queue_cancel(queue);
        int32_t done = 0;
        while (done < COUNT && weft_event_wait(events[done]) == WEFT_OK)
            done++;
        CHECK(done > round % COUNT);
        CHECK_ALL(part(x, 0, done), 1);
        for (int32_t k = done; k < COUNT; k++) {
            check_cancelled(events[k]);
            CHECK_STATUS(read_status(part(x, k, k + 1)), WEFT_ERR_CANCELLED);
        }
        CHECK_STATUS(weft_queue_destroy(queue), done < COUNT ? WEFT_ERR_CANCELLED : WEFT_OK);
    }
}

TEST(an_earlier_failure_is_still_the_first_cause)
{
    const weft_buffer x = zeros(weft_shape(1)), y = held(zeros(weft_shape(1)));
    weft_event_wait(task_fail(q, "broken", weft_write(x)));
    const weft_event reader = weft_copy(q, y, x);
    weft_queue_cancel(q);
    weft_unmap(y);
    CHECK_STATUS(weft_event_wait(reader), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(an_idle_queue_a_flush_and_a_recording_have_nothing_to_cancel)
{
    CHECK_OK(weft_queue_cancel(q));
    const weft_buffer x = held(ramp(weft_shape(2)));
    weft_flush(q, x);
    weft_record_begin(q);
    kernel_add(q, x, 1);
    CHECK_OK(weft_queue_cancel(q));
    weft_unmap(x);
    weft_replay(q, weft_record_end(q));
    CHECK_OK(weft_wait(q));
    CHECK_INTS(x, 1, 2);
    CHECK_INVALID(weft_queue_cancel(NULL));
}

TEST_EVERYWHERE(the_close_reports_a_cancelling_under_a_trace_and_checks_too)
{
    reopen("trace=/dev/null,check=1");
    const weft_buffer x = held(zeros(weft_shape(COUNT)));
    kernel_add(q, x, 1);
    weft_record_begin(q);
    task_set(q, x, 1);
    weft_replay(q, weft_record_end(q));
    weft_queue_cancel(q);
    weft_unmap(x);
    CHECK_STATUS(close_context(), WEFT_ERR_CANCELLED);
    CHECK_ERROR_SAYS("kernel 'add_1d' was cancelled");
}
