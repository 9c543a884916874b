/* Where the buffers' contents are while the steps are added. A slot that the tape or a checkpoint
 * shares is never written: the buffer moves to another slot first, which needs no copy if the step
 * overwrites it. A temporary has a slot only from its first use to its last. */
#ifndef WF_AUTODIFF_VALUES_H
#define WF_AUTODIFF_VALUES_H

#include "autodiff/storage.h"

/* Puts every buffer but the temporaries into its own memory, and empties the pools. */
void wf_start_values(wf_ad_job *job);

/* Gives a slot to each of the step's buffers that has none. */
void wf_place_values(wf_ad_job *job, const wf_ad_step *step);

/* Moves the buffers that the step writes out of shared slots, and sets its slices. */
void wf_prepare_writes(wf_ad_job *job, const wf_ad_step *step, weft_buffer *slices);

/* Gives a new slot with a copy of a box of the operand's buffer. The slot has that box's shape. */
wf_storage_slot *wf_snapshot(wf_ad_job *job, const wf_ad_buffer *buffer, const weft_box *box);

/* Room for one handle for each operand. It is valid until the next call with the same `few`. */
static inline weft_buffer *wf_room_for_slices(wf_ad_job *job, const wf_ad_step *step,
                                              weft_buffer *few)
{
    return step->count <= WF_MAX_PARAMETERS ? few
                                            : WF_NEW(&job->workspace, weft_buffer, step->count);
}

#endif
