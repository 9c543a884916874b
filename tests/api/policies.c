/* A policy's label and events, and the policies that are refused. */
#include "../support/fixtures.h"

WEFT_KERNEL(bump, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] += 1; })

static weft_queue *after(const weft_event *events, size_t count)
{
    return weft_with(q, (weft_policy){.after = events, .after_count = count});
}

static weft_event held_by(gate *which)
{
    return task_await(weft_queue_create(ctx, "cpu", 0), which, unrelated());
}

static weft_graph *recorded_bump(weft_buffer x)
{
    CHECK_OK(weft_record_begin(q));
    bump(q, weft_shape(2), x);
    return weft_record_end(q);
}

TEST_EVERYWHERE(a_label_names_a_failed_task_and_is_copied)
{
    char label[] = "pivot 7";
    task_fail(weft_with(q, (weft_policy){.label = label}), "plain", unrelated());
    label[0] = 'X';
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("'pivot 7'");
}

TEST_EVERYWHERE(a_label_names_what_is_refused)
{
    const weft_policy policy = {.label = "halo"};
    const weft_buffer x = ramp(weft_shape(2));
    CHECK_REFUSED(bump(weft_with(q, policy), weft_shape(3), x));
    CHECK_ERROR_SAYS("kernel 'halo'");
    CHECK_REFUSED(weft_fill(weft_with(q, policy), x, NULL));
    CHECK_ERROR_SAYS("halo");
}

TEST_EVERYWHERE(a_recording_keeps_the_label)
{
    char label[] = "recorded";
    CHECK_OK(weft_record_begin(q));
    task_fail(weft_with(q, (weft_policy){.label = label}), "plain", unrelated());
    weft_graph *const graph = weft_record_end(q);
    label[0] = 'X';
    weft_replay(q, graph);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("'recorded'");
}

TEST(a_policy_serves_one_submission_to_its_own_queue)
{
    weft_queue *const other = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = ramp(weft_shape(2));
    weft_with(q, (weft_policy){.cores = -2});
    CHECK_OK(fill(other, x, 1).status);
    CHECK_REFUSED(fill(q, x, 2));
    CHECK_OK(kernel_add(q, x, 3).status);
    CHECK_INTS(x, 4, 4);
    CHECK(weft_with(NULL, (weft_policy){0}) == NULL);
}

TEST_EVERYWHERE(a_submission_starts_after_all_of_its_events)
{
    gate *const gates[] = {gate_create(), gate_create()};
    const weft_event events[] = {held_by(gates[0]), held_by(gates[1])};
    const weft_buffer x = ramp(weft_shape(2));
    const weft_event both = bump(after(events, 2), weft_shape(2), x);
    const weft_event first = task_nothing(after(events, 1), unrelated());
    CHECK(finishes(fill(q, zeros(weft_shape(2)), 1)));
    CHECK(stays_pending(first));
    gate_open(gates[0]);
    CHECK(finishes(first));
    CHECK(stays_pending(both));
    gate_open(gates[1]);
    CHECK_INTS(x, 1, 2);
}

TEST_EVERYWHERE(failed_refused_and_zeroed_events_only_order)
{
    const weft_buffer x = ramp(weft_shape(2));
    const weft_event events[] = {
        task_fail(q, "first", unrelated()), weft_fill(q, zeros(weft_shape(1)), NULL), {0}};
    CHECK_OK(weft_event_wait(bump(after(events, 3), weft_shape(2), x)));
    CHECK_INTS(x, 1, 2);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(an_event_of_another_context_is_refused)
{
    weft_context *const other = weft_open("threads=1,device=cpu");
    const weft_buffer theirs = weft_buffer_create(other, "x", WEFT_TYPE(int32_t), weft_shape(2));
    const weft_event events[] = {{0}, fill(weft_queue_create(other, NULL, 0), theirs, 1)};
    const weft_buffer x = ramp(weft_shape(2));
    CHECK_REFUSED(bump(after(events, 2), weft_shape(2), x));
    CHECK_ERROR_SAYS("event 1 of its policy belongs to another context");
    weft_graph *const graph = recorded_bump(x);
    CHECK_REFUSED(weft_replay(after(events, 2), graph));
    CHECK_INTS(x, 0, 1);
    CHECK_OK(weft_close(other));
}

TEST_EVERYWHERE(a_recorded_event_is_refused)
{
    const weft_buffer x = ramp(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    const weft_event recorded = fill(q, x, 7);
    CHECK(weft_record_end(q) != NULL);
    CHECK_REFUSED(bump(after(&recorded, 1), weft_shape(2), x));
    CHECK_ERROR_SAYS("only recorded");
    CHECK_INTS(x, 0, 1);
}

TEST_EVERYWHERE(what_is_recorded_cannot_wait_for_events)
{
    const weft_buffer x = ramp(weft_shape(2));
    const weft_event event = fill(q, x, 1);
    weft_graph *const graph = recorded_bump(x);
    for (int replays = 0; replays < 2; replays++) {
        CHECK_OK(weft_record_begin(q));
        CHECK_INVALID(replays ? weft_replay(after(&event, 1), graph).status
                              : fill(after(&event, 1), x, 2).status);
        CHECK_ERROR_SAYS("cannot wait for events");
        CHECK(weft_record_end(q) == NULL);
        CHECK_INVALID(weft_wait(q));
    }
}

TEST_EVERYWHERE(all_of_a_replay_starts_after_its_events)
{
    gate *const closed = gate_create();
    gate *const reached = gate_create();
    const weft_buffer x = ramp(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    bump(q, weft_shape(2), x);
    task_open(weft_with(q, (weft_policy){.label = "second"}), reached, unrelated());
    weft_graph *const graph = weft_record_end(q);
    const weft_event event = held_by(closed);
    CHECK(stays_pending(weft_replay(after(&event, 1), graph)));
    CHECK(!gate_is_open(reached));
    gate_open(closed);
    CHECK_OK(weft_wait(q));
    CHECK(gate_is_open(reached));
    CHECK_INTS(x, 1, 2);
}

TEST_EVERYWHERE(a_bad_policy_is_a_refusal_that_names_the_field)
{
    static const struct {
        weft_policy policy;
        const char *says;
    } bad[] = {
        {{.priority = WEFT_MAX_PRIORITY + 1}, "the priority is 128"},
        {{.priority = -WEFT_MAX_PRIORITY - 1}, "the priority is -128"},
        {{.after_count = 2}, "events are NULL"},
        {{.schedule = (weft_schedule)3}, "schedule is 3"},
        {{.schedule = (weft_schedule)-1}, "schedule is -1"},
        {{.tile = {-1}}, "extent 0 of its policy's tile"},
        {{.tile = {[WEFT_MAX_RANK - 1] = -1}}, "extent 5 of its policy's tile"},
        {{.threads = 16}, "16 threads"},
        {{.threads = 96}, "96 threads"},
        {{.threads = 2048}, "2048 threads"},
        {{.threads = -64}, "-64 threads"},
        {{.min_blocks = -1}, "min_blocks is -1"},
        {{.min_blocks = 33}, "min_blocks is 33"},
        {{.columns = 3}, "3 columns"},
        {{.columns = -1}, "-1 columns"},
        {{.threads = 32, .columns = 64}, "64 columns"},
        {{.cores = -2}, "-2 cores"},
    };
    const weft_buffer x = ramp(weft_shape(2));
    weft_graph *const graph = recorded_bump(x);
    for (size_t k = 0; k < COUNT_OF(bad); k++) {
        CHECK_REFUSED(bump(weft_with(q, bad[k].policy), weft_shape(2), x));
        CHECK_ERROR_SAYS(bad[k].says);
        CHECK_REFUSED(task_add(weft_with(q, bad[k].policy), x, 1));
        CHECK_ERROR_SAYS(bad[k].says);
        CHECK_REFUSED(weft_replay(weft_with(q, bad[k].policy), graph));
        CHECK_ERROR_SAYS(bad[k].says);
    }
    CHECK_INTS(x, 0, 1);
}

TEST_EVERYWHERE(fields_that_do_not_apply_are_ignored)
{
    const weft_policy all = {.schedule = WEFT_SCHEDULE_DYNAMIC,
                             .tile = {1, 2, 3},
                             .threads = 1024,
                             .columns = 1024,
                             .min_blocks = 1,
                             .cores = WEFT_ALL_CORES};
    const weft_buffer x = zeros(weft_shape(2));
    fill(weft_with(q, all), x, 1);
    bump(weft_with(q, all), weft_shape(2), x);
    task_add(weft_with(q, all), x, 1);
    CHECK_INTS(x, 3, 3);
}

TEST(a_policy_that_would_drop_the_events_of_another_queue_is_refused)
{
    const weft_buffer x = zeros(weft_shape(1));
    const weft_event before = kernel_add(q, x, 1);
    weft_with(weft_queue_create(ctx, NULL, 0), (weft_policy){.after = &before, .after_count = 1});
    CHECK_REFUSED(kernel_add(weft_with(q, (weft_policy){.label = "next"}), x, 10));
    CHECK_ERROR_SAYS("replaced a policy with events");
    CHECK_OK(kernel_add(weft_with(q, (weft_policy){.label = "next"}), x, 100).status);
    CHECK_INTS(x, 101);
}
