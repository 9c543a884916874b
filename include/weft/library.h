/* Working with other libraries: their handles and their streams. doc/libraries.md has examples. */
#ifndef WEFT_LIBRARY_H
#define WEFT_LIBRARY_H

#include <weft/task.h>

/* A kind of state, such as a cuBLAS handle. Its address is its identity, so make it static. */
typedef struct weft_state {
    void *(*create)(void *stream); /* gets frame->stream; returns NULL on failure */
    void (*destroy)(void *state);  /* may be NULL */
} weft_state;

/* Inside a body: the state of this kind for the stream or CPU worker that runs it, made at first
 * use. weft_close destroys it after all work, with its device current and its stream still there.
 * Returns NULL on failure, and the next call tries again. */
WEFT_API void *weft_stream_state(const weft_frame *frame, const weft_state *kind);

/* The next two take a queue with one device, and a cudaStream_t or hipStream_t of that device. NULL
 * is the default stream, and the only one allowed on cpu and sim. Neither can be recorded. The
 * queue's next wait reports a refusal too. */

/* The queue's later submissions start after the work that is now in `stream`. `written` lists the
 * slices which that work overwrites, of buffers that wrap the device's memory. They count as
 * weft_write accesses, so all queues, transfers and host access follow too. */
WEFT_API weft_event weft_queue_after_stream(weft_queue *queue, void *stream,
                                            const weft_buffer *written, size_t count);

/* Work added to `stream` later starts after the submission of `event`, of the same context. Blocks
 * until that is enqueued on the queue's GPU or, if it runs elsewhere, has finished. Returns its
 * failure if that is known by then, without marking it reported. */
WEFT_API weft_status weft_stream_after_event(weft_queue *queue, void *stream, weft_event event);

#endif
