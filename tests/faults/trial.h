/* A scenario's calls, made as by a program that goes on whatever they return. The model follows
 * what was accepted, so whatever can be read afterwards must be right. */
#ifndef TESTS_FAULTS_TRIAL_H
#define TESTS_FAULTS_TRIAL_H

#include "../model/model.h"
#include "../probe/probe.h"

/* ---- trial.c */

/* Checks that a failure follows an injected one, and says why. Returns whether there was none. */
bool went_well(weft_status status);

weft_queue *try_queue(const char *on, unsigned flags);
array *try_created(weft_box shape);
array *try_wrapped(weft_box shape);
array *adopt(array *made);

/* A step over the whole of its slices. */
step step_of(step_kind kind, slice to, slice from);

void try_step(weft_queue *queue, step next);
void try_wait(weft_queue *queue);
void try_get(slice which);
void try_put(slice which);
void try_map(slice which);
void try_release(array *which);

/* Steps between the first two are recorded. The graph's handle is NULL after a failure. */
void try_record_begin(graph *into, weft_queue *queue);
array *try_temporary(graph *of, weft_box shape);
void try_record_end(weft_queue *queue);
void try_amend(graph *which, weft_queue *queue, int nth);
void try_replay(const graph *which, weft_queue *queue, int64_t times);

enum {
    OPENS = 1,    /* the calls that open the context and its device fail too */
    EVICTS = 2,   /* so a copy that fails may have been all that was left of some data */
    IS_SHORT = 4, /* so even a quick sweep fails every call */
};

typedef struct {
    void (*run)(void);
    const char *options;
    int flags;
} scenario;

/* One run, from the open to the close. */
void run_trial(const scenario *what, fault planned);

/* ---- sweep.c */

/* Runs it once for each call that it makes of each kind, and fails that call; and again, failing
 * all of its kind from there on.
 *
 *     WEFT_TEST_THOROUGH=1  takes every call, and not every few
 *     WEFT_TEST_FAULT=N     takes only the Nth of each kind */
void sweep(scenario what);

#endif
