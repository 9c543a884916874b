/* Compiled kernels. Each comes from the device's table, else from the disk cache, else from the
 * compiler. */
#include <stdlib.h>
#include <string.h>

#include "device/compile.h"
#include "device/gpu/state.h"
#include "util/clock.h"
#include "util/error.h"

enum { TINY_ITERATIONS = 1 << 14, UNROLLED_ITERATIONS = 1 << 19 };
_Static_assert(TINY_ITERATIONS < UNROLLED_ITERATIONS, "unrolled code cannot start early");

/* A program never changes once it is in the table, so lookups need no lock. */
struct wf_gpu_program {
    wf_gpu_program *next;
    const wf_kernel *kernel;
    wf_variant variant;
    void *module, *functions[1 + WF_MAX_PARAMETERS];
    char *log; /* of a failed compile, which is not tried again */
};

weft_status wf_gpu_build(wf_gpu *gpu, wf_text *source, void **module)
{
    const wf_compiler compiler = {
        .backend = gpu->backend, .target = gpu->info.target, .cache = gpu->config.options->cache};
    void *code = NULL;
    bool was_cached = false;
    const int64_t start = wf_now();
    weft_status status = wf_compile(&compiler, source, &code, &was_cached);
    if (status == WEFT_ERR_COMPILE)
        wf_set_message("it does not compile for %s:\n%s", gpu->config.name, wf_message());
    if (status == WEFT_OK)
        status = wf_gpu_check(gpu, gpu->backend->module_load(gpu->device, code, module));
    wf_trace_compiled(gpu->config.trace, gpu->config.name, start, was_cached);
    free(code);
    wf_text_free(source);
    return status;
}

weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function)
{
    if (!gpu->builtins) { /* only the issuer comes here */
        wf_text source = {0};
        wf_source_of_builtins(&source);
        WF_TRY(wf_gpu_build(gpu, &source, &gpu->builtins));
    }
    return wf_gpu_check(gpu, gpu->backend->function(gpu->device, gpu->builtins, name, function));
}

/* Frees the name. */
static weft_status find_entry(wf_gpu *gpu, void *module, wf_text *name, void **function)
{
    const weft_status status =
        name->failed
            ? wf_no_memory()
            : wf_gpu_check(gpu, gpu->backend->function(gpu->device, module, name->data, function));
    wf_text_free(name);
    return status;
}

static weft_status load(wf_gpu *gpu, const wf_kernel *kernel, wf_gpu_program *program)
{
    WF_TRY(wf_save_kernel(gpu->config.options->sources, kernel, program->variant));
    if (!gpu->backend->compile)
        return WEFT_OK;
    wf_text text = {0};
    WF_TRY(wf_source_of_kernel(&text, kernel, program->variant));
    weft_status status = wf_gpu_build(gpu, &text, &program->module);
    if (status == WEFT_ERR_COMPILE) {
        program->log = strdup(wf_message());
        return program->log ? WEFT_OK : status;
    }
    WF_TRY(status);

    wf_text_format(&text, WF_ENTRY "%s", kernel->name);
    status = find_entry(gpu, program->module, &text, program->functions);
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count && status == WEFT_OK; n++) {
        k += kernel->parameters[n].role != WEFT_ROLE_VALUE_;
        if (!wf_is_reduction(kernel->parameters[n].role))
            continue;
        wf_text_format(&text, WF_MERGE_ENTRY "%u", n);
        status = find_entry(gpu, program->module, &text, &program->functions[k]);
    }
    if (status != WEFT_OK)
        gpu->backend->module_unload(gpu->device, program->module);
    return status;
}

static _Atomic(wf_gpu_program *) *bucket_of(wf_gpu *gpu, const wf_kernel *kernel)
{
    return &gpu->programs[wf_mix((uintptr_t)kernel) % WF_PROGRAM_BUCKETS];
}

static const wf_gpu_program *find(wf_gpu *gpu, const wf_kernel *kernel, const wf_variant *variant)
{
    const wf_gpu_program *program = atomic_load(bucket_of(gpu, kernel));
    wf_tsan_acquire(gpu->programs);
    while (program &&
           (program->kernel != kernel || memcmp(&program->variant, variant, sizeof *variant) != 0))
        program = program->next;
    return program;
}

/* Needs the compile lock. */
static weft_status add(wf_gpu *gpu, const wf_kernel *kernel, const wf_variant *variant)
{
    wf_gpu_program *const program = malloc(sizeof *program);
    if (!program)
        return wf_no_memory();
    *program = (wf_gpu_program){.kernel = kernel, .variant = *variant};
    void *const previous = gpu->backend->enter(gpu->device);
    const weft_status status = load(gpu, kernel, program);
    gpu->backend->leave(gpu->device, previous);
    if (status != WEFT_OK) {
        free(program);
        return status;
    }
    program->next = atomic_load(bucket_of(gpu, kernel));
    wf_tsan_release(gpu->programs);
    atomic_store(bucket_of(gpu, kernel), program);
    return WEFT_OK;
}

bool wf_gpu_find_program(wf_gpu *gpu, wf_kernel_op *launch, wf_variant *variant,
                         weft_status *status)
{
    *status = WEFT_OK;
    launch->tiny = wf_box_volume(&launch->range) <= TINY_ITERATIONS;
    if (!wf_gpu_wants_source(gpu))
        return true;
    variant->unroll = 1;
    if (launch->is_simple && wf_box_volume(&launch->range) >= UNROLLED_ITERATIONS)
        wf_unroll_variant(variant, launch->kernel);
    if (!gpu->backend->compile)
        return find(gpu, launch->kernel, variant) != NULL;
    launch->unroll = variant->unroll;
    launch->threads = (uint16_t)variant->threads;
    launch->inner = variant->inner;
    const wf_gpu_program *const program = find(gpu, launch->kernel, variant);
    if (program && program->log)
        *status = wf_fail(WEFT_ERR_COMPILE, "%s", program->log);
    launch->tiny &= program && launch->is_simple && launch->kernel->kind == WF_WRITTEN_KERNEL &&
                    !wf_box_empty(&launch->range);
    launch->functions = program ? program->functions : NULL;
    return program != NULL;
}

weft_status wf_gpu_compile(wf_gpu *gpu, const wf_kernel *kernel, const wf_variant *variant)
{
    (void)pthread_mutex_lock(&gpu->compile_lock);
    const weft_status status = find(gpu, kernel, variant) ? WEFT_OK : add(gpu, kernel, variant);
    (void)pthread_mutex_unlock(&gpu->compile_lock);
    return status;
}

void wf_programs_free(wf_gpu *gpu)
{
    wf_pattern_programs_free(gpu);
    if (gpu->builtins)
        gpu->backend->module_unload(gpu->device, gpu->builtins);
    for (int32_t k = 0; k < WF_PROGRAM_BUCKETS; k++) {
        for (wf_gpu_program *program = gpu->programs[k], *next = NULL; program; program = next) {
            next = program->next;
            if (program->module)
                gpu->backend->module_unload(gpu->device, program->module);
            free(program->log);
            free(program);
        }
    }
}
