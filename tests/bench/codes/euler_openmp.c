#include "euler.h"
#include "memory.h"

#define GRID(name) name[restrict n + 2][n + 2]

static void ignite(int64_t n, gas GRID(u))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n + 2; i++)
        for (int64_t j = 0; j < n + 2; j++)
            u[i][j] = blast(n, i, j);
}

/* The loops are short and independent, so they share one parallel region. */
static void fill_walls(int64_t n, gas GRID(u))
{
#pragma omp parallel
    {
#pragma omp for nowait
        for (int64_t i = 1; i <= n; i++)
            u[i][0] = x_mirror(u[i][1]);
#pragma omp for nowait
        for (int64_t i = 1; i <= n; i++)
            u[i][n + 1] = x_mirror(u[i][n]);
#pragma omp for nowait
        for (int64_t j = 1; j <= n; j++)
            u[0][j] = y_mirror(u[1][j]);
#pragma omp for nowait
        for (int64_t j = 1; j <= n; j++)
            u[n + 1][j] = y_mirror(u[n][j]);
    }
}

static double find_fastest(int64_t n, gas GRID(u))
{
    double fastest = 0;
#pragma omp parallel for reduction(max : fastest)
    for (int64_t i = 1; i <= n; i++)
#pragma omp simd reduction(max : fastest)
        for (int64_t j = 1; j <= n; j++)
            fastest = larger(wave_speed(u[i][j]), fastest);
    return fastest;
}

static void find_x_fluxes(int64_t n, gas GRID(u), gas GRID(fx))
{
#pragma omp parallel for
    for (int64_t i = 1; i <= n; i++)
        for (int64_t j = 1; j <= n + 1; j++)
            fx[i][j] = x_flux(u[i][j - 1], u[i][j]);
}

static void find_y_fluxes(int64_t n, gas GRID(u), gas GRID(fy))
{
#pragma omp parallel for
    for (int64_t i = 1; i <= n + 1; i++)
        for (int64_t j = 1; j <= n; j++)
            fy[i][j] = y_flux(u[i - 1][j], u[i][j]);
}

static void update(int64_t n, double dt, gas GRID(fx), gas GRID(fy), gas GRID(u))
{
#pragma omp parallel for
    for (int64_t i = 1; i <= n; i++)
#pragma omp simd
        for (int64_t j = 1; j <= n; j++) {
            u[i][j].mass -=
                dt * (fx[i][j + 1].mass - fx[i][j].mass + fy[i + 1][j].mass - fy[i][j].mass);
            u[i][j].mx -= dt * (fx[i][j + 1].mx - fx[i][j].mx + fy[i + 1][j].mx - fy[i][j].mx);
            u[i][j].my -= dt * (fx[i][j + 1].my - fx[i][j].my + fy[i + 1][j].my - fy[i][j].my);
            u[i][j].energy -= dt * (fx[i][j + 1].energy - fx[i][j].energy + fy[i + 1][j].energy -
                                    fy[i][j].energy);
        }
}

static void *create(int64_t n)
{
    const size_t bytes = sizeof(gas[n + 2][n + 2]);
    euler_peer *const e = allocate(sizeof *e);
    *e = (euler_peer){n, allocate(bytes), allocate(bytes), allocate(bytes), 0};
    return e;
}

static void start(void *state)
{
    const euler_peer *const e = state;
    ignite(e->n, e->u);
}

static void run(void *state, int steps)
{
    euler_peer *const e = state;
    for (int step = 0; step < steps; step++) {
        fill_walls(e->n, e->u);
        e->fastest = find_fastest(e->n, e->u);
        find_x_fluxes(e->n, e->u, e->fx);
        find_y_fluxes(e->n, e->u, e->fy);
        update(e->n, COURANT / e->fastest, e->fx, e->fy, e->u);
    }
}

const openmp_version euler_openmp = {create, start, run};
