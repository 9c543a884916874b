// The functions of the C library and of gcc that a GPU lacks, or has with another meaning. Generated
// code gives each argument the type of its parameter, so the vendor's overloads of the rest are right.

namespace weft {

template <class T> WEFT_INLINE int isnan(T x) { return x != x; }
template <class T> WEFT_INLINE int isinf(T x) { return ::isinf(x) != 0; }
template <class T> WEFT_INLINE int isinf_sign(T x) { return ::isinf(x) ? x < 0 ? -1 : 1 : 0; }
template <class T> WEFT_INLINE int isfinite(T x) { return ::isfinite(x) != 0; }
template <class T> WEFT_INLINE int signbit(T x) { return ::signbit(x) != 0; }
template <class T> WEFT_INLINE int islessgreater(T x, T y) { return x < y || x > y; }
template <class T> WEFT_INLINE int isunordered(T x, T y) { return x != x || y != y; }

// The results are glibc's FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL and FP_NORMAL.
template <class T> WEFT_INLINE int fpclassify(T x)
{
    const T least_normal = sizeof(T) == 4 ? 1.17549435082228751e-38 : 2.2250738585072014e-308;
    return x != x ? 0 : ::isinf(x) ? 1 : x == 0 ? 2 : ::fabs(x) < least_normal ? 3 : 4;
}

template <class T> WEFT_INLINE int isnormal(T x) { return weft::fpclassify(x) == 4; }

WEFT_INLINE int abs(int x) { return x < 0 ? -x : x; }
WEFT_INLINE long labs(long x) { return x < 0 ? -x : x; }
WEFT_INLINE long imaxabs(long x) { return x < 0 ? -x : x; }
WEFT_INLINE long long llabs(long long x) { return x < 0 ? -x : x; }

#ifdef __HIP__
WEFT_INLINE int popcount(unsigned x) { return __builtin_popcount(x); }
WEFT_INLINE int popcountl(uint64_t x) { return __builtin_popcountl(x); }
WEFT_INLINE int clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
WEFT_INLINE int clzl(uint64_t x) { return x ? __builtin_clzl(x) : 64; }
#else
WEFT_INLINE int popcount(unsigned x) { return __popc(x); }
WEFT_INLINE int popcountl(uint64_t x) { return __popcll(x); }
WEFT_INLINE int clz(unsigned x) { return __clz((int)x); }
WEFT_INLINE int clzl(uint64_t x) { return __clzll((long long)x); }
#endif

WEFT_INLINE int ctz(unsigned x) { return popcount(~x & (x - 1)); }
WEFT_INLINE int ctzl(uint64_t x) { return popcountl(~x & (x - 1)); }
WEFT_INLINE int ffs(int x) { return x ? ctz(x) + 1 : 0; }
WEFT_INLINE int ffsl(long x) { return x ? ctzl(x) + 1 : 0; }
WEFT_INLINE int parity(unsigned x) { return popcount(x) & 1; }
WEFT_INLINE int parityl(uint64_t x) { return popcountl(x) & 1; }
WEFT_INLINE int clrsb(int x) { return clz(x ^ x >> 31) - 1; }
WEFT_INLINE int clrsbl(long x) { return clzl(x ^ x >> 63) - 1; }
WEFT_INLINE int popcountll(uint64_t x) { return popcountl(x); }
WEFT_INLINE int clzll(uint64_t x) { return clzl(x); }
WEFT_INLINE int ctzll(uint64_t x) { return ctzl(x); }
WEFT_INLINE int ffsll(long x) { return ffsl(x); }
WEFT_INLINE int parityll(uint64_t x) { return parityl(x); }
WEFT_INLINE int clrsbll(long x) { return clrsbl(x); }
WEFT_INLINE unsigned short bswap16(unsigned short x) { return (unsigned short)(x << 8 | x >> 8); }
WEFT_INLINE unsigned bswap32(unsigned x) { return (unsigned)bswap16(x) << 16 | bswap16(x >> 16); }
WEFT_INLINE uint64_t bswap64(uint64_t x) { return (uint64_t)bswap32(x) << 32 | bswap32(x >> 32); }

// The conversions of <weft/detail/half.h>.
#if defined(__HIP__) && (defined(__clang__) || defined(__FLT16_MAX__))
// clang has __fp16 on every target, and _Float16 only on some.
#ifdef __clang__
#define WEFT_BINARY16 __fp16
#else
#define WEFT_BINARY16 _Float16
#endif
WEFT_INLINE float weft_widen_half_(unsigned short bits) { return (float)__builtin_bit_cast(WEFT_BINARY16, bits); }
WEFT_INLINE unsigned short weft_narrow_half_(float x) { return __builtin_bit_cast(unsigned short, (WEFT_BINARY16)x); }
#elif !defined(__HIP__)
WEFT_INLINE float weft_widen_half_(unsigned short bits)
{
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

WEFT_INLINE unsigned short weft_narrow_half_(float x)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif

WEFT_INLINE float weft_widen_bfloat_(unsigned short bits) { return __builtin_bit_cast(float, (unsigned)bits << 16); }

WEFT_INLINE unsigned short weft_narrow_bfloat_(float x)
{
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

WEFT_INLINE void *memmove(void *to, const void *from, uint64_t size)
{
    for (uint64_t k = 0; k < size; k++) {
        const uint64_t at = to < from ? k : size - 1 - k;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

WEFT_INLINE int memcmp(const void *a, const void *b, uint64_t size)
{
    int difference = 0;
    for (uint64_t k = 0; k < size && !difference; k++)
        difference = ((const uint8_t *)a)[k] - ((const uint8_t *)b)[k];
    return difference;
}

WEFT_INLINE uint64_t strlen(const void *text)
{
    uint64_t length = 0;
    while (((const char *)text)[length])
        length++;
    return length;
}

WEFT_INLINE int strcmp(const void *a, const void *b) { return weft::memcmp(a, b, strlen(a) + 1); }

// C++ has no ++ or -- for a bool.
template <class T> WEFT_INLINE bool weft_step(T &flag, int step)
{
    const bool old = flag;
    flag = old + step;
    return old;
}

#ifndef __HIP__
#define WEFT_WIDE(operand) (operand)
#else
#define WEFT_WIDE(operand) weft_marked(operand)

// AMD's compiler has no library for 128-bit integers. Generated code marks the last operand of each
// operation that would need one, and the overloads below then take it.
typedef unsigned __int128 weft_u128;

template <class T> WEFT_INLINE weft_u128 weft_magnitude(T x) { return x < 0 ? -(weft_u128)x : (weft_u128)x; }

template <class To, class From> WEFT_INLINE To weft_convert(From x)
{
    if constexpr (sizeof(From) == 16 && sizeof(To) < 16 && To(0.5) == 0.5) {
        // The lowest bit that is kept says whether any was dropped, so there is only one rounding.
        const weft_u128 size = weft_magnitude(x);
        const int shift = 64 - clzl((uint64_t)(size >> 64));
        const uint64_t top = (uint64_t)(size >> shift) | (size >> shift << shift != size);
        return (To)::ldexp((double)(To)top * (x < 0 ? -1 : 1), shift);
    } else if constexpr (sizeof(To) == 16 && sizeof(From) < 16 && From(0.5) == 0.5) {
        const double size = ::fabs((double)x), high = ::floor(size * 0x1p-64);
        const weft_u128 whole = (weft_u128)(uint64_t)high << 64 | (uint64_t)(size - high * 0x1p64);
        return (To)(x < 0 ? -whole : whole);
    } else {
        return (To)x;
    }
}

template <class T> struct weft_wide {
    T value;
    template <class To> explicit operator To() const { return weft_convert<To>(value); }
};

template <class T> WEFT_INLINE weft_wide<T> weft_marked(T value) { return {value}; }

template <class T> WEFT_INLINE T operator/(T a, weft_wide<T> b)
{
    if constexpr (sizeof(T) < 16) {
        return a / b.value;
    } else {
        weft_u128 left = weft_magnitude(a), quotient = 0;
        const weft_u128 divisor = weft_magnitude(b.value);
        for (int bit = 127; bit >= 0; bit--) {
            const bool fits = left >> bit >= divisor;
            left -= fits ? divisor << bit : 0;
            quotient = quotient << 1 | fits;
        }
        return (T)((a < 0) != (b.value < 0) ? -quotient : quotient);
    }
}

template <class T> WEFT_INLINE T operator%(T a, weft_wide<T> b) { return a - a / b * b.value; }

#define WEFT_WIDE_UPDATE(op, operand)                                                              \
    template <class A, class T> WEFT_INLINE auto operator op##=(A &a, weft_wide<T> b)              \
    {                                                                                              \
        auto result = a;                                                                           \
        a = result = weft_convert<decltype(result)>(weft_convert<T>(result) op operand);           \
        return result;                                                                             \
    }
WEFT_WIDE_UPDATE(+, b.value) WEFT_WIDE_UPDATE(-, b.value) WEFT_WIDE_UPDATE(*, b.value)
WEFT_WIDE_UPDATE(/, b) WEFT_WIDE_UPDATE(%, b)
#endif

} // namespace weft
