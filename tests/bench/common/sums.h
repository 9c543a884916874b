/* Kernels whose iterations meet in a sum, as a user first writes them. */
#ifndef BENCH_SUMS_H
#define BENCH_SUMS_H

#include "bench.h"
#include "walk.h"

/* clang-format off */
WEFT_KERNEL(transposed_product, (i, j),
            (WEFT_IN(double, a, i, j), WEFT_IN(double, x, i), WEFT_INOUT(double, y, j)),
{
    y[j] += a[i][j] * x[i];
})

WEFT_KERNEL(product, (i, j),
            (WEFT_IN(double, a, i, j), WEFT_IN(double, x, j), WEFT_INOUT(double, y, i)),
{
    y[i] += a[i][j] * x[j];
})

WEFT_KERNEL(count_bins, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(int32_t, h, WEFT_ALL)),
{
    h[bin[i]]++;
})

WEFT_COMMON(static inline double uniform(uint64_t *state) { return NEXT_UNIFORM(*state); })

WEFT_KERNEL(walk, (i), (WEFT_INOUT(double, tally, WEFT_ALL)),
{
    WALK(i, uniform(&state), WEFT_ATOMIC_ADD(tally[cell], weight));
})
/* clang-format on */

/* Small integers, whose sums are exact in any order. */
static inline double entry_at(int64_t k)
{
    return (double)(k % 7);
}

static inline int32_t bin_at(int64_t k)
{
    uint64_t mixed = (uint64_t)k * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (int32_t)(mixed >> 40) % BINS;
}

#endif
