/* First-touch placement. A page goes to the NUMA node of the thread that touches it first, so
 * memory should first be written from where the workers will use it. */
#ifndef WF_WORKERS_PLACEMENT_H
#define WF_WORKERS_PLACEMENT_H

#include "workers/topology.h"

/* Calls `run` for each of `count` blocks, and waits. Each block runs on the processors of the
 * worker that would start with that block in a job. Temporary threads do the work, so no worker
 * needs to be free, and `run` must be thread-safe. Returns false, having done nothing, if placement
 * makes no difference on this machine. */
bool wf_run_near_workers(const wf_topology *topology, int64_t count,
                         void (*run)(void *self, int64_t block), void *self);

#endif
