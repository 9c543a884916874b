/* Inner products, and conjugate gradients. The scalars of an iteration are buffers, so the host has
 * to wait only when it checks the residual. */
#include "common.h"
#include "dirac.h"
#include "dirac_algebra.h"

enum { STEPS_PER_CHECK = 10, MAX_STEPS = 10000 };

/* clang-format off */
#define SQUARE(z) ((z).re * (z).re + (z).im * (z).im)

WEFT_KERNEL(dot, (t, z, y, x), (WEFT_IN(cplx, v, AT_SITE(3)), WEFT_IN(cplx, w, AT_SITE(3)),
                                WEFT_SUM(double, re), WEFT_SUM(double, im)),
{
    cplx sum = cplx_of(0, 0);
    for (int a = 0; a < 3; a++)
        sum = add_product(sum, conjugate(v[t][z][y][x][a]), w[t][z][y][x][a]);
    *re += sum.re;
    *im += sum.im;
})

WEFT_KERNEL(square_of_difference, (t, z, y, x),
            (WEFT_IN(cplx, v, AT_SITE(3)), WEFT_VALUE(double, factor), WEFT_IN(cplx, w, AT_SITE(3)),
             WEFT_SUM(double, square)),
{
    for (int a = 0; a < 3; a++) {
        const cplx difference = plus(v[t][z][y][x][a], scaled(-factor, w[t][z][y][x][a]));
        *square += SQUARE(difference);
    }
})

WEFT_KERNEL(descend, (t, z, y, x),
            (WEFT_IN(double, r_r, 0), WEFT_IN(double, p_ap, 0), WEFT_IN(cplx, p, AT_SITE(3)),
             WEFT_IN(cplx, ap, AT_SITE(3)), WEFT_INOUT(cplx, solution, AT_SITE(3)),
             WEFT_INOUT(cplx, r, AT_SITE(3)), WEFT_SUM(double, next_r_r)),
{
    const double alpha = p_ap[0] > 0 ? r_r[0] / p_ap[0] : 0;
    for (int a = 0; a < 3; a++) {
        const cplx rest = plus(r[t][z][y][x][a], scaled(-alpha, ap[t][z][y][x][a]));
        solution[t][z][y][x][a] = plus(solution[t][z][y][x][a], scaled(alpha, p[t][z][y][x][a]));
        r[t][z][y][x][a] = rest;
        *next_r_r += SQUARE(rest);
    }
})

WEFT_KERNEL(update_direction, (t, z, y, x),
            (WEFT_IN(double, r_r, 0), WEFT_IN(double, next_r_r, 0),
             WEFT_IN(cplx, r, AT_SITE(3)), WEFT_INOUT(cplx, p, AT_SITE(3))),
{
    const double beta = r_r[0] > 0 ? next_r_r[0] / r_r[0] : 0;
    for (int a = 0; a < 3; a++)
        p[t][z][y][x][a] = plus(r[t][z][y][x][a], scaled(beta, p[t][z][y][x][a]));
})
/* clang-format on */

static weft_buffer scalar(const lattice *l, const char *name)
{
    return weft_buffer_create(l->ctx, name, WEFT_TYPE(double), weft_shape(1));
}

static double take_value(weft_buffer buffer)
{
    const double value = value_of(buffer);
    (void)weft_buffer_release(buffer);
    return value;
}

product inner_product(const lattice *l, weft_buffer a, weft_buffer b)
{
    const weft_buffer re = scalar(l, "re"), im = scalar(l, "im");
    dot(l->q, sites_of(l), a, b, re, im);
    return (product){take_value(re), take_value(im)};
}

double distance(const lattice *l, weft_buffer a, double factor, weft_buffer b)
{
    const weft_buffer square = scalar(l, "square");
    square_of_difference(l->q, sites_of(l), a, factor, b, square);
    return sqrt(take_value(square) / inner_product(l, b, b).re);
}

/* Every rank gets the same bits from a reduction, so all leave the loop together. */
int64_t solve(const lattice *l, double mass, weft_buffer u, weft_buffer b, weft_buffer x,
              double tolerance)
{
    const weft_box all = sites_of(l);
    const weft_buffer r = make_field(l, "r", COLOURS), p = make_field(l, "p", COLOURS);
    const weft_buffer mp = make_field(l, "M p", COLOURS), ap = make_field(l, "M+ M p", COLOURS);
    const weft_buffer p_ap = scalar(l, "p.ap");
    const weft_buffer r_r[] = {scalar(l, "r.r, even"), scalar(l, "r.r, odd")};
    weft_fill(l->q, x, &(cplx){0, 0});
    weft_copy(l->q, r, b);
    weft_copy(l->q, p, b);
    square_of_difference(l->q, all, r, 0, r, r_r[0]);
    const double goal = tolerance * tolerance * value_of(r_r[0]);

    int64_t step = 0;
    for (; step < MAX_STEPS && (step % STEPS_PER_CHECK || value_of(r_r[step % 2]) > goal); step++) {
        apply_dirac(l, mass, 1, u, p, mp);
        square_of_difference(l->q, all, mp, 0, mp, p_ap);
        apply_dirac(l, mass, -1, u, mp, ap);
        descend(l->q, all, r_r[step % 2], p_ap, p, ap, x, r, r_r[1 - step % 2]);
        update_direction(l->q, all, r_r[step % 2], r_r[1 - step % 2], r, p);
    }
    const weft_buffer temporaries[] = {r, p, mp, ap, p_ap, r_r[0], r_r[1]};
    for (size_t k = 0; k < sizeof temporaries / sizeof *temporaries; k++)
        (void)weft_buffer_release(temporaries[k]);
    return step;
}
