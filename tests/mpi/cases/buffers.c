/* Operations on distributed buffers other than stencils, and which processors and devices the ranks
 * use. */
#include <complex.h>
#include <sched.h>

#include "ranks.h"

/* clang-format off */
WEFT_KERNEL(shift, (i), (WEFT_IN(int32_t, u, WEFT_PERIODIC(i, 1)), WEFT_OUT(int32_t, v, i)),
{
    v[i] = u[(i + 1) % WEFT_EXTENT(u, 0)];
})

WEFT_KERNEL(throw_dice, (i), (WEFT_OUT(int32_t, dice, i), WEFT_SUM(double complex, sum)),
{
    weft_random generator = weft_random_start(9, (uint64_t)i);
    dice[i] = (int32_t)weft_random_below(&generator, 3);
    *sum += dice[i] + I;
})

WEFT_KERNEL(add_columns, (i, j), (WEFT_IN(int32_t, u, i, j), WEFT_INOUT(int32_t, sums, j)),
{
    sums[j] += u[i][j];
})

WEFT_KERNEL(count_remainders, (i, j), (WEFT_IN(int32_t, u, i, j), WEFT_INOUT(int32_t, bins, WEFT_ALL)),
{
    bins[u[i][j] % 5]++;
})

static int32_t bonus = 100;

WEFT_HOST_KERNEL(shift_with_bonus, (i), (WEFT_IN(int32_t, u, WEFT_NEAR(i, 1)), WEFT_OUT(int32_t, v, i)),
{
    v[i] = u[i + 1] + bonus;
})

WEFT_KERNEL(survey, (i, j),
            (WEFT_IN(int32_t, u, WEFT_NEAR(i, 1), j), WEFT_SUM(int64_t, sum), WEFT_MIN(double, least),
             WEFT_MAX_AT(int32_t, peak)),
{
    const int32_t value = (u[i > 0 ? i - 1 : 0][j] * 7 + 3) % 23;
    *sum += value;
    if (value < *least)
        *least = value;
    if (value > peak->value || (value == peak->value && 100 * i + j < peak->index)) {
        peak->value = value;
        peak->index = 100 * i + j;
    }
})

WEFT_TEAM_KERNEL(row_sums, (i), (WEFT_IN(int32_t, u, i, WEFT_ALL), WEFT_OUT(int32_t, sums, i)),
{
    WEFT_TEAM_SUM(int32_t, sum, j, 0, WEFT_EXTENT(u, 1), u[i][j]);
    WEFT_TEAM_SINGLE sums[i] = sum;
})
/* clang-format on */

TEST_RANKS(ON_CPU, on_every_count, blocks_tile_a_slice_in_the_order_of_the_ranks)
{
    const weft_buffer x = distributed(weft_shape(10, 7), NULL);
    const weft_box block = weft_mpi_block(x, rank);
    CHECK_EQ(block.dim[0].hi - block.dim[0].lo, 10 / ranks + (rank < 10 % ranks));
    CHECK_EQ(block.dim[0].lo, rank ? weft_mpi_block(x, rank - 1).dim[0].hi : 0);
    const weft_buffer y =
        weft_slice(distributed(weft_shape(10, 7, 5), by_all()), weft_span(3, 9, 0, 2, 1, 5));
    CHECK_EQ(total_of(volume(weft_mpi_block(y, rank))), 6 * 2 * 4);
    if (ranks == 6) {
        const weft_box second = weft_mpi_block(distributed(weft_shape(9, 8), by_all()), 1);
        CHECK(second.dim[0].hi == 3 && second.dim[1].lo == 4);
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, reductions_are_global)
{
    for (int64_t rows = 0; rows <= 22; rows += 11) {
        const weft_box all = weft_shape(rows, 3);
        const weft_buffer u[] = {ramp(all), distributed_ramp(all, by_all())};
        int64_t sums[2] = {0, 1};
        double least[2] = {0, 1};
        WEFT_AT(int32_t) peaks[2] = {{0, 0}, {0, 1}};
        for (int k = 0; k < 2; k++) {
            const weft_buffer results[] = {
                weft_buffer_wrap(ctx, "sum", WEFT_TYPE(int64_t), weft_shape(1), &sums[k]),
                weft_buffer_wrap(ctx, "least", WEFT_TYPE(double), weft_shape(1), &least[k]),
                weft_buffer_wrap(ctx, "peak", WEFT_TYPE(WEFT_AT(int32_t)), weft_shape(1),
                                 &peaks[k])};
            survey(q, all, u[k], results[0], results[1], results[2]);
            for (size_t n = 0; n < COUNT_OF(results); n++)
                CHECK_OK(weft_buffer_release(results[n]));
        }
        CHECK_EQ(sums[1], sums[0]);
        CHECK_REAL(least[1], least[0]);
        CHECK_EQ(peaks[1].index, peaks[0].index);
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, scatter_and_gather_need_a_buffer_only_at_the_root)
{
    const int root = ranks / 2;
    const weft_box shape = weft_shape(9, 700), inner = weft_span(1, 10, 3, 703);
    const weft_buffer x = weft_slice(distributed(weft_shape(11, 705), by_all()), inner);
    const weft_buffer in = rank == root ? ramp(shape) : (weft_buffer){0};
    const weft_buffer out = rank == root ? zeros(shape) : (weft_buffer){0};
    weft_mpi_scatter(q, x, in, root);
    CHECK_EQ(newly("bytes_received"), rank == root ? 0 : 4 * volume(weft_mpi_block(x, rank)));
    kernel_add(q, x, 5);
    weft_mpi_gather(q, out, x, root);
    if (rank == root) {
        kernel_add(q, in, 5);
        CHECK_SAME(int32_t, out, in);
    }
}

TEST_RANKS(EVERYWHERE, on_few, a_map_of_the_own_block_sends_nothing_and_makes_halos_stale)
{
    const weft_box all = weft_shape(6);
    const weft_buffer u = distributed(all, NULL), v = distributed(all, NULL);
    shift(q, all, u, v);
    newly("bytes_sent");
    weft_view view;
    if (CHECK_OK(weft_mpi_map_block(u, WEFT_WRITE, &view)))
        for (int64_t n = 0; n < view.extent[0]; n++)
            ((int32_t *)view.ptr)[n] = (int32_t)(10 * (weft_mpi_block(u, rank).dim[0].lo + n));
    CHECK_EQ(newly("bytes_sent"), 0);
    CHECK(stays_pending(shift(q, all, u, v)));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    CHECK_INVALID(weft_buffer_release(u));
    CHECK_OK(weft_unmap(u));
    CHECK_INVALID(weft_unmap(u));
    CHECK_INTS(v, 10, 20, 30, 40, 50, 0);
}

TEST_RANKS(EVERYWHERE, on_few, a_map_for_writing_holds_up_later_work)
{
    const weft_buffer x = distributed_ramp(weft_shape(6), NULL);
    weft_view view;
    const bool is_mapped = CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    CHECK(stays_pending(kernel_add(q, x, 1)));
    for (int n = 0; n < 6 && is_mapped; n++)
        ((int32_t *)view.ptr)[n] *= 2;
    CHECK_OK(weft_unmap(x));
    CHECK_INTS(x, 1, 3, 5, 7, 9, 11);
}

static int count_runs(const weft_frame *frame)
{
    ++**(int *const *)frame->args;
    return 0;
}

TEST_RANKS(ON_CPU, on_few, a_task_runs_where_its_outputs_are_kept)
{
    static const weft_task task = {.name = "count", .cpu = count_runs};
    const weft_buffer x = distributed(weft_shape(2 * ranks), NULL);
    int *const runs = scratch(sizeof *runs);
    weft_submit(q, &task, (const void *)&runs, sizeof runs, weft_update(part(x, 2, 4)),
                weft_read(part(x, 0, 1)), weft_scratch(64));
    CHECK_EQ(newly("bytes_received"), rank == 1 ? 4 : 0);
    CHECK_EQ(*runs, rank == 1);
    weft_submit(q, &task, (const void *)&runs, sizeof runs, weft_read(x));
    CHECK_EQ(newly("tasks"), 2);
    CHECK_EQ(*runs, 1 + (rank == 1));
}

TEST_RANKS(EVERYWHERE, on_few, teams_scans_and_sorts_work)
{
    const weft_buffer table = distributed_ramp(weft_shape(5, 3), NULL),
                      x = distributed(weft_shape(5), NULL);
    row_sums(q, weft_shape(5), table, x);
    CHECK_EQ(newly("bytes_sent"), 0);
    weft_inclusive_scan(q, x, x, WEFT_ADD);
    CHECK_INTS(x, 3, 15, 36, 66, 105);
    CHECK_OK(weft_put(x, (const int32_t[]){5, 2, 9, 1, 4}));
    weft_sort(q, x);
    CHECK_INTS(x, 1, 2, 4, 5, 9);
}

TEST_RANKS(EVERYWHERE, on_few, draws_complex_sums_and_compactions_do_not_depend_on_the_ranks)
{
    enum { N = 20 };
    const weft_buffer dice = distributed(weft_shape(N), NULL),
                      kept = distributed(weft_shape(N), NULL);
    const weft_buffer sum =
        weft_buffer_create(ctx, "sum", WEFT_TYPE(double complex), weft_shape(1));
    const weft_buffer count = zeros(weft_shape(1));
    int32_t wanted[N] = {0}, chosen = 0, total = 0;
    for (uint64_t k = 0; k < N; k++) {
        weft_random generator = weft_random_start(9, k);
        total += wanted[chosen] = (int32_t)weft_random_below(&generator, 3);
        chosen += wanted[chosen] != 0;
    }
    throw_dice(q, weft_shape(N), dice, sum);
    weft_compact(q, kept, count, dice, dice);
    double parts[2] = {0};
    CHECK_OK(weft_get(sum, parts));
    CHECK(parts[0] == total && parts[1] == N);
    CHECK_INTS(count, chosen);
    CHECK_ARRAY(kept, wanted, N);
}

TEST_RANKS(EVERYWHERE, on_every_count, a_replay_exchanges_what_is_stale_by_then)
{
    const weft_box all = weft_shape(8);
    const weft_buffer u = distributed_ramp(all, NULL), v = distributed(all, NULL);
    const weft_buffer count = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    shift(q, all, u, v);
    shift(q, all, v, u);
    kernel_add(q, count, 1);
    weft_mpi_all_reduce(q, count, count, WEFT_ADD);
    weft_graph *const graph = weft_record_end(q);
    CHECK_EQ(newly("bytes_sent"), 0);
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_INTS(u, 6, 7, 0, 1, 2, 3, 4, 5);
    CHECK_INTS(count, ranks * (1 + ranks * (1 + ranks)));
    CHECK_OK(weft_buffer_release(v));
    CHECK_REFUSED(weft_replay(q, graph));
    CHECK_INTS(u, 6, 7, 0, 1, 2, 3, 4, 5);
}

TEST_RANKS(EVERYWHERE, on_few, a_recording_has_ordinary_temporaries_but_no_distributed_ones)
{
    const weft_buffer x = distributed_ramp(weft_shape(6), NULL);
    for (int distributes = 0; distributes < 2; distributes++) {
        CHECK_OK(weft_record_begin(q));
        const weft_buffer temporary =
            distributes ? distributed(weft_shape(6), NULL) : zeros(weft_shape(6));
        shift(q, weft_shape(6), x, temporary);
        kernel_add(q, temporary, 1);
        kernel_add(q, temporary, 9);
        weft_copy(q, x, temporary);
        CHECK_OK(weft_buffer_release(temporary));
        weft_replay_times(q, weft_record_end(q), 2);
        CHECK_STATUS(weft_wait(q), distributes ? WEFT_ERR_INVALID : WEFT_OK);
        CHECK_INTS(x, 22, 23, 24, 25, 20, 21);
    }
}

static int fill_from_a_task(const weft_frame *frame)
{
    return fill(q, *(const weft_buffer *)frame->args, 1).status != WEFT_ERR_INVALID;
}

TEST_RANKS(ON_CPU, on_few, bad_calls_are_refused_on_every_rank)
{
    static const weft_task task = {.name = "filler", .cpu = fill_from_a_task};
    const weft_buffer x = distributed_ramp(weft_shape(6), NULL),
                      y = distributed(weft_shape(4), NULL);
    CHECK_INVALID(shift(q, weft_shape(6), x, y).status);
    CHECK_INVALID(read_status(y));
    CHECK_ERROR_SAYS("outside the slice's extent");
    CHECK_INVALID(weft_wait(q));
    CHECK_REFUSED(weft_copy(q, y, x));
    CHECK_REFUSED(weft_mpi_gather(q, zeros(weft_shape(6)), zeros(weft_shape(6)), 0));
    CHECK_ERROR_SAYS("is not distributed");
    weft_submit(q, &task, &x, sizeof x);
    CHECK_INVALID(weft_wait(q));
    CHECK_ERROR_SAYS("a task cannot make a call that all ranks must make");

    CHECK_INVALID(distributed(weft_shape(4, 4), (const int32_t[]){5, 0}).status);
    CHECK_ERROR_SAYS("multiply to 5, which does not divide the number of ranks");
    CHECK_INVALID(distributed(weft_shape(4, 4), (const int32_t[]){1, 1}).status);
    CHECK_INVALID(distributed(weft_shape(4, 4), (const int32_t[]){-1, 0}).status);
    CHECK_REFUSED(fill(q, distributed(weft_shape(-1), NULL), 0));
    CHECK_ERROR_SAYS("negative extent");
    CHECK_EQ(weft_mpi_block(x, ranks).rank, 0);
    CHECK_INVALID(weft_put(x, NULL));
    CHECK_INVALID(weft_get(x, NULL));
    CHECK_INVALID(weft_buffer_release(part(x, 0, 1)));
    CHECK_INTS(x, 0, 1, 2, 3, 4, 5);
    CHECK_OK(weft_buffer_release(x));
    CHECK_INVALID(read_status(x));
    CHECK_EQ(weft_counter(ctx, "bytes"), -1);
    CHECK_ERROR_SAYS("bytes_sent");
}

TEST_RANKS(EVERYWHERE, on_few, plain_sums_and_histograms_count_each_element_once)
{
    enum { ROWS = 40, COLUMNS = 6, FIRST_SUM = COLUMNS * ROWS * (ROWS - 1) / 2 };
    const int32_t *const grids[] = {NULL, by_columns(2)};
    for (size_t k = 0; k < 2 * COUNT_OF(grids); k++) {
        const weft_buffer u = distributed_ramp(weft_shape(ROWS, COLUMNS), grids[k / 2]);
        const weft_buffer sums =
            k % 2 ? distributed(weft_shape(COLUMNS), NULL) : zeros(weft_shape(COLUMNS));
        const weft_buffer bins = k % 2 ? distributed(weft_shape(5), NULL) : zeros(weft_shape(5));
        fill(q, sums, -FIRST_SUM);
        fill(q, bins, 1000);
        add_columns(q, weft_shape(ROWS, COLUMNS), u, sums);
        count_remainders(q, weft_shape(ROWS, COLUMNS), u, bins);
        CHECK_INTS(sums, 0, ROWS, 2 * ROWS, 3 * ROWS, 4 * ROWS, 5 * ROWS);
        CHECK_ALL(bins, 1000 + ROWS * COLUMNS / 5);
    }
}

TEST_RANKS(EVERYWHERE, on_few, a_host_kernel_is_shared_as_it_declares)
{
    const weft_buffer u = distributed_ramp(weft_shape(6), NULL),
                      v = distributed(weft_shape(6), NULL);
    newly("bytes_received");
    shift_with_bonus(q, weft_shape(5), u, v);
    CHECK_EQ(total_of(newly("bytes_received")), 2 * (ranks - 1) * sizeof(int32_t));
    CHECK_INTS(v, 101, 102, 103, 104, 105, 0);
}

static int read_own_mask(const weft_frame *frame)
{
    return sched_getaffinity(0, sizeof(cpu_set_t), *(cpu_set_t *const *)frame->args);
}

TEST_RANKS(ON_CPU, on_pairs, ranks_of_one_machine_take_different_cores)
{
    static const weft_task task = {.name = "mask", .cpu = read_own_mask};
    cpu_set_t given, masks[2];
    cpu_set_t *const own = &masks[rank];
    CHECK_EQ(sched_getaffinity(0, sizeof given, &given), 0);
    if (CPU_COUNT(&given) < 2) {
        skip_case("there is only one processor");
        return;
    }
    reopen("threads=1");
    CHECK_OK(weft_event_wait(weft_submit(q, &task, (const void *)&own, sizeof(cpu_set_t *))));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, masks, sizeof *masks, MPI_BYTE, comm);
    CHECK_EQ(CPU_COUNT(&masks[0]) + CPU_COUNT(&masks[1]), CPU_COUNT(&given));
    CPU_AND(&given, &masks[0], &masks[1]);
    CHECK_EQ(CPU_COUNT(&given), 0);
}

TEST_RANKS(ON_SIM, on_every_count, ranks_of_one_machine_take_the_devices_in_turn)
{
    reopen("threads=1,sim=4");
    CHECK_STRING(weft_queue_device(q), formatted("sim:%d", rank % 4));
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "sim:1", 0)), "sim:1");
    const char *const any = weft_queue_device(weft_queue_create(ctx, "any", 0));
    for (int k = 0; k < 4; k++)
        CHECK_EQ(strstr(any, formatted("sim:%d", k)) != NULL, k % ranks == rank % 4);
}
