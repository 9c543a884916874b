/* Calls that would never return report a deadlock instead. */
#include <pthread.h>

#include "../../support/fixtures.h"

#define CHECK_DEADLOCK(call) CHECK_STATUS(call, WEFT_ERR_DEADLOCK)

typedef struct {
    weft_buffer created, wrapped;
    weft_queue *idle;
    weft_event finished;
} handles;

static int make_blocking_calls(const weft_frame *frame)
{
    const handles *const with = frame->args;
    int32_t element = 9;
    weft_view view;
    CHECK_DEADLOCK(weft_queue_destroy(with->idle));
    CHECK_DEADLOCK(weft_get(with->created, &element));
    CHECK_DEADLOCK(weft_put(with->created, &element));
    CHECK_DEADLOCK(weft_map(with->created, WEFT_READ, &view));
    CHECK_DEADLOCK(weft_buffer_release(with->wrapped));
    CHECK_DEADLOCK(weft_close(ctx));
    return 0;
}

static int make_other_calls(const weft_frame *frame)
{
    const handles *const with = frame->args;
    const weft_buffer temporary = zeros(weft_shape(1));
    weft_queue *const own = weft_queue_create(ctx, NULL, 0);
    bool done = false;
    CHECK_OK(weft_event_query(with->finished, &done));
    CHECK_OK(weft_queue_after(own, fill(q, temporary, 4)));
    CHECK_OK(kernel_double(own, with->created, temporary).status);
    CHECK_OK(weft_buffer_release(temporary));
    CHECK(done && weft_counter(ctx, "tasks") >= 1);
    return 0;
}

static handles run_with_handles(weft_body *body)
{
    const weft_task task = {.name = "caller", .cpu = body};
    handles with = {
        zeros(weft_shape(1)), ramp(weft_shape(1)), weft_queue_create(ctx, NULL, 0), {0}};
    with.finished = fill(q, with.created, 1);
    CHECK_OK(weft_wait(q));
    weft_submit(q, &task, &with, sizeof with, weft_update(with.created), weft_read(with.wrapped));
    CHECK_OK(weft_wait(q));
    return with;
}

TEST_EVERYWHERE(a_task_that_would_block_on_its_own_data_is_refused_with_no_effect)
{
    const handles with = run_with_handles(make_blocking_calls);
    CHECK_INTS(with.created, 1);
    CHECK_OK(weft_buffer_release(with.wrapped));
    CHECK_OK(weft_queue_destroy(with.idle));
}

TEST_EVERYWHERE(calls_that_do_not_block_work_inside_a_task)
{
    CHECK_INTS(run_with_handles(make_other_calls).created, 8);
}

TEST_EVERYWHERE(host_access_that_conflicts_with_the_threads_own_map_is_refused)
{
    const weft_buffer x = ramp(weft_shape(4)), mapped = part(x, 0, 2);
    weft_view view;
    CHECK_OK(weft_map(mapped, WEFT_UPDATE, &view));
    CHECK_DEADLOCK(read_status(x));
    CHECK_DEADLOCK(weft_put(x, (int32_t[]){9, 9, 9, 9}));
    CHECK_DEADLOCK(weft_map(x, WEFT_WRITE, &view));
    CHECK_DEADLOCK(weft_map(mapped, WEFT_READ, &view));
    CHECK_DEADLOCK(weft_buffer_release(x));
    CHECK_INTS(part(x, 2, 4), 2, 3);
    CHECK_OK(weft_unmap(mapped));
    kernel_add(q, x, 1);
    CHECK_INTS(x, 1, 2, 3, 4);
}

TEST_EVERYWHERE(a_wait_for_work_behind_the_threads_own_map_is_refused)
{
    const weft_buffer x = ramp(weft_shape(2)), y = zeros(weft_shape(2)), z = ramp(weft_shape(2));
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    const weft_event direct = kernel_double(q, y, x), indirect = kernel_double(host, z, y);
    CHECK_DEADLOCK(weft_event_wait(direct));
    CHECK_DEADLOCK(weft_event_wait(indirect));
    CHECK_DEADLOCK(weft_wait(q));
    CHECK_DEADLOCK(weft_queue_destroy(host));
    CHECK_DEADLOCK(read_status(z));
    CHECK_DEADLOCK(weft_buffer_release(z));
    if (!CHECK_DEADLOCK(weft_close(ctx))) {
        ctx = NULL;
        return;
    }
    CHECK_OK(weft_unmap(x));
    CHECK_OK(weft_queue_destroy(host));
    CHECK_INTS(z, 0, 4);
}

TEST_EVERYWHERE(a_map_holds_work_up_through_queue_order_too)
{
    const weft_buffer x = zeros(weft_shape(2)), y = zeros(weft_shape(2));
    weft_queue *const ordered = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    kernel_add(ordered, x, 1);
    const weft_event next = task_nothing(ordered, unrelated());
    CHECK_OK(weft_queue_after(q, next));
    kernel_add(q, y, 1);
    CHECK_DEADLOCK(weft_event_wait(next));
    CHECK_DEADLOCK(read_status(y));
    CHECK_OK(weft_unmap(x));
    CHECK_ALL(y, 1);
}

TEST_EVERYWHERE(a_map_does_not_stop_waits_for_other_work)
{
    const weft_buffer x = zeros(weft_shape(2)), y = zeros(weft_shape(2));
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    kernel_add(weft_queue_create(ctx, NULL, 0), x, 1);
    kernel_add(q, y, 1);
    CHECK_OK(weft_wait(q));
    CHECK_ALL(y, 1);
    CHECK_OK(weft_unmap(x));
}

static int submit_late(const weft_frame *frame)
{
    linger();
    return kernel_add(q, *(const weft_buffer *)frame->args, 1).status;
}

TEST_EVERYWHERE(a_deadlock_that_arises_during_the_wait_is_found)
{
    const weft_task task = {.name = "submit_late", .cpu = submit_late};
    const weft_buffer x = zeros(weft_shape(2));
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    weft_submit(q, &task, &x, sizeof x);
    CHECK_DEADLOCK(weft_wait(q));
    CHECK_OK(weft_unmap(x));
    CHECK_ALL(x, 1);
}

static int replay_a_little_later(const weft_frame *frame)
{
    linger();
    return (int)weft_replay(q, *(weft_graph *const *)frame->args).status;
}

TEST_EVERYWHERE(a_replay_that_comes_while_a_map_waits_is_held_up_only_where_it_conflicts)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    kernel_add(q, y, 1);
    weft_graph *const graph = weft_record_end(q);
    for (int k = 0; k < 2; k++)
        weft_replay(q, graph);
    CHECK_OK(weft_wait(q));

    weft_view view;
    weft_submit(weft_queue_create(ctx, "cpu", 0), &(weft_task){.cpu = replay_a_little_later},
                &graph, sizeof(weft_graph *), weft_update(x));
    CHECK_OK(weft_map(x, WEFT_READ, &view));
    CHECK_ALL(y, 3);
    if (*(const int32_t *)view.ptr == 2) /* otherwise the replay came first */
        CHECK_STATUS(read_status(x), WEFT_ERR_DEADLOCK);
    CHECK_OK(weft_unmap(x));
    CHECK_ALL(x, 3);
}

TEST_EVERYWHERE(a_refused_wait_marks_nothing_reported)
{
    const weft_buffer x = zeros(weft_shape(2));
    weft_view view;
    CHECK(finishes(task_fail(q, "broken", unrelated())));
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    kernel_add(q, x, 1);
    CHECK_DEADLOCK(weft_wait(q));
    CHECK_OK(weft_unmap(x));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

static void *read_twos(void *buffer)
{
    int32_t got = 0;
    CHECK_OK(weft_get(*(weft_buffer *)buffer, &got));
    CHECK_EQ(got, 2);
    CHECK_OK(weft_wait(q));
    return NULL;
}

TEST_EVERYWHERE(another_thread_simply_waits_for_the_unmap)
{
    weft_buffer x = zeros(weft_shape(1));
    weft_view view;
    pthread_t reader;
    if (!CHECK_OK(weft_map(x, WEFT_WRITE, &view)))
        return;
    kernel_add(q, x, 1);
    CHECK_EQ(pthread_create(&reader, NULL, read_twos, &x), 0);
    linger();
    *(int32_t *)view.ptr = 1;
    CHECK_OK(weft_unmap(x));
    pthread_join(reader, NULL);
}

static void *unmap(void *buffer)
{
    CHECK_OK(weft_unmap(*(weft_buffer *)buffer));
    return NULL;
}

TEST(another_thread_may_end_the_map)
{
    weft_buffer x = zeros(weft_shape(1));
    weft_view view;
    pthread_t other;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    kernel_add(q, x, 1);
    if (CHECK_EQ(pthread_create(&other, NULL, unmap, &x), 0))
        pthread_join(other, NULL);
    CHECK_INTS(x, 1);
}

/* The close may have ended the map already. */
static int try_to_unmap(const weft_frame *frame)
{
    (void)weft_unmap(*(const weft_buffer *)frame->args);
    return 0;
}

TEST(tasks_may_end_maps_while_the_close_does)
{
    const weft_task task = {.name = "try_to_unmap", .cpu = try_to_unmap};
    for (int round = 0; round < 50; round++) {
        const weft_buffer x = zeros(weft_shape(1));
        weft_view view;
        for (int k = 0; k < 200; k++)
            CHECK_OK(weft_map(x, WEFT_READ, &view));
        for (int k = 0; k < 200; k++)
            weft_submit(q, &task, &x, sizeof x);
        CHECK_OK(close_context());
        reopen("");
    }
}
