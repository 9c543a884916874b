/* The CUDA driver and NVRTC, loaded at run time so that their absence is a message. */
#ifndef WF_DEVICE_CUDA_DRIVER_H
#define WF_DEVICE_CUDA_DRIVER_H

#include <cuda.h>
#include <nvrtc.h>

#include "device/gpu/vendor.h"

/* clang-format off */
#define WF_DRIVER_CALLS(X)                                                                         \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet)         \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)     \
    X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree)                               \
    X(cuMemGetInfo) X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess) X(cuMemHostRegister)         \
    X(cuMemHostUnregister) X(cuPointerGetAttributes) X(cuCtxGetStreamPriorityRange)                \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamSynchronize)                   \
    X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery)       \
    X(cuEventSynchronize) X(cuEventElapsedTime) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)          \
    X(cuMemcpyDtoDAsync) X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuModuleLoadData)                 \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernel)

/* Capture into a graph, and edges with data, came with CUDA 12.3. */
#define WF_CUDA_HAS_GRAPHS (CUDA_VERSION >= 12030)
#if WF_CUDA_HAS_GRAPHS
#define WF_GRAPH_CALLS(X)                                                                          \
    X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddEmptyNode)              \
    X(cuGraphAddDependencies_v2) X(cuGraphGetNodes) X(cuGraphNodeGetType)                          \
    X(cuGraphMemcpyNodeGetParams) X(cuGraphInstantiateWithFlags) X(cuGraphExecDestroy)             \
    X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch) X(cuStreamBeginCaptureToGraph)              \
    X(cuStreamGetCaptureInfo_v3) X(cuStreamEndCapture) X(cuLaunchKernelEx)
#else
#define WF_GRAPH_CALLS(X)
#endif

#define WF_NVRTC_CALLS(X)                                                                          \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)            \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize)    \
    X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */

extern struct wf_cuda_calls {
    WF_DRIVER_CALLS(WF_CALL_MEMBER)
    WF_GRAPH_CALLS(WF_CALL_MEMBER)
    WF_NVRTC_CALLS(WF_CALL_MEMBER)
} wf_cuda;

/* On failure they leave the reason in wf_vendor_error. */
bool wf_cuda_load_driver(void);
bool wf_cuda_load_compiler(void);

#endif
