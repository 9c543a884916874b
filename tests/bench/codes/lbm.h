/* The lid-driven cavity of the example lbm, in a time loop that swaps two arrays. */
#ifndef BENCH_CODES_LBM_H
#define BENCH_CODES_LBM_H

#include "../../../examples/lbm.h"
#include "code.h"
#include "random.h"

/* clang-format off */
WEFT_COMMON(
    /* A fluid at rest would only change near the lid, so the check would miss errors elsewhere. */
    static inline double stirred(int64_t d, int64_t y, int64_t x) { return weight((int)d) * (1 + noise(d, y, x) / 64); }
)
/* clang-format on */

typedef struct {
    int64_t n;
    void *f[2];
    bool asks_for_simd;
} lbm_peer;

extern const openmp_version lbm_openmp;

#endif
