/* The order of a queue apart from data dependences: events to follow, joins and the barrier. */
#include "plan/queue.h"

#include "plan/attempt.h"

/* On a queue with one healthy device, a join waits in a stream of that device, so the work after
 * the join can be issued without a round trip to the host. */
static uint8_t device_for_joins(const wf_queue *queue)
{
    const uint8_t device = queue->choices.count == 1 ? queue->choices.of[0] : WF_HOST;
    return device != WF_HOST && wf_gpu_fault(wf_devices_gpu(&queue->planner->devices, device))
               ? WF_HOST
               : device;
}

/* The event of a refused submission has nothing to wait for, and neither has a zeroed event. */
static bool names_work(const weft_event *event)
{
    return event->status == WEFT_OK && (event->context_ || event->id_);
}

weft_status wf_check_events(const wf_planner *planner, const weft_policy *policy)
{
    for (size_t k = 0; policy && policy->after && k < policy->after_count; k++) {
        const weft_event *const event = &policy->after[k];
        if (names_work(event) &&
            (event->context_ != planner->id || !wf_graph_is_valid_ref(&planner->graph, event->id_)))
            return wf_invalid(
                "event %zu of its policy belongs to another context, or was only recorded", k);
    }
    return WEFT_OK;
}

void wf_queue_inherit_loans(wf_queue *queue, wf_refs *events)
{
    wf_loans *const loans = &queue->planner->memory.loans;
    for (uint32_t k = 0; loans->is_recording && k < events->count; k++)
        wf_loans_follow(loans, wf_refs_items(events)[k]);
}

weft_status wf_queue_follow_policy(wf_queue *queue, const weft_policy *policy)
{
    wf_planner *const planner = queue->planner;
    wf_edges *const edges = &planner->current.edges;
    wf_edges_clear(edges);
    WF_TRY(wf_check_events(planner, policy));
    for (size_t k = 0; policy->after && k < policy->after_count; k++)
        if (names_work(&policy->after[k]))
            WF_TRY(wf_refs_add(&edges->order, policy->after[k].id_));
    wf_queue_inherit_loans(queue, &edges->order);
    wf_graph_prune(&planner->graph, &edges->order);
    planner->current.after = edges->order.count ? wf_refs_items(&edges->order)[0] : 0;
    if (edges->order.count < 2)
        return WEFT_OK;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph,
                        &(wf_node_spec){.kind = WF_OP_JOIN, .device = device_for_joins(queue)},
                        edges, &op));
    planner->current.after = op->id;
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

weft_status wf_queue_prepare(wf_queue *queue, const weft_policy *policy)
{
    return wf_queue_begin_submission(queue, wf_queue_list_for_caller(queue), policy->priority,
                                     policy);
}

void wf_queue_admit(wf_queue *queue, wf_ref event)
{
    wf_queue_end_loans(queue, event, false);
    wf_queue_append(queue, wf_queue_list_for_caller(queue), event);
}

/* Under the lock. Adds a join with data edges from `data`, and with ordering edges from `order`
 * and from the queue's barrier. With `is_barrier`, the join becomes the new barrier. */
static weft_status add_join(wf_queue *queue, wf_refs *data, wf_ref order, bool is_barrier,
                            wf_ref *event)
{
    wf_planner *const planner = queue->planner;
    wf_refs *const list = wf_queue_list_for_caller(queue);
    WF_TRY(wf_graph_make_room(&planner->graph, list));
    planner->current.after = 0;
    WF_TRY(wf_plan_gather(queue, NULL, 0));
    WF_TRY(wf_refs_add_all(&planner->current.edges.data, data));
    WF_TRY(wf_refs_add(&planner->current.edges.order, order));
    const wf_node_spec spec = {.kind = WF_OP_JOIN, .device = device_for_joins(queue)};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, &op));
    *event = op->id;
    wf_graph_launch(&planner->graph, op);
    wf_refs_put(list, *event);
    if (list == &queue->nested && !order)
        wf_scope_add(&planner->graph, *event);
    if (is_barrier)
        queue->barrier = *event;
    return WEFT_OK;
}

weft_status wf_submit_join(wf_queue *queue, wf_refs *nodes, wf_ref *event)
{
    wf_graph_lock(&queue->planner->graph);
    wf_graph_throttle(&queue->planner->graph);
    const weft_status status = add_join(queue, nodes, 0, queue->in_order, event);
    if (status == WEFT_OK) {
        wf_queue_begin_loans(queue);
        wf_queue_inherit_loans(queue, nodes);
        wf_queue_end_loans(queue, *event, false);
    }
    wf_graph_unlock(&queue->planner->graph);
    return status;
}

weft_status wf_queue_follow(wf_queue *queue, wf_ref node)
{
    wf_graph *const graph = &queue->planner->graph;
    wf_refs none = {0};
    wf_ref event = 0;
    weft_status status = WEFT_OK;
    wf_graph_lock(graph);
    atomic_store(&queue->has_followed, true);
    wf_loans *const loans = &queue->planner->memory.loans;
    if (loans->is_recording)
        queue->loans.followed =
            wf_loans_unite(loans, queue->loans.followed, wf_loans_of_event(loans, node));
    if (wf_graph_finished(graph, queue->barrier))
        queue->barrier = node;
    else if (!wf_graph_finished(graph, node))
        status = add_join(queue, &none, node, true, &event);
    wf_graph_unlock(graph);
    return status;
}
