/* Periodic footprints on buffers of which a process keeps only a part. A window for both ends would
 * span the parts of all other processes, so on a device such a launch works on joined copies. */
#include "plan/launch.h"

bool wf_wraps_past_its_part(const wf_launch *launch)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const print = &launch->prints[k];
        const wf_buffer *const buffer = launch->operands[k].buffer;
        for (int32_t d = 0; d < buffer->usual.rank && !wf_box_empty(&print->box); d++)
            if (print->box.dim[d].hi > wf_box_extent(&print->slice, d) &&
                (print->slice.dim[d].lo < buffer->usual.dim[d].lo ||
                 print->slice.dim[d].hi > buffer->usual.dim[d].hi))
                return true;
    }
    return false;
}

static weft_status place_pieces(wf_attempt *attempt, wf_launch *launch, uint32_t k)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_footprint *const print = &launch->prints[k];
    wf_operand *const operand = &launch->operands[k];
    for (uint32_t nth = 0; nth < wf_footprint_pieces(print); nth++) {
        weft_box piece;
        wf_footprint_piece(print, nth, &piece);
        wf_use use = {.buffer = operand->buffer,
                      .mode = WEFT_READ,
                      .box = &piece,
                      .cover = &piece,
                      .order = wf_buffer_order(operand->buffer, attempt->device)};
        WF_TRY(wf_memory_place(&planner->memory, attempt->device, &use, 1, &attempt->demand));
    }
    const weft_box shape = wf_box_shape(&print->box);
    return wf_temporary_make(planner, operand->buffer, &shape, &operand->unwrapped);
}

/* The copies are given up at once: wf_seams_open makes them again, in the room that they leave. */
weft_status wf_place_joined(wf_attempt *attempt, wf_launch *launch)
{
    weft_status status = WEFT_OK;
    for (uint32_t k = 0; k < launch->count && status == WEFT_OK; k++)
        if (wf_footprint_pieces(&launch->prints[k]) > 1)
            status = place_pieces(attempt, launch, k);
    if (status == WEFT_OK)
        status = wf_place_whole(attempt, launch);
    for (wf_operand *operand = launch->operands; operand < launch->operands + launch->count;
         operand++) {
        if (operand->unwrapped) /* after a failure to release, the close does it */
            (void)wf_memory_release(&attempt->lane->planner->memory, operand->unwrapped);
        operand->unwrapped = NULL;
    }
    return status;
}
