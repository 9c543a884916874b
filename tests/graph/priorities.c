/* Priorities of queues and of single submissions. */
#include <pthread.h>
#include <stdatomic.h>

#include "../support/fixtures.h"

enum { MOST_MARKS = 512, SIM_STREAMS = 8 };

static char marks[MOST_MARKS];
static atomic_int mark_count;

static int mark_body(const weft_frame *frame)
{
    marks[mark_count++] = *(const char *)frame->args;
    return 0;
}

static weft_event mark_with(weft_queue *queue, char letter, weft_access access)
{
    static const weft_task task = {.name = "mark", .cpu = mark_body};
    return weft_submit(queue, &task, &letter, sizeof letter, access);
}

static weft_event mark(weft_queue *queue, char letter)
{
    return mark_with(queue, letter, unrelated());
}

static weft_queue *at(int32_t priority)
{
    return weft_with(q, (weft_policy){.priority = priority});
}

static weft_queue *queue_at(int32_t priority)
{
    weft_queue *const queue = weft_queue_create(ctx, NULL, 0);
    CHECK_OK(weft_queue_set_priority(queue, priority));
    return queue;
}

static gate *occupy(weft_access access)
{
    static const weft_task task = {.name = "block", .cpu = open_then_await};
    const gate_pair self = {gate_create(), gate_create()};
    weft_submit(q, &task, &self, sizeof self, access);
    CHECK(gate_await(self.started));
    return self.awaited;
}

static void start(const char *options)
{
    reopen(options);
    memset(marks, 0, sizeof marks);
    mark_count = 0;
}

static gate *hold_the_only_worker(void)
{
    start("threads=1");
    return occupy(unrelated());
}

static const char *order_after(gate *held)
{
    gate_open(held);
    CHECK_OK(close_context());
    return marks;
}

TEST(ready_work_starts_by_priority_and_then_in_order)
{
    gate *const held = hold_the_only_worker();
    mark(at(-WEFT_MAX_PRIORITY), 'h');
    mark(at(-1), 'f');
    mark(q, 'e');
    mark(at(1), 'c');
    mark(queue_at(-1), 'g');
    mark(queue_at(1), 'd');
    mark(at(WEFT_MAX_PRIORITY), 'a');
    mark(queue_at(2), 'b');
    CHECK_STRING(order_after(held), "abcdefgh");
}

TEST(the_two_priorities_add_up_within_the_limits)
{
    gate *const held = hold_the_only_worker();
    mark(weft_with(queue_at(-100), (weft_policy){.priority = -100}), 'e');
    mark(at(-WEFT_MAX_PRIORITY), 'f');
    mark(weft_with(queue_at(5), (weft_policy){.priority = -2}), 'd');
    mark(at(4), 'c');
    mark(at(WEFT_MAX_PRIORITY), 'a');
    mark(weft_with(queue_at(100), (weft_policy){.priority = 100}), 'b');
    CHECK_STRING(order_after(held), "abcdef");
}

TEST(a_priority_breaks_no_dependency_and_is_not_lent)
{
    gate *const held = hold_the_only_worker();
    const weft_access shared = unrelated();
    mark_with(at(-2), 'b', shared);
    mark_with(at(9), 'c', shared);
    mark(at(-2), 'd');
    mark(at(-1), 'a');
    CHECK_STRING(order_after(held), "abcd");
}

TEST(urgent_work_cuts_into_a_run_of_tiny_tasks)
{
    start("threads=1");
    for (int k = 0; k < 200; k++) /* so that Weft learns that they are tiny */
        CHECK_OK(weft_event_wait(mark(q, '.')));
    gate *const held = occupy(unrelated());
    const weft_access shared = unrelated();
    memset(marks, 0, sizeof marks);
    mark_count = 0;
    mark_with(q, 'a', shared);
    mark_with(at(1), 'b', shared);
    for (int k = 0; k < 4; k++)
        mark(q, 'c');
    CHECK_STRING(order_after(held), "abcccc");
}

static void *mark_from_another_thread(void *letter)
{
    mark(q, *(char *)letter);
    return NULL;
}

TEST(a_policy_is_for_one_submission_of_its_thread_to_its_queue)
{
    gate *const held = hold_the_only_worker();
    pthread_t other;
    char letter = 'd';
    CHECK_OK(weft_queue_set_priority(q, 1));
    mark(q, 'c');
    CHECK(at(5) == q);
    if (CHECK_EQ(pthread_create(&other, NULL, mark_from_another_thread, &letter), 0))
        pthread_join(other, NULL);
    mark(queue_at(1), 'e');
    mark(q, 'a');
    mark(q, 'f');
    mark(at(4), 'b');
    CHECK_STRING(order_after(held), "abcdef");
}

TEST(a_policy_does_not_outlive_its_queue)
{
    CHECK_OK(weft_record_begin(q));
    weft_graph *const graph = weft_record_end(q);
    for (int k = 0; k < 20; k++) { /* until an address is used again */
        weft_queue *const queue = queue_at(0);
        CHECK_OK(weft_replay(queue, graph).status);
        CHECK_OK(weft_queue_destroy(weft_with(queue, (weft_policy){.priority = INT32_MAX})));
    }
}

TEST_EVERYWHERE(a_priority_out_of_range_is_refused)
{
    const weft_buffer x = zeros(weft_shape(4));
    const int32_t bad[] = {128, -128, INT32_MAX, INT32_MIN};
    for (size_t k = 0; k < COUNT_OF(bad); k++) {
        CHECK_INVALID(weft_queue_set_priority(q, bad[k]));
        CHECK_ERROR_SAYS("from -127 to 127");
        CHECK_REFUSED(kernel_add(at(bad[k]), x, 100));
        CHECK_ERROR_SAYS("from -127 to 127");
        CHECK_OK(kernel_add(q, x, 1).status);
    }
    CHECK_INVALID(weft_queue_set_priority(NULL, 0));
    CHECK(weft_with(NULL, (weft_policy){.priority = 1}) == NULL);
    CHECK_ALL(x, 4);
}

TEST(a_replay_adds_its_priorities_to_those_recorded)
{
    gate *const held = hold_the_only_worker();
    weft_queue *const recorder = queue_at(100);
    CHECK_OK(weft_record_begin(recorder));
    mark(recorder, 'd');
    mark(weft_with(recorder, (weft_policy){.priority = 2}), 'b');
    weft_graph *const inner = weft_record_end(recorder);
    CHECK_OK(weft_record_begin(recorder));
    weft_replay(weft_with(recorder, (weft_policy){.priority = 1}), inner);
    weft_graph *const outer = weft_record_end(recorder);
    mark(at(30), 'e');
    mark(at(32), 'c');
    weft_replay(weft_with(queue_at(10), (weft_policy){.priority = 20}), outer);
    mark(at(34), 'a');
    CHECK_STRING(order_after(held), "abcde");
}

TEST_SIM(priorities_decide_once_all_streams_are_busy)
{
    start("");
    gate *held[SIM_STREAMS];
    for (int k = 0; k < SIM_STREAMS; k++)
        held[k] = occupy(unrelated());
    const weft_event last = mark(at(-3), 'd');
    mark(q, 'c');
    mark(at(7), 'a');
    mark(at(2), 'b');
    CHECK(stays_pending(last));
    gate_open(held[0]);
    CHECK(finishes(last));
    for (int k = 1; k < SIM_STREAMS; k++)
        gate_open(held[k]);
    CHECK_STRING(order_after(held[0]), "abcd");
}

TEST_SIM(new_work_does_not_take_the_stream_that_urgent_work_waits_for)
{
    enum { EACH = 200 };
    start("");
    gate *held[SIM_STREAMS];
    for (int k = 0; k < SIM_STREAMS; k++)
        held[k] = occupy(unrelated());
    weft_event last = {0};
    for (int k = 0; k < EACH; k++)
        last = mark(at(1), 'a');
    CHECK(stays_pending(last));
    gate_open(held[0]);
    while (!mark_count)
        continue;
    for (int k = 0; k < EACH; k++)
        last = mark(q, 'b');
    CHECK(finishes(last));
    for (int k = 1; k < SIM_STREAMS; k++)
        gate_open(held[k]);
    CHECK_EQ(strspn(order_after(held[0]), "a"), EACH);
}

TEST_SIM(an_urgent_transfer_overtakes_those_that_wait)
{
    enum { WAITING = 32, EACH = 1 << 18 };
    start("threads=1,sim_bandwidth=64M");
    int32_t *const host = scratch(sizeof *host * EACH * (WAITING + 1));
    for (int64_t k = 1; k <= WAITING; k++)
        mark_with(q, '.', weft_read(wrap(host + k * EACH, weft_shape(EACH))));
    mark_with(at(1), 'u', weft_read(wrap(host, weft_shape(EACH))));
    const int arrived = mark_count;
    CHECK_OK(weft_wait(q));
    CHECK(strchr(marks, 'u') - marks < arrived + WAITING / 2);
}

TEST_EVERYWHERE(priorities_change_no_result)
{
    enum { COUNT = 1 << 16, STEPS = 60 };
    reopen("chunk=20000");
    const weft_buffer x = wrap(scratch(COUNT * sizeof(int32_t)), weft_shape(COUNT));
    const weft_buffer y = zeros(weft_shape(COUNT));
    for (int k = 0; k < STEPS; k++) {
        kernel_add(at(k % 3 - 1), x, 1);
        kernel_double(at(k % 5 - 2), y, x);
        if (k % 7 == 0)
            task_add(at(k - 30), y, 1);
    }
    CHECK_ALL(y, 2 * STEPS);
}
