/* Event-based transport of particles through a square of scattering material. In each event, every
 * live particle flies to its next collision and adds its weight to that cell's tally. The survivors
 * are then packed together. A step follows one batch of particles until none is left. */
#ifndef BENCH_CODES_MONTECARLO_H
#define BENCH_CODES_MONTECARLO_H

#include <math.h>

#include "code.h"
#include "random.h"

/* Lengths count cells. */
#define SIDE 64
#define FREE_PATH 4.0
#define SCATTERED_SHARE 0.7
#define LEAST_WEIGHT 0.25

/* clang-format off */
WEFT_COMMON(
    typedef struct { double x, y, weight; uint64_t seed; } particle;

    static inline double draw(particle *p)
    {
        p->seed = next_seed(p->seed);
        return fraction_of(p->seed);
    }

    static inline particle born(int64_t i)
    {
        particle p = {0, 0, 1, scramble((uint64_t)i)};
        p.x = SIDE * (0.25 + draw(&p) / 2);
        p.y = SIDE * (0.25 + draw(&p) / 2);
        return p;
    }

    /* Returns the cell of the next collision, or -1 if the particle has left the square. */
    static inline int fly(particle *p)
    {
        const double distance = -FREE_PATH * log(draw(p));
        const double angle = 2 * M_PI * draw(p);
        p->x += distance * cos(angle);
        p->y += distance * sin(angle);
        if (p->x < 0 || p->x >= SIDE || p->y < 0 || p->y >= SIDE)
            return -1;
        return (int)p->y * SIDE + (int)p->x;
    }

    /* A light particle plays Russian roulette: it either dies or doubles its weight. */
    static inline int survives_collision(particle *p)
    {
        p->weight *= SCATTERED_SHARE;
        if (p->weight >= LEAST_WEIGHT)
            return 1;
        p->weight *= 2;
        return draw(p) < 0.5;
    }
)
/* clang-format on */

enum { CELLS = SIDE * SIDE };

typedef struct {
    int64_t events, flights;
} census;

typedef struct {
    int64_t batch;
    particle *bank[2];
    int32_t *alive, *offsets;
    double *tally;
    census total;
} montecarlo_peer;

extern const openmp_version montecarlo_openmp;

#endif
