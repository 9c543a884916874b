/* The conversions between float and the bits of 16-bit numbers. Not for direct use.
 *
 * To the kernel compiler these are built-in functions. Generated code for the host gets this text,
 * which has no branch that would keep a loop from being vectorised. */
#ifndef WEFT_DETAIL_HALF_H
#define WEFT_DETAIL_HALF_H

#include <stdint.h>
#include <weft/detail/each.h>

/* clang-format off */

/* The exponent's bias is 15 in a half and 127 in a float, and a float has 13 more bits of
 * precision. A subnormal half is a multiple of 2^-24. That is also the spacing of the floats just
 * above 0.5, so adding 0.5 rounds a small number to such a multiple. */
#define WEFT_HALF_CONVERSIONS_(X)                                                                  \
    X(static inline float weft_float_of_bits_(unsigned bits)                                       \
      {                                                                                            \
          float number;                                                                            \
          __builtin_memcpy(&number, &bits, sizeof number);                                         \
          return number;                                                                           \
      }                                                                                            \
      static inline unsigned weft_bits_of_float_(float number)                                     \
      {                                                                                            \
          unsigned bits;                                                                           \
          __builtin_memcpy(&bits, &number, sizeof bits);                                           \
          return bits;                                                                             \
      }                                                                                            \
      static inline unsigned weft_choose_(int is_first, unsigned first, unsigned second)           \
      {                                                                                            \
          return second ^ ((first ^ second) & (0U - (unsigned)is_first));                          \
      })                                                                                           \
    X(static inline float weft_widen_half_(unsigned short half)                                    \
      {                                                                                            \
          const unsigned size = half & 0x7fffU;                                                    \
          const unsigned normal = (size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23);        \
          const unsigned subnormal = weft_bits_of_float_((float)(int)size * 0x1p-24F);             \
          return weft_float_of_bits_((half & 0x8000U) << 16 |                                      \
                                     weft_choose_(size < 0x400, subnormal, normal));               \
      })                                                                                           \
    X(static inline unsigned short weft_narrow_half_(float number)                                 \
      {                                                                                            \
          const unsigned bits = weft_bits_of_float_(number), size = bits & 0x7fffffffU;            \
          const unsigned normal = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;          \
          const unsigned subnormal =                                                               \
              weft_bits_of_float_(weft_float_of_bits_(size) + 0.5F) - 0x3f000000U;                 \
          const unsigned finite = weft_choose_(size < 0x38800000U, subnormal, normal);             \
          const unsigned rounded = weft_choose_(size < 0x47800000U, finite, 0x7c00);               \
          return (unsigned short)weft_choose_(size > 0x7f800000U, 0x7fff,                          \
                                              (bits >> 16 & 0x8000) | rounded);                    \
      })                                                                                           \
    X(static inline float weft_widen_bfloat_(unsigned short bfloat)                                \
      {                                                                                            \
          return weft_float_of_bits_((unsigned)bfloat << 16);                                      \
      }                                                                                            \
      static inline unsigned short weft_narrow_bfloat_(float number)                               \
      {                                                                                            \
          const unsigned bits = weft_bits_of_float_(number);                                       \
          return (unsigned short)weft_choose_((bits & 0x7fffffffU) > 0x7f800000U, 0x7fff,          \
                                              (bits + 0x7fff + (bits >> 16 & 1)) >> 16);           \
      })

WEFT_HALF_CONVERSIONS_(WEFT_UNPACK_)
/* clang-format on */

#endif
