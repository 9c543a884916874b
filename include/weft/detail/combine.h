/* The identities and combining functions of the predefined reductions. Not for direct use.
 *
 * The kernel compiler sees only the expanded text of a kernel, and not this header. So each
 * definition here is either a macro, or part of WEFT_COMBINERS_, whose text that compiler reads
 * first. */
#ifndef WEFT_DETAIL_COMBINE_H
#define WEFT_DETAIL_COMBINE_H

#include <math.h>
#include <stdint.h>
#include <weft/detail/each.h>

/* clang-format off */
#define WEFT_PLUS_(a, b) ((a) + (b))
#define WEFT_TIMES_(a, b) ((a) * (b))
#define WEFT_BOTH_(a, b) ((a) && (b))
#define WEFT_EITHER_(a, b) ((a) || (b))
#define WEFT_BITS_OF_BOTH_(a, b) ((a) & (b))
#define WEFT_BITS_OF_EITHER_(a, b) ((a) | (b))
#define WEFT_LESSER_(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define WEFT_GREATER_(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

/* The largest and smallest values of a type. (T)0.5 > 0 holds only for a floating-point type, and
 * among integer types (T)-1 > 0 holds only for an unsigned one. */
#define WEFT_SIGNED_MOST_(T) (T)(((uint64_t)1 << (8 * sizeof(T) - 1)) - 1)
#define WEFT_MOST_(T) ((T)0.5 > 0 ? (T)weft_infinity_() : (T)-1 > 0 ? (T)-1 : WEFT_SIGNED_MOST_(T))
#define WEFT_LEAST_(T)                                                                             \
    ((T)0.5 > 0 ? (T)-weft_infinity_() : (T)-1 > 0 ? (T)0 : (T)(-WEFT_SIGNED_MOST_(T) - 1))

/* Defines the identity and the combining function of WEFT_MIN_AT or WEFT_MAX_AT. A NaN wins first,
 * then the better value, then the lower index. The index -1 counts as the highest. */
#define WEFT_DEFINE_BEST_AT_(T, name, beats, worst)                                                \
    static inline weft_at_##T weft_no_##name##_##T(void)                                           \
    {                                                                                              \
        const weft_at_##T none = {worst(T), -1};                                                   \
        return none;                                                                               \
    }                                                                                              \
    static inline weft_at_##T weft_##name##_at_##T(weft_at_##T a, weft_at_##T b)                   \
    {                                                                                              \
        if ((a.value != a.value) != (b.value != b.value))                                          \
            return a.value != a.value ? a : b;                                                     \
        if (a.value beats b.value || b.value beats a.value)                                        \
            return a.value beats b.value ? a : b;                                                  \
        return (uint64_t)a.index < (uint64_t)b.index ? a : b;                                      \
    }

#define WEFT_DEFINE_AT_(T)                                                                         \
    typedef struct weft_at_##T { T value; int64_t index; } weft_at_##T;                            \
    WEFT_DEFINE_BEST_AT_(T, min, <, WEFT_MOST_)                                                    \
    WEFT_DEFINE_BEST_AT_(T, max, >, WEFT_LEAST_)

#define WEFT_COMBINERS_(X)                                                                         \
    X(static inline double weft_infinity_(void) { return HUGE_VAL; }                               \
      static inline int weft_never_(void) { return 0; })                                           \
    X(WEFT_DEFINE_AT_(float)) X(WEFT_DEFINE_AT_(double))                                           \
    X(WEFT_DEFINE_AT_(int32_t)) X(WEFT_DEFINE_AT_(int64_t))                                        \
    X(WEFT_DEFINE_AT_(uint32_t)) X(WEFT_DEFINE_AT_(uint64_t))

WEFT_COMBINERS_(WEFT_UNPACK_) /* NOLINT(misc-redundant-expression): x != x finds a NaN */
/* clang-format on */

#endif
