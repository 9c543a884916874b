/* The option `stall`. On a busy machine a case may stall at other places too, so each case waits
 * for its own message and ignores the rest. */
#include <pthread.h>

#include "../../support/stderr.h"

static stderr_catch *caught;

#define CHECK_SAYS(part) CHECK(stderr_comes_to_say(caught, part))

static void watch(const char *more)
{
    reopen(formatted("stall=0.02%s", more));
    caught = catch_stderr();
}

static const char *end_watch(void)
{
    CHECK_OK(close_context());
    return caught_stderr(caught);
}

static weft_buffer named(const char *name, int64_t count)
{
    return weft_buffer_create(ctx, name, WEFT_TYPE(int32_t), weft_shape(count));
}

static weft_buffer mapped(weft_buffer x)
{
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_WRITE, &view));
    memset(view.ptr, 0, (size_t)view.extent[0] * sizeof(int32_t));
    return x;
}

static int await_gate(const weft_frame *frame)
{
    return !gate_await(*(gate *const *)frame->args);
}

static void stuck(weft_queue *queue, const char *name, gate *end, weft_access access)
{
    const weft_task task = {.name = name, .cpu = await_gate};
    weft_submit(queue, &task, &end, sizeof(gate *), access);
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST_EVERYWHERE(a_running_body_is_named_with_all_that_waits_for_it)
{
    watch("");
    const weft_buffer x = named("x", 4);
    gate *const end = gate_create();
    stuck(q, "slow", end, weft_write(x));
    task_set(q, x, 1);
    kernel_add(q, x, 1);
    CHECK_SAYS("weft: no progress for 0.02 s\n");
    CHECK_SAYS(formatted("weft:   task 'slow' is running on %s\n",
                         strcmp(device, "sim") ? "cpu" : "sim:0"));
    CHECK_SAYS("weft:   task 'set' waits for task 'slow'\n");
    CHECK_SAYS("weft:   kernel 'add_1d' waits for ");
    CHECK_SAYS(", and so for task 'slow'\n");
    gate_open(end);
    CHECK_ALL(x, 2);
    end_watch();
}

TEST_EVERYWHERE(an_open_map_is_named_unless_nothing_waits_for_it)
{
    watch("");
    const weft_buffer x = named("x", 8);
    mapped(named("harmless", 1));
    mapped(part(x, 2, 6));
    fill(q, x, 1);
    CHECK_SAYS("weft:   the map of [2, 6) of buffer 'x' is open\n");
    CHECK_SAYS("weft:   fill 'x' waits for the map of [2, 6) of buffer 'x'\n");
    weft_unmap(part(x, 2, 6));
    CHECK(!strstr(end_watch(), "harmless"));
}

TEST(work_that_lacks_a_worker_a_team_or_its_turn_says_so)
{
    watch(",threads=1");
    const weft_buffer x = named("x", 1);
    gate *const end = gate_create();
    stuck(q, "first", end, weft_commute(x));
    CHECK_SAYS("task 'first' is running on cpu\n");
    gate *const second_end = gate_create();
    stuck(q, "second", second_end, weft_commute(x));
    gate_open(end);
    stuck(q, "member", end, weft_commute(x));
    stuck(weft_with(q, (weft_policy){.priority = -1}), "plain", end, unrelated());
    CHECK_SAYS("task 'member' waits for a worker, or for its turn at a commutative update\n");
    CHECK_SAYS("task 'plain' waits for a worker\n");
    gate_open(second_end);
    end_watch();

    watch("");
    gate *const last_end = gate_create();
    const gate_pair pair = {gate_create(), last_end};
    weft_submit(q, &(weft_task){.cpu = open_then_await}, &pair, sizeof pair);
    CHECK(gate_await(pair.started));
    stuck(weft_with(q, (weft_policy){.cores = WEFT_ALL_CORES}), "wide", end, unrelated());
    CHECK_SAYS("task 'wide' waits for enough workers to make a team\n");
    gate_open(last_end);
    end_watch();
}

TEST(a_replay_names_its_running_step_and_the_task_in_its_way)
{
    watch("");
    const weft_buffer x = named("x", 1), y = named("y", 1);
    gate *const end = gate_create();
    weft_record_begin(q);
    stuck(q, "step", end, weft_write(x));
    task_add(q, y, 1);
    weft_graph *const graph = weft_record_end(q);
    stuck(q, "before", end, weft_write(y));
    weft_replay(q, graph);
    task_set(q, x, 1);
    CHECK_SAYS("task 'step' is running on cpu\n");
    CHECK_SAYS("a replay waits for task 'before'\n");
    CHECK_SAYS("task 'set' waits for a replay\n");
    gate_open(end);
    end_watch();
}

static void *open_once_reported(void *end)
{
    CHECK_SAYS("a get, put, map or write-back waits for task 'slow'\n");
    gate_open(end);
    return NULL;
}

TEST(a_blocked_get_is_named)
{
    watch("");
    const weft_buffer x = named("x", 1);
    gate *const end = gate_create();
    pthread_t opener;
    stuck(q, "slow", end, weft_update(x));
    CHECK_EQ(pthread_create(&opener, NULL, open_once_reported, end), 0);
    CHECK_ALL(x, 0);
    pthread_join(opener, NULL);
    end_watch();
}

TEST(names_stay_text)
{
    watch("");
    gate *const end = gate_create();
    stuck(q, "%s%n\n\033[2J\xff\xc2\x9b' é", end, unrelated());
    CHECK_SAYS("task '%s%n\\x0a\\x1b[2J\\xff\\xc2\\x9b\\x27 é' is running on cpu\n");
    gate_open(end);
    end_watch();
}

TEST(a_stall_is_reported_once_and_briefly)
{
    watch("");
    const weft_buffer x = mapped(named("x", 1));
    for (int k = 0; k < 1020; k++)
        task_add(q, x, 1);
    gate *const open = gate_create();
    gate_open(open);
    stuck(q, "progress", open, unrelated());
    CHECK_SAYS("weft:   and 1000 more\n");
    linger();
    const int reports = count_of(stderr_so_far(caught), "no progress");
    usleep(100000);
    CHECK(count_of(stderr_so_far(caught), "no progress") <= reports + 1);
    weft_unmap(x);
    CHECK_ALL(x, 1020);
    end_watch();
}

/* Nothing waits for the kernel, so only the stall detector polls its device. */
TEST_EVERYWHERE(an_idle_context_and_work_that_nobody_awaits_are_no_stall)
{
    watch("");
    const weft_buffer x = named("x", 1);
    mapped(named("y", 1));
    kernel_add(q, x, 1);
    while (weft_counter(ctx, "tasks") < 1)
        linger();
    usleep(30000);
    const size_t length = strlen(stderr_so_far(caught));
    usleep(100000);
    CHECK_EQ(strlen(stderr_so_far(caught)), length);
    end_watch();
}

TEST(the_option_takes_seconds)
{
    const char *const wrong[] = {"stall=-1", "stall=1x", "stall=on", "stall=1e3",
                                 "stall=9999999999"};
    for (size_t k = 0; k < COUNT_OF(wrong); k++) {
        CHECK(weft_open(wrong[k]) == NULL);
        CHECK_ERROR_SAYS("is not a number of seconds");
    }
    reopen("stall=1000000");
    CHECK_STRING(weft_option(ctx, "stall"), "1000000");
}
