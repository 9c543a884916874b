#include <stdlib.h>
#include <string.h>

#include "mpi/transport/progress.h"

wf_comm_op *wf_comm_op_new(wf_progress_engine *engine, const wf_step *steps, int32_t count)
{
    wf_comm_op *const op = calloc(1, sizeof *op + (size_t)count * sizeof *steps);
    if (!op) {
        (void)wf_mpi_no_memory();
        return NULL;
    }
    op->node.start = wf_progress_start_node;
    op->engine = engine;
    op->source = op->target = WF_NO_VIEW;
    op->step_count = count;
    if (count)
        memcpy(op->steps, steps, (size_t)count * sizeof *steps);
    return op;
}

void wf_comm_op_free(wf_comm_op *op)
{
    free(op->message);
    free(op->packed);
    free(op->theirs);
    free(op);
}

void wf_comm_op_fail(wf_comm_op *op, weft_status status, int code, const char *message)
{
    if (op->status != WEFT_OK)
        return;
    op->status = status;
    op->code = code;
    op->message = strdup(message);
}

static char *take_memory(wf_comm_op *op, int64_t bytes)
{
    char *const memory = malloc((size_t)bytes + 1);
    if (!memory)
        wf_comm_op_fail(op, WEFT_ERR_NO_MEMORY, 0, "the host has no memory to pack a message");
    return memory;
}

static const weft_view *view_at(const wf_comm_op *op, int32_t nth)
{
    return nth == WF_NO_VIEW ? NULL : &op->node.view[nth];
}

/* Chooses the memory on which the steps work: the target, or the source if the operation only
 * sends. If that view is not dense, the steps work on a packed copy. */
static void find_data(wf_comm_op *op)
{
    const weft_view *const source = view_at(op, op->source);
    const weft_view *const home =
        op->target == WF_NO_VIEW && !op->combine ? source : view_at(op, op->target);
    if (home && wf_view_is_dense(home))
        op->data = home->ptr;
    else if (!op->data)
        op->data = op->packed = take_memory(op, op->bytes);
    if (!op->data || !source || op->data == source->ptr)
        return;
    const weft_view dense = wf_view_like(source, op->data);
    if (op->reduction)
        wf_services()->reduce(op->reduction, source->ptr, source->extent[0], op->data);
    else
        wf_view_copy(&dense, source, op->element_size);
}

static void make_room_for_theirs(wf_comm_op *op)
{
    int64_t most = -1;
    for (const wf_step *step = op->steps; step < op->steps + op->step_count; step++)
        if (step->merging != WF_REPLACE)
            most = wf_max(most, step->received.hi - step->received.lo);
    if (most >= 0)
        op->theirs = take_memory(op, most);
}

char *wf_comm_op_destination(const wf_comm_op *op)
{
    const wf_step *const step = wf_comm_op_step(op);
    if (op->status != WEFT_OK || !op->data)
        return NULL;
    return step->merging == WF_REPLACE ? op->data + step->received.lo : op->theirs;
}

static void merge(const wf_comm_op *op, const wf_step *step)
{
    const int64_t count = (step->received.hi - step->received.lo) / (int64_t)op->element_size;
    if (!count)
        return;
    char *const mine = op->data + step->received.lo;
    const bool is_first = step->merging == WF_MINE_FIRST;
    op->combine(op, mine, is_first ? mine : op->theirs, is_first ? op->theirs : mine, count);
}

static void end(wf_comm_op *op)
{
    const weft_view *const target = view_at(op, op->target);
    if (op->status == WEFT_OK && target && op->packed) {
        const weft_view dense = wf_view_like(target, op->packed);
        wf_view_copy(target, &dense, op->element_size);
    }
    op->next = op->engine->done;
    op->engine->done = op;
}

/* `pending` starts at 1 while a step is being started, so that the step cannot end before both
 * its send and its receive are posted. */
void wf_comm_op_count_down(wf_comm_op *op)
{
    while (--op->pending == 0) {
        if (op->steps_begun && op->status == WEFT_OK && wf_comm_op_step(op)->merging != WF_REPLACE)
            merge(op, wf_comm_op_step(op));
        if (op->steps_begun == op->step_count) {
            end(op);
            return;
        }
        const wf_step *const step = &op->steps[op->steps_begun++];
        op->address.phase = step->phase;
        op->pending = 1;
        if (step->to != WF_NO_PEER)
            wf_wire_send(op);
        if (step->from != WF_NO_PEER)
            wf_matching_expect(op);
    }
}

void wf_comm_op_begin(wf_comm_op *op)
{
    if (op->node.status != WEFT_OK)
        wf_comm_op_fail(op, op->node.status, op->node.code, op->node.message);
    if (op->status == WEFT_OK && op->bytes) {
        find_data(op);
        make_room_for_theirs(op);
    }
    op->pending = 1;
    wf_comm_op_count_down(op);
}
