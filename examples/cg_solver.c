/* The solver. The scalars of an iteration are buffers of one element. So they stay on the device,
 * and the iterations can be recorded. */
#include "cg.h"

enum { MAX_ENTRIES_PER_ROW = 5 };

/* clang-format off */
WEFT_KERNEL(multiply, (i),
            (WEFT_IN(int32_t, starts, WEFT_SPAN(i, i + 2)), WEFT_IN(int32_t, columns, WEFT_ALL),
             WEFT_IN(double, entries, WEFT_ALL), WEFT_IN(double, p, WEFT_ALL),
             WEFT_OUT(double, ap, i), WEFT_SUM(double, p_ap)),
{
    double sum = 0;
    for (int32_t k = starts[i]; k < starts[i + 1]; k++)
        sum += entries[k] * p[columns[k]];
    ap[i] = sum;
    *p_ap += p[i] * sum;
})

WEFT_KERNEL(descend, (i),
            (WEFT_IN(double, r_r, 0), WEFT_IN(double, p_ap, 0), WEFT_IN(double, p, i),
             WEFT_IN(double, ap, i), WEFT_INOUT(double, x, i), WEFT_INOUT(double, r, i),
             WEFT_SUM(double, next_r_r)),
{
    const double alpha = p_ap[0] > 0 ? r_r[0] / p_ap[0] : 0;
    x[i] += alpha * p[i];
    r[i] -= alpha * ap[i];
    *next_r_r += r[i] * r[i];
})

WEFT_KERNEL(update_direction, (i),
            (WEFT_IN(double, r_r, 0), WEFT_IN(double, next_r_r, 0), WEFT_IN(double, r, i),
             WEFT_INOUT(double, p, i)),
{
    p[i] = r[i] + (r_r[0] > 0 ? next_r_r[0] / r_r[0] : 0) * p[i];
})

WEFT_KERNEL(square, (i), (WEFT_IN(double, r, i), WEFT_SUM(double, r_r)), { *r_r += r[i] * r[i]; })

WEFT_KERNEL(make_solution, (i), (WEFT_OUT(double, x, i)), { x[i] = CG_SOLUTION(i); })
/* clang-format on */

static int write_laplacian(const weft_frame *frame)
{
    const int32_t side = *(const int32_t *)frame->args;
    int32_t *const starts = frame->view[0].ptr;
    int32_t *const columns = frame->view[1].ptr;
    double *const entries = frame->view[2].ptr;
    int32_t count = starts[0] = 0;
    for (int32_t row = 0; row < side * side; starts[++row] = count) {
        const int32_t x = row % side;
        const int32_t neighbours[MAX_ENTRIES_PER_ROW] = {row - side, x > 0 ? row - 1 : -1, row,
                                                         x < side - 1 ? row + 1 : -1, row + side};
        for (int k = 0; k < MAX_ENTRIES_PER_ROW; k++) {
            if (neighbours[k] < 0 || neighbours[k] >= side * side)
                continue;
            columns[count] = neighbours[k];
            entries[count++] = neighbours[k] == row ? 4 : -1;
        }
    }
    return 0;
}

static weft_buffer doubles(weft_context *ctx, const char *name, int64_t count)
{
    return weft_buffer_create(ctx, name, WEFT_TYPE(double), weft_shape(count));
}

static cg_matrix laplacian(weft_context *ctx, weft_queue *q, int32_t side)
{
    static const weft_task write = {.name = "write_laplacian", .cpu = write_laplacian};
    const int64_t rows = (int64_t)side * side;
    const int64_t count = MAX_ENTRIES_PER_ROW * rows - 4 * (int64_t)side;
    const cg_matrix a = {
        weft_buffer_create(ctx, "starts", WEFT_TYPE(int32_t), weft_shape(rows + 1)),
        weft_buffer_create(ctx, "columns", WEFT_TYPE(int32_t), weft_shape(count)),
        doubles(ctx, "entries", count)};
    weft_submit(q, &write, &side, sizeof side, weft_write(a.starts), weft_write(a.columns),
                weft_write(a.entries));
    return a;
}

cg_solver cg_create(weft_context *ctx, weft_queue *q, int32_t side)
{
    const int64_t n = (int64_t)side * side;
    const weft_box all = weft_shape(n);
    cg_solver s = {laplacian(ctx, q, side),
                   doubles(ctx, "b", n),
                   doubles(ctx, "x", n),
                   doubles(ctx, "r", n),
                   doubles(ctx, "p", n),
                   doubles(ctx, "r.r", 1),
                   NULL};
    make_solution(q, all, s.p);
    multiply(q, all, s.a.starts, s.a.columns, s.a.entries, s.p, s.b, s.r_r);

    weft_record_begin(q);
    const weft_buffer ap = doubles(ctx, "ap", n), p_ap = doubles(ctx, "p.ap", 1);
    const weft_buffer r_r[] = {s.r_r, doubles(ctx, "r.r, odd", 1)};
    for (int step = 0; step < CG_STEPS_PER_CHECK; step++) {
        multiply(q, all, s.a.starts, s.a.columns, s.a.entries, s.p, ap, p_ap);
        descend(q, all, r_r[step % 2], p_ap, s.p, ap, s.x, s.r, r_r[1 - step % 2]);
        update_direction(q, all, r_r[step % 2], r_r[1 - step % 2], s.r, s.p);
    }
    weft_buffer_release(ap);
    weft_buffer_release(p_ap);
    weft_buffer_release(r_r[1]);
    s.steps = weft_record_end(q);
    return s;
}

/* x starts as zeros, so the first residual is the right-hand side. */
void cg_start(const cg_solver *solver, weft_queue *q)
{
    weft_fill(q, solver->x, &(double){0});
    weft_copy(q, solver->r, solver->b);
    weft_copy(q, solver->p, solver->b);
    square(q, weft_buffer_shape(solver->r), solver->r, solver->r_r);
}
