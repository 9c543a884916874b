/* A Monte Carlo walk through a slab, which tallies a weight in each cell where it collides. The
 * weights are powers of two, so the tallies are exact in any order. */
#ifndef BENCH_WALK_H
#define BENCH_WALK_H

#include <stdint.h>

#define BINS 64

#define NEXT_UNIFORM(state)                                                                        \
    ((double)(((state) = (state)*6364136223846793005U + 1442695040888963407U) >> 11) * 0x1p-53)

/* `draw` gives the next number from `state`, and `score` adds `weight` to the tally of `cell`. */
#define WALK(particle, draw, score)                                                                \
    uint64_t state = (uint64_t)(particle)*0x9e3779b97f4a7c15U;                                     \
    double place = 0.5 * BINS;                                                                     \
    double weight = 2;                                                                             \
    for (int collision = 0; collision < 12; collision++) {                                         \
        weight /= 2;                                                                               \
        place += 16 * ((draw)-0.5);                                                                \
        if (place < 0 || place >= BINS)                                                            \
            break;                                                                                 \
        const int cell = (int)place;                                                               \
        score;                                                                                     \
    }

#endif
