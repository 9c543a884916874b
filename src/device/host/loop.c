#include "device/host/loop.h"

#include <setjmp.h>

#include "device/host/code.h"
#include "device/host/fused.h"
#include "kernel/counted.h"
#include "kernel/sums.h"
#include "region/box.h"
#include "util/tsan.h"

typedef struct {
    jmp_buf exit;
    const wf_kernel *kernel;
    const void *args;
    volatile weft_status status;
} catcher;

static _Thread_local catcher *innermost;

void wf_host_raise(const wf_kernel_fault *fault)
{
    innermost->status = wf_describe_fault(innermost->kernel, innermost->args, fault);
    longjmp(innermost->exit, 1);
}

static weft_status run_guarded(weft_loop_function_ *loop, const wf_kernel *kernel, const void *args,
                               const weft_box *box, void *const *lanes)
{
    catcher own; /* It is not zeroed, since a jmp_buf is large. */
    own.kernel = kernel;
    own.args = args;
    own.status = WEFT_OK;
    innermost = &own;
    if (!setjmp(own.exit))
        loop(args, box, lanes);
    innermost = NULL;
    return own.status;
}

/* Generated code makes an update atomic if it is through a pointer that cannot be followed. */
static bool needs_one_thread(const wf_kernel *kernel)
{
    const wf_program *const program = kernel->summary->program;
    for (const wf_array *array = program->arrays; array < program->arrays + program->array_count;
         array++)
        if (array->escapes && !array->is_input && !array->is_scratch)
            return true;
    return wf_needs_atomics_on_host(kernel) ||
           kernel->summary->updated_by_pointer & kernel->proof.may_race;
}

weft_status wf_host_loop(const wf_kernel *kernel, const void *args, const weft_box *box,
                         void *const *lanes)
{
    if (kernel->kind == WF_FUSED_KERNEL)
        return wf_host_fused_loop(args, box, lanes);
    weft_box counted;
    if (WF_UNLIKELY(kernel->written->flags & WF_IS_COUNTED)) {
        counted = *box;
        counted.dim[0].hi = wf_min(counted.dim[0].hi, wf_count_in_arguments(kernel, args));
        box = &counted;
        if (wf_box_empty(box))
            return WEFT_OK;
    }
    if (!kernel->needs_generated_loop && !kernel->prefers_generated_loop) {
        kernel->written->loop[wf_host_isa()](args, box, lanes);
        return WEFT_OK;
    }
    wf_host_code *const code = atomic_load(&kernel->host_code);
    wf_tsan_acquire(&kernel->host_code);
    if (code && code->loop)
        return run_guarded(code->loop, kernel, args, box, lanes);
    if (!code || kernel->prefers_generated_loop) {
        kernel->written->loop[WEFT_ISA_BASE_](args, box, lanes);
        return WEFT_OK;
    }
    const bool takes_turns = needs_one_thread(kernel);
    if (takes_turns)
        (void)pthread_mutex_lock(&code->one_thread);
    kernel->written->loop[wf_host_isa()](args, box, lanes);
    if (takes_turns)
        (void)pthread_mutex_unlock(&code->one_thread);
    return WEFT_OK;
}
