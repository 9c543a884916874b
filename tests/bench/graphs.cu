/* Replays beside hand-written CUDA on the first GPU: the cost of a node, and fusion. */
#include "race.h"

constexpr int NODES = 1000, REPLAYS = 50, TINY = 32, STAGES = 8;
constexpr int64_t FLOATS = int64_t{1} << 28;

/* Reading a neighbour keeps these from fusing. */
/* clang-format off */
WEFT_KERNEL(pass_on, (i), (WEFT_OUT(int32_t, to, i), WEFT_IN(int32_t, from, WEFT_PERIODIC(i, 1))),
{
    to[i] = from[(i + 1) & (32 - 1)] + 1;
})

WEFT_KERNEL(stage, (i), (WEFT_VALUE(float, a), WEFT_VALUE(float, b), WEFT_INOUT(float, x, i)),
{
    x[i] = a * x[i] + b;
})

WEFT_KERNEL(extremes, (i), (WEFT_IN(float, x, i), WEFT_MIN(float, least), WEFT_MAX(float, most)),
{
    *least = fminf(*least, x[i]);
    *most = fmaxf(*most, x[i]);
})
/* clang-format on */

/* With programmatic edges a kernel lets the next start either after its own wait, or before. */
enum edges { PLAIN, AFTER_WAITING, BEFORE_WAITING };

template <edges kind> static __global__ void cuda_pass_on(int32_t *to, const int32_t *from)
{
#if __CUDA_ARCH__ >= 900
    if (kind == AFTER_WAITING)
        asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
    if (kind == BEFORE_WAITING)
        asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
    to[threadIdx.x] = from[(threadIdx.x + 1) & (TINY - 1)] + 1;
}

static __global__ void cuda_stage(float4 *x, float a, float b)
{
    const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const float4 old = x[i];
    x[i] = make_float4(a * old.x + b, a * old.y + b, a * old.z + b, a * old.w + b);
}

struct chain_by_hand {
    int32_t *sides;
    cudaGraphExec_t graph;
};

template <edges kind> static chain_by_hand build_chain(cudaStream_t stream)
{
    chain_by_hand made;
    check(cudaMalloc(&made.sides, 2 * TINY * sizeof(int32_t)));
    check(cudaMemsetAsync(made.sides, 0, 2 * TINY * sizeof(int32_t), stream));
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t how = {1, TINY, 0, stream, &early, kind == PLAIN ? 0U : 1U};
    cudaGraph_t graph;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int k = 0; k < NODES; k++)
        check(cudaLaunchKernelEx(&how, cuda_pass_on<kind>, made.sides + (1 - k % 2) * TINY,
                                 made.sides + k % 2 * TINY));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&made.graph, graph, 0));
    check(cudaGraphDestroy(graph));
    return made;
}

/* The kernel has its wait only if it was compiled for a card that has early starts. */
static bool can_start_early()
{
    cudaFuncAttributes compiled;
    check(cudaFuncGetAttributes(&compiled, cuda_pass_on<AFTER_WAITING>));
    return compiled.ptxVersion >= 90;
}

static void compare_chains(weft_context *context, weft_queue *queue, cudaStream_t stream)
{
    const weft_box all = weft_shape(TINY);
    const weft_buffer sides[] = {weft_buffer_create(context, "even", WEFT_TYPE(int32_t), all),
                                 weft_buffer_create(context, "odd", WEFT_TYPE(int32_t), all)};
    check(weft_record_begin(queue));
    for (int k = 0; k < NODES; k++)
        pass_on(queue, all, sides[1 - k % 2], sides[k % 2]);
    weft_graph *const graph = weft_record_end(queue);
    std::vector<chain_by_hand> peers = {build_chain<PLAIN>(stream)};
    if (can_start_early())
        peers = {peers[0], build_chain<AFTER_WAITING>(stream), build_chain<BEFORE_WAITING>(stream)};

    std::vector<std::function<void()>> contenders = {[&] {
        for (int k = 0; k < REPLAYS; k++)
            weft_replay(queue, graph);
        check(weft_wait(queue));
    }};
    for (const chain_by_hand &peer : peers)
        contenders.push_back([&] {
            for (int k = 0; k < REPLAYS; k++)
                check(cudaGraphLaunch(peer.graph, stream));
            check(cudaStreamSynchronize(stream));
        });
    const std::vector<double> times = race(contenders);

    int32_t got[TINY];
    check(weft_get(sides[0], got));
    for (size_t k = 0; k <= peers.size(); k++) {
        if (k)
            check(cudaMemcpy(got, peers[k - 1].sides, sizeof got, cudaMemcpyDeviceToHost));
        for (const int32_t value : got)
            require(value == NODES * REPLAYS * (RACE_ROUNDS + 1), "a chain's result is wrong");
    }
    static const char *const titles[] = {"a CUDA graph", "programmatic edges, after the wait",
                                         "programmatic edges, before the wait"};
    const double each = 1e6 / (NODES * REPLAYS);
    print_heading("A chain of 1,000 kernels, us each", "by hand");
    for (size_t k = 1; k < times.size(); k++)
        print_row(titles[k - 1], times[0] * each, times[k] * each, times[0] / times[k], 1, true);
}

/* Every second stage undoes the sign of the one before, so the values stay small integers. */
static void compare_stages(weft_context *context, weft_queue *queue, cudaStream_t stream)
{
    const weft_box all = weft_shape(FLOATS);
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(float), all);
    const weft_buffer ends = weft_buffer_create(context, "ends", WEFT_TYPE(float), weft_shape(2));
    check(weft_record_begin(queue));
    for (int k = 0; k < STAGES; k++)
        stage(queue, all, -1, static_cast<float>(k), x);
    weft_graph *const graph = weft_record_end(queue);
    float4 *theirs;
    check(cudaMalloc(&theirs, FLOATS * sizeof(float)));
    check(cudaMemsetAsync(theirs, 0, FLOATS * sizeof(float), stream));

    const std::vector<double> times =
        race({[&] { check(weft_event_wait(weft_replay(queue, graph))); },
              [&] {
                  for (int k = 0; k < STAGES; k++)
                      cuda_stage<<<FLOATS / 4 / 256, 256, 0, stream>>>(theirs, -1,
                                                                       static_cast<float>(k));
                  check(cudaStreamSynchronize(stream));
              }});

    float found[2], last;
    extremes(queue, all, x, weft_slice(ends, weft_span(0, 1)), weft_slice(ends, weft_span(1, 2)));
    check(weft_get(ends, found));
    check(cudaMemcpy(&last, &theirs[FLOATS / 4 - 1].w, sizeof last, cudaMemcpyDeviceToHost));
    require(last == STAGES / 2 * (RACE_ROUNDS + 1) && found[0] == last && found[1] == last,
            "the stages' result is wrong");
    print_heading("Eight kernels over 1 GiB, ms", "by hand");
    print_row("replayed; 16-byte accesses by hand", times[0] * 1e3, times[1] * 1e3,
              times[1] / times[0], 6, false);
}

int main()
{
    weft_context *const context = weft_open(nullptr);
    weft_queue *const queue = weft_queue_create(context, "cuda", 0);
    if (!queue) {
        printf("The benchmarks of replays on a GPU are skipped: %s\n", weft_error());
        return weft_close(context);
    }
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    compare_chains(context, queue, stream);
    compare_stages(context, queue, stream);
    check(weft_close(context));
    return EXIT_SUCCESS;
}
