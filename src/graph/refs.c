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

static int compare(const void *first, const void *second)
{
    const wf_ref a = *(const wf_ref *)first;
    const wf_ref b = *(const wf_ref *)second;
    return (a > b) - (a < b);
}

void wf_refs_drop_repeats(wf_refs *refs)
{
    wf_ref *const items = wf_refs_items(refs);
    const uint32_t count = refs->count;
    qsort(items, count, sizeof *items, compare);
    refs->count = 0;
    for (uint32_t k = 0; k < count; k++)
        wf_refs_put(refs, items[k]);
}
