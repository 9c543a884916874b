/* The CUDA back end's wf_graph_calls, and what they share with the other slots. */
#ifndef WF_DEVICE_CUDA_GRAPHS_H
#define WF_DEVICE_CUDA_GRAPHS_H

#include "device/backend.h"
#include "device/cuda/driver.h"

extern const wf_graph_calls wf_cuda_graphs;
CUresult wf_cuda_launch_early(CUstream stream, void *function, const wf_backend_launch *how);

#if WF_CUDA_HAS_GRAPHS
#define WF_CUDA_GRAPHS (&wf_cuda_graphs)
#else
#define WF_CUDA_GRAPHS NULL
#endif

wf_backend_result wf_cuda_check(const wf_backend_device *device, CUresult result);

/* A kernel's dynamic and static shared memory together may exceed the default limit. The limit
 * belongs to the function, so it is raised to the most that any launch asks for, including those in
 * graphs. */
static inline void wf_cuda_allow_shared(CUfunction entry, uint32_t bytes)
{
    enum { MAX_ASKED = 48 * 1024 };
    if (bytes)
        (void)wf_cuda.cuFuncSetAttribute(entry, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         MAX_ASKED);
}

#endif
