/* What the planner's own files share. All under the graph's lock, unless said otherwise. */
#ifndef WF_PLAN_STEPS_H
#define WF_PLAN_STEPS_H

#include "plan/footprint.h"
#include "plan/planner.h"
#include "util/error.h"

/* One try at planning a submission. It starts afresh if device memory had to be fetched. */
typedef struct {
    wf_lane *lane;
    const wf_submission *submission;
    uint8_t device;
    bool is_rehearsal; /* stops once the windows are there */
    wf_demand demand;
    wf_ref event;
} wf_attempt;

static inline weft_status wf_plan_resolve(wf_planner *planner, const wf_submission *submission)
{
    const bool needs_data =
        submission->kind != WF_SUBMIT_TASK && submission->kind != WF_SUBMIT_FLUSH;
    WF_TRY(wf_planner_reserve(planner, submission->count));
    for (size_t k = 0; k < submission->count; k++) {
        const weft_access *const access = &submission->accesses[k];
        WF_TRY(wf_planner_resolve(planner, &access->buffer, &planner->slices[k]));
        WF_TRY(wf_slice_check(&planner->slices[k], access->mode, needs_data));
    }
    return WEFT_OK;
}

/* Brings the data of a node's uses, and leaves its edges in the planner's. */
static inline weft_status wf_plan_gather(const wf_lane *lane, const wf_use *uses, size_t count)
{
    wf_planner *const planner = lane->planner;
    wf_edges_clear(&planner->edges);
    wf_refs_put(&planner->edges.order, lane->barrier);
    return wf_memory_gather(&planner->memory, uses, count, &planner->edges);
}

/* The last node of a submission stands for all of it. */
static inline wf_node_spec wf_plan_spec(wf_attempt *attempt, wf_op_kind kind, bool is_last)
{
    return (wf_node_spec){.kind = kind,
                          .device = attempt->device,
                          .is_submission = is_last,
                          .report = is_last ? &attempt->lane->report : NULL};
}

static inline void wf_plan_commit(wf_attempt *attempt, const wf_use *uses, size_t count, wf_op *op)
{
    attempt->event = op->id;
    wf_memory_commit(uses, count, op->id);
    wf_graph_launch(&attempt->lane->planner->graph, op);
}

/* task.c. Picking the body and the device needs no lock. */
weft_status wf_task_place(const wf_lane *lane, const weft_task *task, uint8_t *device);
weft_status wf_copy_check(const wf_slice *to, const wf_slice *from);

/* Makes a use of each slice that is not empty, and leaves the node's edges in the planner's. One of
 * the three below then adds the node. */
weft_status wf_plan_uses(wf_attempt *attempt, size_t *count);
weft_status wf_plan_task(wf_attempt *attempt, size_t use_count);
weft_status wf_plan_move(wf_attempt *attempt, size_t use_count);
weft_status wf_plan_join(wf_attempt *attempt, size_t use_count);

/* launch.c and chunks.c. */
typedef struct {
    const wf_kernel_facts *facts;
    wf_kernel_op op; /* for the whole range */
    bool aliased;
    wf_footprint prints[WF_MAX_PARAMETERS];
} wf_launch;

/* Without the lock: checks the launch, and compiles it for the lane's device if there is a lane.
 * The submission's `args` get the extents. */
weft_status wf_launch_prepare(wf_planner *planner, const wf_lane *lane,
                              const wf_submission *submission, wf_launch *launch);
weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch);

#endif
