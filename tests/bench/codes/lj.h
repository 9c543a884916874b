/* Lennard-Jones atoms in a periodic box, moved by velocity Verlet. The neighbour lists are built
 * once, and positions are not wrapped into the box, since a code does that when it rebuilds them.
 */
#ifndef BENCH_CODES_LJ_H
#define BENCH_CODES_LJ_H

#include "code.h"
#include "random.h"

#define CUTOFF 2.5
#define TIME_STEP 0.004

/* clang-format off */
WEFT_COMMON(
    typedef struct { double x, y, z; } vector;

    static inline double nearest_image(double d, double box)
    {
        return d > box / 2 ? d - box : d < -box / 2 ? d + box : d;
    }

    static inline vector initial_velocity(int64_t i)
    {
        const vector v = {4 * noise(0, 0, 3 * i), 4 * noise(0, 0, 3 * i + 1), 4 * noise(0, 0, 3 * i + 2)};
        return v;
    }
)
/* clang-format on */

enum { MOST_NEIGHBOURS = 96 };

/* Each pair of atoms is in the lists of both. */
typedef struct {
    int64_t atoms;
    double box;
    vector *sites;
    int32_t *counts;
    int32_t (*neighbours)[MOST_NEIGHBOURS];
} crystal;

/* Makes a face-centred cubic crystal, with `cells` unit cells along each side. */
crystal crystal_create(int64_t cells);

typedef struct {
    crystal lattice;
    vector *x, *v, *f;
    double kinetic;
} lj_peer;

extern const openmp_version lj_openmp;

#endif
