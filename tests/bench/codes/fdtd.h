/* Maxwell's equations on Yee's grid, in a metal box of n cells along each side, with a dipole at
 * its centre. The electric field along the walls is never updated, so each component has its own
 * range. */
#ifndef BENCH_CODES_FDTD_H
#define BENCH_CODES_FDTD_H

#include <math.h>

#include "code.h"
#include "random.h"

#define COURANT 0.5

enum { EX, EY, EZ, HX, HY, HZ, COMPONENTS };

static inline double current_at(int step)
{
    return sin(0.3 * (step + 1));
}

typedef struct {
    int64_t n;
    void *field[COMPONENTS];
} fdtd_peer;

extern const openmp_version fdtd_openmp;

#endif
