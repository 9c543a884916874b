/* Builds the items of a batch that are kernels: a single kernel, or a fusion.
 *
 * A live launch is bound by the same helpers (wf_bind_argument, wf_variant_complete, wf_cut_blocks
 * and wf_gpu_find_program), and the devices run both kinds with the same code. Only the loops
 * around the helpers differ. A live launch is one kernel, which is bound chunk by chunk under the
 * graph lock, and so must start again after a compile. An item may merge several kernels, is never
 * cut into chunks, and is bound without the lock. */
#include <string.h>

#include "device/host/code.h"
#include "replay/execute/binder.h"

/* In iterations. A larger kernel gains more from `restrict` than from an early start. */
enum { LARGEST_EARLY_START = 1 << 19 };

enum { LONGEST_NAME = 120 };

const char *wf_name_of_steps(const wf_binder *b, const wf_step_range *steps)
{
    wf_text name = {0};
    uint32_t k = 0;
    for (; k < steps->count && name.length < LONGEST_NAME; k++)
        wf_text_format(&name, "%s%s", k ? " + " : "",
                       wf_submission_name(wf_step_submission(wf_step_at(steps, k))));
    if (k < steps->count)
        wf_text_format(&name, " + %u more", steps->count - k);
    const char *const kept = name.failed ? "fused" : wf_arena_string(b->arena, name.data);
    wf_text_free(&name);
    return kept;
}

/* An elided temporary has no pitches. Their place holds the constants by which its subscripts
 * differ from the indices, which point_at in device/host/fused.c reads. */
static void bind_temporary(char *args, const weft_parameter_ *parameter,
                           const wf_ir_argument *argument, const weft_box *range)
{
    int64_t *const corner = wf_argument_extents(args, parameter) + parameter->rank;
    for (int32_t d = 0; d < range->rank; d++)
        corner[d] = argument->maps[d].lo - argument->footprint.slice.dim[d].lo - range->dim[d].lo;
}

/* Writes the arguments of the group's step `m`, and adds a merge for each of its reductions that
 * has partial results. */
static void bind_member(wf_binder *b, const wf_step_group *group, uint32_t m, wf_item_kernel *made)
{
    const wf_ir_step *const step = wf_step_at(&group->steps, m);
    const wf_submission *const submission = wf_step_submission(step);
    const wf_recipe *const recipe = group->fusion ? &group->fusion->recipe : NULL;
    char *const args = memcpy((char *)made->op.args + (recipe ? recipe->members[m].args_at : 0),
                              submission->args, submission->size);
    b->locations[group->steps.first - b->segment->steps.first + m].values = args;
    const int64_t blocks = made->op.reduces ? wf_cut_count(made->op.cut, &made->op.range) : 0;
    for (uint32_t k = 0; k < step->kernel->buffer_count; k++) {
        const weft_parameter_ *const parameter = step->kernel->buffers[k];
        const wf_ir_argument *const argument = &step->arguments[k];
        const wf_fused_array *const array =
            recipe ? &recipe->arrays[recipe->members[m].arrays[k]] : NULL;
        const wf_allocation *const allocation = b->allocations[argument->buffer->id];
        const wf_buffer *const buffer = &argument->buffer->descriptor;
        if (argument->footprint.section.form && parameter->rank) {
            wf_bind_section(args, step->kernel, k, &argument->footprint, buffer, allocation, false);
            continue;
        }
        const weft_box *const first =
            parameter->rank ? &argument->footprint.slice : &argument->hull;
        char *const address = allocation ? wf_allocation_address(buffer, allocation, first) : NULL;
        const int64_t partials = wf_partials_bytes(parameter, blocks);
        wf_bind_argument(args, parameter, partials ? b->workspace + b->workspace_used : address,
                         allocation, allocation && allocation->order);
        if (array && array->is_temporary)
            bind_temporary(args, parameter, argument, submission->range);
        if (!partials)
            continue;
        made->merges[made->merge_count++] =
            (wf_item_merge){{submission->kernel, parameter, NULL, address,
                             b->workspace + b->workspace_used, blocks, NULL},
                            m,
                            array ? array->place : k};
        b->workspace_used += partials;
    }
}

/* The variant of a fusion combines those that its members would have alone. */
static void choose_variant(const wf_binder *b, const wf_step_group *group, wf_item_kernel *made)
{
    const uint8_t last = (uint8_t)(made->op.range.rank - 1);
    wf_variant *const variant = &made->variant;
    for (uint32_t m = 0; m < group->steps.count; m++) {
        const wf_ir_step *const step = wf_step_at(&group->steps, m);
        wf_order orders[WF_MAX_PARAMETERS];
        for (uint32_t k = 0; k < step->kernel->buffer_count; k++) {
            const wf_allocation *const allocation = b->allocations[step->arguments[k].buffer->id];
            orders[k] = allocation ? allocation->order : 0;
        }
        wf_kernel_op alone = {.kernel = wf_step_submission(step)->kernel,
                              .policy = made->op.policy};
        wf_variant own = {.aliased = step->aliased};
        wf_variant_complete(&own, step->kernel, orders, &alone);
        if (!group->fusion) {
            *variant = own;
            return;
        }
        const wf_recipe *const recipe = &group->fusion->recipe;
        variant->threads = own.threads;
        if (!m || variant->inner == last)
            variant->inner = made->op.reduces ? last : own.inner;
        for (uint32_t k = 0; k < step->kernel->buffer_count; k++)
            if (!recipe->arrays[recipe->members[m].arrays[k]].is_temporary)
                variant->unit[recipe->arrays[recipe->members[m].arrays[k]].place] = own.unit[k];
    }
}

/* Finds the kernel's code on the GPU, and compiles it if necessary. */
static weft_status find_code(const wf_binder *b, const wf_step_group *group, wf_item_kernel *made)
{
    WF_TRY(wf_check_gpu_arguments(made->op.kernel, false));
    choose_variant(b, group, made);
    made->variant.may_start_early = wf_gpu_info(b->gpu)->starts_early &&
                                    !made->op.kernel->is_team &&
                                    wf_box_volume(&made->op.range) < LARGEST_EARLY_START;
    weft_status status = WEFT_OK;
    wf_trace_name_call(group->fusion ? "fused kernels" : "a kernel of a replay");
    while (!wf_gpu_find_program(b->gpu, &made->op, &made->variant, &status))
        WF_TRY(wf_gpu_compile(b->gpu, made->op.kernel, &made->variant));
    for (uint32_t k = 0; k < made->merge_count && made->op.functions; k++)
        made->merges[k].op.function = made->op.functions[1 + made->merges[k].place];
    return status;
}

/* Copies the policy into the binding. The policy of a fusion has only a label. */
static weft_status keep_policy(const wf_binder *b, const wf_step_group *group, wf_kernel_op *op)
{
    const weft_policy fused = {.label = group->fusion ? wf_name_of_steps(b, &group->steps) : NULL};
    const weft_policy *const policy =
        group->fusion ? &fused : wf_step_submission(wf_step_at(&group->steps, 0))->policy;
    void *const room = wf_arena_take(b->arena, wf_policy_size(policy), alignof(weft_policy));
    op->policy = room ? wf_policy_keep(policy, room) : NULL;
    return wf_check_allocated(room);
}

static weft_status bind_group(wf_binder *b, const wf_step_group *group, wf_item_kernel *made)
{
    const wf_ir_step *const first = wf_step_at(&group->steps, 0);
    const wf_kernel *const kernel =
        group->fusion ? &group->fusion->kernel : wf_step_submission(first)->kernel;
    wf_kernel_op *const op = &made->op;
    *made = (wf_item_kernel){.op = {.kernel = kernel,
                                    .scratch_bytes = first->scratch_bytes,
                                    .reduces = kernel->reduces,
                                    .is_simple = kernel->is_simple,
                                    .range = first->recorded->range}};
    const bool is_on_real_gpu = wf_device_is_real_gpu(&b->planner->devices.list[b->device]);
    wf_cut_blocks(op, is_on_real_gpu);
    WF_TRY(keep_policy(b, group, op));
    WF_TRY(wf_check_allocated(
        op->args = wf_arena_take(b->arena, kernel->args_size, kernel->args_alignment)));
    WF_TRY(wf_check_allocated(made->merges = WF_TAKE(b->arena, wf_item_merge,
                                                     op->reduces ? kernel->parameter_count : 0)));
    if (group->fusion)
        ((wf_fused_head *)op->args)->fusion = group->fusion;
    for (uint32_t m = 0; m < group->steps.count; m++) {
        const wf_kernel *const member = wf_step_at(&group->steps, m)->kernel;
        bind_member(b, group, m, made);
        if (is_on_real_gpu || !wf_host_lacks_code(member))
            continue;
        const char *const call = wf_trace_name_call(member->name);
        const weft_status status =
            wf_host_compile(member, &b->planner->options, b->planner->devices.trace);
        wf_trace_name_call(call);
        WF_TRY(status);
    }
    return b->gpu ? find_code(b, group, made) : WEFT_OK;
}

weft_status wf_bind_kernel(wf_binder *b, const wf_step_group *group, wf_op *op)
{
    op->kind = WF_OP_KERNEL;
    WF_TRY(wf_check_allocated(op->payload = WF_TAKE(b->arena, wf_item_kernel, 1)));
    return bind_group(b, group, op->payload);
}
