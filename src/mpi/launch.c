/* The nodes of a kernel or task on distributed buffers: what its itinerary says, in this order:
 * sends, receives, the pieces, the results that others own, and the reductions. */
#include <stdio.h>

#include "mpi/world.h"

static weft_status hold(const weft_operand_ *operand, const weft_box *footprint)
{
    wf_spread *const spread = wf_spread_of(operand);
    bool has_changed = false;
    for (uint32_t nth = 0; nth < wf_wrap_count(footprint, &operand->slice); nth++) {
        const weft_box piece = wf_piece_of(footprint, &operand->slice, nth);
        has_changed |= wf_holding_extend(&spread->holding, &spread->grid, &piece);
    }
    return has_changed ? wf_services()->confine(operand->whole, &spread->holding.near,
                                                spread->holding.pitch)
                       : WEFT_OK;
}

static weft_status make_room(const wf_itinerary *plan, const weft_call_ *call)
{
    for (size_t k = 0; k < call->count && plan->runs; k++)
        if (call->operands[k].distributed &&
            !(plan->is_shared && wf_operand_reduces(&call->operands[k])))
            WF_TRY(hold(&call->operands[k], &plan->footprints.items[k]));
    return WEFT_OK;
}

static weft_status add_parcels(wf_world *world, weft_call_ *call, const wf_parcels *parcels)
{
    for (size_t k = 0; k < parcels->count; k++) {
        const wf_parcel *const parcel = &parcels->items[k];
        const wf_cargo cargo =
            wf_cargo_of(&call->operands[parcel->operand], parcel->box, parcel->is_sent);
        WF_TRY(wf_add_message(world, call, &cargo, parcel->peer, WF_PARCELS));
    }
    return WEFT_OK;
}

/* Changes the plan's footprints. */
static weft_status spoil_outputs(wf_world *world, weft_call_ *call, const weft_piece_ *piece,
                                 weft_status refusal)
{
    weft_box *const footprints = world->plan.footprints.items;
    char reason[WF_MOST_ENCLOSED];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    WF_TRY(wf_spoil(world, call, refusal, (weft_buffer){0})); /* it may write nothing */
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

/* Each piece has an element of each of `partials`. */
typedef struct {
    size_t count;
    uint32_t operand[WF_MOST_OPERANDS];
    weft_buffer partials[WF_MOST_OPERANDS];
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

/* The edges go first when both are ready, since the neighbours wait for them. */
static weft_status add_ranges(wf_world *world, weft_call_ *call, const reductions *own, bool is_all)
{
    const wf_boxes *const ranges = &world->plan.ranges;
    weft_access accesses[WF_MOST_OPERANDS];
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
    wf_errand *const errand = wf_all_reduce_new(world, &operand->type, 1);
    if (!errand)
        return WEFT_ERR_NO_MEMORY;
    errand->target = wf_box_empty(&kept) ? WF_NO_VIEW : 1;
    errand->reduction = operand->parameter;
    errand->combine = wf_combine_reduction;
    return wf_add_errand(call, errand, "all-reduce", accesses, wf_box_empty(&kept) ? 1 : 2);
}

static weft_status add_work(wf_world *world, weft_call_ *call, const reductions *own)
{
    const wf_itinerary *const plan = &world->plan;
    const bool is_all = !plan->before.count && !plan->after.count && !own->count;
    WF_TRY(add_parcels(world, call, &plan->before));
    if (call->kernel)
        WF_TRY(add_ranges(world, call, own, is_all));
    else if (plan->runs)
        WF_TRY(
            add_piece(world, call, &(weft_piece_){.is_all = is_all, .accesses = call->accesses}));
    WF_TRY(add_parcels(world, call, &plan->after));
    for (size_t k = 0; k < own->count; k++)
        WF_TRY(add_reduction(world, call, own->operand[k], own->partials[k]));
    return WEFT_OK;
}

weft_status wf_add_launch(wf_world *world, weft_call_ *call)
{
    WF_TRY(wf_itinerary_make(&world->plan, call));
    WF_TRY(make_room(&world->plan, call));
    reductions own;
    own.count = 0;
    make_partials(world, call, &own);
    const weft_status status = add_work(world, call, &own);
    for (size_t k = 0; k < own.count; k++)
        if (own.partials[k].status == WEFT_OK) /* after a failure to release, the close does it */
            (void)weft_buffer_release(own.partials[k]);
    return status;
}
