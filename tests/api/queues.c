/* Queues, their order, and events. */
#include "../support/fixtures.h"

static weft_queue *host_queue(void)
{
    return weft_queue_create(ctx, "cpu", 0);
}

TEST(unknown_flags_are_refused)
{
    CHECK(weft_queue_create(ctx, NULL, 0x80) == NULL);
    CHECK_ERROR_SAYS("flag");
}

TEST_EVERYWHERE(an_idle_queue_has_nothing_to_wait_for)
{
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_queue_destroy(q));
}

TEST_EVERYWHERE(submission_order_holds_across_queues)
{
    weft_queue *const queues[] = {q, host_queue(), weft_queue_create(ctx, NULL, WEFT_IN_ORDER)};
    const weft_buffer x = zeros(weft_shape(100));
    int32_t wanted = 0;
    for (int32_t step = 0; step < 20; step++) {
        kernel_add(queues[step % 3], x, step);
        kernel_double(queues[(step + 1) % 3], x, x);
        wanted = 2 * (wanted + step);
    }
    CHECK_ALL(x, wanted);
}

typedef struct {
    int *next;
    int turn;
} turn_args;

static int take_turn(const weft_frame *frame)
{
    const turn_args *const args = frame->args;
    return (*args->next)++ != args->turn;
}

TEST_EVERYWHERE(an_in_order_queue_orders_effects_outside_buffers)
{
    static const weft_task task = {.name = "take_turn", .cpu = take_turn};
    weft_queue *const ordered = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    turn_args args = {scratch(sizeof(int)), 0};
    for (; args.turn < 2000; args.turn++)
        weft_submit(ordered, &task, &args, sizeof args);
    CHECK_OK(weft_wait(ordered));
    CHECK_EQ(*args.next, 2000);
}

TEST_EVERYWHERE(an_in_order_queue_holds_back_every_kind_of_submission)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(8));
    for (int kind = 0; kind < 6; kind++) {
        weft_queue *const ordered = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
        gate *const first = gate_create();
        task_await(ordered, first, unrelated());
        const weft_event next = kind == 0   ? kernel_add(ordered, x, 1)
                                : kind == 1 ? fill(ordered, y, 1)
                                : kind == 2 ? weft_copy(ordered, y, x)
                                : kind == 3 ? weft_flush(ordered, x)
                                : kind == 4 ? kernel_add(ordered, part(x, 0, 0), 1)
                                            : task_add(ordered, x, 1);
        if (!CHECK(stays_pending(next)))
            note("kind %d", kind);
        gate_open(first);
        CHECK_OK(weft_queue_destroy(ordered));
    }
}

TEST_EVERYWHERE(an_in_order_queue_stays_in_order_past_a_refusal_and_an_empty_launch)
{
    weft_queue *const ordered = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    const weft_buffer x = zeros(weft_shape(4));
    gate *const first = gate_create();
    task_await(ordered, first, unrelated());
    weft_copy(ordered, x, x);
    kernel_add(ordered, part(x, 0, 0), 1);
    CHECK(stays_pending(kernel_add(ordered, x, 1)));
    gate_open(first);
    CHECK_INVALID(weft_wait(ordered));
}

TEST_EVERYWHERE(an_in_order_queue_does_not_spread_failure)
{
    weft_queue *const ordered = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    const weft_buffer x = zeros(weft_shape(4));
    task_fail(ordered, "broken", unrelated());
    CHECK_OK(weft_event_wait(kernel_add(ordered, x, 1)));
    CHECK_STATUS(weft_wait(ordered), WEFT_ERR_TASK);
    CHECK_ALL(x, 1);
}

TEST_EVERYWHERE(a_wait_ignores_other_queues)
{
    gate *const elsewhere = gate_create();
    const weft_event held = task_await(host_queue(), elsewhere, unrelated());
    kernel_add(q, zeros(weft_shape(4)), 1);
    CHECK_OK(weft_wait(q));
    CHECK(stays_pending(held));
    gate_open(elsewhere);
}

TEST_EVERYWHERE(a_wait_finishes_every_event_of_its_queue)
{
    weft_event events[64];
    for (size_t k = 0; k < COUNT_OF(events); k++)
        events[k] = kernel_add(q, zeros(weft_shape(5000)), 1);
    CHECK_OK(weft_wait(q));
    for (size_t k = 0; k < COUNT_OF(events); k++) {
        bool done = false;
        CHECK_OK(weft_event_query(events[k], &done));
        CHECK(done);
    }
}

static int open_late(const weft_frame *frame)
{
    linger();
    gate_open(*(gate *const *)frame->args);
    return 0;
}

TEST_EVERYWHERE(destroy_and_close_wait_first)
{
    static const weft_task task = {.name = "open_late", .cpu = open_late};
    gate *ran = gate_create();
    weft_submit(q, &task, &ran, sizeof(gate *));
    CHECK_OK(weft_queue_destroy(q));
    CHECK(gate_is_open(ran));

    ran = gate_create();
    weft_submit(weft_queue_create(ctx, NULL, 0), &task, &ran, sizeof(gate *));
    CHECK_OK(close_context());
    CHECK(gate_is_open(ran));
}

TEST(a_zeroed_event_is_complete)
{
    const weft_event zeroed = {0};
    bool done = false;
    CHECK_OK(weft_event_wait(zeroed));
    CHECK_OK(weft_event_query(zeroed, &done));
    CHECK(done);
    CHECK_OK(weft_queue_after(q, zeroed));
    CHECK_INVALID(weft_event_query(zeroed, NULL));
}

TEST_EVERYWHERE(a_query_does_not_block_and_polling_alone_sees_the_end)
{
    const weft_buffer x = zeros(weft_shape(4));
    gate *const first = gate_create();
    task_await(host_queue(), first, weft_update(x));
    const weft_event event = kernel_add(q, x, 1);
    bool done = true;
    CHECK_OK(weft_event_query(event, &done));
    CHECK(!done);
    gate_open(first);
    CHECK(finishes(event));
    CHECK(finishes(kernel_add(q, x, 1)));
}

TEST_EVERYWHERE(work_proceeds_when_nothing_waits_for_it)
{
    const weft_buffer x = ramp(weft_shape(100));
    gate *const ran = gate_create();
    kernel_add(q, x, 1);
    task_open(host_queue(), ran, weft_read(x));
    CHECK(gate_await(ran));
}

TEST_EVERYWHERE(an_event_wait_ignores_the_rest_of_its_queue)
{
    const weft_buffer x = zeros(weft_shape(4));
    gate *const other = gate_create();
    task_await(host_queue(), other, weft_update(x));
    const weft_event held = kernel_add(q, x, 1);
    CHECK_OK(weft_event_wait(kernel_add(q, zeros(weft_shape(4)), 1)));
    CHECK(stays_pending(held));
    gate_open(other);
}

TEST_EVERYWHERE(old_events_keep_their_outcomes)
{
    const weft_buffer x = zeros(weft_shape(1));
    const weft_event good = kernel_add(q, x, 1), bad = task_fail(q, "long_ago", unrelated());
    CHECK_STATUS(weft_queue_destroy(q), WEFT_ERR_TASK);

    weft_queue *const later = host_queue();
    for (int k = 0; k < 20000; k++)
        task_nothing(later, weft_read(x));
    CHECK_OK(weft_wait(later));
    gate *const blocker = gate_create();
    task_await(later, blocker, weft_update(x));
    for (int k = 0; k < 200; k++)
        task_nothing(later, weft_read(x));

    CHECK_OK(weft_event_wait(good));
    CHECK_STATUS(weft_event_wait(bad), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("long_ago");
    gate_open(blocker);
}

TEST_EVERYWHERE(after_holds_every_later_submission_and_no_earlier_one)
{
    gate *const first = gate_create(), *const second = gate_create();
    weft_queue *const host = host_queue();
    const weft_event earlier = kernel_add(q, zeros(weft_shape(4)), 1);
    CHECK_OK(weft_queue_after(q, task_await(host, first, unrelated())));
    CHECK_OK(weft_queue_after(q, task_await(host, second, unrelated())));
    const weft_event launch = kernel_add(q, zeros(weft_shape(4)), 1);
    const weft_event filled = fill(q, zeros(weft_shape(4)), 1);
    CHECK(finishes(earlier));
    gate_open(second);
    CHECK(stays_pending(launch) && stays_pending(filled));
    gate_open(first);
    CHECK(finishes(launch) && finishes(filled));
}

TEST_EVERYWHERE(after_orders_host_work_behind_a_device_event)
{
    const weft_buffer x = zeros(weft_shape(4));
    gate *const first = gate_create();
    task_await(host_queue(), first, weft_update(x));
    weft_queue *const follower = host_queue();
    CHECK_OK(weft_queue_after(follower, kernel_add(q, x, 1)));
    const weft_event next = task_nothing(follower, unrelated());
    CHECK(stays_pending(next));
    gate_open(first);
    CHECK(finishes(next));
}

TEST_EVERYWHERE(after_does_not_spread_failure)
{
    weft_queue *const host = host_queue();
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_queue_after(q, task_fail(host, "broken", unrelated())));
    kernel_add(q, x, 1);
    CHECK_OK(weft_wait(q));
    CHECK_ALL(x, 1);
    CHECK_STATUS(weft_wait(host), WEFT_ERR_TASK);
}

TEST(after_refuses_an_event_of_another_context)
{
    weft_context *const other = weft_open("device=cpu,threads=1");
    const weft_event foreign = task_nothing(q, unrelated());
    CHECK_INVALID(weft_queue_after(weft_queue_create(other, NULL, 0), foreign));
    weft_close(other);
}

/* Each round joins several streams, whose completions may reach the host in any order. */
TEST_OFF_CPU(what_a_finished_submission_depended_on_is_finished_too)
{
    enum { PARTS = 6, ROUNDS = 300 };
    const weft_buffer x = zeros(weft_shape(PARTS));
    for (int round = 0; round < ROUNDS && !case_has_failed(); round++) {
        weft_event parts[PARTS];
        for (int k = 0; k < PARTS; k++)
            parts[k] = kernel_add(q, part(x, k, k + 1), 1);
        const weft_event whole = kernel_add(q, x, 1);
        weft_flush(q, x);
        for (bool done = false; !done;)
            CHECK_OK(weft_event_query(whole, &done));
        for (int k = 0; k < PARTS; k++) {
            bool done = false;
            CHECK(weft_event_query(parts[k], &done) == WEFT_OK && done);
        }
    }
    CHECK_ALL(x, 2 * ROUNDS);
}
