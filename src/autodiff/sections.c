/* Replaces the sections (region/section.h) of a recording by dense temporaries, so that the other
 * passes see only boxes. A kernel gathers each section from its hull before the step, and another
 * scatters it afterwards. Those two are differentiated as any kernel is. */
#include "autodiff/kernels.h"

typedef struct {
    wf_section section;
    weft_box hull;
} resolved_section;

static resolved_section resolve(wf_ad_job *job, const weft_buffer *handle)
{
    wf_slice slice = {0};
    wf_graph_lock(&job->planner->graph);
    const weft_status status = wf_planner_resolve(job->planner, handle, &slice);
    wf_graph_unlock(&job->planner->graph);
    wf_ad_try(job, status);
    return (resolved_section){slice.section, slice.storage};
}

/* The subscripts count from the hull's corner, so that all rows of a matrix share a kernel. */
static const char *move_text(wf_ad_job *job, const resolved_section *from, bool scatters)
{
    const wf_section_form *const form = from->section.form;
    int64_t stride[WEFT_MAX_RANK];
    int64_t start = from->section.offset;
    wf_text *const text = &job->text;
    wf_dense_strides(&form->whole, 0, stride);
    for (int32_t d = 0; d < form->whole.rank; d++)
        start -= from->hull.dim[d].lo * stride[d];
    text->length = 0;
    wf_text_format(text, "const long number = %" PRId64, start);
    for (int32_t d = 0; d < form->shape.rank; d++)
        wf_text_format(text, " + %" PRId64 " * i%d", form->step[d], d);
    wf_text_add(text, ";\n");
    for (int32_t side = 0; side < 2; side++) {
        wf_text_add(text, side ? " = from" : "to");
        for (int32_t d = 0; d < form->shape.rank && side == scatters; d++)
            wf_text_format(text, "[i%d]", d);
        for (int32_t d = 0; d < form->whole.rank && side != scatters; d++)
            wf_text_format(text, "[number / %" PRId64 " %% %" PRId64 "]", stride[d],
                           form->whole.dim[d].hi);
    }
    wf_text_add(text, ";");
    const char *const kept =
        text->failed ? NULL : wf_arena_string(job->workspace.arena, text->data);
    wf_ad_try(job, wf_check_allocated(kept));
    return kept;
}

static void move(wf_ad_job *job, const wf_ad_buffer *buffer, const weft_buffer *handle,
                 weft_buffer dense, bool scatters)
{
    const resolved_section resolved = resolve(job, handle);
    const weft_box *const range = &resolved.section.form->shape;
    if (wf_box_empty(range))
        return;
    const weft_buffer hull = wf_ad_slice(job, buffer->own.handle, &resolved.hull);
    const char *const body = move_text(job, &resolved, scatters);
    wf_small_kernel small = wf_small_kernel_for(job, buffer, (uint32_t)range->rank,
                                                scatters ? "scatter" : "gather", body);
    small.parameters[!scatters].rank = (uint32_t)resolved.hull.rank;
    small.parameters[0].role = scatters ? WEFT_ROLE_INOUT_ : WEFT_ROLE_OUT_;
    wf_launch_small(job, &small, range,
                    (weft_buffer[]){scatters ? hull : dense, scatters ? dense : hull});
}

static bool is_section(const wf_ad_step *step, uint32_t k)
{
    return step->operands[k].buffer && wf_is_section(&step->submission->accesses[k].buffer);
}

/* Returns the first of the step's accesses that has the same section as access k. */
static uint32_t first_like(const wf_ad_step *step, uint32_t k)
{
    const weft_access *const accesses = step->submission->accesses;
    uint32_t first = 0;
    while (step->operands[first].buffer != step->operands[k].buffer ||
           accesses[first].buffer.lo_ != accesses[k].buffer.lo_ ||
           accesses[first].buffer.hi_ != accesses[k].buffer.hi_)
        first++;
    return first;
}

/* A copy would hide the step's writes to another slice that overlaps it. */
static void check_overlaps(wf_ad_job *job, const wf_ad_step *step, uint32_t k)
{
    const weft_access *const accesses = step->submission->accesses;
    for (uint32_t n = 0; n < step->count; n++) {
        const wf_ad_operand *const other = &step->operands[n];
        if (other->buffer != step->operands[k].buffer ||
            first_like(step, n) == first_like(step, k) ||
            !(wf_ad_writes(other) || wf_ad_writes(&step->operands[k])))
            continue;
        wf_slice slices[2];
        wf_graph_lock(&job->planner->graph);
        const bool overlap =
            wf_planner_resolve(job->planner, &accesses[k].buffer, &slices[0]) == WEFT_OK &&
            wf_planner_resolve(job->planner, &accesses[n].buffer, &slices[1]) == WEFT_OK &&
            wf_slices_overlap(&slices[0], &slices[1]);
        wf_graph_unlock(&job->planner->graph);
        if (overlap)
            wf_ad_refuse_step(job, step,
                              wf_invalid("a reshaped, selected or strided slice of '%s' overlaps "
                                         "another of its slices, and one of the two is written",
                                         other->buffer->form.name));
    }
}

/* A step may write only a part of a slice, so every section is gathered. */
static void add_step(wf_ad_job *job, const wf_ad_step *step)
{
    const weft_access *const accesses = step->submission->accesses;
    weft_buffer *const slices = WF_NEW(&job->workspace, weft_buffer, step->count);
    for (uint32_t k = 0; k < step->count; k++) {
        const wf_ad_buffer *const buffer = step->operands[k].buffer;
        slices[k] = accesses[k].buffer;
        if (!is_section(step, k))
            continue;
        const resolved_section resolved = resolve(job, &accesses[k].buffer);
        const wf_buffer_form form =
            wf_form_with_shape(buffer->form.name, buffer->form.type, resolved.section.form->shape);
        if (step->submission->kind >= WF_SUBMIT_PREFETCH) {
            slices[k] = wf_ad_slice(job, buffer->own.handle, &resolved.hull);
        } else if (first_like(step, k) != k) {
            slices[k] = slices[first_like(step, k)];
        } else {
            check_overlaps(job, step, k);
            slices[k] = wf_ad_temporary(job, &form);
            move(job, buffer, &accesses[k].buffer, slices[k], false);
        }
    }
    wf_submission general = *step->submission;
    if (step->kernel) {
        wf_ad_try(job, wf_kernel_get(step->kernel->written, &general.kernel));
        general.size = general.kernel->args_size;
    }
    wf_ad_resubmit(job, &(wf_ad_step){&general, .count = step->count}, slices);
    for (uint32_t k = 0; k < step->count; k++)
        if (is_section(step, k) && wf_ad_writes(&step->operands[k]))
            move(job, step->operands[k].buffer, &accesses[k].buffer, slices[k], true);
}

bool wf_ad_remove_sections(wf_ad_job *job)
{
    const wf_ad_program *const program = &job->program;
    bool has_any = false;
    for (uint32_t k = 0; k < program->step_count; k++)
        has_any |= job->ir.steps[k].has_sections;
    for (uint32_t k = 0; k < program->step_count && has_any; k++)
        if (job->ir.steps[k].has_sections)
            add_step(job, &program->steps[k]);
        else
            wf_ad_submit(job, program->steps[k].submission);
    return has_any;
}
