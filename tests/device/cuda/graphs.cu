/* Replays as CUDA graphs: captured bodies, branches, and what cannot be captured. */
#include <atomic>
#include <cuda_runtime.h>
#ifdef HAVE_CUBLAS
#include <cublas_v2.h>
#endif

#include "../../support/recording.h"

constexpr int COUNT = 256;
constexpr long long PATIENCE = 4000000000; /* in cycles */

static __global__ void add(int32_t *x, const int32_t *amount, int32_t more)
{
    x[threadIdx.x] += (amount ? *amount : 0) + more;
}

/* Sets x[0] to whether the other kernel started while this one was running. */
static __global__ void meet(int32_t *x, int32_t *arrivals)
{
    const int32_t both = atomicAdd(arrivals, 1) / 2 * 2 + 2;
    for (const long long start = clock64();
         clock64() - start < PATIENCE / 20 && atomicAdd(arrivals, 0) < both;)
        ;
    x[0] = atomicAdd(arrivals, 0) >= both;
}

/* Passes values through the memory slowly, so that two kernels at once would mix their values. */
static __global__ void add_through(int32_t *x, volatile int32_t *room, int32_t amount)
{
    room[threadIdx.x] = amount;
    for (const long long start = clock64(); clock64() - start < 200000;)
        ;
    x[threadIdx.x] += room[threadIdx.x];
}

static std::atomic<int> calls;

static cudaStream_t stream_of(const weft_frame *frame)
{
    calls++;
    return static_cast<cudaStream_t>(frame->stream);
}

static int32_t *data_of(const weft_frame *frame)
{
    return static_cast<int32_t *>(frame->view[0].ptr);
}

static int32_t amount_of(const weft_frame *frame)
{
    return *static_cast<const int32_t *>(frame->args);
}

static weft_event submit(weft_queue *queue, weft_body *body, weft_buffer x, int32_t amount)
{
    const weft_task task = {"body", nullptr, body, nullptr, true};
    return weft_submit(queue, &task, &amount, sizeof amount, weft_update(x));
}

static int add_plainly(const weft_frame *frame)
{
    add<<<1, COUNT, 0, stream_of(frame)>>>(data_of(frame), nullptr, amount_of(frame));
    return cudaGetLastError();
}

/* Replays x = body(x + 1) + 1 five times, where the body adds 10. Returns how often the body was
 * called. */
static int calls_in_five_replays(weft_body *body, weft_policy policy = {})
{
    const weft_buffer x = zeros(weft_shape(COUNT));
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    submit(weft_with(q, policy), body, x, 10);
    kernel_add(q, x, 1);
    weft_graph *const graph = end_recording();
    for (int k = 0; k < 5; k++)
        weft_replay(q, graph);
    CHECK_ALL(x, 60);
    return calls;
}

TEST_GPUS(a_body_is_called_once_to_run_and_once_to_be_captured)
{
    CHECK_EQ(calls_in_five_replays(add_plainly), 2);
}

TEST_GPUS(a_live_body_is_called_in_every_replay)
{
    weft_policy policy = {};
    policy.live = true;
    CHECK_EQ(calls_in_five_replays(add_plainly, policy), 5);
}

static int add_the_count_of_calls(const weft_frame *frame)
{
    const cudaStream_t stream = stream_of(frame);
    add<<<1, COUNT, 0, stream>>>(data_of(frame), nullptr, calls);
    return cudaGetLastError();
}

TEST_GPUS(a_body_is_captured_only_if_its_task_allows_it)
{
    const weft_task task = {"count", nullptr, add_the_count_of_calls};
    const weft_buffer x = zeros(weft_shape(COUNT));
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 100);
    weft_submit(q, &task, nullptr, 0, weft_update(x));
    weft_replay_times(q, end_recording(), 50);
    CHECK_ALL(x, 50 * 100 + 50 * 51 / 2);
}

static int add_and_wait(const weft_frame *frame)
{
    const int code = add_plainly(frame);
    const int waited = cudaStreamSynchronize(static_cast<cudaStream_t>(frame->stream));
    (void)cudaGetLastError();
    return code | waited;
}

static void *make_room(void *)
{
    void *room = nullptr;
    return cudaMalloc(&room, COUNT * sizeof(int32_t)) == cudaSuccess ? room : nullptr;
}

static int32_t *room_of(const weft_frame *frame)
{
    static const weft_state rooms = {make_room, [](void *room) { (void)cudaFree(room); }};
    return static_cast<int32_t *>(weft_stream_state(frame, &rooms));
}

static int add_from_the_stack(const weft_frame *frame)
{
    const cudaStream_t stream = stream_of(frame);
    volatile int32_t amount = amount_of(frame);
    const int code = cudaMemcpyAsync(room_of(frame), const_cast<int32_t *>(&amount), sizeof amount,
                                     cudaMemcpyHostToDevice, stream);
    amount = -1;
    add<<<1, COUNT, 0, stream>>>(data_of(frame), room_of(frame), 0);
    return code;
}

static weft_buffer counted;

static int add_and_submit(const weft_frame *frame)
{
    return add_plainly(frame) | kernel_add(q, counted, 1).status;
}

TEST_GPUS(bodies_that_wait_copy_from_the_stack_or_submit_are_called_every_time)
{
    CHECK_EQ(calls_in_five_replays(add_and_wait), 6);
    CHECK_EQ(calls_in_five_replays(add_from_the_stack), 6);
    counted = zeros(weft_shape(1));
    CHECK_EQ(calls_in_five_replays(add_and_submit), 5);
    CHECK_ALL(counted, 5);
    CHECK_EQ(calls_in_five_replays(add_plainly), 2);
}

static int add_through_state(const weft_frame *frame)
{
    add_through<<<1, COUNT, 0, stream_of(frame)>>>(data_of(frame), room_of(frame),
                                                   amount_of(frame));
    return cudaGetLastError();
}

TEST_GPUS(captured_bodies_never_share_a_streams_state_with_work_that_runs_meanwhile)
{
    enum { WIDTH = 7, GRAPHS = 2, ROUNDS = 6 };
    weft_buffer x[GRAPHS + 1][WIDTH];
    weft_graph *graphs[GRAPHS];
    for (int g = 0; g <= GRAPHS; g++)
        for (weft_buffer &one : x[g])
            one = zeros(weft_shape(COUNT));
    const auto submit_row = [&](int g) {
        for (int k = 0; k < WIDTH; k++)
            submit(q, add_through_state, x[g][k], 10 * g + k);
    };
    for (int g = 0; g < GRAPHS; g++) {
        CHECK_OK(weft_record_begin(q));
        submit_row(g);
        graphs[g] = end_recording();
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (weft_graph *graph : graphs)
            weft_replay(q, graph);
        submit_row(GRAPHS);
    }
    for (int g = 0; g <= GRAPHS; g++)
        for (int k = 0; k < WIDTH; k++)
            CHECK_ALL(x[g][k], ROUNDS * (10 * g + k));
}

static int32_t *arrivals;

static int meet_the_other(const weft_frame *frame)
{
    meet<<<1, 1, 0, stream_of(frame)>>>(data_of(frame), arrivals);
    return cudaGetLastError();
}

TEST_GPUS(branches_of_a_recording_run_at_once)
{
    CHECK_EQ(cudaMalloc(&arrivals, sizeof *arrivals), cudaSuccess);
    CHECK_EQ(cudaMemset(arrivals, 0, sizeof *arrivals), cudaSuccess);
    CHECK_EQ(cudaDeviceSynchronize(), cudaSuccess);
    const weft_buffer both = zeros(weft_shape(2));
    CHECK_OK(weft_record_begin(q));
    fill(q, both, 7);
    submit(q, meet_the_other, part(both, 0, 1), 0);
    submit(q, meet_the_other, part(both, 1, 2), 0);
    kernel_add(q, both, 10);
    weft_graph *const graph = end_recording();
    weft_replay(q, graph);
    weft_replay(q, graph);
    CHECK_ALL(both, 11);
    CHECK_EQ(cudaFree(arrivals), cudaSuccess);
}

static int fail_at_first(const weft_frame *frame)
{
    return calls ? add_plainly(frame) : ++calls + 6;
}

TEST_GPUS(a_body_that_fails_spoils_only_what_follows_from_it)
{
    const weft_buffer x = zeros(weft_shape(COUNT)), y = zeros(weft_shape(COUNT));
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    fill(q, x, 1);
    submit(q, fail_at_first, x, 10);
    kernel_add(q, x, 100);
    kernel_add(q, y, 1);
    weft_graph *const graph = end_recording();
    weft_replay(q, graph);
    CHECK_STATUS(read_status(x), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("code 7");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    for (int k = 0; k < 3; k++)
        weft_replay(q, graph);
    CHECK_ALL(x, 111);
    CHECK_ALL(y, 4);
}

TEST_GPUS(an_amended_body_gets_its_new_arguments)
{
    const weft_buffer x = zeros(weft_shape(COUNT));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    const weft_event adding = submit(q, add_plainly, x, 10);
    weft_graph *const graph = end_recording();
    for (int k = 0; k < 6; k++) {
        if (k >= 3)
            submit(weft_amend(q, graph, adding), add_plainly, x, 100 * k);
        weft_replay(q, graph);
    }
    CHECK_ALL(x, 6 + 30 + 1200);
}

#ifdef HAVE_CUBLAS

static void *make_blas(void *stream)
{
    cublasHandle_t blas = nullptr;
    return cublasCreate(&blas) || cublasSetStream(blas, static_cast<cudaStream_t>(stream)) ? nullptr
                                                                                           : blas;
}

/* c += a a, for square matrices. */
static int add_square(const weft_frame *frame)
{
    static const weft_state handles = {
        make_blas, [](void *blas) { cublasDestroy(static_cast<cublasHandle_t>(blas)); }};
    const auto *const a = static_cast<const double *>(frame->view[0].ptr);
    const int n = static_cast<int>(frame->view[0].extent[0]);
    const double one = 1;
    calls++;
    return cublasDgemm(static_cast<cublasHandle_t>(weft_stream_state(frame, &handles)), CUBLAS_OP_N,
                       CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &one,
                       static_cast<double *>(frame->view[1].ptr), n);
}

TEST_GPUS(cublas_is_captured)
{
    const weft_task task = {"add_square", nullptr, add_square, nullptr, true};
    const weft_box all = weft_shape(COUNT, COUNT);
    const double two = 2;
    weft_buffer m[3];
    for (weft_buffer &one : m)
        one = weft_buffer_create(ctx, "matrix", WEFT_TYPE(double), all);
    calls = 0;
    CHECK_OK(weft_record_begin(q));
    weft_fill(q, m[0], &two);
    for (int k = 0; k < 3; k++)
        weft_submit(q, &task, nullptr, 0, weft_read(m[0]), weft_update(m[1 + k % 2]));
    weft_graph *const graph = end_recording();
    for (int k = 0; k < 10; k++)
        weft_replay(q, graph);
    for (int k = 1; k < 3; k++) {
        double corner = 0;
        CHECK_OK(weft_get(weft_slice(m[k], weft_span(COUNT - 1, COUNT, 0, 1)), &corner));
        CHECK_REAL(corner, 10 * (3 - k) * 4 * COUNT);
    }
    CHECK_EQ(calls, 2 * 3);
}

#else

TEST_GPUS(cublas_is_captured)
{
    skip_case("configure found no cuBLAS");
}

#endif
