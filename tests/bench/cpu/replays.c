/* Compares replayed sequences of kernels on the CPU with one OpenMP loop for each kernel, on data
 * far larger than the cache. The kernels are built with the usual flags, and the loops with -O3
 * -march=native. */
#include <string.h>
#include <unistd.h>

#include "../common/bench.h"
#include "kernels_openmp.h"

enum { STEPS = 8, WIDE = 6000 };
#define ROUNDS rounds_or(7)
#define DOUBLES (INT64_C(1) << 25)

/* clang-format off */
WEFT_KERNEL(stage, (i), (WEFT_VALUE(double, a), WEFT_VALUE(double, b), WEFT_INOUT(double, x, i)),
{
    x[i] = a * x[i] + b;
})

WEFT_KERNEL(stencil, (i, j),
            (WEFT_OUT(double, a, i, j), WEFT_IN(double, b, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    a[i][j] = 0.25 * (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]);
})
/* clang-format on */

/* One or two arrays for Weft, and as many for OpenMP. `side` is 0 for the element-wise stages. */
typedef struct {
    int64_t side, count;
    double *ours[2], *theirs[2];
} workload;

static void run_openmp(const workload *work)
{
    for (int k = 0; k < STEPS; k++) {
        if (work->side)
            openmp_stencil(work->theirs[1 - k % 2], work->theirs[k % 2], work->side);
        else
            openmp_stage(work->theirs[0], work->count, -1, k);
    }
}

static weft_graph *record(weft_queue *queue, const workload *work, const weft_buffer *arrays)
{
    succeed(weft_record_begin(queue));
    for (int k = 0; k < STEPS; k++) {
        if (work->side)
            stencil(queue, weft_span(1, work->side - 1, 1, work->side - 1), arrays[1 - k % 2],
                    arrays[k % 2]);
        else
            stage(queue, weft_shape(work->count), -1, k, arrays[0]);
    }
    return weft_record_end(queue);
}

/* No expression here changes under contraction, so Weft and OpenMP must give the same bits. */
static void compare(const char *title, int64_t side, double target)
{
    workload work = {side, side ? side * side : DOUBLES, {NULL}, {NULL}};
    const int array_count = side ? 2 : 1;
    const size_t bytes = (size_t)work.count * sizeof(double);
    weft_context *const context = weft_open("device=cpu");
    weft_queue *const queue = weft_queue_create(context, "cpu", 0);
    weft_buffer arrays[2] = {{0}};
    for (int k = 0; k < array_count; k++) {
        work.ours[k] = malloc(bytes);
        work.theirs[k] = malloc(bytes);
        require(work.ours[k] && work.theirs[k], "out of memory");
        openmp_start(work.ours[k], work.count);
        openmp_start(work.theirs[k], work.count);
        arrays[k] =
            weft_buffer_wrap(context, "array", WEFT_TYPE(double),
                             side ? weft_shape(side, side) : weft_shape(work.count), work.ours[k]);
    }
    weft_graph *const graph = record(queue, &work, arrays);
    double ours[MOST_ROUNDS], theirs[MOST_ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        usleep(50000); /* until OpenMP's threads have stopped spinning */
        const double start = seconds_now();
        succeed(weft_event_wait(weft_replay(queue, graph)));
        const double middle = seconds_now();
        run_openmp(&work);
        ours[round] = middle - start;
        theirs[round] = seconds_now() - middle;
    }
    succeed(weft_close(context));
    for (int k = 0; k < array_count; k++) {
        require(memcmp(work.ours[k], work.theirs[k], bytes) == 0, "the results differ");
        free(work.ours[k]);
        free(work.theirs[k]);
    }
    const double weft = median(ours, ROUNDS), peer = median(theirs, ROUNDS);
    report_cost(title, "ms", weft * 1e3, "eight OpenMP loops", peer * 1e3, target);
}

int main(void)
{
    compare("x = a * x + b over 256 MiB", 0, 2.5);
    compare("5-point stencil, 6000 x 6000 doubles", WIDE, 1.5);
    compare("5-point stencil, 8192 x 8192 doubles", 8192, 1.5);
    return EXIT_SUCCESS;
}
