/* The steps of the example lbm on a large cavity, for the CPU's benchmark and the GPU's. */
#ifndef BENCH_CAVITY_H
#define BENCH_CAVITY_H

#include "../../../examples/lbm.h"
#include "bench.h"

enum { CAVITY_SIDE = 4096 };

/* The bytes that one step reads and writes. */
#define CAVITY_BYTES (2.0 * 9 * sizeof(double) * CAVITY_SIDE * CAVITY_SIDE)

typedef struct {
    weft_context *context;
    weft_queue *queue;
    int64_t side;
    weft_buffer f[2];
} cavity;

static inline cavity cavity_of_side(weft_context *context, weft_queue *queue, int64_t side)
{
    const weft_box all = weft_shape(9, side, side);
    const cavity made = {context,
                         queue,
                         side,
                         {weft_buffer_create(context, "even", WEFT_TYPE(double), all),
                          weft_buffer_create(context, "odd", WEFT_TYPE(double), all)}};
    rest(queue, all, made.f[0]);
    return made;
}

static inline cavity cavity_create(weft_context *context, weft_queue *queue)
{
    return cavity_of_side(context, queue, CAVITY_SIDE);
}

static inline void cavity_step(const cavity *of, int step)
{
    stream_and_collide(of->queue, weft_shape(of->side, of->side), omega_for(CAVITY_SIDE),
                       of->f[step % 2], of->f[1 - step % 2]);
}

/* A change moves by one cell in each step. So near a corner of the lid, the flow is the same in any
 * cavity that is too wide for a change to have crossed. The device `serial` computes such a cavity
 * as the reference. */
static inline void cavity_check(const cavity *of, int steps)
{
    enum { CORNER = 16, VALUES = 9 * CORNER * CORNER };
    const cavity small = cavity_of_side(of->context, weft_queue_create(of->context, "serial", 0),
                                        steps + CORNER + 1);
    for (int step = 0; step < steps; step++)
        cavity_step(&small, step);
    double corners[2][VALUES];
    for (int k = 0; k < 2; k++) {
        const cavity *const one = k ? &small : of;
        const int64_t hi = one->side, lo = hi - CORNER;
        succeed(
            weft_get(weft_slice(one->f[steps % 2], weft_span(0, 9, lo, hi, lo, hi)), corners[k]));
    }
    for (int k = 0; k < VALUES; k++)
        require(fabs(corners[0][k] - corners[1][k]) < 1e-12, "a wrong flow in the cavity");
}

#endif
