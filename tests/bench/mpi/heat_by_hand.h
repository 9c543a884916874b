/* The peer of the benchmark heat: MPI with non-blocking exchange, and OpenMP inside each rank. */
#ifndef BENCH_HEAT_BY_HAND_H
#define BENCH_HEAT_BY_HAND_H

#include <mpi.h>
#include <stdint.h>

/* A rank's block, with a frame of one element around it. */
typedef struct {
    int64_t rows, columns;
    /* Neighbouring ranks; MPI_PROC_NULL at the boundary, whose values are fixed. */
    int up, down, left, right;
    int threads;
    double rate;
    double *u, *v;
} hand_block;

/* The result of an even number of steps is in `u`. */
void take_steps_by_hand(const hand_block *block, int64_t steps);

#endif
