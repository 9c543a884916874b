/* A launch that reads anything spoiled is skipped whole, however it is cut. So every chunk follows
 * all the writers of its input. For those that are chunks themselves their own gate stands in. */
#include "memory/fragment.h"
#include "plan/launch.h"

weft_status wf_gate_follow(wf_planner *planner, wf_buffer *buffer, const weft_box *box)
{
    wf_graph *const graph = &planner->graph;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        const wf_note *const note = wf_graph_note(graph, fragment->writer);
        WF_TRY(wf_refs_add(
            &planner->edges.data,
            wf_graph_simplify(graph, note && note->is_part ? note->gate : fragment->writer)));
    }
    return WEFT_OK;
}

weft_status wf_gate_finish(wf_planner *planner, wf_ref *gate)
{
    wf_edges *const edges = &planner->edges;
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
    wf_edges_clear(&planner->edges);
    wf_launch_narrow(launch, &launch->op.range);
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const print = &launch->prints[k];
        for (uint32_t nth = 0; print->mode & WEFT_READ && nth < wf_footprint_pieces(print); nth++) {
            weft_box piece;
            wf_footprint_piece(print, nth, &piece);
            WF_TRY(wf_gate_follow(planner, launch->operands[k].buffer, &piece));
        }
    }
    return wf_gate_finish(planner, gate);
}
