/* Compares the steps of the example heat_mpi with a hand-written stencil, on the same ranks and
 * cores. Run it under mpirun, on one machine and with the ranks unbound. An optional argument is
 * the side of the first grid. */
#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/mpi.h>

#include "../../../examples/heat.h"
#include "../common/bench.h"
#include "heat_by_hand.h"

enum { HUGE_PAGE = 2 << 20 };
#define ROUNDS rounds_or(5)

/* The points that each core updates in one round. */
#define POINTS_PER_CORE 4e7

#define START(i, j) (1.0 / (double)(1 + (7 * (i) + 13 * (j)) % 29))

/* clang-format off */
WEFT_KERNEL(start, (i, j), (WEFT_OUT(double, u, i, j)), { u[i][j] = START(i, j); })
/* clang-format on */

static int rank, ranks, threads;
static cpu_set_t given;

/* Binds each of the peer's threads to one of the rank's processors. Without `binds`, unbinds the
 * first thread again. */
static void bind_threads(bool binds)
{
#pragma omp parallel num_threads(threads)
    {
        const int count = CPU_COUNT(&given);
        int wanted = (rank * threads + omp_get_thread_num()) * count / (ranks * threads);
        cpu_set_t own;
        CPU_ZERO(&own);
        for (int k = 0; k < CPU_SETSIZE; k++)
            if (CPU_ISSET(k, &given) && wanted-- == 0)
                CPU_SET(k, &own);
        sched_setaffinity(0, sizeof own, binds || omp_get_thread_num() ? &own : &given);
    }
}

/* The second array starts at another offset in its page, so that the two arrays do not compete for
 * cache sets. */
static double *framed_start(const weft_box *box, size_t offset)
{
    const int64_t rows = box->dim[0].hi - box->dim[0].lo + 2;
    const int64_t pitch = box->dim[1].hi - box->dim[1].lo + 2;
    const size_t bytes = ((size_t)(rows * pitch) * sizeof(double) / HUGE_PAGE + 2) * HUGE_PAGE;
    double *const memory = aligned_alloc(HUGE_PAGE, bytes);
    require(memory != NULL, "out of memory");
    madvise(memory, bytes, MADV_HUGEPAGE);
#pragma omp parallel for num_threads(threads)
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < pitch; j++)
            memory[offset + i * pitch + j] =
                i && j ? START(box->dim[0].lo + i - 1, box->dim[1].lo + j - 1) : 0;
    return memory + offset;
}

enum { OFFSET = 264 };

static hand_block block_by_hand(const weft_box *box, int columns)
{
    return (hand_block){box->dim[0].hi - box->dim[0].lo,
                        box->dim[1].hi - box->dim[1].lo,
                        rank >= columns ? rank - columns : MPI_PROC_NULL,
                        rank + columns < ranks ? rank + columns : MPI_PROC_NULL,
                        rank % columns ? rank - 1 : MPI_PROC_NULL,
                        (rank + 1) % columns ? rank + 1 : MPI_PROC_NULL,
                        threads,
                        HEAT_RATE,
                        framed_start(box, 0),
                        framed_start(box, OFFSET)};
}

static void require_same(weft_buffer u, const hand_block *block)
{
    weft_view view;
    succeed(weft_mpi_map_block(u, WEFT_READ, &view));
    for (int64_t i = 0; i < block->rows; i++)
        for (int64_t j = 0; j < block->columns; j++)
            require(fabs(((const double *)view.ptr)[i * view.stride[0] + j] -
                         block->u[(i + 1) * (block->columns + 2) + j + 1]) < 1e-12,
                    "the two stencils differ");
    succeed(weft_unmap(u));
}

/* The pause lets the other contender's threads go to sleep. */
static double seconds_together(useconds_t pause)
{
    if (pause)
        usleep(pause);
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds_now();
}

static void compare(weft_context *ctx, weft_queue *q, int64_t side, int32_t columns)
{
    const weft_box all = weft_shape(side, side);
    const int32_t grid[] = {ranks / columns, columns};
    const weft_buffer u = weft_mpi_buffer_create(ctx, "u", WEFT_TYPE(double), all, grid);
    const weft_buffer v = weft_mpi_buffer_create(ctx, "v", WEFT_TYPE(double), all, grid);
    const weft_box box = weft_mpi_block(u, rank);
    const int64_t steps = 2 + 2 * (int64_t)(POINTS_PER_CORE * ranks * threads / 2 / side / side);
    start(q, all, u);
    start(q, all, v);
    succeed(weft_wait(q));
    bind_threads(true);
    const hand_block block = block_by_hand(&box, columns);

    double weft[MOST_ROUNDS], peer[MOST_ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        bind_threads(true);
        double begun = seconds_together(30000);
        take_steps_by_hand(&block, steps);
        peer[round] = (seconds_together(0) - begun) / (double)steps;
        bind_threads(false);
        begun = seconds_together(30000);
        take_heat_steps(q, u, v, side, steps);
        succeed(weft_wait(q));
        weft[round] = (seconds_together(0) - begun) / (double)steps;
    }
    require_same(u, &block);
    char title[64];
    snprintf(title, sizeof title, "%d x %d points, on %d x %d ranks", (int)side, (int)side, grid[0],
             grid[1]);
    const double ours = 1e6 * median(weft, ROUNDS), theirs = 1e6 * median(peer, ROUNDS);
    if (rank == 0)
        report_cost(title, "µs", ours, "MPI and OpenMP", theirs,
                    side >= 4096 ? WITHIN(1.10) : NO_TARGET);
    free(block.u);
    free(block.v - OFFSET);
    succeed(weft_buffer_release(u));
    succeed(weft_buffer_release(v));
}

int main(int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sched_getaffinity(0, sizeof given, &given);
    weft_context *const ctx = weft_mpi_open(MPI_COMM_WORLD, "device=cpu");
    require(ctx != NULL, weft_error());
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    threads = (int)strtol(weft_option(ctx, "threads"), NULL, 10);
    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    for (int64_t side = argc > 1 ? strtol(argv[1], NULL, 10) : 8192; side >= 1024; side /= 2)
        for (int32_t columns = 1; columns <= (ranks % 2 ? 1 : 2); columns++)
            compare(ctx, q, side, columns);
    succeed(weft_close(ctx));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
