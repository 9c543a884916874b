/* Tasks and flushes. Each is a single node that uses exactly the slices that it names. */
#include "plan/diagnose/costs.h"

/* In nanoseconds. Until a task is timed, it is assumed to do a little more than touch its data. */
#define GUESSED_COST_OF_A_BYTE 0.5

wf_work_size wf_task_size(const wf_attempt *attempt)
{
    const weft_task *const task = attempt->submission->task;
    const wf_slice *const slices = attempt->queue->planner->current.slices;
    int64_t bytes = 0;
    for (size_t k = 0; k < attempt->submission->count; k++)
        bytes = wf_min(bytes + wf_buffer_bytes(slices[k].buffer, slices[k].box), INT64_MAX / 2);
    const uintptr_t code =
        (uintptr_t)task->cpu + 3 * (uintptr_t)task->cuda + 5 * (uintptr_t)task->hip;
    return (wf_work_size){code, bytes, 1, (double)bytes * GUESSED_COST_OF_A_BYTE, true};
}

weft_status wf_plan_uses(wf_attempt *attempt, size_t *count)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_submission *const submission = attempt->submission;
    *count = 0;
    for (size_t k = 0; k < submission->count; k++) {
        const wf_slice *const slice = &planner->current.slices[k];
        if (!wf_box_empty(slice->box))
            planner->current.uses[(*count)++] =
                (wf_use){.buffer = slice->buffer,
                         .mode = wf_slice_mode(slice, submission->accesses[k].mode & WEFT_UPDATE),
                         .box = slice->box};
    }
    if (submission->kind == WF_SUBMIT_FLUSH && *count)
        planner->current.uses[0].order = wf_buffer_backing(planner->current.uses[0].buffer)->order;
    WF_TRY(wf_memory_place(&planner->memory, attempt->device, planner->current.uses, *count,
                           &attempt->demand));
    return attempt->is_prepare_pass ? WEFT_OK
                                    : wf_plan_gather(attempt->queue, planner->current.uses, *count);
}

static int32_t cores_of(const wf_planner *planner, const weft_policy *policy)
{
    const int64_t workers = planner->options.threads;
    return (int32_t)(policy->cores == WEFT_ALL_CORES ? workers
                                                     : wf_clamp(policy->cores, 1, workers));
}

wf_task_layout wf_task_lay_out(const wf_submission *submission, const wf_slice *slices)
{
    size_t words = 0;
    for (size_t k = 0; k < submission->count; k++)
        words += wf_view_words(slices[k].section.form ? slices[k].section.form->shape.rank
                                                      : slices[k].box->rank);
    const char *const label = wf_label_of(submission);
    const char *const name = wf_name_or_default(label ? label : submission->task->name);
    return wf_payload_lay_out(words, name, strlen(name) + 1, submission->size);
}

static int64_t *add_section(int64_t *words, const wf_slice *slice, const wf_allocation *allocation)
{
    const weft_view view = wf_slice_view(slice, allocation);
    wf_allocation seen; /* Only its strides are set: those of the section. */
    memcpy(seen.stride, view.stride, sizeof seen.stride);
    return wf_payload_add_view(words, view.ptr, wf_view_head(view.rank, view.extent[0]),
                               &slice->section.form->shape, &seen);
}

void wf_task_write(wf_op *op, const wf_task_layout *layout, const wf_planner *planner,
                   const wf_submission *submission, const wf_slice *slices, const wf_use *uses)
{
    wf_task_op *const task = op->payload;
    int64_t *words = wf_payload_begin(
        task, layout, wf_body_for(submission->task, planner->devices.list[op->device].kind),
        submission->count);
    if (WF_UNLIKELY(submission->policy) && op->device == WF_HOST && op->executor != WF_ON_SERIAL) {
        task->cores = cores_of(planner, submission->policy);
        op->executor = task->cores > 1 ? WF_ON_TEAM : op->executor;
    }
    for (const wf_slice *slice = slices; slice < slices + submission->count; slice++) {
        const bool is_empty = wf_box_empty(slice->box);
        const wf_allocation *const allocation =
            is_empty ? &slice->buffer->host : uses++->allocation;
        if (WF_UNLIKELY(slice->section.form)) {
            words = add_section(words, slice, allocation);
            continue;
        }
        words = wf_payload_add_view(
            words, is_empty ? NULL : wf_allocation_address(slice->buffer, allocation, slice->box),
            wf_buffer_view_head(slice->buffer, slice->box), slice->box, allocation);
    }
    wf_payload_end(task, layout, words, submission->args);
}

weft_status wf_add_task(wf_attempt *attempt, wf_op **added)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_task_layout layout = wf_task_lay_out(attempt->submission, planner->current.slices);
    wf_node_spec spec = wf_plan_spec(attempt, WF_OP_TASK, true);
    wf_note note;
    const wf_assignment *const chosen = attempt->assignment_count ? attempt->assignments : NULL;
    if (WF_UNLIKELY(chosen) && (chosen->speed || chosen->expected_end)) {
        note = (wf_note){.expected_end = chosen->expected_end, .speed = chosen->speed, .units = 1};
        spec.note = &note;
    }
    spec.payload_size = layout.size;
    spec.payload_alignment = layout.alignment;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, added));
    wf_task_write(*added, &layout, planner, attempt->submission, planner->current.slices,
                  planner->current.uses);
    wf_trace_step_cost(attempt, *added);
    return WEFT_OK;
}

weft_status wf_plan_task(wf_attempt *attempt, size_t use_count)
{
    wf_op *op = NULL;
    WF_TRY(wf_add_task(attempt, &op));
    wf_plan_commit(attempt, attempt->queue->planner->current.uses, use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_join(wf_attempt *attempt, size_t use_count)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_node_spec spec = wf_plan_spec(attempt, WF_OP_JOIN, true);
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, &op));
    wf_plan_commit(attempt, planner->current.uses, use_count, op);
    return WEFT_OK;
}
