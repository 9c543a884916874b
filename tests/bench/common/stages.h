/* The kernels and the pipeline for the benchmarks of splitting. They work on integers, so results
 * are exact. */
#ifndef BENCH_STAGES_H
#define BENCH_STAGES_H

#include "bench.h"

/* These are macros so that hand-written CUDA can share them. */
#define STIR(value) (((value) ^ (value) >> 15) * 2246822519U + 1)
#define SEED_AT(index) ((uint32_t)(index)*2654435761U)

/* clang-format off */
WEFT_KERNEL(stir, (i),
            (WEFT_OUT(uint32_t, to, i), WEFT_IN(uint32_t, from, i), WEFT_VALUE(int32_t, rounds)),
{
    uint32_t value = from[i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
})

WEFT_KERNEL(stir_neighbours, (i),
            (WEFT_OUT(uint32_t, to, i), WEFT_IN(uint32_t, from, WEFT_NEAR(i, 1)),
             WEFT_VALUE(int32_t, rounds)),
{
    uint32_t value = from[i > 0 ? i - 1 : i] + from[i + 1 < WEFT_EXTENT(from, 0) ? i + 1 : i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
})

WEFT_KERNEL(spread, (i, j),
            (WEFT_OUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    const int64_t last = WEFT_EXTENT(from, 0) - 1;
    to[i][j] = from[i > 0 ? i - 1 : i][j] + 3 * from[i < last ? i + 1 : i][j] +
               5 * from[i][j > 0 ? j - 1 : j] + 7 * from[i][j < last ? j + 1 : j];
})
/* clang-format on */

static inline void seed(uint32_t *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        values[k] = SEED_AT(k);
}

static inline uint32_t stirred(uint32_t value, int32_t rounds)
{
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    return value;
}

/* The expected element after stir, stir_neighbours and stir have run on seeded values. */
static inline uint32_t stirred_thrice(int64_t i, int64_t count, int32_t rounds)
{
    const uint32_t sum = stirred(SEED_AT(i > 0 ? i - 1 : i), rounds) +
                         stirred(SEED_AT(i + 1 < count ? i + 1 : i), rounds);
    return stirred(sum, 2 * rounds);
}

/* A pipeline is an upload, then one or three kernels of `rounds` rounds each, and then a download.
 * `in` holds seeded values. */
typedef struct {
    uint32_t *in, *out;
    int64_t count;
    int kernels;
    int32_t rounds;
} pipeline;

/* Checks a sample of every chunk and of its borders, and overwrites the sample, so that the next
 * run must compute it again. */
static inline void check_pipeline(const pipeline *work)
{
    const int64_t length = work->count / 1024, offsets[] = {0, 1, length / 3, length - 1};
    for (int64_t start = 0; start < work->count; start += length) {
        for (int k = 0; k < 4; k++) {
            const int64_t i = start + offsets[k];
            require(work->out[i] == (work->kernels == 1
                                         ? stirred(SEED_AT(i), work->rounds)
                                         : stirred_thrice(i, work->count, work->rounds)),
                    "a wrong result of the pipeline");
            work->out[i] = 0;
        }
    }
}

/* Runs the pipeline as whole launches and one flush, on the context's default device. Returns the
 * time in seconds. */
static inline double time_pipeline(weft_context *context, const pipeline *work)
{
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    const weft_box all = weft_shape(work->count);
    const double start = seconds_now();
    const weft_buffer x = weft_buffer_wrap(context, "x", WEFT_TYPE(uint32_t), all, work->in);
    const weft_buffer y = weft_buffer_wrap(context, "y", WEFT_TYPE(uint32_t), all, work->out);
    const weft_buffer s = weft_buffer_create(context, "s", WEFT_TYPE(uint32_t), all);
    const weft_buffer t = weft_buffer_create(context, "t", WEFT_TYPE(uint32_t), all);
    stir(queue, all, work->kernels == 1 ? y : s, x, work->rounds);
    if (work->kernels > 1) {
        stir_neighbours(queue, all, t, s, work->rounds);
        stir(queue, all, y, t, work->rounds);
    }
    succeed(weft_event_wait(weft_flush(queue, y)));
    const double seconds = seconds_now() - start;
    const weft_buffer buffers[] = {x, y, s, t};
    for (int k = 0; k < 4; k++)
        succeed(weft_buffer_release(buffers[k]));
    succeed(weft_queue_destroy(queue));
    check_pipeline(work);
    return seconds;
}

/* The expected element after a few steps of the kernel `spread` on a seeded square. */
static inline uint32_t spread_at(int64_t i, int64_t j, int64_t side, int32_t steps)
{
    if (!steps)
        return SEED_AT(i * side + j);
    return spread_at(i > 0 ? i - 1 : i, j, side, steps - 1) +
           3 * spread_at(i < side - 1 ? i + 1 : i, j, side, steps - 1) +
           5 * spread_at(i, j > 0 ? j - 1 : j, side, steps - 1) +
           7 * spread_at(i, j < side - 1 ? j + 1 : j, side, steps - 1);
}

#endif
