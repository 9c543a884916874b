#include "lbm_openmp.h"

#include "../../../examples/lbm.h"

void openmp_rest(int64_t n, double f[9][n][n])
{
#pragma omp parallel for
    for (int64_t y = 0; y < n; y++)
        for (int d = 0; d < 9; d++)
            for (int64_t x = 0; x < n; x++)
                f[d][y][x] = weight(d);
}

/* The body of the kernel stream_and_collide. */
static inline __attribute__((always_inline)) void step_cell(int64_t n, double omega,
                                                            double f[restrict 9][n][n],
                                                            double next[restrict 9][n][n],
                                                            int64_t y, int64_t x)
{
    double arrived[9];
    for (int d = 0; d < 9; d++) {
        const int64_t from_x = x - along_x(d), from_y = y - along_y(d);
        const int bounces = (from_x < 0) | (from_x >= n) | (from_y < 0) | (from_y >= n);
        arrived[d] = bounces ? f[8 - d][y][x] : f[d][from_y][from_x];
        arrived[d] += from_y == n ? 6 * weight(d) * along_x(d) * LID : 0;
    }
    const flow u = flow_of(arrived);
    for (int d = 0; d < 9; d++)
        next[d][y][x] = arrived[d] + omega * (equilibrium(d, u) - arrived[d]);
}

void openmp_stream_and_collide(bool asks_for_simd, int64_t n, double omega,
                               double f[restrict 9][n][n], double next[restrict 9][n][n])
{
#pragma omp parallel for
    for (int64_t y = 0; y < n; y++) {
        if (asks_for_simd) { /* NOLINT(bugprone-branch-clone): the pragma differs */
#pragma omp simd
            for (int64_t x = 0; x < n; x++)
                step_cell(n, omega, f, next, y, x);
        } else {
            for (int64_t x = 0; x < n; x++)
                step_cell(n, omega, f, next, y, x);
        }
    }
}
