#include "device/states.h"

#include <stdlib.h>

#include "util/error.h"

struct wf_state {
    wf_state *older;
    const weft_state *kind;
    void (*destroy)(void *value);
    void *value;
};

static const wf_state *find(const wf_state *state, const weft_state *kind)
{
    while (state && state->kind != kind)
        state = state->older;
    return state;
}

static void destroy(wf_state *state)
{
    if (state->destroy)
        state->destroy(state->value);
    free(state);
}

/* Returns the state that is kept, which is another if another thread was quicker. */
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
        *made = (wf_state){NULL, kind, kind->destroy, kind->create(stream)};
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
