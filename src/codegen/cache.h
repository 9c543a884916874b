/* Compiled code on disk, and sources saved to be compiled later. */
#ifndef WF_CODEGEN_CACHE_H
#define WF_CODEGEN_CACHE_H

#include "util/options.h"
#include "util/text.h"

/* `key` is all that the code depends on: compiler, options, target and source. The code is the
 * caller's to free; NULL means that there is none. */
void *wf_cache_load(wf_cache cache, const wf_text *key);

/* These return false, with errno set, if the file was not written. EPERM means that the folder is
 * not private, and E2BIG that the entry alone is over the limit. */
bool wf_cache_store(wf_cache cache, const wf_text *key, const void *code, size_t size);

/* As NAME-HASH.cu, so that the same source is the same file. */
bool wf_source_store(const char *folder, const char *name, const wf_text *source);

#endif
