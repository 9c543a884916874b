/* Periodic footprints on distributed buffers, of which a process keeps only its own part. An
 * allocation for both ends of the array would span the parts of all other processes. So on a device
 * such a launch works on copies that join the ends. */
#include "plan/launch.h"

bool wf_wraps_to_another_process(const wf_launch *launch)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const footprint = &launch->footprints[k];
        const wf_buffer *const buffer = launch->operands[k].buffer;
        for (int32_t d = 0; d < buffer->usual.rank && !wf_box_empty(&footprint->box); d++)
            if (footprint->box.dim[d].hi > wf_box_extent(&footprint->slice, d) &&
                (footprint->slice.dim[d].lo < buffer->usual.dim[d].lo ||
                 footprint->slice.dim[d].hi > buffer->usual.dim[d].hi))
                return true;
    }
    return false;
}

static weft_status place_pieces(wf_attempt *attempt, wf_launch *launch, uint32_t k)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_footprint *const footprint = &launch->footprints[k];
    wf_operand *const operand = &launch->operands[k];
    for (uint32_t nth = 0; nth < wf_footprint_pieces(footprint); nth++) {
        weft_box piece;
        wf_footprint_piece(footprint, nth, &piece);
        wf_use use = {.buffer = operand->buffer,
                      .mode = WEFT_READ,
                      .box = &piece,
                      .cover = &piece,
                      .order = wf_buffer_order(operand->buffer, attempt->device)};
        WF_TRY(wf_memory_place(&planner->memory, attempt->device, &use, 1, &attempt->demand));
    }
    const weft_box shape = wf_box_shape(&footprint->box);
    return wf_temporary_make(planner, operand->buffer, &shape, &operand->unwrapped);
}

/* This only makes sure that there is room. The joined copies are released at once, and
 * wf_boundaries_open makes them again in the room that they leave. */
weft_status wf_place_joined(wf_attempt *attempt, wf_launch *launch)
{
    weft_status status = WEFT_OK;
    for (uint32_t k = 0; k < launch->count && status == WEFT_OK; k++)
        if (wf_footprint_pieces(&launch->footprints[k]) > 1)
            status = place_pieces(attempt, launch, k);
    if (status == WEFT_OK)
        status = wf_place_whole(attempt, launch);
    for (wf_operand *operand = launch->operands; operand < launch->operands + launch->count;
         operand++) {
        /* If the release fails, the close of the context frees the buffer. */
        if (operand->unwrapped)
            (void)wf_memory_release(&attempt->queue->planner->memory, operand->unwrapped);
        operand->unwrapped = NULL;
    }
    return status;
}
