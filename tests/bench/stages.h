/* The kernels of the benchmarks of splitting. They work on integers, so results are exact. */
#ifndef BENCH_STAGES_H
#define BENCH_STAGES_H

#include <weft.h>

/* Macros, so that hand-written CUDA can share them. */
#define STIR(value) (((value) ^ (value) >> 15) * 2246822519U + 1)
#define SEED_AT(index) ((uint32_t)(index)*2654435761U)

/* clang-format off */
WEFT_KERNEL(stir, (i),
            (WEFT_OUT(uint32_t, to, i), WEFT_IN(uint32_t, from, i), WEFT_VALUE(int32_t, rounds)),
{
    uint32_t value = from[i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
})

WEFT_KERNEL(stir_neighbours, (i),
            (WEFT_OUT(uint32_t, to, i), WEFT_IN(uint32_t, from, WEFT_NEAR(i, 1)),
             WEFT_VALUE(int32_t, rounds)),
{
    uint32_t value = from[i > 0 ? i - 1 : i] + from[i + 1 < WEFT_EXTENT(from, 0) ? i + 1 : i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
})

WEFT_KERNEL(spread, (i, j),
            (WEFT_OUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    const int64_t last = WEFT_EXTENT(from, 0) - 1;
    to[i][j] = from[i > 0 ? i - 1 : i][j] + 3 * from[i < last ? i + 1 : i][j] +
               5 * from[i][j > 0 ? j - 1 : j] + 7 * from[i][j < last ? j + 1 : j];
})
/* clang-format on */

static inline void seed(uint32_t *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        values[k] = SEED_AT(k);
}

static inline uint32_t stirred(uint32_t value, int32_t rounds)
{
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    return value;
}

/* After stir, stir_neighbours and stir, on seeded values. */
static inline uint32_t stirred_thrice(int64_t i, int64_t count, int32_t rounds)
{
    const uint32_t sum = stirred(SEED_AT(i > 0 ? i - 1 : i), rounds) +
                         stirred(SEED_AT(i + 1 < count ? i + 1 : i), rounds);
    return stirred(sum, 2 * rounds);
}

/* After a few steps of spread on a seeded square. */
static inline uint32_t spread_at(int64_t i, int64_t j, int64_t side, int32_t steps)
{
    if (!steps)
        return SEED_AT(i * side + j);
    return spread_at(i > 0 ? i - 1 : i, j, side, steps - 1) +
           3 * spread_at(i < side - 1 ? i + 1 : i, j, side, steps - 1) +
           5 * spread_at(i, j > 0 ? j - 1 : j, side, steps - 1) +
           7 * spread_at(i, j < side - 1 ? j + 1 : j, side, steps - 1);
}

#endif
