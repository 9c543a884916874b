/* Tasks with an extended access mode: scratch space (weft_scratch) or a commutative update
 * (weft_commute). The plain modes are read, write and update. All of this runs under the graph's
 * lock. */
#ifndef WF_PLAN_EXTENDED_MODES_H
#define WF_PLAN_EXTENDED_MODES_H

#include "graph/groups.h"
#include "plan/attempt.h"

/* The most groups that one task joins. Its further commutative updates become plain updates. */
enum { WF_MAX_GROUPS = 32 };

/* The groups that one task joins, and its use for each. */
typedef struct {
    size_t count;
    wf_group groups[WF_MAX_GROUPS];
    const wf_use *uses[WF_MAX_GROUPS];
} wf_memberships;

/* ---- commute.c. Only for a task on the host. */

/* Call it after wf_plan_uses. It finds or starts the groups, replaces `planner->current.edges`, and
 * reserves nodes for the task and its joins so that the commit cannot fail. */
weft_status wf_commute_prepare(wf_attempt *attempt, size_t use_count, wf_memberships *memberships);

/* Replaces wf_plan_commit. */
void wf_commute_commit(wf_attempt *attempt, size_t use_count, wf_memberships *memberships,
                       wf_op *op);

/* ---- scratch.c */

/* For a task on a device. The first gives each scratch slice a buffer. Call the second afterwards,
 * even after a failure. */
weft_status wf_scratch_lend(wf_attempt *attempt);
void wf_scratch_take_back(wf_attempt *attempt);

/* For a task on the host. Marks the scratch views, which get their memory when the body is
 * called. */
void wf_scratch_defer(const wf_attempt *attempt, wf_task_op *task);

#endif
