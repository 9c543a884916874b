/* Chunks whose periodic footprints wrap round, when the whole array does not fit on the device. */
#include "plan/launch.h"

static weft_status copy_piece(wf_attempt *attempt, wf_use uses[2], const wf_note *note,
                              wf_refs *nodes)
{
    wf_planner *const planner = attempt->lane->planner;
    wf_node_spec spec = wf_plan_spec(attempt, WF_OP_MOVE, false);
    spec.note = note;
    wf_op *op = NULL;
    if (nodes)
        WF_TRY(wf_refs_reserve(nodes, 1));
    WF_TRY(wf_memory_place(&planner->memory, attempt->device, uses, 2, &attempt->demand));
    WF_TRY(wf_plan_gather(attempt->lane, uses, 2));
    WF_TRY(wf_memory_add_move(&planner->memory, spec, &planner->edges, WF_LOCAL, &uses[0], &uses[1],
                              NULL, &op));
    if (nodes)
        wf_refs_put(nodes, op->id);
    wf_plan_commit(attempt, uses, 2, op);
    return WEFT_OK;
}

/* With `nodes`, which gets the copies, they go back to the buffer. */
static weft_status copy_pieces(wf_attempt *attempt, const wf_launch *launch, uint32_t k,
                               const wf_note *note, wf_refs *nodes)
{
    const wf_footprint *const print = &launch->prints[k];
    const wf_operand *const operand = &launch->operands[k];
    const bool back = nodes != NULL;
    for (uint32_t nth = 0; nth < wf_footprint_pieces(print); nth++) {
        weft_box piece;
        weft_box place;
        wf_wrap_piece(&print->box, &print->slice, nth, &piece, &place);
        wf_use uses[2];
        uses[back] = (wf_use){operand->unwrapped,
                              back ? WEFT_READ : WEFT_WRITE,
                              &place,
                              wf_buffer_shape(operand->unwrapped),
                              NULL,
                              0};
        uses[!back] = (wf_use){operand->buffer,
                               back ? WEFT_WRITE : WEFT_READ,
                               &piece,
                               &piece,
                               NULL,
                               wf_buffer_order(operand->buffer, attempt->device)};
        WF_TRY(copy_piece(attempt, uses, note, nodes));
    }
    return WEFT_OK;
}

weft_status wf_seams_open(wf_attempt *attempt, wf_launch *launch, const wf_note *note, bool *any)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        wf_operand *const operand = &launch->operands[k];
        if (wf_footprint_pieces(&launch->prints[k]) < 2)
            continue;
        const weft_box shape = wf_box_shape(&launch->prints[k].box);
        WF_TRY(wf_temporary_make(attempt->lane->planner, operand->buffer, &shape,
                                 &operand->unwrapped));
        WF_TRY(copy_pieces(attempt, launch, k, note, NULL));
        *any = true;
    }
    return WEFT_OK;
}

weft_status wf_seams_close(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                           weft_status status, wf_refs *nodes)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        wf_operand *const operand = &launch->operands[k];
        if (!operand->unwrapped)
            continue;
        if (status == WEFT_OK && launch->prints[k].mode & WEFT_WRITE)
            status = copy_pieces(attempt, launch, k, note, nodes);
        (void)wf_memory_release(&attempt->lane->planner->memory,
                                operand->unwrapped); /* else at close */
        operand->unwrapped = NULL;
    }
    return status;
}
