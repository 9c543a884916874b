/* The usual time loops are tiled, live and recorded, and a tiling does not hold up other work. */
#include <stdlib.h>
#include <unistd.h>

#include "../support/folders.h"
#include "../support/numbers.h"
#include "../support/recording.h"
#include "kernels.h"

enum { N = 96, STEPS = 6 };

/* clang-format off */
WEFT_KERNEL(stir, (i), (WEFT_INOUT(uint32_t, x, i), WEFT_VALUE(int64_t, rounds)),
{
    for (int64_t round = 0; round < rounds; round++)
        MIX(x[i], 1);
})
WEFT_HOST_KERNEL(host_only, (i), (WEFT_INOUT(uint32_t, x, i)), { MIX(x[i], 1); })
WEFT_KERNEL(untracked, (i), (WEFT_INOUT(uint32_t, x, i), WEFT_UNTRACKED(const uint32_t *, more)),
{
    MIX(x[i], *more);
})
WEFT_KERNEL(look_up, (i), (WEFT_INOUT(uint32_t, x, i), WEFT_IN(uint32_t, table, WEFT_ALL)),
{
    MIX(x[i], table[x[i] % WEFT_EXTENT(table, 0)]);
})
WEFT_KERNEL(scattered, (i), (WEFT_INOUT(uint32_t, x, gap * i), WEFT_VALUE(int64_t, gap)),
{
    MIX(x[gap * i], 1);
})
WEFT_KERNEL(two_rows, (j),
    (WEFT_INOUT(uint32_t, u, WEFT_SPAN(0, N), j), WEFT_VALUE(int64_t, row),
     WEFT_VALUE(int64_t, other)), { ROW; })
WEFT_KERNEL(relax, (i, j),
    (WEFT_OUT(float, to, i, j), WEFT_IN(float, from, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    to[i][j] = 0.3F * from[i - 1][j] + 0.2F * from[i + 1][j] + 0.1F * from[i][j - 1] * from[i][j + 1];
})
/* clang-format on */

/* A step reads `from` and updates `to`, and the two then swap. */
typedef struct {
    weft_buffer to, from, coarse, exact, rounded;
} fields;

typedef void time_step(const fields *f, int step);

static weft_buffer noise(weft_box shape)
{
    uint64_t random = 7;
    uint32_t *const values = scratch((size_t)volume(shape) * sizeof *values);
    for (int64_t k = 0; k < volume(shape); k++)
        values[k] = (uint32_t)next_random(&random);
    const weft_buffer made = weft_buffer_create(ctx, "noise", WEFT_TYPE(uint32_t), shape);
    CHECK_OK(weft_put(made, values));
    return made;
}

/* Until the gate opens, everything that uses the two buffers waits. */
static gate *hold_up(weft_buffer first, weft_buffer second)
{
    static const weft_task task = {.name = "hold up", .cpu = open_then_await};
    const gate_pair pair = {gate_create(), gate_create()};
    weft_submit(q, &task, &pair, sizeof pair, weft_update(first), weft_update(second));
    return pair.awaited;
}

static uint64_t digest(weft_buffer buffer)
{
    const int64_t count = volume(weft_buffer_shape(buffer));
    uint32_t *const values = scratch((size_t)count * sizeof *values);
    uint64_t sum = 0;
    CHECK_OK(weft_get(buffer, values));
    for (int64_t k = 0; k < count; k++)
        sum = sum * 1099511628211U + values[k];
    return sum;
}

static uint64_t run_loop(time_step *one_step, weft_box shape, const char *options, bool is_recorded)
{
    reopen(formatted("threads=2,cache_block=4K,%s", options));
    fields f = {noise(shape), noise(shape), noise(weft_shape(N / 2, N / 2)),
                noise(weft_shape(STEPS)),
                weft_buffer_create(ctx, "rounded", WEFT_TYPE(float), weft_shape(STEPS))};
    gate *const closed = hold_up(f.to, f.from);
    if (is_recorded)
        CHECK_OK(weft_record_begin(q));
    for (int step = 0; step < STEPS; step++) {
        one_step(&f, step);
        f = (fields){f.from, f.to, f.coarse, f.exact, f.rounded};
    }
    if (is_recorded)
        weft_replay(q, end_recording());
    gate_open(closed);
    return digest(f.to) + 3 * digest(f.from) + 5 * digest(f.coarse) + 7 * digest(f.exact) +
           11 * digest(f.rounded);
}

/* random.c compares such loops with plain ones. Here all that matters besides is that no launch
 * ends the tiles. The last few may be left out, since they would only add to the lag. */
static void check_is_tiled(time_step *one_step, weft_box shape, int64_t launches)
{
    const uint64_t wanted = run_loop(one_step, shape, "fuse=0", false);
    CHECK_EQ(weft_counter(ctx, "tiled"), 0);
    for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
        CHECK(run_loop(one_step, shape, "fuse=1", is_recorded) == wanted);
        if (!CHECK(weft_counter(ctx, "tiled") > (STEPS - 1) * launches))
            note("%d were tiled, and is_recorded is %d", (int)weft_counter(ctx, "tiled"),
                 is_recorded);
    }
}

static void sweep(const fields *f, int step)
{
    (void)step;
    stencil(q, weft_span(1, N - 1, 1, N - 1), f->to, f->from, 1, 1, 1);
}

static void with_source_and_receivers(const fields *f, int step)
{
    sweep(f, step);
    source(q, weft_shape(1), f->to, N / 2, N / 3, (uint32_t)step);
    receive(q, weft_shape(N / 2), f->coarse, f->to, step, 5);
}

static void with_walls(const fields *f, int step)
{
    sweep(f, step);
    set_row(q, weft_shape(N), f->to, 0, 1);
    set_row(q, weft_shape(N), f->to, N - 1, N - 2);
}

static void with_one_kernel_for_both_ends(const fields *f, int step)
{
    sweep(f, step);
    set_both_rows(q, weft_shape(N), f->to, N);
}

static void with_ghost_copies(const fields *f, int step)
{
    sweep(f, step);
    weft_copy(q, weft_slice(f->to, weft_span(0, 1, 0, N)),
              weft_slice(f->to, weft_span(N - 2, N - 1, 0, N)));
    weft_copy(q, weft_slice(f->to, weft_span(N - 1, N, 0, N)),
              weft_slice(f->to, weft_span(1, 2, 0, N)));
    weft_fill(q, weft_slice(f->to, weft_span(0, N, 0, 1)), &(uint32_t){(uint32_t)step});
}

static void with_a_sum(const fields *f, int step)
{
    sweep(f, step);
    total(q, weft_shape(N, N), f->to, part(f->exact, step, step + 1),
          part(f->rounded, step, step + 1));
}

static void with_a_coarse_grid(const fields *f, int step)
{
    sweep(f, step);
    coarsen(q, weft_shape(N / 2, N / 2), f->coarse, f->to);
}

static void in_three_dimensions(const fields *f, int step)
{
    (void)step;
    cube(q, weft_span(1, N - 1, 4, 20, 1, 15), f->to, f->from, 4);
}

TEST(a_stencil_is_tiled)
{
    check_is_tiled(sweep, weft_shape(N, N), 1);
    check_is_tiled(in_three_dimensions, weft_shape(N, 24, 16), 1);
}

TEST(sources_and_receivers_are_tiled_too)
{
    check_is_tiled(with_source_and_receivers, weft_shape(N, N), 3);
}

TEST(walls_and_ghost_cells_are_tiled_too)
{
    check_is_tiled(with_walls, weft_shape(N, N), 3);
    check_is_tiled(with_one_kernel_for_both_ends, weft_shape(N, N), 2);
    check_is_tiled(with_ghost_copies, weft_shape(N, N), 4);
}

TEST(sums_and_coarser_grids_are_tiled_too)
{
    check_is_tiled(with_a_sum, weft_shape(N, N), 2);
    check_is_tiled(with_a_coarse_grid, weft_shape(N, N), 2);
}

static uint64_t relaxed(const char *options)
{
    enum { ROWS = 40, COLUMNS = 1003 };
    reopen(options);
    float *const values = scratch(sizeof(float[ROWS][COLUMNS]));
    for (int k = 0; k < ROWS * COLUMNS; k++)
        values[k] = 1 / (float)(k % 97 + 3);
    weft_buffer u[2];
    for (int k = 0; k < 2; k++) {
        u[k] = weft_buffer_create(ctx, "u", WEFT_TYPE(float), weft_shape(ROWS, COLUMNS));
        CHECK_OK(weft_put(u[k], values));
    }
    gate *const closed = hold_up(u[0], u[1]);
    for (int step = 0; step < STEPS; step++)
        relax(q, weft_span(1, ROWS - 1, 1, COLUMNS - 1), u[1 - step % 2], u[step % 2]);
    gate_open(closed);
    return digest(u[0]);
}

TEST(rows_that_are_cut_give_the_same_bits)
{
    const uint64_t wanted = relaxed("fuse=0");
    for (int cache = 1; cache <= 16; cache *= 2) {
        CHECK(relaxed(formatted("threads=2,cache_block=%dK", cache)) == wanted);
        CHECK_EQ(weft_counter(ctx, "tiled"), STEPS);
    }
}

TEST(kernels_with_effects_or_a_schedule_take_no_turns)
{
    static const uint32_t one = 1;
    reopen("threads=2,cache_block=4K");
    const weft_box all = weft_shape(N * N);
    const weft_buffer x = noise(all);
    gate *const closed = hold_up(x, noise(all));
    for (int step = 0; step < STEPS; step++)
        host_only(q, all, x);
    for (int step = 0; step < STEPS; step++)
        untracked(q, all, x, &one);
    for (int step = 0; step < STEPS; step++)
        stir(weft_with(q, (weft_policy){.schedule = WEFT_SCHEDULE_STATIC}), all, x, 1);
    gate_open(closed);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tiled"), 0);
}

TEST(short_launches_with_large_footprints_lead_no_time_tiling)
{
    reopen("threads=2,cache_block=4K");
    const weft_buffer x = noise(weft_shape(N)), table = noise(weft_shape(N * N));
    gate *const closed = hold_up(x, table);
    for (int step = 0; step < STEPS; step++)
        look_up(q, weft_shape(N), x, table);
    for (int step = 0; step < STEPS; step++)
        scattered(q, weft_shape(N), table, N);
    gate_open(closed);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tiled"), 0);
}

/* The members would take many minutes, and the one worker is inside their time tiling. */
TEST(urgent_work_and_cancelling_interrupt_a_time_tiling)
{
    enum { COUNT = 1 << 22, MEMBERS = 8 };
    reopen("threads=1,cache_block=256");
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = noise(all), y = noise(all);
    gate *const closed = hold_up(x, y);
    const weft_event leader = weft_copy(q, y, x);
    weft_event last = leader;
    for (int k = 0; k < MEMBERS; k++)
        last = stir(q, all, x, 20000);
    gate_open(closed);
    while (!weft_counter(ctx, "tiled"))
        usleep(100);
    CHECK_EQ(weft_counter(ctx, "tiled"), 1 + MEMBERS);

    weft_queue *const other = weft_queue_create(ctx, "cpu", 0);
    CHECK(finishes(task_nothing(weft_with(other, (weft_policy){.priority = 1}), unrelated())));
    CHECK_OK(weft_queue_cancel(q));
    CHECK_OK(weft_event_wait(leader));
    CHECK_STATUS(weft_event_wait(last), WEFT_ERR_CANCELLED);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
    CHECK(digest(y) == digest(noise(all)));
}

TEST(a_member_that_fails_is_named_and_spares_the_launches_before_it)
{
    reopen("threads=2,cache_block=4K");
    const weft_box all = weft_shape(N, N);
    const weft_buffer x = noise(all), y = noise(all), z = noise(all);
    gate *const closed = hold_up(x, y);
    const weft_event before = weft_copy(q, y, x);
    const weft_event failed = copy_or_fail(q, all, z, y, N / 3);
    const weft_event after = weft_copy(q, x, z);
    const weft_event healing = weft_copy(q, z, y);
    gate_open(closed);
    CHECK_OK(weft_event_wait(before));
    CHECK_STATUS(weft_event_wait(after), WEFT_ERR_TASK);
    CHECK_STATUS(weft_event_wait(failed), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("kernel 'copy_or_fail' failed");
    CHECK_OK(weft_event_wait(healing));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_EQ(weft_counter(ctx, "tiled"), 4);
    CHECK(digest(z) == digest(noise(all)));
}

/* The amendment changes no footprint, but the rows that the body names within one. */
static uint64_t amended(const char *options)
{
    reopen(options);
    const fields f = {.to = noise(weft_shape(N, N)), .from = noise(weft_shape(N, N))};
    CHECK_OK(weft_record_begin(q));
    sweep(&f, 0);
    const weft_event wall = two_rows(q, weft_shape(N), f.to, 0, 1);
    sweep(&(fields){.to = f.from, .from = f.to}, 1);
    weft_graph *const graph = end_recording();
    weft_replay(q, graph);
    two_rows(weft_amend(q, graph, wall), weft_shape(N), f.to, N / 3, N / 3 + 9);
    weft_replay(q, graph);
    return digest(f.from);
}

TEST(an_amended_row_is_tiled_in_its_new_place)
{
    CHECK(amended("fuse=0") == amended("threads=1,cache_block=1K"));
    CHECK_EQ(weft_counter(ctx, "tiled"), 6);
}

static const char *dot_after_two_sweeps(time_step *last)
{
    enum { MOST = 1 << 14 };
    reopen("threads=2,cache_block=4K");
    const fields f = {noise(weft_shape(N, N)), noise(weft_shape(N, N)),
                      .exact = noise(weft_shape(1)),
                      .rounded = weft_buffer_create(ctx, "r", WEFT_TYPE(float), weft_shape(1))};
    CHECK_OK(weft_record_begin(q));
    sweep(&(fields){.to = f.from, .from = f.to}, 0);
    sweep(&f, 0);
    last(&f, 0);
    const char *const folder = folder_create(), *const path = formatted("%s/graph.dot", folder);
    char *const text = scratch(MOST);
    CHECK_OK(weft_graph_write_dot(end_recording(), q, path));
    FILE *const file = fopen(path, "r");
    CHECK(file && fread(text, 1, MOST - 1, file) > 0 && fclose(file) == 0);
    folder_remove(folder);
    return text;
}

static void transposing(const fields *f, int step)
{
    (void)step;
    transpose(q, weft_shape(N, N), f->from, f->to);
}

static void using_a_sum(const fields *f, int step)
{
    with_a_sum(f, step);
    add_total(q, weft_shape(N, N), f->from, f->exact);
}

static void with_a_task(const fields *f, int step)
{
    (void)step;
    task_nothing(q, weft_read(f->to));
}

TEST(the_picture_says_what_ended_a_tile)
{
    CHECK(strstr(dot_after_two_sweeps(transposing), "lag too far behind for noise") != NULL);
    CHECK(strstr(dot_after_two_sweeps(using_a_sum), "these:\\nit needs the whole reduction") !=
          NULL);
    CHECK(strstr(dot_after_two_sweeps(with_a_task), "it cannot be cut into tiles") != NULL);
}

static uint32_t wrapped_values[1 << 20];

static void close_and_check(void)
{
    uint32_t wanted = 0;
    for (int k = 0; k < 8 * STEPS; k++)
        MIX(wanted, 1);
    bool is_right = weft_close(ctx) == WEFT_OK;
    for (size_t k = 0; k < COUNT_OF(wrapped_values); k++)
        is_right &= wrapped_values[k] == wanted;
    _exit(is_right ? 42 : 1);
}

static int exits_inside_a_time_tiling(void)
{
    CHECK_EQ(atexit(close_and_check), 0);
    reopen("threads=2,cache_block=4K");
    const weft_box all = weft_shape(COUNT_OF(wrapped_values));
    const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(uint32_t), all, wrapped_values);
    gate *const closed = hold_up(x, noise(weft_shape(1)));
    for (int step = 0; step < STEPS; step++)
        stir(q, all, x, 8);
    gate_open(closed);
    while (!weft_counter(ctx, "tiled"))
        usleep(100);
    exit(EXIT_SUCCESS);
}

TEST(an_exit_handler_can_finish_a_time_tiling_that_the_exit_has_deferred)
{
    CHECK_OK(close_context());
    CHECK_EQ(run_in_child(exits_inside_a_time_tiling), 42);
}
