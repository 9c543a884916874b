#include "plan/drafts.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* The generations of the buffer that was there at the beginning, and of the last that was named. */
struct wf_known_buffer {
    uint32_t old, named;
};

static weft_status know_all(const wf_planner *planner, wf_draft *draft)
{
    const size_t count = planner->memory.entry_capacity;
    if (count <= draft->known_count)
        return WEFT_OK;
    struct wf_known_buffer *const known = realloc(draft->known, count * sizeof *known);
    if (!known)
        return wf_no_memory();
    memset(known + draft->known_count, 0, (count - draft->known_count) * sizeof *known);
    draft->known = known;
    draft->known_count = count;
    return WEFT_OK;
}

weft_status wf_draft_begin(wf_planner *planner, wf_draft *draft)
{
    *draft = (wf_draft){.next = planner->drafts};
    WF_TRY(know_all(planner, draft));
    for (uint32_t k = 0; k < planner->memory.entry_count && draft->known; k++)
        if (planner->memory.entries[k].buffer)
            draft->known[k].old = planner->memory.entries[k].generation;
    planner->drafts = draft;
    return WEFT_OK;
}

void wf_draft_end(wf_planner *planner, wf_draft *draft)
{
    wf_draft **link = &planner->drafts;
    while (*link != draft)
        link = &(*link)->next;
    *link = draft->next;
    free(draft->known);
}

weft_status wf_draft_note_use(wf_planner *planner, wf_draft *draft, const weft_buffer *handle)
{
    if (handle->context_ != planner->id) /* scratch */
        return WEFT_OK;
    WF_TRY(know_all(planner, draft));
    draft->known[handle->index_].named = handle->generation_;
    return WEFT_OK;
}

weft_status wf_drafts_note_release(wf_planner *planner, const wf_buffer *buffer)
{
    const uint32_t generation = planner->memory.entries[buffer->index].generation;
    wf_draft *owner = NULL;
    for (wf_draft *draft = planner->drafts; draft; draft = draft->next) {
        if (buffer->index >= draft->known_count || draft->known[buffer->index].named != generation)
            continue;
        if (owner || draft->known[buffer->index].old == generation)
            return WEFT_OK;
        owner = draft;
    }
    return owner && !buffer->last_user && !buffer->distributed
               ? wf_stand_ins_add(&owner->stand_ins, planner, buffer)
               : WEFT_OK;
}

static weft_status make_room(wf_stand_ins *list, size_t more)
{
    if (list->count + more <= list->capacity)
        return WEFT_OK;
    const size_t capacity = 2 * list->count + more;
    wf_stand_in *const grown = realloc(list->of, capacity * sizeof *grown);
    if (!grown)
        return wf_no_memory();
    list->of = grown;
    list->capacity = capacity;
    return WEFT_OK;
}

weft_status wf_stand_ins_add(wf_stand_ins *list, wf_planner *planner, const wf_buffer *buffer)
{
    const wf_buffer_spec spec = {.name = buffer->name,
                                 .type = buffer->type,
                                 .shape = wf_buffer_shape(buffer),
                                 .origin = buffer->origin};
    const size_t orders_size = WF_MAX_DEVICES * sizeof *buffer->orders;
    wf_buffer *twin = NULL;
    WF_TRY(make_room(list, 1));
    WF_TRY(wf_buffer_new(&spec, &twin));
    /* A layout changes only the speed. */
    if (buffer->orders && (twin->orders = malloc(orders_size)))
        memcpy(twin->orders, buffer->orders, orders_size);
    WF_TRY(wf_memory_add(&planner->memory, twin));
    list->of[list->count++] =
        (wf_stand_in){wf_planner_handle(planner, buffer), wf_planner_handle(planner, twin)};
    return WEFT_OK;
}

weft_status wf_stand_ins_append(wf_stand_ins *list, wf_stand_ins *more)
{
    WF_TRY(make_room(list, more->count));
    while (more->count)
        list->of[list->count++] = more->of[--more->count];
    return WEFT_OK;
}

/* After a failure to release, the close does it. */
void wf_stand_ins_free(wf_stand_ins *list, wf_planner *planner)
{
    for (size_t k = 0; k < list->count; k++)
        (void)wf_memory_release(&planner->memory,
                                wf_memory_find(&planner->memory, &list->of[k].stand_in));
    free(list->of);
    *list = (wf_stand_ins){0};
}

static int compare_handles(const void *one, const void *other)
{
    const weft_buffer *const a = one;
    const weft_buffer *const b = other;
    if (a->index_ != b->index_)
        return a->index_ < b->index_ ? -1 : 1;
    return (a->generation_ > b->generation_) - (a->generation_ < b->generation_);
}

void wf_stand_ins_sort(wf_stand_ins *list)
{
    if (list->count)
        qsort(list->of, list->count, sizeof *list->of, compare_handles);
}

void wf_stand_ins_apply(const wf_stand_ins *list, weft_access *accesses, size_t count)
{
    for (size_t k = 0; k < count && list->count; k++) {
        weft_buffer *const handle = &accesses[k].buffer;
        const wf_stand_in *const found =
            bsearch(handle, list->of, list->count, sizeof *list->of, compare_handles);
        if (!found || handle->context_ != found->released.context_)
            continue;
        handle->index_ = found->stand_in.index_;
        handle->generation_ = found->stand_in.generation_;
    }
}
