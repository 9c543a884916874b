/* Kernels: loops that are written once, and run on every device. doc/kernels.md and doc/bodies.md
 * have the full rules. */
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
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, RANGE_, LOCAL_, indices, parameters, __VA_ARGS__)

/* Like WEFT_KERNEL, for a kernel that runs only on the CPU. Its body may use anything that the file
 * declares. Weft does not read that body, so it trusts the subscripts, and `+=` is no reduction. */
#define WEFT_HOST_KERNEL(name, indices, parameters, ...)                                           \
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, RANGE_, HOST_, indices, parameters, __VA_ARGS__)

/* For a library of kernels. WEFT_DECLARE_KERNEL, followed by a semicolon, declares a kernel's
 * function in a header. One file then defines it, with WEFT_EXTERN_KERNEL in place of WEFT_KERNEL.
 * The function has C linkage, and a shared library exports it. */
#define WEFT_DECLARE_KERNEL(name, parameters) WEFT_API WEFT_SIGNATURE_(name, parameters)
#define WEFT_EXTERN_KERNEL(name, indices, parameters, ...)                                         \
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, RANGE_, EXTERN_, indices, parameters, __VA_ARGS__)

/* Returns `queue`. The range of the calling thread's next launch on that queue ends, in its first
 * dimension, at the number that `count` holds when the launch runs. The range itself is the most
 * that can run. `count` is one integer of 32 or 64 bits. weft_compact and weft_partition can take a
 * count too.
 *
 *     move(weft_up_to(queue, alive), weft_shape(capacity), particles); */
WEFT_API weft_queue *weft_up_to(weft_queue *queue, weft_buffer count);

/* Defines types, constants and static inline functions for the file's kernels. A file may have any
 * number of these blocks. */
#define WEFT_COMMON(...) WEFT_NO_PRAGMA_ WEFT_DEFINE_COMMON_(__COUNTER__, __VA_ARGS__)

/* A parameter whose argument is a T, copied at the call. */
#define WEFT_VALUE(T, name) (VALUE_, WEFT_ROLE_VALUE_, T, name, 0)

/* A value that is or holds a pointer through which the body reads or writes. Weft neither orders
 * nor moves what it points to, so that memory must stay valid on the device until the launch has
 * ended. */
#define WEFT_UNTRACKED(T, name) (VALUE_, WEFT_ROLE_VALUE_, T, name, 1)

/* Array parameters, whose argument is a weft_buffer of T. The name is followed by one subscript for
 * each dimension, which says what one iteration may touch. The old contents of a WEFT_OUT are
 * dropped where each iteration writes all of that. A WEFT_HOST_KERNEL promises to. */
#define WEFT_IN(T, name, ...) (INPUT_, WEFT_ROLE_IN_, T, name, __VA_ARGS__)
#define WEFT_OUT(T, name, ...) (OUTPUT_, WEFT_ROLE_OUT_, T, name, __VA_ARGS__)
#define WEFT_INOUT(T, name, ...) (OUTPUT_, WEFT_ROLE_INOUT_, T, name, __VA_ARGS__)

/* Reduction parameters. The argument is a buffer of one T, which the launch overwrites. In the
 * body, *name is a private partial result, and the body may only combine values into it. Here T is
 * float, double or a 32- or 64-bit integer. A sum may also be complex. */
#define WEFT_SUM(T, name) (REDUCED_, WEFT_ROLE_SUM_, T, name, ~)
#define WEFT_MIN(T, name) (REDUCED_, WEFT_ROLE_MIN_, T, name, ~)
#define WEFT_MAX(T, name) (REDUCED_, WEFT_ROLE_MAX_, T, name, ~)

/* A reduction of any type of up to 256 bytes. `identity` is an expression. `combine` is a macro, or
 * a function from WEFT_COMMON, such that combine(a, b) gives a T. It must be associative and
 * commutative. The logical reductions give 0 or 1. */
#define WEFT_REDUCE(T, name, identity, combine)                                                    \
    (COMBINED_, WEFT_ROLE_REDUCE_, T, name, identity, combine)
#define WEFT_PRODUCT(T, name) WEFT_REDUCE(T, name, 1, WEFT_TIMES_)
#define WEFT_LOGICAL_AND(T, name) WEFT_REDUCE(T, name, 1, WEFT_BOTH_)
#define WEFT_LOGICAL_OR(T, name) WEFT_REDUCE(T, name, 0, WEFT_EITHER_)
#define WEFT_BIT_AND(T, name) WEFT_REDUCE(T, name, (T)-1, WEFT_BITS_OF_BOTH_)
#define WEFT_BIT_OR(T, name) WEFT_REDUCE(T, name, 0, WEFT_BITS_OF_EITHER_)

/* WEFT_AT(T) is struct { T value; int64_t index; }. Its reductions find the least or greatest value
 * and its index, and the lowest index wins a tie. T must be written as float, double, int32_t,
 * int64_t, uint32_t or uint64_t. */
#define WEFT_AT(T) WEFT_JOIN_(weft_at_, T)
#define WEFT_MIN_AT(T, name)                                                                       \
    WEFT_REDUCE(WEFT_AT(T), name, WEFT_JOIN_(weft_no_min_, T)(), WEFT_JOIN_(weft_min_at_, T))
#define WEFT_MAX_AT(T, name)                                                                       \
    WEFT_REDUCE(WEFT_AT(T), name, WEFT_JOIN_(weft_no_max_, T)(), WEFT_JOIN_(weft_max_at_, T))

/* Subscripts that touch more than one element:
 * - WEFT_NEAR touches centre - radius to centre + radius, both included;
 * - WEFT_PERIODIC touches the same, but wraps around the ends of the dimension;
 * - WEFT_SPAN touches [lo, hi);
 * - WEFT_ALL touches the whole dimension.
 *
 * What they declare is clipped to the slice, but the body must keep its own indices inside. For
 * WEFT_ALL, Weft finds from the body what an iteration really touches. */
#define WEFT_NEAR(centre, radius) weft_near_(centre, radius)
#define WEFT_PERIODIC(centre, radius) weft_periodic_(centre, radius)
#define WEFT_SPAN(lo, hi) weft_between_(lo, hi)
#define WEFT_ALL weft_all_()

/* In a body: the extent of dimension `d`, counted from 0, of the slice passed for `array`. */
#define WEFT_EXTENT(array, d) (WEFT_JOIN_(weft_extent_, array)[d])

/* WEFT_ARRAY declares a helper's parameter that takes one of a kernel's arrays, and WEFT_PASS is
 * the argument for it. The helper indexes the array in full, and may use WEFT_EXTENT and WEFT_PASS
 * on it:
 *
 *     static inline double across(WEFT_ARRAY(const double, u, 2), int64_t i, int64_t j)
 *     { return u[i][j + 1] - u[i][j - 1]; }
 *
 *     v[i][j] = across(WEFT_PASS(u), i, j);
 */
#define WEFT_ARRAY(T, name, rank)                                                                  \
    WEFT_UNUSED_ const int64_t *weft_extent_##name,                                                \
        WEFT_ROWS_(T, name, rank, weft_extent_##name + rank)
#define WEFT_PASS(array) weft_extent_##array, array

/* In a body: these update an element that other iterations also update, and return its old value.
 * The element is a float, a double, or a 32- or 64-bit integer. They do not order any other memory
 * access. */
#define WEFT_ATOMIC_ADD(element, value) WEFT_ATOMIC_(element)(weft_add_, &(element), value, 0)
#define WEFT_ATOMIC_MIN(element, value) WEFT_ATOMIC_(element)(weft_min_, &(element), value, 0)
#define WEFT_ATOMIC_MAX(element, value) WEFT_ATOMIC_(element)(weft_max_, &(element), value, 0)
#define WEFT_ATOMIC_EXCHANGE(element, value)                                                       \
    WEFT_ATOMIC_(element)(weft_exchange_, &(element), value, 0)

/* Stores `value` only if the element has the same bits as `expected`. */
#define WEFT_ATOMIC_COMPARE_EXCHANGE(element, expected, value)                                     \
    WEFT_ATOMIC_(element)(weft_swap_if_, &(element), value, expected)

/* Bitwise operations, which are only for integers. */
#define WEFT_ATOMIC_AND(element, value) WEFT_ATOMIC_BITS_(weft_and_, element, value)
#define WEFT_ATOMIC_OR(element, value) WEFT_ATOMIC_BITS_(weft_or_, element, value)
#define WEFT_ATOMIC_XOR(element, value) WEFT_ATOMIC_BITS_(weft_xor_, element, value)

#endif
