/* The task patterns as tiny kernels, and their CUDASTF version. That version is a separate module,
 * since it takes long to compile and CUDASTF may be missing. */
#ifndef BENCH_CUDASTF_H
#define BENCH_CUDASTF_H

#include "../tasks/patterns.h"

/* A cell has this many elements, and a kernel has one thread for each element. */
constexpr int CELL_LENGTH = 32;

/* Neither operation commutes, so a wrong order changes the result. */
#define UPDATED(old, index) ((old)*3U + (index))
#define GATHERED(a, b, c, index) ((a)*5U + (b)*3U + (c) + (index))

/* Runs the tasks on cells that start as zeros, and puts the first `cell_count` cells in `values`.
 * Returns the seconds from task number `warming` until all tasks have finished. With tokens,
 * CUDASTF only orders the tasks, and tracks no copies of data. */
extern "C" double time_cudastf(bool uses_tokens, const task_cells *tasks, uint32_t count,
                               uint32_t warming, uint32_t cell_count, uint32_t *values);

#endif
