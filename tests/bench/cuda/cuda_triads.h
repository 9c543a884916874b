/* Triad, a = b + scale * c, written by hand in several ways. The count of elements is a multiple of
 * what any block covers, so no kernel needs a bounds check. */
#ifndef BENCH_CUDA_TRIADS_H
#define BENCH_CUDA_TRIADS_H

#include "compare.h"

static __device__ int64_t first_index(int per_thread)
{
    return int64_t{blockIdx.x} * blockDim.x * per_thread + threadIdx.x;
}

template <int per_thread>
static __global__ void scalar_triad(double *__restrict__ a, const double *__restrict__ b,
                                    const double *__restrict__ c, double scale)
{
    const int64_t first = first_index(per_thread);
#pragma unroll
    for (int k = 0; k < per_thread; k++) {
        const int64_t i = first + k * blockDim.x;
        a[i] = b[i] + scale * c[i];
    }
}

template <int per_thread>
static __global__ void paired_triad(double *__restrict__ a, const double *__restrict__ b,
                                    const double *__restrict__ c, double scale)
{
    const int64_t first = first_index(per_thread);
#pragma unroll
    for (int k = 0; k < per_thread; k++) {
        const int64_t i = first + k * blockDim.x;
        const double2 x = reinterpret_cast<const double2 *>(b)[i];
        const double2 y = reinterpret_cast<const double2 *>(c)[i];
        reinterpret_cast<double2 *>(a)[i] = make_double2(x.x + scale * y.x, x.y + scale * y.y);
    }
}

struct triad_form {
    void (*kernel)(double *, const double *, const double *, double);
    int elements_per_thread;
};

static const triad_form triad_forms[] = {{scalar_triad<1>, 1},
                                         {scalar_triad<2>, 2},
                                         {scalar_triad<4>, 4},
                                         {paired_triad<1>, 2},
                                         {paired_triad<2>, 4}};

static const int triad_block_sizes[] = {128, 256, 512, 1024};

/* The values are small integers, so the results are exact however they are rounded. */
static __global__ void start_triad(double *a, double *b, double *c)
{
    const int64_t i = first_index(1);
    a[i] = 0;
    b[i] = i % 1021;
    c[i] = i % 13 + 1;
}

static __global__ void flag_wrong_triad(const double *a, int32_t *wrong)
{
    const int64_t i = first_index(1);
    if (a[i] != i % 1021 + 3 * (i % 13 + 1))
        *wrong = 1;
}

/* Returns the GB/s of the best variant and block size. */
static double best_triad(int rounds)
{
    constexpr int64_t COUNT = 1 << 27;
    constexpr int REPEATS = 10;
    double *a, *b, *c, best = INFINITY;
    int32_t *wrong;
    for (double **array : {&a, &b, &c})
        succeed(cudaMalloc(array, COUNT * sizeof(double)));
    succeed(cudaMallocHost(&wrong, sizeof *wrong));
    *wrong = 0;
    for (const triad_form form : triad_forms) {
        for (const int block : triad_block_sizes) {
            const auto launches = [&] {
                for (int k = 0; k < REPEATS; k++)
                    form.kernel<<<COUNT / block / form.elements_per_thread, block>>>(a, b, c, 3);
                succeed(cudaDeviceSynchronize());
            };
            start_triad<<<COUNT / 256, 256>>>(a, b, c);
            best = std::min(best, race(rounds, {launches})[0] / REPEATS);
            flag_wrong_triad<<<COUNT / 256, 256>>>(a, wrong);
        }
    }
    succeed(cudaDeviceSynchronize());
    require(!*wrong, "a hand-written triad is wrong");
    for (double *array : {a, b, c})
        succeed(cudaFree(array));
    succeed(cudaFreeHost(wrong));
    return 3e-9 * sizeof(double) * COUNT / best;
}

#endif
