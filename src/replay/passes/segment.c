/* The passes that make a segment of a partition: its hazards, its workspace and its work units. */
#include <stdlib.h>

#include "replay/passes/passes.h"

weft_status wf_pass_find_hazards(wf_segment_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    wf_segment *const segment = builder->segment;
    builder->is_rejected = wf_hazards_find(&segment->hazards, &plan->arena, &segment->steps,
                                           &plan->storage) != WEFT_OK;
    return WEFT_OK;
}

/* On a device, a segment has one allocation for each buffer, which covers the hull of its pieces.
 * That wastes memory if the pieces lie far apart. */
static bool wastes_memory(const wf_hazards *hazards)
{
    enum { NEGLIGIBLE = 1 << 20, MAX_UNUSED = 4 };
    for (const wf_resident *one = hazards->residents;
         one < hazards->residents + hazards->resident_count; one++)
        if (wf_buffer_bytes(&one->buffer->descriptor, &one->hull) > NEGLIGIBLE &&
            wf_box_volume(&one->hull) / MAX_UNUSED > one->volume)
            return true;
    return false;
}

weft_status wf_pass_reject_sparse(wf_segment_builder *builder)
{
    builder->is_rejected = builder->plan->gpu && wastes_memory(&builder->segment->hazards);
    return WEFT_OK;
}

/* Each reduction has its own room for partial results. Scans and sorts share one area after
 * those. */
static weft_status measure_workspace(wf_segment *segment, wf_gpu *gpu, bool is_real_gpu,
                                     int64_t *bytes)
{
    int64_t scratch = 0;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_ir_step *const step = wf_step_at(&segment->steps, k);
        const wf_submission *const submission = wf_step_submission(step);
        if (submission->kind == WF_SUBMIT_PATTERN) {
            wf_pattern_op op;
            int64_t size = 0;
            WF_TRY(wf_step_prepare_pattern(step, gpu, &op, &size));
            scratch = wf_max(scratch, size);
        }
        if (!step->kernel || !step->kernel->reduces)
            continue;
        wf_kernel_op op = {
            .kernel = submission->kernel, .reduces = true, .range = *submission->range};
        const int64_t blocks = wf_cut_blocks(&op, is_real_gpu);
        for (uint32_t n = 0; n < step->kernel->buffer_count; n++)
            segment->patterns_at += wf_partials_bytes(step->kernel->buffers[n], blocks);
    }
    *bytes = segment->patterns_at + scratch;
    return WEFT_OK;
}

weft_status wf_pass_size_workspace(wf_segment_builder *builder)
{
    const wf_exec_plan *const plan = builder->plan;
    const bool is_real_gpu =
        wf_device_is_real_gpu(&builder->planner->devices.list[plan->key.device]);
    builder->is_rejected = measure_workspace(builder->segment, plan->gpu, is_real_gpu,
                                             &builder->workspace_bytes) != WEFT_OK;
    return WEFT_OK;
}

static bool has_a_flush(const wf_step_range *steps)
{
    for (uint32_t k = 0; k < steps->count; k++)
        if (wf_step_submission(wf_step_at(steps, k))->kind == WF_SUBMIT_FLUSH)
            return true;
    return false;
}

weft_status wf_pass_find_properties(wf_segment_builder *builder)
{
    const wf_exec_plan *const plan = builder->plan;
    wf_segment *const segment = builder->segment;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_ir_step *const step = wf_step_at(&segment->steps, k);
        const int32_t priority = wf_step_submission(step)->priority;
        segment->priority = k ? (int32_t)wf_max(segment->priority, priority) : priority;
        /* A body on the host may block, and must then delay only the work that conflicts with
         * it. */
        segment->is_fine_grained |= wf_step_submission(step)->task && plan->key.device == WF_HOST;
        segment->may_speed_up |=
            step->kernel && step->kernel->prefers_generated_loop &&
            !wf_device_is_real_gpu(&builder->planner->devices.list[plan->key.device]);
        for (uint32_t n = 0; n < step->access_count; n++)
            segment->has_elided |= plan->storage.is_elided[step->accesses[n].buffer->id];
    }
    const wf_partition *const next = builder->partition + 1;
    segment->feeds_a_flush =
        next < plan->partitions + plan->partition_count && has_a_flush(&next->steps);
    return WEFT_OK;
}

/* Extends the unit to a time tiling of the groups that follow, if that is possible and worthwhile.
 * Sets *taken to the number of groups in the unit. `tiler` is allocated when it is first needed. */
static weft_status find_time_tiling(const wf_segment_builder *builder, wf_tiler **tiler,
                                    wf_unit *unit, uint32_t available, uint32_t *taken)
{
    wf_exec_plan *const plan = builder->plan;
    const wf_caches *const caches = &builder->planner->graph.backlog.caches;
    const wf_step_range *const first = &unit->groups[0].steps;
    *taken = 1;
    if (plan->key.device != WF_HOST || !builder->planner->options.fuse ||
        wf_step_submission(wf_step_at(first, 0))->task ||
        wf_step_range_bytes(first, &plan->storage) < caches->least_bytes)
        return WEFT_OK;
    if (!*tiler && !(*tiler = malloc(sizeof **tiler)))
        return wf_no_memory();

    wf_tiler_start(*tiler, caches);
    unit->tile_end = wf_add_stages(*tiler, unit->groups, available, &plan->storage);
    unit->is_own_tile_end = !(*tiler)->skew.count;
    wf_skew skew = (*tiler)->best;
    if (wf_max(skew.count, 1) < (*tiler)->skew.count)
        unit->tile_end = (wf_tile_obstacle){WF_NO_GAIN, 0};
    if (!skew.count)
        return WEFT_OK;
    skew.stages =
        wf_arena_copy(&plan->arena, skew.stages, skew.count * sizeof(wf_stage), alignof(wf_stage));
    unit->skew = wf_arena_copy(&plan->arena, &skew, sizeof skew, alignof(wf_skew));
    for (; *taken < skew.count; ++*taken)
        unit->count += unit->groups[*taken].steps.count;
    return wf_check_allocated(skew.stages ? unit->skew : NULL);
}

weft_status wf_pass_form_units(wf_segment_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    wf_segment *const segment = builder->segment;
    const wf_step_group *const groups = builder->partition->groups;
    const uint32_t count = builder->partition->group_count;
    const uint32_t pieces = segment->is_fine_grained ? segment->hazards.piece_count : 0;
    WF_TRY(wf_check_allocated(segment->units =
                                  WF_TAKE(&plan->arena, wf_unit, 2 * pieces + count + 1)));
    segment->end_work = segment->first_work = pieces;
    wf_tiler *tiler = NULL;
    weft_status status = WEFT_OK;
    for (uint32_t k = 0, taken = 0; k < count && status == WEFT_OK; k += taken) {
        const wf_step_range *const steps = &groups[k].steps;
        wf_unit *const unit = &segment->units[segment->end_work++];
        *unit = (wf_unit){.first = steps->first - segment->steps.first,
                          .count = steps->count,
                          .groups = &groups[k],
                          .priority = wf_step_submission(wf_step_at(steps, 0))->priority};
        status = find_time_tiling(builder, &tiler, unit, count - k, &taken);
    }
    free(tiler);
    return status;
}

weft_status wf_pass_allocate_scratch(wf_segment_builder *builder)
{
    wf_planner *const planner = builder->planner;
    wf_segment *const segment = builder->segment;
    const uint32_t use_count = segment->hazards.resident_count + segment->hazards.piece_count + 2;
    WF_TRY(wf_check_allocated(segment->uses = WF_TAKE(&builder->plan->arena, wf_use, use_count)));
    if (!builder->workspace_bytes)
        return WEFT_OK;
    static char name[] = "replay's scratch";
    const wf_buffer descriptor = {.type = WEFT_TYPE(char), .name = name};
    wf_graph_lock(&planner->graph);
    const weft_status status = wf_temporary_make(
        planner, &descriptor, &(weft_box){1, {{0, builder->workspace_bytes}}}, &segment->workspace);
    wf_graph_unlock(&planner->graph);
    return status;
}
