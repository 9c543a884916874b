/* Under the option `check`, compiles a kernel for GPUs that the machine need not have. */
#include "plan/diagnose/portability.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/compile.h"
#include "util/error.h"
#include "util/tsan.h"

/* Known to NVRTC 11, 12 and 13, and to ROCm 5, 6 and 7. */
static const char *const targets[] = {[WF_CUDA] = "sm_75", [WF_HIP] = "gfx90a"};

static const char no_complaint[] = "";

/* Sets *complaint to the compiler's log, or to `no_complaint`. A missing compiler is not a failure
 * here, so the thread's earlier message is restored. */
static weft_status find_complaint(const wf_kernel *kernel, wf_compiler compiler,
                                  const char **complaint)
{
    char message[WF_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", wf_message());
    wf_text source = {0};
    WF_TRY(wf_source_of_kernel(&source, kernel, wf_plain_variant(kernel)));
    const weft_status status = wf_compile_ahead(compiler, &source);
    wf_text_free(&source);
    *complaint = status == WEFT_ERR_COMPILE ? strdup(wf_message()) : no_complaint;
    if (!*complaint || status == WEFT_ERR_NO_MEMORY)
        return wf_no_memory();
    wf_set_message("%s", message);
    return WEFT_OK;
}

weft_status wf_check_portable(const wf_kernel *kernel, wf_cache cache, wf_device_kind exempt)
{
    for (wf_device_kind kind = WF_CUDA; kind <= WF_HIP; kind++) {
        _Atomic(const char *) *const outcome =
            &((wf_kernel *)(uintptr_t)kernel)->complaints[kind - WF_CUDA];
        if (kind == exempt)
            continue;
        if (!atomic_load(outcome)) {
            const char *found = NULL;
            const char *none = NULL;
            WF_TRY(find_complaint(kernel, (wf_compiler){.target = targets[kind], .cache = cache},
                                  &found));
            wf_tsan_release(outcome);
            if (!atomic_compare_exchange_strong(outcome, &none, found) && found != no_complaint)
                free((void *)(uintptr_t)found);
        }
        if (atomic_load(outcome) != no_complaint) {
            wf_tsan_acquire(outcome);
            return wf_fail(WEFT_ERR_COMPILE, "%s", atomic_load(outcome));
        }
    }
    return WEFT_OK;
}
