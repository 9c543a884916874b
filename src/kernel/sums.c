#include "kernel/sums.h"

#include <math.h>
#include <string.h>

#include "kernel/footprint.h"

/* A private copy pays if it is small, or if each of its elements takes a few updates: one atomic
 * update costs about as much as starting and merging ten elements. */
enum { SMALL_COPY = 4096, LARGEST_COPY_BYTES = 64 << 20, USUAL_PARTS = 16, USUAL_LOOP_ROUNDS = 16 };

/* Unroll-and-jam saves loads and stores of the sums, or overlaps their additions. A shorter launch
 * does not repay the time that generated code takes to compile. */
enum { FEWEST_JAMMED = 1 << 17 };

static bool is_along_a_dimension(const wf_kernel *kernel, const wf_sum *sum)
{
    return !sum->is_by_data && sum->indices != (1U << kernel->rank) - 1;
}

double wf_count_updates(const wf_kernel *kernel, uint32_t array, const weft_box *range,
                        const weft_box *touched)
{
    const wf_sum *const sum = &kernel->summary->sums[array];
    double each = sum->updates;
    /* A loop of the body may go over all that the iteration's own indices leave open. */
    if (kernel->summary->has_loop && is_along_a_dimension(kernel, sum) && !sum->is_shifted) {
        each = (double)wf_box_volume(touched);
        for (int32_t d = 0; d < range->rank; d++)
            each /= sum->kept >> d & 1 ? (double)wf_box_extent(range, d) : 1;
    }
    return (double)wf_box_volume(range) *
           fmax(each, kernel->summary->has_loop ? USUAL_LOOP_ROUNDS : 1);
}

static bool is_worth_copying(const wf_kernel *kernel, const void *args, const weft_box *range,
                             uint32_t array)
{
    weft_box part;
    weft_box boxes[WF_MAX_PARAMETERS];
    wf_cut_run(wf_cut_into(range, USUAL_PARTS), range, 0, 1, &part);
    wf_array_boxes(kernel, args, &part, boxes);
    const double elements = (double)wf_box_volume(&boxes[array]);
    return elements * (double)wf_size_of(kernel->summary->program->arrays[array].element) <=
               LARGEST_COPY_BYTES &&
           (elements <= SMALL_COPY ||
            2 * elements <= wf_count_updates(kernel, array, range, &boxes[array]));
}

static bool has_form(const wf_subscript *subscripts, uint32_t count, wf_form form, bool in_all)
{
    for (uint32_t d = 0; d < count; d++)
        if ((subscripts[d].form == form && (subscripts[d].is_readable || !in_all)) != in_all)
            return !in_all;
    return in_all;
}

uint32_t wf_next_sum_pass(const wf_body_summary *summary, uint32_t left)
{
    uint32_t pass = 0;
    for (uint32_t k = 0; k < summary->program->array_count; k++)
        if (left >> k & 1 && summary->sums[k].kept == summary->sums[__builtin_ctz(left)].kept)
            pass |= 1U << k;
    return pass;
}

/* Each pass runs the whole body, so several are right only if the body does nothing else. */
static uint32_t limit_passes(const wf_body_summary *summary, uint32_t arrays)
{
    const bool is_repeatable = !(summary->written & ~arrays) && !summary->program->has_printf &&
                               !summary->program->has_untracked_pointer;
    return is_repeatable || !arrays ? arrays : wf_next_sum_pass(summary, arrays);
}

static uint32_t choose_tables(const wf_kernel *kernel, const void *args, const weft_box *range,
                              uint32_t arrays)
{
    enum { UPDATES_PER_ENTRY = 256 };
    const wf_program *const program = kernel->summary->program;
    uint32_t chosen = 0;
    double room = WF_MAX_TABLE_BYTES;
    for (uint32_t k = 0; k < program->array_count; k++) {
        if (!(arrays >> k & 1))
            continue;
        const wf_array *const array = &program->arrays[k];
        weft_box shape = {.rank = (int32_t)array->rank};
        for (uint32_t d = 0; d < array->rank; d++)
            shape.dim[d].hi = wf_argument_extents(args, &kernel->parameters[array->parameter])[d];
        const double elements = (double)wf_box_volume(&shape);
        const double bytes = elements * (double)wf_size_of(array->element) + WEFT_SCRATCH_GRAIN_;
        if (bytes > room || wf_alignment_of(array->element) > WEFT_SCRATCH_GRAIN_ ||
            wf_count_updates(kernel, k, range, &shape) < elements * UPDATES_PER_ENTRY)
            continue;
        room -= bytes;
        chosen |= 1U << k;
    }
    return chosen;
}

wf_sum_plan wf_plan_sums(const wf_kernel *kernel, const void *args, const weft_box *range)
{
    const wf_body_summary *const summary = kernel->summary;
    const uint32_t sums = kernel->proof.accumulated & summary->summable & ~kernel->watched;
    wf_sum_plan plan = {0};
    for (uint32_t k = 0, s = 0; k < summary->program->array_count;
         s += summary->program->arrays[k++].rank) {
        const wf_array *const array = &summary->program->arrays[k];
        if (!(sums >> k & 1) || has_form(&kernel->subscripts[s], array->rank, WF_PERIODIC, false))
            continue;
        const bool is_along = is_along_a_dimension(kernel, &summary->sums[k]);
        plan.is_ordered |= is_along;
        plan.copied |= (uint32_t)(is_along || is_worth_copying(kernel, args, range, k)) << k;
        if (is_along && summary->sums[k].is_shifted && !kernel->reduces && !kernel->is_team &&
            wf_size_of(array->element) <= WF_MAX_REGISTER_SUM &&
            has_form(&kernel->subscripts[s], array->rank, WF_EXACT, true))
            plan.in_registers |= 1U << k;
    }
    plan.is_jammed = plan.is_ordered && kernel->rank > 1 && kernel->is_simple && !kernel->reduces &&
                     !kernel->may_fault && !kernel->interior_at &&
                     plan.copied == kernel->proof.accumulated &&
                     wf_box_volume(range) >= FEWEST_JAMMED;
    plan.in_registers = limit_passes(summary, plan.in_registers);
    if (!plan.in_registers && !kernel->is_team)
        plan.in_tables = choose_tables(kernel, args, range, sums);
    return plan;
}

/* Adding -0.0 changes no number, whereas adding 0.0 changes -0.0. */
void wf_sum_identity(const wf_sum_field *field, void *number)
{
    const wf_operator op = field->op;
    if (wf_is_integer(field->type)) {
        const uint64_t bits = op == WF_MINIMUM   ? (uint64_t)wf_greatest_of(field->type)
                              : op == WF_MAXIMUM ? (uint64_t)wf_least_of(field->type)
                              : op == WF_BIT_AND ? UINT64_MAX
                                                 : op == WF_MULTIPLY;
        memcpy(number, &bits, (size_t)wf_size_of(field->type));
        return;
    }
    const double real = op == WF_MINIMUM    ? HUGE_VAL
                        : op == WF_MAXIMUM  ? -HUGE_VAL
                        : op == WF_MULTIPLY ? 1
                                            : -0.0;
    if (field->type->kind == WF_FLOAT)
        memcpy(number, &(float){(float)real}, sizeof(float));
    else
        memcpy(number, &real, sizeof real);
}
