/* Fills, copies, gathers and scatters. Each element goes directly from the rank that has it to
 * the ranks that need it, so a copy leaves no halo behind. Boxes here are relative to the
 * corners of the slices. */
#include "mpi/world.h"

weft_status wf_add_own_part(wf_world *world, weft_call_ *call)
{
    const weft_operand_ *const operand = &call->operands[0];
    const weft_box own = wf_own_part(operand);
    const bool writes = operand->mode & WEFT_WRITE;
    if (writes)
        WF_TRY(wf_directory_invalidate(&wf_distribution_of(operand)->directory, &operand->slice));
    if (wf_box_empty(&own))
        return WEFT_OK;
    const weft_access access = {operand->mode, wf_slice_of(operand, &own)};
    const weft_status status =
        wf_services()->add_piece(call, &(weft_piece_){.is_all = true, .accesses = &access});
    return status == WEFT_OK
               ? WEFT_OK
               : wf_spoil(world, call, status, writes ? access.buffer : (weft_buffer){0});
}

enum { EVERY_RANK = -1 };

/* The source or the destination of a copy: a distributed slice, an ordinary slice of one rank,
 * or an ordinary slice that every rank has. */
typedef struct {
    /* NULL for the root's slice on other ranks, and for a root's slice that was refused. */
    const weft_operand_ *operand;
    const wf_grid *grid;
    int32_t holder; /* The rank that has the slice, or EVERY_RANK. Used only if `grid` is NULL. */
} side;

typedef struct {
    wf_world *world;
    weft_call_ *call;
    const wf_request *request;
    weft_box shape;
    int64_t element_size;
} job;

static side side_of(const weft_operand_ *operand, int32_t holder)
{
    return (side){operand,
                  operand && operand->distributed ? &wf_distribution_of(operand)->grid : NULL,
                  holder};
}

static weft_box part_at(const job *work, const side *which, int32_t rank)
{
    weft_box part = work->shape;
    if (which->grid) {
        const weft_box block =
            wf_box_shifted(wf_grid_block_of(which->grid, rank), &which->operand->slice, -1);
        wf_box_intersect(&part, &block);
    } else if (which->holder != EVERY_RANK && which->holder != rank) {
        part.dim[0].hi = 0;
    }
    return part;
}

static weft_box in_buffer(const side *which, const weft_box *box)
{
    return which->operand ? wf_box_shifted(*box, &which->operand->slice, 1) : *box;
}

/* Sends this rank's part of `near` to the other ranks that have those elements in `far`, or
 * receives the part from them. */
static weft_status exchange(const job *work, const side *near, const side *far, bool sends)
{
    const wf_progress_engine *const engine = &work->world->engine;
    const weft_box own = part_at(work, near, engine->rank);
    if (wf_box_empty(&own))
        return WEFT_OK;
    const weft_box wanted = in_buffer(far, &own);
    const weft_box places = far->grid                   ? wf_grid_owners(far->grid, &wanted)
                            : far->holder == EVERY_RANK ? weft_shape(engine->ranks)
                                                        : weft_span(far->holder, far->holder + 1);
    int64_t place[WEFT_MAX_RANK];
    wf_point_first(place, &places);
    do {
        const int32_t peer = far->grid ? wf_grid_rank_at(far->grid, place) : (int32_t)place[0];
        weft_box box = part_at(work, far, peer);
        wf_box_intersect(&box, &own);
        const wf_payload payload = {near->operand, in_buffer(near, &box), sends, work->request,
                                    work->element_size};
        if (peer != engine->rank)
            WF_TRY(wf_add_message(work->world, work->call, &payload, peer, WF_TRANSFERS));
    } while (wf_point_next(place, &places));
    return WEFT_OK;
}

static weft_buffer slice_of(const side *which, const weft_box *box)
{
    const weft_box placed = in_buffer(which, box);
    return which->operand && !wf_box_empty(box) ? wf_slice_of(which->operand, &placed)
                                                : (weft_buffer){0};
}

static weft_status copy_own_part(const job *work, const side *to, const side *from)
{
    const int32_t rank = work->world->engine.rank;
    const weft_box source = part_at(work, from, rank);
    weft_box box = part_at(work, to, rank);
    wf_box_intersect(&box, &source);
    if (work->request && work->request->status != WEFT_OK)
        return wf_spoil(work->world, work->call,
                        wf_mpi_fail(work->request->status, "%s", work->request->root_error),
                        slice_of(to, &box));
    return wf_box_empty(&box) ? WEFT_OK
                              : wf_add_copy(work->world, work->call, slice_of(to, &box),
                                            slice_of(from, &box), false);
}

weft_status wf_add_move(wf_world *world, weft_call_ *call, const wf_request *request)
{
    const weft_operand_ *const first = &call->operands[0];
    const job work = {world, call, request, wf_box_shape(&first->slice), (int64_t)first->type.size};
    /* The operands of a gather or scatter are the distributed slice, then the root's slice if
     * this rank is the root and the slice is valid, and then the token. */
    const side sides[] = {side_of(first, EVERY_RANK),
                          side_of(request && call->count < 3 ? NULL : &call->operands[1],
                                  request ? request->peer : EVERY_RANK)};
    const bool gathers = request && request->kind == WF_GATHER;
    const side *const to = &sides[gathers];
    const side *const from = &sides[!gathers];
    if (to->grid)
        WF_TRY(wf_directory_invalidate(&wf_distribution_of(to->operand)->directory,
                                       &to->operand->slice));
    if (from->grid || from->holder != EVERY_RANK) {
        WF_TRY(exchange(&work, from, to, true));
        WF_TRY(exchange(&work, to, from, false));
    }
    return copy_own_part(&work, to, from);
}
