#include "device/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAJOR_VERSION = CUDA_VERSION / 1000 };

struct wf_cuda_calls wf_cuda;

static _Thread_local char message[4096];
static char driver_problem[512], compiler_problem[512];

typedef struct {
    const char *name;
    void *slot;
} call;

/* The extra step lets the header's macros give the versioned names, such as cuMemAlloc_v2. */
#define SPELLING(name) #name
#define CALL(name) {SPELLING(name), (void *)&wf_cuda.name},

const char *wf_cuda_error(void)
{
    return message;
}

void wf_cuda_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

/* Returns the first name that is missing, or NULL. */
static const char *resolve(void *library, const call *calls, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        void *const address = dlsym(library, calls[k].name);
        if (!address)
            return calls[k].name;
        memcpy(calls[k].slot, &address, sizeof address);
    }
    return NULL;
}

static void load_driver(void)
{
    static const call calls[] = {WF_DRIVER_CALLS(CALL) WF_GRAPH_CALLS(CALL)};
    void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        (void)snprintf(driver_problem, sizeof driver_problem, "no NVIDIA driver: %s", dlerror());
        return;
    }
    int version = 0;
    if (resolve(library, calls, WF_COUNT(calls)) || wf_cuda.cuDriverGetVersion(&version) ||
        version / 1000 < MAJOR_VERSION)
        (void)snprintf(driver_problem, sizeof driver_problem,
                       "the NVIDIA driver is older than CUDA %d.%d, for which Weft was built",
                       MAJOR_VERSION, CUDA_VERSION % 1000 / 10);
}

static void load_compiler(void)
{
    static const call calls[] = {WF_NVRTC_CALLS(CALL)};
    char name[32];
    char path[sizeof WF_CUDA_LIBDIR + sizeof name];
    (void)snprintf(name, sizeof name, "libnvrtc.so.%d%s", MAJOR_VERSION,
                   MAJOR_VERSION == 11 ? ".2" : "");
    (void)snprintf(path, sizeof path, "%s/%s", WF_CUDA_LIBDIR, name);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *const missing = library ? resolve(library, calls, WF_COUNT(calls)) : dlerror();
    if (missing)
        (void)snprintf(compiler_problem, sizeof compiler_problem, "no usable NVRTC: %s", missing);
}

static bool load_once(pthread_once_t *once, void (*load)(void), const char *problem)
{
    (void)pthread_once(once, load);
    if (*problem)
        wf_cuda_say("%s", problem);
    return !*problem;
}

bool wf_cuda_load_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return load_once(&once, load_driver, driver_problem);
}

bool wf_cuda_load_compiler(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return load_once(&once, load_compiler, compiler_problem);
}
