/* Random time loops, tiled with tiny caches, against plain loops. WEFT_TEST_SEED sets the first
 * seed, and WEFT_TEST_PERCENT may raise the number of programs. */
#include <inttypes.h>
#include <stdlib.h>

#include "../support/recording.h"
#include "programs.h"

enum { MAY_FAIL = 1, RECORDED = 2, CANCELLED = 4, INTERRUPTED = 8 };
enum { MOST_ROWS = 150, MESSAGE = 256 };

/* All that a program can tell of its run, apart from the contents of its arrays. */
typedef struct {
    weft_status events[MOST_STEPS], rows[ARRAYS][MOST_ROWS], sums[SUMS];
    float rounded[SUMS];
    char first_failure[MESSAGE];
    int64_t tiled;
} outcome;

static buffers make_buffers(const program *code, uint64_t *random)
{
    const memory start = initial_memory(code);
    buffers made = {
        .exact = weft_buffer_create(ctx, "exact", WEFT_TYPE(uint32_t), weft_shape(SUMS)),
        .rounded = weft_buffer_create(ctx, "rounded", WEFT_TYPE(float), weft_shape(SUMS))};
    const bool wraps = between(random, 0, 1);
    for (int k = 0; k < ARRAYS; k++) {
        const weft_type type = WEFT_TYPE(uint32_t);
        made.arrays[k] =
            wraps && between(random, 0, 7)
                ? weft_buffer_wrap(ctx, "field", type, code->shapes[k], start.arrays[k])
                : weft_buffer_create(ctx, "field", type, code->shapes[k]);
        CHECK_OK(weft_put(made.arrays[k], start.arrays[k]));
    }
    return made;
}

/* Whatever is not spoiled must be right. A long line is read as one row. */
static void compare_with_plain_loops(const program *code, const buffers *in, outcome *seen)
{
    memory wanted = initial_memory(code);
    for (int k = 0; k < code->count; k++)
        run_plainly(code, &code->steps[k], &wanted);
    for (int k = 0; k < ARRAYS; k++) {
        weft_box box = code->shapes[k];
        const int64_t rows = box.rank == 1 ? 1 : box.dim[0].hi, length = volume(box) / rows;
        uint32_t *const got = scratch((size_t)length * sizeof *got);
        for (int64_t row = 0; row < rows && !case_has_failed(); row++) {
            box.dim[0] = box.rank == 1 ? box.dim[0] : (struct weft_interval){row, row + 1};
            seen->rows[k][row] = weft_get(weft_slice(in->arrays[k], box), got);
            if (seen->rows[k][row] == WEFT_OK &&
                !CHECK(!memcmp(got, wanted.arrays[k] + row * length, (size_t)length * sizeof *got)))
                note("row %" PRId64 " of array %d is wrong", row, k);
        }
    }
    for (int k = 0; k < SUMS; k++) {
        uint32_t sum = 0;
        seen->sums[k] = weft_get(part(in->exact, k, k + 1), &sum);
        if (seen->sums[k] == WEFT_OK) {
            CHECK_EQ(sum, wanted.exact[k]);
            (void)weft_get(part(in->rounded, k, k + 1), &seen->rounded[k]);
        }
    }
}

/* Tasks at a gate keep all that follows waiting, so the backlog is long whatever the timing. */
static gate *hold_up(weft_queue *queue, const buffers *in)
{
    gate *const closed = gate_create();
    for (int k = 0; k < ARRAYS; k++)
        task_await(queue, closed, weft_update(in->arrays[k]));
    return closed;
}

static void interrupt(uint64_t *random, weft_queue *queue, weft_event earlier, weft_buffer field)
{
    const int64_t how = between(random, 0, 3);
    if (how == 0)
        (void)weft_event_wait(earlier);
    else if (how == 1)
        task_nothing(queue, weft_read(field));
    else if (how == 2)
        task_nothing(weft_with(queue, (weft_policy){.priority = 1}), unrelated());
    else
        (void)weft_queue_after(queue, earlier);
}

static void submit_live(const program *code, const buffers *in, int how, uint64_t *random,
                        outcome *seen)
{
    weft_queue *const other =
        weft_queue_create(ctx, "cpu", between(random, 0, 1) ? WEFT_IN_ORDER : 0);
    const int64_t share = between(random, 0, 2);
    weft_event events[MOST_STEPS];
    gate *closed = hold_up(weft_queue_create(ctx, "cpu", 0), in);
    for (int k = 0; k < code->count; k++) {
        weft_queue *const queue = between(random, 1, 2) <= share ? other : q;
        events[k] = submit_step(queue, code, &code->steps[k], in);
        CHECK_OK(events[k].status);
        if (how & INTERRUPTED && between(random, 0, 11) == 0) {
            gate_open(closed);
            interrupt(random, queue, events[between(random, 0, k)], in->arrays[k % ARRAYS]);
            closed = between(random, 0, 1) ? hold_up(q, in) : closed;
        }
    }
    gate_open(closed);
    if (how & CANCELLED) {
        /* The time tilings are running by now, and may be at any tile. */
        for (int64_t spins = between(random, 0, 3000); spins > 0; spins--)
            (void)weft_counter(ctx, "tiled");
        CHECK_OK(weft_queue_cancel(between(random, 0, 1) ? other : q));
    }
    for (int k = 0; k < code->count; k++) {
        seen->events[k] = weft_event_wait(events[k]);
        if (seen->events[k] != WEFT_OK && !seen->first_failure[0])
            (void)snprintf(seen->first_failure, MESSAGE, "%d: %.38s", k, weft_error());
    }
    (void)weft_wait(q);
    (void)weft_wait(other);
}

static outcome run(const program *code, int how, bool is_tiled)
{
    uint64_t random = code->random;
    const int64_t threads = between(&random, 1, 4), cache = INT64_C(1) << between(&random, 6, 12);
    reopen(
        formatted("threads=%" PRId64 ",cache_block=%" PRId64 ",fuse=%d", threads, cache, is_tiled));
    const buffers in = make_buffers(code, &random);
    outcome seen = {0};
    if (how & RECORDED) {
        CHECK_OK(weft_record_begin(q));
        for (int k = 0; k < code->count; k++)
            submit_step(q, code, &code->steps[k], &in);
        CHECK_OK(weft_event_wait(weft_replay(q, end_recording())));
    } else {
        submit_live(code, &in, how, &random, &seen);
    }
    compare_with_plain_loops(code, &in, &seen);
    seen.tiled = weft_counter(ctx, "tiled");
    const weft_status closed = close_context();
    CHECK(closed == WEFT_OK || how & (MAY_FAIL | CANCELLED));
    return seen;
}

static void compare_outcomes(const outcome *tiled, const outcome *untiled)
{
    CHECK_EQ(untiled->tiled, 0);
    CHECK(!memcmp(tiled->events, untiled->events, sizeof tiled->events));
    CHECK(!memcmp(tiled->rows, untiled->rows, sizeof tiled->rows));
    CHECK_STRING(tiled->first_failure, untiled->first_failure);
    for (int k = 0; k < SUMS; k++) {
        CHECK_EQ(tiled->sums[k], untiled->sums[k]);
        CHECK_REAL(tiled->rounded[k], untiled->rounded[k]);
    }
}

static void run_programs(int how)
{
    const char *const given = getenv("WEFT_TEST_SEED");
    const uint64_t first = given ? strtoull(given, NULL, 10) : (uint64_t)how * 1000000;
    int64_t steps = 0, tiled = 0;
    for (uint64_t seed = first; seed < first + (uint64_t)rounds_of(80); seed++) {
        program code;
        name_progress("seed", seed);
        make_program(&code, seed, how & MAY_FAIL);
        const outcome seen = run(&code, how, true);
        for (int k = 0; k < code.count; k++)
            CHECK(seen.events[k] == WEFT_OK || how & (MAY_FAIL | CANCELLED));
        if (!(how & CANCELLED)) {
            const outcome untiled = run(&code, how, false);
            compare_outcomes(&seen, &untiled);
        }
        free_scratch();
        if (case_has_failed()) {
            note("the seed is %" PRIu64, seed);
            return;
        }
        steps += code.count;
        tiled += seen.tiled;
    }
    note("%" PRId64 " of %" PRId64 " steps were tiled", tiled, steps);
    CHECK(is_a_short_run() || how & CANCELLED || tiled > steps / 8);
}

TEST(live_loops_match_plain_loops)
{
    run_programs(0);
}

TEST(recorded_loops_match_plain_loops)
{
    run_programs(RECORDED);
}

TEST(waits_tasks_and_priorities_change_no_result)
{
    run_programs(INTERRUPTED);
}

TEST(a_failure_spoils_exactly_what_it_does_without_tiles)
{
    run_programs(MAY_FAIL);
    run_programs(MAY_FAIL | INTERRUPTED);
}

TEST(cancelling_leaves_no_wrong_data)
{
    run_programs(CANCELLED);
    run_programs(CANCELLED | MAY_FAIL | INTERRUPTED);
}
