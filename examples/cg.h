/* Conjugate gradients for Poisson's equation on a square grid, whose solution is known. */
#ifndef EXAMPLES_CG_H
#define EXAMPLES_CG_H

#include <math.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CG_SOLUTION(i) (1 + sin(0.001 * (double)(i)))

/* The iterations between two checks of the residual. The number is even, so that the two
 * alternating buffers of r.r end in the roles that they began with. */
enum { CG_STEPS_PER_CHECK = 10 };

/* A matrix in compressed sparse row (CSR) format. */
typedef struct {
    weft_buffer starts, columns, entries;
} cg_matrix;

typedef struct {
    cg_matrix a;
    weft_buffer b, x, r, p, r_r;
    weft_graph *steps; /* the recorded iterations */
} cg_solver;

/* These only submit work, so the next wait reports any failure. */
cg_solver cg_create(weft_context *ctx, weft_queue *q, int32_t side);
void cg_start(const cg_solver *solver, weft_queue *q);

#ifdef __cplusplus
}
#endif

#endif
