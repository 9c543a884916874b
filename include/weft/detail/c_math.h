/* Gives mathematical functions their C meaning where kernels compile as C++. Not for direct use.
 *
 * C++ overloads these names, so abs(-2.5) and sqrt(2.0f) give other results than in C. A kernel's
 * text is therefore compiled inside a namespace that declares C's signatures and hides the
 * overloads. */
#ifndef WEFT_DETAIL_C_MATH_H
#define WEFT_DETAIL_C_MATH_H

#include <math.h>
#include <stdlib.h>

/* clang-format off */
#define WEFT_C_MATH_(X)                                                                            \
    X(double, acos, (double x), (x)) X(double, asin, (double x), (x))                              \
    X(double, atan, (double x), (x)) X(double, cos, (double x), (x))                               \
    X(double, sin, (double x), (x)) X(double, tan, (double x), (x))                                \
    X(double, acosh, (double x), (x)) X(double, asinh, (double x), (x))                            \
    X(double, atanh, (double x), (x)) X(double, cosh, (double x), (x))                             \
    X(double, sinh, (double x), (x)) X(double, tanh, (double x), (x))                              \
    X(double, exp, (double x), (x)) X(double, exp2, (double x), (x))                               \
    X(double, expm1, (double x), (x)) X(double, log, (double x), (x))                              \
    X(double, log10, (double x), (x)) X(double, log1p, (double x), (x))                            \
    X(double, log2, (double x), (x)) X(double, logb, (double x), (x))                              \
    X(double, cbrt, (double x), (x)) X(double, fabs, (double x), (x))                              \
    X(double, sqrt, (double x), (x)) X(double, erf, (double x), (x))                               \
    X(double, erfc, (double x), (x)) X(double, lgamma, (double x), (x))                            \
    X(double, tgamma, (double x), (x)) X(double, ceil, (double x), (x))                            \
    X(double, floor, (double x), (x)) X(double, nearbyint, (double x), (x))                        \
    X(double, rint, (double x), (x)) X(double, round, (double x), (x))                             \
    X(double, trunc, (double x), (x)) X(double, atan2, (double x, double y), (x, y))               \
    X(double, hypot, (double x, double y), (x, y)) X(double, pow, (double x, double y), (x, y))    \
    X(double, fmod, (double x, double y), (x, y))                                                  \
    X(double, remainder, (double x, double y), (x, y))                                             \
    X(double, copysign, (double x, double y), (x, y))                                              \
    X(double, nextafter, (double x, double y), (x, y))                                             \
    X(double, fdim, (double x, double y), (x, y)) X(double, fmax, (double x, double y), (x, y))    \
    X(double, fmin, (double x, double y), (x, y))                                                  \
    X(double, fma, (double x, double y, double z), (x, y, z))                                      \
    X(double, frexp, (double x, int *e), (x, e)) X(double, ldexp, (double x, int e), (x, e))       \
    X(double, scalbn, (double x, int e), (x, e)) X(double, scalbln, (double x, long e), (x, e))    \
    X(double, modf, (double x, double *y), (x, y))                                                 \
    X(double, remquo, (double x, double y, int *q), (x, y, q)) X(int, ilogb, (double x), (x))      \
    X(long, lrint, (double x), (x)) X(long, lround, (double x), (x))                               \
    X(long long, llrint, (double x), (x)) X(long long, llround, (double x), (x))                   \
    X(int, abs, (int x), (x))

#ifdef __cplusplus

#define WEFT_C_FUNCTION_(R, name, parameters, arguments)                                           \
    static inline __attribute__((always_inline)) R name parameters { return ::name arguments; }
#define WEFT_C_USING_(R, name, parameters, arguments) using ::weft_c_::name;

namespace weft_c_ { WEFT_C_MATH_(WEFT_C_FUNCTION_) }

#define WEFT_AS_C_(...)                                                                            \
    namespace weft_as_c_ { WEFT_C_MATH_(WEFT_C_USING_) namespace weft_text_ { __VA_ARGS__ } }      \
    using namespace weft_as_c_::weft_text_;

#else

#define WEFT_AS_C_(...) __VA_ARGS__

#endif
/* clang-format on */

#endif
