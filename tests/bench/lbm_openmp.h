/* The peer of lbm.c, built with all the optimisation that the machine allows. */
#ifndef BENCH_LBM_OPENMP_H
#define BENCH_LBM_OPENMP_H

#include <stdbool.h>
#include <stdint.h>

/* Gives first values, and each page to the thread that will use it. */
void openmp_rest(int64_t n, double f[9][n][n]);

/* Which is faster, with `omp simd` or without, depends on the compiler. */
void openmp_stream_and_collide(bool asks_for_simd, int64_t n, double omega,
                               double f[restrict 9][n][n], double next[restrict 9][n][n]);

#endif
