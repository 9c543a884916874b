/* Kernel fusion: the reasons that prevent it, and a context's table of fused kernels. */
#ifndef WF_REPLAY_PASSES_FUSION_H
#define WF_REPLAY_PASSES_FUSION_H

#include "kernel/fusion.h"
#include "replay/passes/hazards.h"

/* Why a step is not fused with the one before. */
typedef enum {
    WF_FUSED, /* there is no obstacle */
    WF_NO_KERNELS,
    WF_FUSION_IS_OFF,
    WF_IS_LIVE,
    WF_HAS_TEAMS,
    WF_HAS_SECTIONS,
    WF_HAS_ATOMICS,
    WF_HAS_POLICY,
    WF_OTHER_RANGE,
    WF_UNRELATED,
    WF_NOT_ELEMENTWISE, /* this and the next name a buffer */
    WF_NEEDS_RESULT,
    WF_TOO_LARGE,
    WF_NEXT_ROUND,
    WF_OTHER_PHASE,
} wf_obstacle_kind;

typedef struct {
    wf_obstacle_kind kind;
    const wf_ir_buffer *buffer;
} wf_obstacle;

/* A sentence about the step. If the obstacle has a buffer, that buffer's name completes it. */
const char *wf_obstacle_words(wf_obstacle_kind kind);

/* Returns WF_FUSED if the step is a kernel that lets the runtime choose how to cut its range. Both
 * fusion and time tiling need that. */
wf_obstacle_kind wf_why_not_transformable(const wf_ir_step *step);

/* A hash table of a context's fusions. They last until the context closes, so that their compiled
 * code is found again. A zeroed struct is empty. */
typedef struct {
    wf_lock lock;
    wf_fusion *buckets[64];
} wf_fusions;

void wf_fusions_free(wf_fusions *fusions);

#endif
