/* The staggered Dirac operator. */
#include "dirac.h"
#include "dirac_algebra.h"

/* clang-format off */
WEFT_COMMON(
    /* Adds the two terms of direction `mu` at a site. */
    static inline colour add_hops(colour sum, WEFT_ARRAY(const cplx, u, 5), WEFT_ARRAY(const cplx, v, 5),
                                  int mu, double sign, int64_t t, int64_t z, int64_t y, int64_t x)
    {
        const int64_t t1 = mu == 0 ? AHEAD(t, v, 0) : t, t0 = mu == 0 ? BEHIND(t, v, 0) : t;
        const int64_t z1 = mu == 1 ? AHEAD(z, v, 1) : z, z0 = mu == 1 ? BEHIND(z, v, 1) : z;
        const int64_t y1 = mu == 2 ? AHEAD(y, v, 2) : y, y0 = mu == 2 ? BEHIND(y, v, 2) : y;
        const int64_t x1 = mu == 3 ? AHEAD(x, v, 3) : x, x0 = mu == 3 ? BEHIND(x, v, 3) : x;
        for (int b = 0; b < 3; b++) {
            const cplx ahead = scaled(sign, v[t1][z1][y1][x1][b]);
            const cplx behind = scaled(-sign, v[t0][z0][y0][x0][b]);
            for (int a = 0; a < 3; a++) {
                sum.c[a] = add_product(sum.c[a], u[t][z][y][x][9 * mu + 3 * a + b], ahead);
                sum.c[a] = add_product(sum.c[a], conjugate(u[t0][z0][y0][x0][9 * mu + 3 * b + a]), behind);
            }
        }
        return sum;
    }
)

WEFT_KERNEL(dirac, (t, z, y, x),
            (WEFT_VALUE(double, mass), WEFT_VALUE(double, half), WEFT_IN(cplx, u, AROUND_SITE(36)),
             WEFT_IN(cplx, v, AROUND_SITE(3)), WEFT_OUT(cplx, w, AT_SITE(3))),
{
    const double eta_z = t & 1 ? -half : half;
    const double eta_y = z & 1 ? -eta_z : eta_z;
    const double eta_x = y & 1 ? -eta_y : eta_y;
    colour sum;
    for (int a = 0; a < 3; a++)
        sum.c[a] = scaled(mass, v[t][z][y][x][a]);
    sum = add_hops(sum, WEFT_PASS(u), WEFT_PASS(v), 0, half, t, z, y, x);
    sum = add_hops(sum, WEFT_PASS(u), WEFT_PASS(v), 1, eta_z, t, z, y, x);
    sum = add_hops(sum, WEFT_PASS(u), WEFT_PASS(v), 2, eta_y, t, z, y, x);
    sum = add_hops(sum, WEFT_PASS(u), WEFT_PASS(v), 3, eta_x, t, z, y, x);
    for (int a = 0; a < 3; a++)
        w[t][z][y][x][a] = sum.c[a];
})
/* clang-format on */

weft_event apply_dirac(const lattice *l, double mass, double hop, weft_buffer u, weft_buffer from,
                       weft_buffer to)
{
    /* min_blocks = 1 gives a GPU thread enough registers to have most of its 99 loads in flight at
     * once. */
    weft_queue *const q = weft_with(l->q, (weft_policy){.threads = 128, .min_blocks = 1});
    return dirac(q, sites_of(l), mass, hop / 2, u, from, to);
}
