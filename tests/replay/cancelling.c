/* Cancelling replays that are in flight. */
#include "../support/cancelling.h"

/* Under an open map a replay is submitted step by step, so here a task delays the replay
 * instead. */
static void cancel_replays(const char *options, int64_t count)
{
    reopen(options);
    const weft_buffer x = zeros(weft_shape(count)), y = zeros(weft_shape(count));
    const weft_buffer sum = zeros(weft_shape(1));
    weft_record_begin(q);
    kernel_double(q, y, x);
    kernel_add(q, y, 1);
    total(q, weft_shape(count), y, sum);
    weft_graph *const graph = weft_record_end(q);
    for (int32_t k = 0; k < 3; k++)
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    const int64_t tasks = weft_counter(ctx, "tasks");
    weft_event running;
    gate *const end = occupy(weft_queue_create(ctx, "cpu", 0), weft_update(x), &running);
    const weft_event first = weft_replay(q, graph), second = weft_replay_times(q, graph, 4);
    weft_queue_cancel(q);
    gate_open(end);
    check_cancelled(first);
    check_cancelled(second);
    check_reported_once(q);
    CHECK_EQ(weft_counter(ctx, "tasks"), tasks + 1);
    CHECK_STATUS(read_status(y), WEFT_ERR_CANCELLED);
    CHECK_STATUS(read_status(sum), WEFT_ERR_CANCELLED);
    weft_replay(q, graph);
    CHECK_INTS(sum, (int32_t)count);
}

TEST_EVERYWHERE(replays_in_flight_are_cancelled_and_the_graph_still_works)
{
    cancel_replays("", COUNT);
    cancel_replays("fuse=0", COUNT);
    cancel_replays(strcmp(device, "cpu") ? "device_memory=1M" : "cache_block=4K", 1 << 18);
}

/* Whenever the cancel happens, each buffer has either had all of its steps or is spoiled. */
TEST_EVERYWHERE(a_cancelling_that_races_with_replays_leaves_no_wrong_data)
{
    enum { REPLAYS = 12, LONG = 1 << 16 };
    reopen("cache_block=4K");
    const weft_buffer x[] = {zeros(weft_shape(LONG)), zeros(weft_shape(LONG)),
                             zeros(weft_shape(1))};
    weft_record_begin(q);
    kernel_add(q, x[0], 1);
    kernel_add(q, part(x[0], 0, LONG / 2), 1);
    weft_inclusive_scan(q, x[1], x[0], WEFT_ADD);
    if (strcmp(device, "cpu") == 0)
        task_add(q, x[2], 1);
    else
        kernel_add(q, x[2], 1);
    weft_graph *const graph = weft_record_end(q);
    for (int32_t round = 0; round < rounds_of(24); round++) {
        weft_event events[REPLAYS];
        fill(q, x[0], 0);
        fill(q, x[2], 0);
        for (int32_t k = 0; k < REPLAYS; k++)
            events[k] = weft_replay(q, graph);
        weft_event_wait(events[round % REPLAYS]);
        weft_queue_cancel(q);
        const weft_status status = weft_wait(q);
        const weft_buffer results[] = {part(x[0], 0, LONG / 2), part(x[1], LONG - 1, LONG), x[2]};
        const int32_t wanted[] = {2 * REPLAYS, 3 * REPLAYS * LONG / 2, REPLAYS};
        CHECK(status == WEFT_OK || status == WEFT_ERR_CANCELLED);
        for (size_t k = 0; k < COUNT_OF(results); k++)
            if (status == WEFT_OK || read_status(results[k]) != WEFT_ERR_CANCELLED)
                CHECK_ALL(results[k], wanted[k]);
    }
}

TEST(a_replay_that_has_begun_stops_between_steps)
{
    static const weft_task task = {.name = "occupy", .cpu = open_then_await};
    reopen("threads=1");
    const gate_pair pair = {gate_create(), gate_create()};
    const weft_buffer x = zeros(weft_shape(1)), y = zeros(weft_shape(1));
    atomic_int runs = 0;
    weft_record_begin(q);
    task_set(q, x, 4);
    weft_submit(weft_with(q, (weft_policy){.priority = 1}), &task, &pair, sizeof pair,
                weft_update(x));
    for (int32_t k = 0; k < COUNT; k++)
        task_count(weft_with(q, (weft_policy){.priority = -1}), &runs, unrelated());
    weft_copy(q, y, x);
    const weft_event replay = weft_replay(q, weft_record_end(q));
    CHECK(gate_await(pair.started));
    const int before = runs;
    weft_queue_cancel(q);
    gate_open(pair.awaited);
    check_cancelled(replay);
    check_reported_once(q);
    CHECK_EQ(runs, before);
    CHECK_EQ(weft_counter(ctx, "tasks"), 2 + before);
    CHECK_INTS(x, 4);
    CHECK_STATUS(read_status(y), WEFT_ERR_CANCELLED);
}

/* Tasks that are known to be tiny take a fast path, in replays too. */
TEST(tiny_tasks_are_cancelled)
{
    enum { MANY = 500 };
    reopen("threads=1");
    atomic_int runs = 0;
    weft_record_begin(q);
    for (int32_t k = 0; k < MANY; k++)
        task_count(q, &runs, unrelated());
    weft_graph *const graph = weft_record_end(q);
    for (int32_t k = 0; k < 4; k++)
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    weft_event running;
    gate *const end = occupy(q, unrelated(), &running);
    weft_replay(q, graph);
    for (int32_t k = 0; k < MANY; k++)
        task_count(q, &runs, unrelated());
    weft_queue_cancel(q);
    gate_open(end);
    check_reported_once(q);
    CHECK_EQ(runs, 4 * MANY);
    CHECK_EQ(weft_counter(ctx, "tasks"), 4 * MANY + 1);
}
