/* Replaces the active steps that have no derivative of their own by plain kernels, which then get
 * theirs as any kernel does.
 *
 * - A team becomes one iteration, and its scratch memory a temporary.
 * - A reduction other than a sum writes each iteration's contribution, and a tree of folds combines
 *   those. So a product with a zero, or a tie of maxima, needs no special case.
 * - A scan other than a sum folds blocks, scans the results, and then scans within each block.
 * - A sort finds its permutation, and then gathers. */
#include <stdio.h>

#include "autodiff/kernels.h"

#define RADIX "16"
enum { BLOCK = 16 };

static const char *const combinations[] = {
    [WEFT_MULTIPLY] = "weft_a_ * weft_b_",
    [WEFT_MINIMUM] = "weft_b_ < weft_a_ || weft_b_ != weft_b_ ? weft_b_ : weft_a_",
    [WEFT_MAXIMUM] = "weft_b_ > weft_a_ || weft_b_ != weft_b_ ? weft_b_ : weft_a_"};

static const char *const identities[] = {
    [WEFT_MULTIPLY] = "1", [WEFT_MINIMUM] = "__builtin_inf()", [WEFT_MAXIMUM] = "-__builtin_inf()"};

static weft_buffer new_vector(wf_ad_job *job, weft_type type, int64_t length)
{
    const wf_buffer_form form = wf_form_with_shape("partial results", type, weft_shape(length));
    return wf_ad_temporary(job, &form);
}

static const char *kept_text(wf_ad_job *job)
{
    wf_ad_try(job, job->text.failed ? wf_no_memory() : WEFT_OK);
    const char *const kept = wf_arena_string(job->workspace.arena, job->text.data);
    wf_ad_try(job, wf_check_allocated(kept));
    job->text.length = 0;
    return kept;
}

/* Combines each block of `from` into one element of `to`. `small` gives the name, the common text
 * and the type. */
static void fold(wf_ad_job *job, wf_small_kernel small, const char *combination, weft_buffer to,
                 int32_t rank, weft_buffer from, int64_t length)
{
    const char *const type = small.parameters[0].type.name;
    job->text.length = 0;
    wf_text_format(&job->text,
                   "%s weft_a_ = weft_from_[" RADIX " * i0];\n"
                   "for (long weft_k_ = 1; weft_k_ < " RADIX "; weft_k_++)\n"
                   "if (" RADIX " * i0 + weft_k_ < weft_extent_weft_from_[0]) {\n"
                   "%s weft_b_ = weft_from_[" RADIX " * i0 + weft_k_];\nweft_a_ = %s;\n}\n"
                   "weft_to_%.*s[i0] = weft_a_;",
                   type, type, combination, 3 * (rank - 1), "[0][0][0][0][0]");
    small.body = kept_text(job);
    small.parameters[0].name = "weft_to_";
    small.parameters[0].rank = (uint32_t)rank;
    small.parameters[1].name = "weft_from_";
    const weft_box range = weft_shape(wf_divide_up(length, BLOCK));
    wf_launch_small(job, &small, &range, (weft_buffer[]){to, from});
}

/* The combining function may be in any of the kernel's blocks of WEFT_COMMON. */
static const char *common_text(wf_ad_job *job, const weft_kernel_ *written)
{
    job->text.length = 0;
    wf_text_add(&job->text, "\n");
    for (int32_t done = -1;;) {
        const weft_common_ *next = NULL;
        for (const weft_common_ *each = *written->common; each; each = each->next)
            if (each->order > done && (!next || each->order < next->order))
                next = each;
        if (!next)
            return kept_text(job);
        wf_text_format(&job->text, "%s\n", next->text);
        done = next->order;
    }
}

static void reduce(wf_ad_job *job, const wf_ad_step *step, uint32_t k, weft_buffer from)
{
    const weft_kernel_ *const written = step->kernel->written;
    const weft_parameter_ *const reduction = step->kernel->buffers[k];
    const char *const combination =
        reduction->role == WEFT_ROLE_REDUCE_
            ? reduction->subscript[1]
            : combinations[reduction->role == WEFT_ROLE_MIN_ ? WEFT_MINIMUM : WEFT_MAXIMUM];
    const wf_small_kernel small = {
        .name = "fold",
        .common = reduction->role == WEFT_ROLE_REDUCE_ ? common_text(job, written) : "",
        .flags = written->flags & (WEFT_IS_CXX_ | WEFT_UNSIGNED_CHAR_ | WEFT_LAST_ARGUMENT_FIRST_),
        .rank = 1,
        .count = 2,
        .parameters = {{NULL, reduction->type, WEFT_ROLE_OUT_, 1, .basic = reduction->basic},
                       {NULL, reduction->type, WEFT_ROLE_IN_, 1, .basic = reduction->basic}}};
    int64_t length = wf_box_volume(step->submission->range);
    for (; length > BLOCK; length = wf_divide_up(length, BLOCK)) {
        const weft_buffer to = new_vector(job, reduction->type, wf_divide_up(length, BLOCK));
        fold(job, small, combination, to, 1, from, length);
        from = to;
    }
    fold(job, small, combination, step->submission->accesses[k].buffer,
         step->operands[k].slice->rank, from, length);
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

static void scan(wf_ad_job *job, const wf_ad_buffer *like, weft_operator how, bool is_inclusive,
                 weft_buffer to, weft_buffer from, int64_t length)
{
    const int64_t blocks = wf_divide_up(length, BLOCK);
    wf_small_kernel small = wf_small_kernel_for(job, like, 1, "scan", NULL);
    small.common = kept_text(job);
    weft_buffer prefixes = {0};
    if (blocks > 1) {
        const weft_buffer totals = new_vector(job, like->form.type, blocks);
        prefixes = new_vector(job, like->form.type, blocks);
        fold(job, small, combinations[how], totals, 1, from, length);
        scan(job, like, how, false, prefixes, totals, blocks);
        small.parameters[small.count] = small.parameters[1];
        small.parameters[small.count++].name = "prefixes";
    }
    wf_text_format(&job->text,
                   "element weft_a_ = %s;\nfor (long k = 0; k < " RADIX "; k++)\n"
                   "if (" RADIX " * i0 + k < weft_extent_from[0]) {\n"
                   "const element weft_b_ = from[" RADIX " * i0 + k], before = weft_a_;\n"
                   "weft_a_ = %s;\nto[" RADIX " * i0 + k] = %s;\n}",
                   blocks > 1 ? "prefixes[i0]" : identities[how], combinations[how],
                   is_inclusive ? "weft_a_" : "before");
    small.body = kept_text(job);
    const weft_box range = weft_shape(blocks);
    wf_launch_small(job, &small, &range, (weft_buffer[]){to, from, prefixes});
}

static weft_buffer copy_of(wf_ad_job *job, const wf_ad_step *step, uint32_t k)
{
    const wf_ad_operand *const operand = &step->operands[k];
    const weft_buffer copy =
        new_vector(job, operand->buffer->form.type, wf_box_volume(operand->slice));
    wf_ad_copy(job, copy, step->submission->accesses[k].buffer);
    return copy;
}

/* A kernel that works on blocks may not be given one slice twice. */
static void rewrite_scan(wf_ad_job *job, const wf_ad_step *step, const wf_pattern *pattern)
{
    const wf_ad_operand *const to = &step->operands[0];
    const weft_access *const accesses = step->submission->accesses;
    scan(job, to->buffer, pattern->how, pattern->kind == WF_INCLUSIVE_SCAN, accesses[0].buffer,
         to->buffer == step->operands[1].buffer ? copy_of(job, step, 1) : accesses[1].buffer,
         wf_box_volume(to->slice));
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
    const weft_parameter_ order = {"order", WEFT_TYPE(long), WEFT_ROLE_IN_, .rank = 1};
    const weft_buffer permutation = new_vector(job, order.type, range.dim[0].hi);
    wf_small_kernel number = {"number", "", "order[i0] = i0;", 0, 1, 1, {order}};
    number.parameters[0].role = WEFT_ROLE_OUT_;
    wf_launch_small(job, &number, &range, &permutation);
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
           (pattern->kind >= WF_SORT || pattern->how != WEFT_ADD);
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
        else if (pattern->kind >= WF_SORT)
            rewrite_sort(job, step);
        else
            rewrite_scan(job, step, pattern);
    }
    return needs_any;
}
