/* Compares a buffer with the peer's array, and ends the program if they differ. */
#ifndef BENCH_CODES_AGREE_H
#define BENCH_CODES_AGREE_H

#include <weft.h>

/* `count` is the number of doubles or floats in the whole buffer, whose elements may be structs of
 * them. The tolerance is a share of the largest magnitude in the peer's array. */
void require_close_doubles(const char *what, weft_buffer ours, const void *theirs, int64_t count,
                           double tolerance);
void require_close_floats(const char *what, weft_buffer ours, const void *theirs, int64_t count,
                          double tolerance);

#endif
