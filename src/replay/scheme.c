/* From a script to groups of fused steps, and passages. */
#include "replay/scheme.h"

wf_scheme_key wf_scheme_key_for(const wf_lane *lane, uint32_t rounds)
{
    const wf_options *const options = &lane->planner->options;
    if (lane->choices.count != 1 || lane->choices.venue != WF_ON_WORKERS || options->check ||
        (options->split && options->chunk))
        return (wf_scheme_key){.rounds = 1};
    return (wf_scheme_key){lane->choices.of[0], true, lane->in_order, rounds};
}

/* A body on a sim device may block, and so needs a stream to itself. A graph takes new values only
 * for its kernels. */
static bool is_batched(const wf_scheme *scheme, const wf_planner *planner, const wf_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_device *const device = &planner->devices.list[scheme->key.device];
    if (!scheme->key.batches || step->is_distributed || submission->kind >= WF_SUBMIT_PREFETCH ||
        (submission->policy && submission->policy->live))
        return false;
    if (step->facts)
        return !wf_box_empty(submission->range);
    if (step->entry->is_amended && wf_device_is_real_gpu(device))
        return false;
    if (!submission->task)
        return !wf_box_empty(step->touches[0].box);
    for (size_t k = 0; k < submission->count; k++)
        if (submission->accesses[k].mode > WEFT_UPDATE)
            return false;
    if (scheme->key.device == WF_HOST && planner->devices.trace)
        return false; /* the exits of a loose run have no edges to show */
    return device->kind != WF_SIM && wf_body_for(submission->task, device->kind);
}

/* A group that goes into another round of the script takes all of that round, or it could cut the
 * life of a temporary in two. */
static uint32_t group_length(const wf_scheme *scheme, const wf_planner *planner,
                             const wf_stretch *rest)
{
    wf_obstacle obstacle = {WF_FUSION_IS_OFF, NULL};
    uint32_t count = planner->options.fuse ? wf_fusion_length(rest, &obstacle) : 1;
    const uint32_t length = rest->script->step_count;
    const uint32_t left_in_round = length - rest->first % length;
    if (count > left_in_round)
        count = left_in_round < length ? left_in_round : count - count % length;
    if (count < rest->count)
        scheme->obstacles[rest->first + count] = obstacle;
    return count;
}

static uint32_t find_groups(const wf_scheme *scheme, const wf_planner *planner, wf_stretch rest,
                            wf_group *groups)
{
    uint32_t count = 0;
    while (rest.count) {
        wf_stretch *const steps = &groups[count++].steps;
        *steps = (wf_stretch){rest.script, rest.first, group_length(scheme, planner, &rest)};
        wf_fusion_rule_out(steps, scheme->is_elided);
        rest.first += steps->count;
        rest.count -= steps->count;
    }
    return count;
}

static bool has_a_flush(const wf_stretch *steps)
{
    for (uint32_t k = 0; k < steps->count; k++)
        if (wf_step_submission(wf_stretch_step(steps, k))->kind == WF_SUBMIT_FLUSH)
            return true;
    return false;
}

/* Sets group_starts[] of each passage and the end. A passage of live steps has no groups. */
static void find_passages(wf_scheme *scheme, const wf_planner *planner, const wf_stretch *all,
                          wf_group *groups, uint32_t *group_starts)
{
    for (uint32_t first = 0, end = 0; first < all->count; first = end) {
        const bool batched = is_batched(scheme, planner, wf_stretch_step(all, first));
        while (end < all->count &&
               is_batched(scheme, planner, wf_stretch_step(all, end)) == batched)
            end++;
        const wf_stretch steps = {all->script, first, end - first};
        uint32_t group_end = group_starts[scheme->passage_count];
        scheme->obstacles[first].kind = WF_IS_LIVE;
        if (batched)
            group_end += find_groups(scheme, planner, steps, groups + group_end);
        for (uint32_t k = first; k < end && !batched; k++) {
            scheme->obstacles[k].kind = WF_IS_LIVE;
            wf_fusion_rule_out(&(wf_stretch){all->script, k, 1}, scheme->is_elided);
        }
        scheme->passages[scheme->passage_count++].steps = steps;
        group_starts[scheme->passage_count] = group_end;
    }
}

static weft_status make_segments(wf_scheme *scheme, wf_replays *replays, wf_planner *planner,
                                 wf_group *groups, const uint32_t *group_starts)
{
    for (uint32_t k = 0; k < group_starts[scheme->passage_count]; k++)
        if (groups[k].steps.count > 1)
            WF_TRY(wf_fusion_get(&replays->fusions, &groups[k].steps, scheme->is_elided,
                                 &groups[k].fusion));
    for (uint32_t k = 0; k < scheme->passage_count; k++) {
        wf_passage *const passage = &scheme->passages[k];
        const uint32_t count = group_starts[k + 1] - group_starts[k];
        if (count && passage->steps.count > 1)
            WF_TRY(wf_segment_make(scheme, planner, &passage->steps, groups + group_starts[k],
                                   count, &passage->segment));
        if (passage->segment && k + 1 < scheme->passage_count)
            passage->segment->feeds_a_flush = has_a_flush(&passage[1].steps);
    }
    return WEFT_OK;
}

weft_status wf_scheme_make(wf_scheme *scheme, wf_replays *replays, wf_planner *planner,
                           const wf_script *script)
{
    const wf_stretch all = {script, 0, script->step_count * scheme->key.rounds};
    wf_arena *const arena = &scheme->arena;
    scheme->gpu = wf_devices_gpu(&planner->devices, scheme->key.device);
    WF_TRY(wf_got(scheme->is_elided = WF_TAKE(arena, bool, script->prop_count)));
    WF_TRY(wf_got(scheme->obstacles = WF_TAKE(arena, wf_obstacle, all.count)));
    WF_TRY(wf_got(scheme->passages = WF_TAKE(arena, wf_passage, all.count)));
    wf_group *const groups = WF_TAKE(arena, wf_group, all.count);
    uint32_t *const group_starts = WF_TAKE(arena, uint32_t, all.count + 1);
    WF_TRY(wf_got(groups ? group_starts : NULL));
    for (uint32_t k = 0; k < script->prop_count; k++)
        scheme->is_elided[k] = script->props[k]->is_temporary;
    find_passages(scheme, planner, &all, groups, group_starts);
    return make_segments(scheme, replays, planner, groups, group_starts);
}
