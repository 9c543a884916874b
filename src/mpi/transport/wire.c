/* Sends and receives envelopes and data as MPI requests. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/transport/progress.h"

/* MPI's counts are of type int, so large data goes in pieces. Pieces with the same tag arrive in
 * order. */
#define LARGEST_PIECE (INT64_C(1) << 30)

enum { ENVELOPES_AT_ONCE = 64, TESTED_AT_ONCE = 256 };

weft_status wf_wire_check(int error)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (error == MPI_SUCCESS)
        return WEFT_OK;
    (void)MPI_Error_string(error, text, &length);
    return wf_mpi_fail(WEFT_ERR_SYSTEM, "MPI failed: %s", text);
}

static void fail_on_error(wf_comm_op *op, weft_status status)
{
    if (status != WEFT_OK && op)
        wf_comm_op_fail(op, status, 0, weft_error());
}

static weft_status make_room(wf_progress_engine *engine)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a request may be a pointer */
    WF_TRY(wf_list_make_room(&engine->requests));
    return wf_list_make_room(&engine->completions);
}

/* Posts a send or a receive. It becomes the owner of `completion.memory`, even if it fails. */
static weft_status request(wf_progress_engine *engine, bool sends, void *data, int64_t bytes,
                           int32_t peer, int32_t tag, wf_mpi_completion completion)
{
    weft_status status = make_room(engine);
    MPI_Request *const made =
        status == WEFT_OK ? &engine->requests.items[engine->requests.count] : NULL;
    if (made)
        status = wf_wire_check(
            sends ? MPI_Isend(data, (int)bytes, MPI_BYTE, peer, tag, engine->comm, made)
                  : MPI_Irecv(data, (int)bytes, MPI_BYTE, peer, tag, engine->comm, made));
    if (status != WEFT_OK) {
        free(completion.memory);
        return status;
    }
    engine->requests.count++;
    engine->completions.items[engine->completions.count++] = completion;
    if (completion.op)
        completion.op->pending++;
    return WEFT_OK;
}

static weft_status send_envelope(wf_progress_engine *engine, int32_t to,
                                 const wf_envelope *envelope, const void *inline_data)
{
    const size_t size = wf_inline_size(envelope);
    wf_envelope *const copy = malloc(sizeof *copy + size);
    if (!copy)
        return wf_mpi_no_memory();
    *copy = *envelope;
    if (size)
        memcpy(copy + 1, inline_data, size);
    WF_TRY(request(engine, true, copy, (int64_t)(sizeof *copy + size), to, WF_ENVELOPE_TAG,
                   (wf_mpi_completion){.memory = copy}));
    engine->envelopes[0]++;
    return WEFT_OK;
}

void wf_wire_send_envelope(wf_progress_engine *engine, int32_t to, const wf_envelope *envelope,
                           const void *inline_data)
{
    (void)send_envelope(engine, to, envelope, inline_data);
}

void wf_wire_notify(wf_progress_engine *engine, int32_t to, wf_envelope_kind kind)
{
    if (kind == WF_SHUTDOWN)
        (void)send_envelope(engine, to, &engine->shutdown_notice->envelope,
                            engine->shutdown_notice->inline_data);
    else
        (void)send_envelope(engine, to, &(wf_envelope){.kind = (int32_t)kind}, NULL);
}

/* The text names the rank on which the failure began. */
static weft_status send_failure(const wf_comm_op *op, int32_t to)
{
    static const char origin[] = "on rank ";
    const char *const message = wf_comm_op_message(op);
    char text[WF_MAX_INLINE];
    if (strncmp(message, origin, strlen(origin)) == 0)
        (void)snprintf(text, sizeof text, "%s", message);
    else
        (void)snprintf(text, sizeof text, "%s%d, %s", origin, op->engine->rank, message);
    const wf_envelope envelope = {.address = op->address,
                                  .bytes = (int64_t)strlen(text) + 1,
                                  .kind = WF_MESSAGE,
                                  .status = (int32_t)op->status,
                                  .code = op->code,
                                  .checksum = op->checksum};
    return send_envelope(op->engine, to, &envelope, text);
}

static weft_status send_data(wf_comm_op *op, const wf_step *step)
{
    wf_progress_engine *const engine = op->engine;
    wf_envelope envelope = {.address = op->address,
                            .bytes = step->sent.hi - step->sent.lo,
                            .kind = WF_MESSAGE,
                            .checksum = op->checksum};
    char *const data = envelope.bytes ? op->data + step->sent.lo : NULL;
    int32_t *const last_tag = &engine->peers[step->to].last_tag;
    if (envelope.bytes > WF_MAX_INLINE)
        envelope.data_tag = *last_tag = *last_tag % engine->most_tag + 1;
    WF_TRY(send_envelope(engine, step->to, &envelope, data));
    for (int64_t at = 0; at < envelope.bytes && envelope.data_tag; at += LARGEST_PIECE)
        WF_TRY(request(engine, true, data + at, wf_min(envelope.bytes - at, LARGEST_PIECE),
                       step->to, envelope.data_tag, (wf_mpi_completion){.op = op}));
    if (op->address.channel != WF_AGREEMENTS) {
        atomic_fetch_add(&engine->counters[WF_BYTES_SENT], envelope.bytes);
        atomic_fetch_add(&engine->counters[WF_MESSAGES_SENT], 1);
    }
    return WEFT_OK;
}

void wf_wire_trace(const wf_comm_op *op, bool is_sent)
{
    const wf_address *const address = &op->address;
    if (!op->engine->is_traced || address->channel == WF_AGREEMENTS)
        return;
    const wf_step *const step = wf_comm_op_step(op);
    const struct weft_interval part = is_sent ? step->sent : step->received;
    const uint64_t kind = (uint64_t)(uint32_t)address->channel << 32 | (uint32_t)address->phase;
    (void)(is_sent ? weft_trace_send : weft_trace_receive)(
        op->engine->context, op->node.event, is_sent ? step->to : step->from,
        (int64_t)((wf_mix(kind) + address->sequence) % (UINT64_C(1) << 53)),
        op->status == WEFT_OK ? part.hi - part.lo : 0);
}

void wf_wire_send(wf_comm_op *op)
{
    const wf_stored_message *const shutdown_notice = op->engine->shutdown_notice;
    const wf_step *const step = wf_comm_op_step(op);
    if (shutdown_notice) {
        wf_comm_op_fail(op, (weft_status)shutdown_notice->envelope.status, 0,
                        shutdown_notice->inline_data);
        return;
    }
    wf_wire_trace(op, true);
    fail_on_error(op, op->status == WEFT_OK ? send_data(op, step) : send_failure(op, step->to));
}

/* If there is no memory to receive dropped data into, a truncating receive still releases the
 * sender. */
void wf_wire_take(wf_progress_engine *engine, wf_comm_op *op, int32_t from,
                  const wf_envelope *envelope)
{
    for (int64_t at = 0; at < envelope->bytes && !engine->is_finalised; at += LARGEST_PIECE) {
        const int64_t bytes = wf_min(envelope->bytes - at, LARGEST_PIECE);
        char *const destination = op ? wf_comm_op_destination(op) : NULL;
        const wf_mpi_completion completion = {op, destination ? NULL : malloc((size_t)bytes),
                                              at + bytes == envelope->bytes};
        char *const data = destination ? destination + at : completion.memory;
        fail_on_error(op, request(engine, false, data, data ? bytes : 0, from, envelope->data_tag,
                                  completion));
    }
}

void wf_wire_listen(wf_progress_engine *engine)
{
    (void)MPI_Irecv(&engine->incoming, sizeof engine->incoming, MPI_BYTE, MPI_ANY_SOURCE,
                    WF_ENVELOPE_TAG, engine->comm, &engine->next_envelope);
}

static bool read_envelopes(wf_progress_engine *engine)
{
    int32_t count = 0;
    for (int has_come = 0; count < ENVELOPES_AT_ONCE; count++) {
        MPI_Status status;
        if (MPI_Test(&engine->next_envelope, &has_come, &status) != MPI_SUCCESS || !has_come)
            break;
        engine->envelopes[1]++;
        wf_matching_deliver(engine, status.MPI_SOURCE, &engine->incoming.envelope,
                            engine->incoming.inline_data);
        wf_wire_listen(engine);
    }
    return count > 0;
}

/* Completing a request may post further requests. */
static void complete_request(wf_progress_engine *engine, size_t nth, int error)
{
    const wf_mpi_completion completion = engine->completions.items[nth];
    engine->requests.items[nth] = MPI_REQUEST_NULL;
    free(completion.memory);
    if (!completion.op)
        return;
    fail_on_error(completion.op, wf_wire_check(error));
    if (completion.ends_receive)
        wf_matching_note_received(completion.op);
    wf_comm_op_count_down(completion.op);
}

static bool test_requests(wf_progress_engine *engine, size_t first)
{
    int indices[TESTED_AT_ONCE];
    MPI_Status statuses[TESTED_AT_ONCE];
    int count = 0;
    const int error =
        MPI_Testsome((int)wf_min((int64_t)(engine->requests.count - first), TESTED_AT_ONCE),
                     engine->requests.items + first, &count, indices, statuses);
    if ((error != MPI_SUCCESS && error != MPI_ERR_IN_STATUS) || count == MPI_UNDEFINED)
        return false;
    for (int k = 0; k < count; k++)
        complete_request(engine, first + (size_t)indices[k],
                         error ? statuses[k].MPI_ERROR : MPI_SUCCESS);
    return count > 0;
}

bool wf_wire_poll(wf_progress_engine *engine)
{
    const bool has_read = read_envelopes(engine);
    bool has_completed = false;
    for (size_t first = 0; first < engine->requests.count; first += TESTED_AT_ONCE)
        has_completed |= test_requests(engine, first);
    size_t kept = 0;
    for (size_t k = 0; k < engine->requests.count; k++) {
        engine->requests.items[kept] = engine->requests.items[k];
        engine->completions.items[kept] = engine->completions.items[k];
        kept += engine->requests.items[k] != MPI_REQUEST_NULL;
    }
    engine->requests.count = engine->completions.count = kept;
    return has_read || has_completed;
}
