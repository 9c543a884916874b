#include "autodiff/kernels.h"

#include <stdio.h>
#include <string.h>

#include "kernel/specialise.h"
#include "kernel/text.h"

wf_derivation_request wf_request_for(const wf_ad_step *step, wf_derivation_kind kind)
{
    const wf_kernel *const kernel = step->kernel;
    const wf_body_summary *const summary = kernel->summary;
    const uint32_t shared =
        kernel->proof.accumulated | (summary->updated_by_pointer & kernel->proof.may_race);
    wf_derivation_request request = {.kind = kind};
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        request.same_as[k] = (uint8_t)k;
    for (const wf_ad_operand *each = step->operands; each < step->operands + step->count; each++) {
        const wf_array *const array = summary->program->parameter_arrays[each->parameter];
        const wf_ad_operand *first = step->operands;
        while (
            first != each &&
            !(array && first->buffer == each->buffer && kernel->parameters[first->parameter].rank &&
              wf_box_equal(first->slice, each->slice) &&
              wf_types_equal(array->element, summary->program->parameter_types[first->parameter])))
            first++;
        request.same_as[each->parameter] = (uint8_t)first->parameter;
        request.active |= (uint32_t)(each->has_derivative && kind != WF_DERIVE_PLAIN)
                          << first->parameter;
        if (!array)
            request.result_rank[each->parameter] = (uint8_t)each->slice->rank;
        else if (shared >> wf_array_number(summary->program, array) & 1 ||
                 (array->escapes && !array->is_input))
            request.shared |= 1U << each->parameter;
    }
    return request;
}

static weft_status make_kernel(wf_ad_job *job, const weft_kernel_ *original, const char *suffix,
                               const wf_kernel_text *text, wf_derived_kernel *made)
{
    char name[256];
    made->text = text;
    if (!text->body)
        return WEFT_OK;
    (void)snprintf(name, sizeof name, "%.200s%s", original->name, suffix);
    const weft_kernel_ draft = {.name = name,
                                .body = text->body,
                                .rank = original->rank,
                                .parameter_count = text->parameter_count,
                                .parameters = text->parameters,
                                .file = original->file,
                                .line = original->line,
                                .flags = original->flags & WEFT_CONTRACTS_};
    WF_TRY(wf_kernel_from_text(&draft, text->common, &made->kernel));
    made->args = wf_workspace_take(&job->workspace, wf_launch_room(made->kernel),
                                   made->kernel->args_alignment);
    return WEFT_OK;
}

static uint32_t arrays_read(const wf_kernel_text *text)
{
    uint32_t reads = 0;
    for (uint32_t k = 0; k < text->parameter_count; k++)
        if (text->sources[k].kind == WF_SOURCE_ARGUMENT && text->parameters[k].rank)
            reads |= 1U << text->sources[k].parameter;
    return reads;
}

static weft_status derive(wf_ad_job *job, const wf_kernel *kernel,
                          const wf_derivation_request *request, const wf_derived_kernels **found)
{
    const weft_kernel_ *const written = kernel->written;
    for (*found = job->known_kernels; *found; *found = (*found)->next)
        if ((*found)->written == written &&
            memcmp(&(*found)->request, request, sizeof *request) == 0)
            return WEFT_OK;
    wf_derived_kernels *const made = WF_NEW(&job->workspace, wf_derived_kernels, 1);
    wf_derivation *const texts = &made->derivation;
    made->written = written;
    made->request = *request;
    WF_TRY(wf_derive(job->workspace.arena, written, kernel->summary, request, texts));
    WF_TRY(make_kernel(job, written, request->kind == WF_DERIVE_TANGENT ? "_tangent" : "",
                       &texts->forward, &made->forward));
    WF_TRY(make_kernel(job, written, "_gather", &texts->gather, &made->gather));
    WF_TRY(make_kernel(job, written, "_adjoint", &texts->adjoint, &made->adjoint));
    made->reads = arrays_read(&texts->gather) | arrays_read(&texts->adjoint);
    made->next = job->known_kernels;
    *found = job->known_kernels = made;
    return WEFT_OK;
}

const wf_derived_kernels *wf_derive_step(wf_ad_job *job, const wf_ad_step *step,
                                         const wf_derivation_request *request)
{
    const wf_derived_kernels *found = NULL;
    const weft_status status = derive(job, step->kernel, request, &found);
    if (status != WEFT_OK)
        wf_ad_refuse_step(job, step, status);
    return found;
}

static void fill_in_sizes(const wf_derived_kernels *kernels, const wf_kernel_text *text,
                          const wf_derived_arguments *arguments, int64_t *sizes)
{
    for (uint32_t k = 0; k < text->size_count; k++) {
        const wf_argument_source size = text->sizes[k];
        sizes[k] = size.kind == WF_SOURCE_LOG_LENGTH ? arguments->log_length
                   : size.kind == WF_SOURCE_ORIGIN
                       ? arguments->origins[size.parameter][size.d]
                       : wf_launch_size(kernels->written, arguments->original->args,
                                        arguments->original->range, size);
    }
}

static void fill_in_values(const wf_derived_kernels *kernels, const wf_derived_kernel *which,
                           const wf_derived_arguments *arguments)
{
    for (uint32_t k = 0; k < which->kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &which->kernel->parameters[k];
        const wf_argument_source source = which->text->sources[k];
        void *const place = (char *)which->args + parameter->offset;
        if (source.kind == WF_SOURCE_SIZES)
            fill_in_sizes(kernels, which->text, arguments, place);
        else if (parameter->role == WEFT_ROLE_VALUE_)
            memcpy(place,
                   (const char *)arguments->original->args +
                       kernels->written->parameters[source.parameter].offset,
                   parameter->type.size);
    }
}

/* This is the proof that the launch would get. */
uint32_t wf_find_scatters(wf_ad_job *job, const wf_ad_step *step, const wf_derived_kernels *kernels)
{
    const wf_derived_kernel *const adjoint = &kernels->adjoint;
    const wf_kernel *proved = adjoint->kernel;
    if (!proved || kernels->forward.kernel)
        return 0;
    fill_in_values(kernels, adjoint, &(wf_derived_arguments){.original = step->submission});
    for (uint32_t k = 0; k < proved->parameter_count; k++) {
        const weft_parameter_ *const own =
            &kernels->written->parameters[adjoint->text->sources[k].parameter];
        for (uint32_t d = 0; d < proved->parameters[k].rank; d++)
            wf_argument_extents(adjoint->args, &proved->parameters[k])[d] =
                own->rank ? wf_argument_extents(step->submission->args, own)[d] : 1;
    }
    if (proved->specialisations) {
        const weft_status status =
            wf_specialise(proved, adjoint->args, step->submission->range, false, &proved);
        if (status != WEFT_OK)
            wf_ad_refuse_step(job, step, status);
    }
    const wf_program *const program = proved->summary->program;
    uint32_t parameters = 0;
    for (uint32_t k = 0; k < program->array_count; k++)
        parameters |= (proved->proof.accumulated >> k & 1)
                      << adjoint->text->sources[program->arrays[k].parameter].parameter;
    return parameters;
}

static weft_buffer buffer_for(const wf_derived_arguments *arguments, wf_argument_source source)
{
    const weft_buffer *const lists[] = {[WF_SOURCE_ARGUMENT] = arguments->values,
                                        [WF_SOURCE_DERIVATIVE] = arguments->derivatives,
                                        [WF_SOURCE_CONTRIBUTIONS] = arguments->contributions,
                                        [WF_SOURCE_SCRATCH] = arguments->scratch,
                                        [WF_SOURCE_LOG] = &arguments->log,
                                        [WF_SOURCE_TERMS] = &arguments->terms};
    return lists[source.kind][source.parameter];
}

/* A policy suits only a kernel that does the original's work, with the same threads. */
void wf_launch_derived(wf_ad_job *job, const wf_derived_kernels *kernels,
                       const wf_derived_kernel *which, const wf_derived_arguments *arguments)
{
    const wf_kernel *const kernel = which->kernel;
    if (!kernel)
        return;
    const wf_submission *const original = arguments->original;
    weft_access accesses[WF_MAX_PARAMETERS];
    weft_box range = *original->range;
    wf_submission submission = {.kind = WF_SUBMIT_KERNEL,
                                .accesses = accesses,
                                .args = which->args,
                                .size = kernel->args_size,
                                .kernel = kernel,
                                .range = &range,
                                .priority = original->priority,
                                .policy = which == &kernels->forward && !kernels->written->scratch
                                              ? original->policy
                                              : NULL};
    for (int32_t d = 0; d < range.rank && which == &kernels->gather; d++) {
        range.dim[d].lo += kernels->derivation.margins[d].lo;
        range.dim[d].hi += kernels->derivation.margins[d].hi;
    }
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            accesses[submission.count++] =
                (weft_access){parameter->role == WEFT_ROLE_IN_ ? WEFT_READ : WEFT_UPDATE,
                              buffer_for(arguments, which->text->sources[k])};
    }
    fill_in_values(kernels, which, arguments);
    wf_ad_submit(job, &submission);
}

static const wf_kernel *make_small(wf_ad_job *job, const wf_small_kernel *small)
{
    const weft_kernel_ draft = {.name = small->name,
                                .body = small->body,
                                .rank = small->rank,
                                .parameter_count = small->count,
                                .parameters = small->parameters,
                                .file = small->name,
                                .flags = small->flags};
    const wf_kernel *kernel = NULL;
    wf_ad_try(job, wf_kernel_from_text(&draft, small->common, &kernel));
    return kernel;
}

void wf_launch_small(wf_ad_job *job, const wf_small_kernel *small, const weft_box *range,
                     const weft_buffer *buffers)
{
    const wf_kernel *const kernel = make_small(job, small);
    int64_t args[WF_COUNT(small->parameters) * (1 + 2 * WEFT_MAX_RANK)] = {0};
    weft_access accesses[WF_COUNT(small->parameters)];
    for (uint32_t k = 0; k < small->count; k++)
        accesses[k] = (weft_access){k ? WEFT_READ : WEFT_UPDATE, buffers[k]};
    wf_ad_submit(job, &(wf_submission){WF_SUBMIT_KERNEL, accesses, small->count, args,
                                       kernel->args_size, NULL, kernel, .range = range});
}

wf_small_kernel wf_small_kernel_for(wf_ad_job *job, const wf_ad_buffer *buffer, uint32_t rank,
                                    const char *name, const char *body)
{
    weft_type type = buffer->form.type;
    type.name = "element";
    job->text.length = 0;
    wf_ad_try(job, wf_declare_type(&job->text, wf_ad_element(job, buffer), type.name));
    return (wf_small_kernel){.name = name,
                             .common = job->text.data,
                             .body = body,
                             .rank = rank,
                             .count = 2,
                             .parameters = {{"to", type, WEFT_ROLE_OUT_, .rank = rank},
                                            {"from", type, WEFT_ROLE_IN_, .rank = rank}}};
}

/* The sum is the adjoint of a copy, so it works for any struct. */
void wf_ad_add(wf_ad_job *job, const wf_ad_buffer *buffer, const weft_box *box, weft_buffer to,
               weft_buffer from, bool reverses)
{
    static const char indices[] = "[i0][i1][i2][i3][i4][i5]";
    const int length = box->rank * (int)strlen("[i0]");
    const weft_box range = wf_box_shape(box);
    char body[2 * sizeof indices + 16];
    if (!job->recording || wf_box_empty(box))
        return;
    (void)snprintf(body, sizeof body, "to%.*s = from%.*s;", length, indices, length, indices);
    const wf_small_kernel small =
        wf_small_kernel_for(job, buffer, (uint32_t)box->rank, "copy",
                            reverses ? "to[i0] = from[weft_extent_to[0] - 1 - i0];" : body);
    const wf_derived_kernels *kernels = NULL;
    const wf_derivation_request request = {WF_DERIVE_ADJOINT, 3, .dropped = 1, .same_as = {0, 1}};
    wf_ad_try(job, derive(job, make_small(job, &small), &request, &kernels));
    const int64_t args[] = {0, range.dim[0].hi};
    const wf_derived_arguments arguments = {&(wf_submission){.args = args, .range = &range},
                                            .derivatives = {from, to}};
    wf_launch_derived(job, kernels, &kernels->adjoint, &arguments);
}

static weft_status check_rule(const wf_ad_step *step, const weft_task *rule, const char *kind)
{
    if (!rule || (!rule->cpu && !rule->cuda && !rule->hip))
        return wf_invalid("it is active, but has no rule: set `.%s` to a task with a body", kind);
    const wf_ad_operand *const end = step->operands + step->count;
    for (const wf_ad_operand *one = step->operands; one < end; one++)
        for (const wf_ad_operand *other = step->operands; other < end; other++)
            if (one != other && wf_ad_writes(one) && one->has_derivative &&
                one->buffer == other->buffer && wf_box_overlaps(one->hull, other->hull))
                return wf_invalid("it writes a slice of '%s' that overlaps another of its accesses",
                                  one->buffer->form.name);
    return WEFT_OK;
}

void wf_submit_rule(wf_ad_job *job, const wf_ad_step *step, const weft_buffer *values,
                    const weft_buffer *derivatives)
{
    const bool is_adjoint = job->wanted->is_adjoint;
    const char *const kind = is_adjoint ? "adjoint" : "tangent";
    wf_submission submission = *step->submission;
    const weft_task *const rule = is_adjoint ? submission.task->adjoint : submission.task->tangent;
    const weft_status status = check_rule(step, rule, kind);
    if (status != WEFT_OK || !rule)
        wf_ad_refuse_step(job, step, status);
    char name[256];
    (void)snprintf(name, sizeof name, "%.200s_%s", wf_submission_name(&submission), kind);
    weft_task named = *rule;
    named.name = rule->name ? rule->name : name;
    weft_policy policy = submission.policy ? *submission.policy : (weft_policy){0};
    policy.label = NULL;

    weft_access *const accesses =
        job->recording ? WF_NEW(&job->workspace, weft_access, 2 * step->count) : NULL;
    for (uint32_t k = 0; k < step->count && accesses; k++) {
        const wf_ad_operand *const operand = &step->operands[k];
        const weft_mode reversed = operand->mode == WEFT_WRITE ? WEFT_READ : WEFT_UPDATE;
        accesses[k] = operand->buffer && !operand->buffer->form.is_token
                          ? weft_read(values[k])
                          : (weft_access){submission.accesses[k].mode, values[k]};
        accesses[step->count + k] =
            operand->has_derivative
                ? (weft_access){is_adjoint ? reversed : operand->mode, derivatives[k]}
                : accesses[k];
    }
    submission.task = &named;
    submission.accesses = accesses;
    submission.count = 2 * (size_t)step->count;
    submission.policy = submission.policy ? &policy : NULL;
    wf_ad_submit(job, &submission);
}
