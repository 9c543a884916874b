/* Atomic updates in kernel bodies on the CPU. Not for direct use.
 *
 * WEFT_ATOMIC_(element) names a function of (operation, address, value). A body's text is expanded
 * before a GPU's compiler sees it, so the device prelude supplies both spellings below. Operation
 * 0 adds. Relaxed order is enough: the end of the launch publishes the result. */
#ifndef WEFT_DETAIL_ATOMIC_H
#define WEFT_DETAIL_ATOMIC_H

#define WEFT_ATOMIC_INTEGER_(function, T)                                                          \
    static inline T function(int operation, T volatile *element, T value)                          \
    {                                                                                              \
        (void)operation;                                                                           \
        return __atomic_fetch_add(element, value, __ATOMIC_RELAXED);                               \
    }

#define WEFT_ATOMIC_REAL_(function, T)                                                             \
    static inline T function(int operation, T volatile *element, T value)                          \
    {                                                                                              \
        T seen, sum;                                                                               \
        (void)operation;                                                                           \
        __atomic_load(element, &seen, __ATOMIC_RELAXED);                                           \
        do                                                                                         \
            sum = seen + value;                                                                    \
        while (!__atomic_compare_exchange(element, &seen, &sum, 1, __ATOMIC_RELAXED,               \
                                          __ATOMIC_RELAXED));                                      \
        return seen;                                                                               \
    }

#ifdef __cplusplus
#define WEFT_ATOMIC_NAME_(suffix) weft_atomic_
#define WEFT_ATOMIC_(element) weft_atomic_
#else
#define WEFT_ATOMIC_NAME_(suffix) weft_atomic_##suffix
/* clang-format off */
#define WEFT_ATOMIC_(element)                                                                      \
    _Generic((element), float: weft_atomic_f_, double: weft_atomic_d_,                             \
             int: weft_atomic_i_, unsigned: weft_atomic_u_,                                        \
             long: weft_atomic_l_, unsigned long: weft_atomic_ul_,                                 \
             long long: weft_atomic_ll_, unsigned long long: weft_atomic_ull_)
/* clang-format on */
#endif

/* NOLINTBEGIN(readability-non-const-parameter): the built-ins write through it */
WEFT_ATOMIC_REAL_(WEFT_ATOMIC_NAME_(f_), float)
WEFT_ATOMIC_REAL_(WEFT_ATOMIC_NAME_(d_), double)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(i_), int)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(u_), unsigned)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(l_), long)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(ul_), unsigned long)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(ll_), long long)
WEFT_ATOMIC_INTEGER_(WEFT_ATOMIC_NAME_(ull_), unsigned long long)
/* NOLINTEND(readability-non-const-parameter) */

#endif
