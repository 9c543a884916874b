/* The CUDA driver and NVRTC. They are loaded at run time, so that a missing library gives a message
 * instead of stopping the program. */
#ifndef WF_DEVICE_CUDA_DRIVER_H
#define WF_DEVICE_CUDA_DRIVER_H

#include <cuda.h>
#include <nvrtc.h>

#include "device/gpu/vendor.h"

/* The newer form of this call distinguishes the instances of a partitioned device (MIG). */
#if CUDA_VERSION >= 11040 && !defined(cuDeviceGetUuid)
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#endif

/* clang-format off */
#define WF_DRIVER_CALLS(X)                                                                         \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet)         \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)     \
    X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree) X(cuDeviceGetUuid)            \
    X(cuMemGetInfo) X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess) X(cuMemHostRegister)         \
    X(cuMemHostUnregister) X(cuPointerGetAttributes) X(cuCtxGetStreamPriorityRange)                \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamSynchronize)                   \
    X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery)       \
    X(cuEventSynchronize) X(cuEventElapsedTime) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)          \
    X(cuMemcpyDtoDAsync) X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuModuleLoadData)                 \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernel)               \
    X(cuModuleLoadDataEx) X(cuThreadExchangeStreamCaptureMode) X(cuStreamIsCapturing)         \
    X(cuMemHostAlloc) X(cuMemFreeHost)

/* Capture into an existing graph, and edges with data, came with CUDA 12.3. A driver for 12.0 to
 * 12.2 also works with a later toolkit, so the optional calls are NULL if the driver lacks them. */
#define WF_CUDA_HAS_GRAPHS (CUDA_VERSION >= 12030)
#if WF_CUDA_HAS_GRAPHS
#define WF_GRAPH_CALLS(X)                                                                          \
    X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddEmptyNode)              \
    X(cuGraphAddMemsetNode) X(cuGraphAddMemcpyNode) X(cuGraphGetNodes) X(cuGraphNodeGetType)       \
    X(cuGraphMemcpyNodeGetParams) X(cuGraphInstantiateWithFlags) X(cuGraphExecDestroy)             \
    X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch) X(cuStreamEndCapture) X(cuLaunchKernelEx)
#define WF_OPTIONAL_CALLS(X)                                                                       \
    X(cuGraphAddDependencies_v2) X(cuStreamBeginCaptureToGraph) X(cuStreamGetCaptureInfo_v3)
#else
#define WF_GRAPH_CALLS(X)
#define WF_OPTIONAL_CALLS(X)
#endif

#define WF_NVRTC_CALLS(X)                                                                          \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)            \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize)    \
    X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetNumSupportedArchs)                \
    X(nvrtcGetSupportedArchs)
/* clang-format on */

/* The libraries' functions. wf_cuda_load_driver and wf_cuda_load_compiler each fill in their part
 * once, after which any thread may call them. Only WF_OPTIONAL_CALLS may then be NULL. */
extern struct wf_cuda_calls {
    WF_DRIVER_CALLS(WF_CALL_MEMBER)
    WF_GRAPH_CALLS(WF_CALL_MEMBER)
    WF_OPTIONAL_CALLS(WF_CALL_MEMBER)
    WF_NVRTC_CALLS(WF_CALL_MEMBER)
} wf_cuda;

/* On failure these leave the reason in wf_vendor_error. */
bool wf_cuda_load_driver(void);
bool wf_cuda_load_compiler(void);

/* From 12.9 on, NVRTC has its own cache, for which it calls cuInit. After that a forked child
 * cannot use CUDA, so every compile turns the cache off. NVRTC must be loaded. */
bool wf_cuda_compiler_has_a_cache(void);

/* This works even with a driver that is too old for wf_cuda_load_driver. */
wf_backend_presence wf_cuda_presence(void);

/* While the program captures a graph in the default mode, the driver refuses many calls on all
 * threads, and each refusal breaks the capture. Between these two calls, the calling thread is
 * exempt. The pairs may nest, and the outermost restores the thread's own mode. */
void wf_cuda_relax_capture_mode(void);
void wf_cuda_restore_capture_mode(void);

#endif
