/* Stencils on distributed buffers: their exact results, their traffic and their memory use. */
#include <stdlib.h>
#include <unistd.h>

#include "ranks.h"

/* clang-format off */
WEFT_KERNEL(start, (i, j), (WEFT_OUT(double, u, i, j)),
{
    u[i][j] = 1.0 / (double)(1 + (7 * i + 13 * j) % 29);
})

WEFT_KERNEL(relax, (i, j), (WEFT_VALUE(int64_t, r), WEFT_IN(double, u, WEFT_NEAR(i, r), WEFT_NEAR(j, r)),
                            WEFT_OUT(double, v, i, j)),
{
    v[i][j] = 0.3 * u[i][j] + 0.175 * (u[i - r][j] + u[i + r][j] + u[i][j - r] + u[i + r][j + r]);
})

WEFT_KERNEL(relax_round, (i, j), (WEFT_VALUE(int64_t, r),
                                  WEFT_IN(double, u, WEFT_PERIODIC(i, r), WEFT_PERIODIC(j, r)),
                                  WEFT_OUT(double, v, i, j)),
{
    const int64_t m = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 1);
    const int64_t up = (i + 3 * m - r) % m, down = (i + r) % m;
    const int64_t left = (j + 3 * n - r) % n, right = (j + r) % n;
    v[i][j] = 0.3 * u[i][j] + 0.175 * (u[up][left] + u[down][j] + u[i][left] + u[down][right]);
})

WEFT_KERNEL(relax_any, (i, j), (WEFT_VALUE(int64_t, r), WEFT_IN(double, u, WEFT_ALL, WEFT_ALL),
                                WEFT_OUT(double, v, WEFT_ALL, WEFT_ALL)),
{
    v[i][j] = 0.3 * u[i][j] + 0.175 * (u[i - r][j] + u[i + r][j] + u[i][j - r] + u[i + r][j + r]);
})

WEFT_KERNEL(relax_round_any, (i, j), (WEFT_VALUE(int64_t, r), WEFT_IN(double, u, WEFT_ALL, WEFT_ALL),
                                      WEFT_OUT(double, v, WEFT_ALL, WEFT_ALL)),
{
    const int64_t m = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 1);
    const int64_t up = (i + 3 * m - r) % m, down = (i + r) % m;
    const int64_t left = (j + 3 * n - r) % n, right = (j + r) % n;
    v[i][j] = 0.3 * u[i][j] + 0.175 * (u[up][left] + u[down][j] + u[i][left] + u[down][right]);
})

WEFT_KERNEL(start_3d, (i, j, k), (WEFT_OUT(double, u, i, j, k)),
{
    u[i][j][k] = 1.0 / (double)(1 + (7 * i + 13 * j + 3 * k) % 29);
})

WEFT_KERNEL(relax_3d, (i, j, k),
            (WEFT_IN(double, u, WEFT_PERIODIC(i, 1), WEFT_NEAR(j, 1), WEFT_PERIODIC(k, 1)),
             WEFT_OUT(double, v, i, j, k)),
{
    const int64_t l = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 2);
    v[i][j][k] = 0.4 * u[(i + 1) % l][j > 0 ? j - 1 : j][(k + n - 1) % n] +
                 0.6 * u[(i + l - 1) % l][j + 1 < WEFT_EXTENT(u, 1) ? j + 1 : j][(k + 1) % n];
})

WEFT_KERNEL(blend_3d, (i, j, k),
            (WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1), WEFT_NEAR(k, 1)),
             WEFT_OUT(double, v, i, j, k)),
{
    v[i][j][k] = 0.5 * (u[i - 1][j - 1][k - 1] + u[i + 1][j + 1][k + 1]);
})
/* clang-format on */

static weft_buffer doubles(weft_box shape, const int32_t *grid, bool distributes)
{
    return distributes ? weft_mpi_buffer_create(ctx, "u", WEFT_TYPE(double), shape, grid)
                       : weft_buffer_create(ctx, "u", WEFT_TYPE(double), shape);
}

typedef struct {
    int64_t rows, columns, radius;
} problem;

static weft_buffer solve(problem p, bool wraps, const int32_t *grid, bool distributes)
{
    const weft_box all = weft_shape(p.rows, p.columns);
    const weft_box inside = weft_span(p.radius, p.rows - p.radius, p.radius, p.columns - p.radius);
    const weft_buffer u[] = {doubles(all, grid, distributes), doubles(all, grid, distributes)};
    start(q, all, u[0]);
    weft_copy(q, u[1], u[0]);
    for (int step = 0; step < 4; step++) {
        if (wraps)
            relax_round(q, all, p.radius, u[step % 2], u[1 - step % 2]);
        else
            relax(q, inside, p.radius, u[step % 2], u[1 - step % 2]);
    }
    CHECK_OK(weft_buffer_release(u[1]));
    return u[0];
}

static void compare_with_one_process(problem p)
{
    const int32_t *const grids[] = {NULL, by_columns(2), by_all()};
    for (int wraps = 0; wraps < 2; wraps++) {
        const weft_buffer wanted = solve(p, wraps, NULL, false);
        for (size_t k = 0; k < COUNT_OF(grids); k++)
            if (!CHECK_SAME(double, solve(p, wraps, grids[k], true), wanted))
                note("on grid %zu, %s", k, wraps ? "periodic" : "with walls");
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, uneven_blocks_give_the_same_bits)
{
    compare_with_one_process((problem){53, 701, 1});
}

TEST_RANKS(EVERYWHERE, on_every_count, blocks_thinner_than_the_halo_give_the_same_bits)
{
    compare_with_one_process((problem){11, 13, 3});
}

TEST_RANKS(EVERYWHERE, on_every_count, more_ranks_than_rows_give_the_same_bits)
{
    compare_with_one_process((problem){3, 5, 1});
}

TEST_RANKS(ON_SIM | ON_GPUS, on_few, blocks_larger_than_the_device_give_the_same_bits)
{
    reopen("threads=2,device_memory=128K");
    compare_with_one_process((problem){130, 301, 1});
    CHECK(weft_counter(ctx, "device_bytes_peak") <= 128 << 10);
}

TEST_RANKS(EVERYWHERE, on_every_count, three_dimensions_with_a_layout_give_the_same_bits)
{
    const weft_box all = weft_shape(10, 7, 21);
    const int32_t *const grids[] = {NULL, by_columns(3), by_all()};
    weft_buffer results[3];
    for (int k = 0; k < 3; k++) {
        const weft_buffer u[] = {doubles(all, grids[k], k), doubles(all, grids[k], k)};
        CHECK_OK(weft_buffer_set_layout(u[0], NULL, (const int32_t[]){2, 0, 1}));
        start_3d(q, all, u[0]);
        for (int step = 0; step < 4; step++)
            relax_3d(q, all, u[step % 2], u[1 - step % 2]);
        results[k] = u[0];
    }
    CHECK_SAME(double, results[1], results[0]);
    CHECK_SAME(double, results[2], results[0]);
}

/* Returns the number of elements that are within `radius` of this rank's block, but outside it. */
static int64_t halo_of(weft_buffer buffer, int64_t radius, bool wraps)
{
    const weft_box shape = weft_buffer_shape(buffer), block = weft_mpi_block(buffer, rank);
    int64_t around = 1;
    for (int d = 0; d < shape.rank; d++) {
        const int64_t extent = shape.dim[d].hi;
        int64_t lo = block.dim[d].lo - radius, hi = block.dim[d].hi + radius;
        lo = wraps || lo > 0 ? lo : 0;
        hi = wraps || hi < extent ? hi : extent;
        around *= hi - lo < extent ? hi - lo : extent;
    }
    return around - volume(block);
}

TEST_RANKS(EVERYWHERE, on_every_count, the_bytes_transferred_are_the_stale_halo)
{
    const weft_box all = weft_shape(64, 72);
    const int32_t *const grids[] = {NULL, by_columns(2), by_all()};
    for (size_t k = 0; k < COUNT_OF(grids); k++) {
        const weft_buffer u = doubles(all, grids[k], true), v = doubles(all, grids[k], true);
        start(q, all, u);
        CHECK_EQ(newly("bytes_sent"), 0);

        relax(q, weft_span(1, 63, 1, 71), 1, u, v);
        CHECK_EQ(newly("bytes_received"), 8 * halo_of(u, 1, false));
        relax(q, weft_span(1, 63, 1, 71), 1, u, v);
        CHECK_EQ(newly("bytes_received"), 0);
        relax_round(q, all, 2, u, v);
        CHECK_EQ(newly("bytes_received"), 8 * (halo_of(u, 2, true) - halo_of(u, 1, false)));
        relax_round(q, all, 2, v, u);
        CHECK_EQ(newly("bytes_received"), 8 * halo_of(v, 2, true));
        CHECK_EQ(total_of(newly("bytes_sent")), total_of(16 * halo_of(u, 2, true)));
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, with_all_for_every_subscript_only_the_halo_is_transferred)
{
    const weft_box all = weft_shape(64, 72), inside = weft_span(1, 63, 1, 71);
    const weft_buffer u = doubles(all, by_all(), true), v = doubles(all, by_all(), true);
    start(q, all, u);
    relax_any(q, inside, 1, u, v);
    CHECK_EQ(newly("bytes_received"), 8 * halo_of(u, 1, false));
    relax_round_any(q, all, 2, v, u);
    CHECK_EQ(newly("bytes_received"), 8 * halo_of(v, 2, true));

    const weft_buffer own_u = doubles(all, NULL, false), own_v = doubles(all, NULL, false);
    start(q, all, own_u);
    relax_any(q, inside, 1, own_u, own_v);
    relax_round_any(q, all, 2, own_v, own_u);
    CHECK_SAME(double, u, own_u);
}

TEST_RANKS(EVERYWHERE, on_pairs, a_write_makes_only_its_own_part_of_a_halo_stale)
{
    const weft_box all = weft_shape(16, 40);
    const weft_buffer u = doubles(all, NULL, true), v = doubles(all, NULL, true);
    relax(q, weft_span(1, 15, 1, 39), 1, u, v);
    CHECK_EQ(newly("messages_sent"), 1);
    CHECK_EQ(newly("bytes_sent"), 8 * 40);
    start(q, weft_span(0, 8, 10, 13), u);
    start(q, weft_span(9, 16, 0, 40), u);
    relax(q, weft_span(1, 15, 1, 39), 1, u, v);
    CHECK_EQ(newly("bytes_sent"), rank == 0 ? 8 * 3 : 0);
}

/* Rank 1 delays its edge until rank 0 has seen its own interior finish. */
TEST_RANKS(EVERYWHERE, on_pairs, the_interior_runs_while_the_halo_is_in_flight)
{
    const weft_box all = weft_shape(16, 8);
    const weft_buffer u = doubles(all, NULL, true), v = doubles(all, NULL, true);
    weft_queue *const in_order = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    gate *const held = gate_create(), *const interior = gate_create();
    task_await(host, held, weft_update(weft_slice(u, weft_span(8, 9, 0, 8))));
    const weft_event step = relax(in_order, weft_span(1, 15, 1, 7), 1, u, v);
    task_open(host, interior, weft_update(weft_slice(v, weft_span(1, 7, 1, 7))));
    if (rank == 0) {
        CHECK(gate_await(interior));
        CHECK(stays_pending(step));
    }
    barrier();
    gate_open(held);
    CHECK_OK(weft_event_wait(step));
}

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *const file = fopen("/proc/self/statm", "re");
    if (!CHECK(file != NULL))
        return 0;
    CHECK(fgets(line, sizeof line, file) != NULL);
    fclose(file);
    return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Returns the bytes of both buffers, summed over the ranks. The cube's rows are shorter than a
 * page. */
static int64_t run_large(bool is_cube)
{
    const weft_box all = is_cube ? weft_shape(256, 256, 128) : weft_shape(4096, 2048);
    const int32_t *const grid = is_cube ? by_all() : NULL;
    const weft_buffer u[] = {doubles(all, grid, true), doubles(all, grid, true)};
    is_cube ? start_3d(q, all, u[0]) : start(q, all, u[0]);
    for (int step = 0; step < 2; step++) {
        if (is_cube)
            blend_3d(q, weft_span(1, 255, 1, 255, 1, 127), u[step % 2], u[1 - step % 2]);
        else
            relax_round(q, all, 1, u[step % 2], u[1 - step % 2]);
    }
    CHECK_OK(weft_wait(q));
    return 2 * 8 * volume(all) / ranks;
}

static void check_share(int64_t used, int64_t share)
{
    if (!CHECK(used >= share * 9 / 10 && used <= share * 5 / 4 + (2 << 20)))
        note("%d ranks: %.1f MiB for a share of %.1f", ranks, (double)used / (1 << 20),
             (double)share / (1 << 20));
}

TEST_RANKS(ON_CPU, on_every_count, host_memory_falls_with_the_ranks)
{
#if IS_SANITIZED
    skip_case("a sanitizer's own memory would be counted");
    return;
#endif
    for (int is_cube = 0; is_cube < 2; is_cube++) {
        const int64_t before = resident_bytes();
        const int64_t share = run_large(is_cube);
        check_share(resident_bytes() - before, share);
    }
}

/* No machine that runs the tests has the 2 TiB that the whole buffer would need. */
TEST_RANKS(ON_SIM, on_every_count, a_buffer_takes_memory_only_where_it_is_used)
{
#if IS_SANITIZED
    skip_case("a sanitizer leaves too little address space");
    return;
#endif
    const int64_t n = 1 << 19;
    const weft_box middle = weft_span(n / 2 - 4, n / 2 + 4, n / 2 - 4, n / 2 + 4);
    weft_buffer results[2];
    for (int k = 0; k < 2; k++) {
        const weft_buffer u = doubles(weft_shape(n, n), by_all(), k);
        const weft_buffer v = doubles(weft_shape(n, n), by_all(), k);
        start(q, middle, u);
        relax(q, middle, 2, u, v);
        results[k] = weft_slice(v, middle);
    }
    CHECK_SAME(double, results[1], results[0]);
}

TEST_RANKS(ON_SIM | ON_GPUS, on_every_count, device_memory_falls_with_the_ranks)
{
    const int64_t share = run_large(false);
    check_share(weft_counter(ctx, "device_bytes_peak"), share);
}
