/* Buffers, their windows, and the state of their parts. All under the graph's lock.
 *
 * The state is that "after everything submitted so far". */
#ifndef WF_MEMORY_BUFFER_H
#define WF_MEMORY_BUFFER_H

#include "memory/heap.h"
#include "region/map.h"

/* A box of one buffer in one memory. Windows may overlap. The host has one, of the whole
 * buffer, and another if the wrapped memory is not row-major. */
typedef struct wf_window {
    char *data;
    uint8_t device;
    bool is_used; /* by a submission that was accepted */
    wf_order order;
    wf_block *block; /* NULL on the host, and for a home */
    struct wf_window *next;
    int64_t stride[WEFT_MAX_RANK]; /* in elements */
    weft_box box;

    /* The rest is only for those on devices. */
    struct wf_buffer *buffer;
    wf_refs users; /* each follows the block's last users */
    bool has_had_users;
    uint64_t stamp; /* of the last node placed in it */
    struct wf_window_list *list;
    struct wf_window *older, *newer;
} wf_window;

typedef struct wf_window_list {
    wf_window *oldest, *newest;
} wf_window_list;

/* A window that holds a fragment's current contents, once `producer` has finished. */
typedef struct {
    wf_window *window;
    wf_ref producer;
} wf_replica;

enum { WF_FEW_REPLICAS = 2 };

/* A box whose elements share one state.
 *
 * Hazards are the same in every memory, so conflicting tasks are ordered wherever they run. Each
 * reader follows the writer, and copies count as readers. So a node that follows the readers, or
 * the writer if there is none, follows every earlier use of the box in any window.
 *
 * Until its first write a created buffer holds zeros, which need no replica. */
typedef struct {
    wf_ref writer;
    wf_replica *replicas;
    uint32_t replica_count;
    uint32_t replica_capacity : 31, is_zero : 1;
    wf_refs readers;
    wf_replica few_replicas[WF_FEW_REPLICAS];
    uint64_t tile_lo, tile_hi; /* the slice by which it is listed in tiles.h; else both are 0 */
    wf_cell cell;
} wf_fragment;

static inline wf_fragment *wf_fragment_of(wf_cell *cell)
{
    return cell ? WF_CONTAINER(cell, wf_fragment, cell) : NULL;
}

typedef struct {
    uint64_t lo;
    wf_fragment *fragment; /* NULL when the entry is free */
} wf_tile_entry;

/* Zero is empty. */
typedef struct {
    wf_tile_entry *entries;
    size_t count, capacity; /* a power of two */
} wf_tiles;

typedef enum { WF_CREATED, WF_WRAPPED, WF_WRAPPED_CONST, WF_TOKEN } wf_origin;

/* How a buffer's data is arriving in chunks, for later launches to follow. */
typedef struct {
    wf_ref last;   /* it has all arrived once this has finished */
    int32_t depth; /* launches since the transfer */
    double slack;  /* nanoseconds of the transfer that they do not cover */
    int64_t border[WEFT_MAX_RANK], step[WEFT_MAX_RANK]; /* a step of 0 is no cut */
} wf_flow;

/* What a task on a whole buffer needs comes first. */
typedef struct wf_buffer {
    alignas(WF_CACHE_LINE) uint8_t origin;
    bool is_host_traced; /* the trace has heard of its host memory */
    uint32_t index;
    uint64_t whole_code;
    int64_t view_head; /* of the whole; 0 if it is empty */
    wf_fragment *whole; /* the only fragment, or NULL when there are several */
    wf_ref last_user;
    const wf_cause *lost;        /* part of a launch ran and the rest could not be planned */
    struct wf_memory *traced_by; /* NULL without a trace */
    wf_window host;              /* `data` is NULL until needed; `box` is the buffer's shape */

    weft_type type;
    wf_tiles tiles;
    wf_window *windows; /* all but `host` */
    wf_window *home;    /* the wrapped memory, which may be `host`; else NULL */
    wf_order *orders;   /* for kernels, by device; NULL if all are row-major */
    wf_map fragments;
    size_t tidy_at; /* a count of fragments */
    size_t visited; /* fragments walked since they were last tidied */
    struct {
        bool is_joined, is_counted; /* its uses share one window */
        int64_t volume;
        weft_box hull;
    } placing; /* only while a node is placed */

    int64_t travelled; /* bytes to and from its host memory */
    wf_pin *pin;
    wf_ref pinning;

    wf_flow flow;
    double regret; /* nanoseconds lost by leaving it where it is */
    int32_t moves; /* that regret has brought about */
    char *name;

    void *distributed; /* the extension's; NULL for an ordinary buffer */
    weft_box usual;    /* of rank 0 unless it is confined: see confine.c */
} wf_buffer;

static inline const weft_box *wf_buffer_shape(const wf_buffer *buffer)
{
    return &buffer->host.box;
}

static inline bool wf_buffer_is_wrapped(const wf_buffer *buffer)
{
    return buffer->origin == WF_WRAPPED || buffer->origin == WF_WRAPPED_CONST;
}

static inline bool wf_buffer_lives_on(const wf_buffer *buffer, uint8_t device)
{
    return buffer->home && buffer->home->device == device;
}

/* Where on the host its data is best kept. */
static inline wf_window *wf_buffer_backing(wf_buffer *buffer)
{
    return wf_buffer_lives_on(buffer, WF_HOST) ? buffer->home : &buffer->host;
}

static inline wf_order wf_buffer_order(const wf_buffer *buffer, uint8_t device)
{
    return buffer->orders ? buffer->orders[device] : 0;
}

static inline int64_t wf_buffer_bytes(const wf_buffer *buffer, const weft_box *box)
{
    return wf_box_volume(box) * (int64_t)buffer->type.size;
}

static inline int64_t wf_buffer_view_head(const wf_buffer *buffer, const weft_box *box)
{
    return wf_view_head(box->rank, buffer->origin == WF_TOKEN ? 0 : wf_box_extent(box, 0));
}

/* The address of the element `at`, which may be outside the window. */
static inline char *wf_window_address(const wf_buffer *buffer, const wf_window *window,
                                      const weft_box *at)
{
    int64_t offset = 0;
    for (int32_t d = 0; d < at->rank; d++)
        offset += (at->dim[d].lo - window->box.dim[d].lo) * window->stride[d];
    return (char *)((uintptr_t)window->data + (uint64_t)offset * buffer->type.size);
}

/* Sets the box, and dense strides in the window's order. */
static inline void wf_window_lay_out(wf_window *window, const weft_box *box)
{
    window->box = *box;
    wf_dense_strides(box, window->order, window->stride);
}

/* A corner of a box is one number, whose digits have the base extent + 1. This bit of `lo_` tells a
 * slice, even of everything, from the buffer itself. */
#define WF_SLICE_BIT (UINT64_C(1) << 63)
void wf_slice_encode(const wf_buffer *buffer, const weft_box *box, weft_buffer *handle);

static inline void wf_slice_decode(const wf_buffer *buffer, const weft_buffer *handle, weft_box *box)
{
    uint64_t lo = handle->lo_ & ~WF_SLICE_BIT;
    uint64_t hi = handle->hi_;
    box->rank = wf_buffer_shape(buffer)->rank;
    for (int32_t d = box->rank - 1; d > 0; d--) {
        const uint64_t base = (uint64_t)wf_buffer_shape(buffer)->dim[d].hi + 1;
        box->dim[d].lo = (int64_t)(lo % base);
        box->dim[d].hi = (int64_t)(hi % base);
        lo /= base;
        hi /= base;
    }
    box->dim[0].lo = (int64_t)lo;
    box->dim[0].hi = (int64_t)hi;
}

typedef struct {
    const char *name;
    weft_type type;
    const weft_box *shape;
    wf_origin origin;
    void *memory;          /* these four are of what is wrapped */
    const int64_t *stride; /* NULL for dense */
    wf_order order;
    uint8_t device;
} wf_buffer_spec;

/* Checks the description and makes the buffer. These two need no lock. */
weft_status wf_buffer_new(const wf_buffer_spec *spec, wf_buffer **made);
void wf_buffer_delete(wf_buffer *buffer);

/* `dims` lists the dimensions from the outermost, or is NULL for row-major. NULL `devices` is all
 * but the host. */
weft_status wf_buffer_set_order(wf_buffer *buffer, const wf_device_set *devices,
                                const int32_t *dims);

#endif
