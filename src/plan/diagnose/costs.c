#include "plan/diagnose/costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/count/flops.h"
#include "graph/backlog.h"
#include "trace/planned.h"

/* A loop repeats its launches, so counts are remembered. */
struct wf_flop_cache {
    struct counted_launch {
        const wf_kernel *kernel;
        uint64_t key; /* 0 if the count holds for all launches of the kernel */
        wf_flop_count count;
    } of[256];
};

/* A hash of all that a count may depend on. It is never 0. */
static uint64_t key_of(const wf_kernel *kernel, const char *args, const weft_box *range)
{
    uint64_t key = 0;
    for (int32_t d = 0; d < range->rank; d++)
        key = wf_mix(wf_mix(key ^ (uint64_t)range->dim[d].lo) ^ (uint64_t)range->dim[d].hi) + 1;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        const wf_type *const type = kernel->summary->program->parameter_types[k];
        const bool may_count = parameter->role == WEFT_ROLE_VALUE_ && !(type && wf_is_real(type));
        for (size_t at = 0; at < parameter->type.size && may_count; at++)
            key = wf_mix(key ^ (unsigned char)args[parameter->offset + at]) + 1;
        for (uint32_t d = 0; d < parameter->rank; d++)
            key = wf_mix(key ^ (uint64_t)wf_argument_extents(args, parameter)[d]) + 1;
    }
    return key | 1;
}

static struct counted_launch *slot_for(wf_planner *planner, const wf_kernel *kernel, uint64_t key)
{
    return &planner->flop_cache
                ->of[wf_mix((uintptr_t)kernel ^ key) % WF_COUNT(planner->flop_cache->of)];
}

static wf_flop_count count_flops(wf_planner *planner, const wf_kernel *kernel, const void *args,
                                 const weft_box *range)
{
    if (!planner->flop_cache && !(planner->flop_cache = calloc(1, sizeof *planner->flop_cache)))
        return (wf_flop_count){.accuracy = WF_NOT_COUNTED};
    const struct counted_launch *const general = slot_for(planner, kernel, 0);
    if (general->kernel == kernel && !general->key)
        return general->count;
    uint64_t key = key_of(kernel, args, range);
    const struct counted_launch *const own = slot_for(planner, kernel, key);
    if (own->kernel == kernel && own->key == key)
        return own->count;
    const wf_flop_count count =
        wf_count_flops(kernel->written, kernel->summary->program, args, range);
    key = count.depends_on_launch ? key : 0;
    *slot_for(planner, kernel, key) = (struct counted_launch){kernel, key, count};
    return count;
}

wf_traced_name wf_traced_name_of(const wf_submission *submission)
{
    return wf_traced_kernel_name(wf_submission_name(submission), submission->kernel);
}

/* A few iterations that look into a large array touch far less than its footprint. */
double wf_operand_bytes(const wf_kernel *kernel, uint32_t k, const weft_box *footprint,
                        const weft_box *range)
{
    const wf_body_summary *const summary = kernel->summary;
    const weft_parameter_ *const parameter = kernel->buffers[k];
    if (!parameter->rank)
        return 0;
    const wf_array *const array =
        summary->program->parameter_arrays[parameter - kernel->parameters];
    const double iterations = (double)wf_box_volume(range);
    double elements = (double)wf_box_volume(footprint);
    if (elements > iterations && summary->program->body && summary->is_complete &&
        !summary->has_long_loop && !kernel->is_team && !array->escapes) {
        double accesses = 0;
        for (uint32_t n = 0; n < summary->access_count; n++)
            accesses += summary->accesses[n].array != array      ? 0
                        : summary->accesses[n].path->has_counter ? INFINITY
                                                                 : 1;
        elements = fmin(elements, accesses * iterations);
    }
    return elements * (double)parameter->type.size;
}

static wf_cost_part uncounted_part(const wf_submission *submission)
{
    return (wf_cost_part){.of = wf_traced_name_of(submission),
                          .is_recorded = submission->is_recorded,
                          .phase = submission->phase,
                          .gradient = submission->gradient,
                          .launches = 1,
                          .gradient_ends = submission->ends_gradient};
}

wf_cost_part wf_cost_of_submission(wf_planner *planner, const wf_submission *submission,
                                   const weft_box *range, uint8_t device)
{
    wf_cost_part part = uncounted_part(submission);
    if (!submission->kernel)
        return part;
    const wf_flop_count count = count_flops(planner, submission->kernel, submission->args, range);
    planner->has_traced_kernels[device] = part.is_kernel = true;
    part.accuracy = (uint8_t)count.accuracy;
    for (size_t k = 0; k < WF_COUNT(part.flops); k++)
        part.flops[k] = count.of[k] * (double)wf_box_volume(range);
    return part;
}

static void add_bytes(const wf_launch *launch, wf_cost_part *part)
{
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const footprint = &launch->footprints[k];
        const double bytes =
            launch->kernel
                ? wf_operand_bytes(launch->kernel, k, &footprint->box, &launch->footprints_range)
                : (double)wf_buffer_bytes(launch->operands[k].buffer, &footprint->box);
        part->data += bytes;
        part->bytes += footprint->mode == WEFT_UPDATE ? 2 * bytes : bytes;
    }
}

/* A launch that may lead a time tiling gets its note about tiles later, when it starts. */
static size_t find_notes(const wf_attempt *attempt, const wf_launch *launch, const wf_op *op,
                         const wf_cost_part *part, wf_loop_note notes[2])
{
    const wf_planner *const planner = attempt->queue->planner;
    notes[0] = notes[1] = (wf_loop_note){.is_recorded = part->is_recorded,
                                         .names = part->of.name,
                                         .submissions = 1,
                                         .count = 1,
                                         .bytes = part->bytes};
    notes[0].why = !planner->options.fuse ? WF_WHY_FUSE_IS_OFF
                   : part->is_recorded    ? "the replay submits it by itself, outside any batch"
                                          : "only a replay fuses kernels, so record the loop";
    notes[1].transformation = WF_TILING;
    notes[1].why = op->device == WF_HOST ? wf_why_not_a_leader(planner, launch, op) : NULL;
    return notes[1].why ? 2 : 1;
}

void wf_trace_launch_cost(wf_attempt *attempt, const wf_launch *launch, wf_op *op)
{
    const bool is_first = !attempt->has_traced_cost;
    attempt->has_traced_cost = true;
    wf_planner *const planner = attempt->queue->planner;
    wf_cost_part part =
        wf_cost_of_submission(planner, attempt->submission, &launch->footprints_range, op->device);
    add_bytes(launch, &part);
    part.launches = is_first;
    part.gradient_ends &= is_first;
    if (op->is_in_backlog) {
        /* The submission's label will be gone when the node starts, but its payload has a copy. */
        wf_span span;
        wf_op_describe(op, &span);
        part.of.name = wf_label_of(attempt->submission) ? span.name : part.of.name;
        wf_backlog_slot_at(&planner->graph, op->id)->entry->cost = part;
    }
    if (!part.is_kernel && !part.gradient)
        return;
    wf_loop_note notes[2];
    const size_t count =
        part.is_kernel && is_first ? find_notes(attempt, launch, op, &part, notes) : 0;
    wf_trace_add_cost(planner->graph.trace, op->id,
                      wf_trace_cost(planner->graph.trace, &part, 1, notes, count));
}

void wf_trace_cost_in_gradient(const wf_attempt *attempt, const wf_op *op)
{
    wf_trace *const trace = attempt->queue->planner->graph.trace;
    wf_cost_part part = uncounted_part(attempt->submission);
    part.launches = op->kind != WF_OP_MERGE;
    wf_trace_add_cost(trace, op->id, wf_trace_cost(trace, &part, 1, NULL, 0));
}
