/* The conjugate gradients of the example cg, on the five-point matrix of a square grid in CSR form.
 * A step is one iteration. */
#ifndef BENCH_CODES_CG_H
#define BENCH_CODES_CG_H

#include "../../../examples/cg.h"
#include "code.h"

typedef struct {
    int64_t rows;
    int32_t *starts, *columns;
    double *entries, *b, *x, *r, *p, *ap;
    double r_r;
} cg_peer;

extern const openmp_version cg_openmp;

#endif
