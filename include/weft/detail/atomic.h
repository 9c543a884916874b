/* Atomic updates in kernel bodies on the CPU. Not for direct use.
 *
 * WEFT_ATOMIC_(element) expands to a function of (operation, address, value, expected). The kernel
 * compiler reads both the C and the C++ expansion below. Relaxed order is enough, since the end of
 * the launch publishes the result. */
#ifndef WEFT_DETAIL_ATOMIC_H
#define WEFT_DETAIL_ATOMIC_H

#include <weft/detail/each.h>

/* clang-format off */
#define WEFT_ATOMIC_OPERATIONS_                                                                    \
    enum { weft_add_, weft_min_, weft_max_, weft_and_, weft_or_, weft_xor_, weft_exchange_, weft_swap_if_ };
WEFT_ATOMIC_OPERATIONS_

#define WEFT_ATOMIC_INTEGER_CASES_                                                                 \
    if (operation == weft_add_)                                                                    \
        return __atomic_fetch_add(element, value, __ATOMIC_RELAXED);                               \
    if (operation == weft_and_)                                                                    \
        return __atomic_fetch_and(element, value, __ATOMIC_RELAXED);                               \
    if (operation == weft_or_)                                                                     \
        return __atomic_fetch_or(element, value, __ATOMIC_RELAXED);                                \
    if (operation == weft_xor_)                                                                    \
        return __atomic_fetch_xor(element, value, __ATOMIC_RELAXED);

#define WEFT_DEFINE_ATOMIC_(function, T, shortcuts)                                                \
    static inline T function(int operation, T volatile *element, T value, T expected)              \
    {                                                                                              \
        T seen = expected;                                                                         \
        T next = value;                                                                            \
        shortcuts                                                                                  \
        if (operation == weft_swap_if_) {                                                          \
            __atomic_compare_exchange(element, &seen, &next, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);\
            return seen;                                                                           \
        }                                                                                          \
        __atomic_load(element, &seen, __ATOMIC_RELAXED);                                           \
        do {                                                                                       \
            if ((operation == weft_min_ && !(value < seen)) ||                                     \
                (operation == weft_max_ && !(value > seen)))                                       \
                break;                                                                             \
            if (operation == weft_add_)                                                            \
                next = seen + value;                                                               \
        } while (!__atomic_compare_exchange(element, &seen, &next, 1, __ATOMIC_RELAXED,            \
                                            __ATOMIC_RELAXED));                                    \
        return seen;                                                                               \
    }

#ifdef __cplusplus
#define WEFT_ATOMIC_NAME_(suffix) weft_atomic_
#define WEFT_ATOMIC_(element) weft_atomic_
#else
#define WEFT_ATOMIC_NAME_(suffix) weft_atomic_##suffix
#define WEFT_ATOMIC_(element)                                                                      \
    _Generic((element), float: weft_atomic_f_, double: weft_atomic_d_,                             \
             int: weft_atomic_i_, unsigned: weft_atomic_u_,                                        \
             long: weft_atomic_l_, unsigned long: weft_atomic_ul_,                                 \
             long long: weft_atomic_ll_, unsigned long long: weft_atomic_ull_)
#endif

/* The sizeof makes a bitwise operation on a floating-point element fail to compile. */
#define WEFT_ATOMIC_BITS_(operation, element, value)                                               \
    WEFT_ATOMIC_(element)(sizeof((element) & 1) ? operation : 0, &(element), value, 0)

/* The loops that the library generates for the host have these functions too. */
#define WEFT_ATOMIC_FUNCTIONS_(X)                                                                  \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(f_), float, ))                                         \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(d_), double, ))                                        \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(i_), int, WEFT_ATOMIC_INTEGER_CASES_))                 \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(u_), unsigned, WEFT_ATOMIC_INTEGER_CASES_))            \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(l_), long, WEFT_ATOMIC_INTEGER_CASES_))                \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(ul_), unsigned long, WEFT_ATOMIC_INTEGER_CASES_))      \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(ll_), long long, WEFT_ATOMIC_INTEGER_CASES_))          \
    X(WEFT_DEFINE_ATOMIC_(WEFT_ATOMIC_NAME_(ull_), unsigned long long, WEFT_ATOMIC_INTEGER_CASES_))

/* NOLINTNEXTLINE(readability-non-const-parameter): the built-ins write through it */
WEFT_ATOMIC_FUNCTIONS_(WEFT_UNPACK_)
/* clang-format on */

#endif
