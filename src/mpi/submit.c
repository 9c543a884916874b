/* The way of a submission that names a distributed buffer, or stands for a message. */
#include <stdio.h>

#include "mpi/world.h"

static _Thread_local bool is_vouched_for;

int wf_request_body(const weft_frame *frame)
{
    (void)frame;
    return 1;
}

void wf_world_vouch(void)
{
    is_vouched_for = true;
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
    wf_step steps[WF_MOST_STEPS];
    wf_post *const post = &world->post;
    const wf_cargo cargo =
        wf_cargo_of(&call->operands[0], call->operands[0].slice, post->rank == root);
    wf_errand *const errand = wf_errand_new(
        post, steps,
        wf_steps_of_broadcast(steps, post->rank, post->ranks, root, wf_cargo_bytes(&cargo)));
    if (errand)
        errand->address = (wf_address){.channel = WF_COLLECTIVES, .sequence = world->collectives++};
    return wf_add_cargo(world, call, errand, call->name, &cargo);
}

/* It reads its first slice and writes its last, which may be one. */
static weft_status add_all_reduce(wf_world *world, weft_call_ *call, weft_operator how)
{
    const weft_operand_ *const from = &call->operands[0];
    wf_errand *const errand = wf_all_reduce_new(world, &from->type, wf_box_volume(&from->slice));
    if (!errand)
        return WEFT_ERR_NO_MEMORY;
    errand->target = (int32_t)call->count - 2;
    errand->how = how;
    errand->combine = wf_combiner_of(&from->type);
    return wf_add_errand(call, errand, call->name, call->accesses, call->count - 1);
}

static weft_status add_nodes(wf_world *world, weft_call_ *call, const wf_request *request)
{
    if (request && request->verb == WF_BROADCAST)
        return add_broadcast(world, call, request->peer);
    if (request && request->verb == WF_ALL_REDUCE)
        return add_all_reduce(world, call, request->how);
    if (request || call->kind == WEFT_CALL_COPY_)
        return wf_add_move(world, call, request);
    if (call->kind == WEFT_CALL_FILL_ || call->kind == WEFT_CALL_MOVE_)
        return wf_add_own_part(world, call);
    return wf_add_launch(world, call);
}

/* Its messages would no longer meet the right receives. The thread's message stays as it is. */
void wf_world_drop_out(void *self, weft_status status)
{
    char reason[WF_MOST_ENCLOSED];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    wf_mpi_say("a call that the others count on was refused, which ends all messages: %s", reason);
    wf_post_leave(&((wf_world *)self)->post, status, weft_error());
    wf_mpi_say("%s", reason);
}

static weft_status leave_unless_ok(wf_world *world, weft_status status)
{
    if (status != WEFT_OK)
        wf_world_drop_out(world, status);
    return status;
}

static weft_status submit_message(wf_world *world, weft_call_ *call, const wf_request *request)
{
    WF_TRY(wf_services()->examine(call));
    if (call->is_rehearsal)
        return WEFT_OK;
    const wf_cargo cargo =
        wf_cargo_of(&call->operands[0], call->operands[0].slice, request->verb == WF_SEND);
    return leave_unless_ok(world, wf_add_message(world, call, &cargo, request->peer, request->tag));
}

/* Under the world's lock. */
static weft_status submit_collective(wf_world *world, weft_call_ *call, const wf_request *request,
                                     bool is_agreed)
{
    const weft_status verdict = wf_services()->examine(call);
    if (call->is_rehearsal)
        return verdict;
    if (verdict != WEFT_OK && verdict != WEFT_ERR_INVALID) /* the others have no such trouble */
        return leave_unless_ok(world, verdict);
    WF_TRY(is_agreed ? verdict : wf_agree_on_call(world, call, verdict));
    return leave_unless_ok(world, add_nodes(world, call, request));
}

weft_status wf_world_submit(void *self, weft_call_ *call)
{
    wf_world *const world = self;
    const wf_request *const request = wf_request_of(call);
    const bool is_agreed = is_vouched_for;
    is_vouched_for = false;
    if (request && request->verb <= WF_RECEIVE)
        return submit_message(world, call, request);
    WF_TRY(wf_world_enter(world, call->is_inside_task));
    /* With nobody to keep in step with, a refusal stays a refusal. */
    const weft_piece_ all = {.is_all = true, .accesses = call->accesses, .range = call->range};
    const weft_status status = world->post.ranks == 1 && !request && !call->is_rehearsal
                                   ? wf_services()->add_piece(call, &all)
                                   : submit_collective(world, call, request, is_agreed);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}
