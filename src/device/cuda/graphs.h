/* The back end's calls for graphs, and what they share with its others. */
#ifndef WF_DEVICE_CUDA_GRAPHS_H
#define WF_DEVICE_CUDA_GRAPHS_H

#include "device/backend.h"
#include "device/cuda/driver.h"

extern const wf_graph_calls wf_cuda_graphs;
CUresult wf_cuda_launch_early(CUstream stream, void *function, const wf_card_launch *how);

#if WF_CUDA_HAS_GRAPHS
#define WF_CUDA_GRAPHS (&wf_cuda_graphs)
#else
#define WF_CUDA_GRAPHS NULL
#endif

wf_card_result wf_cuda_check(const wf_card *card, CUresult result);

/* Together with its own static memory, a kernel may pass the default limit. The limit is the
 * function's, and so must serve a graph's launches of it too. */
static inline void wf_cuda_allow_shared(CUfunction entry, uint32_t bytes)
{
    enum { MOST_ASKED = 48 * 1024 };
    if (bytes)
        (void)wf_cuda.cuFuncSetAttribute(entry, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         MOST_ASKED);
}

#endif
