/* Divides a kernel's range into parts, as its policy's `tile` and `schedule` say. */
#ifndef WF_DEVICE_CPU_SCHEDULE_H
#define WF_DEVICE_CPU_SCHEDULE_H

#include "device/cpu/cpu.h"
#include "region/tiling.h"

/* A part is a sequence of consecutive units. The units are the parts of a launch that has a
 * workspace, or else tiles, or else the blocks of the launch's cut. Each thread computes its own
 * copy of the schedule, and all copies are equal. */
typedef struct {
    wf_kernel_op launch;
    bool is_tiled;
    wf_tiling tiling;
    int64_t units, parts;
} wf_schedule;

/* Whether the launch's policy asks for tiles or for a schedule. */
bool wf_is_scheduled(const wf_kernel_op *launch);

static inline weft_schedule wf_schedule_of(const wf_kernel_op *launch)
{
    return launch->policy ? launch->policy->schedule : WEFT_SCHEDULE_AUTO;
}

void wf_schedule_make(wf_schedule *schedule, const wf_kernel_op *launch, weft_schedule kind,
                      int32_t threads);
weft_status wf_schedule_run(wf_schedule *schedule, int64_t part);

/* Call this on a worker. It runs the kernel in parallel on the pool. */
void wf_schedule_run_in_parallel(wf_cpu *cpu, wf_op *op, int32_t worker);

#endif
