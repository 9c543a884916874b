#include "memory/wrapped/registry.h"

#include <search.h>
#include <stdlib.h>

#include "util/error.h"
#include "util/thread.h"

typedef struct {
    uintptr_t begin, end;
    const wf_buffer *buffer; /* NULL in a search for any byte of the range */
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

/* Ranges that overlap compare as equal, so tfind finds any overlap. */
static int compare(const void *first, const void *second)
{
    const wf_wrap *const a = first;
    const wf_wrap *const b = second;
    return (a->begin >= b->end) - (b->begin >= a->end);
}

/* The wrapped memory, with its dimensions renumbered so that it is row-major. */
static wf_allocation as_rows(const wf_buffer *buffer)
{
    const wf_allocation *const home = buffer->home;
    wf_allocation rows = {.data = home->data, .box.rank = home->box.rank};
    for (int32_t place = 0; place < rows.box.rank; place++) {
        rows.box.dim[place] = home->box.dim[wf_order_at(home->order, place)];
        rows.stride[place] = home->stride[wf_order_at(home->order, place)];
    }
    return rows;
}

static wf_wrap hull_of(const wf_buffer *buffer)
{
    const wf_allocation rows = as_rows(buffer);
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
    const wf_allocation rows = as_rows(buffer);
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

static const wf_buffer *owner_of(wf_wrap_set *wraps, const wf_wrap *range, const wf_wrap *pitched)
{
    if (pitched)
        return bytes_below(pitched->buffer, range->end) > bytes_below(pitched->buffer, range->begin)
                   ? pitched->buffer
                   : NULL;
    wf_wrap *const *const found = tfind(range, &wraps->dense, compare);
    return found ? (*found)->buffer : NULL;
}

/* Returns a buffer that shares a byte with the new one, or NULL. It examines only the buffer of
 * `pitched`, or all dense buffers if `pitched` is NULL. */
static const wf_buffer *find_overlap(wf_wrap_set *wraps, const wf_wrap *hull,
                                     const wf_wrap *pitched)
{
    const wf_buffer *owner = owner_of(wraps, hull, pitched);
    if (!owner || !hull->buffer || is_dense(hull))
        return owner;
    const wf_allocation rows = as_rows(hull->buffer);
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

static weft_status add_dense(wf_wrap_set *wraps, const wf_wrap *hull)
{
    wf_wrap *const wrap = malloc(sizeof *wrap);
    if (wrap)
        *wrap = *hull;
    if (wrap && tsearch(wrap, &wraps->dense, compare))
        return WEFT_OK;
    free(wrap);
    return wf_no_memory();
}

static weft_status add_pitched(wf_wrap_set *wraps, const wf_wrap *hull)
{
    pitched_wrap *const added = malloc(sizeof *added);
    if (added)
        *added = (pitched_wrap){{.box = addresses_of(hull)}, *hull};
    if (added && wf_tree_insert(&wraps->pitched, &added->cell) == WEFT_OK)
        return WEFT_OK;
    free(added);
    return wf_no_memory();
}

static void remove_from(wf_wrap_set *wraps, const wf_wrap *hull)
{
    if (is_dense(hull)) {
        wf_wrap *const wrap = *(wf_wrap **)tfind(hull, &wraps->dense, compare);
        tdelete(hull, &wraps->dense, compare);
        free(wrap);
        return;
    }
    const weft_box range = addresses_of(hull);
    wf_cell *cell = wf_tree_first(wraps->pitched, &range);
    while (wrap_in(cell)->buffer != hull->buffer)
        cell = wf_tree_next(cell, &range);
    wf_tree_remove(&wraps->pitched, cell);
    free(WF_CONTAINER(cell, pitched_wrap, cell));
}

/* Returns a buffer of the set that shares a byte with the new one, or NULL. */
static const wf_buffer *find_in(wf_wrap_set *wraps, const wf_wrap *hull)
{
    const weft_box range = addresses_of(hull);
    const wf_buffer *owner = find_overlap(wraps, hull, NULL);
    for (wf_cell *other = wf_tree_first(wraps->pitched, &range); other && !owner;
         other = wf_tree_next(other, &range))
        owner = find_overlap(wraps, hull, wrap_in(other));
    return owner;
}

/* The registries of all contexts. The lock guards the list and all the sets in it. A thread that
 * needs a graph's lock too must take that one first. */
static struct {
    wf_lock lock;
    wf_wrap_registry *first;
} process;

static void lock_process(void)
{
    wf_lock_take(&process.lock);
}

static void unlock_process(void)
{
    wf_lock_drop(&process.lock);
}

/* A forked child has none of its parent's contexts, so it may wrap the same memory again. */
static void forget_parent(void)
{
    process.first = NULL;
    unlock_process();
}

static void watch_forks(void)
{
    (void)pthread_atfork(lock_process, unlock_process, forget_parent);
}

static void lock_watching_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    lock_process();
}

static wf_wrap_set *set_for(wf_wrap_registry *wraps, const wf_buffer *buffer)
{
    return buffer->origin == WF_WRAPPED_CONST ? &wraps->constant : &wraps->writable;
}

static weft_status add_locked(wf_wrap_registry *own, const wf_wrap *hull)
{
    const wf_buffer *const buffer = hull->buffer;
    for (wf_wrap_registry *each = process.first; each; each = each->next) {
        const wf_buffer *owner = find_in(&each->writable, hull);
        if (!owner && (each == own || buffer->origin != WF_WRAPPED_CONST))
            owner = find_in(&each->constant, hull);
        if (owner)
            return wf_invalid("buffer '%s': its memory is already wrapped, by buffer '%s'%s",
                              buffer->name, owner->name,
                              each == own ? ""
                                          : " of another context; release that first, or wrap "
                                            "it as constant in both");
    }
    wf_wrap_set *const set = set_for(own, buffer);
    WF_TRY(is_dense(hull) ? add_dense(set, hull) : add_pitched(set, hull));
    if (own->count++ == 0) {
        own->next = process.first;
        own->link = &process.first;
        if (own->next)
            own->next->link = &own->next;
        process.first = own;
    }
    return WEFT_OK;
}

weft_status wf_wrap_registry_add(wf_wrap_registry *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return WEFT_OK;
    const wf_wrap hull = hull_of(buffer);
    lock_watching_forks();
    const weft_status status = add_locked(wraps, &hull);
    unlock_process();
    return status;
}

void wf_wrap_registry_remove(wf_wrap_registry *wraps, const wf_buffer *buffer)
{
    if (wf_box_empty(wf_buffer_shape(buffer)))
        return;
    const wf_wrap hull = hull_of(buffer);
    lock_process();
    remove_from(set_for(wraps, buffer), &hull);
    if (--wraps->count == 0) {
        *wraps->link = wraps->next;
        if (wraps->next)
            wraps->next->link = wraps->link;
    }
    unlock_process();
}

weft_status wf_wrap_registry_check_none_in(const void *memory, size_t size)
{
    const wf_wrap range = {(uintptr_t)memory, (uintptr_t)memory + size, NULL};
    const wf_buffer *owner = NULL;
    lock_watching_forks();
    for (wf_wrap_registry *each = process.first; size && each && !owner; each = each->next) {
        owner = find_in(&each->writable, &range);
        owner = owner ? owner : find_in(&each->constant, &range);
    }
    const weft_status status =
        owner ? wf_invalid("the memory is still wrapped by buffer '%s': release that first",
                           owner->name)
              : WEFT_OK;
    unlock_process();
    return status;
}
