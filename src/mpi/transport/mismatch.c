/* Detects ranks that make different collective calls, and finds the first call that differs.
 *
 * Every message carries the checksum of its sender's calls, and its data is used only if the
 * receiver has the same checksum. This check costs no extra message. If the checksums differ,
 * the two ranks bisect their histories to find the first call that differs, so that the error
 * can name it. The text of that error is the verdict. Then both ranks fail all their messages,
 * which would no longer match the right receives. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "mpi/transport/progress.h"
#include "util/clock.h"

#define TIME_BETWEEN_REVIEWS (250 * WF_MILLISECOND)

/* The search has a time limit, because a rank with no pending message reads no envelopes and so
 * may never answer. */
#define LONGEST_SEARCH (5 * WF_SECOND)

/* As far as is known, two ranks agree up to the call `agreed`. They differ at or before the call
 * `differing`. */
typedef struct {
    uint64_t agreed, differing;
} bounds;

static bool describe(wf_progress_engine *engine, uint64_t call, uint64_t *hash,
                     char text[WF_CALL_TEXT_SIZE])
{
    wf_checksum checksum;
    wf_signature signature;
    if (!wf_call_history_find(&engine->history, call, &checksum, &signature))
        return false;
    wf_signature_describe(&signature, text);
    *hash = signature.hash;
    return true;
}

/* Sends the next envelope of the search. It holds the checksum in the middle of the bounds or,
 * once the bounds are adjacent, the description of the call. Calls that this rank has forgotten
 * count as agreed. */
static void continue_search(wf_progress_engine *engine, int32_t peer, bounds known)
{
    wf_envelope envelope = {.kind = WF_BISECTION, .bytes = sizeof known};
    while (known.agreed + 1 < known.differing) {
        const uint64_t middle = known.agreed + (known.differing - known.agreed) / 2;
        if (wf_call_history_find(&engine->history, middle, &envelope.checksum, NULL)) {
            wf_wire_send_envelope(engine, peer, &envelope, &known);
            return;
        }
        known.agreed = middle;
    }
    char text[WF_CALL_TEXT_SIZE] = "";
    envelope = (wf_envelope){.kind = WF_DESCRIPTION, .checksum.call = known.differing};
    (void)describe(engine, known.differing, &envelope.checksum.hash, text);
    envelope.bytes = (int64_t)strlen(text) + 1;
    wf_wire_send_envelope(engine, peer, &envelope, text);
}

/* Returns false if a mismatch was known already. */
static bool note_mismatch(wf_progress_engine *engine, int32_t peer, uint64_t call)
{
    wf_mismatch *const mismatch = &engine->mismatch;
    if (mismatch->state != WF_NO_MISMATCH)
        return false;
    mismatch->state = WF_SEARCHING;
    mismatch->peer = peer;
    mismatch->call = call;
    mismatch->deadline = wf_now() + LONGEST_SEARCH;
    atomic_store(&engine->must_listen, true);
    return true;
}

static void begin_search(wf_progress_engine *engine, int32_t peer, uint64_t call)
{
    if (call && note_mismatch(engine, peer, call))
        continue_search(engine, peer, (bounds){0, call});
}

static wf_envelope verdict_envelope(const wf_mismatch *mismatch)
{
    return (wf_envelope){.bytes = (int64_t)strlen(mismatch->verdict) + 1,
                         .kind = WF_VERDICT,
                         .status = WEFT_ERR_INVALID,
                         .code = mismatch->state == WF_CALL_NAMED};
}

/* A later verdict replaces an earlier one only if it says more. */
static void conclude(wf_progress_engine *engine, wf_mismatch_state state, const char *verdict)
{
    wf_mismatch *const mismatch = &engine->mismatch;
    if (state <= mismatch->state)
        return;
    mismatch->state = state;
    (void)snprintf(mismatch->verdict, sizeof mismatch->verdict, "%s", verdict);
    atomic_store(&engine->must_listen, true);
    const wf_envelope envelope = verdict_envelope(mismatch);
    wf_progress_announce_shutdown(engine, &envelope, mismatch->verdict);
    for (wf_comm_op *op; (op = mismatch->held);) {
        mismatch->held = op->next;
        wf_comm_op_fail(op, WEFT_ERR_INVALID, 0, mismatch->verdict);
        wf_comm_op_count_down(op);
    }
}

static void conclude_without_name(wf_progress_engine *engine, int32_t peer, uint64_t call)
{
    char own[WF_CALL_TEXT_SIZE] = "too far back to be named";
    char verdict[WF_MAX_INLINE];
    uint64_t hash = 0;
    (void)describe(engine, call, &hash, own);
    (void)snprintf(verdict, sizeof verdict,
                   "the ranks make different calls: rank %d and rank %d differ at or before their "
                   "collective call %" PRIu64 ", which on rank %d is %s; check=1 names the first "
                   "call that differs, unless only a struct does",
                   engine->rank, peer, call, engine->rank, own);
    conclude(engine, WF_CALL_UNNAMED, verdict);
}

/* The envelope has the number and the hash of one of the peer's calls, and `theirs` describes
 * that call. */
static void compare_descriptions(wf_progress_engine *engine, int32_t peer,
                                 const wf_envelope *envelope, const char *theirs)
{
    const uint64_t call = envelope->checksum.call;
    char own[WF_CALL_TEXT_SIZE];
    char verdict[WF_MAX_INLINE];
    uint64_t hash = 0;
    if (*theirs && describe(engine, call, &hash, own) && hash != envelope->checksum.hash) {
        const bool is_first = engine->rank < peer;
        (void)snprintf(verdict, sizeof verdict, WF_DIFFERENT_CALLS ", as collective call %" PRIu64,
                       is_first ? engine->rank : peer, is_first ? own : theirs,
                       is_first ? peer : engine->rank, is_first ? theirs : own, call);
        conclude(engine, WF_CALL_NAMED, verdict);
    } else {
        conclude_without_name(engine, peer, call);
    }
    const wf_envelope answer = verdict_envelope(&engine->mismatch);
    wf_wire_send_envelope(engine, peer, &answer, engine->mismatch.verdict);
}

static void bisect(wf_progress_engine *engine, int32_t peer, const wf_envelope *envelope,
                   const char *inline_data)
{
    bounds known;
    memcpy(&known, inline_data, sizeof known);
    (void)note_mismatch(engine, peer, known.differing);
    if (wf_call_history_compare(&engine->history, envelope->checksum))
        known.differing = envelope->checksum.call;
    else
        known.agreed = envelope->checksum.call;
    continue_search(engine, peer, known);
}

/* A rank that has dropped out ignores probes: it misses calls through no fault of the program,
 * and has already sent the reason. At the close a probe is followed up even if a mismatch is
 * known, because it may identify the call. */
static void check_probe(wf_progress_engine *engine, int32_t peer)
{
    wf_checksum *const probe = &engine->peers[peer].probe;
    const uint64_t call =
        engine->has_dropped_out ? 0 : wf_call_history_compare(&engine->history, *probe);
    if (!call)
        return;
    *probe = (wf_checksum){0};
    if (note_mismatch(engine, peer, call) || engine->mismatch.state == WF_CALL_UNNAMED)
        continue_search(engine, peer, (bounds){0, call});
}

void wf_mismatch_deliver(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                         const char *inline_data)
{
    if (envelope->kind == WF_PROBE) {
        engine->peers[from].probe = envelope->checksum;
        check_probe(engine, from);
    } else if (envelope->kind == WF_BISECTION) {
        bisect(engine, from, envelope, inline_data);
    } else if (envelope->kind == WF_DESCRIPTION) {
        compare_descriptions(engine, from, envelope, inline_data);
    } else {
        conclude(engine, envelope->code ? WF_CALL_NAMED : WF_CALL_UNNAMED, inline_data);
    }
}

/* Returns a call at or before which the two ranks differ, or 0. Both ends of a collective
 * message belong to the same call, so their checksums must be equal. The program's own messages
 * may be sent and received at different points, so their checksums are compared with the
 * receiver's history. */
static uint64_t find_differing_call(const wf_comm_op *op, const wf_envelope *envelope)
{
    const wf_checksum own = op->checksum;
    const wf_checksum theirs = envelope->checksum;
    if (!theirs.call)
        return 0;
    if (op->address.channel >= 0)
        return wf_call_history_compare(&op->engine->history, theirs);
    if (own.call == theirs.call && own.hash == theirs.hash)
        return 0;
    return own.call < theirs.call ? own.call : theirs.call;
}

bool wf_mismatch_intercept(wf_comm_op *op, const wf_envelope *envelope)
{
    wf_progress_engine *const engine = op->engine;
    wf_mismatch *const mismatch = &engine->mismatch;
    begin_search(engine, wf_comm_op_step(op)->from, find_differing_call(op, envelope));
    if (mismatch->state == WF_NO_MISMATCH)
        return false;
    if (mismatch->state == WF_SEARCHING) {
        op->pending++;
        op->next = mismatch->held;
        mismatch->held = op;
    } else {
        wf_comm_op_fail(op, WEFT_ERR_INVALID, 0, mismatch->verdict);
    }
    return true;
}

/* Looks at the receives that have waited since the last review. For each peer, the earliest of
 * them shows the call at which this rank is stuck. */
static void note_late_receive(wf_progress_engine *engine, wf_comm_op *op)
{
    wf_checksum *const stuck_at = &engine->peers[wf_comm_op_step(op)->from].stuck_at;
    if (op->is_late && op->checksum.call && (!stuck_at->call || op->checksum.call < stuck_at->call))
        *stuck_at = op->checksum;
    op->is_late = true;
}

static void send_probe(wf_progress_engine *engine, int32_t to, wf_checksum checksum)
{
    wf_wire_send_envelope(engine, to, &(wf_envelope){.kind = WF_PROBE, .checksum = checksum}, NULL);
}

/* Ranks that differ may wait for each other without any message matching a receive. So this
 * checks the unexpected messages, and sends probes for the receives that are late. */
static void look_for_mismatch(wf_progress_engine *engine)
{
    for (size_t bucket = 0; bucket < WF_BUCKETS; bucket++) {
        for (const wf_stored_message *early = engine->unexpected[bucket]; early;
             early = early->next)
            begin_search(engine, early->from,
                         wf_call_history_compare(&engine->history, early->envelope.checksum));
        for (wf_comm_op *op = engine->posted[bucket]; op; op = op->next)
            note_late_receive(engine, op);
    }
    for (int32_t k = 0; k < engine->ranks; k++) {
        wf_peer *const peer = &engine->peers[k];
        if (peer->probe.call)
            check_probe(engine, k);
        if (peer->stuck_at.call && peer->stuck_at.call != peer->last_probed) {
            send_probe(engine, k, peer->stuck_at);
            peer->last_probed = peer->stuck_at.call;
        }
        peer->stuck_at = (wf_checksum){0};
    }
}

void wf_mismatch_review(wf_progress_engine *engine)
{
    wf_mismatch *const mismatch = &engine->mismatch;
    const int64_t now = wf_now();
    if (now < mismatch->next_review)
        return;
    mismatch->next_review = now + TIME_BETWEEN_REVIEWS;
    if (mismatch->state == WF_NO_MISMATCH)
        look_for_mismatch(engine);
    else if (mismatch->state == WF_SEARCHING && now > mismatch->deadline)
        conclude_without_name(engine, mismatch->peer, mismatch->call);
}

void wf_mismatch_probe_next_rank(wf_progress_engine *engine)
{
    send_probe(engine, (engine->rank + 1) % engine->ranks,
               wf_call_history_latest(&engine->history));
}
