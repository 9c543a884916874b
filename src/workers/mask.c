#include "workers/mask.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workers/openmp.h"

static wf_cpus mask_at_load;

/* The shared library is linked with -z initfirst, so this runs before libgomp binds the main
 * thread. It also runs before the C library is initialised, so it may only make a system call. It
 * must not use the wrapper sched_getaffinity: sanitizers replace that, and are not ready yet. */
__attribute__((constructor)) static void keep_mask(void)
{
    (void)syscall(SYS_sched_getaffinity, 0, sizeof mask_at_load.sets, mask_at_load.sets);
}

/* libgomp uses the processors in GOMP_CPU_AFFINITY as its places, even those outside the process's
 * mask. This removes them. omp_get_num_procs still counts the original mask, so an equal count
 * shows that `mask_at_load` was read before libgomp changed anything. */
static void restrict_to_mask_at_load(const wf_openmp *openmp, wf_cpus *cpus)
{
    const size_t size = sizeof cpus->sets;
    if (!secure_getenv("GOMP_CPU_AFFINITY") || openmp->set_blocktime ||
        CPU_COUNT_S(size, mask_at_load.sets) != openmp->get_num_procs())
        return;
    CPU_AND_S(size, cpus->sets, cpus->sets, mask_at_load.sets);
    if (!CPU_COUNT_S(size, cpus->sets))
        *cpus = mask_at_load;
}

/* An OpenMP runtime that binds threads has narrowed their masks, but its places still cover the
 * original mask. */
wf_cpus wf_find_process_cpus(void)
{
    wf_cpus cpus = {0};
    const wf_openmp *const openmp = wf_openmp_search();
    if (openmp && wf_openmp_add_places(openmp, &cpus)) {
        restrict_to_mask_at_load(openmp, &cpus);
    } else {
        wf_cpus_add_thread(&cpus, getpid());
        wf_cpus_add_thread(&cpus, 0);
    }
    return cpus;
}
