/* Compiled kernels: in the device, else on disk, else from the compiler. */
#include <stdlib.h>
#include <string.h>

#include "device/compile.h"
#include "device/gpu/state.h"
#include "util/clock.h"
#include "util/error.h"

enum { TINY_ITERATIONS = 1 << 14, UNROLLED_ITERATIONS = 1 << 19 };
_Static_assert(TINY_ITERATIONS < UNROLLED_ITERATIONS, "unrolled code cannot start early");

/* Never changed once listed, so that lookups take no lock. */
struct wf_program {
    wf_program *next;
    const void *identity; /* unlike the kernel's address, not reused after a dlclose */
    wf_variant variant;
    void *module, *functions[1 + WF_MAX_PARAMETERS];
    bool is_brief;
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
        wf_say("it does not compile for %s:\n%s", gpu->config.name, wf_message());
    if (status == WEFT_OK)
        status = wf_gpu_check(gpu, gpu->backend->module_load(gpu->card, code, module));
    wf_trace_compiled(gpu->config.trace, gpu->config.name, start, was_cached);
    free(code);
    wf_text_free(source);
    return status;
}

weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function)
{
    if (!gpu->builtins) { /* only the thread that issues comes here */
        wf_text source = {0};
        wf_source_of_builtins(&source);
        WF_TRY(wf_gpu_build(gpu, &source, &gpu->builtins));
    }
    return wf_gpu_check(gpu, gpu->backend->function(gpu->card, gpu->builtins, name, function));
}

/* Frees the name. */
static weft_status find_entry(wf_gpu *gpu, void *module, wf_text *name, void **function)
{
    const weft_status status =
        name->failed
            ? wf_no_memory()
            : wf_gpu_check(gpu, gpu->backend->function(gpu->card, module, name->data, function));
    wf_text_free(name);
    return status;
}

static weft_status load(wf_gpu *gpu, const weft_kernel_ *kernel, wf_program *program)
{
    WF_TRY(wf_save_kernel(gpu->config.options->sources, kernel, program->variant));
    if (!gpu->backend->compile)
        return WEFT_OK;
    wf_text text = {0};
    wf_source_of_kernel(&text, kernel, program->variant);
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
        gpu->backend->module_unload(gpu->card, program->module);
    return status;
}

static const void *identity_of(const weft_kernel_ *kernel)
{
    return __atomic_load_n(kernel->state, __ATOMIC_RELAXED);
}

static _Atomic(wf_program *) *bucket_of(wf_gpu *gpu, const weft_kernel_ *kernel)
{
    return &gpu->programs[wf_mix((uintptr_t)identity_of(kernel)) % WF_PROGRAM_BUCKETS];
}

static const wf_program *find(wf_gpu *gpu, const weft_kernel_ *kernel, const wf_variant *variant)
{
    const wf_program *program = atomic_load(bucket_of(gpu, kernel));
    while (program && (program->identity != identity_of(kernel) ||
                       memcmp(&program->variant, variant, sizeof *variant) != 0))
        program = program->next;
    return program;
}

/* Needs the compile lock. */
static weft_status add(wf_gpu *gpu, const weft_kernel_ *kernel, const wf_variant *variant)
{
    wf_program *const program = malloc(sizeof *program);
    if (!program)
        return wf_no_memory();
    *program = (wf_program){
        .identity = identity_of(kernel), .variant = *variant, .is_brief = wf_body_is_brief(kernel)};
    void *const previous = gpu->backend->enter(gpu->card);
    const weft_status status = load(gpu, kernel, program);
    gpu->backend->leave(gpu->card, previous);
    if (status != WEFT_OK) {
        free(program);
        return status;
    }
    program->next = atomic_load(bucket_of(gpu, kernel));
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
    const wf_program *const program = find(gpu, launch->kernel, variant);
    if (program && program->log)
        *status = wf_fail(WEFT_ERR_COMPILE, "%s", program->log);
    launch->tiny &= program && program->is_brief && !wf_box_empty(&launch->range);
    launch->functions = program ? program->functions : NULL;
    return program != NULL;
}

weft_status wf_gpu_compile(wf_gpu *gpu, const weft_kernel_ *kernel, const wf_variant *variant)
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
