/* Stream capture: the program captures while Weft works, and Weft captures while the program waits.
 * These cases run on a real GPU and on the mock driver, so no value that they check comes from a
 * kernel. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "../../support/recording.h"

/* The driver is not linked, so that this test builds, and skips, on a machine without one. */
#define SPELLING(name) #name
#define DRIVER(name) (__extension__(__typeof__(name) *) driver_call(SPELLING(name)))
#define CHECK_CUDA(call) CHECK_EQ(call, CUDA_SUCCESS)

enum { COUNT = 1000, ONES = 0x01010101, REPLAYS = 5 };

static void *driver_call(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void make_device_current(void)
{
    CUcontext context = NULL;
    CHECK_CUDA(DRIVER(cuDevicePrimaryCtxRetain)(&context, device[strlen("cuda:")] - '0'));
    CHECK_CUDA(DRIVER(cuCtxSetCurrent)(context));
}

static CUstream begin_capture(unsigned flags)
{
    CUstream stream = NULL;
    make_device_current();
    CHECK_CUDA(DRIVER(cuStreamCreateWithPriority)(&stream, flags, 0));
    CHECK_CUDA(DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static void check_capture_ends_well(CUstream stream)
{
    CUgraph graph = NULL;
    if (CHECK_CUDA(DRIVER(cuStreamEndCapture)(stream, &graph)))
        CHECK_CUDA(DRIVER(cuGraphDestroy)(graph));
    CHECK_CUDA(DRIVER(cuStreamDestroy)(stream));
}

static CUstreamCaptureMode exchange_mode(CUstreamCaptureMode mode)
{
    CHECK_CUDA(DRIVER(cuThreadExchangeStreamCaptureMode)(&mode));
    return mode;
}

/* Submits each kind of work that Weft can put in a graph by itself. Afterwards `to` holds ONES. */
static void submit_own_work(weft_buffer to)
{
    const weft_buffer ones = zeros(weft_shape(COUNT)), other = zeros(weft_shape(COUNT));
    fill(q, ones, ONES);
    weft_copy(q, to, ones);
    fill(q, other, 7);
    kernel_add(q, other, 1);
    weft_inclusive_scan(q, other, other, WEFT_ADD);
    weft_sort(q, other);
}

/* Opens, compiles, pins, stages, replays and closes. */
static void use_all_of_weft(void)
{
    enum { LARGE = 1 << 21 };
    reopen("pin=1");
    const weft_buffer to = zeros(weft_shape(COUNT));
    const weft_buffer large = ramp(weft_shape(LARGE)), copy = zeros(weft_shape(LARGE));
    for (int32_t k = 0; k < 4; k++) {
        weft_copy(q, copy, large);
        task_add(q, copy, 1);
        weft_copy(q, large, copy);
        task_add(q, large, 1);
    }
    CHECK_INTS(part(large, 5, 6), 5 + 8);
    CHECK_OK(weft_record_begin(q));
    submit_own_work(to);
    weft_replay_times(q, end_recording(), 3);
    CHECK_ALL(to, ONES);
    CHECK_OK(close_context());
}

TEST_CUDA(weft_works_while_the_same_thread_captures)
{
    CUstream stream = begin_capture(CU_STREAM_NON_BLOCKING);
    use_all_of_weft();
    check_capture_ends_well(stream);
}

static void *use_weft_on_a_thread(void *unused)
{
    use_all_of_weft();
    return unused;
}

TEST_CUDA(weft_works_while_another_thread_captures_a_blocking_stream)
{
    CUstream stream = begin_capture(CU_STREAM_DEFAULT);
    pthread_t thread;
    if (CHECK_EQ(pthread_create(&thread, NULL, use_weft_on_a_thread, NULL), 0))
        pthread_join(thread, NULL);
    check_capture_ends_well(stream);
}

TEST_CUDA(a_thread_gets_its_capture_mode_back)
{
    const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                         CU_STREAM_CAPTURE_MODE_RELAXED,
                                         CU_STREAM_CAPTURE_MODE_GLOBAL};
    for (size_t k = 0; k < COUNT_OF(modes); k++) {
        exchange_mode(modes[k]);
        use_all_of_weft();
        CHECK_EQ(exchange_mode(CU_STREAM_CAPTURE_MODE_GLOBAL), modes[k]);
    }
}

TEST_CUDA(a_stream_that_captures_cannot_be_ordered_against_a_queue)
{
    CUstream stream = begin_capture(CU_STREAM_NON_BLOCKING);
    const weft_buffer x = zeros(weft_shape(COUNT));
    CHECK_REFUSED(weft_queue_after_stream(q, stream, NULL, 0));
    CHECK_ERROR_SAYS("outside the capture");
    fill(q, x, ONES);
    CHECK_ALL(x, ONES);
    check_capture_ends_well(stream);
}

static atomic_int calls, captured_calls, host_byte;

static int set_to_host_byte(const weft_frame *frame)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CHECK_CUDA(DRIVER(cuStreamIsCapturing)(frame->stream, &status));
    captured_calls += status != CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = DRIVER(cuMemsetD8Async)(
        (uintptr_t)frame->view[0].ptr, (uint8_t)host_byte, COUNT * sizeof(int32_t), frame->stream);
    calls++;
    return (int)result;
}

/* The recording reads `input`, and sets `to` through the body. */
static weft_graph *record_body(bool capturable, weft_buffer to, weft_buffer input)
{
    const weft_task task = {.name = "set", .cuda = set_to_host_byte, .capturable = capturable};
    const weft_buffer between = zeros(weft_shape(COUNT));
    calls = captured_calls = 0;
    host_byte = 1;
    CHECK_OK(weft_record_begin(q));
    weft_submit(q, &task, NULL, 0, weft_write(between), weft_read(input));
    weft_copy(q, to, between);
    return end_recording();
}

TEST_CUDA(a_body_sees_the_hosts_state_in_every_replay)
{
    const weft_buffer x = zeros(weft_shape(COUNT));
    weft_graph *const graph = record_body(false, x, zeros(weft_shape(1)));
    for (int32_t k = 1; k <= REPLAYS; k++) {
        host_byte = k;
        weft_replay(q, graph);
        CHECK_ALL(x, k * ONES);
    }
}

static bool skips_without_capture_into_graphs(void)
{
    const bool is_missing = CUDA_VERSION < 12030 || !driver_call("cuStreamBeginCaptureToGraph");
    if (is_missing)
        skip_case("the toolkit or the driver is older than CUDA 12.3");
    return is_missing;
}

TEST_CUDA(a_capturable_body_gives_its_result_with_any_driver)
{
    const weft_buffer x = zeros(weft_shape(COUNT));
    weft_graph *const graph = record_body(true, x, zeros(weft_shape(1)));
    for (int32_t k = 0; k < REPLAYS; k++) {
        fill(q, x, 0);
        weft_replay(q, graph);
        CHECK_ALL(x, ONES);
    }
}

static atomic_bool stops_waiting;

static void *keep_waiting_for_the_device(void *unused)
{
    make_device_current();
    while (!stops_waiting && CHECK_CUDA(DRIVER(cuCtxSynchronize)()))
        sched_yield();
    return unused;
}

TEST_CUDA(replays_never_make_another_threads_wait_for_the_device_fail)
{
    pthread_t thread;
    stops_waiting = false;
    if (!CHECK_EQ(pthread_create(&thread, NULL, keep_waiting_for_the_device, NULL), 0))
        return;
    for (int32_t round = 0; round < 20 && !case_has_failed(); round++) {
        const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
        weft_graph *const with_body = record_body(false, x, zeros(weft_shape(1)));
        CHECK_OK(weft_record_begin(q));
        submit_own_work(y);
        weft_replay(q, with_body);
        weft_graph *const graph = end_recording();
        for (int32_t k = 0; k < 3; k++)
            CHECK_OK(weft_event_wait(weft_replay(q, graph)));
        CHECK_ALL(x, ONES);
        CHECK_ALL(y, ONES);
    }
    stops_waiting = true;
    pthread_join(thread, NULL);
}

/* A task on the host delays the replays, so that Weft's own threads issue them. */
static gate *replay_later(weft_graph *graph, weft_buffer input)
{
    gate *const start = gate_create();
    task_await(q, start, weft_update(input));
    for (int32_t k = 0; k < REPLAYS; k++)
        weft_replay(q, graph);
    return start;
}

TEST_CUDA(no_body_is_captured_while_the_program_is_outside_weft)
{
    if (skips_without_capture_into_graphs())
        return;
    const weft_buffer x = zeros(weft_shape(COUNT)), input = zeros(weft_shape(1));
    weft_graph *const graph = record_body(true, x, input);
    make_device_current();
    gate_open(replay_later(graph, input));
    while (calls < REPLAYS && CHECK_EQ(captured_calls, 0) && CHECK_CUDA(DRIVER(cuCtxSynchronize)()))
        sched_yield();
    CHECK_ALL(x, ONES);
    for (int32_t k = 0; k < REPLAYS; k++)
        CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    CHECK_EQ(captured_calls, 1);
    CHECK_ALL(x, ONES);
}

static void *open_soon(void *start)
{
    linger();
    gate_open(start);
    return NULL;
}

/* On a busy machine the replays may be over before this thread waits, so the case tries again. */
TEST_CUDA(a_body_is_captured_while_the_program_waits)
{
    if (skips_without_capture_into_graphs())
        return;
    captured_calls = 0;
    for (int32_t attempt = 0; attempt < 20 && !captured_calls; attempt++) {
        const weft_buffer x = zeros(weft_shape(COUNT)), input = zeros(weft_shape(1));
        gate *const start = replay_later(record_body(true, x, input), input);
        pthread_t thread;
        if (!CHECK_EQ(pthread_create(&thread, NULL, open_soon, start), 0))
            return;
        CHECK_OK(weft_wait(q));
        pthread_join(thread, NULL);
        CHECK_ALL(x, ONES);
    }
    CHECK_EQ(captured_calls, 1);
}
