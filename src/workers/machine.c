#include "workers/machine.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "util/tsan.h"

/* The cached topology. Only the thread that has set `is_taken` may use it. Other threads read the
 * machine again, so that neither a thread nor a forked child ever waits for the cache. */
static struct {
    atomic_bool is_taken;
    wf_cpus cpus;
    hwloc_topology_t hwloc;
} last;

/* hwloc has a flag that restricts the topology to the process's binding, but the flag has no effect
 * once the process's threads have different bindings. */
static int restrict_to(hwloc_topology_t hwloc, const wf_cpus *cpus)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    int error = set ? 0 : -1;
    for (int32_t k = 0; k < WF_MAX_CPUS && !error; k++)
        if (wf_cpus_have(cpus, k))
            error = hwloc_bitmap_set(set, (unsigned)k);
    if (!error && hwloc_bitmap_intersects(set, hwloc_topology_get_topology_cpuset(hwloc)))
        error = hwloc_topology_restrict(hwloc, set, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(set);
    return error;
}

/* For each fact hwloc must read a file, often one for every processor, so ask for few facts. Its
 * x86 component adds nothing that Weft uses, and migrates the thread to every processor. */
static void disable_unused_discovery(hwloc_topology_t hwloc)
{
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM;
    (void)hwloc_topology_set_flags(hwloc, flags);
#if HWLOC_API_VERSION >= 0x20800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
    (void)hwloc_topology_set_flags(hwloc, flags);
#endif
    (void)hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    (void)hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
}

static int read_uncached(const wf_cpus *cpus, hwloc_topology_t *made)
{
    hwloc_topology_t hwloc = NULL;
    if (hwloc_topology_init(&hwloc) != 0)
        return -1;
    disable_unused_discovery(hwloc);
    if (hwloc_topology_load(hwloc) != 0 || restrict_to(hwloc, cpus) != 0) {
        const int error = errno;
        hwloc_topology_destroy(hwloc);
        errno = error;
        return -1;
    }
    *made = hwloc;
    return 0;
}

int wf_machine_read(const wf_cpus *cpus, hwloc_topology_t *hwloc)
{
    *hwloc = NULL;
    if (getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE") ||
        atomic_exchange(&last.is_taken, true))
        return read_uncached(cpus, hwloc);
    wf_tsan_acquire(&last);
    if (last.hwloc && memcmp(&last.cpus, cpus, sizeof *cpus) != 0) {
        hwloc_topology_destroy(last.hwloc);
        last.hwloc = NULL;
    }
    last.cpus = *cpus;
    const int error = !last.hwloc && read_uncached(cpus, &last.hwloc) != 0
                          ? -1
                          : hwloc_topology_dup(hwloc, last.hwloc);
    wf_tsan_release(&last);
    atomic_store(&last.is_taken, false);
    return error;
}
