#include "device/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>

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
    int version = 0;
    if (wf_vendor_resolve(library, calls, WF_COUNT(calls)) ||
        wf_cuda.cuDriverGetVersion(&version) || version / 1000 < MAJOR_VERSION)
        (void)snprintf(driver.problem, sizeof driver.problem,
                       "the NVIDIA driver is older than CUDA %d.%d, for which Weft was built",
                       MAJOR_VERSION, CUDA_VERSION % 1000 / 10);
}

static void load_compiler(void)
{
    static const wf_vendor_call calls[] = {WF_NVRTC_CALLS(CALL)};
    char name[32];
    (void)snprintf(name, sizeof name, "libnvrtc.so.%d%s", MAJOR_VERSION,
                   MAJOR_VERSION == 11 ? ".2" : "");
    const char *const missing =
        wf_vendor_resolve(wf_vendor_open(name, WF_CUDA_LIBDIR), calls, WF_COUNT(calls));
    if (missing)
        (void)snprintf(compiler.problem, sizeof compiler.problem, "no usable NVRTC: %s", missing);
}

bool wf_cuda_load_driver(void)
{
    return wf_vendor_load(&driver, load_driver);
}

bool wf_cuda_load_compiler(void)
{
    return wf_vendor_load(&compiler, load_compiler);
}
