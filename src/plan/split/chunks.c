/* Adds the nodes of a launch: its chunks, a merge for each reduction, and a last join if need be.
 *
 * The code and the memory of every device are found before the first chunk is added. So a lack of
 * either refuses the launch as a whole. */
#include "plan/split/chunks.h"

#include <string.h>

#include "device/host/code.h"
#include "memory/spoil.h"
#include "plan/diagnose/costs.h"

enum { TIMED_ONE_IN = 8, MAX_SPARED = 4 };

weft_status wf_plan_start(wf_launch_plan *plan, wf_attempt *attempt, wf_launch *launch)
{
    plan->attempt = attempt;
    plan->planner = attempt->queue->planner;
    plan->launch = launch;
    plan->gate = 0;
    plan->nodes = (wf_refs){0};
    plan->part_count = attempt->assignment_count;
    plan->parts[0].assignment = attempt->assignments[0];
    for (int32_t k = 1; k < plan->part_count; k++)
        plan->parts[k].assignment = attempt->assignments[k];

    const weft_box blocks = {1, {{0, launch->block_count}}};
    for (uint32_t k = 0; k < launch->count && launch->block_count > 1; k++)
        if (wf_launch_reduces(launch, k))
            WF_TRY(wf_temporary_make(plan->planner, launch->operands[k].buffer, &blocks,
                                     &launch->operands[k].partials));
    plan->is_split = plan->part_count > 1;
    return WEFT_OK;
}

static weft_status find_code_and_memory(wf_launch_plan *plan)
{
    wf_attempt *const attempt = plan->attempt;
    wf_launch *const launch = plan->launch;
    for (wf_part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
        attempt->device = part->assignment.device;
        WF_TRY(wf_find_code(attempt, launch, &part->op, false));
        WF_TRY(wf_split(attempt, launch, part));
        if (part->crosses_boundary)
            WF_TRY(wf_find_code(attempt, launch, &part->boundary_op, true));
        plan->is_split |= part->reason != WF_UNCUT;
    }
    return WEFT_OK;
}

static weft_status add_kernel(wf_planner *planner, const wf_launch *launch,
                              const wf_kernel_op *like, wf_node_spec spec, wf_op **op)
{
    const wf_kernel *const kernel = launch->op.kernel;
    const size_t boxes_size =
        like->strided ? launch->kernel->subscript_count * sizeof(struct weft_interval) : 0;
    spec.payload_alignment = (size_t)wf_max((int64_t)kernel->args_alignment, sizeof(int64_t));
    const size_t args_at =
        wf_align(sizeof(wf_kernel_op) + boxes_size + wf_policy_size(launch->op.policy),
                 spec.payload_alignment);
    spec.payload_size = args_at + kernel->args_size;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, op));

    wf_kernel_op *const chunk = (*op)->payload;
    *chunk = *like;
    chunk->range = launch->footprints_range;
    chunk->boxes = boxes_size ? (struct weft_interval *)(void *)(chunk + 1) : NULL;
    chunk->policy = wf_policy_keep(launch->op.policy, (char *)(chunk + 1) + boxes_size);
    chunk->args = memcpy((char *)chunk + args_at, launch->op.args, kernel->args_size);
    wf_bind_arguments(launch, chunk);
    return WEFT_OK;
}

/* Adds the node of a chunk whose uses have been placed. A prefetch needs only the copies. */
static weft_status add_node(wf_launch_plan *plan, const wf_part *part, int64_t nth,
                            const wf_note *note, bool crosses_boundary)
{
    const wf_launch *const launch = plan->launch;
    const wf_use *const uses = plan->planner->current.uses;
    WF_TRY(wf_refs_reserve(&plan->nodes, 1));
    WF_TRY(wf_plan_gather(plan->attempt->queue, uses, launch->use_count));
    if (launch->kind == WF_SUBMIT_PREFETCH)
        return WEFT_OK;
    WF_TRY(wf_refs_add(&plan->planner->current.edges.data, plan->gate));

    wf_node_spec spec = wf_plan_spec(plan->attempt, launch->kernel ? WF_OP_KERNEL : WF_OP_MOVE,
                                     !plan->is_split && launch->block_count <= 1);
    spec.note = note;
    const wf_chunk_place place = {(uint32_t)nth,
                                  part->tiling.total > 1 ? (uint32_t)part->tiling.total : 0};
    const bool copies = launch->kind == WF_SUBMIT_COPY;
    spec.name = wf_label_of(plan->attempt->submission);
    wf_op *op = NULL;
    if (launch->kernel) {
        WF_TRY(add_kernel(plan->planner, launch, crosses_boundary ? &part->boundary_op : &part->op,
                          spec, &op));
        ((wf_kernel_op *)op->payload)->chunk = place;
    } else {
        WF_TRY(wf_memory_add_move(&plan->planner->memory, spec, &plan->planner->current.edges,
                                  copies ? WF_COPY : WF_FILL, &uses[0], copies ? &uses[1] : NULL,
                                  plan->attempt->submission->args, &op));
        ((wf_move_op *)op->payload)->chunk = place;
        if (WF_UNLIKELY(launch->has_sections))
            wf_aim_move(op->payload, launch->count, launch->footprints,
                        (const wf_buffer *[]){uses[0].buffer, uses[copies].buffer},
                        (const wf_allocation *[]){uses[0].allocation, uses[copies].allocation});
    }
    if (launch->block_count <= 1)
        wf_refs_put(&plan->nodes, op->id);
    wf_offer_to_backlog(plan->planner, launch, op);
    if (WF_UNLIKELY(plan->planner->graph.trace))
        wf_trace_launch_cost(plan->attempt, launch, op);
    wf_plan_commit(plan->attempt, uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_chunk(wf_launch_plan *plan, const wf_part *part, int64_t nth,
                          const weft_box *tile, wf_speed *speed)
{
    wf_attempt *const attempt = plan->attempt;
    wf_launch *const launch = plan->launch;
    const wf_note untimed = {.is_part = plan->is_split,
                             .is_pipelined = part->tiling.total > 1 && attempt->device != WF_HOST,
                             .gate = plan->gate,
                             .expected_end = part->assignment.expected_end};
    wf_note note = untimed;
    note.speed = speed;
    note.units = (double)wf_box_volume(tile);
    const bool has_note = plan->is_split || speed || note.expected_end;
    const bool is_placed = !plan->is_split && launch->block_count <= 1 &&
                           wf_box_equal(&launch->footprints_range, tile);

    wf_launch_narrow(launch, tile);
    bool crosses_boundary = false;
    weft_status status = part->crosses_boundary
                             ? wf_boundaries_open(attempt, launch, &untimed, &crosses_boundary)
                             : WEFT_OK;
    if (status == WEFT_OK && !is_placed)
        status = wf_place_chunk(attempt, launch);
    if (status == WEFT_OK)
        status = add_node(plan, part, nth, has_note ? &note : NULL, crosses_boundary);
    return part->crosses_boundary
               ? wf_boundaries_close(attempt, launch, &untimed, status, &plan->nodes)
               : status;
}

/* Adds all chunks of a part. Chunks on the CPU run at the same time, so their times say little, and
 * they are not timed. */
static weft_status add_part(wf_launch_plan *plan, const wf_part *part)
{
    wf_attempt *const attempt = plan->attempt;
    wf_speed *speed = part->assignment.speed;
    attempt->device = part->assignment.device;
    attempt->demand.frugal = attempt->demand.knows_full = true;
    if (part->tiling.total > 1)
        speed = attempt->device == WF_HOST
                    ? NULL
                    : &wf_history_open(&plan->planner->scheduler.history, &plan->planner->devices,
                                       wf_attempt_size(attempt, plan->launch), attempt->device)
                           ->speed;
    /* Keep the latest chunks' allocations from eviction, so that the data of the next chunks can be
     * transferred while these run. */
    attempt->demand.spared =
        part->reason != WF_STREAMED
            ? 0
            : (uint64_t)wf_min(plan->planner->memory.heaps[attempt->device].held /
                                   part->chunk_bytes / 2,
                               MAX_SPARED);
    if (plan->planner->memory.row && part->reason != WF_UNCUT)
        wf_split_trace(attempt, part);
    for (int64_t nth = 0; nth < part->tiling.total; nth++) {
        const weft_box tile = wf_tile(&part->tiling, nth);
        WF_TRY(wf_plan_chunk(plan, part, nth, &tile, nth % TIMED_ONE_IN == 0 ? speed : NULL));
    }
    return WEFT_OK;
}

static weft_status add_merge(wf_launch_plan *plan, uint32_t k, bool is_last)
{
    wf_launch *const launch = plan->launch;
    const wf_operand *const operand = &launch->operands[k];
    void *const *const functions = plan->parts[0].op.functions;
    WF_TRY(wf_place_merge(plan->attempt, launch, k));
    const wf_use *const uses = plan->planner->current.uses;
    wf_node_spec spec = wf_plan_spec(plan->attempt, WF_OP_MERGE, is_last);
    const char *const label = wf_label_of(plan->attempt->submission);
    const size_t label_size = label ? strlen(label) + 1 : 0;
    spec.payload_size = sizeof(wf_merge_op) + label_size;
    wf_op *op = NULL;
    WF_TRY(wf_refs_reserve(&plan->nodes, 1));
    WF_TRY(wf_plan_gather(plan->attempt->queue, uses, launch->use_count));
    WF_TRY(wf_graph_add(&plan->planner->graph, &spec, &plan->planner->current.edges, &op));
    *(wf_merge_op *)op->payload =
        (wf_merge_op){launch->op.kernel,
                      launch->kernel->buffers[k],
                      functions ? functions[1 + k] : NULL,
                      wf_allocation_address(operand->buffer, uses[0].allocation, uses[0].box),
                      operand->partials ? uses[1].allocation->data : NULL,
                      launch->block_count,
                      label ? memcpy((wf_merge_op *)op->payload + 1, label, label_size) : NULL};
    wf_refs_put(&plan->nodes, op->id);
    wf_trace_step_cost(plan->attempt, op);
    wf_plan_commit(plan->attempt, uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_last_nodes(wf_launch_plan *plan)
{
    wf_launch *const launch = plan->launch;
    plan->attempt->device = plan->parts[0].assignment.device;
    if (launch->kind == WF_SUBMIT_PREFETCH) {
        wf_launch_narrow(launch, &launch->op.range);
        WF_TRY(wf_place_whole(plan->attempt, launch));
        WF_TRY(
            wf_plan_gather(plan->attempt->queue, plan->planner->current.uses, launch->use_count));
        return wf_plan_join(plan->attempt, launch->use_count);
    }
    uint32_t merges = 0;
    for (uint32_t k = 0; k < launch->count && launch->block_count != 1; k++)
        merges += wf_launch_reduces(launch, k);
    const bool merge_is_last = merges == 1 && !plan->nodes.count;
    for (uint32_t k = 0; k < launch->count && merges; k++)
        if (wf_launch_reduces(launch, k))
            WF_TRY(add_merge(plan, k, merge_is_last));
    if (merge_is_last || (!plan->is_split && !merges && plan->nodes.count))
        return WEFT_OK;

    WF_TRY(wf_plan_gather(plan->attempt->queue, NULL, 0));
    WF_TRY(wf_refs_add_all(&plan->planner->current.edges.data, &plan->nodes));
    return wf_plan_join(plan->attempt, 0);
}

static weft_status add_nodes(wf_launch_plan *plan)
{
    if (plan->is_split)
        WF_TRY(wf_make_gate(plan->planner, plan->launch, &plan->gate));
    for (int32_t k = 0; k < plan->part_count && !wf_box_empty(&plan->launch->op.range); k++)
        WF_TRY(add_part(plan, &plan->parts[k]));
    WF_TRY(wf_plan_last_nodes(plan));
    for (const wf_part *part = plan->parts; part < plan->parts + plan->part_count; part++)
        if (part->reason == WF_FOR_OVERLAP || part->reason == WF_INHERITED)
            wf_pipeline_pass_on(plan->planner, plan->launch, part, plan->attempt->event);
    return WEFT_OK;
}

/* Marks the outputs of a launch as spoiled when only some of its chunks were added, since those
 * cannot be taken back. This happens only if the host runs out of memory. */
static void spoil_outputs(const wf_launch_plan *plan, weft_status status)
{
    wf_graph *const graph = &plan->planner->graph;
    wf_launch *const launch = plan->launch;
    wf_set_message("only part of '%s' ran, and what it writes is spoiled: %s",
                   wf_submission_name(plan->attempt->submission), wf_message());
    const wf_cause *const cause = wf_cause_make(&graph->failures, status, graph->serial);
    wf_launch_narrow(launch, &launch->op.range);
    for (wf_launch_piece piece = {0}; wf_launch_next_piece(launch, WEFT_WRITE, &piece);)
        wf_memory_spoil(&plan->planner->memory, launch->operands[piece.operand].buffer, &piece.box,
                        cause);
}

void wf_plan_end(wf_launch_plan *plan, weft_status status)
{
    const wf_launch *const launch = plan->launch;
    for (uint32_t k = 0; k < launch->count; k++)
        /* If the release fails, the close of the context frees the buffer. */
        if (launch->operands[k].partials)
            (void)wf_memory_release(&plan->planner->memory, launch->operands[k].partials);
    wf_refs_free(&plan->nodes);
    if (status != WEFT_OK && plan->attempt->event)
        spoil_outputs(plan, status);
}

/* A kernel for the host, whose data is on no device, has no reason to be cut. It skips the steps
 * above. */
static bool is_one_node(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_planner *const planner = attempt->queue->planner;
    const wf_options *const options = &planner->options;
    const wf_assignment *const only = attempt->assignments;
    if (!launch->kernel || launch->op.reduces || attempt->assignment_count != 1 ||
        only->device != WF_HOST || only->speed || only->expected_end || attempt->is_prepare_pass ||
        options->chunk || wf_host_lacks_code(launch->kernel) || wf_box_empty(&launch->op.range) ||
        !wf_box_equal(&launch->footprints_range, &launch->op.range))
        return false;
    for (uint32_t k = 0; k < launch->count; k++)
        if (launch->operands[k].buffer->allocations ||
            wf_hints_of(&planner->hints, &planner->memory, launch->operands[k].buffer)
                ->pipeline.last)
            return false;
    return true;
}

static weft_status add_one_node(wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_op *op = NULL;
    attempt->device = WF_HOST;
    WF_TRY(wf_place_whole(attempt, launch));
    WF_TRY(wf_plan_gather(attempt->queue, planner->current.uses, launch->use_count));
    WF_TRY(
        add_kernel(planner, launch, &launch->op, wf_plan_spec(attempt, WF_OP_KERNEL, true), &op));
    wf_offer_to_backlog(planner, launch, op);
    if (WF_UNLIKELY(planner->graph.trace))
        wf_trace_launch_cost(attempt, launch, op);
    wf_plan_commit(attempt, planner->current.uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch)
{
    if (is_one_node(attempt, launch))
        return add_one_node(attempt, launch);
    wf_launch_plan plan; /* `parts` is large, so only the entries in use are set. */
    weft_status status = wf_plan_start(&plan, attempt, launch);
    if (status == WEFT_OK)
        status = find_code_and_memory(&plan);
    if (status == WEFT_OK && !attempt->is_prepare_pass)
        status = add_nodes(&plan);
    wf_plan_end(&plan, status);
    return status;
}
