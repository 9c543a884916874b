/* The OpenMP loop that lbm.c compares with, built with all optimisations for this machine. */
#ifndef BENCH_LBM_OPENMP_H
#define BENCH_LBM_OPENMP_H

#include <stdbool.h>
#include <stdint.h>

/* Initialises the array. By first touch, each page goes to the thread that will use it. */
void openmp_rest(int64_t n, double f[9][n][n]);

/* Whether the loop is faster with `omp simd` or without depends on the compiler. */
void openmp_stream_and_collide(bool asks_for_simd, int64_t n, double omega,
                               double f[restrict 9][n][n], double next[restrict 9][n][n]);

#endif
