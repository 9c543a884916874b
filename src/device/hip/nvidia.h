/* On NVIDIA's platform, HIP 5 declares its calls for graphs only to nvcc. Each is CUDA's call of
 * the same name. */
#ifndef WF_DEVICE_HIP_NVIDIA_H
#define WF_DEVICE_HIP_NVIDIA_H

#include <hip/hip_runtime_api.h>

#define WF_AS_CUDA(name, parameters, arguments)                                                    \
    static inline hipError_t hip##name parameters                                                  \
    {                                                                                              \
        return hipCUDAErrorTohipError(cuda##name arguments);                                       \
    }

/* clang-format off */
#define WF_NEW_NODE hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after, size_t count

WF_AS_CUDA(GraphCreate, (hipGraph_t *graph, unsigned flags), (graph, flags))
WF_AS_CUDA(GraphDestroy, (hipGraph_t graph), (graph))
WF_AS_CUDA(GraphAddChildGraphNode, (WF_NEW_NODE, hipGraph_t child), (node, graph, after, count, child))
WF_AS_CUDA(GraphAddEmptyNode, (WF_NEW_NODE), (node, graph, after, count))
WF_AS_CUDA(GraphAddMemsetNode, (WF_NEW_NODE, const hipMemsetParams *row), (node, graph, after, count, row))
WF_AS_CUDA(GraphAddMemcpyNode1D, (WF_NEW_NODE, void *to, const void *from, size_t size, hipMemcpyKind kind),
           (node, graph, after, count, to, from, size, kind))
WF_AS_CUDA(StreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus *status), (stream, status))
WF_AS_CUDA(ThreadExchangeStreamCaptureMode, (hipStreamCaptureMode *mode), (mode))
WF_AS_CUDA(GraphGetNodes, (hipGraph_t graph, hipGraphNode_t *nodes, size_t *count), (graph, nodes, count))
WF_AS_CUDA(GraphNodeGetType, (hipGraphNode_t node, hipGraphNodeType *type), (node, type))
WF_AS_CUDA(StreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode), (stream, mode))
WF_AS_CUDA(StreamEndCapture, (hipStream_t stream, hipGraph_t *graph), (stream, graph))
WF_AS_CUDA(GraphInstantiateWithFlags, (hipGraphExec_t *made, hipGraph_t graph, unsigned long long flags),
           (made, graph, flags))
WF_AS_CUDA(GraphExecDestroy, (hipGraphExec_t executable), (executable))
WF_AS_CUDA(GraphLaunch, (hipGraphExec_t executable, hipStream_t stream), (executable, stream))
/* clang-format on */

/* CUDA's runtime does not accept a module's function in a node, so these two use the driver API. */
static inline CUDA_KERNEL_NODE_PARAMS wf_as_driver_launch(const hipKernelNodeParams *launch)
{
    return (CUDA_KERNEL_NODE_PARAMS){.func = launch->func,
                                     .gridDimX = launch->gridDim.x,
                                     .gridDimY = launch->gridDim.y,
                                     .gridDimZ = launch->gridDim.z,
                                     .blockDimX = launch->blockDim.x,
                                     .blockDimY = launch->blockDim.y,
                                     .blockDimZ = launch->blockDim.z,
                                     .sharedMemBytes = launch->sharedMemBytes,
                                     .kernelParams = launch->kernelParams};
}

static inline hipError_t hipGraphAddKernelNode(WF_NEW_NODE, const hipKernelNodeParams *launch)
{
    const CUDA_KERNEL_NODE_PARAMS same = wf_as_driver_launch(launch);
    return hipCUResultTohipError(cuGraphAddKernelNode(node, graph, after, count, &same));
}

static inline hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable,
                                                         hipGraphNode_t node,
                                                         const hipKernelNodeParams *launch)
{
    const CUDA_KERNEL_NODE_PARAMS same = wf_as_driver_launch(launch);
    return hipCUResultTohipError(cuGraphExecKernelNodeSetParams(executable, node, &same));
}

#endif
