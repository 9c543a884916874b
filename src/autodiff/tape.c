#include "autodiff/tape.h"

/* A task's rule sees what the task wrote, and in all other cases the adjoint sees the old value. */
static bool is_read_afterwards(const wf_ad_step *step, const wf_ad_operand *operand)
{
    return step->submission->task && operand->mode == WEFT_WRITE;
}

static wf_buffer_form log_form(const wf_ad_step *step)
{
    return wf_form_with_shape(NULL, WEFT_TYPE(double),
                              weft_shape(step->log_length, wf_box_volume(step->submission->range)));
}

static bool is_small_part(const wf_ad_operand *operand)
{
    return !wf_box_empty(operand->hull) &&
           wf_box_volume(operand->hull) < wf_box_volume(&operand->buffer->form.used) / 2;
}

static void derive_adjoint(wf_ad_job *job, wf_ad_step *step)
{
    wf_derivation_request request = wf_request_for(step, WF_DERIVE_ADJOINT);
    wf_ad_operand *const end = step->operands + step->count;
    uint32_t merged = 0;
    for (const wf_ad_operand *each = step->operands; each < end; each++)
        if (request.same_as[each->parameter] != each->parameter)
            merged |= 1U << request.same_as[each->parameter] | 1U << each->parameter;
    for (wf_ad_operand *each = step->operands; each < end; each++) {
        each->is_partial = is_small_part(each) && !(merged >> each->parameter & 1);
        request.shifted |= (uint32_t)each->is_partial << each->parameter;
        request.dropped |= (uint32_t)(each->has_derivative && !each->was_varied) << each->parameter;
    }
    /* Where no two iterations read the same element, as in lattice Boltzmann, gathering would only
     * repeat work. */
    request.gathered = wf_find_scatters(job, step, wf_derive_step(job, step, &request));
    step->derived = wf_derive_step(job, step, &request);
    for (wf_ad_operand *each = step->operands; each < end; each++)
        each->is_needed = step->derived->reads >> request.same_as[each->parameter] & 1;
    if (!step->derived->forward.kernel)
        return;
    step->log_length =
        wf_log_length(&step->derived->derivation, step->submission->args, step->submission->range);
    wf_ad_try(job, step->log_length < 0 ? wf_no_memory() : WEFT_OK);
}

/* Steps that read the same contents share a slot, which counts for the first of them. */
static void measure_step(wf_ad_job *job, uint32_t nth)
{
    wf_ad_step *const step = &job->program.steps[nth];
    wf_ad_operand *const end = step->operands + step->count;
    if (step->is_active && step->kernel)
        derive_adjoint(job, step);
    for (wf_ad_operand *each = step->operands; each < end; each++) {
        wf_ad_buffer *const buffer = each->buffer;
        if (!buffer || buffer->form.is_token)
            continue;
        if (step->is_active && step->submission->task) {
            each->is_needed = true;
            each->is_partial = is_small_part(each);
        }
        const bool is_afterwards = is_read_afterwards(step, each);
        each->is_taped = each->is_needed &&
                         (buffer->is_temporary || buffer->end_of_writes > nth + is_afterwards);
        if (each->is_taped && each->is_partial)
            step->tape_bytes += wf_box_volume(each->hull) * (int64_t)buffer->form.type.size;
        else if (each->is_taped && (is_afterwards || !buffer->is_counted))
            step->tape_bytes += wf_form_bytes(&buffer->form);
        buffer->is_counted |= each->is_taped && !each->is_partial;
    }
    for (const wf_ad_operand *each = step->operands; each < end; each++)
        if (wf_ad_writes(each))
            each->buffer->is_counted = each->is_taped && is_read_afterwards(step, each);
    const wf_buffer_form log = step->log_length ? log_form(step) : (wf_buffer_form){0};
    step->tape_bytes += step->log_length ? wf_form_bytes(&log) : 0;
}

static bool is_live(const wf_ad_buffer *buffer)
{
    return !wf_box_empty(&buffer->region);
}

/* A box is live if the tape of this step or a later one depends on it. */
static void find_live(wf_ad_step *step)
{
    wf_ad_operand *const end = step->operands + step->count;
    for (wf_ad_operand *each = step->operands; each < end; each++)
        each->is_live_after = each->buffer && is_live(each->buffer);
    step->is_rerun = step->log_length != 0;
    for (const wf_ad_operand *each = step->operands; each < end; each++)
        step->is_rerun |=
            wf_ad_writes(each) && !each->buffer->form.is_token &&
            ((each->is_taped && is_read_afterwards(step, each)) ||
             (is_live(each->buffer) && wf_box_overlaps(&each->buffer->region, each->hull)));
    for (const wf_ad_operand *each = step->operands; each < end; each++)
        if (each->buffer && each->mode == WEFT_WRITE)
            wf_region_remove(&each->buffer->region, each->hull);
    for (const wf_ad_operand *each = step->operands; each < end; each++)
        if (each->buffer && ((step->is_rerun && each->mode & WEFT_READ) ||
                             (each->is_taped && !is_read_afterwards(step, each))))
            wf_region_add(&each->buffer->region, each->hull);
}

/* Returns the change in the bytes of the live buffers that this step or a later one writes. */
static int64_t recount_state(const wf_ad_step *step, uint32_t nth)
{
    int64_t change = 0;
    for (uint32_t k = 0; k < step->count; k++) {
        wf_ad_buffer *const buffer = step->operands[k].buffer;
        if (!buffer)
            continue;
        const bool counts = is_live(buffer) &&
                            (buffer->is_temporary || buffer->end_of_writes > nth) &&
                            !(buffer->is_temporary && buffer->first_step == nth);
        change += (counts - buffer->is_counted) * wf_form_bytes(&buffer->form);
        buffer->is_counted = counts;
    }
    return change;
}

wf_tape wf_plan_tape(wf_ad_job *job)
{
    const wf_ad_program *const program = &job->program;
    wf_tape tape = {job, 1,
                    .listed = WF_NEW(&job->workspace, wf_ad_buffer *, program->buffer_count)};
    for (uint32_t k = 0; k < program->step_count; k++)
        measure_step(job, k);
    for (uint32_t k = 0; k < program->buffer_count; k++) {
        wf_region_clear(&program->buffers[k]->region);
        program->buffers[k]->is_counted = false;
    }
    int64_t state = 0;
    for (uint32_t k = program->step_count; k--;) {
        find_live(&program->steps[k]);
        state += recount_state(&program->steps[k], k);
        if (program->steps[k].tape_bytes || !k)
            tape.state_bytes = wf_max(tape.state_bytes, state);
    }
    for (uint32_t k = 0; k < program->buffer_count; k++)
        program->buffers[k]->is_live_at_start = is_live(program->buffers[k]);
    return tape;
}

static void list(wf_tape *tape, wf_ad_buffer *buffer)
{
    if (buffer->is_listed || buffer->form.is_token ||
        !(buffer->is_temporary || buffer->end_of_writes))
        return;
    buffer->is_listed = true;
    tape->listed[tape->listed_count++] = buffer;
}

void wf_tape_start(wf_tape *tape)
{
    const wf_ad_program *const program = &tape->job->program;
    wf_start_values(tape->job);
    tape->is_first_run = true;
    tape->listed_count = 0;
    for (uint32_t k = 0; k < program->buffer_count; k++)
        if (program->buffers[k]->value)
            list(tape, program->buffers[k]);
}

static void keep(wf_ad_job *job, const wf_ad_step *step, bool is_afterwards)
{
    for (wf_ad_operand *each = step->operands; each < step->operands + step->count; each++)
        if (each->is_taped && is_read_afterwards(step, each) == is_afterwards)
            each->tape = each->is_partial ? wf_snapshot(job, each->buffer, each->hull)
                                          : wf_slot_share(each->buffer->value);
}

/* Returns why a second run of the step might give another result, or NULL. */
static const char *reason_to_differ(const wf_ad_step *step)
{
    const wf_kernel *const kernel = step->kernel;
    const weft_task *const task = step->submission->task;
    if (task && !task->adjoint && !task->tangent)
        return "it has no rule, so its result might differ";
    if (kernel && (kernel->is_host_only || kernel->summary->program->has_untracked_pointer))
        return "it can use memory outside its buffers, so its result might differ";
    return kernel && kernel->proof.accumulated & ~kernel->summary->summable
               ? "the order of its atomic updates might differ"
               : NULL;
}

static void check_repeatable(const wf_tape *tape, const wf_ad_step *step)
{
    const char *const reason = reason_to_differ(step);
    if (reason)
        wf_ad_refuse_step(
            tape->job, step,
            wf_invalid("the tape does not fit in tape_memory, so it would have to run "
                       "again, but %s; the whole tape takes %" PRId64 " bytes",
                       reason, tape->whole_bytes));
}

static void run(wf_tape *tape, wf_ad_step *step, bool keeps)
{
    wf_ad_job *const job = tape->job;
    weft_buffer few[WF_MAX_PARAMETERS];
    weft_buffer *const slices = wf_room_for_slices(job, step, few);
    if (!tape->is_first_run)
        check_repeatable(tape, step);
    wf_prepare_writes(job, step, slices);
    if (!step->log_length || tape->leaves_out_logs) {
        wf_ad_resubmit(job, step, slices);
        return;
    }
    const wf_buffer_form form = log_form(step);
    step->log = wf_slot_acquire(job, &job->values, &form);
    wf_derived_arguments arguments = {step->submission, .log = step->log->handle,
                                      .log_length = step->log_length};
    for (uint32_t k = 0; k < step->count; k++)
        arguments.values[step->operands[k].parameter] = slices[k];
    wf_launch_derived(job, step->derived, &step->derived->forward, &arguments);
    if (!keeps)
        wf_slot_release(&step->log);
}

static bool has_tape(const wf_ad_step *step, bool only_from_its_run)
{
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++)
        if (each->is_taped && (!only_from_its_run || is_read_afterwards(step, each)))
            return true;
    return step->log_length != 0;
}

static void release_dead(wf_tape *tape, const wf_ad_step *step, uint32_t nth)
{
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++) {
        wf_ad_buffer *const buffer = each->buffer;
        if (!buffer)
            continue;
        list(tape, buffer);
        buffer->is_live = each->is_live_after;
        if (buffer->is_listed &&
            (tape->is_first_run ? buffer->is_temporary && buffer->last_step == nth
                                : !buffer->is_live))
            wf_slot_release(&buffer->value);
    }
}

static void end_first_run(wf_tape *tape)
{
    const wf_ad_program *const program = &tape->job->program;
    tape->is_first_run = false;
    for (uint32_t k = 0; k < program->buffer_count; k++)
        if (program->buffers[k]->value)
            program->buffers[k]->final = wf_slot_share(program->buffers[k]->value);
}

/* A later run that fills the tape stops as soon as that is full. */
void wf_tape_run(wf_tape *tape, uint32_t first, uint32_t end, bool keeps)
{
    wf_ad_job *const job = tape->job;
    wf_ad_step *const steps = job->program.steps;
    const bool stops_early = keeps && !tape->is_first_run;
    job->phase = tape->is_first_run ? WF_FORWARD : WF_RECOMPUTED;
    while (stops_early && end > first && !has_tape(&steps[end - 1], false))
        end--;
    for (uint32_t nth = first; nth < end; nth++) {
        wf_ad_step *const step = &steps[nth];
        const bool runs =
            step->submission->kind < WF_SUBMIT_PREFETCH &&
            (tape->is_first_run ||
             (step->is_rerun && (!stops_early || nth + 1 < end || has_tape(step, true))));
        if (runs || (keeps && has_tape(step, false)))
            wf_place_values(job, step);
        if (keeps)
            keep(job, step, false);
        if (runs)
            run(tape, step, keeps);
        if (keeps)
            keep(job, step, true);
        release_dead(tape, step, nth);
    }
    if (tape->is_first_run && end == job->program.step_count)
        end_first_run(tape);
    job->phase = WF_REVERSE;
}

void wf_tape_finish(wf_tape *tape)
{
    wf_ad_job *const job = tape->job;
    const wf_ad_program *const program = &job->program;
    for (uint32_t k = 0; k < program->buffer_count; k++) {
        const wf_ad_buffer *const buffer = program->buffers[k];
        if (buffer->final && buffer->final != &buffer->own)
            wf_ad_copy(job, wf_ad_slice(job, buffer->own.handle, &buffer->written),
                       wf_ad_slice(job, buffer->final->handle, &buffer->written));
    }
    for (const wf_ad_step *step = program->steps; step < program->steps + program->step_count;
         step++)
        if (step->submission->kind == WF_SUBMIT_FLUSH && !step->operands[0].buffer->is_temporary)
            wf_ad_submit(job, step->submission);
}
