/* Buffer handles that have been looked up: whole buffers, boxes of them, and sections. */
#ifndef WF_PLAN_SLICE_H
#define WF_PLAN_SLICE_H

#include "memory/memory.h"

/* It is valid until the graph's lock is dropped. */
typedef struct {
    wf_buffer *buffer;
    /* Points to the buffer's own shape, or to `storage`. For a section it is the hull, on which
     * dependences and transfers work. */
    const weft_box *box;
    weft_box storage;
    wf_section section;
} wf_slice;

static inline bool wf_is_section(const weft_buffer *handle)
{
    return handle->status == WEFT_OK && handle->lo_ & WF_SECTION_BIT;
}

/* Under the lock. Completes a slice whose `buffer` is set. It may add nodes. */
weft_status wf_slice_resolve_section(wf_slice *slice, const weft_buffer *handle);

/* The shape that the program sees. */
static inline weft_box wf_slice_shape(const wf_slice *slice)
{
    return slice->section.form ? slice->section.form->shape : wf_box_shape(slice->box);
}

/* A write to a section does not overwrite the other elements of its hull, so it must keep them. */
static inline weft_mode wf_slice_mode(const wf_slice *slice, weft_mode mode)
{
    return WF_UNLIKELY(slice->section.form) && mode == WEFT_WRITE &&
                   wf_box_volume(slice->box) != wf_box_volume(&slice->section.form->shape)
               ? WEFT_UPDATE
               : mode;
}

/* Sets the slice's strides in an allocation that holds it, and returns the address of its first
 * element. It must not be empty. */
char *wf_slice_locate(const wf_slice *slice, const wf_allocation *allocation, int64_t *stride);

/* Describes the slice in such an allocation. `allocation` may be NULL for an empty slice. */
weft_view wf_slice_view(const wf_slice *slice, const wf_allocation *allocation);

/* Any slice as a section, whose form may be stored in *room. */
wf_section wf_slice_as_section(const wf_slice *slice, wf_section_form *room);

bool wf_slices_are_same(const wf_slice *a, const wf_slice *b);
bool wf_slices_overlap(const wf_slice *a, const wf_slice *b);

#endif
