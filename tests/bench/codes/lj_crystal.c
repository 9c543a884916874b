/* The initial positions of the Lennard-Jones atoms, and their neighbour lists. */
#include <math.h>

#include "../common/bench.h"
#include "lj.h"
#include "memory.h"

#define DENSITY 0.8442
#define SKIN 0.3

/* The cutoff and the skin together are shorter than REACH unit cells. */
enum { ATOMS_PER_CELL = 4, REACH = 2, WIDTH = 2 * REACH + 1 };

static void list_neighbours(const crystal *c, int64_t cells, int64_t atom)
{
    const int64_t home = atom / ATOMS_PER_CELL, back = cells - REACH;
    int32_t count = 0;
    for (int near = 0; near < WIDTH * WIDTH * WIDTH; near++) {
        const int64_t x = (home / cells / cells + near / WIDTH / WIDTH + back) % cells;
        const int64_t y = (home / cells + near / WIDTH % WIDTH + back) % cells;
        const int64_t z = (home + near % WIDTH + back) % cells;
        const int64_t first = ((x * cells + y) * cells + z) * ATOMS_PER_CELL;
        for (int64_t other = first; other < first + ATOMS_PER_CELL; other++) {
            const double dx = nearest_image(c->sites[atom].x - c->sites[other].x, c->box);
            const double dy = nearest_image(c->sites[atom].y - c->sites[other].y, c->box);
            const double dz = nearest_image(c->sites[atom].z - c->sites[other].z, c->box);
            if (other == atom || dx * dx + dy * dy + dz * dz > (CUTOFF + SKIN) * (CUTOFF + SKIN))
                continue;
            require(count < MOST_NEIGHBOURS, "an atom has too many neighbours");
            c->neighbours[atom][count++] = (int32_t)other;
        }
    }
    c->counts[atom] = count;
}

crystal crystal_create(int64_t cells)
{
    static const vector basis[ATOMS_PER_CELL] = {
        {0, 0, 0}, {0, 0.5, 0.5}, {0.5, 0, 0.5}, {0.5, 0.5, 0}};
    const int64_t atoms = ATOMS_PER_CELL * cells * cells * cells;
    const double spacing = cbrt(ATOMS_PER_CELL / DENSITY);
    const crystal c = {atoms, spacing * (double)cells, allocate(sizeof(vector[atoms])),
                       allocate(sizeof(int32_t[atoms])),
                       allocate(sizeof(int32_t[atoms][MOST_NEIGHBOURS]))};
    for (int64_t atom = 0; atom < atoms; atom++) {
        const int64_t cell = atom / ATOMS_PER_CELL;
        const int64_t x = cell / cells / cells, y = cell / cells % cells, z = cell % cells;
        const vector within = basis[atom % ATOMS_PER_CELL];
        c.sites[atom] = (vector){spacing * ((double)x + within.x), spacing * ((double)y + within.y),
                                 spacing * ((double)z + within.z)};
    }
    for (int64_t atom = 0; atom < atoms; atom++)
        list_neighbours(&c, cells, atom);
    return c;
}
