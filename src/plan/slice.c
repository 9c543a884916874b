#include "plan/slice.h"

#include <string.h>

#include "util/error.h"

weft_status wf_slice_resolve_section(wf_slice *slice, const weft_buffer *handle)
{
    wf_buffer *const buffer = slice->buffer;
    WF_TRY(wf_section_decode(&buffer->memory->sections, handle, &slice->section));
    const uint32_t carries =
        wf_section_hull(slice->section, &slice->section.form->shape, &slice->storage);
    slice->box = &slice->storage;
    return buffer->home != &buffer->host && wf_is_padded(&buffer->host, carries)
               ? wf_host_allocation_unpad(buffer->memory, buffer)
               : WEFT_OK;
}

char *wf_slice_locate(const wf_slice *slice, const wf_allocation *allocation, int64_t *stride)
{
    if (slice->section.form)
        return wf_section_address(slice->buffer, allocation, slice->section,
                                  &slice->section.form->shape, stride);
    memcpy(stride, allocation->stride, sizeof allocation->stride);
    return wf_allocation_address(slice->buffer, allocation, slice->box);
}

weft_view wf_slice_view(const wf_slice *slice, const wf_allocation *allocation)
{
    const weft_box shape = wf_slice_shape(slice);
    weft_view view = {.rank = shape.rank};
    if (!wf_box_empty(&shape))
        view.ptr = wf_slice_locate(slice, allocation, view.stride);
    else if (slice->section.form)
        wf_dense_strides(&shape, 0, view.stride);
    else
        memcpy(view.stride, slice->buffer->host.stride, sizeof view.stride);
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++) {
        view.extent[d] = d < shape.rank ? shape.dim[d].hi : 1;
        view.stride[d] = d < shape.rank ? view.stride[d] : 1;
    }
    return view;
}

wf_section wf_slice_as_section(const wf_slice *slice, wf_section_form *room)
{
    return slice->section.form
               ? slice->section
               : wf_section_of_box(wf_buffer_shape(slice->buffer), slice->box, room);
}

bool wf_slices_are_same(const wf_slice *a, const wf_slice *b)
{
    return a->buffer == b->buffer && wf_box_equal(a->box, b->box) &&
           wf_sections_equal(a->section, b->section);
}

bool wf_slices_overlap(const wf_slice *a, const wf_slice *b)
{
    if (a->buffer != b->buffer || wf_box_empty(a->box) || wf_box_empty(b->box) ||
        !wf_box_overlaps(a->box, b->box))
        return false;
    wf_section_form forms[2];
    const wf_section one = wf_slice_as_section(a, &forms[0]);
    const wf_section other = wf_slice_as_section(b, &forms[1]);
    return wf_sections_may_overlap(one, &one.form->shape, other, &other.form->shape);
}
