/* Kernels and .cuda bodies from a file that nvcc compiles. */
#include <atomic>
#include <chrono>
#include <cuda_runtime.h>
#include <thread>

#include "../../support/fixtures.h"

WEFT_COMMON(static inline int32_t cube(int32_t x) { return x * x * x; })

WEFT_KERNEL(sum_of_cubes, (i, j), (WEFT_IN(int32_t, x, i, j), WEFT_SUM(int32_t, sum)),
            { *sum += cube(x[i][j]); })

static int32_t seven = 7;

WEFT_KERNEL(unmarked, (i), (WEFT_OUT(int32_t, y, i)), { y[i] = seven; })

WEFT_HOST_KERNEL(marked, (i), (WEFT_OUT(int32_t, y, i)), { y[i] = seven; })

struct add_args {
    int32_t amount;
    long long delay_cycles;
    int result;
};

static __global__ void add_to_view(weft_view x, add_args args)
{
    for (const long long start = clock64(); clock64() - start < args.delay_cycles;)
        ;
    const int64_t columns = x.extent[1];
    for (int64_t n = threadIdx.x; n < x.extent[0] * columns; n += blockDim.x)
        static_cast<int32_t *>(x.ptr)[n / columns * x.stride[0] + n % columns] += args.amount;
}

static std::atomic<int> bodies_running;

static int add_on_gpu(const weft_frame *frame)
{
    const add_args args = *static_cast<const add_args *>(frame->args);
    cudaPointerAttributes memory{};
    int current = -1;
    CHECK_EQ(++bodies_running, 1);
    CHECK(frame->stream != nullptr);
    CHECK_EQ(cudaGetDevice(&current), cudaSuccess);
    CHECK_EQ(current, atoi(strchr(device, ':') + 1));
    CHECK_EQ(cudaPointerGetAttributes(&memory, frame->view[0].ptr), cudaSuccess);
    CHECK_EQ(memory.type, cudaMemoryTypeDevice);
    add_to_view<<<1, 128, 0, static_cast<cudaStream_t>(frame->stream)>>>(frame->view[0], args);
    CHECK_EQ(cudaGetLastError(), cudaSuccess);
    bodies_running--;
    return args.result;
}

static int must_not_run(const weft_frame *)
{
    return 99;
}

static weft_event cuda_add(weft_queue *queue, weft_buffer x, add_args args)
{
    static const weft_task task = {"cuda_add", must_not_run, add_on_gpu};
    return weft_submit(queue, &task, &args, sizeof args, weft_update(x));
}

/* In cycles. It is long enough that work which fails to wait for the kernel overtakes it. */
constexpr long long SLOW = 20000000;

TEST_EVERYWHERE(a_kernel_builds_with_nvcc)
{
    const weft_buffer sum = zeros(weft_shape(1));
    sum_of_cubes(q, weft_shape(2, 2), ramp(weft_shape(2, 2)), sum);
    CHECK_ALL(sum, 36);
}

TEST_CUDA(a_cuda_body_sits_between_kernels_and_host_tasks)
{
    const weft_buffer x = ramp(weft_shape(2, 3));
    const int32_t wanted[] = {101, 112, 113, 104, 115, 116};
    kernel_add(q, x, 1);
    cuda_add(q, weft_slice(x, weft_span(0, 2, 1, 3)), {10, SLOW, 0});
    task_add(q, x, 50);
    cuda_add(q, x, {50, 0, 0});
    CHECK_ARRAY(x, wanted, 6);
}

TEST_CUDA(work_on_many_streams_joins_before_its_consumer)
{
    const weft_buffer x = zeros(weft_shape(16)), y = zeros(weft_shape(16));
    for (int round = 0; round < 3; round++) {
        for (int k = 0; k < 16; k++)
            cuda_add(q, part(x, k, k + 1), {1, k % 4 == round ? SLOW : 0, 0});
        kernel_double(q, y, x);
    }
    CHECK_ALL(y, 6);
}

static void note_arrival(void *arrived)
{
    gate_open(static_cast<gate *>(arrived));
}

static int signal_from_stream(const weft_frame *frame)
{
    const auto stream = static_cast<cudaStream_t>(frame->stream);
    add_to_view<<<1, 1, 0, stream>>>(weft_view{}, add_args{0, SLOW, 0});
    return cudaLaunchHostFunc(stream, note_arrival, *static_cast<gate *const *>(frame->args));
}

TEST_CUDA(a_task_ends_only_when_its_stream_has_done_the_work)
{
    const weft_task task = {"signal_from_stream", nullptr, signal_from_stream};
    gate *const arrived = gate_create();
    CHECK_OK(weft_event_wait(weft_submit(q, &task, &arrived, sizeof arrived)));
    CHECK(gate_is_open(arrived));
}

static int submit_from_host(const weft_frame *frame)
{
    for (int k = 0; k < 100; k++)
        cuda_add(q, *static_cast<const weft_buffer *>(frame->args), {1, 0, 0});
    return 0;
}

TEST_CUDA(bodies_run_one_at_a_time_whoever_submits)
{
    const weft_task task = {"submit_from_host", submit_from_host};
    const weft_buffer x = zeros(weft_shape(4));
    for (int k = 0; k < 4; k++) {
        const weft_buffer own = part(x, k, k + 1);
        weft_submit(q, &task, &own, sizeof own);
    }
    CHECK_OK(weft_wait(q));
    CHECK_ALL(x, 100);
}

TEST_CUDA(a_failing_body_spoils_and_what_it_enqueued_precedes_the_healing)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    const weft_event failed = cuda_add(q, x, {1000, SLOW, 5});
    const weft_event skipped = kernel_double(q, y, x);
    fill(q, x, 3);
    CHECK_OK(failed.status);
    CHECK_STATUS(weft_event_wait(skipped), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("cuda_add");
    CHECK_EQ(cudaDeviceSynchronize(), cudaSuccess);
    CHECK_ALL(x, 3);
    CHECK_STATUS(read_status(y), WEFT_ERR_TASK);
}

static int submit_from_gpu_body(const weft_frame *frame)
{
    const weft_buffer x = *static_cast<const weft_buffer *>(frame->args);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEADLOCK);
    CHECK_EQ(++bodies_running, 1);
    CHECK_OK(cuda_add(q, zeros(weft_shape(1)), {1, 0, 0}).status);
    CHECK_OK(kernel_double(q, x, x).status);
    CHECK_OK(cuda_add(q, x, {1, 0, 0}).status);
    bodies_running--;
    add_to_view<<<1, 1, 0, static_cast<cudaStream_t>(frame->stream)>>>(frame->view[0], {10, 0, 0});
    return 0;
}

TEST_CUDA(a_cuda_body_may_submit_but_not_block)
{
    const weft_task task = {"submit_from_gpu_body", nullptr, submit_from_gpu_body};
    const weft_buffer x = zeros(weft_shape(4));
    weft_submit(q, &task, &x, sizeof x, weft_update(x));
    CHECK_OK(weft_wait(q));
    CHECK_ALL(x, 21);
}

TEST_CUDA(a_recorded_cuda_body_runs_at_each_replay)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    cuda_add(q, x, {1, 0, 0});
    kernel_double(q, x, x);
    weft_graph *const graph = weft_record_end(q);
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_ALL(x, 14);
}

TEST_CUDA(pinned_memory_can_be_wrapped_and_the_users_context_outlives_the_close)
{
    constexpr int COUNT = 1 << 20;
    int32_t *pinned = nullptr;
    if (!CHECK_EQ(cudaMallocHost(&pinned, COUNT * sizeof *pinned), cudaSuccess))
        return;
    memset(pinned, 0, COUNT * sizeof *pinned);
    kernel_add(q, wrap(pinned + 1, weft_shape(COUNT - 1)), 3);
    CHECK_OK(close_context());
    CHECK(pinned[0] == 0 && pinned[1] == 3 && pinned[COUNT - 1] == 3);
    CHECK_EQ(cudaFreeHost(pinned), cudaSuccess);
}

constexpr int64_t PAGE = 65536 / sizeof(int32_t), PAGES = 256;

/* Makes large and small transfers each way, which start at, end at and span the middle. */
static void check_round_trips(int32_t *host)
{
    constexpr int64_t ALL = PAGE * PAGES, HALF = ALL / 2;
    const int64_t spans[][2] = {{0, ALL},
                                {1, ALL - 1},
                                {0, HALF},
                                {HALF, ALL},
                                {HALF / 2, HALF + HALF / 2},
                                {HALF - 5, HALF + 5},
                                {3, 9},
                                {ALL - 9, ALL}};
    for (const auto &span : spans) {
        for (int32_t k = 0; k < ALL; k++)
            host[k] = k;
        const weft_buffer x = wrap(host, weft_shape(ALL));
        kernel_add(q, part(x, span[0], span[1]), 7);
        CHECK_OK(weft_buffer_release(x));
        int64_t wrong = 0;
        for (int32_t k = 0; k < ALL; k++)
            wrong += host[k] != k + (k >= span[0] && k < span[1] ? 7 : 0);
        if (!CHECK_EQ(wrong, 0))
            note("in [%lld, %lld)", (long long)span[0], (long long)span[1]);
    }
}

TEST_CUDA(memory_from_cudaMallocHost_is_transferred_both_ways)
{
    int32_t *host = nullptr;
    if (!CHECK_EQ(cudaMallocHost(&host, PAGE * PAGES * sizeof *host), cudaSuccess))
        return;
    check_round_trips(host);
    CHECK_EQ(cudaFreeHost(host), cudaSuccess);
}

TEST_CUDA(memory_that_is_wholly_or_partly_registered_is_transferred_both_ways)
{
    /* Each layout has two ranges of pages. The last two layouts leave a hole, and meet in the
     * middle. */
    const int64_t layouts[][2][2] = {{{0, PAGES}},
                                     {{0, PAGES / 2}},
                                     {{PAGES / 2, PAGES}},
                                     {{PAGES / 2, PAGES / 2 + 1}},
                                     {{0, PAGES / 2}, {PAGES / 2 + 1, PAGES}},
                                     {{0, PAGES / 2}, {PAGES / 2, PAGES}}};
    constexpr size_t PAGE_BYTES = PAGE * sizeof(int32_t);
    auto *const host = static_cast<int32_t *>(aligned_alloc(PAGE_BYTES, PAGES * PAGE_BYTES));
    for (const auto &layout : layouts) {
        name_progress("layout", static_cast<uint64_t>(&layout - layouts));
        for (const auto &pages : layout)
            if (pages[1])
                CHECK_EQ(
                    cudaHostRegister(host + pages[0] * PAGE, (pages[1] - pages[0]) * PAGE_BYTES, 0),
                    cudaSuccess);
        check_round_trips(host);
        for (const auto &pages : layout)
            if (pages[1])
                CHECK_EQ(cudaHostUnregister(host + pages[0] * PAGE), cudaSuccess);
    }
    free(host);
}

struct race_args {
    int cpu_milliseconds;
    long long gpu_cycles;
    std::atomic<int> *gpu_runs;
};

static int race_on_cpu(const weft_frame *frame)
{
    const auto *const args = static_cast<const race_args *>(frame->args);
    std::this_thread::sleep_for(std::chrono::milliseconds(args->cpu_milliseconds));
    return 0;
}

static int race_on_gpu(const weft_frame *frame)
{
    const auto *const args = static_cast<const race_args *>(frame->args);
    ++*args->gpu_runs;
    add_to_view<<<1, 1, 0, static_cast<cudaStream_t>(frame->stream)>>>(
        weft_view{}, add_args{0, args->gpu_cycles, 0});
    return cudaGetLastError();
}

constexpr int LAST_RUNS = 20;

/* The slower body may be tried first, and then the other is tried only after 50 runs or more. */
static int last_runs_on_a_gpu(int cpu_milliseconds, long long gpu_cycles)
{
    constexpr int SETTLING_RUNS = 200;
    const weft_task task = {"race", race_on_cpu, race_on_gpu};
    std::atomic<int> gpu_runs{0};
    const race_args args = {cpu_milliseconds, gpu_cycles, &gpu_runs};
    weft_queue *const any = weft_queue_create(ctx, "any", 0);
    const weft_buffer x = ramp(weft_shape(1 << 18));
    for (int k = 0; k < SETTLING_RUNS + LAST_RUNS; k++) {
        if (k == SETTLING_RUNS)
            gpu_runs = 0;
        CHECK_OK(weft_event_wait(weft_submit(any, &task, &args, sizeof args, weft_update(x))));
    }
    return gpu_runs;
}

TEST_CUDA(under_any_a_task_ends_up_on_the_gpu_if_that_body_is_faster)
{
    CHECK(last_runs_on_a_gpu(10, 0) > LAST_RUNS / 2);
}

TEST_CUDA(under_any_a_task_ends_up_on_the_cpu_if_that_body_is_faster)
{
    CHECK(last_runs_on_a_gpu(0, SLOW) < LAST_RUNS / 2);
}

TEST_EVERYWHERE(only_a_host_kernel_may_use_a_global)
{
    const weft_buffer y = zeros(weft_shape(4));
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK_REFUSED_WITH(unmarked(q, weft_shape(4), y), WEFT_ERR_COMPILE);
        CHECK_ERROR_SAYS("unmarked");
        CHECK_ERROR_SAYS("seven");
    }
    CHECK_ALL(y, 0);
    marked(q, weft_shape(4), y);
    kernel_add(q, y, 1);
    CHECK_ALL(y, 8);
}
