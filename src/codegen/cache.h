/* Compiled code on disk. A cache that cannot be used is only slower, so nothing here fails. */
#ifndef WF_CODEGEN_CACHE_H
#define WF_CODEGEN_CACHE_H

#include "util/text.h"

/* `key` is all that the code depends on: compiler, options, target and source. `folder` may be
 * NULL. The code is the caller's to free; NULL means that there is none. */
void *wf_cache_load(const char *folder, const wf_text *key);
void wf_cache_store(const char *folder, const wf_text *key, const void *code, size_t size);

#endif
