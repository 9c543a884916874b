/* Having hwloc read the machine, which takes milliseconds, and so is done once. */
#ifndef WF_WORKERS_MACHINE_H
#define WF_WORKERS_MACHINE_H

#include <hwloc.h>

#include "util/cpus.h"

/* Gives the caller a topology of its own, with only these processors. Fails as hwloc does, and
 * leaves *hwloc NULL then. */
int wf_machine_read(const wf_cpus *cpus, hwloc_topology_t *hwloc);

#endif
