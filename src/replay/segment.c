/* From a passage's groups to the units that do its work, and the memory that they need besides. */
#include <unistd.h>

#include "replay/scheme.h"

enum { USUAL_CACHE = 512 * 1024 };

/* Data that is fewer blocks than this for each worker stays in the caches anyway. */
enum { BLOCKS_WORTH_TILING = 2 };

static int64_t cache_block(const wf_options *options)
{
    if (options->cache_block)
        return options->cache_block;
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
    const long size = 0;
#endif
    return (size > 0 ? size : USUAL_CACHE) / 2;
}

/* Sets *taken to the number of groups in the unit. */
static weft_status find_chain(wf_scheme *scheme, const wf_options *options, wf_unit *unit,
                              uint32_t available, uint32_t *taken)
{
    *taken = 1;
    const wf_stretch *const first = &unit->groups[0].steps;
    if (scheme->key.device != WF_HOST || !options->fuse || !wf_stretch_step(first, 0)->facts)
        return WEFT_OK;
    const int64_t cache = cache_block(options);
    const int64_t least = wf_min(cache, INT32_MAX) * BLOCKS_WORTH_TILING * options->threads;
    if (wf_stretch_bytes(first, scheme->is_elided) < least / 2)
        return WEFT_OK;
    wf_chain chain;
    wf_chain_find(&chain, unit->groups, available, options->threads);
    const int64_t bytes = wf_stretch_bytes(
        &(wf_stretch){first->script, first->first, chain.step_count}, scheme->is_elided);
    if (chain.skew.count < 2 || bytes < least)
        return WEFT_OK;
    wf_chain_tile(&chain, bytes, cache, options->threads);
    chain.skew.links = wf_arena_copy(&scheme->arena, chain.links,
                                     chain.skew.count * sizeof(wf_link), alignof(wf_link));
    unit->skew = wf_arena_copy(&scheme->arena, &chain.skew, sizeof chain.skew, alignof(wf_skew));
    unit->count = chain.step_count;
    *taken = chain.skew.count;
    return wf_got(chain.skew.links ? unit->skew : NULL);
}

static weft_status add_units(wf_scheme *scheme, const wf_options *options, wf_segment *segment,
                             const wf_group *groups, uint32_t count)
{
    const uint32_t pieces = segment->is_loose ? segment->hazards.piece_count : 0;
    WF_TRY(wf_got(segment->units = WF_TAKE(&scheme->arena, wf_unit, 2 * pieces + count + 1)));
    segment->end_real = segment->first_real = pieces;
    for (uint32_t k = 0, taken = 0; k < count; k += taken) {
        const wf_stretch *const steps = &groups[k].steps;
        wf_unit *const unit = &segment->units[segment->end_real++];
        *unit = (wf_unit){.first = steps->first - segment->steps.first,
                          .count = steps->count,
                          .groups = &groups[k],
                          .priority = wf_step_submission(wf_stretch_step(steps, 0))->priority};
        WF_TRY(find_chain(scheme, options, unit, count - k, &taken));
    }
    return WEFT_OK;
}

static weft_status measure_work(wf_segment *segment, wf_gpu *gpu, bool is_real_gpu, int64_t *bytes)
{
    int64_t scratch = 0;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_step *const step = wf_stretch_step(&segment->steps, k);
        const wf_submission *const submission = wf_step_submission(step);
        if (submission->kind == WF_SUBMIT_PATTERN) {
            wf_pattern_op op;
            int64_t size = 0;
            WF_TRY(wf_step_prepare_pattern(step, gpu, &op, &size));
            scratch = wf_max(scratch, size);
        }
        if (!step->facts || !step->facts->reduces)
            continue;
        wf_kernel_op op = {
            .kernel = submission->kernel, .reduces = true, .range = *submission->range};
        const int64_t blocks = wf_cut_blocks(&op, is_real_gpu);
        for (uint32_t n = 0; n < step->facts->buffer_count; n++)
            segment->patterns_at += wf_partials_bytes(step->facts->buffers[n], blocks);
    }
    *bytes = segment->patterns_at + scratch;
    return WEFT_OK;
}

/* On a device each buffer has one window. */
static bool wastes_memory(const wf_hazards *hazards)
{
    enum { NEGLIGIBLE = 1 << 20, MOST_UNUSED = 4 };
    for (const wf_holding *one = hazards->holdings;
         one < hazards->holdings + hazards->holding_count; one++)
        if (wf_buffer_bytes(&one->prop->like, &one->hull) > NEGLIGIBLE &&
            wf_box_volume(&one->hull) / MOST_UNUSED > one->volume)
            return true;
    return false;
}

/* A body on the host may block, and must then hold up only what conflicts with it. */
static void look_over(wf_segment *segment, const wf_scheme *scheme)
{
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_step *const step = wf_stretch_step(&segment->steps, k);
        const int32_t priority = wf_step_submission(step)->priority;
        segment->priority = k ? (int32_t)wf_max(segment->priority, priority) : priority;
        segment->is_loose |= wf_step_submission(step)->task && scheme->key.device == WF_HOST;
        for (uint32_t n = 0; n < step->touch_count; n++)
            segment->has_elided |= scheme->is_elided[step->touches[n].prop->id];
    }
}

weft_status wf_segment_make(wf_scheme *scheme, wf_planner *planner, const wf_stretch *steps,
                            const wf_group *groups, uint32_t group_count, wf_segment **made)
{
    wf_segment *const segment = WF_TAKE(&scheme->arena, wf_segment, 1);
    WF_TRY(wf_got(segment));
    segment->steps = *steps;
    wf_hazards *const hazards = &segment->hazards;
    int64_t work = 0;
    if (wf_hazards_find(hazards, &scheme->arena, steps, scheme->is_elided) != WEFT_OK ||
        (scheme->gpu && wastes_memory(hazards)) ||
        measure_work(segment, scheme->gpu,
                     wf_device_is_real_gpu(&planner->devices.list[scheme->key.device]),
                     &work) != WEFT_OK)
        return WEFT_OK;
    look_over(segment, scheme);
    WF_TRY(add_units(scheme, &planner->options, segment, groups, group_count));
    WF_TRY(wf_segment_link(segment, &scheme->arena, &scheme->key));
    WF_TRY(wf_got(segment->uses = WF_TAKE(&scheme->arena, wf_use,
                                          hazards->holding_count + hazards->piece_count + 2)));
    *made = segment;
    if (!work)
        return WEFT_OK;
    static char name[] = "replay's scratch";
    const wf_buffer like = {.type = WEFT_TYPE(char), .name = name};
    wf_graph_lock(&planner->graph);
    const weft_status status =
        wf_temporary_make(planner, &like, &(weft_box){1, {{0, work}}}, &segment->work);
    wf_graph_unlock(&planner->graph);
    return status;
}
