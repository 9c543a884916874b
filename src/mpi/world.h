/* libweft-mpi distributes buffers and kernels over the ranks of a communicator. It is an
 * extension of libweft, and calls libweft only through the public header and
 * <weft/detail/extension.h>. Of the other folders it uses only inline functions of region/ and
 * util/.
 *
 *   mpi/plan/       works out what each rank runs, sends and receives
 *   mpi/transport/  moves the messages
 *   mpi/            has the entry points and hooks, and turns plans into nodes
 *
 * A world is the ranks of one context, as one of them sees them. It is the `self` of the
 * extension's hooks. */
#ifndef WF_MPI_WORLD_H
#define WF_MPI_WORLD_H

#include "mpi/gpu_aware.h"
#include "mpi/plan/comm_plan.h"
#include "mpi/transport/progress.h"

/* How many messages have been submitted in each direction, for each peer and channel. */
typedef struct {
    pthread_mutex_t lock;
    struct wf_sequence {
        uint64_t key; /* 0 for a free entry */
        uint64_t next;
    } * table;
    size_t count, capacity;
} wf_sequences;

/* A map of a distributed slice. The program sees the slice `mapped` instead: a temporary copy,
 * or this rank's own block. */
typedef struct wf_mpi_mapping {
    struct wf_mpi_mapping *next; /* the next older mapping */
    weft_buffer slice, mapped;
    bool is_copy;
} wf_mpi_mapping;

typedef struct {
    wf_progress_engine engine;
    weft_context *context;
    weft_queue *queue; /* for gets and maps */
    /* It is marked as distributed, so a message that names it is handed to this library. */
    weft_buffer token;
    bool checks, is_open;
    /* Whether MPI accepts pointers to each kind of GPU's memory. */
    bool takes_memory_of[WF_GPU_KINDS];
    int finaliser; /* the key of an attribute of MPI_COMM_SELF */
    wf_sequences sequences;

    /* Held while a collective call is planned. It is recursive, because the body of a GPU task
     * can be called meanwhile, and may release a buffer. */
    pthread_mutex_t lock;
    wf_comm_plan plan;
    uint64_t collectives, agreements, creations;
    wf_distribution *distributions;
    wf_mpi_mapping *mappings;
} wf_world;

/* A request is the argument of a task that stands for a call of <weft/mpi.h>. */
typedef enum {
    WF_SEND,
    WF_RECEIVE,
    WF_BROADCAST,
    WF_ALL_REDUCE,
    WF_GATHER,
    WF_SCATTER
} wf_request_kind;

typedef struct {
    wf_request_kind kind;
    int32_t peer; /* or the root */
    int32_t tag;
    weft_operator how;
    weft_status status; /* of the root's own slice, which only it can check */
    char root_error[256];
} wf_request;

/* ---- sequences.c */

weft_status wf_sequence_take(wf_sequences *sequences, int32_t peer, int32_t channel, bool is_sent,
                             uint64_t *number);

/* ---- agreement.c. The caller holds the world's lock. These add a call to the rank's history.
 * With the option `check` they first wait for all ranks, and fail on each rank unless all make
 * the same call. */

/* Returns `refusal` if the ranks agree. A refused call is not added to the history. */
weft_status wf_agree_on_refusal(wf_world *world, const char *function, weft_status refusal);
weft_status wf_agree_on_creation(wf_world *world, const weft_operand_ *made, const weft_box *grid);

/* `verdict` is the result of examining the call. It is returned if the ranks agree. */
weft_status wf_agree_on_call(wf_world *world, const weft_call_ *call, weft_status verdict);

/* A local call sends nothing and changes no data. It is not added, since no result depends on
 * whether the other ranks make it. */
weft_status wf_agree_on_access(wf_world *world, const char *function, const weft_operand_ *operand,
                               weft_mode mode, bool is_local);

/* With the option `check`, the other ranks' calls are refused until they close too. */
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

/* Starts a collective call. If it returns WEFT_OK, the caller holds the world's lock. */
weft_status wf_world_enter(wf_world *world, bool is_inside_task);

/* Says whether the calling thread's next submission is part of a call on which the ranks have
 * already agreed. */
void wf_world_mark_agreed(bool is_agreed);

/* ---- The next three files add a call's nodes. After a failure this rank is out of step with
 * the others. */

/* nodes.c */

/* The data of a message. If `operand` is NULL, nothing is read or written, and the operation
 * fails with the error in `failure`. */
typedef struct {
    const weft_operand_ *operand;
    weft_box box;
    bool is_sent;
    const wf_request *failure;
    int64_t element_size;
} wf_payload;

static inline wf_payload wf_payload_of(const weft_operand_ *operand, weft_box box, bool is_sent)
{
    return (wf_payload){operand, box, is_sent, NULL, (int64_t)operand->type.size};
}

int64_t wf_payload_bytes(const wf_payload *payload);
weft_buffer wf_slice_of(const weft_operand_ *operand, const weft_box *box);

/* These two become the owner of `op`. It may be NULL, which means that memory ran out. */
weft_status wf_add_comm_op(weft_call_ *call, wf_comm_op *op, const char *name,
                           const weft_access *accesses, size_t count);
weft_status wf_add_payload(wf_world *world, weft_call_ *call, wf_comm_op *op, const char *name,
                           const wf_payload *payload);

weft_status wf_add_message(wf_world *world, weft_call_ *call, const wf_payload *payload,
                           int32_t peer, int32_t channel);

/* Makes the operation that is this rank's part in the next broadcast or all-reduce. */
wf_comm_op *wf_collective_new(wf_world *world, const wf_step *steps, int32_t count);

/* Makes an operation that combines `count` values from every rank. */
wf_comm_op *wf_all_reduce_new(wf_world *world, const weft_type *type, int64_t count);

/* The other ranks count on a call even if this rank alone refuses it. So the refusal becomes a
 * failed node that writes the slice, with the thread's error message. The slice may be a zeroed
 * handle. */
weft_status wf_spoil(wf_world *world, weft_call_ *call, weft_status refusal, weft_buffer slice);
weft_status wf_add_copy(wf_world *world, weft_call_ *call, weft_buffer to, weft_buffer from,
                        bool is_urgent);

/* launch.c: kernels, and calls that have no range. */
weft_status wf_add_launch(wf_world *world, weft_call_ *call);

/* copy.c. The first is for fills, prefetches and flushes, and the second for copies, gathers and
 * scatters. */
weft_status wf_add_own_part(wf_world *world, weft_call_ *call);
weft_status wf_add_move(wf_world *world, weft_call_ *call, const wf_request *request);

/* ---- host_access.c. These are hooks of the extension. */

weft_status wf_world_get(void *self, weft_buffer buffer, void *dense);
weft_status wf_world_put(void *self, weft_buffer buffer, const void *dense);
weft_status wf_world_map(void *self, weft_buffer buffer, weft_mode mode, weft_view *out);
weft_status wf_world_unmap(void *self, weft_buffer buffer);

/* ---- buffer.c */

weft_status wf_world_release(void *self, weft_buffer buffer);
void wf_distribution_free(wf_distribution *distribution);

/* Refuses a buffer that is not distributed. */
weft_status wf_describe_distributed(weft_buffer buffer, wf_world **world, weft_operand_ *operand);

#endif
