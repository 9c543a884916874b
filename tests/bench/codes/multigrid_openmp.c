#include "memory.h"
#include "multigrid.h"

#define GRID(name, n) name[restrict(n) + 1][(n) + 1][(n) + 1]

/* On the coarsest levels, waking the other threads would cost more than the loop. */
enum { LEAST_PARALLEL = 16 };

static void clear(int64_t n, double GRID(u, n))
{
#pragma omp parallel for if (n >= LEAST_PARALLEL)
    for (int64_t i = 0; i <= n; i++)
        for (int64_t j = 0; j <= n; j++)
            for (int64_t k = 0; k <= n; k++)
                u[i][j][k] = 0;
}

static void make_load(int64_t n, double GRID(f, n))
{
#pragma omp parallel for
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
            for (int64_t k = 1; k < n; k++)
                f[i][j][k] = 1 + noise(i, j, k);
}

static void smooth(int64_t n, int colour, double h2, double GRID(f, n), double GRID(u, n))
{
#pragma omp parallel for if (n >= LEAST_PARALLEL)
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
            for (int64_t k = 1; k < n; k++)
                if ((i + j + k) % 2 == colour)
                    u[i][j][k] =
                        (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                         u[i][j][k - 1] + u[i][j][k + 1] + h2 * f[i][j][k]) *
                        (1.0 / 6);
}

static void find_residual(int64_t n, double per_h2, double GRID(f, n), double GRID(u, n),
                          double GRID(r, n))
{
#pragma omp parallel for if (n >= LEAST_PARALLEL)
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
#pragma omp simd
            for (int64_t k = 1; k < n; k++)
                r[i][j][k] =
                    f[i][j][k] +
                    per_h2 * (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                              u[i][j][k - 1] + u[i][j][k + 1] - 6 * u[i][j][k]);
}

/* Here n counts the intervals of the coarse level. */
static void restrict_residual(int64_t n, double GRID(r, 2 * n), double GRID(f, n))
{
#pragma omp parallel for if (2 * n >= LEAST_PARALLEL)
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
#pragma omp simd
            for (int64_t k = 1; k < n; k++) {
                double sum = 0;
                for (int a = -1; a <= 1; a++)
                    for (int b = -1; b <= 1; b++)
                        for (int c = -1; c <= 1; c++)
                            sum += (2 - a * a) * (2 - b * b) * (2 - c * c) *
                                   r[2 * i + a][2 * j + b][2 * k + c];
                f[i][j][k] = sum / 64;
            }
}

static void prolong(int64_t n, double GRID(e, n / 2), double GRID(u, n))
{
#pragma omp parallel for if (n >= LEAST_PARALLEL)
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
            for (int64_t k = 1; k < n; k++) {
                const int64_t i0 = i / 2, i1 = (i + 1) / 2, j0 = j / 2, j1 = (j + 1) / 2,
                              k0 = k / 2, k1 = (k + 1) / 2;
                u[i][j][k] += (e[i0][j0][k0] + e[i0][j0][k1] + e[i0][j1][k0] + e[i0][j1][k1] +
                               e[i1][j0][k0] + e[i1][j0][k1] + e[i1][j1][k0] + e[i1][j1][k1]) /
                              8;
            }
}

static double residual_norm(int64_t n, double per_h2, double GRID(f, n), double GRID(u, n))
{
    double norm = 0;
#pragma omp parallel for reduction(+ : norm)
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
#pragma omp simd reduction(+ : norm)
            for (int64_t k = 1; k < n; k++) {
                const double r =
                    f[i][j][k] +
                    per_h2 * (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                              u[i][j][k - 1] + u[i][j][k + 1] - 6 * u[i][j][k]);
                norm += r * r;
            }
    return norm;
}

static void *zeros(int64_t n)
{
    void *const grid = allocate(sizeof(double[n + 1][n + 1][n + 1]));
    clear(n, grid);
    return grid;
}

static void *create(int64_t size)
{
    multigrid_peer *const m = allocate(sizeof *m);
    peer_level *l = m->levels;
    for (int64_t n = size; n >= COARSEST; n /= 2)
        *l++ = (peer_level){n, zeros(n), zeros(n), zeros(n)};
    make_load(size, m->levels[0].f);
    return m;
}

static void start(void *state)
{
    const multigrid_peer *const m = state;
    clear(m->levels[0].n, m->levels[0].u);
}

static void sweep(const peer_level *l)
{
    for (int pass = 0; pass < 2 * SWEEPS; pass++)
        smooth(l->n, pass % 2, 1.0 / (double)(l->n * l->n), l->f, l->u);
}

static void cycle(const peer_level *fine)
{
    sweep(fine);
    if (fine->n == COARSEST)
        return;
    const peer_level *const coarse = fine + 1;
    find_residual(fine->n, (double)(fine->n * fine->n), fine->f, fine->u, fine->r);
    restrict_residual(coarse->n, fine->r, coarse->f);
    clear(coarse->n, coarse->u);
    cycle(coarse);
    prolong(fine->n, coarse->u, fine->u);
    sweep(fine);
}

static void run(void *state, int steps)
{
    multigrid_peer *const m = state;
    const peer_level *const top = m->levels;
    for (int step = 0; step < steps; step++) {
        if (step > 0 && step % CYCLES_PER_SOLVE == 0)
            start(state);
        cycle(top);
        m->norm = residual_norm(top->n, (double)(top->n * top->n), top->f, top->u);
    }
}

const openmp_version multigrid_openmp = {create, start, run};
