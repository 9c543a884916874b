#include "memory/sections.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

typedef struct wf_listed_form {
    wf_section_form form;
    size_t number;
} listed_form;

static int compare_forms(const void *one, const void *other)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a tidy form has zeros as padding. */
    return memcmp(one, other, sizeof(wf_section_form));
}

void wf_section_table_free(wf_section_table *table)
{
    tdestroy(table->tree, free);
    free((void *)table->forms);
}

static weft_status add_form(wf_section_table *table, const wf_section_form *form, uint64_t *number)
{
    if (table->count == table->capacity) {
        const size_t capacity = 2 * table->capacity + 16;
        void *const forms = realloc((void *)table->forms, capacity * sizeof(listed_form *));
        if (!forms)
            return wf_no_memory();
        table->forms = (listed_form **)forms;
        table->capacity = capacity;
    }
    listed_form *const listed = malloc(sizeof *listed);
    if (listed)
        memcpy(&listed->form, form, sizeof *form);
    if (!listed || !tsearch(listed, &table->tree, compare_forms)) {
        free(listed);
        return wf_no_memory();
    }
    *number = listed->number = table->count;
    table->forms[table->count++] = listed;
    return WEFT_OK;
}

weft_status wf_section_encode(wf_section_table *table, const wf_buffer *buffer, wf_section section,
                              weft_buffer *handle)
{
    const weft_box *const shape = &section.form->shape;
    weft_box hull;
    (void)wf_section_hull(section, shape, &hull);
    const weft_box hull_shape = wf_box_shape(&hull);
    if (hull.rank == shape->rank && wf_box_equal(&hull_shape, shape)) {
        wf_slice_encode(buffer, &hull, handle);
        return WEFT_OK;
    }
    listed_form *const *const found = tfind(section.form, &table->tree, compare_forms);
    if (found)
        handle->hi_ = (*found)->number;
    else
        WF_TRY(add_form(table, section.form, &handle->hi_));
    handle->lo_ =
        WF_SLICE_BIT | WF_SECTION_BIT | (wf_box_empty(shape) ? 0 : (uint64_t)section.offset);
    return WEFT_OK;
}

weft_status wf_section_decode(const wf_section_table *table, const weft_buffer *handle,
                              wf_section *section)
{
    if (handle->hi_ >= table->count)
        return wf_invalid("the slice is none that Weft gave out");
    *section = (wf_section){&table->forms[handle->hi_]->form,
                            (int64_t)(handle->lo_ & ~(WF_SLICE_BIT | WF_SECTION_BIT))};
    return WEFT_OK;
}

bool wf_is_padded(const wf_allocation *allocation, uint32_t dimensions)
{
    for (int32_t a = 1; a < allocation->box.rank; a++)
        if (dimensions >> a & 1 &&
            allocation->stride[a - 1] != allocation->stride[a] * wf_box_extent(&allocation->box, a))
            return true;
    return false;
}
