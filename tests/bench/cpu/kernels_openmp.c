#include "kernels_openmp.h"

void openmp_triad(double *restrict a, const double *restrict b, const double *restrict c)
{
#pragma omp parallel for simd
    for (int64_t k = 0; k < COUNT; k++)
        a[k] = b[k] + 3 * c[k];
}

double openmp_dot(const double *b, const double *c)
{
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int64_t k = 0; k < COUNT; k++)
        sum += b[k] * c[k];
    return sum;
}

/* Compilers vectorise this better than one collapsed loop. */
void openmp_stencil(double *restrict a, const double *restrict b, int64_t side)
{
#pragma omp parallel for
    for (int64_t i = 1; i < side - 1; i++) {
#pragma omp simd
        for (int64_t k = i * side + 1; k < (i + 1) * side - 1; k++)
            a[k] = 0.25 * (b[k - side] + b[k + side] + b[k - 1] + b[k + 1]);
    }
}

void openmp_stage(double *x, int64_t count, double a, double b)
{
#pragma omp parallel for simd
    for (int64_t k = 0; k < count; k++)
        x[k] = a * x[k] + b;
}

void openmp_start(double *x, int64_t count)
{
#pragma omp parallel for simd
    for (int64_t k = 0; k < count; k++)
        x[k] = (double)(k % 1021);
}
