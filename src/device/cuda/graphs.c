#include "device/cuda/graphs.h"

#include <stdlib.h>

#if WF_CUDA_HAS_GRAPHS

struct wf_card_graph {
    CUgraph graph; /* kept, since its nodes name those of the executable */
    CUgraphExec executable;
};

static wf_card_result create(wf_card *card, wf_card_graph **graph)
{
    wf_card_graph *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_vendor_no_memory();
    const CUresult result = wf_cuda.cuGraphCreate(&made->graph, 0);
    if (result == CUDA_SUCCESS)
        *graph = made;
    else
        free(made);
    return wf_cuda_check(card, result);
}

static void destroy(wf_card *card, wf_card_graph *graph)
{
    (void)card;
    if (graph->executable)
        (void)wf_cuda.cuGraphExecDestroy(graph->executable);
    if (graph->graph)
        (void)wf_cuda.cuGraphDestroy(graph->graph);
    free(graph);
}

static CUDA_KERNEL_NODE_PARAMS parameters_of(void *function, const wf_card_launch *how)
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

static const CUgraphNode *nodes_of(const wf_card_edges *edges)
{
    return edges->count ? (const CUgraphNode *)edges->nodes : NULL;
}

static wf_card_result add_launch(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                 void *function, const wf_card_launch *how, void **node)
{
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(function, how);
    const wf_card_edges plain = {after->nodes, after->is_early ? 0 : after->count, false};
    CUgraphNode added = NULL;
    CUresult result = wf_cuda.cuGraphAddKernelNode(&added, graph->graph, nodes_of(&plain),
                                                   plain.count, &parameters);
    const CUgraphEdgeData early = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                   .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    if (result == CUDA_SUCCESS && after->is_early)
        result =
            wf_cuda.cuGraphAddDependencies_v2(graph->graph, nodes_of(after), &added, &early, 1);
    *node = added;
    return wf_cuda_check(card, result);
}

/* One node that follows all that the stream has captured. */
static CUresult mark_end(const wf_card_graph *graph, CUstream stream, CUgraphNode *end)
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

static wf_card_result add_captured(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                   wf_card_stream *stream, bool (*enqueue)(void *), void *argument,
                                   void **node)
{
    CUresult result =
        wf_cuda.cuStreamBeginCaptureToGraph((CUstream)stream, graph->graph, nodes_of(after), NULL,
                                            after->count, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (result != CUDA_SUCCESS)
        return wf_cuda_check(card, result);
    CUgraphNode end = NULL;
    result = enqueue(argument) ? mark_end(graph, (CUstream)stream, &end)
                               : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    CUgraph captured = NULL;
    const CUresult ended = wf_cuda.cuStreamEndCapture((CUstream)stream, &captured);
    if (ended != CUDA_SUCCESS)
        graph->graph = NULL; /* the driver keeps the graph of a capture that broke */
    *node = end;
    return wf_cuda_check(card, result != CUDA_SUCCESS ? result : ended);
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

/* A live copy takes pageable memory at the call, so that may be a local variable. And a host
 * function may free its argument. */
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

static wf_card_result finish(wf_card *card, wf_card_graph *graph)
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
        return wf_vendor_fail(WF_CARD_FAILED,
                              "a body calls a host function, or copies pageable memory");
    return wf_cuda_check(card,
                         wf_cuda.cuGraphInstantiateWithFlags(&graph->executable, graph->graph, 0));
}

static wf_card_result set_launch(wf_card *card, wf_card_graph *graph, void *node, void *function,
                                 const wf_card_launch *how)
{
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(function, how);
    return wf_cuda_check(
        card, wf_cuda.cuGraphExecKernelNodeSetParams(graph->executable, node, &parameters));
}

static wf_card_result launch(wf_card *card, wf_card_stream *stream, wf_card_graph *graph)
{
    return wf_cuda_check(card, wf_cuda.cuGraphLaunch(graph->executable, (CUstream)stream));
}

CUresult wf_cuda_launch_early(CUstream stream, void *function, const wf_card_launch *how)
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

const wf_graph_calls wf_cuda_graphs = {create, destroy,    add_launch, add_captured,
                                       finish, set_launch, launch};

#endif
