/* HIP's runtime and hiprtc, and what differs between HIP's platforms. Depending on the platform,
 * the build takes these functions from amd.c or from nvidia.c. */
#ifndef WF_DEVICE_HIP_RUNTIME_H
#define WF_DEVICE_HIP_RUNTIME_H

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>

#include "device/gpu/vendor.h"

#if defined(__HIP_PLATFORM_NVIDIA__) && HIP_VERSION_MAJOR < 6
#include "device/hip/nvidia.h"
#endif

/* clang-format off */
#define WF_HIP_CALLS(X)                                                                            \
    X(hipInit) X(hipGetErrorString) X(hipGetLastError) X(hipGetDeviceCount) X(hipGetDevice)        \
    X(hipSetDevice) X(hipGetDeviceProperties) X(hipMalloc) X(hipFree) X(hipMemGetInfo)             \
    X(hipPointerGetAttributes) X(hipDrvPointerGetAttributes) X(hipDeviceCanAccessPeer)             \
    X(hipDeviceEnablePeerAccess) X(hipHostRegister) X(hipHostUnregister) X(hipHostMalloc)          \
    X(hipHostFree)                                                                                 \
    X(hipDeviceGetStreamPriorityRange) X(hipStreamCreateWithPriority) X(hipStreamDestroy)          \
    X(hipStreamQuery) X(hipStreamSynchronize) X(hipStreamWaitEvent) X(hipEventCreateWithFlags)     \
    X(hipEventDestroy) X(hipEventRecord) X(hipEventQuery) X(hipEventSynchronize)                   \
    X(hipEventElapsedTime) X(hipMemcpyAsync) X(hipMemcpy2DAsync) X(hipMemcpy3DAsync)               \
    X(hipMemsetAsync) X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction)              \
    X(hipModuleLaunchKernel) X(hipMemGetAddressRange) X(hipRuntimeGetVersion)                      \
    X(hipGraphCreate) X(hipGraphDestroy) X(hipGraphAddKernelNode) X(hipGraphAddChildGraphNode)     \
    X(hipGraphAddEmptyNode) X(hipGraphGetNodes) X(hipGraphNodeGetType) X(hipStreamBeginCapture)    \
    X(hipStreamEndCapture) X(hipGraphInstantiateWithFlags) X(hipGraphExecDestroy)                  \
    X(hipGraphExecKernelNodeSetParams) X(hipGraphLaunch) X(hipDeviceGetUuid) X(hipDeviceGetPCIBusId) \
    X(hipGraphAddMemsetNode) X(hipGraphAddMemcpyNode1D) X(hipStreamIsCapturing)                    \
    X(hipThreadExchangeStreamCaptureMode)

#define WF_HIPRTC_CALLS(X)                                                                         \
    X(hiprtcGetErrorString) X(hiprtcCreateProgram) X(hiprtcDestroyProgram) X(hiprtcCompileProgram) \
    X(hiprtcGetProgramLogSize) X(hiprtcGetProgramLog) X(hiprtcGetCodeSize) X(hiprtcGetCode)
/* clang-format on */

/* The libraries' functions. wf_hip_load_runtime and wf_hip_load_compiler each fill in their part
 * once, after which any thread may call them, and none is NULL. */
extern struct wf_hip_calls {
    WF_HIP_CALLS(WF_CALL_MEMBER)
    WF_HIPRTC_CALLS(WF_CALL_MEMBER)
} wf_hip;

/* On failure these three leave the reason in wf_vendor_error. The last needs the compiler
 * loaded. */
bool wf_hip_load_runtime(void);
bool wf_hip_load_compiler(void);
bool wf_hip_knows_target(const char *target);

/* Text to append to the runtime's message when it finds no device. It may be empty. */
const char *wf_hip_advice(void);

/* The compiler's name and version. The compiler must be loaded. */
const char *wf_hip_compiler_version(void);

/* The options and text that select C++17, turn off warnings, accept all that Weft generates, and
 * put all functions and variables on the device. Warnings would come before the error in the log,
 * and the host's compiler has shown them already. */
extern const struct wf_hip_dialect {
    const char *options[4];
    const char *before, *after; /* text to put around the source */
} wf_hip_dialect;

void wf_hip_name_target(const hipDeviceProp_t *properties, char *target, size_t size);
size_t wf_hip_code_size(const void *code);
hipError_t wf_hip_load_code(const void *code, hipModule_t *module);
void wf_hip_allow_shared_memory(hipFunction_t function);
bool wf_hip_has_sound_graphs(void);

#endif
