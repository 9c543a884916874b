// C's complex numbers and <complex.h> for a GPU. Only a kernel that uses them gets this text.

#define WEFT_COMPLEX(T, real, imaginary) weft_make_complex<T>(real, imaginary)
#define WEFT_RESIZE(T, number) weft_resize<T>(number)
#define WEFT_IS_NOT_ZERO weft_is_not_zero

namespace weft {

template <class T> struct weft_complex {
    T re, im;
};

typedef weft_complex<float> weft_complex_float;
typedef weft_complex<double> weft_complex_double;

#define WEFT_C weft_complex<T>
#define WEFT_FUNCTION template <class T> WEFT_INLINE

template <class T, class A, class B> constexpr WEFT_C weft_make_complex(A re, B im)
{
    return {(T)re, (T)im};
}

template <class T, class U> WEFT_INLINE WEFT_C weft_resize(weft_complex<U> z) { return {(T)z.re, (T)z.im}; }
WEFT_FUNCTION bool weft_is_not_zero(WEFT_C z) { return z.re != 0 || z.im != 0; }
WEFT_FUNCTION bool operator==(WEFT_C a, WEFT_C b) { return a.re == b.re && a.im == b.im; }
WEFT_FUNCTION bool operator!=(WEFT_C a, WEFT_C b) { return !(a == b); }
WEFT_FUNCTION WEFT_C operator-(WEFT_C a) { return {-a.re, -a.im}; }
WEFT_FUNCTION WEFT_C operator+(WEFT_C a, WEFT_C b) { return {a.re + b.re, a.im + b.im}; }
WEFT_FUNCTION WEFT_C operator+(WEFT_C a, T b) { return {a.re + b, a.im}; }
WEFT_FUNCTION WEFT_C operator+(T a, WEFT_C b) { return {a + b.re, b.im}; }
WEFT_FUNCTION WEFT_C operator-(WEFT_C a, WEFT_C b) { return {a.re - b.re, a.im - b.im}; }
WEFT_FUNCTION WEFT_C operator-(WEFT_C a, T b) { return {a.re - b, a.im}; }
WEFT_FUNCTION WEFT_C operator-(T a, WEFT_C b) { return {a - b.re, -b.im}; }
WEFT_FUNCTION WEFT_C operator*(WEFT_C a, T b) { return {a.re * b, a.im * b}; }
WEFT_FUNCTION WEFT_C operator*(T a, WEFT_C b) { return {a * b.re, a * b.im}; }
WEFT_FUNCTION WEFT_C operator/(WEFT_C a, T b) { return {a.re / b, a.im / b}; }

template <class T> struct weft_sum<WEFT_C> {
    static WEFT_C identity() { return {0, 0}; }
    static WEFT_C combine(WEFT_C a, WEFT_C b) { return a + b; }
};

WEFT_FUNCTION bool weft_is_infinite(WEFT_C z) { return isinf(z.re) || isinf(z.im); }

// The direction of an infinite number. Of a finite one, the number itself with 0 for each NaN.
WEFT_FUNCTION WEFT_C weft_direction(WEFT_C z)
{
    if (weft_is_infinite(z))
        return {::copysign(T(isinf(z.re)), z.re), ::copysign(T(isinf(z.im)), z.im)};
    return {z.re != z.re ? T(0) : z.re, z.im != z.im ? T(0) : z.im};
}

WEFT_FUNCTION WEFT_C weft_product(WEFT_C a, WEFT_C b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// As C's Annex G asks, an infinite factor gives an infinite product, and not two NaNs.
WEFT_FUNCTION WEFT_C operator*(WEFT_C a, WEFT_C b)
{
    const WEFT_C z = weft_product(a, b);
    if (WEFT_UNLIKELY(z.re != z.re && z.im != z.im) && (weft_is_infinite(a) || weft_is_infinite(b)))
        return weft_product(weft_direction(a), weft_direction(b)) * T(__builtin_inf());
    return z;
}

// Smith's method, which does not overflow where the quotient does not.
WEFT_FUNCTION WEFT_C operator/(WEFT_C a, WEFT_C b)
{
    const bool is_flat = ::fabs(b.re) >= ::fabs(b.im);
    const T ratio = is_flat ? b.im / b.re : b.re / b.im;
    const WEFT_C z = is_flat ? WEFT_C{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio)
                             : WEFT_C{a.re * ratio + a.im, a.im * ratio - a.re} / (b.re * ratio + b.im);
    if (z.re == z.re || z.im == z.im)
        return z;
    if (!weft_is_not_zero(b))
        return a * ::copysign(T(__builtin_inf()), b.re);
    if (weft_is_infinite(a) == weft_is_infinite(b))
        return z;
    return weft_product(weft_direction(a), weft_direction(WEFT_C{b.re, -b.im})) *
           T(weft_is_infinite(a) ? __builtin_inf() : 0);
}

WEFT_FUNCTION WEFT_C operator/(T a, WEFT_C b) { return WEFT_C{a, 0} / b; }

// The right side already has the precision in which C computes the update.
#define WEFT_UPDATE(op)                                                                            \
    template <class T, class U> WEFT_INLINE WEFT_C operator op##=(WEFT_C &a, weft_complex<U> b)    \
    {                                                                                              \
        return a = weft_resize<T>(weft_resize<U>(a) op b);                                         \
    }                                                                                              \
    template <class T, class U> WEFT_INLINE WEFT_C operator op##=(WEFT_C &a, U b)                  \
    {                                                                                              \
        return a = weft_resize<T>(weft_resize<U>(a) op b);                                         \
    }                                                                                              \
    template <class T, class U> WEFT_INLINE T operator op##=(T &a, weft_complex<U> b)              \
    {                                                                                              \
        return a = (T)((U)a op b).re;                                                              \
    }
WEFT_UPDATE(+) WEFT_UPDATE(-) WEFT_UPDATE(*) WEFT_UPDATE(/)

WEFT_FUNCTION WEFT_C operator++(WEFT_C &a, int) { return {a.re++, a.im}; }
WEFT_FUNCTION WEFT_C operator--(WEFT_C &a, int) { return {a.re--, a.im}; }

// These two multiply by i and by -i.
WEFT_FUNCTION WEFT_C weft_left(WEFT_C z) { return {-z.im, z.re}; }
WEFT_FUNCTION WEFT_C weft_right(WEFT_C z) { return {z.im, -z.re}; }

// A zero factor gives zero even where the other one has overflowed.
WEFT_FUNCTION T weft_scaled(T size, T factor) { return factor == 0 ? factor * ::copysign(T(1), size) : size * factor; }

WEFT_FUNCTION T creal(WEFT_C z) { return z.re; }
WEFT_FUNCTION T cimag(WEFT_C z) { return z.im; }
WEFT_FUNCTION T cabs(WEFT_C z) { return ::hypot(z.re, z.im); }
WEFT_FUNCTION T carg(WEFT_C z) { return ::atan2(z.im, z.re); }
WEFT_FUNCTION WEFT_C conj(WEFT_C z) { return {z.re, -z.im}; }

WEFT_FUNCTION WEFT_C cproj(WEFT_C z)
{
    return weft_is_infinite(z) ? WEFT_C{T(__builtin_inf()), ::copysign(T(0), z.im)} : z;
}

WEFT_FUNCTION WEFT_C cexp(WEFT_C z)
{
    const T size = ::exp(z.re);
    return {size * ::cos(z.im), weft_scaled(size, ::sin(z.im))};
}

WEFT_FUNCTION WEFT_C clog(WEFT_C z)
{
    const T large = ::fmax(::fabs(z.re), ::fabs(z.im)), small = ::fmin(::fabs(z.re), ::fabs(z.im));
    const bool is_near_one = large > T(0.5) && large < 2;
    return {is_near_one ? ::log1p((large - 1) * (large + 1) + small * small) / 2 : ::log(cabs(z)), carg(z)};
}

WEFT_FUNCTION WEFT_C csqrt(WEFT_C z)
{
    if (isinf(z.im) || !weft_is_not_zero(z))
        return {::fabs(z.im), z.im};
    const T root = ::sqrt(::fabs(z.re) / 2 + cabs(z / T(2)));
    return z.re >= 0 ? WEFT_C{root, z.im / (2 * root)}
                     : WEFT_C{::fabs(z.im) / (2 * root), ::copysign(root, z.im)};
}

WEFT_FUNCTION WEFT_C cpow(WEFT_C z, WEFT_C power)
{
    if (!weft_is_not_zero(z) && power.re > 0)
        return {0, 0};
    return cexp(power * clog(z));
}

WEFT_FUNCTION WEFT_C csinh(WEFT_C z)
{
    return {::sinh(z.re) * ::cos(z.im), weft_scaled(::cosh(z.re), ::sin(z.im))};
}

WEFT_FUNCTION WEFT_C ccosh(WEFT_C z)
{
    return {::cosh(z.re) * ::cos(z.im), weft_scaled(::sinh(z.re), ::sin(z.im))};
}

WEFT_FUNCTION WEFT_C ctanh(WEFT_C z)
{
    const T sine = ::sin(z.im), cosine = ::cos(z.im), sinh = ::sinh(z.re);
    if (::fabs(z.re) > 20)
        return {::copysign(T(1), z.re), 4 * sine * cosine * ::exp(-2 * ::fabs(z.re))};
    return WEFT_C{sinh * ::cosh(z.re), sine * cosine} / (sinh * sinh + cosine * cosine);
}

// The next three use Kahan's formulas, which are accurate near the branch points.
WEFT_FUNCTION WEFT_C casin(WEFT_C z)
{
    const WEFT_C a = csqrt(T(1) - z), b = csqrt(T(1) + z);
    return {::atan2(z.re, a.re * b.re - a.im * b.im), ::asinh(a.re * b.im - a.im * b.re)};
}

WEFT_FUNCTION WEFT_C cacos(WEFT_C z)
{
    const WEFT_C a = csqrt(T(1) - z), b = csqrt(T(1) + z);
    return {2 * ::atan2(a.re, b.re), ::asinh(b.re * a.im - b.im * a.re)};
}

WEFT_FUNCTION WEFT_C cacosh(WEFT_C z)
{
    const WEFT_C a = csqrt(z - T(1)), b = csqrt(z + T(1));
    return {::asinh(a.re * b.re + a.im * b.im), 2 * ::atan2(a.im, b.re)};
}

WEFT_FUNCTION WEFT_C catanh(WEFT_C z)
{
    const T x = ::fabs(z.re), y = z.im;
    return {::copysign(::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.re),
            ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

WEFT_FUNCTION WEFT_C csin(WEFT_C z) { return weft_right(csinh(weft_left(z))); }
WEFT_FUNCTION WEFT_C ccos(WEFT_C z) { return ccosh(weft_left(z)); }
WEFT_FUNCTION WEFT_C ctan(WEFT_C z) { return weft_right(ctanh(weft_left(z))); }
WEFT_FUNCTION WEFT_C casinh(WEFT_C z) { return weft_left(casin(weft_right(z))); }
WEFT_FUNCTION WEFT_C catan(WEFT_C z) { return weft_right(catanh(weft_left(z))); }

#define WEFT_FLOAT(name)                                                                           \
    template <class... Z> WEFT_INLINE auto name##f(Z... z) { return name(z...); }
WEFT_FLOAT(creal) WEFT_FLOAT(cimag) WEFT_FLOAT(cabs) WEFT_FLOAT(carg) WEFT_FLOAT(conj)
WEFT_FLOAT(cproj) WEFT_FLOAT(cexp) WEFT_FLOAT(clog) WEFT_FLOAT(csqrt) WEFT_FLOAT(cpow)
WEFT_FLOAT(csin) WEFT_FLOAT(ccos) WEFT_FLOAT(ctan) WEFT_FLOAT(csinh) WEFT_FLOAT(ccosh)
WEFT_FLOAT(ctanh) WEFT_FLOAT(casin) WEFT_FLOAT(cacos) WEFT_FLOAT(catan) WEFT_FLOAT(casinh)
WEFT_FLOAT(cacosh) WEFT_FLOAT(catanh)

} // namespace weft
