#include "sums_openmp.h"

#include "../common/walk.h"

void openmp_transposed_product(const double *restrict a, const double *restrict x,
                               double *restrict y, int64_t rows, int64_t columns)
{
#pragma omp parallel for reduction(+ : y[:columns])
    for (int64_t i = 0; i < rows; i++) {
#pragma omp simd
        for (int64_t j = 0; j < columns; j++)
            y[j] += a[i * columns + j] * x[i];
    }
}

void openmp_product(const double *restrict a, const double *restrict x, double *restrict y,
                    int64_t rows, int64_t columns)
{
#pragma omp parallel for
    for (int64_t i = 0; i < rows; i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < columns; j++)
            sum += a[i * columns + j] * x[j];
        y[i] += sum;
    }
}

void openmp_count_bins(const int32_t *restrict bin, int32_t *restrict h, int64_t count)
{
#pragma omp parallel for reduction(+ : h[:BINS])
    for (int64_t i = 0; i < count; i++)
        h[bin[i]]++;
}

void openmp_walk(double *tally, int64_t particles)
{
#pragma omp parallel for reduction(+ : tally[:BINS])
    for (int64_t i = 0; i < particles; i++) {
        WALK(i, NEXT_UNIFORM(state), tally[cell] += weight);
    }
}
