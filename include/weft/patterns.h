/* Scans and sorts of slices of rank 1. doc/patterns.md has the details.
 *
 * Each is a submission that runs whole on one device. It is refused with WEFT_ERR_NO_MEMORY if its
 * slices and its scratch memory do not fit there. A refusal changes no data. */
#ifndef WEFT_PATTERNS_H
#define WEFT_PATTERNS_H

#include <weft/buffer.h>

/* Integers wrap. The minimum or maximum of anything and a NaN is a NaN. */
typedef enum weft_operator { WEFT_ADD, WEFT_MULTIPLY, WEFT_MINIMUM, WEFT_MAXIMUM } weft_operator;

/* to[i] combines from[0] to from[i]. The slices have one length and one type: float, double, or an
 * integer of 32 or 64 bits. They are the same slice, or do not overlap. */
WEFT_API weft_event weft_inclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Likewise, but to[i] leaves from[i] out, and to[0] is the operator's identity. */
WEFT_API weft_event weft_exclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Sorts floats, doubles or integers of up to 64 bits, ascending. Equal keys keep their order. -0
 * equals +0, and all NaNs are equal and come last. */
WEFT_API weft_event weft_sort(weft_queue *queue, weft_buffer keys);

/* Likewise, and each value moves with its key. The values have any type, are as many as the keys,
 * and do not overlap them. */
WEFT_API weft_event weft_sort_by_key(weft_queue *queue, weft_buffer keys, weft_buffer values);

#endif
