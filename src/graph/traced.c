#include "graph/traced.h"

#include "util/clock.h"

_Static_assert((int)WF_INDEX_BITS == (int)WF_TRACE_SLOT_BITS, "the trace names nodes by reference");

static wf_trace_role role_of(const wf_node_spec *spec)
{
    switch (spec->kind) {
    case WF_OP_JOIN:
        return spec->note && spec->note->ends_group ? WF_TRACE_GROUP_JOIN : WF_TRACE_JOIN;
    case WF_OP_HOLD:
        return WF_TRACE_HOLD;
    case WF_OP_FREE:
        return WF_TRACE_UNSEEN;
    default:
        return WF_TRACE_WORK;
    }
}

/* The trace finds hazards by itself. An edge between host tasks is always a hazard, unless a queue
 * or a policy has asked for it. So while there are only host tasks, their edges are not recorded,
 * and the planner's joins of such edges are hidden. */
void wf_graph_trace_node(wf_graph *graph, const wf_node_spec *spec, const wf_node *node)
{
    const wf_planning *const planning = &graph->planning;
    const bool is_plain = spec->kind == WF_OP_TASK && spec->device == WF_HOST;
    if (is_plain && !graph->traces_edges && !planning->barrier && !planning->event) {
        wf_trace_add_node(graph->trace,
                          (wf_trace_node){.node = node->op.id, .submissions = spec->is_submission});
        return;
    }
    if (spec->joins_hazards && !graph->traces_edges) {
        wf_trace_add_node(graph->trace,
                          (wf_trace_node){.node = node->op.id, .role = WF_TRACE_UNSEEN});
        return;
    }
    graph->traces_edges |= !is_plain && spec->kind != WF_OP_HOLD && spec->kind != WF_OP_FREE;
    const bool is_named = !spec->name && (spec->kind == WF_OP_HOLD || spec->is_submission);
    wf_trace_add_node(graph->trace,
                      (wf_trace_node){.node = node->op.id,
                                      .role = role_of(spec),
                                      .submissions = spec->is_submission + spec->replayed,
                                      .name = is_named ? wf_graph_planning_name(graph) : spec->name,
                                      .preds = wf_node_preds(node),
                                      .pred_count = node->pred_count,
                                      .data_count = node->data_count,
                                      .barrier = planning->barrier,
                                      .event = planning->event,
                                      .is_in_order = planning->is_in_order});
}

void wf_graph_trace_not_run(const wf_graph *graph, const wf_op *op)
{
    wf_span span;
    wf_op_describe(op, &span);
    wf_trace_skipped(graph->trace, &span);
}

static _Atomic int64_t *start_of(const wf_graph *graph, wf_ref hold)
{
    return &wf_node_slab_of(graph, hold)->held_since[hold % WF_SLAB_NODES];
}

void wf_graph_trace_hold_start(const wf_graph *graph, wf_ref hold)
{
    if (!wf_graph_finished(graph, hold))
        atomic_store(start_of(graph, hold), wf_now());
}

void wf_graph_trace_hold(const wf_graph *graph, wf_ref hold)
{
    const wf_node *const node = wf_node_at(graph, hold);
    const uint64_t state = atomic_load(&node->state);
    if (wf_state_is_finished(state, hold))
        return;
    const bool is_ready = state & WF_ISSUED;
    wf_trace_held(graph->trace, hold, is_ready ? atomic_load(start_of(graph, hold)) : 0,
                  is_ready && node->op.failed);
}
