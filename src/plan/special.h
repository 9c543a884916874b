/* Tasks with scratch space or commutative updates. All under the graph's lock. */
#ifndef WF_PLAN_SPECIAL_H
#define WF_PLAN_SPECIAL_H

#include "graph/groups.h"
#include "plan/steps.h"

/* Of one task. Its further commutative updates are plain ones. */
enum { WF_MOST_GROUPS = 32 };

typedef struct {
    size_t count;
    wf_group groups[WF_MOST_GROUPS];
    const wf_use *uses[WF_MOST_GROUPS];
} wf_memberships;

/* ---- commute.c. For a task on the host. */

/* After wf_plan_uses. Finds or starts the groups, sets the planner's edges anew, and reserves the
 * task's node and its joins. */
weft_status wf_commute_prepare(wf_attempt *attempt, size_t use_count, wf_memberships *memberships);

/* In place of wf_plan_commit. */
void wf_commute_commit(wf_attempt *attempt, size_t use_count, wf_memberships *memberships,
                       wf_op *op);

/* ---- scratch.c */

/* On a device: gives each scratch slice a buffer. Take them back afterwards, even on failure. */
weft_status wf_scratch_lend(wf_attempt *attempt);
void wf_scratch_take_back(wf_attempt *attempt);

/* On the host: has the views of scratch filled in when the body is called. */
void wf_scratch_defer(const wf_attempt *attempt, wf_task_op *task);

#endif
