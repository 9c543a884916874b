/* Builds the batch of a binding: its items, and the operations of tasks, copies, fills, scans,
 * sorts and time tilings. bind_kernels.c makes those of kernels. */
#include "replay/execute/binding.h"

#include <stdlib.h>
#include <string.h>

#include "plan/pattern/pattern.h"
#include "replay/execute/binder.h"

static uint32_t allocation_count(const wf_segment *segment)
{
    return segment->hazards.resident_count + (segment->workspace != NULL);
}

weft_status wf_binding_start(const wf_segment *segment, wf_binding **made)
{
    wf_binding *const binding = calloc(1, sizeof *binding);
    if (!binding)
        return wf_no_memory();
    binding->segment = segment;
    binding->allocations = WF_TAKE(&binding->arena, wf_allocation, allocation_count(segment));
    if (!binding->allocations) {
        free(binding);
        return WEFT_ERR_NO_MEMORY;
    }
    for (uint32_t k = 0; k < allocation_count(segment); k++)
        binding->allocations[k] = *segment->uses[k].allocation;
    *made = binding;
    return WEFT_OK;
}

/* There is no need to compare the kinds of memory: a buffer's wrapped memory and an allocation of
 * the runtime cannot have the same address. */
bool wf_binding_fits(const wf_binding *binding)
{
    for (uint32_t k = 0; k < allocation_count(binding->segment); k++) {
        const wf_allocation *const then = &binding->allocations[k];
        const wf_allocation *const now = binding->segment->uses[k].allocation;
        if (then->data != now->data || then->order != now->order ||
            !wf_box_equal(&then->box, &now->box))
            return false;
    }
    return true;
}

static char *address_of(const wf_binder *b, const wf_ir_access *access)
{
    const wf_slice slice = wf_slice_of_access(access);
    int64_t stride[WEFT_MAX_RANK];
    return wf_slice_locate(&slice, b->allocations[access->buffer->id], stride);
}

static weft_status bind_task(wf_binder *b, const wf_ir_step *step, wf_op *op, char **values)
{
    const wf_submission *const submission = wf_step_submission(step);
    if (b->room < step->access_count) {
        b->room = 2 * step->access_count;
        WF_TRY(wf_check_allocated(b->slices = WF_TAKE(&b->scratch_arena, wf_slice, b->room)));
        WF_TRY(wf_check_allocated(b->uses = WF_TAKE(&b->scratch_arena, wf_use, b->room)));
    }
    for (uint32_t k = 0, used = 0; k < step->access_count; k++) {
        const wf_ir_access *const access = &step->accesses[k];
        b->slices[k] = wf_slice_of_access(access);
        if (!wf_box_empty(access->box))
            b->uses[used++].allocation = b->allocations[access->buffer->id];
    }
    const wf_task_layout layout = wf_task_lay_out(submission, b->slices);
    WF_TRY(
        wf_check_allocated(op->payload = wf_arena_take(b->arena, layout.size, layout.alignment)));
    op->kind = WF_OP_TASK;
    wf_task_write(op, &layout, b->planner, submission, b->slices, b->uses);
    *values = (char *)op->payload + layout.args_at;
    return WEFT_OK;
}

static weft_status bind_move(const wf_binder *b, const wf_ir_step *step, bool is_stage, wf_op *op,
                             char **values)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_ir_access *const to = &step->accesses[0];
    const bool copies = submission->kind == WF_SUBMIT_COPY;
    const wf_ir_access *const from = to + copies;
    const char *const label = wf_label_of(submission);
    wf_move_op *const move = op->payload = WF_TAKE(b->arena, wf_move_op, 1);
    *values = wf_arena_copy(b->arena, submission->args, submission->size, alignof(max_align_t));
    WF_TRY(wf_check_allocated(move ? *values : NULL));
    op->kind = WF_OP_MOVE;
    const wf_slice slices[] = {wf_slice_of_access(to), wf_slice_of_access(from)};
    const weft_box shape = wf_slice_shape(&slices[0]);
    int64_t strides[2][WEFT_MAX_RANK];
    *move = (wf_move_op){
        .purpose = copies ? WF_COPY : WF_FILL,
        .element_size = (int64_t)to->buffer->descriptor.type.size,
        .to = wf_slice_locate(&slices[0], b->allocations[to->buffer->id], strides[0]),
        .from = copies ? wf_slice_locate(&slices[1], b->allocations[from->buffer->id], strides[1])
                       : NULL,
        .element = copies ? NULL : *values,
        .name = wf_arena_string(b->arena, label ? label : to->buffer->descriptor.name)};
    (is_stage ? wf_move_keep_dimensions : wf_move_lay_out)(move, &shape, strides[0],
                                                           copies ? strides[1] : NULL);
    return wf_check_allocated(move->name);
}

static weft_status bind_pattern(const wf_binder *b, const wf_ir_step *step, wf_op *op)
{
    const wf_submission *const submission = wf_step_submission(step);
    char *addresses[WF_MAX_PATTERN_SLICES + 1] = {NULL};
    for (size_t k = 0; k < submission->count; k++)
        addresses[k] = address_of(b, &step->accesses[k]);
    wf_pattern_op *const pattern = op->payload = WF_TAKE(b->arena, wf_pattern_op, 1);
    int64_t scratch = 0;
    WF_TRY(wf_check_allocated(pattern));
    WF_TRY(wf_step_prepare_pattern(step, b->gpu, pattern, &scratch));
    op->kind = WF_OP_PATTERN;
    addresses[submission->count] = scratch ? b->workspace + b->segment->patterns_at : NULL;
    wf_pattern_bind(pattern, addresses);
    return wf_check_allocated(pattern->name =
                                  wf_arena_string(b->arena, wf_submission_name(submission)));
}

/* A failure stops all stages, since an item fails as a whole. */
static weft_status bind_stage(wf_binder *b, const wf_unit *unit, uint32_t k, wf_item_tiling *tiling)
{
    const wf_step_group *const group = &unit->groups[k];
    const wf_ir_step *const step = wf_step_at(&group->steps, 0);
    const uint32_t first = group->steps.first - unit->groups->steps.first;
    wf_op op = {.payload = NULL};
    WF_TRY(step->kernel ? wf_bind_kernel(b, group, &op)
                        : bind_move(b, step, true, &op, &b->locations[unit->first + first].values));
    const wf_item_kernel *const kernel = step->kernel ? op.payload : NULL;
    tiling->op.stages[k] =
        (wf_stage_op){kernel ? &kernel->op : NULL, kernel ? NULL : op.payload, UINT64_MAX};
    for (uint32_t n = 0; kernel && n < kernel->merge_count; n++) {
        tiling->merges[tiling->merge_count] = kernel->merges[n];
        tiling->merges[tiling->merge_count++].step += first;
    }
    return WEFT_OK;
}

static weft_status bind_time_tiling(wf_binder *b, const wf_unit *unit, wf_op *op)
{
    const wf_step_range steps = {b->segment->steps.ir, unit->groups->steps.first, unit->count};
    size_t most_merges = 0;
    for (uint32_t k = 0; k < steps.count; k++) {
        const wf_kernel *const kernel = wf_step_at(&steps, k)->kernel;
        most_merges += kernel && kernel->reduces ? kernel->buffer_count : 0;
    }
    wf_item_tiling *const tiling = op->payload = WF_TAKE(b->arena, wf_item_tiling, 1);
    WF_TRY(wf_check_allocated(tiling));
    op->kind = WF_OP_TIME_TILING;
    tiling->op.skew = *unit->skew;
    WF_TRY(wf_check_allocated(tiling->op.name = wf_name_of_steps(b, &steps)));
    WF_TRY(wf_check_allocated(tiling->merges = WF_TAKE(b->arena, wf_item_merge, most_merges)));
    WF_TRY(
        wf_check_allocated(tiling->op.stages = WF_TAKE(b->arena, wf_stage_op, unit->skew->count)));
    WF_TRY(
        wf_check_allocated(tiling->op.next_tiles = WF_TAKE(b->arena, int64_t, unit->skew->bands)));
    for (uint32_t k = 0; k < unit->skew->count; k++)
        WF_TRY(bind_stage(b, unit, k, tiling));
    return WEFT_OK;
}

static weft_status bind_unit(wf_binder *b, const wf_unit *unit, wf_op *op)
{
    const wf_ir_step *const step = wf_step_at(&b->segment->steps, unit->first);
    char **const values = &b->locations[unit->first].values;
    if (unit->skew)
        return bind_time_tiling(b, unit, op);
    if (step->kernel)
        return wf_bind_kernel(b, unit->groups, op);
    if (wf_step_submission(step)->task)
        return bind_task(b, step, op, values);
    return wf_step_submission(step)->kind == WF_SUBMIT_PATTERN
               ? bind_pattern(b, step, op)
               : bind_move(b, step, false, op, values);
}

static weft_status bind_all(wf_binder *b, wf_binding *binding, const wf_storage_plan *storage)
{
    const wf_segment *const segment = b->segment;
    const wf_hazards *const hazards = &segment->hazards;
    WF_TRY(wf_check_allocated(b->allocations = WF_TAKE(&b->scratch_arena, wf_allocation *,
                                                       segment->steps.ir->buffer_count)));
    for (uint32_t k = 0; k < hazards->resident_count; k++)
        b->allocations[hazards->residents[k].buffer->id] = &binding->allocations[k];
    for (uint32_t k = 0; k < segment->steps.ir->buffer_count; k++)
        b->allocations[k] = b->allocations[storage->owner_of[k]];
    b->workspace = segment->workspace ? binding->allocations[hazards->resident_count].data : NULL;
    WF_TRY(wf_check_allocated(b->locations = binding->locations =
                                  WF_TAKE(b->arena, wf_step_location, segment->steps.count)));
    WF_TRY(
        wf_check_allocated(binding->causes = WF_TAKE(b->arena, const wf_cause *,
                                                     segment->steps.count + hazards->piece_count)));
    WF_TRY(
        wf_check_allocated(binding->batch.items = WF_TAKE(b->arena, wf_item, segment->unit_count)));
    binding->batch.count = segment->unit_count;
    for (uint32_t k = 0; k < segment->unit_count; k++) {
        const wf_unit *const unit = &segment->units[k];
        wf_item *const item = &binding->batch.items[k];
        item->step.op = (wf_op){.kind = WF_OP_JOIN, .device = b->device, .is_step = true};
        item->place = (wf_chunk_place){k, segment->unit_count};
        item->cost = unit->cost;
        item->after = unit->after;
        item->after_count = unit->after_count;
        item->exit_count = segment->is_fine_grained ? (uint8_t)unit->exit_count : 0;
        item->priority = (int16_t)unit->priority;
        for (uint32_t step = unit->first; step < unit->first + unit->count; step++)
            b->locations[step].item = k;
        if (unit->count)
            WF_TRY(bind_unit(b, unit, &item->step.op));
    }
    return WEFT_OK;
}

weft_status wf_binding_complete(wf_binding *binding, const wf_exec_plan *plan,
                                const wf_planner *planner)
{
    wf_binder b = {.planner = planner,
                   .segment = binding->segment,
                   .arena = &binding->arena,
                   .gpu = plan->gpu,
                   .device = plan->key.device};
    const weft_status status = bind_all(&b, binding, &plan->storage);
    wf_arena_free(&b.scratch_arena);
    return status;
}
