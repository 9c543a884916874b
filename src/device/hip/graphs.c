/* Graphs. HIP does not promise, as CUDA does, that launches of one run in order, or that they are
 * safe from its change or destruction. So an event marks the end of the latest. */
#include <stdlib.h>

#include "device/hip/card.h"

struct wf_card_graph {
    hipGraph_t graph; /* kept, since its nodes name those of the executable */
    hipGraphExec_t executable;
    hipEvent_t end;
    hipStream_t last_stream; /* NULL until it is launched */
};

static void destroy(wf_card *card, wf_card_graph *graph)
{
    (void)card;
    if (graph->last_stream)
        (void)wf_hip_succeeds(wf_hip.hipEventSynchronize(graph->end));
    if (graph->executable)
        (void)wf_hip_succeeds(wf_hip.hipGraphExecDestroy(graph->executable));
    if (graph->graph)
        (void)wf_hip_succeeds(wf_hip.hipGraphDestroy(graph->graph));
    if (graph->end)
        (void)wf_hip_succeeds(wf_hip.hipEventDestroy(graph->end));
    free(graph);
}

static wf_card_result create(wf_card *card, wf_card_graph **graph)
{
    if (!wf_hip_has_sound_graphs())
        return wf_vendor_fail(WF_CARD_FAILED, "graphs need ROCm 6 or later");
    wf_card_graph *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_vendor_no_memory();
    hipError_t error = wf_hip.hipGraphCreate(&made->graph, 0);
    if (error == hipSuccess)
        error = wf_hip.hipEventCreateWithFlags(&made->end, hipEventDisableTiming);
    const wf_card_result result = wf_hip_check(card, error);
    if (result == WF_CARD_OK)
        *graph = made;
    else
        destroy(card, made);
    return result;
}

static hipKernelNodeParams parameters_of(void *function, const wf_card_launch *how)
{
    if (how->shared_bytes)
        wf_hip_allow_shared_memory(function);
    return (hipKernelNodeParams){.func = function,
                                 .gridDim = {how->grid[0], how->grid[1], 1},
                                 .blockDim = {how->block[0], how->block[1], 1},
                                 .sharedMemBytes = how->shared_bytes,
                                 .kernelParams = how->parameters};
}

static const hipGraphNode_t *nodes_of(const wf_card_edges *edges)
{
    return edges->count ? (const hipGraphNode_t *)edges->nodes : NULL;
}

/* HIP has no early start, so all edges are plain. */
static wf_card_result add_launch(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                 void *function, const wf_card_launch *how, void **node)
{
    const hipKernelNodeParams parameters = parameters_of(function, how);
    hipGraphNode_t added = NULL;
    const hipError_t error = wf_hip.hipGraphAddKernelNode(&added, graph->graph, nodes_of(after),
                                                          after->count, &parameters);
    *node = added;
    return wf_hip_check(card, error);
}

/* A body's copy may be of a local variable, and ROCm cannot show the addresses of every kind of
 * copy. So the only copies are the module's own. And a host function may free its argument. */
static bool can_repeat(hipGraph_t captured, size_t count, size_t own_copies)
{
    hipGraphNode_t *const nodes = calloc(count, sizeof(hipGraphNode_t));
    bool repeats = nodes && wf_hip_succeeds(wf_hip.hipGraphGetNodes(captured, nodes, &count));
    size_t others = 0;
    for (size_t k = 0; k < count && repeats; k++) {
        hipGraphNodeType type = hipGraphNodeTypeHost;
        repeats = wf_hip_succeeds(wf_hip.hipGraphNodeGetType(nodes[k], &type));
        others += type != hipGraphNodeTypeKernel && type != hipGraphNodeTypeMemset &&
                  type != hipGraphNodeTypeEmpty;
    }
    free((void *)nodes);
    return repeats && others <= own_copies;
}

static wf_card_result add_child(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                hipGraph_t captured, size_t own_copies, void **node)
{
    size_t count = 0;
    hipGraphNode_t added = NULL;
    hipError_t error = wf_hip.hipGraphGetNodes(captured, NULL, &count);
    if (error == hipSuccess && count && !can_repeat(captured, count, own_copies))
        return wf_vendor_fail(WF_CARD_FAILED, "a body does more than launch and set memory");
    if (error == hipSuccess)
        error = count ? wf_hip.hipGraphAddChildGraphNode(&added, graph->graph, nodes_of(after),
                                                         after->count, captured)
                      : wf_hip.hipGraphAddEmptyNode(&added, graph->graph, nodes_of(after),
                                                    after->count);
    *node = added;
    return wf_hip_check(card, error);
}

/* ROCm leaves the stream of a broken capture marked as such, until the next capture. */
static void mend(hipStream_t stream)
{
    hipGraph_t empty = NULL;
    if (wf_hip_succeeds(wf_hip.hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)) &&
        wf_hip_succeeds(wf_hip.hipStreamEndCapture(stream, &empty)))
        (void)wf_hip_succeeds(wf_hip.hipGraphDestroy(empty));
}

/* Capture into a graph that exists came late to HIP, so each capture is a graph within the graph.
 */
static wf_card_result add_captured(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                   wf_card_stream *stream, bool (*enqueue)(void *), void *argument,
                                   void **node)
{
    wf_card_result result = wf_hip_check(
        card, wf_hip.hipStreamBeginCapture((hipStream_t)stream, hipStreamCaptureModeRelaxed));
    if (result != WF_CARD_OK)
        return result;
    const size_t copies_before = wf_hip_device_copies;
    const bool enqueued = enqueue(argument);
    hipGraph_t captured = NULL;
    result = wf_hip_check(card, wf_hip.hipStreamEndCapture((hipStream_t)stream, &captured));
    if (result != WF_CARD_OK) {
        mend((hipStream_t)stream);
        return result;
    }
    result = enqueued ? add_child(card, graph, after, captured,
                                  wf_hip_device_copies - copies_before, node)
                      : wf_vendor_fail(WF_CARD_FAILED, "a body failed during its capture");
    (void)wf_hip_succeeds(wf_hip.hipGraphDestroy(captured));
    return result;
}

static wf_card_result finish(wf_card *card, wf_card_graph *graph)
{
    return wf_hip_check(card,
                        wf_hip.hipGraphInstantiateWithFlags(&graph->executable, graph->graph, 0));
}

/* Waiting might never end: that launch may follow a stream which this thread is to release. */
static wf_card_result set_launch(wf_card *card, wf_card_graph *graph, void *node, void *function,
                                 const wf_card_launch *how)
{
    if (graph->last_stream && wf_hip_check(card, wf_hip.hipEventQuery(graph->end)) != WF_CARD_OK)
        return wf_vendor_fail(WF_CARD_FAILED, "a graph cannot change while it runs");
    const hipKernelNodeParams parameters = parameters_of(function, how);
    return wf_hip_check(
        card, wf_hip.hipGraphExecKernelNodeSetParams(graph->executable, node, &parameters));
}

static wf_card_result launch(wf_card *card, wf_card_stream *to, wf_card_graph *graph)
{
    hipStream_t stream = (hipStream_t)to;
    hipError_t error = graph->last_stream && graph->last_stream != stream
                           ? wf_hip.hipStreamWaitEvent(stream, graph->end, 0)
                           : hipSuccess;
    if (error == hipSuccess)
        error = wf_hip.hipGraphLaunch(graph->executable, stream);
    if (error != hipSuccess)
        return wf_hip_check(card, error);
    graph->last_stream = stream;
    return wf_hip_succeeds(wf_hip.hipEventRecord(graph->end, stream))
               ? WF_CARD_OK
               : wf_hip_check(card, wf_hip.hipStreamSynchronize(stream));
}

const wf_graph_calls wf_hip_graphs = {create, destroy,    add_launch, add_captured,
                                      finish, set_launch, launch};
