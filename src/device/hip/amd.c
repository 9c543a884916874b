/* HIP on ROCm. Its structs differ between major versions, so only the major version of the build's
 * headers is loaded. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/hip/runtime.h"

#define VERSIONED(name, major) name ".so." WF_SPELLING(major)
#define RUNTIME VERSIONED("libamdhip64", HIP_VERSION_MAJOR)
#define COMPILER VERSIONED("libhiprtc", HIP_VERSION_MAJOR)
#define CALL(name) {WF_SPELLING(name), (void *)&wf_hip.name},

struct wf_hip_calls wf_hip;

const struct wf_hip_dialect wf_hip_dialect = {
    {"-std=c++17", "-O3", "-w", "-fbracket-depth=8192"},
    "#pragma clang force_cuda_host_device begin\n"
    "#pragma clang attribute push(__attribute__((device)), apply_to = variable(is_global))\n"
    "#line 1 \"weft\"\n",
    "\n#pragma clang attribute pop\n"};

static wf_vendor_loading runtime = {.once = PTHREAD_ONCE_INIT};
static wf_vendor_loading compiler = {.once = PTHREAD_ONCE_INIT};
static char compiler_version[NAME_MAX + 1];

/* Functions of the code object manager (comgr), the library that holds hiprtc's compiler. They
 * return 0 for success. */
static int (*count_targets)(size_t *count);
static int (*name_target)(size_t index, const char **name);

static void load_runtime(void)
{
    static const wf_vendor_call calls[] = {WF_HIP_CALLS(CALL)};
    const char *const missing =
        wf_vendor_resolve(wf_vendor_open(RUNTIME, WF_HIP_LIBDIR), calls, WF_COUNT(calls));
    if (missing)
        (void)snprintf(runtime.problem, sizeof runtime.problem,
                       "no runtime of ROCm %d, for which Weft was built: %s", HIP_VERSION_MAJOR,
                       missing);
}

/* hiprtcVersion returns 9.0 in every release. The real version is in the library's file name. */
static void read_version(void *library)
{
    Dl_info about;
    char *const path = dladdr(dlsym(library, "hiprtcCompileProgram"), &about)
                           ? realpath(about.dli_fname, NULL)
                           : NULL;
    (void)snprintf(compiler_version, sizeof compiler_version, "%s",
                   path ? strrchr(path, '/') + 1 : COMPILER);
    free(path);
}

/* hiprtc loads its own version of the code object manager when the first program is created. */
static void find_the_list_of_targets(void)
{
    static const char *const managers[] = {"libamd_comgr.so.3", "libamd_comgr.so.2"};
    static const wf_vendor_call calls[] = {{"amd_comgr_get_isa_count", (void *)&count_targets},
                                           {"amd_comgr_get_isa_name", (void *)&name_target}};
    hiprtcProgram program = NULL;
    if (wf_hip.hiprtcCreateProgram(&program, "\n", "weft", 0, NULL, NULL) == HIPRTC_SUCCESS)
        (void)wf_hip.hiprtcDestroyProgram(&program);
    for (size_t k = 0; k < WF_COUNT(managers) && !name_target; k++)
        (void)wf_vendor_resolve(dlopen(managers[k], RTLD_NOW | RTLD_NOLOAD), calls,
                                WF_COUNT(calls));
}

/* Early releases of ROCm 5 have hiprtc inside the runtime. */
static void load_compiler(void)
{
    static const wf_vendor_call calls[] = {WF_HIPRTC_CALLS(CALL)};
    void *library = wf_vendor_open(COMPILER, WF_HIP_LIBDIR);
    if (!library && HIP_VERSION_MAJOR == 5)
        library = wf_vendor_open(RUNTIME, WF_HIP_LIBDIR);
    const char *const missing = wf_vendor_resolve(library, calls, WF_COUNT(calls));
    if (missing) {
        (void)snprintf(compiler.problem, sizeof compiler.problem, "no usable hiprtc: %s", missing);
        return;
    }
    read_version(library);
    find_the_list_of_targets();
}

bool wf_hip_load_runtime(void)
{
    return wf_vendor_load(&runtime, load_runtime);
}

bool wf_hip_load_compiler(void)
{
    return wf_vendor_load(&compiler, load_compiler);
}

/* Before ROCm 7, compiling for a target that hiprtc does not know crashes the process. */
bool wf_hip_knows_target(const char *target)
{
    size_t count = 0;
    if (!name_target || count_targets(&count) != 0)
        return true;
    char known[1024] = "";
    for (size_t k = 0; k < count; k++) {
        const char *triple = NULL;
        const char *const name = name_target(k, &triple) == 0 ? strstr(triple, "gfx") : NULL;
        if (name && strcmp(name, target) == 0)
            return true;
        if (name)
            (void)snprintf(known + strlen(known), sizeof known - strlen(known), " %s", name);
    }
    wf_vendor_set_error("the hiprtc of %s does not know %s, only%s", compiler_version, target,
                        known);
    return false;
}

const char *wf_hip_advice(void)
{
    if (access("/dev/kfd", R_OK | W_OK) == 0)
        return "";
    return errno == EACCES ? "; this user may not use /dev/kfd, which takes its group, often render"
                           : "; there is no /dev/kfd, the device of AMD's driver";
}

const char *wf_hip_compiler_version(void)
{
    return compiler_version;
}

/* The device reports a name such as gfx90a:sramecc+:xnack-. Code for the bare name runs with any of
 * those settings. */
void wf_hip_name_target(const hipDeviceProp_t *properties, char *target, size_t size)
{
    const char *const name = properties->gcnArchName;
    (void)snprintf(target, size, "%.*s", (int)strcspn(name, ":"), name);
}

/* The code is an ELF file, which ends with its section table. */
size_t wf_hip_code_size(const void *code)
{
    const Elf64_Ehdr *const header = code;
    return header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
}

hipError_t wf_hip_load_code(const void *code, hipModule_t *module)
{
    return wf_hip.hipModuleLoadData(module, code);
}

/* On ROCm a block may use all 64 KiB without asking. */
void wf_hip_allow_shared_memory(hipFunction_t function)
{
    (void)function;
}

/* Releases of ROCm 5 refuse a module's function in a graph, or mix up the arguments of the
 * nodes. */
bool wf_hip_has_sound_graphs(void)
{
    enum { ROCM_6 = 60000000 };
    int version = 0;
    return wf_hip.hipRuntimeGetVersion(&version) == hipSuccess && version >= ROCM_6;
}
