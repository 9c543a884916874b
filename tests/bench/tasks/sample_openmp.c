/* The patterns with OpenMP's `task depend`. The submitting thread is one of the team. */
#include <omp.h>

#include "patterns.h"
#include "sampler.h"

#define OUT cells[task.out]
#define IN(k) cells[task.in[k]]

/* OpenMP orders `out` and `inout` alike, so a pure write needs no case of its own. */
static void submit_task(uint64_t index)
{
    const task_cells task = cells_of_task(index);
    switch (task.read_count) {
    case 0: /* NOLINT(bugprone-branch-clone): the pragmas differ */
#pragma omp task depend(inout : OUT)
        run_task(index);
        break;
    case 1:
#pragma omp task depend(inout : OUT) depend(in : IN(0))
        run_task(index);
        break;
    case 2:
#pragma omp task depend(inout : OUT) depend(in : IN(0), IN(1))
        run_task(index);
        break;
    default:
#pragma omp task depend(inout : OUT) depend(in : IN(0), IN(1), IN(2))
        run_task(index);
        break;
    }
}

static void wait_for_tasks(void)
{
#pragma omp taskwait
}

static void run_loop(uint64_t index)
{
    (void)index;
#pragma omp parallel for simd
    for (int k = 0; k < LOOP_LENGTH; k++)
        loop_values[k] += 1;
}

static void do_nothing(void)
{
}

void take_sample(sample *taken)
{
    if (taken->replays)
        decline("OpenMP has no replays");
    omp_set_num_threads(taken->threads);
#pragma omp parallel
    {
        /* Every thread has started before the clock does. */
#pragma omp barrier
#pragma omp master
        if (!taken->loops)
            drive(taken, submit_task, wait_for_tasks);
    }
    if (taken->loops)
        drive(taken, run_loop, do_nothing);
}
