/* The buffers and the submissions of the recording that is being made. In a trial, nothing is made,
 * and the handles are zero. */
#ifndef WF_AUTODIFF_STORAGE_H
#define WF_AUTODIFF_STORAGE_H

#include "autodiff/program.h"

/* Makes a temporary of the recording, with undefined contents. */
weft_buffer wf_ad_temporary(wf_ad_job *job, const wf_buffer_form *form);

wf_buffer_form wf_form_with_shape(const char *name, weft_type type, weft_box shape);

/* The memory that a slot of this form takes. */
int64_t wf_form_bytes(const wf_buffer_form *form);

/* Gives a slot with one user, and undefined contents. */
wf_storage_slot *wf_slot_acquire(wf_ad_job *job, wf_storage_pool *pool, const wf_buffer_form *form);
wf_storage_slot *wf_slot_share(wf_storage_slot *slot);

/* Sets *slot to NULL, which it may be already. */
void wf_slot_release(wf_storage_slot **slot);

weft_buffer wf_ad_slice(wf_ad_job *job, weft_buffer whole, const weft_box *box);

void wf_ad_submit(wf_ad_job *job, const wf_submission *submission);
void wf_ad_copy(wf_ad_job *job, weft_buffer to, weft_buffer from);
void wf_ad_zero(wf_ad_job *job, const wf_ad_buffer *buffer, weft_buffer slice);

/* Submits the step as it is, but on these slices. */
void wf_ad_resubmit(wf_ad_job *job, const wf_ad_step *step, const weft_buffer *slices);

/* The buffer's derivative, which starts as zeros unless `is_overwritten`. */
weft_buffer wf_ad_derivative(wf_ad_job *job, wf_ad_buffer *buffer, const weft_box *box,
                             bool is_overwritten);

/* Sets a part of the derivative to zero, or frees the derivative if that is all that is used. */
void wf_ad_clear_derivative(wf_ad_job *job, wf_ad_buffer *buffer, const weft_box *box);

/* Overwrites a dual's derivative with that of its box. */
void wf_ad_deliver(wf_ad_job *job, const wf_ad_dual *dual);

#endif
