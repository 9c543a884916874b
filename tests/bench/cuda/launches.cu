/* Compares the cost of launching tiny kernels on the first GPU with the driver's own call and with
 * CUDASTF. */
#include <cuda.h>
#include <dlfcn.h>
#include <utility>

#include "compare.h"
#include "cudastf.h"

#define ROUNDS rounds_or(9)
#define PATTERN_ROUNDS rounds_or(5)
constexpr int CHAIN_LAUNCHES = 20000, ROUND_TRIPS = 2000;
constexpr uint32_t WARMING = 2048, TASKS = 10000, CELLS = 1024;

/* clang-format off */
WEFT_KERNEL(increment, (i), (WEFT_INOUT(int32_t, counts, i)),
{
    counts[i] += 1;
})

WEFT_KERNEL(update_cell, (i), (WEFT_INOUT(uint32_t, own, i), WEFT_VALUE(uint32_t, task)),
{
    own[i] = UPDATED(own[i], task);
})

WEFT_KERNEL(gather_cells, (i),
            (WEFT_OUT(uint32_t, own, i), WEFT_IN(uint32_t, a, i), WEFT_IN(uint32_t, b, i),
             WEFT_IN(uint32_t, c, i), WEFT_VALUE(uint32_t, task)),
{
    own[i] = GATHERED(a[i], b[i], c[i], task);
})
/* clang-format on */

static __global__ void cuda_increment(int32_t *counts)
{
    counts[threadIdx.x] += 1;
}

static weft_context *context;
static weft_queue *queue;

/* Returns null if the library or the function is missing. */
template <class Function> static Function *find(const char *library, const char *name)
{
    void *const loaded = dlopen(library, RTLD_NOW);
    return reinterpret_cast<Function *>(loaded ? dlsym(loaded, name) : nullptr);
}

/* Times `batches` batches, each of `launches` dependent kernels and then a wait. */
static void compare_launches(const char *work, const char *peer, int batches, int launches,
                             double target)
{
    const weft_box range = weft_shape(CELL_LENGTH);
    const weft_buffer counts = weft_buffer_create(context, "counts", WEFT_TYPE(int32_t), range);
    int32_t *cuda_counts, ours[CELL_LENGTH], theirs[CELL_LENGTH];
    cudaStream_t stream;
    cudaFunction_t function;
    succeed(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    succeed(cudaMalloc(&cuda_counts, sizeof theirs));
    succeed(cudaMemsetAsync(cuda_counts, 0, sizeof theirs, stream));
    succeed(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(cuda_increment)));
    void *arguments[] = {&cuda_counts};
    const auto launch = find<decltype(cuLaunchKernel)>("libcuda.so.1", "cuLaunchKernel");
    require(launch != nullptr, "cannot find cuLaunchKernel in libcuda.so.1");

    const auto with_weft = [&] {
        for (int batch = 0; batch < batches; batch++) {
            for (int k = 0; k < launches; k++)
                increment(queue, range, counts);
            succeed(weft_wait(queue));
        }
    };
    const auto by_hand = [&] {
        for (int batch = 0; batch < batches; batch++) {
            for (int k = 0; k < launches; k++)
                launch(function, 1, 1, 1, CELL_LENGTH, 1, 1, 0, stream, arguments, nullptr);
            succeed(cudaStreamSynchronize(stream));
        }
    };
    const std::vector<double> seconds = race(ROUNDS, {with_weft, by_hand});

    succeed(weft_get(counts, ours));
    succeed(cudaMemcpy(theirs, cuda_counts, sizeof theirs, cudaMemcpyDeviceToHost));
    for (int k = 0; k < CELL_LENGTH; k++) {
        require(ours[k] == (ROUNDS + 1) * batches * launches, "Weft's count is wrong");
        require(theirs[k] == ours[k], "the hand-written count is wrong");
    }
    succeed(weft_buffer_release(counts));
    succeed(cudaFree(cuda_counts));
    succeed(cudaStreamDestroy(stream));
    const double each = 1e6 / (batches * launches);
    report_cost(work, "µs", seconds[0] * each, peer, seconds[1] * each, target);
}

using task_list = std::vector<task_cells>;

/* Does on Weft what time_cudastf does on CUDASTF. */
static double time_weft(const task_list &tasks, uint32_t cell_count, uint32_t *values)
{
    const weft_box range = weft_shape(CELL_LENGTH);
    std::vector<weft_buffer> data;
    for (uint32_t k = 0; k < cell_count; k++)
        data.push_back(weft_buffer_create(context, "cell", WEFT_TYPE(uint32_t), range));
    const auto run = [&](uint32_t from, uint32_t to) {
        for (uint32_t index = from; index < to; index++) {
            const task_cells &task = tasks[index];
            if (task.read_count)
                gather_cells(queue, range, data[task.out], data[task.in[0]], data[task.in[1]],
                             data[task.in[2]], index);
            else
                update_cell(queue, range, data[task.out], index);
        }
        succeed(weft_wait(queue));
    };
    run(0, WARMING);
    const double seconds = seconds_for([&] { run(WARMING, tasks.size()); });
    for (uint32_t k = 0; k < cell_count; k++) {
        succeed(weft_get(data[k], values + k * CELL_LENGTH));
        succeed(weft_buffer_release(data[k]));
    }
    return seconds;
}

static void compare_pattern(pattern which, decltype(time_cudastf) *time_peer)
{
    pattern_start(which);
    task_list tasks;
    std::vector<uint32_t> wanted(CELLS);
    uint32_t cell_count = 0;
    for (uint32_t index = 0; index < WARMING + TASKS; index++) {
        const task_cells task = tasks.emplace_back(cells_of_task(index));
        const uint32_t *const in = task.in;
        wanted[task.out] = task.read_count
                               ? GATHERED(wanted[in[0]], wanted[in[1]], wanted[in[2]], index)
                               : UPDATED(wanted[task.out], index);
        cell_count = std::max(cell_count, task.out + 1);
    }
    std::vector<uint32_t> values(cell_count * CELL_LENGTH);
    const auto checked = [&](double seconds) {
        for (size_t k = 0; k < values.size(); k++)
            require(std::exchange(values[k], 0) == wanted[k / CELL_LENGTH], "a cell is wrong");
        return 1e6 * seconds / TASKS;
    };
    std::vector<std::function<double()>> contenders = {
        [&] { return checked(time_weft(tasks, cell_count, values.data())); }};
    for (const bool uses_tokens : {false, true})
        if (time_peer)
            contenders.push_back([&, uses_tokens] {
                return checked(time_peer(uses_tokens, tasks.data(), tasks.size(), WARMING,
                                         cell_count, values.data()));
            });
    const std::vector<double> each = race_by_own_clocks(PATTERN_ROUNDS, contenders);
    if (time_peer)
        report_cost(pattern_name(which), "µs", each[0],
                    each[2] < each[1] ? "CUDASTF, tokens" : "CUDASTF", best_peer(each), 1.6);
    else
        report_amount(pattern_name(which), "µs", each[0], NO_TARGET);
}

int main()
{
    context = weft_open(nullptr);
    queue = queue_on_gpu(context);
    compare_launches("a chain of 20,000, each", "a cuLaunchKernel loop", 1, CHAIN_LAUNCHES,
                     WITHIN(1.1));
    compare_launches("launch one and wait", "cudaStreamSynchronize", ROUND_TRIPS, 1, WITHIN(1.2));
    const auto time_peer = find<decltype(time_cudastf)>("tests/bench/cudastf.so", "time_cudastf");
    if (!time_peer)
        leave_out("CUDASTF",
                  "configure did not find CUDASTF: name its CCCL with --with-cudastf=DIR");
    for (const pattern which : {CHAIN, INDEPENDENT, STENCIL})
        compare_pattern(which, time_peer);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
