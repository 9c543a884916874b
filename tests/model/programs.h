/* The model test: random programs run on Weft and, one step at a time, on plain arrays.
 *
 *     WEFT_TEST_SEED      the first program's seed; the others follow it
 *     WEFT_TEST_PROGRAMS  how many programs each case runs
 *     WEFT_TEST_ACTIONS   ends each program after this many, to find the one at fault
 *     WEFT_TEST_VERBOSE   if set, each action is printed */
#ifndef TESTS_MODEL_PROGRAMS_H
#define TESTS_MODEL_PROGRAMS_H

#include "model.h"

/* A buffer to which all threads add, in any order. */
typedef struct {
    weft_queue *queue;
    weft_buffer buffer;
    _Atomic int32_t total;
} tally;

/* Programs with neighbouring seeds share a context, because opening a context takes longer than
 * running a program. */
typedef struct {
    int rank, sims, actions;
    bool may_fail;
    tally *tally; /* NULL unless several programs run at once */
} batch;

/* `band` may be NULL. Unless the program closes the context or fails, it leaves nothing in the
 * context. */
void run_program(const batch *of, uint64_t seed, array *band, bool closes);

#endif
