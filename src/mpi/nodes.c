/* Putting errands into the graph. */
#include <stdio.h>
#include <string.h>

#include "mpi/world.h"

/* A copy over the link costs about as much for each short row as for this many bytes. */
enum { SHORTEST_UNPACKED_ROW = 1024 };

int64_t wf_cargo_bytes(const wf_cargo *cargo)
{
    return cargo->operand && cargo->operand->is_token
               ? 0
               : wf_box_volume(&cargo->box) * cargo->element_size;
}

weft_buffer wf_slice_of(const weft_operand_ *operand, const weft_box *box)
{
    return operand->is_token ? operand->whole : weft_slice(operand->whole, *box);
}

/* If it cannot have its data it goes without, so that the other ranks hear why. */
weft_status wf_add_errand(weft_call_ *call, wf_errand *errand, const char *name,
                          const weft_access *accesses, size_t count)
{
    if (!errand)
        return WEFT_ERR_NO_MEMORY;
    weft_status status =
        wf_services()->add_outside(call, &errand->node, name, accesses, count, false);
    if (status != WEFT_OK && count) {
        wf_errand_fail(errand, status, 0, weft_error());
        errand->source = errand->target = WF_NO_VIEW;
        status = wf_services()->add_outside(call, &errand->node, name, NULL, 0, false);
    }
    if (status != WEFT_OK)
        wf_errand_free(errand);
    return status;
}

weft_status wf_spoil(wf_world *world, weft_call_ *call, weft_status refusal, weft_buffer slice)
{
    char message[WF_MOST_ENCLOSED];
    (void)snprintf(message, sizeof message, "'%s' could not start: %s", call->name, weft_error());
    wf_errand *const errand = wf_errand_new(&world->post, NULL, 0);
    const weft_access access = weft_write(slice);
    if (errand)
        wf_errand_fail(errand, refusal, 0, message);
    return wf_add_errand(call, errand, call->name, &access, slice.context_ != 0);
}

weft_status wf_add_copy(wf_world *world, weft_call_ *call, weft_buffer to, weft_buffer from,
                        bool is_urgent)
{
    const weft_access accesses[] = {weft_write(to), weft_read(from)};
    const weft_status status = wf_services()->add_piece(
        call, &(weft_piece_){.is_copy = true, .is_urgent = is_urgent, .accesses = accesses});
    return status == WEFT_OK ? WEFT_OK : wf_spoil(world, call, status, to);
}

/* Small data travels inside its letter, which the host writes. */
static bool goes_directly(wf_world *world, const weft_call_ *call, int64_t bytes)
{
    const char *const device = call->device;
    const wf_card_kind kind = strncmp(device, "cuda", strlen("cuda")) == 0 ? WF_CUDA_CARD
                              : strncmp(device, "hip", strlen("hip")) == 0 ? WF_HIP_CARD
                                                                           : WF_SIM_CARD;
    if (world->takes_memory_of[kind])
        atomic_store(&world->post.device, call->device_number);
    return world->takes_memory_of[kind] && bytes > WF_MOST_ENCLOSED;
}

static bool has_short_rows(const wf_cargo *cargo)
{
    const int64_t row = wf_box_extent(&cargo->box, cargo->box.rank - 1);
    return row * cargo->element_size < SHORTEST_UNPACKED_ROW && wf_box_volume(&cargo->box) > row;
}

static weft_status add_on(weft_call_ *call, wf_errand *errand, const char *name, weft_access access,
                          bool is_direct)
{
    errand->is_direct = is_direct;
    if (is_direct &&
        wf_services()->add_outside(call, &errand->node, name, &access, 1, true) == WEFT_OK)
        return WEFT_OK;
    errand->is_direct = false;
    return wf_add_errand(call, errand, name, &access, 1);
}

/* The device copies between the slice and a dense buffer, and that travels. */
static weft_status add_packed(wf_world *world, weft_call_ *call, wf_errand *errand,
                              const char *name, const wf_cargo *cargo, bool is_direct)
{
    const weft_operand_ *const operand = cargo->operand;
    const weft_buffer slice = wf_slice_of(operand, &cargo->box);
    const weft_buffer dense =
        weft_buffer_create(world->context, operand->name, operand->type, wf_box_shape(&cargo->box));
    weft_status status = WEFT_OK;
    if (cargo->is_sent) {
        const weft_access accesses[] = {weft_write(dense), weft_read(slice)};
        const weft_piece_ pack = {.is_copy = true, .is_urgent = true, .accesses = accesses};
        const bool is_packed = wf_services()->add_piece(call, &pack) == WEFT_OK;
        status = add_on(call, errand, name, weft_read(is_packed ? dense : slice),
                        is_packed && is_direct);
    } else {
        status = add_on(call, errand, name, weft_write(dense), is_direct);
        status = status == WEFT_OK ? wf_add_copy(world, call, slice, dense, true) : status;
    }
    if (dense.status == WEFT_OK) /* after a failure to release, the close does it */
        (void)weft_buffer_release(dense);
    return status;
}

weft_status wf_add_cargo(wf_world *world, weft_call_ *call, wf_errand *errand, const char *name,
                         const wf_cargo *cargo)
{
    if (!errand)
        return WEFT_ERR_NO_MEMORY;
    errand->bytes = wf_cargo_bytes(cargo);
    errand->element_size = (uint64_t)cargo->element_size;
    if (!cargo->operand) {
        wf_errand_fail(errand, cargo->failure->status, 0, cargo->failure->complaint);
        return wf_add_errand(call, errand, name, NULL, 0);
    }
    *(cargo->is_sent ? &errand->source : &errand->target) = 0;
    const bool is_direct = call->device && goes_directly(world, call, errand->bytes);
    if (call->device && cargo->box.rank > 1 && (is_direct || has_short_rows(cargo)))
        return add_packed(world, call, errand, name, cargo, is_direct);
    const weft_buffer slice = wf_slice_of(cargo->operand, &cargo->box);
    return add_on(call, errand, name, cargo->is_sent ? weft_read(slice) : weft_write(slice),
                  is_direct);
}

weft_status wf_add_message(wf_world *world, weft_call_ *call, const wf_cargo *cargo, int32_t peer,
                           int32_t channel)
{
    const struct weft_interval all = {0, wf_cargo_bytes(cargo)};
    const wf_step step = {.to = cargo->is_sent ? peer : WF_NO_PEER,
                          .from = cargo->is_sent ? WF_NO_PEER : peer,
                          .sent = all,
                          .received = all};
    uint64_t sequence = 0;
    WF_TRY(wf_sequence_take(&world->sequences, peer, channel, cargo->is_sent, &sequence));
    wf_errand *const errand = wf_errand_new(&world->post, &step, 1);
    if (errand) {
        errand->address = (wf_address){.channel = channel, .sequence = sequence};
        errand->node.route = (weft_route_){cargo->is_sent, !cargo->is_sent, peer, channel};
    }
    const char *const name = channel >= 0 ? call->name : cargo->is_sent ? "send" : "receive";
    return wf_add_cargo(world, call, errand, name, cargo);
}

wf_errand *wf_all_reduce_new(wf_world *world, const weft_type *type, int64_t count)
{
    wf_step steps[WF_MOST_STEPS];
    wf_post *const post = &world->post;
    const int64_t size = (int64_t)type->size;
    wf_errand *const errand = wf_errand_new(
        post, steps, wf_steps_of_all_reduce(steps, post->rank, post->ranks, count, size));
    if (!errand)
        return NULL;
    errand->address = (wf_address){.channel = WF_COLLECTIVES, .sequence = world->collectives++};
    errand->element_size = type->size;
    errand->bytes = count * size;
    errand->source = 0;
    return errand;
}
