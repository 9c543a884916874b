/* A sampler takes one sample of one runtime: sampler.c and that runtime's file make the program.
 * Each sample is a process of its own, because OpenMP reads its settings before main. */
#ifndef BENCH_SAMPLER_H
#define BENCH_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

enum { LOOP_LENGTH = 1024 };

typedef struct sample {
    int threads;
    uint64_t count;  /* at most this many are submitted */
    double patience; /* seconds, after which no more are */
    uint64_t window; /* a wait follows every so many */
    bool replays;    /* Weft only: all `count` are recorded, and the second replay is timed */
    bool loops;      /* a submission is a parallel loop that adds 1 to each of `loop_values` */

    uint64_t submitted;
    double seconds; /* from the first submission until all have finished */
} sample;

extern double loop_values[LOOP_LENGTH];

/* Each runtime defines this. It starts up, calls drive, and shuts down. */
void take_sample(sample *taken);

void drive(sample *taken, void (*submit)(uint64_t index), void (*wait)(void));

_Noreturn void fail(const char *cause);

/* Ends the program, as one that cannot take such a sample. */
_Noreturn void decline(const char *reason);

#endif
