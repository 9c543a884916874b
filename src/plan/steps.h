/* What the planner's own files share. All under the graph's lock, unless said otherwise. */
#ifndef WF_PLAN_STEPS_H
#define WF_PLAN_STEPS_H

#include "plan/payload.h"
#include "plan/planner.h"
#include "util/error.h"
#include "util/text.h"

/* What must be done without the lock before another try, besides what `demand` asks for. */
typedef enum { WF_NO_ERRAND, WF_COMPILE, WF_COMPILE_PATTERN, WF_AWAIT } wf_errand;

/* The tries at planning a submission. Each starts afresh. */
typedef struct {
    wf_lane *lane;
    const wf_submission *submission;
    uint8_t device;           /* that the next node is for */
    bool is_rehearsal;        /* stops once there is sure to be room */
    bool is_piece;            /* see wf_submit_here */
    uint32_t candidates;      /* a bit for each of the lane's choices that could run it */
    int32_t assignment_count; /* may be 0 for a task or flush, which then runs on `device` */
    wf_assignment *assignments;
    wf_demand demand;
    wf_errand errand;
    wf_variant variant;
    wf_ref awaited;
    wf_ref event;
    wf_work_size size; /* its `code` is 0 until it is needed */

    /* Of the choice of a device. These outlast a try. */
    bool has_regretted, has_earned_a_move;
    const char *why; /* NULL unless it is traced */
    wf_text estimates;
} wf_attempt;

/* All of it to one device. */
static inline void wf_attempt_assign(wf_attempt *attempt, uint8_t device, const weft_box *range)
{
    wf_assignment *const only = attempt->assignments;
    attempt->assignment_count = 1;
    attempt->device = only->device = device;
    if (range)
        only->range = *range;
    only->speed = NULL;
    only->record = NULL;
    only->expected_end = 0;
}

/* special.c. For accesses of other modes than the plain three, and for the tasks that have any. */
weft_status wf_resolve_special(wf_planner *planner, const weft_access *access, wf_slice *slice);
weft_status wf_plan_special_task(wf_attempt *attempt);

static inline weft_status wf_plan_resolve(wf_planner *planner, const wf_submission *submission)
{
    const bool needs_data =
        submission->kind != WF_SUBMIT_TASK && submission->kind < WF_SUBMIT_PREFETCH;
    WF_TRY(wf_planner_reserve(planner, submission->count));
    planner->has_special = false;
    for (size_t k = 0; k < submission->count; k++) {
        const weft_access *const access = &submission->accesses[k];
        if (WF_RARELY(access->mode > WEFT_UPDATE)) {
            WF_TRY(wf_resolve_special(planner, access, &planner->slices[k]));
            continue;
        }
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
    wf_refs_put(&planner->edges.order, planner->after);
    return wf_memory_gather(&planner->memory, uses, count, &planner->edges);
}

static inline const char *wf_label_of(const wf_submission *submission)
{
    return submission->policy ? submission->policy->label : NULL;
}

/* The last node of a submission stands for all of it. */
static inline wf_node_spec wf_plan_spec(wf_attempt *attempt, wf_op_kind kind, bool is_last)
{
    is_last &= !attempt->is_piece;
    return (wf_node_spec){
        .kind = kind,
        .device = attempt->device,
        .is_submission = is_last && !attempt->submission->is_hidden,
        .report = is_last || !attempt->submission->is_hidden ? &attempt->lane->report : NULL,
        .is_silent = !is_last};
}

static inline void wf_plan_commit(wf_attempt *attempt, const wf_use *uses, size_t count, wf_op *op)
{
    attempt->event = op->id;
    wf_memory_commit(uses, count, op->id);
    wf_graph_launch(&attempt->lane->planner->graph, op);
}

/* Gives a submission its place in its queue. The list has room. */
static inline void wf_lane_list(wf_lane *lane, wf_refs *list, wf_ref event)
{
    wf_refs_put(list, event);
    if (lane->in_order && event)
        lane->barrier = event;
}

/* candidates.c. These need no lock. */

weft_status wf_check_sound(const wf_planner *planner, uint8_t device);

/* Leaves none for what runs on the host whatever the lane's devices. */
weft_status wf_find_candidates(wf_attempt *attempt);
uint8_t wf_first_candidate(const wf_attempt *attempt);
bool wf_may_run_on_a_real_gpu(const wf_attempt *attempt);

/* What one device cannot compile or hold, another may. Returns whether there is one to try. */
bool wf_give_up_device(wf_attempt *attempt, weft_status status);

static inline bool wf_has_a_choice(const wf_attempt *attempt)
{
    return attempt->candidates & (attempt->candidates - 1);
}

/* task.c */

static inline weft_body *wf_body_for(const weft_task *task, wf_device_kind kind)
{
    return kind == WF_CUDA ? task->cuda : kind == WF_HIP ? task->hip : task->cpu;
}

wf_work_size wf_task_size(const wf_attempt *attempt);

/* Makes a use of each slice that is not empty, and leaves the node's edges in the planner's. One of
 * the two below then adds the node. */
weft_status wf_plan_uses(wf_attempt *attempt, size_t *count);
weft_status wf_plan_task(wf_attempt *attempt, size_t use_count);
weft_status wf_plan_join(wf_attempt *attempt, size_t use_count);

/* A task's payload, for an operation that is no node. These two need no lock. */
wf_task_layout wf_task_lay_out(const wf_submission *submission, const wf_slice *slices);
void wf_task_write(wf_op *op, const wf_task_layout *layout, const wf_planner *planner,
                   const wf_submission *submission, const wf_slice *slices, const wf_use *uses);

/* wf_plan_task, up to the commit. */
weft_status wf_add_task(wf_attempt *attempt, wf_op **added);

#endif
