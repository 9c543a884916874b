#include "lj.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(heat, (i), (WEFT_OUT(vector, v, i)), { v[i] = initial_velocity(i); })

WEFT_KERNEL(kick, (i), (WEFT_VALUE(double, dt), WEFT_IN(vector, f, i), WEFT_INOUT(vector, v, i)),
{
    v[i].x += dt * f[i].x;
    v[i].y += dt * f[i].y;
    v[i].z += dt * f[i].z;
})

WEFT_KERNEL(drift, (i), (WEFT_VALUE(double, dt), WEFT_IN(vector, v, i), WEFT_INOUT(vector, x, i)),
{
    x[i].x += dt * v[i].x;
    x[i].y += dt * v[i].y;
    x[i].z += dt * v[i].z;
})

WEFT_KERNEL(find_forces, (i),
            (WEFT_VALUE(double, box), WEFT_IN(int32_t, counts, i), WEFT_IN(int32_t, neighbours, i, WEFT_ALL),
             WEFT_IN(vector, x, WEFT_ALL), WEFT_OUT(vector, f, i)),
{
    double fx = 0, fy = 0, fz = 0;
    for (int32_t k = 0; k < counts[i]; k++) {
        const int32_t j = neighbours[i][k];
        const double dx = nearest_image(x[i].x - x[j].x, box);
        const double dy = nearest_image(x[i].y - x[j].y, box);
        const double dz = nearest_image(x[i].z - x[j].z, box);
        const double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < CUTOFF * CUTOFF) {
            const double s2 = 1 / r2, s6 = s2 * s2 * s2, push = 48 * s6 * (s6 - 0.5) * s2;
            fx += push * dx;
            fy += push * dy;
            fz += push * dz;
        }
    }
    f[i] = (vector){fx, fy, fz};
})

WEFT_KERNEL(kinetic_energy, (i), (WEFT_IN(vector, v, i), WEFT_SUM(double, energy)),
{
    *energy += 0.5 * (v[i].x * v[i].x + v[i].y * v[i].y + v[i].z * v[i].z);
})
/* clang-format on */

typedef struct {
    crystal lattice;
    weft_buffer sites, counts, neighbours, x, v, f, kinetic;
} liquid;

static void *create(weft_context *ctx, weft_queue *q, int64_t size)
{
    (void)q;
    const crystal c = crystal_create(size);
    const weft_box all = weft_shape(c.atoms);
    liquid *const l = allocate(sizeof *l);
    *l = (liquid){c,
                  weft_buffer_wrap(ctx, "sites", WEFT_TYPE(vector), all, c.sites),
                  weft_buffer_wrap(ctx, "counts", WEFT_TYPE(int32_t), all, c.counts),
                  weft_buffer_wrap(ctx, "neighbours", WEFT_TYPE(int32_t),
                                   weft_shape(c.atoms, MOST_NEIGHBOURS), c.neighbours),
                  weft_buffer_create(ctx, "x", WEFT_TYPE(vector), all),
                  weft_buffer_create(ctx, "v", WEFT_TYPE(vector), all),
                  weft_buffer_create(ctx, "f", WEFT_TYPE(vector), all),
                  weft_buffer_create(ctx, "kinetic", WEFT_TYPE(double), weft_shape(1))};
    return l;
}

/* The forces in a perfect crystal cancel. */
static void start(void *state, weft_queue *q)
{
    const liquid *const l = state;
    weft_copy(q, l->x, l->sites);
    heat(q, weft_shape(l->lattice.atoms), l->v);
    weft_fill(q, l->f, &(vector){0, 0, 0});
}

static void run(void *state, weft_queue *q, int steps)
{
    const liquid *const l = state;
    const weft_box all = weft_shape(l->lattice.atoms);
    for (int step = 0; step < steps; step++) {
        kick(q, all, TIME_STEP / 2, l->f, l->v);
        drift(q, all, TIME_STEP, l->v, l->x);
        find_forces(q, all, l->lattice.box, l->counts, l->neighbours, l->x, l->f);
        kick(q, all, TIME_STEP / 2, l->f, l->v);
        kinetic_energy(q, all, l->v, l->kinetic);
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const liquid *const l = state;
    const lj_peer *const peer = state_of_peer;
    require_close_doubles("lj's positions", l->x, peer->x, 3 * l->lattice.atoms, 1e-12);
    require_close_doubles("lj's velocities", l->v, peer->v, 3 * l->lattice.atoms, 1e-10);
    require_close_doubles("lj's kinetic energy", l->kinetic, &peer->kinetic, 1, 1e-10);
}

const code lj_code = {
    .create = create, .start = start, .run = run, .period = 1, .peer = &lj_openmp, .check = check};
