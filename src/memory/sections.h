/* The handles of sections (region/section.h). Everything here runs under the graph's lock.
 *
 * A handle has no room for a form, and needs no release. So a context keeps each different form
 * until it closes, and the handle has the form's number in `hi_`, and the offset in `lo_`. A form
 * names no buffer, so the handle can be aimed at any buffer of the same shape. */
#ifndef WF_MEMORY_SECTIONS_H
#define WF_MEMORY_SECTIONS_H

#include "memory/buffer.h"
#include "region/section.h"

/* A zeroed table is empty. */
typedef struct {
    struct wf_listed_form **forms; /* by number */
    size_t count, capacity;
    void *tree; /* of the same forms, for tsearch */
} wf_section_table;

void wf_section_table_free(wf_section_table *table);

/* Turns a handle of a buffer into one for this section of it, or for an ordinary slice if that is
 * the same. */
weft_status wf_section_encode(wf_section_table *table, const wf_buffer *buffer, wf_section section,
                              weft_buffer *handle);

/* The handle must have WF_SECTION_BIT. */
weft_status wf_section_decode(const wf_section_table *table, const weft_buffer *handle,
                              wf_section *section);

/* Like wf_allocation_address, for the section's first element, in an allocation that holds the hull
 * of `part`. Also sets the section's strides. */
static inline char *wf_section_address(const wf_buffer *buffer, const wf_allocation *allocation,
                                       wf_section section, const weft_box *part, int64_t *stride)
{
    const int64_t place =
        wf_section_locate(section, part, &allocation->box, allocation->stride, stride);
    return (char *)((uintptr_t)allocation->data + (uint64_t)place * buffer->type.size);
}

/* Whether the allocation has padding at the end of one of these dimensions. */
bool wf_is_padded(const wf_allocation *allocation, uint32_t dimensions);

#endif
