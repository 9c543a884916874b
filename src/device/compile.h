/* From device source to code, through the disk cache; and saving source, to be compiled elsewhere.
 * None of it needs a card, and none may be called under the graph's lock. */
#ifndef WF_DEVICE_COMPILE_H
#define WF_DEVICE_COMPILE_H

#include "codegen/patterns.h"
#include "codegen/source.h"
#include "device/backend.h"

typedef struct {
    const wf_backend *backend;
    const char *target;
    wf_cache cache;
    bool must_store; /* else a cache that cannot be written is only slower */
} wf_compiler;

/* Adds the compiler's name to the source. The code is the caller's to free, and NULL after a
 * failure. With WEFT_ERR_COMPILE the message is the compiler's log. */
weft_status wf_compile(const wf_compiler *compiler, wf_text *source, void **code, bool *was_cached);

/* Finds the back end by the target's name, and keeps no code. WEFT_ERR_NO_DEVICE means that the
 * fault is not the source's. */
weft_status wf_compile_ahead(wf_compiler compiler, wf_text *source);

/* That of a short launch with no policy, of row-major arrays. */
wf_variant wf_plain_variant(const weft_kernel_ *kernel);

/* Turns the variant of a short launch into that of a long one. The body must be simple. */
void wf_unroll_variant(wf_variant *variant, const weft_kernel_ *kernel);

/* ---- The option `sources`. With a NULL folder these save nothing. */

weft_status wf_save_builtins(const char *folder);
weft_status wf_save_pattern(const char *folder, const wf_pattern *pattern);

/* With its twins for launches of another length, and for a GPU that starts none early. So a small
 * run prepares a large one anywhere. */
weft_status wf_save_kernel(const char *folder, const weft_kernel_ *kernel, wf_variant variant);

/* Cheap when repeated. The kernel's facts must be known. */
weft_status wf_save_plain_kernel(const char *folder, const weft_kernel_ *kernel);

#endif
