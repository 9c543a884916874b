/* Streaming: cuts a part that does not fit into chunks, whose data passes through the device. */
#include "plan/split/chunk_shape.h"

enum { MAX_CHUNKS = 1 << 18 };

/* How many streamed chunks a device holds at once. If chunks share much of their data, as those of
 * a matrix product do, fewer and larger chunks transfer less in all. */
enum { CHUNKS_HELD = 8, CHUNKS_HELD_WHEN_SHARING = 3 };

/* Halves the chunks until `held` of them fit into `room`, and returns the bytes of all chunks. If
 * they cannot be made small enough, part->chunk_bytes stays above `room`. */
static double cut_to_fit(wf_launch *launch, wf_part *part, int64_t room, int64_t held)
{
    wf_tiling *const tiling = &part->tiling;
    const int64_t fixed = wf_fixed_bytes(launch, tiling, wf_launch_bytes);
    const int64_t least = wf_fixed_bytes(launch, tiling, wf_chunk_bytes);
    const int64_t budget = least + (room - least) / held;
    while (2 * tiling->total <= MAX_CHUNKS &&
           wf_sample_bytes(launch, tiling, wf_chunk_bytes) > budget &&
           wf_halve_chunks(launch, tiling, fixed))
        continue;
    double all = wf_measure_chunks(launch, part);
    while (2 * tiling->total <= MAX_CHUNKS && part->chunk_bytes > room &&
           wf_halve_chunks(launch, tiling, fixed))
        all = wf_measure_chunks(launch, part);
    return all;
}

/* Runs the chunks in reverse order if the data of the last one is mostly on the device. So what the
 * previous launch left there is used before it is evicted. */
static void start_where_the_data_is(const wf_attempt *attempt, wf_launch *launch, wf_tiling *tiling)
{
    double transfer_time[2];
    for (int32_t end = 0; end < 2; end++) {
        const weft_box tile = wf_tile_at(tiling, end);
        wf_launch_narrow(launch, &tile);
        transfer_time[end] =
            wf_launch_total_transfer_time(attempt->queue->planner, launch, attempt->device) /
            (double)wf_box_volume(&tile);
    }
    tiling->reversed = transfer_time[1] < transfer_time[0] / 2;
}

weft_status wf_plan_streaming(wf_attempt *attempt, wf_launch *launch, wf_part *part)
{
    wf_memory *const memory = &attempt->queue->planner->memory;
    const double whole = (double)wf_launch_bytes(launch);
    const double transfer_time =
        wf_launch_total_transfer_time(attempt->queue->planner, launch, attempt->device);
    for (uint32_t k = 0; k < launch->count && !attempt->is_prepare_pass; k++)
        if (launch->footprints[k].mode & WEFT_WRITE)
            WF_TRY(wf_backing_ensure(launch->operands[k].buffer,
                                     wf_footprint_size(&launch->footprints[k], &(weft_box){0})));

    part->reason = WF_STREAMED;
    int64_t room = 0;
    WF_TRY(wf_memory_claim(memory, attempt->device,
                           wf_fixed_bytes(launch, &part->tiling, wf_chunk_bytes), &attempt->demand,
                           &room));
    const wf_tiling start = part->tiling;
    if (cut_to_fit(launch, part, room, CHUNKS_HELD) > 1.5 * whole) {
        part->tiling = start;
        cut_to_fit(launch, part, room, CHUNKS_HELD_WHEN_SHARING);
    } else {
        wf_cut_chunks(launch, &part->tiling,
                      wf_chunks_for_overlap(attempt, launch, part, transfer_time));
        wf_measure_chunks(launch, part);
    }
    WF_TRY(launch->status);
    WF_TRY(wf_memory_claim(memory, attempt->device, part->chunk_bytes, &attempt->demand, &room));
    start_where_the_data_is(attempt, launch, &part->tiling);
    return WEFT_OK;
}
