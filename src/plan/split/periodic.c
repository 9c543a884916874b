/* Copies that join the two ends of a periodic array, for a chunk whose footprint wraps round when
 * the device cannot hold the whole array. */
#include "plan/launch.h"

static weft_status copy_piece(wf_attempt *attempt, wf_use uses[2], const wf_note *note,
                              wf_refs *nodes)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_node_spec spec = wf_plan_spec(attempt, WF_OP_MOVE, false);
    spec.note = note;
    wf_op *op = NULL;
    if (nodes)
        WF_TRY(wf_refs_reserve(nodes, 1));
    WF_TRY(wf_memory_place(&planner->memory, attempt->device, uses, 2, &attempt->demand));
    WF_TRY(wf_plan_gather(attempt->queue, uses, 2));
    WF_TRY(wf_memory_add_move(&planner->memory, spec, &planner->current.edges, WF_LOCAL, &uses[0],
                              &uses[1], NULL, &op));
    if (nodes)
        wf_refs_put(nodes, op->id);
    wf_plan_commit(attempt, uses, 2, op);
    return WEFT_OK;
}

/* If `nodes` is NULL, copies the pieces from the buffer into the joined copy. Otherwise copies them
 * back, and adds those nodes to the list. */
static weft_status copy_pieces(wf_attempt *attempt, const wf_launch *launch, uint32_t k,
                               const wf_note *note, wf_refs *nodes)
{
    const wf_footprint *const footprint = &launch->footprints[k];
    const wf_operand *const operand = &launch->operands[k];
    const bool back = nodes != NULL;
    for (uint32_t nth = 0; nth < wf_footprint_pieces(footprint); nth++) {
        weft_box piece;
        weft_box place;
        wf_wrap_piece(&footprint->box, &footprint->slice, nth, &piece, &place);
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

weft_status wf_boundaries_open(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                               bool *any)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        wf_operand *const operand = &launch->operands[k];
        if (wf_footprint_pieces(&launch->footprints[k]) < 2)
            continue;
        const weft_box shape = wf_box_shape(&launch->footprints[k].box);
        WF_TRY(wf_temporary_make(attempt->queue->planner, operand->buffer, &shape,
                                 &operand->unwrapped));
        WF_TRY(copy_pieces(attempt, launch, k, note, NULL));
        *any = true;
    }
    return WEFT_OK;
}

weft_status wf_boundaries_close(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                                weft_status status, wf_refs *nodes)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        wf_operand *const operand = &launch->operands[k];
        if (!operand->unwrapped)
            continue;
        if (status == WEFT_OK && launch->footprints[k].mode & WEFT_WRITE)
            status = copy_pieces(attempt, launch, k, note, nodes);
        /* If the release fails, the close of the context frees the buffer. */
        (void)wf_memory_release(&attempt->queue->planner->memory, operand->unwrapped);
        operand->unwrapped = NULL;
    }
    return status;
}
