/* What tasks keep for one stream or worker, such as a library's handle. */
#ifndef WF_DEVICE_STATES_H
#define WF_DEVICE_STATES_H

#include <stdatomic.h>
#include <weft/library.h>

typedef struct wf_state wf_state;

/* Zero is empty. The list only grows, so a body's own threads may share it without a lock. */
typedef struct {
    _Atomic(wf_state *) newest;
} wf_states;

weft_status wf_states_get(wf_states *states, const weft_state *kind, void *stream, void **value);

/* Runs user code. Newest first, since a state may be built on an earlier one. */
void wf_states_destroy(wf_states *states);

#endif
