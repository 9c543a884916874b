/* HIP on CUDA, which lets the module be tested on an NVIDIA device. There HIP's calls are inline
 * functions of its headers, so the module links CUDA's libraries. */
#include <stdio.h>
#include <string.h>
#include <weft/detail/launch.h>

#include "device/cuda/assembler_bug.h"
#include "device/hip/runtime.h"

#define CALL(name) .name = name,

struct wf_hip_calls wf_hip = {WF_HIP_CALLS(CALL) WF_HIPRTC_CALLS(CALL)};

const struct wf_hip_dialect wf_hip_dialect = {
    {"--std=c++17", "--device-as-default-execution-space", "--disable-warnings", "--device-int128"},
    "",
    ""};

bool wf_hip_load_runtime(void)
{
    return true;
}

bool wf_hip_load_compiler(void)
{
    return true;
}

bool wf_hip_knows_target(const char *target)
{
    const bool is_ptx = strncmp(target, "compute_", strlen("compute_")) == 0;
    if (!is_ptx)
        wf_vendor_set_error("the HIP module was built for NVIDIA's platform, which has no %s",
                            target);
    return is_ptx;
}

const char *wf_hip_advice(void)
{
    return "; the module was built for NVIDIA's platform";
}

const char *wf_hip_compiler_version(void)
{
    static _Thread_local char version[32];
    int major = 0;
    int minor = 0;
    (void)hiprtcVersion(&major, &minor);
    (void)snprintf(version, sizeof version, "NVRTC %d.%d", major, minor);
    return version;
}

/* hiprtc gives PTX here, which the driver assembles. */
void wf_hip_name_target(const hipDeviceProp_t *properties, char *target, size_t size)
{
    (void)snprintf(target, size, "compute_%d%d", properties->major, properties->minor);
}

size_t wf_hip_code_size(const void *code)
{
    return strlen(code) + 1;
}

hipError_t wf_hip_load_code(const void *code, hipModule_t *module)
{
    const char *const target = strstr(code, ".target");
    if (!target || !wf_cuda_may_lose_a_negation(code, target))
        return wf_hip.hipModuleLoadData(module, code);
    hipJitOption level = hipJitOptionOptimizationLevel;
    void *none = NULL;
    return hipModuleLoadDataEx(module, code, 1, &level, &none);
}

/* hipFuncSetAttribute does not accept a module's function. */
void wf_hip_allow_shared_memory(hipFunction_t function)
{
    (void)cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             WEFT_MAX_SCRATCH);
}

bool wf_hip_has_sound_graphs(void)
{
    return true;
}
