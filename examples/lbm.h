/* The time step of the example lbm, which the benchmarks also measure. */
#ifndef EXAMPLES_LBM_H
#define EXAMPLES_LBM_H

#include <weft.h>

#define REYNOLDS 100
#define LID 0.1

/* clang-format off */
WEFT_COMMON(
    typedef struct { double x, y, density; } flow;

    /* Direction d goes (d % 3 - 1, d / 3 - 1), so 8 - d is its opposite. */
    static inline int along_x(int d) { return d % 3 - 1; }
    static inline int along_y(int d) { return d / 3 - 1; }
    static inline double weight(int d) { return d == 4 ? 4.0 / 9 : d % 2 ? 1.0 / 9 : 1.0 / 36; }

    static inline flow flow_of(const double *f)
    {
        const double density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
        const flow own = {(f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density,
                          (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density, density};
        return own;
    }

    static inline double equilibrium(int d, flow u)
    {
        const double ahead = along_x(d) * u.x + along_y(d) * u.y;
        return weight(d) * u.density * (1 + 3 * ahead + 4.5 * ahead * ahead - 1.5 * (u.x * u.x + u.y * u.y));
    }
)

WEFT_KERNEL(rest, (d, y, x), (WEFT_OUT(double, f, d, y, x)), { f[d][y][x] = weight((int)d); })

/* Walls use bounce-back: a population that would come from beyond a wall is the one that went
 * towards it. The moving lid at the top adds momentum. */
WEFT_KERNEL(stream_and_collide, (y, x),
            (WEFT_VALUE(double, omega), WEFT_IN(double, f, WEFT_ALL, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)),
             WEFT_OUT(double, next, WEFT_SPAN(0, 9), y, x)),
{
    const int64_t n = WEFT_EXTENT(f, 1);
    double arrived[9];
    for (int d = 0; d < 9; d++) {
        const int64_t from_x = x - along_x(d), from_y = y - along_y(d);
        const int bounces = (from_x < 0) | (from_x >= n) | (from_y < 0) | (from_y >= n);
        arrived[d] = bounces ? f[8 - d][y][x] : f[d][from_y][from_x];
        arrived[d] += from_y == n ? 6 * weight(d) * along_x(d) * LID : 0;
    }
    const flow u = flow_of(arrived);
    for (int d = 0; d < 9; d++)
        next[d][y][x] = arrived[d] + omega * (equilibrium(d, u) - arrived[d]);
})
/* clang-format on */

/* The rate of relaxation for a cavity of n x n cells. */
static inline double omega_for(int64_t n)
{
    return 1 / (3 * LID * (double)n / REYNOLDS + 0.5);
}

#endif
