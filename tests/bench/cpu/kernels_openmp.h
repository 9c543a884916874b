/* The OpenMP loops that kernels.c compares with, built with all optimisations for this machine. */
#ifndef BENCH_KERNELS_OPENMP_H
#define BENCH_KERNELS_OPENMP_H

#include <stdint.h>

enum { SIDE = 4096, COUNT = SIDE * SIDE };

void openmp_triad(double *restrict a, const double *restrict b, const double *restrict c);
double openmp_dot(const double *b, const double *c);
void openmp_stencil(double *restrict a, const double *restrict b, int64_t side);
void openmp_stage(double *x, int64_t count, double a, double b);

/* Initialises the array. By first touch, each page goes to the thread that will use it. */
void openmp_start(double *x, int64_t count);

#endif
