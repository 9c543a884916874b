/* External operations, such as MPI messages, which the extension runs and ends. Each is a hold: a
 * node that is ordered like a task, and that tells its owner when it may begin. */
#include <string.h>

#include "plan/extension.h"

/* The graph calls this once, on any thread, when the hold's predecessors have finished. */
static void begin(void *self, const void *why_skipped)
{
    weft_external_ *const operation = self;
    const wf_cause *const cause = why_skipped;
    operation->status = cause ? cause->status : WEFT_OK;
    operation->code = cause ? cause->code : 0;
    operation->message = cause ? cause->message : NULL;
    operation->start(operation);
}

/* `use` is NULL for an empty slice. */
static weft_view view_of(const wf_slice *slice, const wf_use *use)
{
    weft_view view = wf_slice_view(slice, use ? use->allocation : NULL);
    if (slice->buffer->origin == WF_TOKEN) {
        view.ptr = NULL;
        view.extent[0] = 0;
    }
    return view;
}

/* Under the lock. */
static weft_status try_once(wf_call *call, wf_attempt *attempt, weft_external_ *operation,
                            const char *name)
{
    wf_planner *const planner = call->queue->planner;
    const wf_submission *const submission = attempt->submission;
    size_t use_count = 0;
    /* Raise the priority, so that the copies of its data do not wait for long work. */
    WF_TRY(wf_call_prepare(call, 1));
    WF_TRY(wf_plan_resolve(planner, submission));
    WF_TRY(wf_plan_uses(attempt, &use_count));
    const wf_node_spec spec = {.kind = WF_OP_HOLD,
                               .payload_size = sizeof(wf_external_node) + strlen(name) + 1,
                               .name = name};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, &op));
    op->executor = WF_ON_EXTERNAL;
    planner->external_count++;
    wf_external_node *const kept = op->payload;
    *kept = (wf_external_node){{begin, operation}, operation->route};
    memcpy(kept->name, name, strlen(name) + 1);

    const wf_use *use = planner->current.uses;
    for (size_t k = 0; k < submission->count; k++)
        operation->view[k] = view_of(&planner->current.slices[k],
                                     wf_box_empty(planner->current.slices[k].box) ? NULL : use++);
    operation->event = (weft_event){WEFT_OK, planner->id, op->id};
    operation->node_ = op;
    operation->planner_ = planner;
    wf_refs_put(&call->nodes, op->id);
    wf_plan_commit(attempt, planner->current.uses, use_count, op);
    wf_queue_end_loans(call->queue, op->id, true);
    return WEFT_OK;
}

weft_status wf_call_add_external(weft_call_ *public_call, weft_external_ *operation,
                                 const char *name, const weft_access *accesses, size_t count,
                                 bool on_device)
{
    wf_call *const call = wf_call_of(public_call);
    wf_planner *const planner = call->queue->planner;
    const wf_submission submission = {.kind = WF_SUBMIT_TASK, .accesses = accesses, .count = count};
    wf_attempt attempt = {.queue = call->queue,
                          .submission = &submission,
                          .device = on_device ? public_call->device_number : WF_HOST};
    WF_TRY(wf_check_not_faulted(planner, attempt.device));
    WF_TRY(wf_refs_reserve(&call->nodes, 1));
    wf_graph_lock(&planner->graph);
    wf_graph_throttle(&planner->graph);
    weft_status status = WEFT_OK;
    while ((status = try_once(call, &attempt, operation, name)) != WEFT_OK &&
           attempt.demand.wanted &&
           (status = wf_memory_acquire(&planner->memory, &attempt.demand)) == WEFT_OK)
        continue;
    wf_graph_unlock(&planner->graph);
    return status;
}

void wf_external_finish(weft_external_ *operation, weft_status status, int code)
{
    wf_planner *const planner = operation->planner_;
    wf_op *const op = operation->node_;
    if (status != WEFT_OK)
        wf_graph_fail(&planner->graph, op, status, code);
    planner->external_count--;
    wf_graph_end_hold(&planner->graph, op->id);
}
