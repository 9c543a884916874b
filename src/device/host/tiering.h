/* Tiered compilation for the host. Some kernels start on their compiled-in loop, and change to a
 * faster generated one once they have had enough work to repay its compilation. The two give the
 * same bits (kernel/rounding.h), so the moment may depend on the clock and on the cache. */
#ifndef WF_DEVICE_HOST_TIERING_H
#define WF_DEVICE_HOST_TIERING_H

#include "device/host/code.h"

static inline bool wf_host_may_speed_up(const wf_kernel *kernel)
{
    return WF_UNLIKELY(kernel->prefers_generated_loop) &&
           !atomic_load_explicit(&kernel->host_code, memory_order_relaxed);
}

/* Counts iterations that are being submitted for such a kernel. It may compile, so call it under no
 * lock. Launches that wait or run meanwhile get the new loop too. */
void wf_host_count_work(const wf_kernel *kernel, int64_t iterations, const wf_options *options,
                        wf_trace *trace);

#endif
