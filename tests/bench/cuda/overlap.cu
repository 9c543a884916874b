/* Compares launches that Weft splits into chunks with CUDA that was chunked by hand, on the first
 * GPU. It measures the overlap of copies and kernels, and data larger than the device's memory. */
#include <string.h>

#include "../common/stages.h"
#include "compare.h"

constexpr int64_t SIDE = 1 << 14, COUNT = SIDE * SIDE;
constexpr size_t BYTES = COUNT * sizeof(uint32_t);
#define ROUNDS rounds_or(3)
constexpr int BLOCK = 256, MOST_CHUNKS = 256;
constexpr int64_t CAP = BYTES / 2; /* a quarter of the stencil's two arrays */

static __global__ void cuda_stir(uint32_t *to, const uint32_t *from, int64_t lo, int64_t hi,
                                 int32_t rounds)
{
    const int64_t i = lo + blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i >= hi)
        return;
    uint32_t value = from[i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
}

static __global__ void cuda_stir_neighbours(uint32_t *to, const uint32_t *from, int64_t lo,
                                            int64_t hi, int32_t rounds)
{
    const int64_t i = lo + blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i >= hi)
        return;
    uint32_t value = from[i > 0 ? i - 1 : i] + from[i + 1 < COUNT ? i + 1 : i];
    for (int32_t round = 0; round < rounds; round++)
        value = STIR(value);
    to[i] = value;
}

static struct {
    uint32_t *a, *b, *c, *d;
    cudaStream_t up, run, down;
    cudaEvent_t arrived[MOST_CHUNKS], computed[MOST_CHUNKS];
} hand;

static double time_cuda(const std::function<void()> &work)
{
    const double start = seconds_now();
    work();
    succeed(cudaDeviceSynchronize());
    return seconds_now() - start;
}

static void launch(decltype(&cuda_stir) kernel, uint32_t *to, const uint32_t *from, int64_t lo,
                   int64_t hi, int32_t rounds)
{
    kernel<<<(hi - lo + BLOCK - 1) / BLOCK, BLOCK, 0, hand.run>>>(to, from, lo, hi, rounds);
}

/* The stencil's chunks lag by one element, so that each needs only data that has arrived. */
static void chunk_by_hand(uint32_t *out, const uint32_t *in, int chunks, int kernels,
                          int32_t rounds)
{
    for (int k = 0; k < chunks; k++) {
        int64_t lo = COUNT / chunks * k, hi = COUNT / chunks * (k + 1);
        succeed(
            cudaMemcpyAsync(hand.a + lo, in + lo, BYTES / chunks, cudaMemcpyHostToDevice, hand.up));
        succeed(cudaEventRecord(hand.arrived[k], hand.up));
        succeed(cudaStreamWaitEvent(hand.run, hand.arrived[k]));
        launch(cuda_stir, kernels == 1 ? hand.d : hand.b, hand.a, lo, hi, rounds);
        if (kernels > 1) {
            lo -= k > 0;
            hi -= k < chunks - 1;
            launch(cuda_stir_neighbours, hand.c, hand.b, lo, hi, rounds);
            launch(cuda_stir, hand.d, hand.c, lo, hi, rounds);
        }
        succeed(cudaEventRecord(hand.computed[k], hand.run));
        succeed(cudaStreamWaitEvent(hand.down, hand.computed[k]));
        succeed(cudaMemcpyAsync(out + lo, hand.d + lo, (hi - lo) * sizeof *out,
                                cudaMemcpyDeviceToHost, hand.down));
    }
}

/* Returns the number of rounds at which the kernel takes as long as one transfer. */
static int32_t calibrate(const uint32_t *pinned)
{
    int32_t rounds = 256;
    std::vector<double> seconds;
    for (int pass = 0; pass < 3; pass++) {
        if (pass)
            rounds = (int32_t)(rounds * seconds[0] / seconds[1]);
        seconds = race_by_own_clocks(
            3, {[&] {
                    return time_cuda([&] {
                        succeed(cudaMemcpy(hand.a, pinned, BYTES, cudaMemcpyHostToDevice));
                    });
                },
                [&] {
                    return time_cuda([&] { launch(cuda_stir, hand.d, hand.a, 0, COUNT, rounds); });
                }});
    }
    return rounds;
}

static void compare_pinned(const char *title, weft_context *context, const pipeline &work,
                           double target)
{
    std::vector<std::function<double()>> contenders = {
        [&] { return time_pipeline(context, &work); }};
    for (int chunks = 8; chunks <= MOST_CHUNKS; chunks *= 2)
        contenders.push_back([=] {
            const double seconds = time_cuda(
                [&] { chunk_by_hand(work.out, work.in, chunks, work.kernels, work.rounds); });
            check_pipeline(&work);
            return seconds;
        });
    const std::vector<double> seconds = race_by_own_clocks(ROUNDS, contenders);
    report_cost(title, "ms", 1e3 * seconds[0], "CUDA chunked by hand", 1e3 * best_peer(seconds),
                target);
}

/* Each run gets new memory. Each page of the output that was never touched costs a page fault. */
static double with_fresh_memory(bool touches_output,
                                const std::function<double(uint32_t *, uint32_t *)> &work)
{
    uint32_t *const in = (uint32_t *)malloc(BYTES), *const out = (uint32_t *)malloc(BYTES);
    require(in && out, "out of host memory");
    seed(in, COUNT);
    if (touches_output)
        memset(out, 1, BYTES);
    const double seconds = work(out, in);
    free(in);
    free(out);
    return seconds;
}

static void compare_unpinned(const char *title, weft_context *context, bool touches_output,
                             int32_t rounds)
{
    const auto weft = [&](uint32_t *out, uint32_t *in) {
        const pipeline work = {in, out, COUNT, 1, rounds};
        return time_pipeline(context, &work);
    };
    const auto plain = [&](uint32_t *out, uint32_t *in) {
        const double seconds = time_cuda([&] {
            succeed(cudaMemcpy(hand.a, in, BYTES, cudaMemcpyHostToDevice));
            cuda_stir<<<COUNT / BLOCK, BLOCK>>>(hand.d, hand.a, 0, COUNT, rounds);
            succeed(cudaMemcpy(out, hand.d, BYTES, cudaMemcpyDeviceToHost));
        });
        const pipeline work = {in, out, COUNT, 1, rounds};
        check_pipeline(&work);
        return seconds;
    };
    const int samples = rounds_or(touches_output ? 3 : 1); /* each takes seconds to prepare */
    const std::vector<double> seconds =
        race_by_own_clocks(samples, {[&] { return with_fresh_memory(touches_output, weft); },
                                     [&] { return with_fresh_memory(touches_output, plain); }});
    report_cost(title, "ms", 1e3 * seconds[0], "plain cudaMemcpy", 1e3 * seconds[1], 5);
}

static double stream_stencil(weft_context *context, uint32_t *arrays[2], int steps)
{
    weft_queue *const queue = weft_queue_create(context, "cuda", 0);
    const weft_box all = weft_shape(SIDE, SIDE);
    seed(arrays[0], COUNT);
    const double start = seconds_now();
    const weft_buffer grids[] = {
        weft_buffer_wrap(context, "u", WEFT_TYPE(uint32_t), all, arrays[0]),
        weft_buffer_wrap(context, "v", WEFT_TYPE(uint32_t), all, arrays[1])};
    for (weft_buffer grid : grids) /* Only the result should be downloaded in the measured time. */
        succeed(weft_buffer_keep_on_device(grid));
    for (int step = 0; step < steps; step++)
        spread(queue, all, grids[1 - step % 2], grids[step % 2]);
    succeed(weft_event_wait(weft_flush(queue, grids[steps % 2])));
    const double seconds = seconds_now() - start;
    for (weft_buffer grid : grids)
        succeed(weft_buffer_release(grid));
    succeed(weft_queue_destroy(queue));
    for (int64_t i = 0; i < SIDE; i++)
        require(arrays[steps % 2][i * SIDE + i * 7 % SIDE] ==
                    spread_at(i, i * 7 % SIDE, SIDE, steps),
                "a wrong result of the stencil");
    return seconds;
}

/* A step must upload one array and download one. The peer does only those copies, both at once. */
static void compare_out_of_core(const char *title, uint32_t *out, uint32_t *in, int steps)
{
    char options[64];
    snprintf(options, sizeof options, "device_memory=%lld", (long long)CAP);
    weft_context *const context = weft_open(options);
    uint32_t *arrays[] = {in, out};
    const auto copy_both_ways = [&] {
        for (int step = 0; step < steps; step++) {
            succeed(cudaMemcpyAsync(hand.a, in, BYTES, cudaMemcpyHostToDevice, hand.up));
            succeed(cudaMemcpyAsync(out, hand.d, BYTES, cudaMemcpyDeviceToHost, hand.down));
        }
    };
    const std::vector<double> seconds =
        race_by_own_clocks(ROUNDS, {[&] { return stream_stencil(context, arrays, steps); },
                                    [&] { return time_cuda(copy_both_ways); }});
    require(weft_counter(context, "device_bytes_peak") <= CAP, "the cap was exceeded");
    report_cost(title, "ms", 1e3 * seconds[0], "the copies alone", 1e3 * seconds[1], 0.8);
    succeed(weft_close(context));
}

static void set_up_by_hand()
{
    for (uint32_t **array : {&hand.a, &hand.b, &hand.c, &hand.d})
        succeed(cudaMalloc(array, BYTES));
    for (cudaStream_t *stream : {&hand.up, &hand.run, &hand.down})
        succeed(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    for (int k = 0; k < MOST_CHUNKS; k++)
        for (cudaEvent_t *event : {&hand.arrived[k], &hand.computed[k]})
            succeed(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
}

int main()
{
    weft_context *const context = weft_open("device=cuda");
    require(context != nullptr, weft_error());
    set_up_by_hand();
    uint32_t *in, *out;
    succeed(cudaMallocHost(&in, BYTES));
    succeed(cudaMallocHost(&out, BYTES));
    seed(in, COUNT);
    const int32_t rounds = calibrate(in);

    compare_pinned("pinned, one kernel as long as a transfer", context, {in, out, COUNT, 1, rounds},
                   WITHIN(1.1));
    compare_pinned("pinned, three, together as long", context, {in, out, COUNT, 3, rounds / 3},
                   WITHIN(1.2));
    compare_pinned("pinned, three, each as long", context, {in, out, COUNT, 3, rounds},
                   WITHIN(1.2));
    compare_unpinned("fresh from malloc, one kernel", context, true, rounds);
    compare_unpinned("the same, output never touched", context, false, rounds);
    succeed(weft_close(context));
    compare_out_of_core("a stencil on 4 times device_memory, 1 step", out, in, 1);
    compare_out_of_core("the same, 4 steps", out, in, 4);
    return EXIT_SUCCESS;
}
