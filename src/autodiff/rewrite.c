/* Replaces the active steps that have no derivative of their own by plain kernels, which then get
 * theirs as any kernel does.
 *
 * - A team becomes one iteration, and its scratch memory a temporary.
 * - A reduction other than a sum writes each iteration's contribution, and a tree of folds combines
 *   those. So a product with a zero, or a tie of maxima, needs no special case.
 * - A scan other than a sum folds blocks, scans the results, and then scans within each block.
 * - A sort or a compaction finds where each result comes from, and then gathers. */
#include "autodiff/kernels.h"
#include "plan/pattern/pattern.h"
#include "sequence/sequence.h"

static weft_buffer new_vector(wf_ad_job *job, weft_type type, int64_t length)
{
    const wf_buffer_form form = wf_form_with_shape("partial results", type, weft_shape(length));
    return wf_ad_temporary(job, &form);
}

static void reduce(wf_ad_job *job, const wf_ad_step *step, uint32_t k, weft_buffer from)
{
    const weft_kernel_ *const written = step->kernel->written;
    const weft_parameter_ *const reduction = step->kernel->buffers[k];
    wf_binary_function how;
    if (reduction->role == WEFT_ROLE_REDUCE_) {
        job->text.length = 0;
        wf_add_common_text(&job->text, *written->common);
        wf_ad_try(job, job->text.failed ? wf_no_memory() : WEFT_OK);
        how =
            (wf_binary_function){reduction->name,         written->file,           job->text.data,
                                 reduction->subscript[0], reduction->subscript[1], reduction->type,
                                 reduction->basic,        written->flags,          written->line};
    } else {
        how = wf_builtin_operator(reduction->role == WEFT_ROLE_MIN_ ? WEFT_MINIMUM : WEFT_MAXIMUM,
                                  &reduction->type);
    }
    wf_sequence sequence = {job->planner, job->recording, NULL, WEFT_OK};
    wf_sequence_fold(&sequence, &how, step->submission->accesses[k].buffer,
                     (uint32_t)step->operands[k].slice->rank, from,
                     wf_box_volume(step->submission->range));
    wf_ad_try(job, sequence.status);
}

/* A derived kernel has no combining function, so even an inactive one is unfolded. */
static uint32_t unfolded_reductions(const wf_ad_step *step)
{
    uint32_t parameters = 0;
    for (uint32_t k = 0; k < step->count; k++) {
        const uint32_t role = step->kernel->buffers[k]->role;
        if (role == WEFT_ROLE_REDUCE_ ||
            (role > WEFT_ROLE_SUM_ && step->operands[k].has_derivative))
            parameters |= 1U << step->operands[k].parameter;
    }
    return parameters;
}

static void rewrite_kernel(wf_ad_job *job, const wf_ad_step *step)
{
    const wf_submission *const submission = step->submission;
    const int64_t iterations = wf_box_volume(submission->range);
    wf_derivation_request request = wf_request_for(step, WF_DERIVE_PLAIN);
    request.unfolded = unfolded_reductions(step);
    const wf_derived_kernels *const kernels = wf_derive_step(job, step, &request);
    wf_derived_arguments arguments = {.original = submission};
    for (uint32_t k = 0; k < step->count; k++) {
        const uint32_t parameter = step->operands[k].parameter;
        arguments.values[parameter] = submission->accesses[k].buffer;
        if (request.unfolded >> parameter & 1)
            arguments.contributions[parameter] =
                new_vector(job, step->kernel->buffers[k]->type, iterations);
    }
    const wf_kernel_text *const text = kernels->forward.text;
    for (uint32_t k = 0; k < text->parameter_count; k++) {
        weft_type type = text->parameters[k].type;
        if (text->sources[k].kind != WF_SOURCE_SCRATCH)
            continue;
        type.name = "scratch";
        const int64_t bytes = (int64_t)step->kernel->written->scratch(submission->args);
        const wf_buffer_form form =
            wf_form_with_shape(type.name, type, weft_shape(iterations, bytes / (int64_t)type.size));
        arguments.scratch[text->sources[k].parameter] = wf_ad_temporary(job, &form);
    }
    wf_launch_derived(job, kernels, &kernels->forward, &arguments);
    for (uint32_t k = 0; k < step->count; k++)
        if (request.unfolded >> step->operands[k].parameter & 1)
            reduce(job, step, k, arguments.contributions[step->operands[k].parameter]);
}

static weft_buffer copy_of(wf_ad_job *job, const wf_ad_step *step, uint32_t k)
{
    const wf_ad_operand *const operand = &step->operands[k];
    const weft_buffer copy =
        new_vector(job, operand->buffer->form.type, wf_box_volume(operand->slice));
    wf_ad_copy(job, copy, step->submission->accesses[k].buffer);
    return copy;
}

static void rewrite_scan(wf_ad_job *job, const wf_ad_step *step, const wf_pattern *pattern)
{
    const wf_ad_operand *const to = &step->operands[0];
    const weft_access *const accesses = step->submission->accesses;
    const wf_binary_function how = wf_builtin_operator(pattern->how, &to->buffer->form.type);
    const bool is_in_place =
        to->buffer == step->operands[1].buffer && wf_box_equal(to->slice, step->operands[1].slice);
    wf_sequence sequence = {job->planner, job->recording, NULL, WEFT_OK};
    wf_sequence_scan(&sequence, &how,
                     (wf_scan_operands){accesses[0].buffer, accesses[1].buffer,
                                        wf_box_volume(to->slice),
                                        pattern->kind == WF_INCLUSIVE_SCAN, is_in_place, NULL});
    wf_ad_try(job, sequence.status);
}

static const weft_parameter_ order = {"order", {WEFT_TYPE_FIELDS_(long)}, WEFT_ROLE_IN_, .rank = 1};

static weft_buffer new_numbers(wf_ad_job *job, const weft_box *range, const char *body)
{
    const weft_buffer numbers = new_vector(job, order.type, range->dim[0].hi);
    wf_small_kernel number = {"number", "", body, 0, 1, 1, {order}};
    number.parameters[0].role = WEFT_ROLE_OUT_;
    wf_launch_small(job, &number, range, &numbers);
    return numbers;
}

/* The indices are compacted in place of the elements. Those that stay negative have no element. */
static void rewrite_compaction(wf_ad_job *job, const wf_ad_step *step)
{
    const weft_box range = wf_box_shape(step->operands[WF_COMPACT_TO].slice);
    weft_buffer slices[WF_MAX_PATTERN_SLICES] = {{0}};
    for (uint32_t k = 0; k < step->count; k++)
        slices[k] = step->submission->accesses[k].buffer;
    const weft_buffer buffers[] = {slices[WF_COMPACT_TO], slices[WF_COMPACT_FROM],
                                   new_numbers(job, &range, "order[i0] = -1;")};
    slices[WF_COMPACT_TO] = buffers[2];
    slices[WF_COMPACT_FROM] = new_numbers(job, &range, "order[i0] = i0;");
    wf_ad_resubmit(job, step, slices);
    wf_small_kernel gather =
        wf_small_kernel_for(job, step->operands[WF_COMPACT_FROM].buffer, 1, "compact",
                            "if (order[i0] >= 0) to[i0] = from[order[i0]];");
    gather.parameters[0].role = WEFT_ROLE_INOUT_;
    gather.parameters[gather.count++] = order;
    wf_launch_small(job, &gather, &range, buffers);
}

static void sort_by_key(wf_ad_job *job, weft_buffer keys, weft_buffer values)
{
    const wf_pattern pattern = {.kind = WF_SORT_BY_KEY};
    const weft_access accesses[] = {weft_update(keys), weft_update(values)};
    wf_ad_submit(
        job, &(wf_submission){WF_SUBMIT_PATTERN, accesses, 2, &pattern, .size = sizeof pattern});
}

static void rewrite_sort(wf_ad_job *job, const wf_ad_step *step)
{
    const weft_box range = wf_box_shape(step->operands[0].slice);
    const weft_buffer permutation = new_numbers(job, &range, "order[i0] = i0;");
    sort_by_key(job, copy_of(job, step, 0), permutation);
    for (uint32_t k = 0; k < step->count; k++) {
        const weft_buffer buffers[] = {step->submission->accesses[k].buffer, copy_of(job, step, k),
                                       permutation};
        wf_small_kernel gather = wf_small_kernel_for(job, step->operands[k].buffer, 1, "permute",
                                                     "to[i0] = from[order[i0]];");
        gather.parameters[gather.count++] = order;
        wf_launch_small(job, &gather, &range, buffers);
    }
}

static bool needs_rewriting(const wf_ad_step *step)
{
    const wf_pattern *const pattern = step->submission->args;
    if (step->kernel)
        return step->is_active && (step->kernel->is_team || unfolded_reductions(step));
    return step->is_active && step->submission->kind == WF_SUBMIT_PATTERN &&
           (!wf_pattern_scans(pattern) || pattern->how != WEFT_ADD);
}

bool wf_ad_rewrite(wf_ad_job *job)
{
    const wf_ad_step *const first = job->program.steps;
    const wf_ad_step *const end = first + job->program.step_count;
    bool needs_any = false;
    for (const wf_ad_step *step = first; step < end; step++)
        needs_any |= needs_rewriting(step);
    for (const wf_ad_step *step = first; step < end && needs_any; step++) {
        const wf_submission *const submission = step->submission;
        const wf_pattern *const pattern = submission->args;
        if (!needs_rewriting(step))
            wf_ad_submit(job, submission);
        else if (step->kernel)
            rewrite_kernel(job, step);
        else if (wf_pattern_compacts(pattern))
            rewrite_compaction(job, step);
        else if (wf_pattern_sorts(pattern))
            rewrite_sort(job, step);
        else
            rewrite_scan(job, step, pattern);
    }
    return needs_any;
}
