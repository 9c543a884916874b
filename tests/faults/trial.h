/* The calls that a scenario makes. It behaves as a program that continues whatever the calls
 * return. The model applies the calls that were accepted, so all that can be read afterwards must
 * be right. */
#ifndef TESTS_FAULTS_TRIAL_H
#define TESTS_FAULTS_TRIAL_H

#include "../model/model.h"
#include "../support/probe/probe.h"

/* ---- trial.c */

/* Returns whether `status` is WEFT_OK. Otherwise it checks that a fault was injected before, and
 * that the error has a message. */
bool went_well(weft_status status);

weft_queue *try_queue(const char *on, unsigned flags);
array *try_created(weft_box shape);
array *try_wrapped(weft_box shape);
array *adopt(array *made);

/* Returns a step that covers the whole of its slices. */
step step_of(step_kind kind, slice to, slice from);

void try_step(weft_queue *queue, step next);
void try_wait(weft_queue *queue);
void try_get(slice which);
void try_put(slice which);
void try_map(slice which);
void try_release(array *which);

/* Steps between try_record_begin and try_record_end are recorded. The graph's handle is NULL after
 * a failure. */
void try_record_begin(graph *into, weft_queue *queue);
array *try_temporary(graph *of, weft_box shape);
void try_record_end(weft_queue *queue);
void try_amend(graph *which, weft_queue *queue, int nth);
void try_replay(const graph *which, weft_queue *queue, int64_t times);

enum {
    OPENS = 1,    /* the calls that open the context and its device fail too */
    EVICTS = 2,   /* it evicts, so a failed copy may lose the only replica of some data */
    IS_SHORT = 4, /* it is short, so even a quick sweep fails every call */
};

typedef struct {
    void (*run)(void);
    const char *options;
    int flags;
} scenario;

/* Runs the scenario once, from the open to the close. */
void run_trial(const scenario *what, fault planned);

/* ---- sweep.c */

/* Runs the scenario twice for each call that it makes of each kind. The first run fails that call,
 * and the second fails all calls of its kind from there on.
 *
 *   WEFT_TEST_THOROUGH=1  tries every call, and not only a sample
 *   WEFT_TEST_FAULT=N     tries only the Nth call of each kind */
void sweep(scenario what);

#endif
