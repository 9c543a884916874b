/* Which thread runs which iteration, and when: tiles, schedules and the device `serial`. */
#include <pthread.h>
#include <stdatomic.h>

#include "../support/fixtures.h"

enum { ROWS = 12, COLUMNS = 10, CELLS = ROWS * COLUMNS };

static struct {
    atomic_int count;
    int turn[CELLS];
    pthread_t thread[CELLS];
    gate *opened_by[CELLS], *awaited_by[CELLS];
} seen;

static void visit(int64_t cell)
{
    seen.turn[cell] = seen.count++;
    seen.thread[cell] = pthread_self();
    if (seen.opened_by[cell])
        gate_open(seen.opened_by[cell]);
    if (seen.awaited_by[cell])
        CHECK(gate_await(seen.awaited_by[cell]));
}

static int visit_body(const weft_frame *frame)
{
    visit(*(const int *)frame->args);
    return frame->cores != 1;
}

WEFT_HOST_KERNEL(walk, (i, j), (WEFT_INOUT(int32_t, x, i, j)), { visit(i * COLUMNS + j); })

WEFT_KERNEL(mark, (i, j, k), (WEFT_INOUT(int32_t, x, i, j, k)), { x[i][j][k] += 1; })

WEFT_KERNEL(harmonic, (i, j), (WEFT_SUM(float, s)), { *s += 1.0F / (float)(1 + i + 7 * j); })

static void walk_all(weft_policy policy)
{
    seen.count = 0;
    walk(weft_with(q, policy), weft_shape(ROWS, COLUMNS), zeros(weft_shape(ROWS, COLUMNS)));
    CHECK_OK(weft_wait(q));
    CHECK_EQ(seen.count, CELLS);
    memset(seen.opened_by, 0, sizeof seen.opened_by);
    memset(seen.awaited_by, 0, sizeof seen.awaited_by);
}

/* The iteration `waiting` cannot end before the iteration `awaited` has started. */
static void make_wait(int waiting, int awaited)
{
    seen.awaited_by[waiting] = seen.opened_by[awaited] = gate_create();
}

static bool run_together(int a, int b)
{
    return pthread_equal(seen.thread[a], seen.thread[b]);
}

static int32_t harmonic_bits(weft_queue *queue)
{
    const weft_buffer s = weft_buffer_create(ctx, "s", WEFT_TYPE(float), weft_shape(1));
    harmonic(queue, weft_shape(301, 703), s);
    int32_t bits = 0;
    CHECK_OK(weft_get(s, &bits));
    return bits;
}

static const weft_policy shapes[] = {
    {.schedule = WEFT_SCHEDULE_STATIC},
    {.schedule = WEFT_SCHEDULE_DYNAMIC},
    {.tile = {1, 1, 1}},
    {.tile = {0, 4}},
    {.tile = {INT64_MAX, 3, INT64_MAX}},
    {.schedule = WEFT_SCHEDULE_STATIC, .tile = {2, 0, 16}},
    {.schedule = WEFT_SCHEDULE_DYNAMIC, .tile = {3, 5, 7}},
};

TEST_EVERYWHERE(every_shape_runs_each_iteration_once)
{
    const char *const options[] = {"", "threads=1", "threads=3,chunk=500"};
    for (size_t o = 0; o < COUNT_OF(options); o++) {
        reopen(options[o]);
        const weft_buffer x = zeros(weft_shape(7, 11, 53));
        const weft_box inside = weft_span(1, 6, 2, 11, 3, 50);
        for (size_t k = 0; k < COUNT_OF(shapes); k++) {
            mark(weft_with(q, shapes[k]), inside, x);
            mark(weft_with(q, shapes[k]), weft_shape(7, 0, 53), x);
            mark(weft_with(q, shapes[k]), weft_shape(1, 1, 1), x);
        }
        CHECK_ALL(weft_slice(x, inside), COUNT_OF(shapes));
        CHECK_ALL(weft_slice(x, weft_shape(1, 1, 1)), COUNT_OF(shapes));
        fill(q, weft_slice(x, inside), 0);
        fill(q, weft_slice(x, weft_shape(1, 1, 1)), 0);
        CHECK_ALL(x, 0);
    }
}

TEST_EVERYWHERE(no_shape_changes_the_bits_of_a_reduction)
{
    const int32_t wanted = harmonic_bits(q);
    for (size_t k = 0; k < COUNT_OF(shapes); k++)
        CHECK_EQ(harmonic_bits(weft_with(q, shapes[k])), wanted);
}

TEST(one_worker_goes_tile_by_tile)
{
    reopen("threads=1");
    walk_all((weft_policy){.tile = {5, 4}});
    int turn = 0;
    for (int top = 0; top < ROWS; top += 5)
        for (int left = 0; left < COLUMNS; left += 4)
            for (int i = top; i < top + 5 && i < ROWS; i++)
                for (int j = left; j < left + 4 && j < COLUMNS; j++)
                    CHECK_EQ(seen.turn[i * COLUMNS + j], turn++);
}

TEST(a_tile_stays_with_one_worker)
{
    make_wait(0, COLUMNS / 2);
    make_wait(COLUMNS / 2, 0);
    walk_all((weft_policy){.tile = {0, COLUMNS / 2}});
    CHECK(!run_together(0, COLUMNS / 2));
    for (int cell = 0; cell < CELLS; cell++)
        CHECK(run_together(cell, cell % COLUMNS < COLUMNS / 2 ? 0 : COLUMNS / 2));
}

TEST(static_gives_each_worker_one_equal_part)
{
    enum { PART = CELLS / 4 };
    /* Each thread keeps in step with the next for three cells, so none ends before all have
     * started. */
    for (int k = 0; k < 4; k++)
        for (int step = 0; step < 3; step++)
            make_wait(k * PART + step, (k + 1) % 4 * PART + step);
    walk_all((weft_policy){.schedule = WEFT_SCHEDULE_STATIC});
    for (int cell = 0; cell < CELLS; cell++)
        for (int k = 0; k < 4; k++)
            CHECK_EQ(run_together(cell, k * PART), cell / PART == k);
}

TEST(static_does_not_wait_for_a_busy_worker)
{
    gate *const closed = gate_create();
    task_await(weft_queue_create(ctx, NULL, 0), closed, unrelated());
    walk_all((weft_policy){.schedule = WEFT_SCHEDULE_STATIC});
    gate_open(closed);
}

TEST(dynamic_leaves_the_rest_in_order_to_the_free_worker)
{
    reopen("threads=2");
    make_wait(0, CELLS - 1);
    walk_all((weft_policy){.schedule = WEFT_SCHEDULE_DYNAMIC, .tile = {1}});
    for (int cell = COLUMNS + 1; cell < CELLS; cell++)
        CHECK(seen.turn[cell] > seen.turn[cell - 1] && !run_together(cell, 0));
}

TEST(serial_runs_a_kernel_in_row_major_order_whatever_is_asked)
{
    reopen("device=serial,chunk=7");
    walk_all((weft_policy){.schedule = WEFT_SCHEDULE_DYNAMIC, .tile = {5, 4}});
    for (int cell = 0; cell < CELLS; cell++)
        CHECK(seen.turn[cell] == cell && run_together(cell, 0));
    CHECK(!pthread_equal(seen.thread[0], pthread_self()));
}

TEST(serial_runs_unrelated_work_and_replays_in_order_on_one_thread)
{
    static const weft_task task = {.name = "visit", .cpu = visit_body};
    reopen("device=serial");
    seen.count = 0;
    walk(q, weft_shape(1, COLUMNS), zeros(weft_shape(1, COLUMNS)));
    for (int cell = COLUMNS; cell < CELLS; cell++) {
        if (cell == CELLS / 2)
            CHECK_OK(weft_record_begin(q));
        weft_submit(weft_with(q, (weft_policy){.priority = cell, .cores = cell % 3}), &task, &cell,
                    sizeof cell);
    }
    weft_replay(q, weft_record_end(q));
    CHECK_OK(weft_wait(q));
    for (int cell = 0; cell < CELLS; cell++)
        CHECK(seen.turn[cell] == cell && run_together(cell, 0));
}

TEST_EVERYWHERE(serial_shares_data_and_failures_with_other_queues)
{
    weft_queue *const serial = weft_queue_create(ctx, "serial", 0);
    const weft_buffer x = zeros(weft_shape(100000));
    const weft_buffer y = zeros(weft_shape(100000));
    fill(serial, x, 1);
    kernel_add(q, x, 2);
    kernel_double(serial, y, x);
    weft_copy(serial, x, y);
    kernel_add(q, x, 1);
    CHECK_ALL(x, 7);
    task_fail(serial, "broken", weft_write(x));
    CHECK_STATUS(weft_event_wait(kernel_double(q, y, x)), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(serial), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

static void *count_up(void *stream)
{
    (void)stream;
    seen.count++;
    return &seen;
}

static void count_down(void *state)
{
    (void)state;
    seen.count--;
}

static int use_state(const weft_frame *frame)
{
    static const weft_state state = {count_up, count_down};
    return !weft_stream_state(frame, &state);
}

TEST(serial_has_one_stream_state_until_the_close)
{
    static const weft_task task = {.name = "use_state", .cpu = use_state};
    reopen("device=serial");
    seen.count = 0;
    for (int k = 0; k < 20; k++)
        weft_submit(q, &task, NULL, 0);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(seen.count, 1);
    CHECK_OK(close_context());
    CHECK_EQ(seen.count, 0);
}

TEST(serial_gives_a_reduction_the_bits_of_cpu)
{
    CHECK_EQ(harmonic_bits(weft_queue_create(ctx, "serial", 0)), harmonic_bits(q));
}

TEST(serial_has_a_name_and_stands_alone)
{
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "serial", 0)), "serial");
    CHECK(strstr(weft_device_description(ctx, "serial"), "one thread") != NULL);
    CHECK(!strstr(weft_queue_device(weft_queue_create(ctx, "any", 0)), "serial"));
    CHECK(weft_queue_create(ctx, "serial+sim", 0) == NULL);
    CHECK_ERROR_SAYS("serial cannot be joined");
    CHECK(weft_queue_create(ctx, "serial:0", 0) == NULL);
    CHECK_ERROR_SAYS("cpu, openmp, serial");
}
