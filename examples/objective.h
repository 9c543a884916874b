/* A recorded simulation, seen as a function from a field of doubles to one number, its cost. The
 * examples lbm_shape and inversion minimise such a function, and the benchmarks time it. */
#ifndef EXAMPLES_OBJECTIVE_H
#define EXAMPLES_OBJECTIVE_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

typedef struct {
    weft_queue *queue;
    weft_graph *forward;
    weft_dual field, cost;
    int64_t cells;
} objective;

/* Returns zeroed memory, or ends the program. */
static inline void *allocate(int64_t count, size_t size)
{
    void *const memory = calloc((size_t)count, size);
    if (memory)
        return memory;
    (void)fputs("Out of memory.\n", stderr);
    exit(EXIT_FAILURE);
}

/* Makes the queue and the buffers. The caller then records `forward`. */
static inline objective create_objective(weft_context *ctx, int64_t rows, int64_t columns)
{
    const weft_box grid = weft_shape(rows, columns), one = weft_shape(1);
    return (objective){.queue = weft_queue_create(ctx, NULL, 0),
                       .field = {weft_buffer_create(ctx, "field", WEFT_TYPE(double), grid),
                                 weft_buffer_create(ctx, "d field", WEFT_TYPE(double), grid)},
                       .cost = {weft_buffer_create(ctx, "cost", WEFT_TYPE(double), one),
                                weft_buffer_create(ctx, "d cost", WEFT_TYPE(double), one)},
                       .cells = rows * columns};
}

/* The cost's derivative with respect to itself is 1, so the adjoint gives the gradient. */
static inline weft_graph *adjoint_of(const objective *o)
{
    const double one = 1;
    weft_fill(o->queue, o->cost.derivative, &one);
    return weft_graph_adjoint(o->forward, &o->field, 1, &o->cost, 1);
}

/* Replays the recording, or a graph derived from it, and returns the cost. After a failure it
 * returns NaN, and weft_close reports the cause. */
static inline double cost_at(const objective *o, weft_graph *graph, const double *field)
{
    double cost = NAN;
    const bool worked = weft_put(o->field.value, field) == WEFT_OK &&
                        weft_event_wait(weft_replay(o->queue, graph)) == WEFT_OK &&
                        weft_get(o->cost.value, &cost) == WEFT_OK;
    return worked ? cost : NAN;
}

/* One replay of the adjoint gives both. */
static inline double cost_and_gradient(const objective *o, weft_graph *adjoint, const double *field,
                                       double *gradient)
{
    const double cost = cost_at(o, adjoint, field);
    return !isnan(cost) && weft_get(o->field.derivative, gradient) == WEFT_OK ? cost : NAN;
}

/* The direction in which gradients are checked. It differs from cell to cell, so that a gradient
 * that is shifted or mirrored does not pass. */
static inline double test_direction(int64_t cell)
{
    return 1 + sin((double)cell * (double)cell);
}

/* Returns the gradient's relative error against a central difference of two forward runs. */
static inline double gradient_error(const objective *o, const double *field, const double *gradient)
{
    const double h = 1e-7;
    double *const moved = allocate(o->cells, sizeof *moved);
    double difference = 0, slope = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t k = 0; k < o->cells; k++)
            moved[k] = field[k] + side * h * test_direction(k);
        difference += side * cost_at(o, o->forward, moved) / (2 * h);
    }
    for (int64_t k = 0; k < o->cells; k++)
        slope += gradient[k] * test_direction(k);
    free(moved);
    return fabs(slope / difference - 1);
}

#define GRADIENT_TOLERANCE 1e-5

#endif
