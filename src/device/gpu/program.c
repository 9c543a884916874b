/* Compiled kernels: in the device, else on disk, else from the compiler. */
#include <stdlib.h>
#include <string.h>

#include "codegen/cache.h"
#include "device/gpu/state.h"
#include "util/error.h"

enum { TINY_ITERATIONS = 1 << 14, UNROLLED_ITERATIONS = 1 << 19 };
enum { UNROLL = 4 };

/* Never changed once listed, so that lookups take no lock. */
struct wf_program {
    wf_program *next;
    const void *identity; /* unlike the kernel's address, not reused after a dlclose */
    bool aliased, has_seams, large, simple;
    int32_t unroll;
    void *module, *function;
    char *log; /* of a failed compile, which is not tried again */
};

/* Frees the source. */
static weft_status build(wf_gpu *gpu, wf_text *source, void **module)
{
    const wf_backend *const backend = gpu->backend;
    const char *const cache = gpu->config.options->cache;
    wf_text_format(source, "// %s for %s\n", backend->compiler(), gpu->info.target);
    weft_status status = source->failed ? wf_no_memory() : WEFT_OK;
    void *code = status == WEFT_OK ? wf_cache_load(cache, source) : NULL;
    if (status == WEFT_OK && !code) {
        size_t size = 0;
        const wf_card_result result =
            backend->compile(source->data, gpu->info.target, &code, &size);
        if (result == WF_CARD_OK)
            wf_cache_store(cache, source, code, size);
        else
            status = wf_fail(result == WF_CARD_FULL ? WEFT_ERR_NO_MEMORY : WEFT_ERR_COMPILE,
                             "it does not compile for %s:\n%s", gpu->config.name, backend->error());
    }
    if (status == WEFT_OK)
        status = wf_gpu_check(gpu, backend->module_load(gpu->card, code, module));
    free(code);
    wf_text_free(source);
    return status;
}

weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function)
{
    if (!gpu->builtins) { /* only the thread that issues comes here */
        wf_text source = {0};
        wf_source_of_builtins(&source);
        WF_TRY(build(gpu, &source, &gpu->builtins));
    }
    return wf_gpu_check(gpu, gpu->backend->function(gpu->card, gpu->builtins, name, function));
}

static weft_status load(wf_gpu *gpu, const weft_kernel_ *kernel, wf_program *program)
{
    program->simple = wf_body_is_simple(kernel);
    program->unroll = program->simple && program->large ? UNROLL : 1;
    wf_text text = {0};
    wf_source_of_kernel(&text, kernel,
                        (wf_variant){program->aliased, program->unroll, program->has_seams});
    weft_status status = build(gpu, &text, &program->module);
    if (status == WEFT_ERR_COMPILE) {
        program->log = strdup(wf_message());
        return program->log ? WEFT_OK : status;
    }
    WF_TRY(status);

    wf_text_format(&text, WF_ENTRY "%s", kernel->name);
    status = text.failed ? wf_no_memory()
                         : wf_gpu_check(gpu, gpu->backend->function(gpu->card, program->module,
                                                                    text.data, &program->function));
    wf_text_free(&text);
    if (status != WEFT_OK)
        gpu->backend->module_unload(gpu->card, program->module);
    return status;
}

static _Atomic(wf_program *) *bucket_of(wf_gpu *gpu, const wf_program *key)
{
    return &gpu->programs[wf_mix((uintptr_t)key->identity) % WF_PROGRAM_BUCKETS];
}

static const wf_program *find(wf_gpu *gpu, const wf_program *key)
{
    const wf_program *program = atomic_load(bucket_of(gpu, key));
    while (program && (program->identity != key->identity || program->aliased != key->aliased ||
                       program->has_seams != key->has_seams || program->large != key->large))
        program = program->next;
    return program;
}

/* Needs the compile lock. */
static weft_status add(wf_gpu *gpu, const weft_kernel_ *kernel, const wf_program *key)
{
    wf_program *const program = malloc(sizeof *program);
    if (!program)
        return wf_no_memory();
    *program = *key;
    void *const previous = gpu->backend->enter(gpu->card);
    const weft_status status = load(gpu, kernel, program);
    gpu->backend->leave(gpu->card, previous);
    if (status != WEFT_OK) {
        free(program);
        return status;
    }
    program->next = atomic_load(bucket_of(gpu, key));
    atomic_store(bucket_of(gpu, key), program);
    return WEFT_OK;
}

static wf_program key_of(const wf_kernel_op *launch, wf_variant variant)
{
    return (wf_program){.identity = __atomic_load_n(launch->kernel->state, __ATOMIC_RELAXED),
                        .aliased = variant.aliased,
                        .has_seams = variant.has_seams,
                        .large = wf_box_volume(&launch->range) >= UNROLLED_ITERATIONS};
}

bool wf_gpu_find_program(wf_gpu *gpu, wf_kernel_op *launch, wf_variant variant, weft_status *status)
{
    *status = WEFT_OK;
    launch->tiny = wf_box_volume(&launch->range) <= TINY_ITERATIONS;
    if (!gpu->backend->compile)
        return true;
    const wf_program key = key_of(launch, variant);
    const wf_program *const program = find(gpu, &key);
    if (!program)
        return false;
    if (program->log)
        *status = wf_fail(WEFT_ERR_COMPILE, "%s", program->log);
    launch->function = program->function;
    launch->unroll = program->unroll;
    launch->tiny &= program->simple;
    return true;
}

weft_status wf_gpu_compile(wf_gpu *gpu, const wf_kernel_op *launch, wf_variant variant)
{
    const wf_program key = key_of(launch, variant);
    (void)pthread_mutex_lock(&gpu->compile_lock);
    const weft_status status = find(gpu, &key) ? WEFT_OK : add(gpu, launch->kernel, &key);
    (void)pthread_mutex_unlock(&gpu->compile_lock);
    return status;
}

void wf_programs_free(wf_gpu *gpu)
{
    if (gpu->builtins)
        gpu->backend->module_unload(gpu->card, gpu->builtins);
    for (int32_t k = 0; k < WF_PROGRAM_BUCKETS; k++) {
        for (wf_program *program = gpu->programs[k], *next = NULL; program; program = next) {
            next = program->next;
            if (program->module)
                gpu->backend->module_unload(gpu->card, program->module);
            free(program->log);
            free(program);
        }
    }
}
