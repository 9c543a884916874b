/* The progress engine of a rank: the only code that calls MPI while a context is open.
 *
 * Every message starts with an envelope, which is sent under one fixed MPI tag. The envelope has
 * the message's address, and then one of three things: a failure, the data if it is small, or
 * the MPI tag under which the data follows. The engine matches envelopes with receives itself,
 * since nodes become ready in any order.
 *
 * Messages are advanced by the thread that makes a node ready, and by idle workers. The engine's
 * progress thread advances them when those do not, and it alone does work that takes long.
 *
 * This is the main header of mpi/transport/. The folder calls MPI, libweft's services and the
 * history of calls. It knows nothing of distributions or communication plans. */
#ifndef WF_MPI_TRANSPORT_PROGRESS_H
#define WF_MPI_TRANSPORT_PROGRESS_H

#include <weft/mpi.h>

#include "mpi/transport/comm_op.h"

/* WF_MAX_INLINE bytes of data fit in an envelope. Common MPI libraries send a message of that
 * size eagerly, without waiting for the receiver. */
enum { WF_MAX_INLINE = 3968, WF_ENVELOPE_TAG = 0, WF_BUCKETS = 1024 };

typedef enum {
    WF_MESSAGE,
    WF_SUBSCRIBE, /* the sender waits for the receiver, and asks for its shutdown notice */
    WF_SHUTDOWN,  /* the shutdown notice: the sender will send no more, and says why */

    /* The rest are for mismatch.c. */
    WF_PROBE,       /* the sender is stuck at this checksum, which the receiver is to compare */
    WF_BISECTION,   /* a step in the search for the first call that differs */
    WF_DESCRIPTION, /* the sender's description of that call */
    WF_VERDICT,     /* a shutdown notice that ends the receiver's messages too */
} wf_envelope_kind;

/* The head of a message. Small data, or the text of a failure, follows it as inline data. */
typedef struct {
    wf_address address;
    int64_t bytes;
    int32_t kind, status, code, data_tag;
    wf_checksum checksum; /* of the sender's collective calls, or zero */
} wf_envelope;

/* A copy of an envelope with its inline data: a message that came before its receive was ready,
 * or a shutdown notice. */
typedef struct wf_stored_message {
    struct wf_stored_message *next;
    int32_t from;
    wf_envelope envelope;
    char inline_data[];
} wf_stored_message;

typedef struct {
    bool is_awaited, awaits_us;
    int32_t last_tag;
    wf_stored_message *shutdown_notice;
    /* The peer's latest probe. It may name a call that this rank has not made yet. */
    wf_checksum probe;
    wf_checksum stuck_at; /* used during a review, and zero otherwise */
    uint64_t last_probed; /* the call in the latest probe that was sent to the peer */
} wf_peer;

/* Later states know more about the mismatch. */
typedef enum { WF_NO_MISMATCH, WF_SEARCHING, WF_CALL_UNNAMED, WF_CALL_NAMED } wf_mismatch_state;

/* What this rank knows of ranks that make different calls. */
typedef struct {
    wf_mismatch_state state;
    int64_t next_review;

    /* During a search: the peer, a call at or before which the two ranks differ, and the time
     * limit. */
    int32_t peer;
    uint64_t call;
    int64_t deadline;
    wf_comm_op *held; /* receives that will fail once there is a verdict */

    char verdict[WF_MAX_INLINE];
} wf_mismatch;

#define WF_DIFFERENT_CALLS "the ranks make different calls: rank %d makes %s, but rank %d makes %s"

/* What to do when an MPI request completes. */
typedef struct {
    wf_comm_op *op; /* may be NULL */
    void *memory;   /* to free afterwards */
    bool ends_receive;
} wf_mpi_completion;

typedef enum {
    WF_BYTES_SENT,
    WF_BYTES_RECEIVED,
    WF_MESSAGES_SENT,
    WF_MESSAGE_COUNTERS
} wf_message_counter;

struct wf_progress_engine {
    weft_context *context;
    MPI_Comm comm;
    int32_t rank, ranks, most_tag;
    bool is_traced;
    _Atomic int64_t counters[WF_MESSAGE_COUNTERS];
    wf_call_history history;

    _Atomic(wf_comm_op *) inbox; /* operations that are ready to start, newest first */
    _Atomic int32_t op_count, long_op_count;
    atomic_bool has_requests, is_stopping;
    atomic_bool must_listen; /* After a mismatch, ranks that wait for this one need an answer. */
    _Atomic uint32_t thread_state; /* of the progress thread; also a futex */
    _Atomic uint8_t device;        /* the latest device whose memory MPI may be given, or 0 */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards all fields below, and the engine's calls of MPI */
    wf_comm_op *done;
    wf_peer *peers;
    wf_comm_op *posted[WF_BUCKETS];
    wf_stored_message *unexpected[WF_BUCKETS];
    wf_stored_message *shutdown_notice; /* this rank's own, once it has shut down */
    wf_stored_message *unclaimed;       /* the first message that no receive took */
    bool is_finalised;                  /* MPI may no longer be called */
    /* This rank shut down after a failure of its own, so its history has gaps. */
    bool has_dropped_out;
    wf_mismatch mismatch;

    WF_LIST(MPI_Request) requests;
    WF_LIST(wf_mpi_completion) completions;
    int64_t envelopes[2]; /* the numbers sent and received */
    MPI_Request next_envelope;
    struct {
        wf_envelope envelope;
        char inline_data[WF_MAX_INLINE];
    } incoming;
};

/* ---- progress.c. The caller does not hold the engine's lock. */

/* `engine` must be zeroed, and becomes the owner of the communicator. Call wf_progress_free even
 * if this fails. */
weft_status wf_progress_init(wf_progress_engine *engine, MPI_Comm comm);
weft_status wf_progress_open(wf_progress_engine *engine, weft_context *context);
void wf_progress_free(wf_progress_engine *engine);

void wf_progress_start(wf_comm_op *op);
void wf_progress_start_node(weft_external_ *node);

/* Starts an operation that has no node, and waits until it ends. */
void wf_progress_run(wf_comm_op *op);

/* Advances the messages, unless another thread is doing so or the work may take long. */
void wf_progress_try_advance(wf_progress_engine *engine);

/* Advances the messages even if that takes long. Returns whether anything happened. */
bool wf_progress_advance(wf_progress_engine *engine);
void wf_progress_stop_thread(wf_progress_engine *engine);

/* Pauses a polling loop that has waited for this many nanoseconds so far. */
void wf_progress_pause(int64_t waited);

/* ---- shutdown.c. Only the first function is called under the engine's lock. */

/* Makes the envelope this rank's shutdown notice, unless it has one already. Sends the notice to
 * the ranks that wait for this one, and fails the posted receives. */
void wf_progress_announce_shutdown(wf_progress_engine *engine, const wf_envelope *envelope,
                                   const char *text);

/* From now on all operations fail, here and on the ranks that wait for this one. */
void wf_progress_drop_out(wf_progress_engine *engine, weft_status status, const char *reason);

/* Collective. Call it once all operations have ended and the close is in the history. It fails
 * if the ranks have made different calls, or if a message was never received. */
weft_status wf_progress_close(wf_progress_engine *engine);

/* Called when the program finalises MPI while the context is still open. */
void wf_progress_abandon(wf_progress_engine *engine);

/* ---- wire.c. The caller holds the engine's lock. */

/* Sends the message of the operation's current step. */
void wf_wire_send(wf_comm_op *op);
void wf_wire_notify(wf_progress_engine *engine, int32_t to, wf_envelope_kind kind);

/* Sends an envelope that belongs to no operation. A failure to send it is ignored, since there
 * is nobody to report it to. */
void wf_wire_send_envelope(wf_progress_engine *engine, int32_t to, const wf_envelope *envelope,
                           const void *inline_data);

/* Receives the data that an envelope has announced. If `op` is NULL, the data is dropped. */
void wf_wire_take(wf_progress_engine *engine, wf_comm_op *op, int32_t from,
                  const wf_envelope *envelope);

void wf_wire_listen(wf_progress_engine *engine);

/* Returns whether anything has happened. */
bool wf_wire_poll(wf_progress_engine *engine);

/* Marks the message of the operation's current step in the trace. */
void wf_wire_trace(const wf_comm_op *op, bool is_sent);

/* Turns an MPI error code into a status, and sets the thread's error message. */
weft_status wf_wire_check(int error);

/* ---- mismatch.c. The caller holds the engine's lock. */

/* Checks an envelope that has matched its receive. Returns true if the ranks have made different
 * calls. Then the data must not be used, and the operation has failed or will fail. */
bool wf_mismatch_intercept(wf_comm_op *op, const wf_envelope *envelope);

/* Handles WF_PROBE and the kinds after it. */
void wf_mismatch_deliver(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                         const char *inline_data);

/* Looks for a mismatch that no message has shown. Call it often while nothing moves: it acts
 * only a few times a second. */
void wf_mismatch_review(wf_progress_engine *engine);

/* For the close. Once all ranks have done this and all envelopes have arrived, some ranks have a
 * verdict. */
void wf_mismatch_probe_next_rank(wf_progress_engine *engine);

/* ---- matching.c. The caller holds the engine's lock. */

/* Posts the receive of the operation's current step. */
void wf_matching_expect(wf_comm_op *op);
void wf_matching_deliver(wf_progress_engine *engine, int32_t from, const wf_envelope *envelope,
                         const char *inline_data);

/* After this rank has shut down: fails the posted receives, and drops the unexpected messages. */
void wf_matching_clear(wf_progress_engine *engine);

/* Counts and traces a message that has arrived completely. */
void wf_matching_note_received(const wf_comm_op *op);

/* Returns NULL if memory runs out. */
wf_stored_message *wf_stored_message_new(int32_t from, const wf_envelope *envelope,
                                         const char *inline_data);

static inline size_t wf_inline_size(const wf_envelope *envelope)
{
    return envelope->bytes <= WF_MAX_INLINE ? (size_t)envelope->bytes : 0;
}

#endif
