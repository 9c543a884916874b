/* Keeping the cache's folder under its limit. */
#ifndef WF_CODEGEN_TRIM_H
#define WF_CODEGEN_TRIM_H

#include "util/basics.h"

/* Each follows 16 hexadecimal digits. No other file is ever removed. */
#define WF_ENTRY_SUFFIX ".code"
#define WF_DRAFT_SUFFIX ".draft"

/* After the entry `added`, of `bytes`, was written. That one stays. A limit of 0 is none. Nothing
 * here waits for another process, and a failure only leaves the folder larger. */
void wf_cache_trim(int directory, const char *added, int64_t bytes, int64_t limit);

#endif
