#include "mpi/machine.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "util/cpus.h"

static int mask_colour(void)
{
    wf_cpus cpus = {0};
    uint64_t hash = 0;
    wf_cpus_add_thread(&cpus, 0);
    for (int32_t k = 0; k < WF_MAX_CPUS; k++)
        hash = wf_cpus_have(&cpus, k) ? wf_mix(hash + (uint64_t)k + 1) : hash;
    return (int)(hash & INT32_MAX);
}

static int read_place(MPI_Comm comm, int32_t *place, int32_t *count)
{
    const int error = MPI_Comm_rank(comm, place);
    return error ? error : MPI_Comm_size(comm, count);
}

/* A launcher may have bound the ranks already. Only those that have the same processors divide
 * them. */
weft_status wf_find_place(MPI_Comm comm, weft_extension_ *extension)
{
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm sharers = MPI_COMM_NULL;
    WF_TRY(
        wf_wire_check(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine)));
    int error = MPI_Comm_split(machine, mask_colour(), 0, &sharers);
    error = error ? error : read_place(machine, &extension->neighbour, &extension->neighbours);
    error = error ? error : read_place(sharers, &extension->share, &extension->sharers);
    error = error ? error : read_place(MPI_COMM_WORLD, &extension->process, &extension->processes);
    if (sharers != MPI_COMM_NULL)
        (void)MPI_Comm_free(&sharers);
    (void)MPI_Comm_free(&machine);
    return wf_wire_check(error);
}

/* These functions are extensions of Open MPI and MPICH, which not every version has. */
static bool says_yes(const char *function)
{
    int (*query)(void) = NULL;
    void *const found = dlsym(RTLD_DEFAULT, function);
    memcpy((void *)&query, (const void *)&found, sizeof query);
    return query && query() == 1;
}

weft_status wf_find_gpu_support(wf_world *world)
{
    bool *const takes = world->takes_memory_of;
    const char *const forced = secure_getenv("WEFT_MPI_GPU_AWARE");
    if (!forced || !*forced) {
        takes[WF_CUDA_CARD] = says_yes("MPIX_Query_cuda_support");
        takes[WF_HIP_CARD] =
            says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support");
        return WEFT_OK;
    }
    if (strcmp(forced, "0") != 0 && strcmp(forced, "1") != 0)
        return wf_mpi_invalid("WEFT_MPI_GPU_AWARE is '%s', and must be 0 or 1", forced);
    takes[WF_CUDA_CARD] = takes[WF_HIP_CARD] = takes[WF_SIM_CARD] = *forced == '1';
    return WEFT_OK;
}
