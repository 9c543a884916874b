#include "plan/schedule/estimate.h"

#include <math.h>

#include "memory/fragment.h"

/* The factor by which a shared launch is slower because its shares do not end together. */
#define SHARING_LOSS 1.15

static double task_transfer_time(const wf_query *query, uint8_t device)
{
    double time = 0;
    for (size_t k = 0; k < query->attempt->submission->count; k++)
        if (query->attempt->submission->accesses[k].mode & WEFT_READ &&
            !wf_box_empty(query->planner->current.slices[k].box))
            time += wf_memory_transfer_time(&query->planner->memory,
                                            query->planner->current.slices[k].buffer,
                                            query->planner->current.slices[k].box, device);
    return time;
}

/* The time to copy results back. It counts only wrapped memory that is nowhere but on the host so
 * far, since a wait will bring that back. */
static double return_time(const wf_query *query, uint8_t device)
{
    double bytes = 0;
    for (size_t k = 0; k < query->attempt->submission->count && device != WF_HOST; k++) {
        const wf_buffer *const buffer = query->planner->current.slices[k].buffer;
        if (query->attempt->submission->accesses[k].mode & WEFT_WRITE &&
            buffer->origin == WF_WRAPPED && !buffer->allocations)
            bytes += (double)wf_buffer_bytes(buffer, query->launch
                                                         ? &query->launch->footprints[k].box
                                                         : query->planner->current.slices[k].box);
    }
    return bytes > 0
               ? bytes * wf_gpu_link_cost(wf_devices_gpu(&query->planner->devices, device), true)
               : 0;
}

double wf_move_time(const wf_query *query, uint8_t device)
{
    const double time =
        return_time(query, device) +
        (query->launch ? wf_launch_total_transfer_time(query->planner, query->launch, device)
                       : task_transfer_time(query, device));
    return time > 0 ? time + wf_round_trip_cost(&query->planner->devices.list[device]) : 0;
}

double wf_time_ready(const wf_query *query)
{
    int64_t ready = query->now;
    for (size_t k = 0; k < query->attempt->submission->count; k++) {
        if (wf_box_empty(query->planner->current.slices[k].box))
            continue;
        WF_FOR_FRAGMENTS (fragment, query->planner->current.slices[k].buffer,
                          query->planner->current.slices[k].box) {
            const wf_note *const note = wf_graph_note(&query->planner->graph, fragment->writer);
            ready = wf_max(ready, note ? note->expected_end : 0);
        }
    }
    return (double)(ready - query->now);
}

/* A simulated device that has no core of its own takes its time from the CPU, so it shares the
 * CPU's load. */
static wf_load *load_of(const wf_queue *queue, int32_t k)
{
    return &queue->planner->scheduler
                .loads[queue->choices.crowded >> k & 1 ? WF_HOST : queue->choices.of[k]];
}

static double time_free(const wf_query *query, int32_t k)
{
    const wf_load *const load = load_of(query->queue, k);
    return wf_graph_finished(&query->planner->graph, load->last)
               ? 0
               : (double)wf_max(load->free_at - query->now, 0);
}

/* A share that does not fit on the device is streamed, and can be no faster than the link. */
static double run_time(const wf_query *query, int32_t k, double share)
{
    const wf_devices *const devices = &query->planner->devices;
    const uint8_t device = query->queue->choices.of[k];
    const double bytes = (double)query->work->bytes * share;
    double time = query->alone[k] * share;
    if (device != WF_HOST && bytes > (double)wf_memory_limit(&query->planner->memory, device))
        time = fmax(time, bytes * wf_gpu_link_cost(wf_devices_gpu(devices, device), false));
    return time + wf_start_cost(&devices->list[device]);
}

void wf_estimate_choice(const wf_query *query, wf_choice *choice, wf_assignment *given)
{
    choice->run = choice->move = choice->finish = 0;
    double rest = 1;
    for (int32_t k = 0; k < query->queue->choices.count; k++) {
        if (choice->share[k] <= 0)
            continue;
        const uint8_t device = query->queue->choices.of[k];
        const double from = 1 - rest;
        rest = rest - choice->share[k] < 1e-9 ? 0 : rest - choice->share[k];
        weft_box range = {0};
        if (query->launch) {
            range = choice->only < 0 ? wf_share_of(query->launch, query->dim, from, 1 - rest)
                                     : query->launch->op.range;
            if (wf_box_empty(&range))
                continue;
            wf_launch_narrow(query->launch, &range);
        }
        double run = run_time(query, k, choice->share[k]);
        if (choice->only < 0)
            run =
                run * SHARING_LOSS + 2 * wf_round_trip_cost(&query->planner->devices.list[device]);
        const double move = wf_move_time(query, device);
        const double start = fmax(time_free(query, k), query->ready + move);
        choice->run = fmax(choice->run, run);
        choice->move = fmax(choice->move, move);
        choice->finish = fmax(choice->finish, start + run);
        if (!given)
            continue;
        /* On the host a task occupies only one of the workers. */
        const bool takes_all =
            query->launch || load_of(query->queue, k) != &query->planner->scheduler.loads[WF_HOST];
        const double free_in =
            takes_all ? start + run
                      : time_free(query, k) + run / (double)query->planner->options.threads;
        given[query->attempt->assignment_count++] =
            (wf_assignment){.device = device,
                            .range = range,
                            .expected_end = query->now + (int64_t)fmin(start + run, 1e18),
                            .load = load_of(query->queue, k),
                            .free_at = query->now + (int64_t)fmin(free_in, 1e18)};
    }
}
