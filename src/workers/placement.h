/* Writing memory from where the workers will use it, since a page goes to the NUMA node of the
 * thread that touches it first. */
#ifndef WF_WORKERS_PLACEMENT_H
#define WF_WORKERS_PLACEMENT_H

#include "workers/topology.h"

/* Calls `run` for each of `count` blocks, on the processors of the worker whose part of a job would
 * have that block, and waits. It needs no worker to be free. Returns false, having done nothing,
 * where the place makes no difference. */
bool wf_run_near_workers(const wf_topology *topology, int64_t count,
                         void (*run)(void *self, int64_t block), void *self);

#endif
