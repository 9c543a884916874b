/* Many reads of boxes that span many fragments. The planner joins their edges. That must not change
 * the results, which tasks wait for which, or which tasks are skipped after a failure. */
#include <stdlib.h>

#include "../support/fixtures.h"

enum { SIDE = 16, CELLS = SIDE * SIDE, STEPS = 1200 };

static uint64_t state;

static int64_t random_below(int64_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 20) % limit;
}

static uint32_t mixed(uint32_t hash, uint32_t value)
{
    return hash * 31 + value;
}

/* Hashes view 0, and adds that to all of view 1. */
static int hash_into(const weft_frame *frame)
{
    const weft_view *const from = &frame->view[0], *const to = &frame->view[1];
    uint32_t hash = 1;
    for (int64_t n = 0; n < view_volume(from); n++)
        hash = mixed(hash, ((const uint32_t *)from->ptr)[view_offset(from, n)]);
    for (int64_t n = 0; n < view_volume(to); n++)
        ((uint32_t *)to->ptr)[view_offset(to, n)] += hash;
    return 0;
}

static const weft_task hashing = {.name = "hash_into", .cpu = hash_into};

/* Returns a box of a buffer that has `rows` rows of CELLS / rows elements. */
static weft_box random_box(int64_t rows, bool is_wide)
{
    weft_box box = weft_shape(rows, CELLS / rows);
    for (int32_t d = 0; d < 2; d++) {
        const int64_t extent = box.dim[d].hi;
        box.dim[d].lo = random_below(is_wide ? extent / 4 + 1 : extent);
        box.dim[d].hi = is_wide ? extent - random_below(extent / 4 + 1) : box.dim[d].lo + 1;
    }
    return box;
}

#define FOR_CELLS(cell, box, rows)                                                                 \
    for (int64_t row = (box).dim[0].lo; row < (box).dim[0].hi; row++)                              \
        for (int64_t cell = row * (CELLS / (rows)) + (box).dim[1].lo;                              \
             cell < row * (CELLS / (rows)) + (box).dim[1].hi; cell++)

/* The same program, run immediately on plain arrays. */
typedef struct {
    int64_t rows;
    uint32_t cells[CELLS], results[STEPS];
    bool is_spoiled[CELLS], is_skipped[STEPS];
} reference;

static uint32_t hash_of(const reference *plain, weft_box box, bool *is_spoiled)
{
    uint32_t hash = 1;
    FOR_CELLS(cell, box, plain->rows)
    {
        hash = mixed(hash, plain->cells[cell]);
        *is_spoiled |= plain->is_spoiled[cell];
    }
    return hash;
}

static void set_box(reference *plain, weft_box box, uint32_t value, bool is_spoiled)
{
    FOR_CELLS(cell, box, plain->rows)
    {
        plain->cells[cell] = value;
        plain->is_spoiled[cell] = is_spoiled;
    }
}

static weft_event add_step(reference *plain, weft_queue *queue, weft_buffer x, weft_buffer results,
                           int32_t step)
{
    const int64_t kind = random_below(100), rows = plain->rows;
    const weft_box wide = random_box(rows, true), one = random_box(rows, false);
    const int64_t cell = one.dim[0].lo * (CELLS / rows) + one.dim[1].lo;
    if (kind < 8) {
        set_box(plain, one, (uint32_t)step, false);
        return task_set(queue, weft_slice(x, one), step);
    }
    if (kind < 12 && step < STEPS / 2) { /* This task writes a part of what it reads. */
        const weft_box all = weft_shape(rows, CELLS / rows);
        plain->cells[cell] += hash_of(plain, all, &plain->is_skipped[step]);
        return weft_submit(queue, &hashing, NULL, 0, weft_read(x), weft_update(weft_slice(x, one)));
    }
    if (kind == 12 && step > 3 * STEPS / 4) {
        set_box(plain, one, 0, true);
        plain->is_skipped[step] = true;
        return task_fail(queue, "fails", weft_write(weft_slice(x, one)));
    }
    const weft_box read = kind < 25 ? one : wide;
    plain->results[step] = hash_of(plain, read, &plain->is_skipped[step]);
    return weft_submit(queue, &hashing, NULL, 0, weft_read(weft_slice(x, read)),
                       weft_update(part(results, step, step + 1)));
}

static void run_random_program(uint64_t seed)
{
    state = seed;
    reopen("threads=3");
    weft_queue *const queues[] = {q, weft_queue_create(ctx, "cpu", 0)};
    reference *const plain = scratch(sizeof *plain);
    weft_event *const events = scratch(STEPS * sizeof *events);
    plain->rows = seed % 2 ? SIDE : 1;
    const weft_box shape = weft_shape(plain->rows, CELLS / plain->rows);
    const weft_buffer x = seed % 3 ? zeros(shape) : wrap(scratch(CELLS * sizeof(int32_t)), shape);
    const weft_buffer results = zeros(weft_shape(STEPS));
    gate *const held = gate_create();
    task_await(queues[1], held, weft_update(x));
    for (int64_t cell = 0, columns = CELLS / plain->rows; cell < CELLS; cell++) {
        const int64_t i = cell / columns, j = cell % columns;
        plain->cells[cell] = (uint32_t)cell;
        task_set(queues[random_below(2)], weft_slice(x, weft_span(i, i + 1, j, j + 1)),
                 (int32_t)cell);
    }
    const int64_t opened_at = STEPS / 4 + random_below(3 * STEPS / 4);
    for (int32_t step = 0; step < STEPS; step++) {
        if (step == opened_at)
            gate_open(held);
        events[step] = add_step(plain, queues[random_below(4) == 0], x, results, step);
    }
    for (int32_t step = 0; step < STEPS && !case_has_failed(); step++) {
        CHECK_EQ(weft_event_wait(events[step]) != WEFT_OK, plain->is_skipped[step]);
        if (!plain->is_skipped[step])
            CHECK_ALL(part(results, step, step + 1), (int32_t)plain->results[step]);
    }
    for (size_t k = 0; k < COUNT_OF(queues); k++)
        (void)weft_wait(queues[k]); /* This clears the failures, which were checked above. */
    (void)weft_buffer_release(x);
    (void)close_context();
}

TEST_EVERYWHERE(random_wide_reads_give_the_results_and_skips_of_a_serial_run)
{
    for (uint64_t seed = 0; seed < (uint64_t)rounds_of(6) && !case_has_failed(); seed++) {
        name_progress("seed", seed);
        run_random_program(seed);
    }
}

enum { COUNT = 300, READERS = 50 };

TEST_EVERYWHERE(work_outside_a_wide_box_does_not_wait_for_its_writers_or_readers)
{
    reopen("threads=3");
    const weft_buffer x = zeros(weft_shape(COUNT));
    gate *const held = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), held, weft_write(part(x, 100, 101)));
    weft_event last = {0};
    /* Each element has a blocked reader, so that no two fragments can be coalesced. */
    for (int32_t k = 0; k < COUNT; k++)
        if (k != 100)
            task_set(q, part(x, k, k + 1), k);
    for (int32_t k = 0; k < COUNT - 1; k++)
        weft_submit(q, &hashing, NULL, 0, weft_read(part(x, k, k + 1)),
                    weft_update(zeros(weft_shape(1))), weft_read(part(x, 100, 101)));
    for (int k = 0; k < READERS; k++)
        last = task_nothing(q, weft_read(part(x, 0, COUNT - 1)));
    CHECK(finishes(task_nothing(q, weft_read(part(x, 0, 100)))));
    CHECK(finishes(task_nothing(q, weft_read(part(x, 101, COUNT)))));
    CHECK(finishes(task_set(q, part(x, COUNT - 1, COUNT), 0)));
    CHECK(stays_pending(last));
    gate_open(held);
}

/* Only a summary records the last reader, and something else blocks that reader. */
static weft_event read_widely(weft_buffer x, gate *held)
{
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    const weft_buffer token = weft_token_create(ctx, "token");
    gate *const first = gate_create();
    task_await(host, first, weft_update(x));
    task_await(host, held, weft_write(token));
    for (int32_t k = 0; k < COUNT; k++)
        task_set(q, part(x, k, k + 1), k);
    for (int k = 0; k < READERS; k++)
        task_nothing(q, weft_read(x));
    const weft_buffer sum = zeros(weft_shape(1));
    const weft_event last =
        weft_submit(q, &hashing, NULL, 0, weft_read(x), weft_update(sum), weft_read(token));
    gate_open(first);
    return last;
}

TEST_EVERYWHERE(a_writer_of_one_element_follows_a_wide_reader)
{
    reopen("threads=3");
    const weft_buffer x = zeros(weft_shape(COUNT));
    gate *const held = gate_create();
    read_widely(x, held);
    CHECK(stays_pending(task_set(q, part(x, 150, 151), 0)));
    gate_open(held);
}

/* The awaited writer follows the wide reader, whose output is wrapped memory. The reader follows
 * the writer of one element, whose other output is wrapped memory too. */
TEST_EVERYWHERE(a_wait_gives_back_the_wrapped_memory_of_work_before_a_wide_read)
{
    reopen("threads=3");
    int32_t *const outputs = scratch(2 * sizeof *outputs);
    const weft_buffer early = wrap(&outputs[0], weft_shape(1));
    const weft_buffer late = wrap(&outputs[1], weft_shape(1));
    const weft_buffer x = zeros(weft_shape(COUNT));
    gate *const held = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), held, weft_update(x));
    weft_submit(q, &hashing, NULL, 0, weft_read(part(x, 0, 1)), weft_update(early),
                weft_update(part(x, 200, 201)));
    for (int32_t k = 0; k < COUNT; k++)
        if (k != 200)
            task_set(q, part(x, k, k + 1), 0);
    for (int k = 0; k < READERS; k++)
        task_nothing(q, weft_read(x));
    const weft_event reader = task_nothing(q, weft_read(x));
    weft_submit(q, &hashing, NULL, 0, weft_read(x), weft_update(late));
    gate_open(held);
    CHECK_OK(weft_event_wait(reader));
    CHECK_EQ(outputs[0], mixed(1, 0));
    CHECK_OK(weft_event_wait(task_set(q, part(x, 100, 101), 1)));
    uint32_t wanted = 1;
    for (int k = 0; k < COUNT; k++)
        wanted = mixed(wanted, 0);
    CHECK_EQ((uint32_t)outputs[1], wanted);
}

/* There are so many reads that the oldest loans are forgotten while the wait examines them. */
TEST_OFF_CPU(a_wait_gives_back_wrapped_memory_that_thousands_have_read_widely)
{
    enum { MANY = 6000 };
    int32_t *const host = ramp_memory(MANY);
    const weft_buffer x = wrap(host, weft_shape(MANY));
    gate *const held = gate_create();
    task_await(q, held, weft_update(x));
    task_add(q, x, 1);
    for (int64_t k = 0; k < MANY; k++)
        task_nothing(q, weft_read(part(x, k / 2, k / 2 + MANY / 2)));
    gate_open(held);
    CHECK_OK(weft_wait(q));
    for (int32_t k = 0; k < MANY && !case_has_failed(); k++)
        CHECK_EQ(host[k], k + 1);
}

static int open_later(const weft_frame *frame)
{
    linger();
    gate_open(*(gate *const *)frame->args);
    return 0;
}

TEST_EVERYWHERE(the_release_of_wrapped_memory_follows_a_wide_reader)
{
    static const weft_task opening = {.name = "open_later", .cpu = open_later};
    reopen("threads=4");
    const weft_buffer x = ramp(weft_shape(COUNT));
    gate *const held = gate_create();
    const weft_event last = read_widely(x, held);
    weft_submit(weft_queue_create(ctx, "cpu", 0), &opening, (const void *)&held, sizeof(gate *));
    CHECK_OK(weft_buffer_release(x));
    bool is_done = false;
    CHECK_OK(weft_event_query(last, &is_done));
    CHECK(is_done);
}
