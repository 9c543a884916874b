/* What the files that make a binding share. */
#ifndef WF_REPLAY_BINDER_H
#define WF_REPLAY_BINDER_H

#include "replay/binding.h"

typedef struct {
    const wf_planner *planner;
    const wf_segment *segment;
    wf_arena *arena, passing;
    wf_gpu *gpu;
    uint8_t device;
    wf_window **windows; /* by prop; NULL for one that needs none */
    wf_place *places;
    char *work;
    int64_t work_used;

    uint32_t room; /* in these two, for a task */
    wf_slice *slices;
    wf_use *uses;
} wf_binder;

/* kernels.c */
weft_status wf_bind_kernels(wf_binder *b, const wf_unit *unit, wf_op *op);

#endif
