/* Keeps the cache's folder under its size limit, by removing the least recently used entries. */
#ifndef WF_CODEGEN_TRIM_H
#define WF_CODEGEN_TRIM_H

#include "util/basics.h"

/* The name of an entry, or of a file that is still being written, is 16 hexadecimal digits and one
 * of these suffixes. No other file is ever removed. */
#define WF_ENTRY_SUFFIX ".code"
#define WF_TEMPORARY_SUFFIX ".draft"

/* Call this after writing the entry `added`, which has `bytes` bytes and is not removed. A limit of
 * 0 means no limit. The function never waits for another process, and a failure only leaves the
 * folder larger. */
void wf_cache_trim(int directory, const char *added, int64_t bytes, int64_t limit);

#endif
