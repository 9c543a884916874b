#include "workers/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/thread.h"
#include "workers/openmp.h"

struct wf_topology {
    hwloc_topology_t hwloc;
    hwloc_cpuset_t *shares;
    int32_t share_count;
    int32_t sharers; /* processes */
};

/* An OpenMP runtime that binds threads has narrowed their masks, but its places remember. */
static wf_cpus find_process_cpus(void)
{
    wf_cpus cpus = {0};
    const wf_openmp *const openmp = wf_openmp_search();
    if (!openmp || !wf_openmp_add_places(openmp, &cpus)) {
        wf_cpus_add_thread(&cpus, getpid());
        wf_cpus_add_thread(&cpus, 0);
    }
    return cpus;
}

/* hwloc's own flag for this gives up once the process's threads differ in their bindings. */
static int keep_to_process_cpus(hwloc_topology_t hwloc)
{
    const wf_cpus cpus = find_process_cpus();
    wf_set_process_cpus(&cpus);
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    int error = set ? 0 : -1;
    for (int32_t k = 0; k < WF_MAX_CPUS && !error; k++)
        if (wf_cpus_have(&cpus, k))
            error = hwloc_bitmap_set(set, (unsigned)k);
    if (!error && hwloc_bitmap_intersects(set, hwloc_topology_get_topology_cpuset(hwloc)))
        error = hwloc_topology_restrict(hwloc, set, 0);
    hwloc_bitmap_free(set);
    return error;
}

static int keep_to_share(wf_topology *topology, int32_t share)
{
    const int32_t count = topology->sharers;
    hwloc_cpuset_t *const shares = calloc((size_t)count, sizeof(hwloc_cpuset_t));
    hwloc_obj_t root = hwloc_get_root_obj(topology->hwloc);
    int error =
        shares ? hwloc_distrib(topology->hwloc, &root, 1, shares, (unsigned)count, INT_MAX, 0) : -1;
    if (!error)
        error = shares[share] ? hwloc_topology_restrict(topology->hwloc, shares[share], 0) : -1;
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
    if (!topology || hwloc_topology_init(&topology->hwloc) != 0) {
        free(topology);
        return wf_no_memory();
    }
    /* This component learns nothing that is used here, and moves the thread to every processor. */
    (void)hwloc_topology_set_components(topology->hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                        "x86");
    (void)hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM);
    topology->sharers = sharers > 1 ? sharers : 1;
    if (hwloc_topology_load(topology->hwloc) != 0 || keep_to_process_cpus(topology->hwloc) != 0 ||
        (sharers > 1 && keep_to_share(topology, share) != 0)) {
        wf_say("hwloc cannot read this machine's topology: %s", strerror(errno));
        wf_topology_close(topology);
        return WEFT_ERR_SYSTEM;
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
    hwloc_topology_destroy(topology->hwloc);
    free(topology);
}

/* Reads up to two numbers. One that is missing, or "max", is 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char path[PATH_MAX + 64];
    char line[64] = "";
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
    FILE *const file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    char *rest = line;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

/* The tightest quota of the process's cgroup and those above it, in processors. */
static int64_t quota(void)
{
    int64_t tightest = INT32_MAX;
    int64_t limit[2];
    int64_t period[2];
    read_numbers("/cpu", "cpu.cfs_quota_us", limit); /* version 1, as a container sees it */
    read_numbers("/cpu", "cpu.cfs_period_us", period);
    if (limit[0] > 0 && period[0] > 0)
        tightest = wf_divide_up(limit[0], period[0]);

    FILE *const groups = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];
    while (groups && fgets(line, sizeof line, groups)) {
        if (strncmp(line, "0::", 3) != 0)
            continue;
        char *const folder = line + 3;
        for (char *end = folder + strcspn(folder, "\n"); end; end = strrchr(folder, '/')) {
            *end = '\0';
            read_numbers(folder, "cpu.max", limit);
            if (limit[0] > 0 && limit[1] > 0)
                tightest = wf_min(tightest, wf_divide_up(limit[0], limit[1]));
        }
    }
    if (groups)
        (void)fclose(groups);
    return tightest;
}

static int32_t count_of(const wf_topology *topology, hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_by_type(topology->hwloc, type);
}

int32_t wf_topology_default_threads(const wf_topology *topology)
{
    const int32_t cores = count_of(topology, HWLOC_OBJ_CORE);
    return (int32_t)wf_clamp(cores > 0 ? cores : count_of(topology, HWLOC_OBJ_PU), 1,
                             wf_divide_up(quota(), topology->sharers));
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

weft_status wf_topology_share_out(wf_topology *topology, int32_t count)
{
    topology->shares = calloc((size_t)count, sizeof(hwloc_cpuset_t));
    if (!topology->shares)
        return wf_no_memory();
    topology->share_count = count;
    hwloc_obj_t root = hwloc_get_root_obj(topology->hwloc);
    (void)hwloc_distrib(topology->hwloc, &root, 1, topology->shares, (unsigned)count, INT_MAX, 0);
    return WEFT_OK;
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
