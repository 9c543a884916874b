/* weft_get and weft_put. A large one is copied by several threads, and a get starts on each piece
 * as soon as that has arrived. */
#include <stdlib.h>

#include "device/host.h"
#include "plan/host.h"
#include "util/error.h"
#include "workers/placement.h"

enum { PIECE_BYTES = 4 << 20, MOST_PIECES = 256 };

typedef struct {
    wf_planner *planner;
    wf_move_op move; /* of the whole box, whose dimensions it keeps */
    int64_t count;
    wf_hold *holds; /* one for each piece of a large get; else NULL */
    _Atomic int64_t taken;
    wf_report failure;
} job;

static void lay_out(job *work, const wf_slice *slice, char *dense, weft_mode mode)
{
    const wf_window *const host = &slice->buffer->host;
    const int64_t size = (int64_t)slice->buffer->type.size;
    char *const home = wf_window_address(slice->buffer, host, slice->box);
    const bool gets = mode == WEFT_READ;
    int64_t packed[WEFT_MAX_RANK];
    wf_dense_strides(slice->box, 0, packed);
    work->move.element_size = size;
    work->move.shape = wf_box_shape(slice->box);
    work->move.to = gets ? dense : home;
    work->move.from = gets ? home : dense;
    for (int32_t d = 0; d < slice->box->rank; d++) {
        work->move.to_stride[d] = size * (gets ? packed[d] : host->stride[d]);
        work->move.from_stride[d] = size * (gets ? host->stride[d] : packed[d]);
    }
}

/* A copy within wrapped memory must go in order. */
static void cut_into_pieces(job *work, const wf_slice *slice, const char *dense)
{
    const wf_buffer *const buffer = slice->buffer;
    const int64_t bytes = wf_buffer_bytes(buffer, slice->box);
    const uintptr_t start = (uintptr_t)buffer->host.data;
    const uintptr_t end =
        start +
        (uint64_t)(buffer->host.stride[0] * wf_buffer_shape(buffer)->dim[0].hi) * buffer->type.size;
    const bool overlaps =
        start && (uintptr_t)dense < end && (uintptr_t)dense + (uint64_t)bytes > start;
    work->move.cut =
        wf_cut_into(slice->box, overlaps ? 1 : wf_clamp(bytes / PIECE_BYTES, 1, MOST_PIECES));
    work->count = wf_cut_count(work->move.cut, slice->box);
}

/* On failure work->count is that of the holds that were planned. */
static weft_status plan_pieces(job *work, const wf_slice *slice)
{
    weft_status status = wf_host_window_ensure(slice->buffer, slice->box);
    int64_t planned = 0;
    while (status == WEFT_OK && planned < work->count) {
        wf_slice piece = {slice->buffer, &piece.storage, {0}};
        wf_cut_run(work->move.cut, slice->box, planned, 1, &piece.storage);
        work->holds[planned].mode = WEFT_READ;
        status = wf_hold_plan(work->planner, &piece, &work->holds[planned]);
        planned += status == WEFT_OK;
    }
    work->count = planned;
    return status;
}

static void copy_piece(void *self, int64_t nth)
{
    const job *const work = self;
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

/* With no place to copy to, it only ends the holds. */
static void *copy_pieces(void *self)
{
    job *const work = self;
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

/* Under the lock. A put is one hold, since a refusal of its second piece could not undo the first.
 */
static weft_status plan(job *work, const weft_buffer *handle, char *dense, wf_hold *whole)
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
    wf_hold whole = {.mode = WEFT_READ, .heeds_refusals = mode == WEFT_READ};
    if (!dense) { /* fine for an empty slice, and else must not count as a write */
        WF_TRY(wf_hold_look(planner, handle, &whole));
        return whole.node ? wf_invalid("the pointer to the dense memory is NULL") : WEFT_OK;
    }
    WF_TRY(wf_check_may_block());
    whole.mode = mode;
    job work = {.planner = planner};
    wf_graph_lock(&planner->graph);
    const weft_status status = plan(&work, handle, dense, &whole);
    wf_graph_unlock(&planner->graph);
    if (!work.holds) {
        WF_TRY(status);
        WF_TRY(wf_cause_tell(wf_hold_await(planner, &whole)));
    }
    if (mode == WEFT_READ ||
        !wf_run_near_workers(planner->devices.topology, work.count, copy_piece, &work))
        wf_run_together(status == WEFT_OK ? wf_min(work.count, planner->options.threads) : 1,
                        copy_pieces, &work);
    wf_graph_end_hold(&planner->graph, whole.node);
    free(work.holds);
    return status != WEFT_OK ? status : wf_cause_tell(work.failure.cause);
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
