/* Compares replays with hand-written CUDA on the first GPU: the cost of a node, and fusion. */
#include "compare.h"

#define ROUNDS rounds_or(9)
constexpr int NODES = 1000, REPLAYS = 50, TINY = 32, STAGES = 8;
constexpr int64_t FLOATS = int64_t{1} << 28;

/* These kernels read a neighbouring element, which keeps them from fusing. */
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

/* With programmatic edges, a kernel lets the next kernel start either after or before it has waited
 * for the previous one. */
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
    succeed(cudaMalloc(&made.sides, 2 * TINY * sizeof(int32_t)));
    succeed(cudaMemsetAsync(made.sides, 0, 2 * TINY * sizeof(int32_t), stream));
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t how = {1, TINY, 0, stream, &early, kind == PLAIN ? 0U : 1U};
    cudaGraph_t graph;
    succeed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int k = 0; k < NODES; k++)
        succeed(cudaLaunchKernelEx(&how, cuda_pass_on<kind>, made.sides + (1 - k % 2) * TINY,
                                   made.sides + k % 2 * TINY));
    succeed(cudaStreamEndCapture(stream, &graph));
    succeed(cudaGraphInstantiate(&made.graph, graph, 0));
    succeed(cudaGraphDestroy(graph));
    return made;
}

/* The kernel contains its wait only if it was compiled for a GPU with programmatic launches. */
static bool can_start_early()
{
    cudaFuncAttributes compiled;
    succeed(cudaFuncGetAttributes(&compiled, cuda_pass_on<AFTER_WAITING>));
    return compiled.ptxVersion >= 90;
}

static void compare_chains(weft_context *context, weft_queue *queue, cudaStream_t stream)
{
    const weft_box all = weft_shape(TINY);
    const weft_buffer sides[] = {weft_buffer_create(context, "even", WEFT_TYPE(int32_t), all),
                                 weft_buffer_create(context, "odd", WEFT_TYPE(int32_t), all)};
    succeed(weft_record_begin(queue));
    for (int k = 0; k < NODES; k++)
        pass_on(queue, all, sides[1 - k % 2], sides[k % 2]);
    weft_graph *const graph = weft_record_end(queue);
    std::vector<chain_by_hand> peers = {build_chain<PLAIN>(stream)};
    if (can_start_early())
        peers = {peers[0], build_chain<AFTER_WAITING>(stream), build_chain<BEFORE_WAITING>(stream)};

    std::vector<std::function<void()>> contenders = {[&] {
        for (int k = 0; k < REPLAYS; k++)
            weft_replay(queue, graph);
        succeed(weft_wait(queue));
    }};
    for (const chain_by_hand &peer : peers)
        contenders.push_back([&] {
            for (int k = 0; k < REPLAYS; k++)
                succeed(cudaGraphLaunch(peer.graph, stream));
            succeed(cudaStreamSynchronize(stream));
        });
    const std::vector<double> times = race(ROUNDS, contenders);

    int32_t got[TINY];
    succeed(weft_get(sides[0], got));
    for (size_t k = 0; k <= peers.size(); k++) {
        if (k)
            succeed(cudaMemcpy(got, peers[k - 1].sides, sizeof got, cudaMemcpyDeviceToHost));
        for (const int32_t value : got)
            require(value == NODES * REPLAYS * (ROUNDS + 1), "a chain's result is wrong");
    }
    const double each = 1e6 / (NODES * REPLAYS);
    const char *const work = "a node of a chain of 1,000";
    report_cost(work, "µs", times[0] * each, "a CUDA graph", times[1] * each, 1);
    if (peers.size() > 1)
        report_cost(work, "µs", times[0] * each, "one with programmatic edges",
                    best_peer(times) * each, 1);
}

/* Every second stage undoes the sign of the one before, so the values stay small integers. */
static void compare_stages(weft_context *context, weft_queue *queue, cudaStream_t stream)
{
    const weft_box all = weft_shape(FLOATS);
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(float), all);
    const weft_buffer ends = weft_buffer_create(context, "ends", WEFT_TYPE(float), weft_shape(2));
    succeed(weft_record_begin(queue));
    for (int k = 0; k < STAGES; k++)
        stage(queue, all, -1, static_cast<float>(k), x);
    weft_graph *const graph = weft_record_end(queue);
    float4 *theirs;
    succeed(cudaMalloc(&theirs, FLOATS * sizeof(float)));
    succeed(cudaMemsetAsync(theirs, 0, FLOATS * sizeof(float), stream));

    const std::vector<double> times =
        race(ROUNDS, {[&] { succeed(weft_event_wait(weft_replay(queue, graph))); },
                      [&] {
                          for (int k = 0; k < STAGES; k++)
                              cuda_stage<<<FLOATS / 4 / 256, 256, 0, stream>>>(
                                  theirs, -1, static_cast<float>(k));
                          succeed(cudaStreamSynchronize(stream));
                      }});

    float found[2], last;
    extremes(queue, all, x, weft_slice(ends, weft_span(0, 1)), weft_slice(ends, weft_span(1, 2)));
    succeed(weft_get(ends, found));
    succeed(cudaMemcpy(&last, &theirs[FLOATS / 4 - 1].w, sizeof last, cudaMemcpyDeviceToHost));
    require(last == STAGES / 2 * (ROUNDS + 1) && found[0] == last && found[1] == last,
            "the stages' result is wrong");
    report_cost("eight kernels over 1 GiB", "ms", times[0] * 1e3, "eight CUDA launches",
                times[1] * 1e3, 6);
}

int main()
{
    weft_context *const context = weft_open(nullptr);
    weft_queue *const queue = queue_on_gpu(context);
    cudaStream_t stream;
    succeed(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    compare_chains(context, queue, stream);
    compare_stages(context, queue, stream);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
