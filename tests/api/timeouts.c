/* Waits with a time limit. */
#include <math.h>

#include "../support/fixtures.h"

TEST_EVERYWHERE(a_timeout_loses_nothing)
{
    const weft_buffer x = ramp(weft_shape(2));
    gate *const end = gate_create();
    task_await(q, end, weft_update(x));
    const weft_event last = kernel_add(q, x, 1);
    const double limits[] = {0, -1, -INFINITY, 1e-12, 0.005};
    for (size_t k = 0; k < COUNT_OF(limits); k++) {
        CHECK_STATUS(weft_event_wait_for(last, limits[k]), WEFT_ERR_TIMEOUT);
        CHECK_STATUS(weft_wait_for(q, limits[k]), WEFT_ERR_TIMEOUT);
    }
    CHECK_ERROR_SAYS("weft_wait_for: the time is up");
    gate_open(end);
    CHECK_OK(weft_event_wait_for(last, 1e300));
    CHECK_OK(weft_wait_for(q, INFINITY));
    CHECK_INTS(x, 1, 2);
}

TEST_EVERYWHERE(a_timeout_marks_no_failure_reported)
{
    gate *const end = gate_create();
    const weft_event failed = task_fail(q, "broken", unrelated());
    CHECK_STATUS(weft_event_wait_for(failed, 50), WEFT_ERR_TASK);
    task_await(q, end, unrelated());
    CHECK_STATUS(weft_wait_for(q, 0.001), WEFT_ERR_TIMEOUT);
    gate_open(end);
    CHECK_STATUS(weft_wait_for(q, 50), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("broken");
    CHECK_OK(weft_wait_for(q, 0));
}

/* Even a wait with no time must poll the device, or the work would never be seen to finish. */
TEST_EVERYWHERE(waits_that_only_look_get_there_in_the_end)
{
    const weft_buffer x = ramp(weft_shape(2)), y = ramp(weft_shape(2));
    const weft_event first = kernel_add(q, x, 1);
    while (weft_event_wait_for(first, 0) == WEFT_ERR_TIMEOUT)
        continue;
    kernel_add(q, x, 1);
    kernel_add(q, y, 1);
    weft_flush(q, y);
    while (weft_wait_for(q, 0) == WEFT_ERR_TIMEOUT)
        continue;
    CHECK_EQ(weft_counter(ctx, "tasks"), 4);
    CHECK_INTS(x, 2, 3);
}

static int submit_a_wait(const weft_frame *frame)
{
    return task_await(q, *(gate *const *)frame->args, unrelated()).status != WEFT_OK;
}

TEST(the_limit_covers_what_tasks_submit)
{
    static const weft_task parent = {.name = "parent", .cpu = submit_a_wait};
    gate *const end = gate_create();
    CHECK_OK(weft_event_wait(weft_submit(q, &parent, &end, sizeof(gate *), unrelated())));
    CHECK_STATUS(weft_wait_for(q, 0.001), WEFT_ERR_TIMEOUT);
    gate_open(end);
    CHECK_OK(weft_wait_for(q, 50));
}

static int wait_inside(const weft_frame *frame)
{
    task_nothing(q, *(const weft_access *)frame->args);
    return weft_wait_for(q, 50) != WEFT_ERR_DEADLOCK;
}

TEST(a_timed_wait_is_refused_as_any_other_is)
{
    static const weft_task waiter = {.name = "waiter", .cpu = wait_inside};
    const weft_access own = weft_update(zeros(weft_shape(1)));
    CHECK_OK(weft_event_wait(weft_submit(q, &waiter, &own, sizeof own, own)));
    const weft_buffer x = zeros(weft_shape(1));
    weft_view view;
    weft_map(x, WEFT_WRITE, &view);
    const weft_event held_up = task_set(q, x, 1);
    CHECK_STATUS(weft_event_wait_for(held_up, 50), WEFT_ERR_DEADLOCK);
    CHECK_STATUS(weft_wait_for(q, 50), WEFT_ERR_DEADLOCK);
    weft_unmap(x);
    CHECK_INVALID(weft_wait_for(NULL, 1));
    CHECK_INVALID(weft_wait_for(q, NAN));
    CHECK_INVALID(weft_event_wait_for(held_up, NAN));
    CHECK_ERROR_SAYS("not a number");
    CHECK_OK(weft_event_wait_for((weft_event){0}, 0));
}
