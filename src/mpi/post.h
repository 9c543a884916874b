/* A rank's post office: the only code that calls MPI while a context is open.
 *
 * Every message starts with a letter under one MPI tag. That has the address, and then a failure,
 * or the data if it is small, or else the tag under which the data follows. Letters are matched to
 * receives here, since nodes become ready in any order.
 *
 * Whoever makes a node ready, and workers without work, advance the messages. A thread of the
 * post's own does so when they do not, and alone does what takes long. */
#ifndef WF_MPI_POST_H
#define WF_MPI_POST_H

#include <weft/mpi.h>

#include "mpi/errand.h"

/* Common MPI libraries send a letter of this size without waiting for the receiver. */
enum { WF_MOST_ENCLOSED = 3968, WF_LETTER_TAG = 0, WF_BUCKETS = 1024 };

typedef enum {
    WF_MESSAGE,
    WF_INTEREST, /* the sender waits for the receiver, and wants to hear when that leaves */
    WF_FAREWELL, /* the sender will send no more, and says why */
} wf_letter_kind;

/* The data or the text of a failure follows it. */
typedef struct {
    wf_address address;
    int64_t bytes;
    int32_t kind, status, code, data_tag;
} wf_letter;

/* A letter that came before its receive was ready. */
typedef struct wf_arrival {
    struct wf_arrival *next;
    int32_t from;
    wf_letter letter;
    char enclosed[];
} wf_arrival;

typedef struct {
    bool is_awaited, awaits_us;
    int32_t last_tag;
    wf_arrival *farewell;
} wf_peer;

/* Why an MPI request was made. */
typedef struct {
    wf_errand *errand; /* may be NULL */
    void *memory;      /* to free afterwards */
    bool ends_receive;
} wf_purpose;

typedef enum { WF_BYTES_SENT, WF_BYTES_RECEIVED, WF_MESSAGES_SENT, WF_TALLIES } wf_post_tally;

struct wf_post {
    weft_context *context;
    MPI_Comm comm;
    int32_t rank, ranks, most_tag;
    bool is_traced;
    _Atomic int64_t tallies[WF_TALLIES];

    _Atomic(wf_errand *) inbox; /* newest first */
    _Atomic int32_t errands, long_errands;
    atomic_bool has_requests, is_stopping;
    _Atomic uint32_t mood;  /* the thread's, and a futex */
    _Atomic uint8_t device; /* the latest whose memory MPI may be given, or 0 */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* of all below, and of MPI */
    wf_errand *done;
    wf_peer *peers;
    wf_errand *waiting[WF_BUCKETS];
    wf_arrival *arrivals[WF_BUCKETS];
    wf_arrival *farewell;  /* its own, once it has left */
    wf_arrival *unclaimed; /* the first message that no receive took */
    bool is_finalised;     /* MPI may no longer be called */

    WF_LIST(MPI_Request) requests;
    WF_LIST(wf_purpose) purposes;
    int64_t letters[2]; /* sent and received */
    MPI_Request next_letter;
    struct {
        wf_letter letter;
        char enclosed[WF_MOST_ENCLOSED];
    } incoming;
};

/* ---- post.c. Without the lock. */

/* `post` starts zeroed, and takes the communicator over. It needs the free even after a failure. */
weft_status wf_post_init(wf_post *post, MPI_Comm comm);
weft_status wf_post_open(wf_post *post, weft_context *context);
void wf_post_free(wf_post *post);

void wf_post_start(wf_errand *errand);
void wf_post_start_node(weft_outside_ *node);

/* Starts an errand that has no node, and waits for it. */
void wf_post_run(wf_errand *errand);

/* Advances the messages, unless another thread is at it or that may take long. */
void wf_post_nudge(wf_post *post);

/* Advances them whatever it takes. Returns whether anything happened. */
bool wf_post_advance(wf_post *post);
void wf_post_stop_thread(wf_post *post);

/* One pause of a loop that has waited for this many nanoseconds. */
void wf_post_pause(int64_t waited);

/* ---- parting.c. Without the lock. */

/* From now on all errands fail, here and on the ranks that wait for this one. */
void wf_post_leave(wf_post *post, weft_status status, const char *reason);

/* Collective, once all errands have ended. Fails if a message was never received. */
weft_status wf_post_close(wf_post *post);

/* The program is finalising MPI with the context still open. */
void wf_post_abandon(wf_post *post);

/* ---- wire.c. Under the lock. */

/* Sends the message of the errand's present step. */
void wf_wire_send(wf_errand *errand);
void wf_wire_notify(wf_post *post, int32_t to, wf_letter_kind kind);

/* Takes the data that a letter has announced. Without an errand it is dropped. */
void wf_wire_take(wf_post *post, wf_errand *errand, int32_t from, const wf_letter *letter);

void wf_wire_listen(wf_post *post);

/* Returns whether anything has happened. */
bool wf_wire_poll(wf_post *post);

/* Marks the message of the errand's present step in the trace. */
void wf_wire_trace(const wf_errand *errand, bool is_sent);

/* Sets the thread's message from one of MPI's error codes. */
weft_status wf_wire_check(int error);

/* ---- mailbox.c. Under the lock. */

/* Makes the errand's present step wait for its message. */
void wf_mailbox_expect(wf_errand *errand);
void wf_mailbox_deliver(wf_post *post, int32_t from, const wf_letter *letter, const char *enclosed);

/* After this rank's farewell: ends the receives that wait, and drops what has arrived. */
void wf_mailbox_clear(wf_post *post);

/* The whole message is in. */
void wf_mailbox_note_received(const wf_errand *errand);

/* NULL for want of memory. */
wf_arrival *wf_arrival_new(int32_t from, const wf_letter *letter, const char *enclosed);

static inline size_t wf_enclosed_size(const wf_letter *letter)
{
    return letter->bytes <= WF_MOST_ENCLOSED ? (size_t)letter->bytes : 0;
}

#endif
