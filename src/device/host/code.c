#include "device/host/code.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codegen/cache.h"
#include "codegen/host.h"
#include "device/compile.h"
#include "device/host/c_compiler.h"
#include "device/host/loop.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"
#include "util/tsan.h"

/* The generated text says where a product is contracted. Bodies may alias types as the program's
 * own flags allow. gcc would otherwise test at most ten pairs of rows for overlap. */
#define FLAGS                                                                                      \
    "-std=gnu11 -O3 -w -fPIC -shared -fvisibility=hidden -ffp-contract=off -fno-math-errno "       \
    "-fno-strict-aliasing --param vect-max-version-for-alias-checks=200"

/* These agree with WEFT_AVX2_ and WEFT_AVX512_. */
static const struct {
    const char *name, *flags;
} targets[] = {
#ifdef __x86_64__
    [WEFT_ISA_BASE_] = {"x86-64", FLAGS},
    [WEFT_ISA_AVX2_] = {"x86-64-v3", FLAGS " -mavx2 -mfma"},
    [WEFT_ISA_AVX512_] = {"x86-64-v4",
                          FLAGS " -mavx2 -mfma -mavx512f -mavx512vl -mavx512bw -mavx512dq"},
#else
    [WEFT_ISA_BASE_] = {"aarch64", FLAGS},
#endif
};

int32_t wf_host_isa(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        const bool is_wide =
            __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return is_wide ? WEFT_ISA_AVX512_ : WEFT_ISA_AVX2_;
    }
#endif
    return WEFT_ISA_BASE_;
}

typedef struct {
    const wf_options *options;
    char flags[512];
    wf_text *source; /* it is also the key in the cache */
    void *bytes;
    size_t size;
    bool only_cached;
} object;

/* The key does not name the compiler, so that a machine without one finds code that was prepared
 * for it. The text says which products are contracted, so the compiler has no choice about that,
 * apart from the fault of gcc 12 that codegen/host.c describes. */
static weft_status look_up(object *code, int32_t isa)
{
    /* The program brings the sanitizer's runtime, which may be another compiler's. The library has
     * helpers such as the division of 128-bit integers. */
    (void)snprintf(
        code->flags, sizeof code->flags, "%s%s", targets[isa].flags,
        wf_tsan_is_on() ? " -g -fsanitize=thread -nodefaultlibs -Wl,--no-as-needed -lgcc_s" : "");
    wf_text_format(code->source, "// %s for %s\n", code->flags, targets[isa].name);
    if (code->source->failed)
        return wf_no_memory();
    code->bytes = wf_cache_load(code->options->cache, code->source, &code->size);
    return WEFT_OK;
}

static weft_status run_compiler(void *self)
{
    object *const code = self;
    return wf_run_c_compiler(code->options->cc, code->flags, code->source, &code->bytes,
                             &code->size);
}

/* A new thread may use all of the process's processors, even if the caller is bound to one, and the
 * compiler inherits that. The thread also blocks SIGXFSZ. */
static weft_status build(object *code)
{
    free(code->bytes);
    code->bytes = NULL;
    return code->options->cc && !code->only_cached
               ? wf_run_on_large_stack(run_compiler, code)
               : wf_fail(WEFT_ERR_NO_DEVICE, "the option cc is off");
}

/* The loader remembers an object by its path, and the number of a closed file is used again. So the
 * path spells out the file's inode in steps that lead nowhere.
 *
 * Debuggers and sanitizers open that path too, and would hang if it led to a pipe. So it does not
 * say `self`, and it goes through a folder that is closed afterwards. */
static void *open_file_as_library(int file)
{
    char process[16] = "self";
    char path[192];
    struct stat info = {0};
    const ssize_t length = readlink("/proc/self", process, sizeof process - 1);
    if (length > 0)
        process[length] = '\0';
    (void)fstat(file, &info);
    char *end = stpcpy(stpcpy(stpcpy(path, "/proc/"), process), "/fd");
    for (uint64_t bits = info.st_ino; bits; bits /= 2)
        end = stpcpy(end, bits % 2 ? "/." : "//");
    const int folder = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    (void)snprintf(end, (size_t)(path + sizeof path - end), "/%d/%d", folder, file);
    void *const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (folder >= 0)
        (void)close(folder);
    return library;
}

/* Writing past the process's limit would raise SIGXFSZ, which ends the process. */
static bool write_object(int file, const object *code)
{
    struct rlimit limit;
    errno = EFBIG;
    return (getrlimit(RLIMIT_FSIZE, &limit) != 0 || code->size <= limit.rlim_cur) &&
           write(file, code->bytes, code->size) == (ssize_t)code->size;
}

/* ThreadSanitizer does not see the loader unmap a library, nor map the next one at the same
 * address. So an unload and every later load are ordered by this lock. */
static wf_lock unloading;

static void order_with_unloads(void)
{
    wf_lock_take(&unloading);
    wf_lock_drop(&unloading);
}

static void unload(void *library)
{
    order_with_unloads();
    (void)dlclose(library);
}

static weft_status find_entry(wf_host_code *loaded)
{
    order_with_unloads();
    void *const entry = loaded->library ? dlsym(loaded->library, WF_HOST_ENTRY) : NULL;
    wf_fault_handler **const handler = entry ? dlsym(loaded->library, WF_HOST_RAISE) : NULL;
    if (handler) {
        *handler = wf_host_raise;
        memcpy((void *)&loaded->loop, (const void *)&entry, sizeof entry);
        return WEFT_OK;
    }
    wf_set_message("its code cannot be loaded: %s", dlerror());
    if (loaded->library)
        unload(loaded->library);
    loaded->library = NULL;
    return WEFT_ERR_SYSTEM;
}

/* A file in memory can be loaded even where the folders forbid execution. */
static weft_status load(const object *code, const char *name, wf_host_code *loaded)
{
    char label[64];
    (void)snprintf(label, sizeof label, "weft-%s", name);
    const int file = memfd_create(label, MFD_CLOEXEC);
    const bool is_written = file >= 0 && write_object(file, code);
    loaded->library = is_written ? open_file_as_library(file) : NULL;
    const weft_status status =
        is_written ? find_entry(loaded)
                   : wf_fail(WEFT_ERR_SYSTEM, "its code cannot be loaded: %s", strerror(errno));
    if (file >= 0)
        (void)close(file);
    return status;
}

/* Code that another machine has cached may need a newer C library, and is then built again. Only
 * code that loads is stored, so a faulty compiler spoils no later run. */
static weft_status find_or_build(object *code, const char *name, wf_host_code *loaded,
                                 bool *was_cached)
{
    WF_TRY(look_up(code, wf_host_isa()));
    if (code->bytes) {
        const weft_status status = load(code, name, loaded);
        *was_cached = status == WEFT_OK;
        if (*was_cached || !code->options->cc)
            return status;
    }
    WF_TRY(build(code));
    WF_TRY(load(code, name, loaded));
    (void)wf_cache_store(code->options->cache, code->source, code->bytes, code->size);
    return WEFT_OK;
}

static void report_missing_code(const wf_kernel *kernel)
{
    static atomic_bool is_reported;
    if (!atomic_exchange(&is_reported, true))
        (void)fprintf(
            stderr,
            "weft: kernel '%s' runs without guards, and so may others, since Weft cannot build "
            "code for the CPU: %s\nweft: install a C compiler, or prepare the code with "
            "weft-compile\n",
            kernel->name, wf_message());
}

/* With `only_cached`, a kernel whose code is not in the cache stays as it is. */
static weft_status attach_code(const wf_kernel *kernel, const wf_options *options, wf_trace *trace,
                               bool only_cached)
{
    const int64_t start = wf_now();
    wf_text source = {0};
    WF_TRY(wf_source_for_host(&source, kernel));
    wf_host_code *const code = malloc(sizeof *code);
    if (!code) {
        wf_text_free(&source);
        return wf_no_memory();
    }
    *code = (wf_host_code){.one_thread = PTHREAD_MUTEX_INITIALIZER};
    wf_kept_message kept;
    wf_message_keep(&kept);
    object found = {.options = options, .source = &source, .only_cached = only_cached};
    bool was_cached = false;
    const weft_status status = find_or_build(&found, kernel->name, code, &was_cached);
    free(found.bytes);
    wf_text_free(&source);
    if (status != WEFT_OK && wf_has_only_generated_loop(kernel)) {
        char reason[WF_MESSAGE_SIZE];
        (void)snprintf(reason, sizeof reason, "%s", wf_message());
        wf_message_restore(&kept);
        free(code);
        return wf_fail(status == WEFT_ERR_NO_MEMORY ? status : WEFT_ERR_COMPILE,
                       "%s, so it needs a C compiler or code from weft-compile: %s",
                       kernel->strided ? "a slice of it skips elements" : "it is derived", reason);
    }
    if (status == WEFT_OK)
        wf_trace_compiled(trace, "cpu", start, was_cached);
    else if (status != WEFT_ERR_NO_MEMORY && kernel->relies_on_generated_loop)
        report_missing_code(kernel);
    wf_message_restore(&kept);

    /* If another thread has compiled the same kernel meanwhile, that thread's code is kept. */
    _Atomic(wf_host_code *) *const place = &((wf_kernel *)(uintptr_t)kernel)->host_code;
    wf_tsan_release(place);
    if (status == WEFT_ERR_NO_MEMORY || (only_cached && status != WEFT_OK) ||
        !atomic_compare_exchange_strong(place, &(wf_host_code *){NULL}, code)) {
        if (code->library)
            unload(code->library);
        free(code);
    }
    return status == WEFT_ERR_NO_MEMORY ? wf_no_memory() : WEFT_OK;
}

weft_status wf_host_compile(const wf_kernel *kernel, const wf_options *options, wf_trace *trace)
{
    return attach_code(kernel, options, trace, false);
}

void wf_host_load_cached(const wf_kernel *kernel, const wf_options *options, wf_trace *trace)
{
    (void)attach_code(kernel, options, trace, true);
}

static int32_t isa_named(const char *target)
{
    for (size_t k = 0; k < WF_COUNT(targets); k++)
        if (strcmp(target, targets[k].name) == 0)
            return (int32_t)k;
    return strcmp(target, "host") == 0 ? wf_host_isa() : -1;
}

bool wf_is_host_target(const char *target)
{
    return isa_named(target) >= 0;
}

weft_status wf_host_compile_ahead(const wf_options *options, const char *target, wf_text *source)
{
    object code = {.options = options, .source = source};
    weft_status status = look_up(&code, isa_named(target));
    if (status == WEFT_OK && !code.bytes) {
        status = build(&code);
        if (status == WEFT_OK && !wf_cache_store(options->cache, source, code.bytes, code.size))
            status = wf_refuse_cache(options->cache, errno);
    }
    free(code.bytes);
    if (status == WEFT_ERR_NO_DEVICE || status == WEFT_ERR_COMPILE)
        return wf_fail(status,
                       status == WEFT_ERR_COMPILE ? "it would not compile for %s: %s"
                                                  : "no compiler for %s: %s",
                       target, wf_message());
    return status;
}
