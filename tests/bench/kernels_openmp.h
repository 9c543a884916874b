/* The peer of kernels.c, built with all the optimisation that the machine allows. */
#ifndef BENCH_KERNELS_OPENMP_H
#define BENCH_KERNELS_OPENMP_H

#include <stdint.h>

enum { SIDE = 4096, COUNT = SIDE * SIDE };

void openmp_triad(double *restrict a, const double *restrict b, const double *restrict c);
double openmp_dot(const double *b, const double *c);
void openmp_stencil(double *restrict a, const double *restrict b, int64_t side);
void openmp_stage(double *x, int64_t count, double a, double b);

/* Gives first values, and each page to the thread that will use it. */
void openmp_start(double *x, int64_t count);

#endif
