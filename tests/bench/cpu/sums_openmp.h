/* The OpenMP loops that sums.c compares with, built with all optimisations for this machine. */
#ifndef BENCH_SUMS_OPENMP_H
#define BENCH_SUMS_OPENMP_H

#include <stdint.h>

void openmp_transposed_product(const double *restrict a, const double *restrict x,
                               double *restrict y, int64_t rows, int64_t columns);
void openmp_product(const double *restrict a, const double *restrict x, double *restrict y,
                    int64_t rows, int64_t columns);
void openmp_count_bins(const int32_t *restrict bin, int32_t *restrict h, int64_t count);
void openmp_walk(double *tally, int64_t particles);

#endif
