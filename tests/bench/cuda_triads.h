/* Triad, a = b + scale * c, written by hand in several ways. The count of elements is a multiple of
 * what any block covers, so no kernel needs a bounds check. */
#ifndef BENCH_CUDA_TRIADS_H
#define BENCH_CUDA_TRIADS_H

#include <stdint.h>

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
    const char *name;
    void (*kernel)(double *, const double *, const double *, double);
    int elements_per_thread;
};

static const triad_form triad_forms[] = {
    {"one double a thread", scalar_triad<1>, 1},   {"two doubles a thread", scalar_triad<2>, 2},
    {"four doubles a thread", scalar_triad<4>, 4}, {"one double2 a thread", paired_triad<1>, 2},
    {"two double2 a thread", paired_triad<2>, 4},
};

static const int triad_block_sizes[] = {128, 256, 512, 1024};

#endif
