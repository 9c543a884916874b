/* Adds communication operations to the graph as nodes. */
#include <stdio.h>
#include <string.h>

#include "mpi/world.h"

/* In a copy between host and device, each row has an overhead that is worth about this many
 * bytes. Shorter rows are packed on the device first. */
enum { SHORTEST_UNPACKED_ROW = 1024 };

int64_t wf_payload_bytes(const wf_payload *payload)
{
    return payload->operand && payload->operand->is_token
               ? 0
               : wf_box_volume(&payload->box) * payload->element_size;
}

weft_buffer wf_slice_of(const weft_operand_ *operand, const weft_box *box)
{
    return operand->is_token ? operand->whole : weft_slice(operand->whole, *box);
}

/* If the accesses are refused, the operation is added without them and as failed, so that the
 * other ranks learn the reason. */
weft_status wf_add_comm_op(weft_call_ *call, wf_comm_op *op, const char *name,
                           const weft_access *accesses, size_t count)
{
    if (!op)
        return WEFT_ERR_NO_MEMORY;
    weft_status status = wf_services()->add_external(call, &op->node, name, accesses, count, false);
    if (status != WEFT_OK && count) {
        wf_comm_op_fail(op, status, 0, weft_error());
        op->source = op->target = WF_NO_VIEW;
        status = wf_services()->add_external(call, &op->node, name, NULL, 0, false);
    }
    if (status != WEFT_OK)
        wf_comm_op_free(op);
    return status;
}

weft_status wf_spoil(wf_world *world, weft_call_ *call, weft_status refusal, weft_buffer slice)
{
    char message[WF_MAX_INLINE];
    (void)snprintf(message, sizeof message, "'%s' could not start: %s", call->name, weft_error());
    wf_comm_op *const op = wf_comm_op_new(&world->engine, NULL, 0);
    const weft_access access = weft_write(slice);
    if (op)
        wf_comm_op_fail(op, refusal, 0, message);
    return wf_add_comm_op(call, op, call->name, &access, slice.context_ != 0);
}

weft_status wf_add_copy(wf_world *world, weft_call_ *call, weft_buffer to, weft_buffer from,
                        bool is_urgent)
{
    const weft_access accesses[] = {weft_write(to), weft_read(from)};
    const weft_status status = wf_services()->add_piece(
        call, &(weft_piece_){.is_copy = true, .is_urgent = is_urgent, .accesses = accesses});
    return status == WEFT_OK ? WEFT_OK : wf_spoil(world, call, status, to);
}

/* Whether MPI is given the device's memory. Small data never goes that way, since the host
 * copies it into the envelope. */
static bool goes_directly(wf_world *world, const weft_call_ *call, int64_t bytes)
{
    const char *const device = call->device;
    const wf_backend_kind kind = strncmp(device, "cuda", strlen("cuda")) == 0 ? WF_CUDA_GPU
                                 : strncmp(device, "hip", strlen("hip")) == 0 ? WF_HIP_GPU
                                                                              : WF_SIM_GPU;
    if (world->takes_memory_of[kind])
        atomic_store(&world->engine.device, call->device_number);
    return world->takes_memory_of[kind] && bytes > WF_MAX_INLINE;
}

static bool has_short_rows(const wf_payload *payload)
{
    const int64_t row = wf_box_extent(&payload->box, payload->box.rank - 1);
    return row * payload->element_size < SHORTEST_UNPACKED_ROW &&
           wf_box_volume(&payload->box) > row;
}

static weft_status add_on(weft_call_ *call, wf_comm_op *op, const char *name, weft_access access,
                          bool is_direct)
{
    op->is_direct = is_direct;
    if (is_direct &&
        wf_services()->add_external(call, &op->node, name, &access, 1, true) == WEFT_OK)
        return WEFT_OK;
    op->is_direct = false;
    return wf_add_comm_op(call, op, name, &access, 1);
}

/* The device copies between the slice and a dense temporary buffer, and the message uses the
 * temporary buffer. */
static weft_status add_packed(wf_world *world, weft_call_ *call, wf_comm_op *op, const char *name,
                              const wf_payload *payload, bool is_direct)
{
    const weft_operand_ *const operand = payload->operand;
    const weft_buffer slice = wf_slice_of(operand, &payload->box);
    const weft_buffer dense = weft_buffer_create(world->context, operand->name, operand->type,
                                                 wf_box_shape(&payload->box));
    weft_status status = WEFT_OK;
    if (payload->is_sent) {
        const weft_access accesses[] = {weft_write(dense), weft_read(slice)};
        const weft_piece_ pack = {.is_copy = true, .is_urgent = true, .accesses = accesses};
        const bool is_packed = wf_services()->add_piece(call, &pack) == WEFT_OK;
        status =
            add_on(call, op, name, weft_read(is_packed ? dense : slice), is_packed && is_direct);
    } else {
        status = add_on(call, op, name, weft_write(dense), is_direct);
        status = status == WEFT_OK ? wf_add_copy(world, call, slice, dense, true) : status;
    }
    if (dense.status == WEFT_OK) /* If the release fails, the close frees the buffer. */
        (void)weft_buffer_release(dense);
    return status;
}

weft_status wf_add_payload(wf_world *world, weft_call_ *call, wf_comm_op *op, const char *name,
                           const wf_payload *payload)
{
    if (!op)
        return WEFT_ERR_NO_MEMORY;
    op->bytes = wf_payload_bytes(payload);
    op->element_size = (uint64_t)payload->element_size;
    if (!payload->operand) {
        wf_comm_op_fail(op, payload->failure->status, 0, payload->failure->root_error);
        return wf_add_comm_op(call, op, name, NULL, 0);
    }
    *(payload->is_sent ? &op->source : &op->target) = 0;
    const bool is_direct = call->device && goes_directly(world, call, op->bytes);
    if (call->device && payload->box.rank > 1 && (is_direct || has_short_rows(payload)))
        return add_packed(world, call, op, name, payload, is_direct);
    const weft_buffer slice = wf_slice_of(payload->operand, &payload->box);
    return add_on(call, op, name, payload->is_sent ? weft_read(slice) : weft_write(slice),
                  is_direct);
}

weft_status wf_add_message(wf_world *world, weft_call_ *call, const wf_payload *payload,
                           int32_t peer, int32_t channel)
{
    const struct weft_interval all = {0, wf_payload_bytes(payload)};
    const wf_step step = {.to = payload->is_sent ? peer : WF_NO_PEER,
                          .from = payload->is_sent ? WF_NO_PEER : peer,
                          .sent = all,
                          .received = all};
    uint64_t sequence = 0;
    WF_TRY(wf_sequence_take(&world->sequences, peer, channel, payload->is_sent, &sequence));
    wf_comm_op *const op = wf_comm_op_new(&world->engine, &step, 1);
    if (op) {
        op->address = (wf_address){.channel = channel, .sequence = sequence};
        op->checksum = wf_call_history_latest(&world->engine.history);
        op->node.route = (weft_route_){payload->is_sent, !payload->is_sent, peer, channel,
                                       channel < 0 ? op->checksum.call : 0};
    }
    const char *const name = channel >= 0 ? call->name : payload->is_sent ? "send" : "receive";
    return wf_add_payload(world, call, op, name, payload);
}

wf_comm_op *wf_collective_new(wf_world *world, const wf_step *steps, int32_t count)
{
    wf_comm_op *const op = wf_comm_op_new(&world->engine, steps, count);
    if (!op)
        return NULL;
    op->address = (wf_address){.channel = WF_COLLECTIVES, .sequence = world->collectives++};
    op->checksum = wf_call_history_latest(&world->engine.history);
    op->node.route.call = op->checksum.call;
    return op;
}

wf_comm_op *wf_all_reduce_new(wf_world *world, const weft_type *type, int64_t count)
{
    wf_step steps[WF_MAX_STEPS];
    wf_progress_engine *const engine = &world->engine;
    const int64_t size = (int64_t)type->size;
    wf_comm_op *const op = wf_collective_new(
        world, steps, wf_steps_of_all_reduce(steps, engine->rank, engine->ranks, count, size));
    if (!op)
        return NULL;
    op->element_size = type->size;
    op->bytes = count * size;
    op->source = 0;
    return op;
}
