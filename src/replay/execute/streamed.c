/* Streams a time tiling whose data does not fit on the device. Each band of rows goes through all
 * the kernels while it is on the device, so the data is transferred once. The chunks are the
 * planner's ordinary ones (plan/split/chunks.h), but those of several launches are interleaved. */
#include <stdlib.h>

#include "memory/discard.h"
#include "plan/split/chunks.h"
#include "replay/execute/run.h"

/* The device should hold BANDS_HELD bands at a time, and must hold FEWEST_BANDS_HELD. The
 * allocations of up to MAX_SPARED recent bands are evicted last. */
enum { BANDS_HELD = 8, FEWEST_BANDS_HELD = 2, MAX_SPARED = 4, MAX_CHUNKS = 1 << 18 };

/* One kernel of the tiling, with the planner's state for its launch. */
typedef struct {
    wf_submission submission;
    wf_attempt attempt;
    wf_launch launch;
    wf_launch_plan plan;
    wf_assignment assignment;
} stage;

typedef struct {
    const wf_replay_call *call;
    wf_planner *planner;
    wf_arena arena;
    wf_step_range steps;
    const wf_skew *skew;
    wf_hazards hazards;
    stage *stages;
    uint32_t started;      /* how many stages need wf_plan_end */
    uint32_t *resident_of; /* by buffer id */
    weft_box *hulls;       /* by resident buffer: the result of find_hulls */
    wf_use *uses;
    wf_demand demand;
    int64_t height, bands, band_bytes;
    wf_ref a_chunk; /* of the first stage, for a trace */
} streamer;

/* The row that stage `k` has reached when a band begins. A reduction advances by whole blocks. */
static int64_t row_before(const streamer *s, uint32_t k, int64_t band)
{
    const wf_kernel_op *const op = &s->stages[k].launch.op;
    const struct weft_interval rows = op->range.dim[0];
    const int64_t row =
        wf_clamp(s->skew->hull.dim[0].lo + band * s->height - s->skew->stages[k].axes[0].lag,
                 rows.lo, rows.hi);
    return op->reduces && !op->cut.dim && row < rows.hi ? row - (row - rows.lo) % op->cut.step
                                                        : row;
}

static weft_box rows_of(const streamer *s, uint32_t k, int64_t first_band, int64_t end_band)
{
    weft_box box = s->stages[k].launch.op.range;
    box.dim[0] = (struct weft_interval){row_before(s, k, first_band), row_before(s, k, end_band)};
    return box;
}

/* For each buffer, finds the hull of all that the stages access in these bands. */
static void find_hulls(const streamer *s, int64_t first_band, int64_t end_band)
{
    for (uint32_t k = 0; k < s->hazards.resident_count; k++)
        s->hulls[k] = (weft_box){.rank = 1};
    for (uint32_t k = 0; k < s->steps.count; k++) {
        wf_launch *const launch = &s->stages[k].launch;
        const weft_box rows = rows_of(s, k, first_band, end_band);
        wf_launch_narrow(launch, &rows);
        for (uint32_t n = 0; n < launch->count; n++) {
            const weft_box own = wf_footprint_hull(&launch->footprints[n]);
            if (wf_box_empty(&own))
                continue;
            weft_box *const hull =
                &s->hulls[s->resident_of[wf_step_at(&s->steps, k)->arguments[n].buffer->id]];
            if (wf_box_empty(hull))
                *hull = own;
            wf_box_enclose(hull, &own);
        }
    }
}

static wf_buffer *buffer_of(const streamer *s, uint32_t resident)
{
    return wf_memory_find(&s->planner->memory, &s->hazards.residents[resident].buffer->handle);
}

/* Lists one use for each buffer, so that all chunks of the band share their allocations. Returns
 * the bytes that the uses need. */
static int64_t list_uses(const streamer *s, int64_t band, size_t *count)
{
    const wf_launch *const last = &s->stages[s->steps.count - 1].launch;
    find_hulls(s, band, band + 1);
    *count = 0;
    for (uint32_t k = 0; k < s->hazards.resident_count; k++)
        if (!wf_box_empty(&s->hulls[k]))
            s->uses[(*count)++] = (wf_use){.buffer = buffer_of(s, k), .box = &s->hulls[k]};
    for (uint32_t n = 0; n < last->count; n++)
        if (last->operands[n].partials)
            s->uses[(*count)++] = (wf_use){.buffer = last->operands[n].partials,
                                           .box = wf_buffer_shape(last->operands[n].partials)};
    int64_t bytes = 0;
    for (wf_use *use = s->uses; use < s->uses + *count; use++) {
        use->cover = use->box;
        use->order = wf_buffer_order(use->buffer, s->call->plan->key.device);
        bytes += wf_allocation_bytes(use->buffer, use->box);
    }
    return bytes;
}

static void set_height(streamer *s, int64_t height)
{
    s->height = height;
    s->bands = wf_divide_up(wf_box_extent(&s->skew->hull, 0) + s->skew->lag[0], height);
}

/* Halves the height of the bands until enough of them fit in `room`, and returns whether they do.
 * It stops at the lag, because lower bands would consist mostly of rows kept for the next band. */
static bool cut_to_fit(streamer *s, int64_t room)
{
    size_t count = 0;
    set_height(s, wf_box_extent(&s->skew->hull, 0));
    while (s->height > wf_max(s->skew->lag[0], 1) && 2 * s->bands * s->steps.count <= MAX_CHUNKS &&
           (s->bands < BANDS_HELD || list_uses(s, s->bands / 2, &count) > room / BANDS_HELD))
        set_height(s, wf_divide_up(s->height, 2));
    s->band_bytes = 1;
    for (int64_t band = 0; band < s->bands; band++)
        s->band_bytes = wf_max(s->band_bytes, list_uses(s, band, &count));
    for (uint32_t k = 0; k < s->steps.count; k++)
        if (s->stages[k].launch.status != WEFT_OK)
            return false;
    return s->band_bytes <= room / FEWEST_BANDS_HELD;
}

static weft_status start_stage(streamer *s, stage *m)
{
    const uint8_t device = s->call->plan->key.device;
    m->attempt = (wf_attempt){
        .queue = s->call->queue, .submission = &m->submission, .assignments = &m->assignment};
    WF_TRY(wf_plan_resolve(s->planner, &m->submission));
    wf_launch_begin(s->planner, &m->submission, &m->launch);
    m->launch.block_count =
        wf_cut_blocks(&m->launch.op, wf_device_is_real_gpu(&s->planner->devices.list[device]));
    wf_attempt_assign(&m->attempt, device, &m->launch.op.range);
    s->started++;
    WF_TRY(wf_plan_start(&m->plan, &m->attempt, &m->launch));
    m->plan.is_split = true;
    m->plan.parts[0].reason = WF_STREAMED;
    return wf_find_code(&m->attempt, &m->launch, &m->plan.parts[0].op, false);
}

/* Adds no node. If it returns false, the steps are submitted one by one. The prepare pass has
 * already compiled the kernels, and has claimed the device's memory if any kernel needs all of
 * it. */
static bool prepare(streamer *s)
{
    const uint8_t device = s->call->plan->key.device;
    wf_memory *const memory = &s->planner->memory;
    int64_t room = 0;
    s->demand.can_stream = true;
    while (wf_memory_claim(memory, device, WF_HEAP_ALIGNMENT, &s->demand, &room) != WEFT_OK)
        if (wf_memory_acquire(memory, &s->demand) != WEFT_OK)
            return false;
    for (uint32_t k = 0; k < s->steps.count; k++)
        if (start_stage(s, &s->stages[k]) != WEFT_OK)
            return false;
    for (uint32_t k = 0; k < s->hazards.piece_count; k++) {
        const wf_piece *const piece = &s->hazards.pieces[k];
        if (piece->mode & WEFT_WRITE && !s->hazards.residents[piece->resident].is_dead_after &&
            wf_backing_ensure(buffer_of(s, piece->resident),
                              &s->hazards.residents[piece->resident].hull))
            return false;
    }
    return wf_check_not_faulted(s->planner, device) == WEFT_OK && cut_to_fit(s, room);
}

/* Each stage has a gate, so that the whole stage is skipped if any of its inputs is spoiled. */
static weft_status add_gates(const streamer *s)
{
    for (uint32_t k = 0; k < s->steps.count; k++) {
        wf_edges_clear(&s->planner->current.edges);
        WF_FOR_DEPENDENCES (dependence, &s->hazards, k) {
            const wf_piece *const piece =
                dependence->is_piece ? &s->hazards.pieces[dependence->index] : NULL;
            if (dependence->carries_data && piece)
                WF_TRY(wf_gate_follow(s->planner, buffer_of(s, piece->resident), &piece->box));
            else if (dependence->carries_data)
                WF_TRY(wf_refs_add(&s->planner->current.edges.data,
                                   s->stages[dependence->index].plan.gate));
        }
        WF_TRY(wf_gate_finish(s->planner, &s->stages[k].plan.gate));
    }
    return WEFT_OK;
}

/* Discards the rows of dead temporaries that no later band needs. */
static weft_status discard_behind(const streamer *s, int64_t band)
{
    find_hulls(s, band + 1, s->bands);
    for (uint32_t k = 0; k < s->hazards.resident_count; k++) {
        weft_box dead = s->hazards.residents[k].hull;
        if (!wf_box_empty(&s->hulls[k]))
            dead.dim[0].hi = s->hulls[k].dim[0].lo;
        dead.dim[0].lo = wf_max(dead.dim[0].lo, dead.dim[0].hi - 4 * s->height);
        if (s->hazards.residents[k].is_dead_after)
            WF_TRY(wf_memory_discard(&s->planner->memory, buffer_of(s, k), &dead));
    }
    return WEFT_OK;
}

static weft_status add_band(streamer *s, int64_t band)
{
    size_t count = 0;
    list_uses(s, band, &count);
    if (count)
        WF_TRY(wf_memory_place(&s->planner->memory, s->call->plan->key.device, s->uses, count,
                               &s->demand));
    for (uint32_t k = 0; k < s->steps.count; k++) {
        stage *const m = &s->stages[k];
        const weft_box rows = rows_of(s, k, band, band + 1);
        m->attempt.demand = s->demand;
        m->plan.parts[0].tiling.total = s->bands;
        if (!wf_box_empty(&rows))
            WF_TRY(wf_plan_chunk(&m->plan, m->plan.parts, band, &rows, NULL));
    }
    return discard_behind(s, band);
}

static weft_status add_nodes(streamer *s, wf_ref *event)
{
    wf_queue *const queue = s->call->queue;
    const int64_t held = s->planner->memory.heaps[s->call->plan->key.device].held;
    weft_policy policy = *s->call->policy;
    policy.priority += s->stages[0].submission.priority;
    WF_TRY(wf_queue_prepare(queue, &policy));
    WF_TRY(add_gates(s));
    s->demand.frugal = true;
    s->demand.spared =
        (uint64_t)wf_min(held / s->band_bytes / 2, MAX_SPARED) * (s->steps.count + 1);
    for (int64_t band = 0; band < s->bands; band++)
        WF_TRY(add_band(s, band));
    s->a_chunk = s->stages[0].attempt.event;
    for (uint32_t k = 0; k < s->steps.count; k++)
        WF_TRY(wf_plan_last_nodes(&s->stages[k].plan));

    wf_edges_clear(&s->planner->current.edges);
    for (uint32_t k = 0; k < s->steps.count; k++)
        WF_TRY(wf_refs_add(&s->planner->current.edges.data, s->stages[k].attempt.event));
    WF_TRY(wf_gate_finish(s->planner, event));
    wf_queue_admit(queue, *event);
    return WEFT_OK;
}

static weft_status analyse(streamer *s)
{
    wf_arena *const arena = &s->arena;
    WF_TRY(wf_hazards_find(&s->hazards, arena, &s->steps, NULL));
    const uint32_t residents = s->hazards.resident_count;
    WF_TRY(wf_check_allocated(s->stages = WF_TAKE(arena, stage, s->steps.count)));
    WF_TRY(
        wf_check_allocated(s->resident_of = WF_TAKE(arena, uint32_t, s->steps.ir->buffer_count)));
    WF_TRY(wf_check_allocated(s->hulls = WF_TAKE(arena, weft_box, residents)));
    WF_TRY(wf_check_allocated(s->uses = WF_TAKE(arena, wf_use, residents + WF_MAX_PARAMETERS)));
    for (uint32_t k = 0; k < residents; k++)
        s->resident_of[s->hazards.residents[k].buffer->id] = k;
    for (uint32_t k = 0; k < s->steps.count; k++) {
        stage *const m = &s->stages[k];
        m->submission = *wf_step_submission(wf_step_at(&s->steps, k));
        WF_TRY(wf_launch_check(s->planner, &m->submission, &m->launch));
    }
    return WEFT_OK;
}

bool wf_needs_streaming(const wf_replay_call *call, const wf_step_range *steps)
{
    wf_planner *const planner = call->queue->planner;
    if (!call->plan->gpu || !planner->options.split)
        return false;
    wf_graph_lock(&planner->graph);
    const int64_t limit = wf_memory_limit(&planner->memory, call->plan->key.device);
    wf_graph_unlock(&planner->graph);
    return wf_step_range_bytes(steps, NULL) > limit - limit / BANDS_HELD;
}

weft_status wf_stream_time_tiling(const wf_replay_call *call, const wf_step_range *steps,
                                  uint32_t *taken, wf_ref *event)
{
    streamer s = {.call = call, .planner = call->queue->planner, .steps = *steps};
    wf_step_group groups[WF_MAX_ITEM_STEPS];
    const uint32_t most = (uint32_t)wf_min(steps->count, WF_MAX_ITEM_STEPS);
    for (uint32_t k = 0; k < most; k++)
        groups[k] = (wf_step_group){{steps->ir, steps->first + k, 1}, NULL};
    /* Without memory for a tiler, the steps are submitted one by one. */
    wf_tiler *const tiler = malloc(sizeof *tiler);
    wf_tile_obstacle obstacle = {WF_TILED, 0};
    if (tiler) {
        wf_tiler_start(tiler, NULL);
        obstacle = wf_add_stages(tiler, groups, most, NULL);
        s.skew = &tiler->skew;
    }
    s.steps.count = tiler ? tiler->skew.count : 0;
    *taken = 0;
    weft_status status = WEFT_OK;
    if (s.steps.count > 1 && wf_needs_streaming(call, &s.steps) && analyse(&s) == WEFT_OK) {
        wf_graph_lock(&s.planner->graph);
        wf_graph_throttle(&s.planner->graph);
        *taken = prepare(&s) ? s.steps.count : 0;
        status = *taken ? add_nodes(&s, event) : WEFT_OK;
        if (s.planner->graph.trace && s.a_chunk)
            wf_trace_streamed_tiling(s.planner->graph.trace, s.a_chunk, steps, *taken, obstacle);
        for (uint32_t k = 0; k < s.started; k++)
            wf_plan_end(&s.stages[k].plan, status);
        wf_graph_unlock(&s.planner->graph);
    }
    wf_arena_free(&s.arena);
    free(tiler);
    return status;
}
