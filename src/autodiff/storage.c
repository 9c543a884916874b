#include "autodiff/storage.h"

#include <string.h>

typedef struct wf_storage_class {
    struct wf_storage_class *next;
    wf_buffer_form form;
    wf_storage_slot *free;
} storage_class;

weft_buffer wf_ad_temporary(wf_ad_job *job, const wf_buffer_form *form)
{
    const wf_buffer_spec spec = {.name = form->name,
                                 .type = form->type,
                                 .shape = &form->shape,
                                 .origin = form->is_token ? WF_TOKEN : WF_CREATED};
    weft_buffer made = {0};
    if (!job->recording)
        return made;
    wf_graph_lock(&job->planner->graph);
    const weft_status status = wf_substitutes_add_new(&job->recording->temporaries, job->planner,
                                                      &spec, form->orders, &made);
    wf_graph_unlock(&job->planner->graph);
    wf_ad_try(job, status);
    return made;
}

wf_buffer_form wf_form_with_shape(const char *name, weft_type type, weft_box shape)
{
    return (wf_buffer_form){name, type, shape, NULL, shape, false};
}

/* A buffer takes memory only where it is used. Slots that use most of theirs are all alike. */
static const weft_box *counted_box(const wf_buffer_form *form)
{
    return wf_box_empty(&form->used) || wf_box_volume(&form->used) > wf_box_volume(&form->shape) / 2
               ? &form->shape
               : &form->used;
}

int64_t wf_form_bytes(const wf_buffer_form *form)
{
    return wf_box_volume(counted_box(form)) * (int64_t)form->type.size;
}

static bool are_alike(const wf_buffer_form *a, const wf_buffer_form *b)
{
    return a->shape.rank == b->shape.rank && wf_box_equal(&a->shape, &b->shape) &&
           wf_box_equal(counted_box(a), counted_box(b)) && wf_types_match(&a->type, &b->type) &&
           (a->type.kind_ != WEFT_KIND_OTHER_ || strcmp(a->type.name, b->type.name) == 0) &&
           (a->orders && b->orders
                ? memcmp(a->orders, b->orders, WF_MAX_DEVICES * sizeof *a->orders) == 0
                : a->orders == b->orders);
}

wf_storage_slot *wf_slot_acquire(wf_ad_job *job, wf_storage_pool *pool, const wf_buffer_form *form)
{
    storage_class *class = pool->classes;
    while (class && !are_alike(&class->form, form))
        class = class->next;
    if (!class) {
        class = WF_NEW(&job->workspace, storage_class, 1);
        *class = (storage_class){pool->classes, *form, NULL};
        class->form.name = pool == &job->derivatives ? "derivative" : "tape";
        pool->classes = class;
    }
    wf_storage_slot *slot = class->free;
    if (slot) {
        class->free = slot->next;
    } else {
        slot = WF_NEW(&job->workspace, wf_storage_slot, 1);
        *slot = (wf_storage_slot){.class = class, .handle = wf_ad_temporary(job, &class->form)};
        pool->bytes += wf_form_bytes(form);
    }
    return wf_slot_share(slot);
}

wf_storage_slot *wf_slot_share(wf_storage_slot *slot)
{
    slot->users++;
    return slot;
}

void wf_slot_release(wf_storage_slot **slot)
{
    wf_storage_slot *const old = *slot;
    *slot = NULL;
    if (!old || --old->users || !old->class)
        return;
    old->next = old->class->free;
    old->class->free = old;
}

weft_buffer wf_ad_slice(wf_ad_job *job, weft_buffer whole, const weft_box *box)
{
    if (!job->recording)
        return whole;
    wf_slice slice = {0};
    wf_graph_lock(&job->planner->graph);
    const weft_status status = wf_planner_resolve(job->planner, &whole, &slice);
    if (status == WEFT_OK && !wf_box_equal(box, slice.box))
        wf_slice_encode(slice.buffer, box, &whole);
    wf_graph_unlock(&job->planner->graph);
    wf_ad_try(job, status);
    return whole;
}

void wf_ad_submit(wf_ad_job *job, const wf_submission *submission)
{
    if (++job->submission_count > WF_MAX_RECORDED)
        wf_ad_try(job, wf_invalid("the new graph would have more than %d submissions: raise the "
                                  "option tape_memory, or record fewer steps",
                                  WF_MAX_RECORDED));
    wf_submission step = *submission;
    step.phase = (uint8_t)job->phase;
    step.gradient = 0;
    step.ends_gradient = false;
    const weft_status status =
        job->recording ? wf_recording_add(job->recording, job->planner, &step) : WEFT_OK;
    if (status != WEFT_OK)
        wf_submission_prefix_message(submission);
    wf_ad_try(job, status);
}

void wf_ad_copy(wf_ad_job *job, weft_buffer to, weft_buffer from)
{
    const weft_access accesses[] = {weft_write(to), weft_read(from)};
    wf_ad_submit(job, &(wf_submission){.kind = WF_SUBMIT_COPY, .accesses = accesses, .count = 2});
}

void wf_ad_zero(wf_ad_job *job, const wf_ad_buffer *buffer, weft_buffer slice)
{
    static const char zeros[256];
    const size_t size = buffer->form.type.size;
    const weft_access access = weft_write(slice);
    wf_ad_submit(job, &(wf_submission){.kind = WF_SUBMIT_FILL,
                                       .accesses = &access,
                                       .count = 1,
                                       .args = size <= sizeof zeros || !job->recording
                                                   ? zeros
                                                   : WF_NEW(&job->workspace, char, size)});
}

void wf_ad_resubmit(wf_ad_job *job, const wf_ad_step *step, const weft_buffer *slices)
{
    weft_access few[WF_MAX_PARAMETERS];
    weft_access *const accesses =
        step->count <= WF_COUNT(few) ? few : WF_NEW(&job->workspace, weft_access, step->count);
    wf_submission submission = *step->submission;
    for (uint32_t k = 0; k < step->count; k++)
        accesses[k] = (weft_access){submission.accesses[k].mode, slices[k]};
    submission.accesses = accesses;
    wf_ad_submit(job, &submission);
}

weft_buffer wf_ad_derivative(wf_ad_job *job, wf_ad_buffer *buffer, const weft_box *box,
                             bool is_overwritten)
{
    if (!buffer->derivative) {
        buffer->derivative = wf_slot_acquire(job, &job->derivatives, &buffer->form);
        if (!is_overwritten && !wf_box_empty(&buffer->form.used))
            wf_ad_zero(job, buffer,
                       wf_ad_slice(job, buffer->derivative->handle, &buffer->form.used));
    }
    return wf_ad_slice(job, buffer->derivative->handle, box);
}

void wf_ad_clear_derivative(wf_ad_job *job, wf_ad_buffer *buffer, const weft_box *box)
{
    if (wf_box_contains(box, &buffer->form.used))
        wf_slot_release(&buffer->derivative);
    else if (buffer->derivative)
        wf_ad_zero(job, buffer, wf_ad_slice(job, buffer->derivative->handle, box));
}

void wf_ad_deliver(wf_ad_job *job, const wf_ad_dual *dual)
{
    if (dual->buffer->derivative)
        wf_ad_copy(job, dual->derivative, wf_ad_derivative(job, dual->buffer, &dual->box, false));
    else
        wf_ad_zero(job, dual->buffer, dual->derivative);
}
