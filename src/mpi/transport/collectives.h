/* The messages that make up a broadcast or an all-reduce on one rank. */
#ifndef WF_MPI_TRANSPORT_COLLECTIVES_H
#define WF_MPI_TRANSPORT_COLLECTIVES_H

#include "mpi/support.h"

enum { WF_NO_PEER = -1, WF_MAX_STEPS = 64 };

typedef enum { WF_REPLACE, WF_MINE_FIRST, WF_THEIRS_FIRST } wf_merging;

/* A send, a receive, or both at once. The intervals count bytes of the data. */
typedef struct {
    int32_t to, from;
    int32_t phase; /* distinguishes the messages of one collective between the same two ranks */
    wf_merging merging;
    struct weft_interval sent, received;
} wf_step;

/* These two fill in `steps`, and return their number. */
int32_t wf_steps_of_broadcast(wf_step *steps, int32_t rank, int32_t ranks, int32_t root,
                              int64_t bytes);

/* Every element is combined along the same tree, in the order of the ranks, whatever `count` is. */
int32_t wf_steps_of_all_reduce(wf_step *steps, int32_t rank, int32_t ranks, int64_t count,
                               int64_t element_size);

#endif
