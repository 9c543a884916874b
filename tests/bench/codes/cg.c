#include "cg.h"

/* The example's kernels are static, and the example itself only runs them from a recording. */
#include "../../../examples/cg_solver.c" /* NOLINT(bugprone-suspicious-include) */
#include "agree.h"
#include "memory.h"

typedef struct {
    int64_t rows;
    cg_solver solver;
    weft_buffer ap, p_ap, r_r[2];
} iteration;

static void *create(weft_context *ctx, weft_queue *q, int64_t side)
{
    iteration *const it = allocate(sizeof *it);
    it->rows = side * side;
    it->solver = cg_create(ctx, q, (int32_t)side);
    it->ap = doubles(ctx, "ap", it->rows);
    it->p_ap = doubles(ctx, "p.ap", 1);
    it->r_r[0] = it->solver.r_r;
    it->r_r[1] = doubles(ctx, "r.r, odd", 1);
    return it;
}

static void start(void *state, weft_queue *q)
{
    const iteration *const it = state;
    cg_start(&it->solver, q);
}

static void run(void *state, weft_queue *q, int steps)
{
    const iteration *const it = state;
    const cg_solver *const s = &it->solver;
    const weft_box all = weft_shape(it->rows);
    for (int step = 0; step < steps; step++) {
        const weft_buffer r_r = it->r_r[step % 2], next_r_r = it->r_r[1 - step % 2];
        multiply(q, all, s->a.starts, s->a.columns, s->a.entries, s->p, it->ap, it->p_ap);
        descend(q, all, r_r, it->p_ap, s->p, it->ap, s->x, s->r, next_r_r);
        update_direction(q, all, r_r, next_r_r, s->r, s->p);
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const iteration *const it = state;
    const cg_peer *const peer = state_of_peer;
    require_close_doubles("cg's solution", it->solver.x, peer->x, it->rows, 1e-9);
    require_close_doubles("cg's norm", it->r_r[0], &peer->r_r, 1, 1e-9);
}

const code cg_code = {
    .create = create, .start = start, .run = run, .period = 2, .peer = &cg_openmp, .check = check};
