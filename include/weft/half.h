/* 16-bit floating-point numbers, as elements of buffers. A body converts them to float in order to
 * compute. doc/numbers.md has the details. */
#ifndef WEFT_HALF_H
#define WEFT_HALF_H

#include <weft/detail/half.h>

/* clang-format off */

/* weft_half is IEEE 754's binary16, and weft_bfloat16 has the upper 16 bits of a float. The
 * functions work in bodies and on the host. A conversion to float is exact, and one from float
 * rounds to the nearest number, with ties to even.
 *
 * The kernel compiler reads this text too, which is why it is a macro. */
#define WEFT_HALF_TEXT_                                                                            \
    typedef struct weft_half { uint16_t bits; } weft_half;                                         \
    typedef struct weft_bfloat16 { uint16_t bits; } weft_bfloat16;                                 \
                                                                                                   \
    static inline float weft_half_to_float(weft_half number)                                       \
    {                                                                                              \
        return weft_widen_half_(number.bits);                                                      \
    }                                                                                              \
    static inline weft_half weft_float_to_half(float number)                                       \
    {                                                                                              \
        const weft_half rounded = {weft_narrow_half_(number)};                                     \
        return rounded;                                                                            \
    }                                                                                              \
    static inline float weft_bfloat16_to_float(weft_bfloat16 number)                               \
    {                                                                                              \
        return weft_widen_bfloat_(number.bits);                                                    \
    }                                                                                              \
    static inline weft_bfloat16 weft_float_to_bfloat16(float number)                               \
    {                                                                                              \
        const weft_bfloat16 rounded = {weft_narrow_bfloat_(number)};                               \
        return rounded;                                                                            \
    }

WEFT_HALF_TEXT_
/* clang-format on */

#endif
