/* Says what the ranks must have in common in each kind of collective call. This signature always
 * goes into the history. With the option `check`, the ranks also compare each call before any of
 * them makes it. */
#include <stdio.h>
#include <string.h>

#include "mpi/world.h"

/* One rank's call as text, with the hash of its signature. */
typedef struct {
    uint64_t hash;
    int64_t rank;
    char text[WF_CALL_TEXT_SIZE];
} call_summary;

/* The value that the ranks reduce: the call of the lowest rank, and the first call that differs
 * from that one. */
typedef struct {
    call_summary first, other;
} comparison;

static void combine(const wf_comm_op *op, void *to, const void *first, const void *second,
                    int64_t count)
{
    (void)op;
    (void)count;
    comparison both = *(const comparison *)first;
    const comparison *const later = second;
    if (both.other.hash == both.first.hash)
        both.other = later->first.hash != both.first.hash ? later->first : later->other;
    memcpy(to, &both, sizeof both);
}

/* Compares the call with those of all other ranks. *differ says whether a failure means that the
 * calls differ. */
static weft_status compare(wf_world *world, const wf_signature *signature, bool *differ)
{
    wf_step steps[WF_MAX_STEPS];
    wf_progress_engine *const engine = &world->engine;
    call_summary own = {signature->hash, engine->rank, ""};
    wf_signature_describe(signature, own.text);
    comparison result = {own, own};
    wf_comm_op *const op = wf_comm_op_new(
        engine, steps,
        wf_steps_of_all_reduce(steps, engine->rank, engine->ranks, 1, sizeof result));
    *differ = false;
    if (!op)
        return WEFT_ERR_NO_MEMORY;
    op->address = (wf_address){.channel = WF_AGREEMENTS, .sequence = world->agreements++};
    op->element_size = sizeof result;
    op->bytes = sizeof result;
    op->data = (char *)&result;
    op->combine = combine;
    wf_call_history_begin_wait(&engine->history, signature);
    wf_progress_run(op);
    wf_call_history_end_wait(&engine->history);
    const weft_status status = op->status;
    if (status != WEFT_OK)
        wf_mpi_set_message("%s", wf_comm_op_message(op));
    wf_comm_op_free(op);
    WF_TRY(status);
    *differ = result.first.hash != result.other.hash;
    return *differ ? wf_mpi_invalid(WF_DIFFERENT_CALLS, (int)result.first.rank, result.first.text,
                                    (int)result.other.rank, result.other.text)
                   : WEFT_OK;
}

static weft_status agree(wf_world *world, const wf_signature *signature, bool is_added)
{
    bool differ = false;
    if (world->checks)
        WF_TRY(compare(world, signature, &differ));
    if (is_added)
        wf_call_history_add(&world->engine.history, signature);
    return WEFT_OK;
}

weft_status wf_agree_on_refusal(wf_world *world, const char *function, weft_status refusal)
{
    wf_signature signature;
    wf_signature_start(&signature, WF_SAY_REFUSED);
    wf_signature_add_label(&signature, function);
    wf_signature_add_label(&signature, weft_error());
    WF_TRY(agree(world, &signature, false));
    return refusal;
}

weft_status wf_agree_on_creation(wf_world *world, const weft_operand_ *made, const weft_box *grid)
{
    wf_signature signature;
    wf_signature_start(&signature, WF_SAY_CREATE);
    wf_signature_add_label(&signature, made->name);
    wf_signature_add_box(&signature, &made->slice);
    wf_signature_add_type(&signature, &made->type);
    wf_signature_add_box(&signature, grid);
    return agree(world, &signature, true);
}

/* Each rank has its own ordinary buffers, so only their shapes and types must agree. Scratch
 * space has no name and is left out. `mode` may be 0. */
static void add_operand(wf_signature *signature, const weft_operand_ *operand, uint32_t mode)
{
    static const wf_phrase modes[] = {WF_SAY_ON, WF_SAY_READING, WF_SAY_WRITING, WF_SAY_UPDATING};
    if (!operand->distributed && !operand->whole.context_)
        return;
    wf_signature_add_phrase(signature, modes[mode]);
    if (operand->distributed) {
        wf_signature_add_phrase(signature, WF_SAY_DISTRIBUTED);
        wf_signature_add_box(signature, &operand->slice);
        wf_signature_add_label(signature, operand->name);
        wf_signature_add_integer(signature, (int64_t)wf_distribution_of(operand)->number);
    } else {
        const weft_box shape = wf_box_shape(&operand->slice);
        wf_signature_add_phrase(signature, WF_SAY_ORDINARY);
        wf_signature_add_box(signature, &shape);
        wf_signature_add_type(signature, &operand->type);
    }
}

static void sign_kernel(wf_signature *signature, const weft_call_ *call)
{
    wf_signature_start(signature, WF_SAY_KERNEL);
    wf_signature_add_text(signature, call->kernel->name);
    wf_signature_add_box(signature, call->range);
    for (uint32_t k = 0; k < call->kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &call->kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            continue;
        wf_signature_add_phrase(signature, WF_SAY_PARAMETER);
        wf_signature_add_label(signature, parameter->name);
        wf_signature_add_value(signature, &parameter->type,
                               (const char *)call->args + parameter->offset);
    }
}

/* Signs a fill, copy, prefetch, flush, scan or sort. The call's name is not compared, since it
 * may be a label from this rank's policy. */
static void sign_built_in(wf_signature *signature, const weft_call_ *call)
{
    wf_signature_start(signature, WF_SAY_FUNCTION);
    wf_signature_add_label(signature, call->name);
    wf_signature_mix(signature, call->kind);
    wf_signature_mix(signature, call->pattern);
    if (call->is_scan) {
        wf_signature_add_phrase(signature, WF_SAY_OPERATOR);
        wf_signature_add_integer(signature, call->scan_operator);
    } else if (call->kind == WEFT_CALL_FILL_ && call->args) {
        wf_signature_add_phrase(signature, WF_SAY_ELEMENT);
        wf_signature_add_value(signature, &call->operands[0].type, call->args);
    }
}

/* The slices of a broadcast only need the same number of bytes, and an all-reduce may work in
 * place on some ranks. In a gather or scatter only the root has an ordinary slice, so that slice
 * is not compared. */
static void sign_request(wf_signature *signature, const weft_call_ *call, const wf_request *request)
{
    const weft_operand_ *const first = &call->operands[0];
    const bool reduces = request->kind == WF_ALL_REDUCE;
    wf_signature_start(signature, WF_SAY_FUNCTION);
    wf_signature_add_text(signature, call->task->name);
    wf_signature_add_phrase(signature, reduces ? WF_SAY_OPERATOR : WF_SAY_ROOT);
    wf_signature_add_integer(signature, reduces ? (int64_t)request->how : request->peer);
    if (reduces) {
        wf_signature_add_phrase(signature, WF_SAY_ELEMENTS);
        wf_signature_add_integer(signature, wf_box_volume(&first->slice));
        wf_signature_add_type(signature, &first->type);
    } else if (request->kind == WF_BROADCAST) {
        const wf_payload payload = wf_payload_of(first, first->slice, false);
        wf_signature_add_phrase(signature, WF_SAY_BYTES);
        wf_signature_add_integer(signature, wf_payload_bytes(&payload));
    } else {
        add_operand(signature, first, 0);
    }
}

weft_status wf_agree_on_call(wf_world *world, const weft_call_ *call, weft_status verdict)
{
    if (verdict != WEFT_OK)
        return wf_agree_on_refusal(world, call->name, verdict);
    const wf_request *const request = wf_request_of(call);
    wf_signature signature;
    if (request) {
        sign_request(&signature, call, request);
    } else if (call->kernel) {
        sign_kernel(&signature, call);
    } else if (call->task) {
        wf_signature_start(&signature, WF_SAY_TASK);
        wf_signature_add_text(&signature, call->task->name ? call->task->name : "");
    } else {
        sign_built_in(&signature, call);
    }
    for (size_t k = 0; k < call->count && !request; k++)
        add_operand(&signature, &call->operands[k], call->operands[k].mode);
    /* A prefetch or a flush involves no other rank, so it is left out of the history. */
    return agree(world, &signature, call->kind != WEFT_CALL_MOVE_);
}

weft_status wf_agree_on_access(wf_world *world, const char *function, const weft_operand_ *operand,
                               weft_mode mode, bool is_local)
{
    wf_signature signature;
    wf_signature_start(&signature, WF_SAY_FUNCTION);
    wf_signature_add_text(&signature, function);
    add_operand(&signature, operand, mode);
    return agree(world, &signature, !is_local);
}

weft_status wf_agree_to_close(wf_world *world)
{
    wf_signature signature;
    char first_message[WF_MAX_INLINE] = "";
    weft_status first = WEFT_OK;
    wf_signature_start(&signature, WF_SAY_FUNCTION);
    wf_signature_add_text(&signature, "weft_close");
    for (bool differ = world->checks; differ;) {
        const weft_status status = compare(world, &signature, &differ);
        if (first == WEFT_OK && (first = status) != WEFT_OK)
            (void)snprintf(first_message, sizeof first_message, "%s", weft_error());
    }
    wf_call_history_add_last(&world->engine.history, &signature);
    return first == WEFT_OK ? WEFT_OK : wf_mpi_fail(first, "%s", first_message);
}
