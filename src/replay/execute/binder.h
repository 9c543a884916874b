/* The state that binding.c and bind_kernels.c share while they fill in a binding. */
#ifndef WF_REPLAY_EXECUTE_BINDER_H
#define WF_REPLAY_EXECUTE_BINDER_H

#include "replay/execute/binding.h"

typedef struct {
    const wf_planner *planner;
    const wf_segment *segment;
    wf_arena *arena, scratch_arena;
    wf_gpu *gpu;
    uint8_t device;
    wf_allocation **allocations; /* by buffer id; NULL for a buffer that needs no memory */
    wf_step_location *locations;
    char *workspace;
    int64_t workspace_used;

    /* Two scratch arrays for binding a task, and their capacity. */
    uint32_t room;
    wf_slice *slices;
    wf_use *uses;
} wf_binder;

/* Makes the operation of a group whose steps are kernels. */
weft_status wf_bind_kernel(wf_binder *b, const wf_step_group *group, wf_op *op);

/* The name of several steps together, for traces and messages. */
const char *wf_name_of_steps(const wf_binder *b, const wf_step_range *steps);

#endif
