// What comes before a kernel's text on a GPU. The text was expanded by the host's preprocessor, so
// it holds whatever the C library's macros stand for.

#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#define restrict __restrict__
#define __extension__
#define _Generic(...) weft_atomic_ // only the atomic macros leave one

#ifndef __HIP__
#define __builtin_offsetof(T, member) ((size_t)__INTADDR__(&((T *)0)->member))
#endif

#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000U)
#define __builtin_inf() __builtin_bit_cast(double, 0x7ff0000000000000UL)
#define __builtin_nanf(payload) __builtin_bit_cast(float, 0x7fc00000U)
#define __builtin_nan(payload) __builtin_bit_cast(double, 0x7ff8000000000000UL)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() __builtin_inf()
#define __builtin_isnan(x) weft_isnan(x)
#define __builtin_isinf(x) weft_isinf(x)
#define __builtin_isinf_sign(x) weft_isinf_sign(x)
#define __builtin_isfinite(x) weft_isfinite(x)
#define __builtin_isnormal(x) weft_classify(0, 0, 1, 0, 0, x)
#define __builtin_fpclassify(...) weft_classify(__VA_ARGS__)
#define __builtin_signbit(x) weft_signbit(x)
#define __builtin_isgreater(x, y) ((x) > (y))
#define __builtin_isgreaterequal(x, y) ((x) >= (y))
#define __builtin_isless(x, y) ((x) < (y))
#define __builtin_islessequal(x, y) ((x) <= (y))
#define __builtin_islessgreater(x, y) weft_islessgreater(x, y)
#define __builtin_isunordered(x, y) (weft_isnan(x) | weft_isnan(y))

#define WEFT_INLINE static __forceinline__

namespace weft {

typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef short int16_t, int_least16_t;
typedef int int32_t, int_least32_t;
typedef long int64_t, int_least64_t, int_fast16_t, int_fast32_t, int_fast64_t, intptr_t, intmax_t,
    ptrdiff_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
typedef unsigned short uint16_t, uint_least16_t;
typedef unsigned uint32_t, uint_least32_t;
typedef unsigned long uint64_t, uint_least64_t, uint_fast16_t, uint_fast32_t, uint_fast64_t,
    uintptr_t, uintmax_t, size_t;
typedef float float_t;
typedef double double_t;

template <class T> WEFT_INLINE int weft_isnan(T x) { return x != x; }
template <class T> WEFT_INLINE int weft_isinf(T x) { return ::isinf(x); }
template <class T> WEFT_INLINE int weft_isfinite(T x) { return ::isfinite(x); }
template <class T> WEFT_INLINE int weft_signbit(T x) { return ::signbit(x); }
template <class T> WEFT_INLINE int weft_isinf_sign(T x) { return ::isinf(x) ? x < 0 ? -1 : 1 : 0; }
WEFT_INLINE int weft_islessgreater(double x, double y) { return x < y || x > y; }

template <class T>
WEFT_INLINE int weft_classify(int nan, int infinite, int normal, int subnormal, int zero, T x)
{
    const T least_normal = sizeof(T) == 4 ? 1.17549435082228751e-38 : 2.2250738585072014e-308;
    if (x != x)
        return nan;
    if (::isinf(x))
        return infinite;
    return x == 0 ? zero : ::fabs(x) >= least_normal ? normal : subnormal;
}

// In a C++ program these are functions, so their names reach the device as they are.
template <class T> WEFT_INLINE bool isnormal(T x) { return weft_classify(0, 0, 1, 0, 0, x); }
template <class T> WEFT_INLINE int fpclassify(T x) { return weft_classify(0, 1, 4, 3, 2, x); }
WEFT_INLINE bool isgreater(double x, double y) { return x > y; }
WEFT_INLINE bool isgreaterequal(double x, double y) { return x >= y; }
WEFT_INLINE bool isless(double x, double y) { return x < y; }
WEFT_INLINE bool islessequal(double x, double y) { return x <= y; }
WEFT_INLINE bool islessgreater(double x, double y) { return weft_islessgreater(x, y); }
WEFT_INLINE bool isunordered(double x, double y) { return x != x || y != y; }

WEFT_ATOMIC_OPERATIONS

template <class T> struct weft_plain {
    typedef T type;
};

template <class T> struct weft_plain<const T> : weft_plain<T> {};

template <bool wide> struct weft_bits {
    typedef unsigned type;
    typedef int signed_type;
};

template <> struct weft_bits<true> {
    typedef unsigned long long type;
    typedef long long signed_type;
};

#ifdef __HIP__

// ROCm 5 lacks these two for signed numbers of 64 bits.
template <class T> WEFT_INLINE T atomicMin(T *word, T value)
{
    return __hip_atomic_fetch_min(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <class T> WEFT_INLINE T atomicMax(T *word, T value)
{
    return __hip_atomic_fetch_max(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

WEFT_INLINE unsigned weft_trade(unsigned word, int bit) { return __shfl_xor(word, bit, 32); }

#else

// Gives the word of the thread whose number differs in this bit, which is below 32.
WEFT_INLINE unsigned weft_trade(unsigned word, int bit) { return __shfl_xor_sync(~0U, word, bit); }

#endif

template <class T>
WEFT_INLINE T weft_atomic_(int operation, T *element, typename weft_plain<T>::type value,
                           typename weft_plain<T>::type expected)
{
    typedef typename weft_bits<sizeof(T) == 8>::type Bits;
    typedef typename weft_bits<sizeof(T) == 8>::signed_type Signed;
    Bits *const word = (Bits *)element;
    const Bits bits = __builtin_bit_cast(Bits, value);
    if (operation == weft_exchange_)
        return __builtin_bit_cast(T, atomicExch(word, bits));
    if (operation == weft_swap_if_)
        return __builtin_bit_cast(T, atomicCAS(word, __builtin_bit_cast(Bits, expected), bits));
    if constexpr (T(0.5) != 0) {
        if (operation == weft_add_)
            return atomicAdd(element, value);
        for (Bits seen = *(volatile Bits *)word;;) {
            const T old = __builtin_bit_cast(T, seen);
            const Bits before = seen;
            if (!(operation == weft_min_ ? value < old : value > old) ||
                (seen = atomicCAS(word, before, bits)) == before)
                return old;
        }
    } else if (operation == weft_min_) {
        return T(-1) < 0 ? (T)atomicMin((Signed *)word, (Signed)bits) : (T)atomicMin(word, bits);
    } else if (operation == weft_max_) {
        return T(-1) < 0 ? (T)atomicMax((Signed *)word, (Signed)bits) : (T)atomicMax(word, bits);
    } else {
        return (T)(operation == weft_add_   ? atomicAdd(word, bits)
                   : operation == weft_and_ ? atomicAnd(word, bits)
                   : operation == weft_or_  ? atomicOr(word, bits)
                                            : atomicXor(word, bits));
    }
}

template <int rank> struct weft_array {
    void *base;
    int64_t extent[rank], pitch[rank];
};

template <class T, int rank> struct weft_rows {
    T *base;
    const int64_t *pitch;
    int64_t offset;

    __forceinline__ decltype(auto) operator[](int64_t i) const
    {
        if constexpr (rank == 1)
            return base[offset + i];
        else
            return weft_rows<T, rank - 1>{base, pitch + 1, (offset + i) * pitch[1]};
    }
};

struct weft_interval {
    int64_t lo, hi;
};

template <int count> struct weft_seams {
    weft_interval of[count];
};

// An array with a layout. Its pitches are strides, and the one `unit` dimensions on is 1.
template <class T, int rank, int unit> struct weft_strided_rows {
    T *base;
    const int64_t *stride;
    int64_t offset;

    __forceinline__ decltype(auto) operator[](int64_t i) const
    {
        const int64_t at = offset + (unit == 0 ? i : i * *stride);
        if constexpr (rank == 1)
            return base[at];
        else
            return weft_strided_rows<T, rank - 1, unit - 1>{base, stride + 1, at};
    }
};

// An index below the seam's start has wrapped round, and lies past the end.
template <class T, int rank> struct weft_seamed_rows {
    T *base;
    const int64_t *stride;
    int64_t offset;
    const int64_t *extent;
    const weft_interval *seam;

    __forceinline__ decltype(auto) operator[](int64_t i) const
    {
        const int64_t at = offset + (i < seam->lo ? i + *extent : i) * *stride;
        if constexpr (rank == 1)
            return base[at];
        else
            return weft_seamed_rows<T, rank - 1>{base, stride + 1, at, extent + 1, seam + 1};
    }
};

// Returns the quotient and leaves the remainder. Dividing 64-bit numbers is slow.
WEFT_INLINE int64_t weft_divide(int64_t &number, int64_t by)
{
    const int64_t quotient = (number | by) >> 32 ? number / by : (uint32_t)number / (uint32_t)by;
    number -= quotient * by;
    return quotient;
}

} // namespace weft
