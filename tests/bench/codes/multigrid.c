#include "multigrid.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(make_load, (i, j, k), (WEFT_OUT(double, f, i, j, k)), { f[i][j][k] = 1 + noise(i, j, k); })

WEFT_KERNEL(smooth, (i, j, k),
            (WEFT_VALUE(int, colour), WEFT_VALUE(double, h2), WEFT_IN(double, f, i, j, k),
             WEFT_INOUT(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1), WEFT_NEAR(k, 1))),
{
    if ((i + j + k) % 2 == colour)
        u[i][j][k] = (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                      u[i][j][k - 1] + u[i][j][k + 1] + h2 * f[i][j][k]) * (1.0 / 6);
})

WEFT_KERNEL(find_residual, (i, j, k),
            (WEFT_VALUE(double, per_h2), WEFT_IN(double, f, i, j, k),
             WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1), WEFT_NEAR(k, 1)),
             WEFT_OUT(double, r, i, j, k)),
{
    r[i][j][k] = f[i][j][k] + per_h2 * (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                                        u[i][j][k - 1] + u[i][j][k + 1] - 6 * u[i][j][k]);
})

WEFT_KERNEL(restrict_residual, (i, j, k),
            (WEFT_IN(double, r, WEFT_NEAR(2 * i, 1), WEFT_NEAR(2 * j, 1), WEFT_NEAR(2 * k, 1)),
             WEFT_OUT(double, f, i, j, k)),
{
    double sum = 0;
    for (int a = -1; a <= 1; a++)
        for (int b = -1; b <= 1; b++)
            for (int c = -1; c <= 1; c++)
                sum += (2 - a * a) * (2 - b * b) * (2 - c * c) * r[2 * i + a][2 * j + b][2 * k + c];
    f[i][j][k] = sum / 64;
})

WEFT_KERNEL(prolong, (i, j, k),
            (WEFT_IN(double, e, WEFT_ALL, WEFT_ALL, WEFT_ALL), WEFT_INOUT(double, u, i, j, k)),
{
    const int64_t i0 = i / 2, i1 = (i + 1) / 2, j0 = j / 2, j1 = (j + 1) / 2, k0 = k / 2, k1 = (k + 1) / 2;
    u[i][j][k] += (e[i0][j0][k0] + e[i0][j0][k1] + e[i0][j1][k0] + e[i0][j1][k1] +
                   e[i1][j0][k0] + e[i1][j0][k1] + e[i1][j1][k0] + e[i1][j1][k1]) / 8;
})

WEFT_KERNEL(residual_norm, (i, j, k),
            (WEFT_VALUE(double, per_h2), WEFT_IN(double, f, i, j, k),
             WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1), WEFT_NEAR(k, 1)), WEFT_SUM(double, norm)),
{
    const double r = f[i][j][k] + per_h2 * (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                                            u[i][j][k - 1] + u[i][j][k + 1] - 6 * u[i][j][k]);
    *norm += r * r;
})
/* clang-format on */

typedef struct {
    int64_t n;
    weft_box interior;
    weft_buffer u, f, r;
} level;

typedef struct {
    level levels[MOST_LEVELS];
    weft_buffer norm;
} multigrid;

static void *create(weft_context *ctx, weft_queue *q, int64_t size)
{
    multigrid *const m = allocate(sizeof *m);
    level *l = m->levels;
    for (int64_t n = size; n >= COARSEST; n /= 2) {
        const weft_box all = weft_shape(n + 1, n + 1, n + 1);
        *l++ = (level){n, weft_span(1, n, 1, n, 1, n),
                       weft_buffer_create(ctx, "u", WEFT_TYPE(double), all),
                       weft_buffer_create(ctx, "f", WEFT_TYPE(double), all),
                       weft_buffer_create(ctx, "r", WEFT_TYPE(double), all)};
    }
    m->norm = weft_buffer_create(ctx, "norm", WEFT_TYPE(double), weft_shape(1));
    make_load(q, m->levels[0].interior, m->levels[0].f);
    return m;
}

static void start(void *state, weft_queue *q)
{
    const multigrid *const m = state;
    weft_fill(q, m->levels[0].u, &(double){0});
}

static void sweep(weft_queue *q, const level *l)
{
    for (int pass = 0; pass < 2 * SWEEPS; pass++)
        smooth(q, l->interior, pass % 2, 1.0 / (double)(l->n * l->n), l->f, l->u);
}

static void cycle(weft_queue *q, const level *fine)
{
    sweep(q, fine);
    if (fine->n == COARSEST)
        return;
    const level *const coarse = fine + 1;
    find_residual(q, fine->interior, (double)(fine->n * fine->n), fine->f, fine->u, fine->r);
    restrict_residual(q, coarse->interior, fine->r, coarse->f);
    weft_fill(q, coarse->u, &(double){0});
    cycle(q, coarse);
    prolong(q, fine->interior, coarse->u, fine->u);
    sweep(q, fine);
}

static void run(void *state, weft_queue *q, int steps)
{
    const multigrid *const m = state;
    const level *const top = m->levels;
    for (int step = 0; step < steps; step++) {
        if (step > 0 && step % CYCLES_PER_SOLVE == 0)
            start(state, q);
        cycle(q, top);
        residual_norm(q, top->interior, (double)(top->n * top->n), top->f, top->u, m->norm);
    }
}

static void replay(void *state, weft_queue *q, weft_graph *unit, int steps)
{
    for (int step = 0; step < steps; step += CYCLES_PER_SOLVE) {
        if (step > 0)
            start(state, q);
        weft_replay_times(q, unit,
                          steps - step < CYCLES_PER_SOLVE ? steps - step : CYCLES_PER_SOLVE);
    }
}

/* The residual is a small difference of large terms, so its norm has few exact digits. */
static void check(const void *state, const void *state_of_peer)
{
    const multigrid *const m = state;
    const multigrid_peer *const peer = state_of_peer;
    const int64_t side = m->levels[0].n + 1;
    require_close_doubles("multigrid's solution", m->levels[0].u, peer->levels[0].u,
                          side * side * side, 1e-12);
    require_close_doubles("multigrid's norm", m->norm, &peer->norm, 1, 1e-5);
}

const code multigrid_code = {.create = create,
                             .start = start,
                             .run = run,
                             .period = 1,
                             .replay = replay,
                             .peer = &multigrid_openmp,
                             .check = check};
