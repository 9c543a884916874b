/* Acoustic waves in a cube of layered rock, of eighth order in space. Each step overwrites the
 * older of two fields, adds a point source to it, and stores a line of receivers in a row of the
 * trace. */
#ifndef BENCH_CODES_WAVES_H
#define BENCH_CODES_WAVES_H

#include <math.h>

#include "code.h"
#include "random.h"

#define RADIUS 4

/* clang-format off */
WEFT_COMMON(
    static const float weights[RADIUS + 1] = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};

    /* Velocities count cells for each step. */
    static inline float velocity_at(int64_t i, int64_t j) { return 0.2F + 0.04F * (float)((i + j / 4) / 16 % 5); }

    /* With a field of zeros, the wave's front would be made of subnormal numbers, which some
     * processors handle slowly. The noise also lets the check see an error anywhere in the cube. */
    static inline float tremor(int64_t i, int64_t j, int64_t k) { return (float)noise(i, j, k) / 16; }
)
/* clang-format on */

enum { SOURCE_DEPTH = 12, RECEIVER_DEPTH = 8, TRACE_ROWS = 256 };

/* This is the Ricker wavelet. */
static inline float amplitude_at(int step)
{
    const float phase = 0.25F * (float)(step - 10);
    return (1 - 2 * phase * phase) * expf(-phase * phase);
}

typedef struct {
    int64_t n;
    void *u[2], *velocity, *trace;
} waves_peer;

extern const openmp_version waves_openmp;

#endif
