/* The functions of <weft/random.h>. Not for direct use.
 *
 * The kernel compiler reads this text too, which is why it is a macro. It is in several pieces,
 * since ISO C limits the length of a string.
 *
 * - The words of a block are shifted, and not indexed, so that a GPU keeps them in registers.
 * - A bounded integer comes from Lemire's multiplication with rejection, which has no bias. A bound
 *   of 0 gives 0.
 * - Normal numbers come in pairs, from the Box-Muller transform. The angle is drawn within one
 *   quadrant, and two more bits choose the quadrant. The C library's functions round differently on
 *   each device, and so may a * b + c. So the logarithm, sine and cosine are series here, in which
 *   every product that is added to something is either exact or a fused multiply-add. */
#ifndef WEFT_DETAIL_RANDOM_H
#define WEFT_DETAIL_RANDOM_H

#include <stdint.h>
#include <weft/detail/each.h>

/* clang-format off */
#define WEFT_RANDOM_TEXT_(X)                                                                       \
    X(typedef struct weft_random {                                                                 \
          uint32_t counter_[4], key_[2], words_[4];                                                \
          uint32_t word_count_, has_normal_;                                                       \
          double normal_;                                                                          \
      } weft_random;                                                                               \
      static inline void weft_philox(const uint32_t counter[4], const uint32_t key[2], uint32_t out[4]) \
      {                                                                                            \
          uint32_t a = counter[0], b = counter[1], c = counter[2], d = counter[3];                 \
          const uint32_t first_key = key[0], second_key = key[1];                                  \
          for (uint32_t round = 0; round < 10; round++) {                                          \
              const uint64_t of_a = (uint64_t)a * 0xd2511f53U, of_c = (uint64_t)c * 0xcd9e8d57U;   \
              a = (uint32_t)(of_c >> 32) ^ b ^ (first_key + round * 0x9e3779b9U);                  \
              b = (uint32_t)of_c;                                                                  \
              c = (uint32_t)(of_a >> 32) ^ d ^ (second_key + round * 0xbb67ae85U);                 \
              d = (uint32_t)of_a;                                                                  \
          }                                                                                        \
          out[0] = a;                                                                              \
          out[1] = b;                                                                              \
          out[2] = c;                                                                              \
          out[3] = d;                                                                              \
      })                                                                                           \
    X(static inline weft_random weft_random_start(uint64_t seed, uint64_t index)                   \
      {                                                                                            \
          const weft_random generator = {{0, 0, (uint32_t)index, (uint32_t)(index >> 32)},         \
                                         {(uint32_t)seed, (uint32_t)(seed >> 32)},                 \
                                         {0, 0, 0, 0}, 0, 0, 0};                                   \
          return generator;                                                                        \
      }                                                                                            \
      static inline uint32_t weft_random_u32(weft_random *generator)                               \
      {                                                                                            \
          if (!generator->word_count_) {                                                           \
              weft_philox(generator->counter_, generator->key_, generator->words_);                \
              generator->counter_[0]++;                                                            \
              generator->counter_[1] += !generator->counter_[0];                                   \
              generator->word_count_ = 4;                                                          \
          }                                                                                        \
          const uint32_t word = generator->words_[0];                                              \
          generator->words_[0] = generator->words_[1];                                             \
          generator->words_[1] = generator->words_[2];                                             \
          generator->words_[2] = generator->words_[3];                                             \
          generator->word_count_--;                                                                \
          return word;                                                                             \
      }                                                                                            \
      static inline uint64_t weft_random_u64(weft_random *generator)                               \
      {                                                                                            \
          const uint64_t low = weft_random_u32(generator);                                         \
          return low | (uint64_t)weft_random_u32(generator) << 32;                                 \
      })                                                                                           \
    X(static inline uint64_t weft_random_below(weft_random *generator, uint64_t bound)             \
      {                                                                                            \
          for (;;) {                                                                               \
              const __uint128_t product = (__uint128_t)weft_random_u64(generator) * bound;         \
              if ((uint64_t)product >= bound || (uint64_t)product >= (0 - bound) % bound)          \
                  return (uint64_t)(product >> 64);                                                \
          }                                                                                        \
      }                                                                                            \
      static inline double weft_random_uniform(weft_random *generator)                             \
      {                                                                                            \
          return (double)(int64_t)(weft_random_u64(generator) >> 11 | 1) * 0x1p-53;                \
      }                                                                                            \
      static inline float weft_random_uniform_float(weft_random *generator)                        \
      {                                                                                            \
          return (float)(int32_t)(weft_random_u32(generator) >> 8 | 1) * 0x1p-24F;                 \
      })                                                                                           \
    X(static inline double weft_random_radius_(uint64_t bits)                                      \
      {                                                                                            \
          const int zeros = __builtin_clzll(bits | 1);                                             \
          const double fraction = (double)(int64_t)((bits | 1) << zeros >> 12) * 0x1p-52;          \
          const int is_low = fraction < 0.7071067811865476;                                        \
          const double near_one = is_low ? fraction + fraction : fraction;                         \
          const double ratio = (near_one - 1) / (near_one + 1), square = ratio * ratio;            \
          double sum = 1.0 / 21.0;                                                                 \
          sum = __builtin_fma(sum, square, 1.0 / 19.0);                                            \
          sum = __builtin_fma(sum, square, 1.0 / 17.0);                                            \
          sum = __builtin_fma(sum, square, 1.0 / 15.0);                                            \
          sum = __builtin_fma(sum, square, 1.0 / 13.0);                                            \
          sum = __builtin_fma(sum, square, 1.0 / 11.0);                                            \
          sum = __builtin_fma(sum, square, 1.0 / 9.0);                                             \
          sum = __builtin_fma(sum, square, 1.0 / 7.0);                                             \
          sum = __builtin_fma(sum, square, 1.0 / 5.0);                                             \
          sum = __builtin_fma(sum, square, 1.0 / 3.0);                                             \
          sum = __builtin_fma(sum, square, 1.0);                                                   \
          return __builtin_sqrt(__builtin_fma(zeros + is_low, 1.3862943611198906, -4 * ratio * sum)); \
      })                                                                                           \
    X(static inline double weft_random_sine_(double angle)                                         \
      {                                                                                            \
          const double square = angle * angle;                                                     \
          double sum = 1.0 / 355687428096000.0;                                                    \
          sum = __builtin_fma(sum, square, -1.0 / 1307674368000.0);                                \
          sum = __builtin_fma(sum, square, 1.0 / 6227020800.0);                                    \
          sum = __builtin_fma(sum, square, -1.0 / 39916800.0);                                     \
          sum = __builtin_fma(sum, square, 1.0 / 362880.0);                                        \
          sum = __builtin_fma(sum, square, -1.0 / 5040.0);                                         \
          sum = __builtin_fma(sum, square, 1.0 / 120.0);                                           \
          sum = __builtin_fma(sum, square, -1.0 / 6.0);                                            \
          sum = __builtin_fma(sum, square, 1.0);                                                   \
          return sum * angle;                                                                      \
      }                                                                                            \
      static inline double weft_random_cosine_(double angle)                                       \
      {                                                                                            \
          const double square = angle * angle;                                                     \
          double sum = 1.0 / 20922789888000.0;                                                     \
          sum = __builtin_fma(sum, square, -1.0 / 87178291200.0);                                  \
          sum = __builtin_fma(sum, square, 1.0 / 479001600.0);                                     \
          sum = __builtin_fma(sum, square, -1.0 / 3628800.0);                                      \
          sum = __builtin_fma(sum, square, 1.0 / 40320.0);                                         \
          sum = __builtin_fma(sum, square, -1.0 / 720.0);                                          \
          sum = __builtin_fma(sum, square, 1.0 / 24.0);                                            \
          sum = __builtin_fma(sum, square, -1.0 / 2.0);                                            \
          sum = __builtin_fma(sum, square, 1.0);                                                   \
          return sum;                                                                              \
      })                                                                                           \
    X(static inline double weft_random_normal(weft_random *generator)                              \
      {                                                                                            \
          generator->has_normal_ = !generator->has_normal_;                                        \
          if (!generator->has_normal_)                                                             \
              return generator->normal_;                                                           \
          const double radius = weft_random_radius_(weft_random_u64(generator));                   \
          const uint64_t bits = weft_random_u64(generator);                                        \
          const double angle =                                                                     \
              (double)((int64_t)(bits >> 10 | 1) - ((int64_t)1 << 53)) * (0.7853981633974483 * 0x1p-53); \
          const double along = weft_random_cosine_(angle), across = weft_random_sine_(angle);      \
          const double signed_radius = bits & 1 ? -radius : radius;                                \
          generator->normal_ = __builtin_fma(signed_radius, bits & 2 ? along : across, 0.0);       \
          return __builtin_fma(signed_radius, bits & 2 ? across : along, 0.0);                     \
      })

WEFT_RANDOM_TEXT_(WEFT_UNPACK_)
/* clang-format on */

#endif
