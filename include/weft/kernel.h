/* Kernels: one text for every device. doc/kernels.md has the full rules. */
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#include <weft/detail/atomic.h>
#include <weft/detail/combine.h>
#include <weft/detail/form.h>

/* WEFT_KERNEL(name, (indices), (parameters), body) defines, local to the file,
 *
 *     weft_event name(weft_queue *queue, weft_box range, arguments...);
 *
 * The body runs once for each index in the range, concurrently. There are 1 to 6 indices and 1 to
 * 32 parameters. */
#define WEFT_KERNEL(name, indices, parameters, ...)                                                \
    WEFT_CHECK_KERNEL_(name, RANGE_, indices, parameters, __VA_ARGS__)

/* Types, constants and static inline functions for the file's kernels. It may appear many times. */
#define WEFT_COMMON(...) WEFT_DEFINE_COMMON_(__COUNTER__, __VA_ARGS__)

/* A parameter whose argument is a T, copied at the call. */
#define WEFT_VALUE(T, name) (VALUE_, WEFT_ROLE_VALUE_, T, name, ~)

/* Arrays, whose argument is a weft_buffer of T. Each has one subscript for each dimension: what one
 * iteration touches. For WEFT_OUT, each iteration promises to write all of that. */
#define WEFT_IN(T, name, ...) (INPUT_, WEFT_ROLE_IN_, T, name, __VA_ARGS__)
#define WEFT_OUT(T, name, ...) (OUTPUT_, WEFT_ROLE_OUT_, T, name, __VA_ARGS__)
#define WEFT_INOUT(T, name, ...) (OUTPUT_, WEFT_ROLE_INOUT_, T, name, __VA_ARGS__)

/* Reductions, whose argument is a buffer of one T, which is overwritten. In the body *name is a
 * private partial, only to be combined. Here T is float, double or a 32- or 64-bit integer. */
#define WEFT_SUM(T, name) (REDUCED_, WEFT_ROLE_SUM_, T, name, ~)
#define WEFT_MIN(T, name) (REDUCED_, WEFT_ROLE_MIN_, T, name, ~)
#define WEFT_MAX(T, name) (REDUCED_, WEFT_ROLE_MAX_, T, name, ~)

/* A reduction of any type of up to 256 bytes. `identity` is an expression, and combine(a, b) gives
 * a T: a macro or a function of WEFT_COMMON, associative and commutative. The logical ones
 * give 0 or 1. */
#define WEFT_REDUCE(T, name, identity, combine)                                                    \
    (COMBINED_, WEFT_ROLE_REDUCE_, T, name, identity, combine)
#define WEFT_PRODUCT(T, name) WEFT_REDUCE(T, name, 1, WEFT_TIMES_)
#define WEFT_LOGICAL_AND(T, name) WEFT_REDUCE(T, name, 1, WEFT_BOTH_)
#define WEFT_LOGICAL_OR(T, name) WEFT_REDUCE(T, name, 0, WEFT_EITHER_)
#define WEFT_BIT_AND(T, name) WEFT_REDUCE(T, name, (T)-1, WEFT_BITS_OF_BOTH_)
#define WEFT_BIT_OR(T, name) WEFT_REDUCE(T, name, 0, WEFT_BITS_OF_EITHER_)

/* struct { T value; int64_t index; }, and its reductions, in which the lowest index wins a tie. T
 * is spelt float, double, int32_t, int64_t, uint32_t or uint64_t. */
#define WEFT_AT(T) WEFT_JOIN_(weft_at_, T)
#define WEFT_MIN_AT(T, name)                                                                       \
    WEFT_REDUCE(WEFT_AT(T), name, WEFT_JOIN_(weft_no_min_, T)(), WEFT_JOIN_(weft_min_at_, T))
#define WEFT_MAX_AT(T, name)                                                                       \
    WEFT_REDUCE(WEFT_AT(T), name, WEFT_JOIN_(weft_no_max_, T)(), WEFT_JOIN_(weft_max_at_, T))

/* Subscripts that touch more than one element: centre - radius to centre + radius, the same
 * wrapping round the ends, [lo, hi), and the whole dimension. They are clipped to the slice, and
 * the body guards or wraps its own indices. The library finds them by these spellings. */
#define WEFT_NEAR(centre, radius) weft_near_(centre, radius)
#define WEFT_PERIODIC(centre, radius) weft_periodic_(centre, radius)
#define WEFT_SPAN(lo, hi) weft_between_(lo, hi)
#define WEFT_ALL weft_all_()

/* In a body: the extent of dimension `d`, from 0, of the slice passed for `array`. */
#define WEFT_EXTENT(array, d) (WEFT_JOIN_(weft_extent_, array)[d])

/* In a body: these update an element of float, double or a 32- or 64-bit integer that other
 * iterations update as well, and give its old value. They order nothing else. */
#define WEFT_ATOMIC_ADD(element, value) WEFT_ATOMIC_(element)(weft_add_, &(element), value, 0)
#define WEFT_ATOMIC_MIN(element, value) WEFT_ATOMIC_(element)(weft_min_, &(element), value, 0)
#define WEFT_ATOMIC_MAX(element, value) WEFT_ATOMIC_(element)(weft_max_, &(element), value, 0)
#define WEFT_ATOMIC_EXCHANGE(element, value)                                                       \
    WEFT_ATOMIC_(element)(weft_exchange_, &(element), value, 0)

/* Stores `value` only if the element has the bits of `expected`. */
#define WEFT_ATOMIC_COMPARE_EXCHANGE(element, expected, value)                                     \
    WEFT_ATOMIC_(element)(weft_swap_if_, &(element), value, expected)

/* Bitwise, for integers only. */
#define WEFT_ATOMIC_AND(element, value) WEFT_ATOMIC_BITS_(weft_and_, element, value)
#define WEFT_ATOMIC_OR(element, value) WEFT_ATOMIC_BITS_(weft_or_, element, value)
#define WEFT_ATOMIC_XOR(element, value) WEFT_ATOMIC_BITS_(weft_xor_, element, value)

#endif
