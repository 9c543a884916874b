/* Compiling with hiprtc, loading the code, and launching it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/hip/device.h"

/* Unlike CUDA, HIP does not promise to copy the image, so a copy is kept for as long as the
 * module. */
typedef struct {
    hipModule_t module;
    max_align_t image[];
} loaded_code;

const char *wf_hip_compiler(void)
{
    static _Thread_local char identity[512];
    const char *const *const options = wf_hip_dialect.options;
    (void)snprintf(identity, sizeof identity, "hiprtc %s %s %s %s %s",
                   wf_hip_load_compiler() ? wf_hip_compiler_version() : "missing", options[0],
                   options[1], options[2], options[3]);
    return identity;
}

/* Only some releases count the terminating zero in the size of a log. */
static void set_error_from_log(hiprtcProgram program, hiprtcResult result)
{
    size_t size = 0;
    if (program)
        (void)wf_hip.hiprtcGetProgramLogSize(program, &size);
    char *const log = size > 1 ? calloc(size + 1, 1) : NULL;
    const bool has_log = log && wf_hip.hiprtcGetProgramLog(program, log) == HIPRTC_SUCCESS;
    wf_vendor_set_error("%s", has_log ? log : wf_hip.hiprtcGetErrorString(result));
    free(log);
}

static hiprtcResult compile(const char *source, const char *target, void **code, size_t *size)
{
    char architecture[64];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
    const char *options[1 + WF_COUNT(wf_hip_dialect.options)] = {architecture};
    memcpy(options + 1, wf_hip_dialect.options, sizeof wf_hip_dialect.options);
    char *text = NULL;
    hiprtcProgram program = NULL;
    hiprtcResult result = HIPRTC_ERROR_OUT_OF_MEMORY;
    if (asprintf(&text, "%s%s%s", wf_hip_dialect.before, source, wf_hip_dialect.after) >= 0) {
        result = wf_hip.hiprtcCreateProgram(&program, text, "weft", 0, NULL, NULL);
        free(text);
    }
    if (result == HIPRTC_SUCCESS)
        result = wf_hip.hiprtcCompileProgram(program, (int)WF_COUNT(options), options);
    if (result == HIPRTC_SUCCESS)
        result = wf_hip.hiprtcGetCodeSize(program, size);
    if (result == HIPRTC_SUCCESS) {
        *code = malloc(*size);
        result = *code ? wf_hip.hiprtcGetCode(program, *code) : HIPRTC_ERROR_OUT_OF_MEMORY;
    }
    if (result != HIPRTC_SUCCESS)
        set_error_from_log(program, result);
    if (program)
        (void)wf_hip.hiprtcDestroyProgram(&program);
    return result;
}

/* Only one compile runs at a time: the compiler is LLVM inside this process, and its options are
 * global. */
wf_backend_result wf_hip_compile(const char *source, const char *target, void **code, size_t *size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *code = NULL;
    if (!wf_hip_load_compiler() || !wf_hip_knows_target(target))
        return WF_DEVICE_FAILED;
    (void)pthread_mutex_lock(&lock);
    const hiprtcResult result = compile(source, target, code, size);
    (void)pthread_mutex_unlock(&lock);
    if (result == HIPRTC_SUCCESS)
        return WF_DEVICE_OK;
    free(*code);
    *code = NULL;
    return result == HIPRTC_ERROR_OUT_OF_MEMORY ? WF_DEVICE_FULL : WF_DEVICE_FAILED;
}

wf_backend_result wf_hip_module_load(wf_backend_device *device, const void *code, void **module)
{
    const size_t size = wf_hip_code_size(code);
    loaded_code *const loaded = malloc(sizeof *loaded + size);
    if (!loaded)
        return wf_vendor_no_memory();
    const wf_backend_result result =
        wf_hip_check(device, wf_hip_load_code(memcpy(loaded->image, code, size), &loaded->module));
    if (result == WF_DEVICE_OK)
        *module = loaded;
    else
        free(loaded);
    return result;
}

void wf_hip_module_unload(wf_backend_device *device, void *module)
{
    (void)device;
    (void)wf_hip_succeeds(wf_hip.hipModuleUnload(((loaded_code *)module)->module));
    free(module);
}

wf_backend_result wf_hip_function(wf_backend_device *device, void *module, const char *name,
                                  void **found)
{
    hipFunction_t entry = NULL;
    const hipError_t error =
        wf_hip.hipModuleGetFunction(&entry, ((loaded_code *)module)->module, name);
    *found = entry;
    return wf_hip_check(device, error);
}

/* The header of ROCm 5.2 says that kernelParams is not implemented. But the library accepts it:
 * every <<<...>>> launch passes its arguments that way. */
wf_backend_result wf_hip_launch(wf_backend_device *device, wf_backend_stream *stream, void *entry,
                                const wf_backend_launch *how)
{
    if (how->shared_bytes)
        wf_hip_allow_shared_memory(entry);
    return wf_hip_check(device, wf_hip.hipModuleLaunchKernel(entry, how->grid[0], how->grid[1], 1,
                                                             how->block[0], how->block[1], 1,
                                                             how->shared_bytes, (hipStream_t)stream,
                                                             how->parameters, NULL));
}
