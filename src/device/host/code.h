/* Generated loops for the host. The system's C compiler builds each into a shared object, which
 * goes through the disk cache. Call nothing here under the graph's lock, except wf_host_lacks_code.
 */
#ifndef WF_DEVICE_HOST_CODE_H
#define WF_DEVICE_HOST_CODE_H

#include <pthread.h>

#include "kernel/fault.h"
#include "trace/trace.h"
#include "util/options.h"
#include "util/text.h"

/* It lasts as long as its kernel. */
typedef struct wf_host_code {
    weft_loop_function_ *loop; /* NULL if it could not be built, so the compiled-in loop serves */
    void *library;
    pthread_mutex_t one_thread; /* for a compiled-in loop whose iterations meet in an update */
} wf_host_code;

/* The widest instruction set that this processor has, such as WEFT_ISA_AVX2_. */
int32_t wf_host_isa(void);

static inline bool wf_host_lacks_code(const wf_kernel *kernel)
{
    return WF_UNLIKELY(kernel->needs_generated_loop) && !atomic_load(&kernel->host_code);
}

/* Sets the kernel's `host_code`. If the cache lacks the code and no compiler can build it, this
 * says so on stderr, once in a process, and still succeeds, unless the kernel was made from text.
 */
weft_status wf_host_compile(const wf_kernel *kernel, const wf_options *options, wf_trace *trace);

/* Sets it only if the cache has the code. */
void wf_host_load_cached(const wf_kernel *kernel, const wf_options *options, wf_trace *trace);

/* For weft_compile. It only fills the cache. */
bool wf_is_host_target(const char *target);
weft_status wf_host_compile_ahead(const wf_options *options, const char *target, wf_text *source);

#endif
