/* The items of a batch that are kernels: one, a fusion, or a chain of these. */
#include <string.h>

#include "replay/binder.h"

/* Iterations. A larger kernel gains more from `restrict` than from an early start. */
enum { LARGEST_CHAINED = 1 << 19, LONGEST_NAME = 120 };

/* Of several steps, in traces and messages. */
static const char *name_of(const wf_binder *b, const wf_stretch *steps)
{
    wf_text name = {0};
    uint32_t k = 0;
    for (; k < steps->count && name.length < LONGEST_NAME; k++)
        wf_text_format(&name, "%s%s", k ? " + " : "",
                       wf_submission_name(wf_step_submission(wf_stretch_step(steps, k))));
    if (k < steps->count)
        wf_text_format(&name, " + %u more", steps->count - k);
    const char *const kept = name.failed ? "fused" : wf_arena_string(b->arena, name.data);
    wf_text_free(&name);
    return kept;
}

/* See point_at in device/fused.c. */
static void bind_temporary(char *args, const weft_parameter_ *parameter,
                           const wf_argument *argument, const weft_box *range)
{
    int64_t *const corner = wf_argument_extents(args, parameter) + parameter->rank;
    for (int32_t d = 0; d < range->rank; d++)
        corner[d] = argument->motions[d].lo - argument->print.slice.dim[d].lo - range->dim[d].lo;
}

static void bind_member(wf_binder *b, const wf_group *group, uint32_t m, wf_item_kernel *made)
{
    const wf_step *const step = wf_stretch_step(&group->steps, m);
    const wf_submission *const submission = wf_step_submission(step);
    const wf_recipe *const recipe = group->fusion ? &group->fusion->recipe : NULL;
    char *const args = memcpy((char *)made->op.args + (recipe ? recipe->members[m].args_at : 0),
                              submission->args, submission->size);
    b->places[group->steps.first - b->segment->steps.first + m].values = args;
    const int64_t blocks = made->op.reduces ? wf_cut_count(made->op.cut, &made->op.range) : 0;
    for (uint32_t k = 0; k < step->facts->buffer_count; k++) {
        const weft_parameter_ *const parameter = step->facts->buffers[k];
        const wf_argument *const argument = &step->arguments[k];
        const wf_fused_array *const array =
            recipe ? &recipe->arrays[recipe->members[m].arrays[k]] : NULL;
        const wf_window *const window = b->windows[argument->prop->id];
        char *const address =
            window ? wf_window_address(&argument->prop->like, window, &argument->print.slice)
                   : NULL;
        const int64_t partials = wf_partials_bytes(parameter, blocks);
        wf_bind_argument(args, parameter, partials ? b->work + b->work_used : address, window,
                         window && window->order);
        if (array && array->is_temporary)
            bind_temporary(args, parameter, argument, submission->range);
        if (!partials)
            continue;
        made->merges[made->merge_count++] = (wf_item_merge){
            {submission->kernel, parameter, NULL, address, b->work + b->work_used, blocks, NULL},
            m,
            array ? array->place : k};
        b->work_used += partials;
    }
}

static void choose_variant(const wf_binder *b, const wf_group *group, wf_item_kernel *made)
{
    const uint8_t last = (uint8_t)(made->op.range.rank - 1);
    wf_variant *const variant = &made->variant;
    for (uint32_t m = 0; m < group->steps.count; m++) {
        const wf_step *const step = wf_stretch_step(&group->steps, m);
        wf_order orders[WF_MAX_PARAMETERS];
        for (uint32_t k = 0; k < step->facts->buffer_count; k++) {
            const wf_window *const window = b->windows[step->arguments[k].prop->id];
            orders[k] = window ? window->order : 0;
        }
        wf_kernel_op alone = {.kernel = wf_step_submission(step)->kernel,
                              .policy = made->op.policy};
        wf_variant own = {.aliased = step->aliased};
        wf_variant_complete(&own, step->facts, orders, &alone);
        if (!group->fusion) {
            *variant = own;
            return;
        }
        const wf_recipe *const recipe = &group->fusion->recipe;
        variant->threads = own.threads;
        if (!m || variant->inner == last)
            variant->inner = made->op.reduces ? last : own.inner;
        for (uint32_t k = 0; k < step->facts->buffer_count; k++)
            if (!recipe->arrays[recipe->members[m].arrays[k]].is_temporary)
                variant->unit[recipe->arrays[recipe->members[m].arrays[k]].place] = own.unit[k];
    }
}

static weft_status find_code(const wf_binder *b, const wf_group *group, wf_item_kernel *made)
{
    choose_variant(b, group, made);
    made->variant.is_chained = wf_gpu_info(b->gpu)->starts_early && !made->op.kernel->scratch &&
                               wf_box_volume(&made->op.range) < LARGEST_CHAINED;
    weft_status status = WEFT_OK;
    wf_trace_name_call(group->fusion ? "fused kernels" : "a kernel of a replay");
    while (!wf_gpu_find_program(b->gpu, &made->op, &made->variant, &status))
        WF_TRY(wf_gpu_compile(b->gpu, made->op.kernel, &made->variant));
    for (uint32_t k = 0; k < made->merge_count && made->op.functions; k++)
        made->merges[k].op.function = made->op.functions[1 + made->merges[k].place];
    return status;
}

static weft_status keep_policy(const wf_binder *b, const wf_group *group, wf_kernel_op *op)
{
    const weft_policy fused = {.label = group->fusion ? name_of(b, &group->steps) : NULL};
    const weft_policy *const policy =
        group->fusion ? &fused : wf_step_submission(wf_stretch_step(&group->steps, 0))->policy;
    void *const room = wf_arena_take(b->arena, wf_policy_size(policy), alignof(weft_policy));
    op->policy = room ? wf_policy_keep(policy, room) : NULL;
    return wf_got(room);
}

static weft_status bind_group(wf_binder *b, const wf_group *group, wf_item_kernel *made)
{
    const wf_step *const first = wf_stretch_step(&group->steps, 0);
    const weft_kernel_ *const kernel =
        group->fusion ? &group->fusion->kernel : wf_step_submission(first)->kernel;
    wf_kernel_op *const op = &made->op;
    *made = (wf_item_kernel){.op = {.kernel = kernel,
                                    .scratch_bytes = first->scratch_bytes,
                                    .is_simple = wf_body_is_simple(kernel),
                                    .range = first->entry->range}};
    for (uint32_t m = 0; m < group->steps.count; m++)
        op->reduces |= wf_stretch_step(&group->steps, m)->facts->reduces;
    wf_cut_blocks(op, wf_device_is_real_gpu(&b->planner->devices.list[b->device]));
    WF_TRY(keep_policy(b, group, op));
    WF_TRY(wf_got(op->args = wf_arena_take(b->arena, kernel->args_size, kernel->args_alignment)));
    WF_TRY(wf_got(made->merges =
                      WF_TAKE(b->arena, wf_item_merge, op->reduces ? kernel->parameter_count : 0)));
    if (group->fusion)
        ((wf_fused_head *)op->args)->fusion = group->fusion;
    for (uint32_t m = 0; m < group->steps.count; m++)
        bind_member(b, group, m, made);
    return b->gpu ? find_code(b, group, made) : WEFT_OK;
}

weft_status wf_bind_kernels(wf_binder *b, const wf_unit *unit, wf_op *op)
{
    op->kind = unit->skew ? WF_OP_CHAIN : WF_OP_KERNEL;
    if (!unit->skew) {
        WF_TRY(wf_got(op->payload = WF_TAKE(b->arena, wf_item_kernel, 1)));
        return bind_group(b, unit->groups, op->payload);
    }
    wf_chain_op *const chain = op->payload = WF_TAKE(b->arena, wf_chain_op, 1);
    WF_TRY(wf_got(chain));
    chain->skew = *unit->skew;
    WF_TRY(wf_got(chain->links = WF_TAKE(b->arena, wf_kernel_op, chain->skew.count)));
    for (uint32_t k = 0; k < chain->skew.count; k++) {
        wf_item_kernel link;
        WF_TRY(bind_group(b, &unit->groups[k], &link));
        chain->links[k] = link.op;
    }
    const wf_stretch steps = {b->segment->steps.script, unit->groups[0].steps.first, unit->count};
    return wf_got(chain->name = name_of(b, &steps));
}
