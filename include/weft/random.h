/* Random numbers, in bodies and on the host. They depend only on a seed and an index, so they have
 * the same bits on every device, however a launch is divided. doc/numbers.md has an example.
 *
 *     void weft_philox(const uint32_t counter[4], const uint32_t key[2], uint32_t out[4]);
 *
 * This is Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). `out` may be `counter`.
 *
 *     weft_random weft_random_start(uint64_t seed, uint64_t index);
 *
 * This starts a generator. Each pair of a seed and an index gives a stream of its own, of 2^66
 * words. A generator is a plain struct, which may be copied or kept in a buffer. These draw from
 * it:
 *
 *     uint32_t weft_random_u32(weft_random *generator);
 *     uint64_t weft_random_u64(weft_random *generator);
 *     uint64_t weft_random_below(weft_random *generator, uint64_t bound);    in [0, bound)
 *     double weft_random_uniform(weft_random *generator);                    in (0, 1)
 *     float weft_random_uniform_float(weft_random *generator);               in (0, 1)
 *     double weft_random_normal(weft_random *generator);         with mean 0 and variance 1 */
#ifndef WEFT_RANDOM_H
#define WEFT_RANDOM_H

#include <weft/detail/random.h>

#endif
