/* A registry of wrapped memory, which prevents any memory from being wrapped twice. Two buffers of
 * the same memory would each have their own replicas on devices, and would overwrite each other's
 * results. Only different contexts may share memory, and only if both wrap it as constant. */
#ifndef WF_MEMORY_WRAPPED_REGISTRY_H
#define WF_MEMORY_WRAPPED_REGISTRY_H

#include "memory/buffer.h"

/* A zeroed set is empty. */
typedef struct {
    void *dense; /* a tsearch tree of disjoint ranges */
    /* Padded buffers, whose ranges may interleave like two column blocks of one matrix. */
    wf_cell *pitched;
} wf_wrap_set;

/* The memory that one context wraps. It starts zeroed. While it is not empty, it is in a list that
 * the whole process shares. */
typedef struct wf_wrap_registry {
    wf_wrap_set writable, constant;
    size_t count;
    struct wf_wrap_registry *next, **link;
} wf_wrap_registry;

weft_status wf_wrap_registry_add(wf_wrap_registry *wraps, const wf_buffer *buffer);
void wf_wrap_registry_remove(wf_wrap_registry *wraps, const wf_buffer *buffer);

/* Fails if any context wraps a byte of the memory. Call it before freeing the memory. */
weft_status wf_wrap_registry_check_none_in(const void *memory, size_t size);

#endif
