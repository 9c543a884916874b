/* Which work must run concurrently, which must wait, and calls from several threads. */
#include <pthread.h>
#include <stdatomic.h>

#include "../support/fixtures.h"

enum { THREADS = 4 };

static gate *hold(weft_access access)
{
    gate *const holder = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), holder, access);
    return holder;
}

static void run_threads(void *(*body)(void *), void *items, size_t item_size)
{
    pthread_t threads[THREADS];
    for (size_t k = 0; k < THREADS; k++)
        CHECK_EQ(pthread_create(&threads[k], NULL, body, (char *)items + k * item_size), 0);
    for (size_t k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
}

TEST_EVERYWHERE(disjoint_slices_never_wait_for_each_other)
{
    const weft_buffer x = ramp(weft_shape(9, 9));
    gate *const centre = hold(weft_update(weft_slice(x, weft_span(3, 6, 3, 6))));
    const weft_event held = kernel_add(q, weft_slice(x, weft_span(4, 5, 4, 5)), 1);
    const weft_box around[] = {weft_span(0, 3, 0, 9), weft_span(6, 9, 0, 9), weft_span(0, 9, 0, 3),
                               weft_span(0, 9, 6, 9)};
    for (size_t k = 0; k < COUNT_OF(around); k++)
        CHECK(finishes(kernel_add(q, weft_slice(x, around[k]), 100)));
    CHECK(stays_pending(held));
    CHECK(stays_pending(kernel_add(q, weft_slice(x, weft_span(5, 9, 5, 9)), 1)));
    gate_open(centre);
}

TEST_EVERYWHERE(a_slice_does_not_wait_for_its_neighbour_after_a_launch_that_covered_both)
{
    const weft_buffer x = ramp(weft_shape(100));
    kernel_add(q, x, 1);
    gate *const left = hold(weft_update(part(x, 0, 50)));
    kernel_add(q, part(x, 0, 50), 1);
    CHECK(finishes(kernel_add(q, part(x, 50, 100), 1)));
    gate_open(left);
    CHECK_INTS(part(x, 49, 51), 51, 52);
}

TEST_EVERYWHERE(host_access_waits_only_for_its_box)
{
    const weft_buffer x = ramp(weft_shape(8)), free_half = part(x, 4, 8);
    gate *const busy = hold(weft_update(part(x, 0, 4)));
    weft_view view;
    kernel_add(q, part(x, 0, 4), 1);
    kernel_add(q, free_half, 1);
    CHECK_INTS(free_half, 5, 6, 7, 8);
    CHECK_OK(weft_put(free_half, ramp_memory(4)));
    CHECK_OK(weft_map(free_half, WEFT_UPDATE, &view));
    CHECK_OK(weft_unmap(free_half));
    CHECK_OK(weft_buffer_release(ramp(weft_shape(4))));
    gate_open(busy);
}

TEST_EVERYWHERE(an_empty_box_conflicts_with_nothing)
{
    const weft_buffer x = zeros(weft_shape(8)), empty = part(x, 4, 4);
    gate *const on_empty = hold(weft_update(empty));
    CHECK(finishes(kernel_add(q, x, 1)));
    gate *const on_all = hold(weft_update(x));
    CHECK(finishes(task_add(q, empty, 1)));
    CHECK(finishes(kernel_add(q, empty, 1)));
    CHECK_OK(read_status(empty));
    gate_open(on_empty);
    gate_open(on_all);
}

TEST_EVERYWHERE(readers_share_and_a_host_writer_waits_for_them_all)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(8));
    gate *const first = hold(weft_read(x)), *const second = hold(weft_read(part(x, 2, 3)));
    CHECK(finishes(kernel_double(q, y, x)));
    CHECK_INTS(part(x, 2, 4), 2, 3);
    const weft_event writer = task_set(weft_queue_create(ctx, "cpu", 0), x, 1);
    gate_open(second);
    CHECK(stays_pending(writer));
    gate_open(first);
    CHECK_ALL(x, 1);
}

TEST_EVERYWHERE(a_writer_waits_for_a_reader_that_has_not_started)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    gate *const delay = hold(weft_update(y));
    kernel_double(q, y, x);
    fill(q, part(x, 0, 2), 50);
    task_set(weft_queue_create(ctx, "cpu", 0), part(x, 2, 4), 60);
    linger();
    gate_open(delay);
    CHECK_INTS(y, 0, 2, 4, 6);
    CHECK_INTS(x, 50, 50, 60, 60);
}

static int meet(const weft_frame *frame)
{
    gate *const *const mine_then_all = frame->args;
    gate_open(mine_then_all[0]);
    for (int k = 1; k <= THREADS; k++)
        if (!gate_await(mine_then_all[k]))
            return 1;
    return 0;
}

TEST(every_worker_runs_a_task_at_once_even_when_one_task_readies_them_all)
{
    const weft_task task = {.name = "meet", .cpu = meet};
    const weft_buffer token = weft_token_create(ctx, "token");
    for (int round = 0; round < 20; round++) {
        gate *const start = hold(weft_write(token)), *gates[1 + THREADS];
        for (int k = 1; k <= THREADS; k++)
            gates[k] = gate_create();
        if (round % 2)
            gate_open(start);
        for (int k = 1; k <= THREADS; k++) {
            gates[0] = gates[k];
            weft_submit(q, &task, gates, sizeof gates, weft_read(token));
        }
        gate_open(start);
        if (!CHECK(gate_await(gates[THREADS])) || !CHECK_OK(weft_wait(q)))
            return;
    }
}

static atomic_int running, most_running;

static int count_running(const weft_frame *frame)
{
    (void)frame;
    const int now = ++running;
    if (now > most_running)
        most_running = now;
    linger();
    running--;
    return 0;
}

TEST(the_threads_option_bounds_the_workers)
{
    const weft_task task = {.name = "count_running", .cpu = count_running};
    weft_event events[8];
    reopen("threads=2");
    for (size_t k = 0; k < COUNT_OF(events); k++)
        events[k] = weft_submit(q, &task, NULL, 0);
    for (size_t k = 0; k < COUNT_OF(events); k++)
        CHECK(finishes(events[k]));
    CHECK(most_running <= 2);
}

TEST_EVERYWHERE(a_first_task_may_wait_for_its_submitter_to_finish_submitting)
{
    enum { COUNT = 70000 };
    const weft_buffer x = zeros(weft_shape(1));
    gate *const first = hold(weft_update(x));
    for (int k = 0; k < COUNT; k++)
        kernel_add(q, x, 1);
    gate_open(first);
    CHECK_INTS(x, COUNT);
}

static void *add_to_shared(void *shared)
{
    const weft_buffer x = *(weft_buffer *)shared;
    weft_queue *const own = weft_queue_create(ctx, "cpu", 0);
    for (int k = 0; k < 300; k++) {
        int32_t seen[2] = {0, 1};
        kernel_add(q, x, 1);
        task_add(own, x, 1);
        if (k % 10 == 0 && CHECK_OK(weft_get(x, seen)))
            CHECK_EQ(seen[0], seen[1]);
        if (k % 70 == 0)
            CHECK_OK(weft_wait(q));
    }
    CHECK_OK(weft_queue_destroy(own));
    return NULL;
}

TEST_EVERYWHERE(threads_share_a_queue_and_a_buffer)
{
    weft_buffer x = zeros(weft_shape(2));
    run_threads(add_to_shared, &x, 0);
    CHECK_ALL(x, THREADS * 600);
}

static void *update_through_maps(void *shared)
{
    const weft_buffer x = *(weft_buffer *)shared;
    for (int k = 0; k < 100; k++) {
        weft_view view;
        if (!CHECK_OK(weft_map(x, WEFT_UPDATE, &view)))
            break;
        kernel_add(q, x, 1);
        *(int32_t *)view.ptr += 1;
        CHECK_OK(weft_unmap(x));
    }
    return NULL;
}

TEST_EVERYWHERE(maps_from_several_threads_exclude_each_other)
{
    weft_buffer x = zeros(weft_shape(1));
    run_threads(update_through_maps, &x, 0);
    CHECK_INTS(x, THREADS * 200);
}

static void churn(weft_context *context, int rounds)
{
    for (int32_t k = 0; k < rounds; k++) {
        int32_t host[2] = {k, k};
        weft_queue *const own = weft_queue_create(context, NULL, k % 2 ? WEFT_IN_ORDER : 0);
        const weft_type type = WEFT_TYPE(int32_t);
        const weft_buffer x = weft_buffer_wrap(context, "x", type, weft_shape(2), host);
        const weft_buffer y = weft_buffer_create(context, "y", type, weft_shape(2));
        kernel_double(own, y, x);
        kernel_double(own, x, y);
        CHECK_OK(weft_buffer_release(y));
        CHECK_OK(weft_buffer_release(x));
        CHECK_EQ(host[1], 4 * k);
        CHECK_OK(weft_queue_destroy(own));
    }
}

static void *churn_shared_context(void *context)
{
    churn(context, 150);
    return NULL;
}

TEST_EVERYWHERE(threads_create_and_release_handles_together)
{
    run_threads(churn_shared_context, ctx, 0);
}

static void *churn_own_contexts(void *options)
{
    for (int k = 0; k < 4; k++) {
        weft_context *const own = weft_open(options);
        churn(own, 5);
        CHECK_EQ(weft_counter(own, "tasks"), 10);
        CHECK_OK(weft_close(own));
    }
    return NULL;
}

TEST_EVERYWHERE(contexts_open_work_and_close_side_by_side)
{
    const weft_buffer x = zeros(weft_shape(2));
    gate *const busy = hold(weft_update(x));
    kernel_add(q, x, 1);
    run_threads(churn_own_contexts, (void *)formatted("device=%s,threads=2", device), 0);
    gate_open(busy);
    CHECK_ALL(x, 1);
}
