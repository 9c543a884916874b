/* State, scratch and return codes of .cuda bodies, and ordering against the user's streams. */
#include <atomic>
#include <cstdlib>
#include <cuda_runtime.h>

#include "../../support/fixtures.h"

#define CHECK_CUDA(call) CHECK_EQ(call, cudaSuccess)

constexpr int COUNT = 1000;
constexpr size_t BYTES = COUNT * sizeof(int32_t);

/* In cycles. SLOW lets work that fails to wait overtake, and FOR_EVER is longer than any wait. */
constexpr long long SLOW = 20000000, FOR_EVER = 30000000000;

/* to = from + amount, where a NULL `from` means zeros. The kernel first spins for a while, or until
 * *open is set. */
struct step {
    int32_t amount;
    long long delay_cycles;
    const volatile int *open;
    int result;
};

static __global__ void add_later(int32_t *to, const int32_t *from, step todo)
{
    if (threadIdx.x == 0)
        for (const long long start = clock64();
             clock64() - start < todo.delay_cycles && !(todo.open && *todo.open);)
            ;
    __syncthreads();
    for (int k = threadIdx.x; k < COUNT; k += blockDim.x)
        to[k] = (from ? from[k] : 0) + todo.amount;
}

static void enqueue(void *stream, void *to, const void *from, step todo)
{
    add_later<<<1, 128, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<int32_t *>(to), static_cast<const int32_t *>(from), todo);
    CHECK_CUDA(cudaGetLastError());
}

static int ordinal()
{
    return atoi(strchr(device, ':') + 1);
}

static int add_on_gpu(const weft_frame *frame)
{
    const step todo = *static_cast<const step *>(frame->args);
    enqueue(frame->stream, frame->view[0].ptr, frame->view[0].ptr, todo);
    return todo.result;
}

static weft_event cuda_add(weft_queue *queue, weft_access x, step todo)
{
    static const weft_task task = {"cuda_add", nullptr, add_on_gpu};
    return weft_submit(queue, &task, &todo, sizeof todo, x);
}

struct handle {
    cudaStream_t stream;
    int uses;
};

static std::atomic<int> created, destroyed, uses_seen;

static void check_device_is_current()
{
    int current = -1;
    CHECK_CUDA(cudaGetDevice(&current));
    CHECK_EQ(current, ordinal());
}

static void *create_handle(void *stream)
{
    check_device_is_current();
    created++;
    return new handle{static_cast<cudaStream_t>(stream), 0};
}

static void destroy_handle(void *state)
{
    const handle *const own = static_cast<handle *>(state);
    check_device_is_current();
    CHECK_CUDA(cudaStreamQuery(own->stream));
    uses_seen += own->uses;
    destroyed++;
    delete own;
}

static int add_with_handle(const weft_frame *frame)
{
    static const weft_state handles = {create_handle, destroy_handle};
    handle *const own = static_cast<handle *>(weft_stream_state(frame, &handles));
    CHECK(own->stream != nullptr && own->stream == frame->stream);
    own->uses++;
    return add_on_gpu(frame);
}

TEST_CUDA(each_stream_has_one_state_which_ends_after_its_work_and_before_it)
{
    const weft_task task = {"add_with_handle", nullptr, add_with_handle};
    const step todo = {1, SLOW / 4, nullptr, 0};
    created = destroyed = uses_seen = 0;
    for (int k = 0; k < 40; k++)
        weft_submit(q, &task, &todo, sizeof todo, weft_update(zeros(weft_shape(COUNT))));
    CHECK_EQ(destroyed, 0);
    CHECK_OK(close_context());
    CHECK(created >= 2 && created <= 8);
    CHECK_EQ(destroyed, created);
    CHECK_EQ(uses_seen, 40);
}

TEST_CUDA(the_code_of_a_cuda_body_can_be_read_back)
{
    const weft_buffer x = zeros(weft_shape(COUNT));
    cuda_add(q, weft_update(x), {1, SLOW, nullptr, 13});
    int code = 0;
    CHECK_STATUS(weft_event_code(kernel_add(q, x, 1), &code), WEFT_ERR_TASK);
    CHECK_EQ(code, 13);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

/* The sum stays in the scratch memory for a while. A task that shared that memory would overwrite
 * the sum. */
static int add_through_scratch(const weft_frame *frame)
{
    const weft_view &x = frame->view[0], &room = frame->view[1];
    cudaPointerAttributes memory{};
    CHECK_CUDA(cudaPointerGetAttributes(&memory, room.ptr));
    CHECK_EQ(memory.type, cudaMemoryTypeDevice);
    CHECK(room.rank == 1 && room.extent[0] == 1 << 20);
    CHECK_EQ(reinterpret_cast<uintptr_t>(room.ptr) % 64, 0);
    enqueue(frame->stream, room.ptr, x.ptr,
            {*static_cast<const int32_t *>(frame->args), 0, nullptr, 0});
    enqueue(frame->stream, x.ptr, room.ptr, {0, SLOW / 20, nullptr, 0});
    return 0;
}

TEST_CUDA(scratch_is_device_memory_that_no_running_task_shares)
{
    const weft_task task = {"add_through_scratch", nullptr, add_through_scratch};
    for (int capped = 0; capped < 2; capped++) {
        reopen(capped ? "device_memory=4M" : "");
        weft_buffer x[24];
        for (weft_buffer &one : x)
            one = zeros(weft_shape(COUNT));
        for (int round = 0; round < 2; round++)
            for (int32_t k = 0; k < 24; k++)
                weft_submit(q, &task, &k, sizeof k, weft_commute(x[k]), weft_scratch(1 << 20));
        for (int k = 0; k < 24; k++)
            CHECK_ALL(x[k], 2 * k);
        CHECK(weft_counter(ctx, "device_bytes_peak") <= (capped ? 4 : 20) << 20);
        CHECK(weft_counter(ctx, "bytes_down") < 1 << 20);
    }
}

/* A program's own stream and memory. Weft's kernels are loaded and its memory is allocated
 * beforehand, since either may wait for a kernel that is blocked on `open`. */
struct program {
    cudaStream_t stream = nullptr;
    int32_t *memory = nullptr, *seen = nullptr; /* device memory, and pinned memory */
    volatile int *open = nullptr;
    weft_buffer x, y; /* the first wraps `memory` */

    explicit program(bool has_stream)
    {
        CHECK_CUDA(cudaSetDevice(ordinal()));
        if (has_stream)
            CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_CUDA(cudaMalloc(&memory, BYTES));
        CHECK_CUDA(cudaMallocHost(&seen, BYTES + sizeof(int)));
        memset(seen, 0, BYTES + sizeof(int));
        open = seen + COUNT;
        enqueue(stream, memory, nullptr, {0, 0, nullptr, 0});
        CHECK_CUDA(cudaDeviceSynchronize());
        x = weft_buffer_wrap_device(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT), device, memory,
                                    nullptr);
        y = zeros(weft_shape(COUNT));
        kernel_double(q, y, x);
        kernel_add(q, x, 0);
        CHECK_ALL(x, 0);
        CHECK_ALL(y, 0);
    }

    ~program()
    {
        *open = 1;
        CHECK_OK(close_context());
        CHECK_CUDA(cudaDeviceSynchronize());
        CHECK_CUDA(cudaFree(memory));
        CHECK_CUDA(cudaFreeHost(seen));
        if (stream)
            CHECK_CUDA(cudaStreamDestroy(stream));
    }

    void check_seen(int32_t wanted) const
    {
        CHECK_CUDA(cudaStreamSynchronize(stream));
        CHECK_EQ(seen[0], wanted);
        CHECK_EQ(seen[COUNT - 1], wanted);
    }
};

TEST_CUDA(a_queue_follows_a_stream_without_blocking_the_host)
{
    for (int has_stream = 0; has_stream < 2; has_stream++) {
        reopen("");
        const program own(has_stream);
        enqueue(own.stream, own.memory, nullptr, {5, FOR_EVER, own.open, 0});
        CHECK_OK(weft_queue_after_stream(q, own.stream, nullptr, 0).status);
        const weft_event doubled = kernel_double(q, own.y, own.x);
        const weft_event on_host = task_nothing(q, unrelated());
        CHECK(stays_pending(doubled) && stays_pending(on_host));
        CHECK_EQ(cudaStreamQuery(own.stream), cudaErrorNotReady);
        (void)cudaGetLastError();
        *own.open = 1;
        CHECK_ALL(own.y, 10);
    }
}

TEST_CUDA(other_queues_and_the_host_follow_what_a_stream_writes)
{
    const program own(true);
    weft_queue *const cpu = weft_queue_create(ctx, "cpu", 0);
    weft_queue *const second = weft_queue_create(ctx, device, 0);
    for (int32_t round = 1; round <= 3; round++) {
        enqueue(own.stream, own.memory, nullptr, {round, SLOW, nullptr, 0});
        CHECK_OK(weft_queue_after_stream(q, own.stream, &own.x, 1).status);
        if (round == 1) {
            CHECK_ALL(own.x, 1);
        } else {
            kernel_double(round == 2 ? cpu : second, own.y, own.x);
            CHECK_ALL(own.y, 2 * round);
        }
    }
}

TEST_CUDA(a_stream_follows_an_event_without_blocking_the_host)
{
    for (int has_stream = 0; has_stream < 2; has_stream++) {
        reopen("");
        const program own(has_stream);
        weft_queue *const second = weft_queue_create(ctx, device, 0);
        cuda_add(second, weft_update(own.x), {5, FOR_EVER, own.open, 0});
        const weft_event tiny = kernel_add(second, own.x, 1); /* has no event of its own yet */
        CHECK_OK(weft_stream_after_event(q, own.stream, tiny));
        enqueue(own.stream, own.seen, own.memory, {0, 0, nullptr, 0});
        CHECK(stays_pending(tiny));
        *own.open = 1;
        own.check_seen(6);
        CHECK_OK(weft_event_wait(tiny));
        CHECK_OK(weft_stream_after_event(q, own.stream, tiny));
    }
}

TEST_CUDA(a_tiny_kernel_does_not_queue_behind_one_that_is_held_up)
{
    if (getenv("WEFT_TEST_SERIAL_GPU")) {
        skip_case("the GPU runs one kernel at a time");
        return;
    }
    const program own(true);
    const weft_buffer free_one = zeros(weft_shape(COUNT));
    CHECK_OK(weft_event_wait(kernel_add(q, free_one, 1)));
    cuda_add(q, weft_update(own.x), {5, FOR_EVER, own.open, 0});
    weft_event held = {};
    for (int k = 0; k < 20; k++) {
        held = k % 2 ? kernel_add(q, own.x, 1) : kernel_double(q, own.y, own.x);
        CHECK(finishes(kernel_add(q, free_one, 1)));
    }
    CHECK(stays_pending(held));
    *own.open = 1;
    CHECK_ALL(own.y, 28);
    CHECK_ALL(free_one, 21);
}

TEST_CUDA(a_stream_follows_work_that_comes_from_the_host_or_stays_there)
{
    const program own(true);
    task_add(q, own.x, 3);
    CHECK_OK(weft_stream_after_event(q, own.stream,
                                     cuda_add(q, weft_update(own.x), {4, SLOW, nullptr, 0})));
    enqueue(own.stream, own.seen, own.memory, {0, 0, nullptr, 0});
    own.check_seen(7);

    gate *const done = gate_create();
    cuda_add(q, weft_update(own.x), {1, SLOW, nullptr, 0});
    CHECK_OK(weft_stream_after_event(q, own.stream, task_open(q, done, weft_read(own.x))));
    CHECK(gate_is_open(done));
}

TEST_CUDA(a_stream_and_a_queue_take_turns)
{
    const program own(true);
    for (int round = 0; round < 200; round++) {
        const long long delay = round % 8 ? 0 : SLOW / 20;
        enqueue(own.stream, own.memory, own.memory, {1, delay, nullptr, 0});
        weft_queue_after_stream(q, own.stream, &own.x, 1);
        cuda_add(q, weft_update(own.x), {10, delay, nullptr, 0});
        CHECK_OK(weft_stream_after_event(q, own.stream, kernel_add(q, own.x, 100)));
    }
    enqueue(own.stream, own.seen, own.memory, {0, 0, nullptr, 0});
    own.check_seen(200 * 111);
    CHECK_ALL(own.x, 200 * 111);
}

TEST_CUDA(a_failure_known_at_the_enqueue_is_returned)
{
    const program own(true);
    const weft_event failed = cuda_add(q, weft_update(own.y), {1, SLOW, nullptr, 2});
    CHECK_STATUS(weft_stream_after_event(q, own.stream, failed), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("cuda_add");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}
