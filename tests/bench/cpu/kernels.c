/* Compares Weft's kernels on the CPU with the same loops under OpenMP, on data far larger than the
 * cache. The kernels are built with the usual flags, and the loops with -O3 -march=native. */
#include <unistd.h>

#include "../common/bench.h"
#include "kernels_openmp.h"

enum { REPEATS = 10 };
#define ROUNDS rounds_or(9)
enum { TRIAD, DOT, STENCIL, LOOP_COUNT };

/* clang-format off */
WEFT_KERNEL(triad, (i, j),
            (WEFT_OUT(double, a, i, j), WEFT_IN(double, b, i, j), WEFT_IN(double, c, i, j)),
{
    a[i][j] = b[i][j] + 3 * c[i][j];
})

WEFT_KERNEL(dot, (i, j), (WEFT_IN(double, b, i, j), WEFT_IN(double, c, i, j), WEFT_SUM(double, s)),
{
    *s += b[i][j] * c[i][j];
})

WEFT_KERNEL(stencil, (i, j),
            (WEFT_OUT(double, a, i, j), WEFT_IN(double, b, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    a[i][j] = 0.25 * (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]);
})
/* clang-format on */

static double a[COUNT], b[COUNT], c[COUNT], expected[COUNT], total;

static double run_openmp(int loop)
{
    if (loop == TRIAD)
        openmp_triad(expected, b, c);
    else if (loop == STENCIL)
        openmp_stencil(expected, b, SIDE);
    return loop == DOT ? openmp_dot(b, c) : 0;
}

typedef struct rig {
    weft_queue *queue;
    weft_buffer a, b, c, total;
} rig;

static double time_weft(const rig *on, int loop)
{
    const double start = seconds_now();
    for (int k = 0; k < REPEATS; k++) {
        if (loop == TRIAD)
            triad(on->queue, weft_shape(SIDE, SIDE), on->a, on->b, on->c);
        else if (loop == DOT)
            dot(on->queue, weft_shape(SIDE, SIDE), on->b, on->c, on->total);
        else
            stencil(on->queue, weft_span(1, SIDE - 1, 1, SIDE - 1), on->a, on->b);
    }
    weft_flush(on->queue, on->a);
    weft_flush(on->queue, on->total);
    succeed(weft_wait(on->queue));
    return seconds_now() - start;
}

/* The inputs are small integers, so the results are exact in any order. */
static void compare(const rig *on, int loop)
{
    static const char *const names[] = {"triad, 4096 x 4096", "dot", "5-point stencil"};
    double ours[MOST_ROUNDS], theirs[MOST_ROUNDS], sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_weft(on, loop);
        const double start = seconds_now();
        for (int k = 0; k < REPEATS; k++)
            sum = run_openmp(loop);
        theirs[round] = seconds_now() - start;
        usleep(50000); /* until OpenMP's threads have stopped spinning */
    }
    const double gigabytes = (loop == TRIAD ? 3 : 2) * 1e-9 * sizeof a * REPEATS;
    require(loop != DOT || total == sum, "the sums differ");
    for (int64_t k = 0; k < COUNT; k++)
        require(a[k] == expected[k], "the results differ");
    report_rate(names[loop], "GB/s", gigabytes / median(ours, ROUNDS), "OpenMP",
                gigabytes / median(theirs, ROUNDS), 0.97);
}

int main(void)
{
    for (int64_t k = 0; k < COUNT; k++) {
        b[k] = (double)(k % 1021);
        c[k] = (double)(k % 13);
    }
    weft_context *const context = weft_open("device=cpu");
    const weft_box shape = weft_shape(SIDE, SIDE);
    const rig on = {weft_queue_create(context, "cpu", 0),
                    weft_buffer_wrap(context, "a", WEFT_TYPE(double), shape, a),
                    weft_buffer_wrap_const(context, "b", WEFT_TYPE(double), shape, b, NULL),
                    weft_buffer_wrap_const(context, "c", WEFT_TYPE(double), shape, c, NULL),
                    weft_buffer_wrap(context, "total", WEFT_TYPE(double), weft_shape(1), &total)};
    for (int loop = 0; loop < LOOP_COUNT; loop++)
        compare(&on, loop);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
