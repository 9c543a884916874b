/* Compiled code on disk, and sources saved to be compiled later. */
#ifndef WF_CODEGEN_CACHE_H
#define WF_CODEGEN_CACHE_H

#include "util/text.h"

/* `key` is all that the code depends on: compiler, options, target and source. `folder` may be
 * NULL. The code is the caller's to free; NULL means that there is none. */
void *wf_cache_load(const char *folder, const wf_text *key);

/* These return false, with errno set, if the file was not written. */
bool wf_cache_store(const char *folder, const wf_text *key, const void *code, size_t size);

/* As NAME-HASH.cu, so that the same source is the same file. */
bool wf_source_store(const char *folder, const char *name, const wf_text *source);

#endif
