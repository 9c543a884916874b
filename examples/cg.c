/* Conjugate gradients on a sparse matrix. The scalars of an iteration are buffers of one element,
 * so they stay on the device, and the host looks at the residual only now and then. */
#include "common.h"

static const char usage[] = "Usage: cg [N]\nSolves Poisson's equation on an N x N grid (256).\n";

enum { STEPS_BETWEEN_LOOKS = 10, MOST_ENTRIES = 5 };
#define TOLERANCE 1e-10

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

WEFT_KERNEL(turn, (i), (WEFT_IN(double, r_r, 0), WEFT_IN(double, next_r_r, 0), WEFT_IN(double, r, i),
                        WEFT_INOUT(double, p, i)),
{
    p[i] = r[i] + (r_r[0] > 0 ? next_r_r[0] / r_r[0] : 0) * p[i];
})

WEFT_KERNEL(square, (i), (WEFT_IN(double, r, i), WEFT_SUM(double, r_r)), { *r_r += r[i] * r[i]; })

#define SOLUTION(i) (1 + sin(0.001 * (double)(i)))

WEFT_KERNEL(make_solution, (i), (WEFT_OUT(double, x, i)), { x[i] = SOLUTION(i); })

WEFT_KERNEL(compare, (i), (WEFT_IN(double, x, i), WEFT_MAX(double, error)),
{
    const double own = fabs(x[i] - SOLUTION(i));
    if (!(own <= *error) && !isnan(*error))
        *error = own;
})
/* clang-format on */

/* Compressed sparse rows. */
typedef struct {
    weft_buffer starts, columns, entries;
} matrix;

static int write_laplacian(const weft_frame *frame)
{
    const int32_t side = *(const int32_t *)frame->args;
    int32_t *const starts = frame->view[0].ptr;
    int32_t *const columns = frame->view[1].ptr;
    double *const entries = frame->view[2].ptr;
    int32_t count = starts[0] = 0;
    for (int32_t row = 0; row < side * side; starts[++row] = count) {
        const int32_t x = row % side;
        const int32_t near[MOST_ENTRIES] = {row - side, x > 0 ? row - 1 : -1, row,
                                            x < side - 1 ? row + 1 : -1, row + side};
        for (int k = 0; k < MOST_ENTRIES; k++) {
            if (near[k] < 0 || near[k] >= side * side)
                continue;
            columns[count] = near[k];
            entries[count++] = near[k] == row ? 4 : -1;
        }
    }
    return 0;
}

static weft_buffer doubles(weft_context *ctx, const char *name, int64_t count)
{
    return weft_buffer_create(ctx, name, WEFT_TYPE(double), weft_shape(count));
}

static matrix laplacian(weft_context *ctx, weft_queue *q, int32_t side)
{
    static const weft_task write = {.name = "write_laplacian", .cpu = write_laplacian};
    const int64_t rows = (int64_t)side * side;
    const int64_t count = MOST_ENTRIES * rows - 4 * (int64_t)side;
    const matrix a = {weft_buffer_create(ctx, "starts", WEFT_TYPE(int32_t), weft_shape(rows + 1)),
                      weft_buffer_create(ctx, "columns", WEFT_TYPE(int32_t), weft_shape(count)),
                      doubles(ctx, "entries", count)};
    weft_submit(q, &write, &side, sizeof side, weft_write(a.starts), weft_write(a.columns),
                weft_write(a.entries));
    return a;
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 1, usage);
    const int64_t side = number(argc, argv, 1, 256, 1, 16384);
    const int64_t n = side * side;
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box all = weft_shape(n);
    const matrix a = laplacian(ctx, q, (int32_t)side);
    const weft_buffer x = doubles(ctx, "x", n), r = doubles(ctx, "r", n);
    const weft_buffer p = doubles(ctx, "p", n), ap = doubles(ctx, "ap", n);
    const weft_buffer p_ap = doubles(ctx, "p.ap", 1), error = doubles(ctx, "error", 1);
    const weft_buffer r_r[] = {doubles(ctx, "r.r, even", 1), doubles(ctx, "r.r, odd", 1)};

    /* x starts as zeros, so the first residual is the right-hand side. */
    make_solution(q, all, p);
    multiply(q, all, a.starts, a.columns, a.entries, p, r, p_ap);
    weft_copy(q, p, r);
    square(q, all, r, r_r[0]);
    const double goal = TOLERANCE * TOLERANCE * value_of(r_r[0]);

    int64_t step = 0;
    for (; step < n + STEPS_BETWEEN_LOOKS &&
           (step % STEPS_BETWEEN_LOOKS || value_of(r_r[step % 2]) > goal);
         step++) {
        multiply(q, all, a.starts, a.columns, a.entries, p, ap, p_ap);
        descend(q, all, r_r[step % 2], p_ap, p, ap, x, r, r_r[1 - step % 2]);
        turn(q, all, r_r[step % 2], r_r[1 - step % 2], r, p);
    }
    compare(q, all, x, error);
    const double largest = value_of(error);
    if (!isnan(largest))
        printf("%" PRId64 " unknowns, %" PRId64 " iterations on %s; the largest error is %.1e\n", n,
               step, weft_queue_device(q), largest);
    return finish(ctx, largest < 1e-5);
}
