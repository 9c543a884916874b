/* The parts of a kernel's expansion that differ between C and C++, or between compilers. Not for
 * direct use.
 *
 * Attributes are used in place of compiler flags. So weft.pc needs no flag that nvcc would reject,
 * or that would change the rest of the user's program. */
#ifndef WEFT_DETAIL_COMPILER_H
#define WEFT_DETAIL_COMPILER_H

#include <weft/detail/each.h>
#include <weft/detail/launch.h>

#define WEFT_UNUSED_ __attribute__((unused))
#define WEFT_INLINE_ static inline __attribute__((always_inline))

/* Sanitized loops do not vectorise, so -O3 would only make them slow to compile. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEFT_OPTIMISED_
#define WEFT_FLATTENED_
#else
/* Do not add no-math-errno here. It would not reach sqrt, and gcc would then inline no helper that
 * has floating-point arithmetic. */
#define WEFT_OPTIMISED_ __attribute__((optimize("O3")))
/* Without `flatten`, gcc does not inline a helper into a loop that has other optimisation
 * options. */
#define WEFT_FLATTENED_ __attribute__((flatten))
#endif

/* In C, a row's type is an array whose length is the pitch. An allocation that holds only some of
 * the columns is indexed beyond that length, which the bounds sanitizer would report. */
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

#ifdef __CHAR_UNSIGNED__
#define WEFT_SIGN_OF_CHAR_ WEFT_UNSIGNED_CHAR_
#else
#define WEFT_SIGN_OF_CHAR_ 0
#endif

#if defined(__x86_64__) && !defined(__clang__)
#define WEFT_ORDER_OF_ARGUMENTS_ WEFT_LAST_ARGUMENT_FIRST_
#else
#define WEFT_ORDER_OF_ARGUMENTS_ 0
#endif

#ifdef __NO_MATH_ERRNO__
#define WEFT_ERRNO_ 0
#else
#define WEFT_ERRNO_ WEFT_KEEPS_ERRNO_
#endif

/* The base loop has no fused multiply-adds unless the program's flags allow that instruction. A
 * processor that has it runs the base loop only until a generated one is ready, so gcc is then told
 * to do without. Before version 13 its vectoriser may disregard that, so it is turned off too. */
#if !defined(__x86_64__) || defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) ||             \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || __FLT_EVAL_METHOD__ == 2 ||    \
    defined(__INTEL_LLVM_COMPILER) || defined(__NVCOMPILER)
#define WEFT_ROUNDING_ 0
#define WEFT_BASE_TARGET_
#elif !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
#define WEFT_ROUNDING_ (WEFT_EXACT_BODY_ | WEFT_EXACT_HELPERS_)
#define WEFT_BASE_TARGET_
#elif defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEFT_ROUNDING_ 0
#define WEFT_BASE_TARGET_
#else
#define WEFT_ROUNDING_ WEFT_EXACT_BODY_
#define WEFT_BASE_TARGET_ __attribute__((optimize("O3", "fp-contract=off", "no-tree-vectorize")))
#endif

#ifdef __x86_64__
#define WEFT_AVX2_ __attribute__((target("avx2,fma")))
#define WEFT_AVX512_ __attribute__((target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")))
/* The loop for aliased arrays needs AVX2, so the loop for older processors cannot call it. */
#define WEFT_BASE_LOOP_ WEFT_DEFINE_PLAIN_LOOP_
#else
#define WEFT_BASE_LOOP_ WEFT_DEFINE_RESTRICT_LOOP_
#define WEFT_AVX2_
#define WEFT_AVX512_
#endif

#ifdef __cplusplus

template <class T, int rank> struct weft_rows_ {
    T *base;
    const int64_t *pitch;
    int64_t offset;

    template <class U> __attribute__((always_inline)) operator weft_rows_<const U, rank>() const
    {
        return {base, pitch, offset};
    }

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

#define WEFT_BOOL_ bool
#define WEFT_BASIC_IF_(name, U) std::is_same<T, U>::value ? WEFT_BASIC_##name##_:

__extension__ template <class T> constexpr uint32_t weft_basic_of_()
{
    if constexpr (std::is_enum<T>::value)
        return weft_basic_of_<typename std::underlying_type<T>::type>();
    else
        return WEFT_BASIC_TYPES_(WEFT_BASIC_IF_) std::is_pointer<T>::value ? WEFT_BASIC_POINTER_
                                                                           : WEFT_NOT_BASIC_;
}

#define WEFT_BASIC_OF_(T) weft_basic_of_<std::remove_cv_t<T>>()
#define WEFT_LANGUAGE_ (WEFT_IS_CXX_ | WEFT_CONTRACTS_)
#define WEFT_ROWS_(T, name, rank, pitch) weft_rows_<T, rank> name
#define WEFT_PLAIN_(T) std::remove_const_t<T>
#define WEFT_CONST_(T) std::add_const_t<T>
#define WEFT_CAST_(T, pointer) static_cast<T>(pointer)
#define WEFT_REACH_OF_(subscript) weft_reach_of_(subscript)
#define WEFT_DECLARE_VALUE_(T, name, from)                                                         \
    static_assert(!std::is_array<T>::value,                                                        \
                  "an array is passed as a pointer: put it in a struct");                          \
    WEFT_UNUSED_ WEFT_CONST_(T) &name = from;
#define WEFT_DECLARE_ROWS_(T, name, rank, base, pitch)                                             \
    WEFT_UNUSED_ const weft_rows_<T, rank> name = {static_cast<T *>(base), pitch, 0};
#define WEFT_DECLARE_SCRATCH_(T, name, rank, extents)                                              \
    __extension__ T weft_room_of_##name extents;                                                   \
    WEFT_DECLARE_ROWS_(T, name, rank, static_cast<void *>(weft_room_of_##name), weft_extent_##name)

#else

#define WEFT_PITCHES_1(pitch)
#define WEFT_PITCHES_2(pitch) [(pitch)[1]]
#define WEFT_PITCHES_3(pitch) WEFT_PITCHES_2(pitch)[(pitch)[2]]
#define WEFT_PITCHES_4(pitch) WEFT_PITCHES_3(pitch)[(pitch)[3]]
#define WEFT_PITCHES_5(pitch) WEFT_PITCHES_4(pitch)[(pitch)[4]]
#define WEFT_PITCHES_6(pitch) WEFT_PITCHES_5(pitch)[(pitch)[5]]

/* clang-format off */
#define WEFT_BOOL_ _Bool
#define WEFT_BASIC_IF_(name, U) U: WEFT_BASIC_##name##_,
/* An array is classified as a pointer too, but a conditional does not keep its type. */
#define WEFT_IS_POINTER_(x)                                                                        \
    (__builtin_classify_type(x) == 5 &&                                                            \
     __builtin_types_compatible_p(__typeof__(x), __typeof__(1 ? (x) : (x))))
#define WEFT_BASIC_OF_(T)                                                                          \
    _Generic(*(__typeof__(T) *)0, WEFT_BASIC_TYPES_(WEFT_BASIC_IF_)                                \
             default: WEFT_IS_POINTER_(*(__typeof__(T) *)0) ? WEFT_BASIC_POINTER_ : WEFT_NOT_BASIC_)
/* clang-format on */
#if defined(__STRICT_ANSI__) && !defined(__clang__)
#define WEFT_LANGUAGE_ 0
#else
#define WEFT_LANGUAGE_ WEFT_CONTRACTS_
#endif
#define WEFT_ROWS_(T, name, rank, pitch) T(*name) WEFT_JOIN_(WEFT_PITCHES_, rank)(pitch)
#define WEFT_PLAIN_(T) T
#define WEFT_CONST_(T) __typeof__(T) const
#define WEFT_CAST_(T, pointer) ((T)(pointer))
/* clang-format off */
#define WEFT_REACH_OF_(subscript)                                                                  \
    _Generic((subscript), weft_reach_: weft_same_, default: weft_exact_)(subscript)
/* clang-format on */
#define WEFT_DECLARE_VALUE_(T, name, from) WEFT_UNUSED_ WEFT_CONST_(T) name = from;
#define WEFT_DECLARE_ROWS_(T, name, rank, base, pitch)                                             \
    __extension__ WEFT_UNUSED_ T(*const name) WEFT_JOIN_(WEFT_PITCHES_, rank)(pitch) = base;
#define WEFT_DECLARE_SCRATCH_(T, name, rank, extents) __extension__ WEFT_UNUSED_ T name extents;

#endif

#endif
