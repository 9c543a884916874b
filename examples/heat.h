/* Explicit time steps of the heat equation on a square whose edge is held at zero. Nothing here
 * depends on MPI. The benchmark uses this file too. */
#ifndef EXAMPLES_HEAT_H
#define EXAMPLES_HEAT_H

#include <weft.h>

#define HEAT_RATE 0.2

/* clang-format off */
WEFT_KERNEL(diffuse, (i, j),
            (WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1)), WEFT_OUT(double, v, i, j)),
{
    v[i][j] = (1 - 4 * HEAT_RATE) * u[i][j] +
              HEAT_RATE * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
})
/* clang-format on */

/* Takes an even number of steps, at least two. The result is in `u`. */
static inline weft_event take_heat_steps(weft_queue *q, weft_buffer u, weft_buffer v, int64_t side,
                                         int64_t steps)
{
    const weft_box inside = weft_span(1, side - 1, 1, side - 1);
    weft_event last = {0};
    for (int64_t step = 0; step < steps; step += 2) {
        diffuse(q, inside, u, v);
        last = diffuse(q, inside, v, u);
    }
    return last;
}

#endif
