/* Launches that need memory of their own on the host: private copies of their sums, or the shadows
 * of the search for races. Such a launch is cut into parts, which any threads may run in any order.
 *
 * The parts of a scatter merge their copies as they end. Those of a sum along a dimension depend
 * only on the range, and their copies are merged in order at the end, so the result has the same
 * bits with any number of threads. Where such a sum keeps a long index, the parts divide that index
 * instead, and need no copies. */
#ifndef WF_DEVICE_HOST_LAUNCH_H
#define WF_DEVICE_HOST_LAUNCH_H

#include "device/op.h"

static inline bool wf_needs_host_launch(const wf_kernel *kernel)
{
    return kernel->sums.copied | kernel->watched;
}

/* The first sets the launch's `workspace`, and may set its `cut`. Call the second after all parts
 * have ended, even if they or the first have failed. */
weft_status wf_host_launch_begin(wf_kernel_op *launch, int32_t threads);
void wf_host_launch_end(wf_kernel_op *launch);

int64_t wf_host_launch_parts(const wf_kernel_op *launch);
weft_status wf_host_launch_run(const wf_kernel_op *launch, int64_t part);

#endif
