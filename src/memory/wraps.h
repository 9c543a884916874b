/* The memory that is wrapped, so that none is wrapped twice. */
#ifndef WF_MEMORY_WRAPS_H
#define WF_MEMORY_WRAPS_H

#include "memory/buffer.h"

typedef struct wf_wrap wf_wrap;

/* Zero is empty. */
typedef struct {
    void *dense;      /* a tsearch tree of disjoint ranges */
    wf_wrap *pitched; /* their ranges may interleave, as two column blocks of one matrix do */
} wf_wraps;

weft_status wf_wraps_add(wf_wraps *wraps, const wf_buffer *buffer);
void wf_wraps_remove(wf_wraps *wraps, const wf_buffer *buffer);

#endif
