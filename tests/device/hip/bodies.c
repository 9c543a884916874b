/* .hip bodies, the program's own HIP memory and streams, and several GPUs. The cases launch no
 * kernel of their own, so they need no HIP compiler. */
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "../../support/fixtures.h"

/* On NVIDIA's platform, HIP 5 declares its graph calls only for nvcc. */
#if defined(__HIP_PLATFORM_NVIDIA__) && HIP_VERSION_MAJOR < 6
#include "../../../src/device/hip/nvidia.h"
#endif

#define CHECK_HIP(call) CHECK_EQ(call, hipSuccess)

enum { COUNT = 1000, BYTES = COUNT * sizeof(int32_t), ONES = 0x01010101 };

static int ordinal(void)
{
    return (int)strtol(strchr(device, ':') + 1, NULL, 10);
}

static void dawdle(hipStream_t stream, hipError_t status, void *unused)
{
    (void)stream, (void)status, (void)unused;
    linger();
}

/* Sets the memory so late that work which fails to wait overtakes it. */
static void set_later(hipStream_t stream, void *memory, int byte)
{
    CHECK_HIP(hipStreamAddCallback(stream, dawdle, NULL, 0));
    CHECK_HIP(hipMemsetAsync(memory, byte, BYTES, stream));
}

typedef struct {
    int byte, result;
} order;

static int set_on_gpu(const weft_frame *frame)
{
    const order *const todo = frame->args;
    int current = -1;
    CHECK_HIP(hipGetLastError());
    CHECK_HIP(hipGetDevice(&current));
    CHECK_EQ(current, ordinal());
    CHECK(frame->stream != NULL);
    set_later(frame->stream, frame->view[0].ptr, todo->byte);
    return todo->result;
}

static int must_not_run(const weft_frame *frame)
{
    return frame != NULL;
}

static weft_event hip_set(weft_buffer x, order todo)
{
    static const weft_task task = {
        .name = "hip_set", .cpu = must_not_run, .cuda = must_not_run, .hip = set_on_gpu};
    return weft_submit(q, &task, &todo, sizeof todo, weft_write(x));
}

static int copy_on_gpu(const weft_frame *frame)
{
    return (int)hipMemcpyAsync(frame->view[0].ptr, frame->view[1].ptr, BYTES,
                               hipMemcpyDeviceToDevice, frame->stream);
}

static const weft_task hip_copy = {.name = "hip_copy", .hip = copy_on_gpu, .capturable = true};

TEST_HIP(a_hip_body_sits_between_kernels_and_host_tasks)
{
    const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
    const weft_buffer z = zeros(weft_shape(COUNT));
    hip_set(x, (order){1, 0});
    kernel_double(q, y, x);
    task_add(q, y, 5);
    weft_submit(q, &hip_copy, NULL, 0, weft_write(z), weft_read(y));
    CHECK_ALL(z, 2 * ONES + 5);
}

TEST_HIP(a_failing_body_spoils_and_what_it_enqueued_precedes_the_healing)
{
    const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
    hip_set(x, (order){7, 13});
    int code = 0;
    CHECK_STATUS(weft_event_code(kernel_double(q, y, x), &code), WEFT_ERR_TASK);
    CHECK_EQ(code, 13);
    fill(q, x, 3);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("hip_set");
    CHECK_ALL(x, 3);
}

static atomic_int calls;

static bool has_graphs(void)
{
    int version = 0;
    CHECK_HIP(hipRuntimeGetVersion(&version));
    return version / 10000000 != 5;
}

static int ones_on_gpu(const weft_frame *frame)
{
    calls++;
    return (int)hipMemsetAsync(frame->view[0].ptr, 1, BYTES, frame->stream);
}

/* This body fails under capture. It clears the thread's last error, which later cases check. */
static int wait_for_stream(const weft_frame *frame)
{
    (void)hipStreamSynchronize(frame->stream);
    return (int)hipGetLastError();
}

/* A graph can hold a body that sets memory, and not one that copies or waits. */
TEST_HIP(recorded_bodies_take_effect_in_every_replay)
{
    static const weft_task hip_ones = {.name = "hip_ones", .hip = ones_on_gpu, .capturable = true};
    static const weft_task hip_wait = {
        .name = "hip_wait", .hip = wait_for_stream, .capturable = true};
    enum { SETS, COPIES, WAITS };
    for (int kind = SETS; kind <= WAITS; kind++) {
        const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
        const weft_buffer z = zeros(weft_shape(COUNT));
        calls = 0;
        CHECK_OK(weft_record_begin(q));
        weft_submit(q, &hip_ones, NULL, 0, weft_write(x));
        kernel_add(q, x, 1);
        kernel_add(q, y, 1);
        if (kind == WAITS)
            weft_submit(q, &hip_wait, NULL, 0, weft_read(y));
        if (kind == COPIES)
            weft_submit(q, &hip_copy, NULL, 0, weft_write(z), weft_read(y));
        else
            weft_copy(q, z, y);
        weft_graph *const graph = weft_record_end(q);
        for (int k = 0; k < 6; k++)
            weft_replay(q, graph);
        weft_graph_destroy(graph);
        CHECK_ALL(x, ONES + 1);
        CHECK_ALL(z, 6);
        CHECK_EQ(calls < 6, has_graphs() && kind == SETS);
    }
}

TEST_HIP(a_body_that_is_not_capturable_is_called_in_every_replay)
{
    static const weft_task hip_ones = {.name = "hip_ones", .hip = ones_on_gpu};
    const weft_buffer x = zeros(weft_shape(COUNT));
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    weft_submit(q, &hip_ones, NULL, 0, weft_write(x));
    kernel_add(q, x, 1);
    weft_replay_times(q, weft_record_end(q), 40);
    CHECK_ALL(x, ONES + 1);
    CHECK_EQ(calls, 40);
}

TEST_HIP(weft_works_while_the_program_captures_and_leaves_the_threads_mode)
{
    if (!has_graphs()) {
        skip_case("graphs need ROCm 6");
        return;
    }
    hipStream_t stream = NULL;
    hipGraph_t graph = NULL;
    CHECK_HIP(hipSetDevice(ordinal()));
    CHECK_HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 0));
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    const weft_buffer x = zeros(weft_shape(COUNT));
    CHECK_REFUSED(weft_queue_after_stream(q, stream, NULL, 0));
    CHECK_ERROR_SAYS("outside the capture");
    kernel_add(q, x, 1);
    task_add(q, x, 10);
    CHECK_ALL(x, 11);
    hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    CHECK_HIP(hipThreadExchangeStreamCaptureMode(&mode));
    CHECK_EQ(mode, hipStreamCaptureModeGlobal);
    if (CHECK_HIP(hipStreamEndCapture(stream, &graph)))
        CHECK_HIP(hipGraphDestroy(graph));
    CHECK_HIP(hipStreamDestroy(stream));
}

static int cancel_once(const weft_frame *frame)
{
    (void)frame;
    return calls++ ? 0 : (int)weft_queue_cancel(q);
}

static int submit_one(const weft_frame *frame)
{
    return (int)task_add(q, *(const weft_buffer *)frame->args, 1).status;
}

/* Weft learns that a body submits work only by calling it a first time. */
TEST_HIP(a_body_is_not_captured_after_a_first_replay_that_was_cancelled_before_it)
{
    static const weft_task canceller = {
        .name = "cancel_once", .hip = cancel_once, .capturable = true};
    static const weft_task submitter = {
        .name = "submit_one", .hip = submit_one, .capturable = true};
    const weft_buffer x = zeros(weft_shape(1));
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    weft_submit(q, &canceller, NULL, 0);
    weft_submit(q, &submitter, &x, sizeof x);
    weft_graph *const graph = weft_record_end(q);
    weft_replay(q, graph);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_OK(weft_wait(q));
    CHECK_INTS(x, 3);
}

TEST_HIP(a_queue_and_a_stream_of_the_programs_take_turns_on_its_memory)
{
    hipStream_t stream = NULL;
    void *memory = NULL;
    int32_t *const seen = scratch(BYTES);
    CHECK_HIP(hipSetDevice(ordinal()));
    CHECK_HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 0));
    CHECK_HIP(hipMalloc(&memory, BYTES));
    const weft_box shape = weft_shape(COUNT);
    CHECK_INVALID(
        weft_buffer_wrap_device(ctx, "host", WEFT_TYPE(int32_t), shape, device, seen, NULL).status);
    const weft_buffer x =
        weft_buffer_wrap_device(ctx, "x", WEFT_TYPE(int32_t), shape, device, memory, NULL);
    for (int round = 1; round <= 3; round++) {
        set_later(stream, memory, round);
        weft_queue_after_stream(q, stream, &x, 1);
        CHECK_OK(weft_stream_after_event(q, stream, kernel_add(q, x, 2)));
        CHECK_HIP(hipMemcpyAsync(seen, memory, BYTES, hipMemcpyDeviceToHost, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        CHECK_EQ(seen[COUNT - 1], round * ONES + 2);
    }
    CHECK_OK(close_context());
    CHECK_HIP(hipGetLastError());
    CHECK_HIP(hipFree(memory));
    CHECK_HIP(hipStreamDestroy(stream));
}

/* There are enough rounds for Weft to try pinning the memory itself, which must not disturb the
 * program's registration. */
TEST_HIP(memory_that_is_wholly_or_partly_registered_is_transferred_both_ways)
{
    enum { ALL = 1 << 21, HALF = ALL / 2 };
    const int64_t registered[][2] = {{0, ALL}, {0, HALF}, {HALF, ALL}};
    const int64_t used[][2] = {{0, ALL}, {HALF - 5, HALF + 5}, {1, ALL - 1}, {0, ALL}, {0, ALL}};
    int32_t *const host = aligned_alloc(1 << 16, ALL * sizeof *host);
    reopen("pin=1");
    for (size_t k = 0; k < COUNT_OF(registered); k++) {
        int32_t *const start = host + registered[k][0];
        memset(host, 0, ALL * sizeof *host);
        CHECK_HIP(hipHostRegister(start,
                                  (size_t)(registered[k][1] - registered[k][0]) * sizeof *host, 0));
        const weft_buffer x = wrap(host, weft_shape(ALL));
        for (size_t round = 0; round < COUNT_OF(used); round++) {
            kernel_add(q, part(x, used[round][0], used[round][1]), 1);
            task_add(q, x, 10);
        }
        CHECK_OK(weft_buffer_release(x));
        CHECK(host[0] == 53 && host[1] == 54 && host[HALF] == 55 && host[ALL - 1] == 53);
        CHECK_HIP(hipHostUnregister(start));
    }
    free(host);
}

static void check_exchange(const char *other_device, bool directly)
{
    weft_queue *const other = weft_queue_create(ctx, other_device, 0);
    if (!other) {
        skip_case(formatted("%s", weft_error()));
        return;
    }
    int before = -1, after = -2;
    CHECK_HIP(hipGetDevice(&before));
    const weft_buffer x = zeros(weft_shape(40, 50));
    const weft_buffer inner = weft_slice(x, weft_span(5, 35, 5, 45));
    for (int round = 0; round < 3; round++) {
        kernel_add(q, x, 1);
        kernel_add(other, inner, 10);
    }
    CHECK_ALL(inner, 33);
    CHECK_EQ(weft_counter(ctx, "bytes_peer") > 0, directly);
    CHECK_HIP(hipGetDevice(&after));
    CHECK_EQ(after, before);
}

TEST_HIP(two_gpus_exchange_boxes)
{
    int possible = 0;
    if (weft_device_description(ctx, "hip:1"))
        CHECK_HIP(hipDeviceCanAccessPeer(&possible, ordinal(), !ordinal()));
    check_exchange(ordinal() ? "hip:0" : "hip:1", possible);
}

TEST_HIP(a_cuda_gpu_and_a_hip_gpu_exchange_boxes_through_the_host)
{
    check_exchange("cuda", false);
}
