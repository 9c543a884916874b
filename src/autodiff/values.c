#include "autodiff/values.h"

void wf_start_values(wf_ad_job *job)
{
    job->values = job->derivatives = (wf_storage_pool){0};
    job->submission_count = 0;
    for (uint32_t k = 0; k < job->program.buffer_count; k++) {
        wf_ad_buffer *const buffer = job->program.buffers[k];
        /* A token that is a temporary of the original cannot be shared with it. */
        if (buffer->form.is_token && buffer->is_temporary)
            buffer->own.handle = wf_ad_temporary(job, &buffer->form);
        buffer->own.users = 0;
        buffer->value =
            buffer->is_temporary && !buffer->form.is_token ? NULL : wf_slot_share(&buffer->own);
        buffer->final = buffer->derivative = NULL;
        buffer->is_live = buffer->is_live_at_start;
        buffer->is_listed = false;
    }
}

void wf_place_values(wf_ad_job *job, const wf_ad_step *step)
{
    for (uint32_t k = 0; k < step->count; k++) {
        wf_ad_buffer *const buffer = step->operands[k].buffer;
        if (!buffer || buffer->value)
            continue;
        buffer->value = wf_slot_acquire(job, &job->values, &buffer->form);
        if (buffer->is_temporary && !wf_box_empty(&buffer->form.used) &&
            !wf_ad_overwrites(step, buffer))
            wf_ad_zero(job, buffer, wf_ad_slice(job, buffer->value->handle, &buffer->form.used));
    }
}

static void copy_box(wf_ad_job *job, const wf_ad_buffer *buffer, const wf_storage_slot *to,
                     const weft_box *box)
{
    if (!wf_box_empty(box))
        wf_ad_copy(job, wf_ad_slice(job, to->handle, box),
                   wf_ad_slice(job, buffer->value->handle, box));
}

/* A stencil overwrites all but the edges of its buffer. For a large buffer it pays to copy only
 * those, though they are several boxes. */
static void copy_what_stays(wf_ad_job *job, const wf_ad_step *step, const wf_ad_buffer *buffer,
                            const wf_storage_slot *to)
{
    enum { FEWEST_SAVED_BYTES = 1 << 16 };
    const weft_box *const lost = wf_ad_overwritten(step, buffer);
    weft_box rest = buffer->form.used;
    if (!lost || (wf_box_volume(lost) * (int64_t)buffer->form.type.size < FEWEST_SAVED_BYTES &&
                  !wf_box_contains(lost, &rest))) {
        copy_box(job, buffer, to, &rest);
        return;
    }
    for (int32_t d = 0; d < rest.rank; d++) {
        weft_box before = rest;
        weft_box after = rest;
        before.dim[d].hi = lost->dim[d].lo;
        after.dim[d].lo = lost->dim[d].hi;
        copy_box(job, buffer, to, &before);
        copy_box(job, buffer, to, &after);
        rest.dim[d] = lost->dim[d];
    }
}

void wf_prepare_writes(wf_ad_job *job, const wf_ad_step *step, weft_buffer *slices)
{
    for (uint32_t k = 0; k < step->count; k++) {
        wf_ad_buffer *const buffer = step->operands[k].buffer;
        if (!wf_ad_writes(&step->operands[k]) || buffer->form.is_token || buffer->value->users == 1)
            continue;
        wf_storage_slot *const moved = wf_slot_acquire(job, &job->values, &buffer->form);
        copy_what_stays(job, step, buffer, moved);
        wf_slot_release(&buffer->value);
        buffer->value = moved;
    }
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        slices[k] = operand->buffer
                        ? wf_ad_slice(job, operand->buffer->value->handle, operand->slice)
                        : step->submission->accesses[k].buffer;
    }
}

wf_storage_slot *wf_snapshot(wf_ad_job *job, const wf_ad_buffer *buffer, const weft_box *box)
{
    wf_buffer_form form = wf_form_with_shape(NULL, buffer->form.type, wf_box_shape(box));
    form.orders = buffer->form.orders;
    wf_storage_slot *const slot = wf_slot_acquire(job, &job->values, &form);
    wf_ad_copy(job, slot->handle, wf_ad_slice(job, buffer->value->handle, box));
    return slot;
}
