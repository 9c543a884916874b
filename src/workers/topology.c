#include "workers/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/thread.h"
#include "workers/machine.h"
#include "workers/mask.h"
#include "workers/quota.h"

enum { MAX_DOMAINS = 8 };

/* The threads in ever larger domains around one thread: its cache, its NUMA node, its package.
 * hwloc distributes shares in the machine's order, so each domain is a range of threads. The last
 * domain holds all threads. */
typedef struct {
    struct domain {
        int32_t lo, hi;
    } of[MAX_DOMAINS];
} domains;

struct wf_topology {
    hwloc_topology_t hwloc;
    hwloc_cpuset_t *shares;
    domains *around; /* one for each share */
    int32_t share_count;
    int32_t sharers; /* the number of processes that divide the processors */
};

static int restrict_to_share(wf_topology *topology, int32_t share)
{
    const int32_t count = topology->sharers;
    hwloc_cpuset_t *const shares = calloc((size_t)count, sizeof(hwloc_cpuset_t));
    hwloc_obj_t root = hwloc_get_root_obj(topology->hwloc);
    int error =
        shares ? hwloc_distrib(topology->hwloc, &root, 1, shares, (unsigned)count, INT_MAX, 0) : -1;
    if (!error)
        error = shares[share] ? hwloc_topology_restrict(topology->hwloc, shares[share],
                                                        HWLOC_RESTRICT_FLAG_REMOVE_CPULESS)
                              : -1;
    for (int32_t k = 0; k < count && shares; k++)
        hwloc_bitmap_free(shares[k]);
    free(shares);
    wf_cpus cpus = {0};
    wf_topology_add_share(topology, 0, &cpus);
    wf_set_process_cpus(&cpus);
    return error;
}

weft_status wf_topology_open(int32_t share, int32_t sharers, wf_topology **opened)
{
    wf_topology *const topology = calloc(1, sizeof *topology);
    if (!topology)
        return wf_no_memory();
    const wf_cpus cpus = wf_find_process_cpus();
    wf_set_process_cpus(&cpus);
    topology->sharers = sharers > 1 ? sharers : 1;
    if (wf_machine_read(&cpus, &topology->hwloc) != 0 ||
        (sharers > 1 && restrict_to_share(topology, share) != 0)) {
        const int error = errno;
        wf_topology_close(topology);
        return error == ENOMEM
                   ? wf_no_memory()
                   : wf_fail(WEFT_ERR_SYSTEM, "hwloc cannot read this machine's topology: %s",
                             strerror(error));
    }
    *opened = topology;
    return WEFT_OK;
}

void wf_topology_close(wf_topology *topology)
{
    if (!topology)
        return;
    for (int32_t k = 0; k < topology->share_count; k++)
        hwloc_bitmap_free(topology->shares[k]);
    free(topology->shares);
    free(topology->around);
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    free(topology);
}

static int32_t count_of(const wf_topology *topology, hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_by_type(topology->hwloc, type);
}

int32_t wf_topology_default_threads(const wf_topology *topology)
{
    const int32_t cores = count_of(topology, HWLOC_OBJ_CORE);
    return (int32_t)wf_clamp(cores > 0 ? cores : count_of(topology, HWLOC_OBJ_PU), 1,
                             wf_divide_up(wf_cpu_quota(""), topology->sharers));
}

void wf_topology_describe(const wf_topology *topology, char *text, size_t size)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PACKAGE, 0);
    const char *const model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    (void)snprintf(text, size, "%s; %d package(s), %d NUMA node(s), %d core(s), %d thread(s)",
                   model ? model : "processor", count_of(topology, HWLOC_OBJ_PACKAGE),
                   count_of(topology, HWLOC_OBJ_NUMANODE), count_of(topology, HWLOC_OBJ_CORE),
                   count_of(topology, HWLOC_OBJ_PU));
}

/* A binary search from `inside` towards `outside` for the last thread whose share lies in
 * `part`. */
static int32_t last_within(const wf_topology *topology, hwloc_obj_t part, int32_t inside,
                           int32_t outside)
{
    while (abs(outside - inside) > 1) {
        const int32_t middle = inside + (outside - inside) / 2;
        hwloc_const_cpuset_t share = topology->shares[middle];
        *(share && hwloc_bitmap_isincluded(share, part->cpuset) ? &inside : &outside) = middle;
    }
    return inside;
}

static domains find_domains(const wf_topology *topology, int32_t thread)
{
    domains found = {{{thread, thread + 1}}};
    struct domain *last = found.of;
    hwloc_const_cpuset_t share = topology->shares[thread];
    for (hwloc_obj_t part = share ? hwloc_get_obj_covering_cpuset(topology->hwloc, share) : NULL;
         part && last < found.of + MAX_DOMAINS - 2; part = part->parent) {
        const struct domain wider = {last_within(topology, part, thread, -1),
                                     last_within(topology, part, thread, topology->share_count) +
                                         1};
        if (wider.hi - wider.lo > last->hi - last->lo)
            *++last = wider;
    }
    last[1] = (struct domain){0, topology->share_count};
    return found;
}

weft_status wf_topology_distribute(wf_topology *topology, int32_t count)
{
    topology->shares = calloc((size_t)count, sizeof(hwloc_cpuset_t));
    topology->around = calloc((size_t)count, sizeof *topology->around);
    if (!topology->shares || !topology->around)
        return wf_no_memory();
    topology->share_count = count;
    hwloc_obj_t root = hwloc_get_root_obj(topology->hwloc);
    (void)hwloc_distrib(topology->hwloc, &root, 1, topology->shares, (unsigned)count, INT_MAX, 0);
    for (int32_t k = 0; k < count; k++)
        topology->around[k] = find_domains(topology, k);
    return WEFT_OK;
}

/* Within a domain the search starts at the thread's own subdomain and wraps around, so that
 * different thieves try different victims. */
int32_t wf_topology_nearest(const wf_topology *topology, int32_t count, int32_t thread, int32_t nth)
{
    if (!topology->around || !nth)
        return (thread + nth) % count;
    const struct domain *inner = topology->around[thread].of;
    while (inner[1].hi - inner[1].lo <= nth)
        inner++;
    const int32_t other = inner->lo + nth;
    return other < inner[1].hi ? other : other - (inner[1].hi - inner[1].lo);
}

int32_t wf_topology_numa_threads(const wf_topology *topology)
{
    return count_of(topology, HWLOC_OBJ_NUMANODE) > 1 && topology->share_count > 1
               ? topology->share_count
               : 0;
}

void wf_topology_add_share(const wf_topology *topology, int32_t thread, wf_cpus *cpus)
{
    hwloc_const_cpuset_t share = topology->shares && topology->shares[thread]
                                     ? topology->shares[thread]
                                     : hwloc_topology_get_topology_cpuset(topology->hwloc);
    for (int k = hwloc_bitmap_first(share); k >= 0; k = hwloc_bitmap_next(share, k))
        wf_cpus_add(cpus, k);
}

void wf_topology_bind_self(const wf_topology *topology, int32_t thread)
{
    wf_cpus share = {0};
    wf_topology_add_share(topology, thread, &share);
    wf_cpus_bind_self(&share);
}

bool wf_topology_confines(const wf_topology *topology, int32_t thread, int32_t processor)
{
    hwloc_const_cpuset_t share = topology->shares ? topology->shares[thread] : NULL;
    return share && processor >= 0 && hwloc_bitmap_isset(share, (unsigned)processor) &&
           hwloc_bitmap_weight(share) == 1;
}
