/* The simulation of the example inversion, which the benchmarks also measure: acoustic waves in a
 * square of n x n cells. Lengths are in cells, and times are in steps. */
#ifndef EXAMPLES_INVERSION_H
#define EXAMPLES_INVERSION_H

#include "objective.h"

/* The scheme is stable for velocities up to the root of 1/2. */
#define BACKGROUND 0.5

enum { MOST_SHOTS = 8 };

/* clang-format off */
/* The waves fade in a border of this width, so that little comes back from the edges. */
WEFT_KERNEL(lay_sponge, (y, x), (WEFT_VALUE(double, width), WEFT_OUT(double, keep, y, x)),
{
    const double middle = (double)(WEFT_EXTENT(keep, 0) - 1) / 2;
    const double from_edge = middle - fmax(fabs((double)y - middle), fabs((double)x - middle));
    const double depth = fmax(1 - from_edge / width, 0);
    keep[y][x] = exp(-3 / width * depth * depth);
})

WEFT_KERNEL(propagate, (y, x),
            (WEFT_IN(double, velocity, y, x), WEFT_IN(double, keep, y, x), WEFT_IN(double, before, y, x),
             WEFT_IN(double, now, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)), WEFT_OUT(double, next, y, x)),
{
    const double curvature = now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1] - 4 * now[y][x];
    const double c = velocity[y][x], k = keep[y][x];
    next[y][x] = k * (2 * now[y][x] - k * before[y][x] + c * c * curvature);
})

WEFT_KERNEL(emit, (y, x), (WEFT_VALUE(double, push), WEFT_INOUT(double, pressure, y, x)),
{
    pressure[y][x] += push;
})

WEFT_KERNEL(receive, (x),
            (WEFT_VALUE(int64_t, row), WEFT_VALUE(int64_t, sample), WEFT_IN(double, pressure, row, x),
             WEFT_OUT(double, traces, sample, x)),
{
    traces[sample][x] = pressure[row][x];
})

WEFT_KERNEL(compare_traces, (sample, x),
            (WEFT_IN(double, traces, sample, x), WEFT_IN(double, observed, sample, x), WEFT_SUM(double, misfit)),
{
    const double residual = traces[sample][x] - observed[sample][x];
    *misfit += residual * residual / 2;
})
/* clang-format on */

/* The source fires once from each of its places. Every cell of one row is a receiver, except in the
 * sponge. */
typedef struct {
    int64_t n, sponge, receiver_row, steps, shots;
    double period;
    struct {
        int64_t y, x;
    } sources[MOST_SHOTS];
} survey;

/* The field is the velocity of sound, and the cost is the misfit between `traces` and `observed`.
 * Those have a row for each step of each shot. */
typedef struct {
    objective misfit;
    weft_buffer keep, traces, observed;
} experiment;

/* Ricker's wavelet, delayed by one period so that it starts near zero. */
static inline double wavelet(const survey *s, int64_t step)
{
    const double phase = 3.141592653589793 * ((double)step / s->period - 1);
    return (1 - 2 * phase * phase) * exp(-phase * phase);
}

/* Submits one step of one shot. The outermost cells are never written, and stay at zero. */
static inline void advance(const experiment *e, const survey *s, int64_t shot, int64_t step,
                           weft_buffer before, weft_buffer now, weft_buffer next)
{
    weft_queue *const q = e->misfit.queue;
    const int64_t y = s->sources[shot].y, x = s->sources[shot].x;
    propagate(q, weft_span(1, s->n - 1, 1, s->n - 1), e->misfit.field.value, e->keep, before, now,
              next);
    emit(q, weft_span(y, y + 1, x, x + 1), wavelet(s, step), next);
    receive(q, weft_span(s->sponge, s->n - s->sponge), s->receiver_row, shot * s->steps + step,
            next, e->traces);
}

static inline experiment record_experiment(weft_context *ctx, const survey *s)
{
    const weft_box cells = weft_shape(s->n, s->n), samples = weft_shape(s->shots * s->steps, s->n);
    const weft_buffer p[] = {weft_buffer_create(ctx, "pressure 0", WEFT_TYPE(double), cells),
                             weft_buffer_create(ctx, "pressure 1", WEFT_TYPE(double), cells),
                             weft_buffer_create(ctx, "pressure 2", WEFT_TYPE(double), cells)};
    experiment e = {create_objective(ctx, s->n, s->n),
                    weft_buffer_create(ctx, "keep", WEFT_TYPE(double), cells),
                    weft_buffer_create(ctx, "traces", WEFT_TYPE(double), samples),
                    weft_buffer_create(ctx, "observed", WEFT_TYPE(double), samples)};
    weft_queue *const q = e.misfit.queue;
    const double silence = 0;
    lay_sponge(q, cells, (double)s->sponge, e.keep);

    weft_record_begin(q);
    for (int64_t shot = 0; shot < s->shots; shot++) {
        weft_fill(q, p[0], &silence);
        weft_fill(q, p[1], &silence);
        for (int64_t step = 0; step < s->steps; step++)
            advance(&e, s, shot, step, p[step % 3], p[(step + 1) % 3], p[(step + 2) % 3]);
    }
    compare_traces(q, samples, e.traces, e.observed, e.misfit.cost.value);
    e.misfit.forward = weft_record_end(q);
    return e;
}

#endif
