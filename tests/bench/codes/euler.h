/* The compressible Euler equations in a closed square, by finite volumes with Rusanov fluxes. The n
 * by n cells have a ring of ghost cells around them. A flux array holds, for each cell, the flux
 * through the face that it shares with the cell before it. */
#ifndef BENCH_CODES_EULER_H
#define BENCH_CODES_EULER_H

#include <math.h>

#include "code.h"
#include "random.h"

#define GAMMA 1.4
#define COURANT 0.4

/* clang-format off */
WEFT_COMMON(
    typedef struct { double mass, mx, my, energy; } gas;

    /* A disc of high pressure lies in gas that is uneven, so that every cell and wall has work. */
    static inline gas blast(int64_t n, int64_t i, int64_t j)
    {
        const int inside = (3 * i - n) * (3 * i - n) + (3 * j - n) * (3 * j - n) < n * n / 4;
        const gas u = {1 + noise(0, i, j) / 8, noise(1, i, j) / 8, noise(2, i, j) / 8, inside ? 25 : 2.5};
        return u;
    }

    static inline double larger(double a, double b) { return a > b ? a : b; }

    static inline double pressure(gas u)
    {
        return (GAMMA - 1) * (u.energy - 0.5 * (u.mx * u.mx + u.my * u.my) * (1 / u.mass));
    }

    static inline double sound_speed(gas u) { return sqrt(GAMMA * pressure(u) * (1 / u.mass)); }

    static inline double wave_speed(gas u)
    {
        return larger(fabs(u.mx), fabs(u.my)) * (1 / u.mass) + sound_speed(u);
    }

    static inline gas transposed(gas u)
    {
        const gas turned = {u.mass, u.my, u.mx, u.energy};
        return turned;
    }

    static inline gas x_flux(gas a, gas b)
    {
        const double va = a.mx * (1 / a.mass), vb = b.mx * (1 / b.mass), pa = pressure(a), pb = pressure(b);
        const double s = larger(fabs(va) + sound_speed(a), fabs(vb) + sound_speed(b));
        const gas flux = {0.5 * (a.mx + b.mx - s * (b.mass - a.mass)),
                          0.5 * (a.mx * va + pa + b.mx * vb + pb - s * (b.mx - a.mx)),
                          0.5 * (a.my * va + b.my * vb - s * (b.my - a.my)),
                          0.5 * ((a.energy + pa) * va + (b.energy + pb) * vb - s * (b.energy - a.energy))};
        return flux;
    }

    static inline gas y_flux(gas a, gas b) { return transposed(x_flux(transposed(a), transposed(b))); }

    static inline gas x_mirror(gas u)
    {
        u.mx = -u.mx;
        return u;
    }

    static inline gas y_mirror(gas u)
    {
        u.my = -u.my;
        return u;
    }
)
/* clang-format on */

typedef struct {
    int64_t n;
    void *u, *fx, *fy;
    double fastest;
} euler_peer;

extern const openmp_version euler_openmp;

#endif
