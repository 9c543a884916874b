/* The processors that this process may use, and which of them each worker gets. */
#ifndef WF_WORKERS_TOPOLOGY_H
#define WF_WORKERS_TOPOLOGY_H

#include "util/cpus.h"

typedef struct wf_topology wf_topology;

/* Divides the processors equally among `sharers` processes, and uses only the part numbered
 * `share`. With 0 sharers it uses them all. Also sets wf_process_cpus. */
weft_status wf_topology_open(int32_t share, int32_t sharers, wf_topology **opened);
void wf_topology_close(wf_topology *topology);

/* One thread for each core in the process's CPU mask, but no more than its cgroup's quota. */
int32_t wf_topology_default_threads(const wf_topology *topology);
void wf_topology_describe(const wf_topology *topology, char *text, size_t size);

/* Divides the processors evenly among `count` threads. Before this call, each thread's share is all
 * of them. */
weft_status wf_topology_distribute(wf_topology *topology, int32_t count);
void wf_topology_add_share(const wf_topology *topology, int32_t thread, wf_cpus *cpus);
void wf_topology_bind_self(const wf_topology *topology, int32_t thread);
/* Whether the thread can run on this processor and on no other. */
bool wf_topology_confines(const wf_topology *topology, int32_t thread, int32_t processor);

/* Returns the thread, of `count`, that is nth nearest to `thread` in the machine's hierarchy. The
 * 0th is `thread` itself. */
int32_t wf_topology_nearest(const wf_topology *topology, int32_t count, int32_t thread,
                            int32_t nth);

/* Returns the number of threads if they are bound and span several NUMA nodes, and otherwise 0. */
int32_t wf_topology_numa_threads(const wf_topology *topology);

#endif
