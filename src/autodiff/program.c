/* Lists a recording's steps and buffers, and checks the duals. */
#include "autodiff/program.h"

#include <string.h>

typedef struct {
    wf_ad_job *job;
    uint32_t index_count;
    wf_ad_buffer **by_index; /* by the buffer's index in the context */
} reader;

void wf_region_clear(weft_box *region)
{
    *region = (weft_box){.rank = 1};
}

void wf_region_add(weft_box *region, const weft_box *box)
{
    if (wf_box_empty(region))
        *region = *box;
    else if (!wf_box_empty(box))
        wf_box_enclose(region, box);
}

void wf_region_remove(weft_box *region, const weft_box *box)
{
    if (!wf_box_empty(region) && wf_box_contains(box, region))
        wf_region_clear(region);
}

void wf_ad_refuse_step(wf_ad_job *job, const wf_ad_step *step, weft_status status)
{
    const wf_submission *const submission = step->submission;
    wf_set_message("%s'%s' cannot be differentiated: %s",
                   step->kernel       ? "kernel "
                   : submission->task ? "task "
                                      : "",
                   wf_submission_name(submission), wf_message());
    wf_workspace_fail(&job->workspace, status);
}

const weft_box *wf_ad_overwritten(const wf_ad_step *step, const wf_ad_buffer *buffer)
{
    const weft_box *largest = NULL;
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++) {
        if (each->buffer != buffer || wf_box_empty(each->hull))
            continue;
        if (each->mode & WEFT_READ)
            return NULL;
        largest =
            largest && wf_box_volume(largest) > wf_box_volume(each->hull) ? largest : each->hull;
    }
    return largest;
}

/* Needs the graph lock, so it does not leave by longjmp. */
static weft_status describe(wf_arena *arena, const wf_planner *planner, const wf_buffer *buffer,
                            wf_ad_buffer *into)
{
    *into = (wf_ad_buffer){.form = {wf_arena_string(arena, buffer->name),
                                    buffer->type,
                                    *wf_buffer_shape(buffer),
                                    NULL,
                                    {.rank = 1},
                                    buffer->origin == WF_TOKEN},
                           .own = {.handle = wf_planner_handle(planner, buffer)},
                           .written = {.rank = 1},
                           .first_step = UINT32_MAX};
    into->form.type.name = wf_arena_string(arena, buffer->type.name);
    if (buffer->orders)
        into->form.orders = wf_arena_copy(
            arena, buffer->orders, WF_MAX_DEVICES * sizeof *buffer->orders, alignof(wf_order));
    if (buffer->distributed)
        return wf_invalid("buffer '%s' is distributed, and such work has no derivative yet",
                          buffer->name);
    return into->form.name && into->form.type.name ? WEFT_OK : WEFT_ERR_NO_MEMORY;
}

/* `box` may be NULL. */
static wf_ad_buffer *buffer_of(const reader *r, const weft_buffer *handle, weft_box *box)
{
    wf_ad_job *const job = r->job;
    wf_ad_buffer found;
    wf_slice slice;
    wf_graph_lock(&job->planner->graph);
    weft_status status = wf_planner_resolve(job->planner, handle, &slice);
    if (status == WEFT_OK && box)
        *box = *slice.box;
    if (status == WEFT_OK && handle->index_ >= r->index_count)
        status = wf_invalid("a buffer was created during the call");
    const bool is_new = status == WEFT_OK && !r->by_index[handle->index_];
    if (is_new)
        status = describe(job->workspace.arena, job->planner, slice.buffer, &found);
    wf_graph_unlock(&job->planner->graph);
    wf_ad_try(job, status);
    if (is_new) {
        wf_ad_buffer *const made = WF_NEW(&job->workspace, wf_ad_buffer, 1);
        *made = found;
        job->program.buffers[job->program.buffer_count++] = r->by_index[handle->index_] = made;
    }
    return r->by_index[handle->index_];
}

static void read_step(const reader *r, uint32_t nth)
{
    const wf_ir_step *const from = &r->job->ir.steps[nth];
    wf_ad_step *const step = &r->job->program.steps[nth];
    const wf_submission *const submission = step->submission = wf_step_submission(from);
    step->kernel = from->kernel;
    step->count = (uint32_t)submission->count;
    step->operands = WF_NEW(&r->job->workspace, wf_ad_operand, step->count);
    for (uint32_t k = 0; k < step->count; k++) {
        wf_ad_operand *const operand = &step->operands[k];
        if (submission->accesses[k].mode == WEFT_SCRATCH_)
            continue;
        wf_ad_buffer *const buffer = buffer_of(r, &submission->accesses[k].buffer, NULL);
        if (step->kernel) {
            const wf_ir_argument *const argument = &from->arguments[k];
            const uint32_t parameter =
                (uint32_t)(step->kernel->buffers[k] - step->kernel->parameters);
            const wf_type *const type = step->kernel->summary->program->parameter_types[parameter];
            *operand = (wf_ad_operand){buffer, argument->footprint.mode, &argument->footprint.slice,
                                       &argument->hull, .parameter = parameter};
            buffer->element = buffer->element ? buffer->element : type;
        } else {
            const wf_ir_access *const access = &from->accesses[k];
            *operand = (wf_ad_operand){buffer, access->mode, access->box, .hull = access->box};
        }
        wf_region_add(&buffer->form.used, operand->hull);
        buffer->first_step = (uint32_t)wf_min(buffer->first_step, nth);
        buffer->last_step = nth;
        if (wf_ad_writes(operand) && !buffer->form.is_token) {
            wf_region_add(&buffer->written, operand->hull);
            buffer->end_of_writes = nth + 1;
        }
    }
}

static const wf_type *number_type(const weft_type *type)
{
    static const wf_type_kind integers[] = {
        [1] = WF_UNSIGNED_CHAR, [2] = WF_UNSIGNED_SHORT, [4] = WF_UNSIGNED, [8] = WF_UNSIGNED_LONG};
    if (type->kind_ == WEFT_KIND_FLOAT_)
        return wf_basic_type(type->size == sizeof(float) ? WF_FLOAT : WF_DOUBLE);
    if (wf_is_plain_number(type->kind_) && type->size <= 8)
        return wf_basic_type(integers[type->size] - (type->kind_ == WEFT_KIND_SIGNED_));
    if (type->kind_ == WEFT_KIND_COMPLEX_)
        return wf_basic_type(type->size == 2 * sizeof(float) ? WF_COMPLEX_FLOAT
                                                             : WF_COMPLEX_DOUBLE);
    return NULL;
}

static bool is_half(uint32_t kind)
{
    return kind == WEFT_KIND_HALF_ || kind == WEFT_KIND_BFLOAT_;
}

static bool has_halves(const wf_type *type)
{
    for (const wf_field *member = type->record ? type->record->members : NULL; member;
         member = member->next)
        if (has_halves(member->type))
            return true;
    return type->kind == WF_ARRAY ? has_halves(type->base) : is_half(wf_element_kind(type));
}

/* To a kernel's derivative a 16-bit number is only bits, so it would pass on zeros. */
static void check_precision(wf_ad_job *job, const wf_ad_step *step)
{
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++)
        if (each->has_derivative && each->buffer->has_halves)
            wf_ad_refuse_step(job, step,
                              wf_invalid("a derivative would pass through the 16-bit numbers of "
                                         "buffer '%s': keep active data as float",
                                         each->buffer->form.name));
}

/* A buffer that only copies and tasks use may have the type of one that a kernel uses. */
static void find_elements(const wf_ad_program *program)
{
    for (uint32_t k = 0; k < program->buffer_count; k++) {
        wf_ad_buffer *const buffer = program->buffers[k];
        const weft_type *const type = &buffer->form.type;
        buffer->element = buffer->element ? buffer->element : number_type(type);
        for (uint32_t n = 0; n < program->buffer_count && !buffer->element; n++)
            if (program->buffers[n]->form.type.size == type->size &&
                strcmp(program->buffers[n]->form.type.name, type->name) == 0)
                buffer->element = program->buffers[n]->element;
        buffer->has_halves = buffer->element ? has_halves(buffer->element) : is_half(type->kind_);
        buffer->has_reals = !buffer->form.is_token && (!buffer->element || buffer->has_halves ||
                                                       wf_has_reals(buffer->element));
    }
}

const wf_type *wf_ad_element(wf_ad_job *job, const wf_ad_buffer *buffer)
{
    if (!buffer->element)
        wf_ad_try(job, wf_invalid("no kernel of the graph takes %s, so Weft does not know which "
                                  "parts of buffer '%s' are numbers",
                                  buffer->form.type.name, buffer->form.name));
    return buffer->element;
}

static bool overlaps(const weft_box *region, const weft_box *box)
{
    return !wf_box_empty(region) && wf_box_overlaps(region, box);
}

static wf_ad_dual *read_duals(const reader *r, const weft_dual *given, size_t count)
{
    wf_ad_dual *const duals = WF_NEW(&r->job->workspace, wf_ad_dual, count);
    for (size_t k = 0; k < count; k++) {
        if (wf_is_section(&given[k].value) || wf_is_section(&given[k].derivative))
            wf_ad_try(r->job, wf_invalid("a dual cannot be a reshaped, selected or strided slice: "
                                         "name a box of its buffer"));
        duals[k].buffer = buffer_of(r, &given[k].value, &duals[k].box);
        duals[k].derivative = given[k].derivative;
        wf_region_add(&duals[k].buffer->form.used, &duals[k].box);
    }
    return duals;
}

static bool is_used(const wf_ad_program *program, const wf_ad_buffer *buffer, const weft_box *box)
{
    for (uint32_t s = 0; s < program->step_count && overlaps(&buffer->form.used, box); s++)
        for (uint32_t k = 0; k < program->steps[s].count; k++)
            if (program->steps[s].operands[k].buffer == buffer &&
                overlaps(program->steps[s].operands[k].hull, box))
                return true;
    return false;
}

/* The derivatives of the duals that are `written` must be apart, or one would be lost. */
static weft_status check_duals(const reader *r, const wf_ad_dual *duals, size_t count,
                               const char *kind, bool are_written)
{
    weft_box *const boxes = WF_NEW(&r->job->workspace, weft_box, count);
    for (size_t k = 0; k < count; k++) {
        const wf_ad_buffer *const value = duals[k].buffer;
        const wf_ad_buffer *const derivative = buffer_of(r, &duals[k].derivative, &boxes[k]);
        const weft_box shapes[] = {wf_box_shape(&duals[k].box), wf_box_shape(&boxes[k])};
        const char *const name = derivative->form.name;
        if (!value->has_reals)
            return wf_invalid("the %s '%s' holds %s, which has no derivative", kind,
                              value->form.name, value->form.type.name);
        if (!wf_types_match(&value->form.type, &derivative->form.type) ||
            shapes[0].rank != shapes[1].rank || !wf_box_equal(&shapes[0], &shapes[1]))
            return wf_invalid("the %s '%s' and its derivative '%s' differ in type or shape", kind,
                              value->form.name, name);
        if (is_used(&r->job->program, derivative, &boxes[k]) ||
            (derivative == value && overlaps(&boxes[k], &duals[k].box)))
            return wf_invalid("the graph uses '%s', so it cannot be a derivative", name);
        for (size_t n = 0; n < k; n++) {
            if (are_written && duals[n].derivative.index_ == duals[k].derivative.index_ &&
                overlaps(&boxes[n], &boxes[k]))
                return wf_invalid("the derivatives of two %ss overlap in '%s'", kind, name);
            if (duals == r->job->program.inputs && duals[n].buffer == value &&
                overlaps(&duals[n].box, &duals[k].box))
                return wf_invalid("two inputs overlap in '%s'", value->form.name);
        }
    }
    return WEFT_OK;
}

static void mark_temporaries(const reader *r, const wf_recording *recording)
{
    for (size_t k = 0; k < recording->temporaries.count; k++) {
        wf_ad_buffer *const buffer = r->by_index[recording->temporaries.of[k].substitute.index_];
        if (buffer)
            buffer->is_temporary = true;
    }
}

void wf_ad_read_program(wf_ad_job *job, const wf_recording *recording)
{
    const wf_differentiation *const wanted = job->wanted;
    wf_ad_program *const program = &job->program;
    wf_graph_ir_free(&job->ir);
    wf_ad_try(job, wf_graph_ir_build(&job->ir, job->planner, recording));
    wf_graph_lock(&job->planner->graph);
    const uint32_t indices = job->planner->memory.entry_count;
    wf_graph_unlock(&job->planner->graph);
    const reader r = {job, indices, WF_NEW(&job->workspace, wf_ad_buffer *, indices)};
    *program = (wf_ad_program){.step_count = recording->count,
                               .steps = WF_NEW(&job->workspace, wf_ad_step, recording->count),
                               .buffers = WF_NEW(&job->workspace, wf_ad_buffer *, indices)};
    for (uint32_t k = 0; k < recording->count; k++)
        read_step(&r, k);
    program->inputs = read_duals(&r, wanted->inputs, wanted->input_count);
    program->outputs = read_duals(&r, wanted->outputs, wanted->output_count);
    mark_temporaries(&r, job->original);
    mark_temporaries(&r, &job->without_sections);
    mark_temporaries(&r, recording);
    find_elements(program);
    wf_ad_try(job,
              check_duals(&r, program->inputs, wanted->input_count, "input", wanted->is_adjoint));
    wf_ad_try(job, check_duals(&r, program->outputs, wanted->output_count, "output",
                               !wanted->is_adjoint));
    wf_ad_find_activity(job);
    for (uint32_t k = 0; k < program->step_count; k++)
        check_precision(job, &program->steps[k]);
}
