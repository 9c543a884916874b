#include "trace/profiler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "util/basics.h"

/* A profiler is detected by the environment variables with which it injects itself into a
 * process. */
typedef struct {
    const char *variables[3], *libraries[4];
    const char *push, *pop;
} vendor;

static const vendor vendors[] = {
    {{"NVTX_INJECTION64_PATH"},
     {"libnvtx3interop.so.1", WF_CUDA_LIBDIR "/libnvtx3interop.so.1", "libnvToolsExt.so.1",
      WF_CUDA_LIBDIR "/libnvToolsExt.so.1"},
     "nvtxRangePushA",
     "nvtxRangePop"},
    {{"ROCP_TOOL_LIBRARIES"},
     {"librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"},
     "roctxRangePushA",
     "roctxRangePop"},
    {{"ROCP_TOOL_LIB", "ROCTRACER_DOMAIN", "ROCPROFILER_DOMAIN"},
     {"libroctx64.so.4", "libroctx64.so.1"},
     "roctxRangePushA",
     "roctxRangePop"},
};

static int (*push)(const char *name);
static int (*pop)(void);

static bool has_entered(const vendor *which)
{
    for (size_t k = 0; k < WF_COUNT(which->variables) && which->variables[k]; k++) {
        const char *const value = secure_getenv(which->variables[k]);
        if (value && *value)
            return true;
    }
    return false;
}

/* The library stays loaded, since the profiler keeps pointers into it. */
static bool load(const vendor *which)
{
    for (size_t k = 0; k < WF_COUNT(which->libraries) && which->libraries[k]; k++) {
        void *const library = dlopen(which->libraries[k], RTLD_NOW | RTLD_LOCAL);
        void *const pushes = library ? dlsym(library, which->push) : NULL;
        void *const pops = library ? dlsym(library, which->pop) : NULL;
        if (pushes && pops) {
            memcpy(&push, &pushes, sizeof push);
            memcpy(&pop, &pops, sizeof pop);
            return true;
        }
        if (library)
            (void)dlclose(library);
    }
    return false;
}

static void find(void)
{
    for (size_t k = 0; k < WF_COUNT(vendors); k++)
        if (has_entered(&vendors[k]) && load(&vendors[k]))
            return;
}

bool wf_profiler_is_attached(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, find);
    return push != NULL;
}

void wf_profiler_push(const char *name)
{
    if (wf_profiler_is_attached())
        (void)push(name);
}

void wf_profiler_pop(void)
{
    if (wf_profiler_is_attached())
        (void)pop();
}
