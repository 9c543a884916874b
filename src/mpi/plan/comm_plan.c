/* Makes communication plans, for calls that the ranks share and for calls that they do not. */
#include "mpi/plan/comm_plan.h"

#include <stdlib.h>

void wf_comm_plan_free(wf_comm_plan *plan)
{
    void *const lists[] = {plan->ranges.items, plan->footprints.items, plan->before.items,
                           plan->after.items,  plan->everything.items, plan->others.items,
                           plan->stale.items};
    for (size_t k = 0; k < WF_COUNT(lists); k++)
        free(lists[k]);
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++)
        free(plan->near[d].items);
}

static weft_status add_transfer(wf_peer_transfers *transfers, wf_peer_transfer transfer)
{
    WF_TRY(wf_list_make_room(transfers));
    transfers->items[transfers->count++] = transfer;
    return WEFT_OK;
}

/* Adds the transfers for a box that one of two ranks owns and the other touches.
 * `touched.is_sent` is true if this rank is the owner. */
static weft_status add_transfers(wf_comm_plan *plan, const weft_operand_ *operand,
                                 wf_peer_transfer touched)
{
    if (operand->mode & WEFT_READ) {
        WF_TRY(wf_directory_refresh(&wf_distribution_of(operand)->directory, touched.peer,
                                    touched.is_sent, &touched.box, &plan->stale));
        for (size_t k = 0; k < plan->stale.count; k++)
            WF_TRY(add_transfer(&plan->before,
                                (wf_peer_transfer){touched.operand, touched.peer, touched.is_sent,
                                                   plan->stale.items[k]}));
    }
    touched.is_sent = !touched.is_sent;
    return plan->is_shared && operand->mode & WEFT_WRITE ? add_transfer(&plan->after, touched)
                                                         : WEFT_OK;
}

static uint32_t pieces_to_exchange(const weft_operand_ *operand, const weft_box *footprint)
{
    return operand->distributed && !wf_operand_reduces(operand)
               ? wf_wrap_count(footprint, &operand->slice)
               : 0;
}

/* Adds the transfers for the parts of this rank's blocks that a peer with these footprints
 * touches. */
static weft_status serve(wf_comm_plan *plan, const weft_call_ *call, int32_t peer,
                         const weft_box *footprints)
{
    for (uint32_t k = 0; k < call->count; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        for (uint32_t nth = 0; nth < pieces_to_exchange(operand, &footprints[k]); nth++) {
            weft_box box = wf_piece_of(&footprints[k], &operand->slice, nth);
            wf_box_intersect(&box, &wf_distribution_of(operand)->block);
            if (!wf_box_empty(&box))
                WF_TRY(add_transfers(plan, operand, (wf_peer_transfer){k, peer, true, box}));
        }
    }
    return WEFT_OK;
}

static weft_status fetch_piece(wf_comm_plan *plan, const weft_call_ *call, uint32_t k,
                               const weft_box *piece)
{
    const wf_grid *const grid = &wf_distribution_of(&call->operands[k])->grid;
    const weft_box owners = wf_grid_owners(grid, piece);
    int64_t place[WEFT_MAX_RANK];
    wf_point_first(place, &owners);
    do {
        wf_peer_transfer touched = {k, wf_grid_rank_at(grid, place), false,
                                    wf_grid_block_at(grid, place)};
        wf_box_intersect(&touched.box, piece);
        if (touched.peer != plan->rank)
            WF_TRY(add_transfers(plan, &call->operands[k], touched));
    } while (wf_point_next(place, &owners));
    return WEFT_OK;
}

/* Adds the transfers for the parts of other ranks' blocks that this rank touches. */
static weft_status fetch(wf_comm_plan *plan, const weft_call_ *call)
{
    for (uint32_t k = 0; k < call->count; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        const weft_box *const footprint = &plan->footprints.items[k];
        for (uint32_t nth = 0; nth < pieces_to_exchange(operand, footprint); nth++) {
            const weft_box piece = wf_piece_of(footprint, &operand->slice, nth);
            WF_TRY(fetch_piece(plan, call, k, &piece));
        }
    }
    return WEFT_OK;
}

static weft_status serve_neighbours(wf_comm_plan *plan, weft_call_ *call)
{
    const wf_grid *const grid = plan->sharing.grid;
    WF_TRY(wf_find_neighbours(plan, call));
    weft_box choices = {.rank = grid->dims};
    for (int32_t d = 0; d < grid->dims; d++)
        choices.dim[d].hi = (int64_t)plan->near[d].count;
    int64_t at[WEFT_MAX_RANK] = {0};
    for (bool more = !wf_box_empty(&choices); more; more = wf_point_next(at, &choices)) {
        int64_t place[WEFT_MAX_RANK] = {0};
        for (int32_t d = 0; d < grid->dims; d++)
            place[d] = plan->near[d].items[at[d]];
        const int32_t peer = wf_grid_rank_at(grid, place);
        const weft_box share = wf_sharing_at(&plan->sharing, place);
        if (peer == plan->rank || wf_box_empty(&share))
            continue;
        WF_TRY(wf_services()->footprints(call, &share, plan->others.items));
        WF_TRY(serve(plan, call, peer, plan->others.items));
    }
    return WEFT_OK;
}

/* Returns a bit for each operand whose edge should run apart from the interior, because the edge
 * waits for a message or wraps round. */
static uint32_t operands_with_edges(const wf_comm_plan *plan, const weft_call_ *call)
{
    uint32_t found = 0;
    for (size_t k = 0; k < plan->before.count; k++)
        found |= (uint32_t)!plan->before.items[k].is_sent << plan->before.items[k].operand;
    for (uint32_t k = 0; k < call->count; k++)
        found |= (uint32_t)(pieces_to_exchange(&call->operands[k], &plan->footprints.items[k]) > 1)
                 << k;
    return found;
}

static weft_status cut_share(wf_comm_plan *plan, const weft_call_ *call, const weft_box *share)
{
    weft_box interior = *share;
    for (uint32_t rest = operands_with_edges(plan, call); rest; rest &= rest - 1)
        wf_sharing_keep_inside(&plan->sharing, (uint32_t)__builtin_ctz(rest), &interior);
    if (wf_box_empty(&interior))
        return wf_boxes_add(&plan->ranges, share);
    WF_TRY(wf_boxes_add(&plan->ranges, &interior));
    plan->stale.count = 0;
    WF_TRY(wf_boxes_add(&plan->stale, share));
    WF_TRY(wf_boxes_subtract(&plan->stale, &interior));
    for (size_t k = 0; k < plan->stale.count; k++)
        WF_TRY(wf_boxes_add(&plan->ranges, &plan->stale.items[k]));
    return WEFT_OK;
}

static weft_status plan_share(wf_comm_plan *plan, weft_call_ *call)
{
    int64_t place[WEFT_MAX_RANK] = {0};
    wf_grid_place_of(plan->sharing.grid, plan->rank, place);
    const weft_box share = wf_sharing_at(&plan->sharing, place);
    plan->runs = !wf_box_empty(&share);
    WF_TRY(serve_neighbours(plan, call));
    if (!plan->runs)
        return WEFT_OK;
    WF_TRY(wf_services()->footprints(call, &share, plan->footprints.items));
    WF_TRY(fetch(plan, call));
    return cut_share(plan, call, &share);
}

/* A call must run on every rank if it writes an ordinary buffer, or if it writes nothing. */
static bool is_for_every_rank(const wf_comm_plan *plan, const weft_call_ *call)
{
    bool writes = false;
    for (size_t k = 0; k < call->count; k++) {
        if (!(call->operands[k].mode & WEFT_WRITE) || wf_box_empty(&plan->everything.items[k]))
            continue;
        if (!call->operands[k].distributed)
            return true;
        writes = true;
    }
    return !writes;
}

static weft_status visit_runner(wf_comm_plan *plan, const weft_call_ *call, int32_t rank)
{
    plan->runs |= rank == plan->rank;
    return rank == plan->rank ? WEFT_OK : serve(plan, call, rank, plan->everything.items);
}

static bool owns_earlier_output(const wf_comm_plan *plan, const weft_call_ *call, uint32_t operand,
                                uint32_t piece, int32_t rank)
{
    for (uint32_t k = 0; k <= operand; k++) {
        const weft_operand_ *const output = &call->operands[k];
        const weft_box *const footprint = &plan->everything.items[k];
        const uint32_t count = k < operand ? wf_wrap_count(footprint, &output->slice) : piece;
        for (uint32_t nth = 0; nth < count && output->mode & WEFT_WRITE; nth++) {
            const weft_box box = wf_piece_of(footprint, &output->slice, nth);
            const weft_box block = wf_grid_block_of(&wf_distribution_of(output)->grid, rank);
            if (wf_box_overlaps(&box, &block))
                return true;
        }
    }
    return false;
}

static weft_status visit_owners(wf_comm_plan *plan, const weft_call_ *call, uint32_t k,
                                uint32_t nth)
{
    const weft_operand_ *const output = &call->operands[k];
    const wf_grid *const grid = &wf_distribution_of(output)->grid;
    const weft_box piece = wf_piece_of(&plan->everything.items[k], &output->slice, nth);
    const weft_box owners = wf_grid_owners(grid, &piece);
    int64_t place[WEFT_MAX_RANK];
    wf_point_first(place, &owners);
    do {
        const int32_t rank = wf_grid_rank_at(grid, place);
        if (!owns_earlier_output(plan, call, k, nth, rank))
            WF_TRY(visit_runner(plan, call, rank));
    } while (wf_point_next(place, &owners));
    return WEFT_OK;
}

/* Plans a call that the ranks cannot share. Each rank that owns some of the results runs the
 * whole call. */
static weft_status plan_whole(wf_comm_plan *plan, const weft_call_ *call)
{
    const bool is_for_all = is_for_every_rank(plan, call);
    for (int32_t rank = 0; rank < plan->ranks && is_for_all; rank++)
        WF_TRY(visit_runner(plan, call, rank));
    for (uint32_t k = 0; k < call->count; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        const weft_box *const footprint = &plan->everything.items[k];
        plan->footprints.items[k] = *footprint;
        for (uint32_t nth = 0; !is_for_all && operand->mode & WEFT_WRITE &&
                               nth < wf_wrap_count(footprint, &operand->slice);
             nth++)
            WF_TRY(visit_owners(plan, call, k, nth));
    }
    if (plan->runs && call->kernel)
        WF_TRY(wf_boxes_add(&plan->ranges, call->range));
    return plan->runs ? fetch(plan, call) : WEFT_OK;
}

/* Updates the directories for what the call writes. A rank that sends results to their owner
 * keeps a current copy. */
static weft_status note_writes(wf_comm_plan *plan, const weft_call_ *call)
{
    for (size_t k = 0; k < call->count; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        const weft_box *const footprint = &plan->everything.items[k];
        if (!operand->distributed || !(operand->mode & WEFT_WRITE))
            continue;
        for (uint32_t nth = 0; nth < wf_wrap_count(footprint, &operand->slice); nth++) {
            const weft_box piece = wf_piece_of(footprint, &operand->slice, nth);
            WF_TRY(wf_directory_invalidate(&wf_distribution_of(operand)->directory, &piece));
        }
    }
    for (size_t k = 0; k < plan->after.count; k++) {
        const wf_peer_transfer *const transfer = &plan->after.items[k];
        WF_TRY(
            wf_directory_refresh(&wf_distribution_of(&call->operands[transfer->operand])->directory,
                                 transfer->peer, !transfer->is_sent, &transfer->box, NULL));
    }
    return WEFT_OK;
}

weft_status wf_comm_plan_make(wf_comm_plan *plan, weft_call_ *call)
{
    plan->ranges.count = plan->before.count = plan->after.count = 0;
    plan->everything.count = plan->footprints.count = plan->others.count = 0;
    for (size_t k = 0; k < call->count; k++) {
        const weft_box all = wf_box_shape(&call->operands[k].slice);
        WF_TRY(wf_boxes_add(&plan->everything, &all));
        WF_TRY(wf_boxes_add(&plan->footprints, &all));
        WF_TRY(wf_boxes_add(&plan->others, &all));
    }
    if (call->kernel)
        WF_TRY(wf_services()->footprints(call, call->range, plan->everything.items));
    plan->runs = false;
    plan->is_shared = call->kernel && wf_sharing_find(&plan->sharing, call, plan->everything.items);
    WF_TRY(plan->is_shared ? plan_share(plan, call) : plan_whole(plan, call));
    return note_writes(plan, call);
}
