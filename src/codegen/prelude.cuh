// What comes before a kernel's text on a GPU. The text was expanded by the host's preprocessor, so
// it holds whatever the C library's macros stand for.

#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#define restrict __restrict__
#define __extension__
#define _Generic(...) weft_atomic_ // only WEFT_ATOMIC_ADD leaves one

#define __builtin_offsetof(T, member) ((size_t)__INTADDR__(&((T *)0)->member))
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

template <class T, class V> WEFT_INLINE T weft_atomic_(int, T *element, V value)
{
    if constexpr (sizeof(T) == 8 && T(0.5) == 0)
        return (T)atomicAdd((unsigned long long *)element, (unsigned long long)(T)value);
    else
        return atomicAdd(element, (T)value);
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

// An index below the seam's start has wrapped round, and lies past the end.
template <class T, int rank> struct weft_seamed_rows {
    T *base;
    const int64_t *pitch;
    int64_t offset;
    const int64_t *extent;
    const weft_interval *seam;

    __forceinline__ decltype(auto) operator[](int64_t i) const
    {
        const int64_t at = offset + (i < seam->lo ? i + *extent : i);
        if constexpr (rank == 1)
            return base[at];
        else
            return weft_seamed_rows<T, rank - 1>{base, pitch + 1, at * pitch[1], extent + 1, seam + 1};
    }
};

// `dim` and `step` are the cut of a launch that reduces.
template <int rank> struct weft_range {
    int64_t dim, step, lo[rank], extent[rank];
};

// All dimensions but the last count as one: the rows.
template <int rank> WEFT_INLINE int64_t weft_row_count(const weft_range<rank> &range)
{
    int64_t rows = 1;
    for (int d = 0; d < rank - 1; d++)
        rows *= range.extent[d];
    return rows;
}

// Returns the quotient and leaves the remainder. Dividing 64-bit numbers is slow.
WEFT_INLINE int64_t weft_divide(int64_t &number, int64_t by)
{
    const int64_t quotient = (number | by) >> 32 ? number / by : (uint32_t)number / (uint32_t)by;
    number -= quotient * by;
    return quotient;
}

template <int rank, class Body>
WEFT_INLINE void weft_visit(const weft_range<rank> &range, int64_t row, int64_t column, Body &body)
{
    int64_t at[rank];
    at[rank - 1] = range.lo[rank - 1] + column;
#pragma unroll
    for (int d = rank - 2; d > 0; d--) {
        const int64_t outer = weft_divide(row, range.extent[d]);
        at[d] = range.lo[d] + row;
        row = outer;
    }
    if constexpr (rank > 1)
        at[0] = range.lo[0] + row;
    body(at);
}

// Runs `unroll` iterations that are `stride` apart, from `first`, with no test between them where
// all are below `end`, so that their loads are in flight together.
template <int unroll, class Visit>
WEFT_INLINE void weft_unrolled(int64_t first, int64_t stride, int64_t end, Visit visit)
{
    if (first + (unroll - 1) * stride < end) {
#pragma unroll
        for (int u = 0; u < unroll; u++)
            visit(first + u * stride);
    } else if constexpr (unroll > 1) {
#pragma unroll 1
        for (; first < end; first += stride)
            visit(first);
    }
}

template <int unroll, int rank, class Body>
WEFT_INLINE void weft_for_all(const weft_range<rank> &range, Body body)
{
    const int64_t columns = range.extent[rank - 1];
    if constexpr (rank == 1) {
        const int64_t tile = unroll * WEFT_THREADS;
#pragma unroll 1
        for (int64_t x = blockIdx.x * tile + threadIdx.x; x < columns; x += gridDim.x * tile)
            weft_unrolled<unroll>(x, WEFT_THREADS, columns,
                                  [&](int64_t column) { weft_visit(range, 0, column, body); });
    } else {
        const int64_t rows = weft_row_count(range);
        const int64_t width = blockDim.x, height = blockDim.y;
#pragma unroll 1
        for (int64_t y = (blockIdx.y * height + threadIdx.y) * unroll; y < rows;
             y += gridDim.y * height * unroll)
#pragma unroll 1
            for (int64_t x = blockIdx.x * width + threadIdx.x; x < columns; x += gridDim.x * width)
                weft_unrolled<unroll>(y, 1, rows,
                                      [&](int64_t row) { weft_visit(range, row, x, body); });
    }
}

// One thread block runs one block of the cut. The order does not depend on `unroll`.
template <int unroll, int rank, class Body>
WEFT_INLINE void weft_for_block(weft_range<rank> range, Body body)
{
    int64_t block = blockIdx.x;
#pragma unroll
    for (int d = rank - 1; d >= 0; d--) {
        if (d > range.dim)
            continue;
        const int64_t step = d == range.dim ? range.step : 1;
        const int64_t outer = weft_divide(block, (range.extent[d] - 1) / step + 1);
        const int64_t left = range.extent[d] - block * step;
        range.lo[d] += block * step;
        range.extent[d] = left < step ? left : step;
        block = outer;
    }
    const int64_t rows = weft_row_count(range), columns = range.extent[rank - 1];
    const int64_t width = blockDim.x;
#pragma unroll 1
    for (int64_t y = threadIdx.y; y < rows; y += blockDim.y)
#pragma unroll 1
        for (int64_t x = threadIdx.x; x < columns; x += width * unroll)
            weft_unrolled<unroll>(x, width, columns,
                                  [&](int64_t column) { weft_visit(range, y, column, body); });
}

enum { WEFT_SUM, WEFT_MIN, WEFT_MAX };

template <int how, class T> WEFT_INLINE T weft_identity()
{
    if constexpr (how == WEFT_SUM)
        return 0;
    else if constexpr (T(0.5) != 0)
        return how == WEFT_MIN ? __builtin_huge_val() : -__builtin_huge_val();
    else if constexpr (T(-1) > 0)
        return how == WEFT_MIN ? T(-1) : 0;
    else
        return T((1UL << (8 * sizeof(T) - 1)) - (how == WEFT_MIN));
}

template <int how, class T> WEFT_INLINE T weft_combine(T a, T b)
{
    if constexpr (how != WEFT_SUM)
        return b != b || (how == WEFT_MIN ? b < a : b > a) ? b : a;
    else if constexpr (T(0.5) != 0)
        return a + b;
    else
        return T((uint64_t)a + (uint64_t)b);
}

// A fixed tree over the thread block's partials, written to results[blockIdx.x].
template <int how, class T> WEFT_INLINE void weft_finish(T partial, T *results)
{
    __shared__ T tree[WEFT_THREADS];
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    tree[thread] = partial;
    for (unsigned half = WEFT_THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (thread < half)
            tree[thread] = weft_combine<how>(tree[thread], tree[thread + half]);
    }
    if (thread == 0)
        results[blockIdx.x] = tree[0];
}

} // namespace weft
