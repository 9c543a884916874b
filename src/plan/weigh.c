#include "plan/weigh.h"

#include <math.h>

#include "memory/fragment.h"

/* What shares lose by not ending together. */
#define SHARING_LOSS 1.15

static double task_travel_time(const wf_question *q, uint8_t device)
{
    double time = 0;
    for (size_t k = 0; k < q->attempt->submission->count; k++)
        if (q->attempt->submission->accesses[k].mode & WEFT_READ &&
            !wf_box_empty(q->planner->slices[k].box))
            time += wf_memory_travel_time(&q->planner->memory, q->planner->slices[k].buffer,
                                          q->planner->slices[k].box, device);
    return time;
}

/* What is written to wrapped memory that has never left the host will have to come back. */
static double return_time(const wf_question *q, uint8_t device)
{
    double bytes = 0;
    for (size_t k = 0; k < q->attempt->submission->count && device != WF_HOST; k++) {
        const wf_buffer *const buffer = q->planner->slices[k].buffer;
        if (q->attempt->submission->accesses[k].mode & WEFT_WRITE && buffer->origin == WF_WRAPPED &&
            !buffer->windows)
            bytes += (double)wf_buffer_bytes(buffer, q->launch ? &q->launch->prints[k].box
                                                               : q->planner->slices[k].box);
    }
    return bytes > 0 ? bytes * wf_gpu_link_cost(wf_devices_gpu(&q->planner->devices, device), true)
                     : 0;
}

double wf_move_time(const wf_question *q, uint8_t device)
{
    const double time = return_time(q, device) +
                        (q->launch ? wf_launch_total_travel_time(q->planner, q->launch, device)
                                   : task_travel_time(q, device));
    return time > 0 ? time + wf_round_trip_cost(&q->planner->devices.list[device]) : 0;
}

double wf_time_ready(const wf_question *q)
{
    int64_t ready = q->now;
    for (size_t k = 0; k < q->attempt->submission->count; k++) {
        if (wf_box_empty(q->planner->slices[k].box))
            continue;
        WF_FOR_FRAGMENTS (fragment, q->planner->slices[k].buffer, q->planner->slices[k].box) {
            const wf_note *const note = wf_graph_note(&q->planner->graph, fragment->writer);
            ready = wf_max(ready, note ? note->expected_end : 0);
        }
    }
    return (double)(ready - q->now);
}

/* A device with no core of its own takes its time from the CPU's. */
static wf_load *load_of(const wf_lane *lane, int32_t k)
{
    return &lane->planner->loads[lane->choices.crowded >> k & 1 ? WF_HOST : lane->choices.of[k]];
}

static double time_free(const wf_question *q, int32_t k)
{
    const wf_load *const load = load_of(q->lane, k);
    return wf_graph_finished(&q->planner->graph, load->last)
               ? 0
               : (double)wf_max(load->free_at - q->now, 0);
}

static double run_time(const wf_question *q, int32_t k, double share)
{
    const wf_devices *const devices = &q->planner->devices;
    const uint8_t device = q->lane->choices.of[k];
    const double bytes = (double)q->work->bytes * share;
    double time = q->alone[k] * share;
    if (device != WF_HOST && bytes > (double)wf_memory_limit(&q->planner->memory, device))
        time = fmax(time, bytes * wf_gpu_link_cost(wf_devices_gpu(devices, device), false));
    return time + wf_start_cost(&devices->list[device]);
}

void wf_weigh(const wf_question *q, wf_choice *choice, wf_assignment *given)
{
    choice->run = choice->move = choice->finish = 0;
    double rest = 1;
    for (int32_t k = 0; k < q->lane->choices.count; k++) {
        if (choice->share[k] <= 0)
            continue;
        const uint8_t device = q->lane->choices.of[k];
        const double from = 1 - rest;
        rest = rest - choice->share[k] < 1e-9 ? 0 : rest - choice->share[k];
        weft_box range = {0};
        if (q->launch) {
            range = choice->only < 0 ? wf_share_of(q->launch, q->dim, from, 1 - rest)
                                     : q->launch->op.range;
            if (wf_box_empty(&range))
                continue;
            wf_launch_narrow(q->launch, &range);
        }
        double run = run_time(q, k, choice->share[k]);
        if (choice->only < 0)
            run = run * SHARING_LOSS + 2 * wf_round_trip_cost(&q->planner->devices.list[device]);
        const double move = wf_move_time(q, device);
        const double start = fmax(time_free(q, k), q->ready + move);
        choice->run = fmax(choice->run, run);
        choice->move = fmax(choice->move, move);
        choice->finish = fmax(choice->finish, start + run);
        if (!given)
            continue;
        /* A task takes one worker of many. */
        const bool takes_all = q->launch || load_of(q->lane, k) != &q->planner->loads[WF_HOST];
        const double free_in =
            takes_all ? start + run : time_free(q, k) + run / (double)q->planner->options.threads;
        given[q->attempt->assignment_count++] =
            (wf_assignment){.device = device,
                            .range = range,
                            .expected_end = q->now + (int64_t)fmin(start + run, 1e18),
                            .load = load_of(q->lane, k),
                            .free_at = q->now + (int64_t)fmin(free_in, 1e18)};
    }
}
