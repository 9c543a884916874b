/* Compiling a kernel for GPUs that need not be there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/check.h"
#include "device/compile.h"
#include "util/error.h"

/* Known to NVRTC 11, 12 and 13, and to ROCm 5, 6 and 7. */
static const char *const targets[] = {[WF_CUDA] = "sm_75", [WF_HIP] = "gfx90a"};

static const char no_complaint[] = "";

/* A missing compiler is no failure here, so the thread's message stays. */
static weft_status find_complaint(const weft_kernel_ *kernel, wf_compiler compiler,
                                  const char **complaint)
{
    char message[WF_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", wf_message());
    wf_text source = {0};
    wf_source_of_kernel(&source, kernel, wf_plain_variant(kernel));
    const weft_status status = wf_compile_ahead(compiler, &source);
    wf_text_free(&source);
    *complaint = status == WEFT_ERR_COMPILE ? strdup(wf_message()) : no_complaint;
    if (!*complaint || status == WEFT_ERR_NO_MEMORY)
        return wf_no_memory();
    wf_say("%s", message);
    return WEFT_OK;
}

weft_status wf_check_portable(const weft_kernel_ *kernel, wf_cache cache, wf_device_kind exempt,
                              wf_portability *known)
{
    for (wf_device_kind kind = WF_CUDA; kind <= WF_HIP; kind++) {
        _Atomic(const char *) *const outcome = &known->of[kind - WF_CUDA];
        if (kind == exempt)
            continue;
        if (!atomic_load(outcome)) {
            const char *found = NULL;
            const char *none = NULL;
            WF_TRY(find_complaint(kernel, (wf_compiler){.target = targets[kind], .cache = cache},
                                  &found));
            if (!atomic_compare_exchange_strong(outcome, &none, found) && found != no_complaint)
                free((void *)(uintptr_t)found);
        }
        if (atomic_load(outcome) != no_complaint)
            return wf_fail(WEFT_ERR_COMPILE, "%s", atomic_load(outcome));
    }
    return WEFT_OK;
}
