/* The staggered Dirac operator. */
#include "dirac.h"
#include "dirac_algebra.h"

/* clang-format off */

/* Adds the two terms of direction `mu`, given the sites ahead and behind. */
#define HOP(mu, sign, t1, z1, y1, x1, t0, z0, y0, x0)                                              \
    for (int b = 0; b < 3; b++) {                                                                  \
        const cplx ahead = scaled(sign, v[t1][z1][y1][x1][b]);                                     \
        const cplx behind = scaled(-(sign), v[t0][z0][y0][x0][b]);                                 \
        for (int a = 0; a < 3; a++) {                                                              \
            sum.c[a] = add_product(sum.c[a], u[t][z][y][x][9 * (mu) + 3 * a + b], ahead);          \
            sum.c[a] = add_product(sum.c[a], conjugate(u[t0][z0][y0][x0][9 * (mu) + 3 * b + a]),   \
                                   behind);                                                        \
        }                                                                                          \
    }

WEFT_KERNEL(dirac, (t, z, y, x),
            (WEFT_VALUE(double, mass), WEFT_VALUE(double, half), WEFT_IN(cplx, u, AROUND_SITE(36)),
             WEFT_IN(cplx, v, AROUND_SITE(3)), WEFT_OUT(cplx, w, AT_SITE(3))),
{
    const double eta_z = t & 1 ? -half : half;
    const double eta_y = z & 1 ? -eta_z : eta_z;
    const double eta_x = y & 1 ? -eta_y : eta_y;
    const int64_t t1 = AHEAD(t, v, 0), z1 = AHEAD(z, v, 1), y1 = AHEAD(y, v, 2), x1 = AHEAD(x, v, 3);
    const int64_t t0 = BEHIND(t, v, 0), z0 = BEHIND(z, v, 1), y0 = BEHIND(y, v, 2), x0 = BEHIND(x, v, 3);
    colour sum;
    for (int a = 0; a < 3; a++)
        sum.c[a] = scaled(mass, v[t][z][y][x][a]);
    HOP(0, half, t1, z, y, x, t0, z, y, x)
    HOP(1, eta_z, t, z1, y, x, t, z0, y, x)
    HOP(2, eta_y, t, z, y1, x, t, z, y0, x)
    HOP(3, eta_x, t, z, y, x1, t, z, y, x0)
    for (int a = 0; a < 3; a++)
        w[t][z][y][x][a] = sum.c[a];
})
/* clang-format on */

weft_event apply_dirac(const lattice *l, double mass, double hop, weft_buffer u, weft_buffer from,
                       weft_buffer to)
{
    /* With registers to spare, a GPU's thread has most of its 99 loads in flight at once. */
    weft_queue *const q = weft_with(l->q, (weft_policy){.threads = 128, .min_blocks = 1});
    return dirac(q, sites_of(l), mass, hop / 2, u, from, to);
}
