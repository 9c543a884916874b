/* Random delays. A delay before work runs lets other work overtake it if an edge is missing. A
 * delay where the planner drops its lock lets another thread take the lock. */
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "device/host/host.h"
#include "graph/graph.h"
#include "probe.h"

enum { YIELD = 1, ONE_IN_YIELDS = 16, ONE_IN_SLEEPS = 64, LONGEST_SLEEP = 400000 };

static _Atomic uint64_t state;

void delay_at_random(uint64_t seed)
{
    atomic_store_explicit(&state, seed << 32, memory_order_relaxed);
}

int64_t next_delay(void)
{
    if (!atomic_load_explicit(&state, memory_order_relaxed))
        return 0;
    const uint64_t drawn =
        wf_mix(wf_mix(atomic_fetch_add_explicit(&state, 1, memory_order_relaxed))) >> 16;
    if (drawn % ONE_IN_SLEEPS == 0)
        return (int64_t)(drawn / ONE_IN_SLEEPS % LONGEST_SLEEP);
    return drawn % ONE_IN_YIELDS == 1 ? YIELD : 0;
}

void delay_for(int64_t nanoseconds)
{
    if (nanoseconds == YIELD)
        sched_yield();
    else if (nanoseconds)
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
WRAP(wf_task_run);
WRAP(wf_host_run);
WRAP(wf_host_kernel);
WRAP(wf_host_move);
WRAP(wf_graph_unlock);

weft_status __wrap_wf_task_run(wf_running_body *task, void *stream, wf_states *states)
{
    delay_for(next_delay());
    return __real_wf_task_run(task, stream, states);
}

weft_status __wrap_wf_host_run(const wf_op *op)
{
    delay_for(next_delay());
    return __real_wf_host_run(op);
}

weft_status __wrap_wf_host_kernel(const wf_kernel_op *launch, int64_t first, int64_t end)
{
    delay_for(first ? 0 : next_delay());
    return __real_wf_host_kernel(launch, first, end);
}

void __wrap_wf_host_move(const wf_move_op *move)
{
    delay_for(next_delay());
    __real_wf_host_move(move);
}

/* If the submitter slept, the work would catch up with it, so the submitter only yields. */
void __wrap_wf_graph_unlock(wf_graph *graph)
{
    __real_wf_graph_unlock(graph);
    if (next_delay() > YIELD)
        delay_for(YIELD);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
