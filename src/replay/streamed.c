/* A chain of kernels whose data does not fit on the device, depth first: each band of rows goes
 * through all of them while it is there. The chunks are ordinary ones, in another order. */
#include "memory/discard.h"
#include "plan/chunks.h"
#include "replay/run.h"

enum { BANDS_HELD = 8, FEWEST_BANDS_HELD = 2, MOST_SPARED = 4, MOST_CHUNKS = 1 << 18 };

typedef struct {
    wf_submission submission;
    wf_attempt attempt;
    wf_launch launch;
    wf_plan plan;
    wf_assignment assignment;
} member;

typedef struct {
    const wf_occasion *occasion;
    wf_planner *planner;
    wf_arena arena;
    wf_stretch steps;
    wf_chain chain;
    wf_hazards hazards;
    member *members;
    uint32_t started;     /* members whose plans need their end */
    uint32_t *holding_of; /* by prop */
    weft_box *hulls;      /* of a band, by holding */
    wf_use *uses;
    wf_demand demand;
    int64_t height, bands, band_bytes;
} stream;

/* Where the member has got to before a band. A reduction goes by whole blocks. */
static int64_t row_before(const stream *s, uint32_t k, int64_t band)
{
    const wf_kernel_op *const op = &s->members[k].launch.op;
    const struct weft_interval rows = op->range.dim[0];
    const int64_t row =
        wf_clamp(s->chain.skew.hull.dim[0].lo + band * s->height - s->chain.links[k].lag[0],
                 rows.lo, rows.hi);
    return op->reduces && !op->cut.dim && row < rows.hi ? row - (row - rows.lo) % op->cut.step
                                                        : row;
}

static weft_box rows_of(const stream *s, uint32_t k, int64_t first_band, int64_t end_band)
{
    weft_box box = s->members[k].launch.op.range;
    box.dim[0] = (struct weft_interval){row_before(s, k, first_band), row_before(s, k, end_band)};
    return box;
}

static void find_hulls(const stream *s, int64_t first_band, int64_t end_band)
{
    for (uint32_t k = 0; k < s->hazards.holding_count; k++)
        s->hulls[k] = (weft_box){.rank = 1};
    for (uint32_t k = 0; k < s->steps.count; k++) {
        wf_launch *const launch = &s->members[k].launch;
        const weft_box rows = rows_of(s, k, first_band, end_band);
        wf_launch_narrow(launch, &rows);
        for (uint32_t n = 0; n < launch->count; n++) {
            const weft_box own = wf_footprint_hull(&launch->prints[n]);
            if (wf_box_empty(&own))
                continue;
            weft_box *const hull =
                &s->hulls[s->holding_of[wf_stretch_step(&s->steps, k)->arguments[n].prop->id]];
            if (wf_box_empty(hull))
                *hull = own;
            wf_box_enclose(hull, &own);
        }
    }
}

static wf_buffer *buffer_of(const stream *s, uint32_t holding)
{
    return wf_memory_find(&s->planner->memory, &s->hazards.holdings[holding].prop->handle);
}

/* One for each buffer, so that the band's chunks share their windows. Returns their bytes. */
static int64_t list_uses(const stream *s, int64_t band, size_t *count)
{
    const wf_launch *const last = &s->members[s->steps.count - 1].launch;
    find_hulls(s, band, band + 1);
    *count = 0;
    for (uint32_t k = 0; k < s->hazards.holding_count; k++)
        if (!wf_box_empty(&s->hulls[k]))
            s->uses[(*count)++] = (wf_use){.buffer = buffer_of(s, k), .box = &s->hulls[k]};
    for (uint32_t n = 0; n < last->count; n++)
        if (last->operands[n].partials)
            s->uses[(*count)++] = (wf_use){.buffer = last->operands[n].partials,
                                           .box = wf_buffer_shape(last->operands[n].partials)};
    int64_t bytes = 0;
    for (wf_use *use = s->uses; use < s->uses + *count; use++) {
        use->cover = use->box;
        use->order = wf_buffer_order(use->buffer, s->occasion->scheme->key.device);
        bytes += wf_window_bytes(use->buffer, use->box);
    }
    return bytes;
}

static void set_height(stream *s, int64_t height)
{
    s->height = height;
    s->bands =
        wf_divide_up(wf_box_extent(&s->chain.skew.hull, 0) + s->chain.skew.most.lag[0], height);
}

/* Bands lower than the lag would mostly carry rows along. Returns whether they fit. */
static bool cut_to_fit(stream *s, int64_t room)
{
    size_t count = 0;
    set_height(s, wf_box_extent(&s->chain.skew.hull, 0));
    while (s->height > wf_max(s->chain.skew.most.lag[0], 1) &&
           2 * s->bands * s->steps.count <= MOST_CHUNKS &&
           (s->bands < BANDS_HELD || list_uses(s, s->bands / 2, &count) > room / BANDS_HELD))
        set_height(s, wf_divide_up(s->height, 2));
    s->band_bytes = 1;
    for (int64_t band = 0; band < s->bands; band++)
        s->band_bytes = wf_max(s->band_bytes, list_uses(s, band, &count));
    for (uint32_t k = 0; k < s->steps.count; k++)
        if (s->members[k].launch.status != WEFT_OK)
            return false;
    return s->band_bytes <= room / FEWEST_BANDS_HELD;
}

static weft_status start_member(stream *s, member *m)
{
    const uint8_t device = s->occasion->scheme->key.device;
    m->attempt = (wf_attempt){
        .lane = s->occasion->lane, .submission = &m->submission, .assignments = &m->assignment};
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

/* The rehearsal has compiled the kernels, and claimed the device's memory if any of them needs it
 * all. Nothing is added unless this returns true. */
static bool prepare(stream *s)
{
    const uint8_t device = s->occasion->scheme->key.device;
    wf_memory *const memory = &s->planner->memory;
    int64_t room = 0;
    s->demand.can_stream = true;
    while (wf_memory_claim(memory, device, WF_HEAP_ALIGNMENT, &s->demand, &room) != WEFT_OK)
        if (wf_memory_acquire(memory, &s->demand) != WEFT_OK)
            return false;
    for (uint32_t k = 0; k < s->steps.count; k++)
        if (start_member(s, &s->members[k]) != WEFT_OK)
            return false;
    for (uint32_t k = 0; k < s->hazards.piece_count; k++) {
        const wf_piece *const piece = &s->hazards.pieces[k];
        if (piece->mode & WEFT_WRITE && !s->hazards.holdings[piece->holding].is_spent &&
            wf_backing_ensure(buffer_of(s, piece->holding),
                              &s->hazards.holdings[piece->holding].hull))
            return false;
    }
    return wf_check_sound(s->planner, device) == WEFT_OK && cut_to_fit(s, room);
}

/* A member is skipped whole if anything that it would read is spoiled. */
static weft_status add_gates(const stream *s)
{
    for (uint32_t k = 0; k < s->steps.count; k++) {
        wf_edges_clear(&s->planner->edges);
        WF_FOR_CUES (cue, &s->hazards, k) {
            const wf_piece *const piece = cue->is_piece ? &s->hazards.pieces[cue->index] : NULL;
            if (cue->carries_data && piece)
                WF_TRY(wf_gate_follow(s->planner, buffer_of(s, piece->holding), &piece->box));
            else if (cue->carries_data)
                WF_TRY(wf_refs_add(&s->planner->edges.data, s->members[cue->index].plan.gate));
        }
        WF_TRY(wf_gate_finish(s->planner, &s->members[k].plan.gate));
    }
    return WEFT_OK;
}

/* The rows of temporaries that no later band needs. */
static weft_status discard_behind(const stream *s, int64_t band)
{
    find_hulls(s, band + 1, s->bands);
    for (uint32_t k = 0; k < s->hazards.holding_count; k++) {
        weft_box spent = s->hazards.holdings[k].hull;
        if (!wf_box_empty(&s->hulls[k]))
            spent.dim[0].hi = s->hulls[k].dim[0].lo;
        spent.dim[0].lo = wf_max(spent.dim[0].lo, spent.dim[0].hi - 4 * s->height);
        if (s->hazards.holdings[k].is_spent)
            WF_TRY(wf_memory_discard(&s->planner->memory, buffer_of(s, k), &spent));
    }
    return WEFT_OK;
}

static weft_status add_band(stream *s, int64_t band)
{
    size_t count = 0;
    list_uses(s, band, &count);
    if (count)
        WF_TRY(wf_memory_place(&s->planner->memory, s->occasion->scheme->key.device, s->uses, count,
                               &s->demand));
    for (uint32_t k = 0; k < s->steps.count; k++) {
        member *const m = &s->members[k];
        const weft_box rows = rows_of(s, k, band, band + 1);
        m->attempt.demand = s->demand;
        m->plan.parts[0].tiling.total = s->bands;
        if (!wf_box_empty(&rows))
            WF_TRY(wf_plan_chunk(&m->plan, m->plan.parts, band, &rows, NULL));
    }
    return discard_behind(s, band);
}

static weft_status add_nodes(stream *s, wf_ref *event)
{
    wf_lane *const lane = s->occasion->lane;
    const int64_t held = s->planner->memory.heaps[s->occasion->scheme->key.device].held;
    weft_policy policy = *s->occasion->policy;
    policy.priority += s->members[0].submission.priority;
    WF_TRY(wf_lane_prepare(lane, &policy));
    WF_TRY(add_gates(s));
    s->demand.frugal = true;
    s->demand.spared =
        (uint64_t)wf_min(held / s->band_bytes / 2, MOST_SPARED) * (s->steps.count + 1);
    for (int64_t band = 0; band < s->bands; band++)
        WF_TRY(add_band(s, band));
    for (uint32_t k = 0; k < s->steps.count; k++)
        WF_TRY(wf_plan_last_nodes(&s->members[k].plan));

    wf_edges_clear(&s->planner->edges);
    for (uint32_t k = 0; k < s->steps.count; k++)
        WF_TRY(wf_refs_add(&s->planner->edges.data, s->members[k].attempt.event));
    WF_TRY(wf_gate_finish(s->planner, event));
    wf_lane_admit(lane, *event);
    return WEFT_OK;
}

static weft_status study(stream *s)
{
    wf_arena *const arena = &s->arena;
    WF_TRY(wf_hazards_find(&s->hazards, arena, &s->steps, NULL));
    const uint32_t holdings = s->hazards.holding_count;
    WF_TRY(wf_got(s->members = WF_TAKE(arena, member, s->steps.count)));
    WF_TRY(wf_got(s->holding_of = WF_TAKE(arena, uint32_t, s->steps.script->prop_count)));
    WF_TRY(wf_got(s->hulls = WF_TAKE(arena, weft_box, holdings)));
    WF_TRY(wf_got(s->uses = WF_TAKE(arena, wf_use, holdings + WF_MAX_PARAMETERS)));
    for (uint32_t k = 0; k < holdings; k++)
        s->holding_of[s->hazards.holdings[k].prop->id] = k;
    for (uint32_t k = 0; k < s->steps.count; k++) {
        member *const m = &s->members[k];
        m->submission = *wf_step_submission(wf_stretch_step(&s->steps, k));
        WF_TRY(wf_launch_check(s->planner, &m->submission, &m->launch));
    }
    return WEFT_OK;
}

bool wf_needs_streaming(const wf_occasion *occasion, const wf_stretch *steps)
{
    wf_planner *const planner = occasion->lane->planner;
    if (!occasion->scheme->gpu || !planner->options.split)
        return false;
    wf_graph_lock(&planner->graph);
    const int64_t limit = wf_memory_limit(&planner->memory, occasion->scheme->key.device);
    wf_graph_unlock(&planner->graph);
    return wf_stretch_bytes(steps, NULL) > limit - limit / BANDS_HELD;
}

weft_status wf_stream_chain(const wf_occasion *occasion, const wf_stretch *steps, uint32_t *taken,
                            wf_ref *event)
{
    stream s = {.occasion = occasion, .planner = occasion->lane->planner, .steps = *steps};
    wf_group groups[WF_MOST_ITEM_STEPS];
    const uint32_t most = (uint32_t)wf_min(steps->count, WF_MOST_ITEM_STEPS);
    for (uint32_t k = 0; k < most; k++)
        groups[k] = (wf_group){{steps->script, steps->first + k, 1}, NULL};
    wf_chain_find(&s.chain, groups, most, 0);
    s.steps.count = s.chain.step_count;
    *taken = 0;
    weft_status status = WEFT_OK;
    if (s.steps.count > 1 && wf_needs_streaming(occasion, &s.steps) && study(&s) == WEFT_OK) {
        wf_graph_lock(&s.planner->graph);
        wf_graph_throttle(&s.planner->graph);
        *taken = prepare(&s) ? s.steps.count : 0;
        status = *taken ? add_nodes(&s, event) : WEFT_OK;
        for (uint32_t k = 0; k < s.started; k++)
            wf_plan_end(&s.members[k].plan, status);
        wf_graph_unlock(&s.planner->graph);
    }
    wf_arena_free(&s.arena);
    return status;
}
