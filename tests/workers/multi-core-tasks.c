/* Tasks with several cores, in a program without OpenMP. */
#include <sched.h>
#include <stdatomic.h>

#include "../support/fixtures.h"

enum { WORKERS = 4 }; /* in each context of the harness */

static atomic_int cores_in_use;

static weft_queue *with_cores(int32_t cores)
{
    return weft_with(q, (weft_policy){.cores = cores});
}

static int write_cores(const weft_frame *frame)
{
    *(int32_t *)frame->view[0].ptr = frame->cores;
    return 0;
}

static const weft_task tell = {.name = "tell", .cpu = write_cores};

static int occupy_body(const weft_frame *frame)
{
    const bool fits = atomic_fetch_add(&cores_in_use, frame->cores) + frame->cores <= WORKERS;
    for (int k = 0; k < *(const int *)frame->args; k++)
        sched_yield();
    cores_in_use -= frame->cores;
    return !fits;
}

/* Returns a gate that opens when the task starts. */
static gate *hold(int32_t cores, gate *until)
{
    static const weft_task task = {.name = "hold", .cpu = open_then_await};
    const gate_pair args = {gate_create(), until};
    weft_submit(with_cores(cores), &task, &args, sizeof args);
    return args.started;
}

TEST_EVERYWHERE(a_body_learns_its_cores)
{
    const int32_t asked[] = {0, 1, 2, WORKERS, INT32_MAX, WEFT_ALL_CORES};
    const weft_buffer x = zeros(weft_shape(6));
    for (int k = 0; k < 6; k++)
        weft_submit(with_cores(asked[k]), &tell, NULL, 0, weft_write(part(x, k, k + 1)));
    if (strcmp(device, "sim") == 0)
        CHECK_ALL(x, 1);
    else
        CHECK_INTS(x, 1, 1, 2, WORKERS, WORKERS, WORKERS);
}

TEST(a_replay_and_a_queue_on_any_keep_the_cores)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    weft_submit(with_cores(3), &tell, NULL, 0, weft_write(x));
    weft_replay(weft_queue_create(ctx, "any", 0), weft_record_end(q));
    CHECK_INTS(x, 3);
}

TEST(the_rest_of_a_team_is_parked_and_other_workers_go_on)
{
    gate *const end = gate_create();
    CHECK(gate_await(hold(WORKERS - 1, end)));
    CHECK(finishes(task_nothing(q, unrelated())));
    CHECK(gate_await(hold(1, end)));
    const weft_event more = task_nothing(q, unrelated());
    CHECK(stays_pending(more));
    gate_open(end);
    CHECK(finishes(more));
}

TEST(teams_that_fit_run_at_once_and_the_next_waits)
{
    gate *const ends[] = {gate_create(), gate_create()};
    const gate *const first = hold(2, ends[0]);
    CHECK(gate_await(hold(2, ends[1])) && gate_await(first));
    const gate *const third = hold(2, ends[1]);
    linger();
    CHECK(!gate_is_open(third));
    gate_open(ends[0]);
    CHECK(gate_await(third));
    gate_open(ends[1]);
}

TEST(a_team_waits_for_work_that_has_started)
{
    gate *const end = gate_create();
    CHECK(gate_await(hold(1, end)));
    const weft_event teams[] = {task_nothing(with_cores(WEFT_ALL_CORES), unrelated()),
                                task_nothing(with_cores(WEFT_ALL_CORES), unrelated())};
    CHECK(stays_pending(teams[0]) && stays_pending(teams[1]));
    gate_open(end);
    CHECK(finishes(teams[0]) && finishes(teams[1]));
}

static int again_until_open(const weft_frame *frame)
{
    static const weft_task self = {.name = "again", .cpu = again_until_open};
    return !gate_is_open(*(gate *const *)frame->args) &&
           weft_submit(q, &self, frame->args, sizeof(gate *)).status != WEFT_OK;
}

TEST(an_endless_stream_of_small_tasks_does_not_starve_a_team)
{
    static const weft_task again = {.name = "again", .cpu = again_until_open};
    gate *const end = gate_create();
    for (int k = 0; k < 4 * WORKERS; k++)
        weft_submit(q, &again, &end, sizeof(gate *));
    linger();
    task_open(with_cores(WEFT_ALL_CORES), end, unrelated());
    CHECK(gate_await(end));
    gate_open(end);
}

TEST(a_mixture_never_uses_more_cores_than_there_are_workers)
{
    static const weft_task occupy = {.name = "occupy", .cpu = occupy_body};
    const weft_buffer chains = zeros(weft_shape(7));
    const weft_buffer large = zeros(weft_shape(100000));
    uint32_t random = 1;
    for (int k = 0; k < 3000; k++) {
        random = random * 1664525 + 1013904223;
        const int yields = (random >> 8) % 16 == 0;
        const weft_policy policy = {.cores = (int32_t)(random >> 28) - (15 - WORKERS),
                                    .priority = (random >> 12) % 8 ? 0 : k % 3 - 1};
        const int64_t chain = (random >> 16) % 7;
        weft_submit(policy.cores < 0 ? q : weft_with(q, policy), &occupy, &yields, sizeof yields,
                    weft_update(part(chains, chain, chain + 1)));
        if (k % 100 == 0)
            kernel_add(q, large, 1);
        if (k % 250 == 0)
            CHECK_OK(weft_wait(q));
    }
    CHECK_OK(weft_wait(q));
    CHECK_ALL(large, 30);
}

TEST(a_team_task_fails_and_is_skipped_as_any_other)
{
    const weft_buffer x = zeros(weft_shape(1));
    task_fail(with_cores(2), "broken", weft_write(x));
    CHECK_STATUS(weft_event_wait(task_add(with_cores(2), x, 1)), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("broken");
    task_set(with_cores(WEFT_ALL_CORES), x, 5);
    CHECK_INTS(x, 5);
}

TEST(the_device_openmp_needs_a_runtime)
{
    if (weft_device_description(ctx, "openmp")) {
        skip_case("a library has brought an OpenMP runtime into this program");
        return;
    }
    CHECK(weft_queue_create(ctx, "openmp", 0) == NULL);
    CHECK_ERROR_SAYS("no OpenMP runtime");
}
