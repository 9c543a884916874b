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

#endif
