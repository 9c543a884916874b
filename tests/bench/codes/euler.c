#include "euler.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(ignite, (i, j), (WEFT_VALUE(int64_t, n), WEFT_OUT(gas, u, i, j)), { u[i][j] = blast(n, i, j); })

WEFT_KERNEL(left_wall, (i), (WEFT_INOUT(gas, u, i, WEFT_SPAN(0, 2))), { u[i][0] = x_mirror(u[i][1]); })

WEFT_KERNEL(right_wall, (i), (WEFT_VALUE(int64_t, n), WEFT_INOUT(gas, u, i, WEFT_SPAN(n, n + 2))),
{
    u[i][n + 1] = x_mirror(u[i][n]);
})

WEFT_KERNEL(bottom_wall, (j), (WEFT_INOUT(gas, u, WEFT_SPAN(0, 2), j)), { u[0][j] = y_mirror(u[1][j]); })

WEFT_KERNEL(top_wall, (j), (WEFT_VALUE(int64_t, n), WEFT_INOUT(gas, u, WEFT_SPAN(n, n + 2), j)),
{
    u[n + 1][j] = y_mirror(u[n][j]);
})

WEFT_KERNEL(find_fastest, (i, j), (WEFT_IN(gas, u, i, j), WEFT_MAX(double, fastest)),
{
    const double speed = wave_speed(u[i][j]);
    if (speed > *fastest)
        *fastest = speed;
})

WEFT_KERNEL(find_x_fluxes, (i, j), (WEFT_IN(gas, u, i, WEFT_SPAN(j - 1, j + 1)), WEFT_OUT(gas, fx, i, j)),
{
    fx[i][j] = x_flux(u[i][j - 1], u[i][j]);
})

WEFT_KERNEL(find_y_fluxes, (i, j), (WEFT_IN(gas, u, WEFT_SPAN(i - 1, i + 1), j), WEFT_OUT(gas, fy, i, j)),
{
    fy[i][j] = y_flux(u[i - 1][j], u[i][j]);
})

WEFT_KERNEL(update, (i, j),
            (WEFT_IN(double, fastest, 0), WEFT_IN(gas, fx, i, WEFT_SPAN(j, j + 2)),
             WEFT_IN(gas, fy, WEFT_SPAN(i, i + 2), j), WEFT_INOUT(gas, u, i, j)),
{
    const double dt = COURANT / fastest[0];
    u[i][j].mass -= dt * (fx[i][j + 1].mass - fx[i][j].mass + fy[i + 1][j].mass - fy[i][j].mass);
    u[i][j].mx -= dt * (fx[i][j + 1].mx - fx[i][j].mx + fy[i + 1][j].mx - fy[i][j].mx);
    u[i][j].my -= dt * (fx[i][j + 1].my - fx[i][j].my + fy[i + 1][j].my - fy[i][j].my);
    u[i][j].energy -= dt * (fx[i][j + 1].energy - fx[i][j].energy + fy[i + 1][j].energy - fy[i][j].energy);
})
/* clang-format on */

typedef struct {
    int64_t n;
    weft_buffer u, fx, fy, fastest;
} euler;

static void *create(weft_context *ctx, weft_queue *q, int64_t n)
{
    (void)q;
    const weft_box all = weft_shape(n + 2, n + 2);
    euler *const e = allocate(sizeof *e);
    *e = (euler){n, weft_buffer_create(ctx, "u", WEFT_TYPE(gas), all),
                 weft_buffer_create(ctx, "fx", WEFT_TYPE(gas), all),
                 weft_buffer_create(ctx, "fy", WEFT_TYPE(gas), all),
                 weft_buffer_create(ctx, "fastest", WEFT_TYPE(double), weft_shape(1))};
    return e;
}

static void start(void *state, weft_queue *q)
{
    const euler *const e = state;
    ignite(q, weft_buffer_shape(e->u), e->n, e->u);
}

static void run(void *state, weft_queue *q, int steps)
{
    const euler *const e = state;
    const int64_t n = e->n;
    const weft_box side = weft_span(1, n + 1), cells = weft_span(1, n + 1, 1, n + 1);
    for (int step = 0; step < steps; step++) {
        left_wall(q, side, e->u);
        right_wall(q, side, n, e->u);
        bottom_wall(q, side, e->u);
        top_wall(q, side, n, e->u);
        find_fastest(q, cells, e->u, e->fastest);
        find_x_fluxes(q, weft_span(1, n + 1, 1, n + 2), e->u, e->fx);
        find_y_fluxes(q, weft_span(1, n + 2, 1, n + 1), e->u, e->fy);
        update(q, cells, e->fastest, e->fx, e->fy, e->u);
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const euler *const e = state;
    const euler_peer *const peer = state_of_peer;
    require_close_doubles("euler's gas", e->u, peer->u, 4 * (e->n + 2) * (e->n + 2), 1e-12);
    require_close_doubles("euler's wave speed", e->fastest, &peer->fastest, 1, 1e-12);
}

const code euler_code = {.create = create,
                         .start = start,
                         .run = run,
                         .period = 1,
                         .peer = &euler_openmp,
                         .check = check};
