/* Tasks: the user's own code, with one body for each kind of device. */
#ifndef WEFT_TASK_H
#define WEFT_TASK_H

#include <stdbool.h>
#include <weft/buffer.h>

/* What a body receives. It is valid until the body returns. */
typedef struct weft_frame {
    const weft_view *view; /* one for each access, in order, in the memory of the body's device */
    const void *args;      /* the copy of the arguments; NULL when their size was 0 */
    void *stream;          /* a cudaStream_t or hipStream_t; NULL in a .cpu body */
    size_t view_count;
    void *states_;
    int32_t cores; /* how many cores the body has to itself: 1 unless its policy asked for more */
} weft_frame;

/* A body returns 0 for success. Any other value fails the task, and spoils what the task writes. */
typedef int weft_body(const weft_frame *frame);

/* The body `cpu` runs on the CPU and on sim devices. It also runs if the task has no body for the
 * queue's device. It is never called from inside a submit call.
 *
 * The bodies `cuda` and `hip` must only enqueue work on frame->stream. They may be called on any
 * thread, with their device current, and one at a time for each device. */
typedef struct weft_task {
    const char *name WEFT_OPTIONAL_;
    weft_body *cpu WEFT_OPTIONAL_;
    weft_body *cuda WEFT_OPTIONAL_;
    weft_body *hip WEFT_OPTIONAL_;
    /* Lets a replay capture the work of a GPU body once, and repeat that work without calling the
     * body. The work must depend only on the arguments and the views. While any thread replays or
     * waits in this context, no other thread may wait for the whole device, as
     * cudaDeviceSynchronize does. */
    bool capturable WEFT_OPTIONAL_;
    /* The task's rules for weft_graph_tangent and weft_graph_adjoint. A rule gets the task's
     * arguments. If the task has n accesses, the rule has n views of values and then n views of
     * their derivatives: see doc/derivatives.md. */
    const struct weft_task *tangent WEFT_OPTIONAL_;
    const struct weft_task *adjoint WEFT_OPTIONAL_;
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

/* The body promises to overwrite the whole slice. */
static inline weft_access weft_write(weft_buffer buffer)
{
    return weft_access_of_(WEFT_WRITE, buffer);
}

/* The body sees the old contents, and may change any of them. */
static inline weft_access weft_update(weft_buffer buffer)
{
    return weft_access_of_(WEFT_UPDATE, buffer);
}

/* A commutative update. Consecutive commutative updates of the same slice may run in any order, but
 * never at the same time. All other work sees them as ordinary updates in submission order. */
static inline weft_access weft_commute(weft_buffer buffer)
{
    return weft_access_of_(WEFT_COMMUTE_, buffer);
}

/* Gives the body a view of this many bytes in its device's memory, which is valid for as long as
 * the task's work runs. The view has rank 1 and undefined contents, and is aligned to 64 bytes. */
static inline weft_access weft_scratch(size_t bytes)
{
    const weft_buffer size = {WEFT_OK, 0, 0, 0, 0, bytes};
    return weft_access_of_(WEFT_SCRATCH_, size);
}

/* Submits a task. The task, its name and `size` bytes of `args` are copied at the call. One buffer
 * may be named twice. A refusal is in the event's status, and changes no data. */
WEFT_API weft_event weft_submit_list(weft_queue *queue, const weft_task *task, const void *args,
                                     size_t size, const weft_access *accesses, size_t count);

/* weft_submit(queue, task, args, size, accesses...) calls weft_submit_list with the accesses that
 * are written out as its last arguments. There may be none. */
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
