/* The patterns as tiny kernels, and CUDASTF's side of them. That is a module of its own, since it
 * takes long to compile and may be missing. */
#ifndef BENCH_CUDASTF_H
#define BENCH_CUDASTF_H

#include "patterns.h"

/* A cell has this many elements, and a kernel a thread for each. */
constexpr int CELL_LENGTH = 32;

/* Neither commutes, so a wrong order shows. */
#define UPDATED(old, index) ((old)*3U + (index))
#define GATHERED(a, b, c, index) ((a)*5U + (b)*3U + (c) + (index))

/* Runs the tasks on cells that start as zeros, and puts the first `cell_count` in `values`. Returns
 * the seconds from task `warming` until all have finished. With tokens CUDASTF only orders the
 * tasks, and tracks no copies of data. */
extern "C" double time_cudastf(bool uses_tokens, const task_cells *tasks, uint32_t count,
                               uint32_t warming, uint32_t cell_count, uint32_t *values);

#endif
