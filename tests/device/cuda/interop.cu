/* Weft leaves the CUDA state of a program that makes its own CUDA calls unchanged. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thread>

#include "../../support/fixtures.h"

/* The driver is not linked, so that this test builds, and skips, on a machine without one. */
template <class Function> static Function *driver(const char *name)
{
    return reinterpret_cast<Function *>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

static CUcontext current_context()
{
    CUcontext context = nullptr;
    CHECK_EQ(driver<CUresult(CUcontext *)>("cuCtxGetCurrent")(&context), CUDA_SUCCESS);
    return context;
}

static __global__ void add_one(int32_t *x)
{
    *x += 1;
}

static __global__ void await_flag(const volatile int32_t *flag)
{
    while (!*flag)
        ;
}

/* Opens, compiles, launches, pins, copies, replays and closes, and calls `check` after each. */
template <class Check> static void use_all_of_weft(Check check)
{
    enum { COUNT = 1 << 20 };
    reopen("pin=1");
    check();
    const weft_buffer x = ramp(weft_shape(COUNT));
    for (int k = 0; k < 4; k++) {
        kernel_add(q, x, 1);
        check();
        task_add(q, x, 1);
        CHECK_OK(weft_wait(q));
        check();
    }
    weft_record_begin(q);
    kernel_add(q, x, 1);
    weft_graph *const graph = weft_record_end(q);
    for (int k = 0; k < 3; k++)
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    check();
    CHECK_INTS(part(x, 0, 2), 11, 12);
    check();
    CHECK_OK(close_context());
    check();
}

TEST_CUDA(a_thread_with_no_context_gets_none)
{
    std::thread([] { use_all_of_weft([] { CHECK(current_context() == nullptr); }); }).join();
}

TEST_CUDA(the_current_device_and_a_pending_error_stay)
{
    int count = 0;
    void *memory = nullptr;
    CHECK_EQ(cudaGetDeviceCount(&count), cudaSuccess);
    CHECK_EQ(cudaSetDevice(count - 1), cudaSuccess);
    use_all_of_weft([] { CHECK_EQ(cudaPeekAtLastError(), cudaSuccess); });
    CHECK_EQ(cudaMalloc(&memory, size_t{1} << 60), cudaErrorMemoryAllocation);
    use_all_of_weft([count] {
        int now = -1;
        CHECK(cudaGetDevice(&now) == cudaSuccess && now == count - 1);
        CHECK_EQ(cudaPeekAtLastError(), cudaErrorMemoryAllocation);
    });
    cudaGetLastError();
    CHECK_EQ(cudaSetDevice(0), cudaSuccess);
}

TEST_CUDA(a_context_of_the_programs_own_stays_current)
{
    std::thread([] {
        CUcontext own = nullptr;
        CHECK_EQ(driver<CUresult(CUcontext *, unsigned, CUdevice)>("cuCtxCreate_v2")(&own, 0, 0),
                 CUDA_SUCCESS);
        use_all_of_weft([own] { CHECK(current_context() == own); });
        CHECK_EQ(driver<CUresult(CUcontext)>("cuCtxDestroy_v2")(own), CUDA_SUCCESS);
    }).join();
}

TEST_CUDA(its_memory_and_its_streams_last_through_a_close)
{
    int32_t *x = nullptr, result = 0, launches = 0;
    cudaStream_t stream = nullptr;
    CHECK_EQ(cudaMalloc(&x, sizeof *x), cudaSuccess);
    CHECK_EQ(cudaStreamCreate(&stream), cudaSuccess);
    CHECK_EQ(cudaMemsetAsync(x, 0, sizeof *x, stream), cudaSuccess);
    use_all_of_weft([&] {
        add_one<<<1, 1, 0, stream>>>(x);
        launches++;
    });
    CHECK_EQ(cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost), cudaSuccess);
    CHECK_EQ(result, launches);
    CHECK_EQ(cudaStreamDestroy(stream), cudaSuccess);
    CHECK_EQ(cudaFree(x), cudaSuccess);
}

/* Loading code and allocating memory may wait for the whole device, so the case does both first. */
TEST_CUDA(work_does_not_wait_for_the_default_stream)
{
    const weft_buffer x = ramp(weft_shape(2));
    int32_t *flag = nullptr;
    kernel_add(q, x, 1);
    CHECK_INTS(x, 1, 2);
    CHECK_EQ(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped), cudaSuccess);
    *flag = 0;
    await_flag<<<1, 1>>>(flag);
    CHECK_OK(weft_event_wait_for(kernel_add(q, x, 1), 10));
    CHECK_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
    *static_cast<volatile int32_t *>(flag) = 1;
    CHECK_EQ(cudaDeviceSynchronize(), cudaSuccess);
    cudaGetLastError();
    CHECK_INTS(x, 2, 3);
    CHECK_EQ(cudaFreeHost(flag), cudaSuccess);
}

/* Copies the whole array, each end and the middle. Any of these fails if its range is partly
 * pinned. */
static void check_own_copies(int32_t *host, int64_t count, int32_t *on_device)
{
    const int64_t parts[][2] = {{0, count}, {0, count / 2}, {count / 2, count}, {5000, 9000}};
    for (const auto &each : parts) {
        const size_t bytes = static_cast<size_t>(each[1] - each[0]) * sizeof *host;
        CHECK_EQ(cudaMemcpy(on_device, host + each[0], bytes, cudaMemcpyHostToDevice), cudaSuccess);
        CHECK_EQ(cudaMemcpy(host + each[0], on_device, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    }
}

TEST_CUDA(its_copies_of_wrapped_and_mapped_memory_work_however_often_that_is_transferred)
{
    enum { COUNT = 1 << 20, MARGIN = 3001, ALL = COUNT + 2 * MARGIN };
    int32_t *const around = static_cast<int32_t *>(scratch(ALL * sizeof(int32_t)));
    int32_t *on_device = nullptr;
    if (!CHECK_EQ(cudaMalloc(&on_device, ALL * sizeof(int32_t)), cudaSuccess))
        return;
    const weft_buffer buffers[] = {wrap(around + MARGIN, weft_shape(COUNT)),
                                   zeros(weft_shape(COUNT))};
    for (int32_t trip = 1; trip <= 6; trip++) {
        for (const weft_buffer &x : buffers) {
            weft_view view;
            kernel_add(q, x, 1);
            if (!CHECK_OK(weft_map(x, WEFT_UPDATE, &view)))
                continue;
            check_own_copies(static_cast<int32_t *>(view.ptr), COUNT, on_device);
            check_own_copies(around, ALL, on_device);
            CHECK_OK(weft_unmap(x));
            CHECK_ALL(x, trip);
        }
    }
    CHECK_EQ(cudaFree(on_device), cudaSuccess);
}
