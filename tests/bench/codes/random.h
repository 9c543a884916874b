/* Random numbers that are the same in a kernel and in an OpenMP loop. */
#ifndef BENCH_CODES_RANDOM_H
#define BENCH_CODES_RANDOM_H

#include <weft.h>

/* clang-format off */
WEFT_COMMON(
    static inline uint64_t scramble(uint64_t x)
    {
        x = (x + 1) * 0x9e3779b97f4a7c15U;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
        return x ^ x >> 27;
    }

    /* The result lies strictly between 0 and 1, so it has a logarithm. */
    static inline double fraction_of(uint64_t bits) { return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52; }

    static inline uint64_t next_seed(uint64_t seed) { return seed * 6364136223846793005U + 1442695040888963407U; }

    /* Gives each point of a grid its own number between -0.5 and 0.5. */
    static inline double noise(int64_t i, int64_t j, int64_t k)
    {
        return fraction_of(scramble((uint64_t)((i * 4096 + j) * 4096 + k))) - 0.5;
    }
)
/* clang-format on */

#endif
