/* diagnose/ helps users to find their mistakes. It may call the rest of plan/ and all that plan/
 * may call. stall.h has the option `stall`. For the option `check`, portability.c compiles kernels
 * for GPUs, and poison_stale.c fills stale wrapped memory. */
#ifndef WF_PLAN_DIAGNOSE_PORTABILITY_H
#define WF_PLAN_DIAGNOSE_PORTABILITY_H

#include "kernel/kernel.h"
#include "util/options.h"

/* Compiles the kernel with each vendor's compiler that is installed, except that of `exempt`. The
 * kernel remembers the outcome. Do not call this under the graph's lock. */
weft_status wf_check_portable(const wf_kernel *kernel, wf_cache cache, wf_device_kind exempt);

#endif
