/* Buffers, their allocations, and the state of their fragments. The head of coherence.c defines the
 * terms and states the invariants. The graph's lock guards all of it. */
#ifndef WF_MEMORY_BUFFER_H
#define WF_MEMORY_BUFFER_H

#include "memory/allocation/heap.h"
#include "region/map.h"

/* Storage for a box of one buffer in one memory. Allocations may overlap. On the host a buffer has
 * one allocation, which covers the whole buffer, and a second one if it wraps memory that is not
 * row-major. */
typedef struct wf_allocation {
    char *data;
    uint8_t device;
    bool is_used; /* a submission that was accepted has used it */
    wf_order order;
    wf_block *block; /* NULL on the host, and for wrapped memory */
    struct wf_allocation *next;
    int64_t stride[WEFT_MAX_RANK]; /* in elements */
    weft_box box;

    /* Only allocations on devices use the remaining fields. */
    struct wf_buffer *buffer;
    struct wf_allocation *previous;
    wf_cell *leaf; /* its leaf in the buffer's `allocation_tree`, or NULL */
    wf_refs users; /* nodes that use it; each follows the block's last users */
    bool has_had_users;
    uint64_t stamp; /* the eviction clock when a node was last placed in it */
    struct wf_allocation_list *list;
    struct wf_allocation *older, *newer;
} wf_allocation;

typedef struct wf_allocation_list {
    wf_allocation *oldest, *newest;
} wf_allocation_list;

/* An allocation that holds a fragment's current contents, once `producer` has finished. */
typedef struct {
    wf_allocation *allocation;
    wf_ref producer;
} wf_replica;

enum { WF_FEW_REPLICAS = 2 };

/* A set of boxes of wrapped memory that a wait must give back: see wrapped/loans.h. Zero is the
 * empty set. */
typedef uint64_t wf_loan_set;

/* A box of a buffer whose elements all have the same last writer, readers and replicas. See the
 * head of coherence.c.
 *
 * `readers` may be incomplete, because summaries can hold some of the readers: see summaries.h. */
typedef struct {
    wf_ref writer;
    wf_replica *replicas;
    uint32_t replica_count;
    uint32_t replica_capacity : 30, is_zero : 1;
    uint32_t was_discarded : 1; /* so even if it is zero, earlier work may still use its memory */
    wf_refs readers;
    wf_replica few_replicas[WF_FEW_REPLICAS];
    /* Its slice code while it is in the table of tiles.h; else both are 0. */
    uint64_t tile_lo, tile_hi;
    wf_cell cell;
    /* The loans of its last writer; and of that writer and the readers since. */
    wf_loan_set writer_loans, user_loans;
    wf_loan_set loan; /* the latest loan of this box; zero once it has been given back */
} wf_fragment;

static inline wf_fragment *wf_fragment_of(wf_cell *cell)
{
    return cell ? WF_CONTAINER(cell, wf_fragment, cell) : NULL;
}

typedef struct {
    uint64_t lo;
    wf_fragment *fragment; /* NULL when the entry is free */
} wf_tile_entry;

/* The hash table of tiles.h. A zeroed table is empty. */
typedef struct {
    wf_tile_entry *entries;
    size_t count, capacity; /* the capacity is a power of two */
} wf_tiles;

typedef enum { WF_CREATED, WF_WRAPPED, WF_WRAPPED_CONST, WF_TOKEN } wf_origin;

/* An unreported refusal of a submission that would have written the buffer. A buffer lists one for
 * each report, oldest first: see refused.h. */
typedef struct wf_refusal {
    const wf_report *report; /* NULL if the buffer has no refusal */
    const wf_cause *cause;
    struct wf_refusal *later;
} wf_refusal;

/* The fields that a task on a whole buffer needs come first, so that it touches few cache lines. */
typedef struct wf_buffer {
    alignas(WF_CACHE_LINE) uint8_t origin;
    bool is_host_traced; /* the trace has counted its host memory */
    bool lends;          /* waits give its wrapped memory back: see wrapped/loans.h */
    uint32_t index;
    uint64_t whole_code;
    int64_t view_head;  /* of a view of the whole buffer; 0 if the buffer is empty */
    wf_fragment *whole; /* the only fragment, or NULL when there are several */
    wf_ref last_user;
    const wf_cause *spoil_cause; /* why `to_spoil` must still be spoiled, or NULL: see spoil.h */
    struct wf_memory *traced_by; /* NULL without a trace */
    wf_allocation host;          /* `data` is NULL until needed; `box` is the buffer's shape */

    weft_type type;
    wf_tiles tiles;
    wf_allocation *allocations; /* the list of all its allocations except `host` */
    wf_allocation *home;        /* the wrapped memory, which may be `host`; else NULL */
    wf_order *orders; /* the layout that kernels see on each device; NULL if all are row-major */
    wf_map fragments;
    struct wf_memory *memory;         /* set by wf_memory_add */
    struct wf_buffer *next_to_expand; /* NULL unless it is in the list of wrapped/give_back.c */
    size_t coalesce_at; /* twice the number of fragments that the last coalescing left */
    size_t visited;     /* fragments walked since the last coalescing */
    struct {
        bool is_joined, is_counted; /* is_joined: its uses must share one allocation */
        int64_t volume;
        weft_box hull;
    } placing; /* scratch space of allocation/place.c */

    int64_t transferred; /* bytes copied to and from its host memory so far */
    wf_pin *pin;
    wf_ref pinning;

    struct {
        struct wf_memory *memory;
        weft_box box;
    } to_spoil;
    wf_cell *allocation_tree; /* these three belong to allocation/allocations.c */
    size_t allocation_count, additions_since_regroup;
    wf_refusal refusal;
    struct wf_buffer *next_refused, **refused_link;
    struct {
        struct wf_buffer *next, **link; /* `link` is NULL unless it has overdue loans */
        weft_box box;
    } overdue;

    char *name;

    void *distributed; /* belongs to the extension; NULL for an ordinary buffer */
    /* The part that this process mostly uses; its rank is 0 unless the buffer is confined. */
    weft_box usual;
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

/* The host allocation that receives write-backs: the wrapped memory if that is on the host, and
 * otherwise the buffer's own host memory. */
static inline wf_allocation *wf_buffer_backing(wf_buffer *buffer)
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

/* The address of the element at the lower corner of `at`, which may lie outside the allocation. */
static inline char *wf_allocation_address(const wf_buffer *buffer, const wf_allocation *allocation,
                                          const weft_box *at)
{
    int64_t offset = 0;
    for (int32_t d = 0; d < at->rank; d++)
        offset += (at->dim[d].lo - allocation->box.dim[d].lo) * allocation->stride[d];
    return (char *)((uintptr_t)allocation->data + (uint64_t)offset * buffer->type.size);
}

/* Sets the allocation's box, and gives it dense strides in its own order of dimensions. */
static inline void wf_allocation_lay_out(wf_allocation *allocation, const weft_box *box)
{
    allocation->box = *box;
    wf_dense_strides(box, allocation->order, allocation->stride);
}

/* A handle names a slice by its two corners. Each corner is encoded as one number, in which the
 * digit for a dimension has the base extent + 1. This bit of `lo_` marks a slice, so that a slice
 * of the whole buffer differs from the buffer itself. */
#define WF_SLICE_BIT (UINT64_C(1) << 63)

/* No such code has this bit, which marks a section: see sections.h. */
#define WF_SECTION_BIT (UINT64_C(1) << 62)

typedef struct {
    uint64_t lo, hi;
} wf_slice_code;

/* Adds one dimension to a code. Start with a zeroed code, and add the dimensions in order. */
static inline void wf_slice_code_add(wf_slice_code *code, const wf_buffer *buffer, int32_t d,
                                     int64_t lo, int64_t hi)
{
    const uint64_t base = (uint64_t)wf_buffer_shape(buffer)->dim[d].hi + 1;
    *code = (wf_slice_code){code->lo * base + (uint64_t)lo, code->hi * base + (uint64_t)hi};
}

void wf_slice_encode(const wf_buffer *buffer, const weft_box *box, weft_buffer *handle);

static inline void wf_slice_decode(const wf_buffer *buffer, const weft_buffer *handle,
                                   weft_box *box)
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
    void *memory;          /* these four describe the memory to wrap */
    const int64_t *stride; /* NULL for dense */
    wf_order order;
    uint8_t device;
} wf_buffer_spec;

/* Checks a shape that a user gave, for elements of this size. */
weft_status wf_box_check_shape(const weft_box *shape, uint64_t element_size);

/* The first checks the description and makes the buffer. Neither function needs the lock. */
weft_status wf_buffer_new(const wf_buffer_spec *spec, wf_buffer **made);
void wf_buffer_delete(wf_buffer *buffer);

/* Sets the layout that kernels see on the devices. `dims` lists the dimensions from the outermost,
 * or is NULL for row-major. If `devices` is NULL, this applies to all devices except the host. */
weft_status wf_buffer_set_order(wf_buffer *buffer, const wf_device_set *devices,
                                const int32_t *dims);

#endif
