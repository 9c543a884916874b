#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/compiler.h"
#include "kernel/rounding.h"
#include "kernel/specialise.h"
#include "kernel/sums.h"
#include "util/error.h"
#include "util/thread.h"

enum { MAX_REDUCED_TYPE_BYTES = 256 };

/* A GPU unrolls only simple kernels. Beyond this many operations that would cost registers. */
enum { MAX_SIMPLE_OPERATIONS = 600 };

typedef struct {
    wf_kernel kernel;
    wf_program program;
    wf_body_summary summary;
    wf_specialisations specialisations;
    wf_subscript subscripts[];
} general_kernel;

static weft_status check_reductions(const wf_kernel *kernel)
{
    uint64_t reduced_bytes = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (!wf_is_reduction(parameter->role))
            continue;
        reduced_bytes += parameter->type.size;
        if (reduced_bytes > WF_MAX_REDUCED_BYTES || parameter->type.size > MAX_REDUCED_TYPE_BYTES)
            return wf_invalid(
                "'%s' reduces too much: the limit is %d bytes for one type, and %d for a kernel",
                parameter->name, MAX_REDUCED_TYPE_BYTES, WF_MAX_REDUCED_BYTES);
        const bool is_complex_sum =
            parameter->role == WEFT_ROLE_SUM_ && parameter->type.kind_ == WEFT_KIND_COMPLEX_;
        if (parameter->role != WEFT_ROLE_REDUCE_ && !is_complex_sum &&
            (!wf_is_plain_number(parameter->type.kind_) || parameter->type.size < sizeof(int32_t)))
            return wf_invalid("'%s' reduces %s, which is not float, double or a 32- or 64-bit "
                              "integer",
                              parameter->name, parameter->type.name);
    }
    return WEFT_OK;
}

static uint32_t packable_arrays(const wf_kernel *kernel)
{
    const uint32_t atomic = kernel->summary->with_atomics | kernel->proof.accumulated;
    if (kernel->rank != 1 || kernel->needs_memory || kernel->watched || kernel->sums.in_registers ||
        kernel->strided || kernel->reduces ||
        (kernel->uses_atomics && (!atomic || atomic & ~kernel->sums.in_tables)))
        return 0;
    uint32_t packable = 0;
    for (uint32_t k = 0, s = 0; k < kernel->buffer_count; s += kernel->buffers[k++]->rank) {
        const weft_parameter_ *const parameter = kernel->buffers[k];
        if (atomic >> k & 1)
            continue;
        if (parameter->rank != 1)
            return 0;
        const wf_subscript *const subscript = &kernel->subscripts[s];
        if (subscript->is_index && sizeof(float) % parameter->type.size == 0)
            packable |= 1U << k;
        else if (parameter->role != WEFT_ROLE_IN_ || subscript->form != WF_EXACT ||
                 subscript->indices)
            return 0;
    }
    return packable;
}

void wf_kernel_complete(wf_kernel *kernel)
{
    const wf_body_summary *const summary = kernel->summary;
    const wf_program *const program = summary->program;
    const wf_proof *const proof = &kernel->proof;
    kernel->overwritten = kernel->needs_memory = 0;
    kernel->is_stepped = kernel->mixes_indices = kernel->has_derived = false;
    const wf_subscript *subscript = kernel->subscripts;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const wf_array *const array =
            program->parameter_arrays[kernel->buffers[k] - kernel->parameters];
        if (!array)
            continue;
        const bool is_overwritten = kernel->is_host_only
                                        ? !(kernel->written->flags & WF_IS_COUNTED)
                                        : proof->overwritten >> wf_array_number(program, array) & 1;
        kernel->overwritten |=
            (uint32_t)(is_overwritten && kernel->buffers[k]->role == WEFT_ROLE_OUT_) << k;
        for (uint32_t d = 0; d < array->rank; d++, subscript++) {
            kernel->is_stepped |= subscript->is_stepped;
            kernel->mixes_indices |= subscript->mixes_indices;
            kernel->has_derived |= subscript->derived_at != 0;
            kernel->needs_memory |=
                (uint32_t)(array->escapes || (!subscript->is_readable && !kernel->is_host_only))
                << k;
        }
    }
    kernel->uses_atomics = summary->with_atomics || proof->accumulated || program->has_atomics ||
                           summary->updated_by_pointer & proof->may_race;
    kernel->may_fault =
        proof->guarded || summary->has_fixed_guards || program->has_assertion || kernel->watched;
    kernel->relies_on_generated_loop =
        kernel->may_fault || program->differs_from_text || wf_has_only_generated_loop(kernel) ||
        wf_needs_atomics_on_host(kernel) || summary->updated_by_pointer & proof->may_race;
    kernel->needs_generated_loop =
        kernel->relies_on_generated_loop || proof->short_remainders || proof->idle_wraps ||
        kernel->sums.copied & summary->with_atomics || kernel->sums.is_jammed;
    kernel->prefers_generated_loop =
        kernel->gains_from_generated_loop && !kernel->needs_generated_loop;
    kernel->packable = packable_arrays(kernel);
}

static weft_status read_text(void *general)
{
    general_kernel *const made = general;
    const weft_kernel_ *const written = made->kernel.written;
    weft_status status = wf_parse_kernel(written, &made->program);
    if (status == WEFT_OK)
        status = wf_summarize(written, &made->program, &made->summary);
    if (status == WEFT_OK)
        made->kernel.gains_from_generated_loop = wf_gains_from_generated_loop(&made->kernel);
    if (status != WEFT_ERR_COMPILE)
        return status;
    const bool suggests = made->program.suits_the_host && !made->kernel.is_host_only;
    wf_set_message("%s:%u: %s%s%s", written->file, written->line, wf_message(),
                   suggests ? ". A kernel that is only for the CPU can be a " : "",
                   !suggests              ? ""
                   : made->kernel.is_team ? "WEFT_HOST_TEAM_KERNEL"
                                          : "WEFT_HOST_KERNEL");
    return status;
}

static weft_status build(general_kernel *made)
{
    wf_kernel *const kernel = &made->kernel;
    WF_TRY(check_reductions(kernel));
    WF_TRY(wf_run_on_large_stack(read_text, made));
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            kernel->buffers[kernel->buffer_count++] = parameter;
        kernel->reduces |= wf_is_reduction(parameter->role);
        for (uint32_t d = 0; d < parameter->rank; d++)
            WF_TRY(wf_subscript_declare(&made->subscripts[kernel->subscript_count++],
                                        kernel->written, &made->summary,
                                        made->program.parameter_arrays[k], d));
    }
    kernel->is_simple = !kernel->is_host_only && !kernel->is_team && !made->summary.has_loop &&
                        made->summary.operations <= MAX_SIMPLE_OPERATIONS;
    if (!kernel->is_host_only && !wf_prove_for_all(&made->summary, &kernel->proof))
        kernel->specialisations = &made->specialisations;
    wf_kernel_complete(kernel);
    return WEFT_OK;
}

weft_status wf_kernel_make(const weft_kernel_ *written, const wf_kernel **kernel)
{
    size_t subscripts = 0;
    for (uint32_t k = 0; k < written->parameter_count; k++)
        subscripts += written->parameters[k].rank;
    general_kernel *const made = calloc(1, sizeof *made + subscripts * sizeof(wf_subscript));
    if (!made)
        return wf_no_memory();
    made->kernel = (wf_kernel){.kind = WF_WRITTEN_KERNEL,
                               .name = written->name,
                               .rank = written->rank,
                               .parameter_count = written->parameter_count,
                               .parameters = written->parameters,
                               .args_size = written->args_size,
                               .args_alignment = written->args_alignment,
                               .is_team = written->scratch != NULL,
                               .written = written,
                               .summary = &made->summary,
                               .subscripts = made->subscripts,
                               .is_host_only = written->flags & WEFT_HOST_ONLY_};
    const weft_status status = build(made);
    /* If another thread has built the same kernel meanwhile, that thread's copy is kept. */
    void *first = NULL;
    if (status == WEFT_OK && __atomic_compare_exchange_n(written->state, &first, made, false,
                                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        first = made;
    } else {
        wf_arena_free(&made->program.arena);
        free(made);
    }
    *kernel = first;
    return status;
}

static int64_t divide_down(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

void wf_reach_derived(const wf_kernel *kernel, const void *args, const int64_t *at,
                      weft_reach_ *reaches)
{
    for (uint32_t s = 0; s < kernel->subscript_count; s++) {
        const wf_subscript *const subscript = &kernel->subscripts[s];
        if (!subscript->derived_at)
            continue;
        const wf_derived_numbers *const numbers =
            (const void *)((const char *)args + subscript->derived_at);
        int64_t lo = numbers->least;
        for (uint32_t d = 0; d < kernel->rank; d++)
            lo += numbers->slope[d] * at[d];
        const int64_t width = numbers->greatest - numbers->least;
        if (subscript->is_stepped)
            reaches[s] = (weft_reach_){-divide_down(-lo, numbers->divisor),
                                       divide_down(lo + width, numbers->divisor) + 1};
        else if (subscript->form == WF_SPAN)
            reaches[s] = (weft_reach_){lo, lo + width + 1};
        else
            reaches[s] = (weft_reach_){lo + width / 2, width / 2};
    }
}

/* A name of the program's may be in the text with `struct` or `union` before it. */
bool wf_is_another_struct(const wf_kernel *kernel, const weft_parameter_ *parameter,
                          const char *type)
{
    const wf_program *const program = kernel->summary->program;
    const wf_type *const own = program->parameter_types[parameter - kernel->parameters];
    if (!own || own->kind != WF_RECORD || wf_is_from_text(kernel->written) ||
        strcmp(parameter->type.name, type) == 0)
        return false;
    const bool is_tag = strncmp(type, "struct ", strlen("struct ")) == 0 ||
                        strncmp(type, "union ", strlen("union ")) == 0;
    const char *const name = is_tag ? strchr(type, ' ') + 1 : type;
    const wf_type_name *known = program->type_names;
    while (known && (known->is_tag != is_tag || strcmp(known->name, name) != 0))
        known = known->next;
    return known && known->record != own->record;
}
