/* Derivatives of the functions of <math.h> and <complex.h>. Each result has a column of its own, so
 * that a failure names the function. */
#include <complex.h>

#include "compare.h"

enum { N = 16 };

/* clang-format off */
WEFT_KERNEL(of_one, (i), (WEFT_IN(double, a, i), WEFT_OUT(double, y, i, WEFT_ALL)),
{
    const double x = a[i];
    y[i][0] = acos(x);
    y[i][1] = asin(x);
    y[i][2] = atan(x);
    y[i][3] = cos(x);
    y[i][4] = sin(x);
    y[i][5] = tan(x);
    y[i][6] = asinh(x);
    y[i][7] = atanh(x);
    y[i][8] = cosh(x);
    y[i][9] = sinh(x);
    y[i][10] = tanh(x);
    y[i][11] = exp(x);
    y[i][12] = exp2(x);
    y[i][13] = exp10(x);
    y[i][14] = expm1(x);
    y[i][15] = log1p(x);
    y[i][16] = cbrt(x);
    y[i][17] = fabs(x);
    y[i][18] = erf(x);
    y[i][19] = erfc(x);
    y[i][20] = j0(x);
    y[i][21] = j1(x);
    y[i][22] = acosh(2 + x);
    y[i][23] = log(1 + x);
    y[i][24] = log10(1 + x);
    y[i][25] = log2(1 + x);
    y[i][26] = sqrt(1 + x);
    y[i][27] = y0(1 + x);
    y[i][28] = y1(1 + x);
    y[i][29] = lgamma(4 * x);
    y[i][30] = tgamma(4 * x);
    y[i][31] = lgamma(20 + x);
    y[i][32] = jn(3, 4 * x);
    y[i][33] = jn(0, x);
    y[i][34] = yn(2, 2 + x);
})

WEFT_KERNEL(of_several, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i, WEFT_ALL)),
{
    const double x = a[i], w = b[i];
    double whole, sine, cosine;
    int exponent, quotient;
    sincos(x * w, &sine, &cosine);
    y[i][0] = atan2(x, w);
    y[i][1] = hypot(x, w);
    y[i][2] = pow(1 + x, w);
    y[i][3] = pow(x, 3);
    y[i][4] = pow(2, w);
    y[i][5] = pow(x, -2.0) * x * x * w;
    y[i][6] = fmod(5 * x, 1 + w);
    y[i][7] = remainder(5 * x, 1 + w);
    y[i][8] = copysign(x, w);
    y[i][9] = nextafter(x, w);
    y[i][10] = fdim(x, w);
    y[i][11] = fmax(x, w);
    y[i][12] = fmin(x, w);
    y[i][13] = fma(x, w, x * x);
    y[i][14] = ldexp(x, 3);
    y[i][15] = scalbn(x, -2);
    y[i][16] = scalbln(x, 2);
    y[i][17] = frexp(9 * x, &exponent);
    y[i][18] = x * exponent;
    y[i][19] = modf(5 * x, &whole);
    y[i][20] = whole * w;
    y[i][21] = remquo(3 * x, 2 + w, &quotient);
    y[i][22] = x * (quotient % 4);
    y[i][23] = sine * w;
    y[i][24] = cosine * x;
    y[i][25] = w * (ceil(3 * x) + floor(3 * x) + nearbyint(3 * x) + rint(3 * x));
    y[i][26] = w * (round(3 * x) + trunc(3 * x) + logb(x) + ilogb(x));
    y[i][27] = w * (double)(lrint(3 * x) + lround(3 * x) + llrint(3 * x) + llround(3 * x));
    y[i][28] = isnan(x) || isinf(x) || !isfinite(w) || signbit(x) ? w : x * w;
})

WEFT_KERNEL(of_complex, (i), (WEFT_IN(double complex, a, i), WEFT_IN(double complex, b, i),
                              WEFT_OUT(double complex, y, i, WEFT_ALL)),
{
    const double complex z = a[i], w = b[i];
    y[i][0] = conj(z);
    y[i][1] = cproj(z);
    y[i][2] = cexp(z);
    y[i][3] = clog(z);
    y[i][4] = csqrt(z);
    y[i][5] = csin(z);
    y[i][6] = ccos(z);
    y[i][7] = ctan(z);
    y[i][8] = csinh(z);
    y[i][9] = ccosh(z);
    y[i][10] = ctanh(z);
    y[i][11] = casin(z);
    y[i][12] = cacos(z);
    y[i][13] = catan(z);
    y[i][14] = casinh(z);
    y[i][15] = cacosh(z);
    y[i][16] = catanh(z);
    y[i][17] = creal(z);
    y[i][18] = cimag(z);
    y[i][19] = cabs(z);
    y[i][20] = carg(z);
    y[i][21] = cpow(z, w);
    y[i][22] = cpow(z, 3);
    y[i][23] = cpow(2, w);
})
/* clang-format on */

TEST_EVERYWHERE(functions_of_one_real_number_have_derivatives)
{
    new_subject();
    const weft_buffer a = input(doubles_in(weft_shape(N), -0.9, 0.9));
    const weft_buffer y = output(matrix(N, 35));
    CHECK_DERIVATIVES(RECORD(of_one(q, weft_shape(N), a, y)));
}

TEST_EVERYWHERE(functions_of_several_numbers_and_step_functions_have_derivatives)
{
    new_subject();
    const weft_buffer a = input(doubles_in(weft_shape(N), -0.9, 0.9));
    const weft_buffer b = input(doubles_in(weft_shape(N), -0.9, 0.9));
    const weft_buffer y = output(matrix(N, 29));
    CHECK_DERIVATIVES(RECORD(of_several(q, weft_shape(N), a, b, y)));
}

/* The points lie in all four quadrants, where the inverse functions take different branches. */
TEST_EVERYWHERE(functions_of_complex_numbers_have_derivatives)
{
    new_subject();
    const weft_type type = WEFT_TYPE(double complex);
    const weft_buffer a = input(elements(type, "dd", weft_shape(N), -1.4, 1.4));
    const weft_buffer b = input(elements(type, "dd", weft_shape(N), -1, 1));
    const weft_buffer y = output(elements(type, "dd", weft_shape(N, 24), -1, 1));
    CHECK_DERIVATIVES(RECORD(of_complex(q, weft_shape(N), a, b, y)));
}
