/* A kernel cut into parts as its policy's `tile` and `schedule` say. */
#ifndef WF_DEVICE_CPU_SCHEDULE_H
#define WF_DEVICE_CPU_SCHEDULE_H

#include "device/cpu/cpu.h"
#include "region/tiling.h"

/* A part is a run of units: tiles, or else blocks of the launch's cut. Each thread makes its own,
 * and they all come out the same. */
typedef struct {
    wf_kernel_op launch;
    bool is_tiled;
    wf_tiling tiling;
    int64_t units, parts;
} wf_schedule;

/* Whether its policy asks for anything of the kind. */
bool wf_is_scheduled(const wf_kernel_op *launch);

static inline weft_schedule wf_schedule_of(const wf_kernel_op *launch)
{
    return launch->policy ? launch->policy->schedule : WEFT_SCHEDULE_AUTO;
}

void wf_schedule_make(wf_schedule *schedule, const wf_kernel_op *launch, weft_schedule kind,
                      int32_t threads);
void wf_schedule_run(wf_schedule *schedule, int64_t part);

/* On a worker: shares the kernel out among the pool. */
void wf_schedule_spread(wf_cpu *cpu, wf_op *op, int32_t worker);

#endif
