#include "plan/capture.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* For one buffer index: the generation that it had when the recording began, and the last
 * generation that the recording used. */
struct wf_known_buffer {
    uint32_t at_begin, last_used;
};

static weft_status grow_known(const wf_planner *planner, wf_capture_state *capture)
{
    const size_t count = planner->memory.entry_capacity;
    if (count <= capture->known_count)
        return WEFT_OK;
    struct wf_known_buffer *const known = realloc(capture->known, count * sizeof *known);
    if (!known)
        return wf_no_memory();
    memset(known + capture->known_count, 0, (count - capture->known_count) * sizeof *known);
    capture->known = known;
    capture->known_count = count;
    return WEFT_OK;
}

weft_status wf_capture_begin(wf_planner *planner, wf_capture_state *capture)
{
    *capture = (wf_capture_state){.next = planner->captures};
    WF_TRY(wf_recorded_boxes_open(&capture->boxes));
    if (grow_known(planner, capture) != WEFT_OK) {
        wf_recorded_boxes_close(&capture->boxes);
        return WEFT_ERR_NO_MEMORY;
    }
    for (uint32_t k = 0; k < planner->memory.entry_count && capture->known; k++)
        if (planner->memory.entries[k].buffer)
            capture->known[k].at_begin = planner->memory.entries[k].generation;
    planner->captures = capture;
    return WEFT_OK;
}

void wf_capture_end(wf_planner *planner, wf_capture_state *capture)
{
    wf_capture_state **link = &planner->captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    free(capture->known);
    wf_recorded_boxes_close(&capture->boxes);
}

weft_status wf_capture_note_use(wf_planner *planner, wf_capture_state *capture,
                                const weft_buffer *handle)
{
    if (handle->context_ != planner->id) /* scratch space, which has no buffer */
        return WEFT_OK;
    WF_TRY(grow_known(planner, capture));
    capture->known[handle->index_].last_used = handle->generation_;
    return WEFT_OK;
}

weft_status wf_captures_note_release(wf_planner *planner, const wf_buffer *buffer)
{
    const uint32_t generation = planner->memory.entries[buffer->index].generation;
    wf_capture_state *owner = NULL;
    for (wf_capture_state *capture = planner->captures; capture; capture = capture->next) {
        if (buffer->index >= capture->known_count ||
            capture->known[buffer->index].last_used != generation)
            continue;
        if (owner || capture->known[buffer->index].at_begin == generation)
            return WEFT_OK;
        owner = capture;
    }
    return owner && !buffer->last_user && !buffer->distributed
               ? wf_substitutes_add(&owner->substitutes, planner, buffer)
               : WEFT_OK;
}

static weft_status make_room(wf_substitutes *list, size_t more)
{
    if (list->count + more <= list->capacity)
        return WEFT_OK;
    const size_t capacity = 2 * list->count + more;
    wf_substitute *const grown = realloc(list->of, capacity * sizeof *grown);
    if (!grown)
        return wf_no_memory();
    list->of = grown;
    list->capacity = capacity;
    return WEFT_OK;
}

static weft_status add_buffer(wf_substitutes *list, wf_planner *planner, const wf_buffer_spec *spec,
                              const wf_order *orders)
{
    const size_t orders_size = WF_MAX_DEVICES * sizeof *orders;
    wf_buffer *substitute = NULL;
    WF_TRY(make_room(list, 1));
    WF_TRY(wf_buffer_new(spec, &substitute));
    /* A layout changes only the speed, so a failure to copy it is ignored. */
    if (orders && (substitute->orders = malloc(orders_size)))
        memcpy(substitute->orders, orders, orders_size);
    WF_TRY(wf_memory_add(&planner->memory, substitute));
    const weft_buffer handle = wf_planner_handle(planner, substitute);
    list->of[list->count++] = (wf_substitute){handle, handle, false};
    return WEFT_OK;
}

weft_status wf_substitutes_add_new(wf_substitutes *list, wf_planner *planner,
                                   const wf_buffer_spec *spec, const wf_order *orders,
                                   weft_buffer *made)
{
    WF_TRY(add_buffer(list, planner, spec, orders));
    list->of[list->count - 1].starts_undefined = true;
    *made = list->of[list->count - 1].substitute;
    return WEFT_OK;
}

weft_status wf_substitutes_add(wf_substitutes *list, wf_planner *planner, const wf_buffer *buffer)
{
    const wf_buffer_spec spec = {.name = buffer->name,
                                 .type = buffer->type,
                                 .shape = wf_buffer_shape(buffer),
                                 .origin = buffer->origin};
    WF_TRY(add_buffer(list, planner, &spec, buffer->orders));
    list->of[list->count - 1].released = wf_planner_handle(planner, buffer);
    return WEFT_OK;
}

weft_status wf_substitutes_append(wf_substitutes *list, wf_substitutes *more)
{
    WF_TRY(make_room(list, more->count));
    while (more->count)
        list->of[list->count++] = more->of[--more->count];
    return WEFT_OK;
}

/* If a release fails, the close of the context frees the buffer. */
void wf_substitutes_free(wf_substitutes *list, wf_planner *planner)
{
    for (size_t k = 0; k < list->count; k++)
        (void)wf_memory_release(&planner->memory,
                                wf_memory_find(&planner->memory, &list->of[k].substitute));
    free(list->of);
    *list = (wf_substitutes){0};
}

static int compare_handles(const void *one, const void *other)
{
    const weft_buffer *const a = one;
    const weft_buffer *const b = other;
    if (a->index_ != b->index_)
        return a->index_ < b->index_ ? -1 : 1;
    return (a->generation_ > b->generation_) - (a->generation_ < b->generation_);
}

void wf_substitutes_sort(wf_substitutes *list)
{
    if (list->count)
        qsort(list->of, list->count, sizeof *list->of, compare_handles);
}

void wf_substitutes_apply(const wf_substitutes *list, weft_access *accesses, size_t count)
{
    for (size_t k = 0; k < count && list->count; k++) {
        weft_buffer *const handle = &accesses[k].buffer;
        const wf_substitute *const found =
            bsearch(handle, list->of, list->count, sizeof *list->of, compare_handles);
        if (!found || handle->context_ != found->released.context_)
            continue;
        handle->index_ = found->substitute.index_;
        handle->generation_ = found->substitute.generation_;
    }
}
