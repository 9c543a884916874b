/* Compiles device source through the disk cache, and saves source to be compiled elsewhere. Nothing
 * here needs a device, and nothing may be called under the graph's lock. */
#ifndef WF_DEVICE_COMPILE_H
#define WF_DEVICE_COMPILE_H

#include "codegen/patterns.h"
#include "codegen/source.h"
#include "device/backend.h"
#include "device/op.h"

typedef struct {
    const wf_backend *backend;
    const char *target;
    wf_cache cache;
    bool must_store; /* if false, failing to write the cache is no error */
} wf_compiler;

/* Appends the compiler's name to the source, since the source is the cache's key. The caller frees
 * *code, which is NULL after a failure. With WEFT_ERR_COMPILE the message is the compiler's log. */
weft_status wf_compile(const wf_compiler *compiler, wf_text *source, void **code, bool *was_cached);

/* Fails with a message that says why code was not stored in the cache, given wf_cache_store's
 * errno. */
weft_status wf_refuse_cache(wf_cache cache, int error);

/* Compiles only to fill the cache. The target's name selects the back end. WEFT_ERR_NO_DEVICE means
 * that the compiler is missing or broken, and the source is not at fault. */
weft_status wf_compile_ahead(wf_compiler compiler, wf_text *source);

/* The variant for a short launch with no policy, whose arrays are row-major. */
wf_variant wf_plain_variant(const wf_kernel *kernel);

/* Turns the variant for a short launch into the one for a long launch. The kernel must have
 * `is_simple` set. */
void wf_unroll_variant(wf_variant *variant, const wf_kernel *kernel);

/* ---- Saving source for the option `sources`. With a NULL folder these save nothing. */

weft_status wf_save_builtins(const char *folder);
weft_status wf_save_pattern(const char *folder, const wf_pattern *pattern);

/* Also saves the variants for shorter and longer launches, and for a GPU without early launches. So
 * a small run on one machine can prepare for a large run on any other. */
weft_status wf_save_kernel(const char *folder, const wf_kernel *kernel, wf_variant variant);

/* Saves the variants of wf_plain_variant, the host's generated loop if there is one, and an
 * explanation of the launch. Repeating the call for one kernel is cheap, and saves nothing. */
weft_status wf_save_launch(const char *folder, const wf_kernel_op *launch);

#endif
