/* Working with other libraries: their handles and their streams. doc/libraries.md has examples. */
#ifndef WEFT_LIBRARY_H
#define WEFT_LIBRARY_H

#include <weft/task.h>

/* A kind of state, such as a cuBLAS handle. Weft identifies the kind by the address of this struct,
 * so make it static. */
typedef struct weft_state {
    void *(*create)(void *stream); /* gets frame->stream; returns NULL on failure */
    void (*destroy)(void *state);  /* may be NULL */
} weft_state;

/* Call this inside a body. Returns the state of this kind for the stream or CPU worker that runs
 * the body, and creates the state at its first use. Returns NULL on failure, and the next call
 * tries again. weft_close destroys the state after all work has finished, while its device is
 * current and its stream still exists. */
WEFT_API void *weft_stream_state(const weft_frame *frame, const weft_state *kind);

/* The next two functions take a queue with one device, and a cudaStream_t or hipStream_t of that
 * device. NULL means the default stream, and is the only stream allowed on cpu and sim. Neither
 * call can be recorded. A refusal is also reported by the queue's next wait. */

/* Makes the queue's later submissions start after the work that is now in `stream`. `written` lists
 * the slices that this work overwrites, which must belong to buffers that wrap the device's memory.
 * They count as weft_write accesses, so other queues, transfers and host access wait for the work
 * too. */
WEFT_API weft_event weft_queue_after_stream(weft_queue *queue, void *stream,
                                            const weft_buffer *written, size_t count);

/* Makes work that is added to `stream` later start after the submission of `event`, which must
 * belong to the same context. Blocks until that submission is enqueued on the queue's GPU or, if it
 * runs elsewhere, until it has finished. Returns the submission's failure if that is known by then,
 * without marking it as reported. */
WEFT_API weft_status weft_stream_after_event(weft_queue *queue, void *stream, weft_event event);

#endif
