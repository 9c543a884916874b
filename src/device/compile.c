#include "device/compile.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/cache.h"
#include "codegen/explain.h"
#include "codegen/host.h"
#include "device/module.h"
#include "device/op.h"
#include "util/error.h"

enum { UNROLL = 4, LONGEST_TARGET = 31, REMEMBERED_KERNELS = 1024 };

/* A compiler has its own locks. If the process forks during a compile, they stay held for ever in
 * the child, which therefore must not compile. */
static _Atomic int32_t compiles_under_way;
static atomic_bool are_compilers_lost;

static void note_fork(void)
{
    if (atomic_load(&compiles_under_way))
        atomic_store(&are_compilers_lost, true);
}

static void watch_forks(void)
{
    (void)pthread_atfork(NULL, NULL, note_fork);
}

static weft_status run_compiler(const wf_compiler *compiler, const char *source, void **code,
                                size_t *size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    if (atomic_load(&are_compilers_lost))
        return wf_fail(WEFT_ERR_NO_DEVICE,
                       "this process cannot compile, since it was forked during a compile");
    atomic_fetch_add(&compiles_under_way, 1);
    const wf_backend_result result =
        compiler->backend->compile(source, compiler->target, code, size);
    atomic_fetch_sub(&compiles_under_way, 1);
    return result == WF_DEVICE_OK
               ? WEFT_OK
               : wf_fail(result == WF_DEVICE_FULL ? WEFT_ERR_NO_MEMORY : WEFT_ERR_COMPILE, "%s",
                         compiler->backend->error());
}

weft_status wf_refuse_cache(wf_cache cache, int error)
{
    return wf_fail(WEFT_ERR_SYSTEM, "cannot write to the cache '%s': %s", cache.folder,
                   error == EPERM   ? "it is another user's, or others may write to it"
                   : error == E2BIG ? "the code alone is larger than the option cache_size"
                                    : strerror(error));
}

weft_status wf_compile(const wf_compiler *compiler, wf_text *source, void **code, bool *was_cached)
{
    const wf_backend *const backend = compiler->backend;
    wf_text_format(source, "// %s for %s\n", backend->compiler(), compiler->target);
    size_t size = 0;
    *code = source->failed ? NULL : wf_cache_load(compiler->cache, source, &size);
    *was_cached = *code != NULL;
    if (source->failed || *code)
        return *code ? WEFT_OK : wf_no_memory();
    WF_TRY(run_compiler(compiler, source->data, code, &size));
    if (wf_cache_store(compiler->cache, source, *code, size) || !compiler->must_store)
        return WEFT_OK;
    const weft_status status = wf_refuse_cache(compiler->cache, errno);
    free(*code);
    *code = NULL;
    return status;
}

static weft_status find_vendor(const char *target, wf_device_kind *kind)
{
    const bool is_amd = strncmp(target, "gfx", strlen("gfx")) == 0;
    const size_t length = strspn(target, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    *kind = is_amd ? WF_HIP : WF_CUDA;
    if (target[length] || length > LONGEST_TARGET ||
        !(is_amd || strncmp(target, "sm_", strlen("sm_")) == 0))
        return wf_invalid("'%s' is no target such as gfx90a, sm_90 or host", target);
    return WEFT_OK;
}

/* Compiles an empty kernel. If that fails, the thread's message says why. */
static bool compiler_works(const wf_compiler *compiler)
{
    void *code = NULL;
    size_t size = 0;
    const weft_status status = run_compiler(compiler, "__global__ void k() {}", &code, &size);
    free(code);
    return status == WEFT_OK;
}

weft_status wf_compile_ahead(wf_compiler compiler, wf_text *source)
{
    wf_device_kind kind = WF_CUDA;
    WF_TRY(find_vendor(compiler.target, &kind));
    if (wf_backend_find(kind, &compiler.backend) != WEFT_OK)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no compiler for %s: %s", compiler.target, wf_message());
    void *code = NULL;
    bool was_cached = false;
    const weft_status status = wf_compile(&compiler, source, &code, &was_cached);
    free(code);
    if (status != WEFT_ERR_COMPILE)
        return status;
    if (!compiler_works(&compiler))
        return wf_fail(WEFT_ERR_NO_DEVICE, "no compiler for %s: %s", compiler.target, wf_message());
    return wf_fail(status, "it would not compile for %s:\n%s", compiler.target, wf_message());
}

wf_variant wf_plain_variant(const wf_kernel *kernel)
{
    return (wf_variant){
        .unroll = 1, .threads = WF_BLOCK_THREADS, .inner = (uint8_t)(kernel->rank - 1)};
}

/* To use the full memory bandwidth, each thread needs 16 bytes of loads in flight. More than that
 * slows down a kernel that also writes. */
void wf_unroll_variant(wf_variant *variant, const wf_kernel *kernel)
{
    uint64_t read = 0;
    bool reduces = false;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        reduces |= wf_is_reduction(parameter->role);
        if (parameter->role == WEFT_ROLE_IN_ || parameter->role == WEFT_ROLE_INOUT_)
            read += parameter->type.size;
    }
    const uint64_t few = reduces ? sizeof(float) : sizeof(int16_t);
    /* A sum in registers has few threads, so each must have more loads under way. */
    variant->unroll = (read && read <= few) || kernel->sums.in_registers ? 2 * UNROLL : UNROLL;
    /* Packed elements are loaded before the body, and so before an early launch would wait. */
    variant->may_start_early = false;
    if (!variant->aliased && !variant->crosses_boundary)
        variant->packed = kernel->packable;
}

/* Frees the source. */
static weft_status save(const char *folder, const char *name, const char *suffix, wf_text *source)
{
    weft_status status = source->failed ? wf_no_memory() : WEFT_OK;
    if (status == WEFT_OK && !wf_source_store(folder, name, suffix, source))
        status = wf_fail(WEFT_ERR_SYSTEM, "option sources: cannot write to '%s': %s", folder,
                         strerror(errno));
    wf_text_free(source);
    return status;
}

weft_status wf_save_builtins(const char *folder)
{
    if (!folder)
        return WEFT_OK;
    wf_text source = {0};
    wf_source_of_builtins(&source);
    return save(folder, "weft_builtins", ".cu", &source);
}

weft_status wf_save_pattern(const char *folder, const wf_pattern *pattern)
{
    if (!folder)
        return WEFT_OK;
    wf_text source = {0};
    wf_source_of_pattern(&source, pattern);
    return save(folder, wf_pattern_family(pattern), ".cu", &source);
}

static weft_status save_variant(const char *folder, const wf_kernel *kernel, wf_variant variant)
{
    wf_text source = {0};
    WF_TRY(wf_source_of_kernel(&source, kernel, variant));
    return save(folder, kernel->name, ".cu", &source);
}

weft_status wf_save_kernel(const char *folder, const wf_kernel *kernel, wf_variant variant)
{
    if (!folder || kernel->is_host_only)
        return WEFT_OK;
    if (variant.may_start_early)
        WF_TRY(save_variant(folder, kernel, variant));
    variant.may_start_early = false;
    variant.unroll = 1;
    variant.packed = 0;
    WF_TRY(save_variant(folder, kernel, variant));
    if (!kernel->is_simple)
        return WEFT_OK;
    wf_unroll_variant(&variant, kernel);
    return save_variant(folder, kernel, variant);
}

/* `saved` is a hash table without chaining. After a collision the source is only written again. */
weft_status wf_save_launch(const char *folder, const wf_kernel_op *launch)
{
    const wf_kernel *const kernel = launch->kernel;
    static _Atomic uint64_t saved[REMEMBERED_KERNELS];
    uint64_t pair = wf_mix((uintptr_t)kernel);
    for (const char *at = folder; *at; at++)
        pair = wf_mix(pair ^ (uint8_t)*at);
    if (atomic_load(&saved[pair % REMEMBERED_KERNELS]) == pair)
        return WEFT_OK;
    WF_TRY(wf_save_kernel(folder, kernel, wf_plain_variant(kernel)));
    wf_text text = {0};
    if (kernel->needs_generated_loop || kernel->prefers_generated_loop) {
        WF_TRY(wf_source_for_host(&text, kernel));
        WF_TRY(save(folder, kernel->name, ".c", &text));
    }
    WF_TRY(wf_explain(&text, kernel, launch->args, &launch->range));
    WF_TRY(save(folder, kernel->name, ".txt", &text));
    atomic_store(&saved[pair % REMEMBERED_KERNELS], pair);
    return WEFT_OK;
}
