/* The end of a rank's messages. Nobody may be left waiting for it, and no letter left in MPI. */
#include <stdio.h>
#include <string.h>

#include "mpi/post.h"
#include "util/clock.h"

void wf_post_leave(wf_post *post, weft_status status, const char *reason)
{
    char text[WF_MOST_ENCLOSED];
    (void)snprintf(text, sizeof text, "on rank %d, %s", post->rank, reason);
    const wf_letter letter = {
        .bytes = (int64_t)strlen(text) + 1, .kind = WF_FAREWELL, .status = (int32_t)status};
    (void)pthread_mutex_lock(&post->lock);
    if (!post->farewell && (post->farewell = wf_arrival_new(post->rank, &letter, text))) {
        for (int32_t k = 0; k < post->ranks; k++)
            if (post->peers[k].awaits_us)
                wf_wire_notify(post, k, WF_FAREWELL);
        wf_mailbox_clear(post);
    }
    (void)pthread_mutex_unlock(&post->lock);
    (void)wf_post_advance(post);
}

static bool is_idle(wf_post *post)
{
    (void)wf_post_advance(post);
    return !atomic_load(&post->has_requests) && !atomic_load(&post->errands);
}

/* Workers may still look in, hence the lock. */
static weft_status count_all_letters(wf_post *post, int64_t totals[2])
{
    MPI_Request request = MPI_REQUEST_NULL;
    (void)pthread_mutex_lock(&post->lock);
    memcpy(totals, post->letters, sizeof post->letters);
    (void)pthread_mutex_unlock(&post->lock);
    int error = MPI_Iallreduce(MPI_IN_PLACE, totals, 2, MPI_INT64_T, MPI_SUM, post->comm, &request);
    int is_over = 0;
    for (const int64_t start = wf_now(); error == MPI_SUCCESS && !is_over;) {
        error = MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
        if (!wf_post_advance(post) && !is_over)
            wf_post_pause(wf_now() - start);
    }
    return wf_wire_check(error);
}

/* A letter can cause another, so all have arrived only when two counts in a row say so. */
static weft_status await_silence(wf_post *post)
{
    int64_t before[2] = {-1, -1};
    for (int64_t now[2];; memcpy(before, now, sizeof now)) {
        WF_TRY(count_all_letters(post, now));
        if (now[0] == now[1] && memcmp(before, now, sizeof now) == 0)
            break;
    }
    for (const int64_t start = wf_now(); !is_idle(post);)
        wf_post_pause(wf_now() - start);
    return WEFT_OK;
}

static weft_status tell_unclaimed(const wf_arrival *message)
{
    if (!message)
        return WEFT_OK;
    if (message->letter.address.channel >= 0)
        return wf_mpi_invalid("a message from rank %d with tag %d was never received",
                              message->from, message->letter.address.channel);
    return wf_mpi_invalid("a message from rank %d was never received: the ranks made different "
                          "calls, which check=1 would name",
                          message->from);
}

weft_status wf_post_close(wf_post *post)
{
    if (post->is_finalised)
        return wf_mpi_invalid("MPI was finalised before the context was closed");
    wf_post_stop_thread(post);
    wf_post_leave(post, WEFT_ERR_INVALID,
                  "the context was closed without sending a message that another rank waits for");
    WF_TRY(await_silence(post));
    (void)pthread_mutex_lock(&post->lock);
    const weft_status status = tell_unclaimed(post->unclaimed);
    (void)pthread_mutex_unlock(&post->lock);
    return status;
}

/* MPI still works here, and the other ranks are closing or finalising too. */
void wf_post_abandon(wf_post *post)
{
    wf_post_stop_thread(post);
    wf_post_leave(post, WEFT_ERR_INVALID, "MPI was finalised before the context was closed");
    (void)await_silence(post);
    (void)pthread_mutex_lock(&post->lock);
    (void)MPI_Cancel(&post->next_letter);
    (void)MPI_Wait(&post->next_letter, MPI_STATUS_IGNORE);
    (void)MPI_Comm_free(&post->comm);
    post->is_finalised = true;
    (void)pthread_mutex_unlock(&post->lock);
}
