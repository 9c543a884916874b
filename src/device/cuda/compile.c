#include "device/cuda/compile.h"

#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/driver.h"
#include "device/cuda/hazards.h"

/* Warnings are off so that the log starts with the error; the host's compiler gave them already. */
#define STANDARD "--std=c++17"
#define HELPERS_ON_DEVICE "--device-as-default-execution-space"
#define NO_WARNINGS "--disable-warnings"
#define UNOPTIMISED "--ptxas-options=-O0"

const char *wf_cuda_compiler(void)
{
    static _Thread_local char identity[128];
    int major = 0;
    int minor = 0;
    if (wf_cuda_load_compiler())
        (void)wf_cuda.nvrtcVersion(&major, &minor);
    (void)snprintf(identity, sizeof identity,
                   "NVRTC %d.%d " STANDARD " " HELPERS_ON_DEVICE ", or " UNOPTIMISED, major, minor);
    return identity;
}

static void say_log(nvrtcProgram program, nvrtcResult result)
{
    size_t size = 0;
    (void)wf_cuda.nvrtcGetProgramLogSize(program, &size);
    char *const log = size > 1 ? malloc(size) : NULL;
    const bool has_log = log && wf_cuda.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS;
    wf_vendor_say("%s", has_log ? log : wf_cuda.nvrtcGetErrorString(result));
    free(log);
}

static nvrtcResult compile(const char *source, const char *target, bool optimises,
                           nvrtcProgram *program)
{
    char architecture[64];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
    const char *const options[] = {architecture, STANDARD, HELPERS_ON_DEVICE, NO_WARNINGS,
                                   UNOPTIMISED};
    const nvrtcResult result = wf_cuda.nvrtcCreateProgram(program, source, "weft", 0, NULL, NULL);
    return result == NVRTC_SUCCESS
               ? wf_cuda.nvrtcCompileProgram(*program, (int)WF_COUNT(options) - optimises, options)
               : result;
}

static bool is_at_risk(nvrtcProgram program, const char *target)
{
    size_t size = 0;
    char *const ptx =
        wf_cuda.nvrtcGetPTXSize(program, &size) == NVRTC_SUCCESS ? malloc(size) : NULL;
    const bool at_risk = !ptx || wf_cuda.nvrtcGetPTX(program, ptx) != NVRTC_SUCCESS ||
                         wf_cuda_may_lose_a_negation(ptx, target);
    free(ptx);
    return at_risk;
}

/* Machine code rather than PTX, which a driver older than NVRTC would refuse. */
wf_card_result wf_cuda_compile(const char *source, const char *target, void **code, size_t *size)
{
    if (!wf_cuda_load_compiler())
        return WF_CARD_FAILED;
    nvrtcProgram program = NULL;
    *code = NULL;
    nvrtcResult result = compile(source, target, true, &program);
    if (result == NVRTC_SUCCESS && is_at_risk(program, target)) {
        (void)wf_cuda.nvrtcDestroyProgram(&program);
        result = compile(source, target, false, &program);
    }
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
