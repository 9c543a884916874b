/* Kernels: one text for every device. doc/kernels.md has the full rules. */
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#include <weft/detail/atomic.h>
#include <weft/detail/define.h>

/* WEFT_KERNEL(name, (indices), (parameters), body) defines, local to the file,
 *
 *     weft_event name(weft_queue *queue, weft_box range, arguments...);
 *
 * The body runs once for each index in the range, concurrently. There are 1 to 6 indices and 1 to
 * 32 parameters. */
#define WEFT_KERNEL(name, indices, parameters, ...)                                                \
    WEFT_DEFINE_KERNEL_(name, indices, parameters, __VA_ARGS__)

/* Types, constants and static inline functions for the file's kernels. It may appear many times. */
#define WEFT_COMMON(...) WEFT_DEFINE_COMMON_(__COUNTER__, __VA_ARGS__)

/* Parameters. An array has one subscript for each dimension: what one iteration touches. */
#define WEFT_VALUE(T, name) (VALUE_, WEFT_ROLE_VALUE_, T, name, ~)
#define WEFT_IN(T, name, ...) (INPUT_, WEFT_ROLE_IN_, T, name, __VA_ARGS__)
#define WEFT_OUT(T, name, ...) (OUTPUT_, WEFT_ROLE_OUT_, T, name, __VA_ARGS__)
#define WEFT_INOUT(T, name, ...) (OUTPUT_, WEFT_ROLE_INOUT_, T, name, __VA_ARGS__)
#define WEFT_SUM(T, name) (REDUCED_, WEFT_ROLE_SUM_, T, name, ~)
#define WEFT_MIN(T, name) (REDUCED_, WEFT_ROLE_MIN_, T, name, ~)
#define WEFT_MAX(T, name) (REDUCED_, WEFT_ROLE_MAX_, T, name, ~)

/* Subscripts that touch more than one element. The library finds them by these spellings. */
#define WEFT_NEAR(centre, radius) weft_near_(centre, radius)
#define WEFT_PERIODIC(centre, radius) weft_periodic_(centre, radius)
#define WEFT_SPAN(lo, hi) weft_between_(lo, hi)
#define WEFT_ALL weft_all_()

/* In a body: the extent of dimension `d` of the slice passed for `array`. */
#define WEFT_EXTENT(array, d) (WEFT_JOIN_(weft_extent_, array)[d])

/* In a body: adds to an element of float, double or a 32- or 64-bit integer that other iterations
 * add to as well. Gives the element's old value. */
#define WEFT_ATOMIC_ADD(element, value) WEFT_ATOMIC_(element)(0, &(element), value)

#endif
