/* An extension's operations. Each is a hold that tells its owner when it may begin. */
#include <string.h>

#include "plan/extension.h"

static void begin(void *self, const void *why_skipped)
{
    weft_outside_ *const operation = self;
    const wf_cause *const cause = why_skipped;
    operation->status = cause ? cause->status : WEFT_OK;
    operation->code = cause ? cause->code : 0;
    operation->message = cause ? cause->message : NULL;
    operation->start(operation);
}

/* `use` is NULL for an empty slice. */
static weft_view view_of(const wf_slice *slice, const wf_use *use)
{
    const wf_window *const window = use ? use->window : &slice->buffer->host;
    const bool has_data = use && slice->buffer->origin != WF_TOKEN;
    weft_view view = {.ptr = has_data ? wf_window_address(slice->buffer, window, slice->box) : NULL,
                      .rank = slice->box->rank};
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++) {
        view.extent[d] = d < view.rank ? wf_box_extent(slice->box, d) : 1;
        view.stride[d] = d < view.rank ? window->stride[d] : 1;
    }
    view.extent[0] = slice->buffer->origin == WF_TOKEN ? 0 : view.extent[0];
    return view;
}

/* Under the lock. */
static weft_status try_once(wf_call *call, wf_attempt *attempt, weft_outside_ *operation,
                            const char *name)
{
    wf_planner *const planner = call->lane->planner;
    const wf_submission *const submission = attempt->submission;
    size_t use_count = 0;
    WF_TRY(wf_call_prepare(call, 1)); /* the copies of its data should not wait for long work */
    WF_TRY(wf_plan_resolve(planner, submission));
    WF_TRY(wf_plan_uses(attempt, &use_count));
    const wf_node_spec spec = {.kind = WF_OP_HOLD,
                               .payload_size = sizeof(wf_outside_node) + strlen(name) + 1,
                               .name = name};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, &op));
    op->venue = WF_ON_OUTSIDE;
    planner->outside_count++;
    wf_outside_node *const kept = op->payload;
    *kept = (wf_outside_node){{begin, operation}, operation->route};
    memcpy(kept->name, name, strlen(name) + 1);

    const wf_use *use = planner->uses;
    for (size_t k = 0; k < submission->count; k++)
        operation->view[k] =
            view_of(&planner->slices[k], wf_box_empty(planner->slices[k].box) ? NULL : use++);
    operation->event = (weft_event){WEFT_OK, planner->id, op->id};
    operation->node_ = op;
    operation->planner_ = planner;
    wf_refs_put(&call->nodes, op->id);
    wf_plan_commit(attempt, planner->uses, use_count, op);
    return WEFT_OK;
}

weft_status wf_call_add_outside(weft_call_ *seen, weft_outside_ *operation, const char *name,
                                const weft_access *accesses, size_t count, bool on_device)
{
    wf_call *const call = wf_call_of(seen);
    wf_planner *const planner = call->lane->planner;
    const wf_submission submission = {.kind = WF_SUBMIT_TASK, .accesses = accesses, .count = count};
    wf_attempt attempt = {.lane = call->lane,
                          .submission = &submission,
                          .device = on_device ? seen->device_number : WF_HOST};
    WF_TRY(wf_check_sound(planner, attempt.device));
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

void wf_outside_finish(weft_outside_ *operation, weft_status status, int code)
{
    wf_planner *const planner = operation->planner_;
    wf_op *const op = operation->node_;
    if (status != WEFT_OK)
        wf_graph_fail(&planner->graph, op, status, code);
    planner->outside_count--;
    wf_graph_end_hold(&planner->graph, op->id);
}
