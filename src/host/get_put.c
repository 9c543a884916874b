/* weft_get and weft_put. A large copy is cut into pieces for several threads, and a get starts to
 * copy each piece as soon as that piece has arrived on the host. */
#include <stdlib.h>

#include "device/host/host.h"
#include "host/host.h"
#include "util/error.h"
#include "workers/placement.h"

enum { PIECE_BYTES = 4 << 20, MAX_PIECES = 256 };

typedef struct {
    wf_planner *planner;
    wf_move_op move; /* the copy of the whole box, with no dimensions merged */
    int64_t count;
    wf_hold *holds;        /* one for each piece of a large get; else NULL */
    _Atomic int64_t taken; /* the number of pieces that threads have claimed */
    wf_report failure;
} host_copy;

static void lay_out(host_copy *work, const wf_slice *slice, char *dense, weft_mode mode)
{
    const int64_t size = (int64_t)slice->buffer->type.size;
    const bool gets = mode == WEFT_READ;
    int64_t stride[WEFT_MAX_RANK];
    int64_t packed[WEFT_MAX_RANK];
    char *const home = wf_slice_locate(slice, &slice->buffer->host, stride);
    wf_dense_strides(&work->move.shape, 0, packed);
    work->move.element_size = size;
    work->move.to = gets ? dense : home;
    work->move.from = gets ? home : dense;
    for (int32_t d = 0; d < work->move.shape.rank; d++) {
        work->move.to_stride[d] = size * (gets ? packed[d] : stride[d]);
        work->move.from_stride[d] = size * (gets ? stride[d] : packed[d]);
    }
}

/* If the dense memory overlaps the buffer's wrapped memory, the copy must go in order, so it stays
 * one piece. */
static void cut_into_pieces(host_copy *work, const wf_slice *slice, const char *dense)
{
    const wf_buffer *const buffer = slice->buffer;
    const weft_box *const shape = &work->move.shape;
    work->move.shape = wf_slice_shape(slice);
    const int64_t bytes = wf_buffer_bytes(buffer, shape);
    const uintptr_t start = (uintptr_t)buffer->host.data;
    const uintptr_t end =
        start +
        (uint64_t)(buffer->host.stride[0] * wf_buffer_shape(buffer)->dim[0].hi) * buffer->type.size;
    const bool overlaps =
        start && (uintptr_t)dense < end && (uintptr_t)dense + (uint64_t)bytes > start;
    work->move.cut =
        wf_cut_into(shape, overlaps ? 1 : wf_clamp(bytes / PIECE_BYTES, 1, MAX_PIECES));
    work->count = wf_cut_count(work->move.cut, shape);
}

/* Plans a hold for each piece. After a failure, work->count is the number of holds that were
 * planned. */
static weft_status plan_pieces(host_copy *work, const wf_slice *slice)
{
    weft_status status = wf_host_allocation_ensure(slice->buffer, slice->box);
    wf_section_form room;
    const wf_section section = wf_slice_as_section(slice, &room);
    int64_t planned = 0;
    while (status == WEFT_OK && planned < work->count) {
        wf_slice piece = {slice->buffer, &piece.storage, {0}, {0}};
        weft_box part;
        wf_cut_run(work->move.cut, &work->move.shape, planned, 1, &part);
        (void)wf_section_hull(section, &part, &piece.storage);
        work->holds[planned].mode = WEFT_READ;
        status = wf_hold_plan(work->planner, &piece, &work->holds[planned]);
        planned += status == WEFT_OK;
    }
    work->count = planned;
    return status;
}

static void copy_piece(void *self, int64_t nth)
{
    const host_copy *const work = self;
    weft_box box;
    wf_cut_run(work->move.cut, &work->move.shape, nth, 1, &box);
    wf_move_op part = wf_move_part(&work->move, &box);
    int64_t strides[2][WEFT_MAX_RANK];
    for (int32_t d = 0; d < box.rank; d++) {
        strides[0][d] = part.to_stride[d] / part.element_size;
        strides[1][d] = part.from_stride[d] / part.element_size;
    }
    wf_move_lay_out(&part, &box, strides[0], strides[1]);
    wf_host_move(&part);
}

/* Each copying thread runs this. If planning failed there is no destination, and it only ends the
 * holds. */
static void *copy_pieces(void *self)
{
    host_copy *const work = self;
    wf_graph *const graph = &work->planner->graph;
    for (int64_t nth; (nth = atomic_fetch_add(&work->taken, 1)) < work->count;) {
        const wf_cause *const cause =
            work->holds ? wf_hold_await(work->planner, &work->holds[nth]) : NULL;
        if (cause)
            wf_report_add(&graph->failures, &work->failure, (wf_report){cause, cause->serial});
        else if (work->move.to)
            copy_piece(work, nth);
        if (work->holds && !cause)
            wf_graph_end_hold(graph, work->holds[nth].node);
    }
    return NULL;
}

/* Under the lock. A put is a single hold, because a refusal of its second piece could not undo the
 * first. */
static weft_status plan(host_copy *work, const weft_buffer *handle, char *dense, wf_hold *whole)
{
    wf_slice slice;
    WF_TRY(wf_hold_resolve(work->planner, handle, whole, &slice));
    if (wf_box_empty(slice.box))
        return WEFT_OK;
    cut_into_pieces(work, &slice, dense);
    if (whole->mode == WEFT_READ && work->count > 1)
        work->holds = calloc((size_t)work->count, sizeof *work->holds);
    WF_TRY(work->holds ? plan_pieces(work, &slice) : wf_hold_plan(work->planner, &slice, whole));
    lay_out(work, &slice, dense, whole->mode);
    return WEFT_OK;
}

static weft_status transfer(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                            char *dense)
{
    wf_hold whole = {.mode = WEFT_READ, .checks_refusals = mode == WEFT_READ};
    /* NULL is fine for an empty slice. Otherwise it is refused, and must not count as a write. */
    if (!dense) {
        WF_TRY(wf_hold_probe(planner, handle, &whole));
        return whole.node ? wf_invalid("the pointer to the dense memory is NULL") : WEFT_OK;
    }
    WF_TRY(wf_hold_prepare(planner, handle, mode));
    whole.mode = mode;
    host_copy work = {.planner = planner};
    wf_graph_lock(&planner->graph);
    const weft_status status = plan(&work, handle, dense, &whole);
    wf_graph_unlock(&planner->graph);
    if (!work.holds) {
        WF_TRY(status);
        WF_TRY(wf_cause_to_message(wf_hold_await(planner, &whole)));
    }
    if (mode == WEFT_READ ||
        !wf_run_near_workers(planner->devices.topology, work.count, copy_piece, &work))
        wf_run_on_threads(status == WEFT_OK ? wf_min(work.count, planner->options.threads) : 1,
                          copy_pieces, &work);
    wf_graph_end_hold(&planner->graph, whole.node);
    free(work.holds);
    return status != WEFT_OK ? status : wf_cause_to_message(work.failure.cause);
}

weft_status wf_get(wf_planner *planner, const weft_buffer *handle, void *dense)
{
    wf_trace_name_call("weft_get");
    return transfer(planner, handle, WEFT_READ, dense);
}

weft_status wf_put(wf_planner *planner, const weft_buffer *handle, const void *dense)
{
    wf_trace_name_call("weft_put");
    return transfer(planner, handle, WEFT_WRITE, (char *)(uintptr_t)dense);
}
