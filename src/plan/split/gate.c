/* A launch that reads any spoiled data is skipped as a whole, however it is cut. So every chunk
 * follows a gate, which follows all writers of the launch's input. If such a writer is a chunk
 * itself, the gate follows that chunk's gate instead. Otherwise gates would stall a pipeline. */
#include "memory/fragment.h"
#include "plan/launch.h"

weft_status wf_gate_follow(wf_planner *planner, wf_buffer *buffer, const weft_box *box)
{
    wf_graph *const graph = &planner->graph;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        const wf_note *const note = wf_graph_note(graph, fragment->writer);
        WF_TRY(wf_refs_add(
            &planner->current.edges.data,
            wf_graph_simplify(graph, note && note->is_part ? note->gate : fragment->writer)));
    }
    return WEFT_OK;
}

weft_status wf_gate_finish(wf_planner *planner, wf_ref *gate)
{
    wf_edges *const edges = &planner->current.edges;
    wf_refs_drop_repeats(&edges->data);
    *gate = edges->data.count ? wf_refs_items(&edges->data)[0] : 0;
    if (edges->data.count < 2)
        return WEFT_OK;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &(wf_node_spec){.kind = WF_OP_JOIN}, edges, &op));
    *gate = op->id;
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

weft_status wf_make_gate(wf_planner *planner, wf_launch *launch, wf_ref *gate)
{
    wf_edges_clear(&planner->current.edges);
    wf_launch_narrow(launch, &launch->op.range);
    for (wf_launch_piece piece = {0}; wf_launch_next_piece(launch, WEFT_READ, &piece);)
        WF_TRY(wf_gate_follow(planner, launch->operands[piece.operand].buffer, &piece.box));
    return wf_gate_finish(planner, gate);
}
