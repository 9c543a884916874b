#include "device/cuda/compile.h"

#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/driver.h"

/* Warnings are off so that the log starts with the error; the host's compiler gave them already. */
#define STANDARD "--std=c++17"
#define HELPERS_ON_DEVICE "--device-as-default-execution-space"
#define NO_WARNINGS "--disable-warnings"

const char *wf_cuda_compiler(void)
{
    static _Thread_local char identity[128];
    int major = 0;
    int minor = 0;
    if (wf_cuda_load_compiler())
        (void)wf_cuda.nvrtcVersion(&major, &minor);
    (void)snprintf(identity, sizeof identity, "NVRTC %d.%d " STANDARD " " HELPERS_ON_DEVICE, major,
                   minor);
    return identity;
}

static void say_log(nvrtcProgram program, nvrtcResult result)
{
    size_t size = 0;
    (void)wf_cuda.nvrtcGetProgramLogSize(program, &size);
    char *const log = size > 1 ? malloc(size) : NULL;
    const bool has_log = log && wf_cuda.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS;
    wf_cuda_say("%s", has_log ? log : wf_cuda.nvrtcGetErrorString(result));
    free(log);
}

/* Machine code rather than PTX, which a driver older than NVRTC would refuse. */
wf_card_result wf_cuda_compile(const char *source, const char *target, void **code, size_t *size)
{
    if (!wf_cuda_load_compiler())
        return WF_CARD_FAILED;
    char architecture[64];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
    const char *const options[] = {architecture, STANDARD, HELPERS_ON_DEVICE, NO_WARNINGS};

    nvrtcProgram program = NULL;
    *code = NULL;
    nvrtcResult result = wf_cuda.nvrtcCreateProgram(&program, source, "weft", 0, NULL, NULL);
    if (result == NVRTC_SUCCESS)
        result = wf_cuda.nvrtcCompileProgram(program, WF_COUNT(options), options);
    if (result == NVRTC_SUCCESS)
        result = wf_cuda.nvrtcGetCUBINSize(program, size);
    if (result == NVRTC_SUCCESS) {
        *code = malloc(*size);
        result = *code ? wf_cuda.nvrtcGetCUBIN(program, *code) : NVRTC_ERROR_OUT_OF_MEMORY;
    }
    if (result != NVRTC_SUCCESS) {
        say_log(program, result);
        free(*code);
        *code = NULL;
    }
    (void)wf_cuda.nvrtcDestroyProgram(&program);
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return WF_CARD_FULL;
    return result == NVRTC_SUCCESS ? WF_CARD_OK : WF_CARD_FAILED;
}
