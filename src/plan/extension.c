#include "plan/extension.h"

#include <stdlib.h>

#include "codegen/patterns.h"

bool wf_names_distributed(wf_planner *planner, const weft_access *accesses, size_t count)
{
    bool found = false;
    if (!planner->extension.self)
        return false;
    wf_graph_lock(&planner->graph);
    for (size_t k = 0; k < count && !found; k++) {
        const weft_buffer *const handle = &accesses[k].buffer;
        const wf_buffer *const buffer =
            handle->context_ == planner->id ? wf_memory_find(&planner->memory, handle) : NULL;
        found = buffer && buffer->distributed;
    }
    wf_graph_unlock(&planner->graph);
    return found;
}

weft_status wf_operand_describe(const wf_planner *planner, const wf_slice *slice,
                                weft_operand_ *operand)
{
    const wf_buffer *const buffer = slice->buffer;
    *operand = (weft_operand_){.distributed = buffer->distributed,
                               .name = buffer->name,
                               .type = buffer->type,
                               .is_token = buffer->origin == WF_TOKEN,
                               .slice = *slice->box};
    if (buffer != &planner->no_buffer)
        operand->whole = wf_planner_handle(planner, buffer);
    return slice->section.form
               ? wf_invalid("a reshaped, selected or strided slice of buffer '%s' cannot be used "
                            "with distributed buffers or messages: copy it first",
                            buffer->name)
               : WEFT_OK;
}

/* Under the lock. */
static weft_status describe_operands(const wf_call *call, weft_operand_ *operands)
{
    wf_planner *const planner = call->queue->planner;
    const wf_submission *const submission = call->submission;
    WF_TRY(wf_check_events(planner, submission->policy));
    WF_TRY(wf_plan_resolve(planner, submission));
    for (size_t k = 0; k < submission->count; k++) {
        WF_TRY(wf_operand_describe(planner, &planner->current.slices[k], &operands[k]));
        operands[k].mode = submission->kernel ? call->launch.footprints[k].mode
                                              : submission->accesses[k].mode & WEFT_UPDATE;
        operands[k].parameter = submission->kernel ? call->launch.kernel->buffers[k] : NULL;
    }
    return WEFT_OK;
}

static weft_status examine_kernel(wf_call *call)
{
    WF_TRY(wf_launch_check(call->queue->planner, call->submission, &call->launch));
    const wf_kernel *const kernel = call->launch.kernel;
    for (uint32_t s = 0; s < kernel->subscript_count; s++) {
        const wf_subscript *const read = &kernel->subscripts[s];
        call->subscripts[s] =
            (weft_subscript_){read->indices, read->is_stepped, read->form == WF_SPAN,
                              read->form == WF_PERIODIC, read->form == WF_ALL};
    }
    call->public_call.subscripts = call->subscripts;
    return WEFT_OK;
}

weft_status wf_call_examine(weft_call_ *public_call)
{
    wf_call *const call = wf_call_of(public_call);
    wf_planner *const planner = call->queue->planner;
    size_t size = 0;
    WF_TRY(public_call->kernel ? examine_kernel(call)
                               : wf_submission_check(planner, call->submission, &size));
    if (public_call->count > WF_COUNT(call->operands) && !call->more_operands &&
        !(call->more_operands = calloc(public_call->count, sizeof *call->more_operands)))
        return wf_no_memory();
    weft_operand_ *const operands = call->more_operands ? call->more_operands : call->operands;
    wf_graph_lock(&planner->graph);
    const weft_status status = describe_operands(call, operands);
    wf_graph_unlock(&planner->graph);
    public_call->operands = operands;
    return status;
}

weft_status wf_call_footprints(weft_call_ *public_call, const weft_box *range, weft_box *boxes)
{
    wf_launch *const launch = &wf_call_of(public_call)->launch;
    if (!wf_box_equal(&launch->footprints_range, range)) {
        launch->footprints_range = *range;
        WF_TRY(
            wf_footprints_find(launch->kernel, public_call->args, range, launch->footprints, NULL));
    }
    for (size_t k = 0; k < public_call->count; k++)
        boxes[k] = launch->footprints[k].box;
    return WEFT_OK;
}

void wf_call_reach(const weft_call_ *public_call, const int64_t *at, weft_reach_ *reaches)
{
    const wf_call *const call = (const wf_call *)(const void *)public_call;
    wf_kernel_reach(call->launch.kernel, public_call->args, at, reaches);
}

weft_status wf_call_add_piece(weft_call_ *public_call, const weft_piece_ *piece)
{
    wf_call *const call = wf_call_of(public_call);
    wf_submission submission = *call->submission;
    if (piece->is_copy)
        submission = (wf_submission){.kind = WF_SUBMIT_COPY,
                                     .count = 2,
                                     .priority = submission.priority,
                                     .policy = submission.policy,
                                     .is_hidden = piece->is_urgent}; /* it serves an MPI message */
    submission.accesses = piece->accesses;
    submission.range = piece->range;
    submission.priority += piece->is_urgent;
    wf_ref event = 0;
    WF_TRY(wf_refs_reserve(&call->nodes, 1));
    WF_TRY(wf_submit_locally(call->queue, &submission, !piece->is_all, &event));
    wf_refs_put(&call->nodes, event);
    call->is_complete = piece->is_all;
    return WEFT_OK;
}

weft_status wf_call_prepare(const wf_call *call, int32_t urgency)
{
    weft_policy policy = call->submission->policy ? *call->submission->policy : (weft_policy){0};
    policy.priority = call->submission->priority + urgency;
    WF_TRY(wf_queue_prepare(call->queue, &policy));
    if (call->queue->planner->graph.trace)
        call->queue->planner->graph.planning.name = call->public_call.name;
    return WEFT_OK;
}

/* Under the lock. Only this join becomes the barrier of an in-order queue, so the pieces can run
 * side by side. */
static weft_status join_pieces(wf_call *call, wf_ref *event)
{
    wf_queue *const queue = call->queue;
    wf_planner *const planner = queue->planner;
    WF_TRY(wf_call_prepare(call, 0));
    wf_queue_inherit_loans(queue, &call->nodes);
    WF_TRY(wf_plan_gather(queue, NULL, 0));
    WF_TRY(wf_refs_add_all(&planner->current.edges.data, &call->nodes));
    const wf_node_spec spec = {.kind = WF_OP_JOIN,
                               .is_submission = true,
                               .report = &queue->report,
                               .name = call->public_call.name};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, &op));
    *event = op->id;
    wf_graph_launch(&planner->graph, op);
    wf_queue_admit(queue, *event);
    return WEFT_OK;
}

static weft_call_kind_ kind_of(wf_submission_kind kind)
{
    switch (kind) {
    case WF_SUBMIT_KERNEL:
        return WEFT_CALL_KERNEL_;
    case WF_SUBMIT_FILL:
        return WEFT_CALL_FILL_;
    case WF_SUBMIT_COPY:
        return WEFT_CALL_COPY_;
    case WF_SUBMIT_PREFETCH:
    case WF_SUBMIT_FLUSH:
        return WEFT_CALL_MOVE_;
    default:
        return WEFT_CALL_WHOLE_;
    }
}

weft_status wf_extension_submit(wf_queue *queue, const wf_submission *submission, wf_ref *event)
{
    wf_planner *const planner = queue->planner;
    const bool has_device = queue->choices.count == 1 && queue->choices.of[0] != WF_HOST;
    wf_call call; /* It is large, so only the fields that are needed are set. */
    call.public_call =
        (weft_call_){.kind = kind_of(submission->kind),
                     .name = wf_submission_name(submission),
                     .is_prepare_pass = !event,
                     .is_inside_task = wf_inside_task(),
                     .device = has_device ? planner->devices.list[queue->choices.of[0]].name : NULL,
                     .device_number = has_device ? queue->choices.of[0] : WF_HOST,
                     .accesses = submission->accesses,
                     .count = submission->count,
                     .args = submission->args,
                     .task = submission->task,
                     .kernel = submission->kernel ? submission->kernel->written : NULL,
                     .range = submission->range};
    if (submission->kind == WF_SUBMIT_PATTERN) {
        const wf_pattern *const pattern = submission->args;
        call.public_call.pattern = (uint32_t)pattern->kind + 1;
        call.public_call.is_scan = wf_pattern_scans(pattern);
        call.public_call.scan_operator = (int32_t)pattern->how;
    }
    call.queue = queue;
    call.submission = submission;
    call.is_complete = false;
    call.nodes = (wf_refs){0};
    call.more_operands = NULL;

    weft_status status = planner->extension.submit(planner->extension.self, &call.public_call);
    if (status == WEFT_OK && event && call.is_complete) {
        *event = wf_refs_items(&call.nodes)[0];
    } else if (status == WEFT_OK && event) {
        wf_graph_lock(&planner->graph);
        wf_graph_throttle(&planner->graph);
        status = join_pieces(&call, event);
        wf_graph_unlock(&planner->graph);
    }
    wf_refs_free(&call.nodes);
    free(call.more_operands);
    return status;
}
