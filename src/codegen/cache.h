/* The disk cache of compiled code, and the saving of sources that are to be compiled later. */
#ifndef WF_CODEGEN_CACHE_H
#define WF_CODEGEN_CACHE_H

#include "util/options.h"
#include "util/text.h"

/* `key` holds all that the code depends on: the compiler, its options, the target and the source.
 * Returns NULL if the cache has no such code. The caller frees the result, which has *size bytes.
 */
void *wf_cache_load(wf_cache cache, const wf_text *key, size_t *size);

/* This function and the next return false, with errno set, if the file was not written. EPERM means
 * that the folder is not private, and E2BIG that the entry alone is larger than the cache's
 * limit. */
bool wf_cache_store(wf_cache cache, const wf_text *key, const void *code, size_t size);

/* Saves the source as NAME-HASH and the suffix, so that the same source always goes to the same
 * file. */
bool wf_source_store(const char *folder, const char *name, const char *suffix,
                     const wf_text *source);

#endif
