/* V-cycles for Poisson's equation in the unit cube, with zero on its faces. A level of n intervals
 * has n + 1 points along each side, and the coarsest has one unknown. A step is one cycle. */
#ifndef BENCH_CODES_MULTIGRID_H
#define BENCH_CODES_MULTIGRID_H

#include "code.h"
#include "random.h"

enum { MOST_LEVELS = 10, COARSEST = 2, SWEEPS = 2 };

/* After this many cycles the solve starts again, since the residual would soon be only rounding. */
enum { CYCLES_PER_SOLVE = 6 };

typedef struct {
    int64_t n;
    void *u, *f, *r;
} peer_level;

typedef struct {
    peer_level levels[MOST_LEVELS];
    double norm; /* the sum of the residual's squares */
} multigrid_peer;

extern const openmp_version multigrid_openmp;

#endif
