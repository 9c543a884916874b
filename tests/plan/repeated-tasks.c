/* Tasks that are submitted again and again on the same boxes, which take a fast path. */
#include <stdatomic.h>

#include "../support/numbers.h"

enum { SIDE = 24, STEPS = 4000, MOST_READS = 9, WARMING = 200 };

static uint32_t *element(const weft_view *view, int64_t n)
{
    return (uint32_t *)view->ptr + view_offset(view, n);
}

typedef struct {
    uint32_t salt, keeps;
} stirring;

static int stir(const weft_frame *frame)
{
    const stirring *const how = frame->args;
    uint32_t sum = how->salt;
    for (size_t k = 1; k < frame->view_count; k++)
        for (int64_t n = 0; n < view_volume(&frame->view[k]); n++)
            sum = 31 * sum + *element(&frame->view[k], n);
    for (int64_t n = 0; n < view_volume(frame->view); n++)
        *element(frame->view, n) = sum + (how->keeps ? 7 * *element(frame->view, n) : (uint32_t)n);
    return 0;
}

/* Returns mostly one of 144 tiles, and now and then a box that spans or cuts some tiles. */
static weft_box some_box(uint64_t *seed)
{
    const bool is_tile = next_random(seed) % 40;
    weft_box box = {.rank = 2};
    for (int d = 0; d < 2; d++) {
        const int64_t lo = (int64_t)(next_random(seed) % (SIDE - 4));
        box.dim[d].lo = is_tile ? (int64_t)(next_random(seed) % (SIDE / 2)) * 2 : lo;
        box.dim[d].hi = box.dim[d].lo + (is_tile ? 2 : (int64_t)(next_random(seed) % 5));
    }
    return box;
}

static weft_view view_of(uint32_t *grid, weft_box box)
{
    const int64_t rows = box.dim[0].hi - box.dim[0].lo, columns = box.dim[1].hi - box.dim[1].lo;
    return (weft_view){grid + box.dim[0].lo * SIDE + box.dim[1].lo,
                       2,
                       {rows, columns, 1, 1, 1, 1},
                       {SIDE, 1, 1, 1, 1, 1}};
}

TEST_EVERYWHERE(tiles_that_are_cut_and_joined_give_the_serial_result)
{
    const weft_task task = {.name = "stir", .cpu = stir};
    weft_queue *const queues[] = {weft_queue_create(ctx, "cpu", 0),
                                  weft_queue_create(ctx, "cpu", WEFT_IN_ORDER),
                                  weft_queue_create(ctx, "any", 0)};
    const weft_buffer grid = zeros(weft_shape(SIDE, SIDE));
    uint32_t wanted[SIDE * SIDE] = {0};
    uint64_t seed = 9;
    for (uint32_t step = 0; step < STEPS; step++) {
        const stirring how = {step, next_random(&seed) % 4 != 0};
        const size_t count = 1 + next_random(&seed) % (step % 8 ? 4 : MOST_READS + 1);
        weft_access accesses[1 + MOST_READS];
        weft_view views[1 + MOST_READS];
        for (size_t k = 0; k < count; k++) {
            const weft_box box = some_box(&seed);
            const weft_buffer slice = weft_slice(grid, box);
            accesses[k] = k ? weft_read(slice) : how.keeps ? weft_update(slice) : weft_write(slice);
            views[k] = view_of(wanted, box);
        }
        weft_submit_list(queues[next_random(&seed) % 3], &task, &how, sizeof how, accesses, count);
        stir(&(weft_frame){.view = views, .args = &how, .view_count = count});
        if (step % 50)
            continue;
        const weft_box box = weft_span(step % 20, step % 20 + 2, 4, 6);
        const weft_view view = view_of(wanted, box);
        kernel_add(q, weft_slice(grid, box), 1);
        for (int64_t n = 0; n < 4; n++)
            ++*element(&view, n);
    }
    CHECK_ARRAY(grid, (const int32_t *)wanted, (int64_t)SIDE * SIDE);
}

TEST(a_task_that_was_accepted_before_is_still_checked)
{
    const weft_buffer constant = weft_buffer_wrap_const(ctx, "table", WEFT_TYPE(int32_t),
                                                        weft_shape(4), ramp_memory(4), NULL);
    const weft_buffer x = zeros(weft_shape(4));
    for (int k = 0; k < WARMING; k++) {
        task_nothing(q, weft_read(constant));
        task_add(q, part(x, 0, 2), 1);
    }
    CHECK_REFUSED(task_nothing(q, weft_update(constant)));
    CHECK_REFUSED(task_nothing(q, (weft_access){0, constant}));
    const weft_buffer half = part(x, 0, 2);
    CHECK_OK(weft_buffer_release(x));
    const weft_buffer heir = zeros(weft_shape(4));
    task_add(q, part(heir, 0, 2), 1);
    CHECK_REFUSED(task_add(q, half, 1));
    CHECK_INTS(heir, 1, 1, 0, 0);
}

/* The list of readers is full, and a sweep has found that they have finished. */
TEST(a_task_may_write_and_then_read_what_many_have_read)
{
    const weft_task task = {.name = "stir", .cpu = stir};
    const weft_buffer other = zeros(weft_shape(1));
    for (int readers = 1; readers < 10; readers++) {
        const weft_buffer x = zeros(weft_shape(1));
        task_set(q, x, 1);
        for (int k = 0; k < readers; k++)
            task_nothing(q, weft_read(x));
        CHECK_OK(weft_wait(q));
        for (int k = 0; k < STEPS; k++) {
            task_add(q, other, 1);
            if (k % WARMING == 0)
                CHECK_OK(weft_wait(q));
        }
        const stirring how = {0, 1};
        CHECK(finishes(weft_submit(q, &task, &how, sizeof how, weft_update(x), weft_read(x))));
    }
}

static int count_or_fail(const weft_frame *frame)
{
    return ++*(int32_t *)frame->view[0].ptr == *(const int32_t *)frame->args;
}

TEST(a_tiny_task_that_fails_stops_its_readers_alone)
{
    const weft_task task = {.name = "count_or_fail", .cpu = count_or_fail};
    int32_t *const counts = scratch(2 * sizeof(int32_t));
    const weft_buffer x[] = {wrap(counts, weft_shape(1)), wrap(counts + 1, weft_shape(1))};
    const int32_t fails_at[] = {WARMING + 3, -1};
    for (int k = 0; k < 4 * WARMING; k++)
        weft_submit(q, &task, &fails_at[k % 2], sizeof(int32_t), weft_update(x[k % 2]));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("count_or_fail");
    CHECK_EQ(counts[0], WARMING + 3);
    CHECK_ALL(x[1], 2 * WARMING);
    task_set(q, x[0], 5);
    CHECK_ALL(x[0], 5);
}

static int await_if_given(const weft_frame *frame)
{
    return frame->args && !gate_await(*(gate *const *)frame->args);
}

TEST(a_replayed_task_that_is_no_longer_tiny_blocks_nothing)
{
    reopen("threads=2");
    const weft_task task = {.name = "await_if_given", .cpu = await_if_given};
    const weft_buffer token = weft_token_create(ctx, "token");
    const weft_access apart = unrelated();
    gate *const later = gate_create();
    weft_record_begin(q);
    for (int k = 0; k < 8 * WARMING; k++)
        weft_submit(q, &task, &later, k == 3 * WARMING ? sizeof(gate *) : 0, weft_read(token));
    task_open(q, later, apart);
    CHECK_OK(weft_event_wait(weft_replay(q, weft_record_end(q))));
}

static atomic_int readers_run;

static int count_slowly(const weft_frame *frame)
{
    for (volatile int k = 0; k < 1500; k++)
        continue;
    readers_run++;
    return *(const int32_t *)frame->view[0].ptr != 1;
}

TEST(thousands_of_tasks_that_become_ready_at_once_all_run)
{
    reopen("threads=4");
    const weft_task task = {.name = "count_slowly", .cpu = count_slowly};
    const weft_buffer x = zeros(weft_shape(1));
    gate *const first = gate_create();
    task_await(q, first, weft_update(x));
    task_set(q, x, 1);
    for (int k = 0; k < 20000; k++) {
        weft_submit(q, &task, NULL, 0, weft_read(x));
        if (k == 6000) {
            linger();
            gate_open(first);
        }
    }
    task_set(q, x, 2);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(readers_run, 20000);
}
