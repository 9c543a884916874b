/* Weft beside hand-written CUDA on the first GPU: the cost of a launch, and bandwidth. A wrong
 * result fails the run; a missed target is only printed. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <weft.h>

#include "cuda_triads.h"
#include "race.h"

constexpr int CHAIN_LAUNCHES = 20000, ROUND_TRIPS = 2000, TRIAD_LAUNCHES = 20;
constexpr int TINY = 32;
constexpr int64_t TRIAD_ELEMENTS = int64_t{1} << 27;
constexpr double SCALE = 3, CHAIN_TARGET = 1.3, TRIAD_TARGET = 0.95;

/* Small integers, so that the results are exact however they are rounded. */
#define B_AT(i) ((double)((i) % 1021))
#define C_AT(i) ((double)((i) % 13 + 1))

/* clang-format off */
WEFT_KERNEL(increment, (i), (WEFT_INOUT(int32_t, counts, i)),
{
    counts[i] += 1;
})

WEFT_KERNEL(fill_inputs, (i), (WEFT_OUT(double, b, i), WEFT_OUT(double, c, i)),
{
    b[i] = B_AT(i);
    c[i] = C_AT(i);
})

WEFT_KERNEL(triad, (i),
            (WEFT_OUT(double, a, i), WEFT_IN(double, b, i), WEFT_IN(double, c, i),
             WEFT_VALUE(double, scale)),
{
    a[i] = b[i] + scale * c[i];
})
/* clang-format on */

static __global__ void cuda_increment(int32_t *counts)
{
    counts[threadIdx.x] += 1;
}

static __global__ void cuda_fill_inputs(double *b, double *c)
{
    const int64_t i = first_index(1);
    b[i] = B_AT(i);
    c[i] = C_AT(i);
}

static __global__ void cuda_flag_wrong(const double *a, int32_t *wrong)
{
    const int64_t i = first_index(1);
    if (a[i] != B_AT(i) + SCALE * C_AT(i))
        *wrong = 1;
}

struct rig {
    weft_context *context;
    weft_queue *queue;
    cudaStream_t stream;
};

template <class T> static T *device_zeros(const rig &on, int64_t count)
{
    T *memory;
    check(cudaMalloc(&memory, count * sizeof(T)));
    check(cudaMemsetAsync(memory, 0, count * sizeof(T), on.stream));
    return memory;
}

static void download(const rig &on, void *to, const void *from, size_t bytes)
{
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, on.stream));
    check(cudaStreamSynchronize(on.stream));
}

/* Looked up at run time, so that the program also starts where there is no driver. */
static decltype(&cuLaunchKernel) find_launcher()
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *launcher = driver ? dlsym(driver, "cuLaunchKernel") : nullptr;
    require(launcher != nullptr, "cannot find cuLaunchKernel in libcuda.so.1");
    return reinterpret_cast<decltype(&cuLaunchKernel)>(launcher);
}

/* Times `batches` runs of `launches` dependent tiny kernels and a wait. Returns Weft's time over
 * the peer's. */
static double compare_launches(const rig &on, const char *title, int batches, int launches)
{
    const weft_box range = weft_shape(TINY);
    const weft_buffer counts = weft_buffer_create(on.context, "counts", WEFT_TYPE(int32_t), range);
    int32_t *cuda_counts = device_zeros<int32_t>(on, TINY);
    void *arguments[] = {&cuda_counts};
    const auto launch = find_launcher();
    cudaFunction_t function;
    check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(cuda_increment)));

    const auto with_weft = [&] {
        for (int batch = 0; batch < batches; batch++) {
            for (int k = 0; k < launches; k++)
                increment(on.queue, range, counts);
            check(weft_wait(on.queue));
        }
    };
    const auto by_hand = [&] {
        for (int batch = 0; batch < batches; batch++) {
            for (int k = 0; k < launches; k++)
                launch(function, 1, 1, 1, TINY, 1, 1, 0, on.stream, arguments, nullptr);
            check(cudaStreamSynchronize(on.stream));
        }
    };
    const std::vector<double> seconds = race({with_weft, by_hand});

    int32_t ours[TINY], theirs[TINY];
    check(weft_get(counts, ours));
    download(on, theirs, cuda_counts, sizeof theirs);
    for (int k = 0; k < TINY; k++) {
        require(ours[k] == (RACE_ROUNDS + 1) * batches * launches, "Weft's count is wrong");
        require(theirs[k] == ours[k], "the hand-written count is wrong");
    }
    check(weft_buffer_release(counts));
    check(cudaFree(cuda_counts));

    const double each = 1e6 / (batches * launches), ratio = seconds[0] / seconds[1];
    printf("%-24s %9.2f %9.2f %7.3f", title, seconds[0] * each, seconds[1] * each, ratio);
    return ratio;
}

static void check_weft_triad(weft_buffer a)
{
    std::vector<double> values(TRIAD_ELEMENTS);
    check(weft_get(a, values.data()));
    for (int64_t i = 0; i < TRIAD_ELEMENTS; i++)
        require(values[i] == B_AT(i) + SCALE * C_AT(i), "Weft's triad is wrong");
}

static void check_cuda_triad(const rig &on, const std::function<void()> &run, double *a)
{
    int32_t *flag = device_zeros<int32_t>(on, 1), wrong;
    check(cudaMemsetAsync(a, 0, TRIAD_ELEMENTS * sizeof *a, on.stream));
    run();
    cuda_flag_wrong<<<TRIAD_ELEMENTS / 256, 256, 0, on.stream>>>(a, flag);
    check(cudaGetLastError());
    download(on, &wrong, flag, sizeof wrong);
    check(cudaFree(flag));
    require(!wrong, "a hand-written triad is wrong");
}

static void report_triad(const std::vector<double> &seconds)
{
    size_t best = 1;
    for (size_t k = 2; k < seconds.size(); k++)
        if (seconds[k] < seconds[best])
            best = k;
    const size_t sizes = std::size(triad_block_sizes);
    const double gigabytes = 3e-9 * sizeof(double) * TRIAD_ELEMENTS * TRIAD_LAUNCHES;
    const double ratio = seconds[best] / seconds[0];
    printf("%-24s %9.0f %9.0f %7.3f   at least %.2f: %s\n", "triad, GB/s", gigabytes / seconds[0],
           gigabytes / seconds[best], ratio, TRIAD_TARGET,
           ratio >= TRIAD_TARGET ? "met" : "MISSED");
    printf("The best of %zu hand-written triads: %s, blocks of %d\n", seconds.size() - 1,
           triad_forms[(best - 1) / sizes].name, triad_block_sizes[(best - 1) % sizes]);
}

static void compare_triad(const rig &on)
{
    const weft_box range = weft_shape(TRIAD_ELEMENTS);
    const weft_buffer a = weft_buffer_create(on.context, "a", WEFT_TYPE(double), range);
    const weft_buffer b = weft_buffer_create(on.context, "b", WEFT_TYPE(double), range);
    const weft_buffer c = weft_buffer_create(on.context, "c", WEFT_TYPE(double), range);
    fill_inputs(on.queue, range, b, c);
    double *cuda_a = device_zeros<double>(on, TRIAD_ELEMENTS);
    double *cuda_b = device_zeros<double>(on, TRIAD_ELEMENTS);
    double *cuda_c = device_zeros<double>(on, TRIAD_ELEMENTS);
    cuda_fill_inputs<<<TRIAD_ELEMENTS / 256, 256, 0, on.stream>>>(cuda_b, cuda_c);

    std::vector<std::function<void()>> contenders = {[&] {
        for (int k = 0; k < TRIAD_LAUNCHES; k++)
            triad(on.queue, range, a, b, c, SCALE);
        check(weft_wait(on.queue));
    }};
    for (const triad_form form : triad_forms) {
        for (const int block : triad_block_sizes) {
            contenders.push_back([&, form, block] {
                const int64_t blocks = TRIAD_ELEMENTS / block / form.elements_per_thread;
                for (int k = 0; k < TRIAD_LAUNCHES; k++)
                    form.kernel<<<blocks, block, 0, on.stream>>>(cuda_a, cuda_b, cuda_c, SCALE);
                check(cudaStreamSynchronize(on.stream));
            });
            check_cuda_triad(on, contenders.back(), cuda_a);
        }
    }
    const std::vector<double> seconds = race(contenders);
    check_weft_triad(a);
    report_triad(seconds);
    for (double *memory : {cuda_a, cuda_b, cuda_c})
        check(cudaFree(memory));
}

int main()
{
    int gpus;
    const cudaError_t error = cudaGetDeviceCount(&gpus);
    if (error != cudaSuccess) {
        printf("The GPU benchmark is skipped: no usable GPU (%s)\n", cudaGetErrorString(error));
        return EXIT_SUCCESS;
    }
    rig on = {weft_open(nullptr), nullptr, nullptr};
    on.queue = on.context ? weft_queue_create(on.context, "cuda:0", 0) : nullptr;
    require(on.queue != nullptr, weft_error());
    check(cudaStreamCreateWithFlags(&on.stream, cudaStreamNonBlocking));

    printf("%s; medians of %d\n", weft_device_description(on.context, "cuda:0"), RACE_ROUNDS);
    printf("%-24s %9s %9s %7s   %s\n", "", "Weft", "CUDA", "ratio", "target");
    const double ratio = compare_launches(on, "chain, us a kernel", 1, CHAIN_LAUNCHES);
    printf("   at most %.2f: %s\n", CHAIN_TARGET, ratio <= CHAIN_TARGET ? "met" : "MISSED");
    compare_launches(on, "launch and wait, us", ROUND_TRIPS, 1);
    printf("\n");
    compare_triad(on);

    check(cudaStreamDestroy(on.stream));
    check(weft_close(on.context));
    return EXIT_SUCCESS;
}
