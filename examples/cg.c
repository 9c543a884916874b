/* Conjugate gradients on a sparse matrix. cg_solver.c records ten iterations as a graph, and the
 * host checks the residual only between replays. */
#include "cg.h"

#include "common.h"

static const char usage[] = "Usage: cg [N]\nSolves Poisson's equation on an N x N grid (256).\n";

#define TOLERANCE 1e-10

/* clang-format off */
WEFT_KERNEL(compare, (i), (WEFT_IN(double, x, i), WEFT_MAX(double, error)),
{
    const double own = fabs(x[i] - CG_SOLUTION(i));
    if (!(own <= *error) && !isnan(*error))
        *error = own;
})
/* clang-format on */

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 1, usage);
    const int64_t side = number(argc, argv, 1, 256, 1, 16384);
    const int64_t n = side * side;
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const cg_solver solver = cg_create(ctx, q, (int32_t)side);
    cg_start(&solver, q);
    const double goal = TOLERANCE * TOLERANCE * value_of(solver.r_r);

    int64_t step = 0;
    for (; step < n + CG_STEPS_PER_CHECK && value_of(solver.r_r) > goal; step += CG_STEPS_PER_CHECK)
        weft_replay(q, solver.steps);

    const weft_buffer error = weft_buffer_create(ctx, "error", WEFT_TYPE(double), weft_shape(1));
    compare(q, weft_shape(n), solver.x, error);
    const double largest = value_of(error);
    if (!isnan(largest))
        printf("%" PRId64 " unknowns, %" PRId64 " iterations on %s; the largest error is %.1e\n", n,
               step, weft_queue_device(q), largest);
    return finish(ctx, largest < 1e-5);
}
