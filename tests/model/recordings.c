/* Random recordings, changes to them, and what a replay does to the model. */
#include "model.h"

static array *temporary_like(const array *other)
{
    array *const made = blank_array(other->shape);
    made->is_temporary = true;
    made->handle = weft_buffer_create(ctx, "temporary", WEFT_TYPE(uint32_t), made->shape);
    return made;
}

/* Neighbouring steps often share a range, and the later step often reads what the earlier one
 * wrote. */
static step next_step(const graph *of, array *const *arrays, int count, bool may_fail)
{
    const step *const before = of->count ? &of->steps[of->count - 1] : NULL;
    if (!regular || one_in(8))
        return random_step(arrays, count, may_fail);
    return regular_step(before, arrays, count, may_fail);
}

void record_graph(graph *into, weft_queue *queue, array *const *arrays, bool may_fail)
{
    weft_graph_destroy(into->handle);
    CHECK_OK(weft_record_begin(queue));
    *into = (graph){.temporary_count = one_in(2) ? 0 : (int)random_between(1, GRAPH_TEMPORARIES)};
    array *all[ARRAYS + GRAPH_TEMPORARIES];
    memcpy(all, arrays, ARRAYS * sizeof(array *));
    for (int k = 0; k < into->temporary_count; k++)
        all[ARRAYS + k] = into->temporaries[k] = temporary_like(arrays[k]);
    for (const int64_t count = random_between(1, regular ? GRAPH_STEPS : 6); into->count < count;) {
        step *const next = &into->steps[into->count];
        *next = next_step(into, all, ARRAYS + into->temporary_count, may_fail);
        log_step("record", next);
        into->events[into->count++] = submit_step(queue, next);
        CHECK_OK(into->events[into->count - 1].status);
    }
    for (int k = 0; k < into->temporary_count; k++)
        CHECK_OK(weft_buffer_release(into->temporaries[k]->handle));
    into->handle = weft_record_end(queue);
    CHECK(into->handle != NULL);
}

/* A temporary cannot be sliced once it is released. */
static bool can_be_named(slice which)
{
    return !which.of->released &&
           (!which.of->is_temporary || volume(which.box) == volume(which.of->shape));
}

void amend_graph(graph *which, weft_queue *queue, array *const *arrays, bool may_fail)
{
    const int64_t k = random_between(0, which->count - 1);
    step *const changed = &which->steps[k];
    if (one_in(4) || !can_be_named(changed->to) || !can_be_named(changed->from))
        *changed = next_step(&(graph){0}, arrays, ARRAYS, may_fail);
    changed->salt = (changed->salt & 0x1ff00) | (random_word() & ~0x1ff00U);
    LOG("amend step %d", (int)k);
    log_step("to", changed);
    CHECK_OK(submit_step(weft_amend(queue, which->handle, which->events[k]), changed).status);
}

bool names_released(const graph *which)
{
    for (int k = 0; k < which->count; k++)
        if (which->steps[k].to.of->released || which->steps[k].from.of->released)
            return true;
    return false;
}

void clear_temporaries(const graph *which)
{
    for (int k = 0; k < which->temporary_count; k++) {
        const array *const fresh = which->temporaries[k];
        memset(fresh->values, 0, (size_t)volume(fresh->shape) * sizeof(uint32_t));
        memset(fresh->spoiled, 0, (size_t)volume(fresh->shape) * sizeof(bool));
    }
}

weft_status apply_graph(const graph *which)
{
    clear_temporaries(which);
    weft_status wanted = WEFT_OK;
    for (int k = 0; k < which->count; k++)
        if (apply_step(&which->steps[k]) != WEFT_OK)
            wanted = WEFT_ERR_TASK;
    return wanted;
}
