/* A step is eight passes of x = a * x + b over one large array, with a different b in each. */
#ifndef BENCH_CODES_ELEMENTWISE_H
#define BENCH_CODES_ELEMENTWISE_H

#include "code.h"

#define FACTOR 0.75
enum { STAGES = 8 };

typedef struct {
    int64_t count;
    double *x;
} elementwise_peer;

extern const openmp_version elementwise_openmp;

#endif
