/* A program with CUDA calls of its own finds its state as it left it. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thread>

#include "support/fixtures.h"

/* The driver is not linked, so that this builds and skips where there is none. */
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
    reopen("");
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

/* Loading code and taking memory may wait for the whole device, so both come first. */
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
