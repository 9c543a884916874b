#include "device/cuda/driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(name) {WF_SPELLING(name), (void *)&wf_cuda.name},

enum { MAJOR_VERSION = CUDA_VERSION / 1000 };

struct wf_cuda_calls wf_cuda;

static wf_vendor_loading driver = {.once = PTHREAD_ONCE_INIT};
static wf_vendor_loading compiler = {.once = PTHREAD_ONCE_INIT};

static void load_driver(void)
{
    static const wf_vendor_call calls[] = {WF_DRIVER_CALLS(CALL) WF_GRAPH_CALLS(CALL)};
    void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        (void)snprintf(driver.problem, sizeof driver.problem, "no NVIDIA driver: %s", dlerror());
        return;
    }
#if WF_CUDA_HAS_GRAPHS
    static const wf_vendor_call optional[] = {WF_OPTIONAL_CALLS(CALL)};
    for (size_t k = 0; k < WF_COUNT(optional); k++)
        (void)wf_vendor_resolve(library, &optional[k], 1);
#endif
    int version = 0;
    const char *const missing = wf_vendor_resolve(library, calls, WF_COUNT(calls));
    if (wf_cuda.cuDriverGetVersion)
        (void)wf_cuda.cuDriverGetVersion(&version);
    if (version / 1000 < MAJOR_VERSION)
        (void)snprintf(driver.problem, sizeof driver.problem,
                       "the NVIDIA driver is for CUDA %d.%d, and this Weft needs %d.0 or later",
                       version / 1000, version % 1000 / 10, MAJOR_VERSION);
    else if (missing)
        (void)snprintf(driver.problem, sizeof driver.problem,
                       "the NVIDIA driver lacks %s, which Weft needs when built with CUDA %d.%d",
                       missing, MAJOR_VERSION, CUDA_VERSION % 1000 / 10);
}

/* At the first compile, NVRTC opens libnvrtc-builtins by its bare name, which fails for a toolkit
 * outside the loader's path. But the loader also matches that name against libraries that are
 * loaded already, so this loads it first. */
static bool load_builtins(void *nvrtc)
{
    int major = 0;
    int minor = 0;
    Dl_info about;
    if (wf_cuda.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
        !dladdr(dlsym(nvrtc, "nvrtcVersion"), &about))
        return false;
    char name[64];
    char folder[PATH_MAX];
    (void)snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (!realpath(about.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return wf_vendor_open(name, folder) || wf_vendor_open(name, WF_CUDA_LIBDIR);
}

/* Some builds of NVRTC contain their built-in code, so only a compile shows whether it is
 * missing. */
static void check_compiler_without_builtins(void)
{
    const char *const options[] = {"--no-cache"};
    nvrtcProgram program = NULL;
    if (wf_cuda.nvrtcCreateProgram(&program, "", "weft", 0, NULL, NULL) != NVRTC_SUCCESS)
        return;
    if (wf_cuda.nvrtcCompileProgram(program, wf_cuda_compiler_has_a_cache(), options) ==
        NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
        (void)snprintf(compiler.problem, sizeof compiler.problem,
                       "no usable NVRTC: its libnvrtc-builtins is neither beside it nor on the "
                       "loader's path");
    (void)wf_cuda.nvrtcDestroyProgram(&program);
}

static void load_compiler(void)
{
    static const wf_vendor_call calls[] = {WF_NVRTC_CALLS(CALL)};
    char name[32];
    (void)snprintf(name, sizeof name, "libnvrtc.so.%d%s", MAJOR_VERSION,
                   MAJOR_VERSION == 11 ? ".2" : "");
    void *const library = wf_vendor_open(name, WF_CUDA_LIBDIR);
    const char *const missing = wf_vendor_resolve(library, calls, WF_COUNT(calls));
    if (missing)
        (void)snprintf(compiler.problem, sizeof compiler.problem, "no usable NVRTC: %s", missing);
    else if (!load_builtins(library))
        check_compiler_without_builtins();
}

bool wf_cuda_load_driver(void)
{
    return wf_vendor_load(&driver, load_driver);
}

bool wf_cuda_load_compiler(void)
{
    return wf_vendor_load(&compiler, load_compiler);
}

bool wf_cuda_compiler_has_a_cache(void)
{
    int major = 0;
    int minor = 0;
    (void)wf_cuda.nvrtcVersion(&major, &minor);
    return major > 12 || (major == 12 && minor >= 9);
}

/* cuInit and cuDeviceGetCount come early in the list and every driver has them, so they are found
 * even if loading fails later. */
wf_backend_presence wf_cuda_presence(void)
{
    (void)wf_cuda_load_driver();
    if (!wf_cuda.cuInit || !wf_cuda.cuDeviceGetCount)
        return WF_GPUS_UNKNOWN;
    int devices = 0;
    CUresult result = wf_cuda.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = wf_cuda.cuDeviceGetCount(&devices);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return WF_GPUS_UNKNOWN;
    return result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && !devices) ? WF_GPUS_ABSENT
                                                                                  : WF_GPUS_PRESENT;
}

static _Thread_local struct {
    int32_t depth;
    CUstreamCaptureMode own_mode;
} relaxation;

void wf_cuda_relax_capture_mode(void)
{
    if (relaxation.depth++)
        return;
    relaxation.own_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)wf_cuda.cuThreadExchangeStreamCaptureMode(&relaxation.own_mode);
}

void wf_cuda_restore_capture_mode(void)
{
    if (!--relaxation.depth && relaxation.own_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        (void)wf_cuda.cuThreadExchangeStreamCaptureMode(&relaxation.own_mode);
}
