/* Integers whose type is known only while the program runs. */
#ifndef WF_UTIL_INTEGER_H
#define WF_UTIL_INTEGER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Reads an integer of 1, 2, 4 or 8 bytes, and limits it to INT64_MAX. The host is little-endian. */
static inline int64_t wf_load_integer(const void *address, uint64_t size, bool is_signed)
{
    uint64_t bits = 0;
    memcpy(&bits, address, size);
    const uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return !is_signed && bits > INT64_MAX ? INT64_MAX : (int64_t)((bits ^ sign) - sign);
}

#endif
