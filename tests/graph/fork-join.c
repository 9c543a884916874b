/* Tasks that wait for what they have submitted. */
#include <stdatomic.h>

#include "../support/fixtures.h"
#include "../support/recording.h"

static const char *const thread_counts[] = {"threads=1", "threads=2", "threads=5"};

#define FORK(body, ...) weft_submit(q, (&(weft_task){.name = #body, .cpu = (body)}), __VA_ARGS__)

typedef enum { BY_QUEUE, BY_EVENTS, WITH_A_POLICY } join_style;

typedef struct {
    int n;
    join_style style;
    int64_t *result;
} call;

static atomic_int running, most_running;

static int fibonacci(const weft_frame *frame)
{
    const call *const own = frame->args;
    int64_t parts[2] = {own->n, 0};
    weft_event events[2] = {{0}};
    const int now = ++running;
    for (int most = most_running;
         most < now && !atomic_compare_exchange_weak(&most_running, &most, now);)
        continue;
    for (int k = 0; k < 2 && own->n > 1; k++) {
        if (own->style == WITH_A_POLICY)
            weft_with(q, (weft_policy){.label = "part"});
        events[k] = FORK(fibonacci, (&(call){own->n - 1 - k, own->style, &parts[k]}), sizeof(call));
    }
    const bool has_failed = own->style == BY_EVENTS
                                ? weft_event_wait(events[0]) | weft_event_wait(events[1])
                                : weft_wait(q);
    *own->result = parts[0] + parts[1];
    running--;
    return has_failed;
}

TEST_EVERYWHERE(fibonacci_needs_memory_only_for_its_depth)
{
    for (size_t k = 0; k < COUNT_OF(thread_counts); k++) {
        reopen(thread_counts[k]);
        for (join_style style = BY_QUEUE; style <= WITH_A_POLICY; style++) {
            int64_t result = 0;
            const int64_t before = weft_counter(ctx, "tasks");
            const bool is_small = style == WITH_A_POLICY;
            most_running = 0;
            FORK(fibonacci, (&(call){is_small ? 14 : 20, style, &result}), sizeof(call));
            CHECK_OK(weft_wait(q));
            CHECK_EQ(result, is_small ? 377 : 6765);
            CHECK_EQ(weft_counter(ctx, "tasks") - before, is_small ? 1219 : 21891);
            /* Breadth first, half of all the tasks would be waiting at once. */
            CHECK(most_running <= (is_small ? 500 : k ? 2000 : 20));
        }
    }
}

TEST(a_recursion_may_be_traced_or_watched_for_stalls)
{
    static const char *const options[] = {"threads=2,trace=/dev/null", "threads=2,stall=60",
                                          "threads=2,check=1"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        int64_t result = 0;
        reopen(options[k]);
        FORK(fibonacci, (&(call){12, BY_QUEUE, &result}), sizeof(call));
        CHECK_OK(weft_wait(q));
        CHECK_EQ(result, 144);
    }
}

static int descend(const weft_frame *frame)
{
    const call *const own = frame->args;
    if (own->n)
        FORK(descend, (&(call){own->n - 1, BY_QUEUE, own->result}), sizeof(call));
    const weft_status status = weft_wait(q);
    return status || (*own->result)++ != own->n;
}

TEST(a_chain_may_be_deeper_than_a_stack)
{
    int64_t depth = 0;
    reopen("threads=1");
    FORK(descend, (&(call){2000, BY_QUEUE, &depth}), sizeof(call));
    CHECK_OK(weft_wait(q));
    CHECK_EQ(depth, 2001);
}

static atomic_int leaves;

/* It returns without waiting. Every third level has an access, so both kinds of child alternate. */
static int spread(const weft_frame *frame)
{
    const int depth = *(const int *)frame->args - 1;
    leaves += depth < 0;
    for (int k = 0; k < 3 && depth >= 0; k++) {
        if (depth % 3)
            FORK(spread, &depth, sizeof depth);
        else
            FORK(spread, &depth, sizeof depth, weft_scratch(1));
    }
    return 0;
}

static int spread_and_wait(const weft_frame *frame)
{
    FORK(spread, frame->args, sizeof(int));
    return weft_wait(q) || leaves != 2187;
}

TEST(a_wait_includes_the_descendants_of_tasks_that_have_returned)
{
    for (size_t k = 0; k < COUNT_OF(thread_counts); k++) {
        reopen(thread_counts[k]);
        leaves = 0;
        FORK(spread_and_wait, &(int){7}, sizeof(int));
        CHECK_OK(weft_wait(q));
        FORK(spread, &(int){8}, sizeof(int));
        CHECK_OK(weft_wait(q));
        CHECK_EQ(leaves, 2187 + 6561);
        FORK(spread, &(int){3}, sizeof(int));
        CHECK_OK(close_context());
        CHECK_EQ(leaves, 2187 + 6561 + 27);
    }
}

static int fan_out(const weft_frame *frame)
{
    for (int k = 0; k < 10000; k++)
        FORK(spread, &(int){0}, sizeof(int));
    (void)frame;
    return weft_wait(q) || leaves != 10000;
}

TEST(a_task_may_have_more_children_than_its_worker_has_room_for)
{
    leaves = 0;
    FORK(fan_out, NULL, 0);
    CHECK_OK(weft_wait(q));
}

static int compute_in_buffers(const weft_frame *frame)
{
    int32_t wrapped[4] = {1, 2, 3, 4}, got[4] = {0};
    const weft_buffer x = wrap(wrapped, weft_shape(4)), y = zeros(weft_shape(4));
    kernel_add(q, x, 10);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(wrapped[3], 14);
    kernel_double(q, y, x);
    CHECK_OK(weft_get(y, got));
    CHECK_OK(weft_put(x, got));
    kernel_add(q, x, 1);
    CHECK_OK(weft_buffer_release(x));
    CHECK_OK(weft_buffer_release(y));
    **(int32_t *const *)frame->args = wrapped[0];
    return 0;
}

TEST_EVERYWHERE(many_tasks_each_wait_for_kernels_on_their_own_buffers)
{
    for (size_t k = 0; k < 2; k++) {
        int32_t results[300] = {0};
        reopen(thread_counts[k]);
        for (int32_t *result = results; result < results + COUNT_OF(results); result++)
            FORK(compute_in_buffers, &result, sizeof result);
        CHECK_OK(weft_wait(q));
        for (size_t n = 0; n < COUNT_OF(results); n++)
            CHECK_EQ(results[n], 23);
    }
}

static int add_and_wait(const weft_frame *frame)
{
    task_add(q, *(const weft_buffer *)frame->args, 1);
    return weft_wait(q);
}

TEST(a_waiting_task_leaves_its_core_to_other_work)
{
    reopen("threads=1");
    const weft_buffer x = zeros(weft_shape(1));
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_WRITE, &view));
    const weft_event waiter = FORK(add_and_wait, &x, sizeof x);
    CHECK(stays_pending(waiter));
    CHECK(finishes(task_nothing(q, unrelated())));
    *(int32_t *)view.ptr = 4;
    CHECK_OK(weft_unmap(x));
    CHECK_OK(weft_event_wait(waiter));
    CHECK_INTS(x, 5);
}

static int wait_in_vain(const weft_frame *frame)
{
    task_add(q, *(const weft_buffer *)frame->args, 1);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    return !CHECK_ERROR_SAYS("would wait for work that must follow it");
}

static int pass_down(const weft_frame *frame)
{
    FORK(wait_in_vain, frame->args, sizeof(weft_buffer));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    return 0;
}

static int commute_in_vain(const weft_frame *frame)
{
    task_nothing(q, weft_commute(*(const weft_buffer *)frame->args));
    return weft_wait(q) != WEFT_ERR_DEADLOCK;
}

TEST(a_wait_for_work_that_follows_the_task_is_refused)
{
    reopen("threads=1");
    const weft_buffer x = zeros(weft_shape(1));
    FORK(wait_in_vain, &x, sizeof x, weft_read(x));
    CHECK_OK(weft_wait(q));
    FORK(pass_down, &x, sizeof x, weft_update(x));
    CHECK_OK(weft_wait(q));
    FORK(commute_in_vain, &x, sizeof x, weft_commute(x));
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_record_begin(q));
    FORK(wait_in_vain, &x, sizeof x, weft_update(x));
    task_nothing(q, unrelated());
    weft_replay(q, end_recording());
    CHECK_OK(weft_wait(q));
    CHECK_INTS(x, 3);
}

static int set_slowly(const weft_frame *frame)
{
    linger();
    *(int32_t *)frame->view[0].ptr = 42;
    return 0;
}

static int get_42(const weft_frame *frame)
{
    int32_t got = 0;
    return weft_get(*(const weft_buffer *)frame->args, &got) || got != 42;
}

static int replay_in_vain(const weft_frame *frame)
{
    for (int k = 0; k < 3; k++)
        weft_replay(q, *(weft_graph *const *)frame->args);
    return weft_wait(q) != WEFT_ERR_DEADLOCK;
}

TEST(the_steps_of_a_replay_count_one_by_one_in_the_search_for_a_cycle)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    FORK(set_slowly, NULL, 0, weft_write(x));
    FORK(get_42, &x, sizeof x);
    weft_replay(q, end_recording());
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_record_begin(q));
    task_add(q, x, 1);
    task_nothing(q, unrelated());
    weft_graph *const graph = end_recording();
    FORK(replay_in_vain, &graph, sizeof(weft_graph *), weft_update(x));
    CHECK_OK(weft_wait(q));
    CHECK_INTS(x, 45);
}

static int use_another_queue(const weft_frame *frame)
{
    kernel_add(weft_queue_create(ctx, "sim", 0), *(const weft_buffer *)frame->args, 1);
    return 0;
}

static int wait_for_another_queue(const weft_frame *frame)
{
    int32_t element = 4;
    const weft_buffer x = wrap(&element, weft_shape(1));
    (void)frame;
    FORK(use_another_queue, &x, sizeof x);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(element, 5);
    return weft_buffer_release(x);
}

TEST(a_wait_gives_back_the_memory_that_a_descendant_used_on_any_queue)
{
    CHECK_OK(weft_event_wait(FORK(wait_for_another_queue, NULL, 0)));
}

static int fill_the_stack(const weft_frame *frame)
{
    volatile char locals[200000];
    const int depth = *(const int *)frame->args - 1;
    locals[0] = locals[sizeof locals - 1] = 0;
    if (depth)
        FORK(fill_the_stack, &depth, sizeof depth);
    return weft_wait(q) + locals[0];
}

TEST(tasks_with_large_frames_do_not_share_a_stack)
{
    reopen("threads=1");
    CHECK_OK(weft_event_wait(FORK(fill_the_stack, &(int){70}, sizeof(int))));
}

static atomic_int arrived, refused;

/* Each of two tasks holds one buffer, and waits for work on the other. */
static int cross(const weft_frame *frame)
{
    for (arrived++; arrived < 2;)
        continue;
    task_add(q, *(const weft_buffer *)frame->args, 1);
    refused += weft_wait(q) == WEFT_ERR_DEADLOCK;
    return 0;
}

TEST(one_task_in_a_cycle_of_waits_is_refused)
{
    reopen("threads=2");
    const weft_buffer x = zeros(weft_shape(1)), y = zeros(weft_shape(1));
    FORK(cross, &y, sizeof y, weft_update(x));
    FORK(cross, &x, sizeof x, weft_update(y));
    CHECK_OK(weft_wait(q));
    CHECK_EQ(refused, 1);
}

static int try_to_wait(const weft_frame *frame)
{
    (void)frame;
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    return !CHECK_ERROR_SAYS("task 'try_to_wait' may not wait");
}

TEST(a_task_without_a_worker_of_its_own_is_told_so)
{
    const weft_task task = {.name = "try_to_wait", .cpu = try_to_wait};
    weft_queue *const serial = weft_queue_create(ctx, "serial", 0);
    CHECK_OK(weft_event_wait(weft_submit(serial, &task, NULL, 0)));
    reopen("threads=2");
    CHECK_OK(weft_event_wait(weft_submit(weft_with(q, (weft_policy){.cores = 2}), &task, NULL, 0)));
}

static int return_code(const weft_frame *frame)
{
    return *(const int *)frame->args;
}

static int abandon_a_failure(const weft_frame *frame)
{
    return FORK(return_code, frame->args, sizeof(int)).status;
}

static int see_failures(const weft_frame *frame)
{
    int code = 0;
    weft_event *const kept = *(weft_event *const *)frame->args;
    *kept = FORK(return_code, &(int){7}, sizeof(int));
    FORK(return_code, &(int){8}, sizeof(int));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("code 7");
    CHECK_OK(weft_wait(q));
    FORK(abandon_a_failure, &(int){9}, sizeof(int));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("code 9");
    weft_fill(q, (weft_buffer){0}, &code);
    CHECK_INVALID(weft_wait(q));
    for (int k = 0; k < 5000; k++)
        CHECK_OK(weft_event_wait(FORK(return_code, &code, sizeof code)));
    return 0;
}

TEST(failures_reach_the_parent_the_event_and_the_queue)
{
    weft_event child, *const place = &child;
    int code = 0;
    CHECK_OK(weft_event_wait(FORK(see_failures, &place, sizeof(weft_event *))));
    CHECK_STATUS(weft_event_code(child, &code), WEFT_ERR_TASK);
    CHECK_EQ(code, 7);
    CHECK(weft_wait(q) != WEFT_OK);
}

static int cancel_own_children(const weft_frame *frame)
{
    (void)frame;
    FORK(spread, &(int){0}, sizeof(int));
    weft_queue_cancel(q);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
    FORK(spread, &(int){0}, sizeof(int));
    return weft_wait(q);
}

TEST(a_cancellation_skips_the_children_that_have_not_started)
{
    reopen("threads=1");
    leaves = 0;
    CHECK_OK(weft_event_wait(FORK(cancel_own_children, NULL, 0)));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
    CHECK_EQ(leaves, 1);
}

static int order_by_event(const weft_frame *frame)
{
    gate *const held = gate_create();
    const gate_pair pair = {*(gate *const *)frame->args, held};
    const weft_event first = FORK(open_then_await, &pair, sizeof pair);
    const weft_event second =
        task_nothing(weft_with(q, (weft_policy){.after = &first, .after_count = 1}), unrelated());
    CHECK(gate_await(pair.started)); /* So it is on another worker. */
    CHECK_STATUS(weft_wait_for(q, 0.01), WEFT_ERR_TIMEOUT);
    CHECK(stays_pending(second));
    gate_open(held);
    return weft_wait(q);
}

TEST(a_childs_event_orders_other_work_and_a_wait_may_time_out)
{
    reopen("threads=3");
    gate *const started = gate_create();
    CHECK_OK(weft_event_wait(FORK(order_by_event, &started, sizeof(gate *))));
}

static int poll_a_gate(const weft_frame *frame)
{
    const gate *const awaited = *(gate *const *)frame->args;
    return !gate_is_open(awaited) && FORK(poll_a_gate, &awaited, sizeof(gate *)).status;
}

TEST(a_task_that_submits_itself_again_lets_other_work_run)
{
    reopen("threads=1");
    gate *const awaited = gate_create();
    FORK(poll_a_gate, &awaited, sizeof(gate *));
    linger();
    task_open(q, awaited, unrelated());
    CHECK_OK(weft_wait_for(q, 60));
}
