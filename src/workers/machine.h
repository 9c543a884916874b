/* Reads the machine's topology with hwloc. That takes milliseconds, so the result is cached. */
#ifndef WF_WORKERS_MACHINE_H
#define WF_WORKERS_MACHINE_H

#include <hwloc.h>

#include "util/cpus.h"

/* Gives the caller its own copy of the topology, restricted to `cpus`. On failure it returns -1 and
 * sets errno, as hwloc does, and leaves *hwloc NULL. */
int wf_machine_read(const wf_cpus *cpus, hwloc_topology_t *hwloc);

#endif
