/* Compares Weft's generator with cuRAND's Philox on the first GPU. Both make the same stream of
 * words from a seed and an index, and each thread combines its words so that memory does not count.
 */
#include <curand_kernel.h>

#include "compare.h"

constexpr int COUNT = 1 << 24, BLOCK = 256;
constexpr uint64_t SEED = 2011;

/* clang-format off */
WEFT_KERNEL(draw, (i), (WEFT_VALUE(uint64_t, seed), WEFT_VALUE(int, blocks), WEFT_OUT(uint32_t, x, i)),
{
    weft_random generator = weft_random_start(seed, (uint64_t)i);
    uint32_t sum = 0;
    for (int k = 0; k < 4 * blocks; k++)
        sum += weft_random_u32(&generator);
    x[i] = sum;
})
/* clang-format on */

static __global__ void draw_with_curand(uint64_t seed, int blocks, uint32_t *x)
{
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    curandStatePhilox4_32_10_t generator;
    curand_init(seed, i, 0, &generator);
    uint32_t sum = 0;
    for (int k = 0; k < blocks; k++) {
        const uint4 words = curand4(&generator);
        sum += words.x + words.y + words.z + words.w;
    }
    x[i] = sum;
}

static void race_draws(weft_context *context, weft_queue *queue, const char *title, int blocks)
{
    const weft_buffer own =
        weft_buffer_create(context, "x", WEFT_TYPE(uint32_t), weft_shape(COUNT));
    uint32_t *theirs;
    succeed(cudaMalloc(&theirs, COUNT * sizeof *theirs));
    const auto with_weft = [&] {
        draw(queue, weft_shape(COUNT), SEED, blocks, own);
        succeed(weft_wait(queue));
    };
    const auto with_curand = [&] {
        draw_with_curand<<<COUNT / BLOCK, BLOCK>>>(SEED, blocks, theirs);
        succeed(cudaDeviceSynchronize());
    };
    const std::vector<double> seconds =
        race_by_own_clocks(rounds_or(7), {[&] { return seconds_for(with_weft); },
                                          [&] { return seconds_for(with_curand); }});
    std::vector<uint32_t> got(COUNT), wanted(COUNT);
    succeed(weft_get(own, got.data()));
    succeed(cudaMemcpy(wanted.data(), theirs, COUNT * sizeof *theirs, cudaMemcpyDeviceToHost));
    require(got == wanted, "Weft's words differ from cuRAND's");
    const double billions = 4e-9 * COUNT * blocks;
    report_rate(title, "10^9/s", billions / seconds[0], "cuRAND", billions / seconds[1], 0.9);
    succeed(cudaFree(theirs));
    succeed(weft_buffer_release(own));
}

int main()
{
    weft_context *const context = weft_open(nullptr);
    weft_queue *const queue = queue_on_gpu(context);
    race_draws(context, queue, "8 words from each of 2^24 generators", 2);
    race_draws(context, queue, "256 words from each of 2^24 generators", 64);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
