/* Whether MPI may be given pointers to a device's memory. */
#ifndef WF_MPI_GPU_AWARE_H
#define WF_MPI_GPU_AWARE_H

#include "mpi/support.h"

typedef enum { WF_CUDA_GPU, WF_HIP_GPU, WF_SIM_GPU, WF_GPU_KINDS } wf_backend_kind;

/* Asks MPI, unless WEFT_MPI_GPU_AWARE gives the answer. Fails if that has a bad value. */
weft_status wf_find_gpu_support(bool takes_memory_of[WF_GPU_KINDS]);

#endif
