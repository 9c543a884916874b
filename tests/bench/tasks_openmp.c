/* The patterns with OpenMP's `task depend`. The submitting thread is one of the team. */
#include "patterns.h"
#include "timing.h"

#define OUT cells[task.out]
#define IN(k) cells[task.in[k]]

/* OpenMP orders `out` and `inout` alike, so a pure write needs no case of its own. */
static void submit(uint64_t index)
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

static double submit_all(uint64_t tasks, uint64_t window)
{
    const double start = seconds_now();
    for (uint64_t index = 0; index < tasks;) {
        for (uint64_t k = 0; k < window && index < tasks; k++)
            submit(index++);
#pragma omp taskwait
    }
    return seconds_now() - start;
}

double time_openmp(uint64_t tasks, int threads, uint64_t window)
{
    double seconds = -1;
#pragma omp parallel num_threads(threads)
    {
        /* Every thread is up before the clock starts. */
#pragma omp barrier
#pragma omp master
        seconds = submit_all(tasks, window ? window : tasks);
    }
    return seconds;
}
