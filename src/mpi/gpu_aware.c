#include "mpi/gpu_aware.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <weft/mpi.h>

#include "util/switch.h"

enum { FIRST_OPEN_MPI_THAT_KNOWS = 5 };

/* These functions are extensions of Open MPI and MPICH, which not every version has. */
static bool says_yes(const char *function)
{
    int (*query)(void) = NULL;
    void *const found = dlsym(RTLD_DEFAULT, function);
    memcpy((void *)&query, (const void *)&found, sizeof query);
    return query && query() == 1;
}

/* Before version 5, Open MPI's queries say only how it was built. They say yes even when its GPU
 * support is switched off or could not start, and a device pointer then crashes it. The running
 * library is asked for its version, because it may not be the one that Weft was built with. */
static bool can_trust_queries(void)
{
    static const char open_mpi[] = "Open MPI v";
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    if (MPI_Get_library_version(version, &length) != MPI_SUCCESS)
        return false;
    const char *const found = strstr(version, open_mpi);
    return !found || strtol(found + strlen(open_mpi), NULL, 10) >= FIRST_OPEN_MPI_THAT_KNOWS;
}

weft_status wf_find_gpu_support(bool takes_memory_of[WF_GPU_KINDS])
{
    const char *const forced = secure_getenv("WEFT_MPI_GPU_AWARE");
    if (!forced || wf_is_word(forced, "") || wf_is_word(forced, "auto")) {
        const bool is_trusted = can_trust_queries();
        takes_memory_of[WF_CUDA_GPU] = is_trusted && says_yes("MPIX_Query_cuda_support");
        takes_memory_of[WF_HIP_GPU] = is_trusted && (says_yes("MPIX_Query_rocm_support") ||
                                                     says_yes("MPIX_Query_hip_support"));
        takes_memory_of[WF_SIM_GPU] = false;
        return WEFT_OK;
    }
    bool is_on = false;
    if (!wf_switch_parse(forced, &is_on))
        return wf_mpi_invalid("WEFT_MPI_GPU_AWARE is '%s', and must be on, off or auto", forced);
    for (int32_t kind = 0; kind < WF_GPU_KINDS; kind++)
        takes_memory_of[kind] = is_on;
    return WEFT_OK;
}
