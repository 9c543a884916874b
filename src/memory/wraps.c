#include "memory/wraps.h"

#include <search.h>
#include <stdlib.h>

#include "util/error.h"

typedef struct {
    uintptr_t begin, end;
    const wf_buffer *buffer;
} wf_wrap;

typedef struct {
    wf_cell cell; /* its box is the range of addresses */
    wf_wrap wrap;
} pitched_wrap;

static weft_box addresses_of(const wf_wrap *wrap)
{
    return (weft_box){1, {{(int64_t)wrap->begin, (int64_t)wrap->end}}};
}

static wf_wrap *wrap_in(wf_cell *cell)
{
    return &WF_CONTAINER(cell, pitched_wrap, cell)->wrap;
}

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
    return (wf_wrap){begin, begin + (uint64_t)(last + 1) * buffer->type.size, buffer};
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

static weft_status add_dense(wf_wraps *wraps, const wf_wrap *hull)
{
    wf_wrap *const wrap = malloc(sizeof *wrap);
    if (wrap)
        *wrap = *hull;
    if (wrap && tsearch(wrap, &wraps->dense, compare))
        return WEFT_OK;
    free(wrap);
    return wf_no_memory();
}

static weft_status add_pitched(wf_wraps *wraps, const wf_wrap *hull)
{
    pitched_wrap *const added = malloc(sizeof *added);
    if (added)
        *added = (pitched_wrap){{.box = addresses_of(hull)}, *hull};
    if (added && wf_tree_insert(&wraps->pitched, &added->cell) == WEFT_OK)
        return WEFT_OK;
    free(added);
    return wf_no_memory();
}

weft_status wf_wraps_add(wf_wraps *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return WEFT_OK;
    const wf_wrap hull = hull_of(buffer);
    const weft_box range = addresses_of(&hull);
    const wf_buffer *owner = clash(wraps, &hull, NULL);
    for (wf_cell *other = wf_tree_first(wraps->pitched, &range); other && !owner;
         other = wf_tree_next(other, &range))
        owner = clash(wraps, &hull, wrap_in(other));
    if (owner)
        return wf_invalid("buffer '%s': its memory is already wrapped, by buffer '%s'",
                          buffer->name, owner->name);
    return is_dense(&hull) ? add_dense(wraps, &hull) : add_pitched(wraps, &hull);
}

void wf_wraps_remove(wf_wraps *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return;
    const wf_wrap hull = hull_of(buffer);
    if (is_dense(&hull)) {
        wf_wrap *const wrap = *(wf_wrap **)tfind(&hull, &wraps->dense, compare);
        tdelete(&hull, &wraps->dense, compare);
        free(wrap);
        return;
    }
    const weft_box range = addresses_of(&hull);
    wf_cell *cell = wf_tree_first(wraps->pitched, &range);
    while (wrap_in(cell)->buffer != buffer)
        cell = wf_tree_next(cell, &range);
    wf_tree_remove(&wraps->pitched, cell);
    free(WF_CONTAINER(cell, pitched_wrap, cell));
}
