/* Whether and how a device's part of a launch is cut into chunks. */
#include <inttypes.h>
#include <math.h>

#include "plan/launch.h"

enum { FEWEST_FOR_OVERLAP = 3, MOST_FOR_OVERLAP = 128, MOST_CHUNKS = 1 << 18 };

/* Long steps along a row are multiples of this, so that chunks start on cache lines. */
enum { ROW_GRAIN = 64 };

/* How many streamed chunks a device holds at once. Where chunks share much of their data, as those
 * of a matrix product do, larger ones move less in all. */
enum { CHUNKS_HELD = 8, CHUNKS_HELD_WHEN_SHARING = 3 };

enum { LANES_PER_WORKER = 1024, LANES_PER_BLOCK = 1024 };

/* ---- The shape of chunks */

/* What the present footprints take on a device, when streamed. */
static int64_t window_bytes(const wf_launch *launch)
{
    int64_t bytes = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_operand *const operand = &launch->operands[k];
        const int64_t copies = wf_footprint_pieces(&launch->prints[k]) > 1 ? 2 : 1;
        bytes += copies * wf_window_bytes(operand->buffer, &launch->prints[k].box);
        if (operand->partials)
            bytes += wf_window_bytes(operand->partials, wf_buffer_shape(operand->partials));
    }
    return bytes;
}

static int64_t sample_bytes(wf_launch *launch, const wf_tiling *tiling,
                            int64_t (*bytes_of)(const wf_launch *))
{
    int64_t most = 0;
    for (int32_t half = 0; half <= 2; half++) {
        const weft_box tile = wf_tile_at(tiling, half / 2.0);
        wf_launch_narrow(launch, &tile);
        most = wf_max(most, bytes_of(launch));
    }
    return most;
}

/* A chunk of a reduction must be consecutive blocks. */
static bool halve_along(const wf_launch *launch, wf_tiling *tiling, int32_t d)
{
    const wf_cut cut = launch->op.cut;
    if (launch->op.reduces)
        return d <= cut.dim && wf_tiling_halve(tiling, d, d == cut.dim ? cut.step : 1);
    const bool is_long_row = d == tiling->range.rank - 1 && tiling->dim[d].step / ROW_GRAIN >= 8;
    return wf_tiling_halve(tiling, d, is_long_row ? ROW_GRAIN : 1);
}

static wf_tiling finest(const wf_launch *launch, wf_tiling tiling)
{
    for (int32_t d = 0; d < tiling.range.rank; d++)
        while (halve_along(launch, &tiling, d))
            continue;
    return tiling;
}

/* Halves where it saves the most bytes above `fixed`, which every chunk has. An outer dimension
 * keeps rows whole, and so wins unless an inner one is clearly better. */
static bool halve(wf_launch *launch, wf_tiling *tiling, int64_t fixed)
{
    const wf_tiling before = *tiling;
    double least = HUGE_VAL;
    for (int32_t d = 0; d < before.range.rank; d++) {
        wf_tiling trial = before;
        if (!halve_along(launch, &trial, d))
            continue;
        const double bytes =
            (double)wf_max(sample_bytes(launch, &trial, wf_launch_bytes) - fixed, 0);
        if (bytes < 0.85 * least) {
            least = bytes;
            *tiling = trial;
        }
        if (launch->op.reduces)
            break;
    }
    return least < HUGE_VAL;
}

static int64_t fixed_bytes(wf_launch *launch, const wf_tiling *tiling,
                           int64_t (*bytes_of)(const wf_launch *))
{
    const wf_tiling units = finest(launch, *tiling);
    return sample_bytes(launch, &units, bytes_of);
}

static void cut_into(wf_launch *launch, wf_tiling *tiling, int64_t wanted)
{
    const int64_t fixed = fixed_bytes(launch, tiling, wf_launch_bytes);
    while (4 * tiling->total <= 3 * wanted && halve(launch, tiling, fixed))
        continue;
}

static void cut_by_option(const wf_launch *launch, wf_tiling *tiling, int64_t iterations)
{
    const int64_t wanted = wf_divide_up(wf_box_volume(&tiling->range), iterations);
    if (wanted == 1)
        return;
    wf_cut cut = launch->op.reduces ? launch->op.cut : wf_cut_into(&tiling->range, wanted);
    if (launch->op.reduces)
        cut.step *= wf_divide_up(wf_cut_count(cut, &tiling->range), wanted);
    for (int32_t d = 0; d <= cut.dim; d++)
        wf_tiling_cut(tiling, d, d < cut.dim ? 1 : cut.step, d < cut.dim ? 1 : cut.step);
}

/* Looks at every chunk. Returns the bytes of all. */
static double survey(wf_launch *launch, wf_part *part)
{
    double all = 0;
    part->chunk_bytes = 0;
    part->has_seams = false;
    for (int64_t nth = 0; nth < part->tiling.total; nth++) {
        const weft_box tile = wf_tile(&part->tiling, nth);
        wf_launch_narrow(launch, &tile);
        part->chunk_bytes = wf_max(part->chunk_bytes, window_bytes(launch));
        all += (double)wf_launch_bytes(launch);
        for (uint32_t k = 0; k < launch->count && part->reason == WF_STREAMED; k++)
            part->has_seams |= wf_footprint_pieces(&launch->prints[k]) > 1;
    }
    return all;
}

/* ---- Overlap */

/* A chunk should keep the whole device busy. */
static int64_t most_chunks(const wf_planner *planner, const wf_launch *launch, const wf_part *part)
{
    const wf_gpu *const gpu = wf_devices_gpu(&planner->devices, part->assignment.device);
    const int64_t lanes =
        gpu ? wf_gpu_info(gpu)->lanes : planner->options.threads * LANES_PER_WORKER;
    int64_t width = wf_box_volume(&part->assignment.range);
    if (launch->op.reduces)
        width =
            wf_min(width, wf_cut_count(launch->op.cut, &part->assignment.range) * LANES_PER_BLOCK);
    return launch->facts ? wf_min(width / lanes, MOST_FOR_OVERLAP) : MOST_FOR_OVERLAP;
}

static double run_time(wf_attempt *attempt, wf_launch *launch, const wf_part *part)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_work_size *const work = wf_attempt_size(attempt, launch);
    return wf_history_expect(&planner->history, &planner->devices, work, attempt->device,
                             &attempt->lane->choices) *
           (double)wf_box_volume(&part->assignment.range) / work->units;
}

/* With n chunks the pipeline takes 1/n of its stages to fill and drain, and each chunk has a fixed
 * cost. The stages are the kernel, and the download that is likely to follow. */
static int64_t chunks_for_overlap(wf_attempt *attempt, wf_launch *launch, const wf_part *part,
                                  double travel)
{
    const wf_planner *const planner = attempt->lane->planner;
    const double each = wf_round_trip_cost(&planner->devices.list[attempt->device]);
    if (2 * travel < FEWEST_FOR_OVERLAP * FEWEST_FOR_OVERLAP * each)
        return 1;
    const double best = sqrt((travel + fmin(travel, run_time(attempt, launch, part))) / each);
    const int64_t count = (int64_t)fmin(best, (double)most_chunks(planner, launch, part));
    return count < FEWEST_FOR_OVERLAP ? 1 : count;
}

/* Whether it might pay if all of the launch's data had to travel. This spares small ones the rest.
 */
static bool could_overlap(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_devices *const devices = &attempt->lane->planner->devices;
    const wf_gpu *const gpu = wf_devices_gpu(devices, attempt->device);
    const int64_t bytes = wf_launch_bytes(launch);
    return bytes > WF_SMALL_BYTES ||
           (gpu && (double)bytes * wf_gpu_link_cost(gpu, false) >
                       wf_round_trip_cost(&devices->list[attempt->device]));
}

static void cut_for_overlap(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    const wf_planner *const planner = attempt->lane->planner;
    wf_tiling *const tiling = &part->tiling;
    double travel = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        const double time = wf_launch_travel_time(planner, launch, k, attempt->device);
        part->travels |= (uint32_t)(time > 0) << k;
        travel += time;
    }
    int64_t wanted = chunks_for_overlap(attempt, launch, part, travel);
    const bool inherits = wf_flow_inherit(planner, launch, part);
    if (!inherits && wanted == 1)
        return;

    const int64_t most = most_chunks(planner, launch, part);
    if (!inherits || launch->op.reduces || tiling->total > 2 * most || tiling->total < wanted / 2) {
        wanted = wf_max(wanted, wf_min(tiling->total, most));
        wf_tiling_start(tiling, &part->assignment.range);
        const int64_t whole = sample_bytes(launch, tiling, wf_launch_bytes);
        cut_into(launch, tiling, wanted);
        if (sample_bytes(launch, tiling, wf_launch_bytes) > whole - whole / 8)
            wf_tiling_start(tiling, &part->assignment.range); /* every chunk would need it all */
    }
    const double starts =
        (double)tiling->total * wf_start_cost(&planner->devices.list[attempt->device]);
    part->slack += travel - fmax(run_time(attempt, launch, part), starts);
    if (tiling->total > 1)
        part->reason = inherits ? WF_INHERITED : WF_FOR_OVERLAP;
}

/* ---- Streaming */

/* Returns the bytes of all chunks; part->chunk_bytes may still be above `room`. */
static double cut_to_fit(wf_launch *launch, wf_part *part, int64_t room, int64_t held)
{
    wf_tiling *const tiling = &part->tiling;
    const int64_t fixed = fixed_bytes(launch, tiling, wf_launch_bytes);
    const int64_t least = fixed_bytes(launch, tiling, window_bytes);
    const int64_t budget = least + (room - least) / held;
    while (2 * tiling->total <= MOST_CHUNKS &&
           sample_bytes(launch, tiling, window_bytes) > budget && halve(launch, tiling, fixed))
        continue;
    double all = survey(launch, part);
    while (2 * tiling->total <= MOST_CHUNKS && part->chunk_bytes > room &&
           halve(launch, tiling, fixed))
        all = survey(launch, part);
    return all;
}

/* What the last launch left on the device is used before it is evicted. */
static void start_where_the_data_is(const wf_attempt *attempt, wf_launch *launch, wf_tiling *tiling)
{
    double travel[2];
    for (int32_t end = 0; end < 2; end++) {
        const weft_box tile = wf_tile_at(tiling, end);
        wf_launch_narrow(launch, &tile);
        travel[end] = wf_launch_total_travel_time(attempt->lane->planner, launch, attempt->device) /
                      (double)wf_box_volume(&tile);
    }
    tiling->reversed = travel[1] < travel[0] / 2;
}

static weft_status stream(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    wf_memory *const memory = &attempt->lane->planner->memory;
    const double whole = (double)wf_launch_bytes(launch);
    const double travel =
        wf_launch_total_travel_time(attempt->lane->planner, launch, attempt->device);
    for (uint32_t k = 0; k < launch->count && !attempt->is_rehearsal; k++)
        if (launch->prints[k].mode & WEFT_WRITE)
            WF_TRY(wf_host_window_ensure(launch->operands[k].buffer, &launch->prints[k].box));

    part->reason = WF_STREAMED;
    int64_t room = 0;
    WF_TRY(wf_memory_claim(memory, attempt->device,
                           fixed_bytes(launch, &part->tiling, window_bytes), &attempt->demand,
                           &room));
    const wf_tiling start = part->tiling;
    if (cut_to_fit(launch, part, room, CHUNKS_HELD) > 1.5 * whole) {
        part->tiling = start;
        cut_to_fit(launch, part, room, CHUNKS_HELD_WHEN_SHARING);
    } else {
        cut_into(launch, &part->tiling, chunks_for_overlap(attempt, launch, part, travel));
        survey(launch, part);
    }
    WF_TRY(launch->status);
    WF_TRY(wf_memory_claim(memory, attempt->device, part->chunk_bytes, &attempt->demand, &room));
    start_where_the_data_is(attempt, launch, &part->tiling);
    return WEFT_OK;
}

weft_status wf_split(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    const wf_planner *const planner = attempt->lane->planner;
    const weft_box *const range = &part->assignment.range;
    const bool may_cut = planner->options.split && !wf_box_empty(range);
    part->reason = WF_UNCUT;
    part->has_seams = false;
    part->slack = 0;
    part->depth = 0;
    part->travels = 0;
    wf_tiling_start(&part->tiling, range);
    wf_launch_narrow(launch, range);
    if (may_cut && planner->options.chunk)
        cut_by_option(launch, &part->tiling, planner->options.chunk);

    wf_demand *const demand = &attempt->demand;
    demand->can_stream = may_cut && launch->kind != WF_SUBMIT_PREFETCH;
    const weft_status status = wf_place_whole(attempt, launch);
    if (WF_RARELY(status != WEFT_OK)) {
        if (!demand->can_stream || !wf_memory_is_short(&planner->memory, demand))
            return status;
        demand->wanted = 0;
        return stream(attempt, launch, part);
    }
    if (part->tiling.total > 1)
        part->reason = WF_BY_OPTION;
    else if (may_cut && !planner->options.chunk && could_overlap(attempt, launch))
        cut_for_overlap(attempt, launch, part);
    if (part->tiling.total > 1)
        survey(launch, part); /* a subscript that is crooked inside the range is a refusal */
    return launch->status;
}

void wf_split_trace(const wf_attempt *attempt, const wf_part *part)
{
    static const char *const reasons[] = {[WF_BY_OPTION] = "the option chunk",
                                          [WF_FOR_OVERLAP] = "its input must travel",
                                          [WF_INHERITED] = "its input arrives in chunks",
                                          [WF_STREAMED] = "it does not fit"};
    const wf_planner *const planner = attempt->lane->planner;
    const weft_box first = wf_tile(&part->tiling, 0);
    const wf_box_words words = wf_box_describe(&first);
    const wf_trace_fact facts[] = {
        {"device", planner->devices.list[part->assignment.device].name, 0},
        {"why", reasons[part->reason], 0},
        {"chunks", NULL, part->tiling.total},
        {"first", words.text, 0}};
    wf_trace_decision(planner->memory.row, &(wf_decision){wf_submission_name(attempt->submission),
                                                          "split", facts, WF_COUNT(facts)});
}
