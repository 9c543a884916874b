#include "device/cuda/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/assembler_bug.h"
#include "device/cuda/driver.h"

/* Warnings are off so that the log starts with the error. The host's compiler has shown them
 * already. */
#define STANDARD "--std=c++17"
#define HELPERS_ON_DEVICE "--device-as-default-execution-space"
#define NO_WARNINGS "--disable-warnings"
#define WIDE_INTEGERS "--device-int128"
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

static void set_error_from_log(nvrtcProgram program, nvrtcResult result)
{
    size_t size = 0;
    (void)wf_cuda.nvrtcGetProgramLogSize(program, &size);
    char *const log = size > 1 ? malloc(size) : NULL;
    const bool has_log = log && wf_cuda.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS;
    wf_vendor_set_error("%s", has_log ? log : wf_cuda.nvrtcGetErrorString(result));
    free(log);
}

int32_t wf_cuda_architecture_for(int32_t device)
{
    int count = 0;
    (void)wf_cuda.nvrtcGetNumSupportedArchs(&count);
    int *const known = calloc((size_t)count + 1, sizeof *known);
    if (!known || !count || wf_cuda.nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS) {
        free(known);
        return device; /* the compile will say if it is unknown */
    }
    int32_t best = 0;
    for (int k = 0; k < count && known[k] <= device; k++) /* the list is in ascending order */
        best = known[k];
    if (!best) {
        int major = 0;
        int minor = 0;
        (void)wf_cuda.nvrtcVersion(&major, &minor);
        wf_vendor_set_error(
            "NVRTC %d.%d cannot compile for sm_%d, only for sm_%d and later; build Weft "
            "with an older CUDA toolkit",
            major, minor, device, known[0]);
    }
    free(known);
    return best;
}

/* Writes NVRTC's option for the architecture, and returns whether the code will be PTX. A target
 * that is too old, or has a suffix like sm_90a, is passed on for NVRTC to accept or refuse. */
static bool choose_architecture(const char *target, char *option, size_t size)
{
    char *end = NULL;
    const long device = strtol(target + strcspn(target, "0123456789"), &end, 10);
    const int32_t known =
        *end || device > INT32_MAX ? 0 : wf_cuda_architecture_for((int32_t)device);
    const bool is_ptx = known && known != device;
    if (is_ptx)
        (void)snprintf(option, size, "--gpu-architecture=compute_%d", known);
    else
        (void)snprintf(option, size, "--gpu-architecture=%s", target);
    return is_ptx;
}

static nvrtcResult compile(const char *source, const char *architecture, bool optimises,
                           nvrtcProgram *program)
{
    const char *options[7] = {architecture, STANDARD, HELPERS_ON_DEVICE, NO_WARNINGS};
    int count = 4;
    /* NVRTC before 11.5 does not know the option. */
    if (strstr(source, "__int128"))
        options[count++] = WIDE_INTEGERS;
    if (wf_cuda_compiler_has_a_cache())
        options[count++] = "--no-cache";
    if (!optimises)
        options[count++] = UNOPTIMISED;
    const nvrtcResult result = wf_cuda.nvrtcCreateProgram(program, source, "weft", 0, NULL, NULL);
    return result == NVRTC_SUCCESS ? wf_cuda.nvrtcCompileProgram(*program, count, options) : result;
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

/* Produces machine code if NVRTC knows the device, since a driver older than NVRTC would refuse its
 * PTX. A device newer than NVRTC gets PTX: its driver is newer too, and assembles the PTX on
 * loading. */
wf_backend_result wf_cuda_compile(const char *source, const char *target, void **code, size_t *size)
{
    if (!wf_cuda_load_compiler())
        return WF_DEVICE_FAILED;
    nvrtcProgram program = NULL;
    *code = NULL;
    char architecture[64];
    const bool is_ptx = choose_architecture(target, architecture, sizeof architecture);
    nvrtcResult result = compile(source, architecture, true, &program);
    if (result == NVRTC_SUCCESS && !is_ptx && is_at_risk(program, target)) {
        (void)wf_cuda.nvrtcDestroyProgram(&program);
        result = compile(source, architecture, false, &program);
    }
    if (result == NVRTC_SUCCESS)
        result = (is_ptx ? wf_cuda.nvrtcGetPTXSize : wf_cuda.nvrtcGetCUBINSize)(program, size);
    if (result == NVRTC_SUCCESS) {
        *code = malloc(*size);
        result = *code ? (is_ptx ? wf_cuda.nvrtcGetPTX : wf_cuda.nvrtcGetCUBIN)(program, *code)
                       : NVRTC_ERROR_OUT_OF_MEMORY;
    }
    if (result != NVRTC_SUCCESS) {
        set_error_from_log(program, result);
        free(*code);
        *code = NULL;
    }
    (void)wf_cuda.nvrtcDestroyProgram(&program);
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return WF_DEVICE_FULL;
    return result == NVRTC_SUCCESS ? WF_DEVICE_OK : WF_DEVICE_FAILED;
}
