/* A launch as a list of nodes: its chunks, a merge for each reduction, and a join if need be.
 *
 * Every device's memory and code are found first, so that a lack of either is a refusal. */
#include "plan/chunks.h"

#include <string.h>

#include "memory/loss.h"

enum { TIMED_ONE_IN = 8, MOST_SPARED = 4 };

weft_status wf_plan_start(wf_plan *p, wf_attempt *attempt, wf_launch *launch)
{
    p->attempt = attempt;
    p->planner = attempt->lane->planner;
    p->launch = launch;
    p->gate = 0;
    p->nodes = (wf_refs){0};
    p->part_count = attempt->assignment_count;
    p->parts[0].assignment = attempt->assignments[0];
    for (int32_t k = 1; k < p->part_count; k++)
        p->parts[k].assignment = attempt->assignments[k];

    const weft_box blocks = {1, {{0, launch->block_count}}};
    for (uint32_t k = 0; k < launch->count && launch->block_count > 1; k++)
        if (wf_launch_reduces(launch, k))
            WF_TRY(wf_temporary_make(p->planner, launch->operands[k].buffer, &blocks,
                                     &launch->operands[k].partials));
    p->is_split = p->part_count > 1;
    return WEFT_OK;
}

static weft_status prepare(wf_plan *p)
{
    wf_attempt *const attempt = p->attempt;
    wf_launch *const launch = p->launch;
    for (wf_part *part = p->parts; part < p->parts + p->part_count; part++) {
        attempt->device = part->assignment.device;
        WF_TRY(wf_find_code(attempt, launch, &part->op, false));
        WF_TRY(wf_split(attempt, launch, part));
        if (part->has_seams)
            WF_TRY(wf_find_code(attempt, launch, &part->seamed_op, true));
        p->is_split |= part->reason != WF_UNCUT;
    }
    return WEFT_OK;
}

static weft_status add_kernel(wf_planner *planner, const wf_launch *launch,
                              const wf_kernel_op *like, wf_node_spec spec, wf_op **op)
{
    const weft_kernel_ *const kernel = launch->op.kernel;
    const size_t boxes_size =
        like->strided ? launch->facts->subscript_count * sizeof(struct weft_interval) : 0;
    spec.payload_alignment = (size_t)wf_max((int64_t)kernel->args_alignment, sizeof(int64_t));
    const size_t args_at =
        wf_align(sizeof(wf_kernel_op) + boxes_size + wf_policy_size(launch->op.policy),
                 spec.payload_alignment);
    spec.payload_size = args_at + kernel->args_size;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, op));

    wf_kernel_op *const chunk = (*op)->payload;
    *chunk = *like;
    chunk->range = launch->printed;
    chunk->boxes = boxes_size ? (struct weft_interval *)(void *)(chunk + 1) : NULL;
    chunk->policy = wf_policy_keep(launch->op.policy, (char *)(chunk + 1) + boxes_size);
    chunk->args = memcpy((char *)chunk + args_at, launch->op.args, kernel->args_size);
    wf_bind_arguments(launch, chunk);
    return WEFT_OK;
}

/* The chunk has been placed. */
static weft_status add_node(wf_plan *p, const wf_part *part, int64_t nth, const wf_note *note,
                            bool has_seams)
{
    const wf_launch *const launch = p->launch;
    const wf_use *const uses = p->planner->uses;
    WF_TRY(wf_refs_reserve(&p->nodes, 1));
    WF_TRY(wf_plan_gather(p->attempt->lane, uses, launch->use_count));
    if (launch->kind == WF_SUBMIT_PREFETCH)
        return WEFT_OK;
    WF_TRY(wf_refs_add(&p->planner->edges.data, p->gate));

    wf_node_spec spec = wf_plan_spec(p->attempt, launch->facts ? WF_OP_KERNEL : WF_OP_MOVE,
                                     !p->is_split && launch->block_count <= 1);
    spec.note = note;
    const wf_chunk_place place = {(uint32_t)nth,
                                  part->tiling.total > 1 ? (uint32_t)part->tiling.total : 0};
    const bool copies = launch->kind == WF_SUBMIT_COPY;
    spec.name = wf_label_of(p->attempt->submission);
    wf_op *op = NULL;
    if (launch->facts) {
        WF_TRY(add_kernel(p->planner, launch, has_seams ? &part->seamed_op : &part->op, spec, &op));
        ((wf_kernel_op *)op->payload)->chunk = place;
    } else {
        WF_TRY(wf_memory_add_move(&p->planner->memory, spec, &p->planner->edges,
                                  copies ? WF_COPY : WF_FILL, &uses[0], copies ? &uses[1] : NULL,
                                  p->attempt->submission->args, &op));
        ((wf_move_op *)op->payload)->chunk = place;
    }
    if (launch->block_count <= 1)
        wf_refs_put(&p->nodes, op->id);
    wf_plan_commit(p->attempt, uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_chunk(wf_plan *p, const wf_part *part, int64_t nth, const weft_box *tile,
                          wf_speed *speed)
{
    wf_attempt *const attempt = p->attempt;
    wf_launch *const launch = p->launch;
    const wf_note untimed = {.is_part = p->is_split,
                             .is_paced = part->tiling.total > 1 && attempt->device != WF_HOST,
                             .gate = p->gate,
                             .expected_end = part->assignment.expected_end};
    wf_note note = untimed;
    note.speed = speed;
    note.units = (double)wf_box_volume(tile);
    const bool has_note = p->is_split || speed || note.expected_end;
    const bool is_placed =
        !p->is_split && launch->block_count <= 1 && wf_box_equal(&launch->printed, tile);

    wf_launch_narrow(launch, tile);
    bool has_seams = false;
    weft_status status =
        part->has_seams ? wf_seams_open(attempt, launch, &untimed, &has_seams) : WEFT_OK;
    if (status == WEFT_OK && !is_placed)
        status = wf_place_chunk(attempt, launch);
    if (status == WEFT_OK)
        status = add_node(p, part, nth, has_note ? &note : NULL, has_seams);
    return part->has_seams ? wf_seams_close(attempt, launch, &untimed, status, &p->nodes) : status;
}

/* Chunks on the CPU run at once, so their times say little. */
static weft_status add_part(wf_plan *p, const wf_part *part)
{
    wf_attempt *const attempt = p->attempt;
    wf_speed *speed = part->assignment.speed;
    attempt->device = part->assignment.device;
    attempt->demand.frugal = attempt->demand.knows_full = true;
    if (part->tiling.total > 1)
        speed = attempt->device == WF_HOST
                    ? NULL
                    : &wf_history_open(&p->planner->history, &p->planner->devices,
                                       wf_attempt_size(attempt, p->launch), attempt->device)
                           ->speed;
    /* So that the next chunks' data can travel while these are at work. */
    attempt->demand.spared = part->reason != WF_STREAMED
                                 ? 0
                                 : (uint64_t)wf_min(p->planner->memory.heaps[attempt->device].held /
                                                        part->chunk_bytes / 2,
                                                    MOST_SPARED);
    if (p->planner->memory.row && part->reason != WF_UNCUT)
        wf_split_trace(attempt, part);
    for (int64_t nth = 0; nth < part->tiling.total; nth++) {
        const weft_box tile = wf_tile(&part->tiling, nth);
        WF_TRY(wf_plan_chunk(p, part, nth, &tile, nth % TIMED_ONE_IN == 0 ? speed : NULL));
    }
    return WEFT_OK;
}

static weft_status add_merge(wf_plan *p, uint32_t k, bool is_last)
{
    wf_launch *const launch = p->launch;
    const wf_operand *const operand = &launch->operands[k];
    void *const *const functions = p->parts[0].op.functions;
    WF_TRY(wf_place_merge(p->attempt, launch, k));
    const wf_use *const uses = p->planner->uses;
    wf_node_spec spec = wf_plan_spec(p->attempt, WF_OP_MERGE, is_last);
    const char *const label = wf_label_of(p->attempt->submission);
    const size_t label_size = label ? strlen(label) + 1 : 0;
    spec.payload_size = sizeof(wf_merge_op) + label_size;
    wf_op *op = NULL;
    WF_TRY(wf_refs_reserve(&p->nodes, 1));
    WF_TRY(wf_plan_gather(p->attempt->lane, uses, launch->use_count));
    WF_TRY(wf_graph_add(&p->planner->graph, &spec, &p->planner->edges, &op));
    *(wf_merge_op *)op->payload =
        (wf_merge_op){launch->op.kernel,
                      launch->facts->buffers[k],
                      functions ? functions[1 + k] : NULL,
                      wf_window_address(operand->buffer, uses[0].window, uses[0].box),
                      operand->partials ? uses[1].window->data : NULL,
                      launch->block_count,
                      label ? memcpy((wf_merge_op *)op->payload + 1, label, label_size) : NULL};
    wf_refs_put(&p->nodes, op->id);
    wf_plan_commit(p->attempt, uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_last_nodes(wf_plan *p)
{
    wf_launch *const launch = p->launch;
    p->attempt->device = p->parts[0].assignment.device;
    if (launch->kind == WF_SUBMIT_PREFETCH) {
        wf_launch_narrow(launch, &launch->op.range);
        WF_TRY(wf_place_whole(p->attempt, launch));
        WF_TRY(wf_plan_gather(p->attempt->lane, p->planner->uses, launch->use_count));
        return wf_plan_join(p->attempt, launch->use_count);
    }
    uint32_t merges = 0;
    for (uint32_t k = 0; k < launch->count && launch->block_count != 1; k++)
        merges += wf_launch_reduces(launch, k);
    const bool merge_is_last = merges == 1 && !p->nodes.count;
    for (uint32_t k = 0; k < launch->count && merges; k++)
        if (wf_launch_reduces(launch, k))
            WF_TRY(add_merge(p, k, merge_is_last));
    if (merge_is_last || (!p->is_split && !merges && p->nodes.count))
        return WEFT_OK;

    WF_TRY(wf_plan_gather(p->attempt->lane, NULL, 0));
    WF_TRY(wf_refs_add_all(&p->planner->edges.data, &p->nodes));
    return wf_plan_join(p->attempt, 0);
}

static weft_status add_nodes(wf_plan *p)
{
    if (WF_RARELY(p->planner->options.check) && p->launch->facts &&
        !wf_box_empty(&p->launch->op.range))
        WF_TRY(wf_plan_dry_runs(p->attempt, p->launch, &p->gate));
    else if (p->is_split)
        WF_TRY(wf_make_gate(p->planner, p->launch, &p->gate));
    for (int32_t k = 0; k < p->part_count && !wf_box_empty(&p->launch->op.range); k++)
        WF_TRY(add_part(p, &p->parts[k]));
    WF_TRY(wf_plan_last_nodes(p));
    for (const wf_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (part->reason == WF_FOR_OVERLAP || part->reason == WF_INHERITED)
            wf_flow_pass_on(p->launch, part, p->attempt->event);
    return WEFT_OK;
}

/* Only the host's memory running out gets here. Chunks that were planned cannot be taken back. */
static void give_up_outputs(const wf_plan *p, weft_status status)
{
    wf_graph *const graph = &p->planner->graph;
    wf_launch *const launch = p->launch;
    wf_say("only part of '%s' ran, and what it writes is spoiled: %s",
           wf_submission_name(p->attempt->submission), wf_message());
    const wf_cause *const cause = wf_cause_make(&graph->failures, status, graph->serial);
    wf_launch_narrow(launch, &launch->op.range);
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const print = &launch->prints[k];
        for (uint32_t nth = 0; print->mode & WEFT_WRITE && nth < wf_footprint_pieces(print);
             nth++) {
            weft_box piece;
            wf_footprint_piece(print, nth, &piece);
            wf_memory_lose(&p->planner->memory, launch->operands[k].buffer, &piece, cause);
        }
    }
}

void wf_plan_end(wf_plan *p, weft_status status)
{
    const wf_launch *const launch = p->launch;
    for (uint32_t k = 0; k < launch->count; k++)
        if (launch->operands[k].partials) /* after a failure to release, the close does it */
            (void)wf_memory_release(&p->planner->memory, launch->operands[k].partials);
    wf_refs_free(&p->nodes);
    if (status != WEFT_OK && p->attempt->event)
        give_up_outputs(p, status);
}

/* A kernel for the host, on data that is nowhere else, has no reason to be cut. */
static bool is_one_node(const wf_attempt *attempt, const wf_launch *launch)
{
    const wf_options *const options = &attempt->lane->planner->options;
    const wf_assignment *const only = attempt->assignments;
    if (!launch->facts || launch->op.reduces || attempt->assignment_count != 1 ||
        only->device != WF_HOST || only->speed || only->expected_end || attempt->is_rehearsal ||
        options->chunk || options->check || wf_box_empty(&launch->op.range) ||
        !wf_box_equal(&launch->printed, &launch->op.range))
        return false;
    for (uint32_t k = 0; k < launch->count; k++)
        if (launch->operands[k].buffer->windows || launch->operands[k].buffer->flow.last)
            return false;
    return true;
}

static weft_status add_one_node(wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->lane->planner;
    wf_op *op = NULL;
    attempt->device = WF_HOST;
    WF_TRY(wf_place_whole(attempt, launch));
    WF_TRY(wf_plan_gather(attempt->lane, planner->uses, launch->use_count));
    WF_TRY(
        add_kernel(planner, launch, &launch->op, wf_plan_spec(attempt, WF_OP_KERNEL, true), &op));
    wf_plan_commit(attempt, planner->uses, launch->use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch)
{
    if (is_one_node(attempt, launch))
        return add_one_node(attempt, launch);
    wf_plan p; /* `parts` is large, and filled only as far as needed */
    weft_status status = wf_plan_start(&p, attempt, launch);
    if (status == WEFT_OK)
        status = prepare(&p);
    if (status == WEFT_OK && !attempt->is_rehearsal)
        status = add_nodes(&p);
    wf_plan_end(&p, status);
    return status;
}
