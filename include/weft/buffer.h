/* Buffers, slices, host access, and the submissions that only move data. */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include <stdbool.h>
#include <weft/types.h>

/* A handle of a buffer, or of a slice of one. It may be copied freely. */
typedef struct weft_buffer {
    weft_status status; /* not WEFT_OK when the call that made it failed */
    uint32_t context_;
    uint32_t index_, generation_;
    uint64_t lo_, hi_;
} weft_buffer;

typedef enum weft_mode {
    WEFT_READ = 1,
    WEFT_WRITE = 2,  /* overwrites every element, so the old contents are not needed */
    WEFT_UPDATE = 3, /* reads and writes */
    WEFT_COMMUTE_ = 0x10 | WEFT_UPDATE,
    WEFT_SCRATCH_ = 0x20 | WEFT_WRITE,
} weft_mode;

/* Describes row-major memory. Strides count elements, and may include padding. The last stride is
 * 1, except in the map of a slice that skips elements, such as a column. Dimensions past the rank
 * have extent 1. */
typedef struct weft_view {
    void *ptr;
    int32_t rank;
    int64_t extent[WEFT_MAX_RANK];
    int64_t stride[WEFT_MAX_RANK];
} weft_view;

/* Creates a buffer that reads as zeros, and takes memory only where it is used. `name` is copied,
 * appears in messages and traces, and may be NULL. `shape` must start at 0 in every dimension. */
WEFT_API weft_buffer weft_buffer_create(weft_context *context, const char *name, weft_type type,
                                        weft_box shape);

/* Creates a buffer over the caller's dense row-major memory. Once a submission uses a box of the
 * buffer, that box belongs to the runtime until a wait gives it back (see weft_wait), the buffer is
 * released, or the context is closed. Memory that this context has already wrapped is refused. */
WEFT_API weft_buffer weft_buffer_wrap(weft_context *context, const char *name, weft_type type,
                                      weft_box shape, void *host);

/* Like weft_buffer_wrap, for padded memory. `stride` has one entry for each dimension, and counts
 * elements. The last stride is 1. Each other stride is a multiple of the next, and leaves room for
 * the next dimension's extent. NULL means dense memory. The padding is never touched. */
WEFT_API weft_buffer weft_buffer_wrap_pitched(weft_context *context, const char *name,
                                              weft_type type, weft_box shape, void *host,
                                              const int64_t *stride);

/* Like weft_buffer_wrap_pitched, for memory that must not be written. Any call that would write the
 * buffer is refused. */
WEFT_API weft_buffer weft_buffer_wrap_const(weft_context *context, const char *name, weft_type type,
                                            weft_box shape, const void *host,
                                            const int64_t *stride);

/* Like weft_buffer_wrap_pitched, for memory whose first index is contiguous, as in Fortran. The
 * first stride is 1, and each other stride is a multiple of the one before. Maps and work on the
 * CPU use a row-major copy. */
WEFT_API weft_buffer weft_buffer_wrap_column_major(weft_context *context, const char *name,
                                                   weft_type type, weft_box shape, void *host,
                                                   const int64_t *stride);

/* Like weft_buffer_wrap_pitched, for memory on one device. The memory is used in place, and does
 * not count towards the option `device_memory`. Releasing the buffer or closing the context writes
 * the data back to it. For a sim device, pass any host memory. */
WEFT_API weft_buffer weft_buffer_wrap_device(weft_context *context, const char *name,
                                             weft_type type, weft_box shape, const char *device,
                                             void *memory, const int64_t *stride);

/* Stops waits from giving the buffer's wrapped memory back, so its data stays on the devices that
 * use it. The memory then belongs to the runtime until the buffer is released or the context is
 * closed. Read it after a weft_flush has finished, and write it through weft_put or weft_map. A
 * slice is refused. Other kinds of buffer stay on their devices anyway, and for them the call does
 * nothing. */
WEFT_API weft_status weft_buffer_keep_on_device(weft_buffer buffer);

/* Sets the order in which a device stores the buffer's dimensions, for later kernels. A NULL
 * `device` means every device but the CPU. `order` lists the dimensions from the outermost to the
 * contiguous one, and NULL means row-major. Kernels keep their indices, and tasks and maps still
 * see row-major memory. A slice is refused, and so is an order other than row-major for the CPU. */
WEFT_API weft_status weft_buffer_set_layout(weft_buffer buffer, const char *device,
                                            const int32_t *order);

/* Allocates zeroed, page-aligned host memory that the context's GPUs can copy at the full speed of
 * their link. Without a GPU it is ordinary memory. It stays valid after the context is closed.
 * Returns NULL on failure. */
WEFT_API void *weft_host_alloc(weft_context *context, size_t size);

/* Frees memory from weft_host_alloc. If any context still wraps a part of it, the call fails with
 * WEFT_ERR_INVALID and frees nothing. NULL is ignored. */
WEFT_API weft_status weft_host_free(void *memory);

/* Creates a token: a buffer that holds no data, and only orders tasks. Tasks name it with
 * weft_read, weft_write or weft_update, and get a view whose `ptr` is NULL. Release it like any
 * other buffer. */
WEFT_API weft_buffer weft_token_create(weft_context *context, const char *name);

/* Like weft_slice, but takes the box by pointer. */
WEFT_API weft_buffer weft_slice_by_pointer(weft_buffer buffer, const weft_box *box);

/* Returns a handle for a box of the buffer. The slice shares the buffer's data, and is indexed from
 * 0. `box` must have the buffer's rank, and lie inside it. A slice may be sliced again, and needs
 * no release. */
static inline weft_buffer weft_slice(weft_buffer buffer, weft_box box)
{
    return weft_slice_by_pointer(buffer, &box);
}

/* These three return slices too, which copy nothing and may be combined. doc/slices.md has the
 * details. The buffer must not be distributed. */

/* Gives a dense slice another shape with as many elements, in row-major order. */
WEFT_API weft_buffer weft_reshape(weft_buffer buffer, weft_box shape);

/* Keeps one index of a dimension, and drops that dimension. The rank must be at least 2. */
WEFT_API weft_buffer weft_select(weft_buffer buffer, int32_t dimension, int64_t index);

/* Keeps the indices 0, step, 2 * step, ... of a dimension. `step` is at least 1. */
WEFT_API weft_buffer weft_stride(weft_buffer buffer, int32_t dimension, int64_t step);

/* Returns the shape of a buffer or slice, or a box of rank 0 on failure. */
WEFT_API weft_box weft_buffer_shape(weft_buffer buffer);

/* Returns whether the buffer's elements match the type. It is false for an invalid handle. */
WEFT_API bool weft_buffer_holds(weft_buffer buffer, weft_type type);

/* Makes the handle and its slices invalid. Work that was already submitted still runs. A slice is
 * refused, and so is a buffer that is mapped.
 *
 * For a created buffer, the call never blocks. Blocks for a wrapped buffer: it waits for the
 * buffer's tasks, and writes the data back. If part of the data is spoiled, the rest is written
 * back, the buffer is released, and the first cause is returned. */
WEFT_API weft_status weft_buffer_release(weft_buffer buffer);

/* Blocks. weft_get copies the slice to dense row-major memory, and weft_put copies such memory to
 * the slice. Each waits for the tasks that touch the slice. A weft_get that fails may have copied a
 * part of the data. */
WEFT_API weft_status weft_get(weft_buffer buffer, void *dense);
WEFT_API weft_status weft_put(weft_buffer buffer, const void *dense);

/* Blocks. Makes the slice accessible in host memory, and delays conflicting work until weft_unmap.
 * With WEFT_WRITE the initial contents are undefined. A map that fails needs no weft_unmap, and
 * changes no data. */
WEFT_API weft_status weft_map(weft_buffer buffer, weft_mode mode, weft_view *out);

/* Ends a map of exactly this slice. It takes the calling thread's newest such map or, if that
 * thread has none, a map of another thread. */
WEFT_API weft_status weft_unmap(weft_buffer buffer);

/* Sets every element to *element, which has the buffer's type and is copied at the call. */
WEFT_API weft_event weft_fill(weft_queue *queue, weft_buffer buffer, const void *element);

/* Copies between two slices that have the same type and shape, and do not overlap. */
WEFT_API weft_event weft_copy(weft_queue *queue, weft_buffer to, weft_buffer from);

/* Copies the slice to the queue's device ahead of its use. Does nothing if the whole slice does not
 * fit on the device. */
WEFT_API weft_event weft_prefetch(weft_queue *queue, weft_buffer buffer);

/* Copies the slice to host memory. Wrapped memory may be read once the event has finished.
 * Submitted before a wait, a flush lets the download of each chunk overlap the work on the next. */
WEFT_API weft_event weft_flush(weft_queue *queue, weft_buffer buffer);

#endif
