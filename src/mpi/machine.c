#include "mpi/machine.h"

#include <stdlib.h>

#include "mpi/assignment.h"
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

/* A colour for MPI_Comm_split. Ranks that differ in these variables have been given different
 * GPUs. */
static int visibility_colour(void)
{
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                            "ROCR_VISIBLE_DEVICES"};
    uint64_t hash = 0;
    for (size_t k = 0; k < WF_COUNT(variables); k++) {
        for (const char *at = secure_getenv(variables[k]); at && *at; at++)
            hash = wf_hash_step(hash, (uint8_t)*at);
        hash = wf_hash_step(hash, 0);
    }
    return (int)(hash & INT32_MAX);
}

static int read_place(MPI_Comm comm, int32_t *place, int32_t *count)
{
    const int error = MPI_Comm_rank(comm, place);
    return error ? error : MPI_Comm_size(comm, count);
}

static int read_place_among(MPI_Comm machine, int colour, int32_t *place, int32_t *count)
{
    MPI_Comm alike = MPI_COMM_NULL;
    int error = MPI_Comm_split(machine, colour, 0, &alike);
    if (error)
        return error;
    error = read_place(alike, place, count);
    (void)MPI_Comm_free(&alike);
    return error;
}

/* A launcher may have bound the ranks to processors already. So processors are divided only
 * among ranks that have the same affinity mask. */
weft_status wf_find_place(MPI_Comm comm, weft_extension_ *extension, MPI_Comm *machine)
{
    WF_TRY(
        wf_wire_check(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, machine)));
    int error = read_place_among(*machine, mask_colour(), &extension->share, &extension->sharers);
    error = error ? error
                  : read_place_among(*machine, visibility_colour(), &extension->neighbour,
                                     &extension->neighbours);
    error = error ? error : read_place(MPI_COMM_WORLD, &extension->process, &extension->processes);
    return wf_wire_check(error);
}

/* `all` has room for one list from each rank. Every rank takes part in every exchange, even
 * after a failure, or the others would hang. */
static weft_status exchange_and_assign(MPI_Comm machine, weft_context *context, weft_gpu_list_ *all)
{
    int32_t rank = 0;
    int32_t ranks = 0;
    weft_gpu_list_ own[WEFT_GPU_VENDORS_];
    weft_gpu_share_ shares[WEFT_GPU_VENDORS_];
    weft_status status = WEFT_OK;
    WF_TRY(wf_wire_check(read_place(machine, &rank, &ranks)));
    wf_services()->list_gpus(context, own);
    for (int32_t vendor = 0; vendor < WEFT_GPU_VENDORS_; vendor++) {
        WF_TRY(wf_wire_check(MPI_Allgather(&own[vendor], sizeof *own, MPI_BYTE, all, sizeof *all,
                                           MPI_BYTE, machine)));
        status = status == WEFT_OK ? wf_assign_gpus(all, ranks, rank, &shares[vendor]) : status;
    }
    if (status == WEFT_OK)
        wf_services()->set_gpu_shares(context, shares);
    return status;
}

weft_status wf_divide_gpus(MPI_Comm machine, weft_context *context)
{
    int ranks = 0;
    WF_TRY(wf_wire_check(MPI_Comm_size(machine, &ranks)));
    if (ranks == 1)
        return WEFT_OK;
    weft_gpu_list_ *const all = calloc((size_t)ranks, sizeof *all);
    int have_memory = all != NULL;
    weft_status status =
        wf_wire_check(MPI_Allreduce(MPI_IN_PLACE, &have_memory, 1, MPI_INT, MPI_MIN, machine));
    if (status == WEFT_OK)
        status = have_memory ? exchange_and_assign(machine, context, all) : wf_mpi_no_memory();
    free(all);
    return status;
}
