#include "workers/mask.h"

#include <stdlib.h>
#include <unistd.h>

#include "workers/openmp.h"

static wf_cpus mask_at_load;

/* The shared library is linked with -z initfirst, so this comes before libgomp binds the main
 * thread. It also comes before the C library's own start, and may do no more than a system call. */
__attribute__((constructor)) static void keep_mask(void)
{
    (void)sched_getaffinity(0, sizeof mask_at_load.sets, mask_at_load.sets);
}

/* libgomp takes the processors of this variable as its places even if they are outside the mask. It
 * still counts those of the mask, which tells whether ours was read in time. */
static void undo_escape(const wf_openmp *openmp, wf_cpus *cpus)
{
    const size_t size = sizeof cpus->sets;
    if (!secure_getenv("GOMP_CPU_AFFINITY") || openmp->set_blocktime ||
        CPU_COUNT_S(size, mask_at_load.sets) != openmp->get_num_procs())
        return;
    CPU_AND_S(size, cpus->sets, cpus->sets, mask_at_load.sets);
    if (!CPU_COUNT_S(size, cpus->sets))
        *cpus = mask_at_load;
}

/* A runtime that binds threads has narrowed their masks, but its places remember. */
wf_cpus wf_find_process_cpus(void)
{
    wf_cpus cpus = {0};
    const wf_openmp *const openmp = wf_openmp_search();
    if (openmp && wf_openmp_add_places(openmp, &cpus)) {
        undo_escape(openmp, &cpus);
    } else {
        wf_cpus_add_thread(&cpus, getpid());
        wf_cpus_add_thread(&cpus, 0);
    }
    return cpus;
}
