#include "memory/wraps.h"

#include <search.h>
#include <stdlib.h>

#include "util/error.h"

struct wf_wrap {
    uintptr_t begin, end;
    const wf_buffer *buffer;
    wf_wrap *next;
};

/* Ranges that overlap are equal. */
static int compare(const void *first, const void *second)
{
    const wf_wrap *const a = first;
    const wf_wrap *const b = second;
    return (a->begin >= b->end) - (b->begin >= a->end);
}

/* The wrapped memory, with its dimensions renumbered so that it is row-major. */
static wf_window as_rows(const wf_buffer *buffer)
{
    const wf_window *const home = buffer->home;
    wf_window rows = {.data = home->data, .box.rank = home->box.rank};
    for (int32_t place = 0; place < rows.box.rank; place++) {
        rows.box.dim[place] = home->box.dim[wf_order_at(home->order, place)];
        rows.stride[place] = home->stride[wf_order_at(home->order, place)];
    }
    return rows;
}

static wf_wrap hull_of(const wf_buffer *buffer)
{
    const wf_window rows = as_rows(buffer);
    const weft_box *const shape = &rows.box;
    int64_t last = 0;
    for (int32_t d = 0; d < shape->rank; d++)
        last += (shape->dim[d].hi - 1) * rows.stride[d];
    const uintptr_t begin = (uintptr_t)buffer->home->data;
    return (wf_wrap){begin, begin + (uint64_t)(last + 1) * buffer->type.size, buffer, NULL};
}

static bool is_dense(const wf_wrap *hull)
{
    return hull->end - hull->begin ==
           (uint64_t)wf_buffer_bytes(hull->buffer, wf_buffer_shape(hull->buffer));
}

/* How many of the buffer's bytes lie below the address. */
static uint64_t bytes_below(const wf_buffer *buffer, uintptr_t address)
{
    if (address <= (uintptr_t)buffer->home->data)
        return 0;
    const wf_window rows = as_rows(buffer);
    const weft_box *const shape = &rows.box;
    uint64_t offset = address - (uintptr_t)buffer->home->data;
    uint64_t part = (uint64_t)wf_buffer_bytes(buffer, shape);
    uint64_t below = 0;
    for (int32_t d = 0; d < shape->rank; d++) {
        const uint64_t stride = (uint64_t)rows.stride[d] * buffer->type.size;
        if (offset / stride >= (uint64_t)shape->dim[d].hi)
            return below + part;
        part /= (uint64_t)shape->dim[d].hi;
        below += offset / stride * part;
        offset %= stride;
    }
    return below + offset;
}

static const wf_buffer *owner_of(wf_wraps *wraps, const wf_wrap *range, const wf_wrap *pitched)
{
    if (pitched)
        return bytes_below(pitched->buffer, range->end) > bytes_below(pitched->buffer, range->begin)
                   ? pitched->buffer
                   : NULL;
    wf_wrap *const *const found = tfind(range, &wraps->dense, compare);
    return found ? (*found)->buffer : NULL;
}

/* The buffer that shares a byte with the new one: `pitched`'s, or for NULL any dense one. */
static const wf_buffer *clash(wf_wraps *wraps, const wf_wrap *hull, const wf_wrap *pitched)
{
    const wf_buffer *owner = owner_of(wraps, hull, pitched);
    if (!owner || is_dense(hull))
        return owner;
    const wf_window rows = as_rows(hull->buffer);
    const weft_box *const shape = &rows.box;
    const uint64_t size = hull->buffer->type.size;
    int64_t at[WEFT_MAX_RANK] = {0};
    do {
        wf_wrap row = {.begin = hull->begin};
        for (int32_t d = 0; d < shape->rank; d++)
            row.begin += (uint64_t)(at[d] * rows.stride[d]) * size;
        row.end = row.begin + (uint64_t)shape->dim[shape->rank - 1].hi * size;
        owner = owner_of(wraps, &row, pitched);
    } while (!owner && weft_next_row_(at, shape, shape->rank));
    return owner;
}

weft_status wf_wraps_add(wf_wraps *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return WEFT_OK;
    const wf_wrap hull = hull_of(buffer);
    const wf_buffer *owner = clash(wraps, &hull, NULL);
    for (const wf_wrap *other = wraps->pitched; other && !owner; other = other->next)
        owner = compare(&hull, other) == 0 ? clash(wraps, &hull, other) : NULL;
    if (owner)
        return wf_invalid("buffer '%s': its memory is already wrapped, by buffer '%s'",
                          buffer->name, owner->name);

    wf_wrap *const wrap = malloc(sizeof *wrap);
    if (!wrap)
        return wf_no_memory();
    *wrap = hull;
    if (!is_dense(wrap)) {
        wrap->next = wraps->pitched;
        wraps->pitched = wrap;
    } else if (!tsearch(wrap, &wraps->dense, compare)) {
        free(wrap);
        return wf_no_memory();
    }
    return WEFT_OK;
}

void wf_wraps_remove(wf_wraps *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return;
    const wf_wrap hull = hull_of(buffer);
    wf_wrap *wrap = NULL;
    if (is_dense(&hull)) {
        wrap = *(wf_wrap **)tfind(&hull, &wraps->dense, compare);
        tdelete(&hull, &wraps->dense, compare);
    } else {
        wf_wrap **link = &wraps->pitched;
        while ((*link)->buffer != buffer)
            link = &(*link)->next;
        wrap = *link;
        *link = wrap->next;
    }
    free(wrap);
}
