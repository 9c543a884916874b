/* Conjugate gradients for Poisson's equation on a square grid, whose solution is known. */
#ifndef EXAMPLES_CG_H
#define EXAMPLES_CG_H

#include <math.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CG_SOLUTION(i) (1 + sin(0.001 * (double)(i)))

/* Even, so that the two buffers of r.r end where they began. */
enum { CG_STEPS_BETWEEN_LOOKS = 10 };

/* Compressed sparse rows. */
typedef struct {
    weft_buffer starts, columns, entries;
} cg_matrix;

typedef struct {
    cg_matrix a;
    weft_buffer b, x, r, p, r_r;
    weft_graph *steps; /* CG_STEPS_BETWEEN_LOOKS of them */
} cg_solver;

/* Failures show at the next wait. */
cg_solver cg_create(weft_context *ctx, weft_queue *q, int32_t side);
void cg_start(const cg_solver *solver, weft_queue *q);

#ifdef __cplusplus
}
#endif

#endif
