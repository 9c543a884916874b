/* The pass that tells a trace what a segment costs, and what was fused and tiled in it. On the host
 * each unit is an operation of the trace. On a device the whole segment is one. */
#include <stdlib.h>
#include <string.h>

#include "plan/diagnose/costs.h"
#include "replay/passes/passes.h"

/* The cost of one operation, while it is put together. */
typedef struct {
    const wf_segment_builder *builder;
    wf_arena arena;
    wf_cost_part *parts;
    wf_loop_note *notes;
    size_t part_count, note_count, room;
} cost_builder;

/* The parts of one group or one unit. */
typedef struct {
    wf_cost_part of[WF_MAX_ITEM_STEPS];
    size_t count;
} part_list;

/* A fusion loads and stores an array once, however many of its members use it. */
static void add_bytes(const wf_step_group *group, uint32_t m, wf_cost_part *part)
{
    const wf_ir_step *const step = wf_step_at(&group->steps, m);
    const wf_submission *const submission = wf_step_submission(step);
    const wf_recipe *const recipe = group->fusion ? &group->fusion->recipe : NULL;
    for (uint32_t k = 0; !step->kernel && !submission->task && k < step->access_count; k++)
        part->bytes = part->data +=
            (double)wf_buffer_bytes(&step->accesses[k].buffer->descriptor, step->accesses[k].box);
    for (uint32_t k = 0, seen = 0; step->kernel && k < step->kernel->buffer_count; k++) {
        const wf_footprint *const footprint = &step->arguments[k].footprint;
        int32_t passes = footprint->mode == WEFT_UPDATE ? 2 : 1;
        if (recipe) {
            const uint32_t place = recipe->members[m].arrays[k];
            const wf_fused_array *const array = &recipe->arrays[place];
            const bool is_own = array->member == m && !(seen >> place & 1) && !array->is_temporary;
            passes = is_own ? array->loads + array->stores : 0;
            seen |= 1U << place;
        }
        const double bytes = wf_operand_bytes(step->kernel, k, &footprint->box, submission->range);
        part->data += passes ? bytes : 0;
        part->bytes += passes * bytes;
    }
}

static void list_parts(const cost_builder *b, const wf_step_group *group, part_list *parts)
{
    wf_planner *const planner = b->builder->planner;
    parts->count = 0;
    for (uint32_t m = 0; m < group->steps.count; m++) {
        const wf_submission *const submission = wf_step_submission(wf_step_at(&group->steps, m));
        wf_graph_lock(&planner->graph);
        wf_cost_part part = wf_cost_of_submission(planner, submission, submission->range,
                                                  b->builder->plan->key.device);
        wf_graph_unlock(&planner->graph);
        add_bytes(group, m, &part);
        parts->count = wf_cost_parts_add(parts->of, parts->count, &part);
    }
}

/* Makes sure that a unit's parts and notes will fit. */
static weft_status make_room(cost_builder *b)
{
    const size_t wanted =
        (size_t)wf_max((int64_t)b->part_count, (int64_t)b->note_count) + WF_MAX_ITEM_STEPS + 1;
    if (wanted <= b->room)
        return WEFT_OK;
    wf_cost_part *const parts = realloc(b->parts, 2 * wanted * sizeof *parts);
    b->parts = parts ? parts : b->parts;
    wf_loop_note *const notes = realloc(b->notes, 2 * wanted * sizeof *notes);
    b->notes = notes ? notes : b->notes;
    b->room = 2 * wanted;
    return parts && notes ? WEFT_OK : wf_no_memory();
}

static bool are_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* Completes a note about the parts, and adds it or counts it once more. */
static weft_status add_note(cost_builder *b, const part_list *parts, wf_loop_note note)
{
    enum { LOOK_BACK = 256 };
    char names[WF_LONGEST_NAMES];
    wf_cost_parts_name(parts->of, parts->count, names);
    bool has_kernel = false;
    for (size_t k = 0; k < parts->count; k++) {
        note.bytes += parts->of[k].bytes;
        has_kernel |= parts->of[k].is_kernel;
    }
    if (!has_kernel)
        return WEFT_OK;
    for (size_t k = b->note_count; k > 0 && k + LOOK_BACK > b->note_count; k--) {
        wf_loop_note *const old = &b->notes[k - 1];
        if (old->transformation != note.transformation || old->submissions != note.submissions ||
            old->why != note.why || !are_equal(old->names, names) ||
            !are_equal(old->by.name, note.by.name) || !are_equal(old->buffer, note.buffer))
            continue;
        old->count++;
        old->bytes += note.bytes;
        return WEFT_OK;
    }
    note.is_recorded = true;
    note.count = 1;
    note.names = wf_arena_string(&b->arena, names);
    b->notes[b->note_count++] = note;
    return wf_check_allocated(note.names);
}

/* Returns the step of the plan with this number, or NULL after the last. */
static const wf_submission *submission_at(const cost_builder *b, uint32_t number)
{
    const wf_graph_ir *const ir = b->builder->segment->steps.ir;
    return number < ir->step_count * b->builder->plan->key.rounds
               ? wf_step_submission(&ir->steps[number % ir->step_count])
               : NULL;
}

static const char no_further_step[] = "the replay has no further step, or starts a new batch";

static wf_loop_note fusion_note(const cost_builder *b, const wf_step_group *group)
{
    const uint32_t end = group->steps.first + group->steps.count;
    const wf_submission *const next = submission_at(b, end);
    wf_loop_note note = {WF_FUSION, .submissions = group->steps.count, .why = no_further_step};
    if (!b->builder->planner->options.fuse) {
        note.why = WF_WHY_FUSE_IS_OFF;
    } else if (next) {
        const wf_obstacle *const obstacle = &b->builder->plan->obstacles[end];
        note.by = wf_traced_name_of(next);
        note.why = wf_obstacle_words(obstacle->kind);
        note.buffer = obstacle->buffer ? obstacle->buffer->descriptor.name : NULL;
    }
    return note;
}

static void set_obstacle(wf_loop_note *note, const wf_graph_ir *ir,
                         const wf_tile_obstacle *obstacle)
{
    note->why = wf_tile_obstacle_words(obstacle->kind);
    if (wf_tile_obstacle_has_buffer(obstacle))
        note->buffer = ir->buffers[obstacle->buffer]->descriptor.name;
}

static wf_loop_note tiling_note(const cost_builder *b, const wf_unit *unit)
{
    const wf_planner *const planner = b->builder->planner;
    const wf_step_range *const first = &unit->groups->steps;
    const wf_submission *const next = submission_at(b, first->first + unit->count);
    wf_loop_note note = {WF_TILING, .submissions = unit->skew ? unit->count : 1,
                         .why = no_further_step};
    if (!planner->options.fuse) {
        note.why = WF_WHY_FUSE_IS_OFF;
    } else if (wf_step_range_bytes(first, &b->builder->plan->storage) <
               planner->graph.backlog.caches.least_bytes) {
        note.why = WF_WHY_IN_CACHE;
    } else if (unit->tile_end.kind) {
        const wf_submission *const culprit =
            unit->is_own_tile_end ? wf_step_submission(wf_step_at(first, 0)) : next;
        note.by = wf_traced_name_of(culprit);
        set_obstacle(&note, first->ir, &unit->tile_end);
    } else if (next) {
        note.by = wf_traced_name_of(next);
        note.why = wf_tile_obstacle_words(WF_CANNOT_BE_CUT);
    }
    return note;
}

static weft_status add_unit(cost_builder *b, const wf_unit *unit)
{
    part_list of_unit = {.count = 0};
    part_list of_group;
    WF_TRY(make_room(b));
    for (uint32_t k = 0; k < (unit->skew ? unit->skew->count : 1); k++) {
        const wf_step_group *const group = &unit->groups[k];
        list_parts(b, group, &of_group);
        WF_TRY(add_note(b, &of_group, fusion_note(b, group)));
        for (size_t n = 0; n < of_group.count; n++)
            of_unit.count = wf_cost_parts_add(of_unit.of, of_unit.count, &of_group.of[n]);
    }
    for (size_t n = 0; n < of_unit.count; n++)
        b->part_count = wf_cost_parts_add(b->parts, b->part_count, &of_unit.of[n]);
    return b->builder->plan->gpu ? WEFT_OK : add_note(b, &of_unit, tiling_note(b, unit));
}

static uint32_t finish_cost(cost_builder *b)
{
    const uint32_t cost = wf_trace_cost(b->builder->planner->graph.trace, b->parts, b->part_count,
                                        b->notes, b->note_count);
    b->part_count = b->note_count = 0;
    wf_arena_clear(&b->arena);
    return cost;
}

weft_status wf_pass_trace_costs(wf_segment_builder *builder)
{
    wf_segment *const segment = builder->segment;
    if (!builder->planner->graph.trace)
        return WEFT_OK;
    cost_builder b = {.builder = builder};
    weft_status status = WEFT_OK;
    for (uint32_t k = segment->first_work; k < segment->end_work && status == WEFT_OK; k++) {
        status = add_unit(&b, &segment->units[k]);
        if (status == WEFT_OK && !builder->plan->gpu)
            segment->units[k].cost = finish_cost(&b);
    }
    if (status == WEFT_OK && builder->plan->gpu)
        segment->cost = finish_cost(&b);
    free(b.parts);
    free(b.notes);
    wf_arena_free(&b.arena);
    return status;
}

void wf_trace_streamed_tiling(wf_trace *trace, uint64_t node, const wf_step_range *rest,
                              uint32_t count, wf_tile_obstacle obstacle)
{
    part_list parts = {.count = 0};
    char names[WF_LONGEST_NAMES];
    wf_loop_note note = {
        WF_TILING, true, .names = names, .submissions = count, .count = 1, .why = no_further_step};
    for (uint32_t k = 0; k < count; k++) {
        wf_cost_part part = {.of = wf_traced_name_of(wf_step_submission(wf_step_at(rest, k)))};
        add_bytes(&(wf_step_group){*rest, NULL}, k, &part);
        note.bytes += part.bytes;
        parts.count = wf_cost_parts_add(parts.of, parts.count, &part);
    }
    wf_cost_parts_name(parts.of, parts.count, names);
    if (count < rest->count) {
        /* With no obstacle, the tiles were full or had ended with a reduction. */
        if (!obstacle.kind)
            obstacle.kind = count == WF_MAX_ITEM_STEPS ? WF_TOO_MANY_STAGES : WF_CANNOT_BE_CUT;
        note.by = wf_traced_name_of(wf_step_submission(wf_step_at(rest, count)));
        set_obstacle(&note, rest->ir, &obstacle);
    }
    wf_trace_loop_note(trace, node, &note);
}
