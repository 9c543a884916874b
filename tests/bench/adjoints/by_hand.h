/* The adjoint of the example inversion, written by hand as Weft kernels. */
#ifndef BENCH_ADJOINTS_BY_HAND_H
#define BENCH_ADJOINTS_BY_HAND_H

#include "../../../examples/inversion.h"

/* clang-format off */
/* The wave equation is self-adjoint. The echo, which is the pressure's derivative times
 * keep * velocity^2, therefore obeys the forward scheme, and one kernel does a whole step back. */
WEFT_KERNEL(propagate_back, (y, x),
            (WEFT_IN(double, velocity, y, x), WEFT_IN(double, keep, y, x),
             WEFT_IN(double, p, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)),
             WEFT_IN(double, echo, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)), WEFT_INOUT(double, other, y, x),
             WEFT_INOUT(double, image, y, x)),
{
    const double curvature = echo[y - 1][x] + echo[y + 1][x] + echo[y][x - 1] + echo[y][x + 1] - 4 * echo[y][x];
    const double c = velocity[y][x], k = keep[y][x];
    other[y][x] = k * (2 * echo[y][x] - k * other[y][x] + c * c * curvature);
    image[y][x] += echo[y][x] * (p[y - 1][x] + p[y + 1][x] + p[y][x - 1] + p[y][x + 1] - 4 * p[y][x]);
})

WEFT_KERNEL(emit_residual, (x),
            (WEFT_VALUE(int64_t, row), WEFT_VALUE(int64_t, sample), WEFT_IN(double, velocity, row, x),
             WEFT_IN(double, keep, row, x), WEFT_IN(double, traces, sample, x),
             WEFT_IN(double, observed, sample, x), WEFT_INOUT(double, echo, row, x)),
{
    const double c = velocity[row][x];
    echo[row][x] += keep[row][x] * c * c * (traces[sample][x] - observed[sample][x]);
})

WEFT_KERNEL(scale_image, (y, x), (WEFT_IN(double, velocity, y, x), WEFT_INOUT(double, image, y, x)),
{
    image[y][x] *= 2 / velocity[y][x];
})
/* clang-format on */

/* A replay gives the misfit and its gradient, in the same buffers as the derived adjoint. Each step
 * writes a buffer of its own, so that keeping the pressures costs no copy. */
static inline weft_graph *record_adjoint_by_hand(weft_context *ctx, const experiment *e,
                                                 const survey *s)
{
    const weft_box cells = weft_shape(s->n, s->n);
    weft_buffer *const p = allocate(s->steps + 2, sizeof *p);
    for (int64_t k = 0; k < s->steps + 2; k++)
        p[k] = weft_buffer_create(ctx, "pressure", WEFT_TYPE(double), cells);
    const weft_buffer echo[] = {weft_buffer_create(ctx, "even echo", WEFT_TYPE(double), cells),
                                weft_buffer_create(ctx, "odd echo", WEFT_TYPE(double), cells)};
    const weft_buffer velocity = e->misfit.field.value, image = e->misfit.field.derivative;
    weft_queue *const q = e->misfit.queue;
    const double zero = 0;

    weft_record_begin(q);
    weft_fill(q, image, &zero);
    for (int64_t shot = 0; shot < s->shots; shot++) {
        for (int64_t step = 0; step < s->steps; step++)
            advance(e, s, shot, step, p[step], p[step + 1], p[step + 2]);
        weft_fill(q, echo[0], &zero);
        weft_fill(q, echo[1], &zero);
        for (int64_t step = s->steps - 1; step >= 0; step--) {
            emit_residual(q, weft_span(s->sponge, s->n - s->sponge), s->receiver_row,
                          shot * s->steps + step, velocity, e->keep, e->traces, e->observed,
                          echo[step % 2]);
            propagate_back(q, weft_span(1, s->n - 1, 1, s->n - 1), velocity, e->keep, p[step + 1],
                           echo[step % 2], echo[1 - step % 2], image);
        }
    }
    scale_image(q, cells, velocity, image);
    compare_traces(q, weft_buffer_shape(e->traces), e->traces, e->observed, e->misfit.cost.value);
    free(p);
    return weft_record_end(q);
}

#endif
