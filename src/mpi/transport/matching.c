/* Matches incoming envelopes with posted receives. A message that comes before its receive is
 * kept in a table of unexpected messages. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/transport/progress.h"

static size_t bucket_of(int32_t from, const wf_address *address)
{
    const uint64_t who = (uint64_t)(uint32_t)from << 32 | (uint32_t)address->channel;
    return wf_mix(wf_mix(who) + address->sequence) % WF_BUCKETS;
}

static bool is_same(const wf_address *a, const wf_address *b)
{
    return a->channel == b->channel && a->phase == b->phase && a->sequence == b->sequence;
}

wf_stored_message *wf_stored_message_new(int32_t from, const wf_envelope *envelope,
                                         const char *inline_data)
{
    wf_stored_message *const stored = malloc(sizeof *stored + wf_inline_size(envelope));
    if (!stored)
        return NULL;
    *stored = (wf_stored_message){NULL, from, *envelope};
    memcpy(stored->inline_data, inline_data, wf_inline_size(envelope));
    return stored;
}

void wf_matching_note_received(const wf_comm_op *op)
{
    const wf_step *const step = wf_comm_op_step(op);
    wf_wire_trace(op, false);
    if (op->status == WEFT_OK && op->address.channel != WF_AGREEMENTS)
        atomic_fetch_add(&op->engine->counters[WF_BYTES_RECEIVED],
                         step->received.hi - step->received.lo);
}

static void refuse_size(wf_comm_op *op, const wf_envelope *envelope)
{
    const wf_step *const step = wf_comm_op_step(op);
    char text[256];
    (void)snprintf(
        text, sizeof text,
        "a message from rank %d has %" PRId64 " bytes, where rank %d expects %" PRId64 "%s",
        step->from, envelope->bytes, op->engine->rank, step->received.hi - step->received.lo,
        envelope->address.channel < 0 ? ": the ranks differ in a struct that a subscript uses"
                                      : "");
    wf_comm_op_fail(op, WEFT_ERR_INVALID, 0, text);
}

/* Gives a message to its receive. A shutdown notice is treated like any other failure. */
static void accept(wf_comm_op *op, const wf_envelope *envelope, const char *inline_data)
{
    const wf_step *const step = wf_comm_op_step(op);
    if (wf_mismatch_intercept(op, envelope)) {
        if (envelope->data_tag)
            wf_wire_take(op->engine, NULL, step->from, envelope);
        return;
    }
    if (envelope->status != WEFT_OK)
        wf_comm_op_fail(op, (weft_status)envelope->status, envelope->code, inline_data);
    else if (envelope->bytes != step->received.hi - step->received.lo)
        refuse_size(op, envelope);
    if (envelope->data_tag) {
        wf_wire_take(op->engine, op, step->from, envelope);
        return;
    }
    if (wf_comm_op_destination(op))
        memcpy(wf_comm_op_destination(op), inline_data, wf_inline_size(envelope));
    if (envelope->kind == WF_MESSAGE)
        wf_matching_note_received(op);
}

void wf_matching_expect(wf_comm_op *op)
{
    wf_progress_engine *const engine = op->engine;
    const int32_t from = wf_comm_op_step(op)->from;
    const size_t bucket = bucket_of(from, &op->address);
    for (wf_stored_message **link = &engine->unexpected[bucket]; *link; link = &(*link)->next) {
        wf_stored_message *const stored = *link;
        if (stored->from != from || !is_same(&stored->envelope.address, &op->address))
            continue;
        *link = stored->next;
        accept(op, &stored->envelope, stored->inline_data);
        free(stored);
        return;
    }
    wf_peer *const peer = &engine->peers[from];
    const wf_stored_message *const shutdown_notice =
        engine->shutdown_notice ? engine->shutdown_notice : peer->shutdown_notice;
    if (shutdown_notice) {
        accept(op, &shutdown_notice->envelope, shutdown_notice->inline_data);
        return;
    }
    if (!peer->is_awaited)
        wf_wire_notify(engine, from, WF_SUBSCRIBE);
    peer->is_awaited = true;
    op->is_late = false;
    op->pending++;
    op->next = engine->posted[bucket];
    engine->posted[bucket] = op;
}

/* Fails the receives that wait for the rank `from`, or for any rank if that is WF_NO_PEER. They
 * are all unlinked first, because their next steps may join the same lists. */
static void give_up_on(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                       const char *reason)
{
    wf_comm_op *ended = NULL;
    for (size_t bucket = 0; bucket < WF_BUCKETS; bucket++) {
        for (wf_comm_op **link = &engine->posted[bucket], *op; (op = *link);) {
            if (from != WF_NO_PEER && wf_comm_op_step(op)->from != from) {
                link = &op->next;
                continue;
            }
            *link = op->next;
            op->next = ended;
            ended = op;
        }
    }
    for (wf_comm_op *next = NULL; ended; ended = next) {
        next = ended->next;
        accept(ended, envelope, reason);
        wf_comm_op_count_down(ended);
    }
}

static void drop(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                 const char *inline_data)
{
    if (envelope->data_tag)
        wf_wire_take(engine, NULL, from, envelope);
    if (!engine->unclaimed)
        engine->unclaimed = wf_stored_message_new(from, envelope, inline_data);
}

static void deliver_message(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                            const char *inline_data)
{
    const size_t bucket = bucket_of(from, &envelope->address);
    for (wf_comm_op **link = &engine->posted[bucket]; *link; link = &(*link)->next) {
        wf_comm_op *const op = *link;
        if (wf_comm_op_step(op)->from != from || !is_same(&op->address, &envelope->address))
            continue;
        *link = op->next;
        accept(op, envelope, inline_data);
        wf_comm_op_count_down(op);
        return;
    }
    wf_stored_message *const stored =
        engine->shutdown_notice ? NULL : wf_stored_message_new(from, envelope, inline_data);
    if (!stored) {
        drop(engine, from, envelope, inline_data);
        return;
    }
    stored->next = engine->unexpected[bucket];
    engine->unexpected[bucket] = stored;
}

void wf_matching_deliver(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                         const char *inline_data)
{
    wf_peer *const peer = &engine->peers[from];
    if (envelope->kind == WF_MESSAGE) {
        deliver_message(engine, from, envelope, inline_data);
    } else if (envelope->kind == WF_SHUTDOWN) {
        peer->shutdown_notice = wf_stored_message_new(from, envelope, inline_data);
        give_up_on(engine, from, envelope, inline_data);
    } else if (envelope->kind != WF_SUBSCRIBE) {
        wf_mismatch_deliver(engine, from, envelope, inline_data);
    } else if (engine->shutdown_notice) {
        wf_wire_notify(engine, from, WF_SHUTDOWN);
    } else {
        peer->awaits_us = true;
    }
}

void wf_matching_clear(wf_progress_engine *engine)
{
    for (size_t bucket = 0; bucket < WF_BUCKETS; bucket++) {
        for (wf_stored_message *stored; (stored = engine->unexpected[bucket]); free(stored)) {
            engine->unexpected[bucket] = stored->next;
            drop(engine, stored->from, &stored->envelope, stored->inline_data);
        }
    }
    give_up_on(engine, WF_NO_PEER, &engine->shutdown_notice->envelope,
               engine->shutdown_notice->inline_data);
}
