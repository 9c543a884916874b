/* The loop is included and not linked, so that it gets the same flags as the other codes' loops. */
#include "../cpu/lbm_openmp.c" /* NOLINT(bugprone-suspicious-include) */

#include "../common/timing.h"
#include "lbm.h"
#include "memory.h"

static void start(void *state)
{
    const lbm_peer *const c = state;
    const int64_t n = c->n;
    double(*const f)[n][n] = c->f[0];
#pragma omp parallel for
    for (int64_t y = 0; y < n; y++)
        for (int d = 0; d < 9; d++)
            for (int64_t x = 0; x < n; x++)
                f[d][y][x] = stirred(d, y, x);
}

static void run(void *state, int steps)
{
    const lbm_peer *const c = state;
    for (int step = 0; step < steps; step++)
        openmp_stream_and_collide(c->asks_for_simd, c->n, omega_for(c->n), c->f[step % 2],
                                  c->f[1 - step % 2]);
}

/* The peer is whichever form of the loop is faster with this compiler. */
static void choose_loop(lbm_peer *c)
{
    enum { TRIALS = 3 };
    double seconds[2][TRIALS];
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        c->asks_for_simd = trial % 2;
        const double before = seconds_now();
        run(c, 1);
        seconds[trial % 2][trial / 2] = seconds_now() - before;
    }
    c->asks_for_simd = median(seconds[1], TRIALS) < median(seconds[0], TRIALS);
}

static void *create(int64_t n)
{
    lbm_peer *const c = allocate(sizeof *c);
    c->n = n;
    for (int odd = 0; odd < 2; odd++) {
        c->f[odd] = allocate(9 * sizeof(double[n][n]));
        openmp_rest(n, c->f[odd]);
    }
    choose_loop(c);
    return c;
}

const openmp_version lbm_openmp = {create, start, run};
