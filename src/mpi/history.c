#include "mpi/history.h"

#include <stdlib.h>
#include <string.h>

/* A program can submit about 8,192 nodes ahead of what has run. So when a message arrives, the
 * call that it belongs to is nearly always still in the history. */
enum { MAX_CALLS = 8192, RECORD_BYTES = 1 << 20 };

typedef struct wf_call_history_entry {
    uint64_t running_hash, own_hash;
    uint64_t first_byte;
    uint32_t size;
    bool is_cut;
} entry;

weft_status wf_call_history_init(wf_call_history *history, int32_t ranks)
{
    (void)pthread_mutex_init(&history->lock, NULL);
    history->oldest = 1;
    if (ranks == 1)
        return WEFT_OK;
    history->entries = malloc(MAX_CALLS * sizeof *history->entries);
    /* The extra bytes let a record run past the end of the ring, so that none is split. */
    history->records = malloc(RECORD_BYTES + WF_SIGNATURE_BYTES);
    return history->entries && history->records ? WEFT_OK : wf_mpi_no_memory();
}

void wf_call_history_free(wf_call_history *history)
{
    free(history->entries);
    free(history->records);
    (void)pthread_mutex_destroy(&history->lock);
}

static entry *entry_of(const wf_call_history *history, uint64_t call)
{
    return &history->entries[call % MAX_CALLS];
}

static void add(wf_call_history *history, const wf_signature *signature, bool is_last)
{
    if (!history->entries)
        return;
    (void)pthread_mutex_lock(&history->lock);
    const uint64_t call = history->latest.call + 1;
    const uint64_t end = history->next_byte + signature->size;
    while (history->oldest < call &&
           (call - history->oldest >= MAX_CALLS ||
            end - entry_of(history, history->oldest)->first_byte > RECORD_BYTES))
        history->oldest++;
    history->latest = (wf_checksum){call, wf_hash_step(history->latest.hash, signature->hash)};
    *entry_of(history, call) = (entry){history->latest.hash, signature->hash, history->next_byte,
                                       signature->size, signature->is_cut};
    memcpy(history->records + history->next_byte % RECORD_BYTES, signature->record,
           signature->size);
    history->next_byte = end;
    history->is_complete = is_last;
    (void)pthread_mutex_unlock(&history->lock);
}

void wf_call_history_add(wf_call_history *history, const wf_signature *signature)
{
    add(history, signature, false);
}

void wf_call_history_add_last(wf_call_history *history, const wf_signature *signature)
{
    add(history, signature, true);
}

wf_checksum wf_call_history_latest(wf_call_history *history)
{
    (void)pthread_mutex_lock(&history->lock);
    const wf_checksum latest = history->latest;
    (void)pthread_mutex_unlock(&history->lock);
    return latest;
}

static bool holds(const wf_call_history *history, uint64_t call)
{
    return call >= history->oldest && call <= history->latest.call;
}

uint64_t wf_call_history_compare(wf_call_history *history, wf_checksum theirs)
{
    uint64_t differing = 0;
    (void)pthread_mutex_lock(&history->lock);
    if (history->is_complete && theirs.call > history->latest.call)
        differing = history->latest.call;
    else if (holds(history, theirs.call) &&
             entry_of(history, theirs.call)->running_hash != theirs.hash)
        differing = theirs.call;
    (void)pthread_mutex_unlock(&history->lock);
    return differing;
}

bool wf_call_history_find(wf_call_history *history, uint64_t call, wf_checksum *checksum,
                          wf_signature *signature)
{
    (void)pthread_mutex_lock(&history->lock);
    const entry *const found = holds(history, call) ? entry_of(history, call) : NULL;
    if (found)
        *checksum = (wf_checksum){call, found->running_hash};
    if (found && signature) {
        signature->hash = found->own_hash;
        signature->size = found->size;
        signature->is_cut = found->is_cut;
        memcpy(signature->record, history->records + found->first_byte % RECORD_BYTES, found->size);
    }
    (void)pthread_mutex_unlock(&history->lock);
    return found != NULL;
}

void wf_call_history_begin_wait(wf_call_history *history, const wf_signature *signature)
{
    (void)pthread_mutex_lock(&history->lock);
    history->awaited = *signature;
    history->waits_begun++;
    history->is_waiting = true;
    (void)pthread_mutex_unlock(&history->lock);
}

void wf_call_history_end_wait(wf_call_history *history)
{
    (void)pthread_mutex_lock(&history->lock);
    history->is_waiting = false;
    (void)pthread_mutex_unlock(&history->lock);
}

uint64_t wf_call_history_find_wait(wf_call_history *history, wf_signature *signature)
{
    (void)pthread_mutex_lock(&history->lock);
    const uint64_t number = history->is_waiting ? history->waits_begun : 0;
    if (number)
        *signature = history->awaited;
    (void)pthread_mutex_unlock(&history->lock);
    return number;
}
