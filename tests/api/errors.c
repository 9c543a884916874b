/* Calls that are refused, and how errors are reported. */
#include <pthread.h>

#include "../support/fixtures.h"

TEST(null_handles_are_refused)
{
    const weft_buffer nothing = {0};
    weft_view view;
    CHECK_INVALID(weft_close(NULL));
    CHECK_INVALID(weft_wait(NULL));
    CHECK_INVALID(weft_queue_destroy(NULL));
    CHECK_INVALID(weft_queue_after(NULL, (weft_event){0}));
    CHECK_INVALID(weft_record_begin(NULL));
    CHECK_INVALID(weft_replay(NULL, NULL).status);
    CHECK_INVALID(weft_token_create(NULL, "token").status);
    CHECK_INVALID(weft_buffer_create(NULL, "x", WEFT_TYPE(int), weft_shape(1)).status);
    CHECK_INVALID(weft_buffer_wrap(NULL, "x", WEFT_TYPE(int), weft_shape(1), &view).status);
    CHECK_EQ(weft_counter(NULL, "tasks"), -1);
    CHECK(!weft_queue_create(NULL, NULL, 0) && !weft_queue_device(NULL) && !weft_record_end(NULL));
    CHECK(!weft_option(NULL, "threads") && !weft_option(ctx, NULL));
    CHECK(!weft_device_name(NULL, 0) && !weft_device_description(NULL, "cpu"));
    weft_graph_destroy(NULL);

    CHECK_REFUSED(weft_replay(q, NULL));
    CHECK_REFUSED(fill(q, nothing, 1));
    CHECK_INVALID(fill(NULL, nothing, 1).status);
    CHECK_INVALID(read_status(nothing));
    CHECK_INVALID(weft_map(nothing, WEFT_READ, &view));
    CHECK_INVALID(weft_unmap(nothing));
    CHECK_INVALID(weft_buffer_release(nothing));
    CHECK_INVALID(part(nothing, 0, 0).status);
}

TEST(a_program_that_checks_only_its_close_learns_why_its_open_failed)
{
    weft_context *const failed = weft_open("colour=red");
    weft_queue *const queue = weft_queue_create(failed, NULL, 0);
    const weft_buffer x = weft_buffer_create(failed, "x", WEFT_TYPE(int32_t), weft_shape(4));
    kernel_add(queue, part(x, 0, 2), 1);
    weft_wait(queue);
    CHECK_INVALID(weft_close(failed));
    CHECK_ERROR_SAYS("colour");
}

TEST(close_reports_submissions_refused_for_want_of_a_queue)
{
    for (int kind = 0; kind < 5; kind++) {
        reopen("");
        const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
        weft_queue *const missing = weft_queue_create(ctx, "cuda:999", 0);
        const weft_event event = kind == 0   ? kernel_add(missing, x, 1)
                                 : kind == 1 ? task_add(missing, x, 1)
                                 : kind == 2 ? fill(missing, x, 1)
                                 : kind == 3 ? weft_copy(missing, x, y)
                                             : weft_flush(missing, x);
        CHECK_INVALID(event.status);
        if (kind < 4)
            CHECK_INVALID(read_status(x));
        CHECK_OK(weft_wait(q));
        weft_counter(ctx, "a later mistake");
        CHECK_INVALID(close_context());
        CHECK_ERROR_SAYS("cuda:999");
    }
}

TEST_EVERYWHERE(a_failed_buffer_carries_its_first_cause)
{
    const weft_buffer failed =
        weft_buffer_create(ctx, "misshapen", WEFT_TYPE(int32_t), weft_shape(-77));
    weft_counter(ctx, "a later mistake");
    const weft_buffer slice = part(part(failed, 0, 2), 0, 1);
    CHECK_INVALID(slice.status);
    CHECK_INVALID(read_status(slice));
    CHECK_ERROR_SAYS("misshapen");
    CHECK_INVALID(kernel_add(q, slice, 1).status);
    weft_counter(ctx, "a later mistake");
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("misshapen");
    CHECK_ERROR_SAYS("-77");
}

TEST_EVERYWHERE(a_released_buffer_is_refused_everywhere)
{
    const weft_buffer gone = zeros(weft_shape(4));
    weft_view view;
    CHECK_OK(weft_buffer_release(gone));
    const weft_buffer successor = zeros(weft_shape(4));
    CHECK_REFUSED(kernel_add(q, gone, 1));
    CHECK_ERROR_SAYS("released");
    CHECK_REFUSED(task_add(q, gone, 1));
    CHECK_REFUSED(fill(q, gone, 1));
    CHECK_REFUSED(weft_copy(q, successor, gone));
    CHECK_REFUSED(weft_flush(q, gone));
    CHECK_INVALID(weft_put(gone, ramp_memory(4)));
    CHECK_INVALID(weft_map(gone, WEFT_READ, &view));
    CHECK_INVALID(part(gone, 0, 1).status);
    CHECK_ALL(successor, 0);
}

TEST(a_foreign_buffer_is_refused)
{
    weft_context *const other = weft_open("device=cpu,threads=1");
    const weft_buffer foreign = weft_buffer_create(other, "x", WEFT_TYPE(int32_t), weft_shape(4));
    const weft_buffer own = ramp(weft_shape(4));
    CHECK_REFUSED(kernel_add(q, foreign, 1));
    CHECK_ERROR_SAYS("context");
    CHECK_REFUSED(weft_copy(q, own, foreign));
    CHECK_REFUSED(task_set(q, foreign, 1));
    CHECK_INTS(own, 0, 1, 2, 3);
    CHECK_ALL(foreign, 0);
    CHECK_OK(weft_close(other));
}

TEST_EVERYWHERE(a_refusal_fails_reads_of_what_it_would_write_until_it_is_reported)
{
    const weft_buffer from = ramp(weft_shape(3)), to = ramp(weft_shape(4));
    const weft_event refused = kernel_double(q, to, from);
    weft_view view;
    bool done = false;
    CHECK_INVALID(refused.status);
    weft_counter(ctx, "a later mistake");
    CHECK_INVALID(weft_event_wait(refused));
    CHECK_ERROR_SAYS("twice");
    CHECK_INVALID(weft_event_query(refused, &done));
    CHECK(done);
    weft_counter(ctx, "a later mistake");
    CHECK_INVALID(read_status(to));
    CHECK_ERROR_SAYS("twice");
    CHECK_INVALID(weft_map(to, WEFT_READ, &view));
    CHECK_INTS(from, 0, 1, 2);
    CHECK_OK(weft_event_wait(kernel_add(q, to, 1)));

    CHECK_OK(weft_wait(weft_queue_create(ctx, NULL, 0)));
    CHECK_INVALID(read_status(to));
    CHECK_INVALID(weft_wait(q));
    CHECK_INTS(to, 1, 2, 3, 4);
}

TEST(a_refusal_marks_outputs_named_after_the_bad_argument)
{
    const weft_buffer x = zeros(weft_shape(4));
    const weft_task task = {.name = "bodiless"};
    weft_submit(q, &task, NULL, 0, weft_read(part(x, 0, 9)), weft_write(x));
    CHECK_INVALID(read_status(x));
    CHECK_INVALID(weft_wait(q));
    CHECK_ALL(x, 0);
}

TEST(a_buffer_stays_unreadable_until_each_queue_has_reported_its_refusal)
{
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = zeros(weft_shape(4));
    for (int order = 0; order < 2; order++) {
        weft_copy(q, x, x);
        weft_copy(other, x, x);
        CHECK_INVALID(weft_wait(order ? q : other));
        CHECK_INVALID(read_status(x));
        CHECK_INVALID(weft_wait(order ? other : q));
        CHECK_OK(read_status(x));
    }
}

TEST_EVERYWHERE(a_wait_returns_the_earliest_submitted_failure_and_marks_them_all)
{
    const weft_buffer token = weft_token_create(ctx, "token"), x = zeros(weft_shape(1));
    gate *const delay = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), delay, weft_write(token));
    task_fail(q, "earliest", weft_read(token));
    CHECK(finishes(task_fail(q, "quickest", unrelated())));
    weft_copy(q, x, x);
    gate_open(delay);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("earliest");
    CHECK_OK(weft_wait(q));

    weft_copy(q, x, x);
    task_fail(q, "later", unrelated());
    CHECK_INVALID(weft_wait(q));
}

TEST_EVERYWHERE(close_returns_the_earliest_unreported_failure_of_any_queue)
{
    weft_queue *const second = weft_queue_create(ctx, NULL, 0);
    weft_queue *const third = weft_queue_create(ctx, NULL, 0);
    int32_t *const host = ramp_memory(2);
    task_fail(q, "reported", unrelated());
    task_fail(third, "earliest", unrelated());
    task_fail(second, "latest", unrelated());
    kernel_add(q, wrap(host, weft_shape(2)), 5);
    CHECK_STATUS(weft_queue_destroy(q), WEFT_ERR_TASK);
    CHECK_STATUS(close_context(), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("earliest");
    CHECK_EQ(host[1], 6);
}

TEST_EVERYWHERE(event_waits_and_host_access_report_without_marking)
{
    const weft_buffer x = zeros(weft_shape(4));
    const weft_event failed = task_fail(q, "broken", weft_write(x));
    bool done = false;
    CHECK_OK(failed.status);
    CHECK_STATUS(weft_event_wait(failed), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("-3");
    CHECK_STATUS(weft_event_query(failed, &done), WEFT_ERR_TASK);
    CHECK_STATUS(read_status(x), WEFT_ERR_TASK);
    CHECK_STATUS(close_context(), WEFT_ERR_TASK);
}

static void *fail_elsewhere(void *unused)
{
    CHECK_STRING(weft_error(), "");
    weft_counter(ctx, "theirs");
    CHECK_ERROR_SAYS("theirs");
    return unused;
}

TEST(the_message_belongs_to_its_thread_and_outlives_success)
{
    pthread_t thread;
    weft_counter(ctx, "mine");
    if (CHECK_EQ(pthread_create(&thread, NULL, fail_elsewhere, NULL), 0))
        pthread_join(thread, NULL);
    reopen("sim=1");
    kernel_add(weft_queue_create(ctx, "any", 0), ramp(weft_shape(4)), 1);
    CHECK_OK(close_context());
    CHECK_ERROR_SAYS("mine");
}

TEST(names_of_any_length_and_spelling_are_safe_in_messages)
{
    enum { LENGTH = 100000 };
    char *const name = memset(scratch(LENGTH + 1), 'n', LENGTH);
    task_fail(q, name, weft_write(weft_token_create(ctx, name)));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("nnnnnnnn");
    task_fail(q, "100%s%d", unrelated());
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("100%s%d");
}
