/* Commutative updates and scratch space. */
#include <stdatomic.h>

#include "../support/fixtures.h"

/* Either gate may be NULL. */
typedef struct {
    int32_t factor, amount;
    gate *opened, *awaited;
    int code;
} action;

static bool pass_gates(const action *todo)
{
    if (todo->opened)
        gate_open(todo->opened);
    return !todo->awaited || CHECK(gate_await(todo->awaited));
}

/* x = factor * x + amount on the first view, where a factor of 0 stands for 1. */
static int apply(const weft_frame *frame)
{
    const action *const todo = frame->args;
    int32_t *const x = frame->view[0].ptr;
    pass_gates(todo);
    for (int64_t k = 0; k < frame->view[0].extent[0]; k++)
        x[k] = (todo->factor ? todo->factor : 1) * x[k] + todo->amount;
    return todo->code;
}

static weft_event member(weft_buffer x, action todo, weft_access other)
{
    static const weft_task task = {.name = "member", .cpu = apply};
    return weft_submit(q, &task, &todo, sizeof todo, weft_commute(x), other);
}

/* Returns a read that is not ready until the gate opens. */
static weft_access held_until(gate *release)
{
    const weft_buffer token = weft_token_create(ctx, "held");
    task_await(q, release, weft_write(token));
    return weft_read(token);
}

TEST(a_later_update_overtakes_one_that_waits_for_another_input)
{
    const weft_buffer x = zeros(weft_shape(8)), y = zeros(weft_shape(4));
    gate *const release = gate_create();
    fill(q, x, 1);
    const weft_event early = member(part(x, 2, 6), (action){.factor = 10}, held_until(release));
    CHECK(finishes(member(part(x, 2, 6), (action){.amount = 1}, unrelated())));
    CHECK(finishes(member(part(x, 2, 6), (action){.amount = 2}, unrelated())));
    const weft_event reader = kernel_double(q, y, part(x, 2, 6));
    CHECK(stays_pending(early) && stays_pending(reader));
    gate_open(release);
    CHECK_ALL(y, 80);
    CHECK_INTS(x, 1, 1, 40, 40, 40, 40, 1, 1);
}

TEST_EVERYWHERE(members_follow_earlier_readers_and_do_not_cross_other_accesses)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    gate *const first = gate_create(), *const second = gate_create();
    task_await(q, first, weft_read(x));
    member(x, (action){.amount = 1}, held_until(second));
    const weft_event after_reader = member(x, (action){.amount = 2}, unrelated());
    kernel_double(q, y, x);
    const weft_event after_group = member(x, (action){.amount = 4}, unrelated());
    kernel_double(q, x, x);
    member(x, (action){.amount = 100}, unrelated());
    CHECK(stays_pending(after_reader));
    gate_open(first);
    CHECK(stays_pending(after_group));
    gate_open(second);
    CHECK_ALL(y, 6);
    CHECK_ALL(x, 114);
}

TEST_EVERYWHERE(other_slices_and_overlapping_accesses_keep_their_order)
{
    const weft_buffer x = zeros(weft_shape(4));
    gate *const release = gate_create();
    member(x, (action){.amount = 1}, held_until(release));
    const weft_event twice = member(x, (action){.factor = 2}, weft_commute(x));
    member(x, (action){.factor = 3}, weft_read(part(x, 1, 2)));
    member(part(x, 0, 2), (action){.factor = 5}, weft_commute(part(x, 3, 3)));
    CHECK(stays_pending(twice));
    gate_open(release);
    CHECK_INTS(x, 30, 30, 6, 6);
}

TEST(groups_on_disjoint_slices_run_at_once)
{
    const weft_buffer x = zeros(weft_shape(2));
    gate *const left = gate_create(), *const right = gate_create();
    member(part(x, 0, 1), (action){0, 1, left, right, 0}, unrelated());
    member(part(x, 1, 2), (action){0, 2, right, left, 0}, unrelated());
    CHECK_INTS(x, 1, 2);
}

TEST(a_member_that_waits_holds_neither_its_other_groups_nor_a_worker)
{
    reopen("threads=2");
    const weft_buffer x = zeros(weft_shape(1)), y = zeros(weft_shape(1));
    gate *const started = gate_create(), *const release = gate_create();
    member(x, (action){0, 1, started, release, 0}, unrelated());
    CHECK(gate_await(started));
    const weft_event both = member(y, (action){.factor = 10}, weft_commute(x));
    const weft_event both_again = member(x, (action){.amount = 1}, weft_commute(y));
    CHECK(stays_pending(both) && stays_pending(both_again));
    CHECK(finishes(member(y, (action){.amount = 3}, unrelated())));
    gate_open(release);
    CHECK_INTS(x, 2);
    CHECK_INTS(y, 30);
}

enum { CELLS = 40 };
static atomic_int occupants[CELLS];

static int count_visits(const weft_frame *frame)
{
    const int *const cells = frame->args;
    for (size_t k = 0; k < frame->view_count; k++)
        CHECK_EQ(++occupants[cells[k]], 1);
    for (size_t k = 0; k < frame->view_count; k++) {
        ++*(int32_t *)frame->view[k].ptr;
        occupants[cells[k]]--;
    }
    return 0;
}

TEST_EVERYWHERE(members_of_several_groups_run_one_at_a_time_in_each)
{
    static const weft_task task = {.name = "count_visits", .cpu = count_visits};
    const weft_buffer x = zeros(weft_shape(CELLS));
    int32_t wanted[CELLS] = {0};
    gate *const release = gate_create();
    task_await(q, release, weft_update(x));
    for (int n = 0; n < 3000; n++) {
        int cells[CELLS];
        weft_access accesses[CELLS];
        const size_t count = n % 1000 == 500 ? CELLS : 1 + (size_t)n % 3;
        for (size_t k = 0; k < count; k++) {
            cells[k] = count == CELLS ? (int)k : (n + (int)k * (1 + n % 4)) % 7;
            accesses[k] = weft_commute(part(x, cells[k], cells[k] + 1));
            wanted[cells[k]]++;
        }
        weft_submit_list(q, &task, cells, count * sizeof *cells, accesses, count);
        if (n == 1500)
            gate_open(release);
    }
    CHECK_ARRAY(x, wanted, CELLS);
}

TEST(a_token_makes_tasks_exclude_each_other_in_any_order)
{
    const weft_buffer lock = weft_token_create(ctx, "lock");
    gate *const release = gate_create();
    const weft_event held = member(lock, (action){0}, held_until(release));
    task_open(q, release, weft_commute(lock));
    CHECK_OK(weft_event_wait(held));
}

TEST(a_failed_member_spoils_the_box_and_skips_those_that_have_not_run)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    gate *const release = gate_create();
    const weft_event overtaken = member(x, (action){0}, held_until(release));
    CHECK_OK(weft_event_wait(member(x, (action){0}, unrelated())));
    CHECK_STATUS(weft_event_wait(member(x, (action){.code = 6}, unrelated())), WEFT_ERR_TASK);
    CHECK_STATUS(weft_event_wait(member(x, (action){0}, weft_write(y))), WEFT_ERR_TASK);
    gate_open(release);
    int code = 0;
    CHECK_STATUS(weft_event_code(overtaken, &code), WEFT_ERR_TASK);
    CHECK_EQ(code, 6);
    CHECK_STATUS(read_status(x), WEFT_ERR_TASK);
    CHECK_STATUS(read_status(y), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    fill(q, x, 1);
    member(x, (action){.amount = 1}, unrelated());
    CHECK_ALL(x, 2);
}

TEST_EVERYWHERE(commutative_updates_are_checked_as_updates_are)
{
    const int32_t constant = 1;
    const weft_buffer fixed =
        weft_buffer_wrap_const(ctx, "fixed", WEFT_TYPE(int32_t), weft_shape(1), &constant, NULL);
    CHECK_REFUSED(member(fixed, (action){0}, unrelated()));
    CHECK_ERROR_SAYS("read-only");
    CHECK_REFUSED(member((weft_buffer){0}, (action){0}, unrelated()));
    CHECK_REFUSED(task_nothing(q, (weft_access){(weft_mode)4, zeros(weft_shape(1))}));
    CHECK_OK(weft_buffer_release(fixed));
}

/* All views but the first are scratch. This body marks them, and checks the marks after the
 * gates. */
static int apply_with_scratch(const weft_frame *frame)
{
    const action *const todo = frame->args;
    for (size_t k = 1; k < frame->view_count; k++) {
        const weft_view *const room = &frame->view[k];
        CHECK(room->rank == 1 && room->stride[0] == 1 && (uintptr_t)room->ptr % 64 == 0);
        if (room->extent[0])
            memset(room->ptr, todo->amount + 16 * (int)k, (size_t)room->extent[0]);
    }
    const int code = apply(frame);
    for (size_t k = 1; k < frame->view_count; k++)
        for (int64_t at = 0; at < frame->view[k].extent[0]; at += 61)
            if (!CHECK_EQ(((const uint8_t *)frame->view[k].ptr)[at], todo->amount + 16 * (int)k))
                break;
    return code;
}

static const weft_task roomy = {.name = "roomy", .cpu = apply_with_scratch};

static weft_event with_scratch(weft_queue *queue, weft_buffer x, action todo, size_t bytes)
{
    return weft_submit(queue, &roomy, &todo, sizeof todo, weft_update(x), weft_scratch(bytes));
}

static int check_sizes(const weft_frame *frame)
{
    CHECK(frame->view[1].extent[0] == 1 && frame->view[2].extent[0] == 0);
    CHECK(frame->view[3].extent[0] == 1000 && frame->view[4].extent[0] == 1000);
    return apply_with_scratch(frame);
}

TEST_EVERYWHERE(each_scratch_is_its_own_aligned_view)
{
    const weft_buffer x = zeros(weft_shape(3));
    weft_queue *const any = weft_queue_create(ctx, "any", 0);
    for (int k = 0; k < 20; k++)
        weft_submit(k % 2 ? any : q, &(weft_task){.cpu = check_sizes}, &(action){.amount = 1},
                    sizeof(action), weft_commute(x), weft_scratch(1), weft_scratch(0),
                    weft_scratch(1000), weft_scratch(1000));
    CHECK_ALL(x, 20);
}

TEST_EVERYWHERE(independent_tasks_have_their_scratch_at_once)
{
    enum { BYTES = 4 << 20 };
    const char *const options[] = {"", "device_memory=9M"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        reopen(options[k]);
        const weft_buffer x = zeros(weft_shape(1)), y = zeros(weft_shape(1));
        for (int round = 0; round < 3; round++) {
            gate *const left = gate_create(), *const right = gate_create();
            with_scratch(q, x, (action){0, 1, left, right, 0}, BYTES);
            with_scratch(q, y, (action){0, 2, right, left, 0}, BYTES);
        }
        CHECK_INTS(x, 3);
        CHECK_INTS(y, 6);
    }
}

TEST_SIM(a_chain_reuses_its_scratch)
{
    enum { BYTES = 1 << 20 };
    const weft_buffer x = zeros(weft_shape(1));
    gate *const release = gate_create();
    task_await(q, release, weft_update(x));
    for (int k = 0; k < 50; k++)
        with_scratch(q, x, (action){.amount = 1}, BYTES);
    gate_open(release);
    CHECK_INTS(x, 50);
    const int64_t peak = weft_counter(ctx, "device_bytes_peak");
    CHECK(peak >= BYTES && peak / 2 < BYTES);
}

TEST_SIM(scratch_stays_under_the_cap_and_is_never_written_back)
{
    reopen("device_memory=1M");
    const weft_buffer x = zeros(weft_shape(40)), large = zeros(weft_shape(200000));
    for (int k = 0; k < 40; k++)
        with_scratch(q, part(x, k, k + 1), (action){.amount = 1}, 300000 + 1000 * (size_t)(k % 3));
    CHECK_ALL(x, 1);
    task_set(q, large, 1);
    CHECK_OK(weft_wait(q));
    CHECK(weft_counter(ctx, "bytes_down") <= 1000);
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 1 << 20);
    with_scratch(q, x, (action){.amount = 1}, 900000);
    CHECK_REFUSED_WITH(with_scratch(q, x, (action){.amount = 1}, 2 << 20), WEFT_ERR_NO_MEMORY);
    CHECK_ERROR_SAYS("device_memory");
    with_scratch(weft_queue_create(ctx, "sim+cpu", 0), x, (action){.amount = 1}, 2 << 20);
    CHECK_ALL(x, 3);
    CHECK_ALL(large, 1);
}

/* Together, the tasks' scratch memory would be more than a process can address. */
TEST(waiting_tasks_hold_no_scratch)
{
    const weft_buffer x = zeros(weft_shape(1));
    gate *const release = gate_create();
    task_await(q, release, weft_write(x));
    task_fail(q, "spoiler", weft_write(x));
    weft_event last = {0};
    for (int k = 0; k < 3000; k++)
        last = with_scratch(q, x, (action){0}, (size_t)1 << 46);
    gate_open(release);
    CHECK_STATUS(weft_event_wait(last), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("spoiler");
}

TEST(an_impossible_size_of_scratch_is_refused)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_REFUSED(with_scratch(q, x, (action){0}, (size_t)-8));
    CHECK_ERROR_SAYS("scratch");
    CHECK_INTS(x, 0);
}

TEST(scratch_that_the_host_lacks_fails_the_task)
{
#if IS_SANITIZED
    skip_case("a sanitizer ends a program that asks for this much");
#else
    const weft_buffer x = zeros(weft_shape(1));
    with_scratch(q, x, (action){0}, (size_t)1 << 56);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_NO_MEMORY);
    CHECK_ERROR_SAYS("roomy");
    CHECK_STATUS(read_status(x), WEFT_ERR_NO_MEMORY);
#endif
}

TEST_EVERYWHERE(both_can_be_recorded_and_a_failure_does_not_spread_through_scratch)
{
    const weft_buffer x = zeros(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    member(x, (action){.amount = 1}, weft_scratch(100));
    member(x, (action){.amount = 2}, weft_scratch(100));
    with_scratch(q, x, (action){.factor = 2}, 100);
    weft_graph *const graph = weft_record_end(q);
    with_scratch(q, zeros(weft_shape(1)), (action){.code = 1}, 100);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_ALL(x, 42);
}
