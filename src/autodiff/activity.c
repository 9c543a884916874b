/* Finds the active steps, and which of their operands need a derivative. */
#include "autodiff/program.h"

static void start_regions(const wf_ad_program *program, const wf_ad_dual *duals, size_t count)
{
    for (uint32_t k = 0; k < program->buffer_count; k++)
        wf_region_clear(&program->buffers[k]->region);
    for (size_t k = 0; k < count; k++)
        wf_region_add(&duals[k].buffer->region, &duals[k].box);
}

static bool meets_region(const wf_ad_operand *operand)
{
    return operand->buffer && operand->buffer->has_reals &&
           !wf_box_empty(&operand->buffer->region) && !wf_box_empty(operand->hull) &&
           wf_box_overlaps(&operand->buffer->region, operand->hull);
}

static void remove_overwritten(const wf_ad_step *step)
{
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++)
        if (each->buffer && each->mode == WEFT_WRITE)
            wf_region_remove(&each->buffer->region, each->hull);
}

static void find_varied(wf_ad_step *step)
{
    wf_ad_operand *const end = step->operands + step->count;
    for (wf_ad_operand *each = step->operands; each < end; each++) {
        each->was_varied = each->buffer && !wf_box_empty(&each->buffer->region);
        each->is_varied = each->mode & WEFT_READ && meets_region(each);
        step->is_active |= each->is_varied;
    }
    remove_overwritten(step);
    for (wf_ad_operand *each = step->operands; each < end; each++)
        if (step->is_active && wf_ad_writes(each) && each->buffer->has_reals)
            wf_region_add(&each->buffer->region, each->hull);
    for (wf_ad_operand *each = step->operands; each < end; each++)
        each->stays_varied = each->buffer && !wf_box_empty(&each->buffer->region);
}

/* A derivative may pass through an array that an iteration writes and then reads. */
static bool is_read_back(const wf_ad_step *step, const wf_ad_operand *operand)
{
    const wf_body_summary *const summary = step->kernel->summary;
    const wf_array *const array = summary->program->parameter_arrays[operand->parameter];
    if (!array || !wf_ad_writes(operand) ||
        summary->summable >> wf_array_number(summary->program, array) & 1)
        return false;
    for (uint32_t k = 0; k < summary->access_count; k++)
        if (summary->accesses[k].array == array && summary->accesses[k].reads)
            return true;
    for (const wf_ad_operand *other = step->operands; other < step->operands + step->count; other++)
        if (other != operand && other->buffer == operand->buffer)
            return true;
    return array->escapes || !summary->is_complete;
}

static void find_useful(wf_ad_step *step)
{
    wf_ad_operand *const end = step->operands + step->count;
    bool serves = false;
    for (wf_ad_operand *each = step->operands; each < end; each++) {
        each->is_useful = wf_ad_writes(each) && meets_region(each);
        serves |= each->is_useful;
    }
    step->is_active &= serves;
    remove_overwritten(step);
    for (wf_ad_operand *each = step->operands; each < end && step->is_active; each++) {
        if (each->is_varied)
            wf_region_add(&each->buffer->region, each->hull);
        each->has_derivative =
            each->buffer && each->buffer->has_reals &&
            (!step->kernel || each->is_varied || each->is_useful || is_read_back(step, each));
    }
}

void wf_ad_find_activity(wf_ad_job *job)
{
    const wf_ad_program *const program = &job->program;
    start_regions(program, program->inputs, job->wanted->input_count);
    for (uint32_t k = 0; k < program->step_count; k++)
        find_varied(&program->steps[k]);
    start_regions(program, program->outputs, job->wanted->output_count);
    for (uint32_t k = program->step_count; k--;)
        find_useful(&program->steps[k]);
}
