#include "replay/passes/time_tiling.h"

#include <string.h>

#include "replay/passes/fusion.h"

/* A step as a tiler sees it. */
typedef struct {
    wf_tiled_launch launch;
    weft_box shape; /* the range of a fill or a copy */
    wf_tiled_operand operands[WF_MAX_PARAMETERS];
} described_step;

static wf_tiled_operand operand_of(const wf_ir_buffer *buffer, wf_footprint footprint,
                                   const wf_storage_plan *storage)
{
    footprint.buffer = wf_owner_of(storage, buffer);
    return (wf_tiled_operand){
        footprint, *wf_buffer_shape(&buffer->descriptor),
        wf_is_elided(storage, buffer) ? 0 : (int64_t)buffer->descriptor.type.size};
}

static void describe_step(described_step *described, const wf_ir_step *step,
                          const wf_storage_plan *storage)
{
    const wf_submission *const submission = wf_step_submission(step);
    if (!step->kernel)
        described->shape = wf_box_shape(step->accesses[0].box);
    described->launch = (wf_tiled_launch){step->kernel, submission->args,
                                          step->kernel ? submission->range : &described->shape,
                                          (uint32_t)submission->count, described->operands};
    for (uint32_t k = 0; k < submission->count && step->kernel; k++)
        described->operands[k] =
            operand_of(step->arguments[k].buffer, step->arguments[k].footprint, storage);
    for (uint32_t k = 0; k < submission->count && !step->kernel; k++) {
        const wf_ir_access *const access = &step->accesses[k];
        described->operands[k] = operand_of(
            access->buffer, (wf_footprint){0, *access->box, access->mode, described->shape, {0}},
            storage);
    }
}

static bool can_be_cut(const wf_tiler *tiler, const wf_ir_step *step, const wf_ir_step *first)
{
    const wf_submission *const submission = wf_step_submission(step);
    const bool moves = submission->kind == WF_SUBMIT_FILL || submission->kind == WF_SUBMIT_COPY;
    return (moves ? tiler->caches && !step->has_sections : !wf_why_not_transformable(step)) &&
           submission->priority == wf_step_submission(first)->priority;
}

static bool reduces(const wf_step_range *steps)
{
    bool any = false;
    for (uint32_t k = 0; k < steps->count; k++)
        any |= wf_step_at(steps, k)->kernel && wf_step_at(steps, k)->kernel->reduces;
    return any;
}

static wf_tile_obstacle add_stage(wf_tiler *tiler, const wf_step_range *steps,
                                  const wf_storage_plan *storage)
{
    const wf_ir_step *const first = wf_step_at(steps, 0);
    wf_kernel_op op = {
        .kernel = first->kernel, .reduces = reduces(steps), .range = first->recorded->range};
    /* A reduction of one block writes its result at once, and not after the last stage. */
    if (wf_cut_blocks(&op, false) == 1 && tiler->caches)
        return (wf_tile_obstacle){WF_CANNOT_BE_CUT, 0};
    described_step described = {.launch.range = &op.range};
    for (uint32_t k = 0; k < steps->count; k++) {
        describe_step(&described, wf_step_at(steps, k), storage);
        wf_tiler_note_launch(tiler, &described.launch);
    }
    return wf_tiler_add_stage(tiler, described.launch.range, op.reduces ? &op.cut : NULL);
}

wf_tile_obstacle wf_add_stages(wf_tiler *tiler, const wf_step_group *groups, uint32_t count,
                               const wf_storage_plan *storage)
{
    for (uint32_t k = 0, step_count = 0; k < count; k++) {
        const wf_step_range *const steps = &groups[k].steps;
        step_count += steps->count;
        if (step_count > WF_MAX_ITEM_STEPS)
            return (wf_tile_obstacle){WF_TOO_MANY_STAGES, 0};
        if (!can_be_cut(tiler, wf_step_at(steps, 0), wf_step_at(&groups->steps, 0)))
            return (wf_tile_obstacle){WF_CANNOT_BE_CUT, 0};
        const wf_tile_obstacle obstacle = add_stage(tiler, steps, storage);
        if (obstacle.kind || (!tiler->caches && reduces(steps)))
            return obstacle;
    }
    return (wf_tile_obstacle){WF_TILED, 0};
}

/* Only the fixed rows within a wide footprint can differ: see timetile/accesses.h. */
static bool has_wide_fixed_subscript(const wf_ir_step *step)
{
    static const int64_t flat[WEFT_MAX_RANK];
    for (const wf_ir_argument *one = step->arguments;
         one < step->arguments + step->kernel->buffer_count; one++)
        for (int32_t e = 0; one->maps && e < one->hull.rank; e++)
            if (wf_box_extent(&one->hull, e) > 1 &&
                memcmp(one->maps[e].slope, flat, sizeof flat) == 0)
                return true;
    return false;
}

bool wf_steps_tile_alike(const wf_ir_step *a, const wf_ir_step *b, wf_arena *scratch)
{
    if (wf_box_empty(&a->recorded->range) || a->has_sections || !has_wide_fixed_subscript(a))
        return true;
    const uint32_t room = a->kernel->buffer_count * WF_MAX_ACCESSES_OF_OPERAND;
    wf_tiled_access *const lists = WF_TAKE(scratch, wf_tiled_access, 2 * room);
    if (!lists)
        return false;
    described_step described;
    describe_step(&described, a, NULL);
    const uint32_t count = wf_list_accesses(&described.launch, lists);
    described.launch.args = wf_step_submission(b)->args;
    return wf_list_accesses(&described.launch, lists + room) == count &&
           memcmp(lists, lists + room, count * sizeof *lists) == 0;
}

/* If a box overlaps an earlier box of the same buffer, only the difference of their sizes
 * counts. */
int64_t wf_step_range_bytes(const wf_step_range *steps, const wf_storage_plan *storage)
{
    enum { MAX_SEEN = 64 };
    wf_ir_access seen[MAX_SEEN];
    int64_t bytes = 0;
    for (uint32_t k = 0, count = 0; k < steps->count; k++) {
        const wf_ir_step *const step = wf_step_at(steps, k);
        for (const wf_ir_access *access = step->accesses;
             access < step->accesses + step->access_count; access++) {
            if (wf_is_elided(storage, access->buffer))
                continue;
            uint32_t n = 0;
            while (n < count &&
                   !(seen[n].buffer == access->buffer && wf_box_overlaps(seen[n].box, access->box)))
                n++;
            const int64_t more =
                wf_buffer_bytes(&access->buffer->descriptor, access->box) -
                (n < count ? wf_buffer_bytes(&access->buffer->descriptor, seen[n].box) : 0);
            bytes = wf_min(bytes + wf_max(more, 0), INT64_MAX / 2);
            if (more > 0 && n < MAX_SEEN) {
                seen[n] = *access;
                count += n == count;
            }
        }
    }
    return bytes;
}
