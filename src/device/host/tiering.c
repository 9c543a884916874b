/* The submitting thread compiles. A thread in the background would start a child process at a
 * moment when the program does not expect one, and could be cut off by the program's exit. */
#include "device/host/tiering.h"

#include <math.h>

#include "util/clock.h"

/* A low guess, in nanoseconds. Work is counted when it is submitted, which may be long before it
 * runs, so its time is not known yet. */
#define OPERATION_TIME 0.03

/* A look in the cache takes about a millisecond, and a compilation about a hundred. */
#define WORTH_A_LOOK (5 * WF_MILLISECOND)
#define WORTH_COMPILING (50 * WF_MILLISECOND)

/* A program that ends sooner than this compiles nothing merely for speed. */
#define SHORT_RUN WF_SECOND

/* Whether the process has been running such kernels for that long, or has submitted that much. */
static bool is_long_run(int64_t more_work)
{
    static _Atomic int64_t first_time;
    static _Atomic int64_t all_work;
    int64_t first = 0;
    const int64_t now = wf_now();
    if (atomic_compare_exchange_strong(&first_time, &first, now))
        first = now;
    return now - first >= SHORT_RUN || atomic_load(&all_work) >= SHORT_RUN ||
           atomic_fetch_add(&all_work, more_work) + more_work >= SHORT_RUN;
}

/* If memory is short, the compiled-in loop goes on. */
void wf_host_count_work(const wf_kernel *kernel, int64_t iterations, const wf_options *options,
                        wf_trace *trace)
{
    const int64_t work = (int64_t)fmin((double)iterations * kernel->summary->operations *
                                           OPERATION_TIME / (double)options->threads,
                                       (double)SHORT_RUN);
    const int64_t before = atomic_fetch_add(&((wf_kernel *)(uintptr_t)kernel)->host_work, work);
    if (is_long_run(work) && before + work >= WORTH_COMPILING)
        (void)wf_host_compile(kernel, options, trace);
    else if (before < WORTH_A_LOOK && before + work >= WORTH_A_LOOK)
        wf_host_load_cached(kernel, options, trace);
}
