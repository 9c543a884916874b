/* A communication operation is what one node of the graph does with other ranks: a list of steps
 * on some data.
 *
 * An operation that has failed still takes every step, and sends its failure in place of the
 * data. So a rank that waits for it learns the reason, and no rank is left waiting. */
#ifndef WF_MPI_TRANSPORT_COMM_OP_H
#define WF_MPI_TRANSPORT_COMM_OP_H

#include <stdatomic.h>

#include "mpi/history.h"
#include "mpi/transport/collectives.h"

typedef struct wf_progress_engine wf_progress_engine;
typedef struct wf_comm_op wf_comm_op;

/* Weft's own channels are negative. The channel of a program's message is its tag. */
enum { WF_TRANSFERS = -1, WF_COLLECTIVES = -2, WF_AGREEMENTS = -3 };

/* The address and the sender together identify the receive that a message is for. */
typedef struct {
    int32_t channel, phase;
    uint64_t sequence;
} wf_address;

enum { WF_NO_VIEW = -1 };

/* Sets each element of `to` from those of `first` and `second`. `to` is one of these two arrays.
 * It is called under the engine's lock, on whichever thread advances the messages. */
typedef void wf_combiner(const wf_comm_op *op, void *to, const void *first, const void *second,
                         int64_t count);

struct wf_comm_op {
    weft_external_ node;
    wf_progress_engine *engine;
    wf_comm_op *next; /* in the inbox, in a list of posted receives, or in the list `done` */
    wf_address address;
    wf_checksum checksum; /* of this rank's collective calls at the submission, or zero */

    /* These describe the operation, and are set before it starts. */
    int32_t source, target; /* indices into the node's views, or WF_NO_VIEW */
    int64_t bytes;
    size_t element_size;
    bool is_direct; /* the views are dense and in a device's memory */
    wf_combiner *combine;
    weft_operator how;
    /* If set, the source holds any number of partial results of this reduction. */
    const weft_parameter_ *reduction;
    /* If set, the operation has no node, and its creator frees it. */
    atomic_bool *is_done;

    weft_status status;
    int code;
    char *message; /* of the first failure; NULL if there was no memory for it */

    char *data;            /* What the steps work on. The creator may set it. */
    char *packed, *theirs; /* Owned memory for packed data and for a peer's operand, or NULL. */
    int32_t pending;       /* the number of things that the current step waits for */
    bool is_late;          /* a review has already seen the current step wait for its message */
    int32_t step_count, steps_begun;
    wf_step steps[];
};

/* Returns NULL if memory runs out. The operation has no views yet. */
wf_comm_op *wf_comm_op_new(wf_progress_engine *engine, const wf_step *steps, int32_t count);
void wf_comm_op_free(wf_comm_op *op);

/* Only the first failure counts. */
void wf_comm_op_fail(wf_comm_op *op, weft_status status, int code, const char *message);

/* ---- The caller holds the engine's lock. */

void wf_comm_op_begin(wf_comm_op *op);

/* Notes that one thing that the current step waits for has happened. After the last one, the
 * next step starts. */
void wf_comm_op_count_down(wf_comm_op *op);

static inline const wf_step *wf_comm_op_step(const wf_comm_op *op)
{
    return &op->steps[op->steps_begun - 1];
}

/* Returns where the current step's message is to be stored, or NULL if it is to be dropped. */
char *wf_comm_op_destination(const wf_comm_op *op);

static inline const char *wf_comm_op_message(const wf_comm_op *op)
{
    return op->message ? op->message : "a message failed, and the reason could not be kept";
}

/* ---- combine.c */

/* For weft_mpi_all_reduce. Returns NULL for a type that it does not support. */
wf_combiner *wf_combiner_of(const weft_type *type);

/* For a kernel's reduction. */
wf_combiner wf_combine_reduction;

#endif
