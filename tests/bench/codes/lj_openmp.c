#include <string.h>

#include "lj.h"
#include "memory.h"

/* This is both the kick and the drift. */
static void advance(int64_t n, double dt, const vector *restrict rate, vector *restrict x)
{
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++) {
        x[i].x += dt * rate[i].x;
        x[i].y += dt * rate[i].y;
        x[i].z += dt * rate[i].z;
    }
}

static void find_forces(int64_t n, double box, const int32_t *restrict counts,
                        int32_t (*restrict neighbours)[MOST_NEIGHBOURS], const vector *restrict x,
                        vector *restrict f)
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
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
    }
}

static double kinetic_energy(int64_t n, const vector *restrict v)
{
    double energy = 0;
#pragma omp parallel for simd reduction(+ : energy)
    for (int64_t i = 0; i < n; i++)
        energy += 0.5 * (v[i].x * v[i].x + v[i].y * v[i].y + v[i].z * v[i].z);
    return energy;
}

static void *create(int64_t size)
{
    const crystal c = crystal_create(size);
    const size_t bytes = sizeof(vector[c.atoms]);
    lj_peer *const l = allocate(sizeof *l);
    *l = (lj_peer){c, allocate(bytes), allocate(bytes), allocate(bytes), 0};

    /* One thread built the lists. By first touch, their copy lies with the threads that read it. */
    l->lattice.neighbours = allocate(sizeof(int32_t[c.atoms][MOST_NEIGHBOURS]));
#pragma omp parallel for
    for (int64_t i = 0; i < c.atoms; i++)
        memcpy(l->lattice.neighbours[i], c.neighbours[i], sizeof c.neighbours[i]);
    return l;
}

static void start(void *state)
{
    const lj_peer *const l = state;
#pragma omp parallel for
    for (int64_t i = 0; i < l->lattice.atoms; i++) {
        l->x[i] = l->lattice.sites[i];
        l->v[i] = initial_velocity(i);
        l->f[i] = (vector){0, 0, 0};
    }
}

static void run(void *state, int steps)
{
    lj_peer *const l = state;
    const crystal *const c = &l->lattice;
    for (int step = 0; step < steps; step++) {
        advance(c->atoms, TIME_STEP / 2, l->f, l->v);
        advance(c->atoms, TIME_STEP, l->v, l->x);
        find_forces(c->atoms, c->box, c->counts, c->neighbours, l->x, l->f);
        advance(c->atoms, TIME_STEP / 2, l->f, l->v);
        l->kinetic = kinetic_energy(c->atoms, l->v);
    }
}

const openmp_version lj_openmp = {create, start, run};
