/* Arrays of every numeric type, for cases that try each type. */
#ifndef TESTS_NUMBERS_H
#define TESTS_NUMBERS_H

#include "fixtures.h"

static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

/* Creates a buffer that holds a copy of the elements. */
static inline weft_buffer holding(weft_type type, const void *elements, int64_t count)
{
    const weft_buffer buffer = weft_buffer_create(ctx, "numbers", type, weft_shape(count));
    CHECK_OK(weft_put(buffer, elements));
    return buffer;
}

#define HOLDING(T, ...)                                                                            \
    holding(WEFT_TYPE(T), (const T[]){__VA_ARGS__}, sizeof((const T[]){__VA_ARGS__}) / sizeof(T))

/* Compares bits, so that 0 and -0 differ, and a NaN equals itself. */
static inline bool check_bits(check_site site, weft_buffer buffer, const void *wanted, size_t size)
{
    const size_t count = (size_t)volume(weft_buffer_shape(buffer));
    char *const got = scratch(count * size + 1);
    if (!check_status(site, weft_get(buffer, got), WEFT_OK))
        return false;
    size_t same = 0;
    while (same < count && !memcmp(got + same * size, (const char *)wanted + same * size, size))
        same++;
    if (same < count)
        note("element %zu of %zu differs", same, count);
    return check_true(site, same == count);
}

#define CHECK_BITS(buffer, wanted, size) check_bits(SITE(#buffer), buffer, wanted, size)
#define CHECK_HOLDS(buffer, T, ...) CHECK_BITS(buffer, ((const T[]){__VA_ARGS__}), sizeof(T))

#endif
