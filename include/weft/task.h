/* Tasks: the user's own code, with one body for each kind of device. */
#ifndef WEFT_TASK_H
#define WEFT_TASK_H

#include <weft/buffer.h>

/* What a body receives. It lasts until the body returns. */
typedef struct weft_frame {
    const weft_view *view; /* one for each access, in order, in the memory of the body's device */
    const void *args;      /* the copy of the arguments; NULL when their size was 0 */
    void *stream;          /* a cudaStream_t or hipStream_t; NULL in a .cpu body */
    size_t view_count;
    void *states_;
    int32_t cores; /* that the body has to itself: 1 unless its policy asked for more */
} weft_frame;

/* Returns 0 for success. Anything else fails the task and spoils what it writes. */
typedef int weft_body(const weft_frame *frame);

/* `cpu` runs on the CPU and on sim devices, and wherever the queue's device has no body; never
 * inside a submit call. `cuda` and `hip` only enqueue work on frame->stream. They are called on
 * any thread, with the device current, one at a time for each device. */
typedef struct weft_task {
    const char *name WEFT_OPTIONAL_;
    weft_body *cpu WEFT_OPTIONAL_;
    weft_body *cuda WEFT_OPTIONAL_;
    weft_body *hip WEFT_OPTIONAL_;
} weft_task;

/* The mode comes first so that a bare buffer in a list of accesses does not compile. */
typedef struct weft_access {
    weft_mode mode;
    weft_buffer buffer;
} weft_access;

static inline weft_access weft_access_of_(weft_mode mode, weft_buffer buffer)
{
    const weft_access access = {mode, buffer};
    return access;
}

/* The body only reads the slice. */
static inline weft_access weft_read(weft_buffer buffer)
{
    return weft_access_of_(WEFT_READ, buffer);
}

/* Promises to overwrite the whole slice. */
static inline weft_access weft_write(weft_buffer buffer)
{
    return weft_access_of_(WEFT_WRITE, buffer);
}

/* The body finds the old contents, and may change any of them. */
static inline weft_access weft_update(weft_buffer buffer)
{
    return weft_access_of_(WEFT_UPDATE, buffer);
}

/* An update that may run before or after neighbouring commutative updates of the same slice, but
 * never at the same time. Everything else sees them all as updates in submission order. */
static inline weft_access weft_commute(weft_buffer buffer)
{
    return weft_access_of_(WEFT_COMMUTE_, buffer);
}

/* A view of this many bytes in the memory of the body's device, for as long as the task's work
 * runs. It has rank 1 and undefined contents, and is aligned to 64 bytes. */
static inline weft_access weft_scratch(size_t bytes)
{
    const weft_buffer size = {WEFT_OK, 0, 0, 0, 0, bytes};
    return weft_access_of_(WEFT_SCRATCH_, size);
}

/* weft_submit_list, told the size of the caller's weft_task so that the struct can grow. */
WEFT_API weft_event weft_submit_sized(weft_queue *queue, const weft_task *task, size_t task_size,
                                      const void *args, size_t size, const weft_access *accesses,
                                      size_t count);

/* Submits a task. The task, its name and `size` bytes of `args` are copied at the call. One buffer
 * may be named twice. A refusal is in the event's status, and changes no data. */
static inline weft_event weft_submit_list(weft_queue *queue, const weft_task *task,
                                          const void *args, size_t size,
                                          const weft_access *accesses, size_t count)
{
    return weft_submit_sized(queue, task, sizeof(weft_task), args, size, accesses, count);
}

/* weft_submit(queue, task, args, size, accesses...) is weft_submit_list with none or more accesses
 * written out. */
#ifdef __cplusplus

template <class... Access>
static inline weft_event weft_submit(weft_queue *queue, const weft_task *task, const void *args,
                                     size_t size, Access... accesses)
{
    const weft_access list[] = {accesses..., weft_access{}};
    return weft_submit_list(queue, task, args, size, list, sizeof...(Access));
}

#else

#define weft_submit(queue, task, args, ...)                                                        \
    WEFT_SUBMIT_(queue, task, args, __VA_ARGS__, {.mode = WEFT_READ})
#define WEFT_SUBMIT_(queue, task, args, size, ...)                                                 \
    weft_submit_list(queue, task, args, size, (const weft_access[]){__VA_ARGS__},                  \
                     sizeof((const weft_access[]){__VA_ARGS__}) / sizeof(weft_access) - 1)

#endif

#endif
