/* Adds the nodes of a kernel or task on distributed buffers, as its communication plan says. The
 * order is: sends, receives, the local pieces of work, transfers of results that other ranks
 * own, and reductions. */
#include <stdio.h>

#include "mpi/world.h"

static weft_status hold(const weft_operand_ *operand, const weft_box *footprint)
{
    wf_distribution *const distribution = wf_distribution_of(operand);
    bool has_changed = false;
    for (uint32_t nth = 0; nth < wf_wrap_count(footprint, &operand->slice); nth++) {
        const weft_box piece = wf_piece_of(footprint, &operand->slice, nth);
        has_changed |= wf_local_storage_extend(&distribution->storage, &distribution->grid, &piece);
    }
    return has_changed ? wf_services()->confine(operand->whole, &distribution->storage.near,
                                                distribution->storage.pitch)
                       : WEFT_OK;
}

static weft_status make_room(const wf_comm_plan *plan, const weft_call_ *call)
{
    for (size_t k = 0; k < call->count && plan->runs; k++)
        if (call->operands[k].distributed &&
            !(plan->is_shared && wf_operand_reduces(&call->operands[k])))
            WF_TRY(hold(&call->operands[k], &plan->footprints.items[k]));
    return WEFT_OK;
}

static weft_status add_transfers(wf_world *world, weft_call_ *call,
                                 const wf_peer_transfers *transfers)
{
    for (size_t k = 0; k < transfers->count; k++) {
        const wf_peer_transfer *const transfer = &transfers->items[k];
        const wf_payload payload =
            wf_payload_of(&call->operands[transfer->operand], transfer->box, transfer->is_sent);
        WF_TRY(wf_add_message(world, call, &payload, transfer->peer, WF_TRANSFERS));
    }
    return WEFT_OK;
}

/* Marks everything that a refused piece would have written as failed. This overwrites the plan's
 * footprints. */
static weft_status spoil_outputs(wf_world *world, weft_call_ *call, const weft_piece_ *piece,
                                 weft_status refusal)
{
    weft_box *const footprints = world->plan.footprints.items;
    char reason[WF_MAX_INLINE];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    /* The call must fail even if the piece writes nothing. */
    WF_TRY(wf_spoil(world, call, refusal, (weft_buffer){0}));
    if (call->kernel)
        WF_TRY(wf_services()->footprints(call, piece->range, footprints));
    for (size_t k = 0; k < call->count; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        for (uint32_t nth = 0;
             operand->mode & WEFT_WRITE && nth < wf_wrap_count(&footprints[k], &operand->slice);
             nth++) {
            const weft_box box = wf_piece_of(&footprints[k], &operand->slice, nth);
            const weft_buffer written = wf_operand_reduces(operand) ? piece->accesses[k].buffer
                                                                    : wf_slice_of(operand, &box);
            WF_TRY(wf_spoil(world, call, wf_mpi_fail(refusal, "%s", reason), written));
        }
    }
    return WEFT_OK;
}

static weft_status add_piece(wf_world *world, weft_call_ *call, const weft_piece_ *piece)
{
    const weft_status status = wf_services()->add_piece(call, piece);
    return status == WEFT_OK ? WEFT_OK : spoil_outputs(world, call, piece, status);
}

/* The partial results of a kernel's reductions. Each piece of the range writes one element of
 * each buffer in `partials`. */
typedef struct {
    size_t count;
    uint32_t operand[WF_MAX_OPERANDS];
    weft_buffer partials[WF_MAX_OPERANDS];
} reductions;

static void make_partials(const wf_world *world, const weft_call_ *call, reductions *made)
{
    const weft_box shape = weft_shape((int64_t)world->plan.ranges.count);
    for (uint32_t k = 0; k < call->count && world->plan.is_shared; k++) {
        const weft_operand_ *const operand = &call->operands[k];
        if (!wf_operand_reduces(operand))
            continue;
        made->operand[made->count] = k;
        made->partials[made->count++] =
            weft_buffer_create(world->context, operand->name, operand->type, shape);
    }
}

/* The edges are urgent: when the interior is ready too they go first, since the neighbours wait
 * for their results. */
static weft_status add_ranges(wf_world *world, weft_call_ *call, const reductions *own, bool is_all)
{
    const wf_boxes *const ranges = &world->plan.ranges;
    weft_access accesses[WF_MAX_OPERANDS];
    for (size_t k = 0; k < call->count; k++)
        accesses[k] = call->accesses[k];
    for (int64_t nth = 0; nth < (int64_t)ranges->count; nth++) {
        for (size_t k = 0; k < own->count; k++)
            accesses[own->operand[k]].buffer =
                weft_slice(own->partials[k], weft_span(nth, nth + 1));
        WF_TRY(add_piece(world, call,
                         &(weft_piece_){.is_all = is_all && ranges->count == 1,
                                        .is_urgent = nth > 0,
                                        .accesses = accesses,
                                        .range = &ranges->items[nth]}));
    }
    return WEFT_OK;
}

static weft_status add_reduction(wf_world *world, weft_call_ *call, uint32_t k,
                                 weft_buffer partials)
{
    const weft_operand_ *const operand = &call->operands[k];
    const weft_box kept = operand->distributed ? wf_own_part(operand) : operand->slice;
    const weft_access accesses[] = {weft_read(partials), weft_write(call->accesses[k].buffer)};
    wf_comm_op *const op = wf_all_reduce_new(world, &operand->type, 1);
    if (!op)
        return WEFT_ERR_NO_MEMORY;
    op->target = wf_box_empty(&kept) ? WF_NO_VIEW : 1;
    op->reduction = operand->parameter;
    op->combine = wf_combine_reduction;
    return wf_add_comm_op(call, op, "all-reduce", accesses, wf_box_empty(&kept) ? 1 : 2);
}

static weft_status add_work(wf_world *world, weft_call_ *call, const reductions *own)
{
    const wf_comm_plan *const plan = &world->plan;
    const bool is_all = !plan->before.count && !plan->after.count && !own->count;
    WF_TRY(add_transfers(world, call, &plan->before));
    if (call->kernel)
        WF_TRY(add_ranges(world, call, own, is_all));
    else if (plan->runs)
        WF_TRY(
            add_piece(world, call, &(weft_piece_){.is_all = is_all, .accesses = call->accesses}));
    WF_TRY(add_transfers(world, call, &plan->after));
    for (size_t k = 0; k < own->count; k++)
        WF_TRY(add_reduction(world, call, own->operand[k], own->partials[k]));
    return WEFT_OK;
}

weft_status wf_add_launch(wf_world *world, weft_call_ *call)
{
    WF_TRY(wf_comm_plan_make(&world->plan, call));
    WF_TRY(make_room(&world->plan, call));
    reductions own;
    own.count = 0;
    make_partials(world, call, &own);
    const weft_status status = add_work(world, call, &own);
    for (size_t k = 0; k < own.count; k++)
        if (own.partials[k].status ==
            WEFT_OK) /* If the release fails, the close frees the buffer. */
            (void)weft_buffer_release(own.partials[k]);
    return status;
}
