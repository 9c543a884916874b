/* The processors that this process may use. */
#ifndef WF_WORKERS_TOPOLOGY_H
#define WF_WORKERS_TOPOLOGY_H

#include "util/cpus.h"

typedef struct wf_topology wf_topology;

/* Keeps to one of `sharers` equal shares of them, or to all for 0. Also sets wf_process_cpus. */
weft_status wf_topology_open(int32_t share, int32_t sharers, wf_topology **opened);
void wf_topology_close(wf_topology *topology);

/* One for each core inside the process's CPU mask, and no more than its cgroup's quota. */
int32_t wf_topology_default_threads(const wf_topology *topology);
void wf_topology_describe(const wf_topology *topology, char *text, size_t size);

/* Divides the processors evenly among `count` threads. Until then each has them all. */
weft_status wf_topology_share_out(wf_topology *topology, int32_t count);
void wf_topology_add_share(const wf_topology *topology, int32_t thread, wf_cpus *cpus);
void wf_topology_bind_self(const wf_topology *topology, int32_t thread);
bool wf_topology_confines(const wf_topology *topology, int32_t thread, int32_t processor);

/* The thread that is nth nearest to `thread` in the machine, of `count`. The 0th is itself. */
int32_t wf_topology_nearest(const wf_topology *topology, int32_t count, int32_t thread,
                            int32_t nth);

/* The number of threads, if they are bound and have several NUMA nodes; else 0. */
int32_t wf_topology_numa_threads(const wf_topology *topology);

#endif
