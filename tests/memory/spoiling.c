/* How a failed task spoils boxes, and how overwriting makes them valid again. */
#include "../support/fixtures.h"

#define CHECK_SPOILED(buffer, cause)                                                               \
    (CHECK_STATUS(read_status(buffer), WEFT_ERR_TASK), CHECK_ERROR_SAYS(cause))

static void report(void)
{
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(a_failure_spoils_exactly_what_it_writes_even_once_reported)
{
    const weft_buffer x = zeros(weft_shape(5, 5));
    kernel_add(q, x, 1);
    task_fail(q, "reader", weft_read(x));
    task_fail(q, "centre", weft_update(weft_slice(x, weft_span(1, 3, 2, 4))));
    report();
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) {
            const weft_buffer cell = weft_slice(x, weft_span(i, i + 1, j, j + 1));
            if (i >= 1 && i < 3 && j >= 2 && j < 4)
                CHECK_SPOILED(cell, "centre");
            else
                CHECK_INTS(cell, 1);
        }
}

/* `known` says whether the task has already failed when its readers are submitted. */
static void check_spread(bool known)
{
    const weft_buffer a = zeros(weft_shape(4)), b = zeros(weft_shape(4)), c = zeros(weft_shape(4));
    const weft_buffer healthy = ramp(weft_shape(4));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    gate *const start = gate_create(), *const ran = gate_create();
    task_await(host, start, weft_update(a));
    task_fail(host, "origin", weft_write(part(a, 3, 4)));
    if (known) {
        gate_open(start);
        CHECK_STATUS(weft_wait(host), WEFT_ERR_TASK);
    }
    const weft_event skipped[] = {kernel_double(q, b, a), weft_copy(q, c, b), task_add(q, c, 1),
                                  task_open(host, ran, weft_read(c)), weft_flush(q, c)};
    const weft_event unharmed = kernel_double(q, healthy, healthy);
    const weft_event beside = kernel_add(q, part(a, 0, 3), 7);
    gate_open(start);

    for (size_t k = 0; k < COUNT_OF(skipped); k++) {
        CHECK_OK(skipped[k].status);
        CHECK_STATUS(weft_event_wait(skipped[k]), WEFT_ERR_TASK);
        CHECK_ERROR_SAYS("origin");
    }
    CHECK_OK(weft_event_wait(unharmed));
    CHECK_OK(weft_event_wait(beside));
    CHECK(!gate_is_open(ran));
    CHECK_SPOILED(part(c, 0, 1), "origin");
    CHECK_INTS(part(a, 0, 3), 7, 7, 7);
    CHECK_INTS(healthy, 0, 2, 4, 6);
    report();
    CHECK_ERROR_SAYS("origin");
    CHECK_STATUS(weft_wait(host), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(readers_submitted_before_a_failure_are_skipped_and_spoil_their_own)
{
    check_spread(false);
}

TEST_EVERYWHERE(readers_submitted_after_a_failure_are_skipped_and_spoil_their_own)
{
    check_spread(true);
}

TEST_EVERYWHERE(a_skipped_reader_does_not_harm_its_other_inputs)
{
    const weft_buffer x = ramp(weft_shape(6)), y = zeros(weft_shape(6)), z = zeros(weft_shape(2));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    gate *const start = gate_create();
    task_await(host, start, weft_update(x));
    task_add(host, x, 1);
    task_fail(host, "origin", weft_write(part(x, 2, 4)));
    kernel_double(q, y, x);
    kernel_double(q, z, part(x, 4, 6));
    gate_open(start);
    CHECK_INTS(z, 10, 12);
    fill(q, x, 0);
    report();
    CHECK_STATUS(weft_wait(host), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(a_skipped_task_still_keeps_earlier_and_later_writers_apart)
{
    const weft_buffer spoiled = zeros(weft_shape(4)), x = zeros(weft_shape(4));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    gate *const slow = gate_create();
    task_fail(q, "origin", weft_write(spoiled));
    report();
    task_await(host, slow, weft_update(x));
    task_set(host, x, 1);
    kernel_double(q, x, spoiled);
    task_set(host, x, 2);
    linger();
    gate_open(slow);
    CHECK_OK(weft_wait(host));
    CHECK_ALL(x, 2);
    report();
}

TEST_EVERYWHERE(every_kind_of_overwrite_heals_its_box_only)
{
    const weft_buffer x = zeros(weft_shape(7)), one = part(ramp(weft_shape(4)), 3, 4);
    weft_view view;
    task_fail(q, "origin", weft_write(x));
    CHECK_OK(weft_event_wait(fill(q, part(x, 0, 1), 1)));
    CHECK_OK(weft_event_wait(weft_copy(q, part(x, 1, 2), one)));
    CHECK_OK(weft_event_wait(kernel_double(q, part(x, 2, 3), one)));
    CHECK_OK(weft_event_wait(task_set(q, part(x, 3, 4), 4)));
    CHECK_OK(weft_put(part(x, 4, 5), &(int32_t){5}));
    if (CHECK_OK(weft_map(part(x, 5, 6), WEFT_WRITE, &view))) {
        *(int32_t *)view.ptr = 7;
        CHECK_OK(weft_unmap(part(x, 5, 6)));
    }
    kernel_add(q, part(x, 0, 6), 10);
    CHECK_INTS(part(x, 0, 6), 11, 13, 16, 14, 15, 17);
    CHECK_SPOILED(x, "origin");
    report();
}

TEST_EVERYWHERE(the_first_cause_is_the_earliest_submitted)
{
    const weft_buffer x = zeros(weft_shape(3)), y = zeros(weft_shape(3));
    gate *const delay = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), delay, weft_update(part(x, 1, 2)));
    task_fail(q, "earliest", weft_write(part(x, 1, 2)));
    task_fail(q, "left", weft_write(part(x, 0, 1)));
    CHECK(finishes(task_fail(q, "right", weft_write(part(x, 2, 3)))));
    kernel_double(q, y, x);
    gate_open(delay);
    CHECK_SPOILED(y, "earliest");
    CHECK_SPOILED(x, "earliest");
    CHECK_SPOILED(part(x, 2, 3), "right");
    task_fail(q, "overwriter", weft_write(x));
    task_fail(q, "never_runs", weft_update(x));
    CHECK_SPOILED(x, "overwriter");
    report();
}

TEST_EVERYWHERE(a_map_of_a_spoiled_box_fails_and_changes_nothing)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_view view;
    kernel_add(q, x, 3);
    task_fail(q, "origin", weft_write(part(x, 0, 1)));
    CHECK_STATUS(weft_map(x, WEFT_READ, &view), WEFT_ERR_TASK);
    CHECK_STATUS(weft_map(x, WEFT_UPDATE, &view), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("origin");
    CHECK_INVALID(weft_unmap(x));
    kernel_add(q, part(x, 1, 4), 1);
    CHECK_INTS(part(x, 1, 4), 4, 4, 4);
    CHECK_SPOILED(part(x, 0, 1), "origin");
    report();
}

TEST_EVERYWHERE(release_and_close_write_back_all_but_the_spoiled_box_and_say_so)
{
    for (int by_close = 0; by_close < 2; by_close++) {
        int32_t *const host = ramp_memory(5);
        const weft_buffer x = wrap(host, weft_shape(5));
        kernel_add(q, x, 10);
        task_fail(q, "origin", weft_write(part(x, 2, 3)));
        report();
        CHECK_STATUS(by_close ? close_context() : weft_buffer_release(x), WEFT_ERR_TASK);
        CHECK_ERROR_SAYS("origin");
        CHECK(host[0] == 10 && host[1] == 11 && host[3] == 13 && host[4] == 14);
        CHECK_INVALID(read_status(x));
    }
}

TEST_EVERYWHERE(spoiling_dies_with_its_buffer)
{
    const weft_buffer x = zeros(weft_shape(4));
    task_fail(q, "origin", weft_write(x));
    CHECK_OK(weft_buffer_release(x));
    const weft_buffer successor = zeros(weft_shape(4));
    kernel_add(q, successor, 1);
    CHECK_ALL(successor, 1);
    report();
}

TEST_EVERYWHERE(a_token_carries_failure_and_heals)
{
    const weft_buffer token = weft_token_create(ctx, "token");
    task_fail(q, "origin", weft_write(token));
    CHECK_STATUS(weft_event_wait(task_nothing(q, weft_read(token))), WEFT_ERR_TASK);
    CHECK_OK(weft_event_wait(task_nothing(q, weft_write(token))));
    CHECK_OK(weft_event_wait(task_nothing(q, weft_update(token))));
    report();
}

TEST_EVERYWHERE(a_long_chain_is_skipped_to_its_end)
{
    const weft_buffer x = zeros(weft_shape(1));
    gate *const start = gate_create();
    task_await(q, start, weft_update(x));
    task_fail(q, "origin", weft_update(x));
    for (int k = 0; k < 30000; k++)
        kernel_add(q, x, 1);
    gate_open(start);
    CHECK_SPOILED(x, "origin");
    report();
}
