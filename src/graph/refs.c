#include "graph/refs.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

weft_status wf_refs_grow(wf_refs *refs, size_t room)
{
    const size_t capacity = 2 * (size_t)refs->count + room;
    wf_ref *const items = capacity <= UINT32_MAX ? malloc(capacity * sizeof *items) : NULL;
    if (!items)
        return wf_no_memory();
    memcpy(items, wf_refs_items(refs), refs->count * sizeof *items);
    if (refs->spilled_capacity)
        free(refs->spilled);
    refs->spilled = items;
    refs->spilled_capacity = (uint32_t)capacity;
    return WEFT_OK;
}

void wf_refs_free(wf_refs *refs)
{
    if (refs->spilled_capacity)
        free(refs->spilled);
    *refs = (wf_refs){0};
}
