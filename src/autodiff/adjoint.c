/* The adjoint: the steps in reverse order, each of which moves the derivatives of what it wrote to
 * those of what it read. A buffer that has no derivative's slot has a derivative of zero. */
#include "autodiff/tape.h"

static weft_buffer old_value(wf_ad_job *job, const wf_ad_operand *operand)
{
    if (operand->tape && operand->is_partial)
        return operand->tape->handle;
    return wf_ad_slice(job, (operand->tape ? operand->tape : operand->buffer->final)->handle,
                       operand->slice);
}

/* A kernel cannot write two slices that overlap, though it may have read them. */
static bool overlaps_another(const wf_ad_step *step, const wf_ad_operand *operand)
{
    const uint8_t *const same_as = step->derived->request.same_as;
    for (const wf_ad_operand *other = step->operands; other < step->operands + step->count; other++)
        if (same_as[other->parameter] == operand->parameter && other->mode != WEFT_READ)
            return false;
    for (const wf_ad_operand *other = step->operands; other < step->operands + step->count; other++)
        if (same_as[other->parameter] != operand->parameter && other->buffer == operand->buffer &&
            (other < operand || other->mode != WEFT_READ) &&
            wf_box_overlaps(other->slice, operand->slice))
            return true;
    return false;
}

static void launch_adjoint(wf_ad_job *job, const wf_derived_kernels *kernels,
                           wf_derived_arguments *arguments)
{
    const weft_box *const range = arguments->original->range;
    weft_box shape = {range->rank + 1, {{0, kernels->derivation.term_count}}};
    if (!kernels->derivation.term_count) {
        wf_launch_derived(job, kernels, &kernels->gather, arguments);
        wf_launch_derived(job, kernels, &kernels->adjoint, arguments);
        return;
    }
    for (int32_t d = 0; d < range->rank; d++)
        shape.dim[d + 1].hi = wf_box_extent(range, d);
    const wf_buffer_form form = wf_form_with_shape(NULL, WEFT_TYPE(double), shape);
    wf_storage_slot *terms = wf_slot_acquire(job, &job->derivatives, &form);
    arguments->terms = terms->handle;
    wf_launch_derived(job, kernels, &kernels->adjoint, arguments);
    wf_launch_derived(job, kernels, &kernels->gather, arguments);
    wf_slot_release(&terms);
}

static void reverse_kernel(wf_ad_job *job, const wf_ad_step *step)
{
    const wf_derived_kernels *const kernels = step->derived;
    wf_storage_slot *apart[WF_MAX_PARAMETERS] = {NULL};
    wf_derived_arguments arguments = {step->submission, .log_length = step->log_length};
    arguments.log = step->log ? step->log->handle : arguments.log;
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        const uint32_t parameter = operand->parameter;
        if (operand->is_needed)
            arguments.values[parameter] = old_value(job, operand);
        for (int32_t d = 0; d < operand->slice->rank && operand->tape && operand->is_partial; d++)
            arguments.origins[parameter][d] = operand->hull->dim[d].lo - operand->slice->dim[d].lo;
        if (!(kernels->request.active >> parameter & 1))
            continue;
        arguments.derivatives[parameter] =
            wf_ad_derivative(job, operand->buffer, operand->slice, false);
        if (!overlaps_another(step, operand))
            continue;
        const wf_buffer_form form =
            wf_form_with_shape(NULL, operand->buffer->form.type, wf_box_shape(operand->slice));
        apart[k] = wf_slot_acquire(job, &job->derivatives, &form);
        arguments.derivatives[parameter] = apart[k]->handle;
        wf_ad_zero(job, operand->buffer, apart[k]->handle);
    }
    launch_adjoint(job, kernels, &arguments);
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        if (apart[k])
            wf_ad_add(job, operand->buffer, operand->slice,
                      wf_ad_derivative(job, operand->buffer, operand->slice, false),
                      apart[k]->handle, false);
        wf_slot_release(&apart[k]);
    }
}

static void reverse_task(wf_ad_job *job, const wf_ad_step *step)
{
    weft_buffer *const values = WF_NEW(&job->workspace, weft_buffer, step->count);
    weft_buffer *const derivatives = WF_NEW(&job->workspace, weft_buffer, step->count);
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        values[k] =
            operand->buffer ? old_value(job, operand) : step->submission->accesses[k].buffer;
        if (operand->has_derivative)
            derivatives[k] = wf_ad_derivative(job, operand->buffer, operand->slice, false);
    }
    wf_submit_rule(job, step, values, derivatives);
}

/* The adjoint of a scan of sums is the same scan from the other end. It may work in place, so it
 * clears the derivative of its result itself. */
static void reverse_scan(wf_ad_job *job, const wf_ad_step *step)
{
    const wf_ad_operand *const to = &step->operands[0];
    const wf_ad_operand *const from = &step->operands[1];
    const wf_buffer_form form =
        wf_form_with_shape(NULL, to->buffer->form.type, wf_box_shape(to->slice));
    wf_storage_slot *slot = wf_slot_acquire(job, &job->derivatives, &form);
    const weft_buffer sums = slot->handle;
    wf_ad_zero(job, to->buffer, sums);
    wf_ad_add(job, to->buffer, to->slice, sums, wf_ad_derivative(job, to->buffer, to->slice, false),
              true);
    wf_ad_clear_derivative(job, to->buffer, to->slice);
    wf_ad_resubmit(job, step, (weft_buffer[]){sums, sums});
    wf_ad_add(job, to->buffer, to->slice, wf_ad_derivative(job, from->buffer, from->slice, false),
              sums, true);
    wf_slot_release(&slot);
}

/* Adds to the derivative of a box, with a mere copy if all of that buffer's is zero so far. */
static void add_to_derivative(wf_ad_job *job, wf_ad_buffer *buffer, const weft_box *box,
                              weft_buffer from)
{
    if (buffer->derivative)
        wf_ad_add(job, buffer, box, wf_ad_derivative(job, buffer, box, false), from, false);
    else
        wf_ad_copy(job,
                   wf_ad_derivative(job, buffer, box, wf_box_contains(box, &buffer->form.used)),
                   from);
}

/* What was overwritten has no influence, and an adjoint kernel has cleared its arrays itself. */
static void clear_overwritten(wf_ad_job *job, const wf_ad_step *step)
{
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        const bool is_cleared =
            step->is_active &&
            (step->kernel ? step->kernel->buffers[k]->rank && operand->has_derivative
                          : step->submission->kind == WF_SUBMIT_PATTERN);
        if (operand->buffer && !operand->was_varied)
            wf_slot_release(&operand->buffer->derivative);
        else if (wf_ad_writes(operand) && operand->mode == WEFT_WRITE && !is_cleared)
            wf_ad_clear_derivative(job, operand->buffer, operand->hull);
    }
}

static void reverse_step(wf_ad_job *job, wf_ad_step *step)
{
    const wf_submission_kind kind = step->submission->kind;
    const wf_ad_operand *const operands = step->operands;
    if (step->is_active && kind == WF_SUBMIT_KERNEL)
        reverse_kernel(job, step);
    else if (step->is_active && kind == WF_SUBMIT_TASK)
        reverse_task(job, step);
    else if (step->is_active && kind == WF_SUBMIT_PATTERN)
        reverse_scan(job, step);
    else if (step->is_active)
        add_to_derivative(job, operands[1].buffer, operands[1].slice,
                          wf_ad_derivative(job, operands[0].buffer, operands[0].slice, false));
    clear_overwritten(job, step);
}

/* Describes the tape to the trace, and marks the steps as those of one gradient. */
static void trace_gradient(const wf_tape *tape)
{
    const wf_ad_job *const job = tape->job;
    const wf_traced_gradient traced = {job->program.outputs->buffer->form.name,
                                       job->program.inputs->buffer->form.name,
                                       (int64_t)job->wanted->output_count,
                                       (int64_t)job->wanted->input_count,
                                       job->values.bytes - tape->temporary_bytes,
                                       tape->whole_bytes,
                                       job->wanted->tape_memory,
                                       job->derivatives.bytes};
    const uint32_t gradient = wf_trace_gradient(job->planner->graph.trace, &traced);
    for (uint32_t k = 0; k < job->recording->count; k++) {
        wf_submission *const step = &job->recording->entries[k]->submission;
        step->gradient = gradient;
        step->ends_gradient = k + 1 == job->recording->count;
    }
}

void wf_ad_add_adjoint(wf_ad_job *job)
{
    const wf_ad_program *const program = &job->program;
    wf_tape tape = wf_plan_tape(job);
    const int64_t budget = wf_choose_tape_budget(&tape);
    wf_tape_start(&tape);
    for (size_t k = 0; k < job->wanted->output_count; k++)
        add_to_derivative(job, program->outputs[k].buffer, &program->outputs[k].box,
                          program->outputs[k].derivative);
    wf_run_with_checkpoints(&tape, budget, reverse_step);
    job->phase = WF_FORWARD;
    wf_tape_finish(&tape);
    job->phase = WF_REVERSE;
    for (size_t k = 0; k < job->wanted->input_count; k++)
        wf_ad_deliver(job, &program->inputs[k]);
    if (job->planner->graph.trace)
        trace_gradient(&tape);
}
