/* Aligned memory for short-lived objects. Before version 2.38, glibc's aligned_alloc does not reuse
 * the blocks that it gave out. So a loop that calls it between long-lived allocations grows the
 * heap without limit. */
#ifndef WF_UTIL_ALIGNED_H
#define WF_UTIL_ALIGNED_H

#include <stdlib.h>

#include "util/basics.h"

/* `alignment` is a power of two, and at least that of a pointer. */
static inline void *wf_aligned_alloc(size_t alignment, size_t size)
{
    char *const block = malloc(size + alignment);
    if (!block)
        return NULL;
    void **const aligned = (void **)(void *)(block + alignment - (uintptr_t)block % alignment);
    aligned[-1] = block;
    return aligned;
}

static inline void wf_aligned_free(void *memory)
{
    if (memory)
        free(((void **)memory)[-1]);
}

#endif
