/* An errand is what one node of the graph does with other ranks: a list of steps on some data.
 *
 * One that has failed still takes every step, and sends its failure in place of the data. So a rank
 * that waits for it learns why, and nobody is left waiting. */
#ifndef WF_MPI_ERRAND_H
#define WF_MPI_ERRAND_H

#include <stdatomic.h>

#include "mpi/steps.h"

typedef struct wf_post wf_post;
typedef struct wf_errand wf_errand;

/* A user's tag is its own channel. */
enum { WF_PARCELS = -1, WF_COLLECTIVES = -2, WF_AGREEMENTS = -3 };

/* With the sender, it says which receive a message is for. */
typedef struct {
    int32_t channel, phase;
    uint64_t sequence;
} wf_address;

enum { WF_NO_VIEW = -1 };

/* Sets each element of `to` from those of `first` and `second`. It is one of the two. */
typedef void wf_combiner(const wf_errand *errand, void *to, const void *first, const void *second,
                         int64_t count);

struct wf_errand {
    weft_outside_ node;
    wf_post *post;
    wf_errand *next; /* in the inbox, among those that wait for a message, or among those done */
    wf_address address;

    /* These say what it is, and are set before it starts. */
    int32_t source, target; /* views of the node */
    int64_t bytes;
    size_t element_size;
    bool is_direct; /* its views are of a device's memory, and dense */
    wf_combiner *combine;
    weft_operator how;
    const weft_parameter_ *reduction; /* if set, the source holds any number of its partials */
    atomic_bool *is_done;             /* if set, there is no node, and it is the owner's to free */

    weft_status status;
    int code;
    char *message; /* of the first failure; NULL if there was no memory for it */

    char *data;            /* may be set by the owner */
    char *packed, *theirs; /* its own memory, or NULL */
    int32_t pending;       /* things that the present step waits for */
    int32_t step_count, steps_begun;
    wf_step steps[];
};

/* NULL for want of memory. It has no views yet. */
wf_errand *wf_errand_new(wf_post *post, const wf_step *steps, int32_t count);
void wf_errand_free(wf_errand *errand);

/* Only the first failure counts. */
void wf_errand_fail(wf_errand *errand, weft_status status, int code, const char *message);

/* ---- Under the post's lock */

void wf_errand_begin(wf_errand *errand);

/* One of the things that its step waits for has happened. */
void wf_errand_count_down(wf_errand *errand);

static inline const wf_step *wf_errand_step(const wf_errand *errand)
{
    return &errand->steps[errand->steps_begun - 1];
}

/* Where the present step's message goes. NULL if it is to be dropped. */
char *wf_errand_landing(const wf_errand *errand);

static inline const char *wf_errand_message(const wf_errand *errand)
{
    return errand->message ? errand->message : "a message failed, and the reason could not be kept";
}

/* ---- arithmetic.c */

/* For weft_mpi_all_reduce. NULL if the type is not one that it takes. */
wf_combiner *wf_combiner_of(const weft_type *type);

/* For a kernel's reduction. */
wf_combiner wf_combine_reduction;

#endif
