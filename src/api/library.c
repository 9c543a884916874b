/* Other libraries' state and streams. */
#include "api/handles.h"

static weft_status find_state(const weft_frame *frame, const weft_state *kind, void **value)
{
    if (!frame || !frame->states_)
        return wf_invalid("the frame is not one that a body received");
    if (!kind || !kind->create)
        return wf_invalid("the kind of state is NULL, or has no create function");
    return wf_states_get(frame->states_, kind, frame->stream, value);
}

void *weft_stream_state(const weft_frame *frame, const weft_state *kind)
{
    void *value = NULL;
    (void)wf_blame(__func__, find_state(frame, kind, &value));
    return value;
}
