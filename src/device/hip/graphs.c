/* The HIP back end's wf_graph_calls. Unlike CUDA, HIP does not promise that the launches of a graph
 * run in order, or that they are safe while the graph is changed or destroyed. So an event marks
 * the end of the latest launch. */
#include <stdlib.h>

#include "device/hip/device.h"

struct wf_backend_graph {
    hipGraph_t graph; /* kept, since its nodes identify those of the executable */
    hipGraphExec_t executable;
    hipEvent_t end;
    hipStream_t last_stream; /* NULL until it is launched */
};

static void destroy(wf_backend_device *device, wf_backend_graph *graph)
{
    (void)device;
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

static wf_backend_result create(wf_backend_device *device, wf_backend_graph **graph)
{
    if (!wf_hip_has_sound_graphs())
        return wf_vendor_fail(WF_DEVICE_FAILED, "graphs need ROCm 6 or later");
    wf_backend_graph *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_vendor_no_memory();
    hipError_t error = wf_hip.hipGraphCreate(&made->graph, 0);
    if (error == hipSuccess)
        error = wf_hip.hipEventCreateWithFlags(&made->end, hipEventDisableTiming);
    const wf_backend_result result = wf_hip_check(device, error);
    if (result == WF_DEVICE_OK)
        *graph = made;
    else
        destroy(device, made);
    return result;
}

static hipKernelNodeParams parameters_of(void *function, const wf_backend_launch *how)
{
    if (how->shared_bytes)
        wf_hip_allow_shared_memory(function);
    return (hipKernelNodeParams){.func = function,
                                 .gridDim = {how->grid[0], how->grid[1], 1},
                                 .blockDim = {how->block[0], how->block[1], 1},
                                 .sharedMemBytes = how->shared_bytes,
                                 .kernelParams = how->parameters};
}

static const hipGraphNode_t *nodes_of(const wf_backend_edges *edges)
{
    return edges->count ? (const hipGraphNode_t *)edges->nodes : NULL;
}

/* HIP has no early launches, so all edges are ordinary ones. */
static wf_backend_result add_launch(wf_backend_device *device, wf_backend_graph *graph,
                                    const wf_backend_edges *after, void *function,
                                    const wf_backend_launch *how, void **node)
{
    const hipKernelNodeParams parameters = parameters_of(function, how);
    hipGraphNode_t added = NULL;
    const hipError_t error = wf_hip.hipGraphAddKernelNode(&added, graph->graph, nodes_of(after),
                                                          after->count, &parameters);
    *node = added;
    return wf_hip_check(device, error);
}

static wf_backend_result add_set(wf_backend_device *device, wf_backend_graph *graph,
                                 const wf_backend_edges *after, void *to, uint8_t byte, size_t size,
                                 void **node)
{
    const hipMemsetParams row = {
        .dst = to, .value = byte, .elementSize = 1, .width = size, .height = 1};
    hipGraphNode_t added = NULL;
    const hipError_t error =
        wf_hip.hipGraphAddMemsetNode(&added, graph->graph, nodes_of(after), after->count, &row);
    *node = added;
    return wf_hip_check(device, error);
}

static wf_backend_result add_copy(wf_backend_device *device, wf_backend_graph *graph,
                                  const wf_backend_edges *after, void *to, const void *from,
                                  size_t size, void **node)
{
    hipGraphNode_t added = NULL;
    const hipError_t error =
        wf_hip.hipGraphAddMemcpyNode1D(&added, graph->graph, nodes_of(after), after->count, to,
                                       from, size, hipMemcpyDeviceToDevice);
    *node = added;
    return wf_hip_check(device, error);
}

static wf_backend_result add_empty(wf_backend_device *device, wf_backend_graph *graph,
                                   const wf_backend_edges *after, void **node)
{
    hipGraphNode_t added = NULL;
    const hipError_t error =
        wf_hip.hipGraphAddEmptyNode(&added, graph->graph, nodes_of(after), after->count);
    *node = added;
    return wf_hip_check(device, error);
}

/* A body may copy from a local variable, and ROCm cannot show the addresses of every kind of copy,
 * so no copy is allowed. Nor is a host function, which may free its argument. */
static bool can_repeat(hipGraph_t captured, size_t count)
{
    hipGraphNode_t *const nodes = calloc(count, sizeof(hipGraphNode_t));
    bool repeats = nodes && wf_hip_succeeds(wf_hip.hipGraphGetNodes(captured, nodes, &count));
    for (size_t k = 0; k < count && repeats; k++) {
        hipGraphNodeType type = hipGraphNodeTypeHost;
        repeats = wf_hip_succeeds(wf_hip.hipGraphNodeGetType(nodes[k], &type)) &&
                  (type == hipGraphNodeTypeKernel || type == hipGraphNodeTypeMemset ||
                   type == hipGraphNodeTypeEmpty);
    }
    free((void *)nodes);
    return repeats;
}

static wf_backend_result add_child(wf_backend_device *device, wf_backend_graph *graph,
                                   const wf_backend_edges *after, hipGraph_t captured, void **node)
{
    size_t count = 0;
    hipGraphNode_t added = NULL;
    hipError_t error = wf_hip.hipGraphGetNodes(captured, NULL, &count);
    if (error == hipSuccess && count && !can_repeat(captured, count))
        return wf_vendor_fail(WF_DEVICE_FAILED, "a body does more than launch and set memory");
    if (error == hipSuccess)
        error = count ? wf_hip.hipGraphAddChildGraphNode(&added, graph->graph, nodes_of(after),
                                                         after->count, captured)
                      : wf_hip.hipGraphAddEmptyNode(&added, graph->graph, nodes_of(after),
                                                    after->count);
    *node = added;
    return wf_hip_check(device, error);
}

/* After a broken capture, ROCm leaves the stream marked as broken until the next capture. So this
 * makes an empty capture. */
static void clear_broken_capture(hipStream_t stream)
{
    hipGraph_t empty = NULL;
    if (wf_hip_succeeds(wf_hip.hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)) &&
        wf_hip_succeeds(wf_hip.hipStreamEndCapture(stream, &empty)))
        (void)wf_hip_succeeds(wf_hip.hipGraphDestroy(empty));
}

/* Only recent releases of HIP can capture into an existing graph, so each capture becomes a child
 * graph. */
static wf_backend_result add_captured(wf_backend_device *device, wf_backend_graph *graph,
                                      const wf_backend_edges *after, wf_backend_stream *stream,
                                      bool (*enqueue)(void *), void *argument, void **node)
{
    wf_backend_result result = wf_hip_check(
        device, wf_hip.hipStreamBeginCapture((hipStream_t)stream, hipStreamCaptureModeRelaxed));
    if (result != WF_DEVICE_OK)
        return result;
    const bool enqueued = enqueue(argument);
    hipGraph_t captured = NULL;
    result = wf_hip_check(device, wf_hip.hipStreamEndCapture((hipStream_t)stream, &captured));
    if (result != WF_DEVICE_OK) {
        clear_broken_capture((hipStream_t)stream);
        return result;
    }
    result = enqueued ? add_child(device, graph, after, captured, node)
                      : wf_vendor_fail(WF_DEVICE_FAILED, "a body failed during its capture");
    (void)wf_hip_succeeds(wf_hip.hipGraphDestroy(captured));
    return result;
}

static wf_backend_result finish(wf_backend_device *device, wf_backend_graph *graph)
{
    return wf_hip_check(device,
                        wf_hip.hipGraphInstantiateWithFlags(&graph->executable, graph->graph, 0));
}

/* This fails instead of waiting for the last launch. The wait might never end, since that launch
 * may depend on a stream that only this thread can unblock. */
static wf_backend_result set_launch(wf_backend_device *device, wf_backend_graph *graph, void *node,
                                    void *function, const wf_backend_launch *how)
{
    if (graph->last_stream &&
        wf_hip_check(device, wf_hip.hipEventQuery(graph->end)) != WF_DEVICE_OK)
        return wf_vendor_fail(WF_DEVICE_FAILED, "a graph cannot change while it runs");
    const hipKernelNodeParams parameters = parameters_of(function, how);
    return wf_hip_check(
        device, wf_hip.hipGraphExecKernelNodeSetParams(graph->executable, node, &parameters));
}

static wf_backend_result launch(wf_backend_device *device, wf_backend_stream *to,
                                wf_backend_graph *graph)
{
    hipStream_t stream = (hipStream_t)to;
    hipError_t error = graph->last_stream && graph->last_stream != stream
                           ? wf_hip.hipStreamWaitEvent(stream, graph->end, 0)
                           : hipSuccess;
    if (error == hipSuccess)
        error = wf_hip.hipGraphLaunch(graph->executable, stream);
    if (error != hipSuccess)
        return wf_hip_check(device, error);
    graph->last_stream = stream;
    return wf_hip_succeeds(wf_hip.hipEventRecord(graph->end, stream))
               ? WF_DEVICE_OK
               : wf_hip_check(device, wf_hip.hipStreamSynchronize(stream));
}

const wf_graph_calls wf_hip_graphs = {create,    destroy,      add_launch, add_set,    add_copy,
                                      add_empty, add_captured, finish,     set_launch, launch};
