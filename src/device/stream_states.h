/* Stream states: values that task bodies keep for one stream or worker, such as a library's
 * handle. */
#ifndef WF_DEVICE_STREAM_STATES_H
#define WF_DEVICE_STREAM_STATES_H

#include <stdatomic.h>
#include <weft/library.h>

typedef struct wf_state wf_state;

/* A zeroed list is empty. The list only grows, so the threads of a body may share it with no
 * lock. */
typedef struct {
    _Atomic(wf_state *) newest;
} wf_states;

weft_status wf_states_get(wf_states *states, const weft_state *kind, void *stream, void **value);

/* This calls user code. It destroys the newest state first, since that may depend on an older
 * one. */
void wf_states_destroy(wf_states *states);

#endif
