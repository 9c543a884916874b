#include "device/cuda/graphs.h"

#include <stdlib.h>

#include "device/cuda/device.h"

#if WF_CUDA_HAS_GRAPHS

struct wf_backend_graph {
    CUgraph graph; /* kept, since its nodes identify those of the executable */
    CUgraphExec executable;
};

static wf_backend_result create(wf_backend_device *device, wf_backend_graph **graph)
{
    wf_backend_graph *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_vendor_no_memory();
    const CUresult result = wf_cuda.cuGraphCreate(&made->graph, 0);
    if (result == CUDA_SUCCESS)
        *graph = made;
    else
        free(made);
    return wf_cuda_check(device, result);
}

static void destroy(wf_backend_device *device, wf_backend_graph *graph)
{
    (void)device;
    if (graph->executable)
        (void)wf_cuda.cuGraphExecDestroy(graph->executable);
    if (graph->graph)
        (void)wf_cuda.cuGraphDestroy(graph->graph);
    free(graph);
}

static CUDA_KERNEL_NODE_PARAMS parameters_of(void *function, const wf_backend_launch *how)
{
    wf_cuda_allow_shared(function, how->shared_bytes);
    return (CUDA_KERNEL_NODE_PARAMS){.func = function,
                                     .gridDimX = how->grid[0],
                                     .gridDimY = how->grid[1],
                                     .gridDimZ = 1,
                                     .blockDimX = how->block[0],
                                     .blockDimY = how->block[1],
                                     .blockDimZ = 1,
                                     .sharedMemBytes = how->shared_bytes,
                                     .kernelParams = how->parameters};
}

static const CUgraphNode *nodes_of(const wf_backend_edges *edges)
{
    return edges->count ? (const CUgraphNode *)edges->nodes : NULL;
}

static wf_backend_result add_launch(wf_backend_device *device, wf_backend_graph *graph,
                                    const wf_backend_edges *after, void *function,
                                    const wf_backend_launch *how, void **node)
{
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(function, how);
    const bool is_early = after->is_early && wf_cuda.cuGraphAddDependencies_v2;
    const wf_backend_edges plain = {after->nodes, is_early ? 0 : after->count, false};
    CUgraphNode added = NULL;
    CUresult result = wf_cuda.cuGraphAddKernelNode(&added, graph->graph, nodes_of(&plain),
                                                   plain.count, &parameters);
    const CUgraphEdgeData early = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                   .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    if (result == CUDA_SUCCESS && is_early)
        result =
            wf_cuda.cuGraphAddDependencies_v2(graph->graph, nodes_of(after), &added, &early, 1);
    *node = added;
    return wf_cuda_check(device, result);
}

static wf_backend_result add_set(wf_backend_device *device, wf_backend_graph *graph,
                                 const wf_backend_edges *after, void *to, uint8_t byte, size_t size,
                                 void **node)
{
    const CUDA_MEMSET_NODE_PARAMS row = {
        .dst = (uintptr_t)to, .value = byte, .elementSize = 1, .width = size, .height = 1};
    CUgraphNode added = NULL;
    const CUresult result = wf_cuda.cuGraphAddMemsetNode(&added, graph->graph, nodes_of(after),
                                                         after->count, &row, device->context);
    *node = added;
    return wf_cuda_check(device, result);
}

static wf_backend_result add_copy(wf_backend_device *device, wf_backend_graph *graph,
                                  const wf_backend_edges *after, void *to, const void *from,
                                  size_t size, void **node)
{
    const CUDA_MEMCPY3D row = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = (uintptr_t)from,
                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                               .dstDevice = (uintptr_t)to,
                               .WidthInBytes = size,
                               .Height = 1,
                               .Depth = 1};
    CUgraphNode added = NULL;
    const CUresult result = wf_cuda.cuGraphAddMemcpyNode(&added, graph->graph, nodes_of(after),
                                                         after->count, &row, device->context);
    *node = added;
    return wf_cuda_check(device, result);
}

static wf_backend_result add_empty(wf_backend_device *device, wf_backend_graph *graph,
                                   const wf_backend_edges *after, void **node)
{
    CUgraphNode added = NULL;
    const CUresult result =
        wf_cuda.cuGraphAddEmptyNode(&added, graph->graph, nodes_of(after), after->count);
    *node = added;
    return wf_cuda_check(device, result);
}

/* Finds or adds one node that comes after everything that the stream has captured. */
static CUresult mark_end(const wf_backend_graph *graph, CUstream stream, CUgraphNode *end)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *last = NULL;
    const CUgraphEdgeData *data = NULL;
    size_t count = 0;
    const CUresult result =
        wf_cuda.cuStreamGetCaptureInfo_v3(stream, &status, NULL, NULL, &last, &data, &count);
    if (result != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return result != CUDA_SUCCESS ? result : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (count != 1)
        return wf_cuda.cuGraphAddEmptyNode(end, graph->graph, last, count);
    *end = last[0];
    return CUDA_SUCCESS;
}

static wf_backend_result add_captured(wf_backend_device *device, wf_backend_graph *graph,
                                      const wf_backend_edges *after, wf_backend_stream *stream,
                                      bool (*enqueue)(void *), void *argument, void **node)
{
    if (!wf_cuda.cuStreamBeginCaptureToGraph || !wf_cuda.cuStreamGetCaptureInfo_v3)
        return wf_vendor_fail(WF_DEVICE_FAILED, "capturing a body needs a driver for CUDA 12.3");
    CUresult result =
        wf_cuda.cuStreamBeginCaptureToGraph((CUstream)stream, graph->graph, nodes_of(after), NULL,
                                            after->count, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (result != CUDA_SUCCESS)
        return wf_cuda_check(device, result);
    CUgraphNode end = NULL;
    result = enqueue(argument) ? mark_end(graph, (CUstream)stream, &end)
                               : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    CUgraph captured = NULL;
    const CUresult ended = wf_cuda.cuStreamEndCapture((CUstream)stream, &captured);
    if (ended != CUDA_SUCCESS)
        /* After a broken capture, the graph belongs to the driver. */
        graph->graph = NULL;
    *node = end;
    return wf_cuda_check(device, result != CUDA_SUCCESS ? result : ended);
}

static bool is_pageable(CUmemorytype type, const void *host, CUdeviceptr device)
{
    if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_UNIFIED)
        return false;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned known = 0;
    void *answer = &known;
    return wf_cuda.cuPointerGetAttributes(1, &asked, &answer,
                                          type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) ||
           !known;
}

/* Outside a graph, a copy reads pageable memory during the call, so a body may copy from a local
 * variable. Likewise a host function may free its argument. Neither can be repeated. */
static bool can_repeat(CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
    (void)wf_cuda.cuGraphNodeGetType(node, &type);
    if (type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return type != CU_GRAPH_NODE_TYPE_HOST;
    CUDA_MEMCPY3D copy;
    return wf_cuda.cuGraphMemcpyNodeGetParams(node, &copy) == CUDA_SUCCESS &&
           !is_pageable(copy.srcMemoryType, copy.srcHost, copy.srcDevice) &&
           !is_pageable(copy.dstMemoryType, copy.dstHost, copy.dstDevice);
}

static wf_backend_result finish(wf_backend_device *device, wf_backend_graph *graph)
{
    size_t count = 0;
    (void)wf_cuda.cuGraphGetNodes(graph->graph, NULL, &count);
    CUgraphNode *const nodes = calloc(count + 1, sizeof(CUgraphNode));
    if (!nodes)
        return wf_vendor_no_memory();
    bool repeats = wf_cuda.cuGraphGetNodes(graph->graph, nodes, &count) == CUDA_SUCCESS;
    for (size_t k = 0; k < count && repeats; k++)
        repeats = can_repeat(nodes[k]);
    free((void *)nodes);
    if (!repeats)
        return wf_vendor_fail(WF_DEVICE_FAILED,
                              "a body calls a host function, or copies pageable memory");
    return wf_cuda_check(device,
                         wf_cuda.cuGraphInstantiateWithFlags(&graph->executable, graph->graph, 0));
}

static wf_backend_result set_launch(wf_backend_device *device, wf_backend_graph *graph, void *node,
                                    void *function, const wf_backend_launch *how)
{
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(function, how);
    return wf_cuda_check(
        device, wf_cuda.cuGraphExecKernelNodeSetParams(graph->executable, node, &parameters));
}

static wf_backend_result launch(wf_backend_device *device, wf_backend_stream *stream,
                                wf_backend_graph *graph)
{
    return wf_cuda_check(device, wf_cuda.cuGraphLaunch(graph->executable, (CUstream)stream));
}

CUresult wf_cuda_launch_early(CUstream stream, void *function, const wf_backend_launch *how)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {.gridDimX = how->grid[0],
                                   .gridDimY = how->grid[1],
                                   .gridDimZ = 1,
                                   .blockDimX = how->block[0],
                                   .blockDimY = how->block[1],
                                   .blockDimZ = 1,
                                   .sharedMemBytes = how->shared_bytes,
                                   .hStream = stream,
                                   .attrs = &early,
                                   .numAttrs = 1};
    return wf_cuda.cuLaunchKernelEx(&config, function, how->parameters, NULL);
}

const wf_graph_calls wf_cuda_graphs = {create,    destroy,      add_launch, add_set,    add_copy,
                                       add_empty, add_captured, finish,     set_launch, launch};

#endif
