/* Recording and replay. */
#include "../support/recording.h"

/* x = 2 * (x + 1) */
static weft_graph *record_step(weft_buffer x)
{
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    kernel_double(q, x, x);
    return end_recording();
}

TEST_EVERYWHERE(recording_runs_nothing_and_replay_runs_every_kind_of_submission)
{
    int32_t *const host = ramp_memory(4);
    const weft_buffer x = wrap(host, weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    weft_copy(q, y, x);
    fill(q, part(y, 0, 1), 7);
    task_add(q, y, 1);
    kernel_double(q, x, y);
    weft_flush(q, x);
    weft_graph *const graph = weft_record_end(q);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tasks") + weft_counter(ctx, "bytes_up"), 0);
    CHECK_ALL(y, 0);

    weft_replay(q, graph);
    CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    CHECK(host[0] == 16 && host[1] == 10 && host[3] == 18);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tasks"), 10);
}

TEST_EVERYWHERE(values_are_frozen_and_buffers_are_read_at_replay)
{
    const weft_buffer x = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    for (int32_t k = 0; k < 3; k++) {
        kernel_add(q, part(x, k, k + 1), k);
        task_add(q, part(x, k, k + 1), 10 * k);
    }
    weft_graph *const graph = weft_record_end(q);
    for (int32_t start = 100; start <= 300; start += 100) {
        CHECK_OK(weft_put(x, (int32_t[]){start, start, start}));
        weft_replay(q, graph);
        CHECK_INTS(x, start, start + 11, start + 22);
    }
}

TEST_OFF_CPU(a_replay_runs_on_the_replaying_queues_device)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    weft_graph *const graph = record_step(x);
    CHECK_OK(weft_queue_destroy(q));
    CHECK_OK(weft_event_wait(weft_replay(host, graph)));
    CHECK_EQ(weft_counter(ctx, "launches"), 0);
    weft_queue *const again = weft_queue_create(ctx, NULL, 0);
    weft_replay(again, graph);
    CHECK_OK(weft_wait(again));
    CHECK(weft_counter(ctx, "launches") > 0);
    CHECK_ALL(x, 6);
}

TEST_EVERYWHERE(other_queues_run_during_a_recording)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(weft_queue_create(ctx, NULL, 0), x, 3);
    CHECK_ALL(x, 3);
    kernel_double(q, x, x);
    weft_replay(q, weft_record_end(q));
    CHECK_ALL(x, 6);
}

TEST_EVERYWHERE(the_event_of_a_replay_covers_all_of_it)
{
    gate *const slow = gate_create();
    CHECK_OK(weft_record_begin(q));
    task_await(q, slow, unrelated());
    task_fail(q, "in_the_middle", unrelated());
    kernel_add(q, zeros(weft_shape(4)), 1);
    const weft_event replayed = weft_replay(q, weft_record_end(q));
    CHECK(stays_pending(replayed));
    gate_open(slow);
    CHECK_STATUS(weft_event_wait(replayed), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("in_the_middle");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(a_replay_on_an_in_order_queue_is_in_order)
{
    gate *const first = gate_create(), *const second_ran = gate_create();
    CHECK_OK(weft_record_begin(q));
    task_await(q, first, unrelated());
    task_open(q, second_ran, unrelated());
    weft_replay(weft_queue_create(ctx, NULL, WEFT_IN_ORDER), weft_record_end(q));
    linger();
    CHECK(!gate_is_open(second_ran));
    gate_open(first);
    CHECK(gate_await(second_ran));
}

TEST_EVERYWHERE(a_graph_may_be_destroyed_while_replays_are_in_flight)
{
    const weft_buffer x = zeros(weft_shape(4));
    gate *const start = gate_create();
    CHECK_OK(weft_record_begin(q));
    task_add(q, x, 1);
    kernel_add(q, x, 10);
    weft_graph *const graph = weft_record_end(q);
    task_await(q, start, weft_update(x));
    for (int k = 0; k < 50; k++)
        weft_replay(q, graph);
    weft_graph_destroy(graph);
    record_step(zeros(weft_shape(9)));
    gate_open(start);
    CHECK_ALL(x, 550);
}

TEST_EVERYWHERE(a_replay_can_itself_be_recorded)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_graph *const inner = record_step(x);
    CHECK_OK(weft_record_begin(q));
    weft_replay(q, inner);
    weft_replay(q, inner);
    weft_graph *const outer = weft_record_end(q);
    weft_graph_destroy(inner);
    CHECK_ALL(x, 0);
    weft_replay(q, outer);
    CHECK_ALL(x, 6);
}

TEST_EVERYWHERE(an_empty_graph_replays)
{
    CHECK_OK(weft_record_begin(q));
    CHECK_OK(weft_event_wait(weft_replay(q, weft_record_end(q))));
}

TEST_EVERYWHERE(a_refusal_while_recording_gives_no_graph)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    CHECK_INVALID(kernel_double(q, x, zeros(weft_shape(3))).status);
    kernel_add(q, x, 1);
    weft_counter(ctx, "a later mistake");
    CHECK(weft_record_end(q) == NULL);
    CHECK_ERROR_SAYS("twice");
    CHECK_INVALID(weft_wait(q));
    weft_replay(q, record_step(x));
    CHECK_ALL(x, 2);
}

TEST(a_recorded_event_cannot_be_waited_for)
{
    bool done = false;
    CHECK_OK(weft_record_begin(q));
    const weft_event recorded = fill(q, zeros(weft_shape(4)), 1);
    CHECK_OK(recorded.status);
    CHECK_INVALID(weft_event_wait(recorded));
    CHECK_OK(weft_event_wait(weft_replay(q, weft_record_end(q))));
    CHECK_INVALID(weft_event_wait(recorded));
    CHECK_INVALID(weft_event_query(recorded, &done));
}

TEST(begin_and_end_must_pair)
{
    CHECK(weft_record_end(q) == NULL);
    CHECK_OK(weft_record_begin(q));
    CHECK_INVALID(weft_record_begin(q));
    CHECK(weft_record_end(q) != NULL);
    CHECK(weft_record_end(q) == NULL);
}

TEST(destroy_and_close_drop_an_unfinished_recording)
{
    int32_t *const host = ramp_memory(2);
    const weft_buffer x = wrap(host, weft_shape(2));
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    CHECK_OK(weft_record_begin(q));
    CHECK_OK(weft_record_begin(other));
    fill(q, x, 9);
    fill(other, x, 9);
    CHECK_OK(weft_queue_destroy(other));
    CHECK_INVALID(close_context());
    CHECK_EQ(host[1], 1);
}

TEST_EVERYWHERE(a_replay_that_names_a_released_buffer_is_refused_whole)
{
    const weft_buffer x = zeros(weft_shape(4)), gone = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    kernel_add(q, gone, 1);
    weft_graph *const graph = weft_record_end(q);
    CHECK_OK(weft_buffer_release(gone));
    const weft_buffer successor = zeros(weft_shape(4));
    CHECK_INVALID(weft_replay(q, graph).status);
    CHECK_INVALID(read_status(x));
    CHECK_INVALID(weft_wait(q));
    CHECK_ALL(x, 0);
    CHECK_ALL(successor, 0);
}

TEST(a_graph_of_another_context_is_refused)
{
    weft_context *const other = weft_open("device=cpu,threads=1");
    weft_graph *const graph = record_step(zeros(weft_shape(4)));
    CHECK_INVALID(weft_replay(weft_queue_create(other, NULL, 0), graph).status);
    CHECK_INVALID(weft_close(other));
}

TEST(close_reports_a_replay_refused_for_want_of_a_queue)
{
    CHECK_INVALID(weft_replay(NULL, record_step(zeros(weft_shape(4)))).status);
    CHECK_INVALID(close_context());
}

TEST_EVERYWHERE(a_replay_skips_on_spoiled_input_and_works_once_it_is_healed)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_graph *const graph = record_step(x);
    task_fail(q, "origin", weft_write(x));
    CHECK_STATUS(weft_event_wait(weft_replay(q, graph)), WEFT_ERR_TASK);
    fill(q, x, 4);
    CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    CHECK_ALL(x, 10);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_OFF_CPU(a_replay_that_does_not_fit_changes_no_data)
{
    reopen("device_memory=64K,split=0");
    const weft_buffer small = zeros(weft_shape(4)), large = zeros(weft_shape(1 << 20));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, small, 1);
    kernel_add(q, large, 1);
    CHECK_STATUS(weft_replay(q, weft_record_end(q)).status, WEFT_ERR_NO_MEMORY);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_NO_MEMORY);
    CHECK_ALL(small, 0);
}

TEST(an_amendment_that_would_drop_another_is_refused)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    const weft_event first = kernel_add(q, x, 1), second = kernel_add(q, x, 10);
    weft_graph *const graph = weft_record_end(q);
    weft_queue *const for_first = weft_amend(q, graph, first);
    weft_amend(q, graph, second);
    CHECK_REFUSED(kernel_add(for_first, x, 2));
    CHECK_ERROR_SAYS("weft_amend was called twice");
    CHECK_OK(kernel_add(weft_amend(q, graph, first), x, 3).status);
    weft_replay(q, graph);
    CHECK_INTS(x, 13);
}
