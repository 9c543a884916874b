/* What differs between C and C++, and between compilers, in a kernel. Not for direct use.
 *
 * Attributes take the place of compiler flags, so that weft.pc has none that nvcc would reject or
 * that would change the rest of the user's program. */
#ifndef WEFT_DETAIL_COMPILER_H
#define WEFT_DETAIL_COMPILER_H

#include <weft/detail/each.h>
#include <weft/detail/launch.h>

#define WEFT_UNUSED_ __attribute__((unused))
#define WEFT_INLINE_ static inline __attribute__((always_inline))

/* clang is not told that iterations are independent: it would then share a body's local arrays
 * among the lanes of a vector. It checks for overlap at run time instead. */
#if defined(__clang__) || defined(__NVCC__)
#define WEFT_INDEPENDENT_RANGE_
#else
#define WEFT_INDEPENDENT_RANGE_ _Pragma("GCC ivdep")
#endif
#define WEFT_INDEPENDENT_TEAM_ /* they take turns with one scratch memory */

/* Sanitized loops do not vectorise, so -O3 would only make them slow to compile. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEFT_OPTIMISED_
#define WEFT_FLATTENED_
#else
#define WEFT_OPTIMISED_ __attribute__((optimize("O3", "no-math-errno")))
/* Unasked, gcc inlines no helper into a loop that is optimised otherwise than the helper is. */
#define WEFT_FLATTENED_ __attribute__((flatten))
#endif

/* In C a row is an array as long as the pitch, and a window that holds only some columns is indexed
 * beyond that. */
#ifdef __cplusplus
#define WEFT_ANY_COLUMN_
#else
#define WEFT_ANY_COLUMN_ __attribute__((no_sanitize("bounds")))
#endif

#if defined(__has_attribute) && !defined(__NVCC__)
#if __has_attribute(unavailable)
#define WEFT_UNAVAILABLE_(why) __attribute__((unavailable(why)))
#endif
#endif
#ifndef WEFT_UNAVAILABLE_
#define WEFT_UNAVAILABLE_(why)
#endif

#ifdef __x86_64__
#define WEFT_AVX2_ __attribute__((target("avx2,fma")))
#define WEFT_AVX512_ __attribute__((target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")))
#else
#define WEFT_AVX2_
#define WEFT_AVX512_
#endif

#ifdef __cplusplus

template <class T, int rank> struct weft_rows_ {
    T *base;
    const int64_t *pitch;
    int64_t offset;

    __attribute__((always_inline)) decltype(auto) operator[](int64_t i) const
    {
        if constexpr (rank == 1)
            return base[offset + i];
        else
            return weft_rows_<T, rank - 1>{base, pitch + 1, (offset + i) * pitch[1]};
    }
};

WEFT_INLINE_ weft_reach_ weft_reach_of_(int64_t index)
{
    return weft_exact_(index);
}

WEFT_INLINE_ weft_reach_ weft_reach_of_(weft_reach_ reach)
{
    return reach;
}

#define WEFT_PLAIN_(T) std::remove_const_t<T>
#define WEFT_CONST_(T) std::add_const_t<T>
#define WEFT_CAST_(T, pointer) static_cast<T>(pointer)
#define WEFT_REACH_OF_(subscript) weft_reach_of_(subscript)
#define WEFT_DECLARE_VALUE_(T, name, from)                                                         \
    static_assert(!std::is_array<T>::value,                                                        \
                  "an array is passed as a pointer: put it in a struct");                          \
    WEFT_UNUSED_ WEFT_CONST_(T) &name = from;
#define WEFT_DECLARE_ROWS_(T, name, rank, from)                                                    \
    WEFT_UNUSED_ const weft_rows_<T, rank> name = {static_cast<T *>((from).base), (from).pitch, 0};

#else

#define WEFT_PITCHES_1(pitch)
#define WEFT_PITCHES_2(pitch) [(pitch)[1]]
#define WEFT_PITCHES_3(pitch) WEFT_PITCHES_2(pitch)[(pitch)[2]]
#define WEFT_PITCHES_4(pitch) WEFT_PITCHES_3(pitch)[(pitch)[3]]
#define WEFT_PITCHES_5(pitch) WEFT_PITCHES_4(pitch)[(pitch)[4]]
#define WEFT_PITCHES_6(pitch) WEFT_PITCHES_5(pitch)[(pitch)[5]]

#define WEFT_PLAIN_(T) T
#define WEFT_CONST_(T) __typeof__(T) const
#define WEFT_CAST_(T, pointer) ((T)(pointer))
/* clang-format off */
#define WEFT_REACH_OF_(subscript)                                                                  \
    _Generic((subscript), weft_reach_: weft_same_, default: weft_exact_)(subscript)
/* clang-format on */
#define WEFT_DECLARE_VALUE_(T, name, from) WEFT_UNUSED_ WEFT_CONST_(T) name = from;
#define WEFT_DECLARE_ROWS_(T, name, rank, from)                                                    \
    __extension__ WEFT_UNUSED_ T(*const name) WEFT_JOIN_(WEFT_PITCHES_, rank)((from).pitch) =      \
        (from).base;

#endif

#endif
