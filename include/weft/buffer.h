/* Buffers, slices, host access, and the submissions that only move data. */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include <weft/types.h>

/* A buffer or a slice of one. Copy it freely. */
typedef struct weft_buffer {
    weft_status status; /* not WEFT_OK when the call that made it failed */
    uint32_t context_;
    uint32_t index_, generation_;
    uint64_t lo_, hi_;
} weft_buffer;

typedef enum weft_mode {
    WEFT_READ = 1,
    WEFT_WRITE = 2,  /* overwrites all, and needs no old contents */
    WEFT_UPDATE = 3, /* reads and writes */
    WEFT_COMMUTE_ = 0x10 | WEFT_UPDATE,
    WEFT_SCRATCH_ = 0x20 | WEFT_WRITE,
} weft_mode;

/* Row-major memory. Strides count elements; the last is 1, and the others may be padded.
 * Dimensions past the rank have extent 1. */
typedef struct weft_view {
    void *ptr;
    int32_t rank;
    int64_t extent[WEFT_MAX_RANK];
    int64_t stride[WEFT_MAX_RANK];
} weft_view;

/* A buffer that reads as zeros and takes memory only where it is used. `name` is copied, appears in
 * messages and traces, and may be NULL. `shape` starts at 0 in every dimension. */
WEFT_API weft_buffer weft_buffer_create(weft_context *context, const char *name, weft_type type,
                                        weft_box shape);

/* A buffer whose home is the caller's dense row-major memory, which belongs to the runtime until
 * release or close. Memory that this context has wrapped already is refused. */
WEFT_API weft_buffer weft_buffer_wrap(weft_context *context, const char *name, weft_type type,
                                      weft_box shape, void *host);

/* As weft_buffer_wrap, for padded memory. `stride` has one entry for each dimension, in elements:
 * the last is 1, and each other is a multiple of the next that leaves room for the next extent.
 * NULL means dense. The padding is never touched. */
WEFT_API weft_buffer weft_buffer_wrap_pitched(weft_context *context, const char *name,
                                              weft_type type, weft_box shape, void *host,
                                              const int64_t *stride);

/* As weft_buffer_wrap_pitched, for memory that must not be written: whatever would write the
 * buffer is refused. */
WEFT_API weft_buffer weft_buffer_wrap_const(weft_context *context, const char *name, weft_type type,
                                            weft_box shape, const void *host,
                                            const int64_t *stride);

/* As weft_buffer_wrap_pitched, for memory whose first index is contiguous, as in Fortran: the first
 * stride is 1, and each other is a multiple of the one before. Work on the CPU, and maps, use a
 * row-major copy. */
WEFT_API weft_buffer weft_buffer_wrap_column_major(weft_context *context, const char *name,
                                                   weft_type type, weft_box shape, void *host,
                                                   const int64_t *stride);

/* As weft_buffer_wrap_pitched, for the memory of one device, to which release and close write back.
 * It is used in place, and does not count under `device_memory`. On sim any host memory will do. */
WEFT_API weft_buffer weft_buffer_wrap_device(weft_context *context, const char *name,
                                             weft_type type, weft_box shape, const char *device,
                                             void *memory, const int64_t *stride);

/* Sets how the buffer lies in a device's memory for later kernels, or in that of every device but
 * the CPU for NULL. `order` lists its dimensions from the outermost to the contiguous one; NULL is
 * row-major. No index changes, and tasks and maps still see row-major memory. A slice is refused,
 * and so is an order other than row-major for the CPU. */
WEFT_API weft_status weft_buffer_set_layout(weft_buffer buffer, const char *device,
                                            const int32_t *order);

/* Zeroed, page-aligned host memory that the context's GPUs copy at the link's full speed. Without a
 * GPU it is ordinary memory. It outlives the context. Returns NULL on failure. */
WEFT_API void *weft_host_alloc(weft_context *context, size_t size);

/* Frees what weft_host_alloc gave. It must no longer be wrapped, which is not checked. NULL is
 * ignored. */
WEFT_API weft_status weft_host_free(void *memory);

/* A buffer that holds no data. Tasks name it with weft_read, weft_write and weft_update to be
 * ordered by it, and get a view whose `ptr` is NULL. Release it as any buffer. */
WEFT_API weft_buffer weft_token_create(weft_context *context, const char *name);

/* weft_slice, with a box that is not copied. */
WEFT_API weft_buffer weft_slice_by_pointer(weft_buffer buffer, const weft_box *box);

/* The same data, indexed from 0. `box` has the buffer's rank, and lies inside it. Slices nest and
 * need no release. */
static inline weft_buffer weft_slice(weft_buffer buffer, weft_box box)
{
    return weft_slice_by_pointer(buffer, &box);
}

/* The shape of a buffer or slice. Its rank is 0 on failure. */
WEFT_API weft_box weft_buffer_shape(weft_buffer buffer);

/* Ends the handle and its slices; submitted work still runs. Never blocks for a created buffer.
 * Blocks for a wrapped one: waits for its tasks and writes it back. If part of it is spoiled, the
 * rest is written back, the buffer is released, and the first cause is returned. A slice, and a
 * buffer that is mapped, is refused. */
WEFT_API weft_status weft_buffer_release(weft_buffer buffer);

/* Block. Copy the slice to or from dense row-major memory, after the tasks that touch it. A get
 * that fails may have copied part. */
WEFT_API weft_status weft_get(weft_buffer buffer, void *dense);
WEFT_API weft_status weft_put(weft_buffer buffer, const void *dense);

/* Blocks. Shows the slice in host memory, and holds up conflicting work until weft_unmap. A
 * WEFT_WRITE map shows undefined contents. A map that fails needs no unmap and changes no data. */
WEFT_API weft_status weft_map(weft_buffer buffer, weft_mode mode, weft_view *out);

/* Ends a map of exactly this slice: the calling thread's newest, else another thread's. */
WEFT_API weft_status weft_unmap(weft_buffer buffer);

/* Sets every element to *element, which has the buffer's type and is copied at the call. */
WEFT_API weft_event weft_fill(weft_queue *queue, weft_buffer buffer, const void *element);

/* Copies between slices of one type and shape that do not overlap. */
WEFT_API weft_event weft_copy(weft_queue *queue, weft_buffer to, weft_buffer from);

/* Brings the slice to the queue's device ahead of its use. Does nothing if the device cannot hold
 * it at once. */
WEFT_API weft_event weft_prefetch(weft_queue *queue, weft_buffer buffer);

/* Brings the slice to host memory. Wrapped memory may be read once the event has finished. */
WEFT_API weft_event weft_flush(weft_queue *queue, weft_buffer buffer);

#endif
