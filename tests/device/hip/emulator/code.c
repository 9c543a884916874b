/* hiprtc and modules. The host's C++ compiler turns a source into a shared library. hiprtc's header
 * is not included, since its releases differ in their use of `const`. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator.h"

enum { SUCCESS = 0, OUT_OF_MEMORY = 1, COMPILATION = 6, INTERNAL_ERROR = 11 };

/* Each of these is a file in memory, whose descriptor the compiler inherits. */
typedef struct {
    int source, code, log;
} program;

struct ihipModule_t {
    void *library;
    int file, gpu;
    hipFunction_t functions;
};

const char *hiprtcGetErrorString(int result)
{
    return hipGetErrorString((hipError_t)result);
}

/* A lookup from the innermost of Weft's namespaces finds every entry point. */
static void add_entries(int file, const char *source)
{
    dprintf(file, "\nnamespace weft::as_c::text {\n");
    for (const char *at = source; (at = strstr(at, "extern \"C\" __global__"));) {
        at = strstr(at, "weft_");
        dprintf(file, "EMULATED_ENTRY(%.*s, %d)\n", (int)strcspn(at, "("), at,
                strstr(source, "take_tile") != NULL);
    }
    dprintf(file, "}\n");
}

int hiprtcCreateProgram(program **made, const char *source)
{
    *made = malloc(sizeof **made);
    if (!*made)
        return OUT_OF_MEMORY;
    **made = (program){memfd_create("source", 0), memfd_create("code", 0), memfd_create("log", 0)};
    dprintf((*made)->source, "%s", source);
    add_entries((*made)->source, source);
    return SUCCESS;
}

int hiprtcDestroyProgram(program **which)
{
    close((*which)->source);
    close((*which)->code);
    close((*which)->log);
    free(*which);
    return SUCCESS;
}

/* clang has two ways to tell the size of a wavefront. Each emulated GPU uses one of them. */
int hiprtcCompileProgram(program *which, int count, const char *const *options)
{
    const bool is_wide = count > 0 && strstr(options[0], "=gfx9");
    char *command = NULL;
    if (asprintf(&command,
                 EMULATOR_CXX " -std=c++17 -O1 -w -pipe -fPIC -shared -nostdinc++ -nostdlib "
                              "-fno-exceptions -Wl,-Bsymbolic %s "
                              "-include '" EMULATOR_DIR "/device.h' -x c++ /proc/self/fd/%d "
                              "-o /proc/self/fd/%d -lm -lc -lgcc >/proc/self/fd/%d 2>&1",
                 is_wide ? "-DEMULATED_LANES=64 -D__GFX9__"
                         : "-DEMULATED_LANES=32 -D__AMDGCN_WAVEFRONT_SIZE=32",
                 which->source, which->code, which->log) < 0)
        return OUT_OF_MEMORY;
    const int status = system(command); /* NOLINT(cert-env33-c): $CXX is shell text */
    free(command);
    return status ? COMPILATION : SUCCESS;
}

static int measure(int file, size_t *size)
{
    *size = (size_t)lseek(file, 0, SEEK_END);
    return SUCCESS;
}

static int read_whole(int file, char *bytes)
{
    return pread(file, bytes, (size_t)lseek(file, 0, SEEK_END), 0) < 0 ? INTERNAL_ERROR : SUCCESS;
}

int hiprtcGetProgramLogSize(const program *which, size_t *size)
{
    return measure(which->log, size);
}

int hiprtcGetProgramLog(const program *which, char *log)
{
    return read_whole(which->log, log);
}

int hiprtcGetCodeSize(const program *which, size_t *size)
{
    return measure(which->code, size);
}

int hiprtcGetCode(const program *which, char *code)
{
    return read_whole(which->code, code);
}

/* Kernels call the emulator, so its symbols must be global. The HIP module loaded it with local
 * symbols. */
static void share_own_symbols(void)
{
    Dl_info self;
    if (dladdr((void *)emulated_barrier, &self))
        dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* The file stays open, so that no later library gets the same path. */
hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    const Elf64_Ehdr *const header = image;
    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    const int file = memfd_create("module", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    share_own_symbols();
    void *const library = write(file, image, size) == (ssize_t)size ? dlopen(path, RTLD_NOW) : NULL;
    *module = library ? malloc(sizeof **module) : NULL;
    if (!*module)
        return outcome(hipErrorInvalidImage);
    **module = (struct ihipModule_t){library, file, current_gpu, NULL};
    return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module)
{
    for (hipFunction_t function = module->functions, next = NULL; function; function = next) {
        next = function->next;
        free(function);
    }
    dlclose(module->library);
    close(module->file);
    free(module);
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *kname)
{
    char name[512];
    snprintf(name, sizeof name, "emulated_%s", kname);
    const emulated_kernel *const kernel = dlsym(module->library, name);
    *function = kernel ? malloc(sizeof **function) : NULL;
    if (!*function)
        return outcome(hipErrorNotFound);
    **function = (struct ihipModuleSymbol_t){kernel, module->gpu, module->functions};
    module->functions = *function;
    return hipSuccess;
}

hipError_t check_launch(const hipKernelNodeParams *launch)
{
    const dim3 grid = launch->gridDim;
    const dim3 block = launch->blockDim;
    const uint64_t across = (uint64_t)grid.x * block.x;
    if (((hipFunction_t)launch->func)->gpu != current_gpu)
        return hipErrorInvalidDevice;
    return !across || across > UINT32_MAX || !grid.y || grid.y > UINT16_MAX || !block.y ||
                   block.x * block.y > 1024 || grid.z != 1 || block.z != 1 ||
                   launch->sharedMemBytes > 48 << 10 || launch->extra
               ? hipErrorInvalidConfiguration
               : hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gridDimX, unsigned gridDimY,
                                 unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                 unsigned blockDimZ, unsigned sharedMemBytes, hipStream_t stream,
                                 void **kernelParams, void **extra)
{
    const step what = {.type = hipGraphNodeTypeKernel,
                       .launch = {.func = f,
                                  .gridDim = {gridDimX, gridDimY, gridDimZ},
                                  .blockDim = {blockDimX, blockDimY, blockDimZ},
                                  .sharedMemBytes = sharedMemBytes,
                                  .kernelParams = kernelParams,
                                  .extra = extra}};
    const hipError_t error = check_launch(&what.launch);
    return error == hipSuccess ? enqueue(stream, &what) : outcome(error);
}
