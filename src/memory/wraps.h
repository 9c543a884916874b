/* The memory that is wrapped, so that none is wrapped twice. */
#ifndef WF_MEMORY_WRAPS_H
#define WF_MEMORY_WRAPS_H

#include "memory/buffer.h"

/* Zero is empty. */
typedef struct {
    void *dense;      /* a tsearch tree of disjoint ranges */
    wf_cell *pitched; /* their ranges may interleave, as two column blocks of one matrix do */
} wf_wraps;

weft_status wf_wraps_add(wf_wraps *wraps, const wf_buffer *buffer);
void wf_wraps_remove(wf_wraps *wraps, const wf_buffer *buffer);

#endif
