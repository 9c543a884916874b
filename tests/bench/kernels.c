/* Weft's kernels on the CPU beside the same loops under OpenMP, on data far larger than the cache.
 * The kernels are built as any program is, and the loops with -O3 -march=native. */
#include <stdio.h>
#include <unistd.h>
#include <weft.h>

#include "kernels_openmp.h"
#include "timing.h"

enum { ROUNDS = 15, REPEATS = 10 };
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
    return weft_wait(on->queue) == WEFT_OK ? seconds_now() - start : -1;
}

/* The inputs are small integers, so the results are exact in any order. */
static bool compare(const rig *on, int loop)
{
    static const char *const names[] = {"triad", "dot", "stencil"};
    double ours[ROUNDS], theirs[ROUNDS], sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_weft(on, loop);
        const double start = seconds_now();
        for (int k = 0; k < REPEATS; k++)
            sum = run_openmp(loop);
        theirs[round] = seconds_now() - start;
        usleep(50000); /* until OpenMP's threads have stopped spinning */
        if (ours[round] < 0)
            return false;
    }
    const double gigabytes = (loop == TRIAD ? 3 : 2) * 1e-9 * sizeof a * REPEATS;
    const double weft = gigabytes / median(ours, ROUNDS), peer = gigabytes / median(theirs, ROUNDS);
    printf("%-12s %8.1f %8.1f %7.2f\n", names[loop], weft, peer, weft / peer);
    bool right = loop != DOT || total == sum;
    for (int64_t k = 0; k < COUNT; k++)
        right &= a[k] == expected[k];
    return right;
}

int main(void)
{
    for (int64_t k = 0; k < COUNT; k++) {
        b[k] = (double)(k % 1021);
        c[k] = (double)(k % 13);
    }
    weft_context *const context = weft_open(NULL);
    const weft_box shape = weft_shape(SIDE, SIDE);
    const rig on = {weft_queue_create(context, "cpu", 0),
                    weft_buffer_wrap(context, "a", WEFT_TYPE(double), shape, a),
                    weft_buffer_wrap_const(context, "b", WEFT_TYPE(double), shape, b, NULL),
                    weft_buffer_wrap_const(context, "c", WEFT_TYPE(double), shape, c, NULL),
                    weft_buffer_wrap(context, "total", WEFT_TYPE(double), weft_shape(1), &total)};
    printf("GB/s on %d x %d doubles, median of %d\n", SIDE, SIDE, ROUNDS);
    printf("%-12s %8s %8s %7s\n", "loop", "Weft", "OpenMP", "ratio");
    bool right = true;
    for (int loop = 0; loop < LOOP_COUNT && right; loop++)
        right = compare(&on, loop);
    if (weft_close(context) == WEFT_OK && right)
        return EXIT_SUCCESS;
    fprintf(stderr, "kernels: the result is wrong or missing. %s\n", weft_error());
    return EXIT_FAILURE;
}
