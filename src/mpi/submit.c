/* Handles each submission that names a distributed buffer, or that stands for a message. */
#include <stdio.h>

#include "mpi/world.h"

static _Thread_local bool next_is_agreed;

int wf_request_body(const weft_frame *frame)
{
    (void)frame;
    return 1;
}

void wf_world_mark_agreed(bool is_agreed)
{
    next_is_agreed = is_agreed;
}

weft_status wf_world_enter(wf_world *world, bool is_inside_task)
{
    if (is_inside_task)
        return wf_mpi_invalid("a task cannot make a call that all ranks must make, since it has no "
                              "fixed place in their order");
    (void)pthread_mutex_lock(&world->lock);
    return WEFT_OK;
}

static weft_status add_broadcast(wf_world *world, weft_call_ *call, int32_t root)
{
    wf_step steps[WF_MAX_STEPS];
    wf_progress_engine *const engine = &world->engine;
    const wf_payload payload =
        wf_payload_of(&call->operands[0], call->operands[0].slice, engine->rank == root);
    wf_comm_op *const op =
        wf_collective_new(world, steps,
                          wf_steps_of_broadcast(steps, engine->rank, engine->ranks, root,
                                                wf_payload_bytes(&payload)));
    return wf_add_payload(world, call, op, call->name, &payload);
}

/* An all-reduce reads its first slice and writes its last one. They may be the same slice. */
static weft_status add_all_reduce(wf_world *world, weft_call_ *call, weft_operator how)
{
    const weft_operand_ *const from = &call->operands[0];
    wf_comm_op *const op = wf_all_reduce_new(world, &from->type, wf_box_volume(&from->slice));
    if (!op)
        return WEFT_ERR_NO_MEMORY;
    op->target = (int32_t)call->count - 2;
    op->how = how;
    op->combine = wf_combiner_of(&from->type);
    return wf_add_comm_op(call, op, call->name, call->accesses, call->count - 1);
}

static weft_status add_nodes(wf_world *world, weft_call_ *call, const wf_request *request)
{
    if (request && request->kind == WF_BROADCAST)
        return add_broadcast(world, call, request->peer);
    if (request && request->kind == WF_ALL_REDUCE)
        return add_all_reduce(world, call, request->how);
    if (request || call->kind == WEFT_CALL_COPY_)
        return wf_add_move(world, call, request);
    if (call->kind == WEFT_CALL_FILL_ || call->kind == WEFT_CALL_MOVE_)
        return wf_add_own_part(world, call);
    return wf_add_launch(world, call);
}

/* Shuts this rank's messages down, since they would no longer match the right receives. The
 * thread's error message is preserved. */
void wf_world_drop_out(void *self, weft_status status)
{
    char reason[WF_MAX_INLINE];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    wf_mpi_set_message("a call that the others count on was refused, which ends all messages: %s",
                       reason);
    wf_progress_drop_out(&((wf_world *)self)->engine, status, weft_error());
    wf_mpi_set_message("%s", reason);
}

static weft_status drop_out_unless_ok(wf_world *world, weft_status status)
{
    if (status != WEFT_OK)
        wf_world_drop_out(world, status);
    return status;
}

static weft_status submit_message(wf_world *world, weft_call_ *call, const wf_request *request)
{
    WF_TRY(wf_services()->examine(call));
    if (call->is_prepare_pass)
        return WEFT_OK;
    const wf_payload payload =
        wf_payload_of(&call->operands[0], call->operands[0].slice, request->kind == WF_SEND);
    return drop_out_unless_ok(world,
                              wf_add_message(world, call, &payload, request->peer, request->tag));
}

/* The caller holds the world's lock. */
static weft_status submit_collective(wf_world *world, weft_call_ *call, const wf_request *request,
                                     bool is_agreed)
{
    const weft_status verdict = wf_services()->examine(call);
    if (call->is_prepare_pass)
        return verdict;
    /* These two refusals follow from the call alone, so all ranks share them. */
    if (verdict != WEFT_OK && verdict != WEFT_ERR_INVALID && verdict != WEFT_ERR_ACCESS)
        return drop_out_unless_ok(world, verdict);
    WF_TRY(is_agreed ? verdict : wf_agree_on_call(world, call, verdict));
    return drop_out_unless_ok(world, add_nodes(world, call, request));
}

weft_status wf_world_submit(void *self, weft_call_ *call)
{
    wf_world *const world = self;
    const wf_request *const request = wf_request_of(call);
    const bool is_agreed = next_is_agreed;
    next_is_agreed = false;
    if (request && request->kind <= WF_RECEIVE)
        return submit_message(world, call, request);
    WF_TRY(wf_world_enter(world, call->is_inside_task));
    /* A single rank has no other rank to keep in step with, so its refusals need not become
     * failed nodes. */
    const weft_piece_ all = {.is_all = true, .accesses = call->accesses, .range = call->range};
    const weft_status status = world->engine.ranks == 1 && !request && !call->is_prepare_pass
                                   ? wf_services()->add_piece(call, &all)
                                   : submit_collective(world, call, request, is_agreed);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}
