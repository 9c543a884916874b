#include "device/stream_states.h"

#include <stdlib.h>

#include "util/error.h"

struct wf_state {
    wf_state *older;
    const weft_state *kind;
    weft_state calls; /* a copy, since `kind` may not outlast the body */
    void *value;
};

/* Comparing addresses is not enough: two kinds that are local variables may have the same
 * address. */
static const wf_state *find(const wf_state *state, const weft_state *kind)
{
    while (state && (state->kind != kind || state->calls.create != kind->create ||
                     state->calls.destroy != kind->destroy))
        state = state->older;
    return state;
}

static void destroy(wf_state *state)
{
    if (state->calls.destroy)
        state->calls.destroy(state->value);
    free(state);
}

/* Adds `made` to the list and returns it. If another thread has added the same kind first, this
 * destroys `made` and returns the other thread's state. */
static const wf_state *keep(wf_states *states, wf_state *made)
{
    made->older = atomic_load(&states->newest);
    do {
        const wf_state *const rival = find(made->older, made->kind);
        if (rival) {
            destroy(made);
            return rival;
        }
    } while (!atomic_compare_exchange_weak(&states->newest, &made->older, made));
    return made;
}

weft_status wf_states_get(wf_states *states, const weft_state *kind, void *stream, void **value)
{
    const wf_state *state = find(atomic_load(&states->newest), kind);
    if (!state) {
        wf_state *const made = malloc(sizeof *made);
        if (!made)
            return wf_no_memory();
        *made = (wf_state){NULL, kind, *kind, kind->create(stream)};
        if (!made->value) {
            free(made);
            return wf_fail(WEFT_ERR_TASK, "the state's create function returned NULL");
        }
        state = keep(states, made);
    }
    *value = state->value;
    return WEFT_OK;
}

void wf_states_destroy(wf_states *states)
{
    for (wf_state *state = atomic_exchange(&states->newest, NULL), *older = NULL; state;
         state = older) {
        older = state->older;
        destroy(state);
    }
}
