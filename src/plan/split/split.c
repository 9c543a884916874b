/* Decides whether and how a device's part of a launch is cut into chunks. */
#include <math.h>

#include "plan/split/chunk_shape.h"

enum { MIN_FOR_OVERLAP = 3, MAX_FOR_OVERLAP = 128 };

enum { LANES_PER_WORKER = 1024, LANES_PER_BLOCK = 1024 };

/* A chunk should keep the whole device busy. */
static int64_t most_chunks(const wf_planner *planner, const wf_launch *launch, const wf_part *part)
{
    const wf_gpu *const gpu = wf_devices_gpu(&planner->devices, part->assignment.device);
    const int64_t lanes =
        gpu ? wf_gpu_info(gpu)->concurrency : planner->options.threads * LANES_PER_WORKER;
    int64_t width = wf_box_volume(&part->assignment.range);
    if (launch->kernel && launch->op.kernel->is_team)
        width = wf_min(width, INT32_MAX) * WF_BLOCK_THREADS;
    if (launch->op.reduces)
        width =
            wf_min(width, wf_cut_count(launch->op.cut, &part->assignment.range) * LANES_PER_BLOCK);
    return launch->kernel ? wf_min(width / lanes, MAX_FOR_OVERLAP) : MAX_FOR_OVERLAP;
}

static double run_time(wf_attempt *attempt, wf_launch *launch, const wf_part *part)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_work_size *const work = wf_attempt_size(attempt, launch);
    return wf_history_expect(&planner->scheduler.history, &planner->devices, work, attempt->device,
                             &attempt->queue->choices) *
           (double)wf_box_volume(&part->assignment.range) / work->units;
}

/* With n chunks, filling and draining the pipeline takes 1/n of the time of its stages, and each
 * chunk adds a fixed cost. The square root below minimises the sum. The stages are the kernel, and
 * the download that is likely to follow. */
int64_t wf_chunks_for_overlap(wf_attempt *attempt, wf_launch *launch, const wf_part *part,
                              double transfer_time)
{
    const wf_planner *const planner = attempt->queue->planner;
    const double each = wf_round_trip_cost(&planner->devices.list[attempt->device]);
    if (2 * transfer_time < MIN_FOR_OVERLAP * MIN_FOR_OVERLAP * each)
        return 1;
    const double best =
        sqrt((transfer_time + fmin(transfer_time, run_time(attempt, launch, part))) / each);
    const int64_t count = (int64_t)fmin(best, (double)most_chunks(planner, launch, part));
    return count < MIN_FOR_OVERLAP ? 1 : count;
}

/* A quick test that spares small launches the estimates: could cutting pay, even if all of the
 * launch's data had to be transferred? */
static bool could_overlap(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_devices *const devices = &attempt->queue->planner->devices;
    const wf_gpu *const gpu = wf_devices_gpu(devices, attempt->device);
    const int64_t bytes = wf_launch_bytes(launch);
    return bytes > WF_SMALL_BYTES ||
           (gpu && (double)bytes * wf_gpu_link_cost(gpu, false) >
                       wf_round_trip_cost(&devices->list[attempt->device]));
}

static void cut_for_overlap(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    const wf_planner *const planner = attempt->queue->planner;
    wf_tiling *const tiling = &part->tiling;
    double transfer_time = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        const double time = wf_launch_transfer_time(planner, launch, k, attempt->device);
        part->arriving |= (uint32_t)(time > 0) << k;
        transfer_time += time;
    }
    int64_t wanted = wf_chunks_for_overlap(attempt, launch, part, transfer_time);
    const bool inherits = wf_pipeline_inherit(planner, launch, part);
    if (!inherits && wanted == 1)
        return;

    const int64_t most = most_chunks(planner, launch, part);
    if (!inherits || launch->op.reduces || tiling->total > 2 * most || tiling->total < wanted / 2) {
        wanted = wf_max(wanted, wf_min(tiling->total, most));
        wf_tiling_start(tiling, &part->assignment.range);
        const int64_t whole = wf_sample_bytes(launch, tiling, wf_launch_bytes);
        wf_cut_chunks(launch, tiling, wanted);
        if (wf_sample_bytes(launch, tiling, wf_launch_bytes) > whole - whole / 8)
            /* Each chunk would need nearly all the data. */
            wf_tiling_start(tiling, &part->assignment.range);
    }
    const double starts =
        (double)tiling->total * wf_start_cost(&planner->devices.list[attempt->device]);
    part->slack += transfer_time - fmax(run_time(attempt, launch, part), starts);
    if (tiling->total > 1)
        part->reason = inherits ? WF_INHERITED : WF_FOR_OVERLAP;
}

weft_status wf_split(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    const wf_planner *const planner = attempt->queue->planner;
    const weft_box *const range = &part->assignment.range;
    const bool may_cut = planner->options.split && !wf_box_empty(range) &&
                         attempt->queue->choices.executor != WF_ON_SERIAL;
    part->reason = WF_UNCUT;
    part->crosses_boundary = false;
    part->slack = 0;
    part->depth = 0;
    part->arriving = 0;
    wf_tiling_start(&part->tiling, range);
    wf_launch_narrow(launch, range);
    const bool joins = WF_UNLIKELY(planner->extension.self) && attempt->device != WF_HOST &&
                       wf_wraps_to_another_process(launch);
    if (may_cut && planner->options.chunk && !joins)
        wf_cut_by_option(launch, &part->tiling, planner->options.chunk);

    wf_demand *const demand = &attempt->demand;
    demand->can_stream = may_cut || launch->kind == WF_SUBMIT_PREFETCH;
    const weft_status status =
        joins ? wf_place_joined(attempt, launch) : wf_place_whole(attempt, launch);
    if (WF_UNLIKELY(status != WEFT_OK)) {
        if (!demand->can_stream || !wf_memory_is_short(&planner->memory, demand))
            return status;
        demand->wanted = 0;
        if (launch->kind != WF_SUBMIT_PREFETCH)
            return wf_plan_streaming(attempt, launch, part);
        launch->op.range.dim[0].hi = 0; /* Prefetch nothing, since its readers will be streamed. */
        return WEFT_OK;
    }
    part->crosses_boundary = joins;
    if (joins)
        part->reason = WF_JOINED;
    else if (part->tiling.total > 1)
        part->reason = WF_BY_OPTION;
    else if (may_cut && !planner->options.chunk && !wf_launch_stays_whole(launch) &&
             could_overlap(attempt, launch))
        cut_for_overlap(attempt, launch, part);
    /* Visit every chunk now, so that a subscript that is non-affine only inside the range is
     * refused before any chunk is added. */
    if (part->tiling.total > 1)
        wf_measure_chunks(launch, part);
    return launch->status;
}

void wf_split_trace(const wf_attempt *attempt, const wf_part *part)
{
    static const char *const reasons[] = {[WF_BY_OPTION] = "the option chunk",
                                          [WF_FOR_OVERLAP] = "its input must travel",
                                          [WF_INHERITED] = "its input arrives in chunks",
                                          [WF_STREAMED] = "it does not fit",
                                          [WF_JOINED] = "it wraps round to another rank"};
    const wf_planner *const planner = attempt->queue->planner;
    const weft_box first = wf_tile(&part->tiling, 0);
    const wf_box_text words = wf_box_describe(&first);
    const wf_trace_fact facts[] = {
        {"device", planner->devices.list[part->assignment.device].name, 0},
        {"why", reasons[part->reason], 0},
        {"chunks", NULL, part->tiling.total},
        {"first", words.text, 0}};
    wf_trace_decision(planner->memory.row, &(wf_decision){wf_submission_name(attempt->submission),
                                                          "split", facts, WF_COUNT(facts)});
}
