/* Shuts a rank's messages down. Afterwards no rank may be left waiting for this one, and no
 * envelope may be left inside MPI. */
#include <stdio.h>
#include <string.h>

#include "mpi/transport/progress.h"
#include "util/clock.h"

/* What the ranks add up at the close. */
enum { ENVELOPES_SENT, ENVELOPES_RECEIVED, HASHES, DROPOUTS, SUMS };

void wf_progress_announce_shutdown(wf_progress_engine *engine, const wf_envelope *envelope,
                                   const char *text)
{
    if (engine->shutdown_notice ||
        !(engine->shutdown_notice = wf_stored_message_new(engine->rank, envelope, text)))
        return;
    for (int32_t k = 0; k < engine->ranks; k++)
        if (engine->peers[k].awaits_us)
            wf_wire_notify(engine, k, WF_SHUTDOWN);
    wf_matching_clear(engine);
}

/* Only the notice of a close has a checksum, because only then is the history complete. */
static void shut_down(wf_progress_engine *engine, weft_status status, const char *reason,
                      bool is_closing)
{
    char text[WF_MAX_INLINE];
    (void)snprintf(text, sizeof text, "on rank %d, %s", engine->rank, reason);
    wf_envelope envelope = {
        .bytes = (int64_t)strlen(text) + 1, .kind = WF_SHUTDOWN, .status = (int32_t)status};
    if (is_closing)
        envelope.checksum = wf_call_history_latest(&engine->history);
    (void)pthread_mutex_lock(&engine->lock);
    engine->has_dropped_out |= !is_closing;
    wf_progress_announce_shutdown(engine, &envelope, text);
    (void)pthread_mutex_unlock(&engine->lock);
    (void)wf_progress_advance(engine);
}

void wf_progress_drop_out(wf_progress_engine *engine, weft_status status, const char *reason)
{
    shut_down(engine, status, reason, false);
}

static bool is_idle(wf_progress_engine *engine)
{
    (void)wf_progress_advance(engine);
    return !atomic_load(&engine->has_requests) && !atomic_load(&engine->op_count);
}

/* Adds up the counts of all ranks. It takes the lock because workers may still be polling. */
static weft_status add_up(wf_progress_engine *engine, uint64_t sums[SUMS])
{
    MPI_Request request = MPI_REQUEST_NULL;
    (void)pthread_mutex_lock(&engine->lock);
    sums[ENVELOPES_SENT] = (uint64_t)engine->envelopes[0];
    sums[ENVELOPES_RECEIVED] = (uint64_t)engine->envelopes[1];
    sums[HASHES] = wf_call_history_latest(&engine->history).hash;
    sums[DROPOUTS] = engine->has_dropped_out;
    (void)pthread_mutex_unlock(&engine->lock);
    int error =
        MPI_Iallreduce(MPI_IN_PLACE, sums, SUMS, MPI_UINT64_T, MPI_SUM, engine->comm, &request);
    int is_over = 0;
    for (const int64_t start = wf_now(); error == MPI_SUCCESS && !is_over;) {
        error = MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
        if (!wf_progress_advance(engine) && !is_over)
            wf_progress_pause(wf_now() - start);
    }
    return wf_wire_check(error);
}

/* Waits until no envelope is in flight. One envelope can cause another, so two counts in a row
 * must show that all have arrived. */
static weft_status await_quiescence(wf_progress_engine *engine, uint64_t sums[SUMS])
{
    for (uint64_t before = UINT64_MAX;; before = sums[ENVELOPES_RECEIVED]) {
        WF_TRY(add_up(engine, sums));
        if (sums[ENVELOPES_SENT] == before && sums[ENVELOPES_RECEIVED] == before)
            break;
    }
    for (const int64_t start = wf_now(); !is_idle(engine);)
        wf_progress_pause(wf_now() - start);
    return WEFT_OK;
}

/* Collective. Call it only when all ranks have found that they differ. Each rank fails with its
 * own verdict if that names a call, and otherwise with the best verdict that any rank has. */
static weft_status explain_mismatch(wf_progress_engine *engine)
{
    uint64_t sums[SUMS];
    (void)pthread_mutex_lock(&engine->lock);
    wf_mismatch_probe_next_rank(engine);
    (void)pthread_mutex_unlock(&engine->lock);
    WF_TRY(await_quiescence(engine, sums));

    (void)pthread_mutex_lock(&engine->lock);
    const wf_mismatch own = engine->mismatch;
    (void)pthread_mutex_unlock(&engine->lock);
    char verdict[sizeof own.verdict] = "the ranks make different calls";
    if (own.state > WF_SEARCHING)
        memcpy(verdict, own.verdict, sizeof verdict);
    int best[] = {(int)own.state, engine->rank};
    WF_TRY(wf_wire_check(MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2INT, MPI_MAXLOC, engine->comm)));
    WF_TRY(wf_wire_check(MPI_Bcast(verdict, sizeof verdict, MPI_CHAR, best[1], engine->comm)));
    return wf_mpi_invalid("%s", own.state == WF_CALL_NAMED ? own.verdict : verdict);
}

static weft_status report_unclaimed(const wf_stored_message *message)
{
    if (!message)
        return WEFT_OK;
    if (message->envelope.address.channel >= 0)
        return wf_mpi_invalid("a message from rank %d with tag %d was never received",
                              message->from, message->envelope.address.channel);
    return wf_mpi_invalid("a message from rank %d was never received: the ranks make different "
                          "calls",
                          message->from);
}

weft_status wf_progress_close(wf_progress_engine *engine)
{
    if (engine->is_finalised)
        return wf_mpi_invalid("MPI was finalised before the context was closed");
    wf_progress_stop_thread(engine);
    shut_down(engine, WEFT_ERR_INVALID,
              "the context was closed without sending a message that another rank waits for", true);
    uint64_t sums[SUMS];
    WF_TRY(await_quiescence(engine, sums));
    /* If the hashes are not all equal, then no rank finds that their sum is `ranks` times its own,
     * but for a chance of about ranks / 2^64. So all ranks decide alike. */
    const uint64_t agreeing_sum =
        (uint64_t)engine->ranks * wf_call_history_latest(&engine->history).hash;
    if (!sums[DROPOUTS] && sums[HASHES] != agreeing_sum)
        return explain_mismatch(engine);
    (void)pthread_mutex_lock(&engine->lock);
    const weft_status status = engine->mismatch.state > WF_SEARCHING
                                   ? wf_mpi_invalid("%s", engine->mismatch.verdict)
                                   : report_unclaimed(engine->unclaimed);
    (void)pthread_mutex_unlock(&engine->lock);
    return status;
}

/* MPI still works at this point, and the other ranks are closing or finalising too. */
void wf_progress_abandon(wf_progress_engine *engine)
{
    wf_progress_stop_thread(engine);
    wf_progress_drop_out(engine, WEFT_ERR_INVALID,
                         "MPI was finalised before the context was closed");
    uint64_t sums[SUMS];
    (void)await_quiescence(engine, sums);
    (void)pthread_mutex_lock(&engine->lock);
    (void)MPI_Cancel(&engine->next_envelope);
    (void)MPI_Wait(&engine->next_envelope, MPI_STATUS_IGNORE);
    (void)MPI_Comm_free(&engine->comm);
    engine->is_finalised = true;
    (void)pthread_mutex_unlock(&engine->lock);
}
