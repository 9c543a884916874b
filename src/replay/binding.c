/* The items of a batch, and those that are no kernels. */
#include "replay/binding.h"

#include <stdlib.h>
#include <string.h>

#include "plan/pattern.h"
#include "replay/binder.h"

static uint32_t window_count(const wf_segment *segment)
{
    return segment->hazards.holding_count + (segment->work != NULL);
}

weft_status wf_binding_start(const wf_segment *segment, wf_binding **made)
{
    wf_binding *const binding = calloc(1, sizeof *binding);
    if (!binding)
        return wf_no_memory();
    binding->segment = segment;
    binding->windows = WF_TAKE(&binding->arena, wf_window, window_count(segment));
    if (!binding->windows) {
        free(binding);
        return WEFT_ERR_NO_MEMORY;
    }
    for (uint32_t k = 0; k < window_count(segment); k++)
        binding->windows[k] = *segment->uses[k].window;
    *made = binding;
    return WEFT_OK;
}

/* A buffer's wrapped memory and a window of the runtime's cannot have one address. */
bool wf_binding_fits(const wf_binding *binding)
{
    for (uint32_t k = 0; k < window_count(binding->segment); k++) {
        const wf_window *const then = &binding->windows[k];
        const wf_window *const now = binding->segment->uses[k].window;
        if (then->data != now->data || then->order != now->order ||
            !wf_box_equal(&then->box, &now->box))
            return false;
    }
    return true;
}

static char *address_of(const wf_binder *b, const wf_touch *touch)
{
    return wf_window_address(&touch->prop->like, b->windows[touch->prop->id], touch->box);
}

static weft_status bind_task(wf_binder *b, const wf_step *step, wf_op *op, char **values)
{
    const wf_submission *const submission = wf_step_submission(step);
    if (b->room < step->touch_count) {
        b->room = 2 * step->touch_count;
        WF_TRY(wf_got(b->slices = WF_TAKE(&b->passing, wf_slice, b->room)));
        WF_TRY(wf_got(b->uses = WF_TAKE(&b->passing, wf_use, b->room)));
    }
    for (uint32_t k = 0, used = 0; k < step->touch_count; k++) {
        const wf_touch *const touch = &step->touches[k];
        b->slices[k].buffer = &touch->prop->like;
        b->slices[k].box = touch->box;
        if (!wf_box_empty(touch->box))
            b->uses[used++].window = b->windows[touch->prop->id];
    }
    const wf_task_layout layout = wf_task_lay_out(submission, b->slices);
    WF_TRY(wf_got(op->payload = wf_arena_take(b->arena, layout.size, layout.alignment)));
    op->kind = WF_OP_TASK;
    wf_task_write(op, &layout, b->planner, submission, b->slices, b->uses);
    *values = (char *)op->payload + layout.args_at;
    return WEFT_OK;
}

static weft_status bind_move(const wf_binder *b, const wf_step *step, wf_op *op, char **values)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_touch *const to = &step->touches[0];
    const bool copies = submission->kind == WF_SUBMIT_COPY;
    const wf_touch *const from = to + copies;
    const char *const label = wf_label_of(submission);
    wf_move_op *const move = op->payload = WF_TAKE(b->arena, wf_move_op, 1);
    *values = wf_arena_copy(b->arena, submission->args, submission->size, alignof(max_align_t));
    WF_TRY(wf_got(move ? *values : NULL));
    op->kind = WF_OP_MOVE;
    *move = (wf_move_op){.purpose = copies ? WF_COPY : WF_FILL,
                         .element_size = (int64_t)to->prop->like.type.size,
                         .to = address_of(b, to),
                         .from = copies ? address_of(b, from) : NULL,
                         .element = copies ? NULL : *values,
                         .name = wf_arena_string(b->arena, label ? label : to->prop->like.name)};
    wf_move_lay_out(move, to->box, b->windows[to->prop->id]->stride,
                    copies ? b->windows[from->prop->id]->stride : NULL);
    return wf_got(move->name);
}

static weft_status bind_pattern(const wf_binder *b, const wf_step *step, wf_op *op)
{
    const wf_submission *const submission = wf_step_submission(step);
    char *addresses[3] = {NULL};
    for (size_t k = 0; k < submission->count; k++)
        addresses[k] = address_of(b, &step->touches[k]);
    wf_pattern_op *const pattern = op->payload = WF_TAKE(b->arena, wf_pattern_op, 1);
    int64_t scratch = 0;
    WF_TRY(wf_got(pattern));
    WF_TRY(wf_step_prepare_pattern(step, b->gpu, pattern, &scratch));
    op->kind = WF_OP_PATTERN;
    addresses[submission->count] = scratch ? b->work + b->segment->patterns_at : NULL;
    wf_pattern_bind(pattern, addresses);
    return wf_got(pattern->name = wf_arena_string(b->arena, wf_submission_name(submission)));
}

static weft_status bind_unit(wf_binder *b, const wf_unit *unit, wf_op *op)
{
    const wf_step *const step = wf_stretch_step(&b->segment->steps, unit->first);
    char **const values = &b->places[unit->first].values;
    if (step->facts)
        return wf_bind_kernels(b, unit, op);
    if (wf_step_submission(step)->task)
        return bind_task(b, step, op, values);
    return wf_step_submission(step)->kind == WF_SUBMIT_PATTERN ? bind_pattern(b, step, op)
                                                               : bind_move(b, step, op, values);
}

static weft_status bind_all(wf_binder *b, wf_binding *binding)
{
    const wf_segment *const segment = b->segment;
    const wf_hazards *const hazards = &segment->hazards;
    WF_TRY(
        wf_got(b->windows = WF_TAKE(&b->passing, wf_window *, segment->steps.script->prop_count)));
    for (uint32_t k = 0; k < hazards->holding_count; k++)
        b->windows[hazards->holdings[k].prop->id] = &binding->windows[k];
    b->work = segment->work ? binding->windows[hazards->holding_count].data : NULL;
    WF_TRY(wf_got(b->places = binding->places = WF_TAKE(b->arena, wf_place, segment->steps.count)));
    WF_TRY(wf_got(binding->causes = WF_TAKE(b->arena, const wf_cause *,
                                            segment->steps.count + hazards->piece_count)));
    WF_TRY(wf_got(binding->batch.items = WF_TAKE(b->arena, wf_item, segment->unit_count)));
    binding->batch.count = segment->unit_count;
    for (uint32_t k = 0; k < segment->unit_count; k++) {
        const wf_unit *const unit = &segment->units[k];
        wf_item *const item = &binding->batch.items[k];
        item->step.op = (wf_op){.kind = WF_OP_JOIN, .device = b->device, .is_step = true};
        item->place = (wf_chunk_place){k, segment->unit_count};
        item->after = unit->after;
        item->after_count = unit->after_count;
        item->exit_count = segment->is_loose ? (uint8_t)unit->exit_count : 0;
        item->priority = (int16_t)unit->priority;
        for (uint32_t step = unit->first; step < unit->first + unit->count; step++)
            b->places[step].item = k;
        if (unit->count)
            WF_TRY(bind_unit(b, unit, &item->step.op));
    }
    return WEFT_OK;
}

weft_status wf_binding_complete(wf_binding *binding, const wf_scheme *scheme,
                                const wf_planner *planner)
{
    wf_binder b = {.planner = planner,
                   .segment = binding->segment,
                   .arena = &binding->arena,
                   .gpu = scheme->gpu,
                   .device = scheme->key.device};
    const weft_status status = bind_all(&b, binding);
    wf_arena_free(&b.passing);
    return status;
}
