/* Identities and combiners of the ready-made reductions. Not for direct use.
 *
 * A body's text is expanded before a GPU's compiler sees it. So these are macros, or come from
 * WEFT_COMBINERS_, whose text a GPU is given too. */
#ifndef WEFT_DETAIL_COMBINE_H
#define WEFT_DETAIL_COMBINE_H

#include <math.h>
#include <stdint.h>

/* clang-format off */
#define WEFT_PLUS_(a, b) ((a) + (b))
#define WEFT_TIMES_(a, b) ((a) * (b))
#define WEFT_BOTH_(a, b) ((a) && (b))
#define WEFT_EITHER_(a, b) ((a) || (b))
#define WEFT_BITS_OF_BOTH_(a, b) ((a) & (b))
#define WEFT_BITS_OF_EITHER_(a, b) ((a) | (b))
#define WEFT_LESSER_(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define WEFT_GREATER_(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

#define WEFT_SIGNED_MOST_(T) (T)(((uint64_t)1 << (8 * sizeof(T) - 1)) - 1)
#define WEFT_MOST_(T) ((T)0.5 > 0 ? (T)weft_infinity_() : (T)-1 > 0 ? (T)-1 : WEFT_SIGNED_MOST_(T))
#define WEFT_LEAST_(T)                                                                             \
    ((T)0.5 > 0 ? (T)-weft_infinity_() : (T)-1 > 0 ? (T)0 : (T)(-WEFT_SIGNED_MOST_(T) - 1))

/* A NaN wins, then the better value, then the lower index, where -1 is the highest. */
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
    X(static inline double weft_infinity_(void) { return HUGE_VAL; })                              \
    X(WEFT_DEFINE_AT_(float)) X(WEFT_DEFINE_AT_(double))                                           \
    X(WEFT_DEFINE_AT_(int32_t)) X(WEFT_DEFINE_AT_(int64_t))                                        \
    X(WEFT_DEFINE_AT_(uint32_t)) X(WEFT_DEFINE_AT_(uint64_t))

#define WEFT_AS_IT_IS_(...) __VA_ARGS__
WEFT_COMBINERS_(WEFT_AS_IT_IS_) /* NOLINT(misc-redundant-expression): x != x finds a NaN */
/* clang-format on */

#endif
