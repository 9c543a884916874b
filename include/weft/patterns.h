/* Scans and sorts of slices of rank 1. doc/patterns.md has the details.
 *
 * Each is a submission that runs on one device, and is never split. It is refused with
 * WEFT_ERR_NO_MEMORY if its slices and its scratch memory do not fit there. A refusal changes no
 * data. */
#ifndef WEFT_PATTERNS_H
#define WEFT_PATTERNS_H

#include <weft/buffer.h>

/* Integer arithmetic wraps around. The minimum or maximum of any number and a NaN is a NaN. */
typedef enum weft_operator { WEFT_ADD, WEFT_MULTIPLY, WEFT_MINIMUM, WEFT_MAXIMUM } weft_operator;

/* Sets to[i] to the combination of from[0] up to and including from[i]. The slices have the same
 * length and the same type: float, double, or an integer of 32 or 64 bits. They must be the same
 * slice, or not overlap. */
WEFT_API weft_event weft_inclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Like weft_inclusive_scan, but to[i] does not include from[i], and to[0] is the operator's
 * identity. */
WEFT_API weft_event weft_exclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Sorts floats, doubles or integers of up to 64 bits in ascending order. The sort is stable. -0
 * equals +0, and all NaNs are equal and come last. */
WEFT_API weft_event weft_sort(weft_queue *queue, weft_buffer keys);

/* Like weft_sort, but each value moves with its key. The values may have any type. There must be as
 * many values as keys, and the two slices must not overlap. */
WEFT_API weft_event weft_sort_by_key(weft_queue *queue, weft_buffer keys, weft_buffer values);

#endif
