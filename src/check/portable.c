/* Compiling a kernel for a GPU that need not be there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/check.h"
#include "codegen/cache.h"
#include "codegen/source.h"
#include "device/module.h"
#include "util/error.h"

#define TARGET "sm_75" /* known to NVRTC 11, 12 and 13 */

static const char no_complaint[] = "";

/* A missing module is no failure here, so the thread's message stays. */
static const wf_backend *find_compiler(void)
{
    char message[WF_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", wf_message());
    const wf_backend *backend = NULL;
    if (wf_backend_find(WF_CUDA, &backend) == WEFT_OK)
        return backend;
    wf_say("%s", message);
    return NULL;
}

static bool compiler_works(const wf_backend *backend)
{
    void *code = NULL;
    size_t size = 0;
    const wf_card_result result = backend->compile("__global__ void k() {}", TARGET, &code, &size);
    free(code);
    return result == WF_CARD_OK;
}

static weft_status compile(const wf_backend *backend, const wf_text *source, const char *cache,
                           const char **complaint)
{
    void *code = wf_cache_load(cache, source);
    size_t size = 0;
    const wf_card_result result =
        code ? WF_CARD_OK : backend->compile(source->data, TARGET, &code, &size);
    if (result == WF_CARD_OK && size)
        wf_cache_store(cache, source, code, size);
    free(code);
    if (result == WF_CARD_OK)
        return WEFT_OK;
    char *const log = result == WF_CARD_FULL ? NULL : strdup(backend->error());
    if (!log)
        return wf_no_memory();
    if (compiler_works(backend))
        *complaint = log;
    else
        free(log);
    return WEFT_OK;
}

static weft_status find_complaint(const weft_kernel_ *kernel, const char *cache,
                                  const char **complaint)
{
    const wf_backend *const backend = find_compiler();
    *complaint = no_complaint;
    if (!backend)
        return WEFT_OK;
    wf_text source = {0};
    const wf_variant plain = {
        .unroll = 1, .threads = WF_BLOCK_THREADS, .inner = (uint8_t)(kernel->rank - 1)};
    wf_source_of_kernel(&source, kernel, plain);
    wf_text_format(&source, "// %s for " TARGET "\n", backend->compiler());
    const weft_status status =
        source.failed ? wf_no_memory() : compile(backend, &source, cache, complaint);
    wf_text_free(&source);
    return status;
}

weft_status wf_check_portable(const weft_kernel_ *kernel, const char *cache, wf_portability *known)
{
    if (!atomic_load(known)) {
        const char *found = NULL;
        const char *none = NULL;
        WF_TRY(find_complaint(kernel, cache, &found));
        if (!atomic_compare_exchange_strong(known, &none, found) && found != no_complaint)
            free((void *)(uintptr_t)found);
    }
    const char *const complaint = atomic_load(known);
    return complaint == no_complaint
               ? WEFT_OK
               : wf_fail(WEFT_ERR_COMPILE, "it would not compile for a GPU:\n%s", complaint);
}
