/* Complex numbers and colour vectors, for the kernels of the example dirac. */
#ifndef EXAMPLES_DIRAC_ALGEBRA_H
#define EXAMPLES_DIRAC_ALGEBRA_H

#include <weft.h>

/* clang-format off */
WEFT_COMMON(
    typedef struct __attribute__((aligned(16))) { double re, im; } cplx;
    typedef struct { cplx c[3]; } colour;

    static inline cplx cplx_of(double re, double im) { const cplx z = {re, im}; return z; }
    static inline cplx conjugate(cplx a) { return cplx_of(a.re, -a.im); }
    static inline cplx scaled(double s, cplx a) { return cplx_of(s * a.re, s * a.im); }
    static inline cplx plus(cplx a, cplx b) { return cplx_of(a.re + b.re, a.im + b.im); }

    /* sum + a b */
    static inline cplx add_product(cplx sum, cplx a, cplx b)
    {
        return cplx_of(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re);
    }

    static inline cplx times(cplx a, cplx b) { return add_product(cplx_of(0, 0), a, b); }
)
/* clang-format on */

/* The subscripts of a field's numbers at one site, and at the sites around it. */
#define AT_SITE(count) t, z, y, x, WEFT_SPAN(0, count)
#define AROUND_SITE(count)                                                                         \
    WEFT_PERIODIC(t, 1), WEFT_PERIODIC(z, 1), WEFT_PERIODIC(y, 1), WEFT_PERIODIC(x, 1),            \
        WEFT_SPAN(0, count)

/* The coordinate one step forward or back in dimension `d` of a field, with periodic boundaries. */
#define AHEAD(i, field, d) ((i) + 1 < WEFT_EXTENT(field, d) ? (i) + 1 : 0)
#define BEHIND(i, field, d) ((i) > 0 ? (i)-1 : WEFT_EXTENT(field, d) - 1)

#endif
