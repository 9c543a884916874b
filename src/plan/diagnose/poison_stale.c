/* Under the option `check`, fills the wrapped memory that a submission leaves stale with poison. */
#include "plan/launch.h"

static weft_status poison_outputs(const wf_attempt *attempt, wf_launch *launch, wf_refs *fills)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_submission *const submission = attempt->submission;
    if (submission->kind == WF_SUBMIT_TASK || submission->kind == WF_SUBMIT_PATTERN) {
        for (size_t k = 0; k < submission->count; k++)
            if (submission->accesses[k].mode & WEFT_WRITE &&
                submission->accesses[k].mode != WEFT_SCRATCH_)
                WF_TRY(wf_memory_poison_stale(&planner->memory, planner->current.slices[k].buffer,
                                              planner->current.slices[k].box, fills));
        return WEFT_OK;
    }
    wf_launch_narrow(launch, &launch->op.range);
    for (wf_launch_piece piece = {0}; wf_launch_next_piece(launch, WEFT_WRITE, &piece);)
        WF_TRY(wf_memory_poison_stale(&planner->memory, launch->operands[piece.operand].buffer,
                                      &piece.box, fills));
    return WEFT_OK;
}

/* The submission has been accepted, so a lack of memory only leaves some poison out. */
void wf_plan_poison(wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_edges *const edges = &planner->current.edges;
    if (!attempt->event || attempt->submission->kind == WF_SUBMIT_FLUSH)
        return;
    wf_edges_clear(edges);
    (void)poison_outputs(attempt, launch, &edges->order);
    wf_refs_put(&edges->data, attempt->event);
    wf_op *op = NULL;
    if (!edges->order.count ||
        wf_graph_add(&planner->graph, &(wf_node_spec){.kind = WF_OP_JOIN}, edges, &op) != WEFT_OK)
        return;
    attempt->event = op->id;
    wf_graph_launch(&planner->graph, op);
}
