#include "fdtd.h"
#include "memory.h"

#define GRID(name) name[restrict n + 1][n + 1][n + 1]

static void excite(int64_t n, int component, double GRID(field))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n + 1; i++)
        for (int64_t j = 0; j < n + 1; j++)
            for (int64_t k = 0; k < n + 1; k++)
                field[i][j][k] = noise(6 * i + component, j, k) / 16;
}

static void update_hx(int64_t n, double GRID(ey), double GRID(ez), double GRID(hx))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n + 1; i++)
        for (int64_t j = 0; j < n; j++)
#pragma omp simd
            for (int64_t k = 0; k < n; k++)
                hx[i][j][k] -=
                    COURANT * (ez[i][j + 1][k] - ez[i][j][k] - ey[i][j][k + 1] + ey[i][j][k]);
}

static void update_hy(int64_t n, double GRID(ez), double GRID(ex), double GRID(hy))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n + 1; j++)
#pragma omp simd
            for (int64_t k = 0; k < n; k++)
                hy[i][j][k] -=
                    COURANT * (ex[i][j][k + 1] - ex[i][j][k] - ez[i + 1][j][k] + ez[i][j][k]);
}

static void update_hz(int64_t n, double GRID(ex), double GRID(ey), double GRID(hz))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
#pragma omp simd
            for (int64_t k = 0; k < n + 1; k++)
                hz[i][j][k] -=
                    COURANT * (ey[i + 1][j][k] - ey[i][j][k] - ex[i][j + 1][k] + ex[i][j][k]);
}

static void update_ex(int64_t n, double GRID(hy), double GRID(hz), double GRID(ex))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 1; j < n; j++)
#pragma omp simd
            for (int64_t k = 1; k < n; k++)
                ex[i][j][k] +=
                    COURANT * (hz[i][j][k] - hz[i][j - 1][k] - hy[i][j][k] + hy[i][j][k - 1]);
}

static void update_ey(int64_t n, double GRID(hz), double GRID(hx), double GRID(ey))
{
#pragma omp parallel for
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 0; j < n; j++)
#pragma omp simd
            for (int64_t k = 1; k < n; k++)
                ey[i][j][k] +=
                    COURANT * (hx[i][j][k] - hx[i][j][k - 1] - hz[i][j][k] + hz[i - 1][j][k]);
}

static void update_ez(int64_t n, double GRID(hx), double GRID(hy), double GRID(ez))
{
#pragma omp parallel for
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 1; j < n; j++)
#pragma omp simd
            for (int64_t k = 0; k < n; k++)
                ez[i][j][k] +=
                    COURANT * (hy[i][j][k] - hy[i - 1][j][k] - hx[i][j][k] + hx[i][j - 1][k]);
}

static void *create(int64_t n)
{
    fdtd_peer *const box = allocate(sizeof *box);
    box->n = n;
    for (int c = 0; c < COMPONENTS; c++)
        box->field[c] = allocate(sizeof(double[n + 1][n + 1][n + 1]));
    return box;
}

static void start(void *state)
{
    const fdtd_peer *const box = state;
    for (int c = 0; c < COMPONENTS; c++)
        excite(box->n, c, box->field[c]);
}

static void run(void *state, int steps)
{
    const fdtd_peer *const box = state;
    const int64_t n = box->n;
    void *const *const f = box->field;
    double(*const ez)[n + 1][n + 1] = f[EZ];
    for (int step = 0; step < steps; step++) {
        update_hx(n, f[EY], f[EZ], f[HX]);
        update_hy(n, f[EZ], f[EX], f[HY]);
        update_hz(n, f[EX], f[EY], f[HZ]);
        update_ex(n, f[HY], f[HZ], f[EX]);
        update_ey(n, f[HZ], f[HX], f[EY]);
        update_ez(n, f[HX], f[HY], f[EZ]);
        ez[n / 2][n / 2][n / 2] += current_at(step);
    }
}

const openmp_version fdtd_openmp = {create, start, run};
