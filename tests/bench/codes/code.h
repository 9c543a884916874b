/* What the driver needs to know about a code. Each code has three files. NAME.c is the program for
 * Weft, as a user would first write it. NAME_openmp.c has the same loops under OpenMP. NAME.h has
 * what the two share. */
#ifndef BENCH_CODES_CODE_H
#define BENCH_CODES_CODE_H

#include <stdint.h>
#include <weft.h>

/* In both versions, `start` is not timed. It sets the initial state, so that every sample does the
 * same work, and the results do not depend on the number of rounds. */
typedef struct {
    void *(*create)(int64_t size);
    void (*start)(void *state);
    void (*run)(void *state, int steps);
} openmp_version;

typedef struct {
    void *(*create)(weft_context *context, weft_queue *queue, int64_t size);
    void (*start)(void *state, weft_queue *queue);
    void (*run)(void *state, weft_queue *queue, int steps);

    /* The steps in the smallest unit that repeats, or 0 if the loop cannot be recorded. */
    int period;
    /* Replays the recorded unit, if that needs more than weft_replay_times, such as amending. */
    void (*replay)(void *state, weft_queue *queue, weft_graph *unit, int steps);

    const openmp_version *peer;
    void (*check)(const void *state, const void *state_of_peer);
} code;

extern const code cg_code, elementwise_code, euler_code, fdtd_code, lbm_code, lj_code,
    montecarlo_code, multigrid_code, waves_code;

#endif
