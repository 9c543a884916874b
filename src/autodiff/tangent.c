/* The tangent: each active step also carries the derivatives forwards. A buffer that has no
 * derivative's slot has a derivative of zero. */
#include "autodiff/kernels.h"
#include "autodiff/values.h"

static void launch_tangent(wf_ad_job *job, const wf_ad_step *step, const weft_buffer *values,
                           const weft_buffer *derivatives)
{
    const wf_derivation_request request = wf_request_for(step, WF_DERIVE_TANGENT);
    const wf_derived_kernels *const kernels = wf_derive_step(job, step, &request);
    wf_derived_arguments arguments = {.original = step->submission};
    for (uint32_t k = 0; k < step->count; k++) {
        const uint32_t parameter = step->operands[k].parameter;
        arguments.values[parameter] = values[k];
        if (step->operands[k].has_derivative)
            arguments.derivatives[request.same_as[parameter]] = derivatives[k];
    }
    wf_launch_derived(job, kernels, &kernels->forward, &arguments);
}

/* The rule runs after the task, so what the task updates is copied first. */
static void run_with_rule(wf_ad_job *job, const wf_ad_step *step, weft_buffer *values,
                          const weft_buffer *derivatives)
{
    wf_ad_operand *const end = step->operands + step->count;
    for (wf_ad_operand *each = step->operands; each < end; each++)
        if (wf_ad_writes(each) && each->mode == WEFT_UPDATE && !each->buffer->form.is_token)
            each->tape = wf_snapshot(job, each->buffer, each->slice);
    wf_ad_resubmit(job, step, values);
    for (uint32_t k = 0; k < step->count; k++)
        values[k] = step->operands[k].tape ? step->operands[k].tape->handle : values[k];
    wf_submit_rule(job, step, values, derivatives);
    for (wf_ad_operand *each = step->operands; each < end; each++)
        wf_slot_release(&each->tape);
}

static void add_active_step(wf_ad_job *job, const wf_ad_step *step, weft_buffer *values)
{
    weft_buffer few[WF_MAX_PARAMETERS] = {{0}};
    weft_buffer *const derivatives = wf_room_for_slices(job, step, few);
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        if (operand->has_derivative)
            derivatives[k] = wf_ad_derivative(job, operand->buffer, operand->slice,
                                              wf_ad_overwrites(step, operand->buffer));
    }
    if (step->kernel) {
        launch_tangent(job, step, values, derivatives);
    } else if (step->submission->task) {
        run_with_rule(job, step, values, derivatives);
    } else {
        /* A copy and a scan of sums are linear. */
        wf_ad_resubmit(job, step, values);
        wf_ad_resubmit(job, step, derivatives);
    }
}

static void add_step(wf_ad_job *job, const wf_ad_step *step)
{
    weft_buffer few[WF_MAX_PARAMETERS];
    weft_buffer *const values = wf_room_for_slices(job, step, few);
    wf_place_values(job, step);
    wf_prepare_writes(job, step, values);
    if (step->is_active)
        add_active_step(job, step, values);
    else
        wf_ad_resubmit(job, step, values);
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++) {
        wf_ad_buffer *const buffer = each->buffer;
        if (!buffer || buffer->form.is_token)
            continue;
        const bool has_ended =
            buffer->is_temporary && step == &job->program.steps[buffer->last_step];
        if (has_ended)
            wf_slot_release(&buffer->value);
        if (has_ended || !each->stays_varied)
            wf_slot_release(&buffer->derivative);
        else if (!step->is_active && each->mode == WEFT_WRITE && each->is_useful)
            wf_ad_clear_derivative(job, buffer, each->hull);
    }
}

void wf_ad_add_tangent(wf_ad_job *job)
{
    const wf_ad_program *const program = &job->program;
    wf_start_values(job);
    for (const wf_ad_dual *input = program->inputs;
         input < program->inputs + job->wanted->input_count; input++)
        wf_ad_copy(job,
                   wf_ad_derivative(job, input->buffer, &input->box,
                                    wf_box_contains(&input->box, &input->buffer->form.used)),
                   input->derivative);
    for (uint32_t k = 0; k < program->step_count; k++)
        add_step(job, &program->steps[k]);
    for (size_t k = 0; k < job->wanted->output_count; k++)
        wf_ad_deliver(job, &program->outputs[k]);
}
