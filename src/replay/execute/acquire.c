/* Gets a segment ready to run: finds allocations for its buffers and a binding to them, or decides
 * that its steps are submitted live. */
#include "device/host/tiering.h"
#include "plan/launch.h"
#include "replay/execute/run.h"
#include "util/clock.h"

/* In nanoseconds. If the uploads take longer, overlapping them with a flush gains more than a
 * batch. */
#define LONG_TRANSFER 200000.0

/* The rate at which the task graph itself admits nodes when it is at its bound. */
#define WAIT_PER_EXIT (100 * WF_MICROSECOND)
enum { MANY_EXITS = 8 };

/* Whether the buffer may have a layout other than row-major. Tasks' bodies expect rows, and so do
 * sections, kernels that move a pointer, and the host code that the CPU and sim devices run. */
static bool allows_layout(const wf_replay_call *call, const wf_segment *segment,
                          const wf_ir_buffer *buffer)
{
    if (!wf_device_is_real_gpu(&call->queue->planner->devices.list[call->plan->key.device]))
        return false;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_ir_step *const step = wf_step_at(&segment->steps, k);
        const bool needs_rows = wf_step_submission(step)->task || step->has_sections;
        for (uint32_t n = 0; n < step->access_count && needs_rows; n++)
            if (step->accesses[n].buffer == buffer)
                return false;
        for (uint32_t n = 0; step->kernel && n < step->kernel->buffer_count; n++)
            if (step->arguments[n].buffer == buffer &&
                wf_needs_row_major(step->kernel, step->kernel->buffers[n]))
                return false;
    }
    return true;
}

/* Fills in the segment's uses of its resident buffers and its workspace. Returns false if a buffer
 * is released, has a pending spoil, or has a layout that the segment cannot use. */
static bool list_residents(const wf_replay_call *call, wf_segment *segment, size_t *count)
{
    const wf_planner *const planner = call->queue->planner;
    for (*count = 0; *count < segment->hazards.resident_count; ++*count) {
        const wf_resident *const resident = &segment->hazards.residents[*count];
        wf_buffer *const buffer = wf_memory_find(&planner->memory, &resident->buffer->handle);
        if (!buffer || buffer->spoil_cause)
            return false;
        const wf_order order = wf_buffer_order(buffer, call->plan->key.device);
        const bool is_known =
            segment->binding && segment->binding->allocations[*count].order == order;
        if (order && !is_known && !allows_layout(call, segment, resident->buffer))
            return false;
        segment->uses[*count] =
            (wf_use){buffer, WEFT_UPDATE, &resident->hull, &resident->hull, NULL, order};
    }
    if (segment->workspace)
        segment->uses[(*count)++] = (wf_use){segment->workspace,
                                             WEFT_WRITE,
                                             wf_buffer_shape(segment->workspace),
                                             wf_buffer_shape(segment->workspace),
                                             NULL,
                                             0};
    return true;
}

static bool is_better_as_a_pipeline(const wf_replay_call *call, const wf_segment *segment)
{
    const wf_planner *const planner = call->queue->planner;
    if (!call->plan->gpu || !segment->feeds_a_flush || segment->has_elided ||
        !planner->options.split)
        return false;
    double transfer_time = 0;
    for (uint32_t k = 0; k < segment->hazards.piece_count; k++) {
        const wf_piece *const piece = &segment->hazards.pieces[k];
        if (piece->mode & WEFT_READ)
            transfer_time +=
                wf_memory_transfer_time(&planner->memory, segment->uses[piece->resident].buffer,
                                        &piece->box, call->plan->key.device);
    }
    return transfer_time > LONG_TRANSFER;
}

/* Gives the segment a new binding. Drops the graph lock meanwhile. */
static weft_status rebind(const wf_replay_call *call, wf_segment *segment)
{
    wf_planner *const planner = call->queue->planner;
    wf_exec_plan *const plan = call->plan;
    wf_binding *binding = NULL;
    WF_TRY(wf_binding_start(segment, &binding));
    wf_graph_unlock(&planner->graph);
    const weft_status status = wf_binding_complete(binding, plan, planner);
    if (status == WEFT_OK) {
        binding->next = plan->bindings;
        segment->binding = plan->bindings = binding;
        wf_exec_plan_free_old_bindings(plan, planner);
    } else {
        wf_binding_free(binding, plan->gpu);
    }
    wf_graph_lock(&planner->graph);
    return status;
}

/* Returns whether the segment now has its allocations and a binding that fits them. Other threads
 * may evict allocations whenever the graph lock is dropped, so the number of tries is limited.
 *
 * No batch runs while a buffer is mapped or an external operation is pending. Such an operation may
 * itself wait for one of the steps, so it must delay only the steps that conflict with it. */
static bool acquire(const wf_replay_call *call, wf_segment *segment)
{
    enum { MAX_BINDINGS = 3 };
    wf_planner *const planner = call->queue->planner;
    const uint8_t device = call->plan->key.device;
    wf_demand demand = {.can_stream = planner->options.split};
    for (int32_t bindings = 0; bindings < MAX_BINDINGS;) {
        size_t count = 0;
        if (planner->mappings || planner->external_count ||
            wf_check_not_faulted(planner, device) != WEFT_OK ||
            !list_residents(call, segment, &count) || is_better_as_a_pipeline(call, segment))
            return false;
        if (count && wf_memory_place(&planner->memory, device, segment->uses, count, &demand)) {
            if (!demand.wanted || wf_memory_is_short(&planner->memory, &demand) ||
                wf_memory_acquire(&planner->memory, &demand) != WEFT_OK)
                return false;
        } else if (segment->binding && wf_binding_fits(segment->binding)) {
            return true;
        } else if (bindings++, rebind(call, segment) != WEFT_OK) {
            return false;
        }
    }
    return false;
}

/* The task graph's own throttle expects only a few new nodes at a time. If a run needs more nodes
 * than are free, this first waits, for a limited time, for the run before the latest. */
static void throttle(wf_graph *graph, const wf_segment *segment)
{
    const int64_t nodes = segment->exit_count + segment->first_work;
    if (segment->binding && nodes > MANY_EXITS && !wf_inside_task() &&
        graph->free_count - graph->free_taken <= nodes) {
        const wf_ref older = segment->binding->runs[1];
        wf_graph_unlock(graph);
        wf_graph_wait(graph, older, wf_now() + nodes * WAIT_PER_EXIT);
        wf_graph_lock(graph);
    }
    wf_graph_throttle(graph);
}

static void count_work(wf_planner *planner, wf_segment *segment)
{
    segment->may_speed_up = false;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_ir_step *const step = wf_step_at(&segment->steps, k);
        if (!step->kernel || !wf_host_may_speed_up(step->kernel))
            continue;
        segment->may_speed_up = true;
        wf_host_count_work(step->kernel, wf_box_volume(&step->recorded->range), &planner->options,
                           planner->devices.trace);
    }
}

bool wf_segment_run(const wf_replay_call *call, wf_segment *segment, wf_ref *event)
{
    wf_graph *const graph = &call->queue->planner->graph;
    wf_graph_lock(graph);
    if (event)
        throttle(graph, segment);
    const bool runs =
        acquire(call, segment) && (!event || wf_run_submit(call, segment, event) == WEFT_OK);
    wf_graph_unlock(graph);
    if (runs && event && segment->may_speed_up)
        count_work(call->queue->planner, segment);
    return runs;
}
