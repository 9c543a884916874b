/* Sets of processors, numbered as Linux numbers them, and the binding of threads to them. */
#ifndef WF_UTIL_CPUS_H
#define WF_UTIL_CPUS_H

#include <sched.h>

#include "util/basics.h"

enum { WF_MAX_CPUS = 8192 };

/* A zeroed set is empty. */
typedef struct {
    cpu_set_t sets[WF_MAX_CPUS / CPU_SETSIZE];
} wf_cpus;

static inline void wf_cpus_add(wf_cpus *cpus, int32_t processor)
{
    CPU_SET_S((size_t)processor, sizeof cpus->sets, cpus->sets);
}

static inline bool wf_cpus_have(const wf_cpus *cpus, int32_t processor)
{
    return CPU_ISSET_S((size_t)processor, sizeof cpus->sets, cpus->sets);
}

/* Adds the processors on which a thread may run. Thread 0 is the calling thread. */
static inline void wf_cpus_add_thread(wf_cpus *cpus, pid_t thread)
{
    wf_cpus more;
    if (sched_getaffinity(thread, sizeof more.sets, more.sets) == 0)
        CPU_OR_S(sizeof more.sets, cpus->sets, cpus->sets, more.sets);
}

/* A failure is ignored, because an unbound thread is only slower. */
static inline void wf_cpus_bind_self(const wf_cpus *cpus)
{
    (void)sched_setaffinity(0, sizeof cpus->sets, cpus->sets);
}

#endif
