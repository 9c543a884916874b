/* The collective calls that this rank has made: a running hash of all of them, and the
 * signatures of the latest ones. Any thread may use the history. Its lock is the innermost, so
 * the caller may hold any other lock. */
#ifndef WF_MPI_HISTORY_H
#define WF_MPI_HISTORY_H

#include "mpi/signature.h"

/* A point in a history. Calls count from 1, so zero stands for no point. */
typedef struct {
    uint64_t call;
    uint64_t hash; /* of that call and all before it */
} wf_checksum;

typedef struct {
    pthread_mutex_t lock;
    wf_checksum latest;
    bool is_complete; /* True once the close has been added as the last call. */

    /* Two ring buffers. They are NULL in a context of one rank, which keeps no history. */
    struct wf_call_history_entry *entries;
    unsigned char *records;
    uint64_t oldest;    /* the first call that the rings still hold */
    uint64_t next_byte; /* It only grows, and is taken modulo the size of `records`. */

    /* The call in which a thread waits for the other ranks outside the graph. */
    wf_signature awaited;
    uint64_t waits_begun;
    bool is_waiting;
} wf_call_history;

/* `history` must be zeroed. Call wf_call_history_free even if this fails. */
weft_status wf_call_history_init(wf_call_history *history, int32_t ranks);
void wf_call_history_free(wf_call_history *history);

void wf_call_history_add(wf_call_history *history, const wf_signature *signature);
void wf_call_history_add_last(wf_call_history *history, const wf_signature *signature);
wf_checksum wf_call_history_latest(wf_call_history *history);

/* Compares with a point in another rank's history. Returns the number of a call that both have
 * made, and at or before which they differ. Returns 0 if they agree, or if that cannot be told
 * because this rank has not made the call yet or has forgotten it. */
uint64_t wf_call_history_compare(wf_call_history *history, wf_checksum theirs);

/* Returns false if the call is forgotten or not yet made. `signature` may be NULL. */
bool wf_call_history_find(wf_call_history *history, uint64_t call, wf_checksum *checksum,
                          wf_signature *signature);

/* These three serve the report of a stall. wf_call_history_find_wait returns 0 if no thread waits,
 * and otherwise a number that is different for each wait. */
void wf_call_history_begin_wait(wf_call_history *history, const wf_signature *signature);
void wf_call_history_end_wait(wf_call_history *history);
uint64_t wf_call_history_find_wait(wf_call_history *history, wf_signature *signature);

#endif
