/* Which neighbouring kernels become one, and what that one is made of. */
#ifndef WF_REPLAY_FUSING_H
#define WF_REPLAY_FUSING_H

#include "codegen/fusion.h"
#include "replay/hazards.h"

/* Why a step is not fused with the one before. */
typedef enum {
    WF_FUSED,
    WF_NO_KERNELS,
    WF_FUSION_IS_OFF,
    WF_IS_LIVE,
    WF_HAS_TEAMS,
    WF_HAS_ATOMICS,
    WF_HAS_POLICY,
    WF_OTHER_RANGE,
    WF_UNRELATED,
    WF_NOT_ELEMENTWISE, /* these two name a prop */
    WF_NEEDS_RESULT,
    WF_TOO_LARGE,
} wf_obstacle_kind;

typedef struct {
    wf_obstacle_kind kind;
    const wf_prop *prop;
} wf_obstacle;

/* Whether the step is a kernel that leaves the way it is cut to the runtime. */
wf_obstacle_kind wf_why_not_free(const wf_step *step);

/* Returns how many of the stretch's first steps fuse, at least one, and why the next does not. */
uint32_t wf_fusion_length(const wf_stretch *stretch, wf_obstacle *obstacle);

/* Clears is_elided[] for the temporaries that these steps, run as one, need in memory. */
void wf_fusion_rule_out(const wf_stretch *stretch, bool *is_elided);

/* A context's fusions, which last until its close so that their code is found again. Zero is empty.
 */
typedef struct {
    wf_lock lock;
    wf_fusion *buckets[64];
} wf_fusions;

weft_status wf_fusion_get(wf_fusions *fusions, const wf_stretch *stretch, const bool *is_elided,
                          const wf_fusion **fusion);
void wf_fusions_free(wf_fusions *fusions);

#endif
