/* The simulation of the example lbm_shape, which the benchmarks also measure. An obstacle is towed
 * along a channel. In the obstacle's frame, the fluid comes from the left and the walls move too.
 */
#ifndef EXAMPLES_LBM_SHAPE_H
#define EXAMPLES_LBM_SHAPE_H

#include "lbm.h"
#include "objective.h"

#define INFLOW 0.1
#define OMEGA 1.25
/* The share of its momentum that the fluid loses in one step in a wholly solid cell. */
#define BRAKING 0.2

/* clang-format off */
WEFT_COMMON(
    static inline double undisturbed(int d)
    {
        const flow u = {INFLOW, 0, 1};
        return equilibrium(d, u);
    }
)

WEFT_KERNEL(start_flow, (d, y, x), (WEFT_OUT(double, f, d, y, x)), { f[d][y][x] = undisturbed((int)d); })

/* Undisturbed fluid lies beyond both ends, and the walls use bounce-back. A cell relaxes towards a
 * flow that is slower the more solid the cell is, which is Brinkman's model of a porous body. */
WEFT_KERNEL(stream_and_brake, (y, x),
            (WEFT_IN(double, solid, y, x), WEFT_IN(double, f, WEFT_ALL, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)),
             WEFT_OUT(double, next, WEFT_SPAN(0, 9), y, x)),
{
    const int64_t height = WEFT_EXTENT(f, 1), length = WEFT_EXTENT(f, 2);
    double arrived[9];
    for (int d = 0; d < 9; d++) {
        const int64_t from_x = x - along_x(d), from_y = y - along_y(d);
        if (from_x < 0 || from_x >= length)
            arrived[d] = undisturbed(d);
        else if (from_y < 0 || from_y >= height)
            arrived[d] = f[8 - d][y][x] + 6 * weight(d) * along_x(d) * INFLOW;
        else
            arrived[d] = f[d][from_y][from_x];
    }
    const flow u = flow_of(arrived);
    const double kept = 1 - BRAKING / OMEGA * solid[y][x];
    const flow slowed = {kept * u.x, kept * u.y, u.density};
    for (int d = 0; d < 9; d++)
        next[d][y][x] = arrived[d] + OMEGA * (equilibrium(d, slowed) - arrived[d]);
})

/* The drag is the momentum that the last step took from the fluid. */
WEFT_KERNEL(measure_drag, (y, x),
            (WEFT_IN(double, solid, y, x), WEFT_IN(double, f, WEFT_ALL, y, x), WEFT_OUT(double, speed, y, x),
             WEFT_SUM(double, drag)),
{
    double own[9];
    for (int d = 0; d < 9; d++)
        own[d] = f[d][y][x];
    const flow u = flow_of(own);
    const double lost = BRAKING * solid[y][x];
    *drag += u.density * u.x * lost / (1 - lost);
    speed[y][x] = hypot(u.x, u.y);
})
/* clang-format on */

/* The field says how solid each cell is, from 0 to 1, and the cost is the drag after the last step.
 * A replay also leaves the fluid's speed in `speed`. */
typedef struct {
    objective drag;
    weft_buffer speed;
} channel;

static inline channel record_channel(weft_context *ctx, int64_t height, int64_t length,
                                     int64_t steps)
{
    const weft_box cells = weft_shape(height, length), populations = weft_shape(9, height, length);
    const weft_buffer f[] = {weft_buffer_create(ctx, "even", WEFT_TYPE(double), populations),
                             weft_buffer_create(ctx, "odd", WEFT_TYPE(double), populations)};
    channel c = {create_objective(ctx, height, length),
                 weft_buffer_create(ctx, "speed", WEFT_TYPE(double), cells)};
    weft_queue *const q = c.drag.queue;
    const weft_buffer solid = c.drag.field.value;

    weft_record_begin(q);
    start_flow(q, populations, f[0]);
    for (int64_t step = 0; step < steps; step++)
        stream_and_brake(q, cells, solid, f[step % 2], f[1 - step % 2]);
    measure_drag(q, cells, solid, f[steps % 2], c.speed, c.drag.cost.value);
    c.drag.forward = weft_record_end(q);
    return c;
}

/* Makes a solid square, a little upstream of the channel's middle, in a field of zeros. */
static inline void place_square(double *solid, int64_t height, int64_t length)
{
    const int64_t half = height / 6, top = height / 2 - half, left = length * 7 / 16 - half;
    for (int64_t y = top; y < height - top; y++)
        for (int64_t x = left; x < left + 2 * half; x++)
            solid[y * length + x] = 1;
}

#endif
