/* The ranks of a context, as one of them sees them: the `self` of libweft's extension. */
#ifndef WF_MPI_WORLD_H
#define WF_MPI_WORLD_H

#include "mpi/itinerary.h"
#include "mpi/post.h"

/* How many messages have gone, or been expected, each way with each peer on each channel. */
typedef struct {
    pthread_mutex_t lock;
    struct wf_sequence {
        uint64_t key; /* 0 for a free entry */
        uint64_t next;
    } * table;
    size_t count, capacity;
} wf_sequences;

/* A map of a distributed slice, which shows another slice. */
typedef struct wf_showing {
    struct wf_showing *next; /* older */
    weft_buffer slice, shown;
    bool is_copy;
} wf_showing;

typedef struct {
    wf_post post;
    weft_context *context;
    weft_queue *queue; /* for gets and maps */
    weft_buffer token; /* is distributed, and named by messages so that they come here */
    bool checks, is_open;
    bool takes_memory_of[3]; /* MPI does, for each wf_card_kind */
    int finaliser;           /* a key of MPI_COMM_SELF */
    wf_sequences sequences;

    /* Held while a collective call is planned. Recursive, as a GPU's body can be called meanwhile,
     * and may release a buffer. */
    pthread_mutex_t lock;
    wf_itinerary plan;
    uint64_t collectives, agreements, creations;
    wf_spread *spreads;
    wf_showing *showings;
} wf_world;

typedef enum { WF_CUDA_CARD, WF_HIP_CARD, WF_SIM_CARD } wf_card_kind;

/* What the tasks that stand for the calls of <weft/mpi.h> have as arguments. */
typedef enum { WF_SEND, WF_RECEIVE, WF_BROADCAST, WF_ALL_REDUCE, WF_GATHER, WF_SCATTER } wf_verb;

typedef struct {
    wf_verb verb;
    int32_t peer; /* or the root */
    int32_t tag;
    weft_operator how;
    weft_status status; /* of the root's own slice, which only it can check */
    char complaint[256];
} wf_request;

/* ---- sequences.c */

weft_status wf_sequence_take(wf_sequences *sequences, int32_t peer, int32_t channel, bool is_sent,
                             uint64_t *number);

/* ---- agreement.c. Under the world's lock. They do nothing without the option `check`; with it
 * they wait for all ranks, and fail on each unless all make the same call. */

WF_PRINTF(2, 3) weft_status wf_agree(wf_world *world, const char *format, ...);

/* `verdict` is that of examining it, and is returned if they agree. */
weft_status wf_agree_on_call(wf_world *world, const weft_call_ *call, weft_status verdict);
weft_status wf_agree_on_access(wf_world *world, const char *function, const weft_operand_ *operand,
                               weft_mode mode);

/* Refuses the others' calls until they close too. */
weft_status wf_agree_to_close(wf_world *world);

/* ---- submit.c */

weft_status wf_world_submit(void *self, weft_call_ *call);
void wf_world_drop_out(void *self, weft_status status);

/* The body of the tasks that have a wf_request. They never run. */
weft_body wf_request_body;

static inline const wf_request *wf_request_of(const weft_call_ *call)
{
    return call->task && call->task->cpu == wf_request_body ? call->args : NULL;
}

/* For the start of a collective call. After WEFT_OK the caller holds the world's lock. */
weft_status wf_world_enter(wf_world *world, bool is_inside_task);

/* The calling thread's next submission is part of a call that has been agreed on. */
void wf_world_vouch(void);

/* ---- The rest adds a call's nodes. A failure leaves this rank out of step with the others. */

/* nodes.c */

/* What travels. Without an operand nothing is read or written, and the errand has the failure. */
typedef struct {
    const weft_operand_ *operand;
    weft_box box;
    bool is_sent;
    const wf_request *failure;
    int64_t element_size;
} wf_cargo;

static inline wf_cargo wf_cargo_of(const weft_operand_ *operand, weft_box box, bool is_sent)
{
    return (wf_cargo){operand, box, is_sent, NULL, (int64_t)operand->type.size};
}

int64_t wf_cargo_bytes(const wf_cargo *cargo);
weft_buffer wf_slice_of(const weft_operand_ *operand, const weft_box *box);

/* These two take the errand over. It may be NULL, for want of memory. */
weft_status wf_add_errand(weft_call_ *call, wf_errand *errand, const char *name,
                          const weft_access *accesses, size_t count);
weft_status wf_add_cargo(wf_world *world, weft_call_ *call, wf_errand *errand, const char *name,
                         const wf_cargo *cargo);

weft_status wf_add_message(wf_world *world, weft_call_ *call, const wf_cargo *cargo, int32_t peer,
                           int32_t channel);

/* An errand that will combine `count` values of every rank. */
wf_errand *wf_all_reduce_new(wf_world *world, const weft_type *type, int64_t count);

/* What one rank alone refuses, the others count on. So it becomes a failure that spoils the slice,
 * with the thread's message. The slice may be zeroed. */
weft_status wf_spoil(wf_world *world, weft_call_ *call, weft_status refusal, weft_buffer slice);
weft_status wf_add_copy(wf_world *world, weft_call_ *call, weft_buffer to, weft_buffer from,
                        bool is_urgent);

/* launch.c: kernels, and calls that have no range. */
weft_status wf_add_launch(wf_world *world, weft_call_ *call);

/* move.c: fills, prefetches and flushes; copies, gathers and scatters. */
weft_status wf_add_own_part(wf_world *world, weft_call_ *call);
weft_status wf_add_move(wf_world *world, weft_call_ *call, const wf_request *request);

/* ---- access.c. The extension's hooks. */

weft_status wf_world_get(void *self, weft_buffer buffer, void *dense);
weft_status wf_world_put(void *self, weft_buffer buffer, const void *dense);
weft_status wf_world_map(void *self, weft_buffer buffer, weft_mode mode, weft_view *out);
weft_status wf_world_unmap(void *self, weft_buffer buffer);

/* ---- buffer.c */

weft_status wf_world_release(void *self, weft_buffer buffer);
void wf_spread_free(wf_spread *spread);

/* Refuses a buffer that is not distributed. */
weft_status wf_describe_spread(weft_buffer buffer, wf_world **world, weft_operand_ *operand);

#endif
