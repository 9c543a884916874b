/* A sampler is a program that takes one sample of one runtime. It is linked from sampler.c and that
 * runtime's file. Each sample is a separate process, because OpenMP reads its settings before
 * main. */
#ifndef BENCH_SAMPLER_H
#define BENCH_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

enum { LOOP_LENGTH = 1024 };

typedef struct sample {
    int threads;
    uint64_t count;  /* at most this many tasks are submitted */
    double patience; /* no more are submitted after this many seconds */
    uint64_t window; /* the number of tasks between two waits */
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

/* Ends the program, and reports that this runtime cannot take such a sample. */
_Noreturn void decline(const char *reason);

#endif
