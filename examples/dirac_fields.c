/* Making fields, and gauge transformations. */
#include <weft/mpi.h>

#include "dirac.h"
#include "dirac_algebra.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { double of[4]; } momentum;
    typedef struct { colour row[3]; } matrix;

    /* Returns a pseudo-random number from -1 to 1. */
    static inline double noise(uint64_t seed, int64_t place)
    {
        uint64_t bits = (seed << 48) + (uint64_t)place;
        for (int round = 0; round < 3; round++)
            bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15U + 1;
        return (double)(bits >> 11) / 4503599627370496.0 - 1;
    }

    static inline colour random_colour(uint64_t seed, int64_t place, double size)
    {
        colour v;
        for (int a = 0; a < 3; a++)
            v.c[a] = cplx_of(size * noise(seed, 6 * place + 2 * a),
                             size * noise(seed, 6 * place + 2 * a + 1));
        return v;
    }

    static inline cplx overlap(colour v, colour w)
    {
        cplx sum = cplx_of(0, 0);
        for (int a = 0; a < 3; a++)
            sum = add_product(sum, conjugate(v.c[a]), w.c[a]);
        return sum;
    }

    static inline colour normalised(colour v)
    {
        const double factor = 1 / sqrt(overlap(v, v).re);
        for (int a = 0; a < 3; a++)
            v.c[a] = scaled(factor, v.c[a]);
        return v;
    }

    /* Makes two orthonormal rows, and then the third row that makes the determinant 1. */
    static inline matrix random_su3(uint64_t seed, int64_t place, double roughness)
    {
        matrix m;
        colour v = random_colour(seed, 2 * place, roughness);
        colour w = random_colour(seed, 2 * place + 1, roughness);
        v.c[0].re += 1;
        w.c[1].re += 1;
        v = normalised(v);
        const cplx along = scaled(-1, overlap(v, w));
        for (int a = 0; a < 3; a++)
            w.c[a] = add_product(w.c[a], along, v.c[a]);
        w = normalised(w);
        m.row[0] = v;
        m.row[1] = w;
        for (int a = 0; a < 3; a++)
            m.row[2].c[a] = conjugate(add_product(times(v.c[(a + 1) % 3], w.c[(a + 2) % 3]),
                                                  scaled(-1, v.c[(a + 2) % 3]), w.c[(a + 1) % 3]));
        return m;
    }
)

#define SITE_NUMBER(field)                                                                         \
    (((t * WEFT_EXTENT(field, 1) + z) * WEFT_EXTENT(field, 2) + y) * WEFT_EXTENT(field, 3) + x)

WEFT_KERNEL(random_vectors, (t, z, y, x), (WEFT_VALUE(uint64_t, seed), WEFT_OUT(cplx, v, AT_SITE(3))),
{
    const colour drawn = random_colour(seed, SITE_NUMBER(v), 1);
    for (int a = 0; a < 3; a++)
        v[t][z][y][x][a] = drawn.c[a];
})

WEFT_KERNEL(random_matrices, (t, z, y, x),
            (WEFT_VALUE(uint64_t, seed), WEFT_VALUE(double, roughness),
             WEFT_OUT(cplx, u, AT_SITE(WEFT_EXTENT(u, 4)))),
{
    for (int64_t mu = 0; 9 * mu < WEFT_EXTENT(u, 4); mu++) {
        const matrix drawn = random_su3(seed, 4 * SITE_NUMBER(u) + mu, roughness);
        for (int k = 0; k < 9; k++)
            u[t][z][y][x][9 * mu + k] = drawn.row[k / 3].c[k % 3];
    }
})

WEFT_KERNEL(plane_wave, (t, z, y, x), (WEFT_VALUE(momentum, p), WEFT_OUT(cplx, v, AT_SITE(3))),
{
    const double phase =
        p.of[0] * (double)t + p.of[1] * (double)z + p.of[2] * (double)y + p.of[3] * (double)x;
    for (int a = 0; a < 3; a++)
        v[t][z][y][x][a] = times(cplx_of(1, a), cplx_of(cos(phase), sin(phase)));
})

WEFT_KERNEL(rotate_vectors, (t, z, y, x),
            (WEFT_IN(cplx, g, AT_SITE(9)), WEFT_INOUT(cplx, v, AT_SITE(3))),
{
    colour sum = {{{0, 0}, {0, 0}, {0, 0}}};
    for (int k = 0; k < 9; k++)
        sum.c[k / 3] = add_product(sum.c[k / 3], g[t][z][y][x][k], v[t][z][y][x][k % 3]);
    for (int a = 0; a < 3; a++)
        v[t][z][y][x][a] = sum.c[a];
})

WEFT_KERNEL(rotate_links, (t, z, y, x),
            (WEFT_IN(cplx, g, AROUND_SITE(9)), WEFT_INOUT(cplx, u, AT_SITE(36))),
{
    for (int mu = 0; mu < 4; mu++) {
        const int64_t t1 = mu == 0 ? AHEAD(t, g, 0) : t, z1 = mu == 1 ? AHEAD(z, g, 1) : z;
        const int64_t y1 = mu == 2 ? AHEAD(y, g, 2) : y, x1 = mu == 3 ? AHEAD(x, g, 3) : x;
        cplx left[9];
        for (int k = 0; k < 9; k++) {
            left[k] = cplx_of(0, 0);
            for (int c = 0; c < 3; c++)
                left[k] = add_product(left[k], g[t][z][y][x][k / 3 * 3 + c],
                                      u[t][z][y][x][9 * mu + 3 * c + k % 3]);
        }
        for (int k = 0; k < 9; k++) {
            cplx sum = cplx_of(0, 0);
            for (int c = 0; c < 3; c++)
                sum = add_product(sum, left[k / 3 * 3 + c], conjugate(g[t1][z1][y1][x1][k % 3 * 3 + c]));
            u[t][z][y][x][9 * mu + k] = sum;
        }
    }
})
/* clang-format on */

/* The lattice is divided among the ranks along time and z. On a GPU the layout is a structure of
 * arrays: neighbouring sites are adjacent in memory, and the numbers of one site are not. */
weft_buffer make_field(const lattice *l, const char *name, int64_t count)
{
    const weft_buffer field = weft_mpi_buffer_create(
        l->ctx, name, WEFT_TYPE(cplx), weft_shape(l->time, l->side, l->side, l->side, count),
        (const int32_t[]){0, 0, 1, 1, 1});
    (void)weft_buffer_set_layout(field, NULL, (const int32_t[]){4, 0, 1, 2, 3});
    return field;
}

void set_random_vectors(const lattice *l, uint64_t seed, weft_buffer v)
{
    random_vectors(l->q, sites_of(l), seed, v);
}

void set_random_matrices(const lattice *l, uint64_t seed, double roughness, weft_buffer u)
{
    random_matrices(l->q, sites_of(l), seed, roughness, u);
}

void set_plane_wave(const lattice *l, const double p[4], weft_buffer v)
{
    plane_wave(l->q, sites_of(l), (momentum){{p[0], p[1], p[2], p[3]}}, v);
}

void transform_vectors(const lattice *l, weft_buffer g, weft_buffer v)
{
    rotate_vectors(l->q, sites_of(l), g, v);
}

void transform_links(const lattice *l, weft_buffer g, weft_buffer u)
{
    rotate_links(l->q, sites_of(l), g, u);
}
