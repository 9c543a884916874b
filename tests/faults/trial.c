#include "aftermath.h"

trial now;

bool went_well(weft_status status)
{
    static const char *const causes[][4] = {
        [HOST_MEMORY] = {"out of host memory", "the host has no", "allocate memory", "has no room"},
        [THREAD_START] = {"cannot start the thread"},
        [DEVICE_MEMORY] = {"has no room"}};
    if (status == WEFT_OK)
        return true;
    LOG("%s: %s", weft_status_name(status), weft_error());
    bool names_its_cause = strstr(weft_error(), "injected");
    for (size_t k = 0;
         now.kind < COUNT_OF(causes) && k < COUNT_OF(causes[0]) && causes[now.kind][k]; k++)
        names_its_cause |= strstr(weft_error(), causes[now.kind][k]) != NULL;
    CHECK(has_failed_a_call());
    CHECK(names_its_cause);
    return false;
}

weft_queue *try_queue(const char *on, unsigned flags)
{
    weft_queue *const made = weft_queue_create(now.context, on, flags);
    if (went_well(made ? WEFT_OK : WEFT_ERR_INVALID))
        now.queues[now.queue_count++] = made;
    now.lacks_a_queue |= !made;
    return made;
}

array *adopt(array *made)
{
    made->released = !went_well(made->handle.status);
    return now.arrays[now.array_count++] = made;
}

array *try_created(weft_box shape)
{
    array *const made = blank_array(shape);
    made->handle = weft_buffer_create(now.context, "created", WEFT_TYPE(uint32_t), shape);
    return adopt(made);
}

array *try_wrapped(weft_box shape)
{
    array *const made = blank_array(shape);
    made->host_size = 1;
    for (int d = shape.rank - 1; d >= 0; d--) {
        made->stride[d] = made->host_size;
        made->host_size *= extent_of(shape, d);
    }
    made->host = arena_alloc((size_t)made->host_size * sizeof *made->host);
    for (int64_t n = 0; n < made->host_size; n++)
        made->host[n] = made->values[n] = random_word();
    made->handle = weft_buffer_wrap(now.context, "wrapped", WEFT_TYPE(uint32_t), shape, made->host);
    return adopt(made);
}

step step_of(step_kind kind, slice to, slice from)
{
    return (step){
        .kind = kind, .to = to, .from = from, .range = shape_of(from.box), .salt = random_word()};
}

static void note_write(slice written, weft_event event)
{
    write_note *const added = arena_alloc(sizeof *added);
    *added = (write_note){NULL, written, event};
    *(now.first_write ? &now.last_write->next : &now.first_write) = added;
    now.last_write = added;
}

/* Returns whether the model must apply the step. If there was no memory to plan a whole submission,
 * the part that was planned runs, and everything that the submission would have written is
 * spoiled. */
static bool takes_effect(weft_queue *queue, weft_event event)
{
    now.owes_a_report |= queue && event.status != WEFT_OK;
    return went_well(event.status) || strstr(weft_error(), "only part of");
}

static void follow(const step *next, weft_event event)
{
    apply_step(next);
    if (next->kind != FLUSH && next->kind != PREFETCH && !next->to.of->is_temporary)
        note_write(written_footprint(next), event);
}

void try_step(weft_queue *queue, step next)
{
    log_step("try", &next);
    if (now.recording && !now.is_recording)
        return;
    const weft_event event = submit_step(queue, &next);
    const bool is_accepted = takes_effect(queue, event);
    if (now.recording) {
        now.recording->events[now.recording->count] = event;
        now.recording->steps[now.recording->count++] = next;
    } else if (is_accepted) {
        follow(&next, event);
    } else if (!next.to.of->refused_on && next.kind != FLUSH && next.kind != PREFETCH) {
        next.to.of->refused_on = queue;
    }
}

void try_wait(weft_queue *queue)
{
    now.has_had_a_report |= !went_well(weft_wait(queue)) && queue;
    for (int k = 0; k < now.array_count; k++)
        if (now.arrays[k]->refused_on == queue)
            now.arrays[k]->refused_on = NULL;
}

void try_get(slice which)
{
    went_well(get_if_possible(which));
}

void try_put(slice which)
{
    const int64_t count = volume(which.box);
    uint32_t *const dense = arena_alloc((size_t)count * sizeof *dense);
    for (int64_t n = 0; n < count; n++)
        dense[n] = random_word();
    if (!went_well(weft_put(handle_of(which), dense)))
        return;
    for (int64_t n = 0; n < count; n++)
        which.of->values[nth_cell(which, n)] = dense[n];
    note_write(which, (weft_event){0});
}

void try_map(slice which)
{
    weft_view view;
    if (!went_well(weft_map(handle_of(which), WEFT_UPDATE, &view)))
        return;
    for (int64_t n = 0, count = volume(which.box); n < count; n++) {
        uint32_t *const element = (uint32_t *)view.ptr + view_offset(&view, n);
        if (!check_value(which, n, *element))
            break;
        which.of->values[nth_cell(which, n)] = ++*element;
    }
    CHECK_OK(weft_unmap(handle_of(which)));
    note_write(which, (weft_event){0});
}

/* A release that is refused leaves the buffer as it was. */
void try_release(array *which)
{
    const bool is_whole = went_well(weft_buffer_release(which->handle));
    if (is_whole && which->host)
        check_host(whole(which));
    which->released = is_whole || weft_buffer_shape(which->handle).rank == 0;
}

void try_record_begin(graph *into, weft_queue *queue)
{
    *into = (graph){0};
    now.recording = into;
    now.is_recording = went_well(weft_record_begin(queue));
}

array *try_temporary(graph *of, weft_box shape)
{
    array *const made = of->temporaries[of->temporary_count++] = blank_array(shape);
    made->is_temporary = true;
    made->handle = weft_buffer_create(now.context, "temporary", WEFT_TYPE(uint32_t), shape);
    went_well(made->handle.status);
    return made;
}

/* A temporary that could not be released becomes an ordinary buffer, which the model does not
 * track. */
void try_record_end(weft_queue *queue)
{
    graph *const made = now.recording;
    bool is_usable = true;
    for (int k = 0; k < made->temporary_count; k++)
        is_usable &= went_well(weft_buffer_release(made->temporaries[k]->handle));
    now.recording = NULL;
    if (!now.is_recording)
        return;
    made->handle = weft_record_end(queue);
    if (!went_well(made->handle ? WEFT_OK : WEFT_ERR_INVALID) || is_usable)
        return;
    weft_graph_destroy(made->handle);
    made->handle = NULL;
}

void try_amend(graph *which, weft_queue *queue, int nth)
{
    step changed = which->steps[nth];
    changed.salt ^= 1;
    if (which->handle &&
        takes_effect(queue,
                     submit_step(weft_amend(queue, which->handle, which->events[nth]), &changed)))
        which->steps[nth] = changed;
}

void try_replay(const graph *which, weft_queue *queue, int64_t times)
{
    if (!which->handle)
        return;
    const weft_event event = weft_replay_times(queue, which->handle, times);
    if (!takes_effect(queue, event))
        return;
    while (times--) {
        clear_temporaries(which);
        for (int k = 0; k < which->count; k++)
            follow(&which->steps[k], event);
    }
    /* If there is no memory even to spoil the boxes of a buffer, Weft spoils their hull. */
    for (int k = 0; k < which->count && event.status != WEFT_OK && now.is_lasting; k++)
        note_write(whole(which->steps[k].to.of), event);
}

void run_trial(const scenario *what, fault planned)
{
    now = (trial){.what = what, .kind = planned.kind, .is_lasting = planned.lasts};
    if (what->flags & OPENS)
        fail_nth(planned);
    seed_random(1);
    ctx = now.context = weft_open(text_of("device=%s,threads=2,bind=0%s%s", device,
                                          *what->options ? "," : "", what->options));
    if (went_well(now.context ? WEFT_OK : WEFT_ERR_INVALID)) {
        if (!(what->flags & OPENS) && CHECK(weft_device_description(now.context, device)))
            fail_nth(planned);
        what->run();
        if (has_failed_a_call())
            inspect_and_close();
        else
            close_at_once();
    }
    stop_failing();
    ctx = NULL;
    arena_free();
}
